"""The rows that a search works on: their columns, their folds and how they depend on each other."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cmiselect._core.data.coding import MAX_FLAGS, Coded, CodedCategory, CodedNumber
from cmiselect._core.data.dependence import Dependence
from cmiselect._core.data.folds import Folds
from cmiselect._core.data.matrix import Array, Matrix
from cmiselect._core.data.operators import Between, Within
from cmiselect._core.data.ranks import CONSTANT

# Coded columns are kept for reuse up to this many rows in total.
CODED_ROWS = 12_000_000
# Small strata are over `FEW_LEVELS` levels with under `SMALL_STRATUM` rows each on average.
FEW_LEVELS, SMALL_STRATUM = 8, 30
# Flags for the commonest levels will do if they leave out less than this share of the rows.
UNFLAGGED_SHARE = 0.02


class StratumMeans(NamedTuple):
    """A derived column: the mean of a column in each level of a category."""

    column: int
    strata: int


type Columns = tuple[Any, ...]  # positions, and `StratumMeans`


@dataclass(frozen=True, eq=False)
class Sample:
    """Levels of categories are numbered by `number_levels`."""

    matrix: Matrix
    folds: Folds
    dependence: Dependence
    seed: int

    def __reduce__(self) -> tuple[Any, ...]:
        return Sample, (self.matrix, self.folds, self.dependence, self.seed)

    @property
    def n_rows(self) -> int:
        return self.matrix.n_rows

    def values(self, j: int | StratumMeans) -> Array:
        """The values of a column."""
        if isinstance(j, StratumMeans):
            return Between(self.values(j.strata).astype(int))(self.coded(j.column).trend)
        return self.matrix.column(j)

    def is_category(self, j: int | StratumMeans) -> bool:
        return not isinstance(j, StratumMeans) and bool(self.matrix.categorical[j])

    def is_small_strata(self, j: int | StratumMeans) -> bool:
        return self.is_category(j) and _is_small(self.values(j))

    def coded(self, j: int | StratumMeans) -> Coded:
        """A column as the models see it."""
        if (coded := self._coded.get(j)) is None:
            if len(self._coded) * self.n_rows >= CODED_ROWS:
                self._coded.clear()
            kind = CodedCategory if self.is_category(j) else CodedNumber
            coded = self._coded[j] = kind.of(self.values(j))
        return coded

    def signature(self, j: int | StratumMeans) -> int:
        """A number that only a column's monotone copies share."""
        if j not in self._signatures:
            self._signatures[j] = self.coded(j).signature
        return self._signatures[j]

    def varying(self, columns: Columns) -> Columns:
        """The columns that are not constant."""
        return tuple(j for j in columns if self.signature(j) != CONSTANT)

    def stratum_means(self, given: Columns, new: Columns) -> Columns:
        """The means of new columns in the small strata among the given ones (Mundlak 1978).

        A model cannot learn the effect of a small stratum from its labels, and so would credit a
        new column with telling it. With these means it knows that already.
        """
        small = list(filter(self.is_small_strata, given))
        return self.varying(tuple(StratumMeans(j, strata) for strata in small for j in new))

    def rng(self, purpose: int) -> np.random.Generator:
        """A generator that depends on the seed and its purpose alone."""
        return np.random.default_rng([self.seed, purpose])

    @cached_property
    def _coded(self) -> dict[Any, Coded]:
        return {}

    @cached_property
    def _signatures(self) -> dict[Any, int]:
        return {}


def is_strata(column: Coded) -> bool:
    """Whether a column is a category for which flags will not do: its levels are small or many."""
    if column.levels is None:
        return False
    return _is_small(column.levels) or bool(np.mean(column.levels >= MAX_FLAGS) > UNFLAGGED_SHARE)


def fixed_effects(coded: list[Coded]) -> Within:
    """The operator that absorbs the strata among some columns."""
    return Within([c.levels for c in coded if c.levels is not None and is_strata(c)])


def _is_small(levels: Array) -> bool:
    return bool(levels.max() >= max(FEW_LEVELS, len(levels) / SMALL_STRATUM))
