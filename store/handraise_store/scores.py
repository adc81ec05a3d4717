"""Each student post's score, reasons and flag verdict."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from msgspec import Struct
from sqlalchemy import ForeignKey, Index, delete, desc, func, select, text
from sqlalchemy.orm import Mapped, Session, mapped_column

from handraise_models.flags import RECENT_POSTS, WINDOW
from handraise_store.base import Base, CourseId, ThreadId, chunks, update_by_id, upsert
from handraise_store.threads import Stale, StoredPost, StoredThread

_UNJUDGED = text("verdict IS NULL")


class Score(Base):
    """Kept apart from the posts, so that rescoring a course rewrites none of their text."""

    __tablename__ = "scores"

    post_id: Mapped[int] = mapped_column(ForeignKey(StoredPost.id, ondelete="CASCADE"), primary_key=True)
    course_id: Mapped[CourseId]
    thread_id: Mapped[ThreadId] = mapped_column(index=True)
    created_at: Mapped[datetime]
    basis: Mapped[int]
    """A hash of all that went into this row. While that stays the same, the post need not be scored again."""
    score: Mapped[float | None]
    """None for a post that could not be scored."""
    verdict: Mapped[int | None]
    watch_word: Mapped[str | None]
    explanation: Mapped[dict[str, Any] | None]
    """`reasons` and `words`, for each post that speaks for a wait."""

    __table_args__ = (
        Index(None, "course_id", "created_at", "thread_id", "score"),
        Index("ix_scores_unjudged", "course_id", "created_at", sqlite_where=_UNJUDGED, postgresql_where=_UNJUDGED),
    )


class PostScore(Struct, gc=False):
    score: float | None
    verdict: int | None = None
    watch_word: str | None = None
    reasons: Sequence[str] = ()
    words: Sequence[str] = ()


class NewScore(NamedTuple):
    post_id: int
    thread_id: int
    created_at: datetime
    basis: int
    result: PostScore


class Timed(NamedTuple):
    created_at: datetime
    post_id: int
    thread_id: int
    score: float | None


class FirstAnswer(NamedTuple):
    """When a student opened a thread, and how long staff took to answer that post."""

    asked_at: datetime | None
    answer_seconds: float | None


def stale_threads(session: Session, course_id: int, why: Stale, limit: int) -> Sequence[int]:
    """The most recently active first, since those are what staff are looking at."""
    query = select(StoredThread.id).where(StoredThread.course_id == course_id, StoredThread.stale == why.value)
    return session.scalars(query.order_by(StoredThread.last_post_at.desc()).limit(limit)).all()


def count_stale(session: Session, course_id: int, why: Stale) -> int:
    return session.scalar(select(func.count(StoredThread.id)).filter_by(course_id=course_id, stale=why.value)) or 0


def mark_scored(session: Session, answers: dict[int, FirstAnswer]) -> None:
    rows = [{"row_id": id, "stale": None, **answer._asdict()} for id, answer in answers.items()]
    update_by_id(session, StoredThread, rows)


def scores_of(session: Session, thread_ids: Collection[int]) -> dict[int, PostScore]:
    query = select(Score.post_id, Score.score, Score.verdict, Score.watch_word, Score.explanation)
    return {
        post_id: PostScore(score, verdict, watch_word, **(explanation or {}))
        for post_id, score, verdict, watch_word, explanation in session.connection().execute(
            query.where(Score.thread_id.in_(thread_ids))
        )
    }


def bases(session: Session, thread_ids: Collection[int]) -> dict[int, int]:
    """Leaves out the posts that could not be scored, so that they are tried again."""
    query = select(Score.post_id, Score.basis).where(Score.thread_id.in_(thread_ids), Score.score.is_not(None))
    return dict(iter(session.connection().execute(query)))


def keep_only(session: Session, thread_ids: Collection[int], post_ids: set[int]) -> None:
    """Delete the scores of these threads' other posts."""
    stored = session.connection().scalars(select(Score.post_id).where(Score.thread_id.in_(thread_ids)))
    for lapsed in chunks(set(stored) - post_ids):
        session.execute(delete(Score).where(Score.post_id.in_(lapsed)))


def save_scores(session: Session, course_id: int, new: Sequence[NewScore]) -> None:
    """A post keeps its verdict: retraining raises no flags."""
    rows = [
        {
            "post_id": post_id,
            "course_id": course_id,
            "thread_id": thread_id,
            "created_at": created_at,
            "basis": basis,
            "score": result.score,
            "watch_word": result.watch_word,
            "explanation": {"reasons": result.reasons, "words": result.words} if result.reasons else None,
        }
        for post_id, thread_id, created_at, basis, result in new
    ]
    if rows:
        insert = upsert(session, Score)
        changes = {name: insert.excluded[name] for name in rows[0].keys() - {"post_id", "course_id"}}
        session.execute(insert.on_conflict_do_update(index_elements=["post_id"], set_=changes), rows)


def oldest_unjudged(session: Session, course_id: int, limit: int) -> list[Timed]:
    query = _timed(course_id).where(_UNJUDGED).order_by(Score.created_at).limit(limit)
    return [Timed(*row) for row in session.execute(query)]


def posts_around(session: Session, course_id: int, first: datetime, last: datetime, daily_number: int) -> list[Timed]:
    """The posts from `first` to `last`, led by all that can sway their verdicts, in post order."""
    scored = (Score.course_id == course_id, Score.score.is_not(None))
    earlier = select(Score.created_at).where(*scored, Score.created_at < first).order_by(Score.created_at.desc())
    recent_from = session.scalar(select(func.min(earlier.limit(RECENT_POSTS).subquery().c.created_at))) or first
    around = _timed(course_id).where(Score.created_at.between(min(first - WINDOW, recent_from), last))
    # On a busy day most posts count only as rivals, and for all of these posts. A day's number of threads, and one
    # more in case it is the post's own, then decide every verdict as the whole crowd would.
    only_rivals = (Score.created_at >= last - WINDOW) & (Score.created_at < recent_from)
    bests = select(func.max(Score.score).label("best")).where(*scored, only_rivals).group_by(Score.thread_id)
    floor = session.scalar(bests.order_by(desc("best")).offset(daily_number).limit(1))
    if floor is not None:
        around = around.where(~only_rivals | (Score.score >= floor))
    return sorted(map(Timed._make, session.connection().execute(around)))


def save_verdicts(session: Session, verdicts: dict[int, int]) -> None:
    update_by_id(session, Score, [{"row_id": post_id, "verdict": verdict} for post_id, verdict in verdicts.items()])


def forget_verdicts(session: Session, course_id: int) -> None:
    session.execute(Score.__table__.update().where(Score.course_id == course_id).values(verdict=None))


def _timed(course_id: int) -> Any:
    return select(Score.created_at, Score.post_id, Score.thread_id, Score.score).where(Score.course_id == course_id)
