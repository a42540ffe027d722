"""Scan pairs of columns for effects that neither shows alone, within a fixed budget."""

from dataclasses import dataclass

import numpy as np

from cmiselect._core.matrix import Array
from cmiselect._core.screen.blocks import GAP_FUNCTION, Block
from cmiselect._core.screen.residuals import Residuals
from cmiselect._core.threads import stop_if_abandoned, thread_map

# Pairs x rows that one scan may cover: 10,000 columns at 1,000 rows, a few seconds.
PAIR_BUDGET = 5e10
# Past the budget, rows are sampled down to this many before any column is left out.
MIN_ROWS = 2000
# However few rows there are, a pair costs about as much as it does with this many.
PAIR_OVERHEAD_ROWS = 250
# A column that varies in fewer rows than this, or this share, has too few to share with another.
MIN_SUPPORT, MIN_SUPPORT_SHARE = 12, 0.01
# The matrix of products is made in squares this wide, which fit the processor's cache.
TILE = 768
# Correlated columns inflate their products, so this many are checked before any is trusted.
SHORTLIST = 64
# Twins are numeric columns that are at least this correlated, which this many rows can tell.
TWIN_CORRELATION, TWIN_ROWS = 0.9, 128


@dataclass(frozen=True)
class PairScan:
    """The most promising pairs."""

    statistics: dict[tuple[int, int], float]  # chi-square on one degree of freedom
    twins: list[tuple[int, int]]  # columns so alike that only their exact values show a difference
    n_scanned: int  # columns
    n_eligible: int
    n_rows: int | None = None  # set if the rows were sampled

    @property
    def note(self) -> str:
        """How the budget narrowed the scan, if it did."""
        if self.n_scanned == self.n_eligible and self.n_rows is None:
            return ""
        rows = "" if self.n_rows is None else f" on {self.n_rows:,} rows"
        return (
            f"To stay within its budget, the pair scan covered {self.n_scanned:,} of "
            f"{self.n_eligible:,} columns{rows}."
        )


def scan_pairs(
    blocks: list[Block], residuals: Residuals, priority: Array, seed: int, linear: bool = False
) -> PairScan:
    """Scan the columns whose priority is finite, or as many of the first as the budget allows."""
    n_rows = len(residuals.curvature)
    eligible = np.isfinite(priority)
    for block in blocks:
        eligible[block.columns] &= block.support >= max(MIN_SUPPORT, MIN_SUPPORT_SHARE * n_rows)
    n_eligible = int(eligible.sum())
    if n_eligible < 2:
        return PairScan({}, [], n_eligible, n_eligible)
    n_kept = min(n_rows, max(int(2 * PAIR_BUDGET / n_eligible**2), MIN_ROWS))
    n_scanned = min(n_eligible, int(np.sqrt(2 * PAIR_BUDGET / max(n_kept, PAIR_OVERHEAD_ROWS))))
    chosen = np.zeros_like(eligible)
    chosen[np.argsort(np.where(eligible, -priority, np.inf), kind="stable")[:n_scanned]] = True
    rows = np.random.default_rng(seed).permutation(n_rows)[:n_kept]
    statistics = {} if linear else _products(blocks, chosen, np.sort(rows), residuals)
    twins = _twins(blocks, chosen, rows[:TWIN_ROWS])
    return PairScan(statistics, twins, n_scanned, n_eligible, n_kept if n_kept < n_rows else None)


def _products(
    blocks: list[Block], chosen: Array, rows: Array, residuals: Residuals
) -> dict[tuple[int, int], float]:
    """The pairs with the strongest products, best first."""
    terms, owner = _expand(blocks, chosen, rows, GAP_FUNCTION + 1)
    directions, curvature = residuals.directions[:, rows], residuals.curvature[rows]
    terms /= np.sqrt(np.einsum("tn,tn,n->t", terms, terms, curvature) + 1e-20)[:, None]
    first, second = _shortlist(terms, owner, directions)[:2].astype(int)

    # The scan took the columns to be independent. Redo the shortlist with true variances.
    products = terms[first] * terms[second]
    products -= (products @ curvature / curvature.sum())[:, None]
    variance = np.maximum(products**2 @ curvature, products**2 @ (directions**2).mean(axis=0))
    statistic = ((products @ directions.T) ** 2).max(axis=1) / (variance + 1e-30)
    best: dict[tuple[int, int], float] = {}
    for i in np.argsort(-statistic, kind="stable"):
        a, b = sorted((int(owner[first[i]]), int(owner[second[i]])))
        if a != b:
            best.setdefault((a, b), float(statistic[i]))
    return best


def _twins(blocks: list[Block], chosen: Array, rows: Array) -> list[tuple[int, int]]:
    """The pairs of numeric columns whose trends are most alike."""
    numeric = chosen.copy()
    for block in blocks:
        numeric[block.columns] &= ~block.categorical
    trends, owner = _expand(blocks, numeric, rows, 1)
    if len(trends) < 2:
        return []
    trends -= trends.mean(axis=1, keepdims=True)
    trends /= np.linalg.norm(trends, axis=1, keepdims=True) + 1e-3  # a constant stays near zero
    first, second, alike = _shortlist(trends, owner, np.ones_like(trends[:1]))
    pairs = owner[np.array([first, second], int)[:, alike > TWIN_CORRELATION]]
    return [(a, b) for a, b in np.sort(pairs.T).tolist()]


def _shortlist(terms: Array, owner: Array, directions: Array) -> Array:
    """The strongest products of two terms, as rows of first term, second term and strength."""
    tiles = [(a, b) for a in range(0, len(terms), TILE) for b in range(a, len(terms), TILE)]
    found = np.hstack(thread_map(lambda tile: _scan_tile(terms, owner, directions, *tile), tiles))
    return found[:, np.argsort(-found[2], kind="stable")[:SHORTLIST]]


def _expand(
    blocks: list[Block], chosen: Array, rows: Array, n_functions: int
) -> tuple[Array, Array]:
    """The chosen columns' first basis functions (terms, rows), and the column of each."""
    pieces = []
    for block in blocks:
        wanted = chosen[block.columns]
        column, function = np.nonzero(block.basis[wanted, :n_functions].any(axis=2))
        if len(column):
            pieces.append((block, wanted, column, function))
    starts = np.cumsum([0] + [len(piece[2]) for piece in pieces])
    terms, owner = np.empty((starts[-1], len(rows)), np.float32), np.empty(starts[-1], int)

    def fill(i: int) -> None:
        block, wanted, column, function = pieces[i]
        codes, own = block.codes(wanted)[:, rows][column], slice(starts[i], starts[i + 1])
        terms[own] = np.take_along_axis(block.basis[wanted][column, function], codes, axis=1)
        owner[own] = block.columns[wanted][column]

    thread_map(fill, range(len(pieces)))
    return terms, owner


def _scan_tile(terms: Array, owner: Array, directions: Array, a: int, b: int) -> Array:
    """The strongest product of each term in one tile."""
    stop_if_abandoned()
    left, right = slice(a, a + TILE), slice(b, b + TILE)
    strength = np.abs((terms[left] * directions[0]) @ terms[right].T)
    for direction in directions[1:]:
        np.maximum(strength, np.abs((terms[left] * direction) @ terms[right].T), out=strength)
    if b - a <= TILE:
        strength[
            (owner[left, None] == owner[right])
            | np.tri(len(strength), strength.shape[1], a - b, bool)
        ] = 0
    partner = strength.argmax(axis=1)
    each = np.arange(len(partner))
    return np.array([a + each, b + partner, strength[each, partner]])
