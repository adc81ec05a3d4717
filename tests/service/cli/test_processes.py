from contextlib import closing

import psycopg2
import pytest
from sqlalchemy import text

from tests.support.commands import refusal, run

BROKER = {"HANDRAISE_BROKER_URL": "redis://127.0.0.1:1"}


@pytest.fixture(autouse=True)
def _leave_logging_alone(monkeypatch):
    monkeypatch.setattr("handraise.cli.processes.start_logging", lambda: None)


def test_it_migrates_once(postgres):
    url = postgres.url(postgres.create_database())
    assert "is now at version" in run("migrate", HANDRAISE_DATABASE_URL=url).stdout
    assert "was already at version" in run("migrate", HANDRAISE_DATABASE_URL=url).stdout


@pytest.mark.both_databases
def test_it_refuses_a_database_newer_than_the_code(app, database_url):
    with app.db.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    for command in ("migrate", "worker", "scheduler"):
        assert "Upgrade handraise" in refusal(run(command, HANDRAISE_DATABASE_URL=database_url, **BROKER))


@pytest.mark.parametrize("database_kind", ["postgresql"])
def test_it_names_the_setting_that_a_process_lacks(database_url):
    assert "Set HANDRAISE_BROKER_URL" in refusal(run("scheduler", HANDRAISE_DATABASE_URL=database_url))
    assert "Set HANDRAISE_SECRET_KEY" in refusal(run("worker", HANDRAISE_DATABASE_URL=database_url, **BROKER))


@pytest.mark.parametrize("command", [["worker"], ["serve", "--port", 0]])
def test_it_does_not_start_without_its_starter_model(command, tmp_path):
    assert "absent.model" in refusal(run(*command, HANDRAISE_STARTER=str(tmp_path / "absent.model"), **BROKER))


def test_it_says_what_is_wrong_with_a_new_database(postgres):
    def refused(url):
        return refusal(run("migrate", HANDRAISE_DATABASE_URL=url))

    url = postgres.url(postgres.create_database())
    with closing(psycopg2.connect(url)) as connection:
        connection.cursor().execute("CREATE ROLE guest LOGIN; REVOKE CREATE ON SCHEMA public FROM PUBLIC; COMMIT")
    assert "permission denied for schema public" in refused(url.replace("handraise@", "guest@"))
    assert "read-only transaction" in refused(f"{url}?options=-cdefault_transaction_read_only%3Don")
    assert 'invalid connection option "ssl"' in refused(f"{url}?ssl=true")
    assert "encoding is LATIN1" in refused(postgres.url(postgres.create_database("template0 ENCODING LATIN1")))
