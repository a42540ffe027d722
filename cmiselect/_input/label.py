"""Choose the family of each output of a label."""

from numbers import Real
from typing import Any

import numpy as np

from cmiselect._core.labels.base import Label
from cmiselect._core.labels.classes import class_label
from cmiselect._core.labels.distribution import Distribution
from cmiselect._core.labels.means import Poisson, SquaredError
from cmiselect._core.labels.survival import Survival
from cmiselect._input.parameters import check_option
from cmiselect._input.target import Target

LOSSES = ("log_loss", "squared_error", "poisson")
# Every round of boosting grows a tree for each class.
MAX_CLASSES = 256


def task_of_loss(loss: Any, task: str) -> str:
    """Check a loss. One for the mean settles the task."""
    check_option("loss", loss, LOSSES)
    if loss != "log_loss" and task == "classification":
        raise ValueError(f"loss={loss!r} is for a regression, but the task is classification.")
    return task if loss == "log_loss" else "regression"


def n_margins(target: Target) -> int:
    """The number of margins that a model of this output has for each row."""
    if target.n_classes > MAX_CLASSES:
        raise ValueError(
            f"y has {target.n_classes} classes, and the limit is {MAX_CLASSES}. Merge the rare "
            "ones, or pass task='regression' if y is a quantity."
        )
    return target.n_classes if target.n_classes > 2 else 1


def make_label(target: Target, loss: str, built_in: bool) -> Label:
    """A user's estimator sees classes in their sorted order, and predicts only a mean."""
    if target.event is not None:
        return Survival.of(target.event, target.y)
    if target.classes is None:
        if loss == "poisson" and target.y.min() < 0:
            raise ValueError("y has negative values, which loss='poisson' does not allow.")
        family = Poisson if loss == "poisson" else SquaredError
        return (Distribution if built_in and loss == "log_loss" else family).of(
            target.y, target.weight
        )
    if built_in and target.grade is not None:
        return Distribution.of(target.grade[target.y], target.weight)
    codes = target.strata if built_in else target.y
    rank = np.zeros(target.n_classes)
    rank[codes] = target.y
    numbers = all(isinstance(name, Real) for name in target.classes.tolist())
    return class_label(codes, target.n_classes, rank if numbers else None)
