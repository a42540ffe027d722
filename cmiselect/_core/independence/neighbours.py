"""Rows that are alike in whatever the given columns say about a candidate."""

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from cmiselect._core.data.coding import Coded
from cmiselect._core.data.matrix import Array

# Subtracting the mean of this many adds one part in as many to a variance.
NEIGHBOURS = 8
# Distance is measured in the candidate's prediction, on this scale, and in a few given columns.
PREDICTION_SCALE, MAX_AXES = 0.3, 4
# For speed, the search may settle for rows this many times farther again than the nearest.
SLACK, LEAF_SIZE = 3.0, 24
# A row counts half when its neighbours' centre is this many mean squared offsets away.
# Smaller offsets than that come from the jitter that breaks ties.
HALF_TRUST, MIN_OFFSET, JITTER = 2.0, 1e-3, 1e-4
# More standard deviations than lie between any two values of a well-behaved column.
FAR = 8


class Neighbours:
    """Each row's nearest neighbours, with each given column scaled by its ``relevance``."""

    def __init__(
        self, given: list[Coded], relevance: Array, predicted: Array, clusters: Array | None
    ) -> None:
        n_rows, count = len(predicted), min(NEIGHBOURS, len(predicted) - 1)
        share = relevance / (relevance.sum() + 1e-30)
        axes = [PREDICTION_SCALE * predicted / (predicted.std() + 1e-30)]
        for i in np.argsort(-share, kind="stable")[:MAX_AXES]:
            if share[i] > 0.02:
                axes.append(np.sqrt(share[i]) * _coordinate(given[i]))
        points = np.array(axes, dtype=float).T
        points += JITTER * np.random.default_rng(0).random(points.shape)
        tree = KDTree(points, LEAF_SIZE, compact_nodes=False, balanced_tree=False)
        rows = np.empty((n_rows, count), np.int32)
        rows[tree.indices] = tree.query(points[tree.indices], count + 1, eps=SLACK)[1][:, 1:]

        # Rows of the same cluster would cancel a column that is constant within clusters.
        clusters = np.arange(n_rows) if clusters is None else clusters
        shares = (clusters[rows] != clusters[:, None]).astype(np.float32)
        total = shares @ np.ones(count, np.float32)
        shares /= np.maximum(total, count / 2)[:, None]
        starts = np.arange(n_rows + 1, dtype=np.int32) * count
        self._mean = sparse.csr_array((shares.ravel(), rows.ravel(), starts), (n_rows, n_rows))

        # At the edge of the data, all neighbours lie on one side and cancel little.
        offset = self._mean @ points - points * np.minimum(2 * total / count, 1)[:, None]
        offset = np.einsum("na,na->n", offset, offset)
        self._trust = 1 / (1 + offset / (HALF_TRUST * max(offset.mean(), MIN_OFFSET))).astype("f")

    def contrast(self, terms: Array) -> Array:
        """Terms (terms, rows), less their mean over each row's neighbours."""
        return (terms - (self._mean @ terms.T).T) * self._trust


def _coordinate(column: Coded) -> Array:
    """Distinct levels lie far apart, and so do gaps from values."""
    if column.levels is not None:
        return FAR * column.code
    return column.trend + FAR * (column.linear[1:] > 0).sum(axis=0)
