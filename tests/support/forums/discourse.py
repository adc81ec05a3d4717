"""The demo's Discourse server, under a sub-path and with faults to switch on."""

from dataclasses import replace

from handraise.demo.forum import LocalForum
from handraise.demo.local_server import Response
from tests.support.forums.site import STAFF, Site


class DiscourseSite(Site):
    platform = "discourse"
    path = "/forum"
    token = "prof:s3cret-token"

    def api(self, request):
        headers = request.headers
        if f"{headers.get('api-username')}:{headers.get('api-key')}" != self.token:
            return self.reject()
        if not request.path.startswith(self.path):
            return Response("<h1>Not Found</h1>", 404)
        path = request.path.removeprefix(self.path)
        if path == "/groups/tas/members.json":
            members = [{"username": name} for name in STAFF][int(request.get("offset", "0")) :][:1]
            return Response({"members": members, "owners": [], "meta": {"total": len(STAFF)}})
        response = LocalForum.respond(self, replace(request, path=path))
        for raw in response.body.get("post_stream", {}).get("posts", ()):
            if str(raw["id"]) in self.malformed:
                raw.update(created_at=["?"], cooked=["?"])
        return response

    def reject(self):
        return Response({"errors": ["You are not permitted to view this."], "error_type": "invalid_access"}, 403)
