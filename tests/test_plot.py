"""The plots draw the numbers that they are given, and leave names as text."""

import matplotlib.pyplot as plt
import numpy as np
import pytest

import cmiselect
from cmiselect import (
    CMISelector,
    InfoGainSplitter,
    compare_with_auc,
    explain_selection,
    gain_curve,
    plot,
)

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


def test_gain_curve_takes_the_options_of_its_column(mixed):
    splitter = InfoGainSplitter(cuts={"size": [-1, 1], "count": [2]}, monotonic={"day": 1})
    ax = plot.plot_gain_curve(mixed[0]["size"], mixed[1], splitter=splitter)
    assert [line.get_xdata()[0] for line in ax.lines[1:]] == [-1, 1]


@pytest.mark.parametrize("column", [ODD_NAME, "size", 3])
def test_bins_of_two_classes(mixed, column):
    X = mixed[0].replace({"red": ODD_NAME}).rename(columns={"colour": ODD_NAME})
    splitter = InfoGainSplitter(special_values=[-9], pos_label=ODD_NAME)
    table = splitter.fit(X, np.array(["z", ODD_NAME])[mixed[1]]).binning_table(column)
    ax = plot.plot_bins(splitter, column)
    np.testing.assert_allclose([bar.get_width() for bar in ax.patches], table["woe"])
    assert ax.get_title("left") == ("day" if column == 3 else column)
    assert ODD_NAME in ax.get_xlabel()
    assert labels(ax.child_axes[0])[0] == (
        f"{table['count'][0] / 600:.1%} of rows, event rate {table[f'share_{ODD_NAME}'][0]:.1%}"
    )


def test_a_long_group_names_whole_levels():
    levels = [f"district {i}" for i in range(9)]
    splitter = InfoGainSplitter(cuts={0: [levels[:7]]}).fit([[v] for v in levels], [0, 1, 1] * 3)
    expected = ["district 0, district 1 and 5 more", "district 7, district 8"]
    assert labels(plot.plot_bins(splitter, 0)) == expected


def test_bins_of_other_labels(mixed):
    X, y = mixed
    splitter = InfoGainSplitter(cuts={"size": [0]}).fit(X, 100 + X["noise"] + y)
    ax = plot.plot_bins(splitter, "size")
    assert labels(ax) == ["below 0", "from 0", "missing"]
    ends = [bar.get_x() + bar.get_width() for bar in ax.patches]
    np.testing.assert_allclose(ends, splitter.binning_table("size")["mean"])

    classes = [ODD_NAME, "q", "r"]
    ax = plot.plot_bins(splitter.fit(X, np.array(classes)[y + X["flag"]]), "size")
    assert [text.get_text() for text in ax.get_legend().get_texts()] == classes
    widths = [bar.get_width() for bar in ax.patches[3:6]]
    np.testing.assert_allclose(widths, splitter.binning_table("size")["share_q"])


def test_comparison(mixed):
    X, y = mixed
    result = compare_with_auc(X.rename(columns={"colour": ODD_NAME}), y, max_features=3, cv=2)
    curves = [line.get_ydata() for line in plot.plot_comparison(result).lines]
    np.testing.assert_array_equal(curves, [result.curve["cmi_score"], result.curve["auc_score"]])
    assert labels(plot.plot_features(result))[0] == ODD_NAME


def test_report_joins_each_gain_alone_to_the_gain_given_the_rest(mixed):
    X, y = mixed[0].rename(columns={"size": "$size$"}), mixed[1]
    report = explain_selection(CMISelector(3).fit(X, y), X, y)
    ax = plot.plot_report(report)
    names = [label.get_text() for label in ax.get_yticklabels()]
    assert set(names[:3]) == {"colour", "$size$", "day"}
    row = report.features["feature"].tolist().index(names[0])
    ends = [report.features[name][row] for name in ("gain_alone", "gain")]
    assert ax.collections[0].get_segments()[0][:, 0].tolist() == ends
