"""What a small job costs in a large course: rescoring after one post, and starting a command."""

import random
import tempfile
import time
import uuid
from functools import partial
from statistics import median

from benchmarks.at_scale.sites import SLUG, SMALL, Site, print_growth
from benchmarks.measure import HANDRAISE, print_table, run_process
from handraise_models.progress import no_progress
from handraise_models.threads import Post
from handraise_store import members, queue, threads
from handraise_worker.jobs.push import push_threads
from handraise_worker.jobs.score import score_job

_STARTS = 7


def rescoring_seconds(site: Site, draw: random.Random) -> float:
    """From a student's new post in a recent thread to its saved score, flag and row."""
    app, course = site.app, site.course
    with app.db.read() as session:
        recent = queue.ranked_rows(
            session, [members.Seat(course)], queue.Filter(queue.View.ALL), app.now(), limit=SMALL
        )
        (one,) = threads.load_threads(session, course.id, [draw.choice(recent).thread.id], threads.Detail.HTML)
    text = draw.choice(one.thread.posts).text
    one.thread.posts.append(Post(id=uuid.uuid4().hex, author="new", role="student", created_at=app.now(), text=text))
    start = time.perf_counter()
    push_threads(app, course.id, [one.thread])
    score_job(app, course.id, no_progress)
    return time.perf_counter() - start


def command_row(site: Site, target: float, *words: str) -> tuple[str, str, str, str]:
    with tempfile.TemporaryDirectory() as folder:
        # The first run compiles the modules, as installing the package does.
        environment = site.environment | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}
        _, *runs = (run_process([HANDRAISE, *words], environment) for _ in range(1 + _STARTS))
    seconds = median(run.seconds for run in runs)
    return f"handraise {' '.join(words)}", f"{seconds:.2f} s", f"{target} s", "met" if seconds <= target else "missed"


def print_figures(database: str, n_threads: int, small: Site, large: Site) -> None:
    draw = random.Random(0)
    rescorings = (partial(rescoring_seconds, site, draw) for site in (small, large))
    print_growth(f"Rescoring after one post, {database}", n_threads, *rescorings)
    print_table(
        f"Whole commands, {n_threads:,} threads, {database}, median of {_STARTS}",
        ("Command", "Time", "Target", ""),
        [
            command_row(large, 0.2, "--help"),
            command_row(large, 0.7, "queue", SLUG),
            command_row(large, 0.7, "queue", SLUG, "--json"),
        ],
    )
