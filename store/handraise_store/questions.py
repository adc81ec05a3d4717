"""What each thread asks, as hashed words, and which waiting threads ask the same. Scoring keeps both up to date."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ForeignKey, Index, LargeBinary, delete, func, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from handraise_models import similarity
from handraise_models.threads import Post, Thread
from handraise_models.waits import staff_answers
from handraise_store.base import Base, CourseId, Id, ThreadId, chunks, is_sqlite
from handraise_store.threads import Loaded, Place, StoredThread

_MAX_GROUPED = 2000
_THREADS_FOR_RARITY = 2000
_SAVING_LOCK = 0x71756573


class StoredQuestion(Base):
    """A change makes a new row, so a reader that remembers the last id it saw can ask for just what is new."""

    __tablename__ = "questions"

    id: Mapped[Id]
    course_id: Mapped[CourseId]
    thread_id: Mapped[ThreadId] = mapped_column(unique=True)
    answer_id: Mapped[int | None]
    """The post to offer to others who ask this."""
    asked: Mapped[bytes] = mapped_column(LargeBinary)
    with_replies: Mapped[bytes | None] = mapped_column(LargeBinary)

    __table_args__ = (Index(None, "course_id", "id"),)


class Grouped(Base):
    __tablename__ = "same_questions"

    thread_id: Mapped[int] = mapped_column(ForeignKey(StoredThread.id, ondelete="CASCADE"), primary_key=True)
    course_id: Mapped[CourseId] = mapped_column(index=True)
    group: Mapped[int] = mapped_column("group_id", index=True)


@dataclass(frozen=True)
class Waiting:
    titles: dict[int, str]
    """By thread id, oldest first."""
    bags: list[bytes]
    """Those threads' questions, and then others that only show which words are common."""

    def groups(self) -> dict[int, int]:
        """The group of each thread that asks the same as another."""
        ids = list(self.titles)
        first_of = similarity.group_questions(similarity.unpack(self.bags), list(self.titles.values()))
        return {ids[row]: ids[first] for row, first in first_of.items()}


def describe(threads: Sequence[Loaded]) -> dict[int, dict[str, Any]]:
    """The rows to `save`, by thread id. This needs no transaction."""
    if not threads:
        return {}
    asked = similarity.question_bags([similarity.question_of(one.thread) for one in threads])
    rows: list[dict[str, Any]] = [
        {"answer_id": None, "asked": bag, "with_replies": None} for bag in similarity.pack(asked)
    ]
    answers = {index: answer for index, one in enumerate(threads) if (answer := best_answer(one.thread))}
    whole = asked[list(answers)] + similarity.reply_bags([threads[index].thread for index in answers])
    for (index, answer), bag in zip(answers.items(), similarity.pack(whole), strict=True):
        rows[index] |= {"answer_id": threads[index].post_ids[answer.id], "with_replies": bag}
    return {one.id: row for one, row in zip(threads, rows, strict=True)}


def best_answer(thread: Thread) -> Post | None:
    """Staff's answer to the student who opened a thread. What was said in private is never offered to others."""
    if thread.private or not thread.posts or not thread.posts[0].by_student or thread.posts[0].private:
        return None
    public = [post for post in thread.posts if post.role == "staff" and post.counts and not post.private]
    if not public:
        return None
    asker, answers = thread.posts[0].writer, staff_answers(thread)
    to_asker = {answers[post.id].id for post in thread.posts if post.writer == asker and post.id in answers}
    offered = [post for post in public if post.text and not post.unreadable and (post.accepted or post.id in to_asker)]
    # The longest, since the first is often "which browser?" and the last "glad it works".
    return max(offered, key=lambda post: (post.accepted, post.endorsed, len(post.text)), default=None)


def save(session: Session, course_id: int, described: dict[int, dict[str, Any]]) -> None:
    if not described:
        return
    if not is_sqlite(session):
        # A course's rows must be committed in the order of their ids, or a reader could skip some for good.
        session.execute(select(func.pg_advisory_xact_lock(_SAVING_LOCK, course_id)))
    session.execute(delete(StoredQuestion).where(StoredQuestion.thread_id.in_(described)))
    rows = [{"course_id": course_id, "thread_id": id, **row} for id, row in described.items()]
    session.execute(StoredQuestion.__table__.insert(), rows)


def latest_change(session: Session, course_id: int) -> int:
    """A number that rises whenever one of the course's threads has changed and been scored."""
    return session.scalar(select(func.max(StoredQuestion.id)).filter_by(course_id=course_id)) or 0


def waiting_questions(session: Session, course_id: int) -> Waiting:
    neediest = (
        select(StoredThread.id, StoredThread.title, StoredQuestion.asked)
        .join(StoredQuestion)
        .where(StoredThread.course_id == course_id, StoredThread.place == Place.CURRENT)
        .where(StoredThread.asked_at.is_not(None))
        .order_by(StoredThread.score.desc(), StoredThread.id.desc())
    )
    rows = sorted(session.execute(neediest.limit(_MAX_GROUPED)), key=lambda row: row.id)
    titles = {row.id: row.title for row in rows}
    latest = select(StoredQuestion.thread_id, StoredQuestion.asked).filter_by(course_id=course_id)
    others = session.execute(latest.order_by(StoredQuestion.id.desc()).limit(_THREADS_FOR_RARITY))
    return Waiting(titles, [row.asked for row in rows] + [asked for id, asked in others if id not in titles])


def save_groups(session: Session, course_id: int, groups: dict[int, int]) -> None:
    stored = dict(session.execute(select(Grouped.thread_id, Grouped.group).filter_by(course_id=course_id)).all())
    for some in chunks(id for id, group in stored.items() if groups.get(id) != group):
        session.execute(delete(Grouped).where(Grouped.thread_id.in_(some)))
    for some in chunks(id for id, group in groups.items() if stored.get(id) != group):
        still_here = session.scalars(select(StoredThread.id).where(StoredThread.id.in_(some))).all()
        session.add_all(Grouped(thread_id=id, course_id=course_id, group=groups[id]) for id in still_here)
