"""An installation that holds one invented course, on either database. Building a large one takes minutes."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from statistics import median

import psycopg2
from sqlalchemy import make_url

from benchmarks.large_course import invented_threads
from benchmarks.measure import print_table
from handraise_models.progress import no_progress
from handraise_store import courses
from handraise_worker.installation import Installation, open_installation
from handraise_worker.jobs.import_file import import_threads
from handraise_worker.settings import read_settings

SLUG = "invented"
SMALL = 1_000
_TURNS = 50
_RATIO_TARGET = 1.5


@dataclass(frozen=True)
class Site:
    app: Installation
    course: courses.Course
    environment: dict[str, str]


def print_growth(title: str, threads: int, on_small: Callable[[], float], on_large: Callable[[], float]) -> None:
    """Each call returns its seconds. Taking turns gives both the same share of whatever else the machine does."""
    few, many = map(median, zip(*((on_small(), on_large()) for _ in range(_TURNS)), strict=True))
    verdict = "met" if many / few <= _RATIO_TARGET else "missed"
    print_table(
        f"{title}, median of {_TURNS}",
        (f"{SMALL:,} threads", f"{threads:,} threads", "Ratio", "Target", ""),
        [(f"{few * 1000:.1f} ms", f"{many * 1000:.1f} ms", f"{many / few:.2f}x", f"{_RATIO_TARGET}x", verdict)],
    )


def environment_of(threads: int, folder: Path, server: str | None) -> dict[str, str]:
    name = f"invented_{threads}"
    return {
        "HANDRAISE_HOME": str(folder / ("postgresql" if server else "sqlite") / name),
        "HANDRAISE_DATABASE_URL": make_url(server).set(database=name).render_as_string(False) if server else "",
        "HANDRAISE_SECRET_KEY": "a key for benchmarks only",
        "HANDRAISE_BROKER_URL": "",
        "HANDRAISE_BASE_URL": "",
        "HANDRAISE_SMTP_URL": "",
    }


def build_all(sizes: Sequence[int], folder: Path, servers: Iterable[str | None]) -> None:
    """Side by side, since nothing is being timed yet."""
    with ProcessPoolExecutor() as pool:
        for building in [pool.submit(_build, size, folder, server) for size, server in product(sizes, servers)]:
            building.result()


@contextmanager
def opened(environment: dict[str, str]) -> Iterator[Site]:
    app = open_installation(read_settings(environment))
    with closing(app.db):
        with app.db.read() as session:
            course = courses.named_course(session, SLUG)
        yield Site(app, course, environment)


def _build(threads: int, folder: Path, server: str | None) -> None:
    environment = environment_of(threads, folder, server)
    url = environment["HANDRAISE_DATABASE_URL"]
    if server:
        with suppress(psycopg2.errors.DuplicateDatabase):
            _execute(server, f"CREATE DATABASE {make_url(url).database}")
    app = open_installation(read_settings(environment))
    with closing(app.db):
        if _is_built(app):
            return
        print(f"Importing {threads:,} threads...", file=sys.stderr)
        import_threads(app, SLUG, invented_threads(threads, app.now()), no_progress)
        if server:
            # Autovacuum does this within a minute or two, and would do it during the timings.
            _execute(url, "VACUUM ANALYZE")
        with app.db.write() as session:
            courses.named_course(session, SLUG).invented = True


def _is_built(app: Installation) -> bool:
    """The course is marked as invented last of all."""
    with app.db.read() as session:
        return any(course.invented for course in courses.all_courses(session))


def _execute(url: str, statement: str) -> None:
    with closing(psycopg2.connect(url)) as connection:
        connection.autocommit = True
        connection.cursor().execute(statement)
