"""Inference over a network of friendly (1) and hostile (-1) edges whose triangles are scored too.

A labelling scores half of each edge's margin times its sign, plus one weight for each triangle, chosen by how many of
its edges are friendly. In that order, the dissertation calls them truel, common enemy, love triangle and clique.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]

TRIADS = ("truel", "common enemy", "love triangle", "clique")
MOST_EDGES_TO_ENUMERATE = 12
_NO_GAIN = 1e-9


@dataclass(frozen=True)
class Component:
    """Edges that triangles tie together. `triangles` holds positions in `edges`."""

    edges: Ints
    triangles: Ints

    @property
    def is_small(self) -> bool:
        return len(self.edges) <= MOST_EDGES_TO_ENUMERATE

    def counts(self, signs: Ints) -> Floats:
        """`[..., TRIADS]`"""
        friendly = (signs[..., self.triangles] > 0).sum(axis=-1)
        return np.stack([(friendly == kind).sum(axis=-1) for kind in range(len(TRIADS))], axis=-1).astype(np.float64)

    def contrasts(self, signs: Ints) -> Floats:
        """`[edge, TRIADS]`: the counts with that edge friendly less those with it hostile, the others staying put."""
        friendly = signs[self.triangles] > 0
        others = friendly.sum(axis=1, keepdims=True) - friendly
        cells = (self.triangles * len(TRIADS) + others).ravel()
        as_hostile = np.bincount(cells, minlength=len(self.edges) * len(TRIADS)).reshape(-1, len(TRIADS))
        return (np.roll(as_hostile, 1, axis=1) - as_hostile).astype(np.float64)

    def best_signs(self, margins: Floats, weights: Floats) -> Ints:
        """Exact for a small component. For a large one, no single change improves the result."""
        if not self.is_small:
            return self._climb(margins, weights)
        labellings, counts = self._every_labelling
        return np.asarray(labellings[np.argmax(labellings @ margins / 2 + counts @ weights)], np.intp)

    @cached_property
    def _every_labelling(self) -> tuple[NDArray[np.int8], NDArray[np.int8]]:
        bits = np.arange(1 << len(self.edges))[:, None] >> np.arange(len(self.edges)) & 1
        signs = 2 * bits - 1
        return signs.astype(np.int8), self.counts(signs).astype(np.int8)

    def _climb(self, margins: Floats, weights: Floats) -> Ints:
        signs = np.where(margins >= 0, 1, -1)
        while True:
            gains = -signs * (margins + self.contrasts(signs) @ weights)
            # Edges that share no triangle can change together, so each yields only to a better neighbour.
            ranks = gains.argsort().argsort()[self.triangles]
            gains[self.triangles[ranks < ranks.max(axis=1, keepdims=True)]] = 0
            if not (gains > _NO_GAIN).any():
                return signs
            signs[gains > _NO_GAIN] *= -1


@dataclass(frozen=True)
class Network:
    ends: Ints  # [edge, 2] node numbers. Undirected, with each pair at most once.
    features: Floats  # [edge, feature]

    def __len__(self) -> int:
        return len(self.ends)

    @cached_property
    def components(self) -> list[Component]:
        """An edge in no triangle belongs to none."""
        triangles = self._triangles()
        if not len(triangles):
            return []
        links = coo_array(
            (np.ones(2 * len(triangles)), (triangles[:, :2].ravel(), triangles[:, 1:].ravel())), shape=(len(self),) * 2
        )
        labels = connected_components(links, directed=False)[1][triangles[:, 0]]
        order = np.argsort(labels, kind="stable")
        groups = np.split(triangles[order], np.flatnonzero(np.diff(labels[order])) + 1)
        numbered = (np.unique(group, return_inverse=True) for group in groups)
        return [Component(edges, positions.reshape(-1, 3)) for edges, positions in numbered]

    @property
    def density(self) -> float:
        """How many triangles the average edge is in."""
        return sum(component.triangles.size for component in self.components) / max(1, len(self))

    def best_signs(self, margins: Floats, weights: Floats) -> Ints:
        signs = np.where(margins >= 0, 1, -1)
        for component in self.components:
            signs[component.edges] = component.best_signs(margins[component.edges], weights)
        return signs

    def contrasts(self, signs: Ints) -> Floats:
        contrasts = np.zeros((len(self), len(TRIADS)))
        for component in self.components:
            contrasts[component.edges] = component.contrasts(signs[component.edges])
        return contrasts

    def _triangles(self) -> Ints:
        later: dict[int, dict[int, int]] = defaultdict(dict)
        ordered = np.sort(self.ends, axis=1).tolist()
        for edge, (a, b) in enumerate(ordered):
            if a == b or b in later[a]:
                raise ValueError("a network's edges must join two different nodes, and each pair only once")
            later[a][b] = edge
        found = [(e, later[a][c], later[b][c]) for e, (a, b) in enumerate(ordered) for c in later[a].keys() & later[b]]
        return np.array(found, dtype=np.intp).reshape(-1, 3)
