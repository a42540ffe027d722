"""Which of a step's candidates are worth a cross-fit."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from scipy.special import chdtrc

from cmiselect._core.data.features import Features
from cmiselect._core.data.matrix import Array
from cmiselect._core.data.sample import Columns
from cmiselect._core.models.crossfit import CrossFit, Problem
from cmiselect._core.projection import main_directions, orthonormal
from cmiselect._core.proposals.components import find_components
from cmiselect._core.proposals.pairs import TILE, Collinear, PairScan, pairable, scan_products
from cmiselect._core.proposals.residuals import Context
from cmiselect._core.proposals.scores import Scores, screen
from cmiselect._core.proposals.statistics import unit
from cmiselect._core.proposals.survey import Survey
from cmiselect._core.proposals.ties import tie_scores

# A proposal is one feature, or several that enter together. A feature is one or more columns.
type Proposal = tuple[Columns, ...]

# A second feature competes if its score is at least this share of the best.
CLOSE = 0.7
# The wider look takes this many of the best by each opinion.
WIDER = 3
# A score this far below luck is not worth a test.
HOPELESS = 4
# A pair is cross-fitted only if fewer useless pairs than this would score as high.
PAIR_LUCK = 0.1


@dataclass(frozen=True, eq=False)
class Shortlist:
    """The proposals of one step, given the cross-fit of the selected columns."""

    problem: Problem
    survey: Survey
    features: Features
    fit: CrossFit
    known: Scores | None = None

    @cached_property
    def allowed(self) -> Array:
        """A mask of the columns that could add something. The first of several copies stands in."""
        unspent, single = self.survey.unspent(self.fit.columns), self.features.single
        return self.survey.first_of_each(unspent & single) | (unspent & ~single)

    @cached_property
    def everyone(self) -> list[Proposal]:
        """Every feature that could add something."""
        return [(self.features.members[i],) for i in np.unique(self.features.owner[self.allowed])]

    @cached_property
    def count(self) -> int:
        return int(np.count_nonzero(np.bincount(self.features.owner[self.allowed])))

    @property
    def luck(self) -> float:
        """The expected maximum of the nats that the candidates gain in all, if all are useless."""
        return float(np.log(self.count))

    def is_hopeless(self, proposal: Proposal) -> bool:
        """Whether a feature scores too low to pass a test that allows for its rivals."""
        place = self.features.owner[proposal[0][0]]
        return all(self._by_feature(own)[place] <= 2 * self.luck - HOPELESS for own in self.scores)

    def finalists(self, last_nats: Mapping[Columns, float]) -> list[Proposal]:
        """The best by score with any close second, the best alone, and the best by the trees."""
        found = []
        for scores, count in zip(self.scores[::-1], (2, 1), strict=True):
            best = self._by_feature(scores).max()
            bar = max(CLOSE * best, 2 * self.luck)
            found += self._best(scores, count, bar)
        importance = self.survey.reference.importance.copy()
        for columns, nats in last_nats.items():  # as in lazy greedy search (Minoux 1978)
            for j in columns:
                importance[j] = min(importance[j], 2 * nats)
        found += self._best(importance, 1, max(bar, 4 * self.luck))
        return list(dict.fromkeys(found))

    def leaders(self) -> list[Proposal]:
        """The two best by score."""
        return self._best(self.scores.with_products, 2)

    def tie_break(self) -> Proposal:
        """The feature to take when no gain stands out.

        It is the best of those through which the reference model's trees gain, if any is left.
        """
        reference = self.survey.reference
        if by_trees := self._best(reference.importance * reference.needs_trees, 1, 0):
            return by_trees[0]
        excess = self.scores.alone - 2 * self.luck
        scores = tie_scores(self.problem, self.survey, self.fit, self._context, excess)
        return self._best(scores, 1)[0]

    def runners_up(self) -> list[Proposal]:
        """The features to try before giving up."""
        found = [self._best(opinion, WIDER, 2 * self.luck - HOPELESS) for opinion in self.scores]
        found.append(self._best(self.survey.reference.importance, 2, 2 * self.luck))
        return list(dict.fromkeys(chain.from_iterable(found)))

    def collinear_pair(self) -> list[Proposal]:
        """The pair, if any, whose difference comes close to the best single feature."""
        scan = self.survey.collinear.scan(self._context, self._residuals)
        return self._pairs([scan], CLOSE * self.scores.with_products[self.allowed].max())[:1]

    def pairs(self) -> tuple[list[Proposal], str]:
        """The best pairs by their product or their difference, and a note if not all were seen."""
        sample, blocks = self.problem.sample, self.survey.blocks
        columns = pairable(blocks, np.where(self.allowed, self.scores.with_products, -np.inf))
        # With so few rows left to explain, not even a perfect interaction would stand out.
        size = np.abs(self._residuals)
        effective_rows = size.sum(axis=1) ** 2 / (np.sum(size**2, axis=1) + 1e-30)
        if len(columns) < 2 or effective_rows.max() < 10 * self.luck:
            return [], ""
        collinear = self.survey.collinear
        if len(columns) > TILE:
            collinear = Collinear.find(sample, blocks, columns[: 4 * TILE])
        scans = [collinear.scan(self._context, self._residuals)]
        if not self.problem.model.linear:
            scans.append(scan_products(sample, blocks, columns, self._residuals))
        return self._pairs(scans, 0)[:2], scans[-1].note

    def components(self, proxies: Columns) -> list[Proposal]:
        """Sets of features of which a pick is a noisy sum or copy, if they look useful."""
        sample, ones = self.problem.sample, np.ones(self.problem.sample.n_rows, np.float32)
        context = Context.of(self.problem, self.fit.columns, whole=True)
        found = find_components(sample, self.survey.blocks, proxies, context.columns, self.allowed)

        def rough_pvalue(columns: list[int]) -> float:
            terms = context.outside(np.array([sample.coded(j).trend for j in columns]))
            sums = unit(self._residuals) @ orthonormal([terms], ones)[1:].T
            return float(chdtrc(sums.size, np.sum(sums**2)))

        ranked = sorted((rough_pvalue(columns), columns) for columns in found.values())
        return list(dict.fromkeys(self.features.of(own) for p, own in ranked[:2] if p < PAIR_LUCK))

    @cached_property
    def scores(self) -> Scores:
        """Every column's score; minus infinity if it can add nothing."""
        if self.known is not None:
            return self.known
        scores = (
            screen(self.problem, self.survey.blocks, self.fit) if self.count else np.zeros((2, 1))
        )
        return Scores(*np.where(self.allowed, scores, -np.inf))

    @cached_property
    def _context(self) -> Context:
        return Context.of(self.problem, self.fit.columns)

    @cached_property
    def _residuals(self) -> Array:
        """The main directions of all outputs' residuals."""
        return main_directions(self._context.outside(self.problem.residuals(self.fit)))

    def _by_feature(self, scores: Array) -> Array:
        return self.features.total(np.where(self.allowed, scores, -np.inf))

    def _best(self, scores: Array, count: int, bar: float = -np.inf) -> list[Proposal]:
        """The best features above a bar. Ties go to the lower position."""
        scores = self._by_feature(scores)
        good = np.flatnonzero(scores > bar)
        if len(good) > count:  # which spares a slow sort of all
            good = good[scores[good] >= np.partition(scores[good], -count)[-count]]
        order = good[np.argsort(-scores[good], kind="stable")[:count]]
        return [(self.features.members[i],) for i in order]

    def _pairs(self, scans: list[PairScan], bar: float) -> list[Proposal]:
        """The pairs that beat a bar and luck, best first, each with its stronger feature first."""
        pairs = np.concatenate([scan.pairs for scan in scans])
        statistics = np.concatenate([scan.statistics for scan in scans])
        good = self.allowed[pairs].all(axis=1) & (statistics > bar)
        good &= chdtrc(1, statistics) * self.count**2 / 2 < PAIR_LUCK
        ranked = pairs[good][np.argsort(-statistics[good], kind="stable")].tolist()
        ordered = (sorted(pair, key=lambda j: -self.scores.with_products[j]) for pair in ranked)
        return list(dict.fromkeys(map(self.features.of, ordered)))
