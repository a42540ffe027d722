"""The tree of binary choices is a distribution over the bins."""

import numpy as np
import pytest

from cmiselect._core.labels.dyadic import choices

SHARES = np.array([0.02, 0.1, 0.4, 0.5, 0.85, 0.99])
N_BINS = len(SHARES) + 1


def chances(layer):
    """The chance that the nodes give each row's own bin."""
    losses = layer.label.pointwise(layer.start, np.ones(len(layer.row)))
    return np.exp(-np.bincount(layer.row, losses))


def test_the_choices_start_from_each_rows_own_chances():
    rng = np.random.default_rng(0)
    own, bins = rng.dirichlet(np.ones(N_BINS), 200), rng.integers(N_BINS, size=200)
    layer = choices(bins, SHARES, np.cumsum(own, axis=1)[:, :-1].T)
    assert len(layer) == N_BINS - 1
    np.testing.assert_allclose(chances(layer), own[np.arange(200), bins], rtol=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_the_chances_sum_to_one_after_any_change(seed):
    layer = choices(np.arange(N_BINS), SHARES, SHARES[:, None])
    change = np.random.default_rng(seed).normal(size=(len(layer), 1)) * np.ones(N_BINS)
    moved = chances(layer.moved(change))
    assert moved.sum() == pytest.approx(1, abs=1e-5)
    added = layer.loss_added(change, np.ones(N_BINS))
    np.testing.assert_allclose(added, np.log(chances(layer) / moved), atol=1e-5)


def test_a_node_that_no_row_reaches_has_no_total():
    layer = choices(np.zeros(5, int), SHARES, SHARES[:, None])
    totals = layer.totals(np.ones(len(layer.row)))
    np.testing.assert_array_equal(totals, np.diff(layer.bounds))
