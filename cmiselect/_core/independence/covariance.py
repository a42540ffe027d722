"""The generalised covariance test (Shah and Peters 2020), over several families of functions.

Each function of the candidate, less its expectation given the other columns, is multiplied by the
residuals of the model without the candidate. The sum is near zero if either is modelled well.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.special import chdtrc

from cmiselect._core.data.coding import Coded
from cmiselect._core.data.dependence import View
from cmiselect._core.data.matrix import Array
from cmiselect._core.data.operators import Between, Identity, Transform, Within
from cmiselect._core.data.sample import fixed_effects, is_strata
from cmiselect._core.independence.adjust import Adjuster, Regression
from cmiselect._core.independence.combine import OVERWHELMING, combine, least_of
from cmiselect._core.independence.families import Families, Family
from cmiselect._core.independence.tails import ResidualSums
from cmiselect._core.labels.outcomes import Outcomes, Pooled, winsorised
from cmiselect._core.projection import main_directions

# Every row keeps this share of the average weight, so that the regression knows all of them.
WEIGHT_FLOOR = 0.05


@dataclass(frozen=True)
class CovarianceTest:
    """Tests in one view of the rows whether ``new`` says anything that ``given`` does not.

    To a linear model a product of given columns is news, so only linear terms are looked at.
    """

    aspects: list[tuple[float, Outcomes]]
    given: list[Coded]
    new: list[Coded]
    view: View
    linear: bool

    def pvalue(self, doubt: float) -> float | None:
        """Each family gets a chi-square p-value. Those below ``doubt`` must then be confirmed.

        That is done from the strongest on, until no other could be stronger. The result is
        None if the view does not suit the candidate, or leaves nothing of it.
        """
        if self.operator is None:
            return None
        found = []
        for share, sums, family in self._families():
            rough = _rough(sums, family)
            own = self._confirmed(sums, family) if rough < OVERWHELMING else None
            if own is not None and own < OVERWHELMING * share:
                return own / share
            found.append((share, rough, own, partial(self._confirmed, sums, family)))
        if all(rough == 1 for _, rough, *_ in found):
            return None
        best, pvalues = np.inf, []
        for share, pvalue, own, confirm in sorted(found, key=lambda entry: entry[1] / entry[0]):
            if pvalue < doubt:
                pvalue = max(own or confirm(), pvalue) if pvalue / share < best else doubt
                best = min(best, pvalue / share)
            pvalues.append((share, pvalue))
        return combine(pvalues)

    @cached_property
    def operator(self) -> Transform | None:
        """What the view does to the candidate's side; None if the view does not suit it."""
        residuals = self.aspects[0][1].residuals
        return self.view.of_candidate(_summary(self.new[0], residuals), residuals[0])

    def _confirmed(self, sums: ResidualSums, family: Family) -> float:
        """The p-value with the residuals' own tails, and in contrast with neighbouring rows."""
        terms = family.terms(any(adjuster.related for adjuster in self._adjusters))
        mix, _, df = sums.best_direction(terms)
        return least_of(sums.pvalue(np.dot(mix, terms), df, family.inflation), family.rivals)

    def _families(self) -> Iterator[tuple[float, ResidualSums, Family]]:
        """Every family for the first aspect of the residuals, and the smooth ones for the rest."""
        families = Families(self.given, self.new, self._adjusters, self.linear)
        for i, (share, sums) in enumerate(self._sums):
            for family in families.smooth() if i else families.every(sums):
                yield share * family.share, sums, family

    @cached_property
    def _sums(self) -> list[tuple[float, ResidualSums]]:
        """The null distribution of each aspect's residuals, once shared effects are removed."""
        within, clusters, found = self._within, self.view.clusters, []
        for share, outcomes in self.aspects:
            operator = self.view.of_residuals(outcomes.residuals[0])
            if isinstance(operator, Identity) and not within.n_effects:
                found.append((share, ResidualSums(outcomes, clusters)))
                continue
            scored = outcomes.weight > 0
            freedom = max(1 - (within.n_effects + self.view.n_effects) / len(scored), 0.1)
            directions = main_directions(outcomes.residuals)
            for residuals in winsorised(within(operator(directions)), directions, scored)[::-1]:
                sums = ResidualSums(Pooled(residuals, scored), clusters, freedom)
                found.append((share / len(directions), sums))
        return found

    @cached_property
    def _within(self) -> Within:
        """Given categories of many levels are absorbed as fixed effects."""
        return fixed_effects(self.given)

    @cached_property
    def _adjusters(self) -> list[Adjuster]:
        sums = self._sums[0][1]
        weight = sums.curvature + WEIGHT_FLOOR * sums.curvature.mean() * (sums.outcomes.weight > 0)
        weight = (weight / (weight.mean() + 1e-30) + 1e-12).astype(np.float32)
        summaries = [_summary(column, sums.residual) for column in self.new]
        # A closure over ``self`` would keep these large terms until the cycle is collected.
        operator, within = self.operator or Identity(), self._within
        given = [column for column in self.given if not is_strata(column)]
        regression = Regression(given, weight, lambda terms: within(operator(terms)))
        return [Adjuster(regression, own, not self.linear, self.view) for own in summaries]


def _rough(sums: ResidualSums, family: Family) -> float:
    _, statistic, df = sums.best_direction(family.terms(False))
    return least_of(float(chdtrc(df, statistic / family.inflation)), family.rivals) if df else 1.0


def _summary(column: Coded, residuals: Array) -> Array:
    """One number per row for a column: for a category, the mean residual of its level."""
    if column.levels is None:
        return column.trend if column.trend.any() else column.linear[-1]
    means = Between(column.levels)(main_directions(residuals)[-1])
    return means / (means.std() + np.float32(1e-20))
