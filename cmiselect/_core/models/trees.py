"""Boosted trees through xgboost's native interface, with several folds boosted in step."""

import math
from functools import partial
from typing import Any

import numpy as np
import xgboost

from cmiselect._core.coding import MAX_LEVELS, Coded
from cmiselect._core.folds import Folds
from cmiselect._core.losses import Loss
from cmiselect._core.matrix import Array
from cmiselect._core.models.base import Fitted
from cmiselect._core.threads import stop_if_abandoned, thread_map

# Categories of this many levels or more are split into sets. By default, xgboost 3.5 would split
# off one level at a time.
SET_SPLITS = {"max_cat_to_onehot": 4}
PARAMETERS = SET_SPLITS | {
    "max_cat_threshold": MAX_LEVELS,  # a split may send any number of levels each way
    "eta": 0.5,  # a few large steps pick as well as many small ones, and the blend rescales them
    "gamma": 4.0,  # a split must be as strong as two standard errors
    "max_delta_step": 3.0,  # Newton's step overshoots for a rare class
}
# Shallower trees miss deep interactions, and deeper ones cost time without picking better.
DEPTH, MAX_ROUNDS = 6, 60
# Boosting stops when a round gains less than this share of the loss that is left, or of all that
# was gained. The share falls with the root of the number of rows, as the estimate's error does.
MIN_PROGRESS, AT_ROWS = 0.03, 4000
# Up to this many rows x outputs, a call costs more than its work, so one booster grows the
# trees of every fold. Above it, the folds form this many teams, each with a booster and a thread.
# More teams would each have too few held-out rows to tell when to stop.
SHARED_BOOSTER_CELLS, TEAMS = 20_000, 5
# xgboost sorts each column to find its bins. From this many cells on, it is quicker to show it a
# short table of all the codes first.
SORTED_CELLS = 50_000
# Splits on sets of levels are slow. With this few levels, two thresholds do as well.
ORDERED_LEVELS = 3


def quantised(codes: Array, categorical: Array, shared: bool = False) -> xgboost.DMatrix:
    """Codes (rows, columns) in xgboost's own form, for one thread unless they are ``shared``."""
    last = np.fmax.reduce(codes, axis=0, initial=0)
    types = ["c" if flag else "q" for flag in categorical & (last >= ORDERED_LEVELS)]
    options: dict[str, Any] = {"feature_types": types, "enable_categorical": True, "nthread": 1}
    if codes.size < SORTED_CELLS and not shared:
        return xgboost.DMatrix(codes, **options)
    every_code = np.minimum(np.arange(last.max() + 1)[:, None], last)
    return xgboost.QuantileDMatrix(
        codes, ref=xgboost.QuantileDMatrix(every_code, **options), **options
    )


class Forest:
    """One booster whose outputs are grown from the gradients that it is handed.

    All its trees must grow on one thread, as xgboost caches its training predictions per thread.
    """

    def __init__(self, data: xgboost.DMatrix, n_outputs: int, depth: int) -> None:
        shape = {"max_depth": depth, "num_target": n_outputs, "base_score": 0.0, "nthread": 1}
        self.booster, self.rounds = xgboost.Booster(PARAMETERS | shape, [data]), 0

    def grow(self, data: xgboost.DMatrix, gradient: Array, curvature: Array) -> Array:
        """Add a tree for each output, and return the trees' sums. All are (outputs, rows)."""
        stop_if_abandoned()
        self.booster.boost(data, self.rounds, grad=gradient.T, hess=curvature.T)
        self.rounds += 1
        sums = self.booster.predict(data, output_margin=True, validate_features=False)
        return sums.reshape(len(sums), -1).T

    def predict(self, codes: Array, rounds: int) -> Array:
        """The sums of the first trees for other rows: (outputs, rows)."""
        sums = self.booster.inplace_predict(
            codes, iteration_range=(0, rounds), predict_type="margin", validate_features=False
        )
        return sums.reshape(len(sums), -1).T


def stack_codes(coded: list[Coded]) -> Array:
    """The codes as xgboost wants them: (rows, columns)."""
    return np.stack([column.code for column in coded], axis=1)


def tree_input(
    coded: list[Coded], rows: slice = slice(None), shared: bool = False
) -> xgboost.DMatrix:
    """Coded columns, ready for a forest."""
    categorical = np.array([column.categorical for column in coded])
    return quantised(stack_codes(coded)[rows], categorical, shared)


def split_gains(
    data: xgboost.DMatrix,
    loss: Loss,
    weight: Array,
    start: Array,
    rounds: int,
    depth: int,
) -> Array:
    """The gain of each column in a few rounds of boosting on all rows, from margins ``start``."""
    forest, margin = Forest(data, loss.n_outputs, depth), start
    for _ in range(rounds):
        dispersion = loss.dispersion(np.average(loss.pointwise(margin), weights=weight))
        scale = (weight / dispersion).astype(np.float32)
        margin = start + forest.grow(data, *loss.derivatives(margin, scale))
    gains = np.zeros(data.num_col())
    for name, gain in forest.booster.get_score(importance_type="total_gain").items():
        gains[int(name[1:])] = gain
    return gains


def fit_trees(coded: list[Coded], loss: Loss, folds: Folds) -> Fitted[Coded]:
    """Fit each fold's trees."""
    n_folds, n_rows = folds.train.shape
    if n_rows * loss.n_outputs <= SHARED_BOOSTER_CELLS:
        return _boost(tree_input(coded), loss, folds)
    size, data = math.ceil(n_folds / TEAMS), tree_input(coded, shared=True)
    teams = [folds.only(slice(first, first + size)) for first in range(0, n_folds, size)]
    fitted = thread_map(partial(_boost, data, loss), teams)
    held_out = np.empty((loss.n_outputs, len(folds.slot_weight)), np.float32)
    for i, team in enumerate(fitted):
        held_out[:, folds.slots[1] // size == i] = team.held_out
    return Fitted(held_out, lambda coded, fold: fitted[fold // size].predict(coded, fold % size))


def _boost(data: xgboost.DMatrix, loss: Loss, folds: Folds) -> Fitted[Coded]:
    """Boost some folds in step, until their pooled held-out loss stops falling."""
    n_folds, n_rows = folds.train.shape
    forest = Forest(data, n_folds * loss.n_outputs, DEPTH)
    prior, scored = loss.prior(folds.train_weight).astype(np.float32), loss.take(folds.slots[0])
    share = folds.slot_weight / (folds.slot_weight.sum() or 1)
    margins = np.repeat(prior, n_rows, axis=2)
    best, best_round = folds.held_out(margins), 0
    least = at_start = float(scored.pointwise(best) @ share)
    enough = MIN_PROGRESS * np.sqrt(AT_ROWS / max(n_rows, AT_ROWS))
    for this_round in range(1, MAX_ROUNDS + 1):
        scale = folds.train_weight[:, None] / np.float32(loss.dispersion(least))
        derivatives = (part.reshape(-1, n_rows) for part in loss.derivatives(margins, scale))
        np.add(prior, forest.grow(data, *derivatives).reshape(margins.shape), out=margins)
        held_out = folds.held_out(margins)
        progress = least - float(scored.pointwise(held_out) @ share)
        if progress > 0 or this_round == 1:
            best, best_round, least = held_out, this_round, least - progress
        if this_round > 1 and progress <= max(enough * min(least, at_start - least), 0):
            break

    def predict(coded: list[Coded], fold: int) -> Array:
        sums = forest.predict(stack_codes(coded), best_round)
        return prior[fold] + sums.reshape(n_folds, loss.n_outputs, -1)[fold]

    return Fitted(best, predict)
