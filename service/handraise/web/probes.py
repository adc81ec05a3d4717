"""What a load balancer and a monitoring system ask."""

import hmac
import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from http import HTTPStatus

from flask import Blueprint, Response, request
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from handraise.web import current
from handraise.web.access import public
from handraise_models.errors import HandraiseError
from handraise_store.metrics import Metrics, measure
from handraise_worker.jobs.kinds import KINDS

bp = Blueprint("probes", __name__)
log = logging.getLogger(__name__)


@bp.get("/healthz")
@public
def live() -> Response:
    """Asks nothing of the database: restarting this process would not bring that back."""
    return _plain("ok")


@bp.get("/readyz")
@public
def ready() -> Response:
    """Pages need the database alone, so Redis and the forums are left to the metrics."""
    try:
        if current.app().db.is_current():
            return _plain("ok")
    except HandraiseError as error:
        log.warning("not ready", extra={"error": str(error)})
    return _plain("The database is unreachable, or at another version.", HTTPStatus.SERVICE_UNAVAILABLE)


@bp.get("/metrics")
@public
def metrics() -> Response:
    """They name every course, so they need their own token."""
    token, given = current.app().settings.metrics_token, request.authorization
    if not token:
        return _plain("Set HANDRAISE_METRICS_TOKEN to turn metrics on.", HTTPStatus.NOT_FOUND)
    if not (given and hmac.compare_digest((given.token or "").encode(), token.encode())):
        return _plain("Send the metrics token as `Authorization: Bearer TOKEN`.", HTTPStatus.UNAUTHORIZED)
    with current.app().db.read() as session:
        measured = measure(session, current.now())
    return Response(generate_latest(_Families(measured)), content_type=CONTENT_TYPE_PLAIN_0_0_4)


@dataclass
class _Families(Collector):
    measured: Metrics

    def collect(self) -> Iterator[Metric]:
        it = self.measured
        for name, about, values in (
            ("poll_age_seconds", "Time since the last poll that succeeded.", it.poll_age_seconds),
            ("poll_failures", "Polls that have failed in a row.", it.poll_failures),
            ("threads_waiting", "Threads in the queue, without the backlog.", it.threads_waiting),
            ("threads_flagged", "Flagged threads in the queue.", it.threads_flagged),
        ):
            yield _family(GaugeMetricFamily, name, about, "course", values)
        for family, name, about, values in (
            (GaugeMetricFamily, "jobs_waiting", "Due jobs that no worker has begun.", it.jobs_waiting),
            (GaugeMetricFamily, "jobs_running", "Jobs that a worker holds.", it.jobs_running),
            (GaugeMetricFamily, "job_delay_seconds", "The longest wait for a worker.", it.job_delay_seconds),
            (CounterMetricFamily, "job_failures", "Runs that failed or were cut off.", it.job_failures),
        ):
            yield _family(family, name, about, "kind", {kind: values.get(kind, 0) for kind in KINDS})
        yield GaugeMetricFamily("handraise_mail_unsent", "Mail that the mail server has not taken.", it.mail_unsent)
        yield GaugeMetricFamily("handraise_mail_refused", "Mail for a mailbox that does not exist.", it.mail_refused)


def _family(
    kind: type[GaugeMetricFamily | CounterMetricFamily], name: str, about: str, label: str, values: Mapping[str, float]
) -> Metric:
    family = kind(f"handraise_{name}", about, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


def _plain(text: str, status: HTTPStatus = HTTPStatus.OK) -> Response:
    return Response(f"{text}\n", status, mimetype="text/plain")
