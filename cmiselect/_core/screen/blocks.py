"""A compact, coarsely binned copy of the columns, ready for matrix products."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from cmiselect._core.data.matrix import Array, Runs
from cmiselect._core.data.problem import Problem
from cmiselect._core.data.ranks import bins_of, fences, positions, signatures
from cmiselect._core.runtime.threads import thread_map

# A column gets about the root of the number of rows in bins, within these bounds.
MIN_BINS, MAX_BINS = 7, 31
# Each column's basis is its trend, its bend, a flag for gaps, and two faster waves.
N_BASIS, GAP_FUNCTION = 5, 2


@dataclass(frozen=True)
class Block:
    """Some columns as a sparse matrix of flags, with one flag for each bin of each column.

    Each column's commonest bin is left out and found by subtraction, so dense columns, mostly
    constant ones and sparse ones all take this one form. The last bin holds gaps.
    """

    columns: Array
    categorical: Array
    flags: Array  # for each row in turn, column * width + bin of its flags
    flags_per_row: Array
    left_out: Array  # (columns,)
    basis: Array  # (columns, N_BASIS, width): orthonormal functions of the bin, or zeros
    support: Array  # (columns,) rows outside the bin that is left out

    @property
    def width(self) -> int:
        return self.basis.shape[2]

    def sums(self, vectors: Array, totals: Array) -> Array:
        """Sum vectors (rows, m), whose totals are given, over each bin: (columns, width, m)."""
        shape = (len(self.columns) * self.width, len(vectors))
        ones = np.ones(len(self.flags), np.float32)
        starts = np.zeros(len(vectors) + 1, np.int32)
        np.cumsum(self.flags_per_row, out=starts[1:])
        flags = sparse.csc_array((ones, self.flags.astype(np.int32), starts), shape=shape)
        sums = (flags @ vectors).reshape(len(self.columns), self.width, -1)
        seen = np.ones(self.width, np.float32) @ sums
        sums[np.arange(len(sums)), self.left_out] = totals - seen
        return sums

    def codes(self, wanted: Array) -> Array:
        """The bin of each row in the columns that a mask picks: (columns, rows)."""
        n_rows = len(self.flags_per_row)
        codes = np.repeat(self.left_out[wanted, None].astype(np.uint16), n_rows, axis=1)
        column, code = np.divmod(self.flags, self.flags.dtype.type(self.width))
        kept = np.flatnonzero(wanted[column])
        row = np.repeat(np.arange(n_rows), self.flags_per_row)
        codes[(np.cumsum(wanted) - 1)[column[kept]], row[kept]] = code[kept]
        return codes


def make_blocks(problem: Problem, linear: bool) -> list[Block]:
    """Bin every column. For a linear model, the trend is the value and not the rank."""
    matrix = problem.matrix
    width = int(np.clip(np.sqrt(problem.n_rows), MIN_BINS, MAX_BINS)) + 1
    levels = np.zeros(matrix.n_columns, int)
    for j in np.flatnonzero(matrix.categorical):
        levels[j] = matrix.column(j).max() + 1
    batches = [(batch, width) for batch in matrix.batches(np.flatnonzero(levels <= width))]
    for batch in matrix.batches(np.flatnonzero(levels > width)):
        batches.append((batch, int(levels[batch].max())))
    return thread_map(lambda batch: _make_block(problem, *batch, linear), batches)


def _make_block(problem: Problem, columns: Array, width: int, linear: bool) -> Block:
    runs = problem.matrix.sort(columns)
    problem.record_signatures(columns, signatures(runs))
    categorical, each = problem.matrix.categorical[columns], np.arange(len(columns))
    position = positions(runs)
    code = bins_of(position, width - 1)
    if categorical.any():
        code = np.where(runs.spread(categorical), runs.value, code).astype(np.intp)
    flag = runs.spread(each * width) + code

    def bin_sums(values: Array) -> Array:
        return np.bincount(flag, values, len(columns) * width).reshape(-1, width)

    def bin_means(values: Array) -> Array:
        return bin_sums(np.where(np.isnan(values), 0, values) * runs.count) / np.maximum(count, 1)

    count = bin_sums(runs.count)
    left_out = code[runs.zero] if len(runs.zero) else count.argmax(axis=1)
    entries = np.diff(runs.start)
    kept = code != runs.spread(left_out)
    rows = runs.rows[np.repeat(kept, entries)]
    flag_start = np.append(0, np.cumsum(bin_sums(entries * kept))).astype(np.int32)
    by_row = sparse.csr_array(
        (np.ones(len(rows), bool), rows.astype(np.int32), flag_start),
        shape=(count.size, problem.n_rows),
    ).tocsc()
    trend = bin_means(_fenced_values(runs, position) if linear else position)
    return Block(
        columns=columns,
        categorical=categorical,
        flags=by_row.indices.astype(np.promote_types(np.min_scalar_type(count.size), np.uint16)),
        flags_per_row=np.diff(by_row.indptr).astype(np.min_scalar_type(len(columns))),
        left_out=left_out,
        basis=_basis(trend, bin_means(position) if linear else trend, count, categorical),
        support=problem.n_rows - count[each, left_out],
    )


def _fenced_values(runs: Runs, position: Array) -> Array:
    """Each column's values on a scale near 1, with wild ones clipped as the models clip them."""
    low, high = map(runs.spread, fences(runs, position))
    size = np.maximum(np.maximum(-low, high), np.finfo(float).smallest_subnormal)
    return np.clip(runs.value, low, high) / size - low / size


def _basis(trend: Array, position: Array, count: Array, categorical: Array) -> Array:
    """Orthonormalise the functions over the rows; one that adds nothing becomes zero."""
    share = count / count.sum(axis=1, keepdims=True)
    gap = np.zeros_like(share)
    gap[~categorical, -1] = 1
    present = share * (1 - gap)
    waves = [np.cos((k * np.pi * position).astype(np.float32)) for k in (2, 3, 4, 5)]
    functions = [trend, waves[0], np.where(categorical[:, None], waves[3], gap), *waves[1:3]]
    done: list[Array] = []
    for i, function in enumerate(functions):
        over = share if i == GAP_FUNCTION else present
        mean = (function * over).sum(axis=1) / np.maximum(over.sum(axis=1), 1e-12)
        function = (function - mean[:, None]) * (over > 0)
        size = np.einsum("cb,cb,cb->c", function, function, share)
        for earlier in done:
            function -= earlier * np.einsum("cb,cb,cb->c", function, earlier, share)[:, None]
        left = np.einsum("cb,cb,cb->c", function, function, share)
        new = left > 1e-6 * size + 1e-28
        done.append(function * (new / np.sqrt(np.where(new, left, 1)))[:, None])
    return np.stack(done, axis=1).astype(np.float32)
