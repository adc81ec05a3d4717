"""The same promises, end to end: each platform's local server, through the sync job, to the queue."""

import pytest

from handraise_models.progress import no_progress
from handraise_worker.forums.errors import AuthError, ForumError, Throttled
from handraise_worker.jobs.sync import sync_course
from tests.support.courses import connect, listed, stored


class Synced:
    def __init__(self, app, site):
        self.app = app
        self.course = connect(app, site.course_url, platform=site.platform, token=site.token)

    def poll(self, **wait):
        """Poll a minute later, or after `wait`, and return the ids in the queue."""
        self.app.now.advance(**wait or {"minutes": 1})
        self.last = sync_course(self.app, self.course.id, no_progress)
        return self.queue

    def sweep(self):
        return self.poll(hours=2)

    @property
    def queue(self):
        return set(listed(self.app, self.course))

    def thread(self, thread_id):
        return stored(self.app, self.course)[thread_id]


@pytest.fixture
def synced(app, site, stated_scores, monkeypatch):
    monkeypatch.setattr("handraise_worker.http.BACK_OFF_SECONDS", (0, 0))
    return Synced(app, site)


def test_the_queue_follows_replies_across_pages_and_pins(site, synced):
    pinned, old = site.ask("prof", pinned=True), site.ask()
    answer = site.reply(old, "ta")
    others = {site.ask("ben") for _ in range(31)}
    assert synced.poll() == others
    assert synced.thread(pinned).pinned
    assert (synced.poll(), synced.last.read) == (others, 0)
    follow_up = site.reply(old, "ana", to=answer)
    assert (synced.poll(), synced.last.read) == (others | {old}, 1)
    site.reply(old, "prof", to=follow_up)
    assert synced.poll() == others


def test_the_store_follows_edits_moves_and_deletions(site, synced):
    first, second, third = site.ask(), site.ask(), site.ask()
    answer, remark = site.reply(first, "ta"), site.reply(second, "ben")
    assert synced.poll() == {second, third}
    site.edit_post(second, remark, text="On second thoughts")
    synced.sweep()
    assert synced.thread(second).posts[-1].text == "On second thoughts"
    site.move_post(second, remark, third)
    site.delete_post(first, answer)
    site.delete_thread(second)
    assert synced.sweep() == {first, third}
    assert synced.thread(third).posts[-1].id == remark


def test_no_failure_empties_the_queue(site, synced):
    asked = {site.ask(), site.ask()}
    synced.poll()
    failures = [
        (site.outage, ForumError),
        (lambda: site.outage(404), ForumError),
        (lambda: site.outage(200), ForumError),
        (site.garbage, ForumError),
        (site.expire_token, AuthError),
        (lambda: site.throttle(900), Throttled),
    ]
    for start, error in failures:
        start()
        with pytest.raises(error):
            synced.poll()
        assert synced.queue == asked
        site.recover()
    asked.add(site.ask())
    assert synced.sweep() == asked


def test_a_malformed_reply_waits_until_it_is_mended(site, synced):
    asked = site.ask()
    site.reply(asked, "ta")
    site.malformed.add(site.reply(asked, "prof"))
    assert synced.poll() == {asked}
    site.malformed.clear()
    assert synced.sweep() == set()


def test_staff_stay_staff_while_the_roster_cannot_be_read(site, synced):
    site.reply(site.ask(), "ta")
    assert synced.poll() == set()
    site.forbidden = ("/users", "core_enrol_get_enrolled_users")
    assert synced.sweep() == set()


@pytest.mark.parametrize("site", ["moodle"], indirect=True)
def test_a_deletion_is_noticed_although_no_listing_is_ever_complete(site, synced):
    kept, deleted, hidden = site.ask(), site.ask(), site.ask()
    assert synced.poll() == {kept, deleted, hidden}
    site.hidden = [hidden]
    site.delete_thread(deleted)
    synced.sweep()
    assert synced.sweep() == {kept, hidden}
