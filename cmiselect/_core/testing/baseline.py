"""What the tests of all candidates share, when the same columns are given."""

import numpy as np

from cmiselect._core.data.matrix import Array
from cmiselect._core.data.problem import Columns, Problem
from cmiselect._core.models.smooth import design_matrix
from cmiselect._core.projection import orthonormal
from cmiselect._core.screen.residuals import context_columns, pair_products
from cmiselect._core.testing.neighbours import Neighbours
from cmiselect._core.testing.tails import ResidualSums

# The regression on the given columns has at most one term for this many rows.
ROWS_PER_TERM = 8
MAX_TERMS = 1000
# Every row keeps this share of the average weight, so that the regression knows all of them.
WEIGHT_FLOOR = 0.05


class Baseline:
    """The residuals of the label, and orthonormal functions of the given columns."""

    def __init__(self, problem: Problem, linear: bool, given: Columns, margin: Array) -> None:
        self.problem, self.linear, self.given = problem, linear, given
        scored = problem.folds.scored_weight
        self.sums = ResidualSums(problem.loss.outcomes(margin, scored), scored, problem.units)
        floor = WEIGHT_FLOOR * self.sums.curvature.mean() + 1e-20
        self.weight = (self.sums.curvature + floor * (scored > 0)).astype(np.float32)
        self.basis = orthonormal(self._design(), self.weight)
        self.neighbours: dict[int, Neighbours] = {}  # filled as candidates need them

        # The functions that candidates are multiplied by: of each column, of all, and of two.
        partners = [] if linear else [problem.coded(j) for j in context_columns(given)]
        self.each = [orthonormal([partner.leading], self.weight)[1:] for partner in partners]
        self.trends = orthonormal([partner.trend[None] for partner in partners], self.weight)
        self.pairs = pair_products(self.trends[1:])

    def _design(self) -> list[Array]:
        if not self.given:
            return []
        limit = max(min(self.problem.n_rows // ROWS_PER_TERM, MAX_TERMS), len(self.given)) + 1
        coded = [self.problem.coded(j) for j in self.given]
        return [design_matrix(coded, curved=not self.linear)[0][1:limit]]
