"""The smooth members of the blend: a linear model, and one with curves and products."""

import numpy as np

from cmiselect._core.data.coding import Coded
from cmiselect._core.data.folds import Folds
from cmiselect._core.data.matrix import Array
from cmiselect._core.losses import Loss
from cmiselect._core.models.base import Fitted
from cmiselect._core.models.gaps import fill_gaps, find_fills
from cmiselect._core.models.ridge import fit_ridge

# Only the strongest columns get curves and products, which keeps a wide model's cost linear.
CURVED_COLUMNS = 24
PRODUCT_COLUMNS = 12
# Ridge penalties, the inverse of the variance expected of a coefficient. Each is multiplied by the
# number of columns or products, which share a fixed amount of signal among them.
INTERCEPT_PENALTY = 1e-2
LINEAR_PENALTY = 0.25
CURVE_PENALTY = 0.25
PRODUCT_PENALTY = 1.0


def fit_smooth(coded: list[Coded], loss: Loss, folds: Folds, curved: bool) -> list[Fitted[Coded]]:
    """Fit the linear model and, if asked, the curved one. The strongest columns come first."""
    design, penalties = design_matrix(coded, curved)
    fills = find_fills(coded) if curved else []
    fill_gaps(design, fills)
    coefs = fit_ridge(design, penalties, loss, folds)
    coefs[..., 0] += loss.prior(folds.train_weight)[..., 0]

    def member(coef: Array, curved: bool) -> Fitted[Coded]:
        margins = (coef.reshape(-1, len(design)) @ design).reshape(*coef.shape[:2], -1)

        def predict(coded: list[Coded], fold: int) -> Array:
            terms = design_matrix(coded, curved)[0]
            fill_gaps(terms, fills)
            return coef[fold, :, : len(terms)] @ terms

        return Fitted(folds.held_out(margins), predict)

    return [member(coef, curved=i > 0) for i, coef in enumerate(coefs)]


def design_matrix(coded: list[Coded], curved: bool) -> tuple[Array, Array]:
    """The terms (terms, rows), linear ones first, and each model's penalties for them."""
    terms = [np.ones_like(coded[0].code), *(column.linear for column in coded)]
    linear = np.full(sum(map(len, terms[1:])) + 1, LINEAR_PENALTY * len(coded))
    linear[0] = INTERCEPT_PENALTY
    if not curved:
        return np.vstack(terms), linear[None]
    penalty = [linear]
    for column in coded[:CURVED_COLUMNS]:
        terms.append(column.curves)
        wiggles = np.maximum(np.arange(len(terms[-1])), 1)
        penalty.append(CURVE_PENALTY * len(coded) * wiggles**2)
    trends = np.array([column.trend for column in coded[:PRODUCT_COLUMNS]])
    for i in range(1, len(trends)):
        terms.append(trends[:i] * trends[i])
        penalty.append(np.full(i, PRODUCT_PENALTY * len(trends) * (len(trends) - 1) / 2))
    full = np.concatenate(penalty)
    left_out = np.full(len(full) - len(linear), np.inf)
    return np.vstack(terms), np.array([np.append(linear, left_out), full])
