"""What staff did to threads. Rows are only ever added; a thread's state is read off them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from sqlalchemy import ForeignKey, Index, exists, select
from sqlalchemy.orm import Mapped, Session, aliased, joinedload, mapped_column, relationship

from handraise_store.accounts import User
from handraise_store.base import Base, CourseId, Id, ThreadId
from handraise_store.members import Seat
from handraise_store.threads import StoredPost, StoredThread, visible_from


class Act(StrEnum):
    HANDLED = "handled"
    NO_REPLY_NEEDED = "no_reply_needed"
    NEEDED_US = "needed_us"
    CLAIM = "claim"
    ASSIGN = "assign"
    RELEASE = "release"
    NOTE = "note"
    SNOOZE = "snooze"
    WAKE = "wake"
    STILL_ON_US = "still_on_us"
    MUTE = "mute"
    UNMUTE = "unmute"
    UNDO = "undo"


ENDS_WAITS = (Act.HANDLED, Act.NO_REPLY_NEEDED)
FEEDBACK = (Act.NO_REPLY_NEEDED, Act.NEEDED_US)


class Action(Base):
    __tablename__ = "actions"

    id: Mapped[Id]
    course_id: Mapped[CourseId]
    thread_id: Mapped[ThreadId] = mapped_column(index=True)
    user_id: Mapped[int] = mapped_column(ForeignKey(User.id))
    kind: Mapped[str]
    at: Mapped[datetime]
    version: Mapped[int]
    """The version of the thread that its author was shown."""
    assignee_id: Mapped[int | None] = mapped_column(ForeignKey(User.id))
    until: Mapped[datetime | None]
    note: Mapped[str | None]
    mentions: Mapped[list[int]] = mapped_column(default=list)
    undoes: Mapped[int | None] = mapped_column(ForeignKey("actions.id", ondelete="CASCADE"), unique=True)

    user: Mapped[User] = relationship(foreign_keys=user_id)
    assignee: Mapped[User | None] = relationship(foreign_keys=assignee_id)

    __table_args__ = (Index(None, "course_id", "id"),)


class Mark(Base):
    """A post that an action applies to. It follows the post to another thread."""

    __tablename__ = "marks"

    post_id: Mapped[int] = mapped_column(ForeignKey(StoredPost.id, ondelete="CASCADE"), primary_key=True)
    action_id: Mapped[int] = mapped_column(ForeignKey(Action.id, ondelete="CASCADE"), primary_key=True, index=True)


@dataclass
class Desk:
    """Where the team has left one thread."""

    handled: set[str] = field(default_factory=set)
    owner_id: int | None = None
    snooze: Action | None = None
    reminder_at: datetime | None = None
    muted: bool = False
    notes: int = 0
    mentions: set[int] = field(default_factory=set)

    def apply(self, action: Action) -> None:
        match action.kind:
            case Act.HANDLED | Act.NO_REPLY_NEEDED:
                self.reminder_at = self.snooze = None
            case Act.CLAIM | Act.ASSIGN | Act.RELEASE:
                self.owner_id = action.assignee_id
            case Act.NOTE:
                self.notes += 1
                self.mentions.update(action.mentions)
            case Act.SNOOZE | Act.WAKE:
                self.snooze = action if action.kind == Act.SNOOZE else None
            case Act.STILL_ON_US:
                self.reminder_at = action.at
            case Act.MUTE | Act.UNMUTE:
                self.muted = action.kind == Act.MUTE


_undo = aliased(Action)
_STANDS = (Action.kind != Act.UNDO) & ~exists().where(_undo.undoes == Action.id)


def desks(session: Session, thread_ids: Collection[int]) -> defaultdict[int, Desk]:
    found: defaultdict[int, Desk] = defaultdict(Desk)
    for action in session.scalars(select(Action).where(Action.thread_id.in_(thread_ids), _STANDS).order_by(Action.id)):
        found[action.thread_id].apply(action)
    marked = select(StoredPost.thread_id, StoredPost.external_id).join(Mark).join(Action, Action.id == Mark.action_id)
    for thread_id, post in session.execute(
        marked.where(StoredPost.thread_id.in_(thread_ids), Action.kind.in_(ENDS_WAITS), _STANDS)
    ):
        found[thread_id].handled.add(post)
    return found


def history(session: Session, thread_id: int) -> Sequence[Action]:
    query = select(Action).options(joinedload(Action.user), joinedload(Action.assignee))
    return session.scalars(query.where(Action.thread_id == thread_id, _STANDS).order_by(Action.id)).all()


def standing(session: Session, ids: Collection[int]) -> Sequence[Action]:
    return session.scalars(select(Action).where(Action.id.in_(ids), _STANDS).order_by(Action.id)).all()


def recently_handled(
    session: Session, seats: Sequence[Seat], offset: int, limit: int
) -> list[tuple[Action, StoredThread]]:
    query = select(Action, StoredThread).join(StoredThread).options(joinedload(Action.user))
    query = query.where(Action.course_id.in_([seat.course.id for seat in seats]), visible_from(*seats))
    query = query.where(Action.kind.in_(ENDS_WAITS), _STANDS, ~StoredThread.missing)
    page = query.order_by(Action.id.desc()).offset(offset).limit(limit)
    return [(action, thread) for action, thread in session.execute(page)]


def feedback(session: Session, course_id: int) -> dict[tuple[str, str], bool]:
    """Staff's latest word on whether each post needed them, by the forum's thread and post ids."""
    query = select(StoredThread.external_id, StoredPost.external_id, Action.kind).select_from(Action).join(Mark)
    query = query.join(StoredPost).join(StoredThread, StoredThread.id == StoredPost.thread_id)
    rows = session.execute(
        query.where(Action.course_id == course_id, Action.kind.in_(FEEDBACK), _STANDS).order_by(Action.id)
    )
    return {(thread, post): kind == Act.NEEDED_US for thread, post, kind in rows}
