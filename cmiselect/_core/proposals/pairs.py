"""Pairs of columns with an effect that neither shows alone: a product, or a difference."""

from dataclasses import dataclass
from functools import reduce
from operator import iadd

import numpy as np

from cmiselect._core.data.matrix import Array, row_batches
from cmiselect._core.data.sample import Sample
from cmiselect._core.proposals.blocks import Block, by_column, dense_terms
from cmiselect._core.proposals.residuals import Context
from cmiselect._core.runtime.threads import thread_map

# Pairs x rows that one scan may cover: 10,000 columns at 1,000 rows, about a second.
PAIR_BUDGET = 5e10
# Past the budget, rows are sampled down to this many before any column is left out.
MIN_ROWS = 2000
# The rows are also sampled down to this many cells, which the scan copies.
MAX_CELLS = 10_000_000
# However few rows there are, a pair costs about as much as it does with this many.
OVERHEAD_ROWS = 250
# A column that varies in fewer rows than this, or this share, has too few to share with another.
MIN_SUPPORT, MIN_SUPPORT_SHARE = 12, 0.01
# The matrix of products is made in squares this wide, which fit the processor's cache.
TILE = 768
# This many of the best pairs get a closer look.
KEPT_PAIRS = 64
# From this correlation on, either column shows under a sixth of what their difference does.
COLLINEAR = 0.7
# The rows on which that correlation is measured.
COLLINEAR_ROWS = 256


@dataclass(frozen=True)
class PairScan:
    """Pairs (pairs, 2), and their statistics, which are chi-square on one degree of freedom."""

    pairs: Array
    statistics: Array
    note: str = ""  # how the budget narrowed the scan, if it did


@dataclass(frozen=True)
class Collinear:
    """Pairs of numeric columns so alike that each hides what their difference says."""

    pairs: Array  # (pairs, 2)
    differences: Array  # (pairs, rows), each of length one

    @classmethod
    def find(cls, sample: Sample, blocks: list[Block], columns: Array) -> Collinear:
        """The most correlated pairs among some columns."""
        columns = columns[~sample.matrix.categorical[columns]]
        pairs = np.empty((0, 2), int)
        if len(columns) > 1:
            rows = sample.rng(2).permutation(sample.n_rows)[:COLLINEAR_ROWS]
            terms = dense_terms(blocks, columns, rows)[0]
            # Two rare flags, or two heavy tails, that share one row would pass for collinear.
            varies = np.sum(terms != np.median(terms, axis=1, keepdims=True), axis=1) >= MIN_SUPPORT
            terms = np.clip(terms, -3, 3)
            terms = _normalised(terms - terms.mean(axis=1, keepdims=True)) * varies[:, None]
            first, second, alike = _strongest_products(terms, columns, np.ones_like(terms[:1]))
            places: Array = np.array([first, second], int)
            pairs = np.sort(columns.take(places.compress(alike > COLLINEAR, axis=1)).T)
        if not len(pairs):
            return cls(pairs, np.empty((0, sample.n_rows), np.float32))
        used, place = np.unique(pairs, return_inverse=True)
        a, b = dense_terms(blocks, used)[0][place.reshape(-1, 2).T]
        present = a * b != 0  # a term is zero in a gap
        count = present.sum(axis=1, keepdims=True, dtype=np.float32) + 1e-20
        a, b = (
            _normalised((t - (t * present).sum(1, keepdims=True) / count) * present) for t in (a, b)
        )
        return cls(pairs, _normalised(b - a * np.einsum("pn,pn->p", a, b)[:, None]))

    def scan(self, context: Context, residuals: Array) -> PairScan:
        """Score each pair by its difference."""
        residuals = _normalised(context.outside(residuals)) * np.sqrt(residuals.shape[1], dtype="f")
        return PairScan(self.pairs, np.max((self.differences @ residuals.T) ** 2, axis=1))


def pairable(blocks: list[Block], priority: Array) -> Array:
    """The columns that have a finite priority and vary enough to be paired, highest first."""
    n_rows = blocks[0].n_rows
    support = n_rows - by_column(blocks, [block.count.max(axis=1) for block in blocks])
    wanted = support[: len(priority)] >= max(MIN_SUPPORT, MIN_SUPPORT_SHARE * n_rows)
    wanted &= np.isfinite(priority)
    return np.flatnonzero(wanted)[np.argsort(-priority[wanted], kind="stable")]


def scan_products(
    sample: Sample, blocks: list[Block], columns: Array, residuals: Array
) -> PairScan:
    """Score the products of all pairs of columns, or of as many as the budget allows.

    Every column enters by its trend, and the first `TILE` by their bends too.
    """
    n_rows, n_columns = sample.n_rows, len(columns)
    affordable = min(2 * PAIR_BUDGET / n_columns**2, MAX_CELLS / n_columns)
    n_kept = min(n_rows, max(int(affordable), MIN_ROWS))
    columns = columns[: int(np.sqrt(2 * PAIR_BUDGET / max(n_kept, OVERHEAD_ROWS)))]
    rows = np.sort(sample.rng(3).permutation(n_rows)[:n_kept]) if n_kept < n_rows else slice(None)
    owner, residuals = np.append(columns, columns[:TILE]), residuals[:, rows]
    terms = dense_terms(blocks, columns, rows).reshape(2 * len(columns), -1)[: len(owner)]
    squares = (residuals**2).mean(axis=0)
    size = np.einsum("tn,tn,n->t", terms, terms, squares + squares.mean())
    terms /= np.sqrt(size + 1e-20)[:, None]
    first, second = _strongest_products(terms, owner, residuals)[:2].astype(int)

    def redone(a: int, b: int) -> float:
        """The scan took the columns to be independent. This has their product's true variance."""
        product = terms[a] * terms[b]
        product -= product.mean()
        variance = max(product @ product * squares.mean(), product**2 @ squares)
        return float(np.max((residuals @ product) ** 2) / (variance + 1e-30))

    statistics = np.array(list(map(redone, first, second, strict=False)))
    note = ""
    if len(columns) < n_columns or n_kept < n_rows:
        note = (
            f"To stay within its budget, the pair scan covered {len(columns):,} of {n_columns:,} "
            f"columns on {n_kept:,} rows."
        )
    distinct = owner[first] != owner[second]
    return PairScan(np.sort(owner[[first, second]].T)[distinct], statistics[distinct], note)


def _strongest_products(terms: Array, owner: Array, directions: Array) -> Array:
    """The strongest products of two terms, as rows of first term, second term and strength."""
    _, first, column = np.unique(owner, return_index=True, return_inverse=True)
    first = first[column]

    def scan(corner: tuple[int, int]) -> Array:
        a, b = corner
        left, right = slice(a, a + TILE), slice(b, b + TILE)
        strength = np.zeros(1, np.float32)
        for direction in directions:
            batches = row_batches(len(direction))
            products = reduce(
                iadd, ((terms[left, r] * direction[r]) @ terms[right, r].T for r in batches)
            )
            np.abs(products, out=products)
            strength = (
                products if strength.ndim == 1 else np.maximum(strength, products, out=products)
            )
        if a == b:
            strength *= ~np.tri(len(strength), dtype=bool)
        own = first[right] - a  # a column's two terms make no pair
        inside = (own >= 0) & (own < TILE)
        strength[own[inside], inside] = 0
        partner, each = strength.argmax(axis=1), np.arange(len(strength))
        return np.array([a + each, b + partner, strength[each, partner]])

    corners = [(a, b) for a in range(0, len(terms), TILE) for b in range(a, len(terms), TILE)]
    found = np.hstack(thread_map(scan, corners))
    return found[:, np.argsort(-found[2], kind="stable")[:KEPT_PAIRS]]


def _normalised(terms: Array) -> Array:
    return terms / (np.sqrt(np.einsum("tn,tn->t", terms, terms))[:, None] + 1e-20)
