"""Groups of many levels must predict new rows."""

import numpy as np
import pytest
from scipy.special import expit, logit, xlogy

from cmiselect import InfoGainSplitter


def gain_on_new_rows(rng, n_levels, spread):
    """The nats that the bins gain on new rows, as a share of what the levels hold."""
    rate = expit(spread * rng.normal(size=n_levels) - 2)
    level = rng.integers(n_levels, size=(20_000, 1))
    y = rng.random(20_000) < rate[level[:, 0]]
    splitter = InfoGainSplitter(encode="woe", categorical_features=[0]).fit(level, y)
    predicted = expit(logit(y.mean()) + splitter.transform(np.arange(n_levels)[:, None])[:, 0])
    none, found, best = (
        np.mean(xlogy(rate, q) + xlogy(1 - rate, 1 - q)) for q in (y.mean(), predicted, rate)
    )
    return (found - none) / (best - none)


@pytest.mark.parametrize(
    ("n_levels", "spread", "least"), [(2000, 0.7, -0.05), (200, 0.5, 0.4), (200, 1.5, 0.85)]
)
def test_small_levels_are_not_grouped_by_their_luck(rng, n_levels, spread, least):
    assert gain_on_new_rows(rng, n_levels, spread) > least


def test_one_outlying_level_among_many_keeps_its_bin(rng):
    level = rng.integers(100, size=(10_000, 1))
    y = rng.random(10_000) < np.where(level[:, 0] == 7, 0.9, 0.1)
    splitter = InfoGainSplitter(categorical_features=[0]).fit(level, y)
    assert splitter.binning_table(0)["levels"][-1] == [7]


def test_small_levels_that_determine_the_label_are_grouped():
    level = np.arange(2000)[:, None] // 5
    splitter = InfoGainSplitter(categorical_features=[0]).fit(level, level[:, 0] % 2)
    assert splitter.gains_[0] == pytest.approx(1)


def test_levels_may_differ_in_their_chance_of_a_large_amount(rng):
    level = rng.integers(40, size=20_000)
    y = rng.normal(size=20_000) + 100 * (level % 2) * (rng.random(20_000) < 0.02)
    splitter = InfoGainSplitter(categorical_features=[0]).fit(level[:, None], y)
    assert set(splitter.binning_table(0)["levels"][0]) == set(range(0, 40, 2))
