"""The exact best cut of many parts at once, by branch and bound.

A *point* is a place between two runs where a cut may go, and a *part* is the range between two
points. Points are numbered across all the columns of a batch.
"""

from dataclasses import dataclass

import numpy as np

from cmiselect._core.binning.criteria import Criterion, Tally
from cmiselect._core.binning.steps import Steps
from cmiselect._core.data.matrix import BATCH_CELLS, Array

# Each range that may still hold the best cut is divided into this many.
FAN = 8
# Costs that differ by less than this many bits per row are tied, and the lower cut wins.
TIE = 1e-11


@dataclass(frozen=True)
class Parts:
    """Parts, given by their two ends and the sums before those."""

    before: Tally
    criterion: Criterion
    low: Array
    high: Array
    start: Array
    whole: Array  # the sums over each part

    @classmethod
    def between(cls, before: Tally, criterion: Criterion, low: Array, high: Array) -> Parts:
        start = before(low)
        return cls(before, criterion, low, high, start, before(high) - start)

    @property
    def size(self) -> Array:
        return self.criterion.size(self.whole)

    @property
    def tolerance(self) -> Array:
        """The bits within which two cuts of each part are tied."""
        return TIE * (self.size + self.criterion.size(self.criterion.total))

    def left_of(self, cut: Array) -> Array:
        """The sums left of each part's cut; none where the cut is -1."""
        return self.before(np.where(cut >= 0, cut, self.low)) - self.start

    def best(self, needed: Array, min_leaf: Array) -> Steps[Array]:
        """The cut that gains most in each part, if that is ``needed`` bits or more; else -1.

        A lower bound on the cost discards most ranges unseen, and the result is exact.
        """
        criterion, tolerance, enough = self.criterion, self.tolerance, min_leaf * (1 - 1e-9)
        least = criterion.cost(self.whole) - needed
        seen = [(np.empty(0, int), np.empty(0, int), np.empty(0))]
        part = np.flatnonzero(least + tolerance >= 0)
        pending = [(part, self.low[part], self.high[part])] if len(part) else []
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
            left = self.before(point) - self.start.take(part, axis=1)
            right = self.whole.take(part, axis=1) - left
            left_fits, right_fits = (criterion.size(side) >= enough[part] for side in (left, right))
            cost, bound = criterion.costs_and_bounds(left, right)
            cost[~(left_fits & right_fits)] = np.inf
            np.minimum.at(least, part, cost)
            bar = (least + tolerance)[part]
            near = cost <= bar
            seen.append((part[near], point[near], cost[near]))
            open_ = (step[1:] > 0) & (np.diff(point) > 1) & (bound <= bar[1:])
            if len(i := np.flatnonzero(open_ & left_fits[1:] & right_fits[:-1])):
                pending.append((part[i], point[i], point[i + 1]))
            yield
        part, point, cost = map(np.concatenate, zip(*seen, strict=True))
        tied, cut = cost <= (least + tolerance)[part], self.high.copy()
        np.minimum.at(cut, part[tied], point[tied])
        return np.where(cut < self.high, cut, -1)
