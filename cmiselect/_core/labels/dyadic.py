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
    low, middle, high = np.array(_nodes(ends.tolist(), 0, len(ends) - 1)).T
    # In the order of their bins, the rows of each node are a run.
    order = np.argsort(bins.astype(np.uint8), kind="stable")
    first = np.searchsorted(bins[order], np.arange(len(ends)))
    sizes = first[high] - first[low]
    rows = np.concatenate([order[a:b] for a, b in zip(first[low], first[high], strict=True)])
    upper = bins[rows] >= np.repeat(middle, sizes)
    cdf = np.vstack([0 * cdf[0], cdf, 0 * cdf[0] + 1])
    if shared := cdf.shape[1] == 1:
        bounds = cdf[[low, middle, high], 0]
    else:
        bounds = cdf.take(np.repeat(np.array([low, middle, high]) * len(bins), sizes, 1) + rows)
    below, above = np.maximum(np.diff(bounds, axis=0), MIN_CHANCE)
    start = np.log(above / below, dtype=np.float32)
    start = np.repeat(start, sizes) if shared else start
    return Layer(Binary(upper), start[None], rows, np.append(0, np.cumsum(sizes)))


def _nodes(ends: list[float], low: int, high: int) -> list[tuple[int, int, int]]:
    """The lowest, the middle and the highest end of each node that halves the rows between two."""
    if high - low < 2:
        return []
    middle = min(range(low + 1, high), key=lambda i: abs(2 * ends[i] - ends[low] - ends[high]))
    return [(low, middle, high), *_nodes(ends, middle, high), *_nodes(ends, low, middle)]
