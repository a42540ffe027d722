"""Plots of a selection path, a gain curve and a comparison. They need the ``plot`` extra."""

from collections.abc import Iterable
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from cmiselect._api.comparison import AUCComparison
from cmiselect._api.scores import gain_curve
from cmiselect._api.selector import CMISelector
from cmiselect._api.splitter import InfoGainSplitter
from cmiselect._core.data.matrix import Array
from cmiselect._input.container import as_columns
from cmiselect._input.table import read_columns

__all__ = ["plot_comparison", "plot_features", "plot_gain_curve", "plot_path"]

# Colours that readers with colour blindness can tell apart.
_BLUE, _ORANGE, _GREEN, _GREY = "#0072B2", "#D55E00", "#009E73", "#B4B4B4"
_LONGEST_NAME = 44
_MOST_LABELLED_CUTS = 12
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
        The settings by which the cuts are chosen. A copy is fitted to ``x``.
    ax : matplotlib.axes.Axes, default=None
        Where to draw; by default, a new figure.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes drawn on.
    """
    splitter = InfoGainSplitter() if splitter is None else clone(splitter)
    thresholds, gains = gain_curve(x, y, sample_weight, task=splitter.task)
    splitter.set_params(categorical_features="auto").fit(as_columns(x, "x"), y, sample_weight)
    name = _shorten(read_columns(x, "x").names[0])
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
                f"{count:,.0f}\nrows",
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
    labels = [_shorten(name) for name in names]
    ax = _axes(ax, 1.4 + 0.24 * len(labels), 6.0 + 0.07 * max(map(len, labels), default=0))
    ax.set_yticks(range(len(labels)), labels, **_PLAIN)
    ax.set_ylim(max(len(labels), 1) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="x", color="0.9")
    return ax


def _legend_above(ax: Axes) -> None:
    ax.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=3,
        frameon=False,
        borderaxespad=0.2,
        fontsize="small",
    )


def _shorten(name: str) -> str:
    """Names often differ only at their ends, so a long one loses its middle."""
    name, half = " ".join(name.split()), _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[1 - half :]}"


def _drawable(values: Array) -> Array:
    if values.dtype.kind == "m":
        return values / np.timedelta64(1, "s")
    return values if values.dtype.kind == "M" else values.astype(float)
