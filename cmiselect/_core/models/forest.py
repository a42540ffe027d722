"""xgboost through its native interface: coded columns and gradients in, sums of trees out."""

from typing import Any

import numpy as np
import xgboost

from cmiselect._core.data.coding import MAX_LEVELS, Coded
from cmiselect._core.data.matrix import Array
from cmiselect._core.losses import Loss
from cmiselect._core.runtime.threads import stop_if_abandoned

# Categories of this many levels or more are split into sets. By default, xgboost 3.5 would split
# off one level at a time.
SET_SPLITS = {"max_cat_to_onehot": 4}
PARAMETERS = SET_SPLITS | {
    "max_cat_threshold": MAX_LEVELS,  # a split may send any number of levels each way
    "eta": 0.5,  # a few large steps pick as well as many small ones, and the blend rescales them
    "gamma": 4.0,  # a split must be as strong as two standard errors
    "max_delta_step": 3.0,  # Newton's step overshoots for a rare class
}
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
    bins = xgboost.QuantileDMatrix(every_code, **options)
    return xgboost.QuantileDMatrix(codes, ref=bins, **options)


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
    data: xgboost.DMatrix, loss: Loss, weight: Array, start: Array, rounds: int, depth: int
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
