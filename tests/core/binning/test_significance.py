"""The default stopping rule, against known truth."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.stats import chi2
from sklearn.metrics import roc_auc_score

from cmiselect import InfoGainSplitter
from cmiselect._core.binning.significance import cut_tests
from tests.rates import assert_at_most

LABELS = {
    "even": lambda rng, n: rng.integers(2, size=n),
    "rare": lambda rng, n: rng.random(n) < 0.05,
    "20 classes": lambda rng, n: rng.integers(20, size=n).astype(str).astype(object) + "th",
    "normal": lambda rng, n: rng.normal(size=n),
    "lognormal": lambda rng, n: rng.lognormal(size=n),
    "zeros": lambda rng, n: rng.exponential(size=n) * (rng.random(n) < 0.2),
}


@pytest.mark.parametrize(
    ("degrees", "margin", "critical"), [(1, 0.15, 7.17), (1, 0.05, 8.19), (5, 0.15, 16.2)]
)
def test_correction_matches_a_simulated_search(rng, degrees, margin, critical):
    t = np.arange(1, 501)[:, None] / 500
    walk = rng.standard_normal((1500, 500, degrees), np.float32).cumsum(axis=1) / np.sqrt(500)
    inside = (t[:, 0] >= margin) & (t[:, 0] <= 1 - margin)
    g = ((walk - t * walk[:, -1:]) ** 2).sum(axis=2)[:, inside] / (t * (1 - t))[inside, 0]
    tests = cut_tests(*np.array([[critical], [degrees], [np.inf], [margin]]))
    assert 0.85 < tests[0] * chi2.sf(critical, degrees) / np.mean(g.max(axis=1) > critical) < 1.3


@pytest.mark.parametrize("label", LABELS)
@pytest.mark.parametrize(
    ("values", "category"), [(None, False), (2, False), (12, False), (6, True)]
)
def test_most_noise_is_left_uncut(rng, label, values, category):
    X = rng.random((400, 700)) if values is None else rng.integers(values, size=(400, 700))
    splitter = InfoGainSplitter(categorical_features=[category] * 700)
    assert np.mean(splitter.fit(X, LABELS[label](rng, 400)).n_bins_ > 1) <= 0.15


@pytest.mark.parametrize("monotonic", [False, True])
def test_noise_gets_no_tiny_bins(rng, monotonic):
    X = rng.exponential(size=(1000, 500)).round(1)
    splitter = InfoGainSplitter(monotonic=monotonic).fit(X, rng.integers(2, size=1000))
    assert np.mean(splitter.n_bins_ > 1) <= 0.15
    assert np.mean([splitter.binning_table(j)["count"].min() < 50 for j in range(500)]) < 0.015


@pytest.mark.parametrize("label", LABELS)
def test_identifiers_are_left_uncut(rng, label):
    numbers = 1000 + rng.random((900, 60)).argsort(axis=0)[:600]
    X = np.hstack([numbers, numbers[:, :10], rng.integers(200, size=(600, 30))])
    splitter = InfoGainSplitter(categorical_features=range(60, 100))
    assert splitter.fit(X, LABELS[label](rng, 600)).n_bins_.tolist() == [1] * 100


def test_an_identifier_that_matters_is_cut(rng):
    row, shop = rng.permutation(3000), rng.integers(100, size=3000)
    y = rng.random(3000) < 0.2 + 0.3 * (row > 1000) + 0.3 * (shop % 2)
    splitter = InfoGainSplitter(categorical_features=[1]).fit(np.column_stack([row, shop]), y)
    assert np.abs(splitter.thresholds_[0] - 1000).min() < 50
    assert (
        roc_auc_score(np.arange(100) % 2, splitter.transform([[0, s] for s in range(100)])[:, 1])
        > 0.95
    )


def test_many_weak_columns_predict_better_than_under_mdl(rng):
    X = rng.normal(size=(6000, 15))
    y = rng.random(6000) < 1 / (1 + np.exp(-0.35 * X.sum(axis=1)))
    auto, mdl = (
        roc_auc_score(
            y[700:],
            InfoGainSplitter(stopping=s, encode="woe")
            .fit(X[:700], y[:700])
            .transform(X[700:])
            .sum(axis=1),
        )
        for s in ("auto", "mdl")
    )
    assert auto > max(mdl, roc_auc_score(y, X.sum(axis=1)) - 0.08)


def spiked(rng, value, slope=0.0):
    x = rng.normal(size=5000)
    x[:100] = value
    return x[:, None], rng.random(5000) < np.where(x == value, 0.4, 0.1 + slope * np.tanh(x))


@pytest.mark.parametrize("store", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize(("value", "slope"), [(0.3, 0), (0, 0), (-9, 0), (0.3, 0.08)])
def test_a_frequent_value_that_differs_gets_its_own_bin(rng, store, value, slope):
    for _ in range(5):
        X, y = spiked(rng, value, slope)
        codes = InfoGainSplitter().fit(store(X), y).transform(X)[:, 0]
        assert np.flatnonzero(codes == codes[0]).tolist() == list(range(100))


@pytest.mark.parametrize(
    ("limits", "isolated"),
    [
        ({"max_bins": 3}, True),
        ({"max_bins": 2}, False),
        ({"max_depth": 1}, False),
        ({"min_samples_leaf": 101}, False),
        ({"min_gain": 0.5}, False),
        ({"monotonic": True}, False),
    ],
    ids=str,
)
def test_a_frequent_value_yields_to_the_limits(rng, limits, isolated):
    counts = InfoGainSplitter(**limits).fit(*spiked(rng, 0.3)).binning_table(0)["count"]
    assert (100 in counts) == isolated


def test_a_very_small_bin_needs_strong_evidence(rng):
    x = np.arange(10_000.0)[:, None] / 2
    y = rng.random(10_000) < 0.1
    y[:30] = False
    assert InfoGainSplitter().fit(x, y | (x[:, 0] < 1)).binning_table(0)["count"].min() >= 200
    assert InfoGainSplitter().fit(x, y | (x[:, 0] < 10)).binning_table(0)["count"][0] == 20


@given(
    seed=st.integers(0, 2**32 - 1),
    classes=st.sampled_from([0, 2, 4]),
    limits=st.fixed_dictionaries(
        {},
        optional={
            "max_depth": st.integers(1, 3),
            "max_bins": st.integers(1, 6),
            "min_samples_leaf": st.integers(1, 40),
        },
    ),
)
def test_limits_hold_and_whole_weights_are_repeated_rows(seed, classes, limits):
    rng = np.random.default_rng(seed)
    level = rng.integers(12, size=300)
    X = np.column_stack(
        [level, level, np.where(level < 3, level, 12 * rng.random(300)), rng.permutation(300)]
    )
    y = rng.normal(size=12)[level] + rng.normal(size=300)
    y, weight = (
        np.digitize(y, [0] if classes == 2 else [-1, 0, 1]) if classes else y,
        rng.integers(4, size=300),
    )
    splitter = InfoGainSplitter(categorical_features=[0], **limits)
    rows = rng.permutation(np.arange(300).repeat(weight))
    repeated = splitter.fit(X[rows], y[rows]).transform(X)
    np.testing.assert_array_equal(splitter.fit(X, y, weight).transform(X), repeated)
    assert splitter.n_bins_.max() <= min(
        limits.get("max_bins", 300), 2 ** limits.get("max_depth", 9)
    )
    least = min(splitter.binning_table(j)["count"].min() for j in range(4))
    assert least >= limits.get("min_samples_leaf", 1) - 1e-6


@pytest.mark.parametrize("law", ["outlier", "cauchy", "claims"])
def test_wild_labels_hide_no_step(rng, law):
    x, noise = rng.random(20_000), rng.normal(size=20_000)
    y = {
        "outlier": np.append(1e4, (noise + (x > 0.5))[1:]),
        "cauchy": rng.standard_cauchy(20_000) + 2 * (x > 0.5),
        "claims": (rng.random(20_000) < 0.05 + 0.1 * (x > 0.5)) * np.exp(2 * noise),
    }[law]
    splitter = InfoGainSplitter().fit(x[:, None], y)
    table, code = splitter.binning_table(0), splitter.transform(x[:, None])[:, 0].astype(int)
    assert np.abs(splitter.thresholds_[0] - 0.5).min() < 0.01
    np.testing.assert_allclose(table["mean"], np.bincount(code, y) / np.bincount(code), atol=1e-6)


def test_a_fill_value_in_the_label_hides_no_step(rng):
    x = rng.random(2000)
    y = np.append(9.97e36, (rng.normal(size=2000) + 2 * (x > 0.5))[1:])
    assert np.abs(InfoGainSplitter().fit(x[:, None], y).thresholds_[0] - 0.5).min() < 0.01


def test_weights_that_follow_the_column_do_not_get_noise_cut(rng):
    cut = 0
    for x in rng.normal(size=(60, 5000)):
        splitter = InfoGainSplitter().fit(x[:, None], rng.random(5000) < 0.3, np.exp(x))
        cut += splitter.n_bins_[0] > 1
    assert_at_most(cut, 60, 0.11)
