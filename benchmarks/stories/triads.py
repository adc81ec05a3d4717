"""Triads with no text: each edge of a real signed network is hidden in turn, and guessed from all the others."""

from collections.abc import Iterator

import numpy as np

from benchmarks.stories.rows import Row, folds, macro_f, records
from handraise_models.stories.relationships.signs import FRIENDLY, HOSTILE, SignedNetworkModel
from handraise_models.stories.relationships.triads import Ints, Network

BALANCED = np.array([0, 1, 0, 1])  # Of TRIADS, those with an even number of hostile edges.


def hidden_edges() -> Iterator[Row]:
    """The weights that judge an edge were learned from a network without it."""
    for record in records("signed-networks"):
        ends, signs = _undirected(record["edges"])
        whole, margins = _textless(ends), np.zeros(len(signs))
        for training, held_out in folds(range(len(signs))):
            model = SignedNetworkModel().fit([_textless(ends[training])], [signs[training]])
            margins[held_out] = model.margins_given(whole, signs)[held_out]
        ours, vote = (np.where(m >= 0, FRIENDLY, HOSTILE) for m in (margins, whole.contrasts(signs) @ BALANCED))
        scores = [f"{macro_f(signs, guesses):.3f}, {np.mean(signs == guesses):.1%}" for guesses in (ours, vote)]
        task = f"Triads alone, {record['id']}, {len(signs):,} edges"
        yield Row(task, "macro-F, accuracy", scores[0], f"{scores[1]} triangle vote", "", "the vote")


def _undirected(edges: list[dict]) -> tuple[Ints, Ints]:
    """A pair is hostile if either direction is."""
    nodes: dict[str, int] = {}
    signs: dict[tuple[int, ...], int] = {}
    for edge in edges:
        pair = tuple(sorted(nodes.setdefault(edge[end], len(nodes)) for end in "ab"))
        signs[pair] = min(signs.get(pair, FRIENDLY), edge["sign"])
    return np.array(list(signs)), np.array(list(signs.values()))


def _textless(ends: Ints) -> Network:
    return Network(ends, np.zeros((len(ends), 0)))
