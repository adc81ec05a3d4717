import os
import shutil
from datetime import timedelta

import pytest
from hypothesis import HealthCheck, settings
from msgspec.structs import replace

from handraise_store.database import Database
from handraise_worker.installation import Installation
from handraise_worker.settings import PREFIX, Settings
from tests.support.courses import Clock, StatedScores
from tests.support.postgres import Postgres, find_programs
from tests.support.smtp import Mailbox
from tests.support.threads import NOON

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _no_real_installation(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(PREFIX)]:
            patch.delenv(name)
        patch.setenv("HANDRAISE_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("HANDRAISE_STORY_CACHE", str(tmp_path_factory.mktemp("parses")))
        yield


def pytest_make_parametrize_id(val, argname):
    # A gzip or zip holds the time it was made, and each test process must give a test the same name.
    return argname if isinstance(val, bytes) else None


def pytest_sessionfinish(session):
    """With NO_SKIPS set, as in CI, only an absent ../shared may excuse a test."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("NO_SKIPS") and reporter:
        unexcused = [skip for skip in reporter.stats.get("skipped", []) if "../shared" not in skip.longrepr[2]]
        if unexcused:
            reporter.write_line(f"\n{len(unexcused)} tests were skipped for want of a program.", red=True)
            session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def postgres():
    if not find_programs():
        pytest.skip("PostgreSQL's initdb is not installed")
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def _postgres_template(postgres):
    name = postgres.create_database()
    _migrate(postgres.url(name))
    return name


@pytest.fixture(scope="session")
def _sqlite_template(tmp_path_factory):
    path = tmp_path_factory.mktemp("template") / "handraise.db"
    _migrate(f"sqlite:///{path}")
    return path


def _migrate(url):
    db = Database(url)
    db.migrate()
    db.close()


@pytest.fixture
def database_kind():
    return "sqlite"


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("both_databases") and "database_kind" in metafunc.fixturenames:
        metafunc.parametrize("database_kind", ["sqlite", "postgresql"])


@pytest.fixture
def database_url(request, database_kind, tmp_path):
    """An empty, migrated database: SQLite, or each kind in turn for a test marked `both_databases`."""
    if database_kind == "sqlite":
        return f"sqlite:///{shutil.copy(request.getfixturevalue('_sqlite_template'), tmp_path)}"
    server = request.getfixturevalue("postgres")
    return server.url(server.create_database(request.getfixturevalue("_postgres_template")))


@pytest.fixture
def clock():
    return Clock(NOON + timedelta(hours=6))


@pytest.fixture
def app(database_url, clock, tmp_path):
    chosen = Settings(
        home=str(tmp_path), database_url=database_url, secret_key="a key for tests only", private_hosts="127.0.0.1"
    )
    installation = Installation(chosen, Database(database_url), clock)
    yield installation
    installation.db.close()


@pytest.fixture
def mailbox(app):
    with Mailbox() as server:
        app.settings = replace(app.settings, smtp_url=server.url)
        yield server


@pytest.fixture
def stated_scores(monkeypatch):
    monkeypatch.setattr("handraise_worker.jobs.score.ranker_of", lambda app, model_id: StatedScores())
