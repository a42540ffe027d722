"""Two-way tables of residuals, which show an interaction of any shape (Lou et al. 2013).

Products of trends miss an interaction of levels, and so do trees if neither column acts alone.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import chdtrc

from cmiselect._core.data.coding import Coded
from cmiselect._core.data.matrix import Array
from cmiselect._core.projection import main_directions

# The level of the chi-square test, which is divided among the pairs.
LEVEL = 1e-3
# Only so many columns are crossed.
MAX_COLUMNS = 32
# Evenly spaced rows keep pairs x rows within a budget, but are never fewer than this.
BUDGET, MIN_ROWS = 150_000, 1500


class Crossing(NamedTuple):
    """Two columns, by their places, and the cell of each row in their table."""

    pair: Array
    cells: Array


def strongest_crossing(
    new: list[Coded], old: list[Coded], residuals: Array, variance: Array
) -> Crossing | None:
    """The table of a new column and any other that best explains some residuals, if one does.

    ``residuals`` is (outputs, rows), and ``variance`` is each row's, up to a factor.
    """
    columns = [column.coarse for column in (new + old)[:MAX_COLUMNS]]
    pairs = np.array([(i, k) for k in range(len(columns)) for i in range(min(k, len(new)))])
    if not len(pairs):
        return None
    rows = slice(None, None, max(len(variance) // max(BUDGET // len(pairs), MIN_ROWS), 1))
    codes, residuals = np.array([own[rows] for own in columns]), main_directions(residuals[:, rows])
    squares = np.mean(residuals**2, axis=0)
    # Halfway between the model's variance and the residuals' own, as in the screen.
    variance = (squares + variance[rows] * (squares.mean() / (variance.mean() + 1e-30))) / 2
    statistic, df = chi_squares(codes, pairs, residuals, variance)
    passed = chdtrc(df, statistic) < LEVEL / len(pairs)
    if not passed.any():
        return None
    i, k = pair = pairs[np.argmax((statistic - df) * passed)]
    return Crossing(pair, columns[i] * (int(columns[k].max()) + 1) + columns[k])


def chi_squares(
    codes: Array, pairs: Array, residuals: Array, variance: Array
) -> tuple[Array, Array]:
    """The statistic and the degrees of freedom of each pair's table, from codes (columns, rows)."""
    (first, second), width = pairs.T, codes.max(axis=1) + 1
    size = width[first] * width[second]
    starts = np.cumsum(size, dtype=np.int32) - size
    cells = (codes[first] * width[second, None] + codes[second]).T + starts
    by_row = np.arange(0, cells.size + 1, len(pairs), dtype=np.int32)
    flags = sparse.csc_array(
        (np.ones(cells.size, np.float32), cells.ravel(), by_row), (size.sum(), len(cells))
    )
    spread, *sums = (flags @ own for own in (variance, *residuals))
    each = np.sum(np.square(sums), axis=0) / (spread + 1e-30)
    return np.add.reduceat(each, starts), len(sums) * np.add.reduceat(spread > 0, starts, dtype=int)
