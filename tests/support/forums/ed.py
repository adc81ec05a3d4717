"""Ed's unofficial API, as open-source clients describe it."""

import re
from datetime import timedelta, timezone
from html import escape

from handraise.demo.local_server import Response
from tests.support.forums.site import DUE, PAGE, USER_IDS, Site, children

SYDNEY = timezone(timedelta(hours=11))
ROLES = {"ta": "tutor", "prof": "admin", "cy": "mentor"}
USERS = [
    {"id": id, "name": name, "role": "user", "course_role": ROLES.get(name, "student")} for name, id in USER_IDS.items()
]


class EdSite(Site):
    """Staff's top-level replies are answers, and the rest comments. A post's `alias` makes it anonymous."""

    platform = "ed"
    path = "/us/courses/100/discussion/"
    role = "admin"
    megathreads = ()

    def api(self, request):
        if request.headers.get("authorization") != f"Bearer {self.token}":
            return self.reject()
        match request.path:
            case "/api/user":
                return Response({"courses": [{"course": {"id": 100, "name": "CS 1"}, "role": {"role": self.role}}]})
            case "/api/courses/100/analytics/users":
                return Response({"users": [{**user, "id": None, "user_id": user["id"]} for user in USERS]})
            case "/api/courses/100/lessons":
                return Response({"lessons": [{"title": "Problem set 1", "due_at": _time(DUE)}, {"due_at": None}]})
            case "/api/courses/100/threads":
                threads = sorted(self.threads, key=lambda one: (one.pinned, one.posts[0].created_at), reverse=True)
                page = threads[int(request.get("offset", "0")) :][: min(int(request.get("limit", "30")), PAGE)]
                return Response({"threads": [self._row(thread) for thread in page]})
        if (match := re.fullmatch(r"/api/threads/(\d+)", request.path)) and (thread := self.find(match[1])):
            replies = [self._reply(thread, post) for post in children(thread, None)]
            lists = {f"{kind}s": [raw for raw in replies if raw["type"] == kind] for kind in ("answer", "comment")}
            return Response({"thread": self._row(thread) | lists, "users": USERS})
        return Response({"code": "not_found", "message": "Not found"}, 404)

    def reject(self):
        return Response({"code": "bad_token", "message": "Invalid token"}, 400)

    def _row(self, thread):
        return {
            **self._content(thread.posts[0]),
            "id": int(thread.id),
            "number": int(thread.id) + 1,
            "type": "question",
            "title": thread.title,
            "category": thread.forum,
            "reply_count": len(thread.posts) - 1,
            "unresolved_count": sum(post.unresolved for post in thread.posts),
            "accepted_id": next((int(post.id) for post in thread.posts if post.accepted), None),
            "is_answered": any(post.accepted or post.role == "staff" for post in thread.posts[1:]),
            "is_megathread": thread.id in self.megathreads,
            "is_pinned": thread.pinned,
            "is_locked": thread.closed,
            "is_private": thread.private,
        }

    def _reply(self, thread, post):
        return {
            **self._content(post),
            "id": int(post.id),
            "parent_id": post.reply_to and int(post.reply_to),
            "type": "answer" if (post.role == "staff" or post.accepted) and not post.reply_to else "comment",
            "is_private": post.private,
            "is_endorsed": post.endorsed,
            "is_resolved": False,
            "comments": [self._reply(thread, child) for child in children(thread, post.id)],
        }

    def _content(self, post):
        raw = {
            "user_id": USER_IDS.get(post.author, 0),
            "is_anonymous": bool(post.alias) or post.author is None,
            "anonymous_id": int(post.alias or 0),
            "document": post.text,
            "content": f'<document version="2.0"><paragraph>{escape(post.text)}</paragraph></document>',
            "vote_count": post.votes,
            "created_at": _time(post.created_at),
            "updated_at": post.edited_at and _time(post.edited_at),
            "deleted_at": _time(post.created_at) if post.deleted else None,
        }
        return self.sent(post, raw, "created_at", "document", "content")


def _time(moment):
    return moment.astimezone(SYDNEY).isoformat(timespec="microseconds")
