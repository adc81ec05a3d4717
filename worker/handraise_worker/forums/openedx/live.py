"""Reads one Open edX course's discussions."""

import re
import time
from datetime import datetime
from functools import cached_property
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, unquote

from msgspec import Struct

from handraise_models.threads import Thread
from handraise_worker.forums.connector import Access, Connector, Deadline, Listed, Page, Setting, Survey
from handraise_worker.forums.errors import ForumError, NotFound, Unavailable
from handraise_worker.forums.oauth import Grant, request_grant
from handraise_worker.forums.openedx.thread import Heading, to_thread
from handraise_worker.forums.reading import (
    ABSENT,
    CHANGED_WHILE_READ,
    NO_DEADLINES,
    finding_course,
    names_in,
    optional,
    page_numbers,
    page_of,
    token_of,
)
from handraise_worker.forums.translate import Id, check_length, fingerprint, flatten, rows_at, shaped, utc
from handraise_worker.http import ForumClient, Params, origin, web_address

_API = "/api/discussion/v1"
_PAGE_SIZE = 100
_RENEW_SECONDS_EARLY = 60
_STAFF_LABELS = ("Staff", "Moderator", "Community TA")
_ROLES_THAT_SEE_ALL = {"Administrator", "Moderator"}
_WATCHED = (
    "comment_count",
    "updated_at",
    "has_endorsed",
    "vote_count",
    "closed",
    "pinned",
    "title",
    "topic_id",
    "raw_body",
)
_COURSE_ID = re.compile(r"(?:course|ccx)-v1:[^/?&#]+")
_OLD_COURSE_ID = re.compile(r"(?<=/courses/)[^/?]+/[^/?]+/[^/?]+")


class _Course(Struct):
    provider: str = "openedx"
    user_roles: list[str] | None = None
    user_is_privileged: bool = True


class _Response(Struct):
    id: Id | None = None
    child_count: int = 0


class _Topic(Struct):
    id: str = ""
    name: str = ""


class _Date(Struct):
    date: datetime | None = None
    date_type: str = ""
    title: str = ""


class OpenEdx(Connector):
    name = "openedx"
    label = "Open edX"
    example_url = "https://lms.example.edu/courses/course-v1:Org+Stats+2026"
    settings = (
        Setting(
            "token",
            "Credentials",
            "The site's operator makes an OAuth application for a moderator. Give it as client_id:client_secret.",
            secret=True,
            required=True,
        ),
        Setting(
            "staff_roles", "Staff roles", f"Author labels that count as staff. Default: {', '.join(_STAFF_LABELS)}."
        ),
        Setting("lms_url", "LMS location", "Only if the API is not on the course's host, less any leading apps."),
        Setting("discussions_url", "Discussions app", "For links, such as https://apps.example.edu/discussions."),
    )
    requests_per_minute = 120
    lists_by_activity = True

    def __init__(self, client: ForumClient, access: Access) -> None:
        super().__init__(client, access)
        url = web_address(access.url)
        address = unquote(url.raw_path.decode()).replace(" ", "+")
        course = _COURSE_ID.search(address) or _OLD_COURSE_ID.search(address)
        if not course:
            raise ForumError("An Open edX course's address holds its id, like course-v1:Org+Code+Run.")
        self._course_id = course[0]
        self._course_path = quote(course[0], safe=":+/@")
        # Newer sites show courses in apps on a host of their own, beside the LMS that has the API.
        on_apps = url.host.startswith("apps.")
        lms = origin(url).replace("://apps.", "://", 1)
        self._lms = access.options.get("lms_url", "").strip().rstrip("/") or lms
        app = f"{origin(url)}/discussions" if on_apps or address.startswith("/discussions/") else ""
        self._app = access.options.get("discussions_url", "").strip().rstrip("/") or app
        self._staff_labels = {label.lower() for label in names_in(access, "staff_roles", _STAFF_LABELS)}
        self._listed_rows: dict[str, Any] = {}

    def survey(self) -> Survey:
        blind_spots: list[str] = []
        self._list(1, page_size=1)
        course = optional(self._course, blind_spots, "The token's role cannot be checked, so cohorts may be hidden.")
        if course and course.provider not in ("openedx", "legacy"):
            blind_spots.append("This course uses an outside forum, whose threads are not in Open edX's API.")
        if course and not _sees_all_cohorts(course):
            blind_spots.append(
                "This account is not a Discussion Admin or Moderator, so other cohorts' threads are hidden from it."
            )
        if not self._topics:
            blind_spots.append("Topic names cannot be read, so topics are shown by id.")
        deadlines = optional(self._deadlines, blind_spots, NO_DEADLINES)
        return Survey.of(None, [], deadlines, blind_spots)

    def list_threads(self, cursor: str | None, *, sweep: bool) -> Page:
        page = int(cursor or 1)
        answer = self._list(page, _PAGE_SIZE)
        if answer is None:
            return Page([], None, complete=False)
        self._listed_rows = {}
        return page_of(answer["results"], self._to_listed, str(page + 1) if _has_next(answer) else None)

    def read_thread(self, listed: Listed) -> Thread:
        thread_id = quote(listed.id, safe="")
        raw = self._listed_rows.pop(listed.id, None) or self._get(f"{_API}/threads/{thread_id}/")
        heading = shaped(raw, Heading, "The thread")
        # Two passes are the one way to read a question that both old and new releases accept.
        passes = [{"endorsed": "true"}, {"endorsed": "false"}] if heading.is_question else [{}]
        responses = [row for only in passes for row in self._all("comments/", {"thread_id": listed.id, **only})]
        comments = [comment for response in responses for comment in self._comments_on(response)]
        if self._app:
            url = f"{self._app}/{self._course_path}/posts/{thread_id}"
        else:
            topic = quote(heading.topic_id or "course", safe="", errors="replace")
            url = f"{self._lms}/courses/{self._course_path}/discussion/forum/{topic}/threads/{thread_id}"
        return to_thread(raw, responses + comments, url=url, topics=self._topics, staff_labels=self._staff_labels)

    def _to_listed(self, raw: Any) -> Listed:
        heading = shaped(raw, Heading, "A thread")
        self._listed_rows[str(heading.id)] = raw
        return Listed(str(heading.id), fingerprint(raw, _WATCHED), heading.pinned)

    def _list(self, page: int, page_size: int) -> Any:
        """One page of threads, or None when the list has shrunk and no longer reaches it."""
        params = {"course_id": self._course_id, "page": page, "page_size": page_size, "order_by": "last_activity_at"}
        with finding_course():
            try:
                answer = self._get(f"{_API}/threads/", params)
            except NotFound:
                if page == 1:
                    raise
                return None
        rows_at(answer, "results", what="Open edX's list of threads")
        return answer

    def _comments_on(self, raw: Any) -> list[Any]:
        response = shaped(raw if isinstance(raw, dict) else {}, _Response, "A response")
        if response.id is None or not response.child_count:
            return []
        try:
            comments = self._all(f"comments/{quote(str(response.id), safe='', errors='replace')}/", {})
        except NotFound:
            raise Unavailable(CHANGED_WHILE_READ) from None
        return [{**comment, "parent_id": response.id} if isinstance(comment, dict) else comment for comment in comments]

    def _all(self, path: str, params: Params) -> list[Any]:
        rows: list[Any] = []
        for page in page_numbers(first=1):
            try:
                answer = self._get(f"{_API}/{path}", {**params, "page": page, "page_size": _PAGE_SIZE})
            except NotFound:
                if page == 1:
                    raise
                raise Unavailable(CHANGED_WHILE_READ) from None
            rows += rows_at(answer, "results", what="A list of replies")
            check_length(len(rows))
            if not _has_next(answer):
                break
        return rows

    def _course(self) -> _Course:
        return shaped(self._get(f"{_API}/courses/{self._course_path}"), _Course, "The course")

    @cached_property
    def _topics(self) -> dict[str, str]:
        for version in ("v2", "v1"):
            try:
                answer = self._get(f"/api/discussion/{version}/course_topics/{self._course_path}")
                # Version 1 gives trees, under two keys.
                groups = answer.values() if isinstance(answer, dict) else [answer]
                tops = [top for group in groups if isinstance(group, list) for top in group]
                topics = [shaped(raw, _Topic, "A topic") for raw in flatten(tops, "children")]
            except ABSENT:
                continue
            if names := {topic.id: topic.name for topic in topics if topic.id and topic.name}:
                return names
        return {}

    def _deadlines(self) -> list[Deadline]:
        answer = self._get(f"/api/course_home/v1/dates/{self._course_path}")
        dates = [shaped(raw, _Date, "A date") for raw in rows_at(answer, "course_date_blocks", what="The dates")]
        return [
            Deadline(due.title, utc(due.date)) for due in dates if due.date and due.date_type == "assignment-due-date"
        ]

    def _get(self, path: str, params: Params | None = None) -> Any:
        answer = self.client.get(self._lms + path, params, credentials=self._credentials())
        if answer.status == HTTPStatus.UNAUTHORIZED and "jwt" in self.access.secrets:
            del self.access.secrets["jwt"]
            answer = self.client.get(self._lms + path, params, credentials=self._credentials())
        return answer.json()

    def _credentials(self) -> dict[str, str]:
        secrets = self.access.secrets
        client_id, colon, client_secret = token_of(self.access).partition(":")
        if not colon:
            return {"Authorization": f"JWT {client_id}"}
        if "jwt" not in secrets or time.time() > float(secrets.get("jwt_expires", 0)):
            grant = self._sign_in(client_id, client_secret)
            secrets["jwt"] = grant.access_token
            secrets["jwt_expires"] = str(time.time() + grant.expires_in - _RENEW_SECONDS_EARLY)
        return {"Authorization": f"JWT {secrets['jwt']}"}

    def _sign_in(self, client_id: str, secret: str) -> Grant:
        form = {
            "grant_type": "client_credentials",
            "token_type": "jwt",
            "client_id": client_id,
            "client_secret": secret,
        }
        cure = "Check the client id and secret, and give them as client_id:client_secret."
        return request_grant(self.client, f"{self._lms}/oauth2/access_token", form, cure=cure)


def _has_next(answer: Any) -> bool:
    pagination = answer.get("pagination")
    return isinstance(pagination, dict) and bool(pagination.get("next"))


def _sees_all_cohorts(course: _Course) -> bool:
    if course.user_roles is None:
        return course.user_is_privileged
    return not _ROLES_THAT_SEE_ALL.isdisjoint(course.user_roles)
