import copy
from datetime import UTC, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handraise_models.errors import HandraiseError
from handraise_models.repair import TOO_LARGE_TO_SHOW, check, repaired, within_limits
from handraise_models.threads import MAX_POST_BYTES, MAX_POSTS_PER_THREAD
from handraise_models.waits import open_waits
from tests.support.threads import NOON, staff, student, thread


@settings(max_examples=60)
@given(st.lists(st.sampled_from(["\x00", "\ud83d ", " \ude00", "😀", "\\", "u0000", "ud800", '"', "é"])).map("".join))
def test_it_repairs_every_string_and_changes_nothing_else(text):
    def with_everywhere(text):
        return thread(student(1, text, text=text, html=text, groups=(text,)), title=text, forum=text)

    safe = text.replace("\x00", "").replace("\ud83d", "\ufffd").replace("\ude00", "\ufffd")
    assert repaired(with_everywhere(text)) == with_everywhere(safe)


def test_it_puts_times_in_utc_and_posts_in_order():
    naive, elsewhere = student(2), student(1)
    naive.created_at = naive.created_at.replace(tzinfo=None)
    elsewhere.created_at = elsewhere.created_at.astimezone(timezone(timedelta(hours=11)))
    found = repaired(thread(naive, elsewhere, copy.copy(naive), closed_at=NOON.replace(tzinfo=None)))
    assert found == thread(student(1), student(2), closed_at=NOON)
    assert {post.created_at.tzinfo for post in found.posts} == {UTC}


def test_an_oversized_post_becomes_a_placeholder_that_still_waits():
    found = within_limits(thread(student(1, text="x" * (MAX_POST_BYTES + 1), html="<p>x</p>"), student(2, "ben")))
    assert found.posts == [student(1, text=TOO_LARGE_TO_SHOW, unreadable=True), student(2, "ben")]
    assert len(open_waits(found)) == 2


def test_an_overlong_thread_keeps_its_opener_and_newest_posts():
    posts = within_limits(thread(*map(student, range(MAX_POSTS_PER_THREAD + 5)))).posts
    assert len(posts) == MAX_POSTS_PER_THREAD
    assert [post.id for post in (posts[0], posts[1], posts[-1])] == ["0", "6", str(MAX_POSTS_PER_THREAD + 4)]


@pytest.mark.parametrize("year", [1, 9999])
def test_a_date_that_means_not_set_is_refused_in_a_file_and_mended_on_a_live_forum(year):
    unset = NOON.replace(year=year)
    asked, answer, misdated = student(1), staff(2), student(3)
    misdated.created_at = misdated.edited_at = unset
    posted = repaired(thread(asked, answer, misdated, closed_at=unset, deadlines=(unset, NOON)))
    with pytest.raises(HandraiseError, match=f"line 4: .*year {year}"):
        check(posted, "line 4")
    last = within_limits(posted).posts[-1]
    assert (last.id, last.created_at, last.edited_at) == ("3", answer.created_at, None)
    assert (posted.closed_at, posted.deadlines) == (None, (NOON,))


def test_an_overlong_author_is_refused_in_a_file_and_cut_on_a_live_forum():
    posted = thread(student(1, "a" * 256))
    with pytest.raises(HandraiseError, match="limit of 255"):
        check(posted, "line 1")
    assert within_limits(posted).posts[0].author == "a" * 255
