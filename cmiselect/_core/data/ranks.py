"""What the order of a column's values says about it, for many columns at once."""

import numpy as np

from cmiselect._core.data.matrix import Array, Runs, sort_dense

CONSTANT = 0
# A value is wild if it lies this many spans beyond the span of its column without the two tails.
FENCE, FENCE_TAIL = 3.0, 0.02


def positions(runs: Runs) -> Array:
    """Place each run of equal values on (0, 1) by order alone; NaN for missing values.

    The position is midway between the rank among rows and the rank among distinct values,
    so the rest of a column that is nearly all zeros still has half of the scale.
    """
    missing = np.isnan(runs.value)
    count = np.where(missing, 0, runs.count)
    position = np.where(missing, np.nan, 0.0)
    for mass in (count, np.minimum(count, 1)):
        total = np.maximum(runs.totals(mass), 1)
        position += (runs.below(mass) + mass / 2) / runs.spread(2 * total)
    return position


def bins_of(position: Array, n_bins: int) -> Array:
    """Bin positions, more finely in the tails. Missing values get bin ``n_bins``."""
    position = position.astype(np.float32)
    stretched = 0.5 * position + 0.5 * np.arccos(1 - 2 * position) / np.pi
    return np.fmin(np.minimum(stretched * n_bins, n_bins - 1), n_bins).astype(np.intp)


def fences(runs: Runs, position: Array) -> Array:
    """The finite bounds (2, columns) that wild values are clipped to; NaN if there are none."""
    central = np.isfinite(runs.value) & (np.abs(position - 0.5) <= 0.5 - FENCE_TAIL)
    values, largest = np.where(central, runs.value, np.nan), np.finfo(float).max
    low, high = (end.reduceat(values, runs.first[:-1]) for end in (np.fmin, np.fmax))
    with np.errstate(over="ignore"):
        reach = FENCE * (high - low)
        return np.clip([low - reach, high + reach], -largest, largest)


def fenced(values: Array) -> Array:
    """One column, with its wild values clipped."""
    runs = sort_dense([values])
    # Among few distinct values even the outermost have central positions, so count rows as well.
    below = runs.below(runs.count)
    outer = np.minimum(below + runs.count, len(values) - below)
    in_tail = outer < FENCE_TAIL * (len(values) - runs.count.max())
    return np.clip(values, *fences(runs, np.where(in_tail, np.nan, positions(runs))))


def signatures(runs: Runs) -> Array:
    """Hash each column's ranks, so that rising and falling copies agree; `CONSTANT` if it is."""
    key = runs.sums(np.random.default_rng(0).integers(1 << 62, size=runs.n_rows))
    missing = np.isnan(runs.value)
    seen = np.where(missing, 0, np.minimum(runs.count, 1))
    centred_rank = 2 * runs.below(seen) + 1 - runs.spread(runs.totals(seen))
    order = np.abs(runs.totals(key * centred_rank * seen))
    varies = runs.totals(np.minimum(runs.count, 1)) > 1
    return np.where(varies, order ^ runs.totals(key * missing), CONSTANT)
