"""Find the best cuts of many sorted columns at once.

A *point* is a place between two runs where a cut may go, and a *part* is the range between two
points. Points are numbered across all the columns of a batch.
"""

from dataclasses import dataclass

import numpy as np

from cmiselect._core.binning.criteria import Criterion, Tally
from cmiselect._core.data.matrix import BATCH_CELLS, Array

# Each range that may still hold the best cut is divided into this many.
FAN = 8
# Costs that differ by less than this many bits per row are tied, and the lower cut wins.
TIE = 1e-11


@dataclass(frozen=True)
class Limits:
    """When to stop cutting."""

    mdl: bool = True
    max_depth: int | None = None
    max_bins: int | None = None
    min_leaf: float = 1
    min_gain: float = 0.0


def find_cuts(
    before: Tally, criterion: Criterion, low: Array, high: Array, grouped: Array, limits: Limits
) -> Array:
    """The chosen points, rising, of columns that span ``low`` to ``high``.

    In a ``grouped`` column the runs are categories, and a cut also pays for choosing them.
    """
    column, depth = np.arange(len(low)), np.zeros(len(low), int)
    room = np.full(len(low), (limits.max_bins or np.inf) - 1)
    # Parts with a worthwhile cut wait as rows of column, depth, low, high and cut.
    waiting, gains, chosen = np.empty((5, 0), int), np.empty(0), [np.empty(0, int)]
    while True:
        live = (high - low > 1) & (depth < (limits.max_depth or np.inf)) & (room[column] > 0)
        parts = np.array([column, depth, low, high])[:, live]
        cut, gain = _worthwhile_cuts(
            before, criterion, low[live], high[live], grouped[column[live]], limits
        )
        waiting = np.hstack([waiting, np.vstack([parts, cut])[:, cut >= 0]])
        gains = np.append(gains, gain[cut >= 0])
        now = room[waiting[0]] > 0
        if limits.max_bins is not None:
            now &= _best_of_each(waiting[0], gains, waiting[4], TIE * criterion.weight.sum())
        if not now.any():
            return np.sort(np.concatenate(chosen))
        column, depth, low, high, cut = waiting[:, now]
        waiting, gains = waiting[:, ~now], gains[~now]
        chosen.append(cut)
        room[column] -= 1
        column, depth = np.tile(column, 2), np.tile(depth + 1, 2)
        low, high = np.append(low, cut), np.append(cut, high)


def _best_of_each(column: Array, gain: Array, cut: Array, tolerance: float) -> Array:
    """A mask of each column's largest gain; the lowest cut among ties."""
    most = np.full(column.max(initial=0) + 1, -np.inf)
    np.maximum.at(most, column, gain)
    lowest = np.full(len(most), np.iinfo(int).max)
    tied = gain >= most[column] - tolerance
    np.minimum.at(lowest, column[tied], cut[tied])
    return cut == lowest[column]


def _worthwhile_cuts(
    before: Tally, criterion: Criterion, low: Array, high: Array, grouped: Array, limits: Limits
) -> tuple[Array, Array]:
    """Each part's best cut and its gain in bits, with -1 where the limits allow none."""
    start, end = before(low), before(high)
    whole = end - start
    cost, size = criterion.cost(whole), criterion.size(whole)
    tolerance = TIE * (size + criterion.weight.sum())
    grouping = np.where(grouped, high - low - 2, 0)
    needed = np.maximum(limits.min_gain * size - tolerance, 3 * tolerance)
    if limits.mdl:
        needed = np.maximum(needed, criterion.least_price(whole) + grouping)
    parts = _Parts(before, criterion, start, end, limits.min_leaf)
    cut, after = parts.best(low, high, cost - needed, tolerance)
    if limits.mdl:
        left = before(np.where(cut >= 0, cut, low)) - start
        cut[cost - after <= criterion.price(whole, left) + grouping] = -1
    return cut, cost - after


@dataclass(frozen=True)
class _Parts:
    """Parts, given by the sums before their first and after their last run."""

    before: Tally
    criterion: Criterion
    start: Array
    end: Array
    min_leaf: float

    def best(
        self, low: Array, high: Array, ceiling: Array, tolerance: Array
    ) -> tuple[Array, Array]:
        """The cut with the least cost in each part, if that is under its ceiling; else -1.

        No cut between two points costs less than what lies left of the first plus what lies
        right of the second. That bound discards most ranges unseen, and the result is exact.
        """
        least, seen = ceiling.copy(), [(np.empty(0, int), np.empty(0, int), np.empty(0))]
        part = np.flatnonzero(ceiling + tolerance >= 0)
        pending = [(part, low[part], high[part])]
        chunk = max(BATCH_CELLS // (FAN * len(self.start)), 1)
        while pending:
            part, a, b = ranges = pending.pop()
            if len(part) > chunk:
                pending.append((part[chunk:], a[chunk:], b[chunk:]))
                part, a, b = (values[:chunk] for values in ranges)
            pieces = np.minimum(b - a, FAN)
            own = np.repeat(np.arange(len(part)), pieces + 1)
            step = np.arange(len(own)) - (np.cumsum(pieces + 1) - pieces - 1)[own]
            point, part = a[own] + (b - a)[own] * step // pieces[own], part[own]
            left, right, left_fits, right_fits = self._sides(part, point)
            cost = np.where(left_fits & right_fits, left + right, np.inf)
            np.minimum.at(least, part, cost)
            bar = (least + tolerance)[part]
            near = cost <= bar
            seen.append((part[near], point[near], cost[near]))
            open_ = (step[1:] > 0) & (np.diff(point) > 1) & (left[:-1] + right[1:] <= bar[1:])
            if len(i := np.flatnonzero(open_ & left_fits[1:] & right_fits[:-1])):
                pending.append((part[i], point[i], point[i + 1]))
        part, point, cost = map(np.concatenate, zip(*seen, strict=True))
        tied, cut = cost <= (least + tolerance)[part], high.copy()
        np.minimum.at(cut, part[tied], point[tied])
        return np.where(cut < high, cut, -1), least

    def _sides(self, part: Array, point: Array) -> tuple[Array, Array, Array, Array]:
        """The cost on each side of some points, and whether each side is large enough."""
        sums, criterion = self.before(point), self.criterion
        left, right = sums - self.start.take(part, axis=1), self.end.take(part, axis=1) - sums
        enough = self.min_leaf * (1 - 1e-9)
        fits = criterion.size(left) >= enough, criterion.size(right) >= enough
        return criterion.cost(left), criterion.cost(right), *fits
