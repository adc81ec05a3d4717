"""Runs jobs inside the web server's process: light ones on threads, heavy ones in a child process."""

import logging
import multiprocessing
import os
import queue
import signal
import threading
from contextlib import suppress

from handraise_worker.installation import Installation, open_installation
from handraise_worker.jobs.kinds import KINDS
from handraise_worker.jobs.run import run_job
from handraise_worker.logs import start_logging
from handraise_worker.settings import Settings

_LIGHT_THREADS = 16
_CHILD_PROCESSES = 2
_CHILD_NICENESS = 10

log = logging.getLogger(__name__)


class EmbeddedRunner:
    """Its threads and children end with the process. Whatever they were doing is due again when its lease ends."""

    def __init__(self, app: Installation) -> None:
        self._app = app
        self._taken: set[int] = set()
        self._lines: dict[bool, queue.SimpleQueue[int]] = {False: queue.SimpleQueue(), True: queue.SimpleQueue()}
        for heavy in [False] * _LIGHT_THREADS + [True] * _CHILD_PROCESSES:
            threading.Thread(target=self._serve, args=(heavy,), daemon=True).start()

    def submit(self, job_id: int, kind: str) -> None:
        if job_id not in self._taken:
            self._taken.add(job_id)
            self._lines[KINDS[kind].heavy].put(job_id)

    def _serve(self, heavy: bool) -> None:
        while True:
            job_id = self._lines[heavy].get()
            self._taken.discard(job_id)
            try:
                if heavy:
                    self._run_in_child(job_id)
                else:
                    run_job(self._app, job_id)
            except Exception:
                log.exception("a job could not be run", extra={"job_id": job_id})

    def _run_in_child(self, job_id: int) -> None:
        # In a thread, training would hold the interpreter's lock and slow every page.
        child = multiprocessing.get_context("spawn").Process(target=_child, args=(self._app.settings, job_id))
        child.daemon = True
        child.start()
        child.join()


def _child(settings: Settings, job_id: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(AttributeError):
        os.nice(_CHILD_NICENESS)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    start_logging()
    run_job(open_installation(settings), job_id)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
