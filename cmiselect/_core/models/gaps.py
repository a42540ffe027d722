"""Fill a column's gaps from a similar column.

Filled with the mean, one gap makes the difference of two similar columns huge in its row, and a
few such rows hide all that the difference says in the others.
"""

from typing import NamedTuple

import numpy as np

from cmiselect._core.data.coding import Coded
from cmiselect._core.data.matrix import Array

# A column fills another's gaps if it explains this share of that one's variance.
MIN_EXPLAINED = 0.5


class Fill(NamedTuple):
    """Two terms of a design matrix. The flag for the first one's gaps follows it."""

    gappy: int
    donor: int
    slope: float


def find_fills(coded: list[Coded]) -> list[Fill]:
    """Each numeric column with gaps, and the one that predicts it best, if that is well enough."""
    numbers = [i for i, column in enumerate(coded) if not column.categorical]
    gappy = [i for i in numbers if len(coded[i].linear) > 1]
    if not gappy:
        return []
    term = np.cumsum([1] + [len(column.linear) for column in coded])
    values, fills = np.array([coded[i].linear[0] for i in numbers]), []
    squares = values**2
    for i in gappy:
        own, flag = coded[i].linear
        cross = np.where(np.equal(numbers, i), 0, values @ own)
        slope = cross / (squares @ (flag < 0).astype(np.float32) + 1e-20)
        best = np.argmax(explained := slope * cross)
        if explained[best] > MIN_EXPLAINED * (own @ own):
            fills.append(Fill(term[i], term[numbers[best]], slope[best]))
    return fills


def fill_gaps(design: Array, fills: list[Fill]) -> None:
    """Fill a design matrix (terms, rows) in place, from values that were not themselves filled."""
    guesses = [slope * design[donor] * (design[gappy + 1] > 0) for gappy, donor, slope in fills]
    for fill, guess in zip(fills, guesses, strict=True):
        design[fill.gappy] += guess
