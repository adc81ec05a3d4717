"""Real processes, broken in every way once. `python -m benchmarks.faults` does it a hundred times."""

import json
import shutil
import sys

import pytest

from tests.support.deployment import Deployment, Production
from tests.support.faults import KILLS, LEASE_SECONDS, PRODUCTION_FAULTS, Trial
from tests.support.postgres import find_programs
from tests.support.unreliable import UnreliableMailbox
from tests.support.waiting import wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Linux's /proc is needed to follow child processes")


@pytest.mark.skipif(not (find_programs() and shutil.which("redis-server")), reason="PostgreSQL or Redis is missing")
def test_it_loses_nothing_in_production(tmp_path):
    with (
        UnreliableMailbox() as mailbox,
        Production(tmp_path, smtp_url=mailbox.url, lease_seconds=LEASE_SECONDS) as deployment,
        Trial(deployment, mailbox, seed=1) as trial,
    ):
        for fault in PRODUCTION_FAULTS:
            trial.strike(fault)
        assert trial.settle() == []
        assert trial.repeats >= 1
        wait_until(deployment.is_healthy, "the health check passes")
        assert all(json.loads(line)["level"] for line in deployment.log_lines())
        assert set(deployment.stop().values()) == {0}
        assert not deployment.is_healthy()


def test_it_loses_nothing_when_the_embedded_server_is_killed(tmp_path):
    with (
        UnreliableMailbox() as mailbox,
        Deployment(tmp_path, smtp_url=mailbox.url, lease_seconds=LEASE_SECONDS) as deployment,
        Trial(deployment, mailbox, seed=2) as trial,
    ):
        for fault in KILLS:
            trial.strike(fault)
        assert trial.settle() == []
        assert trial.repeats >= 1
        assert deployment.is_healthy()
