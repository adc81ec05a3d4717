"""Each person's digest: one mail for all their courses, at their own local time."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from sqlalchemy.orm import Session

from handraise_models.progress import Progress
from handraise_store import jobs, members, queue, rows, tokens
from handraise_store.accounts import User
from handraise_store.connections import Trouble, connections_of
from handraise_store.courses import Course
from handraise_store.members import Seat
from handraise_store.queue import Filter, Row, View
from handraise_worker.installation import Installation
from handraise_worker.jobs import kinds
from handraise_worker.jobs.kinds import Done
from handraise_worker.mail.compose import queue_mail
from handraise_worker.wording import counted

_ROWS_PER_SECTION = 25
_NAMED_AS_THEY_GO = 200
"""More, since no later digest names these again."""
_ROWS_READ = 2000


@dataclass(frozen=True)
class Section:
    heading: str
    view: View
    found: list[Row]
    most: int = _ROWS_PER_SECTION

    @property
    def rows(self) -> list[Row]:
        return self.found[: self.most]

    @property
    def more(self) -> int:
        return len(self.found) - len(self.rows)


@dataclass(frozen=True)
class Digest:
    troubles: list[tuple[Course, Trouble]]
    sections: list[Section]
    titles_only: bool
    courses: list[Course]
    day: date
    """The reader's own."""

    @property
    def is_empty(self) -> bool:
        return not self.troubles and not self.sections

    @property
    def headline(self) -> str:
        waiting = [row for section in self.sections if section.view != View.BACKLOG for row in section.found]
        parts = [f"polling has stopped for {counted(len(self.troubles), 'course')}"] if self.troubles else []
        if waiting:
            parts.append(f"{counted(len(waiting), 'thread')} {'needs' if len(waiting) == 1 else 'need'} you")
        if overdue := sum(row.overdue for row in waiting):
            parts.append(f"{overdue:,} overdue")
        if not parts:
            gone = sum(len(section.found) for section in self.sections)
            parts.append(f"{counted(gone, 'flagged thread')} went to the backlog" if gone else "nothing needs you")
        return ", ".join(parts).capitalize()

    @property
    def subject(self) -> str:
        return f"{self.courses[0].title if len(self.courses) == 1 else 'handraise'}: {self.headline}"

    def notes(self, row: Row) -> list[str]:
        """What is said under a row's title. Reasons can quote a post, so a titles-only digest has none."""
        notes = [row.course.title] if len(self.courses) > 1 else []
        notes += [f"With {row.owner}"] if row.owner else []
        notes += [f"{row.thread.waiting} students"] if row.thread.waiting > 1 else []
        return notes if self.titles_only else notes + row.thread.reasons


def next_digest_at(user: User, after: datetime) -> datetime | None:
    """Worked out on the local calendar, so that 8:00 stays 8:00 when the clocks change."""
    if user.digest == "off" or not user.gets_mail:
        return None
    zone = ZoneInfo(user.timezone)
    days = (after.astimezone(zone).date() + timedelta(days=ahead) for ahead in range(8))
    wanted = (day for day in days if user.digest == "daily" or day.weekday() == user.digest_weekday)
    times = (datetime.combine(day, time(user.digest_hour), zone).astimezone(UTC) for day in wanted)
    return next(moment for moment in times if moment > after)


def schedule_digest(session: Session, user: User, now: datetime) -> None:
    jobs.reschedule(session, kinds.DIGEST, user.id, next_digest_at(user, now))


def gather_digest(session: Session, user: User, now: datetime) -> Digest:
    seats = members.seats(session, user)
    connections = connections_of(session, [seat.course.id for seat in seats])
    troubles = [
        (seat.course, trouble)
        for seat in seats
        if seat.course.id in connections and (trouble := connections[seat.course.id].trouble(now))
    ]
    sections = _sections(session, seats, user, now)
    today = now.astimezone(ZoneInfo(user.timezone)).date()
    return Digest(troubles, sections, user.digest_titles_only, [seat.course for seat in seats], today)


def digest_job(app: Installation, user_id: int, progress: Progress) -> Done:
    rows.review_due_rows(app.db, app.now())
    # One transaction writes the mail and notes that it did, so a crash neither loses a digest nor writes two.
    with app.db.write() as session:
        now = app.now()
        user = session.get(User, user_id, with_for_update={"key_share": True})
        if user is None:
            return Done()
        due = next_digest_at(user, user.last_digest_at or user.created_at)
        if due and due <= now:
            send_digest(app, session, user, now)
            user.last_digest_at = now
        return Done(next_digest_at(user, now))


def send_digest(app: Installation, session: Session, user: User, now: datetime) -> bool:
    """False when there was nothing to say."""
    digest = gather_digest(session, user, now)
    if digest.is_empty:
        return False
    unsubscribe = f"{app.settings.site}/unsubscribe/{tokens.issue(session, tokens.Purpose.UNSUBSCRIBE, user.id, now)}"
    queue_mail(
        app,
        session,
        user.email,
        digest.subject,
        "digest",
        headers={"List-Unsubscribe": f"<{unsubscribe}>", "List-Unsubscribe-Post": "List-Unsubscribe=One-Click"},
        quoted_threads=[row.thread.id for section in digest.sections for row in section.rows],
        digest=digest,
        unsubscribe=unsubscribe,
    )
    return True


def _sections(session: Session, seats: Sequence[Seat], user: User, now: datetime) -> list[Section]:
    """Each thread appears once, in the first section that fits, and in the queue's order."""
    mine = queue.ranked_rows(session, seats, Filter(View.MINE), now, limit=_ROWS_READ)
    flagged = queue.ranked_rows(session, seats, Filter(View.FLAGGED), now, limit=_ROWS_READ)
    others = [row for row in flagged if row.thread.owner_id != user.id]
    in_time = [row for row in others if not row.overdue]
    since = user.last_digest_at
    new = {row.thread.id for row in in_time if since is None or (row.thread.flagged_at or since) > since}
    aged_out = queue.aged_out_rows(session, seats, since or user.created_at, now, _ROWS_READ)
    sections = [
        Section("Assigned to you", View.MINE, mine),
        Section("Newly flagged", View.FLAGGED, [row for row in in_time if row.thread.id in new]),
        Section("Overdue", View.OVERDUE, [row for row in others if row.overdue]),
        Section("Still flagged", View.FLAGGED, [row for row in in_time if row.thread.id not in new]),
        Section("Unanswered for a week, now in the backlog", View.BACKLOG, aged_out, _NAMED_AS_THEY_GO),
    ]
    return [section for section in sections if section.found]
