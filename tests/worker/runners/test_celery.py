import base64
import json
import shutil
import subprocess

import pytest
from msgspec.structs import replace

from handraise_worker.jobs import kinds
from handraise_worker.runners.celery import CeleryRunner
from handraise_worker.runners.tick import RunnerUnavailable
from tests.support.postgres import free_port
from tests.support.redis import Redis

pytestmark = pytest.mark.skipif(not shutil.which("redis-server"), reason="redis-server is not installed")


@pytest.fixture
def redis():
    with Redis() as server:
        yield server


@pytest.fixture
def runner(app, redis):
    return CeleryRunner(replace(app.settings, broker_url=redis.url))


def queued(redis, queue):
    messages = map(json.loads, reversed(redis.client.lrange(f"handraise:{queue}", 0, -1)))
    return [json.loads(base64.b64decode(message["body"]))[0] for message in messages]


def test_it_sends_only_ids_and_keeps_training_apart(redis, runner):
    for job_id, kind in enumerate([kinds.SYNC, kinds.TRAIN, kinds.MAIL]):
        runner.submit(job_id, kind)
    assert (queued(redis, "light"), queued(redis, "heavy")) == ([[0], [2]], [[1]])


def test_it_does_not_fill_redis_while_no_worker_runs(redis, runner, monkeypatch):
    monkeypatch.setattr("handraise_worker.runners.celery.MAX_QUEUED", 3)
    for job_id in range(5):
        runner.submit(job_id, kinds.SYNC)
    assert queued(redis, "light") == [[0], [1], [2]]


def test_it_says_when_redis_is_down_and_goes_on_when_it_is_back(redis, runner):
    runner.submit(1, kinds.SYNC)
    redis.stop()
    for _ in range(2):
        with pytest.raises(RunnerUnavailable, match=r"Redis at 127\.0\.0\.1"):
            runner.submit(2, kinds.SYNC)
    redis.start()
    runner.submit(3, kinds.SYNC)
    assert queued(redis, "light") == [[3]]


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_it_checks_the_certificate_of_redis(app, tmp_path):
    key, certificate, port = tmp_path / "key", tmp_path / "certificate", free_port()
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ["--tls-port", str(port), "--tls-key-file", key, "--tls-cert-file", certificate, "--tls-auth-clients", "no"]
    url = f"rediss://127.0.0.1:{port}"
    with Redis(*tls) as redis:
        with pytest.raises(RunnerUnavailable, match="CERTIFICATE_VERIFY_FAILED"):
            CeleryRunner(replace(app.settings, broker_url=f"{url}/1")).submit(1, kinds.SYNC)
        CeleryRunner(replace(app.settings, broker_url=f"{url}/0?ssl_ca_certs={certificate}")).submit(2, kinds.SYNC)
        assert queued(redis, "light") == [[2]]
