"""Gains and p-values of candidate columns, each computed once, here or on a cluster."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import Any

import numpy as np

from cmiselect._core.cluster import runner
from cmiselect._core.crossfit import CrossFit, Gain, cross_fit, gain
from cmiselect._core.matrix import Array
from cmiselect._core.models.base import Model
from cmiselect._core.problem import Columns, Problem
from cmiselect._core.testing.independence import IndependenceTest

# Cross-fits are kept for reuse up to this many rows x outputs in total.
KEPT_CELLS, MIN_KEPT = 4_000_000, 6
# No further effort goes into a p-value that is already this small.
SETTLED = 1e-8
# Along the model's own direction, minus the log of the p-value seldom exceeds this share of the
# nats gained over all rows, less that many. So the gain tells when a refit is not worthwhile.
MODEL_YIELD, MODEL_NATS = 0.7, 4.0


@dataclass(frozen=True)
class Question:
    """Asks what columns ``new`` add to columns ``given``."""

    given: Columns
    new: Columns


class Look(Enum):
    """The parts of the test, cheapest first."""

    BASES = auto()
    MODEL = auto()
    MORE_ROWS = auto()


class Evidence:
    """Answers questions about one problem with one model."""

    def __init__(self, problem: Problem, model: Model) -> None:
        self.problem, self.model = problem, model
        self._run = runner(problem)
        self._fits: dict[Columns, CrossFit] = {}
        self._pvalues: dict[tuple[Question, Look], float] = {}

    def fit(self, columns: Columns) -> CrossFit:
        """The cross-fit on these columns."""
        return self._compute([columns], [])[0]

    def remember(self, columns: Columns, fit: CrossFit) -> None:
        """Keep a cross-fit, and forget the one that was used longest ago if memory is short."""
        key = self._key(columns)
        self._fits.pop(key, None)
        self._fits[key] = fit
        if len(self._fits) > max(KEPT_CELLS // fit.margin.size, MIN_KEPT):
            del self._fits[next(iter(self._fits))]

    def gains(self, questions: list[Question], and_test: Iterable[Question] = ()) -> list[Gain]:
        """The cross-fitted gains. Tests that are likely to be wanted can run alongside."""
        before = self._compute([q.given for q in questions], [])
        tests = [(self._reduce(q), Look.BASES) for q in and_test]
        after = self._compute([q.given + q.new for q in questions], tests)
        return [gain(self.problem, *fits) for fits in zip(before, after, strict=True)]

    def quick_pvalues(self, questions: list[Question]) -> list[float]:
        """Upper bounds on `pvalues` that need no cross-fit of the new columns."""
        return self._look(questions, Look.BASES)

    def pvalues(self, questions: list[Question], enough: float = SETTLED) -> list[float]:
        """P-values with no correction for selection. Work on each stops below ``enough``."""
        best = dict(zip(questions, self.quick_pvalues(questions), strict=True))
        doubtful = [q for q in best if best[q] > enough]
        value = {q: found.value for q, found in zip(doubtful, self.gains(doubtful), strict=True)}
        sample = self.problem.sample
        looks = [Look.MODEL] * (not self.model.linear) + [Look.MORE_ROWS] * (
            sample is not self.problem
        )
        for look in looks:
            rows = MODEL_YIELD * sample.n_scored if look is Look.MODEL else self.problem.n_scored
            todo = [
                q
                for q in doubtful
                if best[q] > enough and value[q] * rows > MODEL_NATS - np.log(best[q])
            ]
            for q, pvalue in zip(todo, self._look(todo, look), strict=True):
                best[q] = min(best[q], pvalue)
        return [best[q] for q in questions]

    def _look(self, questions: list[Question], look: Look) -> list[float]:
        tests = [(self._reduce(q), look) for q in questions]
        self._compute([], tests)
        return [self._pvalues.get(test, 1.0) for test in tests]

    def _compute(self, sets: list[Columns], tests: list[tuple[Question, Look]]) -> list[CrossFit]:
        """Run the missing cross-fits and tests in one batch, and return the cross-fits."""
        keys = [self._key(columns) for columns in sets]
        fits = {key: self._fits[key] for key in keys if key in self._fits}
        missing = [key for key in dict.fromkeys(keys) if key not in fits]
        tests = [test for test in tests if test[0].new and test not in self._pvalues]
        baselines = self._compute([q.given for q, _ in tests], []) if tests else []
        tasks: list[Callable[[Problem], Any]] = [partial(_fit, self.model, key) for key in missing]
        for test, baseline in zip(tests, baselines, strict=True):
            tasks.append(partial(_test, self.model, *test, baseline.margin))
        results = self._run(tasks) if tasks else []
        fits.update(zip(missing, results, strict=False))
        self._pvalues.update(zip(tests, results[len(missing) :], strict=True))
        for key, fit in fits.items():
            self.remember(key, fit)
        return [fits[key] for key in keys]

    def _key(self, columns: Columns) -> Columns:
        return self.model.usable(self.problem.sample, columns)

    def _reduce(self, question: Question) -> Question:
        """The question without the columns that make no difference to the model."""
        usable = set(self._key(question.given + question.new))
        return Question(
            *(tuple(j for j in part if j in usable) for part in (question.given, question.new))
        )


def _fit(model: Model, columns: Columns, problem: Problem) -> CrossFit:
    return cross_fit(problem, model, columns)


def _test(model: Model, q: Question, look: Look, margin: Array, problem: Problem) -> float:
    rows = problem.large_sample if look is Look.MORE_ROWS else problem.sample
    test = IndependenceTest(rows, model, q.given, q.new, problem.at(rows, margin))
    pvalue = test.by_model() if look is Look.MODEL else test.by_bases()
    # A tall problem gets two chances, on its two samples, so each has half of the level.
    return pvalue if problem.sample is problem else min(2 * pvalue, 1.0)
