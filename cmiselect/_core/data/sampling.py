"""The sample that stands for a very tall table."""

import numpy as np

from cmiselect._core.data.dependence import Dependence
from cmiselect._core.data.folds import Folds
from cmiselect._core.data.matrix import Array

# Folds that use few rows, as short windows of time do, get this share of a sample among them.
FOLD_SHARE = 0.25
# A row is heavy if it has over this many times the mean weight.
HEAVY = 2
# A fold of up to this many rows is always kept whole.
MIN_FOLD_ROWS = 10


def inclusion_chances(
    size: int, strata: Array, folds: Folds, dependence: Dependence, seed: int
) -> Array:
    """Draw about ``size`` rows. Gives each one's chance of being drawn, and zero for the others.

    Each stratum is sampled up to a common cap, so that rare classes stay whole. A heavy row is
    drawn in proportion to its weight.
    """
    if len(strata) <= size:
        return np.ones(len(strata))
    mean = np.bincount(strata, folds.weight) / np.maximum(np.bincount(strata), 1)
    odds = np.maximum(folds.weight / (HEAVY * mean[strata]), 1)
    count = np.bincount(strata, odds)
    rising = np.sort(count)
    cap = np.max((size - np.cumsum(rising) + rising) / np.arange(len(count), 0, -1))
    chance = np.minimum(odds * (cap / np.maximum(count, 1))[strata], 1)
    chance = dependence.draw(chance, np.random.default_rng([seed, 0]))
    least = max(FOLD_SHARE * size / len(folds.train), MIN_FOLD_ROWS)
    for mask in (*folds.train, *folds.test):
        if np.count_nonzero(mask) <= least or not chance[mask].any():
            chance[mask] = 1
    return chance
