from datetime import timedelta

import pytest
from msgspec.structs import replace

from handraise.demo.local_server import Response
from handraise_models.progress import no_progress
from handraise_store import courses, jobs, listings, outbox
from handraise_store.connections import Connection, accept_deletions, remove_connection
from handraise_worker.forums.errors import ForumError
from handraise_worker.jobs import kinds
from handraise_worker.jobs.health import FAILURES_BEFORE_MAIL
from handraise_worker.jobs.sync import Paused, sync_course, sync_job
from tests.support.courses import act, add_user, connect, listed, load, run_due_jobs, stored, stored_thread
from tests.support.threads import staff, student, thread
from tests.support.unreliable import UnreliableForum

pytestmark = [pytest.mark.both_databases, pytest.mark.usefixtures("stated_scores")]


class SlowForum(UnreliableForum):
    """Calls `on_request`, with which a test moves its clock or does something in the middle of a sync."""

    def on_request(self, path):
        pass

    def respond(self, request):
        response = super().respond(request)
        self.on_request(request.path)
        return response

    def ask(self, *ids):
        for id in ids:
            self.add_thread(thread(student(id), id=id))

    @property
    def topics_read(self):
        return [int(path[3:-5]) for path in self.paths if path.startswith("/t/")]


@pytest.fixture
def forum(monkeypatch):
    monkeypatch.setattr("handraise_worker.http.BACK_OFF_SECONDS", ())
    with SlowForum(key="key") as server:
        yield server


@pytest.fixture
def course(app, forum):
    return connect(app, forum.url, token="tutor:key")


def poll(app, course, **wait):
    app.now.advance(**wait or {"minutes": 1})
    return sync_job(app, course.id, no_progress)


def connection(app, course):
    with app.db.read() as session:
        return session.get(Connection, course.id)


def subjects(app):
    with app.db.read() as session:
        return [mail.subject for mail in reversed(outbox.latest_mail(session, 100))]


def take_seconds(app, forum, seconds, under="/"):
    forum.on_request = lambda path: path.startswith(under) and app.now.advance(seconds=seconds)


def test_it_polls_a_quiet_forum_with_one_request_and_rescores_only_a_changed_thread(app, forum, course):
    forum.ask(*range(1, 41))
    run_due_jobs(app)
    untouched = stored_thread(app, course, 2).version
    forum.paths.clear()
    assert poll(app, course).next_at == app.now() + timedelta(minutes=1)
    assert forum.paths == ["/latest.json"]
    app.now.advance(seconds=1)
    assert run_due_jobs(app) == [kinds.SYNC]
    forum.add_post("1", staff(100))
    poll(app, course)
    assert (forum.topics_read, len(listed(app, course))) == ([1], 39)
    assert stored_thread(app, course, 2).version == untouched


def test_it_reads_newest_first_and_resumes_a_first_sync(app, forum, course):
    forum.ask(*range(1, 41))
    take_seconds(app, forum, 2, "/t/")
    assert poll(app, course).next_at == app.now()
    assert sorted(map(int, listed(app, course))) == list(range(31, 41))
    with app.db.read() as session:
        assert courses.get_course(session, course.id).known_until is None
    run_due_jobs(app)
    assert forum.topics_read == list(range(40, 0, -1))
    assert connection(app, course).first_read_done


def test_it_gets_on_when_listing_alone_takes_a_whole_turn(app, forum, course):
    forum.ask(1, 2)
    take_seconds(app, forum, 25, "/latest")
    poll(app, course)
    assert sorted(listed(app, course)) == ["1", "2"]


def test_it_follows_a_burst_of_changes_past_the_first_page(app, forum, course):
    forum.ask(*range(1, 41))
    poll(app, course)
    for id in range(1, 36):
        forum.add_post(str(id), staff(100 + id))
    poll(app, course)
    assert sorted(map(int, listed(app, course))) == list(range(36, 41))


def test_it_tells_admins_once_when_polling_breaks_and_once_when_it_recovers(app, forum, course):
    add_user(app, admin=True)
    forum.fail()
    rests = [(poll(app, course).next_at - app.now()).seconds for _ in range(FAILURES_BEFORE_MAIL - 1)]
    assert (rests, subjects(app)) == ([2, 4, 8, 16, 32], [])
    assert "HTTP 500" in connection(app, course).trouble(app.now()).message
    for _ in range(3):
        poll(app, course)
    forum.recover()
    for _ in range(2):
        poll(app, course)
    assert subjects(app) == ["stats: polling has stopped", "stats: polling works again"]
    assert connection(app, course).trouble(app.now()) is None


def test_it_tells_admins_at_once_of_a_rejected_token(app, forum, course):
    add_user(app, admin=True)
    forum.key = "another"
    assert "Check the token" in poll(app, course).error
    assert subjects(app) == ["stats: polling has stopped"]


def test_it_never_looks_quiet_after_an_unforeseen_error(app, forum, course, monkeypatch):
    forum.ask(1)
    monkeypatch.setattr("handraise_worker.jobs.reading.repaired", lambda thread: {}[thread.title])
    run_due_jobs(app)
    assert connection(app, course).error == "An unexpected KeyError. The log has the details."


def test_it_pauses_every_course_of_a_host_for_as_long_as_it_asks(app, forum, course):
    add_user(app, admin=True)
    other = connect(app, forum.category_url("Labs"), token="tutor:key", slug="other")
    forum.answer_with(Response({}, 429, {"Retry-After": "2400"}))
    until = poll(app, course).next_at
    assert until == app.now() + timedelta(minutes=40)
    assert (poll(app, other).next_at, len(forum.paths)) == (until, 1)
    poll(app, course, minutes=40)
    assert (connection(app, course).trouble(app.now()).kind, subjects(app)) == ("late", [])
    poll(app, course, minutes=40)
    assert subjects(app) == ["stats: polling has stopped"]


def test_it_shares_a_hosts_rate_limit_and_finishes_a_poll_that_it_has_begun(app, forum, course, monkeypatch):
    app.settings = replace(app.settings, requests_per_minute=6)
    monkeypatch.setattr("handraise_worker.jobs.pace.sleep", lambda seconds: app.now.advance(seconds=seconds))
    other = connect(app, forum.category_url("Labs"), token="tutor:key", slug="other")
    forum.ask(*range(1, 9))
    times = []
    forum.on_request = lambda path: times.append(app.now())
    poll(app, course)
    assert len(listed(app, course)) == 8
    assert (times[-1] - times[0]).seconds == 10 * (len(times) - 10) > 0
    requests = len(times)
    assert poll(app, other, seconds=1).next_at == times[-1] + timedelta(seconds=10)
    assert len(times) == requests
    assert "/c/" not in "".join(forum.paths)


def test_it_keeps_trying_a_thread_that_fails_while_the_rest_carries_on(app, forum, course):
    forum.ask(1, 2)
    forum.fail(under="/t/1.")
    assert [bool(poll(app, course).error) for _ in range(4)] == [True, True, False, False]
    assert sorted(listed(app, course)) == ["1", "2"]
    assert stored(app, course)["1"].posts[0].unreadable
    forum.recover()
    forum.paths.clear()
    poll(app, course, seconds=1)
    assert forum.topics_read == []
    poll(app, course)
    assert [post.id for post in stored(app, course)["1"].posts if not post.deleted] == ["1"]


def test_it_keeps_the_marks_of_a_thread_that_goes_and_returns(app, forum, course):
    forum.ask(1, 2)
    poll(app, course)
    act(app, add_user(app, teaches=[course]), course, "handled", 1)
    forum.delete_thread("1")
    poll(app, course)
    assert list(stored(app, course)) == ["2"]
    forum.ask(1)
    poll(app, course)
    assert (sorted(stored(app, course)), listed(app, course)) == (["1", "2"], ["2"])


def test_it_finds_an_old_edit_and_deletion_in_one_sweep(app, forum, course):
    forum.ask(*range(1, 41))
    poll(app, course)
    forum.edit_post("1", "1", text="Edited")
    forum.delete_thread("2")
    poll(app, course)
    assert "2" in stored(app, course)
    poll(app, course, hours=1)
    assert (stored(app, course)["1"].posts[0].text, "2" in stored(app, course)) == ("Edited", False)


def test_it_keeps_imported_history_that_the_forum_no_longer_serves(app, forum):
    history = [thread(student(id, text="Last year"), id=id, forum="Stats", url=f"{forum.url}/t/{id}") for id in (8, 9)]
    load(app, *history)
    forum.add_thread(thread(student(1), id=1, forum="Stats"))
    course = connect(app, forum.url, token="tutor:key")
    assert [poll(app, course, hours=2).error for _ in range(2)] == [None, None]
    assert [stored(app, course)[id].posts[0].text for id in ("8", "9")] == ["Last year"] * 2


@pytest.mark.parametrize("status", [403, 404])
def test_a_thread_that_is_listed_but_never_served_waits_until_it_leaves_the_list(app, forum, course, status):
    forum.ask(1, 2)
    forum.answer_with(Response({"errors": ["No"]}, status), under="/t/1.")
    poll(app, course)
    assert listed(app, course) == ["2"]
    assert [poll(app, course).error for _ in range(2)] == [None, None]
    assert sorted(listed(app, course)) == ["1", "2"]
    assert stored(app, course)["1"].posts[0].unreadable
    forum.delete_thread("1")
    poll(app, course)
    assert listed(app, course) == ["2"]


def test_it_pauses_when_many_threads_vanish_until_someone_accepts_it(app, forum, course):
    add_user(app, admin=True)
    forum.ask(*range(1, 11))
    poll(app, course)
    for id in range(1, 7):
        forum.delete_thread(str(id))
    with pytest.raises(Paused):
        sync_course(app, course.id, no_progress)
    assert "paused" in poll(app, course).error
    assert (len(listed(app, course)), connection(app, course).trouble(app.now()).kind) == (10, "paused")
    with app.db.write() as session:
        accept_deletions(session, course.id)
    poll(app, course)
    assert len(listed(app, course)) == 4
    assert subjects(app) == ["stats: polling has stopped", "stats: polling works again"]


def test_it_stays_paused_through_a_long_sweep_and_goes_on_when_the_threads_are_back(app, forum, course):
    add_user(app, admin=True)
    forum.ask(*range(1, 46))
    poll(app, course)
    for id in range(1, 13):
        forum.delete_thread(str(id))
    assert "paused" in poll(app, course, hours=2).error
    take_seconds(app, forum, 25, "/latest")
    assert [bool(poll(app, course).error) for _ in range(2)] == [False, True]
    assert subjects(app) == ["stats: polling has stopped"]
    forum.ask(*range(1, 13))
    take_seconds(app, forum, 0)
    poll(app, course)
    assert (len(listed(app, course)), connection(app, course).trouble(app.now())) == (45, None)


def test_it_does_not_save_a_copy_that_another_sync_has_overtaken(app, forum, course):
    forum.ask(1)

    def overtake(path):
        if path.startswith("/t/"):
            take_seconds(app, forum, 0)
            with app.db.write() as session:
                listings.record_changed(session, course.id, 1, listings.Wanted.CHANGED, [("1", "newer", {})])
            forum.add_post("1", staff(2))

    forum.on_request = overtake
    poll(app, course)
    assert (len(stored(app, course)["1"].posts), listed(app, course)) == (2, [])


def test_it_ends_quietly_when_the_forum_is_disconnected_meanwhile(app, forum, course):
    forum.ask(*range(1, 41))

    def disconnect(path):
        if path.startswith("/t/"):
            with app.db.write() as session:
                remove_connection(session, course.id)

    forum.on_request = disconnect
    run_due_jobs(app)
    with app.db.read() as session:
        job = jobs.find_job(session, kinds.SYNC, course.id)
        assert (job.due_at, job.error, listings.count_listings(session, course.id)) == (None, None, 0)


def test_it_stores_a_token_that_the_connector_renewed(app, forum):
    course = connect(app, forum.url, token="key")
    forum.fail(403)
    forum.on_request = lambda path: forum.recover()
    poll(app, course)
    assert app.vault.open(connection(app, course).sealed_secrets) == {"token": "system:key"}


def test_it_keeps_what_it_read_before_the_forum_went_down(app, forum, course):
    forum.ask(*range(1, 11))
    forum.on_request = lambda path: path == "/t/7.json" and forum.fail()
    with pytest.raises(ForumError):
        sync_course(app, course.id, no_progress)
    assert sorted(map(int, listed(app, course))) == [7, 8, 9, 10]


def test_it_refuses_to_overwrite_another_forums_thread_of_the_same_id(app, forum):
    history = load(app, thread(student(1, hours=-9000, text="Last year"), staff(2, hours=-8999)))
    before = stored(app, history)
    forum.ask(1)
    assert "use a new course" in poll(app, connect(app, forum.url, token="tutor:key")).error
    assert stored(app, history) == before


@pytest.mark.parametrize("exported", [{"title": "Since renamed", "hours": 1 / 60}, {"hours": -8}])
def test_it_takes_over_its_own_export_whatever_the_ids_or_time_zone(app, forum, exported):
    load(app, thread(student("row-1", hours=exported["hours"]), title=exported.get("title", "A question")))
    forum.ask(1)
    course = connect(app, forum.url, token="tutor:key")
    assert poll(app, course).error is None
    assert [post.id for post in stored(app, course)["1"].posts if not post.deleted] == ["1"]
