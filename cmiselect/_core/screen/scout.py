"""A few rounds of boosting on the training rows, which see interactions that products miss."""

from functools import lru_cache

import numpy as np
import xgboost

from cmiselect._core.data.matrix import Array
from cmiselect._core.data.problem import Columns, Problem
from cmiselect._core.models.forest import quantised, split_gains
from cmiselect._core.screen.blocks import Block

# One fit on all columns, at the start, names the prospects. It covers at most this many cells.
PROSPECT_ROUNDS, PROSPECT_DEPTH = 5, 6
PROSPECT_CELLS = 4_000_000
# At each step, a shorter one on the residuals compares a pool of good columns.
SCOUT_ROUNDS, SCOUT_DEPTH = 3, 4
# In-sample gains grow with the rows even for useless columns, which the lowest third of a pool
# are. Their gain, this many times over, is taken from everyone.
LUCK, USELESS_SHARE = 3.0, 0.33


def prospect(problem: Problem, blocks: list[Block], prior: Array, alone: Array) -> Array:
    """Each column's gain in one fit on all columns, or on those that are best ``alone``."""
    limit = min(PROSPECT_CELLS // (problem.n_rows * problem.loss.n_outputs), problem.n_rows)
    columns = np.argsort(-alone, kind="stable")[:limit]
    data, weight = _tree_input(problem, blocks, columns), problem.folds.scored_weight
    gains = np.zeros(len(alone))
    gains[columns] = split_gains(data, problem.loss, weight, prior, PROSPECT_ROUNDS, PROSPECT_DEPTH)
    return gains


class Scout:
    """Compares a pool of columns, by trees on it and the selected ones that fit the residuals."""

    def __init__(self, problem: Problem, blocks: list[Block]) -> None:
        self.problem = problem
        # Preparing the columns costs more than the trees, and a narrow table's never change.
        self._input = lru_cache(1)(lambda columns: _tree_input(problem, blocks, np.array(columns)))

    def gains(self, margin: Array, columns: Columns, pool: list[int]) -> Array:
        """The gains of a pool, in trees on some columns that include it."""
        loss, weight = self.problem.loss, self.problem.folds.scored_weight
        found = split_gains(self._input(columns), loss, weight, margin, SCOUT_ROUNDS, SCOUT_DEPTH)
        gains = found[[columns.index(j) for j in pool]]
        return gains - LUCK * np.quantile(gains, USELESS_SHARE, method="lower")


def _tree_input(problem: Problem, blocks: list[Block], columns: Array) -> xgboost.DMatrix:
    """The bins of some columns. Trees break ties by position, so the order is kept."""
    place = np.full(problem.matrix.n_columns, -1)
    place[columns] = np.arange(len(columns))
    codes = np.empty((len(columns), problem.n_rows), np.float32)
    for block in blocks:
        if (wanted := place[block.columns] >= 0).any():
            codes[place[block.columns[wanted]]] = block.codes(wanted)
    return quantised(codes.T, problem.matrix.categorical[columns])
