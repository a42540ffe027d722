"""The criterion for a label of classes."""

import numpy as np
from scipy.special import chdtrc

from cmiselect._core.binning.criteria import G_PER_BIT, TINY, Criterion, Tally
from cmiselect._core.data.matrix import Array

# Chance raises the mean of G by about this factor at most, however thin a table's cells are.
MOST_INFLATION = 1.2
# Up to this many classes, each gets a running sum over all rows, which is quickest to look up.
FEW_CLASSES = 3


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


def _x_log_x(values: Array) -> Array:
    return values * _log(values)


def _log(values: Array) -> Array:
    return np.log2(np.maximum(values, 1e-30))
