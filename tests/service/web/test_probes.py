import pytest
from msgspec.structs import replace
from prometheus_client.parser import text_string_to_metric_families

from handraise.web import create_app
from handraise_store.database import Database
from handraise_worker.jobs import kinds
from tests.support.courses import connect, load, run_due_jobs
from tests.support.threads import staff, student, thread
from tests.support.unreliable import UnreliableForum

BEARER = {"Authorization": "Bearer metrics-token"}


@pytest.fixture
def client(app):
    app.settings = replace(app.settings, metrics_token="metrics-token")
    return create_app(app).test_client()


def test_it_is_live_but_not_ready_without_its_database(app, client, tmp_path):
    assert [client.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 200]
    app.db.close()
    app.db = Database(f"sqlite:///{tmp_path}/no-such-folder/handraise.db")
    assert [client.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
    assert "no-such-folder" not in client.get("/readyz").text


def test_it_shows_metrics_only_for_their_token(app, client):
    for header in ("", "Bearer", "Bearer wrong", "Bearer é", "Basic YTpi"):
        assert client.get("/metrics", headers={"Authorization": header}).status_code == 401
    app.settings = replace(app.settings, metrics_token=None)
    assert client.get("/metrics", headers=BEARER).status_code == 404


@pytest.mark.both_databases
def test_it_measures_poll_age_queue_depth_and_failures(app, client, stated_scores):
    load(app, thread(student(1)), thread(student(2), id=2), thread(student(3), staff(4), id=3))
    with UnreliableForum(key="key") as forum:
        connect(app, forum.url, token="tutor:wrong")
        run_due_jobs(app)
    app.now.advance(seconds=30)
    families = text_string_to_metric_families(client.get("/metrics", headers=BEARER).text)
    values = {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}
    expected = {
        ("handraise_poll_age_seconds", "stats"): 30,
        ("handraise_poll_failures", "stats"): 1,
        ("handraise_threads_waiting", "stats"): 2,
        ("handraise_jobs_waiting", kinds.SYNC): 1,
        ("handraise_jobs_running", kinds.SYNC): 0,
        ("handraise_job_delay_seconds", kinds.SYNC): 28,
        ("handraise_job_failures_total", kinds.SYNC): 1,
        ("handraise_job_failures_total", kinds.TRAIN): 0,
        ("handraise_mail_unsent",): 0,
    }
    assert {key: values[key] for key in expected} == expected
