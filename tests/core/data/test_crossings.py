"""Interactions of levels, which neither column shows alone."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import entr, expit

from cmiselect import CMISelector
from cmiselect import conditional_mutual_info as cmi
from cmiselect._core.data.coding import CodedNumber
from cmiselect._core.data.crossings import chi_squares, strongest_crossing
from tests.rates import assert_at_most


def test_statistics_match_a_plain_loop(rng):
    codes = rng.integers([[2], [5], [33]], size=(3, 200)).astype(np.int16)
    residuals, variance = rng.normal(size=(2, 200)), rng.uniform(1, 2, 200)
    pairs = np.array([[0, 1], [2, 0], [1, 2]])
    for (a, b), *found in zip(
        codes[pairs], *chi_squares(codes, pairs, residuals, variance), strict=True
    ):
        cells = [(a == i) & (b == k) for i, k in set(zip(a, b, strict=True))]
        each = [
            np.sum(residuals[:, cell].sum(axis=1) ** 2) / variance[cell].sum() for cell in cells
        ]
        assert found == pytest.approx([sum(each), 2 * len(cells)])


def test_only_a_pair_that_interacts_is_crossed(rng):
    X, noise, ones = rng.integers(5, size=(6, 1500)), rng.normal(size=(1, 1500)), np.ones(1500)
    coded, match = [CodedNumber.of(x + 0.0) for x in X], (X[1] == X[4]) - 0.2
    assert strongest_crossing(coded, [], noise, ones) is None
    assert strongest_crossing(coded, [], noise + match, ones).pair.tolist() == [1, 4]
    assert strongest_crossing(coded[:1], coded[1:], noise + match, ones) is None


@pytest.mark.parametrize("kind", ["category", "int64"])
def test_the_estimate_for_two_columns_that_must_match(rng, kind):
    a, b = rng.integers(4, size=(2, 5000))
    y = rng.random(5000) < expit(4 * (a == b) - 2)
    rates = np.array([0.25 * expit(2) + 0.75 * expit(-2), expit(2)])
    truth = (entr(rates) + entr(1 - rates)) @ [1, -1]
    result = cmi(pd.Series(a).astype(kind), y, pd.Series(b).astype(kind))
    assert result.value == pytest.approx(truth, abs=3 * result.se)


def cell_means(rng, n):
    a, b = rng.integers(6, size=(2, n))
    return pd.Categorical(a), pd.Categorical(b), 3.0 * (a == b)


def slopes_by_level(rng, n):
    a, b = rng.integers(10, size=n), rng.normal(size=n)
    return pd.Categorical(a), b, b * rng.permutation(np.linspace(-2, 2, 10))[a]


def slope_by_gaps(rng, n):
    gap, (a, b) = rng.random(n) < 0.5, rng.normal(size=(2, n))
    return np.where(gap, np.nan, a), b, np.where(gap, b, -b)


@pytest.mark.parametrize("law", [cell_means, slopes_by_level, slope_by_gaps])
def test_a_proxy_of_an_interaction_adds_nothing(rng, law):
    kept = 0
    for _ in range(10):
        a, b, signal = law(rng, 2000)
        proxy, y = signal + rng.normal(size=(2, 2000))
        X = pd.DataFrame({"a": a, "b": b, "proxy": proxy})
        kept += CMISelector("significant").fit(X, y).support_[2]
    assert_at_most(kept, 10, 0.05)
