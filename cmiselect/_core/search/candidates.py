"""The features that a search chooses from."""

from functools import cached_property

import numpy as np

from cmiselect._core.data.matrix import Array
from cmiselect._core.data.problem import Columns, Problem
from cmiselect._core.data.ranks import CONSTANT
from cmiselect._core.models.base import Model
from cmiselect._core.screen.screen import Screen, Survey
from cmiselect._core.search.path import flatten


class Candidates:
    """The features of a problem. Monotone copies form a family, which closes as one."""

    def __init__(
        self, problem: Problem, model: Model, features: list[Columns], survey: Survey
    ) -> None:
        self.problem, self.model, self.features = problem, model, features
        self.screen = Screen(problem.sample, survey, model.linear)
        self.sizes = np.fromiter(map(len, features), int)
        self.owner = np.empty(problem.matrix.n_columns, int)
        self.owner[list(flatten(features))] = np.repeat(np.arange(len(features)), self.sizes)
        self.signatures = survey.signatures
        self.varies = np.bincount(self.owner, self.signatures != CONSTANT) > 0
        single = np.flatnonzero(self.sizes[self.owner] == 1)
        marks = self.signatures[single]
        _, first, family = np.unique(marks, return_index=True, return_inverse=True)
        self.head = np.arange(len(self.owner))  # the first column of each column's family
        self.head[single] = single[first][family]
        self.eldest = self.head == np.arange(len(self.head))

    @cached_property
    def large_screen(self) -> Screen:
        rows, linear = self.problem.large_sample, self.model.linear
        return Screen(rows, Survey.of(rows, linear, thorough=False), linear)

    def leftover(self, taken: list[Columns]) -> Columns:
        """The first feature that is not taken, with constant ones last."""
        known, order = set(taken), np.argsort(~self.varies, kind="stable")
        return next(self.features[i] for i in order if self.features[i] not in known)

    def allowed(self, selected: Columns) -> Array:
        """The first column of each family that is neither constant nor selected, as a mask."""
        spent = np.append(self.signatures[list(selected)], CONSTANT)
        return self.eldest & ~np.isin(self.signatures, spent)
