"""Twins are columns so alike that each hides what their difference says."""

from dataclasses import dataclass

import numpy as np

from cmiselect._core.matrix import Array
from cmiselect._core.problem import Problem
from cmiselect._core.screen.blocks import Block
from cmiselect._core.screen.tiles import TILE, eligible, expand, shortlist

# From this correlation on, either column shows under a sixth of what the difference does.
# This many rows are enough to tell.
TWIN_CORRELATION, TWIN_ROWS = 0.7, 128


@dataclass(frozen=True)
class Twins:
    """The twins that every step looks at."""

    pairs: Array  # (pairs, 2)
    differences: Array  # (pairs, rows): of their binned trends

    @classmethod
    def of(cls, problem: Problem, blocks: list[Block], priority: Array) -> "Twins":
        """Those among the first columns: as many as one tile holds, which costs next to nothing."""
        pairs = find_twins(problem, blocks, eligible(blocks, priority, problem.n_rows)[:TILE])
        trends, owner = expand(blocks, pairs.ravel(), np.arange(problem.n_rows), 1)
        place = np.zeros(len(priority), int)
        place[owner] = np.arange(len(owner))
        a, b = trends[place[pairs.T]]
        return cls(pairs, a - b * np.sign(np.einsum("pn,pn->p", a, b))[:, None])


def find_twins(problem: Problem, blocks: list[Block], columns: Array) -> Array:
    """The pairs (pairs, 2) of numeric columns whose trends are most alike, or most opposed."""
    rows = np.random.default_rng(problem.seed).permutation(problem.n_rows)[:TWIN_ROWS]
    trends, owner = expand(blocks, columns[~problem.matrix.categorical[columns]], rows, 1)
    if len(trends) < 2:
        return np.empty((0, 2), int)
    trends -= trends.mean(axis=1, keepdims=True)
    trends /= np.linalg.norm(trends, axis=1, keepdims=True) + 1e-3  # a constant stays near zero
    first, second, alike = shortlist(trends, owner, np.ones_like(trends[:1]))
    return np.sort(owner[np.array([first, second], int)[:, alike > TWIN_CORRELATION]].T)
