"""How quickly a course answers. A question is a thread that a student opened, and `waits` says what answers it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Annotated, Any, Literal, NamedTuple, Self
from zoneinfo import ZoneInfo

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray
from sqlalchemy import BigInteger, ColumnElement, func, select, type_coerce
from sqlalchemy.orm import Session

from handraise_models.errors import HandraiseError
from handraise_models.topics import common_topics
from handraise_store.courses import Course
from handraise_store.members import Seat
from handraise_store.threads import Place, StoredThread, visible_from

TOPICS = 10
TOPICS_FROM = 10_000
"""Topics are found among this many of the latest questions."""

Step = Literal["day", "week", "month", "year"]

_FIRST_DAY, _LAST_DAY = date(1970, 1, 1), date(2999, 12, 31)
_HOUR = 3600
_QUARTER_HOUR = 900
"""Every time zone is a whole number of these from UTC, so times within one share their local hour."""
_MOST_STEPS = 50
_STARTS: dict[Step, Callable[[date], date]] = {
    "day": lambda day: day,
    "week": lambda day: day - timedelta(days=day.weekday()),
    "month": lambda day: day.replace(day=1),
    "year": lambda day: day.replace(month=1, day=1),
}


@dataclass(frozen=True)
class Period:
    """Whole days in the course's time zone, both included. None leaves that end open."""

    first: date | None = None
    last: date | None = None

    def __post_init__(self) -> None:
        if not all(_FIRST_DAY <= day <= _LAST_DAY for day in (self.first, self.last) if day):
            raise HandraiseError(f"A report's days must lie between {_FIRST_DAY.year} and {_LAST_DAY.year}.")
        if self.first and self.last and self.first > self.last:
            raise HandraiseError(f"The report's first day, {self.first}, comes after its last, {self.last}.")

    @classmethod
    def last_days(cls, days: int, course: Course, now: datetime) -> Self:
        today = now.astimezone(ZoneInfo(course.timezone)).date()
        return cls(today - timedelta(days=min(days - 1, (today - _FIRST_DAY).days)), today)

    def previous(self) -> "Period | None":
        """As many days again, just before these."""
        if not self.first or not self.last or self.last - self.first >= self.first - _FIRST_DAY:
            return None
        last = self.first - timedelta(days=1)
        return Period(last - (self.last - self.first), last)


class Answers(Struct, kw_only=True):
    questions: Annotated[int, Meta(description="Threads that students opened.")]
    unanswered: Annotated[int, Meta(description="Questions that no staff post has answered.")]
    within_target: Annotated[float | None, Meta(description="The share of all questions answered within the target.")]
    median_wait_hours: Annotated[float | None, Meta(description="Of the questions that were answered.")]
    p90_wait_hours: Annotated[float | None, Meta(description="Of the questions that were answered.")]


class ForumAnswers(Answers, kw_only=True):
    forum: str | None


class TopicAnswers(Answers, kw_only=True):
    topic: str


class StepAnswers(Answers, kw_only=True):
    start: date


class Report(Answers, kw_only=True):
    course: str
    first_day: date | None
    last_day: date | None
    timezone: str
    target_hours: int
    threads: Annotated[int, Meta(description="Threads opened in the period, by anyone.")]
    posts: Annotated[int, Meta(description="The posts of those threads.")]
    waiting: Annotated[int, Meta(description="Threads in which a student waits now, whenever they were opened.")]
    backlog: Annotated[int, Meta(description="Those of the waiting threads that are in the backlog.")]
    still_in_time: Annotated[int, Meta(description="Unanswered questions that are younger than the target.")]
    previous: Annotated[Answers | None, Meta(description="The period of the same length just before.")]
    by_forum: list[ForumAnswers]
    by_hour: Annotated[list[int], Meta(description="Questions in each local hour of the day, from midnight.")]
    by_weekday: Annotated[list[int], Meta(description="Questions on each local day of the week, from Monday.")]
    step: Step
    trend: list[StepAnswers]
    topics: list[TopicAnswers]


class Question(NamedTuple):
    id: str
    title: str
    forum: str | None
    cohort: str | None
    url: str | None
    asked_at: datetime
    answer_seconds: float | None


def make_report(session: Session, seat: Seat, period: Period, now: datetime) -> Report:
    course = seat.course
    totals = select(func.count(), func.coalesce(func.sum(StoredThread.post_count), 0)).where(*_opened(seat, period))
    threads, posts = session.execute(totals).one()
    listed = select(StoredThread.place, func.count()).where(visible_from(seat), StoredThread.place.is_not(None))
    waiting = dict(session.execute(listed.group_by(StoredThread.place)).all())

    microseconds = type_coerce(StoredThread.asked_at, BigInteger)
    columns = (microseconds, StoredThread.answer_seconds, StoredThread.forum)
    times, answers, forums = _columns(session, seat, period, *columns)
    asked, waits = np.array(times, float) / 1e6, np.array(answers, float)
    days, hours = _local_days_and_hours(asked, course)
    step, trend = _trend(days, waits, period, course)
    return Report(
        **_answers(waits, course),
        course=course.slug,
        first_day=period.first,
        last_day=period.last,
        timezone=course.timezone,
        target_hours=course.target_hours,
        threads=threads,
        posts=int(posts),
        waiting=sum(waiting.values()),
        backlog=waiting.get(Place.BACKLOG, 0),
        still_in_time=int((np.isnan(waits) & (asked > (now - course.target).timestamp())).sum()),
        previous=_previous(session, seat, period),
        by_forum=_by_forum(forums, waits, course),
        by_hour=np.bincount(hours, minlength=24).tolist(),
        by_weekday=np.bincount((days - 1) % 7, minlength=7).tolist(),
        step=step,
        trend=trend,
        topics=_topics(session, seat, period),
    )


def has_questions(session: Session, seat: Seat, period: Period) -> bool:
    return session.scalar(select(StoredThread.id).where(*_asked(seat, period)).limit(1)) is not None


def questions(session: Session, seat: Seat, period: Period) -> Iterator[Question]:
    """Oldest first, a few thousand in memory at a time."""
    columns = (getattr(StoredThread, "external_id" if name == "id" else name) for name in Question._fields)
    query = select(*columns).where(*_asked(seat, period)).order_by(StoredThread.opened_at, StoredThread.id)
    return map(Question._make, session.execute(query.execution_options(yield_per=5000)))


def _opened(seat: Seat, period: Period) -> list[ColumnElement[bool]]:
    def midnight(day: date) -> datetime:
        return datetime.combine(day, time(), ZoneInfo(seat.course.timezone))

    rules = [visible_from(seat), StoredThread.opened_at.is_not(None)]
    if period.first:
        rules.append(StoredThread.opened_at >= midnight(period.first))
    if period.last:
        rules.append(StoredThread.opened_at < midnight(period.last + timedelta(days=1)))
    return rules


def _asked(seat: Seat, period: Period) -> list[ColumnElement[bool]]:
    return [*_opened(seat, period), StoredThread.asked_at.is_not(None)]


def _columns(session: Session, seat: Seat, period: Period, *columns: Any) -> list[list[Any]]:
    found: list[list[Any]] = [[] for _ in columns]
    # Holding every row at once would set the garbage collector off, which takes longer than the query.
    for rows in session.connection().execute(select(*columns).where(*_asked(seat, period))).partitions(200):
        for column, values in zip(found, zip(*rows, strict=True), strict=True):
            column.extend(values)
    return found


def _answers(waits: NDArray[np.float64], course: Course) -> dict[str, Any]:
    """`waits` holds each question's seconds until its answer, or NaN."""
    answered = waits[~np.isnan(waits)]
    median, p90 = (np.percentile(answered, [50, 90]) / _HOUR).tolist() if len(answered) else (None, None)
    in_time = int((answered <= course.target.total_seconds()).sum())
    return {
        "questions": len(waits),
        "unanswered": len(waits) - len(answered),
        "within_target": in_time / len(waits) if len(waits) else None,
        "median_wait_hours": median,
        "p90_wait_hours": p90,
    }


def _previous(session: Session, seat: Seat, period: Period) -> Answers | None:
    earlier = period.previous()
    waits = _columns(session, seat, earlier, StoredThread.answer_seconds)[0] if earlier else []
    return Answers(**_answers(np.array(waits, float), seat.course)) if waits else None


def _grouped(groups: NDArray[np.intp], count: int, waits: NDArray[np.float64]) -> list[NDArray[np.float64]]:
    return np.split(waits[np.argsort(groups)], np.cumsum(np.bincount(groups, minlength=count)))[:count]


def _by_forum(forums: list[str | None], waits: NDArray[np.float64], course: Course) -> list[ForumAnswers]:
    numbers = {forum: number for number, forum in enumerate(set(forums))}
    groups = _grouped(np.fromiter(map(numbers.get, forums), np.intp), len(numbers), waits)
    rows = (ForumAnswers(forum=forum, **_answers(group, course)) for forum, group in zip(numbers, groups, strict=True))
    return sorted(rows, key=lambda row: (-row.unanswered, -row.questions, row.forum or ""))


def _local_days_and_hours(asked: NDArray[np.float64], course: Course) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Days are ordinals, of which Mondays leave 1 when divided by 7."""
    zone = ZoneInfo(course.timezone)
    quarters, which = np.unique(asked // _QUARTER_HOUR, return_inverse=True)
    local = [datetime.fromtimestamp(seconds, zone) for seconds in (quarters * _QUARTER_HOUR).tolist()]
    days, hours = [moment.toordinal() for moment in local], [moment.hour for moment in local]
    return np.array(days, np.intp)[which], np.array(hours, np.intp)[which]


def _trend(
    days: NDArray[np.intp], waits: NDArray[np.float64], period: Period, course: Course
) -> tuple[Step, list[StepAnswers]]:
    """In the shortest steps of which there are not too many. Years with no question are left out."""
    if not len(days):
        return "day", []
    first = period.first.toordinal() if period.first else int(days.min())
    last = period.last.toordinal() if period.last else int(days.max())
    span = last - first + 1
    lengths: dict[Step, int] = {"day": 1, "week": 7, "month": 31}
    step: Step = next((step for step, length in lengths.items() if span <= _MOST_STEPS * length), "year")
    covered = np.unique(days).tolist() if step == "year" else range(first, last + 1)
    starts = sorted({_STARTS[step](date.fromordinal(day)) for day in covered})
    groups = np.searchsorted([start.toordinal() for start in starts], days, side="right") - 1
    steps = zip(starts, _grouped(groups, len(starts), waits), strict=True)
    return step, [StepAnswers(start=start, **_answers(group, course)) for start, group in steps]


def _topics(session: Session, seat: Seat, period: Period) -> list[TopicAnswers]:
    latest = select(StoredThread.title, StoredThread.answer_seconds).where(*_asked(seat, period))
    rows = session.connection().execute(latest.order_by(StoredThread.opened_at.desc()).limit(TOPICS_FROM)).all()
    waits = np.array([seconds for _, seconds in rows], float)
    return [
        TopicAnswers(topic=topic.phrase, **_answers(waits[topic.titles], seat.course))
        for topic in common_topics([title for title, _ in rows], TOPICS)
    ]
