"""The built-in model: base learners stacked by their held-out loss (Breiman 1996)."""

from dataclasses import dataclass
from functools import partial
from operator import call
from typing import Any

import numpy as np
from scipy.optimize import nnls

from cmiselect._core.data.coding import Coded
from cmiselect._core.data.crossings import strongest_crossing
from cmiselect._core.data.folds import Folds
from cmiselect._core.data.matrix import Array
from cmiselect._core.data.sample import Columns, Sample
from cmiselect._core.labels.base import Label
from cmiselect._core.models.booster import boosting_jobs, joined, tree_input
from cmiselect._core.models.smooth import fit_smooth, random_effects
from cmiselect._core.runtime.threads import thread_map

# An update sees this many of the first and of the last columns that the margins already use.
CONTEXT = 5
# A fit adds at most this many two-way tables.
MAX_CROSSINGS = 4
# Newton's method finds the weights. It stops when a step gains less than this many nats.
MAX_STEPS, TOLERANCE = 8, 0.1
# A step that overshoots is tried again at these shares of its length.
STEP_LENGTHS = (1, 0.3, 0.1, 0)


@dataclass(frozen=True)
class Stack:
    """Trees, a curved model and a linear model; or the linear model alone."""

    linear: bool = False
    runs = True

    def usable(self, sample: Sample, columns: Columns) -> Columns:
        """The columns that make a difference, in an order that depends on their contents alone."""
        marks = [(sample.signature(j), j) for j in sample.varying(columns)]
        if not self.linear:  # trees and curves gain nothing from a monotone copy
            marks = list(dict(reversed(marks)).items())
        return tuple(j for _, j in sorted(marks, key=lambda mark: mark[0]))

    def fit(self, sample: Sample, label: Label, columns: Columns) -> Array:
        """The margins (folds, outputs, rows) of each fold's model on these columns."""
        return self.update(sample, label, prior_margins(label, sample.folds), (), columns, True)

    def update(
        self, sample: Sample, label: Label, start: Array, old: Columns, new: Columns, trees: bool
    ) -> Array:
        """Bring new columns into margins that use old ones, at a cost that is free of the depth."""
        folds, curved = sample.folds, not self.linear
        fresh = [sample.coded(j) for j in self.usable(sample, old + new) if j in new]
        if not fresh:
            return start
        context = [sample.coded(j) for j in sample.varying(first_and_last(old, CONTEXT))]
        jobs: list[Any] = [
            partial(fit_smooth, fresh, context, label, folds.train_weight, start, curved)
        ]
        if trees and curved:
            jobs += boosting_jobs(tree_input(context + fresh), label, folds, start)
        changes, *batches = thread_map(call, jobs)
        changes += [joined(batches)] if batches else []
        margins = stacked(changes, label, folds, start if context else None)
        return _with_crossings(fresh, context, label, folds, margins) if curved else margins


def _with_crossings(
    new: list[Coded], old: list[Coded], label: Label, folds: Folds, margins: Array
) -> Array:
    """Add random effects for the cells of two-way tables, while the residuals show any."""
    weight = folds.scored_weight.astype(np.float32)
    for _ in range(min(len(new), MAX_CROSSINGS)):
        gradient, curvature = label.derivatives(folds.per_row(folds.held_out(margins)), weight)
        if not (found := strongest_crossing(new, old, gradient, curvature.mean(axis=0) * weight)):
            break
        effects = random_effects([found.cells], label, folds.train_weight, margins)
        margins = stacked([effects], label, folds, margins)
    return margins


def first_and_last(columns: Columns, count: int) -> Columns:
    """The columns, or the first and the last ``count`` of them if there are more."""
    return columns if len(columns) <= 2 * count else columns[:count] + columns[-count:]


def prior_margins(label: Label, folds: Folds) -> Array:
    """The margins of models without columns."""
    return np.repeat(label.prior(folds.train_weight).astype(np.float32), len(folds.weight), axis=2)


def stacked(changes: list[Array], label: Label, folds: Folds, start: Array | None = None) -> Array:
    """Add changes to the prior margins, or to earlier ones, which are then rescaled as well."""
    prior, weights = label.prior(folds.train_weight).astype(np.float32), [1 / len(changes)]
    weights *= len(changes)
    if start is not None:
        changes, weights = [*changes, start - prior], [*weights, 1]
    held_out = np.array([folds.held_out(change) for change in changes])
    scored = label.take(folds.slots[0])
    found = stacking_weights(folds.held_out(prior), held_out, scored, folds.slot_weight, weights)
    return sum((weight * change for weight, change in zip(found, changes, strict=True)), prior)


def stacking_weights(base: Array, changes: Array, label: Label, weight: Array, first: Any) -> Array:
    """The weights, none negative, for which ``base + weights @ changes`` has the least loss."""
    n, flat = len(changes), changes.reshape(len(changes), -1)

    def evaluate(weights: Array) -> tuple[Array, float]:
        losses, mean = label.pointwise_and_mean(base + (weights @ flat).reshape(base.shape), weight)
        return mean, float(np.sum(losses * weight, dtype=float))

    weights = np.array(first, np.float32)
    mean, value = evaluate(weights)
    for _ in range(MAX_STEPS):
        gradient = flat @ ((mean - label.target) * weight).ravel()
        hessian = label.hessian(mean, changes, weight).astype(float)
        root = np.linalg.cholesky(hessian + np.diag(1e-5 * np.diag(hessian) + 1e-12))
        step = nnls(root.T, root.T @ weights - np.linalg.solve(root, gradient))[0] - weights
        enough = TOLERANCE * label.dispersion(value / weight.sum())
        if -(gradient @ step) < enough:
            break
        for length in STEP_LENGTHS:
            trial = (weights + length * step).astype(np.float32)
            mean, found = evaluate(trial)
            if found <= value:
                break
        weights, value, gain = trial, found, value - found
        if gain < enough:
            break
    return weights[:n]
