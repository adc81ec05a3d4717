"""Moodle's web services under a sub-path, where every error comes with HTTP 200."""

from handraise.demo.local_server import Response
from tests.support.forums.site import CATEGORIES, DUE, PAGE, USER_IDS, Site, paragraph

ROLES = {"ta": "teacher", "prof": "editingteacher", "cy": "mentor"}


class MoodleSite(Site):
    platform = "moodle"
    path = "/moodle/course/view.php?id=4"
    hidden = ()
    """Ids of discussions that are dropped from their page, leaving a warning."""
    sees_all_groups = True

    def api(self, request):
        if (request.method, request.path) != ("POST", "/moodle/webservice/rest/server.php"):
            return Response("<h1>Not Found</h1>", 404)
        if request.get("moodlewsrestformat") != "json":
            return Response('<?xml version="1.0"?><RESPONSE/>')
        if request.get("wstoken") != self.token:
            return self.reject()
        function = request.get("wsfunction")
        return _error("accessexception") if function in self.forbidden else getattr(self, function)(request)

    def reject(self):
        return _error("invalidtoken")

    def mod_forum_get_forums_by_courses(self, request):
        forums = [
            {"id": id, "cmid": id + 100, "name": name, "type": "general", "duedate": 0}
            for name, id in CATEGORIES.items()
        ]
        return Response(forums if request.get("courseids[0]") == "4" else [])

    def mod_forum_get_forum_discussions(self, request):
        threads = [thread for thread in self.by_activity() if str(CATEGORIES[thread.forum]) == request.get("forumid")]
        if request.get("sortorder") == "3":
            threads.sort(key=lambda thread: (thread.pinned, thread.posts[0].created_at), reverse=True)
        size = min(int(request.get("perpage")), PAGE)
        page = threads[int(request.get("page")) * size :][:size]
        rows = [_row(thread) for thread in page if thread.id not in self.hidden]
        warnings = [{"item": "post", "warningcode": "1"} for thread in page if thread.id in self.hidden]
        return Response({"discussions": rows, "warnings": warnings})

    def mod_forum_get_discussion_posts(self, request):
        thread = self.find(request.get("discussionid"))
        if not thread:
            return _error("invalidrecord")
        if thread.id in self.hidden:
            return _error("noviewdiscussionspermission")
        posts = [self._post_json(thread, post) for post in thread.posts]
        posts = posts if request.get("sortdirection") == "ASC" else posts[::-1]
        return Response({"posts": posts, "forumid": CATEGORIES[thread.forum], "courseid": 4, "warnings": []})

    def core_enrol_get_enrolled_users(self, request):
        options = {request.get(f"options[{n}][name]"): request.get(f"options[{n}][value]") for n in range(3)}
        users = [
            {"id": id, "fullname": name, "roles": [{"roleid": 1, "shortname": ROLES.get(name, "student")}]}
            for name, id in USER_IDS.items()
        ]
        return Response(users[int(options.get("limitfrom", 0)) :])

    def core_group_get_activity_groupmode(self, request):
        return Response({"groupmode": int(request.get("cmid") == str(CATEGORIES["Exams"] + 100))})

    def core_group_get_activity_allowed_groups(self, request):
        return Response({"groups": [], "canaccessallgroups": self.sees_all_groups})

    def mod_assign_get_assignments(self, request):
        assignments = [{"name": "Problem set 1", "duedate": int(DUE.timestamp())}, {"name": "Reading", "duedate": 0}]
        return Response({"courses": [{"id": 4, "assignments": assignments}]})

    def mod_quiz_get_quizzes_by_courses(self, request):
        return Response({"quizzes": [{"name": "Practice", "timeclose": 0}]})

    def _post_json(self, thread, post):
        opener = thread.posts[0]
        raw = {
            "id": int(post.id),
            "discussionid": int(thread.id),
            "parentid": None if post is opener else int(post.reply_to or opener.id),
            "subject": thread.title if post is opener else f"Re: {thread.title}",
            "message": paragraph(post),
            "author": {"id": USER_IDS.get(post.author), "fullname": post.author},
            "timecreated": int(post.created_at.timestamp()),
            "timemodified": int((post.edited_at or post.created_at).timestamp()),
            "isdeleted": post.deleted,
            "isprivatereply": post.private,
            "capabilities": {"view": True},
        }
        if post.deleted:
            raw |= {"message": "Der Beitrag wurde entfernt.", "timecreated": None, "author": {"id": None}}
        return self.sent(post, raw, "timecreated", "message")


def _row(thread):
    opener = thread.posts[0]
    return {
        "id": int(opener.id),
        "discussion": int(thread.id),
        "name": thread.title,
        "message": paragraph(opener),
        "modified": int((opener.edited_at or opener.created_at).timestamp()),
        "timemodified": int(thread.posts[-1].created_at.timestamp()),
        "numreplies": len(thread.posts) - 1,
        "groupid": 5 if thread.cohort else -1,
        "pinned": thread.pinned,
        "locked": thread.closed,
    }


def _error(code):
    return Response({"exception": "moodle_exception", "errorcode": code, "message": "Ein Fehler ist aufgetreten"})
