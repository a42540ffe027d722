"""Which of a step's candidates are worth a cross-fit."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.special import chdtrc

from cmiselect._core.data.matrix import Array
from cmiselect._core.data.problem import Columns
from cmiselect._core.screen.residuals import Residuals
from cmiselect._core.screen.screen import Screen, top
from cmiselect._core.search.candidates import Candidates

# The best feature by products is a finalist. In the first few steps, which matter most and cost
# least, so is the second if its score comes this close.
EARLY_STEPS, CLOSE = 5, 0.7
# A finalist's score is measured against the luck of the best useless candidate. The best by
# products may fall a little short of it. Once the evidence has run dry, a cross-fit of trees is
# nearly always in vain, so it must be well above.
FAVOURITE_MARGIN, DRY_MARGIN = -4, 8
# A few surprising rows can inflate products, so the best without them competes if it is well above.
ALONE_MARGIN = 8
# The best by trees must be far above, as gains on the training rows flatter it. Trees must also
# prefer it to the best by products, by this factor.
CHALLENGER_MARGIN, UPSET = 16, 1.25
# Twins cost two cross-fits, so their difference must be far above, and close to the best score.
TWIN_MARGIN = 16
# A group's score is only a guess from its columns, so where there are groups, this many compete.
GROUP_FINALISTS = 4
# Before a search gives up, it tests this many of the best by each opinion, and this many pairs.
OUTSIDERS, MAX_PAIRS = 3, 2
# It cross-fits this many of the best by trees, whatever the quick part of the test says.
LONG_SHOTS = 2
# A pair is cross-fitted only if fewer useless pairs than this would score as high.
PAIR_LUCK = 0.1
# A model that can tell monotone copies apart is offered this many of them.
MAX_COPIES = 4
# A tie goes to the first of this many strong features that is no near-copy of a selected one.
TIE_POOL = 30


@dataclass(frozen=True)
class Field:
    """The candidates of one step."""

    candidates: Candidates
    selected: Columns
    margin: Array  # held-out margins of all rows, given the selected columns
    dry: bool  # whether the evidence has run dry

    @cached_property
    def allowed(self) -> Array:
        """A mask of the columns that could still add something."""
        return self.candidates.allowed(self.selected)

    @cached_property
    def open(self) -> Array:
        """The positions of the features that could still add something."""
        return np.unique(self.candidates.owner[self.allowed])

    def everyone(self) -> list[Columns]:
        """Every open feature."""
        return sorted(self._features(self.open.tolist()))

    @property
    def luck(self) -> float:
        """About the nats that the best candidate gains over all rows, if all are useless."""
        return float(np.log(len(self.open)))

    def favourites(self) -> list[Columns]:
        """The features that stand out from noise in the screen, and could have the largest gain."""
        scores = self._by_feature(self._by_products)
        thrifty = self.dry and not self.candidates.model.linear
        bar = max(CLOSE * scores.max(), self._bar(DRY_MARGIN if thrifty else FAVOURITE_MARGIN))
        count = 2 if len(self.selected) < EARLY_STEPS else 1
        chosen = [i for i in top(scores, count) if scores[i] >= bar]
        alone = self._by_feature(self._alone)
        chosen += [i for i in top(alone, 1) if alone[i] > self._bar(ALONE_MARGIN)]
        if chosen and self.candidates.sizes.max() > 1:
            chosen += top(scores, GROUP_FINALISTS)
        return self._features(chosen)

    def challengers(self) -> list[Columns]:
        """The feature, if any, that trees clearly prefer to the best by products."""
        return [] if self.dry else self._preferred_by_trees(1, self._bar(CHALLENGER_MARGIN))

    def twins(self) -> list[tuple[Columns, ...]]:
        """The twins, if any, whose difference comes close to the best single feature."""
        scores = self._screen.by_difference(self._residuals, self.allowed)
        bar = max(CLOSE * self._by_products.max(), self._bar(TWIN_MARGIN))
        pairs = self._screen.survey.twins.pairs
        return self._pairs_of_features([pairs[i] for i in top(scores, 1) if scores[i] > bar])

    def long_shots(self) -> list[Columns]:
        """The features that trees prefer, even if they only just beat luck."""
        return self._preferred_by_trees(LONG_SHOTS, self._bar())

    def outsiders(self) -> list[Columns]:
        """The features to try before giving up."""
        bar = self._bar(FAVOURITE_MARGIN)
        opinions = (self._by_products, self._alone, self._by_trees)
        return self._features([i for opinion in opinions for i in self._few_above(opinion, bar)])

    def on_more_rows(self) -> list[Columns]:
        """The features to try before giving up on a tall table, from a screen of more rows."""
        screen = self.candidates.large_screen
        scores = self._products(screen, self._residuals_for(screen))[1]
        return self._features(self._few_above(scores, self._bar()))

    def third_of_three(self) -> list[Columns]:
        """The feature, if any, that stands out only in its products with two selected columns."""
        scores = self._by_feature(
            self._screen.by_triples(self._residuals, self.selected, self.allowed)
        )
        bar = self._bar() + np.maximum(self._by_feature(self._by_products), 0)
        return self._features([i for i in top(scores, 1) if scores[i] > bar[i]])

    def pairs(self) -> tuple[list[tuple[Columns, ...]], int, str]:
        """Pairs of features that could pass, the number scanned, and a note if not all were."""
        scan = self._screen.pairs(self._residuals.margin, self.selected, self._by_products)
        n_pairs = scan.n_scanned * (scan.n_scanned - 1) // 2
        found = [
            pair
            for pair, statistic in sorted(scan.statistics.items(), key=lambda item: -item[1])
            if chdtrc(1, statistic) * n_pairs < PAIR_LUCK
        ]
        return self._pairs_of_features(found)[:MAX_PAIRS], n_pairs, scan.note

    def parts(self, wholes: list[int], level: float) -> list[tuple[int, tuple[Columns, ...]]]:
        """Sets of features that some selected columns are noisy sums or copies of."""
        found = self._screen.parts(self._residuals, self.selected, wholes, self.allowed, level)
        return [(whole, self._owners(parts)) for whole, parts in found.items()]

    def strongest(self) -> list[Columns]:
        """The features that win a tie, best first: strong, and no near-copy of a selected one."""
        scores = self._by_feature(self._screen.by_strength(self._residuals.margin, self.allowed))
        features = [self.candidates.features[i] for i in top(scores, TIE_POOL)]
        repeats = partial(self._screen.near_copy, selected=self.selected)
        best = next((f for f in features if not all(map(repeats, f))), features[0])
        return [best, *(feature for feature in features[:2] if feature != best)]

    def next_best(self, feature: Columns) -> Columns | None:
        """The screen's best feature besides this one."""
        best = (self.candidates.features[i] for i in top(self._by_feature(self._by_products), 2))
        return next((other for other in best if other != feature), None)

    def _bar(self, margin: float = 0) -> float:
        """A score at some margin above luck. Scores are about twice the nats."""
        return 2 * self.luck + margin

    def _few_above(self, opinion: Array, bar: float) -> list[int]:
        scores = self._by_feature(opinion)
        return [i for i in top(scores, OUTSIDERS) if scores[i] > bar]

    @property
    def _screen(self) -> Screen:
        return self.candidates.screen

    @cached_property
    def _residuals(self) -> Residuals:
        return self._residuals_for(self._screen)

    def _residuals_for(self, screen: Screen) -> Residuals:
        margin = self.candidates.problem.at(screen.problem, self.margin)
        return screen.residuals(margin, self.selected)

    @cached_property
    def _scores(self) -> Array:
        return self._products(self._screen, self._residuals)

    @property
    def _alone(self) -> Array:
        return self._scores[0]

    @property
    def _by_products(self) -> Array:
        return self._scores[1]

    def _products(self, screen: Screen, residuals: Residuals) -> Array:
        """To a linear model monotone copies differ, so a family scores as its best member."""
        if not screen.linear:
            return screen.by_products(residuals, self.allowed)
        head, best = self.candidates.head, np.full(len(self.allowed), -np.inf)
        np.maximum.at(best, head, screen.by_products(residuals, self.allowed[head])[1])
        return np.array([best, best])

    @cached_property
    def _by_trees(self) -> Array:
        return self._screen.by_trees(self._residuals.margin, self.selected, self._by_products)

    def _preferred_by_trees(self, count: int, bar: float) -> list[Columns]:
        scores, by_trees = self._by_feature(self._by_products), self._by_feature(self._by_trees)
        bar = max(UPSET * by_trees[scores.argmax()], bar)
        return self._features([i for i in top(by_trees, count) if by_trees[i] > bar])

    def _by_feature(self, scores: Array) -> Array:
        """A group scores as its best column, plus whatever its others score above zero."""
        owner = self.candidates.owner
        best = np.full(len(self.candidates.features), -np.inf)
        np.maximum.at(best, owner, scores)
        return np.minimum(best, 0) + np.bincount(owner, np.maximum(scores, 0))

    def _pairs_of_features(self, pairs: list[tuple[int, int]]) -> list[tuple[Columns, ...]]:
        """The features that pairs of columns belong to, the stronger one first."""
        ordered = (sorted(pair, key=lambda j: -self._by_products[j]) for pair in pairs)
        return list(dict.fromkeys(map(self._owners, ordered)))

    def _owners(self, columns: list[int]) -> tuple[Columns, ...]:
        """The features that some columns belong to. A group may hold several of them."""
        owner, features = self.candidates.owner, self.candidates.features
        return tuple(dict.fromkeys(features[owner[j]] for j in columns))

    def _features(self, positions: list[int]) -> list[Columns]:
        c, found = self.candidates, []
        for feature in (c.features[i] for i in dict.fromkeys(positions)):
            found.append(feature)
            if len(feature) == 1 and not c.model.ordinal:
                family = (c.head == feature[0]) & ~c.eldest
                found += [(j,) for j in np.flatnonzero(family)[: MAX_COPIES - 1].tolist()]
        return found
