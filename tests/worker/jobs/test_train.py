"""The job around retraining. What makes one model better is tested with the models."""

from datetime import timedelta

import pytest

from handraise_models.errors import HandraiseError
from handraise_models.intervention.ranker import starter_ranker
from handraise_models.intervention.retrain import Outcome
from handraise_models.progress import no_progress
from handraise_store import models
from handraise_worker.jobs import kinds, train
from handraise_worker.jobs.erase import delete_course
from handraise_worker.jobs.rankers import put_to_use
from handraise_worker.jobs.train import train_course
from tests.support.courses import act, add_course, add_user, load, rows, run_due_jobs
from tests.support.histories import habitual_history
from tests.support.threads import NOON, student, thread

PROBES = [thread(student(1, word, text=f"the {word} notes", hours=1000), id=word) for word in ("zebra", "otter")]


@pytest.fixture
def retraining(monkeypatch):
    """Stands in for the learning: it records what it was given, and answers with `outcome`."""

    def retrain(threads, **given):
        retrain.given = given | {"threads": threads}
        retrain.meanwhile()
        return retrain.outcome

    retrain.outcome, retrain.meanwhile = Outcome(starter_ranker(), True, "Promoted."), lambda: None
    monkeypatch.setattr(train, "retrain", retrain)
    return retrain


def probe_scores(app, course):
    run_due_jobs(app)
    scores = {row.thread.external_id: row.thread.score for row in rows(app, course)}
    return scores["zebra"], scores["otter"]


def history_of(app, course):
    with app.db.read() as session:
        return [(model.promoted, model.in_use) for model in models.models_of(session, course.id)]


def use(app, course, model_id):
    with app.db.write() as session:
        put_to_use(session, course.id, model_id, app.now())


def test_it_promotes_a_better_model_lends_it_to_a_later_run_and_rolls_back(app, clock):
    clock.time = NOON + timedelta(hours=1001)
    course = load(app, *habitual_history(150), *PROBES)
    add_course(app, "next-year", earlier_run_id=course.id)
    later_run = load(app, *PROBES, slug="next-year")
    at_first = probe_scores(app, course)

    assert "now in use" in train_course(app, course.id, no_progress)
    zebra, otter = probe_scores(app, course)
    assert zebra - otter > at_first[0] - at_first[1] + 0.2
    assert probe_scores(app, later_run) == pytest.approx((zebra, otter))
    with app.db.read() as session:
        trained = models.model_in_use(session, course.id)

    use(app, course, None)
    assert probe_scores(app, course) == pytest.approx(at_first)
    use(app, course, trained)
    assert probe_scores(app, later_run) == pytest.approx((zebra, otter))
    delete_course(app, course.id, no_progress)
    assert probe_scores(app, later_run) == pytest.approx(at_first)


def test_it_keeps_the_starter_for_a_tiny_history_and_says_why(app):
    course = load(app, thread(student(1)))
    assert train_course(app, course.id, no_progress).endswith("The current model stays.")
    assert history_of(app, course) == []


@pytest.mark.both_databases
def test_it_records_a_worse_model_without_using_it(app, retraining):
    course = load(app, thread(student(1)))
    train_course(app, course.id, no_progress)
    retraining.outcome = Outcome(starter_ranker(), False, "Kept.")
    assert train_course(app, course.id, no_progress) == "Kept."
    assert history_of(app, course) == [(False, False), (True, True)]


def test_it_does_not_overrule_a_roll_back_made_while_it_trained(app, retraining):
    course = load(app, thread(student(1)))
    train_course(app, course.id, no_progress)
    retraining.meanwhile = lambda: use(app, course, None)
    assert "changed while" in train_course(app, course.id, no_progress)
    assert history_of(app, course) == [(False, False), (True, False)]


def test_it_learns_from_feedback_up_to_the_file_s_newest_post_and_not_from_ignored_forums(app, retraining):
    add_course(app, ignored_forums=["Social"])
    course = load(app, thread(student(1)), thread(student(2), id=2, forum="Social"))
    act(app, add_user(app, teaches=[course]), course, "no_reply_needed")
    train_course(app, course.id, no_progress)
    given = retraining.given
    assert [thread.id for thread in given["threads"]] == ["1"]
    assert (given["feedback"], given["now"]) == ({("1", "1"): False}, NOON + timedelta(minutes=2))


def test_it_starts_from_an_earlier_run_s_model(app, retraining):
    earlier = load(app, thread(student(1)))
    train_course(app, earlier.id, no_progress)
    assert retraining.given["base"] is starter_ranker()
    train_course(app, add_course(app, "next-year", earlier_run_id=earlier.id).id, no_progress)
    assert retraining.given["base"] is retraining.given["current"] is not starter_ranker()


def test_it_refuses_another_course_s_model(app, retraining):
    first, second = load(app, thread(student(1))), load(app, thread(student(1)), slug="other")
    for course in (first, second):
        train_course(app, course.id, no_progress)
    with app.db.read() as session:
        foreign = models.model_in_use(session, first.id)
    with pytest.raises(HandraiseError, match="no such model"):
        use(app, second, foreign)
    assert history_of(app, second) == [(True, True)]


def test_it_runs_weekly_and_keeps_only_the_latest_models_and_the_one_in_use(app, clock, retraining, monkeypatch):
    monkeypatch.setattr(models, "KEPT_PER_COURSE", 2)
    course, days = load(app, thread(student(1))), []
    for day in range(1, 29):
        clock.advance(days=1)
        if kinds.TRAIN in run_due_jobs(app):
            days.append(day)
            retraining.outcome = Outcome(starter_ranker(), False, "Kept.")
    assert days == [7, 14, 21, 28]
    assert history_of(app, course) == [(False, False), (False, False), (True, True)]
