"""A generalised covariance test, over several families of functions of the candidate.

Each function, less its expectation given the other columns, is multiplied by the residuals of
the model without the candidate. The sum is near zero if either of the two is modelled well.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.special import chdtrc

from cmiselect._core.crossfit import predict_slots
from cmiselect._core.matrix import Array
from cmiselect._core.models.base import Model
from cmiselect._core.problem import Columns, Problem
from cmiselect._core.projection import orthonormal
from cmiselect._core.screen.residuals import context_columns
from cmiselect._core.testing.adjust import Adjuster
from cmiselect._core.testing.tails import ResidualSums

# Each family's share of the level. They sum to one.
LINEAR_SHARE = 0.35
CURVES_SHARE = 0.15
BINS_SHARE = 0.05
ALL_PRODUCTS_SHARE = 0.1
EACH_PRODUCT_SHARE = 0.15
MODEL_SHARE = 0.2

N_BINS = 24
# Products within a block are tested among this many of its first columns.
BLOCK_PRODUCT_COLUMNS = 4
# Each row trains the models that score the others, which can double the sum's variance.
CROSS_FIT_INFLATION = 2.0
STAND_INS = 4
WORTH_REFINING = 0.05
# The further a p-value falls below this, the less it matters by how much.
OVERWHELMING = 1e-15


class IndependenceTest:
    """Tests whether columns ``new`` say anything of the label that columns ``given`` do not."""

    def __init__(
        self, problem: Problem, model: Model, given: Columns, new: Columns, margin: Array
    ) -> None:
        self.problem, self.model, self.given, self.new = problem, model, given, new
        weight = problem.folds.scored_weight
        self.sums = ResidualSums(problem.loss.outcomes(margin, weight), weight, problem.units)
        self.adjuster = Adjuster(problem, given, new, self.sums.curvature)

    def by_bases(self) -> float:
        """The p-value from fixed functions: trends, curves, bins and products."""
        pvalue = self._best_family(self.adjuster.regress)
        if pvalue < WORTH_REFINING and self.adjuster.related:
            pvalue = max(pvalue, self._best_family(self.adjuster.adjust))
        return pvalue

    def _best_family(self, adjust: Callable[[Array, int], Array]) -> float:
        best = 1.0
        for terms, share in self._families(adjust):
            mix, statistic, df = self.sums.best_direction(terms)
            if df and chdtrc(df, statistic) < best * share:
                best = min(best, self.sums.pvalue(mix.astype(np.float32) @ terms, df) / share)
            if best < OVERWHELMING:
                break
        return best

    def by_model(self) -> float:
        """The p-value along the direction that the fitted model itself found.

        That is its margin, less its margin with the new columns taken from similar rows.
        """
        problem = self.problem
        fitted = self.model.fit(problem, problem.loss, self.given + self.new)
        direction = fitted.held_out.copy()
        readers = [problem.matrix.reader(j) for j in self.given]
        for draw in range(STAND_INS):
            swapped = [problem.matrix.column(j)[self.adjuster.stand_ins(j, draw)] for j in self.new]
            both = readers + [values.take for values in swapped]
            direction -= predict_slots(fitted, problem.folds, both) / STAND_INS
        direction = self.adjuster.regress(problem.folds.per_row(direction).astype(np.float32))
        two_sided = self.sums.pvalue(direction, 1, CROSS_FIT_INFLATION)
        return min(two_sided / 2 / MODEL_SHARE, 1.0)

    def _families(self, adjust: Callable[[Array, int], Array]) -> Iterator[tuple[Array, float]]:
        coded = {j: self.problem.coded(j) for j in self.new}
        linear = np.vstack([adjust(column.linear, j) for j, column in coded.items()])
        if self.model.linear:
            yield linear, 1.0
            return
        leading = [adjust(column.leading, j) for j, column in coded.items()]
        # A skewed column's trend is in its ranks. Its raw value is among the curves.
        trends = [
            adjust(c.linear if c.categorical else np.vstack([c.trend, c.linear[1:]]), j)
            for j, c in coded.items()
        ]
        yield np.vstack(trends), LINEAR_SHARE
        numbers = {j: column for j, column in coded.items() if len(column.curves)}
        if numbers:
            curves = [adjust(column.curves[:5], j) for j, column in numbers.items()]
            yield np.vstack([linear, *curves]), CURVES_SHARE

        partners = [self.problem.coded(j) for j in context_columns(self.given)]
        block = list(coded.values())[:BLOCK_PRODUCT_COLUMNS]
        within = [_products(a.leading, b.leading) for i, a in enumerate(block) for b in block[:i]]
        share = EACH_PRODUCT_SHARE / max(len(partners) + len(within), 1)
        for terms in within:
            yield self.adjuster.regress(terms), share
        own = np.vstack(leading[:BLOCK_PRODUCT_COLUMNS])
        for partner in partners:
            centred = orthonormal([partner.leading], self.adjuster.weight)[1:]
            yield _products(own, centred), share
        if len(partners) > 1:
            trends = orthonormal(
                [partner.trend[None] for partner in partners], self.adjuster.weight
            )
            yield (
                _products(
                    np.array([terms[0] for terms in leading[:BLOCK_PRODUCT_COLUMNS]]), trends
                ),
                ALL_PRODUCTS_SHARE,
            )
        for j, column in numbers.items():
            yield adjust(_bin_flags(column.code), j), BINS_SHARE / len(numbers)


def _products(a: Array, b: Array) -> Array:
    return (a[:, None] * b).reshape(-1, a.shape[1])


def _bin_flags(code: Array) -> Array:
    coarse = np.nan_to_num(code * min(N_BINS / (np.nanmax(code) + 1), 1), nan=-1).astype(int)
    return (coarse == np.arange(coarse.max() + 1)[:, None]).astype(np.float32)
