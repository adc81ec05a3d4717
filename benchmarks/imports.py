"""Each format through `handraise import`, scoring included: its speed, how that grows, and its memory.

The input is the demo's invented course, repeated under new ids. Run: python -m benchmarks.imports
"""

import argparse
import resource
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from benchmarks.measure import HANDRAISE, SHARED, Run, print_table, run_process
from handraise.demo.course import InventedCourse
from handraise_models.threads import Thread
from tests.support.exports import WRITERS

GROWTH = 10
MOST_GROWTH = 12
LEAST_POSTS_A_SECOND = 2_000
FASTEST, SLOWEST = "Thread file", "xlsx"
REAL_ARCHIVE, REAL_POSTS = SHARED / "data/forums/raw/discourse-help.tar.xz", 36_990


class Import(NamedTuple):
    posts: int
    run: Run
    cpu_seconds: float

    def __str__(self) -> str:
        return f"{self.run.seconds:.1f} s ({self.cpu_seconds:.1f} CPU), {self.run.peak_megabytes:.0f} MB"

    @property
    def rate(self) -> str:
        rate = self.posts / self.run.seconds
        return judged(f"{rate:,.0f}", rate >= LEAST_POSTS_A_SECOND)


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


def unanswered(threads: list[Thread]) -> list[Thread]:
    """The worst shape: each post is a student's thread, with its own row, reasons and place in the word indexes."""
    return [
        replace(thread, id=post.id, posts=[replace(post, role="student")])
        for thread in threads
        for post in thread.posts
    ]


def timed_import(path: Path, posts: int) -> Import:
    """The whole process, into a new installation."""
    with tempfile.TemporaryDirectory() as home:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        run = run_process([HANDRAISE, "import", "course", path], {"HANDRAISE_HOME": home})
        return Import(posts, run, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)


def timed_format(format_name: str, threads: list[Thread]) -> Import:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "export")
        path.write_bytes(WRITERS[format_name](threads))
        return timed_import(path, sum(len(thread.posts) for thread in threads))


def judged(figure: str, is_met: bool) -> str:
    return f"{figure}: {'met' if is_met else 'missed'}"


def each_format(names: list[str], small: list[Thread], large: list[Thread]) -> Iterator[list[object]]:
    for name in names:
        first, second = timed_format(name, small), timed_format(name, large)
        growth = second.run.seconds / first.run.seconds
        yield [name, first, second, judged(f"{growth:.1f}x", growth <= MOST_GROWTH), second.rate]


def other_inputs(large: list[Thread], posts: int) -> Iterator[tuple[str, Import]]:
    for name in (FASTEST, SLOWEST):
        yield f"{name}, one post a thread", timed_format(name, unanswered(large))
    for times in (3, 5):
        yield f"{FASTEST}, to see memory level off", timed_format(FASTEST, invented_threads(times * posts))
    if REAL_ARCHIVE.exists():
        yield "A real Discourse archive", timed_import(REAL_ARCHIVE, REAL_POSTS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--posts", type=int, default=3_000, help="the smaller size")
    parser.add_argument("--format", action="append", choices=WRITERS, help="only this format, and no other inputs")
    given = parser.parse_args()
    sizes = given.posts, given.posts * GROWTH
    small, large = map(invented_threads, sizes)
    rate = f"Posts a second (target {LEAST_POSTS_A_SECOND:,})"
    headers = ["Format", *(f"{posts:,} posts" for posts in sizes), f"Growth (target {MOST_GROWTH}x)", rate]
    print_table("Imports, scoring included", headers, each_format(given.format or list(WRITERS), small, large))
    if not given.format:
        rows = ([name, f"{done.posts:,}", done, done.rate] for name, done in other_inputs(large, sizes[1]))
        print_table("Other shapes and sizes", ["Input", "Posts", "Cost", rate], rows)


if __name__ == "__main__":
    main()
