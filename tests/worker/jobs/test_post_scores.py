"""A changed thread is scored only where it changed, and ends up as if it had been scored whole."""

import random

import pytest
from msgspec.structs import replace

from handraise_models.intervention.windows import LATEST
from handraise_models.progress import no_progress
from handraise_store import courses, models, scores, threads, work
from handraise_worker.jobs.score import score_job
from tests.support.courses import StatedScores, act, add_course, add_user, polled, stored_thread
from tests.support.histories import ORDINARY
from tests.support.threads import NOON, staff, student, thread


def long_thread():
    draw = random.Random(0)
    posts = [
        staff(id, reply_to=str(id - 1)) if id % 7 == 0 else student(id, f"s{id % 9}", text=" ".join(words))
        for id in range(1, 61)
        for words in [draw.choices([*ORDINARY, "refund", "help?"], k=12)]
    ]
    return thread(*posts)


def with_post(one, index, **changes):
    return replace(one, posts=[*one.posts[:index], replace(one.posts[index], **changes), *one.posts[index + 1 :]])


CHANGES = {
    "a follow-up": lambda one: replace(one, posts=[*one.posts, student(61, "s6")]),
    "an answer": lambda one: replace(one, posts=[*one.posts, staff(61, reply_to="60")]),
    "an edit": lambda one: with_post(one, 10, text="The quiz will not load, and I want a refund!"),
    "an edit of the opening post": lambda one: with_post(one, 0, text="Urgent: the exam is broken"),
    "a deletion": lambda one: with_post(one, 13, deleted=True),
    "a deleted opening post": lambda one: with_post(one, 0, deleted=True),
    "a new role": lambda one: with_post(one, 30, role="staff"),
    "a post that arrives late": lambda one: replace(one, posts=[*one.posts, student(99, "late", hours=0.26)]),
    "a new title": lambda one: replace(one, title="Refund for the exam?"),
    "a deadline": lambda one: replace(one, deadlines=(NOON,)),
}


def results(app, course):
    with app.db.read() as session:
        (one,) = threads.load_threads(session, course.id, [stored_thread(app, course).id], threads.Detail.SHAPE)
        saved = scores.scores_of(session, [one.id])
    return {
        post: (round(saved[id].score, 5), saved[id].reasons, saved[id].words, saved[id].watch_word)
        for post, id in one.post_ids.items()
        if id in saved
    }


@pytest.fixture
def scored(monkeypatch, stated_scores):
    """The ids of the posts that have been scored."""
    seen, score = [], StatedScores.score
    monkeypatch.setattr(
        StatedScores, "score", lambda self, cuts: seen.extend(c.post.id for c in cuts) or score(self, cuts)
    )
    return seen


@pytest.mark.parametrize("change", CHANGES)
def test_it_gives_the_scores_of_a_thread_that_is_read_afresh(app, change):
    for slug in ("changed", "fresh"):
        add_course(app, slug, watch_words=["refund"])
    before = results(app, polled(app, long_thread(), slug="changed"))
    changed, fresh = (polled(app, CHANGES[change](long_thread()), slug=slug) for slug in ("changed", "fresh"))
    assert before != results(app, changed) == results(app, fresh)


@pytest.mark.both_databases
def test_it_scores_only_the_posts_that_can_read_a_change(app, scored):
    first = thread(*(student(id, f"s{id}") for id in range(1, 100)))
    polled(app, first)
    scored.clear()
    polled(app, grown := replace(first, posts=[*first.posts, student(100, "new")]))
    polled(app, with_post(grown, 9, text="Edited"))
    assert scored == ["100", *map(str, range(10, 10 + LATEST))]


def test_it_scores_every_post_when_a_new_model_and_a_new_post_come_together(app, scored):
    course = polled(app, thread(student(1)))
    with app.db.write() as session:
        about = {"name": "lcmm", "promoted": True, "verdict": "Promoted.", "data": b""}
        models.add_model(session, model := models.TrainedModel(course_id=course.id, trained_at=app.now(), **about))
        models.use_model(session, course.id, model.id)
    polled(app, thread(student(1), student(2, "ben")))
    assert scored == ["1", "1", "2"]


def test_it_tries_a_post_that_broke_the_model_again_when_its_thread_changes(app, stated_scores):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(StatedScores, "score", lambda self, cuts: 1 / 0)
        polled(app, thread(student(1, text="0.3")))
    course = polled(app, thread(student(1, text="0.3"), student(2, "ben", text="0.2")))
    assert stored_thread(app, course).score == 0.3


def watch(app, course, *words):
    with app.db.write() as session:
        courses.get_course(session, course.id).watch_words = list(words)
        threads.mark_waiting_stale(session, course.id)


@pytest.mark.both_databases
def test_a_thread_whose_mark_is_undone_has_the_watch_words_of_today(app, stated_scores):
    add_course(app, watch_words=["quiz"])
    course = polled(app, thread(student(1, text="A refund for the quiz")))
    user = add_user(app, teaches=[course])
    handled = act(app, user, course, "handled")
    watch(app, course, "refund")
    score_job(app, course.id, no_progress)
    with app.db.write() as session:
        work.undo(session, user, [handled.id], app.now())
    assert stored_thread(app, course).reasons[0] == "Says “refund”"


def test_a_watch_word_reaches_a_thread_that_is_being_scored_for_the_first_time(app, stated_scores, monkeypatch):
    course, score = add_course(app), StatedScores.score

    def add_it_meanwhile(self, cuts):
        monkeypatch.setattr(StatedScores, "score", score)
        watch(app, course, "refund")
        return score(self, cuts)

    monkeypatch.setattr(StatedScores, "score", add_it_meanwhile)
    polled(app, thread(student(1, text="A refund")))
    assert stored_thread(app, course).reasons[0] == "Says “refund”"
