"""Rows that are alike in whatever the given columns say about a candidate."""

from functools import cache

import numpy as np
from scipy.ndimage import grey_closing

from cmiselect._core.data.coding import Coded
from cmiselect._core.data.matrix import Array
from cmiselect._core.data.operators import Between

# The most rows in a cell.
CELL_ROWS = 8
# The rows are divided on three grids, shifted by these shares of their range. One grid alone would
# part many close rows, and lose a fifth of the evidence.
SHIFTS = (0, 0.3, 0.6)
# Distance is measured in the candidate's prediction, on this scale, and in a few given columns.
PREDICTION_SCALE, MAX_AXES = 0.3, 4
# A cell counts half when its variance is this share of the average cell's, or of `MIN_VARIANCE`.
HALF_TRUST, MIN_VARIANCE = 0.7, 1e-3
# More standard deviations than lie between any two values of a well-behaved column.
FAR = 8
# The binary digits that place a row along one axis. Those of all axes fit in an int64.
DIGITS = 12


class Neighbours:
    """The cells of k-d trees, in which each given column is scaled by its ``relevance``."""

    def __init__(
        self, given: list[Coded], relevance: Array, predicted: Array, clusters: Array | None
    ) -> None:
        share = relevance / (relevance.sum() + 1e-30)
        axes = [PREDICTION_SCALE * predicted / (predicted.std() + 1e-30)]
        for i in np.argsort(-share, kind="stable")[:MAX_AXES]:
            if share[i] > 0.02:
                axes.append(np.sqrt(share[i]) * _coordinate(given[i]))
        points = np.array(axes, np.float32)
        points -= points.min(axis=1, keepdims=True)
        unit = points / (points.max() + 1e-30)
        self._cells = [Between(kd_cells((unit + shift) / 2)) for shift in SHIFTS]
        variance = np.array([own.variance(points) for own in self._cells])
        trust = 1 / (1 + variance / (HALF_TRUST * max(variance.mean(), MIN_VARIANCE)))
        self._trust = trust / len(SHIFTS)
        # Rows of the same cluster would cancel a column that is constant within clusters.
        if clusters is not None:
            self._share = np.array([_share_of_others(own, clusters) for own in self._cells])
        else:
            self._share = np.ones_like(trust)

    def contrast(self, terms: Array) -> Array:
        """Terms (terms, rows), less their mean in each row's cells."""
        found = terms * self._trust.sum(axis=0)
        for means, weight in zip(self._cells, self._trust * self._share, strict=True):
            shared = means(terms)
            found -= np.multiply(shared, weight, out=shared)
        return found


def kd_cells(points: Array) -> Array:
    """Each row's cell, when the unit cube is halved until no cell has over `CELL_ROWS` rows.

    ``points`` is (axes, rows). In Morton's order every cell is a run of rows, and two rows are
    parted at their first unequal digit. Equal rows are never parted.
    """
    places, spaced = (points * (2**DIGITS - 1)).astype(np.intp), _spaced_digits(len(points))
    keys = np.sum([spaced.take(own) << axis for axis, own in enumerate(places)], axis=0)
    order = np.argsort(keys)
    keys = keys[order]
    parting = np.frexp(keys[1:] ^ keys[:-1])[1]
    # A cell is too large if it holds a whole window of partings, and is cut at the earliest.
    earliest = grey_closing(parting, CELL_ROWS, mode="constant", cval=64)
    cuts = (parting == earliest) & (parting > 0)
    cells = np.zeros(len(keys), np.intp)
    cells[order[1:]] = np.cumsum(cuts)
    return cells


@cache
def _spaced_digits(n_axes: int) -> Array:
    """Every place along an axis, with room between its digits for those of the other axes."""
    digits = np.arange(DIGITS)
    return (np.arange(2**DIGITS)[:, None] >> digits & 1) @ (1 << n_axes * digits)


def _share_of_others(cells: Between, clusters: Array) -> Array:
    """One where half of a row's neighbours or more are of other clusters; zero where none are."""
    pairs = cells.levels * (clusters.max() + 1) + clusters
    _, pair, count = np.unique(pairs, return_inverse=True, return_counts=True)
    own = (count[pair] - 1) / np.maximum(cells.count[cells.levels] - 1, 1)
    return np.minimum(2 * (1 - own), 1).astype(np.float32)


def _coordinate(column: Coded) -> Array:
    """Distinct levels lie far apart, and so do gaps from values."""
    if column.levels is not None:
        return FAR * column.code
    return column.trend + FAR * (column.linear[1:] > 0).sum(axis=0)
