"""Find the columns of which a selected column is a proxy, without looking at the label.

A noisy sum can stand in for its components so well that no single one of them adds much, although
together they make it redundant.
"""

import numpy as np

from cmiselect._core.data.matrix import Array
from cmiselect._core.data.sample import Columns, Sample
from cmiselect._core.projection import Span
from cmiselect._core.proposals.blocks import Block, as_vectors, by_column

MAX_COMPONENTS = 8
# Each component explains at least this share of what was left of the proxy.
MIN_STEP = 0.08
# Together they explain at least this share of it.
MIN_EXPLAINED = 0.4


def find_components(
    sample: Sample, blocks: list[Block], proxies: Columns, context: Columns, allowed: Array
) -> dict[int, list[int]]:
    """The allowed columns that nearly add up to each proxy, by orthogonal matching pursuit."""
    ones = np.ones(sample.n_rows, np.float32)
    least = max(MIN_STEP, 4 * np.log(len(allowed) + 1) / sample.n_rows)  # more than chance

    def left_of(j: int, components: list[int]) -> Array:
        others = [k for k in context if k != j] + components
        return Span([sample.coded(k).trend for k in others], ones).outside(sample.coded(j).trend)

    found: dict[int, list[int]] = {j: [] for j in proxies}
    left = {j: left_of(j, []) for j in proxies}
    start = {j: residual @ residual for j, residual in left.items()}
    growing = list(proxies)
    while growing:
        vectors = as_vectors([np.array([left[j] for j in growing])])
        fits = by_column(blocks, [block.trend_sums(*vectors).T for block in blocks])
        fits = fits[:, : len(allowed)] ** 2 * allowed / sample.n_rows
        best = dict(
            zip(
                growing,
                zip(fits.argmax(axis=1).tolist(), fits.max(axis=1), strict=True),
                strict=True,
            )
        )
        growing = []
        for j, (k, explained) in best.items():
            if explained > least / 2 * (size := left[j] @ left[j]) and k not in found[j]:
                residual = left_of(j, [*found[j], k])
                if residual @ residual < (1 - least) * size:
                    found[j].append(k)
                    left[j] = residual
                    growing += [j] * (len(found[j]) < MAX_COMPONENTS)
    return {j: found[j] for j in proxies if left[j] @ left[j] < (1 - MIN_EXPLAINED) * start[j]}
