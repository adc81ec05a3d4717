"""Each format through `handraise import`, scoring included, at one size and at ten times that size.

The input is the demo's invented course, repeated under new ids. Run: python -m benchmarks.imports
"""

import argparse
import resource
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count
from multiprocessing import get_context
from pathlib import Path

from msgspec.structs import replace

from benchmarks.measure import HANDRAISE, SHARED, Run, print_table, run_process
from handraise.demo.course import InventedCourse
from handraise_models.threads import Thread
from tests.support.exports import WRITERS

GROWTH = 10
MOST_GROWTH = 12
LEAST_POSTS_A_SECOND = 2_000
REAL_ARCHIVE, REAL_POSTS = SHARED / "data/forums/raw/discourse-help.tar.xz", 36_990


def invented_threads(posts: int) -> list[Thread]:
    threads, ids, now = [], count(1), datetime.now(UTC)
    endless = (thread for seed in count() for thread in InventedCourse(now, seed).threads)
    while posts:
        thread = next(endless)
        # The invented posts are short, so each is tripled to the length of a real one.
        copies = [
            replace(post, id=str(next(ids)), text=" ".join([post.text] * 3), html=None, reply_to=None)
            for post in thread.posts[:posts]
        ]
        threads.append(replace(thread, id=str(next(ids)), posts=copies))
        posts -= len(copies)
    return threads


def write_export(path: Path, format_name: str, posts: int) -> None:
    path.write_bytes(WRITERS[format_name](invented_threads(posts)))


def timed_import(path: Path) -> tuple[Run, float]:
    """The whole process, into a new installation, and its CPU seconds."""
    with tempfile.TemporaryDirectory() as home:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        run = run_process([HANDRAISE, "import", "course", path], {"HANDRAISE_HOME": home})
        return run, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def timed_format(format_name: str, posts: int) -> tuple[Run, float]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "export")
        # In a process of its own, because a child's peak memory starts from its parent's.
        with get_context("spawn").Pool(1) as pool:
            pool.apply(write_export, (path, format_name, posts))
        return timed_import(path)


def cost(run: Run, cpu_seconds: float) -> str:
    return f"{run.seconds:.1f} s ({cpu_seconds:.1f} CPU), {run.peak_megabytes:.0f} MB"


def judged(figure: str, is_met: bool) -> str:
    return f"{figure}: {'met' if is_met else 'missed'}"


def rate(posts: int, run: Run) -> str:
    return judged(f"{posts / run.seconds:,.0f}", posts / run.seconds >= LEAST_POSTS_A_SECOND)


def rows(format_names: list[str], posts: int, *, real: bool) -> Iterator[list[str]]:
    for name in format_names:
        small, large = timed_format(name, posts), timed_format(name, posts * GROWTH)
        growth = large[0].seconds / small[0].seconds
        verdict = judged(f"{growth:.1f}x", growth <= MOST_GROWTH)
        yield [name, cost(*small), cost(*large), verdict, rate(posts * GROWTH, large[0])]
    if real:
        run, cpu_seconds = timed_import(REAL_ARCHIVE)
        yield [f"A real Discourse archive, {REAL_POSTS:,} posts", "", cost(run, cpu_seconds), "", rate(REAL_POSTS, run)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--posts", type=int, default=3_000, help="the smaller size")
    parser.add_argument("--format", action="append", choices=WRITERS, help="only this format")
    given = parser.parse_args()
    sizes = [f"{posts:,} posts" for posts in (given.posts, given.posts * GROWTH)]
    headers = ["Format", *sizes, f"Growth (target {MOST_GROWTH}x)", f"Posts a second (target {LEAST_POSTS_A_SECOND:,})"]
    measured = rows(given.format or list(WRITERS), given.posts, real=REAL_ARCHIVE.exists() and not given.format)
    print_table("Imports, scoring included", headers, measured)


if __name__ == "__main__":
    main()
