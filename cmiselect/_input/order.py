"""Tell whether rows are in time order."""

import warnings
from typing import Any

import numpy as np
from narwhals.dependencies import is_pandas_like_dataframe, is_pandas_like_series

from cmiselect._core.data.dependence import Dependence, Serial, ShortPanel
from cmiselect._core.data.matrix import Array
from cmiselect._core.data.operators import Series
from cmiselect._core.data.sample import Columns
from cmiselect._core.models.crossfit import CrossFit, Problem
from cmiselect._input.target import read_vector

# Series with fewer rows than this on average are clusters.
MIN_SERIES_ROWS = 30
# Such series can be compared within dates if those have this many rows on average.
MIN_DATE_ROWS = 3
# An order that was not declared plainly matters from this lag-one autocorrelation on.
PLAIN_AUTOCORRELATION = 0.5


def index_dates(X: Any, rows: Array, groups: Array | None) -> Array | None:
    """The ranks of the dates in a frame's index, if they are sorted, or sorted in each group."""
    if not (is_pandas_like_dataframe(X) or is_pandas_like_series(X)):
        return None
    index = X.index
    order = np.argsort(np.zeros(len(rows)) if groups is None else groups, kind="stable")
    same = np.ones(len(rows) - 1, bool) if groups is None else np.diff(groups[order]) == 0
    for level in map(index.get_level_values, range(index.nlevels)):
        if level.dtype.kind == "M" or hasattr(level, "to_timestamp"):
            dates = level.factorize(sort=True)[0][rows]
            steps = np.diff(dates[order])[same]
            if steps.any() and ((steps >= 0).all() or (steps <= 0).all()):
                return dates
    return None


def trains_on_the_past(train: Array, test: Array, groups: Array | None) -> bool:
    """Whether every fold's training rows precede its test rows, in the table or in each group."""
    if groups is None or not parts_groups(train, test, groups):
        groups = np.zeros(train.shape[1], int)
    for trained, tested in zip(train, test, strict=True):
        last = np.full(groups.max() + 1, -1)
        last[groups[trained]] = np.flatnonzero(trained)
        if (np.flatnonzero(tested) < last[groups[tested]]).any():
            return False
    return True


def parts_groups(train: Array, test: Array, groups: Array) -> bool:
    """Whether some fold both trains on a group and tests it."""
    return any(np.isin(groups[a], groups[b]).any() for a, b in zip(train, test, strict=True))


def dependence_in_time(
    groups: Array | None, dates: Array | None, stretch: Array | None, rows: Array
) -> Dependence:
    """How some rows in time order depend on each other. ``stretch`` numbers unbroken parts."""
    series = np.zeros(len(rows), int) if groups is None else groups
    n_dates = len(np.unique(dates)) if dates is not None and series.any() else 0
    if len(rows) < MIN_SERIES_ROWS * (series.max() + 1):
        if dates is None or not 0 < n_dates <= len(rows) / MIN_DATE_ROWS:
            return Dependence(groups)
        return ShortPanel(series, dates)
    if dates is None or n_dates < MIN_SERIES_ROWS:  # each series is taken to span the whole time
        dates = Series(series).step / np.bincount(series)[series]
    return Serial(series, series if stretch is None else stretch[rows], dates)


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


def warn_of_order(problem: Problem, fit: CrossFit, columns: Columns, stacklevel: int) -> None:
    """Warn if rows were taken as independent, though residuals and a column follow their order.

    A table that is sorted by its label or by a column shows the same, and means nothing by it.
    """
    sample = problem.sample
    if sample.dependence.clusters is not None or not _persistent(problem.residuals(fit)[0]):
        return
    if not any(_persistent(sample.coded(j).trend) for j in columns):
        return
    values = [label.y for label, _ in problem.outputs] + [sample.values(j) for j in columns]
    if not any(map(_sorted, values)):
        warnings.warn(
            "Neighbouring rows are alike in the label and in the columns, so they do not seem to "
            "be independent, and the p-values may be far too small. If the rows are in time "
            "order, pass cv=TimeSeriesSplit() or a frame with a sorted date index. If they come "
            "in clusters, pass groups.",
            stacklevel=stacklevel,
        )


def _persistent(values: Array) -> bool:
    values = values - values.mean()
    least = max(PLAIN_AUTOCORRELATION, 6 / np.sqrt(len(values)))
    return bool(values[1:] @ values[:-1] > least * (values @ values))


def _sorted(values: Array) -> bool:
    """Whether equal values are together and, unless they are only a few, in order."""
    steps = np.diff(values[np.isfinite(values)])
    together = np.count_nonzero(steps) < len(np.unique(values)) <= len(values) / 10
    return bool(together or (steps >= 0).all() or (steps <= 0).all())
