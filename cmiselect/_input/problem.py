"""Assemble the core's problem and model from the arguments of a fit."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cmiselect._core.data.folds import Folds
from cmiselect._core.data.matrix import Array, Matrix
from cmiselect._core.data.problem import Problem
from cmiselect._core.data.ranks import fenced
from cmiselect._core.losses import make_loss
from cmiselect._core.models.base import Model
from cmiselect._core.models.blend import Blend
from cmiselect._input.copies import first_copies
from cmiselect._input.estimator import read_estimator, task_of
from cmiselect._input.parameters import draw_seed, is_integer
from cmiselect._input.splits import check_size, draw_folds, read_splits
from cmiselect._input.target import Target, read_labels, read_target

# Every round of boosting grows a tree for each class.
MAX_CLASSES = 256


@dataclass(frozen=True)
class Prepared:
    """A problem and a model, and where each of the user's rows went."""

    problem: Problem
    model: Model
    task: str
    row_in_problem: Array  # -1 for a row without weight


def prepare(
    matrix: Matrix,
    X: Any,
    y: Any,
    *,
    groups: Any,
    sample_weight: Any,
    estimator: Any,
    cv: Any,
    task: Any,
    random_state: Any,
) -> Prepared:
    """Check and convert all that a cross-fit needs. ``X`` is only shown to a splitter."""
    target = read_target(y, sample_weight, task_of(estimator, task), matrix.n_rows)
    built_in = isinstance(estimator, str)
    labels = target.y
    if built_in:  # one wild label would otherwise be all that squared error sees
        labels = target.strata if target.n_classes else fenced(target.y)
    problem, place = make_problem(matrix, X, target, labels, groups, cv, draw_seed(random_state))
    model = (
        Blend(estimator == "linear")
        if built_in
        else read_estimator(estimator, problem.seed, target)
    )
    return Prepared(problem, model, target.task, place)


def make_problem(
    matrix: Matrix, X: Any, target: Target, labels: Array, groups: Any, cv: Any, seed: int
) -> tuple[Problem, Array]:
    """Drop rows without weight, merge copied rows into weights, and fix the folds.

    Also returns each row's position in the problem.
    """
    if target.n_classes > MAX_CLASSES:
        raise ValueError(
            f"y has {target.n_classes} classes, and the limit is {MAX_CLASSES}. Merge the rare "
            "ones, or pass task='regression' if y is a quantity."
        )
    n_rows, strata = matrix.n_rows, target.strata
    units = None if groups is None else read_labels(groups, "groups", target.rows, n_rows)
    matrix = matrix.take_rows(target.rows)

    first = first_copies(matrix, labels, strata, units)
    original = first == np.arange(len(first))
    kept, place = np.flatnonzero(original), np.full(n_rows, -1)
    place[target.rows] = (np.cumsum(original) - 1)[first]
    weight = np.bincount(first, target.weight / target.weight.max())[kept]
    units = None if units is None else units[kept]

    if is_integer(cv):
        check_size(cv, len(kept))
        test = draw_folds(cv, strata[kept], units, seed) == np.arange(cv)[:, None]
        train = ~test
    else:
        train, test = (mask[:, kept] for mask in read_splits(cv, X, groups, target, n_rows))
    useful = train.any(axis=1) & test.any(axis=1)
    if not useful.any():
        raise ValueError("No split of cv has both rows to train on and rows to test.")
    folds = Folds(train[useful], test[useful], weight / weight.mean())
    loss = make_loss(labels[kept], target.n_classes)
    return Problem.of(matrix.take_rows(kept), loss, folds, units, seed), place
