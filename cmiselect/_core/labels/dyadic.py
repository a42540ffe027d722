"""The chances of ordered bins as a tree of binary choices, as in a Pólya tree (Lavine 1992).

The likelihood is a product over the nodes, so each is a logistic regression of its own. A row meets
only the few nodes above its bin, where a multinomial model would meet every bin.
"""

import numpy as np

from cmiselect._core.data.matrix import Array
from cmiselect._core.labels.base import Layer
from cmiselect._core.labels.classes import Binary

# No bin's chance starts below this.
MIN_CHANCE = 1e-12


def choices(bins: Array, shares: Array, cdf: Array) -> Layer:
    """Each node's choice between its lower and its upper bins.

    ``shares`` is the usual share of the rows below each edge between two bins, and ``cdf``
    (edges, rows or 1) is each row's own chance of lying below it.
    """
    ends = np.concatenate([[0], shares, [1]])
    cdf = np.broadcast_to(np.vstack([0 * cdf[0], cdf, 0 * cdf[0] + 1]), (len(ends), len(bins)))
    nodes, pending = [], [(0, len(ends) - 1, np.arange(len(bins)))]
    while pending:
        low, high, rows = pending.pop()
        if high - low > 1:
            imbalance = np.abs(2 * ends[low + 1 : high] - ends[low] - ends[high])
            middle = low + 1 + int(np.argmin(imbalance))
            upper = bins[rows] >= middle
            nodes.append((rows, upper, [cdf[end][rows] for end in (low, middle, high)]))
            pending += [(low, middle, rows[~upper]), (middle, high, rows[upper])]
    members, uppers, bounds = zip(*nodes, strict=True)
    below, above = np.maximum(np.diff(np.hstack(bounds), axis=0), MIN_CHANCE)
    start = np.log(above / below, dtype=np.float32)[None]
    sizes = np.cumsum([0, *map(len, members)])
    return Layer(Binary(np.concatenate(uppers)), start, np.concatenate(members), sizes)
