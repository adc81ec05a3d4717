"""How soon a new post is in the queue when two workers poll many courses, and what that costs.

Everything is real and on loopback: PostgreSQL, Redis, the processes of compose.yaml and Discourse-like forums with
invented posts. One further forum, with courses of its own, never answers.
"""

import os
import random
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from datetime import timedelta
from itertools import count
from pathlib import Path

import click
import numpy as np
from sqlalchemy import func, select, tuple_

from benchmarks.measure import print_table
from handraise.demo.forum import LocalForum
from handraise_models.threads import Post, Thread
from handraise_store.connections import Connection
from handraise_store.scores import Score
from handraise_store.threads import StoredPost, StoredThread
from handraise_worker.installation import utc_now
from tests.support.courses import connect
from tests.support.deployment import Production, family
from tests.support.histories import ORDINARY
from tests.support.unreliable import UnreliableForum
from tests.support.waiting import wait_until

SLACK_SECONDS = 5
THREADS_PER_COURSE = 32
STALLED_COURSES = 60


class Campus:
    def __init__(self, deployment: Production, forums: list[LocalForum], n_courses: int, every: int) -> None:
        self.app, self.forums, self.chance, self.ids = deployment.app, forums, random.Random(0), count(1)
        self.courses: dict[int, tuple[LocalForum, str, list[str]]] = {}
        self.on_their_way: dict[tuple[int, str], float] = {}
        self.delays: list[float] = []
        for number in range(n_courses):
            forum, name = forums[number % len(forums)], f"course-{number}"
            course = connect(self.app, forum.category_url(name), slug=name, every=every)
            self.courses[course.id] = (forum, name, [])
            for hours in range(THREADS_PER_COURSE):
                self._open_thread(course.id, self._post(timedelta(hours=hours + 1)))

    def is_read(self) -> bool:
        with self.app.db.read() as session:
            return session.scalar(select(func.count()).where(Connection.first_read_done)) == len(self.courses)

    def requests(self) -> int:
        return sum(forum.request_count for forum in self.forums)

    def post(self) -> None:
        course_id, post = self.chance.choice(list(self.courses)), self._post(timedelta())
        forum, _, thread_ids = self.courses[course_id]
        if self.chance.random() < 0.5:
            self._open_thread(course_id, post)
        else:
            forum.add_post(self.chance.choice(thread_ids), post)
        self.on_their_way[course_id, post.id] = time.monotonic()

    def note_arrivals(self) -> None:
        """A post has arrived when it is scored and judged, and its thread has a row in the queue."""
        if not self.on_their_way:
            return
        key = (StoredPost.course_id, StoredPost.external_id)
        ranked = select(*key).join(Score).join(StoredThread, StoredThread.id == StoredPost.thread_id)
        ranked = ranked.where(Score.verdict.is_not(None), StoredThread.place.is_not(None))
        with self.app.db.read() as session:
            arrived = session.execute(ranked.where(tuple_(*key).in_(list(self.on_their_way)))).all()
        self.delays += [time.monotonic() - self.on_their_way.pop(tuple(row)) for row in arrived]

    def _open_thread(self, course_id: int, post: Post) -> None:
        forum, name, thread_ids = self.courses[course_id]
        thread_ids.append(str(next(self.ids)))
        forum.add_thread(Thread(id=thread_ids[-1], title=post.text[:40], forum=name, posts=[post]))

    def _post(self, age: timedelta) -> Post:
        words, author = " ".join(self.chance.choices(ORDINARY, k=80)), f"student{self.chance.randrange(200)}"
        return Post(id=str(next(self.ids)), author=author, role="student", created_at=utc_now() - age, text=words)


def pids_by_part(deployment: Production) -> dict[str, list[int]]:
    parts: dict[str, list[int]] = {"Redis": [deployment.redis.process.pid]}
    for name, process in deployment.processes.items():
        parts.setdefault(name.partition("-")[0], []).extend(family(process.pid))
    postmaster = int((deployment.postgres.folder / "data/postmaster.pid").read_text().split()[0])
    return parts | {"PostgreSQL": family(postmaster)}


def usage(deployment: Production) -> tuple[Counter[str], Counter[str]]:
    """By part: CPU seconds so far, and megabytes now, with shared memory split among those that share it."""
    seconds, megabytes = Counter[str](), Counter[str]()
    for part, pids in pids_by_part(deployment).items():
        for pid in pids:
            with suppress(OSError):
                ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
                seconds[part] += sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
                megabytes[part] += int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0]) / 1024
    return seconds, megabytes


def post_for(campus: Campus, seconds: float, per_second: float) -> None:
    started, posted = time.monotonic(), 0
    while (elapsed := time.monotonic() - started) < seconds:
        while posted < elapsed * per_second:
            campus.post()
            posted += 1
        campus.note_arrivals()
        time.sleep(0.5)


@click.command(help=__doc__)
@click.option("--courses", default=500, show_default=True)
@click.option("--forums", "n_forums", default=50, show_default=True)
@click.option("--every", default=60, show_default=True, help="Seconds between a course's polls.")
@click.option("--rounds", default=3, show_default=True, help="For how many intervals posts arrive.")
@click.option("--posts-per-second", default=2.0, show_default=True)
def main(courses: int, n_forums: int, every: int, rounds: int, posts_per_second: float) -> None:
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        forums = [stack.enter_context(LocalForum()) for _ in range(n_forums)]
        stalled = stack.enter_context(UnreliableForum())
        stalled.stall()
        deployment = stack.enter_context(Production(folder, durable=True))
        for number in range(STALLED_COURSES):
            connect(deployment.app, stalled.category_url(str(number)), slug=f"stalled-{number}", every=every)
        campus = Campus(deployment, forums, courses, every)
        started = time.monotonic()
        deployment.start()
        wait_until(campus.is_read, "every course has been read", seconds=3600, pause=1)
        first_read = time.monotonic() - started
        click.echo(f"First read: {first_read:.0f} s", err=True)

        samples = [usage(deployment)]
        # One interval lets the last posts arrive, and the one after it is quiet.
        for rate in [posts_per_second] * rounds + [0, 0]:
            requests = campus.requests()
            post_for(campus, every, rate)
            samples.append(usage(deployment))
        polls = campus.requests() - requests
        wait_until(lambda: campus.note_arrivals() or not campus.on_their_way, "every post is in the queue", pause=0.5)

    delays, limit = np.array(campus.delays), every + SLACK_SECONDS
    in_time = np.mean(delays <= limit)
    outcome = [
        (f"New posts in the queue within {limit} s", f"{in_time:.1%} of {len(delays):,}", "95%"),
        ("Median, 95th percentile, slowest", ", ".join(f"{s:.1f} s" for s in np.percentile(delays, [50, 95, 100])), ""),
        ("Requests in a quiet interval", f"{polls:,}", f"{courses:,}"),
        (f"First read of {courses * THREADS_PER_COURSE:,} threads", f"{first_read:.0f} s", ""),
    ]
    print_table(f"{courses:,} courses on {n_forums} forums, every {every} s", ["Measure", "Result", "Target"], outcome)
    cpu, memory = zip(*samples, strict=True)
    costs = []
    for part in memory[0]:
        quiet, busy = cpu[-1][part] - cpu[-2][part], cpu[-2][part] - cpu[0][part]
        per_post = max(busy - quiet * (rounds + 1), 0) / len(delays)
        sizes = [f"{sample[part]:.0f}" for sample in memory[1 :: max(1, rounds // 5)]]
        costs.append((part, f"{1000 * quiet / polls:.1f}", f"{1000 * per_post:.1f}", ", ".join(sizes)))
    print_table("Cost", ["Part", "CPU ms a quiet poll", "CPU ms a new post", "MB as time passes"], costs)


if __name__ == "__main__":
    main()
