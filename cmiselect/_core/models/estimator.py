"""A scikit-learn estimator as the model, with its held-out predictions calibrated."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from cmiselect._core.data.matrix import Array
from cmiselect._core.data.sample import Columns, Sample
from cmiselect._core.labels.base import Label
from cmiselect._core.models.stack import prior_margins, stacking_weights
from cmiselect._core.runtime.threads import Job, thread_map

# Predictions stay as they are unless calibration gains this many nats over all rows.
MIN_CALIBRATION_NATS = 5.0
# A prediction is also tried with this share of the prior mixed in, which tames sure mistakes.
SMOOTHING = (0.02, 0.5)


@dataclass(frozen=True)
class Estimator:
    """``design`` gives the estimator's input for some of a sample's columns."""

    estimator: Any
    design: Callable[[Sample, Columns], Any]
    takes_weights: bool
    linear: bool = False
    runs = False

    def usable(self, sample: Sample, columns: Columns) -> Columns:
        return sample.varying(columns)

    def update(
        self, sample: Sample, label: Label, start: Array, old: Columns, new: Columns, trees: bool
    ) -> Array:
        """An estimator cannot go on from margins, so it is fitted afresh."""
        return (
            self.fit(sample, label, self.usable(sample, old + new))
            if sample.varying(new)
            else start
        )

    def fit(self, sample: Sample, label: Label, columns: Columns) -> Array:
        """Only the margins of the rows that a fold scores mean anything."""
        folds, X = sample.folds, self.design(sample, columns)
        prior = prior_margins(label, folds).astype(float)

        def predict(fold: int) -> Array:
            train, test = np.flatnonzero(folds.train[fold]), np.flatnonzero(folds.test[fold])
            mean = label.mean(prior[fold], folds.weight).copy()
            if np.ptp(label.y[train]) > 0:
                mean[:, test] = self._predict(X, label, train, test, folds.train_weight[fold])
            return mean

        jobs = [Job(partial(predict, fold)) for fold in range(len(prior))]
        means = np.array(thread_map(Job.result_apart, jobs))
        margins = label.link(means)
        if not self.takes_weights:  # sampling and merging rows give weights too
            margins += label.prior(folds.train_weight) - label.prior(folds.train.astype(np.float32))
        return _calibrated(margins, prior, label, sample)

    def fit_rows(self, X: Any, y: Array, weight: Array) -> Any:
        """Fit a clone, with the weights if they differ and it takes any."""
        weighted = self.takes_weights and np.ptp(weight)
        return fit_clone(self.estimator, X, y, weight if weighted else None)

    def _predict(self, X: Any, label: Label, train: Array, test: Array, weight: Array) -> Array:
        """The expected target (outputs, test rows)."""
        X, X_test, y = _safe_indexing(X, train), _safe_indexing(X, test), label.y[train]
        if not is_classifier(self.estimator):
            return label.rescale(np.ravel(self.fit_rows(X, y, weight[train]).predict(X_test)))
        seen, y = np.unique(y, return_inverse=True)  # some insist on classes with none absent
        probability = np.zeros((max(label.n_outputs, 2), len(test)))
        probability[seen] = self.fit_rows(X, y, weight[train]).predict_proba(X_test).T
        return probability[-label.n_outputs :]


def _calibrated(margins: Array, prior: Array, label: Label, sample: Sample) -> Array:
    """Rescale margins by their held-out loss, as in Platt scaling."""
    folds = sample.folds
    mean, at_prior = label.mean(margins, folds.weight), label.mean(prior, folds.weight)
    changes = [label.link((1 - share) * mean + share * at_prior) - prior for share in SMOOTHING]
    held_out = np.array([folds.held_out(change) for change in changes])
    scored, weight = label.take(folds.slots[0]), folds.slot_weight
    weights = stacking_weights(folds.held_out(prior), held_out, scored, weight, [0.2, 0.2])
    calibrated = prior + np.tensordot(weights, changes, 1)
    before, after = (
        scored.pointwise(folds.held_out(own), weight) @ weight for own in (margins, calibrated)
    )
    nats = (before - after) / label.dispersion(after / weight.sum())
    return calibrated if nats > MIN_CALIBRATION_NATS else margins


def fit_clone(estimator: Any, X: Any, y: Array, weight: Array | None) -> Any:
    """Fit a clone. Weights go to the estimator, or to the last step of a pipeline."""
    prefix = f"{estimator.steps[-1][0]}__" if isinstance(estimator, Pipeline) else ""
    weights = {} if weight is None else {f"{prefix}sample_weight": weight}
    with config_context(enable_metadata_routing=False):
        return clone(estimator).fit(X, y, **weights)
