"""Answering once: earlier answers to a thread's question, and the waiting threads that ask the same."""

import threading
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

import msgspec
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from handraise_models.plain import web_link
from handraise_models.similarity import Library, differ_in_number, unpack
from handraise_models.threads import Post
from handraise_store.accounts import User
from handraise_store.base import chunks
from handraise_store.courses import Course
from handraise_store.database import Database
from handraise_store.members import Seat, find_seat
from handraise_store.questions import Grouped, StoredQuestion
from handraise_store.threads import Place, StoredPost, StoredThread, visible_from

MAX_ANSWERS = 5
MAX_SAME = 10
_CANDIDATES_AT_ONCE = 50
_LIBRARIES_KEPT = 16


@dataclass(frozen=True)
class Answered:
    thread: StoredThread
    course: Course
    text: str
    url: str | None


def similar_answered(session: Session, user: User, seat: Seat, thread: StoredThread) -> list[Answered]:
    """Staff's answers to questions like this one, the best first, from the course and its earlier runs."""
    asked = session.scalar(select(StoredQuestion.asked).filter_by(thread_id=thread.id))
    if not asked:
        return []
    seats = _with_earlier_runs(session, user, seat)
    matches = _library_of(session.get_bind(), tuple(seats)).search(session, asked)
    others = (id for id in matches if id != thread.id)
    found = (answer for some in chunks(others, _CANDIDATES_AT_ONCE) for answer in _answers_in(session, seats, some))
    return list(islice((one for one in found if not differ_in_number(thread.title, one.thread.title)), MAX_ANSWERS))


def read_ahead(db: Database) -> None:
    """Read the words of the courses that have a queue, so that no reader's first thread page waits for them."""
    with db.read() as session:
        current = select(StoredThread.id).filter_by(course_id=Course.id, place=Place.CURRENT)
        active = select(Course).where(current.exists()).order_by(Course.known_until.desc())
        for course in session.scalars(active.limit(_LIBRARIES_KEPT)).all():
            _library_of(session.get_bind(), tuple(_runs(session, course))).catch_up(session)


def same_question(
    session: Session, seats: Sequence[Seat], thread_ids: Collection[int]
) -> dict[int, list[StoredThread]]:
    """For each of these threads that has any, up to `MAX_SAME` other current ones that ask the same, oldest first."""
    group_of = dict(
        session.execute(select(Grouped.thread_id, Grouped.group).where(Grouped.thread_id.in_(thread_ids))).all()
    )
    if not group_of:
        return {}
    age = func.row_number().over(partition_by=Grouped.group, order_by=Grouped.thread_id)
    waiting = select(StoredThread.id).where(
        StoredThread.id == Grouped.thread_id,
        StoredThread.place == Place.CURRENT,
        visible_from(*seats),
    )
    numbered = (
        select(Grouped.thread_id, Grouped.group.label("group"), age.label("age"))
        .where(Grouped.group.in_(set(group_of.values())), waiting.exists())
        .subquery()
    )
    oldest = select(numbered.c.group, StoredThread).join(StoredThread, StoredThread.id == numbered.c.thread_id)
    members: defaultdict[int, list[StoredThread]] = defaultdict(list)
    for group, member in session.execute(oldest.where(numbered.c.age <= MAX_SAME + 1).order_by(numbered.c.age)):
        members[group].append(member)
    others = {id: [one for one in members[group] if one.id != id][:MAX_SAME] for id, group in group_of.items()}
    return {id: threads for id, threads in others.items() if threads}


def _runs(session: Session, course: Course) -> list[int]:
    """The ids of a course and of its earlier runs."""
    ids = [course.id]
    while course.earlier_run_id and course.earlier_run_id not in ids:
        ids.append(course.earlier_run_id)
        course = session.get(Course, course.earlier_run_id) or course
    return ids


def _with_earlier_runs(session: Session, user: User, seat: Seat) -> dict[int, Seat]:
    """A run that the reader may not see is skipped, and the one before it still counts."""
    earlier = (find_seat(session, user, id) for id in _runs(session, seat.course)[1:])
    return {one.course.id: one for one in (seat, *earlier) if one}


def _answers_in(session: Session, seats: dict[int, Seat], thread_ids: list[int]) -> Iterator[Answered]:
    """A library may be behind the store, so it only proposes threads. What is shown is read and checked here."""
    query = (
        select(StoredThread, StoredPost.text, StoredPost.shape)
        .select_from(StoredQuestion)
        .join(StoredThread, StoredThread.id == StoredQuestion.thread_id)
        .join(StoredPost, StoredPost.id == StoredQuestion.answer_id)
        .where(StoredQuestion.thread_id.in_(thread_ids), ~StoredThread.missing)
        .where(StoredPost.thread_id == StoredThread.id, StoredPost.role == "staff", ~StoredPost.deleted)
    )
    rows = {row[0].id: row for row in session.execute(query)}
    for thread, text, shape in (rows[id] for id in thread_ids if id in rows):
        seat = seats[thread.course_id]
        if seat.sees(thread.cohort):
            yield Answered(thread, seat.course, text, web_link(msgspec.json.decode(shape, type=Post).url or thread.url))


class _CourseLibrary:
    """This process's copy of some courses' hashed words. Each search first reads the rows that are new."""

    def __init__(self, course_ids: Collection[int]) -> None:
        self._read_up_to = dict.fromkeys(course_ids, 0)
        self._library = Library()
        self._lock = threading.Lock()

    def search(self, session: Session, asked: bytes) -> list[int]:
        self.catch_up(session)
        with self._lock:
            return self._library.search(unpack([asked]))

    def catch_up(self, session: Session) -> None:
        with self._lock:
            for course_id in self._read_up_to:
                self._read_new_rows(session, course_id)

    def _read_new_rows(self, session: Session, course_id: int) -> None:
        words = func.coalesce(StoredQuestion.with_replies, StoredQuestion.asked)
        query = select(StoredQuestion.id, StoredQuestion.thread_id, StoredQuestion.answer_id, words).where(
            StoredQuestion.course_id == course_id, StoredQuestion.id > self._read_up_to[course_id]
        )
        if rows := session.connection().execute(query).all():
            ids, thread_ids, answer_ids, bags = zip(*rows, strict=True)
            self._library.add(thread_ids, unpack(bags), offered=[id is not None for id in answer_ids])
            self._read_up_to[course_id] = max(ids)


@lru_cache(maxsize=_LIBRARIES_KEPT)
def _library_of(database: object, course_ids: tuple[int, ...]) -> _CourseLibrary:
    return _CourseLibrary(course_ids)
