"""Bounds, test statistics and weights."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency, f_oneway

from cmiselect import InfoGainSplitter
from cmiselect._core.binning.weights import make_criterion
from cmiselect._core.data.matrix import sort_dense


@given(
    seed=st.integers(0, 2**32 - 1), classes=st.sampled_from([0, 2, 3, 9]), step=st.integers(2, 60)
)
def test_no_cut_between_two_points_costs_less_than_their_bound(seed, classes, step):
    rng = np.random.default_rng(seed)
    y = rng.normal(size=120) + np.linspace(0, 9 * rng.random(), 120)
    y = y.astype(int) % classes if classes else y
    criterion = make_criterion(y, rng.lognormal(size=120), classes)
    left = criterion.tally(sort_dense([np.arange(120)]))(np.arange(121))
    right = criterion.total[:, None] - left
    every = criterion.cost(left) + criterion.cost(right)
    costs, bounds = criterion.costs_and_bounds(left[:, ::step], right[:, ::step])
    np.testing.assert_allclose(costs, every[::step], atol=1e-6)
    for i, bound in enumerate(bounds):
        assert bound <= every[i * step : (i + 1) * step + 1].min() + 1e-6


def test_tests_of_a_whole_table_equal_scipy(rng):
    level, weight = rng.integers(5, size=20_000), np.ones(20_000)
    classes = make_criterion(rng.integers(3, size=20_000), weight, 3)
    counts = classes.sums_by(level, 5)
    expected = chi2_contingency(counts, lambda_="log-likelihood").pvalue
    assert classes.table_pvalue(counts) == pytest.approx(expected, rel=1e-2)
    y = rng.normal(size=20_000)
    moments = make_criterion(y, weight, 0)
    expected = f_oneway(*(y[level == k] for k in range(5))).pvalue
    assert moments.table_pvalue(moments.sums_by(level, 5)) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize(("stopping", "most"), [("auto", 0.15), ("mdl", 0.03)])
def test_survey_weights_are_relative(rng, stopping, most, continuous):
    X, weight = rng.normal(size=(1000, 500)), 2000 * rng.gamma(2, 0.5, size=1000)
    y = X[:, 0] + rng.normal(size=1000)
    y = y if continuous else y > 0
    large, small = (
        InfoGainSplitter(stopping=stopping).fit(X, y, w) for w in (weight, weight / 1e9)
    )
    assert large.n_bins_[0] > 1
    assert np.mean(large.n_bins_[1:] > 1) <= most
    np.testing.assert_allclose(large.gains_, small.gains_, atol=1e-9)
    assert large.n_samples_ == 1000


def test_weights_of_very_different_sizes_give_finite_gains(rng):
    for _ in range(20):
        X, weight = rng.integers(9, size=(40, 3)), rng.lognormal(sigma=30, size=40)
        assert np.isfinite(InfoGainSplitter().fit(X, rng.normal(size=40), weight).gains_).all()


def test_relative_weights_have_their_effective_sample_size(rng):
    weight = rng.integers(1, 9, size=5000) + 0.0
    effective = weight.sum() ** 2 / (weight**2).sum()
    for y, classes in ((rng.normal(size=5000), 0), (rng.integers(2, size=5000), 2)):
        assert make_criterion(y, weight, classes).weight.sum() == weight.sum()
        relative = make_criterion(y, weight / 7, classes)
        assert relative.weight.sum() == pytest.approx(effective, rel=1e-3)


def test_a_sample_that_kept_every_rare_event_keeps_their_evidence(rng):
    y = np.arange(5000) < 200
    X, weight = rng.normal(size=(5000, 300)), np.where(y, 1, 80.5)
    X[y, :50] += 0.4
    cut = InfoGainSplitter().fit(X, y, weight).n_bins_ > 1
    assert cut[:50].all()
    assert cut[50:].mean() <= 0.15
