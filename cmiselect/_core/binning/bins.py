"""Bin whole columns: numbers by their order, categories by their labels, gaps on their own."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.optimize import isotonic_regression

from cmiselect._core.binning import significance
from cmiselect._core.binning.criteria import Criterion, Tally
from cmiselect._core.binning.cuts import Limits, Spans, find_cuts
from cmiselect._core.binning.levels import Levels, look_up
from cmiselect._core.binning.steps import Steps, run_steps
from cmiselect._core.data.matrix import BATCH_CELLS, Array, Matrix, Runs, sort_dense

# Whole numbers are an identifier if none repeats, though chance would bring this many repeats.
EXPECTED_REPEATS = 10


@dataclass(frozen=True)
class Bins:
    """The bins of one column."""

    below: Array  # the value just below each cut
    above: Array  # the value just above each cut
    sums: Array  # (statistics, bins); the last bin holds the gaps, and may be empty
    gain: float  # bits per row
    has_values: bool
    has_gaps: bool
    level_bins: Array | None = None  # for a category, the bin of each level; -1 if never seen


@dataclass(frozen=True)
class Search:
    """How to bin the columns of a matrix."""

    matrix: Matrix
    criterion: Criterion
    limits: Limits
    trends: Mapping[int, tuple[int, ...]]  # the signs that a monotone column's trend may have
    hidden: Mapping[int, Array]  # by column, values that the search counts among the gaps

    def bin_columns(self, columns: Array) -> dict[int, Bins]:
        """The bins of some columns."""
        edited = self.matrix.categorical[columns] | np.isin(columns, list(self.hidden))
        batches = [
            *batches_of(self.matrix, columns[~edited], self.criterion),
            *batches_of(self.matrix, columns[edited], self.criterion, dense=True),
        ]
        found = run_steps([self._bin_batch(batch.tolist()) for batch in batches])
        return {j: bins for batch in found for j, bins in batch.items()}

    def _bin_batch(self, batch: list[int]) -> Steps[dict[int, Bins]]:
        grouped, criterion = self.matrix.categorical[batch], self.criterion
        judge, categories = self.limits.judge(criterion), {}
        level = np.full(len(batch), significance.FIRST_LEVEL)
        if grouped[0] or batch[0] in self.hidden:
            columns = [self._visible(j) for j in batch]
            for i in np.flatnonzero(grouped):
                levels = Levels.of(columns[i], judge)
                level[i] = significance.LOOSEST_LEVEL if levels.differ else 0
                rank = yield from levels.ranks(judge)
                categories[batch[i]], columns[i] = (levels, rank), look_up(columns[i], rank, np.nan)
            runs = sort_dense(columns)
        else:
            runs = self.matrix.sort(np.array(batch))
        yield
        level[~grouped & identifiers(runs, criterion)] = significance.STRICT_LEVEL
        trends = [() if j in categories else self.trends.get(j, ()) for j in batch]
        found = yield from bin_runs(runs, criterion, self.limits, grouped, level, trends)
        return {
            j: self._by_level(bins, *categories[j]) if j in categories else bins
            for j, bins in zip(batch, found, strict=True)
        }

    def _by_level(self, bins: Bins, levels: Levels, rank: Array) -> Bins:
        """Bins of ranks as bins of levels. Of many levels, the default keeps credible cuts only."""
        cuts = bins.above
        if self.limits.stopping == "auto" and levels.like_identifier and len(cuts):
            starts = levels.credible_starts(rank, cuts, self.limits.judge(self.criterion))
            sums = np.add.reduceat(bins.sums, [*starts, len(cuts) + 1], axis=1)
            bins = replace(bins, sums=sums, gain=self.criterion.partition_gain(sums))
            cuts = cuts[starts[1:] - 1]
        level_bins = np.where(rank >= 0, np.searchsorted(cuts, rank, side="right"), -1)
        return replace(bins, below=cuts[:0], above=cuts[:0], level_bins=level_bins)

    def _visible(self, j: int) -> Array:
        values = self.matrix.column(j)
        if j in self.hidden:
            return np.where(np.isin(values, self.hidden[j]), np.nan, values)
        return values


def batches_of(
    matrix: Matrix, columns: Array, criterion: Criterion, dense: bool = False
) -> list[Array]:
    """The matrix's batches, made narrower where many classes multiply the work of each column."""
    width = max(BATCH_CELLS // (64 * len(criterion.total)), 1)
    batches = matrix.batches(columns, dense)
    return [batch[i : i + width] for batch in batches for i in range(0, len(batch), width)]


def identifiers(runs: Runs, criterion: Criterion) -> Array:
    """A mask of the columns that number the rows: whole numbers, close together, with no repeat."""
    n_rows, lowest = runs.n_rows, runs.value[runs.first[:-1]]
    with np.errstate(invalid="ignore", over="ignore"):  # infinities
        found = runs.value[runs.first[1:] - 1] - lowest < n_rows**2 / (2 * EXPECTED_REPEATS)
    found &= (np.diff(runs.first) >= n_rows) & (lowest == np.floor(lowest))
    for j in np.flatnonzero(found):
        own = slice(runs.first[j], runs.first[j + 1])
        whole = (runs.value[own] == np.floor(runs.value[own])).all()
        found[j] = whole and runs.count[own].max() == 1 and criterion.copies.max() == 1
    return found


def bin_runs(
    runs: Runs,
    criterion: Criterion,
    limits: Limits,
    grouped: Array,
    level: Array,
    trends: list[tuple[int, ...]],
) -> Steps[list[Bins]]:
    """The bins of sorted columns, given the level of each one's first test and its trends."""
    tally, judge = criterion.tally(runs), limits.judge(criterion)
    judged = tally if judge is criterion else judge.tally(runs)
    yield
    # A point lies before a run. A sparse column with no zeros has an empty run, which is skipped.
    filled = np.flatnonzero(np.append(runs.count > 0, True))
    points = filled
    if any(trends):
        points = yield from _monotone_points(tally, criterion, filled, runs, trends)
    first, stop = np.searchsorted(points, runs.first), np.searchsorted(points, runs.stop)
    free = ~grouped & np.array([not signs for signs in trends])
    frequent = np.searchsorted(points, _frequent_runs(runs, criterion.copies, free))
    spans = Spans(
        lambda i: judged(points[i]),
        None if criterion.squares is None else _before(runs, criterion.squares)[points],
        lambda i: np.searchsorted(filled, points[i]),
        first[:-1],
        stop,
        grouped,
        level,
        frequent,
    )
    cuts = yield from find_cuts(spans, judge, limits)

    sums = np.diff(tally(points[np.sort(np.concatenate([first, cuts, stop]))]), axis=1)
    n_cuts = np.diff(np.searchsorted(cuts, first))
    cut_start = np.append(0, np.cumsum(n_cuts))
    bin_start = cut_start + 2 * np.arange(len(first))
    total = criterion.total[:, None]
    gains = criterion.cost(total) - np.add.reduceat(criterion.cost(sums), bin_start[:-1])
    has_values, has_gaps = first[:-1] < stop, stop < first[1:]
    gains = np.where(
        n_cuts + has_values + has_gaps > 1, np.maximum(gains, 0) / criterion.size(total), 0
    )
    above = runs.value[points[cuts]]
    below = runs.value[filled[np.searchsorted(filled, points[cuts]) - 1]]
    return [
        Bins(below[a:b], above[a:b], sums[:, a + 2 * j : b + 2 * j + 2], *rest)
        for j, ((a, b), *rest) in enumerate(
            zip(
                pairwise(cut_start.tolist()),
                gains,
                has_values.tolist(),
                has_gaps.tolist(),
                strict=True,
            )
        )
    ]


def _before(runs: Runs, values: Array) -> Array:
    """The sum of one value per row over all earlier runs."""
    return np.append(0, np.cumsum(runs.sums(values)))


def _frequent_runs(runs: Runs, copies: Array, free: Array) -> Array:
    """The runs of the ``free`` columns that hold a good share of the rows."""
    rows = runs.count if copies.max() == 1 else runs.sums(copies)
    least = max(significance.FREQUENT_SHARE * copies.sum(), significance.FREQUENT_ROWS)
    found = np.flatnonzero(rows >= least)
    return found[free[np.searchsorted(runs.first, found, side="right") - 1]]


def _monotone_points(
    tally: Tally, criterion: Criterion, points: Array, runs: Runs, trends: list[tuple[int, ...]]
) -> Steps[Array]:
    """Keep the points between the blocks of an isotonic fit: any of them give monotone bins."""
    keep = np.ones(len(points), bool)
    spans = np.searchsorted(points, [runs.first[:-1], runs.stop]).T
    for (low, high), signs in zip(spans, trends, strict=True):
        if not signs or high - low < 2:
            continue
        running = tally(points[low : high + 1])
        sums = np.diff(running, axis=1)
        rate, size = criterion.response(sums)[0], np.maximum(criterion.size(sums), 1e-30)
        yield
        fits = [isotonic_regression(sign * rate, weights=size).blocks for sign in signs]
        costs = [criterion.cost(np.diff(running[:, edges], axis=1)).sum() for edges in fits]
        keep[low:high] = False
        keep[low + fits[-1 if costs[-1] < costs[0] - 1e-9 else 0]] = True
    return points[keep]
