"""How one column looks to the models: as bin codes, as linear terms and as curves."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from cmiselect._core.data.matrix import Array, sort_dense
from cmiselect._core.data.ranks import Scales, bins_of, signatures, stretched

# The commonest levels of a category get a flag each. The others get random effects.
MAX_FLAGS = 32
# The most levels that trees tell apart.
TREE_LEVELS = 4096
# The rows that a level without a flag needs to be one of them.
TREE_LEVEL_ROWS = 5
# A category enters interactions through the flags of this many of its commonest levels.
LEADING_LEVELS = 4
# Curves are looked up at this many points of a column's range: too fine a grid to matter.
KNOTS = 1024
# A two-way table has this many bins of a number, or its values if they are at most twice as many.
COARSE_BINS = 8
# A number's curves are its square and some cosines.
N_CURVES = 7
# The square stops growing at this many standard deviations.
MAX_SCORE = 4
# Trees get this many bins per root of the number of rows, within bounds. More find no more.
BINS_PER_ROOT, BIN_BOUNDS = 2, (16, 255)


def number_levels(codes: Array) -> Array:
    """Number a category's levels by falling count, whatever their spelling. Gaps are a level.

    Among many levels, those of a single row share the last number, so an identifier is constant.
    """
    level = np.nan_to_num(codes + 1).astype(np.intp)
    count = np.bincount(level)
    seen = np.full(len(count), len(level))
    np.minimum.at(seen, level, np.arange(len(level)))
    rank = np.argsort(np.lexsort((seen, -count)))
    if np.count_nonzero(count) > MAX_FLAGS:
        rank = np.minimum(rank, np.sum(count > 1))
    return rank[level].astype(np.int32)


class Coded(Protocol):
    """One column. Every array of terms is float32, with rows along its last axis."""

    @property
    def signature(self) -> int:
        """A number that only the column's monotone copies share."""

    @property
    def levels(self) -> Array | None:
        """A category's level in each row; None for a number."""

    @property
    def code(self) -> Array:
        """The bin or the level; NaN if missing."""

    @property
    def coarse(self) -> Array:
        """One of a few bins or levels, as a small integer. Gaps have their own."""

    @property
    def linear(self) -> Array:
        """The value and flags for gaps and codes, or flags for the commonest levels."""

    @property
    def curves(self) -> Array:
        """Smooth functions of the value, slowest first."""

    @property
    def trend(self) -> Array:
        """The value, on a scale where products of columns are well behaved."""

    @property
    def bend(self) -> Array:
        """The first of the curves; zeros if there are none."""

    @property
    def leading(self) -> Array:
        """The few functions that stand for the column in interactions."""

    def take(self, rows: Array) -> Self:
        """The column at some of its rows."""


@dataclass(frozen=True)
class CodedCategory:
    """A `Coded` category, whose levels were numbered by `number_levels`."""

    signature: int
    levels: Array
    count: Array  # of each level

    @classmethod
    def of(cls, values: Array) -> CodedCategory:
        levels = values.astype(np.int32)
        return cls(int(signatures(sort_dense([values]))[0]), levels, np.bincount(levels))

    @property
    def code(self) -> Array:
        last = np.clip(np.sum(self.count >= TREE_LEVEL_ROWS), MAX_FLAGS, TREE_LEVELS - 1)
        return np.minimum(self.levels, last).astype(np.float32)

    @cached_property
    def coarse(self) -> Array:
        return np.minimum(self.levels, MAX_FLAGS).astype(np.int16)

    @property
    def linear(self) -> Array:
        return self._flags(min(len(self.count), MAX_FLAGS))

    @property
    def curves(self) -> Array:
        return self._flags(0)

    @cached_property
    def trend(self) -> Array:
        return 2 * self._flags(1)[0]

    @property
    def bend(self) -> Array:
        return np.zeros_like(self.trend)

    @property
    def leading(self) -> Array:
        return self._flags(min(len(self.count) - 1, LEADING_LEVELS))

    def take(self, rows: Array) -> Self:
        return replace(self, levels=self.levels[rows])

    def _flags(self, n_flags: int) -> Array:
        share = (self.count[:n_flags, None] / self.count.sum()).astype(np.float32)
        return (self.levels == np.arange(n_flags, dtype=np.int32)[:, None]) - share


@dataclass(frozen=True)
class CodedNumber:
    """A `Coded` number. Its bins and curves are looked up when needed, to save memory."""

    signature: int
    linear: Array
    trend: Array
    knot: Array  # of each row
    table: Array  # the bin and the curves at each knot
    levels = None

    @classmethod
    def of(cls, values: Array) -> CodedNumber:
        runs = sort_dense([values])
        scales, missing = Scales.of(runs), np.isnan(runs.value)
        run = runs.by_row(np.arange(len(missing)), np.empty((1, len(values)), np.intp))[0]
        unusual = (missing, (scales.share == 0) & ~missing)
        flags = [2 * (flag - flag @ runs.count / len(values)) for flag in unusual if flag.any()]
        new_knot = np.diff(np.floor(scales.position * KNOTS), prepend=-1) != 0
        first = np.flatnonzero(new_knot)
        n_bins = int(np.clip(BINS_PER_ROOT * np.sqrt(len(values)), *BIN_BOUNDS))
        position = scales.position[first]
        code = np.arange(len(first)) if len(missing) <= n_bins else bins_of(position, n_bins)
        curves = _curves(position, scales.trend[first], np.add.reduceat(scales.share, first))
        return cls(
            signature=int(signatures(runs)[0]),
            linear=np.array([scales.linear, *flags], np.float32).take(run, axis=1),
            trend=scales.trend.astype(np.float32)[run],
            knot=(np.cumsum(new_knot) - 1).astype(np.int16)[run],
            table=np.vstack([np.where(missing[first], np.nan, code), curves], dtype=np.float32),
        )

    @property
    def code(self) -> Array:
        return self.table[0].take(self.knot)

    @cached_property
    def coarse(self) -> Array:
        count = np.nanmax(self.table[0], initial=0) + 1
        bins = self.table[0] * (COARSE_BINS / count if count > 2 * COARSE_BINS else 1)
        return np.nan_to_num(bins + 1).astype(np.int16).take(self.knot)

    @property
    def curves(self) -> Array:
        return self.table[1:].take(self.knot, axis=1)

    @cached_property
    def bend(self) -> Array:
        return self.table[1].take(self.knot) if len(self.table) > 1 else np.zeros_like(self.trend)

    @property
    def leading(self) -> Array:
        return np.vstack([self.trend, *[self.bend][: len(self.table) - 1], self.linear[1:]])

    def take(self, rows: Array) -> Self:
        parts = {name: getattr(self, name)[..., rows] for name in ("linear", "trend", "knot")}
        return replace(self, **parts)


def cosines(position: Array, count: int) -> Array:
    """The first functions of the cosine basis on (0, 1), after the constant."""
    return np.cos(np.outer(np.pi * np.arange(1, count + 1), position).astype(np.float32))


def _curves(position: Array, trend: Array, share: Array) -> Array:
    """Centred, zero for gaps and codes, and no more than the distinct values can tell apart."""
    ordinary = share > 0
    square = np.minimum(trend**2, MAX_SCORE**2) / 2
    curves = np.vstack([square, cosines(stretched(np.nan_to_num(position)), N_CURVES - 1)])
    curves = curves[: max(ordinary.sum() - 2, 0)]
    return (curves - (curves @ share)[:, None]) * ordinary
