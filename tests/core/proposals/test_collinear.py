"""Columns so alike that each hides what their difference says."""

import numpy as np
import pytest

from cmiselect import CMISelector, conditional_mutual_info


def twins(rng, share=0.03, n_rows=3000):
    """Noise, but for columns 20 and 21, which differ by a small share of a profit."""
    X, profit = rng.normal(size=(n_rows, 30)), rng.normal(size=n_rows)
    X[:, 21] = X[:, 20] + share * profit
    X[:, 20] -= share * profit
    return X, profit


def twins_among_weak_columns(rng):
    X, profit = twins(rng, share=0.1)
    return X, 2 * profit + X[:, :8] @ np.linspace(0.8, 0.4, 8) + rng.normal(size=len(X))


@pytest.mark.parametrize("estimator", ["auto", "linear"])
@pytest.mark.parametrize("depth", ["auto", 2])
def test_two_columns_whose_small_difference_is_all_that_matters(rng, estimator, depth):
    X, duration = rng.normal(size=(2000, 30)), rng.integers(20, size=2000)
    X[:, 7] = rng.integers(1000, size=2000)
    X[:, 19] = X[:, 7] + duration
    y = duration + rng.logistic(scale=2, size=2000) > 10
    assert sorted(CMISelector(depth, estimator=estimator).fit(X, y).selected_) == [7, 19]


@pytest.mark.parametrize("estimator", ["auto", "linear"])
@pytest.mark.parametrize("form", ["as they are", "opposed", "with a copy", "with gaps"])
def test_a_strong_difference_does_not_wait_behind_weak_columns(rng, estimator, form):
    X, y = twins_among_weak_columns(rng)
    if form == "opposed":
        X[:, 21] *= -1
    if form == "with a copy":
        X[:, 29] = 100 * X[:, 20]
    if form == "with gaps":
        X[:, 20:22][rng.random((len(X), 2)) < 0.01] = np.nan
    selector = CMISelector(4, estimator=estimator).fit(X, y)
    assert selector.selected_[0] < 8
    assert sorted(selector.selected_[1:3]) == [20, 21]
    assert selector.path_["partner"][1] == selector.path_["feature"][2]


def test_one_more_than_the_included_is_the_best_single_feature(rng):
    X, y = twins_among_weak_columns(rng)
    assert CMISelector(2, include=[0]).fit(X, y).selected_[1] < 8


def test_a_depth_that_parts_twins_says_so(rng):
    X, y = twins_among_weak_columns(rng)
    assert "partner" in CMISelector(2).fit(X, y).stop_reason_
    assert "partner" not in CMISelector(3).fit(X, y).stop_reason_


def test_twins_in_one_group_are_the_best_single_feature(rng):
    X, y = twins_among_weak_columns(rng)
    assert CMISelector(1, feature_groups=[[20, 21]]).fit(X, y).selected_.tolist() == [20, 21]


def test_twins_in_one_group_are_found_when_nothing_else_is(rng):
    X, profit = twins(rng, n_rows=1000)
    selector = CMISelector(feature_groups=[[20, 21]]).fit(X, profit + rng.normal(size=1000))
    assert selector.selected_.tolist() == [20, 21]


@pytest.mark.parametrize("estimator", ["auto", "linear"])
@pytest.mark.parametrize("crowd", ["rare flags", "heavy tails"])
def test_columns_that_are_alike_by_luck_do_not_crowd_twins_out(rng, estimator, crowd):
    X, profit = twins(rng)
    noise = rng.random((len(X), 700))
    X = np.c_[X, noise < 0.012 if crowd == "rare flags" else 1 / noise]
    selector = CMISelector(estimator=estimator).fit(X, profit + rng.normal(size=len(X)))
    assert sorted(selector.selected_) == [20, 21]


def test_gaps_cost_twins_only_the_rows_that_have_them(rng):
    X, profit = twins(rng)
    X, y = X[:, 20:22], profit + rng.normal(size=len(X))
    X[rng.random(X.shape) < 0.05] = np.nan
    truth = 0.5 * np.log(2 / (2 - 0.95**2))
    assert conditional_mutual_info(X, y).value == pytest.approx(truth, abs=0.04)
