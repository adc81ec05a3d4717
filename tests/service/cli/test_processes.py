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
