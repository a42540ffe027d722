"""The held-out score of a final estimator on some columns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics import r2_score, roc_auc_score
from xgboost import XGBClassifier, XGBRegressor

from cmiselect._core.data.matrix import Array
from cmiselect._core.data.problem import Columns, Problem
from cmiselect._core.models.estimator import Estimator, fit_clone
from cmiselect._core.models.forest import SET_SPLITS

# The default final model: mild enough for a few hundred rows, and not the selector's own.
FINAL_TREES = {"n_estimators": 100, "learning_rate": 0.1, "max_depth": 4, "gamma": 1.0, "n_jobs": 1}


@dataclass(frozen=True)
class Holdout:
    """Scores columns on one fold of a problem. None stands for the default model or score."""

    problem: Problem
    regression: bool
    final: Estimator | None
    scorer: Callable[..., float] | None

    def score(self, fold: int, columns: Columns) -> float:
        """Fit on the fold's training rows, and score its test rows."""
        folds, y = self.problem.folds, self.problem.loss.y
        train, test = np.flatnonzero(folds.train[fold]), np.flatnonzero(folds.test[fold])
        weighted = bool(np.ptp(folds.weight))
        if self.final is not None:
            values = [self.problem.matrix.column(j) for j in columns]
            X = self.final.design(self.problem, columns, values)
            model = self.final.fit_rows(X[train], y[train], folds.weight[train])
        else:
            X = np.column_stack(
                [self.problem.coded(j).code for j in self.problem.varying(columns)] or [0.0 * y]
            )
            model = self._fit_trees(X, train, self.problem.varying(columns))
        weights = {"sample_weight": folds.weight[test]} if weighted else {}
        scorer = self.scorer or (_r2 if self.regression else _mean_auc)
        return float(scorer(model, X[test], y[test], **weights))

    def _fit_trees(self, X: Array, train: Array, columns: Columns) -> Any:
        y, weight = self.problem.loss.y, self.problem.folds.weight
        types = ["c" if self.problem.matrix.categorical[j] else "q" for j in columns] or None
        settings = FINAL_TREES | SET_SPLITS | {"feature_types": types, "enable_categorical": True}
        if self.regression:
            # gamma is in the squared units of the label.
            model = XGBRegressor(**settings | {"gamma": FINAL_TREES["gamma"] * np.var(y)})
            return fit_clone(model, X[train], y[train], weight[train])
        # xgboost wants every class in its training rows, so each gets a row without weight.
        classes = np.arange(y.max() + 1)
        rows = np.append(train, np.full(len(classes), train[0]))
        labels, weights = np.append(y[train], classes), np.append(weight[train], 0.0 * classes)
        return fit_clone(XGBClassifier(**settings), X[rows], labels, weights)


def _r2(model: Any, X: Array, y: Array, sample_weight: Array | None = None) -> float:
    return r2_score(y, model.predict(X), sample_weight=sample_weight) if len(y) > 1 else np.nan


def _mean_auc(model: Any, X: Array, y: Array, sample_weight: Array | None = None) -> float:
    """The mean AUC of each class against the rest, over the classes that can be scored."""
    scores = (
        model.predict_proba(X) if hasattr(model, "predict_proba") else model.decision_function(X)
    )
    scores = scores if scores.ndim == 2 else np.column_stack([-scores, scores])
    aucs = [
        roc_auc_score(y == label, column, sample_weight=sample_weight)
        for label, column in zip(model.classes_, scores.T, strict=True)
        if 0 < np.sum(y == label) < len(y)
    ]
    return float(np.mean(aucs)) if aucs else np.nan
