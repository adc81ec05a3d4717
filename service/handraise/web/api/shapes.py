"""What the API takes and gives."""

from datetime import date, datetime
from typing import Annotated

from msgspec import Meta, Struct, field

from handraise_models.threads import Post
from handraise_store.actions import Act
from handraise_store.queue import Row, RowFields, Sort, View

MAX_ROWS = 200


class QueueQuery(Struct, forbid_unknown_fields=True):
    view: View = View.WAITING
    sort: Sort = Sort.NEED
    forum: str | None = None
    cohort: str | None = None
    q: Annotated[str | None, Meta(description="Words that a thread must hold.")] = None
    offset: Annotated[int, Meta(ge=0)] = 0
    limit: Annotated[int, Meta(ge=1, le=MAX_ROWS)] = 50


class ReportQuery(Struct, forbid_unknown_fields=True):
    first: Annotated[date | None, Meta(description="The first day, in the course's time zone.")] = field(
        name="from", default=None
    )
    last: Annotated[date | None, Meta(description="The last day.")] = field(name="to", default=None)


class NewAction(Struct, forbid_unknown_fields=True):
    thread: Annotated[str, Meta(description="The forum's id of the thread.")]
    kind: Act
    version: Annotated[
        Annotated[int, Meta(ge=0)] | None,
        Meta(description="The thread's version as you read it. `handled` and `no_reply_needed` need it."),
    ] = None
    assignee: Annotated[str | None, Meta(description="For `assign`: a team member's email address.")] = None
    until: Annotated[
        Annotated[datetime, Meta(tz=True)] | None,
        Meta(description="For `snooze`. Without it, the snooze lasts until a student posts."),
    ] = None
    note: Annotated[str | None, Meta(description="For `note`.")] = None


class QueueRow(RowFields):
    course: str


def queue_row(row: Row) -> QueueRow:
    return {"course": row.course.slug, **row.as_json()}


class CourseSummary(Struct):
    course: Annotated[str, Meta(description="Its name in addresses.")]
    title: str
    manages: Annotated[bool, Meta(description="Whether you may push threads to it.")]
    target_hours: int
    timezone: str
    forums: list[str]
    cohorts: list[str]


class Courses(Struct):
    courses: list[CourseSummary]


class PollingTrouble(Struct):
    course: str
    kind: Annotated[str, Meta(description="`failing`, `late` or `paused`.")]
    message: str


class Queue(Struct):
    threads: list[QueueRow]
    next_offset: Annotated[int | None, Meta(description="The `offset` of the next page, if there is one.")]
    trouble: Annotated[list[PollingTrouble], Meta(description="Courses whose new posts are not arriving.")]


class TakenAction(Struct):
    id: int
    kind: Act
    by: str
    at: datetime
    assignee: str | None
    until: datetime | None
    note: str | None


class ThreadDetail(Struct):
    thread: QueueRow
    posts: list[Post]
    actions: Annotated[list[TakenAction], Meta(description="Oldest first, without those that were undone.")]


class Acted(Struct):
    action: Annotated[int, Meta(description="Its id, for undoing it.")]
    thread: QueueRow


class Undone(Struct):
    undone: int


class Pushed(Struct):
    threads: int
    changed: Annotated[int, Meta(description="How many were new or different.")]


class Error(Struct):
    error: Annotated[str, Meta(description="The cause, and what to do about it.")]
