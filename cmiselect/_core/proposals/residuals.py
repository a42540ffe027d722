"""What the current model leaves unexplained, in the form that score statistics need."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cmiselect._core.data.dependence import View
from cmiselect._core.data.matrix import Array
from cmiselect._core.data.operators import Identity, Within
from cmiselect._core.data.sample import Columns, Sample
from cmiselect._core.labels.outcomes import winsorised
from cmiselect._core.models.stack import first_and_last
from cmiselect._core.projection import orthonormal

# This many of the first and of the last selected columns are regressed out.
CONTEXT = 8


@dataclass(frozen=True)
class Context:
    """The selected columns, and what else the rows share."""

    columns: Columns
    basis: Array  # (terms, rows): a constant and the columns' trends, orthonormal
    within: Within
    view: View
    linear: bool

    @classmethod
    def of(cls, sample: Sample, selected: Columns, linear: bool, whole: bool = False) -> "Context":
        columns = sample.varying(selected if whole else first_and_last(selected, CONTEXT))
        coded = [sample.coded(j) for j in columns]
        terms = [column.linear[0] if linear else column.trend for column in coded]
        return cls(
            columns,
            orthonormal(terms, np.ones(sample.n_rows, np.float32)),
            Within([sample.coded(j).levels for j in sample.strata(columns)]),
            sample.dependence.views[0],
            linear,
        )

    def outside(self, terms: Array) -> Array:
        """What is left of terms (terms, rows) once the selected columns are regressed out."""
        return terms - (terms @ self.basis.T) @ self.basis

    def innovations(self, residuals: Array) -> tuple[Array, Callable[[Array], Array]]:
        """Residuals that are independent between clusters, and a map from such back to rows.

        A column's score is its product with the mapped innovations.
        """
        operator = self.view.of_residuals(residuals[0])
        innovations = self.within(operator(self.outside(residuals)))
        if not isinstance(operator, Identity):
            innovations = winsorised(innovations, residuals.any(axis=0))
        return innovations, lambda own: self.outside(operator.transposed(self.within(own)))

    def whitened(self, residuals: Array) -> Array:
        """The vectors whose products with a column are its scores."""
        innovations, to_rows = self.innovations(residuals)
        return to_rows(innovations)
