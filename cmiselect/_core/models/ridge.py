"""Ridge-penalised generalised linear models, for every fold and several penalties at once."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from cmiselect._core.data.matrix import Array
from cmiselect._core.labels.base import Label
from cmiselect._core.projection import gram, inverse_root
from cmiselect._core.runtime.threads import stop_if_abandoned

MAX_ITERATIONS = 40
# The descent stops once an iteration gains under this many nats a fold, for one output.
TOLERANCE = 0.5
# The tolerance grows by this share of what was gained, or of the loss that is left if that is less.
PROGRESS = 0.01
# A step that raises the objective by more than rounding could is shortened, a few times at most.
ROUNDING, SHORTEN, MAX_BACKTRACKS = 1e-4, 4, 6
TINY = 1e-20


class Design(NamedTuple):
    """A design matrix as three linear maps on stacks (models, folds, outputs, terms or rows)."""

    predict: Callable[[Array], Array]
    correlate: Callable[[Array], Array]
    precondition: Callable[[Array], Array]


class Solution(NamedTuple):
    """Arrays of shape (models, folds, outputs, terms or rows)."""

    coef: Array
    margins: Array


def fit_ridge(terms: Array, penalty: Array, label: Label, weight: Array, start: Array) -> Solution:
    """Fit models that add to margins ``start``.

    ``terms`` is (terms, rows), ``weight`` (folds, rows) and ``penalty`` (models, folds or 1,
    terms). An infinite penalty leaves a term out. All folds share one preconditioner, so that they
    advance together in two matrix products per iteration.
    """
    used = np.isfinite(penalty)
    curvature = label.derivatives(start[:1], weight.mean(axis=0, keepdims=True))[1]
    products = gram(terms, curvature[0].mean(axis=0))
    inverses = np.zeros((len(penalty), *products.shape), np.float32)
    for inverse, own in zip(inverses, penalty.min(axis=1), strict=True):
        first = slice(np.isfinite(own).sum())
        root = inverse_root(products[first, first] + np.diag(own[first]))
        inverse[first, first] = root.T @ root
    mask, size = (
        used[:, :, None],
        curvature[0].mean(axis=1, keepdims=True) + 1e-4 * curvature.mean(),
    )
    scale = mask * (size.mean() / (size + TINY))  # a rare class has little curvature
    design = Design(
        predict=lambda coef: stacked_product(coef, terms),
        correlate=lambda rows: stacked_product(rows, terms.T) * mask,
        precondition=lambda g: (
            (g.reshape(len(g), -1, len(terms)) @ inverses).reshape(g.shape) * scale
        ),
    )
    *_, solution = descend(design, np.where(used, penalty, 0), label, weight, start)
    return solution


def descend(
    design: Design, penalty: Array, label: Label, weight: Array, start: Array
) -> Iterator[Solution]:
    """Yield the solution after each step of preconditioned conjugate gradients (Polak-Ribière).

    Its margins are one array, which the next step overwrites.
    """
    return islice(_descend(design, penalty, label, weight, start), MAX_ITERATIONS)


def _descend(
    design: Design, penalty: Array, label: Label, weight: Array, start: Array
) -> Iterator[Solution]:
    penalty = penalty.astype(np.float32)[:, :, None]
    shape = (len(penalty), len(weight), label.n_outputs)

    def evaluate(margin: Array) -> tuple[Array, Array]:
        losses, mean = label.pointwise_and_mean(margin, weight)
        return (losses[..., None, :] @ weight[..., None])[..., 0, 0], mean

    coef: Array = np.zeros((*shape, penalty.shape[-1]), np.float32)
    direction, last_gradient = coef, coef
    last_slope: Array = np.full(shape[:2], np.inf, np.float32)
    margin = np.broadcast_to(start, (*shape, weight.shape[1])).copy()
    at_start, mean = evaluate(margin[:1])
    value, total = at_start, weight.sum(axis=1)
    while True:
        stop_if_abandoned()
        gradient = design.correlate((mean - label.target) * weight[:, None]) + penalty * coef
        descent = design.precondition(gradient)
        memory = np.maximum(_dot(descent, gradient - last_gradient) / last_slope, 0)
        direction = memory[..., None, None] * direction - descent
        last_gradient, last_slope = gradient, _dot(descent, gradient) + TINY

        change = design.predict(direction)
        bend = label.hessian(mean, change[:, :, None], weight)[..., 0, 0]
        bend += _dot(penalty * direction, direction) + TINY
        step = (-_dot(gradient, direction) / bend)[..., None, None]
        margin += step * change
        for attempt in range(MAX_BACKTRACKS + 1):
            trial = coef + step * direction
            loss, mean = evaluate(margin)
            gain = value - loss - 0.5 * _dot(penalty * trial, trial)
            overshot = (gain < -ROUNDING * np.abs(value))[..., None, None]
            if not overshot.any() or attempt == MAX_BACKTRACKS:
                break
            retreat = step * overshot * np.float32(1 - 1 / SHORTEN)
            margin -= retreat * change
            step -= retreat
        coef, value = trial, value - gain
        yield Solution(coef, margin)
        nats = (gain - PROGRESS * np.minimum(at_start - value, np.abs(value))) / label.dispersion(
            value / total
        )
        if nats.mean(axis=1).max() < TOLERANCE * np.sqrt(label.n_outputs):
            return


def stacked_product(stack: Array, matrix: Array) -> Array:
    """``stack @ matrix`` as a single BLAS call."""
    return np.dot(stack.reshape(-1, stack.shape[-1]), matrix).reshape(*stack.shape[:-1], -1)


def _dot(a: Array, b: Array) -> Array:
    return (a * b).sum(axis=(-2, -1))
