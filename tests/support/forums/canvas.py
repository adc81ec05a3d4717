"""Canvas's discussion API, with its stale cache, its Link headers and its OAuth2 token endpoint."""

import re
from urllib.parse import urlencode

from handraise.demo.local_server import Response
from tests.support.forums.site import DUE, PAGE, USER_IDS, Site, children, descendants, iso, paragraph

NOT_FOUND = Response({"errors": [{"message": "The specified resource does not exist."}]}, 404)
ENROLMENTS = {"teacher": "prof", "ta": "ta", "student": "ana"}
GROUP = 21


class CanvasSite(Site):
    platform = "canvas"
    path = "/courses/1"
    cache_is_built = True

    def __init__(self):
        super().__init__()
        self.anonymous, self.announcements, self.drafts = set(), set(), set()
        self.roots = {}
        """For each group's child topic, the id of its parent."""
        self.link_site = self.url
        self.enrolment = {"type": "ta", "limit_privileges_to_course_section": False}

    def throttle(self, seconds):
        self.fault = lambda request: Response(b"403 Forbidden (Rate Limit Exceeded)", 403)

    def api(self, request):
        if request.path == "/login/oauth2/token":
            return self._grant(request)
        if request.headers.get("authorization") != f"Bearer {self.token}":
            return self.reject()
        match request.path.removeprefix("/api/v1/courses/1"):
            case "":
                return Response({"id": 1, "name": "CS 1", "enrollments": [self.enrolment]})
            case "/users":
                names = [ENROLMENTS[kind] for kind in request.query.get("enrollment_type[]", ENROLMENTS)]
                return self._page(request, [{"id": USER_IDS[name], "name": name} for name in names])
            case "/assignments":
                dated = {"name": "Problem set 1", "due_at": None, "all_dates": [{"due_at": iso(DUE)}]}
                return self._page(request, [dated, {"name": "Reading", "due_at": None}])
            case "/discussion_topics":
                wanted = request.get("only_announcements") == "true"
                topics = [one for one in self.by_activity() if (one.id in self.announcements) == wanted]
                return self._page(request, [self._topic(one) for one in topics if one.id not in self.roots])
        return self._within_topic(request)

    def reject(self):
        return Response({"errors": [{"message": "Invalid access token."}]}, 401, {"WWW-Authenticate": "Bearer"})

    def _grant(self, request):
        proof = {"authorization_code": "code", "refresh_token": "refresh_token"}[request.get("grant_type")]
        if (request.get("client_secret"), request.get(proof)) != ("key-secret", f"good-{proof}"):
            return Response({"error": "invalid_grant"}, 400)
        refresh = {"refresh_token": "good-refresh_token"} if proof == "code" else {}
        return Response({"access_token": self.token, "expires_in": 3600, **refresh})

    def _within_topic(self, request):
        match = re.fullmatch(rf"/api/v1/(courses/1|groups/{GROUP})/discussion_topics/(\d+)(.*)", request.path)
        thread = match and self.find(match[2])
        if not thread or thread.id in self.anonymous or (thread.id in self.roots) == (match[1] == "courses/1"):
            return NOT_FOUND
        if match[3] == "":
            return Response(self._topic(thread))
        if match[3] == "/view":
            return self._view(request, thread) if self.cache_is_built else Response(b"", 503)
        if match[3] == "/entries":
            return self._page(request, [self._top_level(thread, post) for post in children(thread, None)[::-1]])
        return self._page(request, [self._entry(post) for post in descendants(thread, match[3].split("/")[2])[::-1]])

    def _view(self, request, thread):
        newest = thread.posts[1:][-1:]

        def tree(parent_id):
            cached = [post for post in children(thread, parent_id) if post not in newest]
            return [self._entry(post) | ({"replies": below} if (below := tree(post.id)) else {}) for post in cached]

        view = {"view": tree(None), "participants": [{"id": id, "display_name": name} for name, id in USER_IDS.items()]}
        if request.get("include_new_entries") == "1":
            view["new_entries"] = [self._entry(post) for post in newest]
        return Response(view)

    def _page(self, request, rows):
        page = int(request.get("page", "1"))
        following = urlencode({**request.query, "page": page + 1}, doseq=True)
        link = {"link": f'<{self.link_site}{request.path}?{following}>; rel="next"'} if page * PAGE < len(rows) else {}
        return Response(rows[(page - 1) * PAGE : page * PAGE], headers=link)

    def _topic(self, thread):
        opener = thread.posts[0]
        last_reply_at = opener.created_at
        for post in thread.posts:
            if (post.created_at - last_reply_at).total_seconds() > 60:
                last_reply_at = post.created_at
        is_named = opener.author and thread.id not in self.anonymous
        return {
            "id": int(thread.id),
            "title": thread.title,
            "message": paragraph(opener),
            "author": {"id": USER_IDS[opener.author], "display_name": opener.author} if is_named else None,
            "created_at": iso(opener.created_at),
            "last_reply_at": iso(last_reply_at),
            "discussion_subentry_count": sum(not post.deleted for post in thread.posts[1:]),
            "anonymous_state": "full_anonymity" if thread.id in self.anonymous else None,
            "is_announcement": thread.id in self.announcements,
            "published": thread.id not in self.drafts,
            "pinned": thread.pinned,
            "locked": thread.closed,
            "group_topic_children": [
                {"id": int(child), "group_id": GROUP} for child, root in self.roots.items() if root == thread.id
            ],
        }

    def _top_level(self, thread, post):
        replies = [self._entry(reply) for reply in descendants(thread, post.id)[::-1]]
        return {**self._entry(post), "recent_replies": replies[:10], "has_more_replies": len(replies) > 10}

    def _entry(self, post):
        raw = {
            "id": int(post.id),
            "parent_id": post.reply_to and int(post.reply_to),
            "created_at": iso(post.created_at),
            "updated_at": iso(post.edited_at or post.created_at),
            "rating_sum": post.votes or None,
        }
        if post.deleted:
            return {**raw, "deleted": True}
        raw |= {"user_id": USER_IDS.get(post.author), "message": paragraph(post)}
        return self.sent(post, raw, "created_at", "message")
