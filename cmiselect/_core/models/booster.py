"""Gradient-boosted trees by xgboost's native interface, with several folds boosted in step."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import xgboost

from cmiselect._core.data.coding import TREE_LEVELS, Coded
from cmiselect._core.data.folds import Folds
from cmiselect._core.data.matrix import Array
from cmiselect._core.labels.base import Label
from cmiselect._core.runtime.threads import stop_if_abandoned

# Categories of this many levels or more are split into sets. By default, xgboost 3.5 would split
# off one level at a time.
SET_SPLITS = {"max_cat_to_onehot": 4}
PARAMETERS = SET_SPLITS | {
    "max_cat_threshold": TREE_LEVELS,  # a split may send any number of levels each way
    "max_depth": 6,
    "eta": 0.5,  # a few large steps pick as well as many small ones, and stacking rescales them
    "gamma": 4.0,  # a split must be as strong as two standard errors
    "max_delta_step": 3.0,  # Newton's step overshoots for a rare class
    "base_score": 0.0,
    "nthread": 1,
}
MAX_ROUNDS = 60
# Boosting stops when a round gains less than this share of the loss that is left, or of all that
# was gained.
MIN_PROGRESS = 0.03
# Between these numbers of rows, the share falls with their root, as the error does.
AT_ROWS = 4000, 40_000
# Up to this many rows x outputs, a call costs more than its work, so one booster grows the trees
# of every fold.
SHARED_BOOSTER_CELLS = 20_000
# The most boosters among which the folds of a larger table are divided.
BATCHES = 5


class Boosted(NamedTuple):
    """The sums of the trees (folds, outputs, rows), and the booster that grew them."""

    change: Array
    booster: xgboost.Booster


def quantised(codes: Array, categorical: Array) -> xgboost.DMatrix:
    """Codes (columns, rows) in xgboost's own form.

    xgboost would sort each column to find its bins, so it is shown a short table of all the codes.
    """
    last = np.fmax.reduce(codes, axis=1, initial=0)
    options: dict[str, Any] = {"nthread": 1}
    if (sets := categorical & (last + 1 >= SET_SPLITS["max_cat_to_onehot"])).any():
        options |= {"feature_types": np.where(sets, "c", "q").tolist(), "enable_categorical": True}
    if codes.size < 50_000:
        return xgboost.DMatrix(codes.T, **options)
    bins = xgboost.QuantileDMatrix(np.minimum(np.arange(last.max() + 1)[:, None], last), **options)
    return xgboost.QuantileDMatrix(codes.T, ref=bins, **options)


def tree_input(coded: list[Coded]) -> xgboost.DMatrix:
    """Coded columns, ready for a booster."""
    categorical = np.array([column.levels is not None for column in coded])
    return quantised(np.array([column.code for column in coded]), categorical)


def boosting_jobs(
    data: xgboost.DMatrix, label: Label, folds: Folds, start: Array
) -> list[Callable[[], Boosted]]:
    """Jobs that boost consecutive batches of the folds from margins (folds, outputs, rows)."""
    n_folds = len(start)
    if start[0].size <= SHARED_BOOSTER_CELLS or not isinstance(data, xgboost.QuantileDMatrix):
        return [partial(_boost, data, label, folds, start)]
    size = math.ceil(n_folds / BATCHES)
    batches = [slice(first, first + size) for first in range(0, n_folds, size)]
    return [partial(_boost, data, label, folds.only(batch), start[batch]) for batch in batches]


def joined(batches: list[Boosted]) -> Array:
    """The sums of all folds' trees."""
    return np.concatenate([batch.change for batch in batches])


def _boost(data: xgboost.DMatrix, label: Label, folds: Folds, start: Array) -> Boosted:
    """Boost some folds in step, until their pooled held-out loss stops falling."""
    weight, scored, n_rows = folds.train_weight, label.take(folds.slots[0]), start.shape[2]

    def held_out_loss(margins: Array) -> float:
        losses = scored.pointwise(folds.held_out(margins), folds.slot_weight)
        return float(losses @ folds.slot_weight / folds.n_scored)

    booster = _new_booster(data, len(start) * label.n_outputs)
    margins, best = start, None
    least, at_prior = held_out_loss(start), held_out_loss(label.prior(weight).astype(np.float32))
    enough = MIN_PROGRESS * np.sqrt(AT_ROWS[0] / np.clip(n_rows, *AT_ROWS))
    for this_round in range(MAX_ROUNDS):
        derivatives = label.derivatives(margins, weight / np.float32(label.dispersion(least)))
        change = _grow(booster, data, this_round, *derivatives).reshape(start.shape)
        margins = start + change
        progress = least - held_out_loss(margins)
        if progress > 0 or best is None:
            best, least = change, least - progress
        if progress <= max(enough * min(least, at_prior - least), 0):
            break
    assert best is not None
    return Boosted(best, booster)


def _new_booster(data: xgboost.DMatrix, n_outputs: int) -> xgboost.Booster:
    """A booster that must stay on one thread, as xgboost caches its predictions per thread."""
    return xgboost.Booster(PARAMETERS | {"num_target": n_outputs}, [data])


def _grow(
    booster: xgboost.Booster, data: xgboost.DMatrix, number: int, gradient: Array, curvature: Array
) -> Array:
    """Add a tree for each output, and return the trees' sums. All are (outputs, rows)."""
    stop_if_abandoned()
    grad, hess = (part.reshape(-1, part.shape[-1]).T for part in (gradient, curvature))
    booster.boost(data, number, grad=grad, hess=hess)
    sums = booster.predict(data, output_margin=True, validate_features=False)
    return np.ascontiguousarray(sums.reshape(len(sums), -1).T)


def importance(booster: xgboost.Booster) -> Array:
    """Each column's total gain over all splits."""
    gains = np.zeros(booster.num_features())
    for name, gain in booster.get_score(importance_type="total_gain").items():
        gains[int(name[1:])] = gain
    return gains
