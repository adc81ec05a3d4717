"""Short ways to write invented threads."""

from datetime import UTC, datetime, timedelta

from hypothesis import strategies as st

from handraise_models.threads import Post, Thread, in_order

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)


def student(id, author="ana", *, hours=None, text="How do I start the second problem?", role="student", **fields):
    """A post at `hours` after noon; by default, as many minutes after noon as its id says."""
    offset = timedelta(minutes=int(id)) if hours is None else timedelta(hours=hours)
    return Post(id=str(id), author=author, role=role, created_at=NOON + offset, text=text, **fields)


def staff(id, author="ta", *, text="Start from the definition.", **fields):
    return student(id, author, role="staff", text=text, **fields)


def thread(*posts, id="1", title="A question", **fields):
    return Thread(id=str(id), title=title, posts=list(posts), **fields)


@st.composite
def any_thread(draw):
    """A short thread that may use every way of addressing, settling and deleting. Times often tie."""

    def rarely(values=(True,), usually=False):
        return draw(st.sampled_from([usually] * 3 * max(len(values), 1) + list(values)))

    posts = []
    for id in range(1, draw(st.integers(1, 12)) + 1):
        earlier = [post.id for post in posts]
        author = draw(st.sampled_from(["ana", "ben", "cy", "di", "ed", "flo", None, "ta", "prof"]))
        posts.append(
            (staff if author in ("ta", "prof") else student)(
                id,
                author,
                hours=draw(st.integers(0, 5)),
                reply_to=rarely(earlier, None),
                branch=rarely(earlier, None),
                quotes=rarely([(id,) for id in earlier], ()),
                mentions=rarely([("ana",), ("ben",)], ()),
                **{rarely(["deleted", "private", "unresolved", "accepted"], "endorsed"): True},
            )
        )
    return thread(*in_order(posts), closed=rarely(), closed_at=NOON + timedelta(hours=2), records_replies=rarely())
