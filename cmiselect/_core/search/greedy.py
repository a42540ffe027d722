"""Greedy forward selection by cross-fitted gain."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial

from cmiselect._core.data.problem import Problem
from cmiselect._core.evidence import Evidence
from cmiselect._core.models.base import Model
from cmiselect._core.runtime.checkpoints import Checkpoints
from cmiselect._core.screen.screen import Survey
from cmiselect._core.search.backward import prune
from cmiselect._core.search.candidates import Candidates
from cmiselect._core.search.contest import Contest
from cmiselect._core.search.field import Field
from cmiselect._core.search.journal import Journal
from cmiselect._core.search.path import Path, Rules, Step, describe


class Search:
    """One run of the algorithm."""

    def __init__(self, problem: Problem, model: Model, rules: Rules, saved: Checkpoints) -> None:
        self.rules, self.saved, self.evidence = rules, saved, Evidence(problem, model)
        self.journal = Journal(saved, self.evidence)

    def run(self, depth: int | None) -> Iterator[Path]:
        """Yield the path after each step, until it is ``depth`` long or the test stops it."""
        yield (path := self.journal.furthest(depth) or self.journal.entry(0, self._start))
        while not path.stop and (depth is None or len(path.rows) < depth):
            yield (path := self.journal.entry(len(path.rows) + 1, partial(self.step, path)))

    def step(self, path: Path) -> Path:
        """Add the best finalist. If it adds nothing, look wider, and then stop or settle a tie."""
        selected = path.columns
        field = Field(self.candidates, selected, self.evidence.fit(selected).margin, path.dry)
        if len(field.open) == 0:
            return self._after_the_last_candidate(path)
        contest = Contest(field, self.evidence, self.rules)
        leader = contest.leader()
        if leader and contest.accepts(leader):
            return self._add(replace(path, dry=False), contest.twins(leader) or leader)
        if not path.dry:
            found = contest.outsider() or contest.pair() or contest.parts()
            path = replace(path, dry=not found, note=contest.note or path.note)
            if found:
                return self._add(path, *found)
        if self.rules.stops:
            return self._finish(path, contest.why_none_passed())
        return self._add(path, leader if leader and contest.beats_luck(leader) else contest.tie())

    def _start(self) -> Path:
        return self._add(Path(), *(Step((feature,)) for feature in self.rules.include))

    def _add(self, path: Path, *steps: Step) -> Path:
        rows = describe(self.evidence, path.columns, steps)
        return replace(path, steps=path.steps + steps, rows=path.rows + rows)

    def _finish(self, path: Path, reason: str) -> Path:
        steps = prune(self.evidence, path.steps, self.rules)
        rows = describe(self.evidence, (), steps)
        if dropped := len(path.rows) - len(rows):
            reason += f" The backward pass dropped {dropped} that the others made redundant."
        return replace(path, steps=steps, rows=rows, stop=reason)

    def _after_the_last_candidate(self, path: Path) -> Path:
        """Only constants and copies are left, if anything is."""
        if self.rules.stops:
            return self._finish(path, "No feature was left that could add anything.")
        return self._add(path, Step((self.candidates.leftover(path.features),)))

    @cached_property
    def candidates(self) -> Candidates:
        """The features to choose from. A search whose steps are all saved never needs them."""
        problem, model = self.evidence.problem, self.evidence.model
        survey = partial(Survey.of, problem.sample, model.linear, not self.rules.exhaustive)
        return Candidates(problem, model, self.rules.features, self.saved.get("survey", survey))
