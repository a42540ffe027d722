"""The entropy of a set of rows, from sums over them: class weights, or moments.

Sums have shape (statistics, sets). A *cost* is weight x entropy, in bits. It never falls when
rows are added, which is what lets the search rule out whole ranges of cuts.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.special import chdtrc, fdtrc

from cmiselect._core.data.matrix import Array, Runs
from cmiselect._core.labels.means import SquaredError

type Tally = Callable[[Array], Array]

TINY = 1e-300
G_PER_BIT = 2 * np.log(2)
# A part's squared error is raised by this much of the target's variance, so that a few equal
# values do not have an entropy of minus infinity.
VARIANCE_FLOOR = 0.1
# A label is wild if its kurtosis is above this, and its variance rests on about so few rows.
HEAVY_TAILS, FEW_ROWS = 12, 50
# Chance raises the mean of G by about this factor at most, however thin a table's cells are.
MOST_INFLATION = 1.2
# Up to this many classes, each gets a running sum over all rows, which is quickest to look up.
FEW_CLASSES = 3


class Criterion(ABC):
    """Labels and weights, and the entropy of any set of their rows."""

    weight: Array  # in rows' worth of evidence
    copies: Array  # the rows that each row stands for: its weight if that is a count, and else 1
    unit = 1.0  # the user's weight in one row's worth of evidence
    squares: Array | None = None  # of relative weights, scaled to the same total
    total: Array  # the sums over all rows
    label_scale = (0.0, 1.0)  # the centre and scale that a continuous label was standardised by

    @property
    def robust(self) -> Criterion:
        """The criterion by which cuts are best found and tested."""
        return self

    @abstractmethod
    def size(self, sums: Array) -> Array:
        """The weight of each set."""

    @abstractmethod
    def cost(self, sums: Array) -> Array:
        """The weight x entropy of each set."""

    @abstractmethod
    def cross_cost(self, fitted: Array, sums: Array) -> Array:
        """The cost of each set under the distribution that other, ``fitted`` sums give."""

    @abstractmethod
    def response(self, sums: Array) -> Array:
        """The mean label of each set: (outputs, sets)."""

    @abstractmethod
    def least_price(self, whole: Array) -> Array:
        """A lower bound on `price`, whatever the cut."""

    @abstractmethod
    def price(self, whole: Array, left: Array) -> Array:
        """The bits that a cut must gain to be worth describing."""

    @abstractmethod
    def degrees(self, whole: Array) -> Array:
        """The degrees of freedom that a cut adds."""

    @abstractmethod
    def statistic(self, whole: Array, left: Array) -> Array:
        """The likelihood ratio statistic G of a cut, corrected to be about chi-squared."""

    @abstractmethod
    def pearson(self, whole: Array, sums: Array) -> Array:
        """Each set's squared standard errors from the mean label, per degree of freedom."""

    @abstractmethod
    def table_pvalue(self, sums: Array) -> float:
        """The p-value of a test that two or more sets, none of them empty, have like labels."""

    @abstractmethod
    def sums_by(self, codes: Array, n_sets: int) -> Array:
        """The sums over the rows that have each code."""

    def gain(self, whole: Array, left: Array) -> Array:
        """The bits that a cut gains in all."""
        return self.cost(whole) - self.cost(left) - self.cost(whole - left)

    def partition_gain(self, sums: Array) -> float:
        """The bits per row that dividing all rows into these sets gains."""
        if np.count_nonzero(self.size(sums)) < 2:
            return 0.0
        whole = sums.sum(axis=1)
        return max(float((self.cost(whole) - self.cost(sums).sum()) / self.size(whole)), 0.0)

    def costs_and_bounds(self, left: Array, right: Array) -> tuple[Array, Array]:
        """The cost of some rising cuts, and a lower bound for the cuts between each and the next.

        No cut between two points costs less than what lies left of the first plus what lies
        right of the second.
        """
        low, high = self.cost(left), self.cost(right)
        return low + high, low[:-1] + high[1:]

    @abstractmethod
    def _entry_tally(self, rows: Array) -> Tally:
        """A function from positions in ``rows`` to the sums over the entries before them."""

    def tally(self, runs: Runs) -> Tally:
        """A function from runs to the sums over all earlier runs, across columns."""
        before = self._entry_tally(runs.rows)
        if not len(runs.zero):
            return lambda run: before(runs.start[run])
        left_out = self.total[:, None] * np.arange(len(runs.first)) - before(runs.start[runs.first])
        return lambda run: before(runs.start[run]) + left_out[:, np.searchsorted(runs.zero, run)]


class ClassEntropy(Criterion):
    """Shannon entropy of classes, with Fayyad and Irani's description length."""

    def __init__(self, y: Array, weight: Array, n_classes: int) -> None:
        self.weight, self.total = weight, np.bincount(y, weight, n_classes)
        self._labels = np.full(len(y) + 1, n_classes, np.min_scalar_type(n_classes))
        self._labels[:-1] = y
        self._weights = None if (weight == 1).all() else np.append(weight, 0)

    def size(self, sums: Array) -> Array:
        return sums.sum(axis=0)

    def cost(self, sums: Array) -> Array:
        return _x_log_x(self.size(sums)) - _x_log_x(sums).sum(axis=0)

    def cross_cost(self, fitted: Array, sums: Array) -> Array:
        smoothed = np.maximum(fitted, 0) + self.total[:, None] / self.total.sum()
        return -np.sum(sums * _log(smoothed / self.size(smoothed)), axis=0)

    def response(self, sums: Array) -> Array:
        shares = sums / np.maximum(self.size(sums), TINY)
        return shares[1:] if len(shares) == 2 else shares

    def least_price(self, whole: Array) -> Array:
        classes = self._present(whole)
        codes = classes * np.log2(3) + np.log2(1 - 2 * 3.0 ** -np.maximum(classes, 1))
        return np.log2(np.maximum(self.size(whole) - 1, 1)) + codes - self._code_length(whole)

    def price(self, whole: Array, left: Array) -> Array:
        return self.least_price(whole) + self._code_length(left) + self._code_length(whole - left)

    def degrees(self, whole: Array) -> Array:
        return np.maximum(self._present(whole) - 1, 1)

    def statistic(self, whole: Array, left: Array) -> Array:
        sides = np.array([self.size(left), self.size(whole - left)])
        return G_PER_BIT * self.gain(whole, left) / self._inflation(whole, sides)

    def pearson(self, whole: Array, sums: Array) -> Array:
        expected = whole * self.size(sums) / self.size(whole)
        return np.sum((sums - expected) ** 2 / (expected + 1e-12), axis=0) / self.degrees(whole)

    def table_pvalue(self, sums: Array) -> float:
        whole, sizes = sums.sum(axis=1, keepdims=True), self.size(sums)[:, None]
        g = G_PER_BIT * (self.cost(whole) - self.cost(sums).sum()) / self._inflation(whole, sizes)
        return float(chdtrc((len(sizes) - 1) * self.degrees(whole), np.maximum(g, 0))[0])

    def sums_by(self, codes: Array, n_sets: int) -> Array:
        cells = self._labels[:-1].astype(np.intp) * n_sets + codes
        return np.bincount(cells, self.weight, len(self.total) * n_sets).reshape(-1, n_sets)

    def costs_and_bounds(self, left: Array, right: Array) -> tuple[Array, Array]:
        """The cost is a convex function of the left side's size, less one of each class's count.

        A tangent lies below the first and chords lie above the others. That leaves a linear
        bound, which is least where each class has moved over entirely or not at all.
        """
        n_left, n_right = self.size(left), self.size(right)
        by_class = _x_log_x(left) + _x_log_x(right)
        classes = by_class.sum(axis=0)
        log_left, log_right = (_log((n[:-1] + n[1:]) / 2) for n in (n_left, n_right))
        tangent = n_left[:-1] * log_left + n_right[:-1] * log_right
        moves = (log_left - log_right) * np.diff(left) - np.diff(by_class)
        bounds = tangent - classes[:-1] + np.minimum(moves, 0).sum(axis=0)
        return _x_log_x(n_left) + _x_log_x(n_right) - classes, bounds

    def _inflation(self, whole: Array, sizes: Array) -> Array:
        """Williams's (1976) correction of G, for sets divided into parts of ``sizes``."""
        n, held = self.size(whole), whole > 1e-9 * self.total[:, None]
        classes = n * (held / np.maximum(whole, 1e-9)).sum(axis=0) - 1
        parts = n * (1 / np.maximum(sizes, 1e-9)).sum(axis=0) - 1
        degrees = (len(sizes) - 1) * self.degrees(whole)
        return np.clip(1 + classes * parts / (6 * np.maximum(n, 1e-9) * degrees), 1, MOST_INFLATION)

    def _present(self, sums: Array) -> Array:
        return (sums > 1e-9 * self.total[:, None]).sum(axis=0)

    def _code_length(self, sums: Array) -> Array:
        return self._present(sums) * self.cost(sums) / np.maximum(self.size(sums), TINY)

    def _entry_tally(self, rows: Array) -> Tally:
        labels = self._labels.take(rows)
        weights = None if self._weights is None else self._weights.take(rows)
        if len(self.total) > FEW_CLASSES:
            return self._tally_by_search(labels, weights)
        dtype = np.min_scalar_type(len(rows)) if weights is None else weights.dtype
        running = np.zeros((len(self.total), len(rows) + 1), dtype)
        for label, sums in enumerate(running):
            sums[1:] = labels == label if weights is None else (labels == label) * weights
            np.cumsum(sums, out=sums, dtype=dtype)
        return lambda entries: running.take(entries, axis=1).astype(float)

    def _tally_by_search(self, labels: Array, weights: Array | None) -> Tally:
        """Sort the entries by class, so that memory does not grow with the number of classes."""
        order = np.argsort(labels, kind="stable")
        offsets = np.arange(len(self.total) + 1) * len(labels)
        keys = order + np.repeat(offsets, np.bincount(labels, minlength=len(offsets)))
        running = None if weights is None else np.append(0, np.cumsum(weights.take(order)))

        def before(entries: Array) -> Array:
            found = np.searchsorted(keys, offsets[:-1, None] + entries)
            return found.astype(float) if running is None else running.take(found)

        first = before(np.zeros(1, int))
        return lambda entries: before(entries) - first


class GaussianEntropy(Criterion):
    """Half the log of the variance, up to a constant. Sums are the moments 0 to 4."""

    def __init__(self, y: Array, weight: Array) -> None:
        rough = SquaredError.of(y, weight)
        unit = rough.rescale(y)
        centre = np.average(unit, weights=weight)
        spread = np.sqrt(np.average((unit - centre) ** 2, weights=weight))
        self.label_scale = float(rough.centre + centre * rough.unit), float(spread * rough.unit)
        self.weight, self._y = weight, (unit - centre) / spread
        self._moments = np.zeros((5, len(y) + 1))
        self._moments[:, :-1] = np.vander(self._y, 5, increasing=True).T * weight
        self.total = self._moments.sum(axis=1)

    @cached_property
    def robust(self) -> Criterion:
        """A wild label is drawn in by the inverse hyperbolic sine, which is a log far out."""
        if _kurtosis(self.total) < max(HEAVY_TAILS, self.total[0] / FEW_ROWS):
            return self
        distance = self._y - _median(self._y, self.weight)
        scale = _median(np.abs(distance), self.weight * (distance != 0))
        tamed = GaussianEntropy(np.arcsinh(distance / scale), self.weight)
        tamed.copies = self.copies
        return tamed

    def size(self, sums: Array) -> Array:
        return sums[0]

    def cost(self, sums: Array) -> Array:
        # The constant is the least for which adding rows never lowers the cost.
        constant = np.e * self.total[0] / VARIANCE_FLOOR
        return 0.5 * np.maximum(sums[0], 0) * np.log2(constant * floored_variance(sums))

    def cross_cost(self, fitted: Array, sums: Array) -> Array:
        """Only the mean is fitted, and the variance is that of all rows."""
        mean = self.response(fitted)[0]
        return (sums[2] - 2 * mean * sums[1] + mean**2 * sums[0]) / G_PER_BIT

    def response(self, sums: Array) -> Array:
        return sums[1:2] / np.maximum(sums[0], 1e-9)

    def least_price(self, whole: Array) -> Array:
        """The cut, then a second mean and a second variance."""
        return 2 * np.log2(whole[0].clip(min=2)) + 2

    def price(self, whole: Array, left: Array) -> Array:
        return self.least_price(whole) + self._discount(whole, left)

    def degrees(self, whole: Array) -> Array:
        return np.full(whole.shape[1], 2)

    def statistic(self, whole: Array, left: Array) -> Array:
        """The lesser of G and the score statistic, since a skewed label misleads each its own way.

        With heavy tails one outlier can carry a small side, so the result is scaled down too.
        """
        g = G_PER_BIT * (self.gain(whole, left) - self._discount(whole, left))
        n_left, n_right = left[0], whole[0] - left[0]
        smaller = np.minimum(n_left, n_right).clip(min=1)
        inflation = 1 + np.maximum(_kurtosis(whole) - 3, 0) / (2 * smaller)
        return np.minimum(g, _score_statistic(whole, left)) / inflation

    def pearson(self, whole: Array, sums: Array) -> Array:
        distance = (self.response(sums) - self.response(whole))[0]
        return sums[0] * distance**2 / floored_variance(whole)

    def table_pvalue(self, sums: Array) -> float:
        """The F test of the analysis of variance, since levels are grouped by their means.

        Heavy tails make F vary more among small sets, so they cost degrees of freedom.
        """
        between, within = sums.shape[1] - 1, sums[0].sum() - sums.shape[1]
        if within < 1:
            return 1.0
        whole, error = sums.sum(axis=1), _squared_error(sums).sum()
        f = max(_squared_error(whole) - error, 0) / between * within / (error + 1e-9)
        inflation = 1 + max(_kurtosis(whole) - 3, 0) * np.mean(1 / np.maximum(sums[0], 1)) / 2
        return float(fdtrc(between / inflation, within, f))

    def sums_by(self, codes: Array, n_sets: int) -> Array:
        return np.array([np.bincount(codes, moment[:-1], n_sets) for moment in self._moments])

    def _discount(self, whole: Array, left: Array) -> Array:
        """The part of what the variances gain that heavy tails bring by chance, in bits."""
        right, size, gain = whole - left, np.maximum(whole[0], 1e-9), self.gain(whole, left)
        within = (_squared_error(left) + _squared_error(right) + VARIANCE_FLOOR) / size
        by_variances = np.maximum(gain - 0.5 * size * np.log2(floored_variance(whole) / within), 0)
        return by_variances * (1 - 1 / np.maximum((_kurtosis(whole) - 1) / 2, 1))

    def _entry_tally(self, rows: Array) -> Tally:
        running = np.zeros((5, len(rows) + 1))
        np.cumsum(self._moments.take(rows, axis=1), axis=1, out=running[:, 1:])
        return lambda entries: running.take(entries, axis=1)


def make_criterion(y: Array, weight: Array, n_classes: int) -> Criterion:
    """The criterion for class codes, or for a continuous target if ``n_classes`` is 0.

    Whole-number weights count rows. Other weights are scaled to their effective sample size.
    """
    copies, unit = weight, 1.0
    if (weight != np.floor(weight)).any():
        copies, unit = np.ones(len(weight)), _design_effect(y, weight, n_classes)
        weight = weight / unit
    criterion = ClassEntropy(y, weight, n_classes) if n_classes else GaussianEntropy(y, weight)
    criterion.copies, criterion.unit = copies, unit
    if copies is not weight:
        criterion.squares = weight**2 * (weight.sum() / (weight @ weight))
    return criterion


def _design_effect(y: Array, weight: Array, n_classes: int) -> float:
    """The factor by which weights inflate G (Kish 1965; for classes, Rao and Scott 1981).

    It is taken class by class, so a sample that kept every rare event keeps their evidence.
    """
    scaled = weight / weight.max()
    labels = y if n_classes else np.zeros(len(y), int)
    mass, squares = np.bincount(labels, scaled), np.bincount(labels, scaled**2)
    others = np.where(mass > 0, 1 - mass / mass.sum() + 1e-12, 0)
    return float(weight.max() * np.average(squares / np.maximum(mass, TINY), weights=others))


def floored_variance(moments: Array) -> Array:
    """The variance of each set, as a share of the label's."""
    return (_squared_error(moments) + VARIANCE_FLOOR) / np.maximum(moments[0], 1e-9)


def _score_statistic(whole: Array, left: Array) -> Array:
    """The squared z of one side's sum of labels, plus that of their squares given the labels."""
    size, variance = np.maximum(whole[0], 1e-9), floored_variance(whole)
    mean = whole[1] / size
    third, fourth = _central_moments(whole)
    first = left[1] - left[0] * mean
    second = left[2] - left[0] * whole[2] / size - (2 * mean + third / variance) * first
    spread = np.maximum(fourth - variance**2 - third**2 / variance, VARIANCE_FLOOR * variance**2)
    rows = np.maximum(left[0] * (size - left[0]) / size, 1e-9)
    return (first**2 / variance + second**2 / spread) / rows


def _median(values: Array, weight: Array) -> Array:
    return np.quantile(values, 0.5, weights=weight, method="inverted_cdf")


def _kurtosis(moments: Array) -> Array:
    return _central_moments(moments)[1] / floored_variance(moments) ** 2


def _central_moments(moments: Array) -> tuple[Array, Array]:
    """The third and the fourth."""
    mean, second, third, fourth = moments[1:] / np.maximum(moments[0], 1e-9)
    return (
        third - 3 * mean * second + 2 * mean**3,
        fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4,
    )


def _squared_error(moments: Array) -> Array:
    return np.maximum(moments[2] - moments[1] ** 2 / np.maximum(moments[0], 1e-9), 0)


def _x_log_x(values: Array) -> Array:
    return values * _log(values)


def _log(values: Array) -> Array:
    return np.log2(np.maximum(values, 1e-30))
