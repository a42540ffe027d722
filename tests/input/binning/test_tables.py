"""Binning tables and summaries, on the fitted rows and on new ones."""

import numpy as np
import pandas as pd
import pytest

from cmiselect import InfoGainSplitter


@pytest.mark.parametrize("label", ["binary", "classes", "continuous"])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_fitted_rows_give_the_same_again(mixed, rng, label, weighted):
    X, y = mixed
    y = {"binary": y, "classes": y + X["flag"], "continuous": y + rng.random(600)}[label]
    weight = 50 * rng.random(600) * (rng.random(600) < 0.9) if weighted else None
    splitter = InfoGainSplitter().fit(X, y, weight)
    for name in X:
        fitted = pd.DataFrame(splitter.binning_table(name))
        again = pd.DataFrame(splitter.binning_table(name, X, y, weight))
        pd.testing.assert_frame_equal(again, fitted.assign(psi=0.0))
        assert fitted["count"].sum() == pytest.approx(weight.sum() if weighted else 600)
    summary = pd.DataFrame(splitter.summary())
    pd.testing.assert_frame_equal(pd.DataFrame(splitter.summary(X, y, weight)), summary)
    assert list(summary) == ["feature", "n_bins", "gain", "iv", "psi"]
    assert summary["gain"].tolist() == splitter.gains_.tolist()
    assert summary["iv"].isna().all() == (label != "binary")


def test_stability_and_information_value_follow_their_definitions(rng):
    x, later = rng.normal(size=(50_000, 1)), rng.normal(0.5, size=(30_000, 1))
    y, y_later = (v[:, 0] + s * rng.normal(size=len(v)) > 0 for v, s in ((x, 2), (later, 4)))
    splitter = InfoGainSplitter(cuts={0: [-1, 0, 1]}).fit(x, y)

    def divergence(*samples):
        p, q = (np.bincount(np.digitize(v[:, 0], [-1, 0, 1])) / len(v) for v in samples)
        return (p - q) * np.log(p / q)

    summary = splitter.summary(later, y_later)
    np.testing.assert_allclose(splitter.binning_table(0, later)["psi"], divergence(x, later))
    assert summary["psi"] == pytest.approx([divergence(x, later).sum()])
    assert summary["iv"] == pytest.approx([divergence(later[y_later], later[~y_later]).sum()], 2e-3)
    assert splitter.summary()["iv"] == pytest.approx([divergence(x[y], x[~y]).sum()], 2e-3)


def test_new_rows_without_labels_are_only_counted():
    splitter = InfoGainSplitter().fit([["a"], ["b"]] * 20, [0, 1] * 20)
    later = [["a"], ["new"], [None]]
    table = splitter.binning_table(0, later)
    assert list(table) == ["bin", "levels", "count", "psi"]
    assert dict(zip(table["bin"], table["count"], strict=True)) == {"a": 1, "b": 0, "missing": 2}
    summary = splitter.summary(later)
    assert np.isnan([summary["gain"], summary["iv"]]).all()
    assert 1 < summary["psi"][0] < np.inf


def test_new_rows_may_lack_a_class_but_have_no_other():
    splitter = InfoGainSplitter().fit([[0], [1]] * 20, [False, True] * 20)
    table = splitter.binning_table(0, [[0], [0]], [1, 1])
    np.testing.assert_array_equal([table["share_True"], table["woe"]], [[1, np.nan], [np.nan] * 2])
    for labels, message in (([0, 2], "y has 2"), ([0, None], "missing value"), ([0], "samples")):
        with pytest.raises(ValueError, match=message):
            splitter.summary([[0], [1]], labels)
    with pytest.raises(ValueError, match="need X"):
        splitter.summary(y=[0, 1])


@pytest.mark.parametrize(("renamed", "low", "high"), [(0, 0, 0.02), (0.2, 0.25, np.inf)])
def test_only_more_unseen_levels_than_are_usual_make_a_shift(rng, renamed, low, high):
    city = np.minimum(rng.zipf(1.3, 10_000), 3000)
    y = rng.logistic(size=10_000) < np.sin(city)
    city[5000:] += 5000 * (rng.random(5000) < renamed)
    X = pd.DataFrame({"city": pd.Categorical(city)})
    splitter = InfoGainSplitter().fit(X[:5000], y[:5000])
    assert low <= splitter.summary(X[5000:])["psi"][0] < high
    assert splitter.summary(X[:5000])["psi"][0] == 0
