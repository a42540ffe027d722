"""Gains and p-values of candidate columns, each computed once, here or on a cluster."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from cmiselect._core.cluster import runner
from cmiselect._core.crossfit import CrossFit, Gain, cross_fit, gain, usable
from cmiselect._core.matrix import Array
from cmiselect._core.models.base import Model
from cmiselect._core.problem import Columns, Problem
from cmiselect._core.testing.independence import OVERWHELMING, IndependenceTest

# Cross-fits are kept for reuse up to this many rows x outputs in total.
KEPT_CELLS = 1 << 23
MIN_KEPT = 8
# The model's own direction is tested if it gains this many nats over all rows: with fewer it
# could not pass. It is not needed if the fixed functions give a p-value as small as that.
MODEL_TEST_NATS = 4.0
SETTLED = 1e-8


@dataclass(frozen=True)
class Question:
    """What do columns ``new`` add to columns ``given``?"""

    given: Columns
    new: Columns


class Evidence:
    """Answers questions about one problem with one model."""

    def __init__(self, problem: Problem, model: Model) -> None:
        self.problem, self.model = problem, model
        self._run = runner(problem)
        self._fits: dict[Columns, CrossFit] = {}
        self._by_bases: dict[Question, float] = {}
        self._pvalues: dict[Question, float] = {}

    def fit(self, columns: Columns) -> CrossFit:
        """The cross-fit on these columns."""
        return self._compute([columns], [])[0]

    def remember(self, columns: Columns, fit: CrossFit) -> None:
        """Keep a cross-fit, and forget the one that was used longest ago if memory is short."""
        self._fits.pop(columns, None)
        self._fits[columns] = fit
        if len(self._fits) > max(KEPT_CELLS // fit.margin.size, MIN_KEPT):
            del self._fits[next(iter(self._fits))]

    def gains(self, questions: list[Question], and_test: Iterable[Question] = ()) -> list[Gain]:
        """The cross-fitted gains. Tests that are sure to be wanted can run alongside."""
        before = self._compute([q.given for q in questions], [])
        tests = [self._reduce(q) for q in and_test]
        after = self._compute([q.given + q.new for q in questions], tests)
        return [gain(self.problem, *fits) for fits in zip(before, after, strict=True)]

    def pvalues(self, questions: list[Question]) -> list[float]:
        """The p-values, with no correction for how the candidates were chosen."""
        reduced = [self._reduce(q) for q in questions]
        todo = [q for q in dict.fromkeys(reduced) if q.new and q not in self._pvalues]
        self._compute([], todo)
        further: dict[Question, Callable[[Problem], float]] = {}
        for q, found in zip(todo, self.gains(todo), strict=True):
            self._pvalues[q] = self._by_bases[q]
            nats = found.value * self.problem.n_rows
            could_beat = nats > MODEL_TEST_NATS - np.log(max(self._pvalues[q], SETTLED))
            if could_beat and self._pvalues[q] > SETTLED and not self.model.linear:
                further[q] = partial(_test, self.model, q, self.fit(q.given).margin, True)
        for q, pvalue in zip(further, self._run(list(further.values())), strict=True):
            self._pvalues[q] = min(self._pvalues[q], pvalue)
        return [self._pvalues.get(q, 1.0) for q in reduced]

    def _compute(self, sets: list[Columns], tests: list[Question]) -> list[CrossFit]:
        """Run the missing cross-fits and tests by fixed functions, all in one batch."""
        keys = [self._key(columns) for columns in sets]
        fits = {key: self._fits[key] for key in keys if key in self._fits}
        missing = [key for key in dict.fromkeys(keys) if key not in fits]
        tests = [q for q in tests if q.new and q not in self._by_bases]
        baselines = self._compute([q.given for q in tests], []) if tests else []
        tasks: list[Callable[[Problem], Any]] = [
            partial(_test, self.model, q, baseline.margin, False)
            for q, baseline in zip(tests, baselines, strict=True)
        ]
        results = self._run(tasks + [partial(_fit, self.model, key) for key in missing])
        self._by_bases.update(zip(tests, results[: len(tests)], strict=True))
        fits.update(zip(missing, results[len(tests) :], strict=True))
        for key, fit in fits.items():
            self.remember(key, fit)
        return [fits[key] for key in keys]

    def _key(self, columns: Columns) -> Columns:
        return usable(self.problem, self.model, columns)

    def _reduce(self, question: Question) -> Question:
        given = self._key(question.given)
        return Question(given, self._key(given + question.new)[len(given) :])


def _fit(model: Model, columns: Columns, problem: Problem) -> CrossFit:
    return cross_fit(problem, model, columns)


def _test(model: Model, q: Question, margin: Array, by_model: bool, problem: Problem) -> float:
    """Test on the sample of a tall problem first, and on all rows only if that leaves doubt."""
    for rows in dict.fromkeys([problem.sample, problem]):
        margins = margin if rows is problem else problem.at_sample(margin)
        test = IndependenceTest(rows, model, q.given, q.new, margins)
        pvalue = test.by_model() if by_model else test.by_bases()
        if pvalue < OVERWHELMING:
            break
    return pvalue
