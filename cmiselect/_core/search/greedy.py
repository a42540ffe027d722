"""Greedy forward selection by cross-fitted gain."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from cmiselect._core.crossfit import CrossFit
from cmiselect._core.evidence import Evidence, Question
from cmiselect._core.models.base import Model
from cmiselect._core.problem import Columns, Problem
from cmiselect._core.screen.screen import Survey
from cmiselect._core.search.backward import prune
from cmiselect._core.search.candidates import Candidates, Field
from cmiselect._core.search.checkpoints import Checkpoints
from cmiselect._core.search.path import Path, Step, describe, flatten

# The share of alpha that goes to pairs. The rest goes to single features.
PAIR_SHARE = 0.2
# Gains that differ by less than this many nats, over all rows, are tied.
TIED_NATS = 0.01
STAND = 1.0
SCREEN_TIE = 2.0


@dataclass(frozen=True)
class Rules:
    """All that the steps of a search depend on, besides its problem and model."""

    features: list[Columns]
    include: list[Columns]
    exhaustive: bool
    stops: bool  # whether to stop when nothing passes the test, or to go on to any depth
    alpha: float
    tol: float


class Search:
    """One run of the algorithm."""

    def __init__(
        self, problem: Problem, model: Model, rules: Rules, checkpoints: Checkpoints
    ) -> None:
        self.problem, self.model, self.rules = problem, model, rules
        self.checkpoints, self.evidence = checkpoints, Evidence(problem, model)

    def run(self, depth: int | None) -> Iterator[Path]:
        """Yield the path after each step, until it is ``depth`` long or the test stops it."""
        yield (path := self._saved(0, self._start))
        while not path.stop and (depth is None or len(path.rows) < depth):
            yield (path := self._saved(len(path.rows) + 1, partial(self.step, path)))

    def step(self, path: Path) -> Path:
        """Add the finalist with the largest gain. If it adds nothing, look wider."""
        field = self.candidates.given(path.columns, self.evidence.fit(path.columns).margin)
        if len(field.open) == 0:
            return self._no_candidates(path)
        finalists = field.everyone() if self.rules.exhaustive else field.finalists()
        ranked = self._rank(field, finalists)
        if ranked and self._passes(path, ranked[0]):
            return self._add(replace(path, looked_wider=False), ranked[0])
        if not path.looked_wider:
            path, found = self._look_wider(path, field, finalists)
            if found:
                return self._add(path, *found)
        if self.rules.stops:
            return self._finish(path, self._why_not(path, ranked))
        if ranked and (self.rules.exhaustive or self._stands_out(field, ranked[0])):
            return self._add(path, ranked[0])
        return self._add(path, self._break_tie(field))

    def _rank(self, field: Field, finalists: list[Columns]) -> list[Step]:
        """Cross-fit the finalists, and order them by gain. The earlier one wins a tie."""
        questions = [Question(field.selected, feature) for feature in finalists]
        gains = self.evidence.gains(
            questions, and_test=[] if self.rules.exhaustive else questions[:1]
        )
        nats = np.array([gain.value for gain in gains]) * self.problem.n_rows
        nats = np.minimum(
            nats, nats.max(initial=-np.inf) - (TIED_NATS if self.rules.exhaustive else SCREEN_TIE)
        )
        order = [finalists[i] for i in np.argsort(-nats, kind="stable")]
        return [self._single(field, feature, order) for feature in order]

    def _passes(self, path: Path, step: Step, tol: float | None = None) -> bool:
        """Whether a step gains enough, and passes the corrected test."""
        question = [Question(path.columns, step.columns)]
        gain = self.evidence.gains(question)[0].value
        if gain <= 0 or gain < (self.rules.tol if tol is None else tol):
            return False
        level = self.rules.alpha / step.correction
        return self.evidence.pvalues(question, enough=level)[0] <= level

    def _look_wider(
        self, path: Path, field: Field, finalists: list[Columns]
    ) -> tuple[Path, list[Step]]:
        """Try more single features, then pairs, then what selected columns are made of."""
        rules, tall = self.rules, self.problem.sample is not self.problem
        if rules.stops or (tall and not rules.exhaustive):
            others = [self._single(field, feature, []) for feature in field.outsiders()]
            quick = self.evidence.quick_pvalues([Question(path.columns, s.columns) for s in others])
            hopeful = [
                s.columns
                for s, p in zip(others, quick, strict=True)
                if tall or p * s.correction <= rules.alpha
            ]
            for step in self._rank(field, list(dict.fromkeys(finalists + hopeful)))[:MAX_TESTED]:
                if self._passes(path, step):
                    return path, [step]
        pairs, n_pairs, note = field.pairs()
        path = replace(path, note=note or path.note)
        for pair in pairs:
            if self._passes(path, step := Step(pair, n_pairs / PAIR_SHARE)):
                return path, [step]
        if rules.stops:
            wholes = list(path.columns[len(flatten(rules.include)) :])
            # Parts are chosen without the label, and the backward pass decides which stay.
            for whole, parts in field.parts(wholes, rules.alpha):
                if self._replaces(path, whole, Step(parts)):
                    return path, [self._single(field, part, []) for part in parts]
        return replace(path, looked_wider=True), []

    def _replaces(self, path: Path, whole: int, parts: Step) -> bool:
        """Whether parts add to the selected columns, and do better than their whole."""
        others = tuple(j for j in path.columns if j != whole)
        swapped, kept = self.evidence.gains(
            [Question((), others + parts.columns), Question((), path.columns)]
        )
        return swapped.value > kept.value and self._passes(path, parts)

    def _stands_out(self, field: Field, step: Step) -> bool:
        """Whether a gain is more than the best of so many would have by luck."""
        gain = self.evidence.gains([Question(field.selected, step.columns)])[0]
        return bool(gain.value * self.problem.n_rows > STAND * np.log(len(field.open)))

    def _break_tie(self, field: Field) -> Step:
        strongest = field.strongest()
        return self._single(field, strongest[0], strongest)

    def _single(self, field: Field, feature: Columns, order: list[Columns]) -> Step:
        runner_up = next((other for other in order if other != feature), None)
        return Step((feature,), len(field.open) / (1 - PAIR_SHARE), runner_up)

    def _add(self, path: Path, *steps: Step) -> Path:
        rows = describe(self.evidence, path.columns, steps)
        return replace(path, steps=path.steps + steps, rows=path.rows + rows)

    def _start(self) -> Path:
        return self._add(Path(), *(Step((feature,)) for feature in self.rules.include))

    def _no_candidates(self, path: Path) -> Path:
        """Only constants and copies are left."""
        if self.rules.stops:
            return self._finish(path, "No feature was left that could add anything.")
        return self._add(path, Step((self.candidates.leftovers(path.features)[0],)))

    def _why_not(self, path: Path, ranked: list[Step]) -> str:
        if any(self._passes(path, step, tol=0) for step in ranked[:1]):
            return f"The next feature would gain less than tol={self.rules.tol:g} nats."
        return f"No other feature or pair passed the test at alpha={self.rules.alpha:g}."

    def _finish(self, path: Path, reason: str) -> Path:
        rules = self.rules
        steps = prune(
            self.evidence, path.steps, len(rules.include), len(rules.features), rules.alpha
        )
        kept = replace(path, steps=steps, rows=describe(self.evidence, (), steps))
        if dropped := len(path.rows) - len(kept.rows):
            reason += f" The backward pass dropped {dropped} that the others made redundant."
        return replace(kept, stop=reason)

    def _saved(self, name: int, advance: Callable[[], Path]) -> Path:
        """Save each path with its cross-fit, which the next step starts from."""

        def compute() -> tuple[Path, CrossFit]:
            path = advance()
            return path, self.evidence.fit(path.columns)

        path, fit = self.checkpoints.get(name, compute)
        self.evidence.remember(path.columns, fit)
        return path

    @cached_property
    def candidates(self) -> Candidates:
        linear = self.model.linear
        trees = not linear and not self.rules.exhaustive
        survey = self.checkpoints.get(
            "survey", partial(Survey.of, self.problem.sample, linear, trees)
        )
        return Candidates(self.problem, self.model, self.rules.features, survey)


MAX_TESTED = 4
