"""Runs jobs inside the web server's process: light ones on threads, heavy ones in a child process."""

import queue
import threading

from handraise_worker.installation import Installation
from handraise_worker.jobs.kinds import HEAVY, KINDS, LIGHT
from handraise_worker.runners.children import run_offered
from handraise_worker.runners.tick import LIGHT_THREADS

_CHILD_PROCESSES = 2


class EmbeddedRunner:
    """Its threads and children end with the process. Whatever they were doing is due again when its lease ends."""

    def __init__(self, app: Installation) -> None:
        self._app = app
        self._waiting: set[int] = set()
        self._queues: dict[str, queue.SimpleQueue[int]] = {LIGHT: queue.SimpleQueue(), HEAVY: queue.SimpleQueue()}
        for name in [LIGHT] * LIGHT_THREADS + [HEAVY] * _CHILD_PROCESSES:
            threading.Thread(target=self._serve, args=(name,), daemon=True).start()

    def submit(self, job_id: int, kind: str) -> None:
        if job_id not in self._waiting:
            self._waiting.add(job_id)
            self._queues[KINDS[kind].queue].put(job_id)

    def _serve(self, name: str) -> None:
        while True:
            job_id = self._queues[name].get()
            self._waiting.discard(job_id)
            run_offered(self._app, job_id, in_child=name == HEAVY)
