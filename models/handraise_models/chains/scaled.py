"""Forward-backward in plain probabilities, rescaled at each step: a step is then one matrix product, with no logs."""

import math
from itertools import pairwise

import numpy as np

from handraise_models.chains.batch import Batch, Floats, leading

_SAFE_SPREAD = 200.0  # A product of three odds this far apart does not underflow.
_TINY = np.finfo(float).tiny


def suits(move: Floats) -> bool:
    """Whether every step shares these transition scores, and none is too unlikely for a plain probability."""
    return move.ndim == 2 and bool(move.min() > move.max() - _SAFE_SPREAD)


def scaled_marginals(batch: Batch, emit: Floats, move: Floats) -> tuple[Floats, Floats, Floats]:
    """From packed emissions: each chain's log total, packed state probabilities, and the summed expected moves."""
    peaks, odds = emit.max(axis=0), np.exp(move - move.max())
    weights = np.exp(emit - np.where(np.isfinite(peaks), peaks, 0))
    ahead, behind = _rescaled(weights), weights.copy()
    for wave, following in pairwise(batch.waves):
        ahead[:, following] = _step(ahead[:, leading(wave, following)], odds, weights[:, following])
    for wave, following in reversed(list(pairwise(batch.waves))):
        going_on = leading(wave, following)
        behind[:, going_on] = _step(behind[:, following], odds.T, weights[:, going_on])
    for chain in batch.long_chains:
        later, earlier = slice(chain.start + 1, chain.stop), slice(chain.start, chain.stop - 1)
        ahead[:, later] = _in_pieces(ahead[:, chain.start], odds, weights[:, later])
        behind[:, earlier] = _in_pieces(behind[:, earlier.stop], odds.T, weights[:, earlier][:, ::-1])[:, ::-1]

    firsts = batch.places[batch.firsts]
    before = ahead.take(batch.previous, axis=1)
    before[:, firsts] = 0
    arriving = odds.T @ before
    arriving[:, firsts] = 1
    with np.errstate(divide="ignore"):
        gains = np.log((arriving * weights).sum(axis=0)) + peaks
    log_totals = np.add.reduceat(batch.unpack(gains), batch.firsts) + (batch.lengths - 1) * move.max()
    behind /= (arriving * behind).sum(axis=0) + _TINY
    return log_totals, arriving * behind, odds * (before @ behind.T)


def _in_pieces(first: Floats, odds: Floats, weights: Floats) -> Floats:
    """A long chain's probabilities after each step. It is cut into pieces, which take their steps side by side."""
    n_states, length = weights.shape
    size = math.isqrt(length // 4)  # Balances the loops over steps against the cheaper one over pieces.
    grid = np.pad(weights, [(0, 0), (0, -length % size)]).reshape(n_states, -1, size).transpose(2, 0, 1).copy()
    # What each piece does to each state that might enter it, as `[entering, leaving, piece]`.
    across = np.eye(n_states)[..., None]
    for step in grid:
        across = (odds.T @ across) * step
        across *= 1 / (across.sum(axis=(0, 1)) + _TINY)
    entering = [first]
    for piece in np.moveaxis(across, -1, 0)[:-1]:
        entering.append(_rescaled(entering[-1] @ piece))
    shares = np.column_stack(entering)
    for step in grid:
        step[:] = shares = _step(shares, odds, step)
    return grid.transpose(1, 2, 0).reshape(n_states, -1)[:, :length]


def _step(shares: Floats, odds: Floats, weights: Floats) -> Floats:
    return _rescaled((odds.T @ shares) * weights)


def _rescaled(weights: Floats) -> Floats:
    return weights / (np.add.reduce(weights) + _TINY)  # type: ignore[no-any-return]
