"""The criterion for a continuous label."""

from functools import cached_property

import numpy as np
from scipy.special import fdtrc

from cmiselect._core.binning.criteria import G_PER_BIT, TINY, Criterion, Tally
from cmiselect._core.data.matrix import Array
from cmiselect._core.labels.means import SquaredError

# A part's squared error is raised by this much of the target's variance, so that a few equal
# values do not have an entropy of minus infinity.
VARIANCE_FLOOR = 0.1
# A label is wild if its kurtosis is above this, and its variance rests on about so few rows.
HEAVY_TAILS, FEW_ROWS = 12, 50


class GaussianEntropy(Criterion):
    """Half the log of the variance, up to a constant. Sums are the moments 0 to 4."""

    def __init__(self, y: Array, weight: Array) -> None:
        rough = SquaredError.of(y, weight)
        unit = rough.rescale(y)
        centre = np.average(unit, weights=weight)
        spread = np.sqrt(np.average((unit - centre) ** 2, weights=weight))
        self.label_scale = float(rough.centre + centre * rough.unit), float(spread * rough.unit)
        self.weight, self._y = weight, y
        self._moments = np.zeros((5, len(y) + 1))
        self._moments[:, :-1] = np.vander((unit - centre) / spread, 5, increasing=True).T * weight
        self.total = self._moments.sum(axis=1)

    @property
    def robust(self) -> Criterion:
        wild = _kurtosis(self.total) > max(HEAVY_TAILS, self.total[0] / FEW_ROWS)
        return self._tamed if wild else self

    @cached_property
    def _tamed(self) -> Criterion:
        """The label, drawn in by the inverse hyperbolic sine, which is a log far out."""
        y = self._y / np.abs(self._y).max()
        distance = y - _median(y, self.weight)
        scale = max(_median(np.abs(distance), self.weight * (distance != 0)), TINY)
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


def _median(values: Array, weight: Array) -> float:
    return float(np.quantile(values, 0.5, weights=weight, method="inverted_cdf"))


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
