"""Carries job ids from schedulers to workers through Celery and Redis. The database alone knows what is to be done."""

import logging
import os
import signal
import socket
import ssl
import threading
import time
import warnings
from urllib.parse import parse_qsl, urlsplit

from celery import Celery, signals
from celery.exceptions import CPendingDeprecationWarning
from kombu.exceptions import OperationalError
from redis import RedisError

from handraise_worker.installation import Installation, open_installation
from handraise_worker.jobs.kinds import HEAVY, KINDS
from handraise_worker.runners.children import run_in_child, run_offered
from handraise_worker.runners.tick import RunnerUnavailable
from handraise_worker.settings import Settings

MAX_QUEUED = 10_000
"""While no worker runs, waiting jobs are offered again and again. Past this many messages, offers are dropped."""
_TASK = "handraise.run_job"
_SECONDS_BEFORE_RESTART = 2

log = logging.getLogger(__name__)


class CeleryRunner:
    def __init__(self, settings: Settings) -> None:
        self._celery = _celery(settings)
        self._host = urlsplit(settings.broker_url or "").hostname

    def submit(self, job_id: int, kind: str) -> None:
        queue = KINDS[kind].queue
        try:
            with self._celery.producer_or_acquire() as producer:
                if producer.channel.queue_declare(queue).message_count < MAX_QUEUED:
                    self._celery.send_task(_TASK, (job_id,), queue=queue, producer=producer, retry=False)
        except (OperationalError, RedisError, OSError) as error:
            raise RunnerUnavailable(f"Redis at {self._host} cannot be used: {error}") from error


def work(app: Installation, queue: str, concurrency: int) -> None:
    """Serve one queue until a signal says to stop."""
    celery = _celery(app.settings)

    @celery.task(name=_TASK, shared=False)
    def run(job_id: int) -> None:
        run_offered(app, job_id, in_child=queue == HEAVY)

    def say_ready(**_: object) -> None:
        if queue == HEAVY:
            # Celery would wait for the running jobs, which may take minutes. Another worker will do them again.
            signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
        log.info("worker ready", extra={"queue": queue, "concurrency": concurrency})

    # Each time Redis restarts, Celery advises cancelling the running tasks lest they run twice. Leases see to that.
    warnings.filterwarnings("ignore", category=CPendingDeprecationWarning)
    # With a receiver here, Celery leaves our logging alone.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    signals.worker_ready.connect(say_ready, weak=False)
    worker = celery.Worker(
        hostname=f"{queue}-{os.getpid()}@{socket.gethostname()}",
        queues=[queue],
        pool="threads",
        concurrency=concurrency,
        quiet=True,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    worker.start()
    raise SystemExit(worker.exitcode)


def keep_heavy_worker_running(settings: Settings, concurrency: int) -> None:
    """A Celery worker shares its slots among its queues, so training needs its own not to hold up polls."""

    def supervise() -> None:
        while True:
            status = run_in_child(_work_on_heavy_jobs, settings, concurrency)
            time.sleep(_SECONDS_BEFORE_RESTART)
            log.warning("the heavy worker ended, and is started again", extra={"status": status})

    threading.Thread(target=supervise, daemon=True).start()


def _work_on_heavy_jobs(settings: Settings, concurrency: int) -> None:
    work(open_installation(settings), HEAVY, concurrency)


def _celery(settings: Settings) -> Celery:
    address = urlsplit(settings.broker_url or "")
    url = address._replace(query="").geturl()
    celery = Celery("handraise", broker=url, set_as_current=False)
    celery.conf.update(
        # Without these, another program's CELERY_BROKER_URL would win.
        broker_read_url=url,
        broker_write_url=url,
        task_acks_late=True,
        task_ignore_result=True,
        accept_content=["json"],
        worker_prefetch_multiplier=1,
        worker_enable_prefetch_count_reduction=False,
        worker_enable_remote_control=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_redirect_stdouts=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
        broker_transport_options={
            "global_keyprefix": "handraise:",
            "socket_connect_timeout": 5,
            "socket_timeout": 10,
            "socket_keepalive": True,
            "max_retries": 0,
        },
    )
    if address.scheme == "rediss":
        # Celery's default is to trust any certificate.
        celery.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED, **dict(parse_qsl(address.query))}
    return celery
