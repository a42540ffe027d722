"""The numeric table that the core works on, and its columns in sorted order."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

type Array = NDArray[Any]

# Work on this many cells, or columns, at a time: enough to hide Python's overhead, and few
# enough to keep temporary arrays small.
BATCH_CELLS = 1 << 18
BATCH_COLUMNS = 1024
# Many terms of this many rows fit in the processor's cache.
BATCH_ROWS = 1 << 14


@dataclass(frozen=True)
class Runs:
    """Several columns laid end to end, each sorted into runs of equal values.

    Missing values form the last run of their column. The zeros that a sparse column leaves
    out are stood in for by one entry, whose row is ``n_rows``.
    """

    n_rows: int
    rows: Array  # row of each entry
    start: Array  # first entry of each run, then the number of entries
    value: Array  # value of each run
    first: Array  # first run of each column, then the number of runs
    zero: Array  # run that holds the left-out zeros of each column; empty if dense

    @cached_property
    def stop(self) -> Array:
        """One past the last run of each column that is not missing."""
        return self.first[1:] - np.isnan(self.value[self.first[1:] - 1])

    @cached_property
    def count(self) -> Array:
        """The number of rows in each run."""
        return self._with_zeros(np.diff(self.start), self.n_rows)

    def sums(self, values: Array) -> Array:
        """Sum one value per row over each run."""
        sums = np.append(values, 0).take(self.rows)
        if len(self.value) < len(self.rows):
            sums = np.add.reduceat(sums, self.start[:-1])
        return self._with_zeros(sums, values.sum())

    def totals(self, per_run: Array) -> Array:
        """Sum one value per run over each column."""
        return np.add.reduceat(per_run, self.first[:-1])

    def spread(self, per_column: Array) -> Array:
        """Repeat one value per column for each of its runs."""
        return np.repeat(per_column, np.diff(self.first))

    def below(self, per_run: Array) -> Array:
        """For each run, the sum of a value over the earlier runs of its column."""
        before = np.cumsum(per_run) - per_run
        return before - self.spread(before[self.first[:-1]])

    def by_row(self, per_run: Array, out: Array) -> Array:
        """Write one value per run into ``out`` (columns, rows), for columns that are dense."""
        values = np.repeat(per_run, np.diff(self.start)).reshape(out.shape)
        np.put_along_axis(out, self.rows.reshape(out.shape), values, axis=1)
        return out

    def relative_to_zero(self, per_run: Array) -> tuple[Array, Array]:
        """Split values into a part that is nil for left-out zeros, and a constant per column."""
        offset = per_run[self.zero] if len(self.zero) else np.zeros(len(self.first) - 1)
        return per_run - self.spread(offset), offset

    def _with_zeros(self, sums: Array, total: Any) -> Array:
        if len(self.zero):
            sums[self.zero] += total - self.totals(sums)
        return sums


@dataclass(frozen=True)
class SomeRows:
    """Some rows of a column, which are copied only when they are read."""

    source: Array
    rows: Array

    def __getitem__(self, rows: Array | slice) -> Array:
        return self.source[self.rows[rows]]


@dataclass(frozen=True)
class Matrix:
    """Columns of numbers, with NaN for gaps and level codes for categories.

    Dense columns may be views of the caller's data, so nothing writes to them.
    """

    storage: list[Array | SomeRows] | sparse.csc_array
    n_rows: int
    categorical: Array

    @property
    def n_columns(self) -> int:
        return len(self.categorical)

    def column(self, j: int | np.integer[Any]) -> Array:
        """Column ``j``, dense, as float64."""
        if isinstance(self.storage, list):
            return np.asarray(self.storage[j][:], dtype=float)
        entries = slice(self.storage.indptr[j], self.storage.indptr[j + 1])
        values = np.zeros(self.n_rows)
        values[self.storage.indices[entries]] = self.storage.data[entries]
        return values

    def take_rows(self, rows: Array) -> Matrix:
        """The matrix at these rows, which are distinct and rising."""
        if len(rows) == self.n_rows:
            return self
        if isinstance(self.storage, list):
            taken: list[Array | SomeRows] = [
                SomeRows(column, rows) if isinstance(column, np.ndarray) else column[rows]
                for column in self.storage
            ]
            return Matrix(taken, len(rows), self.categorical)
        return Matrix(sparse.csc_array(self.storage[rows]), len(rows), self.categorical)

    def replace(self, columns: dict[int, Array]) -> Matrix:
        """The matrix with new values in some columns."""
        if not columns:
            return self
        if isinstance(self.storage, list):
            dense = [columns.get(j, column) for j, column in enumerate(self.storage)]
            return Matrix(dense, self.n_rows, self.categorical)
        added = [sparse.csc_array(column[:, None]) for column in columns.values()]
        order = np.arange(self.n_columns)
        order[list(columns)] = self.n_columns + np.arange(len(columns))
        stacked = sparse.csc_array(sparse.hstack([self.storage, *added], format="csc"))
        return Matrix(stacked[:, order], self.n_rows, self.categorical)

    def beside(self, other: Matrix) -> Matrix:
        """These columns, then the other's."""
        parts = (self.storage, other.storage)
        categorical = np.append(self.categorical, other.categorical)
        if isinstance(parts[0], list) and isinstance(parts[1], list):
            return Matrix(parts[0] + parts[1], self.n_rows, categorical)
        blocks = [np.array(part, float).T if isinstance(part, list) else part for part in parts]
        stacked = sparse.hstack([sparse.csc_array(block) for block in blocks])
        return Matrix(sparse.csc_array(stacked), self.n_rows, categorical)

    def batches(self, columns: Array, dense: bool = False) -> list[Array]:
        """Divide columns into batches of bounded size, as stored or once made ``dense``."""
        if dense or isinstance(self.storage, list):
            cells = np.full(len(columns), self.n_rows)
        else:
            cells = np.diff(self.storage.indptr)[columns]
        cells = np.maximum(cells, BATCH_CELLS // BATCH_COLUMNS)
        batch = (np.cumsum(cells) - cells) // BATCH_CELLS
        return np.split(columns, np.flatnonzero(np.diff(batch)) + 1) if len(columns) else []

    def sort(self, columns: Array) -> Runs:
        """Sort a batch of columns."""
        if isinstance(self.storage, list):
            return sort_dense([self.storage[j][:] for j in columns])
        return _sort_sparse(self.storage[:, columns])


def row_batches(n_rows: int) -> list[slice]:
    """Divide rows into batches."""
    return [slice(start, start + BATCH_ROWS) for start in range(0, n_rows, BATCH_ROWS)]


def sort_dense(columns: Sequence[Array]) -> Runs:
    """Sort dense columns of equal length."""
    values = np.array(columns, dtype=float)
    keys, gaps = values, np.isnan(values)
    if gaps.any() and not (values == np.inf).any():
        keys = np.where(gaps, np.inf, values)  # NumPy sorts several times faster without NaN
    rows = np.argsort(keys, axis=1)
    n_rows = values.shape[1]
    offsets = np.arange(len(values) + 1) * n_rows
    ordered = values.take(rows + offsets[:-1, None]).ravel()
    return _find_runs(n_rows, rows.ravel(), ordered, offsets, np.empty(0, int))


def _sort_sparse(block: sparse.csc_array) -> Runs:
    n_rows, n_columns = block.shape
    each = np.arange(n_columns)
    column = np.concatenate([np.repeat(each, np.diff(block.indptr)), each])
    values = np.concatenate([block.data, np.zeros(n_columns)]).astype(float)
    order = np.lexsort((values, column))
    rows = np.concatenate([block.indices, np.full(n_columns, n_rows)])[order]
    offsets = block.indptr + np.arange(n_columns + 1)
    return _find_runs(n_rows, rows, values[order], offsets, np.flatnonzero(rows == n_rows))


def _find_runs(n_rows: int, rows: Array, values: Array, offsets: Array, zeros: Array) -> Runs:
    new = np.ones(len(values) + 1, bool)
    new[1:-1] = (values[1:] != values[:-1]) & ~np.isnan(values[:-1])
    new[offsets] = True
    start = np.flatnonzero(new)
    return Runs(
        n_rows=n_rows,
        rows=rows,
        start=start,
        value=values[start[:-1]],
        first=np.searchsorted(start, offsets),
        zero=np.searchsorted(start, zeros, side="right") - 1,
    )
