"""Check a user's estimator, and find out by a small trial what it accepts and what it can learn."""

import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
from scipy.stats import rankdata
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.validation import has_fit_parameter

from cmiselect._core.data.matrix import Array
from cmiselect._core.data.sample import Columns, Sample
from cmiselect._core.models.estimator import Estimator, fit_clone
from cmiselect._input.design import Design
from cmiselect._input.parameters import check_option
from cmiselect._input.target import TASKS, Target

# The size of the trial, and the number of columns among which it chooses two.
TRIAL_ROWS, TRIAL_COLUMNS = 200, 100
# Predictions are linear if a linear function leaves less than this share of their variance.
MAX_NONLINEAR = 1e-4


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


def read_estimator(
    estimator: Any, sample: Sample, names: list[str], X: Any, target: Target
) -> Estimator:
    """A seeded copy of a user's estimator, and the form in which it gets the columns."""
    estimator = clone(estimator)
    parameters = estimator.get_params()
    unseeded = [
        name
        for name, value in parameters.items()
        if name.split("__")[-1] == "random_state" and value is None
    ]
    estimator.set_params(**dict.fromkeys(unseeded, sample.seed))
    last = estimator[-1] if isinstance(estimator, Pipeline) else estimator
    takes_weights = has_fit_parameter(last, "sample_weight")
    if target.weighted and not takes_weights:
        raise ValueError(f"sample_weight was given, but {last!r} does not accept it.")

    design = Design(names, last is estimator and get_tags(estimator).input_tags.allow_nan)
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.DataFrame) and frame.shape[1] == len(names):
        forms = [replace(design, library=frame.implementation)]
        if any(isinstance(value, ColumnTransformer) for value in parameters.values()):
            forms.insert(0, replace(forms[0], frame=frame.to_native(), rows=target.rows))
        design = next((f for f in forms if _accepts(estimator, f, sample, frame)), design)
    return Estimator(estimator, design, takes_weights, _is_linear(estimator, design, sample))


def _accepts(estimator: Any, design: Design, sample: Sample, frame: nw.DataFrame[Any]) -> bool:
    """Whether the estimator can be fitted on a frame with each type, and each sign in a name."""
    kinds = {
        (str(dtype), frozenset(sign for sign in str(name) if not sign.isalnum())): j
        for j, (name, dtype) in enumerate(frame.schema.items())
    }
    with suppress(Exception):  # each library raises its own kind
        _trial(estimator, design, sample, tuple(kinds.values())[:TRIAL_COLUMNS])
        return True
    return False


def _is_linear(estimator: Any, design: Design, sample: Sample) -> bool:
    """Whether predictions are linear in two columns, on the scale of some link function."""
    first = sample.varying(tuple(range(min(len(design.names), TRIAL_COLUMNS))))
    richest = sorted(first, key=lambda j: -np.nanmax(sample.coded(j).code))
    columns = tuple(sorted(richest, key=sample.matrix.categorical.__getitem__)[:2])
    looks_linear = hasattr(estimator, "fit_intercept")  # for when the trial cannot tell
    try:
        rows, predicted = _trial(estimator, design, sample, columns)
    except Exception:  # its settings may suit only the real label
        return looks_linear
    terms = Design(design.names, takes_gaps=False)(sample, columns)[rows]
    terms = (terms - terms.mean(axis=0)) / (terms.std(axis=0) + 1e-300)
    inner = (predicted > 1e-6) & (predicted < 1 - 1e-6)
    if inner.sum() < terms.shape[1] + 3 or np.ptp(predicted[inner]) == 0:
        return looks_linear
    terms, mean = np.column_stack([np.ones(inner.sum()), terms[inner]]), predicted[inner]
    if len(np.unique(terms, axis=0)) <= np.linalg.matrix_rank(terms, 1e-4):
        return looks_linear
    links = np.array([mean, np.log(mean), np.log(mean / (1 - mean))]).T
    errors = links - terms @ np.linalg.lstsq(terms, links, rcond=None)[0]
    return bool((errors.var(axis=0) < MAX_NONLINEAR * links.var(axis=0)).any())


def _trial(estimator: Any, design: Design, sample: Sample, columns: Columns) -> tuple[Array, Array]:
    """Fit a label in (0, 1) that is far from linear. Gives the rows, and the predictions."""
    rows = np.sort(sample.rng(4).permutation(sample.n_rows)[:TRIAL_ROWS])
    a, b = (sample.coded(j).trend[rows] for j in (columns[0], columns[-1]))
    y = rankdata(a + b + a * b + a**2, method="ordinal") / (len(rows) + 1)
    X = _safe_indexing(design(sample, columns), rows)
    with warnings.catch_warnings(action="ignore"):
        if is_classifier(estimator):
            model = fit_clone(estimator, X, (y > 0.5).astype(int), None)
            return rows, model.predict_proba(X)[:, 1] if hasattr(model, "predict_proba") else y
        return rows, np.ravel(fit_clone(estimator, X, y, None).predict(X))
