"""The threshold search, against published figures and a brute-force search."""

import pickle
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from cmiselect import InfoGainSplitter, gain_curve
from tests import reference


def test_published_iris_cuts_and_gains():
    splitter = InfoGainSplitter(stopping="mdl").fit(*load_iris(return_X_y=True))
    cuts = [[5.55, 6.15], [2.95, 3.35], [2.45, 4.75], [0.8, 1.75]]
    np.testing.assert_allclose(splitter.thresholds_, cuts)
    nats = [0.4521286, 0.2672750, 0.9402853, 0.9554360]
    np.testing.assert_allclose(splitter.gains_ * np.log(2), nats, atol=1e-7)


@settings(max_examples=200)
@given(
    seed=st.integers(0, 2**32 - 1),
    n=st.integers(4, 90),
    classes=st.integers(2, 5),
    distinct=st.integers(1, 80),
    limits=st.fixed_dictionaries(
        {"stopping": st.sampled_from(["mdl", None])},
        optional={
            "max_depth": st.integers(1, 3),
            "max_bins": st.integers(1, 6),
            "min_samples_leaf": st.integers(1, 9),
            "min_gain": st.sampled_from([0.05, 0.3]),
        },
    ),
    store=st.sampled_from([np.asarray, sparse.csc_array]),
)
def test_equals_brute_force(seed, n, classes, distinct, limits, store):
    rng = np.random.default_rng(seed)
    X = rng.integers(distinct, size=(n, 3)) - distinct // 3 + 0.0
    y = np.where(rng.random(n) < 0.7, X[:, 0] * 2 * classes // distinct, rng.integers(9, size=n))
    y, weight = (y % classes).astype(int), rng.integers(4, size=n)
    y[:2], weight[:2] = (0, 1), 1
    X[rng.random(X.shape) < [0.1, 0, 0.3]] = np.nan
    splitter = InfoGainSplitter(**limits).fit(store(X), y, weight)
    for j in range(3):
        thresholds, gain = reference.bins(X[:, j].repeat(weight), y.repeat(weight), **limits)
        assert splitter.thresholds_[j].tolist() == thresholds
        assert splitter.gains_[j] == pytest.approx(gain, abs=1e-9)


@pytest.mark.parametrize("classes", [2, 40])
def test_best_gain_equals_an_entropy_stump(rng, classes):
    x = rng.normal(size=(20_000, 1)).astype(np.float32)
    y, weight = (
        (x[:, 0] + 3 * rng.normal(size=20_000) > 0) * rng.integers(1, classes, 20_000),
        rng.random(20_000) + 1,
    )
    tree = DecisionTreeClassifier(criterion="entropy", max_depth=1).fit(x, y, weight).tree_
    gain = tree.weighted_n_node_samples * tree.impurity @ [1, -1, -1] / weight.sum()
    stump = InfoGainSplitter(stopping=None, max_depth=1, task="classification").fit(x, y, weight)
    assert stump.gains_[0] == pytest.approx(gain)
    assert stump.thresholds_[0] == pytest.approx([tree.threshold[0]])


@pytest.mark.parametrize("continuous", [False, True])
def test_mdl_makes_no_cut_on_noise_and_one_on_a_step(rng, continuous):
    X = rng.random((3000, 40))
    y = 2 * (X[:, 0] > 0.3) + rng.normal(size=3000)
    splitter = InfoGainSplitter(stopping="mdl").fit(X, y if continuous else y > 1)
    assert splitter.n_bins_.tolist() == [2] + [1] * 39
    assert splitter.thresholds_[0] == pytest.approx([0.3], abs=0.01)
    assert (splitter.gains_[1:] == 0).all()
    if continuous:
        assert splitter.gains_[0] == pytest.approx(0.5 * np.log2(1 + 4 * 0.21), abs=0.03)


@pytest.mark.parametrize("law", ["lognormal", "zeros", "ratings"])
def test_awkward_continuous_noise_is_seldom_cut(rng, law):
    y = {
        "lognormal": rng.lognormal(size=1000),
        "zeros": rng.exponential(size=1000) * (rng.random(1000) < 0.2),
        "ratings": rng.integers(5, size=1000) / 2,
    }[law]
    splitter = InfoGainSplitter(stopping="mdl").fit(rng.random((1000, 300)), y)
    assert np.mean(splitter.n_bins_ > 1) < 0.05


def test_gaussian_search_is_exact_and_sees_spread(rng):
    x = rng.random(5000)
    y = np.where(x < 0.6, 1, 3) * rng.normal(size=5000)
    thresholds, gains = gain_curve(x, y)
    splitter = InfoGainSplitter(max_bins=2).fit(x[:, None], y)
    assert splitter.thresholds_[0].tolist() == [thresholds[gains.argmax()]]
    left = x < splitter.thresholds_[0][0]
    after = left.mean() * np.log2(y[left].std()) + (~left).mean() * np.log2(y[~left].std())
    assert splitter.gains_[0] == pytest.approx(np.log2(y.std()) - after, abs=1e-3)
    np.testing.assert_allclose(splitter.binning_table(0)["std"], [y[left].std(), y[~left].std()])


def test_published_thresholds_reproduce_transform(numbers):
    X, y = numbers
    splitter = InfoGainSplitter(stopping=None, max_bins=9).fit(X, y)
    probes = np.vstack([X, np.transpose(splitter.thresholds_)])
    expected = [
        np.searchsorted(t, x, side="right")
        for t, x in zip(splitter.thresholds_, probes.T, strict=True)
    ]
    np.testing.assert_array_equal(splitter.transform(probes).T, expected)


@pytest.mark.parametrize("limit", [{"stopping": "mdl"}, {"max_bins": 4}], ids=str)
def test_levels_are_grouped_by_their_labels(rng, limit):
    level = rng.integers(12, size=6000)
    y = np.where(rng.random(6000) < 0.6, level % 4, rng.integers(4, size=6000))
    splitter = InfoGainSplitter(categorical_features=[0], **limit)
    table = splitter.fit(level[:, None], y).binning_table(0)
    assert sorted(table["levels"]) == [[k, k + 4, k + 8] for k in range(4)]


def test_frequent_levels_count_despite_a_long_tail(rng):
    level = np.where(rng.random(1000) < 0.6, np.arange(1000) + 2, rng.integers(2, size=1000))
    y = rng.random(1000) < np.select([level == 0, level == 1], [0.1, 0.9], 0.5)
    assert InfoGainSplitter(categorical_features=[0]).fit(level[:, None], y).n_bins_[0] == 3


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("stopping", ["auto", "mdl", None])
def test_monotonic_event_rates(rng, sign, stopping):
    x = rng.uniform(-3, 3, size=(8000, 1))
    y = sign * x[:, 0] + 2 * np.sin(3 * x[:, 0]) + rng.normal(size=8000) > 0
    free, bound = (
        np.diff(
            InfoGainSplitter(stopping=stopping, max_bins=12, monotonic=m)
            .fit(x, y)
            .binning_table(0)["share_True"]
        )
        for m in (False, True)
    )
    assert (sign * free < 0).any()
    assert len(bound) >= 3
    assert (sign * bound > 0).all()


def test_table_and_weight_of_evidence():
    x = np.repeat([1.0, 2.0, np.nan], [40, 40, 20])
    y = np.repeat([0, 1, 0, 1, 1], [36, 4, 10, 30, 20])
    splitter = InfoGainSplitter(encode="woe").fit(x[:, None], y)
    table = pd.DataFrame(splitter.binning_table("x0"))
    events = (np.array([4, 30, 20]) + 2 * 0.54) / (54 + 6 * 0.54)
    others = (np.array([36, 10, 0]) + 2 * 0.46) / (46 + 6 * 0.46)
    assert table["bin"].tolist() == ["below_1.5", "from_1.5", "missing"]
    assert table["count"].tolist() == [40, 40, 20]
    np.testing.assert_allclose(
        table[["lower", "upper"]], [[-np.inf, 1.5], [1.5, np.inf], [np.nan] * 2]
    )
    np.testing.assert_allclose(table["share_1"], [0.1, 0.75, 1])
    np.testing.assert_allclose(table["entropy"], [0.469, 0.8113, 0], atol=1e-4)
    np.testing.assert_allclose(table["woe"], np.log(events / others))
    np.testing.assert_allclose(table["iv"], (events - others) * table["woe"])
    np.testing.assert_allclose(splitter.transform([[0], [5], [np.nan]])[:, 0], table["woe"])


def test_evidence_shrinks_toward_zero_in_a_small_bin(rng):
    x, y = rng.normal(size=(5000, 1)), np.arange(5000) % 100 == 99
    x[:3] = np.nan
    assert -1 < InfoGainSplitter(encode="woe").fit(x, y).transform([[np.nan]])[0, 0] < 0


@pytest.mark.parametrize(
    "restore", [lambda s: s, deepcopy, lambda s: pickle.loads(pickle.dumps(s))]
)
def test_fitted_arrays_are_read_only(numbers, restore):
    given = np.array([0.0, 1.0])
    splitter = restore(InfoGainSplitter(cuts={0: given}).fit(*numbers))
    before = splitter.transform(numbers[0])
    for array in (
        *splitter.thresholds_[:3:2],
        splitter.gains_,
        splitter.n_bins_,
        splitter.classes_,
    ):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 7
    with pytest.raises(TypeError):
        splitter.thresholds_[0] = given
    with pytest.raises(AttributeError):
        splitter.thresholds_ = [given] * 6
    for array in (given, *splitter.binning_table(0).values(), *splitter.summary().values()):
        array[:] = 7
    np.testing.assert_array_equal(splitter.transform(numbers[0]), before)


def test_number_of_rows_that_the_fit_rests_on(numbers):
    weights = None, np.tile([0, 1, 4], 200), np.tile([0, 1, 4.5], 200)
    assert [InfoGainSplitter().fit(*numbers, w).n_samples_ for w in weights] == [600, 1000, 400]


def test_onehot_names_suit_xgboost(mixed):
    X, y = mixed
    X = X.rename(columns={"size": "size [cm]"}).replace({"red": "<red>", "grey": "missing"})
    splitter = InfoGainSplitter(encode="onehot").set_output(transform="pandas")
    flags = splitter.fit_transform(X, y)
    assert flags.shape[1] == splitter.n_bins_.sum()
    assert (flags.sum(axis=1) == X.shape[1]).all()
    assert flags["size (cm)_missing"].tolist() == X["size [cm]"].isna().tolist()
    assert XGBClassifier(n_estimators=5).fit(flags, y).score(flags, y) > 0.8


def test_weights_that_sum_to_one_are_shares(numbers):
    shares = InfoGainSplitter().fit(*numbers, np.full(600, 1 / 600))
    np.testing.assert_allclose(shares.gains_, InfoGainSplitter().fit(*numbers).gains_)


@pytest.mark.parametrize(
    "parameters",
    [
        {"stopping": "aic"},
        {"max_depth": 0},
        {"max_bins": 2.5},
        {"min_samples_leaf": 0},
        {"min_gain": np.nan},
        {"encode": "dense"},
        {"encode": "woe"},
        {"monotonic": True},
        {"monotonic": "up"},
        {"monotonic": {0: 1}},
        {"pos_label": 1},
    ],
    ids=str,
)
def test_bad_parameter_is_named(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        InfoGainSplitter(**parameters).fit(*load_iris(return_X_y=True))
