"""The held-out score of a final estimator on some columns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.preprocessing import StandardScaler
from sklearn.utils import _safe_indexing
from xgboost import XGBClassifier, XGBRegressor

from cmiselect._core.concordance import harrell
from cmiselect._core.data.matrix import Array
from cmiselect._core.data.sample import Columns, Sample
from cmiselect._core.labels.distribution import Distribution
from cmiselect._core.models.booster import SET_SPLITS
from cmiselect._core.models.estimator import Estimator, fit_clone
from cmiselect._input.target import Target

# The default final model: mild enough for a few hundred rows, and not the selector's own.
FINAL_TREES = {"n_estimators": 100, "learning_rate": 0.1, "max_depth": 4, "gamma": 1.0, "n_jobs": 1}
DEFAULT_SCORES = {"classification": "ROC AUC", "regression": "R²", "survival": "concordance"}


@dataclass(frozen=True)
class Holdout:
    """Scores columns on one fold of a sample. None stands for the default model or score."""

    sample: Sample
    targets: list[Target]
    loss: str
    final: Estimator | None
    scorer: Callable[..., float] | None

    def score(self, fold: int, columns: Columns) -> float:
        """Fit on the fold's training rows, and score its test rows. Outputs are averaged."""
        folds = self.sample.folds
        train, test = np.flatnonzero(folds.train[fold]), np.flatnonzero(folds.test[fold])
        weights = {"sample_weight": folds.weight[test]} if np.ptp(folds.weight) else {}
        if self.final is not None:
            X = self.final.design(self.sample, columns)
        else:
            X = np.column_stack([self.sample.coded(j).code for j in columns])
        X_train, X_test, scores = _safe_indexing(X, train), _safe_indexing(X, test), []
        for target in self.targets:
            y = self._labels(target)
            if self.final is not None:
                model = self.final.fit_rows(X_train, y[train], folds.weight[train])
            else:
                model = self._fit_trees(X_train, y[train], folds.weight[train], columns, target)
            scores.append((self.scorer or _SCORERS[target.task])(model, X_test, y[test], **weights))
        return float(np.mean(scores))

    def _labels(self, target: Target) -> Array:
        """By default a continuous label is judged by its normal scores, as the selector sees it."""
        if target.event is not None:
            return np.rec.fromarrays(
                [target.event == 1, target.y], dtype=[("event", "?"), ("time", "d")]
            )
        default = self.final is None and self.scorer is None and self.loss == "log_loss"
        return (
            Distribution.of(target.y, target.weight).y
            if default and not target.n_classes
            else target.y
        )

    def _fit_trees(
        self, X: Array, y: Array, weight: Array, columns: Columns, target: Target
    ) -> Any:
        types = ["c" if self.sample.matrix.categorical[j] else "q" for j in columns]
        settings = FINAL_TREES | SET_SPLITS | {"feature_types": types, "enable_categorical": True}
        if target.event is not None:
            rank = np.unique(y["time"], return_inverse=True)[1] + 1
            model = XGBRegressor(objective="survival:cox", base_score=1.0, **settings)
            return fit_clone(model, X, np.where(y["event"], rank, -rank), weight)
        if target.classes is None:
            model = TransformedTargetRegressor(
                XGBRegressor(**settings), transformer=StandardScaler()
            )
            return fit_clone(model, X, y, weight)
        # xgboost wants every class in its training rows, so each gets a row without weight.
        classes = np.arange(target.n_classes)
        rows = np.append(np.arange(len(y)), 0 * classes)
        labels, weights = np.append(y, classes), np.append(weight, 0.0 * classes)
        return fit_clone(XGBClassifier(**settings), X[rows], labels, weights)


def _r2(model: Any, X: Array, y: Array, sample_weight: Array | None = None) -> float:
    return r2_score(y, model.predict(X), sample_weight=sample_weight) if len(y) > 1 else np.nan


def _concordance(model: Any, X: Array, y: Array, sample_weight: Array | None = None) -> float:
    weight = np.ones(len(y)) if sample_weight is None else sample_weight
    return harrell(model.predict(X), y["event"], y["time"], weight)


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


_SCORERS = {"classification": _mean_auc, "regression": _r2, "survival": _concordance}
