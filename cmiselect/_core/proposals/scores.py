"""Rao's score statistics for every column: about twice the nats that it would gain in all."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from cmiselect._core.data.matrix import Array
from cmiselect._core.data.sample import Sample
from cmiselect._core.projection import main_directions, orthonormal
from cmiselect._core.proposals.blocks import MAX_BINS, Block, by_column
from cmiselect._core.proposals.residuals import Context, excess
from cmiselect._core.runtime.threads import thread_map

# Added to every sum of variances, in average rows, so that a few rows cannot make a large score.
RIDGE_ROWS = 4.0
# The best of all thresholds behaves like a chi-square with about this many degrees of freedom.
THRESHOLD_DF = 3
# Products are sought with this many functions of the selected columns, clipped at that many
# standard deviations so that a few rows cannot make an interaction.
MAX_PARTNERS, PARTNER_CLIP = 20, 3
# A design effect is estimated from this many batches of clusters.
BATCHES = 32


class Scores(NamedTuple):
    """Each column's score alone, and with its products with the selected columns."""

    alone: Array
    with_products: Array


def score_columns(
    sample: Sample,
    blocks: list[Block],
    context: Context,
    residuals: Array,
    modelled: Array,
    further: Sequence[Array] = (),
) -> Scores:
    """Score all columns against residuals (outputs, rows) whose variance is ``modelled``.

    The ``further`` residuals, such as those of a label's scale, meet only the columns' two terms.
    """
    linear = context.linear
    innovations, to_rows = context.innovations(residuals)
    gradient = _unit(to_rows(innovations))
    # Halfway between the model's variance and the residuals' own, as a likelihood ratio is.
    variance = (modelled / (modelled.mean() + 1e-30) + (gradient**2).mean(axis=0)) / 2
    partners = context.basis[:0] if linear or not context.columns else _partners(sample, context)
    products = main_directions(gradient)[:, None] * partners
    products = _unit(products.reshape(-1, sample.n_rows))
    others = [_unit(context.outside(own)) for own in further]
    batches = _batch_scores(context, innovations, to_rows)
    parts = [gradient, context.basis, products, np.vstack([gradient[:0], *others]), batches]
    ends, n_outputs = np.cumsum([len(part) for part in parts]), len(gradient)
    vectors, totals = as_vectors(parts)
    binned, bin_totals = as_vectors([gradient, variance[None]])

    def score(block: Block) -> Array:
        sums = block.bin_sums(binned, bin_totals)
        g, h = sums[:-1], np.maximum(sums[-1], 0)
        along, shared, crossed, aside, by_batch = np.split(
            block.correlate(vectors, totals), ends[:-1], axis=2
        )
        size = np.einsum("tcb,cb->tc", block.squares, h)
        plain = np.einsum("tcb,cb->tc", block.squares, block.count.astype("f"))
        left = np.maximum(1 - _squares(shared) / (plain + 1e-3), 0)
        smooth, deflate = _squares(along) / (size * left + RIDGE_ROWS), 1.0
        if len(batches):
            deflate = np.maximum(by_batch[0].var(axis=1, ddof=1) * len(batches) / (size[0] + 1), 1e-6)
            deflate = np.where(plain[0] > RIDGE_ROWS, deflate, 1)
        weights = 1 / (h + RIDGE_ROWS)
        df = n_outputs * np.maximum(np.einsum("cb,cb->c", h, weights) - 1, 0)
        by_bins = excess(np.einsum("kcb,kcb,cb->c", g, g, weights) / deflate, df)
        smooth /= deflate
        if linear:
            by_gaps = excess((g[..., -1] ** 2 * weights[:, -1]).sum(axis=0) / deflate, n_outputs)
            scores = np.maximum(excess(smooth, n_outputs).max(axis=0), by_gaps)
            scores = np.where(block.categorical, by_bins, scores)
        else:
            nested = excess(smooth.cumsum(axis=0), n_outputs * np.array([[1], [2]])).max(axis=0)
            by_cut = excess(_best_cut(g, h) / deflate, n_outputs + THRESHOLD_DF)
            scores = np.maximum(np.maximum(nested, by_bins), by_cut)
        scores += _evidence(aside**2 / ((plain * left + RIDGE_ROWS) * np.maximum(deflate, 1))[..., None])
        more = _evidence(crossed**2 / ((size + RIDGE_ROWS) * np.maximum(deflate, 1))[..., None])
        return np.array([scores, scores + more])

    return Scores(*by_column(blocks, thread_map(score, blocks)))


def novelty(blocks: list[Block], trends: Array) -> Array:
    """One less each column's largest squared correlation with some trends (trends, rows)."""
    vectors = as_vectors([_unit(trends - trends.mean(axis=1, keepdims=True)) / trends.shape[1]])
    squares = thread_map(lambda block: (block.correlate(*vectors)[0] ** 2).max(axis=1), blocks)
    return np.maximum(1 - by_column(blocks, squares), 0)


def as_vectors(parts: list[Array]) -> tuple[Array, Array]:
    """Terms (terms, rows) as the vectors (rows, terms) that blocks multiply, and their totals."""
    stacked = np.concatenate(parts, dtype=np.float32)
    return np.ascontiguousarray(stacked.T), stacked.sum(axis=1)


def _partners(sample: Sample, context: Context) -> Array:
    """The selected columns' trends, the products of the first three, and their other terms."""
    trends = context.basis[1:] * np.float32(np.sqrt(sample.n_rows))
    terms = [*trends, *(a * b for a, b in combinations(trends[:3], 2))]
    for j in context.columns:
        if len(terms) < MAX_PARTNERS:
            terms += list(sample.coded(j).leading[1:])
    scaled = orthonormal(terms[:MAX_PARTNERS], np.full(sample.n_rows, 1 / sample.n_rows, "f"))[1:]
    return np.clip(scaled, -PARTNER_CLIP, PARTNER_CLIP, out=scaled)


def _batch_scores(context: Context, innovations: Array, to_rows: Callable[[Array], Array]) -> Array:
    """The part of the first output's score that each batch of clusters gives."""
    if context.view.clusters is None:
        return innovations[:0]
    batch = np.unique(context.view.clusters, return_inverse=True)[1] % BATCHES
    parts = to_rows(innovations[0] * (batch == np.arange(max(batch.max(), 1) + 1)[:, None]))
    return parts / (parts.sum(axis=0).std() + 1e-20)


def _best_cut(g: Array, h: Array) -> Array:
    """The score of each column's best threshold."""
    if h.shape[1] > MAX_BINS + 1:  # only categories have more bins
        return np.zeros(len(h))
    below = np.triu(np.ones((h.shape[1],) * 2, np.float32))
    below_g, below_h = g @ below, h @ below
    spread = 1 / (below_h + RIDGE_ROWS) + 1 / (np.maximum(below_h[:, -1:] - below_h, 0) + RIDGE_ROWS)
    return np.max(np.einsum("kcb,kcb->cb", below_g, below_g) * spread, axis=1)


def _evidence(statistic: Array) -> Array:
    """The evidence of chi-square statistics (2, columns, m), together or alone."""
    if (count := statistic.shape[2]) == 0:
        return np.zeros(statistic.shape[1])
    sums = (statistic @ np.ones(count, np.float32)).cumsum(axis=0)
    together = excess(sums, count * np.array([[1], [2]])).max(axis=0)
    best_one = excess(statistic.max(axis=0).max(axis=1), 1) - 2 * np.log(2 * count)
    return np.maximum(np.maximum(together, best_one), 0)


def _unit(terms: Array) -> Array:
    """Terms with a mean square of one."""
    return terms / (np.sqrt(np.einsum("tn,tn->t", terms, terms) / terms.shape[1])[:, None] + 1e-20)


def _squares(values: Array) -> Array:
    return np.einsum("...m,...m->...", values, values)
