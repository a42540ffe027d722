"""The two jobs that a search hands to a thread or a cluster: a cross-fit, and a test."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache, partial
from typing import Any

from cmiselect._core.crossfit import CrossFit, cross_fit
from cmiselect._core.data.matrix import Array
from cmiselect._core.data.problem import Columns, Problem
from cmiselect._core.models.base import Model
from cmiselect._core.testing.baseline import Baseline
from cmiselect._core.testing.independence import IndependenceTest

# A test may need the models of a step's finalists again, so this many of the latest are kept.
KEPT_MODELS = 3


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


class Tasks:
    """Each task's result depends on its arguments alone, whatever ran before it."""

    def __init__(self, problem: Problem, model: Model) -> None:
        self.problem, self.model = problem, model
        kept = 0 if problem.tall else KEPT_MODELS  # a tall problem is short of memory, not of time
        self._fitted = lru_cache(kept)(partial(model.fit, problem.sample))
        self._latest: Baseline | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Tasks, (self.problem, self.model)

    def cross_fit(self, columns: Columns) -> CrossFit:
        """Cross-fit the label on columns that are usable for the model."""
        return cross_fit(self.problem, self._fitted(columns) if columns else None, columns)

    def pvalue(self, question: Question, look: Look, margin: Array) -> float:
        """One part of the test, from the held-out margins of the given columns."""
        problem, given, new = self.problem, question.given, question.new
        rows = problem.large_sample if look is Look.MORE_ROWS else problem.sample
        baseline = self._latest
        if baseline is None or baseline.given != given:
            baseline = Baseline(rows, self.model.linear, given, problem.at(rows, margin))
            self._latest = None if problem.tall else baseline
        test = IndependenceTest(baseline, new)
        if look is Look.MODEL:
            columns = self.model.usable(rows, given + new)
            pvalue = test.by_model(self._fitted(columns), columns)
        else:
            pvalue = test.by_bases()
        # A tall problem gets two chances, on its two samples, so each has half of the level.
        return min(2 * pvalue, 1.0) if problem.tall else pvalue
