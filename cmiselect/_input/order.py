"""Tell whether rows are in time order, and how they then depend on each other."""

import warnings

import numpy as np

from cmiselect._core.data.dependence import (
    MIN_CLUSTERS,
    Dependence,
    Serial,
    ShortPanel,
    rows_before,
)
from cmiselect._core.data.matrix import Array
from cmiselect._core.data.operators import Series
from cmiselect._core.data.sample import Columns
from cmiselect._core.models.crossfit import CrossFit, Problem

# Series with fewer rows than this on average are clusters.
MIN_SERIES_ROWS = 30
# They are compared within dates if those have this many rows on average, or else within blocks.
MIN_DATE_ROWS = 3
# An order that was not declared plainly matters from this lag-one autocorrelation on.
PLAIN_AUTOCORRELATION = 0.5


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
    groups: Array | None,
    dates: Array | None,
    stretch: Array | None,
    in_time_order: bool,
    n_rows: int,
) -> Dependence:
    """How some rows depend on each other. ``stretch`` numbers the unbroken parts of the table."""
    series = np.zeros(n_rows, int) if groups is None else groups
    n_series = int(series.max()) + 1
    long = in_time_order and n_rows >= MIN_SERIES_ROWS * n_series
    stretch = series if stretch is None else stretch
    if dates is not None and n_series > 1:
        _, date, count = np.unique(dates, return_inverse=True, return_counts=True)
        effective_dates = round(n_rows**2 / np.sum(count**2.0))
        few_dates = n_series >= MIN_CLUSTERS and effective_dates < min(n_series, MIN_SERIES_ROWS)
        if few_dates or not long:
            if n_rows < MIN_DATE_ROWS * len(count):
                date = (rows_before(date) / np.sqrt(n_rows)).astype(int)
            return ShortPanel(series, date)
        if effective_dates >= MIN_CLUSTERS:
            return Serial(series, _one_row_a_date(stretch, date), date)
    if not long:
        return Dependence(groups)
    # Without a calendar, each series is taken to span the whole time.
    return Serial(series, stretch, Series(series).step / np.bincount(series)[series])


def _one_row_a_date(stretch: Array, date: Array) -> Array:
    """Part each stretch into its first rows of each date, its second rows, and so on.

    A lag then steps from date to date, as an autoregression needs.
    """
    cell = np.unique(stretch * (date.max() + 1) + date, return_inverse=True)[1]
    return np.unique(Series(cell).step * (stretch.max() + 1) + stretch, return_inverse=True)[1]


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
