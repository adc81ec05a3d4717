"""Reads one Canvas course's discussions and announcements."""

from datetime import datetime
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, urljoin
from uuid import uuid4

from msgspec import Struct
from msgspec.structs import replace

from handraise_models.threads import Thread
from handraise_worker.forums.canvas.oauth import renew, site_and_course
from handraise_worker.forums.canvas.thread import Topic, User, anonymous_thread, to_thread
from handraise_worker.forums.connector import Access, Connector, Deadline, Listed, Page, Person, Setting, Survey
from handraise_worker.forums.errors import ForumError, NotFound, Refused, Unavailable, Unreadable
from handraise_worker.forums.reading import (
    CHANGED_WHILE_READ,
    NO_DEADLINES,
    NO_ROSTER,
    bearer,
    finding_course,
    optional,
    page_numbers,
    page_of,
)
from handraise_worker.forums.translate import Id, fingerprint, flatten, rows_at, shaped, utc
from handraise_worker.http import Answer, ForumClient, Params, origin, web_address

_WATCHED = ("last_reply_at", "discussion_subentry_count", "title", "locked", "pinned", "published", "message")
_STAFF_ENROLMENTS = {"teacher": "Teachers", "ta": "TAs"}


class _Enrolment(Struct):
    type: str = ""
    limit_privileges_to_course_section: bool = False


class _Course(Struct):
    name: str | None = None
    enrollments: list[_Enrolment] = []
    """The token's own. An account's admin has none."""


class _Assignment(Struct):
    name: str = ""
    due_at: datetime | None = None
    all_dates: list[Any] = []


class _View(Struct):
    participants: list[Any] = []


class _TopLevelEntry(Struct):
    id: Id | None = None
    recent_replies: list[Any] = []
    has_more_replies: bool = False


class Canvas(Connector):
    name = "canvas"
    label = "Canvas"
    example_url = "https://canvas.example.edu/courses/123"
    settings = (
        Setting(
            "token",
            "Access token",
            "For your own installation: Account, Settings, New Access Token. A shared one signs in with Canvas.",
            secret=True,
            required=True,
        ),
    )
    requests_per_minute = 120

    def __init__(self, client: ForumClient, access: Access) -> None:
        super().__init__(client, access)
        self._site, course_id = site_and_course(access.url)
        self._course = f"/courses/{course_id}"
        self._listed_topics: dict[str, Topic] = {}

    def survey(self) -> Survey:
        self.list_threads(None, sweep=True)
        blind_spots = []
        if anonymous := sum(bool(topic.anonymous_state) for topic in self._listed_topics.values()):
            blind_spots.append(
                f"Canvas's API cannot read anonymous topics, and this course has {anonymous}. "
                "When one gets replies, the queue shows a placeholder that links to it."
            )
        course = optional(lambda: shaped(self._get(self._course), _Course, "The course"))
        if course and course.enrollments:
            blind_spots += _limits_of(course.enrollments)
        people = optional(self._staff, blind_spots, NO_ROSTER)
        deadlines = optional(self._deadlines, blind_spots, NO_DEADLINES)
        return Survey.of(course.name if course else None, people, deadlines, blind_spots)

    def list_threads(self, cursor: str | None, *, sweep: bool) -> Page:
        """Topic lists are short and their order is unreliable, so every page is read at once."""
        path = f"{self._course}/discussion_topics"
        params = {"order_by": "recent_activity", "include[]": "sections"}
        with finding_course():
            rows = self._all(path, params)
        complete = True
        try:
            rows += self._all(path, {**params, "only_announcements": "true"})
        except (Refused, NotFound):
            complete = False
        self._listed_topics = {}
        page = page_of(rows, self._to_listed, None, complete=complete)
        threads = [listed for topic in page.threads for listed in self._with_groups(topic)]
        return Page(threads, None, page.complete)

    def read_thread(self, listed: Listed) -> Thread:
        group = listed.hint.get("group")
        topic = self._topic(listed.hint.get("root", listed.id), anonymous=listed.hint.get("anonymous", False))
        context = f"/groups/{group}" if group else self._course
        path = f"{context}/discussion_topics/{quote(listed.id, safe='')}"
        topic = replace(topic, id=listed.id)
        try:
            thread = to_thread(topic, *self._entries(path), url=self._site + path)
        except NotFound:
            if not topic.anonymous_state:
                raise
            thread = anonymous_thread(topic, self._site + path)
        except Refused:
            raise Unreadable("Canvas does not let this token read a topic's replies. Use a teacher's token.") from None
        return replace(thread, cohort=f"Group {group}") if group else thread

    def _to_listed(self, raw: Any) -> Listed:
        topic = shaped(raw, Topic, "A topic")
        self._listed_topics[str(topic.id)] = topic
        hint = {"anonymous": True} if topic.anonymous_state else {}
        return Listed(str(topic.id), fingerprint(raw, _WATCHED), topic.pinned, hint)

    def _with_groups(self, listed: Listed) -> list[Listed]:
        """A group discussion's posts are in one child topic for each group."""
        topic = self._listed_topics[listed.id]
        if not topic.published:
            return []
        # The parent's row says nothing of its children, so while it is open they always count as changed.
        changed = listed.fingerprint if topic.locked else uuid4().hex
        children = [
            Listed(str(child.id), changed, hint={"root": listed.id, "group": str(child.group_id)})
            for child in topic.group_topic_children
        ]
        return [listed, *children]

    def _topic(self, topic_id: str, *, anonymous: bool) -> Topic:
        if anonymous and topic_id not in self._listed_topics:
            # Asking for an anonymous topic gets a 404. Only the list knows whether it still exists.
            self.list_threads(None, sweep=True)
        topic = self._listed_topics.get(topic_id)
        if topic is None:
            path = f"{self._course}/discussion_topics/{quote(topic_id, safe='')}"
            topic = shaped(self._get(path, {"include[]": "sections"}), Topic, "The topic")
        if not topic.published:
            raise NotFound("The topic is no longer published.")
        return topic

    def _entries(self, path: str) -> tuple[list[Any], dict[str, str | None]]:
        """A topic's entries, flat, and their writers' names by id."""
        try:
            answer = self._get(f"{path}/view", {"include_new_entries": 1})
        except Unavailable:
            # The view is a cache, and answers 503 until it is built.
            return self._uncached_entries(path), {}
        entries = flatten(rows_at(answer, "view", what="The topic"), "replies")
        if answer.get("new_entries") is not None:
            entries += rows_at(answer, "new_entries", what="The topic")
        participants = shaped(answer, _View, "The topic").participants
        users = [shaped(raw, User, "A participant") for raw in participants if isinstance(raw, dict)]
        return entries, {str(user.id): user.display_name for user in users}

    def _uncached_entries(self, path: str) -> list[Any]:
        try:
            entries = self._all(f"{path}/entries")
            for raw in list(entries):
                top = shaped(raw if isinstance(raw, dict) else {}, _TopLevelEntry, "An entry")
                replies = self._all(f"{path}/entries/{top.id}/replies") if top.has_more_replies else top.recent_replies
                entries += [{"parent_id": top.id, **reply} if isinstance(reply, dict) else reply for reply in replies]
        except NotFound:
            raise Unavailable(CHANGED_WHILE_READ) from None
        return entries

    def _staff(self) -> list[Person]:
        people = {}
        for enrolment, group in _STAFF_ENROLMENTS.items():
            for raw in self._all(f"{self._course}/users", {"enrollment_type[]": enrolment}):
                user = shaped(raw, User, "A person")
                people[user.id] = Person(str(user.id), user.name, staff=True, groups=(group,))
        return list(people.values())

    def _deadlines(self) -> list[Deadline]:
        deadlines = []
        for raw in self._all(f"{self._course}/assignments", {"include[]": "all_dates"}):
            assignment = shaped(raw, _Assignment, "An assignment")
            dates = [assignment, *(shaped(override, _Assignment, "A date") for override in assignment.all_dates)]
            deadlines += [Deadline(assignment.name, utc(date.due_at)) for date in dates if date.due_at]
        return list(dict.fromkeys(deadlines))

    def _all(self, path: str, params: Params | None = None) -> list[Any]:
        url = f"{self._site}/api/v1{path}"
        query: Params | None = {"per_page": 100, **(params or {})}
        rows: list[Any] = []
        for _ in page_numbers():
            answer = self._request(url, query)
            rows += rows_at(answer.json(), what="Canvas's answer")
            if not answer.next_page:
                break
            url, query = urljoin(url, answer.next_page), None
            if origin(web_address(url)) != origin(web_address(self._site)):
                raise ForumError(f"{answer.host} puts a list's next page on another site, where the token never goes.")
        return rows

    def _get(self, path: str, params: Params | None = None) -> Any:
        return self._request(f"{self._site}/api/v1{path}", params).json()

    def _request(self, url: str, params: Params | None) -> Answer:
        answer = self.client.get(url, params, credentials=bearer(self.access))
        if _token_is_bad(answer) and self.access.secrets.get("refresh_token"):
            renew(self.client, self._site, self.access.secrets, self.access.developer_key)
            answer = self.client.get(url, params, credentials=bearer(self.access))
        if answer.status == HTTPStatus.UNAUTHORIZED and not _token_is_bad(answer):
            raise Refused(f"{answer.host} does not let this token read the course (HTTP 401). Use a teacher's token.")
        return answer


def _limits_of(enrolments: list[_Enrolment]) -> list[str]:
    if all(enrolment.type in ("student", "observer") for enrolment in enrolments):
        return ["This is not a teacher's or TA's token, so other groups' and sections' topics are hidden from it."]
    if all(enrolment.limit_privileges_to_course_section for enrolment in enrolments):
        return ["This account is limited to its own section, so other sections' topics are hidden from it."]
    return []


def _token_is_bad(answer: Answer) -> bool:
    """Without the header, a 401 means that the token is good but lacks a right."""
    return answer.status == HTTPStatus.UNAUTHORIZED and "WWW-Authenticate" in answer.headers
