"""Twins are columns so alike that each hides what their difference says."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from cmiselect._core.data.matrix import Array
from cmiselect._core.data.problem import Problem
from cmiselect._core.screen.blocks import Block
from cmiselect._core.screen.tiles import TILE, eligible, expand, shortlist

# From this correlation on, either column shows under a sixth of what the difference does.
TWIN_CORRELATION = 0.7
# This many rows are enough to tell, for columns that vary in that many of them. Two rare flags
# that share one row would pass for twins.
TWIN_ROWS, MIN_VARYING = 128, 8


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
        sign = np.sign(np.einsum("pn,pn->p", a, b))[:, None]
        return cls(pairs, (a - sign * b) * (a * b != 0))  # a trend is zero in a gap


def find_twins(problem: Problem, blocks: list[Block], columns: Array) -> Array:
    """The pairs (pairs, 2) of numeric columns whose ranks are most alike, or most opposed."""
    rows = np.random.default_rng(problem.seed).permutation(problem.n_rows)[:TWIN_ROWS]
    trends, owner = expand(blocks, columns[~problem.matrix.categorical[columns]], rows, 1)
    varying = (trends != np.median(trends, axis=1, keepdims=True)).sum(axis=1) >= MIN_VARYING
    if varying.sum() < 2:
        return np.empty((0, 2), int)
    ranks = rankdata(trends[varying], axis=1).astype(np.float32) - (len(rows) + 1) / 2
    ranks /= np.linalg.norm(ranks, axis=1, keepdims=True)
    owner = owner[varying]
    first, second, alike = shortlist(ranks, owner, np.ones_like(ranks[:1]))
    return np.sort(owner[np.array([first, second], int)[:, alike > TWIN_CORRELATION]].T)
