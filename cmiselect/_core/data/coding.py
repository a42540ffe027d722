"""How one column looks to the models: as bin codes, as linear terms and as curves."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.special import ndtri

from cmiselect._core.data.matrix import Array, sort_dense
from cmiselect._core.data.ranks import bins_of, fences, positions

# Trees and the screen tell this many levels apart. Smooth models, whose cost grows with the cube
# of their terms, get flags for that many of the commonest.
MAX_LEVELS, MAX_FLAGS = 4096, 255
# In a category with more levels than this, those with fewer rows than that are pooled.
MANY_LEVELS, RARE_LEVEL_ROWS = 32, 5
# Curves are looked up at this many points of a column's range: too fine a grid to matter.
KNOTS = 2048
# A number's curves are its square, capped at this many standard deviations, and some waves.
N_CURVES, MAX_SCORE = 7, 4
# A linear term spans at most this many units, so that a rare value still feels the ridge.
MAX_SPAN = 16
# A category enters interactions through the flags of this many of its commonest levels.
LEADING_LEVELS = 4
# A column with heavier tails than this enters products through its ranks.
TAME_KURTOSIS = 8.0


def pool_levels(codes: Array) -> Array:
    """Number a category's levels by falling count, with gaps as a level and rare ones pooled.

    The result does not depend on how the levels were spelled or coded.
    """
    level = np.nan_to_num(codes + 1).astype(np.intp)
    count = np.bincount(level)
    seen = np.full(len(count), len(level))
    np.minimum.at(seen, level, np.arange(len(level)))
    rank = np.argsort(np.lexsort((seen, -count)))
    if np.count_nonzero(count) > MANY_LEVELS:
        rank = np.minimum(rank, min(int(np.sum(count >= RARE_LEVEL_ROWS)), MAX_LEVELS - 1))
    return rank[level].astype(np.uint16)


class Coded(Protocol):
    """One column at some rows. Every array is float32, with rows along its last axis."""

    categorical: bool
    tame: bool  # whether its linear terms have light tails

    @property
    def code(self) -> Array:
        """The bin or the level; NaN if missing."""

    @property
    def linear(self) -> Array:
        """The value and a flag for gaps, or a flag for each level."""

    @property
    def curves(self) -> Array:
        """Smooth functions of the value, slowest first."""

    @property
    def trend(self) -> Array:
        """The value, on a scale where products of columns are well behaved."""

    @property
    def leading(self) -> Array:
        """The few functions that stand for the column in interactions."""


@dataclass
class CodedCategory:
    """A `Coded` category, whose levels were numbered by `pool_levels`."""

    share: Array  # of each level
    code: Array
    categorical = tame = True

    @property
    def linear(self) -> Array:
        return self._flags(min(len(self.share), MAX_FLAGS))

    @property
    def curves(self) -> Array:
        return self._flags(0)

    @property
    def trend(self) -> Array:
        return 2 * self._flags(1)[0]

    @property
    def leading(self) -> Array:
        return self._flags(min(len(self.share) - 1, LEADING_LEVELS))

    def _flags(self, count: int) -> Array:
        return (self.code == np.arange(count, dtype=np.float32)[:, None]) - self.share[:count, None]


@dataclass
class CodedNumber:
    """A `Coded` number. All but its linear terms are looked up when needed, to save memory."""

    coder: "NumberCoder"
    knot: Array
    linear: Array
    tame: bool
    categorical = False

    @property
    def code(self) -> Array:
        return self.coder.table[0].take(self.knot)

    @property
    def curves(self) -> Array:
        return self.coder.table[2:].take(self.knot, axis=1)

    @property
    def trend(self) -> Array:
        return self.linear[0] if self.tame else self.coder.table[1].take(self.knot)

    @property
    def leading(self) -> Array:
        return np.vstack(
            [self.trend, self.coder.table[2:3].take(self.knot, axis=1), self.linear[1:]]
        )


class CategoryCoder:
    """Codes a column whose levels were numbered by `pool_levels`."""

    def __init__(self, values: Array) -> None:
        self.share = (np.bincount(values.astype(int)) / len(values)).astype(np.float32)

    def __call__(self, values: Array) -> Coded:
        return CodedCategory(self.share, values.astype(np.float32))


class NumberCoder:
    """Codes a numeric column. Only the linear term depends on more than the values' order."""

    def __init__(self, values: Array, n_bins: int) -> None:
        runs = sort_dense([np.zeros(1) if np.isnan(values).all() else values])
        present = slice(runs.stop[0])
        position = positions(runs)
        bounds = fences(runs, position)[:, 0]
        value, position, count = runs.value[present], position[present], runs.count[present]
        self.gap_share = 1 - count.sum() / runs.n_rows
        self._fit_scale(value, count, bounds)

        first = np.flatnonzero(np.diff(np.floor(position * KNOTS), prepend=-1))
        self.knots = value[first]
        self._position = position[first]
        self._share = np.add.reduceat(count, first) / count.sum()
        self._n_bins = n_bins if len(value) > n_bins else None  # None: a bin for each value
        self._trend = self._linear(self.knots)
        self.tame = bool(np.square(self._trend**2) @ self._share <= TAME_KURTOSIS)

    @cached_property
    def table(self) -> Array:
        """The code, the trend and the curves at each knot. The last knot is for gaps."""
        position, trend, n_knots = self._position, self._trend, len(self.knots)
        code = np.arange(n_knots) if self._n_bins is None else bins_of(position, self._n_bins)
        if not self.tame and n_knots > 2:
            trend = _standardise(ndtri(position), self._share)
        waves = np.cos(np.outer(np.pi * np.arange(1, N_CURVES), position).astype(np.float32))
        square = np.minimum(trend**2, MAX_SCORE**2) / 2
        table = np.vstack([code, trend, square, waves], dtype=np.float32)[: max(n_knots, 2)]
        table[2:] -= (table[2:] @ self._share)[:, None]
        gap = np.append(np.nan, np.zeros(len(table) - 1)).astype(np.float32)
        return np.column_stack([table, gap])

    def _fit_scale(self, value: Array, count: Array, bounds: Array) -> None:
        """Find a scale for the linear term that survives infinities and wild outliers."""
        finite = value[np.isfinite(value)]
        if len(finite) < 2 or len(value) == 2:
            self.bounds = None
            return
        self.bounds = np.clip(bounds, finite[0], finite[-1])
        self.size = float(np.abs(self.bounds).max()) or 1.0
        unit = np.clip(value, *self.bounds) / self.size
        self.centre = unit @ count / count.sum()
        spread = np.sqrt((unit - self.centre) ** 2 @ count / count.sum())
        self.scale = max(spread, np.ptp(unit) / MAX_SPAN) or 1.0

    def _linear(self, values: Array) -> Array:
        if self.bounds is None:
            rank = np.searchsorted(self.knots, values) - (len(self.knots) - 1) / 2
            return np.where(np.isnan(values), 0, 2 * rank)
        unit = np.clip(values, *self.bounds) / self.size
        return np.where(np.isnan(unit), 0, (unit - self.centre) / self.scale)

    def __call__(self, values: Array) -> Coded:
        gaps = np.isnan(values)
        order, knot = np.argsort(np.where(gaps, 0, values)), np.empty(len(values), np.int16)
        knot[order] = np.searchsorted(self.knots[1:], values[order], side="right")  # faster sorted
        knot[gaps] = -1
        terms = [self._linear(values)] + ([2 * (gaps - self.gap_share)] if self.gap_share else [])
        return CodedNumber(self, knot, np.array(terms, dtype=np.float32), self.tame)


def _standardise(values: Array, share: Array) -> Array:
    values = values - values @ share
    return values / np.sqrt(values**2 @ share)
