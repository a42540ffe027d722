"""A closer look at the slopes of a few columns, from their values and not from their bins."""

from functools import partial

import numpy as np

from cmiselect._core.data.matrix import BATCH_CELLS, Array
from cmiselect._core.data.problem import Problem
from cmiselect._core.runtime.threads import thread_map
from cmiselect._core.screen.residuals import Residuals, excess
from cmiselect._core.screen.scores import RIDGE_ROWS

# Less than this share of a term, left after regressing out others, is rounding.
MIN_LEFT = 1e-4
# Fitting stops after this many steps, or once a step adds less than this share to the best gain.
MAX_NEWTON_STEPS, MIN_PROGRESS = 5, 0.05
# The ridge penalty that keeps a slope finite when its column separates the classes.
PENALTY = 1.0


def score_exactly(terms: Array, residuals: Residuals) -> Array:
    """Score terms (terms, rows) one by one, with the selected columns regressed out.

    This finds what bins blur: the small difference between two columns that are nearly alike.
    """
    r = residuals
    size = terms**2 @ r.curvature
    left = np.maximum(r.outside(terms) ** 2 @ r.curvature, MIN_LEFT * size) + 1e-20
    along = ((terms @ r.gradient.T) ** 2).sum(axis=1)
    return excess(along / (left * (1 + RIDGE_ROWS / terms.shape[1])), len(r.gradient))


def score_difference(a: Array, b: Array, residuals: Residuals) -> float:
    """Score what is left of one term once another is regressed out, however little that is."""
    weight, present = residuals.curvature.astype(float), a * b != 0  # a term is zero in a gap
    mean = partial(np.average, weights=weight * present + 1e-30)
    a, b = ((term - mean(term)) * present for term in (a, b))
    left = b - a * (a * b @ weight) / (a**2 @ weight + 1e-30)
    left /= np.abs(left).max() + 1e-30
    return float(score_exactly(left[None].astype(np.float32), residuals)[0])


def score_by_fitting(terms: Array, problem: Problem, margin: Array) -> Array:
    """Score terms (terms, rows) one by one, by fitting each a slope on top of the margins.

    A score statistic expects a skewed term's few large values to cost much. They cost nothing
    once their rows are predicted with certainty, which only a fit can tell.
    """
    batches = np.array_split(terms, 1 + len(terms) * margin.size // BATCH_CELLS)
    ratios = thread_map(partial(_likelihood_ratios, problem, margin), batches)
    return excess(np.concatenate(ratios), len(margin))


def _likelihood_ratios(problem: Problem, margin: Array, terms: Array) -> Array:
    """Newton's method, for a slope and an intercept per term and output."""
    loss, weight = problem.loss, problem.folds.scored_weight.astype(np.float32)
    before = loss.pointwise(margin) @ weight
    dispersion = loss.dispersion(before / weight.sum())
    row_sum = partial(np.sum, axis=-1, keepdims=True)
    slope, best = np.float32(0), np.zeros(len(terms))
    for _ in range(MAX_NEWTON_STEPS):
        g, h = loss.derivatives(margin, weight)
        total = row_sum(h) + PENALTY
        centred = terms[:, None] - row_sum(h * terms[:, None]) / total
        step = -(row_sum(g * centred) + PENALTY * slope) / (row_sum(h * centred**2) + PENALTY)
        margin, slope = margin + step * centred - row_sum(g) / total, slope + step
        found = 2 * (before - loss.pointwise(margin) @ weight) / dispersion
        best, progress = np.maximum(best, found), found - best
        if progress.max(initial=0) <= MIN_PROGRESS * best.max(initial=0):
            break
    return best
