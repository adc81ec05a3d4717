"""Running one job, the same way under either runner."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from pkgutil import resolve_name
from typing import Any

from handraise_models.errors import HandraiseError
from handraise_models.plain import storable
from handraise_models.progress import Progress
from handraise_store import jobs
from handraise_worker.installation import Installation
from handraise_worker.jobs.kinds import ALERT, IMPORT, KINDS, PUSH, REVIEW, SYNC, TIDY, Done, Kind
from handraise_worker.jobs.leases import new_owner, renewing

MAX_ATTEMPTS = 3
"""After this many, a heavy job is given up, and a light one rests whenever its worker has died under it."""
_WORKER_DIED = "Its worker stopped each time, perhaps for lack of memory."
_LOGGED_ONLY_ON_FAILURE = (SYNC, PUSH, ALERT, REVIEW, TIDY)
# Threads that first import NumPy or SciPy at once can each get half a module.
_importing = threading.Lock()
_FIRST_RETRY = timedelta(seconds=2)
_SLOWEST_RETRY = timedelta(minutes=15)

log = logging.getLogger(__name__)


def back_off(failures: int) -> timedelta:
    """Doubles with each failure in a row, up to a limit. We never stop trying."""
    return min(_FIRST_RETRY * (1 << min(failures - 1, 20)), _SLOWEST_RETRY)


def run_job(app: Installation, job_id: int) -> None:
    owner = new_owner()
    with app.db.write() as session:
        job = jobs.begin(session, job_id, owner, app.now(), app.now() + app.lease)
    if job is None:
        return
    latest: dict[str, Any] = {}

    def note(stage: str, done: int, total: int | None) -> None:
        latest.update(stage=stage, done=done, total=total)

    def renew() -> bool:
        with app.db.write() as session:
            return jobs.renew(session, job_id, owner, app.now() + app.lease, dict(latest) or None)

    started = time.monotonic()
    with renewing(renew, app.lease, note) as progress:
        done, retrying = _attempt(app, job, KINDS[job.kind], progress)
    _log(job, done, time.monotonic() - started)
    result, error = (text and storable(text) for text in (done.result, done.error))
    with app.db.write() as session:
        jobs.finish(session, job_id, owner, app.now(), done.next_at, result=result, error=error, retrying=retrying)
        if error or job.interrupted:
            jobs.count_failure(session, job.kind)


def unexpected(error: Exception) -> str:
    """Only the type: the message of an error that nobody foresaw may quote a post."""
    return f"An unexpected {type(error).__name__}. The log has the details."


def _log(job: jobs.Job, done: Done, seconds: float) -> None:
    about = {"job": job.kind, "subject": job.subject, "attempt": job.attempts, "seconds": round(seconds, 3)}
    if done.error:
        # An import's error may quote the file.
        log.warning("job failed", extra=about if job.kind == IMPORT else about | {"error": done.error})
    elif job.kind not in _LOGGED_ONLY_ON_FAILURE:
        log.info("job done", extra=about)


def _attempt(app: Installation, job: jobs.Job, kind: Kind, progress: Progress) -> tuple[Done, bool]:
    """What came of it, and whether the next run is another attempt at the same work."""
    if kind.heavy and job.attempts > MAX_ATTEMPTS:
        cause = _WORKER_DIED if job.interrupted else job.error
        given_up = Done(error=f"Gave up after {MAX_ATTEMPTS} attempts. {cause}")
        return replace(given_up, next_at=app.now() + kind.after_giving_up if kind.after_giving_up else None), False
    if job.interrupted and job.attempts > MAX_ATTEMPTS:
        return Done(app.now() + back_off(job.attempts - MAX_ATTEMPTS), error=_WORKER_DIED), True
    try:
        with _importing:
            function: Callable[[Installation, int, Progress], Done] = resolve_name(kind.function)
        return function(app, job.subject, progress), False
    except HandraiseError as error:
        message = str(error)
    except Exception as error:
        log.exception("job crashed", extra={"job": job.kind, "subject": job.subject})
        message = unexpected(error)
    return Done(app.now() + back_off(job.attempts), error=message), True
