"""The smooth base learners: a linear model, one with curves and products, and random effects."""

from itertools import permutations

import numpy as np

from cmiselect._core.data.coding import MAX_FLAGS, Coded
from cmiselect._core.data.matrix import Array
from cmiselect._core.labels.base import Label
from cmiselect._core.models.gaps import fill_gaps
from cmiselect._core.models.ridge import fit_ridge

# Only the strongest columns get curves, products, and products with each other's bends, which
# keeps a wide model's cost linear.
CURVED_COLUMNS, PRODUCT_COLUMNS, CUBIC_COLUMNS = 24, 12, 6
# Ridge penalties, the inverse of the variance expected of a coefficient. Each is multiplied by the
# number of columns or products, which share a fixed amount of signal among them.
INTERCEPT_PENALTY, LINEAR_PENALTY, CURVE_PENALTY, PRODUCT_PENALTY = 1e-2, 0.25, 0.25, 1.0
# The slope of a column that the margins already use is adjusted in this many of its terms.
ADJUSTED_TERMS = 4
# The noise is taken to be at least this share of the label's variance.
MIN_NOISE = 1e-3


def fit_smooth(
    new: list[Coded], old: list[Coded], label: Label, weight: Array, start: Array, curved: bool
) -> list[Array]:
    """Each learner's change to margins ``start`` (folds, outputs, rows), which use ``old``."""
    n_columns = len(new) + len(old)
    linear = [column.linear for column in new] + [c.linear[:ADJUSTED_TERMS] for c in old]
    terms = [np.ones_like(new[0].trend), *(fill_gaps(linear, new + old) if curved else linear)]
    penalty = np.full((1, 1, 1 + sum(map(len, linear))), LINEAR_PENALTY * n_columns)
    penalty[..., 0] = INTERCEPT_PENALTY
    if curved:
        more, more_penalty = _curves_and_products(new, old, label, weight, n_columns)
        terms += more
        full = np.concatenate([penalty.repeat(len(more_penalty), 1), more_penalty[None]], axis=2)
        plain = np.where(np.arange(full.shape[2]) < penalty.size, full, np.inf)
        penalty = np.concatenate([plain, full])
    margins = _fit_to_the_noise(np.vstack(terms), penalty, label, weight, start)
    levels = [c.levels for c in new if c.levels is not None and c.levels.max() >= MAX_FLAGS]
    effects = [random_effects(levels, label, weight, margins[-1])] if levels else []
    return [*(margins - start), *effects]


def _fit_to_the_noise(
    terms: Array, penalty: Array, label: Label, weight: Array, start: Array
) -> Array:
    """Penalties are in proportion to the noise, so a fit that lowers it much is made again."""
    if label.dispersion(0.0) == 1:  # the family has no parameter for the noise
        return fit_ridge(terms, penalty, label, weight, start).margins
    others = (weight == 0).astype(np.float32)  # the rows that a fold does not train on

    def noise(margins: Array) -> float:
        loss = np.sum(label.pointwise(margins, others) * others, axis=(-2, -1)) / others.sum()
        return float(np.clip(label.dispersion(loss.min()), MIN_NOISE, 1))

    assumed = noise(start)
    margins = fit_ridge(terms, assumed * penalty, label, weight, start).margins
    if (found := noise(margins)) < assumed / 3:
        return fit_ridge(terms, found * penalty, label, weight, start).margins
    return margins


def _curves_and_products(
    new: list[Coded], old: list[Coded], label: Label, weight: Array, n_columns: int
) -> tuple[list[Array], Array]:
    """The terms, and their penalties (folds or 1, terms), infinite where a fold does without."""
    rank = _rank_by_strength(new, label, weight)
    terms, penalties = [], [np.empty((len(rank), 0))]

    def add(term: Array, penalty: Array, wanted: Array) -> None:
        terms.append(term)
        penalties.append(np.where(wanted[:, None], penalty, np.inf))

    n_paired = min(len(new), PRODUCT_COLUMNS)
    n_products = n_paired * (len(old) + (n_paired - 1) / 2)
    paired = rank < PRODUCT_COLUMNS
    for i, column in enumerate(new):
        if (wanted := rank[:, i] < CURVED_COLUMNS).any():
            curves = column.curves
            add(curves, CURVE_PENALTY * n_columns * np.maximum(range(len(curves)), 1) ** 2, wanted)
        partners = [(other, paired[:, i]) for other in old]
        partners += [(new[k], paired[:, i] & paired[:, k]) for k in range(i) if paired[:, i].any()]
        for other, wanted in partners:
            if wanted.any():
                add(column.trend * other.trend, np.array([PRODUCT_PENALTY * n_products]), wanted)
    bent = rank < CUBIC_COLUMNS
    for i, k in permutations(np.flatnonzero(bent.any(axis=0) & (not old)).tolist(), 2):
        if (wanted := bent[:, i] & bent[:, k]).any() and new[k].bend.any():
            add(new[i].trend * new[k].bend, np.array([2 * PRODUCT_PENALTY * n_products]), wanted)
    return terms, np.hstack(penalties)


def _rank_by_strength(coded: list[Coded], label: Label, weight: Array) -> Array:
    """Each column's rank (folds or 1, columns), by the training labels of each fold alone."""
    if len(coded) <= CUBIC_COLUMNS:
        return np.zeros((1, len(coded)), int)
    prior = np.repeat(label.prior(weight).astype(np.float32), weight.shape[1], axis=2)
    gradient, strength = label.derivatives(prior, weight)[0], []
    for column in coded:
        terms = np.vstack([column.linear, column.curves[:2]])
        strength.append(((gradient @ terms.T) ** 2 / ((terms**2).sum(axis=1) + 1)).sum(axis=(1, 2)))
    return np.argsort(np.argsort(-np.array(strength).T, axis=1, kind="stable"), axis=1)


def random_effects(categories: list[Array], label: Label, weight: Array, start: Array) -> Array:
    """A shrunken Newton step for each level, with the effects' variance found by moments."""
    margins = start.copy()
    for levels in categories:
        gradient, curvature = label.derivatives(margins, weight)
        for margin, g, h in zip(margins, gradient, curvature, strict=True):
            sums, sizes, squares = (
                np.array([np.bincount(levels, row) for row in part]) for part in (g, h, g * g)
            )
            pairs = np.sum(sizes**2) - np.sum(h * h, dtype=float)
            variance = max(np.sum(sums**2 - squares), 0) / (pairs + 1e-12)
            noise = (
                max(squares.sum() - variance * np.sum(h * h), 0.01 * squares.sum()) / sizes.sum()
            )
            effects = -sums * variance / (sizes * variance + noise + 1e-20)
            margin += effects.astype(np.float32).take(levels, axis=1)
    return margins - start
