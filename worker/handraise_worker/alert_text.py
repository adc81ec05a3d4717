"""An alert in words, the same on a page, in a mail and in a chat. It gives titles, and never a post or a name."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

import msgspec

from handraise_models.plain import printable
from handraise_models.threads import Thread
from handraise_store.alerts import AlertKind, Incident, Item
from handraise_store.courses import Course
from handraise_store.threads import StoredThread
from handraise_worker.wording import counted, duration

_MAX_LINES = 10
_MAX_TITLE_LENGTH = 150


class Line(NamedTuple):
    thread_id: int
    title: str
    detail: str


@dataclass(frozen=True)
class Message:
    course: Course
    headline: str
    lines: list[Line]
    more: int = 0

    @property
    def subject(self) -> str:
        return f"{printable(self.course.title)}: {self.headline}"


def headline(incident: Incident, *, for_outsiders: bool = False) -> str:
    threads = incident.threads
    if incident.alert.kind == AlertKind.BURST:
        span = duration(max(incident.span, timedelta(minutes=1)))
        return f"{counted(incident.students, 'student')} in {span}: {_title(threads[0], for_outsiders)}"
    if incident.alert.kind == AlertKind.WATCH_WORD:
        return f"A watch word in {counted(len(threads), 'thread')}"
    return f"{counted(len(threads), 'thread')} overdue"


def message_of(incident: Incident, now: datetime, *, for_outsiders: bool = False) -> Message:
    """A chat channel may have readers beyond the team, so `for_outsiders` leaves out private threads' titles."""
    items = list({item.thread.id: item for item in incident.items}.values())
    lines = [
        Line(item.thread.id, _title(item.thread, for_outsiders), _detail(incident, item, now))
        for item in items[:_MAX_LINES]
    ]
    return Message(incident.course, headline(incident, for_outsiders=for_outsiders), lines, len(items) - len(lines))


def trial_message(course: Course) -> Message:
    return Message(course, "This is a test. Alerts will arrive here.", [])


def _title(thread: StoredThread, for_outsiders: bool) -> str:
    if for_outsiders and msgspec.json.decode(thread.shape, type=Thread).private:
        return "A private thread"
    return printable(thread.title[:_MAX_TITLE_LENGTH])


def _detail(incident: Incident, item: Item, now: datetime) -> str:
    if incident.alert.kind == AlertKind.WATCH_WORD and item.watch_word:
        return f"says “{printable(item.watch_word)}”"
    since = item.thread.flagged_since or item.thread.waiting_since
    return f"waiting {duration(max(now - since, timedelta()))}" if since else "no longer waiting"
