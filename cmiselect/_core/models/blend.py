"""The built-in model: members mixed with the weights that minimise pooled held-out loss."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from cmiselect._core.data.coding import Coded
from cmiselect._core.data.matrix import Array
from cmiselect._core.data.problem import Columns, Problem
from cmiselect._core.losses import Loss
from cmiselect._core.models.base import Fitted
from cmiselect._core.models.smooth import fit_smooth
from cmiselect._core.models.trees import fit_trees
from cmiselect._core.runtime.threads import thread_map

# Newton's method finds the weights. It stops when a step gains less than this many nats.
MAX_STEPS, TOLERANCE = 8, 0.01
# A step that overshoots is tried again at these shares of its length.
STEP_LENGTHS = (1, 0.3, 0.1, 0)


@dataclass(frozen=True)
class Blend:
    """Trees, a curved model and a linear model; or the linear model alone."""

    linear: bool = False

    @property
    def ordinal(self) -> bool:
        return not self.linear

    def usable(self, problem: Problem, columns: Columns) -> Columns:
        return tuple(sorted(problem.varying(columns) if self.linear else problem.distinct(columns)))

    def fit(self, problem: Problem, columns: Columns) -> Fitted[Array]:
        loss, folds = problem.loss, problem.folds
        order = _strongest_first(problem, loss, columns)
        coded = [problem.coded(columns[i]) for i in order]
        prior = loss.prior(folds.train_weight).astype(np.float32)
        if self.linear:
            members = fit_smooth(coded, loss, folds, curved=False)
        else:
            trees, smooth = thread_map(
                lambda fit: fit(),
                [
                    lambda: [fit_trees(coded, loss, folds)],
                    lambda: fit_smooth(coded, loss, folds, curved=True),
                ],
            )
            members = smooth + trees
        base = folds.held_out(prior)
        changes = np.array([member.held_out - base for member in members])
        weights = mix(base, changes, loss.take(folds.slots[0]), folds.slot_weight)

        def predict(values: list[Array], fold: int) -> Array:
            coded = [problem.coder(columns[i])(values[i]) for i in order]
            margin = np.repeat(prior[fold], len(values[0]), axis=1)
            for weight, member in zip(weights, members, strict=True):
                if weight > 0:
                    margin += weight * (member.predict(coded, fold) - prior[fold])
            return margin

        return Fitted(base + np.tensordot(weights, changes, 1), predict)


def mix(base: Array, changes: Array, loss: Loss, weight: Array) -> Array:
    """The weights, none negative, for which ``base + weights @ changes`` has the least loss."""
    n = len(changes)

    def objective(weights: Array) -> float:
        return float(loss.pointwise(base + np.tensordot(weights, changes, 1)) @ weight)

    weights = np.full(n, 1 / n, np.float32)
    value = objective(weights)
    for _ in range(MAX_STEPS):
        mean = loss.mean(base + np.tensordot(weights, changes, 1)).astype(float)
        gradient = changes.reshape(n, -1) @ ((mean - loss.target) * weight).ravel()
        hessian = loss.covariance(mean, changes[:, None], changes[None]) @ weight
        root = np.linalg.cholesky(hessian + (1e-9 * np.trace(hessian) + 1e-12) * np.eye(n))
        step = nnls(root.T, root.T @ weights - np.linalg.solve(root, gradient))[0] - weights
        for length in STEP_LENGTHS:
            trial = (weights + length * step).astype(np.float32)
            if (gain := value - objective(trial)) >= 0:
                break
        weights, value = trial, value - gain
        if gain < TOLERANCE * loss.dispersion(value / weight.sum()):
            break
    return weights


def _strongest_first(problem: Problem, loss: Loss, columns: Columns) -> list[int]:
    """An order that depends on the columns' contents alone, so the fit is one of their set."""
    centred = loss.target - loss.target.mean(axis=1, keepdims=True)

    def strength(column: Coded) -> float:
        terms = np.vstack([column.linear, column.curves[:2]])
        explained = ((terms @ centred.T) ** 2).sum(axis=1) / ((terms**2).sum(axis=1) + 1)
        return float(explained.sum())

    marks = problem.signatures(columns)
    return sorted(
        range(len(columns)), key=lambda i: (-strength(problem.coded(columns[i])), marks[i])
    )
