"""What similar answers, grouping and the burst rule cost in a small course and in one of a million posts."""

import random
from collections.abc import Callable, Iterator
from itertools import cycle

from benchmarks.at_scale.sites import SMALL, Site
from benchmarks.measure import print_table, timings
from handraise_models.bursts import find_bursts
from handraise_models.progress import no_progress
from handraise_store import alerts, answers, questions, queue
from handraise_store.accounts import User
from handraise_store.members import Seat
from handraise_worker.jobs.alert import alert_job

_CALLS = 100
_ROWS_ON_A_PAGE = 50


def milliseconds(work: Callable[[], object], repeats: int, quantile: float = 0.5) -> str:
    return f"{1000 * timings(work, repeats)[int(quantile * repeats)]:.0f}"


def measure(site: Site) -> Iterator[tuple[str, str]]:
    app, course, seat = site.app, site.course, Seat(site.course)
    now = course.known_until
    alert_job(app, course.id, no_progress)
    with app.db.read() as session:
        threads = [row.thread for row in queue.ranked_rows(session, [seat], queue.Filter(), now, limit=2000)]
    page = [thread.id for thread in threads[:_ROWS_ON_A_PAGE]]
    shuffled = cycle(random.Random(0).sample(threads, len(threads)))

    def reading(work: Callable[..., object]) -> Callable[[], object]:
        def in_a_session() -> object:
            with app.db.read() as session:
                return work(session)

        return in_a_session

    similar = reading(lambda session: answers.similar_answered(session, User(), seat, next(shuffled)))
    yield "Similar answers, a process's first call", milliseconds(similar, 1)
    yield "Similar answers after that, 95th percentile", milliseconds(similar, _CALLS, 0.95)
    same = reading(lambda session: answers.same_question(session, [seat], page))
    yield "Same question for a page of the queue, 95th percentile", milliseconds(same, _CALLS, 0.95)
    grouping = reading(lambda session: questions.waiting_questions(session, course.id).groups())
    yield "Grouping, after a poll with new posts", milliseconds(grouping, 5)
    everything_is_new = alerts.Listening(course_id=course.id, after_post_id=0)
    bursts = reading(lambda session: find_bursts(alerts.latest_reports(session, everything_is_new, now)))
    yield "The burst rule, after a poll with new posts", milliseconds(bursts, 5)


def print_figures(database: str, n_threads: int, small: Site, large: Site) -> None:
    rows = [(work, few, many) for (work, few), (_, many) in zip(measure(small), measure(large), strict=True)]
    print_table(f"{database}, in milliseconds", ["Work", f"{SMALL:,} threads", f"{n_threads:,}"], rows)
