"""Gains and p-values of candidate columns, computed here or on a cluster, and kept for reuse."""

from collections.abc import Callable

import numpy as np

from cmiselect._core.crossfit import CrossFit, Gain, gain
from cmiselect._core.data.problem import Columns, Problem
from cmiselect._core.models.base import Model
from cmiselect._core.runtime.cluster import starter
from cmiselect._core.tasks import Look, Question, Tasks

# Cross-fits are kept for reuse up to this many rows x outputs in total.
KEPT_CELLS, MIN_KEPT = 4_000_000, 6
# No further effort goes into a p-value that is already this small.
SETTLED = 1e-8
# Along the model's own direction, minus the log of the p-value seldom exceeds this share of the
# nats gained over all rows, less that many. So the gain tells when a refit is not worthwhile.
MODEL_YIELD, MODEL_NATS = 0.7, 4.0


class Evidence:
    """Answers questions about one problem with one model."""

    def __init__(self, problem: Problem, model: Model) -> None:
        self.problem, self.model = problem, model
        self._start = starter(Tasks(problem, model))
        self._fits: dict[Columns, Callable[[], CrossFit]] = {}
        self._pvalues: dict[tuple[Question, Look], Callable[[], float]] = {}

    def usable(self, columns: Columns) -> Columns:
        """The columns that make a difference to the model, by which their cross-fit is known."""
        return self.model.usable(self.problem.sample, columns)

    def fit(self, columns: Columns) -> CrossFit:
        """The cross-fit on these columns."""
        return self._start_fit(columns)()

    def remember(self, usable: Columns, fit: CrossFit) -> None:
        """Keep a cross-fit that was made elsewhere."""
        self._keep(usable, lambda: fit)

    def expect(self, gains: list[Question], pvalues: list[Question]) -> None:
        """Give idle threads a head start on questions that are likely to be asked."""
        for question in gains:
            self._start_fit(question.given + question.new)
        self._start_tests(pvalues, Look.BASES)

    def gains(self, questions: list[Question]) -> list[Gain]:
        """The cross-fitted gains."""
        fits = [(self._start_fit(q.given), self._start_fit(q.given + q.new)) for q in questions]
        return [gain(self.problem, before(), after()) for before, after in fits]

    def quick_pvalues(self, questions: list[Question]) -> list[float]:
        """Upper bounds on `pvalues` that need no cross-fit of the new columns."""
        return self._look(questions, Look.BASES)

    def pvalues(self, questions: list[Question], enough: float = SETTLED) -> list[float]:
        """P-values with no correction for selection. Work on each stops below ``enough``."""
        best = dict(zip(questions, self.quick_pvalues(questions), strict=True))
        doubtful = [q for q in best if best[q] > enough]
        value = {q: found.value for q, found in zip(doubtful, self.gains(doubtful), strict=True)}
        for look, n_rows in self._further_looks().items():
            todo = [
                q
                for q in doubtful
                if best[q] > enough and value[q] * n_rows > MODEL_NATS - np.log(best[q])
            ]
            for q, pvalue in zip(todo, self._look(todo, look), strict=True):
                best[q] = min(best[q], pvalue)
        return [best[q] for q in questions]

    def _further_looks(self) -> dict[Look, float]:
        """The slower parts of the test, each with the number of rows that its power is worth."""
        looks = {}
        if not self.model.linear:
            looks[Look.MODEL] = MODEL_YIELD * self.problem.sample.n_scored
        if self.problem.tall:
            looks[Look.MORE_ROWS] = self.problem.n_scored
        return looks

    def _look(self, questions: list[Question], look: Look) -> list[float]:
        return [pvalue() for pvalue in self._start_tests(questions, look)]

    def _start_tests(self, questions: list[Question], look: Look) -> list[Callable[[], float]]:
        tests = [(self._reduce(q), look) for q in questions]
        missing = [
            test for test in dict.fromkeys(tests) if test[0].new and test not in self._pvalues
        ]
        fits = [self._start_fit(q.given) for q, _ in missing]
        for test, fit in zip(missing, fits, strict=True):
            self._pvalues[test] = self._start(Tasks.pvalue, *test, fit().margin)
        return [self._pvalues.get(test, lambda: 1.0) for test in tests]

    def _start_fit(self, columns: Columns) -> Callable[[], CrossFit]:
        key = self.usable(columns)
        return self._keep(key, self._fits.get(key) or self._start(Tasks.cross_fit, key))

    def _keep(self, key: Columns, fit: Callable[[], CrossFit]) -> Callable[[], CrossFit]:
        """Keep a cross-fit, and forget the one that was used longest ago if memory is short."""
        self._fits.pop(key, None)
        self._fits[key] = fit
        cells = self.problem.n_rows * self.problem.loss.n_outputs
        if len(self._fits) > max(KEPT_CELLS // cells, MIN_KEPT):
            del self._fits[next(iter(self._fits))]
        return fit

    def _reduce(self, question: Question) -> Question:
        """The question without the columns that make no difference to the model."""
        usable = set(self.usable(question.given + question.new))
        return Question(
            *(tuple(j for j in part if j in usable) for part in (question.given, question.new))
        )
