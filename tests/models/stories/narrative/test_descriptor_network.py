from dataclasses import replace

import numpy as np
import pytest

from handraise_models.stories.narrative.descriptor_network import Batch, forward, initial_weights, loss_and_gradient


def random_case(seed, lengths=(4, 1, 3)):
    rng = np.random.default_rng(seed)
    shapes = initial_weights(rng.normal(size=(3, 5)), n_characters=4, n_books=2, rng=rng)
    weights = {name: rng.normal(size=values.shape) * 0.2 for name, values in shapes.items()}
    size = sum(lengths)
    batch = Batch(rng.normal(size=(size, 5)), rng.integers(5, size=(size, 2)), rng.integers(3, size=size), lengths)
    return rng, weights, batch


@pytest.mark.parametrize("seed", range(3))
def test_its_gradient_agrees_with_finite_differences(seed):
    rng, weights, batch = random_case(seed)
    targets, negatives = rng.normal(size=batch.spans.shape), rng.normal(size=(6, 5))
    _, gradient = loss_and_gradient(weights, batch, targets, negatives, separation=0.3)
    assert gradient.keys() == weights.keys()
    for name, values in weights.items():
        for direction in rng.normal(size=(4, *values.shape)) * 1e-7:
            up, down = (
                loss_and_gradient(weights | {name: values + step}, batch, targets, negatives, separation=0.3)[0]
                for step in (direction, -direction)
            )
            assert (gradient[name] * direction).sum() == pytest.approx((up - down) / 2, rel=1e-4, abs=1e-15), name


def test_a_sequence_gets_the_same_mixtures_alone_and_in_a_batch():
    _, weights, batch = random_case(0)
    last = Batch(batch.spans[5:], batch.characters[5:], batch.books[5:], [3])
    together = forward(weights, batch).mixtures
    assert together[5:] == pytest.approx(forward(weights, last).mixtures)
    assert together.sum(axis=1) == pytest.approx(1)


def test_the_order_of_a_pair_does_not_matter():
    _, weights, batch = random_case(0)
    swapped = replace(batch, characters=batch.characters[:, ::-1])
    assert forward(weights, batch).mixtures == pytest.approx(forward(weights, swapped).mixtures)
