import random

import pytest

from handraise_models import flags
from handraise_store import scores
from tests.support.courses import load
from tests.support.threads import NOON, student, thread


@pytest.mark.both_databases
def test_it_reads_fewer_posts_of_a_busy_day_and_reaches_the_same_verdicts(app, stated_scores, monkeypatch):
    for module in (flags, scores):
        monkeypatch.setattr(module, "RECENT_POSTS", 10)
    draw = random.Random(0)

    def post(id):
        return student(id, hours=-draw.randrange(200) / 4, text=f"{draw.random():.2f}", unreadable=draw.random() < 0.05)

    course = load(app, *(thread(*(post(20 * id + n) for n in range(20)), id=id) for id in range(12)))

    def verdicts(posts, daily_number):
        in_order = (flags.ScoredPost(post.thread_id, post.created_at, post.score) for post in posts)
        return dict(zip(posts, flags.decide_flags(in_order, daily_number), strict=True))

    with app.db.read() as session:
        everything = scores.posts_around(session, course.id, NOON.replace(year=2025), NOON, 1)
        assert len(everything) == 240
        for daily_number in (1, 3):
            expected = verdicts(everything, daily_number)
            for start in range(0, 240, 3):
                judged = everything[start : start + draw.choice([1, 3, 30])]
                read = scores.posts_around(
                    session, course.id, judged[0].created_at, judged[-1].created_at, daily_number
                )
                assert verdicts(read, daily_number).items() >= {(post, expected[post]) for post in judged}
        assert len(scores.posts_around(session, course.id, NOON, NOON, 3)) < 30
