"""Child processes that end when their parent does, however it ends."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress

from handraise_store import jobs
from handraise_store.database import DatabaseUnavailable
from handraise_worker.installation import Installation, open_installation
from handraise_worker.jobs.run import run_job
from handraise_worker.logs import start_logging
from handraise_worker.settings import Settings

_NICENESS = 10

log = logging.getLogger(__name__)


def run_offered(app: Installation, job_id: int, *, in_child: bool) -> None:
    """Run a job for a runner. Nothing is raised: whatever went wrong, the job is due again when its lease ends."""
    try:
        if not in_child:
            run_job(app, job_id)
            return
        with app.db.read() as session:
            if not jobs.can_begin(session, job_id, app.now()):
                return
        # In a thread, training would hold the interpreter's lock, and take everything with it if memory ran out.
        if status := run_in_child(_run_heavy_job, app.settings, job_id):
            log.warning("a job's process died", extra={"job_id": job_id, "status": status})
    except DatabaseUnavailable as error:
        log.warning("a job was put off", extra={"job_id": job_id, "error": str(error)})
    except Exception:
        log.exception("a job could not be run", extra={"job_id": job_id})


def run_in_child(function: Callable[..., None], *arguments: object) -> int | None:
    """Waits for the child, and returns its exit status."""
    child = multiprocessing.get_context("spawn").Process(target=_child, args=(function, arguments), daemon=True)
    child.start()
    child.join()
    return child.exitcode


def _run_heavy_job(settings: Settings, job_id: int) -> None:
    with suppress(AttributeError):
        os.nice(_NICENESS)
    run_offered(open_installation(settings), job_id, in_child=False)


def _child(function: Callable[..., None], arguments: tuple[object, ...]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # A daemon may have no children, lest they outlive it. Ours watch their parent.
    multiprocessing.current_process().daemon = False
    threading.Thread(target=_end_with_parent, daemon=True).start()
    start_logging()
    try:
        function(*arguments)
    except Exception:
        log.exception("a child process failed")
        raise SystemExit(1) from None


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
