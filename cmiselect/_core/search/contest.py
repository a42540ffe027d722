"""One step's contest: cross-fit the candidates that the screen names, and test the best."""

import math
from functools import cached_property

import numpy as np

from cmiselect._core.data.matrix import Array
from cmiselect._core.data.problem import Columns
from cmiselect._core.evidence import Evidence
from cmiselect._core.runtime.threads import Job
from cmiselect._core.search.field import Field
from cmiselect._core.search.path import Rules, Step, flatten
from cmiselect._core.tasks import Question

# The share of alpha that goes to pairs. The rest goes to single features.
PAIR_SHARE = 0.2
# Gains that differ by less than this many nats over all rows are tied. The screen's order then
# decides, as a cross-fit has about that much noise of its own. Without a screen, position does.
TIED_NATS, TIED_NATS_EXHAUSTIVE = 2.0, 1e-6
# How many candidates are tested, in order of gain, before the search looks at pairs.
MAX_TESTED = 4
# A gain of this many nats more than luck would give is decisive, which is enough at a fixed depth.
DECISIVE_NATS = 6


class Contest:
    """Judges the candidates of one step."""

    def __init__(self, field: Field, evidence: Evidence, rules: Rules) -> None:
        self.field, self.evidence, self.rules = field, evidence, rules
        self.note = ""
        self._known: dict[Columns, float] = {}

    def leader(self) -> Step | None:
        """The finalist with the largest gain; None if nothing stood out in the screen."""
        return next(iter(self._rank(self._finalists)), None)

    def accepts(self, step: Step) -> bool:
        """Whether a step is good enough to be taken without a wider look."""
        decisive = not self.rules.stops and self._above_luck(step) > DECISIVE_NATS
        return decisive or self.passes(step)

    def passes(self, step: Step, tol: float | None = None) -> bool:
        """Whether a step gains enough, and passes the test corrected for all its rivals."""
        gain, tol = self._gains([step.columns])[0], self.rules.tol if tol is None else tol
        return gain > 0 and gain >= tol and self._significant(step)

    def twins(self, leader: Step) -> Step | None:
        """Two alike features that gain more than the leader does, even when counted per feature.

        The first free step takes only twins of one group, so that it gives the best single feature.
        """
        first = self.field.selected == flatten(self.rules.include)
        for pair in self.field.twins():
            step = Step(pair, math.comb(len(self.field.open), 2) / PAIR_SHARE, leader.columns)
            if leader.columns not in pair and not (first and len(pair) > 1):
                both, one = self._gains([step.columns, leader.columns])
                if both / len(pair) > one and self.passes(step):
                    return step
        return None

    def outsider(self) -> list[Step]:
        """Another single feature that passes."""
        others = [] if self.rules.exhaustive else self._outsiders()
        if not (self.rules.stops or others):
            return []
        ranked = self._rank(list(dict.fromkeys(self._finalists + others)))
        return next(([step] for step in ranked[:MAX_TESTED] if self.passes(step)), [])

    def pair(self) -> list[Step]:
        """Two features that pass together."""
        pairs, n_pairs, self.note = self.field.pairs()
        steps = (Step(pair, n_pairs / PAIR_SHARE) for pair in pairs)
        return next(([step] for step in steps if self.passes(step)), [])

    def parts(self) -> list[Step]:
        """Features that do better than a selected column that is a noisy sum or copy of them.

        They are chosen without the label, and the backward pass decides which of them stay.
        """
        if not self.rules.stops:
            return []
        selected = self.field.selected
        wholes = list(selected[len(flatten(self.rules.include)) :])
        for whole, parts in self.field.parts(wholes, self.rules.alpha):
            swapped = tuple(j for j in selected if j != whole) + flatten(parts)
            new, old = self.evidence.gains([Question((), swapped), Question((), selected)])
            if new.value > old.value and self.passes(Step(parts)):
                return [self._single(part, []) for part in parts]
        return []

    def beats_luck(self, step: Step) -> bool:
        """Whether a gain is more than the best of so many candidates would have by luck."""
        return self.rules.exhaustive or self._above_luck(step) > 0

    def tie(self) -> Step:
        """The winner when no gain stands out, so that all are as good as tied."""
        strongest = self.field.strongest()
        return self._single(strongest[0], strongest)

    def why_none_passed(self) -> str:
        """The reason to stop, in words."""
        leader = self.leader()
        if leader and self.passes(leader, tol=0):
            return f"The next feature would gain less than tol={self.rules.tol:g} nats."
        if leader and self._significant(leader):
            return (
                "The next feature passed the test, but did not lower the model's held-out loss. "
                "If the estimator is your own, make it overfit less or calibrate it."
            )
        return f"No other feature passed the test at alpha={self.rules.alpha:g}."

    @cached_property
    def _finalists(self) -> list[Columns]:
        if self.rules.exhaustive:
            return self.field.everyone()
        favourites = self.field.favourites()
        challengers = Job(self.field.challengers)
        questions = [self._ask(feature) for feature in favourites]
        self.evidence.expect(gains=questions, pvalues=questions[:1])
        return list(dict.fromkeys(favourites + challengers.result()))

    def _outsiders(self) -> list[Columns]:
        """The other features that are worth a cross-fit. At a fixed depth, fewer are."""
        field = self.field
        # Only the slow part of the test sees what trees alone found, so these skip the quick part.
        long_shots = field.long_shots() if self.rules.stops else []
        if self.evidence.problem.tall:
            return field.third_of_three() + field.on_more_rows() + long_shots
        others = field.third_of_three() + (field.outsiders() if self.rules.stops else [])
        pvalues = self.evidence.quick_pvalues([self._ask(feature) for feature in others])
        level = self.rules.alpha / self._correction
        return [f for f, p in zip(others, pvalues, strict=True) if p <= level] + long_shots

    @property
    def _correction(self) -> float:
        return len(self.field.open) / (1 - PAIR_SHARE)

    def _significant(self, step: Step) -> bool:
        level = self.rules.alpha / step.correction
        return self.evidence.pvalues([self._ask(step.columns)], enough=level)[0] <= level

    def _above_luck(self, step: Step) -> float:
        """The nats that a step gains over all rows, less those of the best useless candidate."""
        nats = self._gains([step.columns])[0] * self.evidence.problem.n_scored
        return float(nats - self.field.luck)

    def _rank(self, features: list[Columns]) -> list[Step]:
        """Cross-fit features, and order them by gain. The earlier one wins a tie."""
        exhaustive = self.rules.exhaustive
        nats = self._gains(features) * self.evidence.problem.n_scored
        tied = nats.max(initial=-np.inf) - (TIED_NATS_EXHAUSTIVE if exhaustive else TIED_NATS)
        order = [features[i] for i in np.argsort(-np.minimum(nats, tied), kind="stable")]
        return [self._single(feature, order[:2]) for feature in order]

    def _single(self, feature: Columns, rivals: list[Columns]) -> Step:
        runner_up = next((other for other in rivals if other != feature), None)
        return Step((feature,), self._correction, runner_up or self.field.next_best(feature))

    def _ask(self, columns: Columns) -> Question:
        return Question(self.field.selected, columns)

    def _gains(self, features: list[Columns]) -> Array:
        questions = [self._ask(feature) for feature in features if feature not in self._known]
        gains = self.evidence.gains(questions)
        self._known.update((q.new, gain.value) for q, gain in zip(questions, gains, strict=True))
        return np.array([self._known[feature] for feature in features])
