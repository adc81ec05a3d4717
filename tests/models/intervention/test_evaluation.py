from datetime import timedelta

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from handraise_models.intervention.evaluation import forward_folds
from handraise_models.intervention.labels import label_history, label_posts
from handraise_models.intervention.metrics import Ranking
from handraise_models.intervention.paper_experiments import thread_decisions
from handraise_models.intervention.replay import replay
from tests.support.histories import habitual_history
from tests.support.threads import NOON, staff, student, thread


@pytest.mark.parametrize("seed", range(3))
def test_it_measures_as_scikit_learn_does(seed):
    random = np.random.default_rng(seed)
    scores, answered, weights = random.integers(9, size=80) / 9, random.random(80) < 0.3, random.integers(3, size=80)
    expected = [
        measure(answered, scores, sample_weight=weights) for measure in (roc_auc_score, average_precision_score)
    ]
    assert Ranking(scores, answered).measure(weights) == pytest.approx(expected)


def test_it_finds_the_answered_share_at_each_depth_of_the_list():
    gains = Ranking(np.array([4.0, 3, 2, 1]), np.array([True, False, True, False])).gains()
    assert gains[::5].tolist() == [0, 0.5, 0.5, 1, 1]


def test_it_trains_only_on_labels_known_when_a_fold_began():
    decisions = label_history(habitual_history())
    folds = forward_folds(decisions)
    assert len(folds) == 4
    for known, tested in folds:
        assert decisions.seconds[tested].min() - decisions.seconds[known].max() > 7 * 86400


def test_it_cuts_threads_before_the_first_staff_post_for_the_published_protocol():
    threads = [
        thread(student(1), student(2), staff(3), student(4), id="answered"),
        thread(student(5), staff(6, deleted=True), id="left"),
        thread(staff(7), student(8), id="announcement"),
    ]
    decisions = thread_decisions(threads)
    assert [cut.key for cut in decisions.cuts] == [("answered", "2"), ("left", "5")]
    assert decisions.answered.tolist() == [True, False]


def test_it_replays_flags_and_the_mornings_top_ten():
    # Twenty threads in one afternoon. Staff answer the first four after the next morning, and the fifth at once.
    replies = {**{n: [staff(2, hours=30)] for n in range(4)}, 4: [staff(2, hours=1)]}
    threads = [thread(student(1, hours=n / 10), *replies.get(n, []), id=n) for n in range(20)]
    decisions = label_posts(threads, NOON + timedelta(days=9))
    falling = -np.arange(20.0)
    scores = {"wise": np.where(decisions.answered, 9 - falling, falling)}
    replayed = replay(decisions, scores, daily_number=3)
    days = {(row.order, row.daily_number): row[2:] for row in replayed.days}
    assert days["wise", 1] == (0.25, 1, 0.25)
    assert days["wise", 3] == (0.25, 1, 0.75)
    assert days["Newest first", 3] == (1, 1, 0)
    assert [dict(replayed.mornings)[order] for order in ("wise", "Newest first")] == [1, 0]


def test_it_replays_a_list_from_which_read_threads_leave():
    threads = [thread(student(1, hours=n), staff(2, hours=50), id=n) for n in range(4)]
    decisions = label_posts(threads, NOON + timedelta(days=9))
    first, *_ = replay(decisions, {"any": np.arange(4.0)}, daily_number=1).days
    assert first.answered_read == 0.5
