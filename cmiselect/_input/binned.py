"""A column's bins in the user's terms: thresholds in its own type, or groups of its levels.

A `Binning` is a plain dict, because it is fitted state and must load in any later version.
"""

from collections import Counter
from itertools import pairwise
from typing import Any, TypedDict

import numpy as np

from cmiselect._core.binning.bins import Bins
from cmiselect._core.data.matrix import Array
from cmiselect._input.column import Column
from cmiselect._input.table import Table

# xgboost refuses feature names with these characters.
_SAFE_NAME = str.maketrans({"[": "(", "]": ")", "<": "\N{FULLWIDTH LESS-THAN SIGN}"})


class Binning(TypedDict):
    kind: str  # a column's kind, or "empty" if it had no values
    spelling: str | None
    thresholds: Array
    levels: list[Any]
    level_bins: list[int]
    n_bins: int  # not counting the bin for gaps, whose code this is
    has_gaps: bool
    sums: Array  # (statistics, n_bins + 1)


def describe_bins(column: Column | None, bins: Bins) -> Binning:
    """Translate the bins of a column, or with None, of plain numbers."""
    levels, level_bins = [], []
    if column is not None and column.levels is not None and bins.level_bins is not None:
        seen = np.flatnonzero(bins.level_bins >= 0)
        levels, level_bins = column.levels[seen].tolist(), bins.level_bins[seen].tolist()
        column = Column("category", column.values)
    return Binning(
        kind="empty" if not bins.has_values else "number" if column is None else column.kind,
        spelling=None if column is None else column.spelling,
        thresholds=midpoints(column, bins.below, bins.above),
        levels=levels,
        level_bins=level_bins,
        n_bins=bins.sums.shape[1] - 1,
        has_gaps=bins.has_gaps,
        sums=bins.sums,
    )


def midpoints(column: Column | None, below: Array, above: Array) -> Array:
    """Thresholds t with below < t <= above, as near the middle as the column's type allows."""
    if column is None or column.levels is None:
        if len(below) == 0:
            return below
        with np.errstate(invalid="ignore"):  # between the two infinities
            middle = below / 2 + above / 2
        return np.where(middle > below, middle, above)
    low, high = (column.levels[np.searchsorted(column.level_numbers, v)] for v in (below, above))
    whole = np.int64 if low.dtype.kind in "mM" else low.dtype
    exact = (low.astype(whole).astype(object) + high.astype(whole).astype(object) + 1) // 2
    return exact.astype(whole).astype(low.dtype)


def bin_codes(table: Table, j: int, binning: Binning) -> Array:
    """The bin of each row of a column. Gaps and unseen levels get the code after the last bin."""
    column, gap = table.column(j), binning["n_bins"]
    if binning["kind"] == "empty" or (column.levels is not None and len(column.levels) == 0):
        return np.full(len(column.values), gap)
    if column.levels is None:
        gaps = np.isnan(column.values)
        if gaps.all():
            return np.full(len(gaps), gap)
    if column.kind != binning["kind"]:
        raise ValueError(
            f"Column {table.names[j]!r} held values of the kind {binning['kind']!r} in fit, "
            f"but now holds the kind {column.kind!r}."
        )
    if column.levels is None:
        return np.where(gaps, gap, _place(column.values, binning["thresholds"]))
    if column.kind == "category":
        known = dict(zip(map(str, binning["levels"]), binning["level_bins"], strict=True))
        known = _without_leading_zeros(known) | known
        codes = np.array([known.get(str(level), gap) for level in column.levels], int)
    else:
        codes = _place(column.levels, binning["thresholds"])
    return np.append(codes, gap)[column.values]


def _without_leading_zeros(known: dict[str, int]) -> dict[str, int]:
    """Codes as a CSV reader gives them if a batch is all digits, except those that then collide."""
    short = {text: text.lstrip("0") or "0" for text in known if text.isdigit()}
    count = Counter(short.values())
    return {code: known[text] for text, code in short.items() if count[code] == 1}


def _place(values: Array, thresholds: Array) -> Array:
    if values.dtype != thresholds.dtype and values.dtype.kind in "iuO":
        values, thresholds = values.astype(object), thresholds.astype(object)  # no rounding
    return np.searchsorted(thresholds, values, side="right")


def levels_by_bin(binning: Binning) -> list[list[Any]]:
    """The levels in each bin of a category."""
    groups: list[list[Any]] = [[] for _ in range(binning["n_bins"])]
    for level, code in zip(binning["levels"], binning["level_bins"], strict=True):
        groups[code].append(level)
    return groups


def bin_labels(binning: Binning) -> list[str]:
    """A short, distinct label for each bin, then one for the gaps."""
    if binning["kind"] == "category":
        labels = [_some(levels) for levels in levels_by_bin(binning)]
    elif len(binning["thresholds"]) == 0:
        labels = ["all"]
    else:
        cuts = _shortest(binning["thresholds"])
        inner = [f"{low}_to_{high}" for low, high in pairwise(cuts)]
        labels = [f"below_{cuts[0]}", *inner, f"from_{cuts[-1]}"]
    return [f"'{label}'" if label == "missing" else label for label in labels] + ["missing"]


def safe_names(names: list[str]) -> list[str]:
    """Feature names that xgboost accepts, numbered where they would repeat."""
    taken: dict[str, None] = {}
    for name in names:
        safe = unique = name.replace("<=", "\N{LESS-THAN OR EQUAL TO}").translate(_SAFE_NAME)
        number = 1
        while unique in taken:
            number += 1
            unique = f"{safe}_{number}"
        taken[unique] = None
    return list(taken)


def _some(levels: list[Any], shown: int = 3) -> str:
    more = f"_and_{len(levels) - shown}_more" if len(levels) > shown else ""
    return "_or_".join(map(str, levels[:shown])) + more


def _shortest(thresholds: Array) -> list[str]:
    """Thresholds as text, with no more digits than tell them apart."""
    if thresholds.dtype.kind == "M":
        return np.datetime_as_string(thresholds, unit="auto").tolist()
    if thresholds.dtype.kind == "m":
        return [f"{text}s" for text in _shortest(thresholds / np.timedelta64(1, "s"))]
    if thresholds.dtype.kind != "f":
        return [str(value) for value in thresholds]
    for digits in range(7, 18):
        texts = [f"{value:.{digits}g}" for value in thresholds]
        if len(set(texts)) == len(texts):
            break
    return texts
