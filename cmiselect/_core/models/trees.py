"""Boosted trees through xgboost's native interface, with all folds boosted in step."""

from typing import Any

import numpy as np
import xgboost

from cmiselect._core.coding import MAX_LEVELS, Coded
from cmiselect._core.folds import Folds
from cmiselect._core.losses import Loss
from cmiselect._core.matrix import Array
from cmiselect._core.models.base import Fitted
from cmiselect._core.threads import stop_if_abandoned, thread_map

PARAMETERS = {
    "eta": 0.5,  # a few large steps pick as well as many small ones, and the blend rescales them
    "gamma": 4.0,  # a split must be as strong as two standard errors
    "max_delta_step": 3.0,  # Newton's step overshoots for a rare class
    "max_cat_threshold": MAX_LEVELS,  # a split may send any number of levels each way
}
# Shallower trees miss deep interactions, and deeper ones cost time without picking better.
DEPTH, MAX_ROUNDS = 6, 60
# Boosting stops when a round gains less than this share of the loss that is left, or of all that
# was gained. The share falls with the root of the number of rows, as the estimate's error does.
MIN_PROGRESS, AT_ROWS = 0.03, 4000
# Up to this many rows x outputs, a call costs more than its work, so one booster grows the
# trees of every fold. Above it, each fold has its own booster and its own thread.
SHARED_BOOSTER_CELLS = 20_000
# xgboost sorts each column to find its bins. From this many cells on, it is quicker to show it a
# short table of all the codes first.
SORTED_CELLS = 50_000


def quantised(codes: Array, categorical: Array, shared: bool = False) -> xgboost.DMatrix:
    """Codes (rows, columns) in xgboost's own form, for one thread unless they are ``shared``."""
    types = ["c" if flag else "q" for flag in categorical]
    options: dict[str, Any] = {"feature_types": types, "enable_categorical": True, "nthread": 1}
    if codes.size < SORTED_CELLS and not shared:
        return xgboost.DMatrix(codes, **options)
    last = np.fmax.reduce(codes, axis=0, initial=0)
    every_code = np.minimum(np.arange(last.max() + 1)[:, None], last)
    return xgboost.QuantileDMatrix(
        codes, ref=xgboost.QuantileDMatrix(every_code, **options), **options
    )


class Forest:
    """One booster whose outputs are grown from the gradients that it is handed.

    xgboost caches its training predictions per thread, and that cache goes wrong if a booster
    changes threads. So a forest that is ``roaming`` adds up its trees itself.
    """

    def __init__(
        self, data: xgboost.DMatrix, n_outputs: int, depth: int, roaming: bool = False
    ) -> None:
        shape = {"max_depth": depth, "num_target": n_outputs, "base_score": 0.0, "nthread": 1}
        self.data, self.booster = data, xgboost.Booster(PARAMETERS | shape, [data])
        self.roaming, self.rounds = roaming, 0
        self.sums = np.zeros((n_outputs, data.num_row()), np.float32)

    def grow(self, gradient: Array, curvature: Array) -> Array:
        """Add a tree for each output, and return the trees' sums. All are (outputs, rows)."""
        stop_if_abandoned()
        self.booster.boost(self.data, self.rounds, grad=gradient.T, hess=curvature.T)
        span = (self.rounds, self.rounds + 1) if self.roaming else (0, 0)
        found = self.booster.predict(
            self.data, output_margin=True, validate_features=False, iteration_range=span
        )
        found = found.reshape(len(found), -1).T
        self.sums, self.rounds = self.sums + found if self.roaming else found, self.rounds + 1
        return self.sums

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
        margin = start + forest.grow(*loss.derivatives(margin, scale))
    gains = np.zeros(data.num_col())
    for name, gain in forest.booster.get_score(importance_type="total_gain").items():
        gains[int(name[1:])] = gain
    return gains


def fit_trees(coded: list[Coded], loss: Loss, folds: Folds) -> Fitted[Coded]:
    """Boost until the pooled held-out loss stops falling."""
    weight = folds.train_weight[:, None]
    n_folds, n_outputs, n_rows = len(weight), loss.n_outputs, len(folds.weight)
    share = n_folds if n_rows * n_outputs <= SHARED_BOOSTER_CELLS else 1
    teams = [slice(fold, fold + share) for fold in range(0, n_folds, share)]
    data = tree_input(coded, shared=len(teams) > 1)
    forests = [Forest(data, share * n_outputs, DEPTH, len(teams) > 1) for _ in teams]
    prior = loss.prior(folds.train_weight).astype(np.float32)
    margins, scored = np.repeat(prior, n_rows, axis=2), loss.take(folds.slots[0])

    def mean_loss(held_out: Array) -> float:
        return float(scored.pointwise(held_out) @ folds.slot_weight / folds.slot_weight.sum())

    def grow(i: int) -> None:
        team = teams[i]
        scale = weight[team] / np.float32(loss.dispersion(least))
        gradient, curvature = loss.derivatives(margins[team], scale)
        sums = forests[i].grow(gradient.reshape(-1, n_rows), curvature.reshape(-1, n_rows))
        np.add(prior[team], sums.reshape(gradient.shape), out=margins[team])

    best, best_round = folds.held_out(margins), 0
    least = at_start = mean_loss(best)
    for this_round in range(1, MAX_ROUNDS + 1):
        thread_map(grow, range(len(teams)))
        held_out = folds.held_out(margins)
        progress = least - mean_loss(held_out)
        if progress > 0 or this_round == 1:
            best, best_round, least = held_out, this_round, least - progress
        enough = (
            MIN_PROGRESS * np.sqrt(AT_ROWS / max(n_rows, AT_ROWS)) * min(least, at_start - least)
        )
        if this_round > 1 and progress <= max(enough, 0):
            break

    def predict(coded: list[Coded], fold: int) -> Array:
        sums = forests[fold // share].predict(stack_codes(coded), best_round)
        return prior[fold] + sums.reshape(share, n_outputs, -1)[fold % share]

    return Fitted(best, predict)
