"""A scikit-learn estimator as the model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from cmiselect._core.data.coding import MAX_FLAGS
from cmiselect._core.data.matrix import Array
from cmiselect._core.data.problem import Columns, Problem
from cmiselect._core.models.base import Fitted
from cmiselect._core.runtime.threads import stop_if_abandoned, thread_map


@dataclass(frozen=True)
class Estimator:
    """Hands the estimator numbers as they are, and categories as one flag per level."""

    estimator: Any
    takes_weights: bool
    takes_gaps: bool
    linear: bool = False
    ordinal: bool = False

    def usable(self, problem: Problem, columns: Columns) -> Columns:
        return problem.varying(columns)

    def fit(self, problem: Problem, columns: Columns) -> Fitted[Array]:
        loss, folds, (slot_row, slot_fold) = problem.loss, problem.folds, problem.folds.slots
        X = self.design(problem, columns, [problem.matrix.column(j) for j in columns])
        prior = loss.prior(folds.train_weight)
        # Sampling and merging rows give weights too. Without them, the classes' shares are off.
        shift = (prior - loss.prior(folds.train.astype(np.float32))) * (not self.takes_weights)

        def fit_fold(fold: int) -> Any:
            stop_if_abandoned()
            train = folds.train[fold]
            if np.ptp(loss.y[train]) == 0:
                return None
            return self.fit_rows(X[train], loss.seen_labels(loss.y[train]), folds.weight[train])

        def margin(X: Array, fold: int) -> Array:
            if fitted[fold] is None:
                return np.repeat(prior[fold], len(X), axis=1)
            return loss.predicted_margin(fitted[fold], X, loss.y[folds.train[fold]]) + shift[fold]

        fitted = thread_map(fit_fold, range(len(prior)))
        held_out = np.empty((loss.n_outputs, len(slot_row)))
        for fold in np.unique(slot_fold):
            held_out[:, slot_fold == fold] = margin(X[slot_row[slot_fold == fold]], fold)
        return Fitted(
            held_out, lambda values, fold: margin(self.design(problem, columns, values), fold)
        )

    def fit_rows(self, X: Array, y: Array, weight: Array) -> Any:
        """Fit a clone, with the weights if they differ and it takes any."""
        return fit_clone(
            self.estimator, X, y, weight if self.takes_weights and np.ptp(weight) else None
        )

    def design(self, problem: Problem, columns: Columns, values: list[Array]) -> Array:
        """The estimator's input for some values of a problem's columns."""
        matrix = problem.matrix
        return np.column_stack(
            [
                self._terms(own, matrix.column(j), matrix.categorical[j])
                for j, own in zip(columns, values, strict=True)
            ]
        )

    def _terms(self, values: Array, known: Array, categorical: bool) -> Array:
        """Infinities become the column's extremes; gaps become its median and a flag."""
        if categorical:
            return (values[:, None] == np.arange(min(known.max() + 1, MAX_FLAGS))).astype(float)
        if np.isfinite(values).all() and np.isfinite(known).all():
            return values
        finite = known[np.isfinite(known)] if np.isfinite(known).any() else np.array([-1.0, 1.0])
        values = np.clip(values, finite.min(), finite.max())
        if self.takes_gaps:
            return values
        gaps = np.isnan(values)
        filled = np.where(gaps, np.median(finite), values)
        return np.column_stack([filled, gaps]) if np.isnan(known).any() else filled


def fit_clone(estimator: Any, X: Any, y: Array, weight: Array | None) -> Any:
    """Fit a clone. Weights go to the estimator, or to the last step of a pipeline."""
    prefix = f"{estimator.steps[-1][0]}__" if isinstance(estimator, Pipeline) else ""
    weights = {} if weight is None else {f"{prefix}sample_weight": weight}
    with config_context(enable_metadata_routing=False):
        return clone(estimator).fit(X, y, **weights)
