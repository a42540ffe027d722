"""Scales for numeric columns that survive ties, outliers and codes, for many columns at once."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from cmiselect._core.data.matrix import Array, Runs

CONSTANT = 0
# Tukey's fences lie `FENCE` ranges beyond the central values, which lack a tail of `FENCE_TAIL`
# at each end.
FENCE, FENCE_TAIL = 3.0, 0.02
# An outlier that fills this share of the rows is a code, such as -9999.
CODE_SHARE = 0.01
# A linear term spans at most this many units, so that a rare value still feels the ridge.
MAX_SPAN = 16
# A column with heavier tails than this has its normal scores as its trend.
TAME_KURTOSIS = 8.0


@dataclass(frozen=True)
class Scales:
    """Each run of equal values on three scales. Missing values and codes are zero on the last two.

    The position is midway between the rank among rows and the rank among distinct values, so the
    rest of a column that is nearly all zeros still has half of the scale.
    """

    position: Array  # on (0, 1); NaN for missing values
    linear: Array  # the standardised value, with outliers clipped
    trend: Array  # the same, or normal scores where the tails are heavy
    share: Array  # of the rows that have an ordinary value; zero for missing values and codes

    @classmethod
    def of(cls, runs: Runs) -> Scales:
        count = np.where(np.isnan(runs.value), 0, runs.count)
        seen = np.minimum(count, 1)
        n_values = runs.spread(np.maximum(runs.totals(seen), 1))
        rank = runs.below(seen)
        position = (rank + 0.5) / (2 * n_values) + _mid_ranks(runs, count) / 2
        position[np.isnan(runs.value)] = np.nan

        frequent = count > max(CODE_SHARE * runs.n_rows, 2)
        if frequent.any():
            inner = np.minimum(rank, n_values - 1 - rank) > FENCE_TAIL * n_values
            low, high = _fences(runs, inner & (n_values > 4))
            count = np.where(frequent & ((runs.value < low) | (runs.value > high)), 0, count)
        share = count / runs.spread(np.maximum(runs.totals(count), 1))

        low, high = _fences(runs, (np.abs(position - 0.5) <= 0.5 - FENCE_TAIL) & (count > 0))
        size = np.maximum(np.maximum(-low, high), np.finfo(float).smallest_subnormal)
        unit = np.where((n_values > 2) & (high > low), np.clip(runs.value, low, high) / size, rank)
        linear = standardise(runs, unit, share)
        squares = linear * linear
        heavy = runs.spread(runs.totals(squares * squares * share) > TAME_KURTOSIS) & (n_values > 2)
        span = np.maximum.reduceat(linear, runs.first[:-1])
        span -= np.minimum.reduceat(linear, runs.first[:-1])
        span = runs.spread(span)
        widest: Array = np.where(n_values > 2, MAX_SPAN, 2)
        trend = linear = linear / (span / widest).clip(min=1)
        if heavy.any():
            scores = np.zeros(len(heavy))
            scores[heavy] = ndtri(position[heavy])
            trend = np.where(heavy, standardise(runs, scores, share), linear)
        return cls(position, linear, trend, share)


def standardise(runs: Runs, values: Array, share: Array) -> Array:
    """Give each column's values a mean of zero and a variance of one, or make them zero."""
    counted = share > 0
    values = np.where(counted, values, 0)
    values = (values - runs.spread(runs.totals(values * share))) * counted
    spread = np.sqrt(runs.totals(values * values * share))
    return values * runs.spread((spread > 1e-14) / np.maximum(spread, 1e-14))


def stretched(position: Array) -> Array:
    """Positions on a scale from 0 to 1 that gives the tails more room."""
    position = position.astype(np.float32)
    return 0.5 * position + 0.5 * np.arccos(1 - 2 * position) / np.pi


def bins_of(position: Array, n_bins: int) -> Array:
    """Bin positions, more finely in the tails. Missing values get bin ``n_bins``."""
    place = (stretched(position) * n_bins).clip(max=n_bins - 1)
    return np.fmin(place, n_bins).astype(np.intp)


def signatures(runs: Runs) -> Array:
    """Hash each column's ranks, so that rising and falling copies agree; `CONSTANT` if it is."""
    key = runs.sums(np.random.default_rng(0).integers(1 << 62, size=runs.n_rows))
    missing = np.isnan(runs.value)
    seen = np.where(missing, 0, np.minimum(runs.count, 1))
    centred_rank = 2 * runs.below(seen) + 1 - runs.spread(runs.totals(seen))
    order = np.abs(runs.totals(key * centred_rank * seen))
    varies = runs.totals(np.minimum(runs.count, 1)) > 1
    return np.where(varies, order ^ runs.totals(key * missing), CONSTANT)


def _mid_ranks(runs: Runs, count: Array) -> Array:
    return (runs.below(count) + count / 2) / runs.spread(np.maximum(runs.totals(count), 1))


def _fences(runs: Runs, central: Array) -> tuple[Array, Array]:
    """For each run, its column's finite fences around some central runs; NaN if there are none."""
    values, largest = np.where(central & np.isfinite(runs.value), runs.value, np.nan), 1e308
    low, high = (end.reduceat(values, runs.first[:-1]) for end in (np.fmin, np.fmax))
    with np.errstate(over="ignore"):
        reach = FENCE * (high - low)
        low, high = np.clip([low - reach, high + reach], -largest, largest)
    return runs.spread(low), runs.spread(high)
