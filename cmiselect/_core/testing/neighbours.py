"""Rows that are alike in whatever the given columns say about a candidate."""

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from cmiselect._core.data.coding import Coded
from cmiselect._core.data.matrix import Array
from cmiselect._core.data.problem import Columns, Problem
from cmiselect._core.losses import Gaussian
from cmiselect._core.models.forest import split_gains, tree_input

# Subtracting the mean of this many adds one part in as many to a variance.
NEIGHBOURS = 12
# Distance is measured in the few columns that have at least this share of the gain in a short
# fit of the candidate on some rows, each scaled by that share, and in the candidate's prediction.
MAX_AXES, MIN_SHARE = 4, 0.02
ROUNDS, DEPTH, FIT_ROWS = 2, 5, 1000
PREDICTION_SCALE = 0.3
# For speed, the search may settle for rows this many times farther again than the nearest.
SLACK, LEAF_SIZE = 2.0, 24
# A row counts half when its neighbours' centre is this many mean squared offsets away.
# Smaller offsets than that come from the jitter that breaks ties.
HALF_TRUST, MIN_OFFSET = 2.0, 1e-3
# More standard deviations than lie between any two values of a well-behaved column.
FAR = 8
# Noise of this size breaks ties between equal rows at random.
JITTER = 1e-4


class Neighbours:
    """Each row's neighbours for one candidate, whose values and predictions are given."""

    def __init__(self, problem: Problem, given: Columns, values: Array, predicted: Array) -> None:
        n_rows, count = problem.n_rows, min(NEIGHBOURS, problem.n_rows - 1)
        points = _points([problem.coded(j) for j in given], values, predicted)
        points += JITTER * np.random.default_rng(problem.seed).normal(size=points.shape)
        tree = KDTree(points, LEAF_SIZE, compact_nodes=False, balanced_tree=False)
        self.rows = np.empty((n_rows, count), np.int32)  # nearest first
        self.rows[tree.indices] = tree.query(points[tree.indices], count + 1, eps=SLACK)[1][:, 1:]

        # Rows of the same group would cancel a column that is constant within groups.
        units = np.arange(n_rows) if problem.units is None else problem.units
        shares = (units[self.rows] != units[:, None]).astype(np.float32)
        shares /= np.maximum(shares.sum(axis=1, keepdims=True), count / 2)
        starts = np.arange(n_rows + 1) * count
        self._mean = sparse.csr_array((shares.ravel(), self.rows.ravel(), starts), (n_rows, n_rows))

        # At the edge of the data, all neighbours lie on one side and cancel little.
        offset = ((self._mean @ points - points * shares.sum(axis=1)[:, None]) ** 2).sum(axis=1)
        self._trust = 1 / (1 + offset / (HALF_TRUST * max(offset.mean(), MIN_OFFSET))).astype(
            np.float32
        )

    def contrast(self, terms: Array) -> Array:
        """Terms (terms, rows), less their mean over each row's neighbours."""
        return (terms - (self._mean @ terms.T).T) * self._trust


def _points(given: list[Coded], values: Array, predicted: Array) -> Array:
    rows = slice(None, None, max(len(values) // FIT_ROWS, 1))
    loss, ones = Gaussian(values[rows], 1), np.ones_like(values[rows])
    gains = split_gains(tree_input(given, rows), loss, ones, 0 * ones[None], ROUNDS, DEPTH)
    share = gains / (gains.sum() + 1e-30)
    axes = [PREDICTION_SCALE * predicted / (predicted.std() + 1e-30)]
    for i in np.argsort(-share, kind="stable")[:MAX_AXES]:
        if share[i] > MIN_SHARE:
            axes.append(np.sqrt(share[i]) * _coordinate(given[i]))
    return np.array(axes, dtype=float).T


def _coordinate(column: Coded) -> Array:
    """Distinct levels lie far apart, and so do gaps from values."""
    return FAR * column.code if column.categorical else column.trend + FAR * np.isnan(column.code)
