"""An installation that holds one invented course, on either database. Building a large one takes minutes."""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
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
from tests.support.postgres import Postgres

SLUG = "invented"
SMALL = 1_000
DATABASES = {"sqlite": "SQLite", "postgresql": "PostgreSQL"}
_TURNS = 50
_RATIO_TARGET = 1.5


@dataclass(frozen=True)
class Site:
    app: Installation
    course: courses.Course
    environment: dict[str, str]


def parse_options(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--threads", type=int, default=100_000, help="the large course's, of 10 posts each")
    parser.add_argument("--database", choices=DATABASES, help="only this one")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the SQLite courses here for the next run")
    parser.add_argument("--postgres", metavar="URL", help="keep the PostgreSQL courses on this server")
    return parser.parse_args()


def small_and_large(options: argparse.Namespace) -> Iterator[tuple[str, Site, Site]]:
    for kind in [options.database] if options.database else DATABASES:
        with ExitStack() as stack:
            folder = options.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
            server = None
            if kind == "postgresql":
                server = options.postgres or stack.enter_context(Postgres(durable=True)).url("postgres")
            small, large = (stack.enter_context(_site(size, folder, server)) for size in (SMALL, options.threads))
            yield DATABASES[kind], small, large


def print_growth(title: str, threads: int, on_small: Callable[[], float], on_large: Callable[[], float]) -> None:
    """Each call returns its seconds. Taking turns gives both the same share of whatever else the machine does."""
    few, many = map(median, zip(*((on_small(), on_large()) for _ in range(_TURNS)), strict=True))
    verdict = "met" if many / few <= _RATIO_TARGET else "missed"
    print_table(
        f"{title}, median of {_TURNS}",
        (f"{SMALL:,} threads", f"{threads:,} threads", "Ratio", "Target", ""),
        [(f"{few * 1000:.1f} ms", f"{many * 1000:.1f} ms", f"{many / few:.2f}x", f"{_RATIO_TARGET}x", verdict)],
    )


@contextmanager
def _site(threads: int, folder: Path, server: str | None) -> Iterator[Site]:
    name = f"invented_{threads}"
    environment = {
        "HANDRAISE_HOME": str(folder / name),
        "HANDRAISE_DATABASE_URL": make_url(server).set(database=name).render_as_string(False) if server else "",
        "HANDRAISE_SECRET_KEY": "a key for benchmarks only",
        "HANDRAISE_BROKER_URL": "",
        "HANDRAISE_BASE_URL": "",
        "HANDRAISE_SMTP_URL": "",
    }
    if server:
        with suppress(psycopg2.errors.DuplicateDatabase):
            _execute(server, f"CREATE DATABASE {name}")
    app = open_installation(read_settings(environment))
    with closing(app.db):
        if not _is_built(app):
            print(f"Importing {threads:,} threads...", file=sys.stderr)
            import_threads(app, SLUG, invented_threads(threads, app.now()), no_progress)
            if server:
                # Autovacuum does this within a minute or two, and would do it during the timings.
                _execute(environment["HANDRAISE_DATABASE_URL"], "VACUUM ANALYZE")
            with app.db.write() as session:
                courses.named_course(session, SLUG).invented = True
        with app.db.read() as session:
            course = courses.named_course(session, SLUG)
        yield Site(app, course, environment)


def _is_built(app: Installation) -> bool:
    """The course is marked as invented last of all."""
    with app.db.read() as session:
        return any(course.invented for course in courses.all_courses(session))


def _execute(url: str, statement: str) -> None:
    with closing(psycopg2.connect(url)) as connection:
        connection.autocommit = True
        connection.cursor().execute(statement)
