"""Bags of hashed words and word pairs, and a matrix that reuses them without copying."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from handraise_models.chains.batch import Floats, Indices
from handraise_models.chains.models import Matrix
from handraise_models.words import Hashes, Words, join_hashes

WORD_BUCKETS, PAIR_BUCKETS, TAG_BUCKETS = 1 << 15, 1 << 17, 1 << 14
BUCKETS = WORD_BUCKETS + PAIR_BUCKETS
_SHORT_TEXT = 5  # Added to every text's size, so that a lone word does not weigh as much as a paragraph.


def word_buckets(hashes: Hashes) -> Hashes:
    return hashes & np.uint32(WORD_BUCKETS - 1)


def pair_buckets(hashes: Hashes) -> Hashes:
    return (join_hashes(hashes[:-1], hashes[1:]) & (PAIR_BUCKETS - 1)) + WORD_BUCKETS


def bag_words(words: Words) -> csr_array:
    """`[text, bucket]`: which words and pairs each text has, scaled so that long and short texts weigh alike.

    The values depend on no corpus, so that one model's weights mean the same in the next.
    """
    n_texts = len(words.offsets) - 1
    key_type = np.promote_types(np.min_scalar_type(n_texts * BUCKETS), np.uint32)
    bases = np.arange(n_texts + 1, dtype=key_type) * BUCKETS
    base = np.repeat(bases[:-1], np.diff(words.offsets))
    pairs = (base[1:] + pair_buckets(words.hashes))[base[1:] == base[:-1]]
    keys = np.concatenate([base + word_buckets(words.hashes), pairs])
    keys.sort()
    keys = keys[np.append(True, keys[1:] != keys[:-1])[: len(keys)]]
    offsets = np.searchsorted(keys, bases).astype(np.int32)
    sizes = np.diff(offsets)
    columns = (keys - np.repeat(bases[:-1], sizes)).astype(np.int32)
    return csr_array((np.repeat((sizes + _SHORT_TEXT) ** -0.5, sizes), columns, offsets), shape=(n_texts, BUCKETS))


def bag_tags(tags: Iterable[str | None]) -> csr_array:
    """One hashed column for each name, and an empty row for None."""
    names = list(tags)
    columns = [zlib.crc32(name.encode(errors="replace")) % TAG_BUCKETS for name in names if name is not None]
    offsets = np.cumsum([0, *(name is not None for name in names)])
    return csr_array((np.ones(len(columns)), np.array(columns, np.intp), offsets), shape=(len(names), TAG_BUCKETS))


def cosines(bags: csr_array, others: Indices) -> Floats:
    """The similarity of each row to row `others[row]`, shrunk a little for short texts."""
    return np.asarray(bags.multiply(bags[others]).sum(axis=1))


class Block(NamedTuple):
    """The matrix `scale[:, None] * matrix[rows]`."""

    matrix: Matrix
    rows: Indices | None = None
    scale: Floats | float = 1.0

    def times(self, weights: Floats) -> Floats:
        product: Floats = self.matrix @ weights
        return product if self.rows is None else product[self.rows] * self.scale

    def spread_back(self, values: Floats) -> Floats:
        """The values of the block's rows, summed onto the matrix's."""
        if self.rows is None:
            return values
        return np.asarray(np.bincount(self.rows, values * self.scale, self.matrix.shape[0]), float)


@dataclass(frozen=True)
class SideBySide:
    """Blocks that multiply as one wide matrix. The cuts of a thread share its posts' bags this way."""

    blocks: Sequence[Block]
    transposed: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        return self.blocks[0].matrix.shape[0], sum(block.matrix.shape[1] for block in self.blocks)

    @property
    def T(self) -> "SideBySide":
        return SideBySide(self.blocks, not self.transposed)

    def split(self, weights: Floats) -> list[Floats]:
        """Each block's share of the weights."""
        return np.split(weights, np.cumsum([block.matrix.shape[1] for block in self.blocks])[:-1])

    def __matmul__(self, other: Floats) -> Floats:
        if self.transposed:
            return np.concatenate([block.matrix.T @ block.spread_back(other) for block in self.blocks])
        products = [block.times(part) for block, part in zip(self.blocks, self.split(other), strict=True)]
        return sum(products[1:], products[0])
