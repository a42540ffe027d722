"""A generalised covariance test, over several families of functions of the candidate.

Each function, less its expectation given the other columns, is multiplied by the residuals of
the model without the candidate. The sum is near zero if either of the two is modelled well.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import combinations, islice
from typing import TypeAlias

import numpy as np
from scipy.special import chdtrc

from cmiselect._core.crossfit import predict_slots
from cmiselect._core.data.coding import Coded
from cmiselect._core.data.matrix import Array, SomeRows
from cmiselect._core.data.problem import Columns
from cmiselect._core.models.base import Fitted
from cmiselect._core.testing.adjust import Adjuster
from cmiselect._core.testing.baseline import Baseline

Adjust: TypeAlias = Callable[[Array, int], Array]

# Each family's share of the level. They sum to one.
TRENDS_SHARE = 0.35
CURVES_SHARE = 0.15
BINS_SHARE = 0.05
ALL_PRODUCTS_SHARE = 0.07
TRIPLES_SHARE = 0.03
EACH_PRODUCT_SHARE = 0.15
MODEL_SHARE = 0.2

# Slow curves find smooth effects with few degrees of freedom, and bins find the narrow ones.
SLOW_CURVES, N_BINS = 5, 24
# Products within a block are tested among this many of its first columns.
BLOCK_PRODUCT_COLUMNS = 4
# Each row trains the models that score the others, which can double the sum's variance.
CROSS_FIT_INFLATION = 2.0
# Averaging over this many stand-ins adds one part in as many to the direction's variance.
STAND_INS = 4
# Only a p-value below this is checked further, as against neighbouring rows.
SOME_EVIDENCE = 0.05
# The further a p-value falls below this, the less it matters by how much.
OVERWHELMING = 1e-15


class IndependenceTest:
    """Tests whether columns ``new`` say anything of the label that the baseline's do not."""

    def __init__(self, baseline: Baseline, new: Columns) -> None:
        self.baseline, self.new = baseline, new
        self.problem, self.sums = baseline.problem, baseline.sums
        self.adjuster = Adjuster(baseline, new)

    def by_bases(self) -> float:
        """The p-value from fixed functions: trends, curves, bins and products."""
        if self.baseline.linear:
            return self._by_linear_terms()
        pvalue = self._best(self._families(lambda terms, _: self.adjuster.regress(terms)))
        if pvalue < SOME_EVIDENCE and self.adjuster.related:
            pvalue = max(pvalue, self._best(self._families(self.adjuster.adjust)))
        return pvalue

    def by_model(self, fitted: Fitted[Array], columns: Columns) -> float:
        """The p-value along the direction that the model on all the columns itself found.

        That is its margin, less its margin with the new columns taken from similar rows.
        """
        problem, each = self.problem, np.arange(self.problem.n_rows)
        rows = dict.fromkeys(self.baseline.given, np.tile(each, STAND_INS))
        rows |= {j: self.adjuster.stand_ins(j, STAND_INS).ravel() for j in self.new}
        readers = [SomeRows(problem.matrix.column(j), rows[j]).__getitem__ for j in columns]
        swapped = predict_slots(fitted, problem.folds.take(np.tile(each, STAND_INS)), readers)
        direction = fitted.held_out - swapped.reshape(len(swapped), STAND_INS, -1).mean(axis=1)
        direction = self.adjuster.regress(problem.folds.per_row(direction).astype(np.float32))
        two_sided = self.sums.pvalue(direction, 1, CROSS_FIT_INFLATION)
        return min(two_sided / 2 / MODEL_SHARE, 1.0)

    def _by_linear_terms(self) -> float:
        """A few large values mute the slope of a skewed column, so its rank may confirm it."""
        coded = [self.problem.coded(j) for j in self.new]
        values, trends = np.vstack([c.linear for c in coded]), np.vstack(list(map(_trends, coded)))
        pvalue = self._best([(self.adjuster.regress(values), 1.0)])
        if np.array_equal(values, trends):
            return pvalue
        if pvalue < SOME_EVIDENCE:
            pvalue = min(pvalue, self._best([(self.adjuster.regress(trends), 1.0)]))
        return min(2 * pvalue, 1.0)

    def _best(self, families: Iterable[tuple[Array, float]]) -> float:
        """The least p-value of some families, each divided by its share of the level."""
        best = 1.0
        for terms, share in families:
            mix, statistic, df = self.sums.best_direction(terms)
            if df and chdtrc(df, statistic) < best * share:
                best = min(best, self.sums.pvalue(mix.astype(np.float32) @ terms, df) / share)
            if best < OVERWHELMING:
                break
        return best

    def _families(self, adjust: Adjust) -> Iterator[tuple[Array, float]]:
        """Sets of adjusted functions of the new columns, each with its share of the level."""
        coded = {j: self.problem.coded(j) for j in self.new}

        def stack(terms: Callable[[Coded], Array]) -> Array:
            return np.vstack([adjust(terms(column), j) for j, column in coded.items()])

        curved = [j for j, column in coded.items() if len(column.curves)]
        yield stack(_trends), TRENDS_SHARE + (0 if curved else CURVES_SHARE + BINS_SHARE)
        if curved:
            yield stack(lambda c: np.vstack([c.linear, c.curves[:SLOW_CURVES]])), CURVES_SHARE
        yield from self._interactions(dict(islice(coded.items(), BLOCK_PRODUCT_COLUMNS)), adjust)
        for j in curved:
            yield adjust(_bin_flags(coded[j].code), j), BINS_SHARE / len(curved)

    def _interactions(
        self, coded: dict[int, Coded], adjust: Adjust
    ) -> Iterator[tuple[Array, float]]:
        """Products of new columns with each other, with each given one, with all, and with two."""
        baseline, within = self.baseline, list(combinations(coded.values(), 2))
        share = EACH_PRODUCT_SHARE / max(len(baseline.each) + len(within), 1)
        for a, b in within:
            yield self.adjuster.regress(_products(a.leading, b.leading)), share
        leading = [adjust(column.leading, j) for j, column in coded.items()]
        for partner in baseline.each:
            yield _products(np.vstack(leading), partner), share
        if len(baseline.each) > 1:
            own = np.array([terms[0] for terms in leading])
            yield _products(own, baseline.trends), ALL_PRODUCTS_SHARE
            yield _products(own, baseline.pairs), TRIPLES_SHARE


def _trends(column: Coded) -> Array:
    """A skewed column's trend is in its ranks. Its raw value is tested among the curves."""
    return column.linear if column.categorical else np.vstack([column.trend, column.linear[1:]])


def _products(a: Array, b: Array) -> Array:
    return (a[:, None] * b).reshape(-1, a.shape[1])


def _bin_flags(code: Array) -> Array:
    coarse = np.nan_to_num(code * min(N_BINS / (np.nanmax(code) + 1), 1), nan=-1).astype(int)
    return (coarse == np.arange(coarse.max() + 1)[:, None]).astype(np.float32)
