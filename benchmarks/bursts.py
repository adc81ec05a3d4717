"""Replays the shared forums post by post: how often the burst rule speaks, and whether it finds planted incidents.

Run: python -m benchmarks.bursts
"""

import random
import tomllib
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path

from benchmarks.measure import SHARED, print_table
from handraise_models import bursts
from handraise_models.bursts import Burst, Report
from handraise_models.thread_file import read_threads

PLANTED = tomllib.loads(Path(__file__).with_name("planted_incidents.toml").read_text(encoding="utf-8"))
TRIALS = 2
WEEK = timedelta(weeks=1)


def student_posts(path: Path) -> list[Report]:
    ids = count()
    posts = [
        Report(next(ids), number, bursts.student_of(post, number), post.created_at, thread.title, post.text, index == 0)
        for number, thread in enumerate(read_threads(path))
        for index, post in enumerate(thread.posts)
        if post.by_student
    ]
    return sorted(posts, key=lambda post: post.created_at)


def replay(earlier: Sequence[Report], arriving: Sequence[Report]) -> Iterator[tuple[Report, Burst]]:
    """Each new incident, with the post that raised it. A poll follows every post, as on the busiest schedule."""
    seen = [post._replace(is_news=False) for post in earlier[-bursts.HISTORY :]]
    incidents, oldest_news = count(), len(seen)
    for post in arriving:
        seen.append(post)
        while seen[oldest_news].created_at < post.created_at - bursts.NEWS_FOR:
            seen[oldest_news] = seen[oldest_news]._replace(is_news=False)
            oldest_news += 1
        for burst in bursts.find_bursts(seen[-bursts.HISTORY :]):
            incident = next(incidents) if burst.incident is None else burst.incident
            for report in burst.reports:
                seen[seen.index(report)] = report._replace(incident=incident)
            if burst.incident is None:
                yield post, burst


def planted(incident: list[list[str]], start: datetime, draw: random.Random) -> list[Report]:
    """In a random order over 40 minutes. A report with no title is a reply to the first."""
    reports = sorted(draw.sample(incident, len(incident)), key=lambda report: not report[0])
    times = sorted(start + timedelta(minutes=draw.uniform(0, 40)) for _ in reports)
    return [
        Report(-n, -n if title else -1, f"planted {n}", time, title or reports[0][0], text, bool(title))
        for n, (title, text), time in zip(count(1), reports, times)
    ]


def alerts_raised(posts: list[Report], plant: list[Report]) -> list[int]:
    """For each alert about a planted incident, how many of its reports had come by then."""
    first, last = (
        bisect_left(posts, one.created_at, key=lambda post: post.created_at) for one in (plant[0], plant[-1])
    )
    arriving = sorted([*posts[first:last], *plant], key=lambda post: post.created_at)
    return [
        sum(report.created_at <= post.created_at for report in plant)
        for post, burst in replay(posts[:first], arriving)
        if any(report.id < 0 for report in burst.reports)
    ]


def main() -> None:
    draw, quiet, found = random.Random(0), [], []
    for path in sorted((SHARED / "data/forums").glob("*.jsonl.gz")):
        name, posts = path.name.split(".")[0], student_posts(path)
        weeks = len({(post.created_at - posts[0].created_at) // WEEK for post in posts})
        raised = len(list(replay([], posts)))
        quiet.append([name, f"{len(posts):,}", weeks, raised, f"{raised / weeks:.3f}", "under 1"])
        for part, incidents in PLANTED.items():
            plants = [
                planted(one, draw.choice(posts).created_at, draw) for one in incidents.values() for _ in range(TRIALS)
            ]
            outcomes = [alerts_raised(posts, plant) for plant in plants]
            on_time = sum(outcome[:1] == [bursts.MIN_STUDENTS] for outcome in outcomes)
            found.append(
                [name, part, len(plants), on_time, sum(map(bool, outcomes)), sum(len(one) > 1 for one in outcomes)]
            )
    print_table("Burst alerts", ["Forum", "Student posts", "Weeks with posts", "Alerts", "A week", "Target"], quiet)
    print_table("Planted incidents", ["Forum", "Set", "Planted", "At the 4th report", "By the last", "Twice"], found)


if __name__ == "__main__":
    main()
