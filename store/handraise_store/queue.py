"""Reading the queue: its views, filters and orders."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from typing import Any, TypedDict

from sqlalchemy import ColumnElement, Select, and_, false, func, literal_column, or_, select, union_all
from sqlalchemy.orm import Session

from handraise_models.plain import storable
from handraise_models.waits import HORIZON
from handraise_store import search
from handraise_store.accounts import User
from handraise_store.courses import Course
from handraise_store.members import Seat
from handraise_store.rows import author_mention, user_mention
from handraise_store.threads import Place, StoredThread, visible_from

MAX_COUNT = 500
"""Counting stops here, so that a page costs the same however long the backlog is."""
_MAX_OFFSET = 10**9
_MOST_MERGED = 50  # Past this many courses, a query for each costs more than sorting their rows.


class View(StrEnum):
    WAITING = "waiting"
    FLAGGED = "flagged"
    OVERDUE = "overdue"
    MINE = "mine"
    UNCLAIMED = "unclaimed"
    MENTIONS = "mentions"
    SNOOZED = "snoozed"
    MUTED = "muted"
    BACKLOG = "backlog"
    ALL = "all"


class Sort(StrEnum):
    NEED = "need"
    NEWEST = "newest"
    LONGEST = "longest"


_PLACES = {View.SNOOZED: Place.SNOOZED, View.MUTED: Place.MUTED, View.BACKLOG: Place.BACKLOG}
_ORDERS: dict[Sort, tuple[ColumnElement[Any], ...]] = {
    Sort.NEED: (StoredThread.score.desc(), StoredThread.id.desc()),
    Sort.NEWEST: (StoredThread.last_post_at.desc(), StoredThread.id.desc()),
    Sort.LONGEST: (StoredThread.waiting_since.asc(), StoredThread.id.asc()),
}


@dataclass(frozen=True)
class Filter:
    view: View = View.WAITING
    sort: Sort = Sort.NEED
    forum: str | None = None
    cohort: str | None = None
    search: str | None = None


class RowFields(TypedDict):
    """A row as other programs get it, from the command line and the API."""

    id: str
    title: str
    score: float
    flagged: bool
    backlog: bool
    waiting_since: str | None
    reasons: list[str]
    url: str | None
    overdue: bool
    waiting: int
    forum: str | None
    cohort: str | None
    owner: str | None
    version: int


@dataclass(frozen=True)
class Row:
    thread: StoredThread
    course: Course
    owner: str | None
    overdue: bool

    @property
    def flagged(self) -> bool:
        return self.thread.flagged_since is not None

    @property
    def shows_flag(self) -> bool:
        """A flag is a call for today, so readers are not shown one in the backlog."""
        return self.flagged and self.thread.place != Place.BACKLOG

    def as_json(self) -> RowFields:
        thread, since = self.thread, self.thread.waiting_since
        return {
            "id": thread.external_id,
            "title": thread.title,
            "score": thread.score,
            "flagged": self.flagged,
            "backlog": thread.place == Place.BACKLOG,
            "waiting_since": since.isoformat().replace("+00:00", "Z") if since else None,
            "reasons": thread.reasons,
            "url": thread.reply_url or thread.url,
            "overdue": self.overdue,
            "waiting": thread.waiting,
            "forum": thread.forum,
            "cohort": thread.cohort,
            "owner": self.owner,
            "version": thread.row_version,
        }


def is_overdue(thread: StoredThread, course: Course, now: datetime) -> bool:
    since = thread.flagged_since
    return thread.place == Place.CURRENT and since is not None and since < now - course.target


def ranked_rows(
    session: Session, seats: Sequence[Seat], filter: Filter, now: datetime, offset: int = 0, limit: int | None = None
) -> list[Row]:
    if not seats or offset > _MAX_OFFSET:
        return []
    # Threads that wait for nobody have no score or wait to sort by.
    order = _ORDERS[Sort.NEWEST if filter.view == View.ALL else filter.sort]
    if not 1 < len(seats) <= _MOST_MERGED or limit is None:
        candidates = _matching(session, seats, filter, now)
    else:
        # An index holds each course in order, so only each one's first rows need sorting together.
        firsts = (_matching(session, [seat], filter, now).order_by(*order).limit(offset + limit) for seat in seats)
        merged = union_all(*(first.subquery().select() for first in firsts))
        candidates = select(StoredThread.id).where(StoredThread.id.in_(merged)).correlate(None)
    page = candidates.order_by(*order).offset(offset).limit(limit)
    return _rows(session, seats, StoredThread.id.in_(page), order, now)


def aged_out_rows(session: Session, seats: Sequence[Seat], after: datetime, now: datetime, limit: int) -> list[Row]:
    """Flagged threads that time has taken to the backlog since `after`."""
    gone = _matching(session, seats, Filter(View.BACKLOG), now).where(
        StoredThread.flagged_since.is_not(None), StoredThread.aged_out_at > after, StoredThread.aged_out_at <= now
    )
    order = _ORDERS[Sort.NEED]
    return _rows(session, seats, StoredThread.id.in_(gone.order_by(*order).limit(limit)), order, now)


def row_of(session: Session, seat: Seat, thread_id: int, now: datetime) -> Row:
    return _rows(session, [seat], StoredThread.id == thread_id, (), now)[0]


def count_views(session: Session, seats: Sequence[Seat], shown: Filter, now: datetime) -> dict[View, int]:
    """Each view's length under the filter, up to one past `MAX_COUNT`. A view that would be slow to count is left out.

    That is every view during a search, and the backlog under any filter.
    """
    if shown.search:
        return {}
    views = [view for view in View if view != View.ALL]
    if shown.forum or shown.cohort:
        views.remove(View.BACKLOG)
    matching = (_matching(session, seats, replace(shown, view=view), now) for view in views)
    capped = (ids.limit(MAX_COUNT + 1).subquery() for ids in matching)
    counts = session.execute(select(*(select(func.count()).select_from(ids).scalar_subquery() for ids in capped))).one()
    return dict(zip(views, counts, strict=True))


def is_archive(session: Session, seats: Sequence[Seat], now: datetime) -> bool:
    """There is only a backlog. A course with recent posts and nobody waiting is no archive, but caught up."""
    newest = ranked_rows(session, seats, Filter(View.ALL), now, limit=1)
    if not newest or newest[0].thread.last_post_at >= now - HORIZON:
        return False
    counts = count_views(session, seats, Filter(), now)
    return counts[View.BACKLOG] > 0 and counts[View.WAITING] == 0


def flagged_by_course(session: Session, seats: Sequence[Seat]) -> dict[int, int]:
    flagged = select(StoredThread.course_id, func.count()).where(
        visible_from(*seats),
        StoredThread.place == Place.CURRENT,
        StoredThread.flagged_since.is_not(None),
    )
    return dict(session.execute(flagged.group_by(StoredThread.course_id)).all())


def _rows(
    session: Session, seats: Sequence[Seat], which: ColumnElement[bool], order: Sequence[Any], now: datetime
) -> list[Row]:
    courses = {seat.course.id: seat.course for seat in seats}
    query = select(StoredThread, User.name).outerjoin(User).where(which).order_by(*order)
    return [
        Row(thread, courses[thread.course_id], owner, is_overdue(thread, courses[thread.course_id], now))
        for thread, owner in session.execute(query)
    ]


def _matching(session: Session, seats: Sequence[Seat], filter: Filter, now: datetime) -> Select[int]:
    alike = defaultdict(list)  # By all that a view's rules read of a seat.
    for seat in seats:
        alike[seat.course.target, seat.user, seat.membership and seat.membership.forum_author].append(seat)
    in_view = (and_(visible_from(*group), *_view_rules(group[0], filter.view, now)) for group in alike.values())
    query = select(StoredThread.id).where(or_(false(), *in_view)).correlate(None)
    if filter.forum:
        query = query.where(StoredThread.forum == storable(filter.forum))
    if filter.cohort:
        query = query.where(StoredThread.cohort == storable(filter.cohort))
    if filter.search:
        query = query.where(search.matches(session, filter.search, [seat.course.id for seat in seats]))
    return query


def _view_rules(seat: Seat, view: View, now: datetime) -> list[ColumnElement[bool]]:
    if view == View.ALL:
        return [~StoredThread.missing]
    rules = [StoredThread.place == _PLACES.get(view, Place.CURRENT)]
    match view:
        case View.FLAGGED:
            rules.append(StoredThread.flagged_since.is_not(None))
        case View.OVERDUE:
            rules.append(StoredThread.flagged_since < now - seat.course.target)
        case View.MINE:
            rules.append(StoredThread.owner_id == seat.user.id if seat.user else false())
        case View.UNCLAIMED:
            rules.append(StoredThread.owner_id.is_(None))
        case View.MENTIONS:
            names = [user_mention(seat.user.id)] if seat.user else []
            if seat.membership and seat.membership.forum_author:
                names.append(author_mention(seat.membership.forum_author))
            rules.append(StoredThread.mentioned != literal_column("''"))  # Spelled as in its index.
            rules.append(or_(false(), *(StoredThread.mentioned.contains(name, autoescape=True) for name in names)))
    return rules
