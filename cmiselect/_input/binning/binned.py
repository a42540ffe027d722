"""A column's bins in the user's terms: thresholds in its own type, or groups of its levels.

A `Binning` is a plain dict, because it is fitted state and must load in any later version.
Its codes run over the ordinary bins, then the special values, then the gaps.
"""

from typing import Any, NotRequired, TypedDict

import numpy as np

from cmiselect._core.binning.bins import Bins
from cmiselect._core.data.matrix import Array
from cmiselect._input.binning.matching import as_float32, match_levels
from cmiselect._input.binning.storage import Storage
from cmiselect._input.column import Column


class Binning(TypedDict):
    kind: str  # a column's kind, or "empty" if it had no values
    spelling: str | None
    storage: Storage
    thresholds: Array
    specials: Array  # rising; a category has none, since its special values are among its levels
    levels: list[Any]
    level_bins: list[int]
    n_bins: int  # not counting the bin for gaps, whose code this is
    has_gaps: bool
    sums: Array  # (statistics, n_bins + 1)
    singles: NotRequired[Array]  # the size in each bin of the levels that had one row


def describe_bins(column: Column | None, bins: Bins, storage: Storage) -> Binning:
    """Translate the bins of a column, or with None, of plain numbers."""
    levels, level_bins = [], []
    if column is not None and column.levels is not None and bins.level_bins is not None:
        seen = np.flatnonzero(bins.level_bins >= 0)
        levels, level_bins = column.levels[seen].tolist(), bins.level_bins[seen].tolist()
        column = Column("category", column.values)
    thresholds = midpoints(column, bins.below, bins.above)
    return Binning(
        kind="empty" if not bins.has_values else "number" if column is None else column.kind,
        spelling=None if column is None else column.spelling,
        storage=storage,
        thresholds=thresholds,
        specials=thresholds[:0],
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
            decimal = np.array([f"{value:.12g}" for value in middle.tolist()], middle.dtype)
            # Halfway from 0.1 to 0.2 is 0.15, though the sum is rounded to just above that.
            plain = (np.abs(decimal - middle) <= np.abs(np.spacing(middle))) & (decimal <= above)
        middle = np.where(plain, decimal, middle)
        return np.where(middle > below, middle, above)
    low, high = (column.levels[np.searchsorted(column.level_numbers, v)] for v in (below, above))
    whole = np.int64 if low.dtype.kind in "mM" else low.dtype
    exact = (low.astype(whole).astype(object) + high.astype(whole).astype(object) + 1) // 2
    return exact.astype(whole).astype(low.dtype)


def shown_codes(binning: Binning) -> range:
    """The codes of a column's bins, with the one for gaps only if ``fit`` saw any."""
    return range(binning["kind"] == "empty", binning["n_bins"] + binning["has_gaps"])


def bin_codes(column: Column, name: str, binning: Binning) -> Array:
    """The bin of each row of a column. Gaps and unseen levels get the code after the last bin."""
    gap = binning["n_bins"]
    if binning["kind"] == "empty" or (column.levels is not None and len(column.levels) == 0):
        return np.full(len(column.values), gap)
    if column.levels is None:
        gaps = np.isnan(column.values)
        if gaps.all():
            return np.full(len(gaps), gap)
    check_kind(name, binning, column.kind)
    if column.levels is None:
        return np.where(gaps, gap, _value_codes(column.values, binning))
    if column.kind == "category":
        codes = level_codes(column.levels.tolist(), name, binning)
    else:
        codes = _value_codes(column.levels, binning)
    return np.append(codes, gap)[column.values]


def check_kind(name: str, binning: Binning, kind: str) -> None:
    """Require that a column holds the kind of values that it held in ``fit``."""
    if kind != binning["kind"]:
        raise ValueError(
            f"Column {name!r} held values of the kind {binning['kind']!r} in fit, "
            f"but now holds the kind {kind!r}. Give it the type that it had in fit."
        )


def level_codes(levels: list[Any], name: str, binning: Binning) -> Array:
    """The bin of each of some levels of a category."""
    found = match_levels(levels, binning["levels"], f"Column {name!r}")
    return np.array([*binning["level_bins"], binning["n_bins"]])[found]


def special_positions(values: Array, specials: Array) -> Array:
    """The position of each value among the special ones, or -1."""
    known, positions = with_roundings(specials)
    values, known = _comparable(values, known)
    place = np.minimum(np.searchsorted(known, values), len(known) - 1)
    return np.where(known[place] == values, positions[place], -1)


def with_roundings(specials: Array) -> tuple[Array, Array]:
    """Special values and their forms in a float32 column, rising, and the position of each."""
    rounded = [as_float32(v) for v in specials] if specials.dtype.kind == "f" else specials
    known, first = np.unique(np.append(specials, rounded), return_index=True)
    return known, first % len(specials)


def levels_by_bin(binning: Binning) -> list[list[Any]]:
    """The levels in each bin of a category."""
    groups: list[list[Any]] = [[] for _ in range(binning["n_bins"])]
    for level, code in zip(binning["levels"], binning["level_bins"], strict=True):
        groups[code].append(level)
    return groups


def _value_codes(values: Array, binning: Binning) -> Array:
    comparable, thresholds = _comparable(values, binning["thresholds"])
    codes = np.searchsorted(thresholds, comparable, side="right")
    if len(binning["specials"]):
        special = special_positions(values, binning["specials"])
        codes = np.where(special >= 0, len(thresholds) + 1 + special, codes)
    return codes


def _comparable(values: Array, others: Array) -> tuple[Array, Array]:
    """Two arrays in a type that compares them with no rounding and no overflow."""
    if values.dtype == others.dtype or values.dtype.kind in "bf":
        return values, others
    if values.dtype.kind in "mM":
        return _nanoseconds(values), _nanoseconds(others)
    return values.astype(object), others.astype(object)


def _nanoseconds(times: Array) -> Array:
    tick = np.ones((), times.dtype.str.replace("M", "m")) // np.timedelta64(1, "ns")
    return times.astype(np.int64).astype(object) * int(tick)
