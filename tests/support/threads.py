"""Short ways to write invented threads."""

from datetime import UTC, datetime, timedelta

from handraise_models.threads import Post, Thread

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)


def student(id, author="ana", *, hours=None, text="How do I start the second problem?", role="student", **fields):
    """A post at `hours` after noon; by default, as many minutes after noon as its id says."""
    offset = timedelta(minutes=int(id)) if hours is None else timedelta(hours=hours)
    return Post(id=str(id), author=author, role=role, created_at=NOON + offset, text=text, **fields)


def staff(id, author="ta", *, text="Start from the definition.", **fields):
    return student(id, author, role="staff", text=text, **fields)


def thread(*posts, id="1", title="A question", **fields):
    return Thread(id=str(id), title=title, posts=list(posts), **fields)
