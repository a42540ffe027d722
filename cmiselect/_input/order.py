"""Tell whether rows are in time order."""

import warnings
from typing import Any

import numpy as np
from narwhals.dependencies import is_pandas_like_dataframe, is_pandas_like_series

from cmiselect._core.data.dependence import Dependence, Serial
from cmiselect._core.data.matrix import Array
from cmiselect._core.data.sample import Columns
from cmiselect._core.models.crossfit import CrossFit, Problem

# Series with fewer rows than this on average are simply clusters.
MIN_SERIES_ROWS = 30
# An order that was not declared plainly matters from this lag-one autocorrelation on.
PLAIN_AUTOCORRELATION = 0.5


def has_time_index(X: Any, rows: Array, groups: Array | None) -> bool:
    """Whether a frame's index holds dates that are sorted, within each group if there are any."""
    if not (is_pandas_like_dataframe(X) or is_pandas_like_series(X)):
        return False
    index = X.index
    order = np.argsort(np.zeros(len(rows)) if groups is None else groups, kind="stable")
    same = np.ones(len(rows) - 1, bool) if groups is None else np.diff(groups[order]) == 0
    for level in map(index.get_level_values, range(index.nlevels)):
        if level.dtype.kind == "M" or hasattr(level, "to_timestamp"):
            steps = np.diff(level.factorize(sort=True)[0][rows][order])[same]
            if steps.any() and ((steps >= 0).all() or (steps <= 0).all()):
                return True
    return False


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


def dependence_of(
    in_time_order: bool, groups: Array | None, stretch: Array | None, rows: Array
) -> Dependence:
    """How some rows depend on each other. ``stretch`` numbers the unbroken parts of the table."""
    series = np.zeros(len(rows), int) if groups is None else groups
    if not in_time_order or len(rows) < MIN_SERIES_ROWS * (series.max() + 1):
        return Dependence(groups)
    return Serial(series, series if stretch is None else stretch[rows])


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
