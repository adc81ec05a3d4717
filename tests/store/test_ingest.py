from datetime import timedelta
from itertools import count

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from handraise_models.threads import in_order
from handraise_models.waits import open_waits
from handraise_store import ingest
from handraise_store.privacy import discreet
from handraise_store.queue import View
from tests.support.courses import act, add_user, listed, load, polled, rows, stored, stored_thread
from tests.support.threads import NOON, any_thread, staff, student, thread

pytestmark = pytest.mark.usefixtures("stated_scores")
LATER = NOON + timedelta(hours=1)


def texts(app, course, id="1"):
    return [post.text for post in stored(app, course)[id].posts]


@pytest.mark.both_databases
def test_it_gives_back_every_field_that_it_was_given(app):
    post = student(1, text="问题 \\ ' \" %", html="<p>x</p>", name="Ana", groups=("g",), votes=3, edited_at=LATER)
    given = thread(post, staff(2, reply_to="1"), forum="Labs", cohort="A", pinned=True, deadlines=(LATER,))
    assert stored(app, load(app, given)) == {"1": given}


@pytest.mark.both_databases
def test_it_gives_the_same_waits_for_posts_that_arrive_in_any_order_or_twice(app):
    slugs = map(str, count())

    @settings(max_examples=8, suppress_health_check=list(HealthCheck))
    @given(any_thread(), st.randoms(use_true_random=True))
    def check(whole, chance):
        slug, arrivals = next(slugs), whole.posts + chance.sample(whole.posts, len(whole.posts) // 2)
        chance.shuffle(arrivals)
        parts = filter(None, (arrivals[0::3], arrivals[1::3], arrivals[2::3]))
        # A thread that shows only deleted posts counts as deleted, and an older file does not revive it.
        for part in sorted(parts, key=lambda part: all(post.deleted for post in part)):
            course = load(app, replace(whole, posts=in_order(part)), slug=slug)
        waits = open_waits(discreet(whole))
        expected = [(len(waits), waits[0].since)] if waits else []
        assert [(row.thread.waiting, row.thread.waiting_since) for row in rows(app, course)] == expected

    check()


@pytest.mark.both_databases
def test_it_follows_a_live_forum_s_edits_and_deletions(app):
    course = polled(app, thread(student(1, text="0.2"), staff(2)))
    assert listed(app, course) == []
    polled(app, thread(student(1, text="0.9"), title="Renamed"))
    (row,) = rows(app, course)
    assert (row.thread.title, row.thread.score, texts(app, course)) == ("Renamed", 0.9, ["0.9", ""])
    polled(app, thread(student(1, text="0.9"), staff(2, text="Restored")))
    assert (listed(app, course), texts(app, course)) == ([], ["0.9", "Restored"])


@pytest.mark.both_databases
def test_it_keeps_the_marks_of_a_thread_that_goes_missing_and_returns(app):
    course = polled(app, thread(student(1)))
    act(app, add_user(app, teaches=[course]), course, "handled")
    with app.db.write() as session:
        ingest.remove_threads(session, course.id, ["1", "never seen"], app.now())
    assert (stored(app, course), stored_thread(app, course).title) == ({}, "[removed]")
    polled(app, thread(student(1), student(2, "ben")))
    assert [(row.thread.title, row.thread.waiting) for row in rows(app, course)] == [("A question", 1)]


@pytest.mark.both_databases
@pytest.mark.parametrize("arrival", ["together", "old home first", "new home first", "in a file"])
def test_it_keeps_a_moved_post_s_mark(app, arrival):
    moved, first, second = student(3, "ben"), thread(student(1)), thread(staff(2), id=2)
    read = load if arrival == "in a file" else polled
    course = read(app, thread(student(1), moved), second)
    act(app, add_user(app, teaches=[course]), course, "handled")
    second.posts.append(moved)
    for some in {"old home first": [[first], [second]], "new home first": [[second], [first]]}.get(
        arrival, [[first, second]]
    ):
        read(app, *some)
    assert (stored(app, course), listed(app, course)) == ({"1": first, "2": second}, [])


def test_it_copes_with_a_thread_whose_only_post_has_moved(app):
    course = polled(app, thread(student(1)))
    act(app, add_user(app, teaches=[course]), course, "still_on_us")
    polled(app, thread(student(1), id=2))
    assert (list(stored(app, course)), listed(app, course)) == (["2"], ["2"])


def test_it_sees_no_move_in_a_file_that_numbers_each_thread_s_posts_from_one(app):
    load(app, thread(student(1)))
    assert set(listed(app, load(app, thread(student(1)), thread(student(1, "ben"), id=2)))) == {"1", "2"}


@pytest.mark.both_databases
def test_it_takes_a_newer_file_s_changes_and_keeps_marks(app):
    course = load(app, thread(student(1, text="Before")), thread(student(2), id=2))
    act(app, add_user(app, teaches=[course]), course, "handled")
    load(app, thread(student(1, text="After"), title="Renamed"), thread(student(3), id=3))
    assert (texts(app, course), stored_thread(app, course).title) == (["After"], "Renamed")
    assert set(listed(app, course)) == {"2", "3"}


@pytest.mark.both_databases
def test_it_lets_an_older_file_add_posts_but_overwrite_and_delete_nothing(app):
    load(app, thread(student(1, text="After"), student(3, text="Last"), title="Renamed"))
    course = load(app, thread(student(1, text="Before"), student(2, text="Missed")))
    assert (texts(app, course), stored_thread(app, course).title) == (["After", "Missed", "Last"], "Renamed")


def test_it_goes_by_the_time_of_an_edit_where_a_file_gives_one(app):
    load(app, thread(student(1, text="Second edit", edited_at=LATER)))
    load(app, thread(student(1, text="First edit", edited_at=LATER - timedelta(minutes=5))))
    assert texts(app, load(app, thread(student(1, text="Original")))) == ["Second edit"]


def test_it_lets_no_file_bring_deleted_words_back(app):
    load(app, thread(student(1), student(2, text="Oops", deleted=True)))
    course = load(app, thread(student(1), student(2, text="Oops"), student(3, text="Later")))
    assert texts(app, course)[1:] == ["", "Later"]


def test_it_hides_a_thread_only_once_all_its_posts_are_deleted(app):
    load(app, thread(student(1), student(2, "ben")))
    course = load(app, thread(student(2, "ben", deleted=True)))
    assert [(row.thread.title, row.thread.waiting) for row in rows(app, course)] == [("A question", 1)]
    load(app, thread(student(1, deleted=True), student(2, "ben", deleted=True)))
    assert (listed(app, course, View.ALL), stored_thread(app, course).title) == ([], "[removed]")


def test_it_lets_no_date_in_the_future_date_a_file(app):
    course = load(app, thread(student(1, text="Before")), thread(student(2, hours=10_000), id=2))
    assert course.known_until == NOON + timedelta(minutes=1)
    assert texts(app, load(app, thread(student(1, text="After"), student(3))))[0] == "After"


@pytest.mark.both_databases
def test_it_keeps_a_thread_whose_forum_has_an_enormous_name(app):
    name = "".join(map(chr, range(0x4E00, 0x6E00)))
    assert listed(app, load(app, thread(student(1), forum=name, cohort=name))) == ["1"]
