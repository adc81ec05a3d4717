"""The tick: claim due jobs, commit, and only then hand their ids to a runner."""

import logging
from datetime import UTC, timedelta
from typing import Protocol

from apscheduler.schedulers.background import BackgroundScheduler

from handraise_models.errors import HandraiseError
from handraise_store import jobs
from handraise_store.database import DatabaseUnavailable
from handraise_worker.installation import Installation
from handraise_worker.jobs.kinds import KINDS, WHOLE_INSTALLATION

TICK = timedelta(seconds=0.5)
LIGHT_THREADS = 24

log = logging.getLogger(__name__)


class RunnerUnavailable(HandraiseError):
    pass


class Runner(Protocol):
    def submit(self, job_id: int, kind: str) -> None:
        """Have `run_job` called with this id. If that never happens, a later tick offers the job again."""


def tick(app: Installation, runner: Runner) -> None:
    now = app.now()
    with app.db.read() as session:
        job_ids = jobs.next_in_line(session, now, list(KINDS), app.settings.jobs_per_host)
    if not job_ids:
        return
    with app.db.write() as session:
        offered = jobs.offer(session, job_ids, now, app.lease)
    for job_id, kind in offered:
        runner.submit(job_id, kind)


def ensure_always_on(app: Installation) -> None:
    with app.db.write() as session:
        for name, kind in KINDS.items():
            if kind.always_on:
                jobs.ensure(session, name, WHOLE_INSTALLATION, app.now())


def start_ticking(app: Installation, runner: Runner) -> BackgroundScheduler:
    ensure_always_on(app)
    last_error = None

    def tick_or_wait() -> None:
        nonlocal last_error
        try:
            tick(app, runner)
            last_error = None
        except (DatabaseUnavailable, RunnerUnavailable) as error:
            if str(error) != last_error:
                last_error = str(error)
                log.warning("jobs cannot be handed out", extra={"error": last_error})

    scheduler = BackgroundScheduler(timezone=UTC)
    # By default APScheduler drops a run that is a second late, which on a busy machine could be every run.
    scheduler.add_job(tick_or_wait, "interval", seconds=TICK.total_seconds(), misfire_grace_time=None, coalesce=True)
    scheduler.start()
    return scheduler
