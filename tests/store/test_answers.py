import pytest
from msgspec.structs import replace
from sqlalchemy import select

from handraise_models.progress import no_progress
from handraise_models.similarity import Library, Question, pack, question_bags, unpack
from handraise_store import ingest, members
from handraise_store.answers import MAX_SAME, read_ahead, same_question, similar_answered
from handraise_store.questions import StoredQuestion
from handraise_worker.jobs.erase import erase_student
from handraise_worker.jobs.tidy import delete_threads
from tests.support.courses import act, add_course, add_user, load, run_due_jobs, stored_thread
from tests.support.threads import staff, student, thread

pytestmark = pytest.mark.usefixtures("stated_scores")

ANSWER = "Divide by n minus one, because the sample mean was estimated from the same data."
VARIANCE = ("Sample variance denominator", "Why does the sample variance divide by n minus one?")
AGAIN = ("Denominator of the sample variance", "I can't see why we divide the variance by n minus one.")
CERTIFICATE = ("Printing my certificate", "Where can I download the certificate?")


def asked(id, wording=VARIANCE, *replies, author=None, **fields):
    return thread(student(10 * id, author or f"s{id}", text=wording[1]), *replies, id=id, title=wording[0], **fields)


def answered(id, wording=VARIANCE, **fields):
    return asked(id, wording, staff(10 * id + 1, text=ANSWER), **fields)


def offered(app, user, course, thread_id):
    stored = stored_thread(app, course, thread_id)
    with app.db.read() as session:
        return similar_answered(session, user, members.find_seat(session, user, course.id), stored)


def offered_ids(*arguments):
    return [answer.thread.external_id for answer in offered(*arguments)]


def twins(app, user, course, thread_id):
    run_due_jobs(app)
    id = stored_thread(app, course, thread_id).id
    with app.db.read() as session:
        return [one.external_id for one in same_question(session, members.seats(session, user), [id]).get(id, [])]


@pytest.mark.both_databases
def test_it_offers_the_answer_to_the_same_question_and_nothing_else(app):
    first = answered(1, url="https://forum.example.edu/t/1")
    other = asked(2, CERTIFICATE, staff(21, text="From your dashboard."))
    course = load(app, first, other, asked(3), asked(4, AGAIN), asked(5, ("Study group", "Oslo?")))
    user = add_user(app, teaches=[course])
    (answer,) = offered(app, user, course, 4)
    assert (answer.thread.external_id, answer.text, answer.url) == ("1", ANSWER, "https://forum.example.edu/t/1")
    assert offered(app, user, course, 5) == []
    assert offered(app, user, course, 1) == []


@pytest.mark.both_databases
def test_it_follows_answers_as_they_come_and_go(app):
    course = load(app, asked(1), asked(2, AGAIN))
    user = add_user(app, teaches=[course])
    assert offered_ids(app, user, course, 2) == []
    load(app, answered(1))
    assert offered_ids(app, user, course, 2) == ["1"]
    with app.db.write() as session:
        ingest.save_threads(session, course.id, [asked(1)], ingest.Source.live(app.now()), app.now())
    assert offered_ids(app, user, course, 2) == []


def test_it_offers_the_fullest_answer_to_the_asker_unless_one_was_accepted(app):
    replies = [
        staff(11, text="Which page?", reply_to="10"),
        student(12, "s1", text="The second."),
        staff(13, text=ANSWER, reply_to="12"),
        student(14, "bo", text="And the median?"),
        staff(15, text=f"About medians. {ANSWER}", reply_to="14"),
    ]
    course = load(app, asked(1, VARIANCE, *replies), asked(2, AGAIN))
    user = add_user(app, teaches=[course])
    assert offered(app, user, course, 2)[0].text == ANSWER
    load(app, asked(1, VARIANCE, *replies, staff(16, text="See the notes.", accepted=True)))
    assert offered(app, user, course, 2)[0].text == "See the notes."


def test_it_never_offers_what_was_said_in_private(app):
    secrets = [
        answered(1, private=True),
        asked(2, VARIANCE, staff(21, text=ANSWER, private=True, reply_to="20")),
        asked(3, VARIANCE, staff(31, text=ANSWER, kind="note")),
    ]
    course = load(app, *secrets, answered(4), asked(5, AGAIN))
    assert offered_ids(app, add_user(app, teaches=[course]), course, 5) == ["4"]


def test_it_keeps_to_the_readers_cohorts_and_earlier_runs(app):
    oldest = load(app, answered(1), slug="2024")
    hidden = load(app, answered(2), slug="2025")
    load(app, answered(3), slug="unrelated")
    course = load(app, answered(4, cohort="A"), answered(5, cohort="B"), asked(6, AGAIN))
    for slug, earlier in [("stats", hidden), ("2025", oldest), ("2024", course)]:
        add_course(app, slug, earlier_run_id=earlier.id)
    tutor = add_user(app, teaches=[course, oldest], cohorts=["A"])
    assert sorted(offered_ids(app, tutor, course, 6)) == ["1", "4"]
    assert sorted(offered_ids(app, add_user(app, "Admin", admin=True), course, 6)) == ["1", "2", "4", "5"]


def test_it_does_not_offer_another_weeks_answer(app):
    weeks = [answered(n, (f"Homework {n} deadline", "When is the homework due?")) for n in (1, 2)]
    course = load(app, *weeks, asked(3, ("Deadline for homework 2", "When is this homework due?")))
    assert offered_ids(app, add_user(app, teaches=[course]), course, 3) == ["2"]


@pytest.mark.both_databases
def test_it_keeps_no_trace_of_erased_or_expired_words(app):
    def stored_terms():
        with app.db.read() as session:
            rows = session.execute(select(StoredQuestion.asked, StoredQuestion.with_replies))
            return set(unpack([bag for row in rows for bag in row if bag]).indices)

    (term,) = unpack(pack(question_bags([Question("", "zygomorphic")]))).indices
    course = load(app, answered(1, ("Zygomorphic", "Zygomorphic flowers")), answered(2))
    assert term in stored_terms()
    erase_student(app, course.id, "s1", no_progress)
    assert stored_terms() and term not in stored_terms()
    delete_threads(app, course.id, app.now())
    assert not stored_terms()


@pytest.mark.both_databases
def test_it_groups_the_waiting_threads_that_the_reader_can_see(app):
    course = load(app, asked(1), asked(2, AGAIN), asked(3, cohort="B"), asked(4, CERTIFICATE), answered(5))
    everyone, limited = add_user(app, teaches=[course]), add_user(app, "Two", teaches=[course], cohorts=["A"])
    assert twins(app, everyone, course, 2) == ["1", "3"]
    assert twins(app, limited, course, 2) == ["1"]
    assert twins(app, everyone, course, 4) == []
    act(app, everyone, course, "handled", 1, shown=stored_thread(app, course, 1).row_version)
    assert twins(app, everyone, course, 2) == ["3"]


def test_it_regroups_a_question_that_was_rewritten_and_caps_a_large_group(app):
    course = load(app, *(asked(id) for id in range(1, MAX_SAME + 5)))
    user = add_user(app, teaches=[course])
    assert twins(app, user, course, 1) == [str(id) for id in range(2, MAX_SAME + 2)]
    rewritten = asked(1, CERTIFICATE)
    load(app, replace(rewritten, posts=[replace(rewritten.posts[0], edited_at=app.now())]), asked(20))
    assert twins(app, user, course, 1) == []


@pytest.mark.both_databases
def test_it_reads_ahead_what_the_first_thread_page_would_wait_for(app, monkeypatch):
    earlier = load(app, answered(1), slug="last-year")
    load(app, asked(2, AGAIN))
    course = add_course(app, earlier_run_id=earlier.id)
    read_ahead(app.db)
    monkeypatch.setattr(Library, "add", lambda *arguments, **options: pytest.fail("The words were read again."))
    assert offered_ids(app, add_user(app, teaches=[course, earlier]), course, 2) == ["1"]
