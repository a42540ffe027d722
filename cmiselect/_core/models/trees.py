"""Boosted trees through xgboost's native interface, with all folds boosted in step."""

from typing import Any

import numpy as np
import xgboost

from cmiselect._core.coding import Coded
from cmiselect._core.folds import Folds
from cmiselect._core.losses import Loss
from cmiselect._core.matrix import Array
from cmiselect._core.models.base import Fitted
from cmiselect._core.threads import stop_if_abandoned, thread_map

PARAMETERS = {
    "max_depth": 6,
    "eta": 0.5,
    "gamma": 4.0,
    "lambda": 1.0,
    "min_child_weight": 1.0,
    "max_delta_step": 3.0,
    "max_cat_to_onehot": 8,
}
MAX_ROUNDS = 60
PATIENCE = 2
MIN_PROGRESS = 3e-3
# Up to this many rows x outputs, a call costs more than its work, so one booster grows the
# trees of every fold. Above it, each fold has its own booster and its own thread.
SHARED_BOOSTER_CELLS = 20_000


class Forest:
    """One booster whose outputs are grown from the gradients that it is handed."""

    def __init__(self, codes: Array, categorical: Array, n_outputs: int, **parameters: Any) -> None:
        types = ["c" if flag else "q" for flag in categorical]
        self.data = xgboost.DMatrix(codes, feature_types=types, enable_categorical=True, nthread=1)
        fixed = {"num_target": n_outputs, "base_score": 0.0, "nthread": 1}
        self.booster = xgboost.Booster(PARAMETERS | parameters | fixed, [self.data])
        self.rounds = 0

    def grow(self, gradient: Array, curvature: Array) -> Array:
        """Add a tree for each output, and return the trees' sums. All are (outputs, rows)."""
        stop_if_abandoned()
        self.booster.boost(self.data, self.rounds, grad=gradient.T, hess=curvature.T)
        self.rounds += 1
        sums = self.booster.predict(self.data, output_margin=True, validate_features=False)
        return sums.reshape(len(sums), -1).T

    def predict(self, codes: Array, rounds: int) -> Array:
        """The sums of the first trees for other rows: (outputs, rows)."""
        sums = self.booster.inplace_predict(
            codes, iteration_range=(0, rounds), predict_type="margin", validate_features=False
        )
        return sums.reshape(len(sums), -1).T

    def gains(self) -> Array:
        """The total gain of the splits on each column."""
        gains = np.zeros(self.data.num_col())
        for name, gain in self.booster.get_score(importance_type="total_gain").items():
            gains[int(name[1:])] = gain
        return gains


def stack_codes(coded: list[Coded]) -> Array:
    """The codes as xgboost wants them: (rows, columns)."""
    return np.stack([column.code for column in coded], axis=1)


def fit_trees(coded: list[Coded], loss: Loss, folds: Folds) -> Fitted[Coded]:
    """Boost until the pooled held-out loss stops falling."""
    weight = folds.train_weight[:, None]
    n_folds, n_outputs, n_rows = len(weight), loss.n_outputs, len(folds.weight)
    share = n_folds if n_rows * n_outputs <= SHARED_BOOSTER_CELLS else 1
    teams = [slice(fold, fold + share) for fold in range(0, n_folds, share)]
    codes, categorical = stack_codes(coded), np.array([column.categorical for column in coded])
    forests = thread_map(lambda _: Forest(codes, categorical, share * n_outputs), teams)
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

    best, best_round, history = folds.held_out(margins), 0, []
    least = mean_loss(best)
    for this_round in range(1, MAX_ROUNDS + 1):
        history.append(least)
        thread_map(grow, range(len(teams)))
        held_out = folds.held_out(margins)
        value = mean_loss(held_out)
        if value < least or this_round == 1:
            best, best_round, least = held_out, this_round, value
        if this_round >= PATIENCE and least > history[-PATIENCE] * (1 - MIN_PROGRESS):
            break

    def predict(coded: list[Coded], fold: int) -> Array:
        sums = forests[fold // share].predict(stack_codes(coded), best_round)
        return prior[fold] + sums.reshape(share, n_outputs, -1)[fold % share]

    return Fitted(best, predict)
