"""Plots of a selection path, a gain curve, bins and a comparison. They need the ``plot`` extra."""

from collections.abc import Iterable, Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.legend import Legend
from matplotlib.ticker import MaxNLocator
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from cmiselect._api.comparison import AUCComparison
from cmiselect._api.page import LONGEST_NAME, shorten
from cmiselect._api.report import SelectionReport
from cmiselect._api.scores import gain_curve
from cmiselect._api.selector import CMISelector
from cmiselect._api.splitter import InfoGainSplitter
from cmiselect._core.data.matrix import Array
from cmiselect._input.container import as_columns
from cmiselect._input.table import read_columns

__all__ = [
    "plot_bins",
    "plot_comparison",
    "plot_features",
    "plot_gain_curve",
    "plot_path",
    "plot_report",
]

# Colours that readers with colour blindness can tell apart.
_BLUE, _ORANGE, _GREEN, _GREY = "#0072B2", "#D55E00", "#009E73", "#B4B4B4"
_MOST_LABELLED_CUTS = 12
_LEGEND_COLUMNS = 3
_MOST_REPORTED = 30
# Users' names are never read as mathematics or TeX.
_PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}


def plot_path(selector: CMISelector, *, ax: Axes | None = None) -> Axes:
    """Draw each pick's gain, given the picks above it, with 95% error bars.

    Parameters
    ----------
    selector : CMISelector
        A fitted selector. Picks that do not pass its test are grey.
    ax : matplotlib.axes.Axes, default=None
        Where to draw; by default, a new figure that fits the picks.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes drawn on.
    """
    check_is_fitted(selector)
    path = selector.path_
    ax = _named_rows(ax, path["feature"])
    passed, level = path["pvalue"] <= selector.alpha, f"at the {selector.alpha:g} level"
    for rows, colour, label in (
        (passed, _BLUE, "significant"),
        (~passed, _GREY, "not significant"),
    ):
        if rows.any():
            ax.barh(
                np.flatnonzero(rows),
                path["gain"][rows],
                xerr=1.96 * path["gain_se"][rows],
                height=0.7,
                color=colour,
                error_kw={"elinewidth": 1, "capsize": 2, "ecolor": "0.2"},
                label=f"{label} {level}",
            )
    ax.axvline(0, color="0.2", linewidth=0.8)
    ax.set_xlabel("Gain given the features above (nats)")
    if len(passed):
        _legend_above(ax)
    else:
        ax.text(0.5, 0.5, "No features were selected", ha="center", transform=ax.transAxes)
    return ax


def plot_report(report: SelectionReport, *, ax: Axes | None = None) -> Axes:
    """Draw each feature's gain alone against its gain given the other kept features.

    A long line to the left means that others say the same, and one to the right that the feature
    matters in company. The kept features come first, then the strongest of the dropped ones.

    Parameters
    ----------
    report : SelectionReport
        The result of `explain_selection`.
    ax : matplotlib.axes.Axes, default=None
        Where to draw; by default, a new figure that fits the features.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes drawn on.
    """
    table = report.features
    order = np.lexsort((-np.maximum(table["gain"], table["gain_alone"]), ~table["kept"]))
    order = order[: max(_MOST_REPORTED, table["kept"].sum() + _MOST_REPORTED // 3)]
    alone, added, kept = (table[name][order] for name in ("gain_alone", "gain", "kept"))
    ax, rows = _named_rows(ax, table["feature"][order]), np.arange(len(order))
    ax.hlines(rows, alone, added, color=_GREY, zorder=1)
    ax.scatter(alone, rows, facecolor="white", edgecolor="0.35", label="alone", zorder=2)
    for chosen, colour, kind in ((kept, _BLUE, "kept"), (~kept, _ORANGE, "dropped")):
        if chosen.any():
            label = f"given the rest ({kind})"
            ax.scatter(added[chosen], rows[chosen], s=22, color=colour, label=label, zorder=3)
    hidden = len(table["kept"]) - len(order)
    ax.set_xlabel("Gain, in nats" + f" ({hidden:,} weaker features are not shown)" * (hidden > 0))
    _legend_above(ax)
    return ax


def plot_gain_curve(
    x: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    splitter: InfoGainSplitter | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the gain of every threshold of a column, with the chosen cuts and the bins between.

    Parameters
    ----------
    x : array-like of shape (n_samples,)
        Numbers, dates or durations.
    y : array-like of shape (n_samples,)
        The label.
    sample_weight : array-like of shape (n_samples,), default=None
        Weights, which act as repeated rows.
    splitter : InfoGainSplitter, default=None
        The settings by which the cuts are chosen. A copy is fitted to ``x``. Of options given by
        column, it keeps the entry with the name of ``x``, which is "x0" for an array.
    ax : matplotlib.axes.Axes, default=None
        Where to draw; by default, a new figure.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes drawn on.
    """
    splitter = InfoGainSplitter() if splitter is None else clone(splitter)
    thresholds, gains = gain_curve(x, y, sample_weight, task=splitter.task)
    name = read_columns(x, "x").names[0]
    own = {
        option: {key: value for key, value in given.items() if key == name}
        for option, given in splitter.get_params().items()
        if isinstance(given, Mapping)
    }
    splitter.set_params(categorical_features="auto", **own).fit(
        as_columns(x, "x"), y, sample_weight
    )
    name = shorten(name)
    name += " (seconds)" if thresholds.dtype.kind == "m" else ""
    ax = _axes(ax, 4.0)
    ax.plot(_drawable(thresholds), gains, color=_BLUE, linewidth=1.5, label="gain of one cut")
    ax.set_ylim(0, 1.2 * gains.max(initial=0) or 1)
    cuts = np.asarray(ax.convert_xunits(_drawable(splitter.thresholds_[0])), dtype=float)
    edges = np.concatenate([ax.get_xlim()[:1], cuts[np.isfinite(cuts)], ax.get_xlim()[1:]])
    ax.set_xlim(edges[0], edges[-1])
    for low, high in zip(edges[1::2], edges[2::2], strict=False):
        ax.axvspan(low, high, color="0.94", zorder=0)
    for i, cut in enumerate(edges[1:-1]):
        ax.axvline(
            cut, color=_ORANGE, linestyle="--", linewidth=1, label=None if i else "chosen cuts"
        )
    counts = splitter.binning_table(0)["count"]
    for low, high, count in zip(edges, edges[1:], counts, strict=False):
        if high - low > (edges[-1] - edges[0]) / _MOST_LABELLED_CUTS:
            where: dict[str, Any] = {
                "transform": ax.get_xaxis_transform(),
                "ha": "center",
                "va": "top",
            }
            ax.text(
                (low + high) / 2,
                0.98,
                f"{count:,.0f}\nrows" if sample_weight is None else f"{count / counts.sum():.0%}",
                fontsize="small",
                color="0.3",
                **where,
            )
    ax.set_xlabel(f"Threshold on {name}", **_PLAIN)
    ax.set_ylabel("Information gain (bits)")
    if thresholds.dtype.kind == "M":
        ax.tick_params(axis="x", labelrotation=30)
    _legend_above(ax)
    return ax


def plot_bins(splitter: InfoGainSplitter, column: str | int, *, ax: Axes | None = None) -> Axes:
    """Draw what each bin of a column says about the label, beside its share of the rows.

    Two classes give the weight of evidence, more give each class's share, and a continuous label
    gives its mean.

    Parameters
    ----------
    splitter : InfoGainSplitter
        A fitted splitter.
    column : str or int
        The column's name or position.
    ax : matplotlib.axes.Axes, default=None
        Where to draw; by default, a new figure that fits the bins.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes drawn on.
    """
    table, classes = splitter.binning_table(column), splitter.classes_
    rows, share = np.arange(len(table["bin"])), table["count"] / table["count"].sum()
    names = [name.replace("_", " ") for name in table["bin"]]
    if "levels" in table:
        names = [_some_levels(levels) or "missing" for levels in table["levels"]]
    ax = _named_rows(ax, names)
    notes = ["<0.1% of rows" if 0 < value < 0.001 else f"{value:.1%} of rows" for value in share]
    if classes is None:
        overall = np.nansum(table["mean"] * share)
        ax.barh(rows, table["mean"] - overall, left=overall, height=0.7, color=_BLUE)
        ax.axvline(overall, color="0.2", linewidth=0.8)
        ax.set_xlabel("Mean label, against that of all rows")
    elif len(classes) == 2:
        event = classes.tolist()[splitter._event]
        ax.barh(rows, table["woe"], height=0.7, color=np.where(table["woe"] > 0, _ORANGE, _BLUE))
        ax.axvline(0, color="0.2", linewidth=0.8)
        ax.set_xlabel(f"Weight of evidence for the event ({shorten(str(event))})", **_PLAIN)
        for row in np.flatnonzero(share):
            notes[row] += f", event rate {table[f'share_{event}'][row]:.1%}"
    else:
        shares = np.nan_to_num([table[f"share_{label}"] for label in classes.tolist()])
        bars = [
            ax.barh(rows, width, left=end - width, height=0.7)
            for width, end in zip(shares, shares.cumsum(axis=0), strict=True)
        ]
        ax.set_xlabel("Share of each class")
        labels = [shorten(str(label)) for label in classes.tolist()]
        if len(labels) <= len(plt.rcParams["axes.prop_cycle"]):  # beyond that, colours repeat
            plt.setp(_legend_above(ax, bars, labels).get_texts(), **_PLAIN)
    side = ax.secondary_yaxis("right")
    side.set_yticks(rows, notes, fontsize="small", color="0.3")
    side.tick_params(length=0)
    side.spines["right"].set_visible(False)
    name = column if isinstance(column, str) else splitter._names()[column]
    ax.set_title(shorten(name), loc="left", pad=6 + 14 * _legend_rows(ax), **_PLAIN)
    return ax


def plot_comparison(comparison: AUCComparison, *, ax: Axes | None = None) -> Axes:
    """Draw the held-out score of both selections at each depth, with one standard error.

    Parameters
    ----------
    comparison : AUCComparison
        The result of ``compare_with_auc``.
    ax : matplotlib.axes.Axes, default=None
        Where to draw; by default, a new figure.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes drawn on.
    """
    ax, curve = _axes(ax, 4.0), comparison.curve
    for method, style, label in (("cmi", "o-", "CMI selection"), ("auc", "s--", "AUC screening")):
        score, se = curve[f"{method}_score"], curve[f"{method}_se"]
        colour = _BLUE if method == "cmi" else _ORANGE
        ax.plot(curve["depth"], score, style, color=colour, markersize=4, label=label)
        ax.fill_between(curve["depth"], score - se, score + se, color=colour, alpha=0.15, lw=0)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set_xlabel("Number of features")
    ax.set_ylabel(f"Held-out {comparison.scoring}", **_PLAIN)
    ax.grid(axis="y", color="0.9")
    _legend_above(ax)
    return ax


def plot_features(comparison: AUCComparison, *, ax: Axes | None = None) -> Axes:
    """Draw the AUC of the features that either method picks, coloured by which picks them.

    Parameters
    ----------
    comparison : AUCComparison
        The result of ``compare_with_auc``.
    ax : matplotlib.axes.Axes, default=None
        Where to draw; by default, a new figure that fits the features.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes drawn on.
    """
    features = comparison.features
    by_auc = features["auc_rank"] <= len(comparison.curve["depth"])
    by_cmi = ~np.isnan(features["cmi_step"])
    shown = np.array(sorted(np.flatnonzero(by_auc | by_cmi), key=features["auc_rank"].__getitem__))
    ax = _named_rows(ax, features["feature"][shown])
    for picked, colour, label in (
        (by_auc & by_cmi, _GREEN, "both"),
        (by_auc & ~by_cmi, _ORANGE, "AUC only"),
        (~by_auc & by_cmi, _BLUE, "CMI only"),
    ):
        if (rows := np.flatnonzero(picked[shown])).size:
            height = features["auc"][shown[rows]] - 0.5
            bars = ax.barh(rows, height, left=0.5, height=0.7, color=colour, label=label)
            steps = [f"step {s:.0f}" if s > 0 else "" for s in features["cmi_step"][shown[rows]]]
            ax.bar_label(bars, steps, padding=3, fontsize="small", color="0.3")
    ax.set_xlim(0.5, 0.5 + 1.2 * max(features["auc"].max() - 0.5, 0.01))
    ax.set_xlabel("AUC alone")
    _legend_above(ax)
    return ax


def _axes(ax: Axes | None, height: float, width: float = 6.4) -> Axes:
    if ax is None:
        ax = plt.subplots(figsize=(width, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_axisbelow(True)
    return ax


def _named_rows(ax: Axes | None, names: Iterable[str]) -> Axes:
    """Axes with one labelled row per name, from the top down."""
    labels = [shorten(name) for name in names]
    ax = _axes(ax, 1.4 + 0.24 * len(labels), 6.0 + 0.07 * max(map(len, labels), default=0))
    ax.set_yticks(range(len(labels)), labels, **_PLAIN)
    ax.set_ylim(max(len(labels), 1) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="x", color="0.9")
    return ax


def _legend_above(ax: Axes, *entries: Any) -> Legend:
    return ax.legend(
        *entries,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=_LEGEND_COLUMNS,
        frameon=False,
        borderaxespad=0.2,
        fontsize="small",
    )


def _legend_rows(ax: Axes) -> int:
    legend = ax.get_legend()
    return 0 if legend is None else -(-len(legend.get_texts()) // _LEGEND_COLUMNS)


def _some_levels(levels: list[Any]) -> str:
    """As many whole levels as fit in a label, and the number of the others."""
    for count in range(min(len(levels), LONGEST_NAME), 0, -1):
        more = f" and {len(levels) - count} more" if count < len(levels) else ""
        label = ", ".join(map(str, levels[:count])) + more
        if len(label) <= LONGEST_NAME or count == 1:
            return label
    return ""


def _drawable(values: Array) -> Array:
    if values.dtype.kind == "m":
        return values / np.timedelta64(1, "s")
    return values if values.dtype.kind == "M" else values.astype(float)
