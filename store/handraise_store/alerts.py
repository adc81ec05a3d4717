"""A course's alerts: its choices, what it has been told, and what it has yet to hear.

An alert holds ids and no text. Its words are read from the threads each time, so what is deleted there is gone here.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import msgspec
from sqlalchemy import ColumnElement, ForeignKey, Index, exists, func, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from handraise_models import bursts
from handraise_models.threads import Post
from handraise_store.base import Base, CourseId, Id, ThreadId, chunks, upsert
from handraise_store.connections import Connection
from handraise_store.courses import Course
from handraise_store.members import Seat
from handraise_store.scores import Score
from handraise_store.threads import Place, StoredPost, StoredThread

WATCH_WORDS_ARE_NEWS_FOR = timedelta(days=1)
_BANNER_LASTS = timedelta(hours=3)
_MAX_AT_ONCE = 1000

_decode_post = msgspec.json.Decoder(Post).decode


class AlertKind(StrEnum):
    BURST = "burst"
    WATCH_WORD = "watch word"
    ESCALATION = "escalation"


class AlertSettings(Base):
    __tablename__ = "alert_settings"

    course_id: Mapped[CourseId] = mapped_column(primary_key=True)
    bursts: Mapped[bool]
    escalation: Mapped[bool]
    by_mail: Mapped[bool]
    sealed_webhook: Mapped[str | None]
    work_days: Mapped[list[int]]
    """Monday is 0."""
    work_from: Mapped[int]
    work_until: Mapped[int]
    """An hour of the course's clock. One that is not after `work_from` is on the next day."""

    def is_working_time(self, course: Course, now: datetime) -> bool:
        on_the_clock = now.astimezone(ZoneInfo(course.timezone)).replace(tzinfo=None)
        shifted = on_the_clock - timedelta(hours=self.work_from)
        return shifted.weekday() in self.work_days and shifted.hour < ((self.work_until - self.work_from) % 24 or 24)


class Listening(Base):
    """Marks the end of a course's first import or sync. What had happened by then raises no alert."""

    __tablename__ = "listening"

    course_id: Mapped[CourseId] = mapped_column(primary_key=True)
    since: Mapped[datetime]
    after_post_id: Mapped[int]
    compared_up_to: Mapped[int] = mapped_column(default=0)
    """The course's latest change when its posts were last compared with each other."""


class Alert(Base):
    __tablename__ = "alerts"

    id: Mapped[Id]
    course_id: Mapped[CourseId]
    kind: Mapped[str]
    created_at: Mapped[datetime]
    latest_at: Mapped[datetime]
    """When it last gained a post."""
    mails: Mapped[int] = mapped_column(default=0)
    webhook_sent_at: Mapped[datetime | None]
    webhook_error: Mapped[str | None]

    __table_args__ = (Index(None, "course_id", "kind", "latest_at"),)


class AlertItem(Base):
    __tablename__ = "alert_items"

    id: Mapped[Id]
    alert_id: Mapped[int] = mapped_column(ForeignKey(Alert.id, ondelete="CASCADE"), index=True)
    thread_id: Mapped[ThreadId] = mapped_column(index=True)
    post_id: Mapped[int | None] = mapped_column(ForeignKey(StoredPost.id, ondelete="CASCADE"), index=True)
    """None when the alert is about the thread as a whole."""


class Subject(NamedTuple):
    thread_id: int
    post_id: int | None = None


class Item(NamedTuple):
    thread: StoredThread
    student: str | None
    written_at: datetime | None
    watch_word: str | None


@dataclass(frozen=True)
class Incident:
    """An alert as one reader may see it."""

    alert: Alert
    course: Course
    items: list[Item]

    @property
    def threads(self) -> list[StoredThread]:
        """The most telling first."""
        return list({item.thread.id: item.thread for item in self.items}.values())

    @property
    def students(self) -> int:
        return len({item.student for item in self.items})

    @property
    def span(self) -> timedelta:
        times = [item.written_at for item in self.items if item.written_at]
        return max(times) - min(times)


def settings_of(session: Session, course_id: int) -> AlertSettings:
    """The defaults, for a course that has saved none. Add the result to a session to change it."""
    return session.get(AlertSettings, course_id) or AlertSettings(
        course_id=course_id,
        bursts=True,
        escalation=True,
        by_mail=True,
        work_days=[0, 1, 2, 3, 4],
        work_from=9,
        work_until=17,
    )


def note_reading(session: Session, course: Course, now: datetime) -> None:
    """Posts have just been read and scored. If that was a first reading, listening starts after them."""
    connection = session.get(Connection, course.id)
    if connection is None and course.known_until is None:
        return
    start = {"since": now, "after_post_id": session.scalar(select(func.max(StoredPost.id))) or 0}
    insert = upsert(session, Listening).values(course_id=course.id, **start)
    if connection and not (connection.first_read_done and connection.polled_at):
        session.execute(insert.on_conflict_do_update(index_elements=["course_id"], set_=start))
    else:
        session.execute(insert.on_conflict_do_nothing())


def is_first_reading(session: Session, course_id: int) -> bool:
    connection = session.get(Connection, course_id)
    return connection is not None and not connection.first_read_done


def latest_reports(session: Session, listening: Listening, now: datetime) -> list[bursts.Report]:
    """The posts that the burst rule needs, oldest first. Empty when too few are recent for it to matter."""
    latest = (
        select(Score.post_id)
        .where(Score.course_id == listening.course_id, Score.created_at <= now + bursts.WINDOW)
        .order_by(Score.created_at.desc())
    )
    recent = latest.where(Score.created_at >= now - bursts.NEWS_FOR, Score.post_id > listening.after_post_id)
    if session.scalar(recent.limit(1)) is None:
        return []
    incident = select(AlertItem.alert_id).join(Alert).where(AlertItem.post_id == StoredPost.id, _is(AlertKind.BURST))
    query = (
        select(StoredPost.id, StoredPost.thread_id, StoredPost.shape, StoredThread.title, StoredThread.asked_at)
        .add_columns(func.substr(StoredPost.text, 1, bursts.TEXT_LENGTH), incident.limit(1).scalar_subquery())
        .join(StoredThread)
        .where(StoredPost.id.in_(latest.limit(bursts.HISTORY)), ~StoredPost.deleted)
        .where(StoredThread.place.is_distinct_from(Place.MUTED.value))
        .order_by(StoredPost.created_at, StoredPost.id)
    )
    reports = []
    for id, thread_id, shape, title, asked_at, text, alert_id in session.connection().execute(query):
        post = _decode_post(shape)
        is_news = id > listening.after_post_id and post.created_at >= now - bursts.NEWS_FOR
        student, opens = bursts.student_of(post, thread_id), post.created_at == asked_at
        reports.append(bursts.Report(id, thread_id, student, post.created_at, title, text, opens, is_news, alert_id))
    return reports


def unheard_watch_words(session: Session, listening: Listening, now: datetime) -> list[Subject]:
    told = exists().where(AlertItem.post_id == Score.post_id, AlertItem.alert_id == Alert.id, _is(AlertKind.WATCH_WORD))
    query = select(Score.thread_id, Score.post_id).where(
        Score.course_id == listening.course_id,
        Score.created_at >= now - WATCH_WORDS_ARE_NEWS_FOR,
        Score.post_id > listening.after_post_id,
        Score.watch_word.is_not(None),
        ~told,
    )
    return [Subject(*row) for row in session.execute(query.order_by(Score.created_at).limit(_MAX_AT_ONCE))]


def unescalated(session: Session, course: Course, listening: Listening, now: datetime) -> list[Subject]:
    """Threads that have become overdue since listening began. One that is answered and overdue again counts anew."""
    told = exists().where(
        AlertItem.thread_id == StoredThread.id,
        AlertItem.alert_id == Alert.id,
        _is(AlertKind.ESCALATION),
        Alert.created_at > StoredThread.flagged_since,
    )
    query = select(StoredThread.id).where(
        StoredThread.course_id == course.id,
        StoredThread.place == Place.CURRENT,
        StoredThread.flagged_since < now - course.target,
        StoredThread.flagged_since >= listening.since - course.target,
        ~told,
    )
    return [Subject(id) for id in session.scalars(query.order_by(StoredThread.flagged_since).limit(_MAX_AT_ONCE))]


def last_raised_at(session: Session, course_id: int, kind: AlertKind) -> datetime | None:
    return session.scalar(select(func.max(Alert.latest_at)).where(Alert.course_id == course_id, _is(kind)))


def add_alert(session: Session, course_id: int, kind: AlertKind, subjects: Iterable[Subject], now: datetime) -> Alert:
    alert = Alert(course_id=course_id, kind=kind, created_at=now, latest_at=now)
    session.add(alert)
    session.flush()
    extend_alert(session, alert, subjects, now)
    return alert


def extend_alert(session: Session, alert: Alert, subjects: Iterable[Subject], now: datetime) -> None:
    alert.latest_at = now
    for some in chunks(subjects):
        named = StoredThread.id.in_([subject.thread_id for subject in some])
        still_here = set(session.scalars(select(StoredThread.id).where(named)))
        session.add_all(AlertItem(alert_id=alert.id, **one._asdict()) for one in some if one.thread_id in still_here)
    session.flush()


def recent_alert_ids(session: Session, course_id: int, limit: int) -> Sequence[int]:
    return session.scalars(select(Alert.id).filter_by(course_id=course_id).order_by(Alert.id.desc()).limit(limit)).all()


def as_seen(session: Session, seats: Sequence[Seat], alert_ids: Collection[int]) -> list[Incident]:
    """Newest first, without the alerts that deletions or the reader's cohorts leave too little of."""
    return _incidents(session, seats, Alert.id.in_(alert_ids))


def current_incidents(session: Session, seats: Sequence[Seat], now: datetime) -> list[Incident]:
    """Bursts with a report in the last few hours, for as long as one of their threads is waiting."""
    in_courses = Alert.course_id.in_([seat.course.id for seat in seats])
    found = _incidents(session, seats, in_courses, _is(AlertKind.BURST), Alert.latest_at > now - _BANNER_LASTS)
    return [one for one in found if any(thread.place == Place.CURRENT for thread in one.threads)]


def _is(kind: AlertKind) -> ColumnElement[bool]:
    return Alert.kind == kind.value


def _incidents(session: Session, seats: Sequence[Seat], *which: ColumnElement[bool]) -> list[Incident]:
    seat_in = {seat.course.id: seat for seat in seats}
    query: Any = (
        select(Alert, StoredThread, StoredPost.shape, Score.watch_word)
        .join(AlertItem, AlertItem.alert_id == Alert.id)
        .outerjoin(StoredPost, StoredPost.id == AlertItem.post_id)
        .outerjoin(Score, Score.post_id == AlertItem.post_id)
        # A post that was moved is shown where it is now.
        .join(StoredThread, StoredThread.id == func.coalesce(StoredPost.thread_id, AlertItem.thread_id))
        .where(*which, ~StoredThread.missing, StoredPost.deleted.is_not(True))
        .order_by(Alert.id.desc(), AlertItem.id)
    )
    items: defaultdict[Alert, list[Item]] = defaultdict(list)
    for alert, thread, shape, watch_word in session.execute(query):
        if alert.course_id in seat_in and seat_in[alert.course_id].sees(thread.cohort):
            post = _decode_post(shape) if shape else None
            student = bursts.student_of(post, thread.id) if post else None
            items[alert].append(Item(thread, student, post.created_at if post else None, watch_word))
    incidents = (Incident(alert, seat_in[alert.course_id].course, seen) for alert, seen in items.items())
    return [one for one in incidents if one.alert.kind != AlertKind.BURST or one.students >= bursts.MIN_STUDENTS]
