"""Score statistics: about twice the nats that a column would gain over all rows."""

from collections.abc import Callable

import numpy as np

from cmiselect._core.data.matrix import Array
from cmiselect._core.runtime.threads import thread_map
from cmiselect._core.screen.blocks import GAP_FUNCTION, Block
from cmiselect._core.screen.residuals import Residuals, excess

# Added to every curvature sum, in average rows, so that a few rows cannot make a large score.
RIDGE_ROWS = 4.0
# Binning hides a column's last few per cent, so no less is left after regressing out others.
MIN_LEFT_BINNED = 0.03
# The best of all thresholds behaves like a chi-square with about this many degrees of freedom.
THRESHOLD_DF = 3


def score_all(blocks: list[Block], residuals: Residuals, linear: bool) -> Array:
    """Score every column from its bins, with one matrix product per block.

    The first row is for the columns alone. The second adds their products with the partners.
    """
    r = residuals
    products = (r.directions[:, None] * r.partners).reshape(-1, len(r.curvature))
    parts = [r.gradient, r.curvature[None], r.context * r.curvature, products]
    ends = np.cumsum([len(part) for part in parts])
    vectors = np.empty((len(r.curvature), ends[-1]), np.float32)
    np.concatenate(parts, out=vectors.T)
    totals = np.concatenate([part.sum(axis=1) for part in parts], dtype=np.float32)
    n_outputs, ridge = len(r.gradient), RIDGE_ROWS * float(r.curvature.mean())

    def score(block: Block) -> Array:
        sums = block.sums(vectors, totals)
        g, h = sums[..., :n_outputs], np.maximum(sums[..., n_outputs], 0)
        along, _, shared, crossed = np.split((block.basis @ sums) ** 2, ends[:-1], axis=2)
        size = np.einsum("cfb,cfb,cb->cf", block.basis, block.basis, h)
        used = np.asarray(block.basis.any(axis=2))
        left = np.maximum(size - shared.sum(axis=2), MIN_LEFT_BINNED * size)
        smooth = along.sum(axis=2) / (left + ridge * left / (size + ridge) + 1e-20)
        per_bin = np.einsum("cbk,cbk,cb->c", g, g, 1 / (h + ridge))
        by_bins = excess(per_bin, n_outputs * np.maximum((h / (h + ridge)).sum(axis=1) - 1, 0))
        if linear:
            terms = [0, GAP_FUNCTION]
            by_value = excess(smooth[:, terms].sum(axis=1), n_outputs * used[:, terms].sum(axis=1))
            return np.column_stack([np.where(block.categorical, by_bins, by_value)] * 2)
        nested = excess(smooth.cumsum(axis=1), n_outputs * used.cumsum(axis=1)).max(axis=1)
        scores = np.maximum(nested, by_bins)
        below_g, below_h = np.cumsum(g, axis=1), np.cumsum(h, axis=1)
        spread = 1 / (below_h + ridge) + 1 / (np.maximum(below_h[:, -1:] - below_h, 0) + ridge)
        best_cut = np.max(np.einsum("cbk,cbk->cb", below_g, below_g) * spread, axis=1)
        scores = np.maximum(scores, excess(best_cut, n_outputs + THRESHOLD_DF))
        low = slice(GAP_FUNCTION + 1)
        more = _interactions(crossed[:, low] / (size[:, low, None] + ridge), used[:, low])
        return np.column_stack([scores, scores + more])

    return _by_column(blocks, score).T


def correlate_all(blocks: list[Block], vectors: Array) -> Array:
    """The squared product of every column's trend with each of some vectors: (columns, vectors)."""
    by_row, totals = np.ascontiguousarray(vectors.T), vectors.sum(axis=1)
    return _by_column(
        blocks, lambda block: (block.basis[:, :1] @ block.sums(by_row, totals))[:, 0] ** 2
    )


def _interactions(statistic: Array, used: Array) -> Array:
    """The evidence of statistics (columns, functions, products), together or alone."""
    if (n_products := statistic.shape[2]) == 0:
        return np.zeros(len(statistic))
    together = excess(statistic.sum(axis=2).cumsum(axis=1), n_products * used.cumsum(axis=1))
    best_one = excess(statistic.max(axis=(1, 2)), 1) - 2 * np.log(n_products * statistic.shape[1])
    return np.maximum(np.maximum(together.max(axis=1), best_one), 0)


def _by_column(blocks: list[Block], function: Callable[[Block], Array]) -> Array:
    order = np.argsort(np.concatenate([block.columns for block in blocks]))
    return np.concatenate(thread_map(function, blocks))[order]
