"""Remove from functions of a candidate all that the given columns can predict of them."""

import numpy as np

from cmiselect._core.data.matrix import Array
from cmiselect._core.data.problem import Columns, Problem
from cmiselect._core.losses import Gaussian
from cmiselect._core.projection import main_directions, orthonormal, outside
from cmiselect._core.testing.baseline import Baseline
from cmiselect._core.testing.neighbours import Neighbours

# A new column is related to the given ones if they explain this much of it. Curves of its
# prediction then join the regression, and its neighbours can be looked for.
RELATED_R2, N_WAVES = 0.05, 6
MAX_RELATED = 8
# Errors are scaled as if each row had been left out of the fit, which is taken to leave at least
# this share of the rows free.
MIN_FREEDOM = 0.1


class Adjuster:
    """Regresses functions of the new columns on the given ones.

    Whatever such a regression misses, the model of the label may miss too, and the shared error
    would pass for evidence. Neighbouring rows share that error, so subtracting their mean
    cancels it. For a linear model, only linear terms are regressed out: to it, a product of
    given columns is news.
    """

    def __init__(self, baseline: Baseline, new: Columns) -> None:
        self.baseline, self.basis, self.weight = baseline, baseline.basis, baseline.weight
        self.problem = problem = baseline.problem
        # One column at a time, so that rounding, and so its neighbours, do not depend on the rest.
        values = np.array([outside(_summary(problem, j), self.basis[:1], self.weight) for j in new])
        errors = np.array([outside(own, self.basis, self.weight) for own in values])
        freedom = max(1 - len(self.basis) / problem.n_rows, MIN_FREEDOM) ** 2
        r2 = 1 - errors**2 @ self.weight / (freedom * (values**2 @ self.weight) + 1e-30)
        most = MAX_RELATED if baseline.given and not baseline.linear else 0
        related = [i for i in np.argsort(-r2, kind="stable")[:most] if r2[i] > RELATED_R2]
        self.related = {new[i]: (values[i], values[i] - errors[i]) for i in related}
        waves = [_waves(predicted) for _, predicted in self.related.values()]
        self.curves = orthonormal([outside(w, self.basis, self.weight) for w in waves], self.weight)

    def regress(self, terms: Array) -> Array:
        """The residuals of terms (terms, rows); zeros where only rounding is left."""
        size = terms**2 @ self.weight
        for basis in (self.basis, self.curves, self.basis):  # rounding needs the last pass
            terms = outside(terms, basis, self.weight)
        return terms * (terms**2 @ self.weight > 1e-9 * size)[:, None]

    def adjust(self, terms: Array, j: int) -> Array:
        """The residuals of functions of new column ``j``, less their neighbours' mean."""
        terms = self.regress(terms)
        return self._neighbours(j).contrast(terms) if j in self.related else terms

    def stand_ins(self, j: int, count: int) -> Array:
        """For each row, others whose value of column ``j`` it could as well have had."""
        if j in self.related:
            return self._neighbours(j).rows.take(np.arange(count), axis=1, mode="wrap").T
        rng = np.random.default_rng(self.problem.seed)
        return np.array([rng.permutation(self.problem.n_rows) for _ in range(count)])

    def _neighbours(self, j: int) -> Neighbours:
        found = self.baseline.neighbours
        if j not in found:
            found[j] = Neighbours(self.problem, self.baseline.given, *self.related[j])
        return found[j]


def _summary(problem: Problem, j: int) -> Array:
    """One standardised number per row for a column: for a category, its level's mean label."""
    coded = problem.coded(j)
    values = coded.linear[0] if coded.linear[0].any() else coded.linear[-1]
    if coded.categorical:
        level, target = coded.code.astype(int), problem.loss.target
        label = main_directions(target - target.mean(axis=1, keepdims=True))[-1]
        values = (np.bincount(level, label) / (np.bincount(level) + 1))[level]
    return Gaussian.of(values).target[0]


def _waves(values: Array) -> Array:
    """Smooth functions of the values' ranks."""
    _, tie, count = np.unique(values.round(4), return_inverse=True, return_counts=True)
    position = ((np.cumsum(count) - count / 2) / len(values)).astype(np.float32)[tie]
    return np.cos(np.pi * np.arange(1, N_WAVES + 1, dtype=np.float32)[:, None] * position)
