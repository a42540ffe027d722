"""Special values, given cuts, directions, the least share of a bin, and the event."""

import copy

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from cmiselect import InfoGainSplitter
from tests import reference


@pytest.fixture
def coded(rng):
    """A score whose risk falls, with three codes whose risks follow no order."""
    x = rng.integers(100, size=6000) + 0.0
    rate = 0.7 - x / 200
    for code, risk in ((-9, 0.2), (-8, 0.8), (-7, 0.3)):
        rows = rng.random(6000) < 0.03
        x[rows], rate[rows] = code, risk
    x[:100] = np.nan
    return pd.DataFrame({"score": x}), rng.random(6000) < rate


@pytest.mark.parametrize("special_values", [[-7, -8, -9], {"score": [-9, -8, -7, np.nan]}])
def test_codes_get_their_own_bins_beside_monotone_ones(coded, special_values):
    X, y = coded
    splitter = InfoGainSplitter(monotonic=True, special_values=special_values).fit(X, y)
    table, x = pd.DataFrame(splitter.binning_table("score")), X["score"]
    assert table["bin"].tolist()[-4:] == ["special_-9", "special_-8", "special_-7", "missing"]
    assert table["count"].tolist()[-4:] == [*((x == v).sum() for v in (-9, -8, -7)), 100]
    assert len(table) > 7
    assert (np.diff(table["share_True"][:-4]) < 0).all()
    codes = splitter.transform(X)[:, 0].astype(int)
    assert np.bincount(codes).tolist() == table["count"].tolist()
    parts = [[(0, label) for label in y[codes == code]] for code in range(len(table))]
    assert splitter.gains_[0] == pytest.approx(reference.partition_gain(parts))
    masked = InfoGainSplitter(monotonic=True).fit(X.mask(X < 0), y)
    assert splitter.thresholds_[0].tolist() == masked.thresholds_[0].tolist()


def test_special_values_in_sparse_input(coded):
    X, y = coded[0].to_numpy(), coded[1]
    splitter = InfoGainSplitter(special_values=[0, -9])
    found = splitter.fit_transform(sparse.csr_array(X), y).toarray()
    np.testing.assert_array_equal(found, splitter.fit_transform(X, y))


def test_a_list_of_special_values_applies_where_it_can(mixed):
    X, y = mixed
    splitter = InfoGainSplitter(encode="woe", special_values=[-1, "red", "9999-12-31"])
    splitter.fit(X.assign(day=X["day"].dt.as_unit("ns"), flag=np.nan), y)
    assert splitter.binning_table("colour")["levels"][-1] == ["red"]
    assert splitter.binning_table("day")["bin"][-1] == "special_9999-12-31"
    assert splitter.binning_table("flag")["bin"].tolist() == ["missing"]
    unseen = pd.DataFrame(splitter.binning_table("count")).iloc[-1]
    assert unseen[["bin", "count", "woe"]].tolist() == ["special_-1", 0, 0]
    assert splitter.transform(X.assign(count=-1))[:, -1].tolist() == [0] * 600


def test_a_special_fraction_is_found_in_float32():
    X = np.float32([[-999.9], [1], [2]] * 20)
    splitter = InfoGainSplitter(special_values=[-999.9]).fit(X, [1, 0, 1] * 20)
    assert splitter.binning_table(0)["count"].tolist() == [20, 20, 20]


def test_cuts_are_used_as_given(mixed):
    X, y = mixed
    cuts = {
        "noise": [-1, 0.5, 99],
        "colour": [["grey", "pink"], ["red"]],
        "day": ["2021-01-01"],
        5: [],
    }
    before = copy.deepcopy(cuts)
    splitter = InfoGainSplitter(cuts=cuts, max_bins=2, monotonic=True).fit(X, y)
    codes = pd.DataFrame(splitter.transform(X), columns=X.columns)
    assert codes["noise"].tolist() == np.digitize(X["noise"], [-1, 0.5, 99]).tolist()
    assert codes["day"].tolist() == (X["day"] >= "2021-01-01").tolist()
    assert splitter.binning_table("noise")["count"][-1] == 0
    groups = splitter.binning_table("colour")["levels"].tolist()
    assert groups == [["grey", "pink"], ["red"], ["blue", "green"]]
    assert (splitter.n_bins_[5], splitter.gains_[5], cuts) == (1, 0, before)


@pytest.mark.parametrize("continuous", [False, True])
def test_fitted_bins_can_be_given_back_as_cuts(kinds, rng, continuous):
    X, y = kinds[0], kinds[1] + continuous * rng.random(240)
    first = InfoGainSplitter().fit(X, y)
    cuts = {
        name: first.binning_table(name).get("levels", thresholds)
        for name, thresholds in zip(X, first.thresholds_, strict=True)
        if X[name].notna().any()
    }
    second = InfoGainSplitter(cuts=cuts).fit(X, y)
    np.testing.assert_array_equal(second.transform(X), first.transform(X))
    np.testing.assert_allclose(second.gains_, first.gains_, atol=1e-9)


@pytest.mark.parametrize("pos_label", [None, False])
@pytest.mark.parametrize("direction", [1, -1])
def test_a_direction_is_that_of_the_event_rate(rng, direction, pos_label):
    x = rng.uniform(-1, 1, size=5000)
    X, y = np.column_stack([x, x]), rng.random(5000) < x**2
    splitter = InfoGainSplitter(monotonic={0: direction}, pos_label=pos_label).fit(X, y)
    bound, free = (direction * np.diff(splitter.binning_table(j)["woe"]) for j in (0, 1))
    assert len(bound) > 1
    assert (bound > 0).all()
    assert (free < 0).any()


@pytest.mark.parametrize("stopping", ["auto", "mdl", None])
def test_least_share_of_a_bin(coded, stopping):
    shares, rows = (
        InfoGainSplitter(stopping=stopping, min_samples_leaf=least).fit(*coded).binning_table(0)
        for least in (0.1, 600)
    )
    assert shares["count"].tolist() == rows["count"].tolist()
    assert shares["count"][:-1].min() >= 600


def test_the_event_sets_the_sign_of_the_evidence(mixed):
    X, y = mixed[0], np.array(["good", "bad"])[mixed[1]]
    good, bad = (InfoGainSplitter(encode="woe", pos_label=v).fit(X, y) for v in (None, "bad"))
    np.testing.assert_allclose(bad.transform(X), -good.transform(X), atol=1e-12)
    np.testing.assert_allclose(bad.summary()["iv"], good.summary()["iv"])
    assert bad.transform(X)[y == "bad", 1].mean() > 0


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"special_values": -9}, "must be a list"),
        ({"special_values": {"age": [1]}}, "'age', which is neither"),
        ({"special_values": {"size": ["high"]}}, "'high', which is not a number"),
        ({"cuts": [1, 2]}, "must be a dict"),
        ({"cuts": {"size": 1}}, "list of thresholds"),
        ({"cuts": {"size": [2, 1]}}, "must rise"),
        ({"cuts": {"size": [1, np.nan]}}, "must rise"),
        ({"cuts": {"size": [1], 2: [1]}}, "twice"),
        ({"cuts": {"day": [3]}}, "not a date"),
        ({"cuts": {"count": [[1, 2], [3]]}}, "categorical_features"),
        ({"cuts": {"colour": ["red", "blue"]}}, "lists of levels"),
        ({"cuts": {"colour": [["red"], ["red", "blue"]]}}, "'red' more than once"),
        ({"monotonic": {"size": "up"}}, "'up' for 'size'"),
        ({"monotonic": {"colour": 1}}, "no order"),
        ({"min_samples_leaf": 1.5}, "share"),
        ({"pos_label": "bad"}, r"one of \[0, 1\]"),
    ],
    ids=str,
)
def test_bad_option_is_named(mixed, parameters, message):
    with pytest.raises(ValueError, match=f"{next(iter(parameters))}.*{message}"):
        InfoGainSplitter(**parameters).fit(*mixed)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_value_at_a_given_cut_lies_above_it(dtype):
    X = np.array([[0.6], [0.7], [0.8], [0.9]] * 10, dtype)
    splitter = InfoGainSplitter(cuts={0: [0.7, 0.9]}).fit(X, [0, 1] * 20)
    assert splitter.transform(X[:4]).ravel().tolist() == [0, 1, 1, 2]


def test_a_midpoint_is_the_decimal_that_names_it():
    splitter = InfoGainSplitter().fit([[0.1], [0.2]] * 50, [0, 1] * 50)
    assert splitter.thresholds_[0].tolist() == [0.15]
