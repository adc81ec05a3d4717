"""Many chains of different lengths, laid out so that one NumPy call takes a step in all of them."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

_CACHED_NUMBERS = 1 << 15
_LONG_CHAIN = 256
_FEW_CHAINS = 32


class Batch:
    """Callers keep each chain's steps together, chain after chain. Build one batch and reuse it across iterations.

    Inside, steps are *packed*: every chain's first step, longest chain first, then every second step, and so on.
    The chains that reach a step are then a prefix of those that reached the one before. A few very long chains
    would leave most of those waves almost empty, so they are kept whole, after the waves.
    """

    def __init__(self, lengths: Sequence[int] | NDArray[np.integer]) -> None:
        self.lengths: Indices = np.asarray(lengths, dtype=np.intp)
        if self.lengths.ndim != 1 or (self.lengths < 1).any():
            raise ValueError("every chain needs at least one step")
        self.lasts: Indices = np.cumsum(self.lengths) - 1
        self.firsts: Indices = self.lasts - self.lengths + 1
        self.n_steps = int(self.lengths.sum())

        shortfall = self.lengths.max(initial=0) - self.lengths
        # NumPy sorts 16-bit keys by radix, several times faster than wider ones.
        ranked = np.argsort(shortfall.astype(np.min_scalar_type(shortfall.max(initial=0))), kind="stable")
        crowded_length = self.lengths[ranked[_FEW_CHAINS]] if len(ranked) > _FEW_CHAINS else 0
        n_long = np.count_nonzero(self.lengths > crowded_length + _LONG_CHAIN)
        long, short = ranked[:n_long], ranked[n_long:]

        widths = (len(short) - np.cumsum(np.bincount(self.lengths[short]))[:-1]).tolist()
        spans = _spans([*widths, *self.lengths[long].tolist()])
        self.waves, self.long_chains = spans[: len(widths)], spans[len(widths) :]
        firsts = self.firsts[short]
        self.order: Indices = np.concatenate(
            [
                np.empty(0, np.intp),
                *(firsts[:width] + step for step, width in enumerate(widths)),
                *(np.arange(self.firsts[chain], self.lasts[chain] + 1) for chain in long),
            ]
        )
        """The caller's step at each packed place."""
        self.packed_lasts: Indices = np.empty_like(self.lasts)
        wave_starts = np.array([wave.start for wave in self.waves], np.intp)
        self.packed_lasts[short] = wave_starts[self.lengths[short] - 1] + np.arange(len(short))
        self.packed_lasts[long] = [span.stop - 1 for span in self.long_chains]

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def places(self) -> Indices:
        """The packed place of each of the caller's steps."""
        places = np.empty_like(self.order)
        places[self.order] = np.arange(self.n_steps)
        return places

    @cached_property
    def previous(self) -> Indices:
        """The packed place of the step before each one. It means nothing at a chain's first."""
        return self.places[self.order - 1]

    @cached_property
    def chain_of_step(self) -> Indices:
        return np.repeat(np.arange(len(self)), self.lengths)

    def steps_of(self, chains: Indices) -> Indices:
        """The steps of the chosen chains, chain after chain."""
        lengths = self.lengths[chains]
        return np.repeat(self.lasts[chains] + 1 - np.cumsum(lengths), lengths) + np.arange(lengths.sum())

    def pack(self, values: Floats) -> Floats:
        """Steps become the last axis, so that arithmetic runs along long rows instead of across a few states."""
        packed = np.empty((*values.shape[1:], self.n_steps))
        by_step = np.moveaxis(packed, -1, 0)
        for block in cached_blocks(self.n_steps, math.prod(values.shape[1:])):
            by_step[block] = values.take(self.order[block], axis=0)
        return packed

    def unpack(self, packed: Floats) -> Floats:
        return np.moveaxis(packed.take(self.places, axis=-1), -1, 0)


def cached_blocks(length: int, numbers_each: int) -> list[slice]:
    """Pieces of a range, small enough for the arrays that work on one to stay in the processor's cache."""
    size = max(1, _CACHED_NUMBERS // numbers_each)
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def leading(wave: slice, following: slice) -> slice:
    """The part of a wave whose chains go on to the following one."""
    return slice(wave.start, wave.start + following.stop - following.start)


def _spans(sizes: list[int]) -> list[slice]:
    ends = np.cumsum(sizes, dtype=np.intp).tolist()
    return [slice(end - size, end) for size, end in zip(sizes, ends, strict=True)]
