"""Reads one Ed Discussion course, through an API that Ed does not document."""

import re
from datetime import datetime
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

from msgspec import Struct

from handraise_models.threads import Thread
from handraise_worker.forums.connector import Access, Connector, Deadline, Listed, Page, Person, Setting, Survey
from handraise_worker.forums.ed.thread import STAFF_ROLES, Heading, User, to_thread
from handraise_worker.forums.errors import AuthError, ForumError, NotFound, Refused
from handraise_worker.forums.reading import NO_DEADLINES, bearer, finding_course, names_in, optional, page_of
from handraise_worker.forums.translate import Id, fingerprint, rows_at, shaped, utc
from handraise_worker.http import ForumClient, Params, origin, web_address

_PAGE_SIZE = 100
_COURSE = re.compile(r"(?P<prefix>.*?)(?:/(?P<region>[a-z]{2}))?(?:/api)?/courses/(?P<id>\d+)")
_WATCHED = (
    "updated_at",
    "reply_count",
    "unresolved_count",
    "vote_count",
    "is_answered",
    "is_staff_answered",
    "accepted_id",
    "is_locked",
    "is_archived",
    "is_pinned",
    "is_private",
    "title",
    "category",
    "document",
)


class _Enrolment(Struct):
    course: dict[str, Any]
    role: dict[str, Any] = {}


class _Course(Struct):
    id: Id
    name: str | None = None


class _Lesson(Struct):
    title: str = ""
    due_at: datetime | None = None
    effective_due_at: datetime | None = None


class Ed(Connector):
    name = "ed"
    label = "Ed Discussion"
    example_url = "https://edstem.org/us/courses/123"
    settings = (
        Setting("token", "API token", "On Ed, as course staff: Settings, API Tokens.", secret=True, required=True),
        Setting("staff_roles", "Staff roles", f"Course roles that count as staff. Default: {', '.join(STAFF_ROLES)}."),
        Setting("api_url", "API location", "Only if your region's differs, such as https://us.edstem.org/api."),
    )
    requests_per_minute = 60

    def __init__(self, client: ForumClient, access: Access) -> None:
        super().__init__(client, access)
        url = web_address(access.url)
        course = _COURSE.match(url.path)
        if not course:
            raise ForumError("An Ed course's address holds its number, like https://edstem.org/us/courses/123.")
        self._course_id = course["id"]
        self._discussion = f"{origin(url)}{course[0].replace('/api/', '/')}/discussion"
        # Each region but Australia has its API on a host of its own.
        has_own_host = url.host == "edstem.org" and course["region"] not in (None, "au")
        site = f"https://{course['region']}.edstem.org" if has_own_host else origin(url) + course["prefix"]
        self.api = access.options.get("api_url", "").strip().rstrip("/") or f"{site}/api"
        self._staff_roles = {role.lower() for role in names_in(access, "staff_roles", STAFF_ROLES)}

    def survey(self) -> Survey:
        self._rows(offset=0, limit=1)
        blind_spots: list[str] = []
        unchecked = "The token's role cannot be checked, so private threads may be hidden."
        title, role = optional(self._enrolment, blind_spots, unchecked) or (None, None)
        if role == "student":
            blind_spots.append("This is a student's token, so private threads are hidden. Use a staff account's.")
        # Posts carry their writers' roles, so the roster only adds staff who have not posted yet.
        people = optional(self._people)
        return Survey.of(title, people, optional(self._deadlines, blind_spots, NO_DEADLINES), blind_spots)

    def list_threads(self, cursor: str | None, *, sweep: bool) -> Page:
        """By creation, so a reply lifts nothing. The cursor is an offset and a digest of the page before it."""
        offset, _, previous = (cursor or "0").partition(":")
        rows = self._rows(int(offset), _PAGE_SIZE)
        if not rows:
            return Page([], None)
        digest = fingerprint({"ids": [row.get("id") for row in rows if isinstance(row, dict)]}, ["ids"])
        if digest == previous:
            # The offset is being ignored, so the end will never come.
            return Page([], None, complete=False)
        present = [row for row in rows if not (isinstance(row, dict) and row.get("deleted_at"))]
        return page_of(present, _to_listed, f"{int(offset) + len(rows)}:{digest}")

    def read_thread(self, listed: Listed) -> Thread:
        thread_id = quote(listed.id, safe="")
        try:
            answer = self._get(f"/threads/{thread_id}")
        except Refused:
            self._rows(offset=0, limit=1)
            raise NotFound("Ed hides this thread from the token.") from None
        return to_thread(answer, url=f"{self._discussion}/{thread_id}", staff_roles=self._staff_roles)

    def _rows(self, offset: int, limit: int) -> list[Any]:
        with finding_course():
            answer = self._get(f"/courses/{self._course_id}/threads", {"limit": limit, "offset": offset, "sort": "new"})
        return rows_at(answer, "threads", what="Ed's list of threads")

    def _enrolment(self) -> tuple[str | None, str | None]:
        """The course's name, and the token's role in it."""
        for raw in rows_at(self._get("/user"), "courses", what="The account"):
            enrolment = shaped(raw, _Enrolment, "An enrolment")
            course = shaped(enrolment.course, _Course, "A course")
            if str(course.id) == self._course_id:
                return course.name, enrolment.role.get("role")
        return None, None

    def _people(self) -> list[Person]:
        rows = rows_at(self._get(f"/courses/{self._course_id}/analytics/users"), "users", what="The roster")
        return [
            Person(
                str(user.user_id or user.id),
                user.name,
                user.course_role.lower() in self._staff_roles,
                (user.course_role,),
            )
            for user in (shaped(raw, User, "A person") for raw in rows)
            if user.course_role not in ("", "student")
        ]

    def _deadlines(self) -> list[Deadline]:
        rows = rows_at(self._get(f"/courses/{self._course_id}/lessons"), "lessons", what="The lessons")
        lessons = (shaped(raw, _Lesson, "A lesson") for raw in rows)
        return [Deadline(one.title, utc(due_at)) for one in lessons if (due_at := one.due_at or one.effective_due_at)]

    def _get(self, path: str, params: Params | None = None) -> Any:
        answer = self.client.get(self.api + path, params, credentials=bearer(self.access))
        if answer.status == HTTPStatus.BAD_REQUEST and b"bad_token" in answer.body:
            raise AuthError(f"{answer.host} rejected the token. Make a new one and save it in the course's settings.")
        return answer.json()


def _to_listed(raw: Any) -> Listed:
    heading = shaped(raw, Heading, "A thread")
    return Listed(str(heading.id), fingerprint(raw, _WATCHED), heading.is_pinned)
