"""From a writer to one of their posts and back, so that a job can be about a student without holding their id."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from handraise_store.threads import StoredPost


def latest_post_by(session: Session, course_id: int, author: str) -> int | None:
    posts = select(StoredPost.id).filter_by(course_id=course_id, author=author)
    return session.scalar(posts.order_by(StoredPost.id.desc()).limit(1))


def course_and_author(session: Session, post_id: int) -> tuple[int, str | None] | None:
    row = session.execute(select(StoredPost.course_id, StoredPost.author).filter_by(id=post_id)).first()
    return (row.course_id, row.author) if row else None
