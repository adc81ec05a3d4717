"""Viterbi and forward-backward over a whole batch of chains, in log space.

`emissions[step, state]` scores a state at a step; add any start and end scores to the first and last steps.
`transitions[previous, state]` is shared, or `transitions[step, previous, state]` scores the move into each step
(and is ignored at a chain's first). A score of `-inf` forbids a state or a move.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from handraise_models.chains import scaled
from handraise_models.chains.batch import Batch, Floats, Indices, cached_blocks, leading

Lengths = Batch | Sequence[int] | NDArray[np.integer]
Merge = Callable[[Floats], Floats]
"""Merges the scores of alternative paths along the first axis: the best of them, or their total."""

_MOST_STATES_TO_SCAN = 16  # A scan's work grows with the cube of the states.
_FLOOR = -1e300  # Stands in for -inf where it is subtracted, since -inf minus -inf is not a number.


class Paths(NamedTuple):
    states: Indices
    """The best state at each step."""
    scores: Floats
    """The score of each chain's best path; `-inf` where every path is forbidden."""


class Marginals(NamedTuple):
    log_totals: Floats
    """For each chain, the log of the summed exponentiated scores of all paths: an HMM's log-likelihood."""
    states: Floats
    """`[step, state]` probabilities."""
    transitions: Floats
    """Expected moves, in the shape of the transition scores: summed if they were shared, otherwise by step."""


def best(scores: Floats) -> Floats:
    return np.maximum.reduce(scores, axis=0)  # type: ignore[no-any-return]


def total(scores: Floats) -> Floats:
    peak = np.maximum(best(scores), _FLOOR)
    with np.errstate(divide="ignore"):
        return np.log(np.exp(scores - peak).sum(axis=0)) + peak  # type: ignore[no-any-return]


def viterbi(emissions: Floats, transitions: Floats, lengths: Lengths) -> Paths:
    batch, emit, move = _packed(emissions, transitions, lengths)
    ahead = _forward(batch, emit, move, best)
    endings = ahead.take(batch.packed_lasts, axis=1)
    packed = np.empty(batch.n_steps, np.intp)
    packed[batch.packed_lasts] = _best_row(endings)
    for wave, following in reversed(list(pairwise(batch.waves))):
        for block in cached_blocks(following.stop - following.start, len(ahead)):
            going_on, steps = _within(wave, block), _within(following, block)
            into = packed[steps]
            if move.ndim == 2:
                scores = move.take(into, axis=1, mode="wrap")  # Faster than checking the bounds.
            else:
                scores = move[:, into, np.arange(steps.start, steps.stop)]
            scores += ahead[:, going_on]
            packed[going_on] = _best_row(scores)
    for chain in batch.long_chains:
        earlier, later = slice(chain.start, chain.stop - 1), slice(chain.start + 1, chain.stop)
        pointers = _best_row(ahead[:, None, earlier] + _at(move, later))
        packed[earlier] = _follow(pointers[:, ::-1], packed[chain.stop - 1])[::-1]
    states = np.empty_like(packed)
    states[batch.order] = packed
    return Paths(states, best(endings))


def last_scores(emissions: Floats, transitions: Floats, lengths: Lengths, merge: Merge = best) -> Floats:
    """`[chain, state]`: the `best` or `total` score of the paths that end in each state."""
    batch, emit, move = _packed(emissions, transitions, lengths)
    return _forward(batch, emit, move, merge).take(batch.packed_lasts, axis=1).T


def forward_backward(emissions: Floats, transitions: Floats, lengths: Lengths) -> Marginals:
    """A chain whose every path is forbidden has a total of `-inf` and probabilities of zero."""
    batch, emit, move = _packed(emissions, transitions, lengths)
    if scaled.suits(move):
        log_totals, states, moves = scaled.scaled_marginals(batch, emit, move)
        return Marginals(log_totals, batch.unpack(states), moves)
    ahead, behind = _forward(batch, emit.copy(), move, total), _backward(batch, emit, move)
    log_totals = total(ahead.take(batch.packed_lasts, axis=1))
    norm = np.where(np.isfinite(log_totals), log_totals, 0.0)[batch.chain_of_step[batch.order]]
    states = batch.unpack(np.exp(ahead + behind - norm))

    before = ahead.take(batch.previous, axis=1)
    before[:, batch.places[batch.firsts]] = -np.inf
    after = emit + behind - norm
    if move.ndim == 3:
        return Marginals(log_totals, states, batch.unpack(np.exp(before[:, None] + move + after)))
    summed = [np.exp(scores + row[:, None] + after).sum(axis=1) for scores, row in zip(before, move, strict=True)]
    return Marginals(log_totals, states, np.stack(summed))


def _packed(emissions: Floats, transitions: Floats, lengths: Lengths) -> tuple[Batch, Floats, Floats]:
    batch = lengths if isinstance(lengths, Batch) else Batch(lengths)
    emissions, transitions = np.asarray(emissions, np.float64), np.asarray(transitions, np.float64)
    if emissions.ndim != 2 or len(emissions) != batch.n_steps:
        raise ValueError(f"emissions must have one row for each of the {batch.n_steps} steps")
    square = (emissions.shape[1],) * 2
    if transitions.shape not in (square, (batch.n_steps, *square)):
        raise ValueError(f"transitions must have the shape {square}, or that for every step")
    return batch, batch.pack(emissions), transitions if transitions.ndim == 2 else batch.pack(transitions)


def _forward(batch: Batch, ahead: Floats, move: Floats, merge: Merge) -> Floats:
    """Turns the packed emissions into forward scores, in place."""
    for wave, following in pairwise(batch.waves):
        ahead[:, following] += _across(ahead[:, leading(wave, following)], move, following, merge)
    for chain in batch.long_chains:
        later = slice(chain.start + 1, chain.stop)
        ahead[:, later] = _scan(ahead[:, chain.start, None], _at(move, later) + ahead[:, later], merge)
    return ahead


def _backward(batch: Batch, emit: Floats, move: Floats) -> Floats:
    behind = np.zeros_like(emit)
    move = move.swapaxes(0, 1)
    for wave, following in reversed(list(pairwise(batch.waves))):
        behind[:, leading(wave, following)] = _across(emit[:, following] + behind[:, following], move, following, total)
    for chain in batch.long_chains:
        later = slice(chain.start + 1, chain.stop)
        steps = (_at(move, later) + emit[:, None, later])[..., ::-1]
        behind[:, chain.start : chain.stop - 1] = _scan(np.zeros((len(emit), 1)), steps, total)[:, ::-1]
    return behind


def _across(scores: Floats, move: Floats, steps: slice, merge: Merge) -> Floats:
    """Carries `[state, chain]` scores across the moves into the given packed steps."""
    merged = np.empty_like(scores)
    for block in cached_blocks(scores.shape[1], len(move) ** 2 // 2 + 1):
        merged[:, block] = merge(scores[:, None, block] + _at(move, _within(steps, block)))
    return merged


def _scan(first: Floats, steps: Floats, merge: Merge) -> Floats:
    """One chain's scores after each of its `[previous, state, step]` matrices, halving the chain at each level."""
    n_states, _, length = steps.shape
    scores = np.empty((n_states, length))
    if length < 4 or n_states > _MOST_STATES_TO_SCAN:
        for step in range(length):
            scores[:, step, None] = first = merge(first + steps[..., step])[:, None]
        return scores
    even, odd = np.ascontiguousarray(steps[..., 0::2]), np.ascontiguousarray(steps[..., 1::2])
    pairs = np.stack([merge(row[:, None, : length // 2] + odd) for row in even])
    scores[:, 1::2] = _scan(first, pairs, merge)
    scores[:, 0::2] = merge(np.hstack([first, scores[:, 1:-1:2]])[:, None] + even)
    return scores


def _follow(pointers: Indices, state: int) -> Indices:
    """The states reached by following `[state, step]` pointers, again by halving."""
    length = pointers.shape[1]
    if length == 1:
        return pointers[state]  # type: ignore[no-any-return]
    even, odd = pointers[:, 0::2], pointers[:, 1::2]
    states = np.empty(length, np.intp)
    states[1::2] = _follow(np.take_along_axis(odd, even[:, : length // 2], axis=0), state)
    states[0::2] = even[np.append(state, states[1:-1:2]), np.arange(even.shape[1])]
    return states


def _at(move: Floats, steps: slice) -> Floats:
    return move[..., None] if move.ndim == 2 else move[..., steps]


def _within(span: slice, block: slice) -> slice:
    return slice(span.start + block.start, span.start + block.stop)


def _best_row(scores: Floats) -> Indices:
    """`argmax` along the first axis, which NumPy does slowly when that axis is short and the rest is long."""
    if scores[0].size < 512:
        return scores.argmax(axis=0)  # type: ignore[no-any-return]
    rank = np.arange(len(scores), 0, -1, dtype=np.min_scalar_type(len(scores))).reshape(-1, *[1] * (scores.ndim - 1))
    return len(scores) - ((scores == best(scores)) * rank).max(axis=0).astype(np.intp)  # type: ignore[no-any-return]
