from itertools import combinations

import numpy as np
import pytest

from handraise_models.stories.relationships.signs import SignedNetworkModel
from handraise_models.stories.relationships.triads import Network


def two_camps(rng, n_nodes, count):
    """Friends within a camp and foes across, with one noisy feature and one useless one."""
    ends = np.array(list(combinations(range(n_nodes), 2)))
    signs = [rng.choice([-1, 1], n_nodes)[ends].prod(axis=1) for _ in range(count)]
    return [Network(ends, np.outer(own, [1, 0]) + rng.normal(size=(len(ends), 2))) for own in signs], signs


@pytest.mark.parametrize("n_nodes", [5, 9], ids=["exact", "violations only"])
def test_it_learns_balance_and_beats_the_flat_regression(n_nodes):
    rng = np.random.default_rng(0)
    training, (networks, signs) = two_camps(rng, n_nodes, 60), two_camps(rng, n_nodes, 40)
    model, flat = (SignedNetworkModel(n_epochs, step=0.1).fit(*training) for n_epochs in (4, 0))
    truel, common_enemy, love_triangle, clique = model.triad_weights_
    assert min(common_enemy, clique) > max(truel, love_triangle)
    errors, flat_errors = (np.mean(np.not_equal(each.predict(networks), signs)) for each in (model, flat))
    assert errors < 0.6 * flat_errors


def test_it_gives_the_same_model_for_a_seed_and_after_saving(tmp_path):
    networks, signs = two_camps(np.random.default_rng(1), 4, 20)
    first, second = (SignedNetworkModel(random_state=3).fit(networks, signs) for _ in range(2))
    first.save(tmp_path / "signs")
    loaded = SignedNetworkModel.load(tmp_path / "signs")
    assert loaded.get_params() == second.get_params()
    assert np.array_equal(loaded.weights_, second.weights_)
    assert np.array_equal(loaded.predict(networks), second.predict(networks))


def test_it_never_counts_a_feature_against_its_known_direction():
    networks, signs = two_camps(np.random.default_rng(1), 4, 20)
    free, agreeing, barred = (
        SignedNetworkModel(n_epochs=0).fit(networks, signs, [direction, 0]).weights_[0] for direction in (0, 1, -1)
    )
    assert agreeing == pytest.approx(free, abs=0.01)
    assert barred == 0 < free


def test_it_needs_both_signs_to_learn():
    networks, signs = two_camps(np.random.default_rng(1), 4, 3)
    with pytest.raises(ValueError, match="both friendly"):
        SignedNetworkModel().fit(networks, np.abs(signs))


def test_it_lets_clear_text_win_in_a_network_denser_than_it_learned_from():
    rng = np.random.default_rng(0)
    model = SignedNetworkModel(step=0.1).fit(*two_camps(rng, 3, 200))
    ends = np.array(list(combinations(range(20), 2)))
    one_feud = np.where(np.arange(len(ends)) == 0, -1, 1)
    assert np.array_equal(model.predict([Network(ends, np.outer(3 * one_feud, [1, 0]))])[0], one_feud)
