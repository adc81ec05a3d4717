from itertools import combinations, product

import numpy as np
import pytest

from handraise_models.stories.relationships.triads import MOST_EDGES_TO_ENUMERATE, Network


def random_network(rng, n_nodes, n_edges):
    ends = rng.permutation(list(combinations(range(n_nodes), 2)))[:n_edges]
    return Network(rng.permuted(ends, axis=1), np.zeros((len(ends), 0)))


def scorer(network, margins, weights):
    edge = {frozenset(ends): number for number, ends in enumerate(network.ends.tolist())}
    trios = (list(map(frozenset, combinations(trio, 2))) for trio in combinations(np.unique(network.ends).tolist(), 3))
    triangles = [[edge[side] for side in sides] for sides in trios if all(side in edge for side in sides)]
    return lambda signs: margins @ signs / 2 + sum(weights[sum(signs[e] > 0 for e in sides)] for sides in triangles)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(("n_nodes", "n_edges"), [(2, 1), (3, 3), (5, 9), (7, 9)])
def test_it_finds_the_best_of_all_labellings(n_nodes, n_edges, seed):
    rng = np.random.default_rng(seed)
    network, margins, weights = random_network(rng, n_nodes, n_edges), rng.normal(size=n_edges), rng.normal(size=4)
    score = scorer(network, margins, weights)
    best = max(map(score, product([-1, 1], repeat=n_edges)))
    assert score(network.best_signs(margins, weights)) == pytest.approx(best)


@pytest.mark.parametrize("seed", range(5))
def test_it_leaves_no_single_change_that_would_help_a_large_network(seed):
    rng = np.random.default_rng(seed)
    network, margins, weights = random_network(rng, 10, 35), rng.normal(size=35), rng.normal(size=4)
    assert max(len(component.edges) for component in network.components) > MOST_EDGES_TO_ENUMERATE
    score, signs = scorer(network, margins, weights), network.best_signs(margins, weights)
    gains = np.array([score(signs * flip) for flip in 1 - 2 * np.eye(35)]) - score(signs)
    assert gains.max() < 1e-6
    assert gains == pytest.approx(-signs * (margins + network.contrasts(signs) @ weights))


@pytest.mark.parametrize("ends", [[[0, 0]], [[0, 1], [1, 0]]])
def test_it_refuses_loops_and_repeated_edges(ends):
    with pytest.raises(ValueError, match="each pair only once"):
        Network(np.array(ends), np.zeros((len(ends), 0))).best_signs(np.zeros(len(ends)), np.zeros(4))
