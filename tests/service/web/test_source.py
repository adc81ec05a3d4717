from urllib.parse import parse_qs, urlsplit

import pytest
from msgspec.structs import replace
from selectolax.lexbor import LexborHTMLParser

from handraise.demo.local_server import Response
from handraise_store import audit
from handraise_store.connections import Connection
from handraise_worker.forums.registry import CONNECTORS
from tests.support.courses import add_course, add_user, listed, run_due_jobs
from tests.support.forums.reader import SITES
from tests.support.web import signed_in, texts, words

pytestmark = pytest.mark.usefixtures("stated_scores")


class Manager:
    def __init__(self, app, *, slug="stats", name="Prof", admin=True):
        self.app, self.course = app, add_course(app, slug)
        self.client = signed_in(app, add_user(app, name, teaches=[self.course], role="instructor", admin=admin))
        self.url = f"/courses/{self.course.id}/source"

    def look(self):
        return self.client.get(self.url)

    def press(self, action, **fields):
        return self.client.submit(f"{self.url}/{action}", **fields)

    def test(self, site, **fields):
        return self.client.submit(self.url, **{"url": site.course_url, "token": site.token, **fields})

    def save(self, tested):
        return self.press("save", ticket=LexborHTMLParser(tested.text).css_first("[name=ticket]").attrs["value"])

    def connect(self, site):
        self.save(self.test(site))
        run_due_jobs(self.app)

    def poll(self):
        self.press("poll")
        run_due_jobs(self.app)
        return self.look()

    @property
    def connection(self):
        with self.app.db.read() as session:
            return session.get(Connection, self.course.id)


@pytest.fixture
def manager(app):
    return Manager(app)


@pytest.fixture
def site(request):
    with SITES[getattr(request, "param", "discourse")]() as started:
        yield started


@pytest.mark.parametrize("site", CONNECTORS, indirect=True)
def test_it_names_the_platform_and_shows_what_it_found_before_saving(app, manager, site):
    waiting = site.ask(title="<b>Quiz</b> will not load")
    site.reply(site.ask(), "ta")
    tested = manager.test(site)
    assert texts(tested, "form h2") == [f"{CONNECTORS[site.platform].label} answered"]
    assert "ta" in texts(tested, "dd .badge")
    assert "2 threads" in texts(tested, "dd strong") and "<b>Quiz</b> will not load" in words(tested)
    assert manager.connection is None
    saved = manager.save(tested)
    assert saved.request.path == f"/courses/{manager.course.id}/staff"
    run_due_jobs(app)
    assert listed(app, manager.course) == [waiting]
    assert "Connected" in texts(manager.look(), "#connection .badge")
    assert not any(site.token.split(":")[-1] in page.text for page in (tested, saved, manager.look()))


@pytest.mark.parametrize("site", ["openedx"], indirect=True)
def test_it_says_when_it_finds_no_staff_and_what_the_token_cannot_read(manager, site):
    site.reply(site.ask(), "ta")
    site.roles = ["Staff"]
    shown = words(manager.test(site, **{"platform": "openedx", "openedx.staff_roles": "Moderator"}))
    assert "No staff found" in shown and "other cohorts' threads are hidden" in shown


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"token": "prof:wrong-key"}, "refused access"),
        ({"url": "ftp://forum.example.edu"}, "not a web address"),
        ({"url": ""}, "The address is missing"),
        ({"platform": "moodle"}, "A Moodle course's address"),
        ({"platform": "slack"}, "Choose a platform"),
    ],
)
def test_a_failed_test_names_its_cause_and_keeps_the_address_but_not_the_token(manager, site, fields, cause):
    page = manager.test(site, **fields)
    assert page.status_code == 422 and cause in texts(page, "[role=alert]")[0]
    assert f'value="{fields.get("url", site.course_url)}"' in page.text
    assert "wrong-key" not in page.text and "s3cret" not in page.text


def test_a_throttle_cuts_the_sample_short_and_is_obeyed(manager, site):
    for _ in range(3):
        site.ask()
    pause = Response(b"Slow down", 429, {"Retry-After": "900"})
    site.fault = lambda request: pause if "/t/" in request.path else None
    assert "3 threads" in words(manager.test(site))
    assert sum("/t/" in request.path for request in site.requests) == 1


def test_only_a_fresh_test_of_ones_own_can_be_saved(app, manager, site):
    tested, other = manager.test(site), Manager(app, slug="physics", name="Other")
    assert "Test the connection again" in words(other.save(tested))
    assert "Test the connection again" in words(manager.press("save", ticket="damaged é"))
    app.now.advance(hours=2)
    assert "Test the connection again" in words(manager.save(tested))
    assert manager.connection is other.connection is None


def test_it_shows_a_failing_poll_and_recovers_with_a_new_token(manager, site):
    manager.connect(site)
    manager.press("interval", seconds="300")
    site.token = "prof:new-key"
    failing = manager.poll()
    assert texts(failing, "#connection .badge") == ["Failing"]
    assert "1 failure in a row" in words(failing) and "Next attempt In under a minute" in words(failing)
    manager.save(manager.test(site, url="https://ignored.example.edu"))
    assert texts(manager.poll(), "#connection .badge") == ["Connected"]
    assert (manager.connection.url, manager.connection.interval_seconds) == (site.course_url, 300)


def test_a_mass_deletion_waits_for_a_yes(app, manager, site):
    kept, *gone = [site.ask() for _ in range(7)]
    manager.connect(site)
    assert "nothing to confirm" in words(manager.press("accept-deletions"))
    for thread_id in gone:
        site.delete_thread(thread_id)
    assert "Were these 6 threads really deleted?" in words(manager.poll())
    assert len(listed(app, manager.course)) == 7
    manager.press("accept-deletions")
    run_due_jobs(app)
    assert listed(app, manager.course) == [kept]


def test_disconnecting_deletes_the_token_and_keeps_the_threads(app, manager, site):
    asked = site.ask()
    manager.connect(site)
    assert "Connect a live forum" in words(manager.press("disconnect"))
    assert (manager.connection, listed(app, manager.course)) == (None, [asked])
    assert "no live forum" in words(manager.press("poll"))
    with app.db.read() as session:
        actions = [entry.action for entry in session.query(audit.AuditEntry)]
    assert actions == ["connected a discourse forum", "disconnected the forum"]


@pytest.mark.parametrize("site", ["canvas"], indirect=True)
class TestCanvas:
    @pytest.fixture
    def manager(self, app, site):
        key = {"canvas_client_id": "7", "canvas_client_secret": "key-secret"}
        app.settings = replace(app.settings, canvas_url=site.url, **key)
        return Manager(app, admin=False)

    def begin(self, manager, site):
        sent_to = urlsplit(manager.test(site, token="", follow=False).location)
        query = parse_qs(sent_to.query)
        assert (sent_to.path, query["client_id"]) == ("/login/oauth2/auth", ["7"])
        return f"{urlsplit(query['redirect_uri'][0]).path}?state={query['state'][0]}"

    def test_it_signs_in_and_renews_the_token(self, app, manager, site):
        tested = manager.client.get(f"{self.begin(manager, site)}&code=good-code", follow_redirects=True)
        assert "CS 1" in words(tested)
        assert not any(secret in tested.text for secret in (site.token, "key-secret", "good-refresh_token"))
        manager.save(tested)
        site.token, asked = "an-hour-later", site.ask()
        run_due_jobs(app)
        assert listed(app, manager.course) == [asked]
        assert app.vault.open(manager.connection.sealed_secrets) == {
            "token": "an-hour-later",
            "refresh_token": "good-refresh_token",
        }

    def test_it_takes_only_the_state_that_it_sent_and_only_once(self, manager, site):
        callback = self.begin(manager, site)
        assert manager.client.get(f"{callback}é&code=good-code").status_code == 422
        denied = manager.client.get(f"{callback}&error=access_denied", follow_redirects=True)
        assert "did not grant access" in words(denied)
        assert manager.client.get(f"{callback}&code=good-code").status_code == 422
        assert site.requests == []

    def test_only_an_admin_may_paste_a_personal_token(self, manager, site):
        assert "leave the token empty" in words(manager.test(site))
        assert site.requests == []

    def test_the_developer_key_goes_to_no_other_canvas(self, manager, site):
        with SITES["canvas"]() as other:
            assert manager.test(other, token="", follow=False).status_code == 422
            assert other.requests == []
