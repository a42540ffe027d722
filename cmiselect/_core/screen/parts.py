"""Find the columns that a selected column is made of, without looking at the label.

A noisy sum can stand in for its terms so well that no single one of them adds much, although
together they make it redundant.
"""

import numpy as np

from cmiselect._core.data.matrix import Array
from cmiselect._core.data.problem import Columns, Problem
from cmiselect._core.projection import orthonormal, outside
from cmiselect._core.screen.blocks import Block
from cmiselect._core.screen.residuals import context_columns
from cmiselect._core.screen.scores import correlate_all

MAX_PARTS = 8
# Each part explains this share of what was left of the column, and all of them that share.
MIN_STEP, MIN_EXPLAINED = 0.08, 0.4


def find_parts(
    problem: Problem, blocks: list[Block], wholes: list[int], selected: Columns, allowed: Array
) -> dict[int, list[int]]:
    """For each of some selected columns, the allowed columns that nearly add up to it."""
    ones = np.ones(problem.n_rows, np.float32)
    least = max(MIN_STEP, 4 * np.log(len(allowed) + 1) / problem.n_rows)  # more than chance

    def left_of(j: int, parts: list[int]) -> Array:
        others = [k for k in context_columns(selected) if k != j] + parts
        basis = orthonormal([problem.coded(k).trend[None] for k in others], ones)
        return outside(problem.coded(j).trend, basis, ones)

    parts: dict[int, list[int]] = {j: [] for j in wholes}
    left = {j: left_of(j, []) for j in wholes}
    start = {j: residual @ residual for j, residual in left.items()}
    growing = list(wholes)
    while growing:
        fits = correlate_all(blocks, np.array([left[j] for j in growing])) * allowed[:, None]
        best = dict(zip(growing, fits.argmax(axis=0).tolist(), strict=True))
        growing = []
        for j, part in best.items():
            residual = left_of(j, [*parts[j], part]) if allowed[part] else left[j]
            if residual @ residual < (1 - least) * (left[j] @ left[j]) and part not in parts[j]:
                parts[j].append(part)
                left[j] = residual
                growing += [j] * (len(parts[j]) < MAX_PARTS)
    return {j: parts[j] for j in wholes if left[j] @ left[j] < (1 - MIN_EXPLAINED) * start[j]}
