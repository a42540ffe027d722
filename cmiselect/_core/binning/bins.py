"""Bin whole columns: numbers by their order, categories by their labels, gaps on their own."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.optimize import isotonic_regression

from cmiselect._core.binning.criteria import Criterion, Tally
from cmiselect._core.binning.cuts import Limits, find_cuts
MANY_LEVELS, RARE_LEVEL_ROWS = 32, 5
from cmiselect._core.data.matrix import BATCH_CELLS, Array, Matrix, Runs, sort_dense
from cmiselect._core.runtime.threads import thread_map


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


def bin_columns(
    matrix: Matrix, criterion: Criterion, limits: Limits, monotonic: bool
) -> list[Bins]:
    """The bins of every column."""
    categories = np.flatnonzero(matrix.categorical).tolist()
    orders = thread_map(lambda j: _order_levels(matrix.column(j), criterion), categories)
    ranks = dict(zip(categories, orders, strict=True))
    matrix = matrix.replace({j: _ranked(matrix.column(j), rank) for j, rank in ranks.items()})

    def bin_batch(batch: Array) -> list[Bins]:
        return _bin_runs(
            matrix.sort(batch), matrix.categorical[batch], criterion, limits, monotonic
        )

    batches = thread_map(bin_batch, matrix.batches(np.arange(matrix.n_columns)))
    found = [bins for batch in batches for bins in batch]
    for j, rank in ranks.items():
        bins = found[j]
        level_bins = np.where(rank >= 0, np.searchsorted(bins.above, rank, side="right"), -1)
        found[j] = replace(bins, below=bins.below[:0], above=bins.above[:0], level_bins=level_bins)
    return found


def all_gains(values: Array, criterion: Criterion) -> tuple[Array, Array, Array]:
    """The values below and above every possible cut of a column, and the bits that it gains."""
    runs = sort_dense([values])
    before, stop = criterion.tally(runs), runs.stop[0]
    present, total = before(runs.stop), criterion.total[:, None]
    saved = criterion.cost(total) - criterion.cost(total - present)
    costs = [np.empty(0)]
    chunk = max(BATCH_CELLS // len(total), 1)
    for start in range(1, stop, chunk):
        left = before(np.arange(start, min(start + chunk, stop)))
        costs.append(criterion.cost(left) + criterion.cost(present - left))
    gains = np.maximum(saved - np.concatenate(costs), 0) / criterion.size(total)
    return runs.value[: len(gains)], runs.value[1 : len(gains) + 1], gains


def _bin_runs(
    runs: Runs, categorical: Array, criterion: Criterion, limits: Limits, monotonic: bool
) -> list[Bins]:
    tally = criterion.tally(runs)
    # A point lies before a run. A sparse column with no zeros has an empty run, which is skipped.
    filled = np.flatnonzero(np.append(runs.count > 0, True))
    points = filled
    if monotonic:
        points = _monotone_points(tally, criterion, filled, runs, categorical)
    first, stop = np.searchsorted(points, runs.first), np.searchsorted(points, runs.stop)
    cuts = find_cuts(lambda i: tally(points[i]), criterion, first[:-1], stop, categorical, limits)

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


def _monotone_points(
    tally: Tally, criterion: Criterion, points: Array, runs: Runs, categorical: Array
) -> Array:
    """Keep the points between the blocks of an isotonic fit: any of them give monotone bins."""
    keep = np.ones(len(points), bool)
    spans = np.searchsorted(points, [runs.first[:-1], runs.stop])[:, ~categorical]
    for low, high in spans.T[spans[1] - spans[0] > 1]:
        running = tally(points[low : high + 1])
        sums = np.diff(running, axis=1)
        rate, size = criterion.response(sums)[0], np.maximum(criterion.size(sums), 1e-30)
        fits = [isotonic_regression(sign * rate, weights=size).blocks for sign in (1, -1)]
        costs = [criterion.cost(np.diff(running[:, edges], axis=1)).sum() for edges in fits]
        keep[low:high] = False
        keep[low + fits[int(costs[1] < costs[0] - 1e-9)]] = True
    return points[keep]


def _order_levels(codes: Array, criterion: Criterion) -> Array:
    """Rank a category's levels so that like ones are neighbours. Rare ones may share a rank."""
    present = ~np.isnan(codes)
    weight = np.bincount(codes[present].astype(int), criterion.weight[present])
    group = np.where(weight > 0, np.arange(len(weight)), -1)
    if np.count_nonzero(weight) > MANY_LEVELS:
        group[(weight > 0) & (weight < RARE_LEVEL_ROWS)] = len(weight)
    runs = sort_dense([_ranked(codes, group)])
    sums = np.diff(criterion.tally(runs)(np.arange(runs.stop[0] + 1)), axis=1)
    rank = np.full(len(weight) + 2, -1)
    rank[runs.value[_arrange(sums, criterion)].astype(int)] = np.arange(runs.stop[0])
    return rank[group]


def _arrange(sums: Array, criterion: Criterion) -> Array:
    """Order levels by their mean label, among which the best grouping is a cut.

    With several classes, order along the main direction of their shares, cut at the best place,
    and order each side again along its own direction.
    """
    order = np.arange(sums.shape[1])
    pending = [(0, len(order))] if len(order) else []
    while pending:
        own = slice(*pending.pop())
        part = sums[:, order[own]]
        response = criterion.response(part)
        if len(response) > 1:
            centred = response - criterion.response(part.sum(axis=1, keepdims=True))
            axis = np.linalg.svd(centred * np.sqrt(criterion.size(part)), full_matrices=False)[0]
            score = axis[:, 0] * np.sign(axis[np.abs(axis[:, 0]).round(9).argmax(), 0]) @ response
        else:
            score = response[0]
        ranking = np.argsort(score.round(12), kind="stable")
        order[own] = order[own][ranking]
        if len(response) > 1 and len(ranking) > 2 and np.ptp(score) > 1e-9:
            left = np.cumsum(part[:, ranking], axis=1)
            cost = criterion.cost(left[:, :-1]) + criterion.cost(left[:, -1:] - left[:, :-1])
            cut = own.start + 1 + int(np.argmin(cost.round(9)))
            pending += [(own.start, cut), (cut, own.stop)]
    return order


def _ranked(codes: Array, rank: Array) -> Array:
    return np.append(rank, np.nan)[np.nan_to_num(codes, nan=-1).astype(int)]
