"""Reads every standard forum of one Moodle course."""

import re
from datetime import datetime
from functools import cached_property, partial
from typing import Any
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import replace

from handraise_models.threads import Thread
from handraise_worker.forums.connector import Access, Connector, Deadline, Listed, Page, Person, Setting, Survey
from handraise_worker.forums.errors import AuthError, ForumError, NotFound, Refused, Unavailable, Unreadable
from handraise_worker.forums.moodle.thread import to_thread
from handraise_worker.forums.reading import (
    NO_ROSTER,
    finding_course,
    names_in,
    optional,
    page_numbers,
    page_of,
    token_of,
)
from handraise_worker.forums.translate import EPOCH, Id, fingerprint, rows_at, shaped, utc
from handraise_worker.http import ForumClient, Params, origin, web_address

_PAGE_SIZE = 100
_PEOPLE_PER_PAGE = 500
_BY_LAST_POST, _BY_CREATION = 1, 3
_SEPARATE_GROUPS = 1
_STAFF_ROLES = ("editingteacher", "teacher", "manager")
_WATCHED = ("timemodified", "modified", "numreplies", "usermodified", "name", "pinned", "locked", "groupid", "message")
_MISSING = {"invalidrecord", "invalidrecordunknown", "invaliddiscussionid"}
_REFUSED = {
    "accessexception",
    "nopermissions",
    "requireloginerror",
    "servicenotavailable",
    "errorcoursecontextnotvalid",
}
_DOWN = {"sitemaintenance", "dbconnectionfailed", "dmlreadexception", "dmlwriteexception", "upgraderunning"}


class _Closed(Refused):
    """The token works, but may not see this forum or discussion."""


class _Forum(Struct):
    id: int
    cmid: int = 0
    name: str = ""
    duedate: datetime = EPOCH


class _Row(Struct):
    # The row's `id` is its first post's.
    discussion: Id
    pinned: bool = False
    locked: bool = False
    groupid: int = -1


class _Role(Struct):
    shortname: str


class _User(Struct):
    id: Id
    fullname: str | None = None
    roles: list[_Role] = []


class _Groups(Struct):
    groupmode: int = 0
    canaccessallgroups: bool = True


class _Activity(Struct):
    name: str = ""
    duedate: datetime = EPOCH
    timeclose: datetime = EPOCH


class Moodle(Connector):
    name = "moodle"
    label = "Moodle"
    example_url = "https://moodle.example.edu/course/view.php?id=4"
    settings = (
        Setting(
            "token",
            "Web service token",
            "A site admin issues a web service token for an account enrolled as a teacher.",
            secret=True,
            required=True,
        ),
        Setting("staff_roles", "Staff roles", f"Short names that count as staff. Default: {', '.join(_STAFF_ROLES)}."),
    )
    requests_per_minute = 120

    def __init__(self, client: ForumClient, access: Access) -> None:
        super().__init__(client, access)
        url = web_address(access.url)
        site_path, found, _ = url.path.partition("/course/view.php")
        self._course_id = url.params.get("id", "")
        if not found or not self._course_id.isdecimal():
            raise ForumError("A Moodle course's address ends like /course/view.php?id=4. Copy it from the course page.")
        self._site = origin(url) + site_path
        self._this_course = {"courseids[0]": self._course_id}

    def survey(self) -> Survey:
        blind_spots = []
        for forum in self._forums.values():
            try:
                self._discussions(forum.id, 0, _BY_LAST_POST, per_page=1)
            except (NotFound, _Closed):
                blind_spots.append(f"The forum {forum.name} is closed to this token.")
        if divided := optional(self._forums_with_hidden_groups):
            blind_spots.append(
                f"This account sees only its own groups in {', '.join(divided)}. Let it access all groups."
            )
        people = optional(self._people, blind_spots, NO_ROSTER)
        dated = [_Activity(forum.name, forum.duedate) for forum in self._forums.values()]
        assignments = optional(self._assignments, blind_spots, "Assignments' due dates cannot be read.")
        quizzes = optional(self._quizzes, blind_spots, "Quizzes' closing times cannot be read.")
        deadlines = [
            Deadline(activity.name, due_at)
            for activity in dated + (assignments or []) + (quizzes or [])
            if (due_at := max(utc(activity.duedate), utc(activity.timeclose))) > EPOCH
        ]
        return Survey.of(None, people, deadlines if deadlines or assignments is not None else None, blind_spots)

    def list_threads(self, cursor: str | None, *, sweep: bool) -> Page:
        """Forum by forum, newest forum first. The cursor is a forum's id and a page."""
        forum_ids = sorted(self._forums, reverse=True)
        start, page = map(int, cursor.split(":")) if cursor else (forum_ids[0], 0)
        complete = True
        for forum_id in (id for id in forum_ids if id <= start):
            number = page if forum_id == start else 0
            try:
                rows, warned = self._discussions(forum_id, number, _BY_CREATION if sweep else _BY_LAST_POST)
            except (NotFound, _Closed):
                complete = False
                continue
            # Hidden discussions are removed after paging and leave warnings, so a short page is not the end.
            if rows or warned:
                to_listed = partial(_to_listed, forum_id=forum_id)
                return page_of(rows, to_listed, f"{forum_id}:{number + 1}", complete=complete and not warned)
        return Page([], None, complete)

    def read_thread(self, listed: Listed) -> Thread:
        params = {"discussionid": listed.id, "sortby": "created", "sortdirection": "ASC"}
        answer = self._call("mod_forum_get_discussion_posts", params)
        posts = rows_at(answer, "posts", what="The discussion")
        if str(answer.get("courseid") or self._course_id) != self._course_id:
            raise NotFound("The discussion has moved out of this course.")
        url = f"{self._site}/mod/forum/discuss.php?d={quote(listed.id, safe='')}"
        row = shaped({"discussion": listed.id, **listed.hint}, _Row, "The discussion")
        forum = self._forums.get(listed.hint.get("forum", 0))
        return replace(
            to_thread(listed.id, posts, url),
            forum=forum.name if forum else None,
            cohort=f"Group {row.groupid}" if row.groupid > 0 else None,
            pinned=row.pinned,
            closed=row.locked,
        )

    @cached_property
    def _forums(self) -> dict[int, _Forum]:
        with finding_course():
            rows = rows_at(self._call("mod_forum_get_forums_by_courses", self._this_course), what="The list of forums")
        if not rows:
            raise ForumError("Moodle shows this token no forum in that course. Check the address and the enrolment.")
        forums = (shaped(raw, _Forum, "A forum") for raw in rows)
        return {forum.id: forum for forum in forums}

    def _discussions(self, forum_id: int, page: int, order: int, per_page: int = _PAGE_SIZE) -> tuple[list[Any], bool]:
        params = {"forumid": forum_id, "sortorder": order, "page": page, "perpage": per_page}
        answer = self._call("mod_forum_get_forum_discussions", params)
        return rows_at(answer, "discussions", what="Moodle's list of discussions"), bool(answer.get("warnings"))

    def _forums_with_hidden_groups(self) -> list[str]:
        """Moodle leaves other groups' discussions out of the list without a warning."""

        def groups(function: str, forum: _Forum) -> _Groups:
            return shaped(self._call(f"core_group_get_activity_{function}", {"cmid": forum.cmid}), _Groups, "Groups")

        return [
            forum.name
            for forum in self._forums.values()
            if groups("groupmode", forum).groupmode == _SEPARATE_GROUPS
            and not groups("allowed_groups", forum).canaccessallgroups
        ]

    def _people(self) -> list[Person]:
        staff_roles = {role.lower() for role in names_in(self.access, "staff_roles", _STAFF_ROLES)}
        users: dict[Id, _User] = {}
        for page in page_numbers():
            params: dict[str, Any] = {"courseid": self._course_id}
            for index, option in enumerate([("limitfrom", page * _PEOPLE_PER_PAGE), ("limitnumber", _PEOPLE_PER_PAGE)]):
                params[f"options[{index}][name]"], params[f"options[{index}][value]"] = option
            rows = rows_at(self._call("core_enrol_get_enrolled_users", params), what="The list of people")
            known = len(users)
            users.update((user.id, user) for user in (shaped(raw, _User, "A person") for raw in rows))
            if len(users) == known:
                break
        people = []
        for user in users.values():
            if roles := tuple(role.shortname for role in user.roles if role.shortname != "student"):
                is_staff = any(role.lower() in staff_roles for role in roles)
                people.append(Person(str(user.id), user.fullname, is_staff, roles))
        return people

    def _assignments(self) -> list[_Activity]:
        courses = rows_at(self._call("mod_assign_get_assignments", self._this_course), "courses", what="The answer")
        rows = [raw for course in courses for raw in rows_at(course, "assignments", what="The course")]
        return [shaped(raw, _Activity, "An assignment") for raw in rows]

    def _quizzes(self) -> list[_Activity]:
        rows = rows_at(self._call("mod_quiz_get_quizzes_by_courses", self._this_course), "quizzes", what="The answer")
        return [shaped(raw, _Activity, "A quiz") for raw in rows]

    def _call(self, function: str, params: Params) -> Any:
        form = {"wstoken": token_of(self.access), "wsfunction": function, "moodlewsrestformat": "json", **params}
        answer = self.client.post_form(f"{self._site}/webservice/rest/server.php", form)
        # Moodle reports what is missing with HTTP 200, so a 404 is about the address.
        with finding_course():
            result = answer.json()
        if isinstance(result, dict) and "exception" in result:
            raise _error(str(result.get("errorcode")), function, answer.host)
        return result


def _error(code: str, function: str, host: str) -> ForumError:
    """The error's own message is in the site's language and can quote the request, so only its code is used."""
    if code == "invalidtoken":
        return AuthError(f"{host} rejected the token. Make a new one and save it in the course's settings.")
    if code in _REFUSED:
        return Refused(f"{host} refused {function} ({code}). The token may have expired, or its service lacks this.")
    if code == "noviewdiscussionspermission":
        return _Closed(f"{host} hides this from the token ({code}).")
    if code in _MISSING:
        return NotFound(f"{host} does not have this ({code}).")
    if code in _DOWN:
        return Unavailable(f"{host} is down or in maintenance ({code}). Try again later.")
    return Unreadable(f"{host} failed at {function} ({code if re.fullmatch('[a-z_]{1,40}', code) else 'no code'}).")


def _to_listed(raw: Any, forum_id: int) -> Listed:
    row = shaped(raw, _Row, "A discussion")
    hint = {"forum": forum_id, "pinned": row.pinned, "locked": row.locked, "groupid": row.groupid}
    return Listed(str(row.discussion), f"{forum_id}:{fingerprint(raw, _WATCHED)}", row.pinned, hint)
