"""Rao's score statistics for functions of every column, with two matrix products per block."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from cmiselect._core.data.matrix import Array
from cmiselect._core.data.sample import Sample
from cmiselect._core.projection import main_directions, orthonormal
from cmiselect._core.proposals.blocks import MAX_BINS, Block, as_vectors
from cmiselect._core.proposals.residuals import Context

# Added to every sum of variances, in average rows, so that a few rows cannot make a large score.
RIDGE_ROWS = 4.0
# Products are sought with this many functions of the selected columns.
MAX_PARTNERS = 20
# They are clipped at this many standard deviations, so that a few rows cannot make an interaction.
PARTNER_CLIP = 3
# A design effect is estimated from this many batches of clusters.
BATCHES = 32


class Statistics(NamedTuple):
    """Statistics of a block's columns, which are chi-square if the column is useless."""

    df: int  # of each of the first three
    terms: Array  # (2, columns)
    gaps: Array
    best_cut: Array
    bins: Array
    bins_df: Array
    products: Array  # (2, columns, products), on one degree of freedom
    further: Array  # (2, columns, further residuals), likewise


def block_statistics(
    sample: Sample, context: Context, residuals: Array, modelled: Array, further: Sequence[Array]
) -> Callable[[Block], Statistics]:
    """A function that scores a block against residuals (outputs, rows) of variance ``modelled``.

    The ``further`` residuals, such as those of a label's scale, meet only the columns' two terms.
    """
    innovations, to_rows = context.innovations(residuals)
    gradient = unit(to_rows(innovations))
    # Halfway between the model's variance and the residuals' own, as a likelihood ratio is.
    variance = (modelled / (modelled.mean() + 1e-30) + (gradient**2).mean(axis=0)) / 2
    products = main_directions(gradient)[:, None] * _partners(sample, context)
    products = unit(products.reshape(-1, sample.n_rows))
    parts = [
        gradient,
        context.basis,
        products,
        unit(np.vstack([gradient[:0], *map(context.whitened, further)])),
        _batch_scores(context, innovations, to_rows),
    ]
    ends, n_outputs = np.cumsum([len(part) for part in parts[:-1]]), len(gradient)
    # A rare column may sit where the products are large, so their variance is summed by bin too.
    spread = np.einsum("pn,pn->n", products, products) / max(len(products), 1)
    vectors, binned = as_vectors(parts), as_vectors([gradient, variance[None], spread[None]])

    def statistics(block: Block) -> Statistics:
        sums = block.bin_sums(*binned)
        g, h = sums[:-2], np.maximum(sums[-2], 0)
        along, shared, crossed, aside, batches = np.split(block.correlate(*vectors), ends, axis=2)
        size = np.einsum("tcb,cb->tc", block.squares, h)
        wide = np.maximum(np.einsum("tcb,cb->tc", block.squares, sums[-1]), size)
        plain = np.einsum("tcb,cb->tc", block.squares, block.count.astype(np.float32))
        left, design_effect = np.maximum(1 - _squares(shared) / (plain + 1e-3), 0), np.ones(len(h))
        if count := batches.shape[2]:
            found = batches[0].var(axis=1, ddof=1) * count / (size[0] * left[0] + RIDGE_ROWS)
            design_effect = np.where(size[0] > RIDGE_ROWS, np.maximum(found, 1e-6), 1)
        # It is that of the trend, so it may raise the other statistics' variance but not lower it.
        inflated, weights = np.maximum(design_effect, 1), 1 / (h + RIDGE_ROWS)
        per_bin = np.einsum("kcb,kcb,cb->cb", g, g, weights)
        return Statistics(
            df=n_outputs,
            terms=_squares(along)
            / (size * left + RIDGE_ROWS)
            / np.array([design_effect, inflated]),
            gaps=per_bin[:, -1] / inflated,
            best_cut=_best_cut(g, h) / inflated,
            bins=per_bin.sum(axis=1) / inflated,
            bins_df=n_outputs * np.maximum(np.einsum("cb,cb->c", h, weights) - 1, 0),
            products=crossed**2 / ((wide + RIDGE_ROWS) * inflated)[..., None],
            further=aside**2 / ((plain * left + RIDGE_ROWS) * inflated)[..., None],
        )

    return statistics


def unit(terms: Array) -> Array:
    """Terms with a mean square of one."""
    return terms / (np.sqrt(_squares(terms) / terms.shape[1])[:, None] + 1e-20)


def _partners(sample: Sample, context: Context) -> Array:
    """The selected columns' trends, the products of the first three, and their other terms."""
    if context.linear or not context.columns:
        return context.basis[:0]
    trends = context.basis[1:] * np.float32(np.sqrt(sample.n_rows))
    terms = [*trends, *(a * b for a, b in combinations(trends[:3], 2))]
    for j in context.columns:
        if len(terms) < MAX_PARTNERS:
            terms += list(sample.coded(j).leading[1:])
    share = np.full(sample.n_rows, 1 / sample.n_rows, np.float32)
    return np.clip(orthonormal(terms[:MAX_PARTNERS], share)[1:], -PARTNER_CLIP, PARTNER_CLIP)


def _batch_scores(context: Context, innovations: Array, to_rows: Callable[[Array], Array]) -> Array:
    """The part of the first output's score that each batch of clusters gives."""
    if context.view.clusters is None:
        return innovations[:0]
    batch = np.unique(context.view.clusters, return_inverse=True)[1] % BATCHES
    parts = to_rows(innovations[0] * (batch == np.arange(batch.max(initial=1) + 1)[:, None]))
    return parts / (parts.sum(axis=0).std() + 1e-20)


def _best_cut(g: Array, h: Array) -> Array:
    """The statistic of each column's best threshold."""
    if h.shape[1] > MAX_BINS + 1:  # only categories have more bins
        return np.zeros(len(h))
    running = np.triu(np.ones((h.shape[1],) * 2, np.float32))
    sums, below = g @ running, h @ running
    spread = 1 / (below + RIDGE_ROWS) + 1 / (np.maximum(below[:, -1:] - below, 0) + RIDGE_ROWS)
    return np.max(np.einsum("kcb,kcb->cb", sums, sums) * spread, axis=1)


def _squares(values: Array) -> Array:
    return np.einsum("...m,...m->...", values, values)
