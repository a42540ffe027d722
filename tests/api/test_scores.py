"""Measures of one column at a time."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.stats import spearmanr
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import mutual_info_score, roc_auc_score

from cmiselect import InfoGainSplitter, entropy, gain_curve, information_gain, marginal_auc
from tests import reference


def folded_auc(y, x, weight=None):
    return 0.5 + abs(roc_auc_score(y, x, sample_weight=weight) - 0.5)


@pytest.mark.parametrize(
    ("counts", "bits"),
    [([1, 1], 1), ([1] * 6, 2.585), ([1] * 5 + [5], 2.161), ([342, 549], 0.961), ([7], 0)],
)
def test_entropy(counts, bits):
    labels = np.arange(len(counts))
    assert entropy(labels.repeat(counts)) == pytest.approx(bits, abs=5e-4)
    assert entropy(labels.astype(str), counts, unit="nats") == pytest.approx(
        bits * np.log(2), abs=5e-4
    )


def test_gain_curve_lists_every_cut(rng):
    x, y = rng.integers(15, size=80) + 0.0, rng.integers(3, size=80)
    expected = [cut[:2] for cut in reference.cut_gains(list(zip(x, y, strict=True)))]
    np.testing.assert_allclose(np.transpose(gain_curve(x, y)), expected, atol=1e-12)
    x[:9] = np.nan
    stump = InfoGainSplitter(stopping=None, max_depth=1).fit(x[:, None], y)
    assert gain_curve(x, y)[1].max() == pytest.approx(stump.gains_[0])


def test_gain_curve_needs_one_ordered_column(mixed):
    X, y = mixed
    assert gain_curve(X["day"], y)[0].dtype.kind == "M"
    with pytest.raises(ValueError, match="categories"):
        gain_curve(X["colour"], y)
    with pytest.raises(ValueError, match="one column"):
        gain_curve(X[["size", "noise"]], y)


def test_gains_of_the_weather_table():
    """Quinlan (1986), "Induction of decision trees"."""
    X = pd.DataFrame(
        {
            "outlook": list("ssorrrossrsoor"),
            "temperature": list("hhhmcccmcmmmhm"),
            "humidity": list("hhhhnnnhnnnhnh"),
            "windy": [day == "t" for day in "ftfffttfffttft"],
            "day": [f"D{day}" for day in range(14)],
        }
    )
    gains = information_gain(X, list("nnyyynynyyyyyn"))
    assert gains.round(3).tolist() == [0.247, 0.029, 0.152, 0.048, 0]


@pytest.mark.parametrize("store", [np.asarray, sparse.csc_array])
def test_a_number_gains_over_its_mdl_bins_or_its_best_cut(rng, store):
    X = rng.normal(size=(150, 4)).round(1)
    y = np.digitize(X[:, 0] + 0.3 * rng.normal(size=150), [-0.5, 0.5])
    X[:20, ::2] = np.nan
    mdl, best = (
        np.array([reference.bins(x, y, **limits)[1] for x in X.T])
        for limits in ({}, {"stopping": None, "max_depth": 1})
    )
    assert (mdl > best).tolist() == [True, False, False, False]
    np.testing.assert_allclose(information_gain(store(X), y), np.maximum(mdl, best))


@pytest.mark.parametrize("levels", [5, 60])
def test_a_category_gains_over_its_levels_and_gaps(rng, levels):
    level = rng.integers(levels, size=3000)
    y = rng.random(3000) < rng.random(levels)[level]
    X = pd.DataFrame({"x": pd.Categorical(np.where(level > 0, level, np.nan))})
    assert information_gain(X, y) == pytest.approx([mutual_info_score(level, y) / np.log(2)])


def test_identifiers_gain_nothing(rng):
    row = rng.permutation(900)[:600]
    X = pd.DataFrame(
        {"row": row, "name": [f"id{i}" for i in row], "shop": pd.Categorical(row % 150)}
    )
    assert information_gain(X, rng.integers(2, size=600)).tolist() == [0, 0, 0]
    assert information_gain(X, row < 450)[0] == pytest.approx(entropy(row < 450))


@pytest.mark.parametrize("score", [information_gain, marginal_auc])
def test_score_functions_in_select_k_best(numbers, score):
    assert SelectKBest(score, k=2).fit(*numbers).get_support(indices=True).tolist() == [2, 4]


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("classes", [2, 4])
def test_marginal_auc_equals_roc_auc_score(rng, store, classes):
    y, weight = rng.integers(classes, size=300), rng.random(300)
    X = (rng.normal(size=(300, 5)) + np.outer(y, [0, 0.3, -0.5, 1, 0])).round() * [1, 1, 1, 1, 0]
    expected = [np.mean([folded_auc(y == k, x, weight) for k in range(classes)]) for x in X.T]
    np.testing.assert_allclose(marginal_auc(store(X), y, weight), expected)


def test_gaps_rank_at_the_better_end(rng):
    y = rng.integers(2, size=400)
    x = np.where(rng.random(400) < 0.1 + 0.3 * y, np.nan, y + rng.normal(size=400))
    expected = max(folded_auc(y, np.nan_to_num(x, nan=end)) for end in (-99, 99))
    np.testing.assert_allclose(marginal_auc(np.column_stack([x, -x]), y), expected)


def test_categories_are_scored_out_of_fold(rng):
    level = rng.integers(6, size=4000)
    rate = np.array([0.5, 0.1, 0.9, 0.3, 0.7, 0.2])[level]
    y = rng.random(4000) < rate
    X = pd.DataFrame({"real": level, "many": rng.integers(900, size=4000), "id": range(4000)})
    auc = marginal_auc(X.astype("category"), y)
    assert auc == pytest.approx([roc_auc_score(y, rate), 0.5, 0.5], abs=0.02)


def test_regression_gives_a_rank_concordance(rng):
    X = rng.normal(size=(200, 3))
    y = np.exp(X[:, 0] - 2 * X[:, 1])
    expected = [(1 + abs(spearmanr(x, y)[0])) / 2 for x in X.T]
    np.testing.assert_allclose(marginal_auc(X, y), expected)
