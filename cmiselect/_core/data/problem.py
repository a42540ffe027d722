"""Everything that stays fixed during a search."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from cmiselect._core.data.coding import CategoryCoder, Coded, NumberCoder, pool_levels
from cmiselect._core.data.folds import Folds
from cmiselect._core.data.matrix import Array, Matrix
from cmiselect._core.data.ranks import CONSTANT, signatures
from cmiselect._core.losses import Loss

Columns: TypeAlias = tuple[int, ...]

# Models train on at most this many rows, and this many rows x outputs. They score all rows.
SAMPLE_ROWS, SAMPLE_CELLS = 50_000, 500_000
# Screens and tests look at that sample first, and at most at one this many times as large.
LARGE_SAMPLE = 5
# Folds that use few rows, as short windows of time do, get this share of a sample among them,
# and each at least that many rows.
FOLD_SHARE, MIN_FOLD_ROWS = 0.25, 10
# Coded columns are kept for reuse up to this many rows in total.
CODED_ROWS = 4_000_000
# Trees get this many bins per root of the number of rows, within bounds. More find no more.
BINS_PER_ROOT, BIN_BOUNDS = 2, (16, 255)


@dataclass(eq=False)
class Problem:
    """The columns, labels and folds. Rows that share a *unit* are not independent."""

    matrix: Matrix
    loss: Loss
    folds: Folds
    units: Array | None
    seed: int

    def __post_init__(self) -> None:
        self._coders: dict[int, Callable[[Array], Coded]] = {}
        self._signatures: dict[int, int] = {}
        self._coded: dict[int, Coded] = {}
        self.source_rows = np.empty(0, int)  # for a sample, its rows in the whole problem

    @classmethod
    def of(cls, matrix: Matrix, *rest: Any) -> "Problem":
        """Make a problem from a matrix whose levels are numbered from 0 in any order."""
        pooled = {int(j): pool_levels(matrix.column(j)) for j in np.flatnonzero(matrix.categorical)}
        return cls(matrix.replace(pooled), *rest)

    def __reduce__(self) -> tuple[Any, ...]:
        return Problem, (self.matrix, self.loss, self.folds, self.units, self.seed)

    @property
    def n_rows(self) -> int:
        return self.matrix.n_rows

    @property
    def n_scored(self) -> int:
        """The number of rows that some fold scores."""
        return int(np.count_nonzero(self.folds.times_scored))

    def coder(self, j: int) -> Callable[[Array], Coded]:
        """The function that codes values of column ``j``."""
        if j not in self._coders:
            values = self.matrix.column(j)
            n_bins = int(np.clip(BINS_PER_ROOT * np.sqrt(self.n_rows), *BIN_BOUNDS))
            self._coders[j] = (
                CategoryCoder(values) if self.matrix.categorical[j] else NumberCoder(values, n_bins)
            )
        return self._coders[j]

    def coded(self, j: int) -> Coded:
        """Column ``j``, coded."""
        if (coded := self._coded.get(j)) is None:
            if len(self._coded) * self.n_rows >= CODED_ROWS:
                self._coded.clear()
            coded = self._coded[j] = self.coder(j)(self.matrix.column(j))
        return coded

    def signatures(self, columns: Columns) -> list[int]:
        """For each column, a number that only its monotone copies share."""
        new = np.array([j for j in columns if j not in self._signatures], int)
        for batch in self.matrix.batches(new):
            self.record_signatures(batch, signatures(self.matrix.sort(batch)))
        return [self._signatures[j] for j in columns]

    def record_signatures(self, columns: Array, found: Array) -> None:
        """Keep signatures that were found along with other work."""
        self._signatures.update(zip(columns.tolist(), found.tolist(), strict=True))

    def varying(self, columns: Columns) -> Columns:
        """The columns that are not constant."""
        marks = self.signatures(columns)
        return tuple(j for j, mark in zip(columns, marks, strict=True) if mark != CONSTANT)

    def distinct(self, columns: Columns) -> Columns:
        """The columns that are neither constant nor a monotone copy of an earlier one."""
        first: dict[int, int] = {}
        for j, mark in zip(columns, self.signatures(columns), strict=True):
            first.setdefault(mark, j)
        return self.varying(tuple(first.values()))

    @cached_property
    def sample(self) -> "Problem":
        """The problem at the rows that models train on: itself, unless it is very tall."""
        return self._draw(1)

    @cached_property
    def large_sample(self) -> "Problem":
        """The problem at the rows that settle what `sample` leaves in doubt."""
        return self._draw(LARGE_SAMPLE)

    @property
    def tall(self) -> bool:
        """Whether there are too many rows to train on all of them."""
        return self.sample is not self

    def at(self, sample: "Problem", values: Array) -> Array:
        """Values for each row, at the rows of one of the samples."""
        return values if sample is self else values[..., sample.source_rows]

    def _draw(self, multiple: int) -> "Problem":
        """Sample each class up to a common cap, with more of the rows that small folds use."""
        size = multiple * min(SAMPLE_ROWS, SAMPLE_CELLS // self.loss.n_outputs)
        if self.n_rows <= size:
            return self
        strata = self.loss.strata
        count = np.bincount(strata)
        rising = np.sort(count)
        cap = np.max((size - np.cumsum(rising) + rising) / np.arange(len(count), 0, -1))
        chance = np.minimum(cap / np.maximum(count, 1), 1)[strata]
        least = max(FOLD_SHARE * size / len(self.folds.train), MIN_FOLD_ROWS)
        for mask in (*self.folds.train, *self.folds.test):
            chance[mask] = np.maximum(chance[mask], min(least / np.count_nonzero(mask), 1))
        rows = np.flatnonzero(np.random.default_rng([self.seed, 1]).random(self.n_rows) < chance)
        weight = self.folds.weight[rows] / chance[rows]
        folds = self.folds.take(rows, weight / weight.mean())
        units = None if self.units is None else self.units[rows]
        drawn = Problem(self.matrix.take_rows(rows), self.loss.take(rows), folds, units, self.seed)
        drawn.source_rows = rows
        return drawn
