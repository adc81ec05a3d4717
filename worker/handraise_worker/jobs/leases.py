"""Holding a lease for as long as some work runs. A process that dies stops renewing, and the work is free again."""

import os
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from handraise_models.errors import HandraiseError
from handraise_models.progress import Progress
from handraise_store import courses
from handraise_store.database import DatabaseUnavailable
from handraise_worker.installation import Installation

BUSY_RETRY = timedelta(seconds=3)
"""When a job that found its course busy runs again."""
_RENEWALS_PER_LEASE = 10
_SECONDS_BETWEEN_TRIES = 0.25


class LeaseLost(HandraiseError):
    def __init__(self) -> None:
        super().__init__("This work was held up for so long that another process took it over. Run it again.")


class CourseBusy(HandraiseError):
    def __init__(self) -> None:
        super().__init__("Another sync or import of this course is running.")


def new_owner() -> str:
    """It starts with the machine and the process, for whoever has to find a job that hangs."""
    return f"{socket.gethostname()}:{os.getpid()}:{uuid.uuid4().hex}"


@contextmanager
def renewing(renew: Callable[[], bool], lease: timedelta, progress: Progress) -> Iterator[Progress]:
    """Renew in the background. The progress callback that this yields stops the work once the lease is lost."""
    ended, lost = threading.Event(), threading.Event()

    def keep_renewing() -> None:
        while not ended.wait(lease.total_seconds() / _RENEWALS_PER_LEASE):
            with suppress(DatabaseUnavailable):
                if not renew():
                    lost.set()
                    return

    def guarded(stage: str, done: int, total: int | None) -> None:
        if lost.is_set():
            raise LeaseLost
        progress(stage, done, total)

    renewer = threading.Thread(target=keep_renewing, daemon=True)
    renewer.start()
    try:
        yield guarded
    finally:
        ended.set()
        renewer.join()


@contextmanager
def course_lease(app: Installation, course_id: int, progress: Progress, *, wait: bool) -> Iterator[Progress]:
    """Only one sync or import writes a course's posts, and judges their flags, at a time."""
    owner = new_owner()

    def hold() -> bool:
        with app.db.write() as session:
            now = app.now()
            return courses.hold_lease(session, course_id, owner, now, now + app.lease)

    while not hold():
        with app.db.read() as session:
            courses.get_course(session, course_id)
        if not wait:
            raise CourseBusy
        progress("Waiting for another sync or import of this course", 0, None)
        time.sleep(_SECONDS_BETWEEN_TRIES)
    try:
        with renewing(hold, app.lease, progress) as guarded:
            yield guarded
    finally:
        with suppress(DatabaseUnavailable), app.db.write() as session:
            courses.release_lease(session, course_id, owner)
