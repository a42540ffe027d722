"""A compact copy of the columns, ready for matrix products."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from cmiselect._core.data.matrix import Array, Matrix, Runs
from cmiselect._core.data.ranks import Scales, bins_of, signatures, standardise
from cmiselect._core.runtime.threads import thread_map

# A column gets about the root of the number of rows in bins, within these bounds.
MIN_BINS, MAX_BINS = 7, 31
# Terms are stored sparse if fewer cells than this differ from their column's commonest value.
SPARSE_SHARE = 0.06
# Products with fewer columns than this would wait for memory.
MIN_COLUMNS = 8


@dataclass(frozen=True)
class Block:
    """Some columns as two standardised terms each, and as bins. The last bin holds gaps.

    The terms are a column's trend and its bend; for a linear model, its value and its trend. Each
    column's commonest bin is left out and found by subtraction, so sparse columns stay sparse.
    """

    columns: Array
    categorical: Array
    signatures: Array  # which only copies that are the same to the model share
    terms: Array | sparse.csr_array  # (2 * columns, rows), less ``offset``
    offset: Array
    squares: Array  # (2, columns, bins): the terms' mean squares
    count: Array  # (columns, bins)
    rows: Array  # those of each bin in turn
    starts: Array  # where each bin's rows start
    left_out: Array

    @property
    def n_rows(self) -> int:
        return int(self.count[0].sum())

    def correlate(self, vectors: Array, totals: Array) -> Array:
        """The terms' products with vectors (rows, m) whose totals are given: (2, columns, m)."""
        sums = self.terms.dot(vectors) + self.offset[:, None] * totals
        return sums.reshape(2, len(self.columns), -1)

    def trend_sums(self, vectors: Array, totals: Array) -> Array:
        """The same for the first term alone: (columns, m)."""
        first = slice(len(self.columns))
        return self.terms[first].dot(vectors) + self.offset[first, None] * totals

    def dense_terms(self, wanted: Array, rows: Array | slice) -> Array:
        """The terms of the columns that a mask picks: (2, columns, rows)."""
        picked = np.flatnonzero(np.tile(wanted, 2))
        terms: Any = self.terms[:, rows][picked]
        terms = terms.toarray() if sparse.issparse(terms) else terms
        return (terms + self.offset[picked, None]).reshape(2, -1, terms.shape[1])

    @property
    def flags(self) -> sparse.csr_array:
        """A flag for each bin of each column, but for those that are left out."""
        ones, shape = np.ones(len(self.rows), np.float32), (self.count.size, self.n_rows)
        return sparse.csr_array((ones, self.rows, self.starts), shape=shape)

    def bin_sums(self, vectors: Array, totals: Array) -> Array:
        """Sum vectors (rows, m), whose totals are given, over each bin: (m, columns, bins)."""
        sums = np.ascontiguousarray((self.flags @ vectors).T).reshape(-1, *self.count.shape)
        seen = sums @ np.ones(sums.shape[2], np.float32)
        sums[:, np.arange(len(self.columns)), self.left_out] = totals[:, None] - seen
        return sums

    def codes(self, wanted: Array) -> Array:
        """The bin of each row in the columns that a mask picks: (columns, rows)."""
        n_rows, size = self.n_rows, np.diff(self.starts).reshape(self.count.shape)
        codes = np.repeat(self.left_out[wanted, None].astype(np.float32), n_rows, axis=1)
        rows, size = self.rows[np.repeat(wanted, size.sum(axis=1))], size[wanted]
        column, code = (np.repeat(part, size.ravel()) for part in np.indices(size.shape))
        codes.put(column * n_rows + rows, code)
        return codes


def make_blocks(matrix: Matrix, linear: bool) -> list[Block]:
    """Code every column. Categories of many levels get blocks of their own."""
    width = int(np.clip(np.sqrt(matrix.n_rows), MIN_BINS, MAX_BINS)) + 1
    levels = np.zeros(matrix.n_columns, int)
    for j in np.flatnonzero(matrix.categorical):
        levels[j] = matrix.column(j).max() + 1
    batches = [(batch, width) for batch in matrix.batches(np.flatnonzero(levels <= width))]
    for batch in matrix.batches(np.flatnonzero(levels > width)):
        batches.append((batch, int(levels[batch].max())))
    blocks: list[Block] = []
    for first in range(0, len(batches), MIN_COLUMNS):
        some = batches[first : first + MIN_COLUMNS]
        blocks += _joined(thread_map(lambda batch: _make_block(matrix, *batch, linear), some))
    return blocks


def _joined(blocks: list[Block]) -> list[Block]:
    """One block in place of several narrow ones that are stored alike."""
    alike = len({block.count.shape[1] for block in blocks}) == 1
    dense = not any(sparse.issparse(block.terms) for block in blocks)
    if not (alike and dense) or len(blocks[0].columns) >= MIN_COLUMNS:
        return blocks

    def along(name: str, axis: int = 0) -> Array:
        return np.concatenate([getattr(block, name) for block in blocks], axis)

    terms = np.hstack([block.terms.reshape(2, -1) for block in blocks]).reshape(
        -1, blocks[0].n_rows
    )
    starts = np.cumsum(
        np.concatenate([[0], *(np.diff(block.starts) for block in blocks)]), dtype=np.int32
    )
    described = along("columns"), along("categorical"), along("signatures")
    bins = along("squares", 1), along("count"), along("rows"), starts, along("left_out")
    return [Block(*described, terms, along("offset"), *bins)]


def by_column(blocks: list[Block], parts: list[Array]) -> Array:
    """Join the blocks' results, which have columns on their last axis, in the table's order."""
    order = np.argsort(np.concatenate([block.columns for block in blocks]))
    return np.concatenate(parts, axis=-1)[..., order]


def over_blocks(blocks: list[Block], function: Callable[..., Array], *first: Any) -> Array:
    """`by_column` of a function of each block, which is its last argument."""
    return by_column(blocks, thread_map(partial(function, *first), blocks))


def as_vectors(parts: list[Array]) -> tuple[Array, Array]:
    """Terms (terms, rows) as the vectors (rows, terms) that blocks multiply, and their totals."""
    stacked = np.concatenate(parts, dtype=np.float32)
    return np.ascontiguousarray(stacked.T), stacked.sum(axis=1)


def dense_terms(blocks: list[Block], columns: Array, rows: Array | slice = slice(None)) -> Array:
    """The terms (2, columns, rows) of some distinct columns, in their order."""
    place = np.full(sum(len(block.columns) for block in blocks), -1)
    place[columns] = np.arange(len(columns))
    terms = np.empty((2, len(columns), len(np.arange(blocks[0].n_rows)[rows])), np.float32)
    for block in blocks:
        if (wanted := place[block.columns] >= 0).any():
            terms[:, place[block.columns[wanted]]] = block.dense_terms(wanted, rows)
    return terms


def _make_block(matrix: Matrix, columns: Array, width: int, linear: bool) -> Block:
    runs, categorical = matrix.sort(columns), matrix.categorical[columns]
    scales, marks, entries = Scales.of(runs), signatures(runs), np.diff(runs.start)
    code = bins_of(scales.position, width - 1)
    if categorical.any():
        code = np.where(runs.spread(categorical), runs.value, code).astype(np.intp)
    flag = runs.spread(np.arange(len(columns)) * width) + code

    def bin_sums(values: Array) -> Array:
        return np.bincount(flag, values, len(columns) * width).reshape(-1, width)

    count = bin_sums(runs.count)
    left_out = code[runs.zero] if len(runs.zero) else count.argmax(axis=1)
    kept = code != runs.spread(left_out)
    values = _terms(runs, scales, linear)
    # In order within each bin, so that a product reads its vectors from start to end.
    keys = np.repeat(flag[kept] << 32, entries[kept]) | runs.rows[np.repeat(kept, entries)]
    rows = np.sort(keys).astype(np.int32)
    if linear:  # to which only a rescaled column is a copy
        marks ^= (1e6 * runs.totals(np.abs(values[0]) * scales.share)).round().astype(int) * (
            marks != 0
        )
    return Block(
        columns,
        categorical,
        marks,
        *_stored(runs, values),
        squares=np.array(
            [bin_sums(own**2 * runs.count) / np.maximum(count, 1) for own in values], "f"
        ),
        count=count.astype(np.int32),
        rows=rows,
        starts=np.append(0, np.cumsum(bin_sums(entries * kept))).astype(np.int32),
        left_out=left_out,
    )


def _terms(runs: Runs, scales: Scales, linear: bool) -> list[Array]:
    """Two values for each run."""
    trend = standardise(runs, scales.trend, scales.share)
    if linear:
        return [standardise(runs, scales.linear, scales.share), trend]
    bend = (scales.position - 0.5) ** 2 * (scales.share > 0)
    bend = np.nan_to_num(bend, copy=False)
    bend -= trend * runs.spread(runs.totals(bend * trend * scales.share))
    return [trend, standardise(runs, bend.round(12), scales.share)]


def _stored(runs: Runs, values: list[Array]) -> tuple[Array | sparse.csr_array, Array]:
    """The terms for every row, less an offset for each."""
    n_columns, entries = len(runs.first) - 1, np.diff(runs.start)
    common = runs.count > runs.n_rows / 2
    if len(runs.zero):
        common = np.isin(np.arange(len(common)), runs.zero)
    elif entries[~common].sum() > SPARSE_SHARE * entries.sum():
        terms = np.empty((2, n_columns, runs.n_rows), np.float32)
        for own, out in zip(values, terms, strict=True):
            runs.by_row(own.astype(np.float32), out)
        return terms.reshape(2 * n_columns, -1), np.zeros(2 * n_columns, np.float32)
    offsets, entries = [runs.totals(own * common) for own in values], entries * ~common
    data = [
        np.repeat(own - runs.spread(o), entries) for own, o in zip(values, offsets, strict=True)
    ]
    rows = runs.rows[np.repeat(~common, np.diff(runs.start))].astype(np.int32)
    starts = np.append(0, np.cumsum(np.tile(runs.totals(entries), 2))).astype(np.int32)
    parts = np.concatenate(data, dtype=np.float32), np.tile(rows, 2), starts
    return sparse.csr_array(parts, (2 * n_columns, runs.n_rows)), np.concatenate(offsets, dtype="f")
