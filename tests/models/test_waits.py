from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from handraise_models.threads import in_order, without_deleted
from handraise_models.waits import SMALL_CROWD, open_waits, staff_answers
from tests.support.threads import NOON, any_thread, staff, student, thread


def waits_in(given, handled=()):
    return [[int(post.id) for post in wait.posts] for wait in open_waits(given, handled)]


def waits(*posts, handled=(), records_replies=True, **fields):
    return waits_in(thread(*posts, records_replies=records_replies, **fields), handled)


def crowd(size, start=1, **fields):
    return [student(id, f"s{id}", **fields) for id in range(start, start + size)]


def test_it_keeps_one_wait_for_each_student_from_their_first_post():
    asked = thread(student(1), student(2, "ben"), student(3))
    assert waits_in(asked) == [[1, 3], [2]]
    assert (open_waits(asked)[0].since, open_waits(asked)[0].latest.id) == (asked.posts[0].created_at, "3")


def test_it_starts_a_new_wait_at_a_follow_up():
    assert waits(student(1), staff(2), student(3)) == [[3]]


def test_it_takes_each_anonymous_post_for_its_own_student_unless_it_has_an_alias():
    otter = {"author": None, "alias": "Otter"}
    assert waits(student(1, None), student(2, None), student(3, **otter), student(4, **otter)) == [[1], [2], [3, 4]]


@pytest.mark.parametrize("fields", [{"kind": "bot"}, {"kind": "notice"}, {"kind": "note"}, {"deleted": True}])
def test_it_lets_no_bot_notice_note_or_deleted_post_start_or_end_a_wait(fields):
    assert waits(student(1), staff(2, **fields), student(3, "ben", accepted=True, **fields)) == [[1]]


@pytest.mark.parametrize("naming", [{"reply_to": "2"}, {"quotes": ("2",)}, {"mentions": ("s2",)}])
def test_it_ends_the_wait_of_whoever_staff_name(naming):
    assert waits(*crowd(3), staff(9, **naming)) == [[1], [3]]


@pytest.mark.parametrize("naming", [{}, {"reply_to": "1"}, {"mentions": ("s1",)}])
def test_it_takes_an_answer_to_nobody_or_the_opener_for_everyone_only_in_a_small_crowd(naming):
    assert waits(*crowd(SMALL_CROWD), staff(9, **naming)) == []
    assert waits(*crowd(SMALL_CROWD + 1), staff(9, **naming)) == [[2], [3], [4], [5], [6]]


def test_it_clears_nobody_with_an_announcement_in_a_megathread():
    assert len(waits(staff(1), *crowd(57, start=2), staff(99))) == 57


def test_it_takes_staff_adding_to_their_own_post_as_naming_nobody():
    assert waits(staff(1), student(2), staff(3, reply_to="1")) == []


def test_it_ends_no_wait_when_staff_answer_each_other():
    assert waits(staff(1), student(2), staff(3, "prof", reply_to="1")) == [[2]]


def test_it_ends_no_wait_outside_a_nested_reply_s_branch():
    posts = [student(1), student(2, "ben"), student(3, "cy", branch="2"), student(4, "ben"), staff(5, branch="2")]
    assert waits(*posts) == [[1], [4]]


def test_it_counts_as_a_branch_s_crowd_only_those_who_still_wait_in_it():
    answered = [*crowd(5, start=2, branch="1"), staff(7, branch="1", quotes=tuple("123456"))]
    elsewhere = [student(id + 10, f"s{id}") for id in range(2, 7)]
    posts = [student(1), *answered, *elsewhere, student(20, "ben", branch="1"), staff(21, branch="1")]
    assert waits(*posts) == [[12], [13], [14], [15], [16]]


def test_it_answers_the_question_through_its_asker_s_own_branch():
    assert waits(student(1), student(2), staff(3, branch="2", reply_to="2")) == []


def test_it_ends_only_its_reader_s_wait_with_a_private_reply():
    assert waits(*crowd(2), staff(3, reply_to="1", private=True, mentions=("s2",))) == [[2]]


def test_it_wants_a_reply_of_its_own_for_an_unresolved_follow_up():
    posts = [student(1), student(2, "ben", unresolved=True), staff(3)]
    assert waits(*posts) == [[2]]
    assert waits(*posts, staff(4, branch="2")) == waits(*posts, staff(4, reply_to="2")) == []


def test_it_ends_every_wait_where_the_file_records_no_replies():
    assert waits(*crowd(20), staff(30), records_replies=False) == []


def test_it_ends_the_waits_up_to_an_accepted_answer():
    assert waits(student(1), student(2, "ben", accepted=True), student(3, "cy")) == [[3]]


def test_it_ends_every_wait_at_closing_and_starts_new_ones_after():
    assert waits(student(1), student(5, "ben"), closed=True) == []
    assert waits(student(1), student(5, "ben"), closed=True, closed_at=NOON + timedelta(minutes=3)) == [[5]]
    assert waits(student(1), closed=False, closed_at=NOON + timedelta(minutes=3)) == [[1]]


def test_it_ends_the_waits_of_handled_posts_alone():
    assert waits(student(1), student(2, "ben"), student(3), handled={"1", "2"}) == [[3]]


def test_it_gives_labels_by_staff_posts_alone():
    settled = thread(student(1), student(2, "ben", accepted=True), closed=True)
    assert staff_answers(settled) == {}
    settled.posts += [staff(3), student(4), staff(5)]
    assert {asked: answer.id for asked, answer in staff_answers(settled).items()} == {"1": "3", "2": "3", "4": "5"}


@given(any_thread(), st.data())
def test_it_gives_the_same_waits_for_posts_that_arrive_in_any_order_or_twice(whole, data):
    arrivals = data.draw(st.permutations(whole.posts + data.draw(st.lists(st.sampled_from(whole.posts)))))
    assert open_waits(replace(whole, posts=in_order(arrivals))) == open_waits(whole)


@given(any_thread())
def test_it_loses_no_student_post_that_nothing_settled(whole):
    unsettled = replace(whole, closed=False, posts=[replace(post, accepted=False) for post in whole.posts])
    waiting = [post.id for wait in open_waits(unsettled) for post in wait.posts]
    assert sorted([*waiting, *staff_answers(unsettled)]) == sorted(post.id for post in whole.posts if post.by_student)


@given(any_thread())
def test_it_gives_the_same_waits_without_the_deleted_posts(whole):
    assert open_waits(without_deleted(whole)) == open_waits(whole)
