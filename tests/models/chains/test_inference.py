from itertools import pairwise, product

import numpy as np
import pytest
from scipy.special import logsumexp

from handraise_models.chains import batch, scaled
from handraise_models.chains.inference import forward_backward, last_scores, total, viterbi

LENGTHS = [1, 5, 2, 5, 3]


def scores(seed, lengths, n_states, by_step, forbidding):
    random = np.random.default_rng(seed)
    emit = random.normal(size=(sum(lengths), n_states))
    move = random.normal(size=(sum(lengths), n_states, n_states) if by_step else (n_states, n_states))
    if forbidding:
        # State 0 stays open, so that some path is always allowed.
        emit[:, 1:][random.random(emit[:, 1:].shape) < 0.3] = -np.inf
        move[..., 1:][random.random(move[..., 1:].shape) < 0.3] = -np.inf
    return emit, move


def path_score(emit, move, first, path):
    moves = np.broadcast_to(move, (len(emit), *move.shape[-2:]))
    steps = range(first, first + len(path))
    return emit[steps, path].sum() + sum(moves[t, a, b] for t, (a, b) in zip(steps[1:], pairwise(path), strict=True))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("by_step", [False, True])
@pytest.mark.parametrize("forbidding", [False, True])
def test_it_agrees_with_exhaustive_search(seed, by_step, forbidding):
    emit, move = scores(seed, LENGTHS, 3, by_step, forbidding)
    found, marginals = viterbi(emit, move, LENGTHS), forward_backward(emit, move, LENGTHS)
    states, moves = np.zeros_like(emit), np.zeros((len(emit), 3, 3))
    for chain, (first, end) in enumerate(pairwise(np.cumsum([0, *LENGTHS]))):
        every = {path: path_score(emit, move, first, path) for path in product(range(3), repeat=end - first)}
        log_total = logsumexp(list(every.values()))
        assert found.scores[chain] == pytest.approx(max(every.values()))
        assert every[tuple(found.states[first:end])] == pytest.approx(found.scores[chain])
        assert marginals.log_totals[chain] == pytest.approx(log_total)
        for path, score in every.items():
            states[range(first, end), path] += np.exp(score - log_total)
            moves[range(first + 1, end), path[:-1], path[1:]] += np.exp(score - log_total)
    np.testing.assert_allclose(marginals.states, states, atol=1e-12)
    np.testing.assert_allclose(marginals.transitions, moves if by_step else moves.sum(axis=0), atol=1e-12)
    np.testing.assert_allclose(logsumexp(last_scores(emit, move, LENGTHS, total), axis=1), marginals.log_totals)


@pytest.mark.parametrize("n_states", [1, 3, 17])
@pytest.mark.parametrize("by_step", [False, True])
@pytest.mark.parametrize("forbidding", [False, True])
def test_it_gives_long_chains_the_same_answers_as_short_ones(monkeypatch, n_states, by_step, forbidding):
    lengths = [3, 701, 1, 300]
    emit, move = scores(0, lengths, n_states, by_step, forbidding)
    assert len(batch.Batch(lengths).long_chains) == 2
    scanned = [*viterbi(emit, move, lengths), *forward_backward(emit, move, lengths)]
    monkeypatch.setattr(batch, "_LONG_CHAIN", 10_000)
    stepped = [*viterbi(emit, move, lengths), *forward_backward(emit, move, lengths)]
    for one, other in zip(scanned, stepped, strict=True):
        np.testing.assert_allclose(one, other, atol=1e-8)


@pytest.mark.parametrize("by_step", [False, True])
def test_it_decodes_a_wide_batch_as_it_decodes_each_chain(by_step):
    lengths = [2, 3] * 3000
    emit, move = scores(1, lengths, 4, by_step, forbidding=False)
    alone = viterbi(emit[-5:], move[-5:] if by_step else move, lengths[-2:])
    assert viterbi(emit, move, lengths).states[-5:].tolist() == alone.states.tolist()


def test_it_survives_scores_that_would_underflow():
    emit = np.array([[0.0, -5000.0], [-9000.0, 0.0]])
    stay = np.array([[0.0, -np.inf], [-np.inf, 0.0]])
    marginals = forward_backward(emit, stay, [2])
    assert marginals.log_totals == pytest.approx([-5000])
    assert marginals.states.tolist() == [[0, 1], [0, 1]]


def test_it_reports_a_chain_with_no_allowed_path():
    emit, move = np.array([[-np.inf, -np.inf], [0, 0], [1, 0]]), np.zeros((2, 2))
    assert viterbi(emit, move, [2, 1]).scores.tolist() == [-np.inf, 1]
    marginals = forward_backward(emit, move, [2, 1])
    assert marginals.log_totals[0] == -np.inf
    assert not marginals.states[:2].any()


def test_it_accepts_no_chains_and_refuses_empty_ones():
    assert not len(viterbi(np.zeros((0, 2)), np.zeros((2, 2)), []).states)
    assert not len(forward_backward(np.zeros((0, 2)), np.zeros((2, 2)), []).states)
    with pytest.raises(ValueError, match="at least one step"):
        viterbi(np.zeros((1, 2)), np.zeros((2, 2)), [1, 0])


@pytest.mark.parametrize("seed", range(8))
def test_plain_probabilities_agree_with_logs_on_scores_far_apart(seed):
    lengths = [2, 400, 9, 1]
    random = np.random.default_rng(seed)
    emit = random.normal(scale=10 ** random.uniform(0, 3), size=(sum(lengths), 3))
    emit[random.integers(len(emit), size=seed % 2)] = -np.inf
    move = -199.0 * random.integers(2, size=(3, 3))
    assert scaled.suits(move)
    plain = forward_backward(emit, move, lengths)
    logs = forward_backward(emit, np.tile(move, (len(emit), 1, 1)), lengths)
    np.testing.assert_allclose(plain.log_totals, logs.log_totals)
    np.testing.assert_allclose(plain.states, logs.states, atol=1e-7)
    np.testing.assert_allclose(plain.transitions, logs.transitions.sum(axis=0), atol=1e-6)
