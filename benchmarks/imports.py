"""Each format through `handraise import`, scoring included, at one size and at ten times that size.

The input is the demo's invented course, repeated under new ids. Run: python -m benchmarks.imports
"""

import argparse
import tempfile
from datetime import UTC, datetime
from itertools import count
from multiprocessing import get_context
from pathlib import Path

from msgspec.structs import replace

from benchmarks.measure import HANDRAISE, Run, print_table, run_process
from handraise.demo.course import invented_course
from handraise_models.threads import Thread
from tests.support.exports import WRITERS

GROWTH = 10


def invented_threads(posts: int) -> list[Thread]:
    threads, ids, now = [], count(1), datetime.now(UTC)
    endless = (thread for seed in count() for thread in invented_course(now, seed).threads)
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


def timed_import(format_name: str, posts: int) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "export")
        # In a process of its own, because a child's peak memory starts from its parent's.
        with get_context("spawn").Pool(1) as pool:
            pool.apply(write_export, (path, format_name, posts))
        return run_process([HANDRAISE, "import", "course", path], {"HANDRAISE_HOME": f"{folder}/home"})


def measured(format_name: str, posts: int) -> list[str]:
    small, large = timed_import(format_name, posts), timed_import(format_name, posts * GROWTH)
    return [
        format_name,
        *(f"{run.seconds:.1f} s, {run.peak_megabytes:.0f} MB" for run in (small, large)),
        f"{large.seconds / small.seconds:.1f}x",
        f"{posts * GROWTH / large.seconds:,.0f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--posts", type=int, default=5_000, help="the smaller size")
    posts = parser.parse_args().posts
    headers = ["Format", f"{posts:,} posts", f"{posts * GROWTH:,} posts", "Growth", "Posts a second"]
    print_table("Imports, scoring included", headers, (measured(name, posts) for name in WRITERS))


if __name__ == "__main__":
    main()
