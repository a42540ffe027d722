"""Find the largest products among the basis functions of many columns, a tile at a time."""

import numpy as np

from cmiselect._core.data.matrix import Array
from cmiselect._core.runtime.threads import stop_if_abandoned, thread_map
from cmiselect._core.screen.blocks import Block

# A column that varies in fewer rows than this, or this share, has too few to share with another.
MIN_SUPPORT, MIN_SUPPORT_SHARE = 12, 0.01
# The matrix of products is made in squares this wide, which fit the processor's cache.
TILE = 768
# Correlated columns inflate their products, so this many are checked before any is trusted.
SHORTLIST = 64


def eligible(blocks: list[Block], priority: Array, n_rows: int) -> Array:
    """The columns that have a finite priority and vary enough to be paired, highest first."""
    wanted = np.isfinite(priority)
    for block in blocks:
        wanted[block.columns] &= block.support >= max(MIN_SUPPORT, MIN_SUPPORT_SHARE * n_rows)
    return np.flatnonzero(wanted)[np.argsort(-priority[wanted], kind="stable")]


def shortlist(terms: Array, owner: Array, directions: Array) -> Array:
    """The strongest products of two terms, as rows of first term, second term and strength."""
    tiles = [(a, b) for a in range(0, len(terms), TILE) for b in range(a, len(terms), TILE)]
    found = np.hstack(thread_map(lambda tile: _scan_tile(terms, owner, directions, *tile), tiles))
    return found[:, np.argsort(-found[2], kind="stable")[:SHORTLIST]]


def expand(
    blocks: list[Block], columns: Array, rows: Array, n_functions: int
) -> tuple[Array, Array]:
    """Some columns' first basis functions (terms, rows), and the column of each."""
    chosen, pieces = np.zeros(sum(len(block.columns) for block in blocks), bool), []
    chosen[columns] = True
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
