"""The date of each row, from a frame's index or from the order of interleaved series."""

from typing import Any

import numpy as np
from narwhals.dependencies import is_pandas_like_dataframe, is_pandas_like_series

from cmiselect._core.data.matrix import Array
from cmiselect._core.data.operators import Series
from cmiselect._input.target import read_vector

# Times that fewer rows than this share on average are those of events, whose date is their day.
SHARED_ROWS = 1.5


def index_dates(X: Any, rows: Array, groups: Array | None) -> tuple[Array | None, bool]:
    """The ranks of the dates in a frame's index, and whether they are sorted in each group."""
    if not (is_pandas_like_dataframe(X) or is_pandas_like_series(X)):
        return None, False
    series = np.zeros(len(rows)) if groups is None else groups
    order, found = np.argsort(series, kind="stable"), None
    for level in map(X.index.get_level_values, range(X.index.nlevels)):
        if level.dtype.kind != "M" and level.inferred_type not in ("period", "date"):
            continue
        dates = level.factorize(sort=True)[0][rows]
        known = order[dates[order] >= 0]
        steps = np.diff(dates[known])[np.diff(series[known]) == 0]
        if not (len(known) and np.ptp(dates[known])):
            continue
        if hasattr(level, "date") and len(rows) < SHARED_ROWS * len(np.unique(dates)):
            dates = level.tz_localize(None).normalize().factorize(sort=True)[0][rows]
        # A missing date is that of the last row before it that has one.
        last = np.maximum.accumulate(np.where(dates >= 0, np.arange(len(rows)), known.min()))
        if steps.any() and ((steps >= 0).all() or (steps <= 0).all()):
            return dates[last], True
        found = dates[last] if found is None else found
    return found, False


def implied_dates(groups: Any, rows: Array) -> Array | None:
    """Stand-ins for the dates of interleaved series; None if the series follow one another.

    A date ends when a series comes again. If each date lists them by name, it ends with that list.
    """
    series = read_vector(groups, "groups", None, category=True).values[rows].astype(np.intp)
    if np.count_nonzero(np.diff(series)) < len(series) / 2:
        return None
    place, layout = np.arange(len(series)), Series(series)
    previous = np.where(layout.step > 0, layout.lags(np.array([1]))[0], -1)
    first_repeat = np.searchsorted(np.maximum.accumulate(previous), place).tolist()
    starts = [0]
    while starts[-1] < len(series):
        starts.append(first_repeat[starts[-1]])
    list_starts = 1 + np.flatnonzero(np.diff(series) <= 0)
    by_name = len(list_starts) < 2 * len(starts)
    return np.searchsorted(list_starts if by_name else starts, place, side="right")
