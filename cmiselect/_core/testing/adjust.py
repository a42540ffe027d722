"""Remove from functions of a candidate all that the given columns can predict of them."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from cmiselect._core.losses import Gaussian
from cmiselect._core.matrix import Array
from cmiselect._core.models.blend import Blend
from cmiselect._core.problem import Columns, Problem
from cmiselect._core.crossfit import predict_slots
from cmiselect._core.screen.residuals import context_columns, main_directions, orthonormal

# Rows on each side, in order of the predicted candidate, that count as a row's neighbours.
NEIGHBOURS = 12
# Neighbours' values are subtracted only where this much of a candidate is predictable.
NEAR_COPY_R2 = 0.5
ROWS_PER_CONTROL = 8
# Trees predict the members of a block up to this size; larger blocks get linear predictions.
SMALL_BLOCK = 2
N_WAVES = 6


class Adjuster:
    """Predicts each new column from the given ones, and adjusts for both."""

    def __init__(self, problem: Problem, given: Columns, new: Columns, weight: Array) -> None:
        self.weight = weight
        n_units = problem.n_rows if problem.units is None else len(np.unique(problem.units))
        self.unit_size = round(problem.n_rows / n_units)
        shuffle = np.random.default_rng(problem.seed).permutation(problem.n_rows)
        self.orders = dict.fromkeys(new, shuffle)
        self.near_copies: list[int] = []
        controls, fine = [], []
        for j in new if given else ():
            target = _summary(problem, j)
            predicted = _predict(problem, given, target, linear=len(new) > SMALL_BLOCK)
            order = self.orders[j] = shuffle[np.argsort(predicted[shuffle], kind="stable")]
            scored = problem.folds.scored_weight
            r2 = 1 - (target - predicted) ** 2 @ scored / (target**2 @ scored + 1e-30)
            if r2 > NEAR_COPY_R2:
                self.near_copies.append(j)
            if r2 > 0.01:
                controls.append(predicted[None])
                fine.append(_waves(predicted))
        coded = [problem.coded(j) for j in given]
        controls += [column.linear for column in coded]
        controls += fine
        controls += [problem.coded(j).curves[:2] for j in context_columns(given)]
        limit = max(min(problem.n_rows // ROWS_PER_CONTROL, 400), len(given) + 1)
        self.controls = orthonormal([np.vstack(controls)[:limit]] if controls else [], weight)

    def adjust(self, terms: Array, j: int | None = None) -> Array:
        """The residuals of terms (terms, rows), which are functions of new column ``j``."""
        size = terms**2 @ self.weight
        for _ in range(2):  # the second pass removes what the ridge and rounding left
            terms = terms - ((terms * self.weight) @ self.controls.T) @ self.controls
        if j in self.near_copies:
            order, span = self.orders[j], 2 * NEIGHBOURS * self.unit_size
            ordered = terms[:, order]
            around = uniform_filter1d(ordered, span + 1, axis=1, mode="mirror")
            terms[:, order] = (ordered - around) * (span + 1) / span
        return terms * (terms**2 @ self.weight > 1e-9 * size)[:, None]

    def stand_ins(self, j: int, distance: int) -> Array:
        """For each row, another whose value of column ``j`` it could as well have had."""
        order = self.orders[j]
        position = np.arange(len(order)) + distance * self.unit_size
        outside = (position < 0) | (position >= len(order))
        position[outside] -= 2 * distance * self.unit_size
        other = np.empty_like(order)
        other[order] = order[position % len(order)]
        return other


def _summary(problem: Problem, j: int) -> Array:
    """One standardised number per row for a column: for a category, its level's mean label."""
    coded = problem.coded(j)
    values = coded.linear[0] if coded.linear[0].any() else coded.linear[-1]
    if coded.categorical:
        level, target = coded.code.astype(int), problem.loss.target
        label = main_directions(target - target.mean(axis=1, keepdims=True))[-1]
        values = (np.bincount(level, label) / (np.bincount(level) + 1))[level]
    return Gaussian.of(values).target[0]


def _predict(problem: Problem, given: Columns, target: Array, linear: bool) -> Array:
    sample, model = problem.sample, Blend(linear)
    fitted = model.fit(sample, Gaussian(problem.at_sample(target), 1), sample.distinct(given))
    held_out = fitted.held_out
    if sample is not problem:
        values = [problem.matrix.column(j) for j in sample.distinct(given)]
        held_out = predict_slots(fitted, problem.folds, values)
    return problem.folds.per_row(held_out)[0].astype(np.float32)


def _waves(values: Array) -> Array:
    position = np.searchsorted(np.sort(values), values).astype(np.float32) / len(values)
    return np.cos(np.pi * np.arange(1, N_WAVES + 1, dtype=np.float32)[:, None] * position)
