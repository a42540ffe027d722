"""What the current model leaves unexplained, in the form that score statistics need."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cmiselect._core.data.dependence import View
from cmiselect._core.data.matrix import Array
from cmiselect._core.data.operators import Identity, Within
from cmiselect._core.data.sample import Columns, fixed_effects
from cmiselect._core.labels.outcomes import winsorised
from cmiselect._core.models.crossfit import Problem
from cmiselect._core.models.stack import first_and_last
from cmiselect._core.projection import Span, orthonormal

# This many of the first and of the last selected columns are regressed out.
CONTEXT = 8


@dataclass(frozen=True)
class Context:
    """The selected columns, and what else the rows share."""

    columns: Columns
    trends: list[Array]
    basis: Array  # (terms, rows): a constant and the columns' trends, orthonormal
    within: Within
    view: View
    linear: bool

    @classmethod
    def of(cls, problem: Problem, selected: Columns, whole: bool = False) -> Context:
        sample, linear = problem.sample, problem.model.linear
        columns = sample.varying(selected if whole else first_and_last(selected, CONTEXT))
        coded = [sample.coded(j) for j in columns]
        terms = [column.linear[0] if linear else column.trend for column in coded]
        return cls(
            columns,
            terms,
            orthonormal(terms, np.ones(sample.n_rows, np.float32)),
            fixed_effects(coded),
            sample.dependence.views[0],
            linear,
        )

    def outside(self, terms: Array) -> Array:
        """What is left of terms (terms, rows) once the selected columns are regressed out."""
        return terms - np.inner(terms, self.basis) @ self.basis

    def innovations(self, residuals: Array) -> tuple[Array, Callable[[Array], Array]]:
        """Residuals that are independent between clusters, and a map from such back to rows.

        A column's score is its product with the mapped innovations.
        """
        operator, within = self.view.of_residuals(residuals[0]), self.within
        if isinstance(operator, Identity) and not within.n_effects:
            return self.outside(residuals), self.outside
        # As in generalised least squares, the selected columns are filtered before they go.
        span = Span([within(operator(self.basis[1:]))], np.ones_like(self.basis[0]))
        scored = np.asarray(residuals.any(axis=0))
        innovations = span.outside(winsorised(within(operator(residuals)), residuals, scored))
        return innovations, lambda own: operator.transposed(within(span.outside(own)))

    def whitened(self, residuals: Array) -> Array:
        """The vectors whose products with a column are its scores."""
        innovations, to_rows = self.innovations(residuals)
        return to_rows(innovations)
