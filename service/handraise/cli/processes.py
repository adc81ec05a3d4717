"""The production processes, besides the web server."""

import logging
import os
import signal
import threading

import click

from handraise.cli.context import check_ready_for_jobs, installation
from handraise.cli.output import say
from handraise_migrations import HEAD
from handraise_models.errors import HandraiseError
from handraise_worker.installation import Installation, open_database
from handraise_worker.jobs.kinds import HEAVY, LIGHT
from handraise_worker.logs import start_logging
from handraise_worker.runners.tick import LIGHT_THREADS, start_ticking
from handraise_worker.settings import read_settings

log = logging.getLogger(__name__)


@click.command()
@click.option("--queue", type=click.Choice([LIGHT, HEAVY]), help="Serve only this queue. By default, both.")
@click.option(
    "--threads", type=click.IntRange(min=1), default=LIGHT_THREADS, show_default=True, help="Light jobs at a time."
)
@click.option("--processes", type=click.IntRange(min=1), default=1, show_default=True, help="Heavy jobs at a time.")
def worker(queue: str | None, threads: int, processes: int) -> None:
    """Run jobs from Redis. Any number of workers may run.

    Polls, digests and mail are light jobs, and run on threads. Training, imports and rescoring are heavy, and each
    runs in a process of its own.
    """
    app = _start()
    check_ready_for_jobs(app)
    if not app.settings.base_url:
        log.warning(
            "HANDRAISE_BASE_URL is not set, so links in mail may lead nowhere", extra={"site": app.settings.site}
        )
    from handraise_worker.runners import celery

    if queue is None:
        celery.keep_heavy_worker_running(app.settings, processes)
    celery.work(app, queue or LIGHT, processes if queue == HEAVY else threads)


@click.command()
def scheduler() -> None:
    """Hand due jobs to the workers, through Redis. Any number of schedulers may run."""
    app = _start()
    from handraise_worker.runners.celery import CeleryRunner

    stopped = threading.Event()
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: stopped.set())
    ticking = start_ticking(app, CeleryRunner(app.settings))
    log.info("scheduler ready")
    stopped.wait()
    ticking.shutdown()


@click.command()
def migrate() -> None:
    """Bring the database up to this release, in one transaction. Running it again changes nothing."""
    db = open_database(read_settings(os.environ))
    click.get_current_context().call_on_close(db.close)
    was_current = db.is_current()
    db.migrate()
    say(f"The database {'was already' if was_current else 'is now'} at version {HEAD}.")


def _start() -> Installation:
    if not read_settings(os.environ).broker_url:
        raise HandraiseError(
            "Set HANDRAISE_BROKER_URL, such as redis://host:6379/0. Without it, `handraise serve` runs the jobs itself."
        )
    start_logging()
    return installation()
