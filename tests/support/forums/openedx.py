"""Open edX's discussion API, as an older release serves it."""

import re

from handraise.demo.local_server import Response
from tests.support.forums.site import CATEGORIES, DUE, PAGE, Site, children, descendants, iso, paragraph

COURSE = "course-v1:Org+CS1+2026"
LABELS = {"ta": "Community TA", "prof": "Staff"}
NOT_FOUND = Response({"developer_message": "Not found."}, 404)


class OpenEdxSite(Site):
    """Threads with odd ids are questions, and the rest discussions. A post's `alias` makes it anonymous to peers."""

    platform = "openedx"
    path = f"/courses/{COURSE}/discussion/forum"
    token = "client:s3cret-token"
    jwt = "first.jwt.issued"
    roles = ("Student", "Moderator")
    provider = "openedx"

    def api(self, request):
        if request.path == "/oauth2/access_token":
            return self._grant(request)
        if request.headers.get("authorization") != f"JWT {self.jwt}":
            return self.reject()
        if request.path == f"/api/course_home/v1/dates/{COURSE}":
            kinds = {"assignment-due-date": "Problem set 1", "course-end-date": "Course ends"}
            blocks = [{"date_type": kind, "date": iso(DUE), "title": title} for kind, title in kinds.items()]
            return Response({"course_date_blocks": blocks})
        if request.path == f"/api/discussion/v2/course_topics/{COURSE}":
            return Response([{"id": f"topic{id}", "name": name} for name, id in CATEGORIES.items()])
        path = request.path.removeprefix("/api/discussion/v1")
        if path == f"/courses/{COURSE}":
            return Response({"provider": self.provider, "user_roles": self.roles, "user_is_privileged": True})
        if path == "/threads/" and request.get("course_id") == COURSE:
            return self._page(request, [self._thread(thread) for thread in self.by_activity()])
        if (match := re.fullmatch(r"/threads/(\w+)/", path)) and (thread := self.find(match[1])):
            return Response(self._thread(thread))
        if path == "/comments/" and (thread := self.find(request.get("thread_id"))):
            return self._responses(request, thread)
        if match := re.fullmatch(r"/comments/(\w+)/", path):
            rows = [self._comment(one, post) for one in self.threads for post in descendants(one, match[1])]
            return self._page(request, [{**row, "parent_id": match[1], "child_count": 0} for row in rows])
        return NOT_FOUND

    def reject(self):
        return Response({"developer_message": "Token has expired."}, 401)

    def _grant(self, request):
        asked = (request.method, request.get("grant_type"), request.get("token_type"))
        credentials = f"{request.get('client_id')}:{request.get('client_secret')}"
        if asked != ("POST", "client_credentials", "jwt") or credentials != self.token:
            return Response({"error": "invalid_client"}, 401)
        return Response({"access_token": self.jwt, "expires_in": 3600})

    def _responses(self, request, thread):
        endorsed = request.get("endorsed")
        if bool(endorsed) != _is_question(thread):
            return Response({"field_errors": {"endorsed": "Required for questions, and only for them."}}, 400)
        posts = [post for post in children(thread, None) if endorsed in ("", str(post.accepted).lower())]
        return self._page(request, [self._comment(thread, post) for post in posts])

    def _page(self, request, rows):
        page, size = int(request.get("page", "1")), min(int(request.get("page_size", "10")), PAGE)
        results = rows[(page - 1) * size : page * size]
        if page > 1 and not results:
            return NOT_FOUND
        following = f"{self.url}{request.path}?page={page + 1}" if page * size < len(rows) else None
        return Response({"results": results, "pagination": {"next": following, "count": len(rows)}})

    def _thread(self, thread):
        return {
            **self._content(thread.posts[0]),
            "id": thread.id,
            "type": "question" if _is_question(thread) else "discussion",
            "title": thread.title,
            "topic_id": f"topic{CATEGORIES[thread.forum]}",
            "group_id": 4 if thread.cohort else None,
            "group_name": thread.cohort,
            "pinned": thread.pinned,
            "closed": thread.closed,
            "comment_count": len(thread.posts),
            "has_endorsed": any(post.accepted for post in thread.posts),
        }

    def _comment(self, thread, post):
        return {
            **self._content(post),
            "id": post.id,
            "thread_id": thread.id,
            "parent_id": None,
            "endorsed": post.accepted,
            "child_count": len(descendants(thread, post.id)),
            "children": [],
        }

    def _content(self, post):
        raw = {
            "author": post.author,
            "author_label": LABELS.get(post.author),
            "anonymous": post.author is None,
            "anonymous_to_peers": bool(post.alias),
            "created_at": iso(post.created_at),
            "updated_at": iso(post.edited_at or post.created_at),
            "last_edit": {"created_at": iso(post.edited_at)} if post.edited_at else None,
            "raw_body": post.text,
            "rendered_body": paragraph(post),
            "vote_count": post.votes,
        }
        return self.sent(post, raw, "created_at", "raw_body", "rendered_body")


def _is_question(thread):
    return int(thread.id) % 2 == 1
