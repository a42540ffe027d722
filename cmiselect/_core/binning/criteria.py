"""The entropy of a set of rows, from sums over them: class weights, or moments.

Sums have shape (statistics, sets). A *cost* is weight x entropy, in bits. It never falls when
rows are added, which is what lets the search rule out whole ranges of cuts.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from cmiselect._core.data.matrix import Array, Runs
from cmiselect._core.labels.means import SquaredError

Tally: TypeAlias = Callable[[Array], Array]

TINY = 1e-300
# A part's squared error is raised by this much of the target's variance, so that a few equal
# values do not have an entropy of minus infinity.
VARIANCE_FLOOR = 0.1
# Smaller weights are shares of a whole. As counts of rows, they would be too few to split.
MIN_MEAN_WEIGHT = 0.1
# Up to this many classes, each gets a running sum over all rows, which is quickest to look up.
FEW_CLASSES = 3


class Criterion(ABC):
    """Labels and weights, and the entropy of any set of their rows."""

    weight: Array
    total: Array  # the sums over all rows
    label_scale = (0.0, 1.0)  # the centre and scale that a continuous label was standardised by

    @abstractmethod
    def size(self, sums: Array) -> Array:
        """The weight of each set."""

    @abstractmethod
    def cost(self, sums: Array) -> Array:
        """The weight x entropy of each set."""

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
        self._labels = np.append(y, n_classes).astype(np.min_scalar_type(n_classes))
        self._weights = None if (weight == 1).all() else np.append(weight, 0)

    def size(self, sums: Array) -> Array:
        return sums.sum(axis=0)

    def cost(self, sums: Array) -> Array:
        return _x_log_x(self.size(sums)) - _x_log_x(sums).sum(axis=0)

    def response(self, sums: Array) -> Array:
        shares = sums / np.maximum(self.size(sums), TINY)
        return shares[1:] if len(shares) == 2 else shares

    def least_price(self, whole: Array) -> Array:
        classes = self._present(whole)
        codes = classes * np.log2(3) + np.log2(1 - 2 * 3.0 ** -np.maximum(classes, 1))
        return np.log2(np.maximum(self.size(whole) - 1, 1)) + codes - self._code_length(whole)

    def price(self, whole: Array, left: Array) -> Array:
        return self.least_price(whole) + self._code_length(left) + self._code_length(whole - left)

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
        self.label_scale = float(rough.centre + centre * rough.scale), float(spread * rough.scale)
        self.weight = weight
        self._moments = np.zeros((5, len(y) + 1))
        self._moments[:, :-1] = np.vander((unit - centre) / spread, 5, increasing=True).T * weight
        self.total = self._moments.sum(axis=1)

    def size(self, sums: Array) -> Array:
        return sums[0]

    def cost(self, sums: Array) -> Array:
        # The constant is the least for which adding rows never lowers the cost.
        constant = np.e * self.total[0] / VARIANCE_FLOOR
        return 0.5 * np.maximum(sums[0], 0) * np.log2(constant * floored_variance(sums))

    def response(self, sums: Array) -> Array:
        return sums[1:2] / np.maximum(sums[0], TINY)

    def least_price(self, whole: Array) -> Array:
        """The cut, then a second mean and a second variance."""
        return 2 * np.log2(np.maximum(whole[0], 2)) + 2

    def price(self, whole: Array, left: Array) -> Array:
        """What the variances gain is discounted for heavy tails, where it comes by chance."""
        right, size = whole - left, whole[0]
        gain = self.cost(whole) - self.cost(left) - self.cost(right)
        within = (_squared_error(left) + _squared_error(right) + VARIANCE_FLOOR) / size
        by_variances = np.maximum(gain - 0.5 * size * np.log2(floored_variance(whole) / within), 0)
        mean, second, third, fourth = whole[1:] / size
        central = fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4
        inflation = np.maximum((central / floored_variance(whole) ** 2 - 1) / 2, 1)
        return self.least_price(whole) + by_variances * (1 - 1 / inflation)

    def _entry_tally(self, rows: Array) -> Tally:
        running = np.zeros((5, len(rows) + 1))
        np.cumsum(self._moments.take(rows, axis=1), axis=1, out=running[:, 1:])
        return lambda entries: running.take(entries, axis=1)


def make_criterion(y: Array, weight: Array, n_classes: int) -> Criterion:
    """The criterion for class codes, or for a continuous target if ``n_classes`` is 0."""
    if weight.mean() < MIN_MEAN_WEIGHT:
        weight = weight / weight.mean()
    return ClassEntropy(y, weight, n_classes) if n_classes else GaussianEntropy(y, weight)


def floored_variance(moments: Array) -> Array:
    """The variance of each set, as a share of the label's."""
    return (_squared_error(moments) + VARIANCE_FLOOR) / np.maximum(moments[0], 1e-9)


def _squared_error(moments: Array) -> Array:
    return np.maximum(moments[2] - moments[1] ** 2 / np.maximum(moments[0], 1e-9), 0)


def _x_log_x(values: Array) -> Array:
    return values * np.log2(np.maximum(values, 1e-30))
