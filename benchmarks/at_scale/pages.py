"""The dashboard and the API over HTTP, from `handraise serve`, on a course of a million posts."""

import os
import random
import re
import subprocess
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from statistics import median, quantiles

import httpx2
import msgspec
from werkzeug.security import generate_password_hash

from benchmarks.at_scale.sites import SLUG, Site, print_growth
from benchmarks.large_course import COHORTS, FORUMS, invented_threads, vocabulary
from benchmarks.measure import HANDRAISE, print_table
from handraise_store import accounts, jobs, members, queue, tokens
from handraise_store.actions import Act
from handraise_store.queue import Sort, View
from handraise_worker.jobs import kinds

_REQUESTS = 60
_SLOW_REQUESTS = 20
_PASSWORD = "a password for benchmarks"


class Visitor:
    """A signed-in member of staff. Each method makes one request, with choices of its own, and returns its seconds."""

    def __init__(self, site: Site, address: str, cohorts: list[str]) -> None:
        self.site, self.draw, self.words = site, random.Random(len(cohorts)), vocabulary()
        self.course = f"/courses/{site.course.id}"
        app, email = site.app, f"benchmark{len(cohorts)}@example.edu"
        with app.db.write() as session:
            self.user = accounts.find_user(session, email) or accounts.add_user(session, email, "", app.now())
            self.user.password_hash = generate_password_hash(_PASSWORD)
            members.join(session, site.course.id, self.user.id, "ta" if cohorts else "lead").cohorts = cohorts
            token = tokens.issue(session, tokens.Purpose.API, self.user.id, app.now())
            rows = queue.ranked_rows(session, members.seats(session, self.user), queue.Filter(), app.now(), limit=2000)
        self.threads = [row.thread for row in rows]
        headers = {"Authorization": f"Bearer {token}"}
        self.http = httpx2.Client(base_url=address, headers=headers, trust_env=False, timeout=60)
        sign_in = {"email": email, "password": _PASSWORD, "csrf_token": self._field("csrf_token", "/sign-in")}
        self._timed("POST", "/sign-in", data=sign_in)
        self.csrf_token = self._field("csrf_token", f"{self.course}/queue")

    def get(self, path: str, **query: object) -> float:
        return self._timed("GET", path, params=query)

    def queue(self, **query: object) -> float:
        return self.get(f"{self.course}/queue", **query)

    def filtered_queue(self) -> float:
        choose = self.draw.choice
        filters = {"forum": choose(["", *FORUMS]), "cohort": choose(["", *COHORTS]), "page": choose([1, 1, 1, 2, 20])}
        return self.queue(view=choose([*View, "handled"]), sort=choose(list(Sort)), **filters)

    def search(self) -> float:
        # As many of the commonest words as of the middling and the rare ones.
        ranks = [int(len(self.words) ** self.draw.random()) - 1 for _ in range(self.draw.randint(1, 3))]
        view = self.draw.choice([View.WAITING, View.BACKLOG, View.ALL])
        return self.queue(view=view, q=" ".join(self.words[rank] for rank in ranks))

    def thread(self) -> float:
        return self.get(f"/threads/{self.draw.choice(self.threads).id}")

    def act(self, kind: Act, *, and_reload: bool = False) -> float:
        """Every action is undone, so the course stays as it was."""
        thread = self.draw.choice(self.threads)
        details = {"assignee": self.user.id, "note": "See lecture 2.", "snooze": "tomorrow"}
        form = {"kind": Act.HANDLED if kind == Act.UNDO else kind, "thread": f"{thread.id}:{thread.row_version}"}
        acting = self._submit("/actions", **form, **details)
        reloading = self.queue()
        undoing = self._submit("/actions/undo", actions=self._field("actions"))
        self.queue()  # Shows the message, which would otherwise ride along in the cookie.
        return undoing if kind == Act.UNDO else acting + reloading * and_reload

    def api_act(self) -> float:
        thread = self.draw.choice(self.threads)
        action = {"thread": thread.external_id, "kind": Act.HANDLED, "version": thread.row_version}
        seconds = self._timed("POST", f"/api/v1/courses/{SLUG}/actions", json=action)
        self._timed("DELETE", f"/api/v1/actions/{self.response.json()['action']}")
        return seconds

    def api_pushes(self) -> Callable[[], float]:
        threads = invented_threads(_REQUESTS + 1, self.site.app.now(), seed=1)

        def push() -> float:
            thread = msgspec.structs.replace(next(threads), id=uuid.uuid4().hex)
            return self._timed("POST", f"/api/v1/courses/{SLUG}/threads", content=msgspec.json.encode([thread]))

        return push

    def _submit(self, path: str, **form: object) -> float:
        return self._timed("POST", path, data=form | {"csrf_token": self.csrf_token})

    def _timed(self, method: str, path: str, **request: object) -> float:
        start = time.perf_counter()
        self.response = self.http.request(method, path, **request)
        seconds = time.perf_counter() - start
        if self.response.status_code != HTTPStatus.SEE_OTHER:  # How a form is answered.
            self.response.raise_for_status()
        return seconds

    def _field(self, name: str, path: str | None = None) -> str:
        if path:
            self.get(path)
        return re.findall(f'name="{name}" value="([^"]+)"', self.response.text)[0]


@contextmanager
def served(site: Site) -> Iterator[str]:
    command, environment = [HANDRAISE, "serve", "--port", "0"], os.environ | site.environment
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.findall(r"http://[\d.:]+", server.stdout.readline())[0]
            _wait_for_jobs(site)
            yield address
            _wait_for_jobs(site)
        finally:
            server.terminate()


def _wait_for_jobs(site: Site) -> None:
    """An import or a push leaves work behind, which is no part of a later timing."""
    while True:
        with site.app.db.read() as session:
            left = [job for kind in (kinds.SCORE, kinds.ALERT) for job in jobs.jobs_of_kind(session, kind)]
        if not any(job.is_pending(site.app.now()) for job in left):
            return
        time.sleep(0.2)


def row(name: str, request: Callable[[], float], target: int | None, count: int = _REQUESTS) -> tuple[object, ...]:
    request()  # The first compiles the page's templates.
    milliseconds = [1000 * request() for _ in range(count)]
    p95 = quantiles(milliseconds, n=20, method="inclusive")[-1]
    verdict = ("", "") if target is None else (target, "met" if p95 <= target else "missed")
    return name, count, f"{median(milliseconds):.0f}", f"{p95:.0f}", *verdict


def rows(lead: Visitor, ta: Visitor) -> Iterator[tuple[object, ...]]:
    yield row("Queue", lead.queue, 50)
    yield row("Queue, any view, sort, filter and page", lead.filtered_queue, 50, 2 * _REQUESTS)
    yield row("The same, for a TA with one cohort", ta.filtered_queue, 50)
    yield row("Queue of all my courses", lambda: lead.get("/queue"), 50)
    for kind in Act:
        yield row(f"Action: {kind}", lambda kind=kind: lead.act(kind), 50, _SLOW_REQUESTS)
    yield row("An action and the queue after it", lambda: lead.act(Act.HANDLED, and_reload=True), None)
    yield row("Search", lead.search, 150)
    yield row("Thread, with its similar threads", lead.thread, 150)
    for period, name in {"week": "last 7 days", "all": "whole course"}.items():
        path = f"{lead.course}/report"
        yield row(
            f"Report, {name}", lambda path=path, period=period: lead.get(path, period=period), 500, _SLOW_REQUESTS
        )
    yield row("Report as CSV, whole course", lambda: lead.get(f"{lead.course}/report.csv", period="all"), None, 3)
    yield row("API: queue", lambda: lead.get(f"/api/v1/courses/{SLUG}/queue"), 50)
    yield row("API: action", lead.api_act, 50)
    # Last, since the server scores what is pushed while it answers.
    yield row("API: push a thread", lead.api_pushes(), None, _SLOW_REQUESTS)


def print_figures(database: str, n_threads: int, small: Site, large: Site) -> None:
    with served(large) as address:
        lead = Visitor(large, address, [])
        with served(small) as small_address:
            of_small = Visitor(small, small_address, [])
            print_growth(f"The queue page, {database}", n_threads, of_small.queue, lead.queue)
        print_table(
            f"{n_threads:,} threads, {database}, in milliseconds",
            ("Request", "Times", "Median", "95th percentile", "Target", ""),
            rows(lead, Visitor(large, address, COHORTS[:1])),
        )
