"""Works out a thread's row in the queue from its waits, their scores and the team's actions."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from handraise_models.flags import Verdict, is_flagged
from handraise_models.intervention.own_words import own_words
from handraise_models.threads import Post
from handraise_models.waits import HORIZON, Wait, open_waits
from handraise_store.actions import Action, Desk, desks
from handraise_store.base import chunks, update_by_id
from handraise_store.courses import Course, get_course
from handraise_store.database import Database
from handraise_store.scores import PostScore, Timed, save_verdicts, scores_of
from handraise_store.threads import Detail, Loaded, Place, StoredPost, StoredThread, load_threads, lock_threads

PREVIEW_LENGTH = 240
_READ_FOR_PREVIEW = 2000
MAX_REASONS = 3
UNSCORED = 1.0
"""Where a post that could not be scored is ranked: someone has to look at it."""
_STILL_OWED = "The team still owes an answer"

_NOT_WAITING: dict[str, Any] = {
    "place": None,
    "score": 0.0,
    "waiting": 0,
    "waiting_since": None,
    "flagged_since": None,
    "flagged_at": None,
    "aged_out_at": None,
    "review_at": None,
    "mentioned": "",
    "preview": "",
    "reasons": [],
    "reply_url": None,
}


@dataclass(slots=True)
class RankedWait:
    posts: list[Post]
    since: datetime
    result: PostScore
    """That of the student's latest post, so that their own "solved, thanks" lowers it and a bystander cannot."""
    flagged: bool
    watch_word: str | None

    @property
    def score(self) -> float:
        return UNSCORED if self.result.score is None else self.result.score

    @property
    def lapses_at(self) -> datetime:
        return self.posts[-1].created_at + HORIZON


def author_mention(author: str) -> str:
    return f"<author:{author.casefold()}>"


def user_mention(user_id: int) -> str:
    return f"<user:{user_id}>"


def ranked_waits(course: Course, one: Loaded, scores: dict[int, PostScore], desk: Desk) -> list[RankedWait]:
    """Who is waiting in a thread, the neediest first."""
    if one.missing or one.thread.forum in course.ignored_forums:
        return []
    waits = [_ranked(wait, one, scores) for wait in open_waits(one.thread, desk.handled)]
    return sorted(waits, key=lambda wait: -wait.score)


def refresh_rows(session: Session, course: Course, ids: Sequence[int], now: datetime) -> None:
    for some in chunks(ids):
        lock_threads(session, some)
        save_rows(session, course, load_threads(session, course.id, some, Detail.SHAPE), now)


def save_rows(session: Session, course: Course, threads: Sequence[Loaded], now: datetime) -> None:
    """The caller has locked these threads, and they are up to date."""
    ids = [one.id for one in threads]
    scores, desk_of = scores_of(session, ids), desks(session, ids)
    columns = (StoredThread.place, StoredThread.flagged_since, StoredThread.flagged_at, StoredThread.aged_out_at)
    before = {row.id: row for row in session.execute(select(StoredThread.id, *columns).where(StoredThread.id.in_(ids)))}
    rows, leads = [], {}
    for one in threads:
        desk = desk_of[one.id]
        waits = _listed_waits(course, one, scores, desk)
        row, lead = _row(one, waits, desk, now) if waits else (dict(_NOT_WAITING), None)
        row |= {"row_id": one.id, "row_version": one.version, "owner_id": desk.owner_id, "notes": desk.notes}
        row["reminder"] = desk.reminder_at is not None
        row["opened_at"] = one.thread.posts[0].created_at if one.thread.posts and not one.missing else None
        row["post_count"] = sum(not post.deleted for post in one.thread.posts)
        rows.append(row)
        if lead:
            leads[one.post_ids[lead.id]] = row
            _date_the_news(row, waits, before[one.id], now)
    openings = select(StoredPost.id, func.substr(StoredPost.text, 1, _READ_FOR_PREVIEW))
    for post_id, opening in session.execute(openings.where(StoredPost.id.in_(leads))):
        leads[post_id]["preview"] = _preview(opening)
    update_by_id(session, StoredThread, rows)


def review_due_rows(db: Database, now: datetime) -> None:
    """Move threads whose snooze has ended or whose students have gone silent."""
    due: defaultdict[int, list[int]] = defaultdict(list)
    with db.read() as session:
        for course_id, id in session.execute(
            select(StoredThread.course_id, StoredThread.id).where(StoredThread.review_at <= now)
        ):
            due[course_id].append(id)
    for course_id, ids in due.items():
        for some in chunks(ids, 200):
            with db.write() as session:
                refresh_rows(session, get_course(session, course_id), some, now)


def save_flags(session: Session, course: Course, judged: Sequence[tuple[Timed, Verdict]], now: datetime) -> None:
    """Save verdicts, and work out again the rows that they could change: on a busy day, only a few."""
    ids = sorted({post.thread_id for post, _ in judged})
    lock_threads(session, ids)
    save_verdicts(session, {post.post_id: verdict.value for post, verdict in judged})
    flagging = {post.thread_id for post, verdict in judged if verdict == Verdict.FLAGS}
    has_flag = StoredThread.flagged_since.is_not(None) | StoredThread.flagged_at.is_not(None)
    listed = select(StoredThread.id, has_flag).where(StoredThread.id.in_(ids), StoredThread.place.is_not(None))
    refresh_rows(
        session, course, [id for id, flagged in session.execute(listed).all() if flagged or id in flagging], now
    )


def _preview(text: str) -> str:
    return " ".join(own_words(text).split() or text.split())[:PREVIEW_LENGTH]


def _ranked(wait: Wait, one: Loaded, scores: dict[int, PostScore]) -> RankedWait:
    # A post that has only just arrived has no score yet, and leaves its wait where it was.
    results = [scores[id] for post in wait.posts if (id := one.post_ids[post.id]) in scores] or [PostScore(0.0)]
    watch_word = next((result.watch_word for result in results if result.watch_word), None)
    # An edit can make a post unreadable after it was judged.
    verdicts = (Verdict.FLAGS if result.score is None else result.verdict for result in results)
    flagged = watch_word is not None or is_flagged(verdicts)
    return RankedWait(wait.posts, wait.since, results[-1], flagged, watch_word)


def _listed_waits(course: Course, one: Loaded, scores: dict[int, PostScore], desk: Desk) -> list[RankedWait]:
    """After a staff reply that only promised to look, the latest student post stands for the thread."""
    waits = ranked_waits(course, one, scores, desk)
    if waits or desk.reminder_at is None or one.missing or not one.thread.posts:
        return waits
    latest = next((post for post in reversed(one.thread.posts) if post.by_student), one.thread.posts[-1])
    result = PostScore(scores.get(one.post_ids[latest.id], PostScore(0.0)).score, reasons=[_STILL_OWED])
    return [RankedWait([latest], desk.reminder_at, result, flagged=True, watch_word=None)]


def _row(one: Loaded, waits: list[RankedWait], desk: Desk, now: datetime) -> tuple[dict[str, Any], Post]:
    """The row's columns, and the post that it shows."""
    reminder_at = desk.reminder_at
    fresh = [wait for wait in waits if wait.lapses_at > now]
    counted = fresh or waits
    lead = counted[0]
    place = Place.CURRENT if fresh or desk.owner_id or reminder_at else Place.BACKLOG
    reviews = [wait.lapses_at for wait in fresh]
    if desk.muted:
        place = Place.MUTED
    elif desk.snooze and _still_snoozed(desk.snooze, one, now):
        place = Place.SNOOZED
        reviews += [desk.snooze.until] if desk.snooze.until else []
    flagged_since = [wait.since for wait in counted if wait.flagged] + ([reminder_at] if reminder_at else [])
    watched = [f"Says “{wait.watch_word}”" for wait in counted if wait.watch_word][:1]
    mentioned = {author_mention(author) for wait in counted for post in wait.posts for author in post.mentions}
    return _NOT_WAITING | {
        "place": place,
        "score": lead.score,
        "waiting": len(counted),
        "waiting_since": min(wait.since for wait in counted),
        "flagged_since": min(flagged_since, default=None),
        "review_at": min(reviews, default=None),
        "mentioned": "".join(sorted(mentioned.union(map(user_mention, desk.mentions)))),
        "reasons": [*watched, *lead.result.reasons][:MAX_REASONS],
        "reply_url": lead.posts[-1].url or one.thread.url,
    }, lead.posts[-1]


def _still_snoozed(snooze: Action, one: Loaded, now: datetime) -> bool:
    student_posted = any(post.by_student and one.arrived[post.id] > snooze.version for post in one.thread.posts)
    return not student_posted and (snooze.until is None or snooze.until > now)


def _date_the_news(row: dict[str, Any], waits: list[RankedWait], before: Any, now: datetime) -> None:
    """Digests name a flag once as it appears, and once more as its thread goes to the backlog."""
    flagged = [wait for wait in waits if wait.flagged]
    if row["place"] == Place.CURRENT and row["flagged_since"]:
        was_showing = before.place == Place.CURRENT and before.flagged_since
        row["flagged_at"] = before.flagged_at if was_showing else now
    elif flagged and row["place"] == Place.BACKLOG:
        # A wait that was already old when its flag appeared here was never news.
        went = before.flagged_at and any(wait.lapses_at > before.flagged_at for wait in flagged)
        row["aged_out_at"] = now if went else before.aged_out_at
    elif flagged and row["place"] != Place.MUTED:
        row["flagged_at"] = before.flagged_at
