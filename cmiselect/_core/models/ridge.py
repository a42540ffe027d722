"""Ridge-penalised generalised linear models, for every fold and several penalties at once."""

from collections.abc import Callable

import numpy as np

from cmiselect._core.data.folds import Folds
from cmiselect._core.data.matrix import Array
from cmiselect._core.losses import Loss
from cmiselect._core.projection import gram, inverse_root
from cmiselect._core.runtime.threads import stop_if_abandoned

MAX_ITERATIONS = 40
# Stop once an iteration gains less than this many nats per fold, over all its rows.
TOLERANCE = 0.5
# A step that raises the objective by more than rounding could is shortened, a few times at most.
ROUNDING, SHORTEN, MAX_BACKTRACKS = 1e-4, 4, 6
TINY = 1e-20


def fit_ridge(design: Array, penalties: Array, loss: Loss, folds: Folds) -> Array:
    """Coefficients (models, folds, outputs, terms) that add to each fold's prior margin.

    ``design`` is (terms, rows), and ``penalties`` (models, terms); an infinite penalty leaves
    a term out. Conjugate gradients share one preconditioner, which never sees the labels of a
    row, so that all folds advance in two matrix products per iteration.
    """
    weight = folds.train_weight
    prior = loss.prior(weight).astype(np.float32)
    precondition = _preconditioner(
        design, penalties, loss.curvature(loss.mean(prior)).mean(), weight
    )
    penalty = np.where(np.isinf(penalties), 0, penalties).astype(np.float32)[:, None, None, :]
    shape = (len(penalties), len(weight), loss.n_outputs)

    def row_sum(values: Array) -> Array:
        return np.einsum("mfn,fn->mf", values, weight)

    def objective(coef: Array, margin: Array) -> Array:
        return row_sum(loss.pointwise(margin)) + 0.5 * _dot(penalty * coef, coef)

    coef = direction = np.zeros((*shape, len(design)), np.float32)
    last_gradient, last_slope = coef, np.full(shape[:2], np.inf, np.float32)
    margin = np.broadcast_to(prior, (*shape, design.shape[1]))
    value = objective(coef, margin)
    for _ in range(MAX_ITERATIONS):
        stop_if_abandoned()
        mean = loss.mean(margin)
        gradient = _product((mean - loss.target) * weight[:, None], design.T) + penalty * coef
        descent = precondition(gradient)
        memory = np.maximum(_dot(descent, gradient - last_gradient) / last_slope, 0)
        direction = memory[..., None, None] * direction - descent
        last_gradient, last_slope = gradient, _dot(descent, gradient) + TINY

        change = _product(direction, design)
        bend = row_sum(loss.covariance(mean, change, change)) + _dot(penalty * direction, direction)
        step = (-_dot(gradient, direction) / (bend + TINY))[..., None, None]
        for _ in range(MAX_BACKTRACKS):
            trial = coef + step * direction, margin + step * change
            gain = value - objective(*trial)
            overshot = gain < -ROUNDING * value
            if not overshot.any():
                break
            step[overshot] /= SHORTEN
        (coef, margin), value = trial, value - gain
        nats = gain / loss.dispersion(value / weight.sum(axis=1))
        if nats.mean(axis=1).max() < TOLERANCE * loss.n_outputs:
            break
    return coef


def _preconditioner(
    design: Array, penalties: Array, curvature: float, weight: Array
) -> Callable[[Array], Array]:
    products = gram(design, np.float32(curvature) * weight.mean(axis=0))
    inverses = np.zeros((len(penalties), *products.shape), np.float32)
    for inverse, penalty in zip(inverses, penalties, strict=True):
        used = slice(np.isfinite(penalty).sum())
        root = inverse_root(products[used, used] + np.diag(penalty[used]))
        inverse[used, used] = root.T @ root
    return lambda g: (g.reshape(len(g), -1, g.shape[-1]) @ inverses).reshape(g.shape)


def _product(stack: Array, matrix: Array) -> Array:
    """``stack @ matrix`` as a single BLAS call."""
    return (stack.reshape(-1, len(matrix)) @ matrix).reshape(*stack.shape[:-1], -1)


def _dot(a: Array, b: Array) -> Array:
    return (a * b).sum(axis=(-2, -1))
