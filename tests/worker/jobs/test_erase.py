"""Deleted, erased and expired words must be gone from every table, and from SQLite's files."""

import io
from pathlib import Path

import pytest
from msgspec.structs import replace
from sqlalchemy import inspect, text

from handraise_models.errors import HandraiseError
from handraise_models.intervention.ranker import Explanation
from handraise_models.progress import no_progress
from handraise_store import authorship, ingest, jobs, outbox, people, uploads
from handraise_store.accounts import User
from handraise_worker.jobs import kinds
from handraise_worker.jobs.digest import send_digest
from handraise_worker.jobs.erase import delete_course, erase_student
from handraise_worker.jobs.push import push_threads
from handraise_worker.jobs.score import score_job
from handraise_worker.jobs.tidy import tidy_job
from tests.support.courses import (
    StatedScores,
    act,
    add_course,
    add_user,
    listed,
    load,
    polled,
    run_due_jobs,
    stored,
    stored_thread,
)
from tests.support.threads import staff, student, thread

QUOTE = '<aside class="quote" data-username="zora-99"><blockquote>my xylophone broke</blockquote></aside>'
ZORA = {"author": "zora-99", "name": "Zora Quux", "text": "my xylophone broke", "html": "<p>my xylophone broke</p>"}
THREADS = [
    thread(
        student(1, **ZORA), staff(2, html=QUOTE), student(3, **ZORA), title="Xylophone", url="https://f.test/xylophone"
    ),
    thread(student(4, "ben"), student(5, **ZORA), staff(6, reply_to="5"), id=2),
    thread(student(7, "cy", html=QUOTE), student(8, "di", mentions=("zora-99",)), id=3),
]


@pytest.fixture(autouse=True)
def _reasons_that_quote(stated_scores, monkeypatch):
    def explain(self, cuts):
        return [Explanation(reasons=[cut.post.text], words=cut.thread.title.split()) for cut in cuts]

    monkeypatch.setattr(StatedScores, "explain", explain)


def traces(app, *words, in_files=False):
    with app.db.read() as session:
        # SQLite's search index keeps its parts in tables of its own, which are rewritten only when words are erased.
        names = [name for name in inspect(session.connection()).get_table_names() if not name.startswith("search_")]
        held = str([session.execute(text(f"SELECT * FROM {name}")).all() for name in names])
    if in_files and app.db.is_sqlite:
        database = Path(app.db.engine.url.database)
        held += "".join(path.read_text("latin-1") for path in database.parent.glob(f"{database.name}*"))
    return [word for word in words if word in held.lower()]


def keep_a_digest(app, course):
    user = add_user(app, teaches=[course])
    with app.db.write() as session:
        assert send_digest(app, session, session.get(User, user.id), app.now())
    return user


@pytest.mark.both_databases
def test_it_forgets_the_words_of_a_post_that_the_forum_deleted(app):
    course = polled(app, thread(student(1, "ben", text="0.1"), student(2, **ZORA)))
    keep_a_digest(app, course)
    assert traces(app, "xylophone")
    polled(app, thread(student(1, "ben", text="0.1")))
    assert traces(app, "xylophone") == []


def test_it_mails_no_deleted_words_while_their_thread_waits_to_be_scored_again(app):
    course = polled(app, thread(student(1, "ben", text="0.1"), student(2, **ZORA)))
    with app.db.write() as session:
        ingest.erase_author(session, course.id, "zora-99")
    keep_a_digest(app, course)
    score_job(app, course.id, no_progress)
    assert traces(app, "xylophone") == []


def test_it_forgets_a_deleted_title_in_the_subject_of_a_mail_that_was_sent(app):
    course = polled(app, THREADS[0])
    mail = outbox.Mail(message_id="", recipient="", subject="4 students: Xylophone", created_at=app.now())
    mail.mark_sent(app.now())
    with app.db.write() as session:
        outbox.add_mail(session, mail, [stored_thread(app, course).id])
        ingest.remove_threads(session, course.id, ["1"], app.now())
    score_job(app, course.id, no_progress)
    assert traces(app, "xylophone") == []


@pytest.mark.both_databases
def test_it_erases_quotations_in_older_markup_and_keeps_the_words_around_them(app):
    cooked = '<aside class="quote"><div class="title"><img> zora-99:</div>\n<blockquote>xylophone</blockquote></aside>'
    raw = 'Mine [QUOTE="zora-99, post:1"]my [quote]own[/quote] xylophone[/QUOTE] too'
    quoting = [
        thread(student(1, **ZORA), student(2, "ben", text="[quote]my xylophone[/quote]Why? [quote]")),
        thread(student(3, "cy", text=raw), id=2),
        thread(student(4, "cy", text="[quote=zora-99;17]my xylophone[/quote]How?"), id=3),
        thread(student(5, "cy", text="[quote=ben]Why?[/quote]So."), student(6, "di", text="Hm", html=cooked), id=4),
    ]
    course = load(app, *quoting)
    erase_student(app, course.id, "zora-99", no_progress)
    for _ in range(2):
        assert traces(app, "xylophone", "zora", in_files=True) == []
        texts = [post.text for one in stored(app, course).values() for post in one.posts]
        assert texts == ["", "Why? [quote]", "Mine  too", "How?", "[quote=ben]Why?[/quote]So.", "Hm"]
        load(app, *quoting)


def test_it_never_stores_what_could_name_an_anonymous_writer(app):
    load(app, thread(student(1, None, name="Zora Quux", groups=("quuxers",), user_title="Quuxmaster")))
    assert traces(app, "quux", in_files=True) == []


@pytest.mark.both_databases
def test_it_erases_a_student_for_good(app):
    course = load(app, *THREADS)
    upload = uploads.Upload(
        user_id=keep_a_digest(app, course).id, course_id=course.id, name="a", options={}, created_at=app.now()
    )
    uploads.save_upload(app.db, upload, io.BytesIO(b"my xylophone broke"))
    assert erase_student(app, course.id, "zora-99", no_progress) == 2
    assert traces(app, "xylophone", "zora", "quux", in_files=True) == []
    erased = stored(app, course)

    renamed = [
        replace(one, posts=[replace(post, author="anon1") if post.author == "zora-99" else post for post in one.posts])
        for one in THREADS
    ]
    for read, again in [(load, THREADS), (polled, THREADS), (polled, renamed)]:
        assert stored(app, read(app, *again)) == erased
    load(app, thread(student(9, **ZORA), id=4, title="Xylophone"), replace(THREADS[0], posts=[staff(10)]))
    with app.db.write() as session:
        people.record_roster(session, course, [("zora-99", "Zora Quux", False, [])])
    assert traces(app, "xylophone", "zora", "quux", in_files=True) == []
    assert set(listed(app, course)) == {"2", "3"}


@pytest.mark.parametrize("interrupted", [False, True])
def test_it_finishes_an_erasure_without_the_heavy_queue(app, interrupted):
    course = load(app, *THREADS)
    with app.db.write() as session:
        jobs.reschedule(session, kinds.TRAIN, course.id, None)
        jobs.request(session, kinds.ERASE, authorship.latest_post_by(session, course.id, "zora-99"), app.now())
        if interrupted:
            ingest.erase_author(session, course.id, "zora-99")
    assert not any(kinds.KINDS[kind].heavy for kind in run_due_jobs(app))
    assert traces(app, "xylophone", "zora", "quux", in_files=True) == []


def test_it_finishes_an_interrupted_erasure_when_asked_again(app):
    course = load(app, *THREADS)
    with app.db.write() as session:
        ingest.erase_author(session, course.id, "zora-99")
    assert traces(app, "xylophone")
    erase_student(app, course.id, "zora-99", no_progress)
    assert traces(app, "xylophone", "zora", "quux", in_files=True) == []


@pytest.mark.parametrize(
    ("author", "cause"), [("nobody\udcff", "Nobody with that forum id"), ("ta", "one of the staff")]
)
def test_it_erases_no_stranger_and_none_of_the_staff(app, author, cause):
    course = load(app, *THREADS)
    with pytest.raises(HandraiseError, match=cause):
        erase_student(app, course.id, author, no_progress)
    assert list(stored(app, course).values()) == THREADS


@pytest.mark.both_databases
def test_it_deletes_a_course_with_all_that_it_held_and_leaves_the_others(app):
    other, course = load(app, thread(student(1)), slug="physics"), load(app, *THREADS, slug="music")
    act(app, keep_a_digest(app, course), course, "note", note="Ask about the glockenspiel")
    delete_course(app, course.id, no_progress)
    assert traces(app, "xylophone", "zora", "glockenspiel", "music", in_files=True) == []
    assert listed(app, other) == ["1"]


@pytest.mark.both_databases
def test_it_lets_a_thread_go_once_its_last_post_is_past_the_retention_time(app, clock):
    add_course(app, retention_days=10)
    old = thread(student(1, **ZORA), title="Xylophone")
    active = thread(student(2, "ben"), student(3, "ben", hours=5), id=2)
    course, forever = load(app, old, active), load(app, thread(student(1)), slug="physics")
    keep_a_digest(app, course)
    clock.advance(days=10, hours=-2)
    tidy_job(app, 0, no_progress)
    load(app, old, active)
    assert traces(app, "xylophone", "zora", in_files=True) == []
    assert (stored(app, course), len(stored(app, forever))) == ({"2": active}, 1)


def test_a_pushed_deletion_reaches_a_post_that_is_past_the_retention_time(app):
    old = student(1, **ZORA, hours=-1000)
    course = load(app, thread(old, student(2, "ben")))
    add_course(app, retention_days=30)
    push_threads(app, course.id, [thread(replace(old, deleted=True)), thread(student(3, hours=-1000), id=2)])
    assert {id: [post.deleted for post in one.posts] for id, one in stored(app, course).items()} == {"1": [True, False]}


def test_a_title_goes_only_if_the_erased_student_opened_the_thread_however_it_is_pushed(app):
    course = load(app, THREADS[1])
    erase_student(app, course.id, "zora-99", no_progress)
    push_threads(app, course.id, [thread(student(9, **ZORA), id=2), thread(student(10, **ZORA), id=3)])
    app.now.advance(minutes=1)
    push_threads(app, course.id, [thread(student(11, "ben"), id=3)])
    assert {id: one.title for id, one in stored(app, course).items()} == {"2": "A question", "3": "[removed]"}
