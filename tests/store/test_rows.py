"""The queue's rules, through the store. A post's score is the number in its text."""

from datetime import timedelta

import pytest

from handraise_models.progress import no_progress
from handraise_store import courses, threads
from handraise_store.queue import View
from handraise_worker.jobs.score import score_job
from tests.support.courses import StatedScores, act, add_course, add_user, listed, load, rows, stored_thread
from tests.support.logs import logged
from tests.support.threads import NOON, staff, student, thread

pytestmark = pytest.mark.usefixtures("stated_scores")
DAY = 24


def asked(id, score, hours=None):
    return thread(student(id, f"s{id}", text=str(score), hours=hours), id=id)


def flagged(app, course):
    return listed(app, course, View.FLAGGED)


@pytest.mark.both_databases
def test_it_lists_one_row_a_thread_with_its_highest_score_and_how_many_wait(app):
    busy = thread(student(1, text="0.4"), student(2, "ben", text="0.8   urgent", url="https://forum.test/2"), id="busy")
    first, second = rows(app, load(app, asked(3, 0.6), busy, thread(student(4), staff(5), id="answered")))
    assert (
        first.as_json().items()
        >= {
            "id": "busy",
            "score": 0.8,
            "waiting": 2,
            "waiting_since": "2026-03-02T12:01:00Z",
            "reasons": ["post 2 speaks"],
            "url": "https://forum.test/2",
        }.items()
    )
    assert (first.thread.preview, second.thread.external_id) == ("0.8 urgent", "3")


@pytest.mark.parametrize(
    ("text", "preview"),
    [
        ('[quote="ben, post:2"]\nIt works.\n[/quote]\nNot for me', "Not for me"),
        ("[quote]Why?[/quote]", "[quote]Why?[/quote]"),
    ],
)
def test_it_previews_a_student_s_own_words_where_there_are_any(app, text, preview):
    assert rows(app, load(app, thread(student(1, text=text))))[0].thread.preview == preview


def test_it_lets_a_student_lower_their_own_score_and_a_bystander_not(app):
    question = student(1, text="0.9")
    assert rows(app, load(app, thread(question, student(2, "ben", text="0.1"))))[0].thread.score == 0.9
    assert rows(app, load(app, thread(question, student(3, text="0.2"))))[0].thread.score == 0.2


def test_it_marks_a_flagged_wait_overdue_without_changing_scores_or_order(app, clock):
    add_course(app, daily_number=1)
    course = load(app, asked(1, 0.6, hours=-10), asked(2, 0.4, hours=-9), asked(3, 0.9, hours=5))
    assert listed(app, course, View.OVERDUE) == []
    clock.advance(hours=12)
    assert [(row.thread.score, row.overdue) for row in rows(app, course)] == [(0.9, False), (0.6, True), (0.4, False)]
    assert listed(app, course, View.OVERDUE) == ["1"]


@pytest.mark.both_databases
def test_it_flags_in_post_order_against_posts_answered_or_not(app):
    add_course(app, daily_number=1)
    answered = thread(student(2, text="0.8"), staff(3), id="answered")
    assert flagged(app, load(app, asked(5, 0.9), asked(4, 0.7), answered, asked(1, 0.2))) == ["5", "1"]


def test_it_raises_no_flag_when_others_are_cleared(app):
    add_course(app, daily_number=1)
    course = load(app, asked(1, 0.9), asked(2, 0.8))
    act(app, add_user(app, teaches=[course]), course, "handled", 1)
    load(app, asked(3, 0.7))
    assert (flagged(app, course), listed(app, course)) == ([], ["2", "3"])


def test_it_raises_and_lowers_no_flag_for_a_new_model(app, monkeypatch):
    add_course(app, daily_number=1)
    course = load(app, asked(1, 0.9), asked(2, 0.2))
    score = StatedScores.score
    monkeypatch.setattr(StatedScores, "score", lambda self, cuts: 1 - score(self, cuts))
    with app.db.write() as session:
        threads.mark_stale(session, course.id, threads.Stale.MODEL)
    score_job(app, course.id, no_progress)
    assert (listed(app, course), flagged(app, course)) == (["2", "1"], ["1"])


def test_it_keeps_a_flag_as_long_as_its_wait_unless_the_student_s_post_is_in_the_lowest_tenth(app):
    add_course(app, daily_number=1)
    others = [asked(id, 0.5 - id / 1000, hours=-1) for id in range(10, 30)]
    posts = [student(1, text="0.9"), student(2, text="0.49"), student(3, text="0.01 solved, thanks")]
    assert "1" in flagged(app, load(app, *others, thread(*posts[:2])))
    course = load(app, thread(*posts))
    assert "1" in set(listed(app, course)) - set(flagged(app, course))


def test_it_flags_a_post_that_becomes_unreadable(app):
    add_course(app, daily_number=1)
    load(app, asked(1, 0.9), thread(student(2, text="0.2"), id=2))
    course = load(app, thread(student(2, text="Too large", unreadable=True), id=2))
    assert flagged(app, course) == ["2", "1"]
    assert "Could not be scored" in rows(app, course)[0].thread.reasons[0]


def test_it_flags_a_post_that_breaks_the_model_and_scores_the_rest(app, monkeypatch, caplog):
    score = StatedScores.score

    def choke(self, cuts):
        for cut in cuts:
            float(cut.post.text)
        return score(self, cuts)

    monkeypatch.setattr(StatedScores, "score", choke)
    course = load(app, asked(1, 0.3), asked(2, "private words"), asked(3, 0.6))
    assert [(row.thread.external_id, row.thread.score) for row in rows(app, course)] == [
        ("2", 1),
        ("3", 0.6),
        ("1", 0.3),
    ]
    assert "ValueError" in logged(caplog)
    assert "private words" not in logged(caplog)


def test_it_flags_a_watch_word_whatever_the_score(app):
    add_course(app, daily_number=1, watch_words=["extension request"])
    course = load(app, asked(1, 0.9), asked(2, "0.1 An Extension  request"), asked(3, "0.2 request an extension"))
    assert flagged(app, course) == ["1", "2"]
    assert rows(app, course)[-1].thread.reasons[0] == "Says “extension request”"


@pytest.mark.both_databases
def test_it_stops_counting_a_student_who_has_been_silent_for_a_week(app, clock):
    course = load(app, thread(student(1, text="0.9", hours=-6 * DAY), student(2, "ben", text="0.3", hours=0)))
    clock.advance(days=1)
    (row,) = rows(app, course)
    assert (row.thread.score, row.thread.waiting, row.thread.waiting_since) == (0.3, 1, NOON)
    clock.advance(days=6)
    (row,) = rows(app, course, View.BACKLOG)
    assert (row.thread.score, row.thread.waiting, row.overdue, listed(app, course)) == (0.9, 2, False, [])


def test_it_keeps_a_long_wait_current_while_its_student_keeps_posting(app):
    (row,) = rows(app, load(app, thread(student(1, hours=-20 * DAY), student(2, hours=0))))
    assert row.thread.waiting_since == NOON - timedelta(days=20)


def test_it_ranks_the_backlog_and_keeps_an_owned_thread_out_of_it(app):
    course = load(app, *(asked(id, id / 10, hours=-30 * DAY) for id in (1, 3, 2)))
    act(app, add_user(app, teaches=[course]), course, "claim", 2)
    assert (listed(app, course), listed(app, course, View.BACKLOG)) == (["2"], ["3", "1"])


def test_it_leaves_out_an_ignored_forum_until_it_is_wanted_again(app):
    add_course(app, ignored_forums=["Social"])
    course = load(app, thread(student(1), forum="Social"), thread(student(2), id=2, forum="Labs"))
    assert listed(app, course) == ["2"]
    with app.db.write() as session:
        courses.get_course(session, course.id).ignored_forums = []
        threads.mark_forums_stale(session, course.id, {"Social"})
    score_job(app, course.id, no_progress)
    assert set(flagged(app, course)) == {"1", "2"}


@pytest.mark.both_databases
def test_it_saves_no_score_against_a_thread_that_changed_meanwhile(app, monkeypatch):
    course = add_course(app)
    score, versions = StatedScores.score, []

    def change_once(self, cuts):
        versions.append(stored_thread(app, course).version)
        if len(versions) > 1:
            return score(self, cuts)
        with app.db.write() as session:
            threads.mark_stale(session, course.id, threads.Stale.CHANGED)
        return score(self, cuts) * 0

    monkeypatch.setattr(StatedScores, "score", change_once)
    (row,) = rows(app, load(app, asked(1, 0.7)))
    assert (row.thread.score, row.thread.row_version) == (0.7, versions[0] + 1)
