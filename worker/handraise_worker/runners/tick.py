"""The tick: claim due jobs, commit, and only then hand their ids to a runner."""

import logging
from datetime import UTC, timedelta
from typing import Protocol

from apscheduler.schedulers.background import BackgroundScheduler

from handraise_store import jobs
from handraise_store.database import DatabaseUnavailable
from handraise_worker.installation import Installation
from handraise_worker.jobs.kinds import KINDS, WHOLE_INSTALLATION

TICK = timedelta(seconds=0.5)

log = logging.getLogger(__name__)


class Runner(Protocol):
    def submit(self, job_id: int, kind: str) -> None:
        """Have `run_job` called with this id. If that never happens, a later tick offers the job again."""


def tick(app: Installation, runner: Runner) -> None:
    now = app.now()
    with app.db.read() as session:
        if not jobs.anything_to_offer(session, now):
            return
    with app.db.write() as session:
        offered = jobs.offer_due_jobs(session, now, app.lease)
    for job_id, kind in offered:
        runner.submit(job_id, kind)


def start_ticking(app: Installation, runner: Runner) -> BackgroundScheduler:
    with app.db.write() as session:
        for name, kind in KINDS.items():
            if kind.always_on:
                jobs.ensure(session, name, WHOLE_INSTALLATION, app.now())

    def tick_or_wait() -> None:
        try:
            tick(app, runner)
        except DatabaseUnavailable as error:
            log.warning("tick skipped", extra={"error": str(error)})

    scheduler = BackgroundScheduler(timezone=UTC)
    # By default APScheduler drops a run that is a second late, which on a busy machine could be every run.
    scheduler.add_job(tick_or_wait, "interval", seconds=TICK.total_seconds(), misfire_grace_time=None, coalesce=True)
    scheduler.start()
    return scheduler
