from itertools import product

import numpy as np
import pytest

from handraise_models.stories.relationships.arcs import ArcModel, extremes
from handraise_models.stories.relationships.changes import ChangeModel


def noisy(rng, labels):
    return [np.outer(own, [1, 0]) + rng.normal(size=(len(own), 2)) for own in labels]


def one_turn(rng, count):
    return [rng.choice([-1, 1]) * np.where(np.arange(12) < rng.integers(13), 1, -1) for _ in range(count)]


def errors(model, rng, labels):
    return np.mean(np.not_equal(model.predict(noisy(rng, labels)), labels))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("is_constrained", [False, True])
def test_it_finds_the_best_labels_that_agree_with_those_known(is_constrained, seed):
    rng = np.random.default_rng(seed)
    model = ArcModel()
    model.scaling_, model.weights_ = np.array([[0, 0], [1, 1]]), rng.normal(size=17)
    sequences = [rng.normal(size=(length, 2)) for length in (1, 2, 6, 3)]
    known = [is_constrained * rng.choice([-1, 0, 0, 1], len(steps)) for steps in sequences]
    for steps, given, found in zip(sequences, known, model.predict(sequences, known), strict=True):
        allowed = product(*([sign] if sign else [-1, 1] for sign in given))
        assert (found * given >= 0).all()
        best = max(model.score_labels(steps, np.array(labels)) for labels in allowed)
        assert model.score_labels(steps, found) == pytest.approx(best)


@pytest.mark.parametrize("labelled_share", [1, 0.5])
def test_it_learns_that_relationships_seldom_turn(labelled_share):
    rng = np.random.default_rng(0)
    labels, held_out = one_turn(rng, 120), one_turn(rng, 100)
    training = noisy(rng, labels), [own * (rng.random(len(own)) < labelled_share) for own in labels]
    model, flat = ArcModel().fit(*training), ArcModel(n_rounds=0).fit(*training)
    assert errors(model, rng, held_out) < 0.6 * errors(flat, rng, held_out)


def test_it_learns_a_rhythm_that_only_the_second_order_can_see():
    rng = np.random.default_rng(0)
    labels = [np.roll(np.tile([1, 1, -1, -1], 3), rng.integers(4)) for _ in range(120)]
    second, first = (ArcModel(order).fit(noisy(rng, labels), labels) for order in (2, 1))
    assert errors(second, rng, labels) < 0.5 * errors(first, rng, labels)


def test_it_answers_an_empty_sequence_with_no_labels():
    rng = np.random.default_rng(0)
    labels = one_turn(rng, 10)
    model = ArcModel(n_rounds=1).fit(noisy(rng, labels), labels)
    assert [len(found) for found in model.predict([np.zeros((0, 2)), np.ones((3, 2))])] == [0, 3]


def test_it_gives_more_of_a_path_to_the_side_that_it_leans_to():
    rng = np.random.default_rng(0)
    labels = one_turn(rng, 40)
    model, thaw = ArcModel().fit(noisy(rng, labels), labels), np.outer(np.linspace(-2, 2, 20), [1, 0])
    cold, level, warm = (model.predict([thaw], lean=lean)[0].sum() for lean in (-0.5, 0, 0.5))
    assert cold < level < warm


def test_it_labels_only_the_warmest_and_coldest_stretch():
    assert extremes(np.array([0, 2, 3, 0, 0, 0, 0, -1, -4, 0.0])).tolist() == [0, 1, 1, 0, 0, 0, 0, -1, -1, 0]


def test_it_learns_which_pairs_change_though_few_do():
    features = np.random.default_rng(0).normal(size=(600, 3))
    changes = features[:, 1] > 1.1
    found = ChangeModel().fit(features[:400], changes[:400]).predict(features[400:])
    assert found[changes[400:]].all()
    assert found[~changes[400:]].mean() < 0.1
