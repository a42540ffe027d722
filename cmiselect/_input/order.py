"""Tell whether rows are in time order."""

from typing import Any

import numpy as np
from narwhals.dependencies import is_pandas_like_dataframe, is_pandas_like_series

from cmiselect._core.data.dependence import Dependence, Serial
from cmiselect._core.data.matrix import Array

# Series with fewer rows than this on average are simply clusters.
MIN_SERIES_ROWS = 30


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


def dependence_of(in_time_order: bool, groups: Array | None, n_rows: int) -> Dependence:
    """How rows depend on each other."""
    series = np.zeros(n_rows, int) if groups is None else groups
    if in_time_order and n_rows >= MIN_SERIES_ROWS * (series.max() + 1):
        return Serial(series)
    return Dependence(groups)
