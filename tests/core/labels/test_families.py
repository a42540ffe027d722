"""Every family's derivatives, and its rates on laws whose truth is known."""

import numpy as np
import pytest

from benchmarks import label_laws
from cmiselect._core.labels.classes import Binary, Multiclass
from cmiselect._core.labels.distribution import _Spread
from cmiselect._core.labels.means import Poisson, SquaredError
from cmiselect._core.labels.survival import Survival
from tests.rates import assert_at_most, select

FAMILIES = {
    "binary": lambda y, w: Binary((y > 1).astype(int)),
    "multiclass": lambda y, w: Multiclass(np.digitize(y, [0.5, 1.5]), 3),
    "squared error": SquaredError.of,
    "poisson": Poisson.of,
    "spread": lambda y, w: _Spread(y),
    "survival": lambda y, w: Survival.of(np.arange(len(y)) % 3 // 2, y),
}


@pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)
def test_the_gradient_is_that_of_the_loss(rng, family):
    weight = rng.random(200) + 0.5
    label = family(rng.exponential(size=200), weight)
    margin, change = rng.normal(size=(2, label.n_outputs, 200))
    up, down = (label.pointwise(margin + step * change, weight) @ weight for step in (1e-4, -1e-4))
    slope = np.vdot(label.derivatives(margin, weight)[0], change)
    assert slope == pytest.approx((up - down) / 2e-4, rel=1e-3)


@pytest.mark.parametrize("size", [1, 30])
@pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)
def test_the_loss_and_the_mean_together_are_those_apart(rng, family, size):
    weight = rng.random(200) + 0.5
    label = family(rng.exponential(size=200), weight)
    margin = size * rng.normal(size=(3, label.n_outputs, 200)).astype(np.float32)
    loss, mean = label.pointwise_and_mean(margin, weight)
    np.testing.assert_allclose(loss, label.pointwise(margin, weight), rtol=1e-5)
    np.testing.assert_allclose(mean, label.mean(margin, weight), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("law", label_laws.LABEL_LAWS, ids=lambda law: law.__name__)
def test_true_columns_are_kept_and_useless_ones_are_not(law):
    false, found = select(law, range(8))
    assert_at_most(false.sum(), 8, 0.05)
    assert found.mean() >= 0.85
