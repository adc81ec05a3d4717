from itertools import pairwise, product

import numpy as np
import pytest
from scipy.special import logsumexp

from handraise_models.chains.batch import Batch
from handraise_models.chains.learners import LikelihoodLCMM, MarginGCM, PerceptronLCMM
from handraise_models.chains.models import GCM, LCMM, Chains, Lattice, Weights


def random_case(seed):
    random, batch = np.random.default_rng(seed), Batch([1, 4, 2])
    chains = Chains(batch, *(random.normal(size=(n, 2)) for n in (5, 5, 3, 3)), items=random.integers(5, size=7))
    shape = Weights.full(chains, 3)
    return chains, shape.shaped(random.normal(size=shape.flat().size))


def every_path(chains, weights, chain):
    items = chains.items[chains.batch.steps_of(np.array([chain]))]
    for path in product(range(3), repeat=len(items)):
        score = sum(chains.emission[item] @ weights.emission[:, state] for item, state in zip(items, path, strict=True))
        for item, (previous, state) in zip(items[1:], pairwise(path), strict=True):
            score += chains.transition[item] @ weights.transition[:, previous, state]
        yield score, score + chains.ending[chain] @ weights.ending[:, path[-1]]


@pytest.mark.parametrize("seed", range(4))
def test_it_scores_decisions_as_exhaustive_search_does(seed):
    chains, weights = random_case(seed)
    lattice, whole = Lattice(chains, weights), chains.whole @ weights.whole
    for chain in range(len(chains)):
        plain, ended = map(np.array, zip(*every_path(chains, weights, chain), strict=True))
        assert GCM().margins(lattice)[chain] == pytest.approx(plain.max() + whole[chain])
        for model, merge in ((LCMM(), np.max), (LCMM(sum_paths=True), logsumexp)):
            no, yes = merge(ended, axis=0)
            assert model.margins(lattice)[chain] == pytest.approx(yes - no + whole[chain])
    assert GCM().path_scores(lattice, GCM().states(lattice)) == pytest.approx(GCM().margins(lattice))


@pytest.mark.parametrize("seed", range(3))
def test_it_has_the_gradients_that_finite_differences_give(seed):
    chains, weights = random_case(seed)
    lattice, scale, soft = Lattice(chains, weights), np.array([1.0, -2.0, 0.5]), LCMM(sum_paths=True)
    for model, usage in ((soft, soft.margins_and_slopes(lattice)[1]), (GCM(), lattice.usage(GCM().states(lattice)))):
        nudged = [weights.shaped(weights.flat() + 1e-6 * unit) for unit in np.eye(weights.flat().size)]
        changes = [(model.margins(Lattice(chains, other)) - model.margins(lattice)) @ scale for other in nudged]
        np.testing.assert_allclose(usage.features(chains, scale).flat(), np.array(changes) / 1e-6, atol=1e-4)


def planted(seed, n_chains):
    """Two steps of one kind and two of another. Yes means "ends on the second kind twice": no count can tell."""
    random = np.random.default_rng(seed)
    orders = np.array([[0, 0, 1, 1], [0, 0, 1, 1], [0, 1, 0, 1], [1, 0, 1, 0]])
    kinds = orders[random.integers(len(orders), size=n_chains)]
    emission = np.eye(2)[kinds.ravel()] + random.normal(scale=0.05, size=(kinds.size, 2))
    ones = np.ones((n_chains, 1))
    return Chains(Batch([4] * n_chains), emission, np.ones((kinds.size, 1)), ones, ones), kinds[:, 2:].all(axis=1)


@pytest.mark.parametrize("learner", [PerceptronLCMM, LikelihoodLCMM, MarginGCM])
def test_it_learns_an_order_that_only_a_chain_can_see(learner):
    unseen, truth = planted(1, 200)
    chained, flat = (learner(n_states=n_states).fit(*planted(0, 200)) for n_states in (4, 1))
    assert np.mean(chained.predict(unseen) == truth) > 0.95
    assert np.mean(flat.predict(unseen) == truth) < 0.65


def test_it_never_raises_the_gcm_objective_from_round_to_round():
    history = MarginGCM(n_rounds=6).fit(*planted(0, 100)).history_
    assert all(later <= earlier + 1e-9 for earlier, later in pairwise(history))
    assert history[-1] < history[0]


def test_it_leaves_a_weight_with_no_spread_at_its_prior():
    chains, prior = random_case(0)
    spread = Weights.full(chains, 3, 1.0)._replace(emission=np.zeros((2, 3)))
    weights = LikelihoodLCMM(prior=prior, spread=spread).fit(chains, [1, 0, 1]).weights_
    assert (weights.emission == prior.emission).all()
    assert (weights.whole != prior.whole).all()
