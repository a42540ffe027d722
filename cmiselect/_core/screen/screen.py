"""The screen: opinions of all columns, given the held-out margins of the selected ones."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import chdtrc

from cmiselect._core.data.matrix import Array
from cmiselect._core.data.problem import Columns, Problem
from cmiselect._core.projection import orthonormal
from cmiselect._core.runtime.threads import Job
from cmiselect._core.screen.blocks import Block, make_blocks
from cmiselect._core.screen.pairs import PairScan, scan_pairs
from cmiselect._core.screen.parts import find_parts
from cmiselect._core.screen.residuals import Residuals, context_columns
from cmiselect._core.screen.scores import score_all
from cmiselect._core.screen.scout import Scout, prospect
from cmiselect._core.screen.slopes import score_by_fitting, score_exactly
from cmiselect._core.screen.twins import Twins

# The best columns by products, and the prospects that the all-column fit names, get a closer look.
POOL, PROSPECTS = 12, 12
# For a linear model the pool is larger, as a skewed column may rank far below its worth.
LINEAR_POOL = 48
# In a table of at most this many columns, trees compare them all, and need no prospects.
NARROW = 64
# When the evidence runs out, another strong column, which helps to confirm the selected ones, is
# a better bet than the luckiest new one. So the tie-break moves predictions this far to the prior.
SHRINK = 0.75
# A column whose correlation with a selected one is above this confirms nothing.
NEAR_COPY = 0.8


@dataclass(frozen=True)
class Survey:
    """What one pass over all the columns learns, whatever is selected later."""

    blocks: list[Block]
    signatures: Array
    promise: Array  # each column's gain in the all-column fit; in a narrow table, its score alone
    twins: Twins

    @classmethod
    def of(cls, problem: Problem, linear: bool, thorough: bool) -> "Survey":
        """Survey a problem. Only a thorough survey looks for twins, and asks trees."""
        blocks, columns = make_blocks(problem, linear), tuple(range(problem.matrix.n_columns))
        prior = _prior(problem)
        promise = score_all(blocks, Residuals.of(problem, prior, (), linear), linear)[0]
        wanted = np.isin(columns, problem.distinct(columns) if thorough else ())
        twins = Job(partial(Twins.of, problem, blocks, np.where(wanted, promise, -np.inf)))
        if thorough and not linear and len(columns) > NARROW:
            promise = prospect(problem, blocks, prior, promise)
        return cls(blocks, np.array(problem.signatures(columns)), promise, twins.result())


class Screen:
    """Scores are about twice the nats that a column would gain over all rows."""

    def __init__(self, problem: Problem, survey: Survey, linear: bool) -> None:
        self.problem, self.survey, self.linear = problem, survey, linear
        self.scout = Scout(problem, survey.blocks)
        problem.record_signatures(np.arange(len(survey.signatures)), survey.signatures)

    def residuals(self, margin: Array, selected: Columns) -> Residuals:
        """What the held-out margins of the selected columns leave unexplained."""
        return Residuals.of(self.problem, margin, selected, self.linear)

    def by_products(self, residuals: Residuals, allowed: Array) -> Array:
        """Score columns alone, and with their products: (2, columns). A mask leaves some -inf."""
        scores = np.where(allowed, score_all(self.survey.blocks, residuals, self.linear), -np.inf)
        pool = top(scores[1], LINEAR_POOL if self.linear else POOL)
        if pool := [j for j in pool if not self.problem.matrix.categorical[j]]:
            scores[:, pool] = self._look_closer(pool, scores[:, pool], residuals)
        return scores

    def by_trees(self, margin: Array, selected: Columns, by_products: Array) -> Array:
        """A second opinion on the best columns; the others get -inf."""
        scores, promise = np.full(len(by_products), -np.inf), self.survey.promise
        if self.linear or not selected:
            return scores
        allowed = np.isfinite(by_products)
        if len(scores) <= NARROW:
            columns = tuple(j for j in top(promise, NARROW) if allowed[j] or j in selected)
        else:
            promising = np.where(allowed & (promise > 0), promise, -np.inf)
            best = (*context_columns(selected), *top(by_products, POOL), *top(promising, PROSPECTS))
            columns = tuple(dict.fromkeys(best))
        pool = [j for j in columns if allowed[j]]
        if len(pool) > 1:
            scores[pool] = self.scout.gains(margin, columns, pool)
        return scores

    def by_triples(self, residuals: Residuals, selected: Columns, allowed: Array) -> Array:
        """Score columns with their products with two selected columns at a time."""
        if len(selected) < 2 or self.linear:
            return np.full(len(allowed), -np.inf)
        residuals = residuals.with_pair_partners()
        return np.where(allowed, score_all(self.survey.blocks, residuals, False)[1], -np.inf)

    def by_difference(self, residuals: Residuals, allowed: Array) -> Array:
        """Score each pair of the survey's twins by its difference."""
        twins = self.survey.twins
        scores = score_exactly(twins.differences, residuals)
        return np.where(allowed[twins.pairs].all(axis=1), scores, -np.inf)

    def by_strength(self, margin: Array, allowed: Array) -> Array:
        """Score columns against shrunk margins, so that strength counts as well as novelty."""
        loss = self.problem.loss
        mean = (1 - SHRINK) * loss.mean(margin) + SHRINK * loss.mean(_prior(self.problem))
        residuals = self.residuals(loss.margin(mean), ())
        return np.where(allowed, score_all(self.survey.blocks, residuals, self.linear)[0], -np.inf)

    def near_copy(self, j: int, selected: Columns) -> bool:
        """Whether a column nearly repeats a selected one."""
        trends = np.array([self.problem.coded(k).trend for k in (*selected, j)])
        trends -= trends.mean(axis=1, keepdims=True)
        size = np.sqrt((trends**2).sum(axis=1))
        return bool((np.abs(trends[:-1] @ trends[-1]) > NEAR_COPY * size[:-1] * size[-1]).any())

    def pairs(self, margin: Array, selected: Columns, priority: Array) -> PairScan:
        """Score products of two columns, and differences of twins, where the priority is finite."""
        residuals = Residuals.of(self.problem, margin, selected, linear=True)
        return scan_pairs(self.problem, self.survey.blocks, residuals, priority, self.linear)

    def parts(
        self,
        residuals: Residuals,
        selected: Columns,
        wholes: list[int],
        allowed: Array,
        level: float,
    ) -> dict[int, list[int]]:
        """The parts of selected columns, where their trends together pass a rough test."""

        def rough_pvalue(parts: list[int]) -> float:
            terms = residuals.outside(np.array([self.problem.coded(j).trend for j in parts]))
            sums = residuals.gradient @ orthonormal([terms], residuals.curvature)[1:].T
            return float(chdtrc(sums.size, np.sum(sums**2)))

        found = find_parts(self.problem, self.survey.blocks, wholes, selected, allowed)
        return {whole: parts for whole, parts in found.items() if rough_pvalue(parts) < level}

    def _look_closer(self, pool: list[int], by_bins: Array, residuals: Residuals) -> Array:
        """Better scores for a few numeric columns."""
        coded = [self.problem.coded(j) for j in pool]
        terms = np.array([column.linear[0] for column in coded])
        scores = score_exactly(terms, residuals)
        if not self.linear:
            return np.maximum(scores, by_bins)
        skewed = np.array([not column.tame for column in coded])
        fitted = score_by_fitting(terms[skewed], self.problem, residuals.margin)
        scores[skewed] = np.maximum(scores[skewed], fitted)
        has_gaps = [len(column.linear) > 1 for column in coded]  # which only the bins scored
        return np.where(has_gaps, np.maximum(scores, by_bins), scores)


def top(scores: Array, n: int) -> list[int]:
    """The positions of the ``n`` largest finite scores, largest first; ties go to the lower."""
    order = np.argsort(-scores, kind="stable")[:n]
    return order[np.isfinite(scores[order])].tolist()


def _prior(problem: Problem) -> Array:
    margin = problem.loss.prior(problem.folds.weight[None])[0].astype(np.float32)
    return np.repeat(margin, problem.n_rows, axis=1)
