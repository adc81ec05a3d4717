from itertools import pairwise, product

import numpy as np
import pytest
from hmmlearn import hmm as peer
from scipy.special import logsumexp, softmax
from scipy.stats import norm
from sklearn.metrics import adjusted_rand_score

from handraise_models.stories.relationships.hmm import GaussianHMM, GloballyAwareHMM

MEANS = np.array([[0.0, 0], [3, 0], [0, 3]])
MOVES = np.array([[0.8, 0.2, 0], [0, 0.8, 0.2], [0.2, 0, 0.8]])


def planted(seed, lengths=(1, 2, *[15] * 40)):
    rng = np.random.default_rng(seed)
    paths = [[rng.integers(3)] for _ in lengths]
    for path, length in zip(paths, lengths, strict=True):
        while len(path) < length:
            path.append(rng.choice(3, p=MOVES[path[-1]]))
    return [MEANS[path] + rng.normal(scale=0.7, size=(len(path), 2)) for path in paths], paths


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", [GaussianHMM, GloballyAwareHMM])
@pytest.mark.parametrize("variance", [None, 0.5])
def test_it_never_lowers_its_likelihood(kind, variance, seed):
    start = np.random.default_rng(seed).normal(size=(4, 2))
    history = kind(4, 12, variance).fit(planted(seed)[0], start).history_
    assert np.diff(history).min() > -1e-8
    assert history[-1] > history[0] + 100


@pytest.mark.parametrize("lengths", [(1, 2, *[15] * 20), (700, 3)], ids=["many", "long"])
def test_it_agrees_with_hmmlearn(lengths):
    sequences, _ = planted(0, lengths)
    steps, start = np.vstack(sequences), MEANS + 1
    theirs = peer.GaussianHMM(3, n_iter=6, tol=-np.inf, init_params="", covars_prior=0)
    theirs.startprob_, theirs.transmat_ = np.full(3, 1 / 3), np.full((3, 3), 1 / 3)
    theirs.means_, theirs.covars_ = start, np.tile(steps.var(axis=0), (3, 1))
    ours = GaussianHMM(3, 6).fit(sequences, start)
    theirs.fit(steps, lengths)
    assert ours.history_ == pytest.approx(list(theirs.monitor_.history))
    assert ours.means_ == pytest.approx(theirs.means_)
    assert ours.transitions_ == pytest.approx(theirs.transmat_)
    assert ours.score(sequences) == pytest.approx(theirs.score(steps, lengths))
    assert np.array_equal(np.concatenate(ours.predict(sequences)), theirs.predict(steps, lengths))


@pytest.mark.parametrize("model", [GaussianHMM(3), GaussianHMM(3, penalty=0.8), GloballyAwareHMM(3, penalty=0.8)])
def test_it_recovers_planted_states(model):
    sequences, paths = planted(1)
    found = model.fit(sequences).predict(sequences)
    assert adjusted_rand_score(np.concatenate(paths), np.concatenate(found)) > 0.93


def test_it_changes_state_less_under_a_penalty():
    sequences = list(np.random.default_rng(0).normal(size=(30, 12, 2)))
    plain, penalised = (GaussianHMM(3, 3, penalty=penalty).fit(sequences).predict(sequences) for penalty in (1, 0.3))
    assert np.count_nonzero(np.diff(penalised)) < np.count_nonzero(np.diff(plain)) / 2


def test_it_learns_whether_states_follow_each_other_or_the_whole():
    rng = np.random.default_rng(0)
    scattered = [MEANS[rng.choice(rng.permutation(3)[:2], 15)] + rng.normal(size=(15, 2)) / 2 for _ in range(40)]
    in_turn = planted(0, [60] * 10)[0]
    assert GloballyAwareHMM(3).fit(scattered).local_ < 0.3 < 0.7 < GloballyAwareHMM(3).fit(in_turn).local_


def test_it_agrees_with_enumeration_when_globally_aware():
    sequences, _ = planted(2)
    model = GloballyAwareHMM(3, 3, penalty=0.8).fit(sequences)
    steps = sequences[2][:5]
    overall = (1 - model.local_) * softmax(np.append(steps.mean(axis=0), 1) @ model.global_weights_)

    def score(path):
        moves = [model.transitions_[a, b] * (1 if a == b else 0.8) for a, b in pairwise(path)]
        chances = model.local_ * np.array([model.starts_[path[0]], *moves]) + overall[path]
        return np.log(chances).sum() + norm.logpdf(steps, model.means_[path], np.sqrt(model.variances_[path])).sum()

    scores = [score(list(path)) for path in product(range(3), repeat=5)]
    assert score(model.predict([steps])[0]) == pytest.approx(max(scores))
    assert model.score([steps]) == pytest.approx(logsumexp(scores))
