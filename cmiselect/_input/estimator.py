"""Check a user's estimator, and find out what it accepts."""

from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from cmiselect._core.models.estimator import Estimator
from cmiselect._input.parameters import check_option
from cmiselect._input.target import TASKS, Target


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


def read_estimator(estimator: Any, seed: int, target: Target) -> Estimator:
    """A seeded copy of a user's estimator, and what it accepts."""
    estimator = clone(estimator)
    unseeded = [
        name
        for name, value in estimator.get_params().items()
        if name.split("__")[-1] == "random_state" and value is None
    ]
    estimator.set_params(**dict.fromkeys(unseeded, seed))
    last = estimator[-1] if isinstance(estimator, Pipeline) else estimator
    takes_weights = has_fit_parameter(last, "sample_weight")
    if np.ptp(target.weight) and not takes_weights:
        raise ValueError(f"sample_weight was given, but {last!r} does not accept it.")
    takes_gaps = last is estimator and get_tags(estimator).input_tags.allow_nan
    before = [] if last is estimator else [type(step).__name__ for _, step in estimator.steps[:-1]]
    linear = type(last).__module__.startswith("sklearn.linear_model") and all(
        name.endswith(("Scaler", "Imputer")) for name in before
    )
    return Estimator(estimator, takes_weights, takes_gaps, linear)
