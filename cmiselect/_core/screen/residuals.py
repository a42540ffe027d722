"""What the current model leaves unexplained, in the form that score statistics need."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np

from cmiselect._core.data.matrix import Array
from cmiselect._core.data.problem import Columns, Problem
from cmiselect._core.projection import main_directions, orthonormal, outside

# Of many selected columns, only the first and last few are looked at.
CONTEXT_COLUMNS = 16
# Each partner is one more vector in the product with all columns. They are clipped at this many
# standard deviations, so that a few rows cannot make an interaction.
MAX_PARTNERS, PARTNER_CLIP = 20, 3
# Three-way interactions are sought with every two of this many of the first selected columns.
PAIRED_COLUMNS = 6


@dataclass(frozen=True)
class Residuals:
    """Scaled so that ``(gradient @ f)**2 / (curvature @ f**2)`` is chi-square for a useless f."""

    margin: Array  # (outputs, rows): the held-out margins
    gradient: Array  # (outputs, rows)
    curvature: Array  # (rows,)
    directions: Array  # (few, rows): the main directions of the gradient
    context: Array  # (terms, rows): a constant and the selected columns, orthonormal in curvature
    partners: Array  # (terms, rows): functions of the selected columns to multiply candidates by

    @classmethod
    def of(cls, problem: Problem, margin: Array, selected: Columns, linear: bool) -> "Residuals":
        """The residuals of held-out margins, with the selected columns regressed out."""
        loss, weight = problem.loss, problem.folds.scored_weight.astype(np.float32)
        mean = loss.mean(margin)
        gradient, curvature = (loss.target - mean) * weight, loss.curvature(mean) * weight**2
        size = np.sqrt((gradient**2).sum(axis=1) + curvature.sum(axis=1) * 1e-12 + 1e-30)
        gradient *= np.sqrt(curvature.sum(axis=1).mean()) / size[:, None]
        curvature = curvature.mean(axis=0) + np.float32(1e-12)

        coded = [problem.coded(j) for j in context_columns(selected)]
        if linear:
            context = orthonormal([column.linear for column in coded], curvature)
        else:
            context = orthonormal([column.trend[None] for column in coded], curvature)
        gradient -= (gradient @ context.T) @ context * curvature
        partners = context[:0]
        if coded and not linear:
            others = (term for column in coded for term in column.leading[1:])
            partners = _partners(chain(context[1:], others), curvature)
        return cls(margin, gradient, curvature, main_directions(gradient), context, partners)

    def with_pair_partners(self) -> "Residuals":
        """The same, with products of two selected columns as the partners."""
        return replace(self, partners=_partners(pair_products(self.context[1:]), self.curvature))

    def outside(self, terms: Array) -> Array:
        """What is left of terms (terms, rows) once the selected columns are regressed out."""
        return outside(terms, self.context, self.curvature)


def pair_products(terms: Array) -> Array:
    """The products of every two of the first few terms, each on the scale of a term."""
    terms = terms[:PAIRED_COLUMNS] / (terms[:PAIRED_COLUMNS].std(axis=1, keepdims=True) + 1e-20)
    first, second = np.triu_indices(len(terms), 1)
    return terms[first] * terms[second]


def _partners(terms: Iterable[Array], curvature: Array) -> Array:
    scaled = orthonormal(list(islice(terms, MAX_PARTNERS)), curvature)[1:]
    scaled *= np.sqrt(curvature.sum())
    return np.clip(scaled, -PARTNER_CLIP, PARTNER_CLIP, out=scaled)


def context_columns(selected: Columns) -> Columns:
    """The selected columns, or the first and last of them if there are many."""
    half = CONTEXT_COLUMNS // 2
    return selected if len(selected) <= CONTEXT_COLUMNS else selected[:half] + selected[-half:]


def excess(statistic: Array, df: Array | float) -> Array:
    """How far a chi-square statistic stands above what noise commonly reaches."""
    return statistic - df - 2 * np.sqrt(df)
