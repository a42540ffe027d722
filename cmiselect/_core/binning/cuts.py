"""Cut many sorted columns at once, part by part, until a stopping rule or a limit ends it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from cmiselect._core.binning import significance
from cmiselect._core.binning.criteria import G_PER_BIT, Criterion, Tally
from cmiselect._core.binning.parts import TIE, Parts
from cmiselect._core.binning.steps import Steps
from cmiselect._core.data.matrix import Array


@dataclass(frozen=True)
class Limits:
    """When to stop cutting."""

    stopping: str | None = "auto"
    max_depth: int | None = None
    max_bins: int | None = None
    min_leaf: float = 1
    min_gain: float = 0.0

    def judge(self, criterion: Criterion) -> Criterion:
        """The criterion that chooses the cuts."""
        return criterion.robust if self.stopping == "auto" else criterion


@dataclass(frozen=True)
class Spans:
    """The points of each column, and what the stopping rules need to know about it."""

    before: Tally
    squares: Array | None  # the sum of `Criterion.squares` before each point
    values_before: Callable[[Array], Array]  # how many distinct values lie before some points
    low: Array
    high: Array
    grouped: Array  # whether its runs are levels of a category
    level: Array  # the significance level for its first cut
    frequent: Array  # of all columns, the points just before a frequent value, rising

    def design_effect(self, parts: Parts, part: Array, low: Array, high: Array) -> Array | float:
        """How far heavy rows inflate G, where a range is compared with the rest of its part."""
        if self.squares is None:
            return 1.0
        own = parts.criterion.size(self.before(high) - self.before(low))
        a, b, first, last = self.squares[[low, high, parts.low[part], parts.high[part]]]
        rest = parts.size[part] - own
        inside, outside = (b - a) / (own + 1e-12), (last - first - b + a) / (rest + 1e-12)
        return np.maximum((inside * rest + outside * own) / parts.size[part], 1)


def find_cuts(spans: Spans, criterion: Criterion, limits: Limits) -> Steps[Array]:
    """The chosen points, rising."""
    low, high = spans.low, spans.high
    column, depth = np.arange(len(low)), np.zeros(len(low), int)
    room, max_depth = np.full(len(low), (limits.max_bins or np.inf) - 1), limits.max_depth or np.inf
    # Parts wait as rows of column, depth, low, two cuts and high. Most have the same cut twice.
    waiting, gains, chosen = np.empty((6, 0), int), np.empty(0), [np.empty(0, int)]
    while True:
        live = (high - low > 1) & (depth < max_depth) & (room[column] > 0)
        column, depth, low, high = column[live], depth[live], low[live], high[live]
        parts = Parts.between(spans.before, criterion, low, high)
        if limits.stopping == "auto":
            twice = (room[column] > 1) & (depth + 1 < max_depth)
            cut, end, gain = yield from _tested_cuts(parts, spans, column, depth, twice, limits)
        else:
            cut = end = yield from _described_cuts(parts, spans.grouped[column], limits)
            gain = criterion.gain(parts.whole, parts.left_of(cut))
        waiting = np.hstack([waiting, np.array([column, depth, low, cut, end, high])[:, cut >= 0]])
        gains = np.append(gains, gain[cut >= 0])
        now = room[waiting[0]] > (waiting[4] > waiting[3])
        if limits.max_bins is not None:
            tolerance = TIE * criterion.size(criterion.total)
            now[now] = _best_of_each(waiting[0, now], gains[now], waiting[3, now], tolerance)
        if not now.any():
            return np.unique(np.concatenate(chosen))
        column, depth, low, cut, end, high = waiting[:, now]
        waiting, gains = waiting[:, ~now], gains[~now]
        chosen += [cut, end]
        room[column] -= 1 + (end > cut)
        column, depth = np.tile(column, 2), np.tile(depth + 1 + (end > cut), 2)
        low, high = np.append(low, end), np.append(cut, high)


def _best_of_each(column: Array, gain: Array, cut: Array, tolerance: Array) -> Array:
    """A mask of each column's largest gain; the lowest cut among ties."""
    most = np.full(column.max(initial=0) + 1, -np.inf)
    np.maximum.at(most, column, gain)
    lowest = np.full(len(most), np.iinfo(int).max)
    tied = gain >= most[column] - tolerance
    np.minimum.at(lowest, column[tied], cut[tied])
    return cut == lowest[column]


def _least_gain(parts: Parts, limits: Limits) -> Array:
    return np.maximum(limits.min_gain * parts.size - parts.tolerance, 3 * parts.tolerance)


def _described_cuts(parts: Parts, grouped: Array, limits: Limits) -> Steps[Array]:
    """Each part's best cut, or -1. Under "mdl" it must gain more than it takes to describe."""
    criterion, whole, needed = parts.criterion, parts.whole, _least_gain(parts, limits)
    min_leaf = np.full(len(needed), limits.min_leaf)
    if limits.stopping is None:
        return (yield from parts.best(needed, min_leaf))
    grouping = np.where(grouped, parts.high - parts.low - 2, 0)
    cut = yield from parts.best(
        np.maximum(needed, criterion.least_price(whole) + grouping), min_leaf
    )
    left = parts.left_of(cut)
    return np.where(criterion.gain(whole, left) > criterion.price(whole, left) + grouping, cut, -1)


def _tested_cuts(
    parts: Parts, spans: Spans, column: Array, depth: Array, twice: Array, limits: Limits
) -> Steps[tuple[Array, Array, Array]]:
    """Each part's significant cut given twice, or the two around a spike, or -1; and the gain."""
    criterion, whole, size = parts.criterion, parts.whole, parts.size
    degrees, grouped = criterion.degrees(whole), spans.grouped[column]
    runs = spans.values_before(parts.high) - spans.values_before(parts.low)
    flag = (depth == 0) & (runs == 2)
    n_rows = float(criterion.size(criterion.total))
    ordinary = significance.smallest_ordinary_bin(n_rows)
    margin = max(ordinary, limits.min_leaf) / np.maximum(size, 1e-9)
    below = parts.start - spans.before(spans.low[column])
    above = spans.before(spans.high[column]) - parts.start - whole

    def level(on_trend: Array) -> Array:
        later = significance.later_level(size / n_rows, grouped, on_trend)
        return np.where(depth == 0, spans.level[column], later)

    def test(cut: Array) -> tuple[Array, Array, Array]:
        left = parts.left_of(cut)
        g, n_left = np.maximum(criterion.statistic(whole, left), 0), criterion.size(left)
        g /= spans.design_effect(parts, np.arange(len(cut)), parts.low, np.maximum(cut, parts.low))
        tests = significance.cut_tests(g, degrees, runs - 1, margin)
        pvalue = tests * chdtrc(degrees, g)
        pvalue[grouped] = significance.grouping_pvalue(g[grouped], degrees[grouped], runs[grouped])
        small = (np.minimum(n_left, size - n_left) < ordinary * (1 - 1e-9)) & ~flag
        usual = level(_on_trend(criterion, below, left, whole - left, above))
        passes = (cut >= 0) & (pvalue < np.where(small, significance.STRICT_LEVEL, usual))
        return passes, small, g - 2 * np.log(tests)

    loosest, thresholds = level(np.ones(len(size), bool)), np.where(grouped, 1, runs - 1)
    least = significance.least_statistic(loosest, degrees, thresholds, margin) / G_PER_BIT
    needed = np.maximum(_least_gain(parts, limits), least)
    cut = yield from parts.best(needed, np.full(len(size), limits.min_leaf))
    passes, small, strength = test(cut)
    if (again := (cut >= 0) & small & ~passes).any():
        other = yield from parts.best(np.where(again, needed, np.inf), np.full(len(size), ordinary))
        cut = np.where(again, other, cut)
        passes, small, strength = test(cut)
    cut[~passes] = -1
    end, gain = cut.copy(), criterion.gain(whole, parts.left_of(cut))
    if len(spans.frequent) == 0:
        return cut, end, gain
    part, point, spike_strength, spike_gain = _spikes(parts, spans, twice, limits)
    wins = ~passes[part] | (spike_strength > strength[part])
    part, point = part[wins], point[wins]
    cut[part] = np.where(point > parts.low[part], point, point + 1)
    end[part] = np.where(point + 1 < parts.high[part], point + 1, point)
    gain[part] = spike_gain[wins]
    return cut, end, gain


def _on_trend(criterion: Criterion, below: Array, left: Array, right: Array, above: Array) -> Array:
    """Whether the label moves across each cut as it does into and out of the part being cut."""
    low, high = criterion.response(left), criterion.response(right)
    agrees = [
        (criterion.size(outer) < 1e-6) | ((move * (high - low)).sum(axis=0) > 1e-12)
        for outer, move in (
            (below, low - criterion.response(below)),
            (above, criterion.response(above) - high),
        )
    ]
    return agrees[0] & agrees[1]


def _spikes(
    parts: Parts, spans: Spans, twice: Array, limits: Limits
) -> tuple[Array, Array, Array, Array]:
    """The frequent value that differs most from the rest of its part, where that is significant.

    Returns the parts, the points before the values, their G less a penalty for the number
    tested, and their gains. A value inside a part takes two cuts, which ``twice`` must allow.
    """
    criterion, frequent = parts.criterion, spans.frequent
    first, stop = np.searchsorted(frequent, [parts.low, parts.high])
    count = np.where(parts.high - parts.low > 2, stop - first, 0)
    part = np.repeat(np.arange(len(count)), count)
    point = frequent[np.arange(len(part)) + (first - np.cumsum(count) + count)[part]]
    whole, below = parts.whole[:, part], parts.before(point)
    own, left = parts.before(point + 1) - below, below - parts.start[:, part]
    g, gain = np.maximum(criterion.statistic(whole, own), 0), criterion.gain(whole, own)
    g /= spans.design_effect(parts, part, point, point + 1)
    at_low, at_high = point == parts.low[part], point + 1 == parts.high[part]
    left_fits, own_fits, right_fits = (
        criterion.size(sums) >= limits.min_leaf * (1 - 1e-9)
        for sums in (left, own, whole - left - own)
    )
    allowed = own_fits & (left_fits | at_low) & (right_fits | at_high)
    allowed &= (twice[part] | at_low | at_high) & (gain >= _least_gain(parts, limits)[part])
    allowed &= count[part] * chdtrc(criterion.degrees(whole), g) < significance.SPIKE_LEVEL
    allowed[allowed] = _best_of_each(part[allowed], g[allowed], point[allowed], np.array(1e-6))
    return part[allowed], point[allowed], (g - 2 * np.log(count[part]))[allowed], gain[allowed]
