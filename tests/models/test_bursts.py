from datetime import timedelta

import pytest

from handraise_models.bursts import Report, find_bursts, student_of
from tests.support.threads import NOON, student

OUTAGE = [
    ("Quiz 3 will not load", "The page just spins."),
    ("Can't open quiz 3", "I tried two browsers."),
    ("Blank page on quiz 3", "Is anybody else seeing this?"),
    ("Quiz 3 broken?", "It is not loading for me."),
]


def opened(wordings, *, first=0, minutes=0, apart=10, **fields):
    return [
        Report(n, n, f"s{n}", NOON + timedelta(minutes=minutes + apart * (n - first)), *words, True)._replace(**fields)
        for n, words in enumerate(wordings, first)
    ]


def replies(title, opening, *texts):
    posts = opened([(title, text) for text in (opening, *texts)], thread_id=0)
    return [post._replace(opens_thread=post.id == 0) for post in posts]


def found(*parts):
    posts = sorted((post for part in parts for post in part), key=lambda post: post.created_at)
    return [(burst.incident, sorted(report.id for report in burst.reports)) for burst in find_bursts(posts)]


def test_it_finds_an_incident_at_the_fourth_student():
    other = opened([("Certificate error", "My name is spelt wrong.")], first=9, minutes=5)
    assert found(opened(OUTAGE[:3]), other) == []
    assert found(opened(OUTAGE), other) == [(None, [0, 1, 2, 3])]


@pytest.mark.parametrize(
    "posts",
    [
        pytest.param([], id="no posts"),
        pytest.param(opened(OUTAGE, apart=25), id="too slow"),
        pytest.param(opened(OUTAGE, student="ana"), id="one student"),
        pytest.param(opened(OUTAGE, is_news=False), id="nothing new"),
        pytest.param(opened([("Hello from Oslo", "I teach statistics in Oslo.")] * 6), id="no trouble"),
        pytest.param(opened([(f"Quiz {n} will not load", "It spins.") for n in (1, 1, 2, 2)]), id="two quizzes"),
        pytest.param(
            replies(
                "Plot error", "It fails.", "You can ignore that error.", "Try this for the error.", "Same, solved!"
            ),
            id="classmates helping",
        ),
    ],
)
def test_it_keeps_quiet(posts):
    assert found(posts) == []


def test_it_counts_students_who_only_say_that_it_happens_to_them_too():
    posts = replies("Cannot download the data", "The link gives a 403.", "Same here", "+1", "Neither can I.")
    assert found(posts) == [(None, [0, 1, 2, 3])]


def test_it_ignores_a_complaint_that_is_always_this_common():
    usual = opened(OUTAGE * 30, first=100, minutes=-7 * 24 * 60, apart=80, is_news=False)
    assert found(usual, opened(OUTAGE)) == []
    assert len(found(usual, opened(OUTAGE * 3, apart=2))) == 1


def test_it_adds_later_reports_to_their_incident_until_a_quiet_day_has_passed():
    known = opened(OUTAGE, incident=7)
    assert found(known, opened(OUTAGE, first=4, minutes=300)) == [(7, [4, 5, 6, 7])]
    assert found(known, opened(OUTAGE, first=4, minutes=26 * 60)) == [(None, [4, 5, 6, 7])]


def test_it_keeps_two_incidents_at_once_apart():
    video = opened([("No sound in the lecture video", "The audio is missing.")] * 4, first=4, minutes=3)
    assert sorted(ids for _, ids in found(opened(OUTAGE), video)) == [[0, 1, 2, 3], [4, 5, 6, 7]]


def test_it_knows_an_alias_only_within_its_thread():
    masked = student(1, None, alias="Anonymous Otter")
    assert student_of(masked, 1) != student_of(masked, 2)
    assert student_of(student(1), 1) == student_of(student(2), 2)
