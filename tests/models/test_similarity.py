import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handraise_models.similarity import (
    Library,
    Question,
    cosines,
    differ_in_number,
    group_questions,
    pack,
    question_bags,
    question_of,
    unpack,
)
from tests.support.threads import staff, student, thread


def bags(*titles):
    return question_bags([Question(title, "") for title in titles])


def cosine(first, second):
    return cosines(bags(first, second), np.arange(2))[0, 1]


@settings(max_examples=15)
@given(st.lists(st.tuples(st.text(), st.text()), min_size=1, max_size=4))
def test_it_gives_a_text_the_same_bag_alone_in_a_batch_and_after_storage(texts):
    questions = [Question(*text) for text in texts]
    together = question_bags(questions)
    assert pack(together) == [pack(question_bags([question]))[0] for question in questions]
    assert abs(unpack(pack(together)) - together).max() < 0.01


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Loading quizzes", "load the quiz"),
        ("Plotting stopped", "plots stop"),
        ("getRowCount", "row count"),
        ("Graded classes", "grading class"),
        ("Задания недоступны", "задание недоступно"),
        ("ＬＡＢ 2", "lab 2"),
    ],
)
def test_it_sees_through_spellings(first, second):
    assert cosine(first, second) == pytest.approx(1, abs=1e-5)


def test_it_finds_nothing_alike_in_filler_or_in_empty_texts():
    assert cosine("Please help, I have a question", "I have a question, please help") == 0
    assert cosine("", "") == 0


@pytest.mark.parametrize(
    ("first", "second", "differ"),
    [
        ("Quiz 3 is late", "quiz #4 is late", True),
        ("lab2报错", "Lab 3报错", True),
        ("HW 2, question 1", "hw2 question 5", True),
        ("Quiz 3 and quiz 4", "Quiz 04", False),
        ("Quiz 3", "The quiz in week 4", False),
        ("Error 500", "Error 502", False),
    ],
)
def test_it_tells_numbered_things_apart(first, second, differ):
    assert differ_in_number(first, second) == differ_in_number(second, first) == differ


def test_it_never_groups_two_quizzes_through_a_title_with_no_number():
    titles = ["Quiz answer key wrong", "Answer key wrong, quiz 3", "Answer key wrong, quiz 4", "Parking"]
    assert group_questions(bags(*titles), titles) == {0: 0, 1: 0}


def test_it_takes_the_last_student_post_as_the_question_of_an_announcement():
    announcement = thread(staff(1), student(2, text="First"), student(3, text="Last"), staff(4), title="Week 1")
    assert question_of(announcement) == Question("Week 1", "Last")


def test_it_shows_no_match_that_rests_on_one_word():
    library = Library()
    library.add([1, 2], bags("Assignment extension for illness", "Histogram plots"), [True, True])
    assert library.search(bags("Plotting histograms in the assignment")) == [2]


@pytest.mark.parametrize("others", [0, 100])
def test_it_replaces_a_bag_however_many_it_holds(others):
    library = Library()
    library.add(range(10, 10 + others), bags(*(f"topic {n}" for n in range(others))), [True] * others)
    library.add([1, 2], bags("median formula", "median formula"), [True, False])
    assert library.search(bags("median formula")) == [1]
    library.add([1, 2, 10], bags("parking", "median formula", "parking"), [True] * 3)
    assert library.search(bags("median formula")) == [2]
    assert sorted(library.search(bags("parking"))) == [1, 10]
    assert 10 not in library.search(bags("topic 0"))


def test_it_finds_nothing_for_an_empty_question_or_in_an_empty_library():
    library = Library()
    assert library.search(bags("median")) == []
    library.add([1, 2], bags("median", ""), [True, True])
    assert library.search(bags("")) == []
