"""Fill a column's gaps from a similar column, by regression imputation.

Filled with the mean, one gap makes the difference of two similar columns huge in its row, and a
few such rows hide all that the difference says in the others.
"""

import numpy as np

from cmiselect._core.data.coding import Coded
from cmiselect._core.data.matrix import Array

# A column fills another's gaps if it explains this share of that one's variance.
MIN_EXPLAINED = 0.5


def fill_gaps(linear: list[Array], coded: list[Coded]) -> list[Array]:
    """The columns' linear terms, with gaps filled from the best predictor if it is good enough."""
    numbers = [i for i, column in enumerate(coded) if column.levels is None]
    gappy = [i for i in numbers if len(linear[i]) > 1]
    if not gappy:
        return linear
    filled, values = list(linear), np.array([linear[i][0] for i in numbers])
    squares = values**2
    for i in gappy:
        own, gaps = linear[i][0], (linear[i][1:] > 0).any(axis=0)
        cross = np.where(np.equal(numbers, i), 0, values @ own)
        slope = cross / (squares @ (~gaps).astype(np.float32) + 1e-20)
        best = np.argmax(explained := slope * cross)
        if explained[best] > MIN_EXPLAINED * (own @ own):
            filled[i] = np.vstack([own + slope[best] * values[best] * gaps, linear[i][1:]])
    return filled
