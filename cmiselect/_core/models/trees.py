"""The blend's trees, with several folds boosted in step."""

import math
from functools import partial

import numpy as np
import xgboost

from cmiselect._core.data.coding import Coded
from cmiselect._core.data.folds import Folds
from cmiselect._core.data.matrix import Array
from cmiselect._core.losses import Loss
from cmiselect._core.models.base import Fitted
from cmiselect._core.models.forest import Forest, stack_codes, tree_input
from cmiselect._core.runtime.threads import thread_map

# Shallower trees miss deep interactions, and deeper ones cost time without picking better.
DEPTH, MAX_ROUNDS = 6, 60
# Boosting stops when a round gains less than this share of the loss that is left, or of all that
# was gained. The share falls with the root of the number of rows, as the estimate's error does.
MIN_PROGRESS, AT_ROWS = 0.03, 4000
# Up to this many rows x outputs, a call costs more than its work, so one booster grows the
# trees of every fold. Above it, the folds form this many teams, each with a booster and a thread.
# More teams would each have too few held-out rows to tell when to stop.
SHARED_BOOSTER_CELLS, TEAMS = 20_000, 5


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
