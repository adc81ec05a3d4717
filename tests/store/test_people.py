from datetime import timedelta

import pytest

from handraise_models.intervention.labels import label_posts
from handraise_models.progress import no_progress
from handraise_store import courses, people
from handraise_worker.jobs.import_file import import_threads
from handraise_worker.jobs.score import score_job
from tests.support.courses import listed, load, polled, stored, stored_thread
from tests.support.threads import NOON, staff, student, thread

pytestmark = pytest.mark.usefixtures("stated_scores")
UNMARKED_TA = thread(student(1), student(2, "kim", name="Kim Lee", groups=("tas",), user_title="Tutor"))


def correct(app, course, *, groups=(), titles=(), **ticks):
    with app.db.write() as session:
        locked = courses.get_course(session, course.id, lock=True)
        people.correct_staff(session, locked, groups=list(groups), titles=list(titles), people=ticks)
    score_job(app, course.id, no_progress)


def labels(app, course):
    return label_posts(stored(app, course).values(), NOON + timedelta(days=30)).answered.tolist()


@pytest.mark.both_databases
@pytest.mark.parametrize("correction", [{"groups": ["tas"]}, {"titles": ["Tutor"]}, {"kim": True}], ids=str)
def test_it_recomputes_waits_labels_and_response_times_after_a_correction(app, correction):
    course = load(app, UNMARKED_TA)
    assert (listed(app, course), labels(app, course)) == (["1"], [False, False])
    correct(app, course, **correction)
    assert (listed(app, course), labels(app, course), stored_thread(app, course).answer_seconds) == ([], [True], 60)


def test_it_goes_back_to_the_platform_s_word_when_a_group_is_unticked(app):
    course = load(app, UNMARKED_TA)
    correct(app, course, groups=["tas"])
    correct(app, course)
    assert listed(app, course) == ["1"]


def test_it_keeps_a_correction_against_the_platform_through_later_polls(app):
    course = polled(app, thread(student(1), staff(2, "moderator")))
    correct(app, course, moderator=False)
    polled(app, thread(student(1), staff(2, "moderator", text="Edited"), staff(3, "moderator")))
    assert (listed(app, course), labels(app, course)) == (["1"], [False] * 3)


def test_it_takes_no_correction_or_deadline_in_its_own_export_for_the_platform_s_word(app):
    course = load(app, UNMARKED_TA)
    correct(app, course, groups=["tas"])
    with app.db.write() as session:
        courses.set_platform_deadlines(session, course.id, [("Quiz", NOON)])
    assert import_threads(app, course.slug, stored(app, course).values(), no_progress).changed == 0


def test_it_counts_a_newcomer_to_a_ticked_group_as_staff(app):
    course = polled(app, thread(student(1)))
    correct(app, course, groups=["tas"])
    assert listed(app, polled(app, UNMARKED_TA)) == []


def test_it_takes_a_staff_list_by_id_or_by_a_name_that_only_one_person_has(app):
    assert listed(app, load(app, UNMARKED_TA, staff=["kim"], slug="by-id")) == []
    assert listed(app, load(app, UNMARKED_TA, staff=["Kim Lee"], slug="by-name")) == []
    assert listed(app, load(app, thread(student(1), student(2, "jose\u0301")), staff=["jos\xe9"], slug="accent")) == []
    namesake = thread(student(3, "kim2", name="Kim Lee"), id=2)
    assert set(listed(app, load(app, UNMARKED_TA, namesake, staff=["Kim Lee"], slug="two"))) == {"1", "2"}
