"""The plots draw the numbers that they are given, and leave names as text."""

import matplotlib.pyplot as plt
import numpy as np
import pytest

import cmiselect
from cmiselect import CMISelector, InfoGainSplitter, compare_with_auc, gain_curve, plot

ODD_NAME = r"price $\unknown{$ in $"


@pytest.fixture(autouse=True)
def render():
    yield
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
    plt.close("all")


def labels(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def test_path(mixed):
    X, y = mixed
    selector = CMISelector(5).fit(X.rename(columns={"colour": ODD_NAME, "size": "a" * 99 + "z"}), y)
    ax = cmiselect.plot.plot_path(selector)
    np.testing.assert_allclose([bar.get_width() for bar in ax.patches], selector.path_["gain"])
    assert labels(ax)[:2] == [ODD_NAME, "a" * 22 + "…" + "a" * 20 + "z"]
    assert ax.patches[0].get_facecolor() != ax.patches[-1].get_facecolor()


def test_empty_path(rng):
    with pytest.warns(UserWarning, match="No features"):
        selector = CMISelector().fit(np.ones((50, 2)), rng.random(50))
    assert plot.plot_path(selector).texts[0].get_text() == "No features were selected"


@pytest.mark.parametrize("column", ["size", "day", "noise"])
def test_gain_curve(mixed, column):
    x, y, own = mixed[0][column].rename(ODD_NAME), mixed[1], plt.subplots()[1]
    ax = plot.plot_gain_curve(x, y, splitter=InfoGainSplitter(stopping=None, max_bins=3), ax=own)
    assert ax is own
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), gain_curve(x, y)[1])
    assert len(ax.lines) == 3
    assert ODD_NAME in ax.get_xlabel()


def test_comparison(mixed):
    X, y = mixed
    result = compare_with_auc(X.rename(columns={"colour": ODD_NAME}), y, max_features=3, cv=2)
    curves = [line.get_ydata() for line in plot.plot_comparison(result).lines]
    np.testing.assert_array_equal(curves, [result.curve["cmi_score"], result.curve["auc_score"]])
    assert labels(plot.plot_features(result))[0] == ODD_NAME
