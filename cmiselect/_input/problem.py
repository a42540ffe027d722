"""Assemble the core's problem and model from the arguments of a fit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from cmiselect._core.folds import Folds
from cmiselect._core.losses import make_loss
from cmiselect._core.matrix import Array, Matrix
from cmiselect._core.models.base import Model
from cmiselect._core.models.blend import Blend
from cmiselect._core.models.estimator import Estimator
from cmiselect._core.problem import Problem
from cmiselect._input.copies import first_copies
from cmiselect._input.parameters import check_option, draw_seed, is_integer
from cmiselect._input.splits import check_size, draw_folds, read_splits
from cmiselect._input.target import TASKS, Target, read_labels, read_target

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
    labels = target.strata if built_in and target.n_classes else target.y
    problem, place = make_problem(matrix, X, target, labels, groups, cv, draw_seed(random_state))
    model = Blend(estimator == "linear") if built_in else read_estimator(estimator, problem, target)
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


def task_of(estimator: Any, task: Any, name: str = "estimator") -> Any:
    """Check an estimator. Its kind settles the task."""
    check_option("task", task, TASKS)
    cross_fitted = name == "estimator"
    if cross_fitted and isinstance(estimator, str) and estimator in ("auto", "linear"):
        return task
    known = hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)
    if not known or not (is_classifier(estimator) or is_regressor(estimator)):
        others = "'auto', 'linear', or " if cross_fitted else ""
        raise ValueError(
            f"{name} must be {others}a scikit-learn classifier or regressor; got {estimator!r}."
        )
    own = "classification" if is_classifier(estimator) else "regression"
    if task not in ("auto", own):
        raise ValueError(f"The task is {task}, but {name} {estimator!r} is for {own}.")
    if cross_fitted and own == "classification" and not hasattr(estimator, "predict_proba"):
        raise ValueError(
            f"estimator {estimator!r} has no predict_proba, and log-loss needs probabilities. "
            "Wrap it in CalibratedClassifierCV."
        )
    return own


def read_estimator(estimator: Any, problem: Problem, target: Target) -> Estimator:
    """A seeded copy of a user's estimator, and what it accepts."""
    estimator = clone(estimator)
    unseeded = [
        name
        for name, value in estimator.get_params().items()
        if name.split("__")[-1] == "random_state" and value is None
    ]
    estimator.set_params(**dict.fromkeys(unseeded, problem.seed))
    last = estimator[-1] if isinstance(estimator, Pipeline) else estimator
    takes_weights = has_fit_parameter(last, "sample_weight")
    if np.ptp(target.weight) and not takes_weights:
        raise ValueError(f"sample_weight was given, but {last!r} does not accept it.")
    takes_gaps = last is estimator and get_tags(estimator).input_tags.allow_nan
    weighted = takes_weights and bool(np.ptp(problem.folds.weight))
    before = [] if last is estimator else [type(step).__name__ for _, step in estimator.steps[:-1]]
    linear = type(last).__module__.startswith("sklearn.linear_model") and all(
        name.endswith(("Scaler", "Imputer")) for name in before
    )
    return Estimator(estimator, weighted, takes_gaps, linear)
