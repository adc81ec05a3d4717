"""Answering once: earlier answers to a thread's question, and the waiting threads that ask the same."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy.orm import Session

from handraise_store.accounts import User
from handraise_store.courses import Course
from handraise_store.members import Seat
from handraise_store.threads import StoredThread


@dataclass(frozen=True)
class Answered:
    thread: StoredThread
    course: Course
    text: str
    url: str | None


def similar_answered(session: Session, user: User, seat: Seat, thread: StoredThread) -> list[Answered]:
    """Empty until threads are indexed by their words."""
    return []


def same_question(
    session: Session, seats: Sequence[Seat], thread_ids: Collection[int]
) -> dict[int, list[StoredThread]]:
    """Empty until threads are indexed by their words."""
    return {}
