"""One thread for a reader: a page of its posts, who is waiting, and what the model made of each."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from handraise_models.threads import Post, Thread
from handraise_store.actions import Desk, desks
from handraise_store.courses import Course
from handraise_store.rows import RankedWait, ranked_waits
from handraise_store.scores import PostScore, scores_of
from handraise_store.threads import Detail, StoredPost, load_threads

POSTS_PER_PAGE = 100


@dataclass(frozen=True)
class Transcript:
    thread: Thread
    """Only the posts of this page have their text."""
    version: int
    posts: list[Post]
    scores: dict[str, PostScore]
    waits: list[RankedWait]
    desk: Desk
    page: int
    pages: int
    page_of: dict[str, int]

    @property
    def waiting_posts(self) -> set[str]:
        return {post.id for wait in self.waits for post in wait.posts}


def read_transcript(session: Session, course: Course, thread_id: int, page: int | None, now: datetime) -> Transcript:
    """A long thread opens on the page of its neediest post, or else on its last."""
    (one,) = load_threads(session, course.id, [thread_id], Detail.SHAPE)
    scores, desk = scores_of(session, [thread_id]), desks(session, [thread_id])[thread_id]
    # As in its row, those who are still posting come before those who have gone silent.
    waits = sorted(ranked_waits(course, one, scores, desk), key=lambda wait: wait.lapses_at <= now)
    page_of = {post.id: 1 + place // POSTS_PER_PAGE for place, post in enumerate(one.thread.posts)}
    pages = max(page_of.values(), default=1)
    page = min(pages, page or (page_of[waits[0].posts[-1].id] if waits else pages))
    shown = {one.post_ids[post.id]: post for post in one.thread.posts if page_of[post.id] == page}
    bodies = select(StoredPost.id, StoredPost.text, StoredPost.html).where(StoredPost.id.in_(shown))
    for id, text, html in session.execute(bodies):
        shown[id].text, shown[id].html = text, html
    scored = {post.id: scores[id] for id, post in shown.items() if id in scores}
    return Transcript(one.thread, one.version, list(shown.values()), scored, waits, desk, page, pages, page_of)
