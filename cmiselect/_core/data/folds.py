"""Folds as data: which rows train each fold's model, and which rows that model scores."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cmiselect._core.data.matrix import Array

MAX_PARTS = 5


@dataclass(frozen=True)
class Folds:
    """A row may be scored by no fold, or by several. Each such pairing is a *slot*."""

    train: Array  # (folds, rows) booleans
    test: Array  # (folds, rows) booleans
    weight: Array  # (rows,)

    def take(self, rows: Array, weight: Array) -> Folds:
        """The same folds on some of the rows, with new weights."""
        return Folds(self.train[:, rows], self.test[:, rows], weight)

    def only(self, folds: slice) -> Folds:
        """Some of the folds."""
        return Folds(self.train[folds], self.test[folds], self.weight)

    @cached_property
    def train_weight(self) -> Array:
        """(folds, rows): weights with a mean of one where a row trains, and zero elsewhere."""
        weight = self.train * self.weight
        weight /= weight.sum(axis=1, keepdims=True) / self.train.sum(axis=1, keepdims=True)
        return weight.astype(np.float32)

    @cached_property
    def slots(self) -> tuple[Array, Array]:
        """The row and the fold of each slot, in order of rows."""
        row, fold = np.nonzero(self.test.T)
        return row.copy(), fold.copy()

    @cached_property
    def times_scored(self) -> Array:
        return self.test.sum(axis=0, dtype=np.int32)

    @cached_property
    def slot_weight(self) -> Array:
        """A row's scored weight, shared among its slots."""
        row = self.slots[0]
        return (self.scored_weight[row] / self.times_scored[row]).astype(np.float32)

    @cached_property
    def n_scored(self) -> int:
        """The number of rows that some fold scores."""
        return int(np.count_nonzero(self.times_scored))

    @cached_property
    def scored_weight(self) -> Array:
        """Weights with a mean of one where a row is scored, and zero elsewhere."""
        weight = self.weight * (self.times_scored > 0)
        return weight * (self.n_scored / weight.sum())

    @cached_property
    def part(self) -> Array:
        """A few parts of the scored rows, which follow the folds if there are several."""
        row, fold = self.slots
        part = np.zeros(len(self.weight), np.intp)
        part[row] = (fold if len(self.test) > 1 else np.arange(len(row))) % MAX_PARTS
        return part

    def held_out(self, margins: Array) -> Array:
        """From margins (folds, outputs, rows), those of the slots: (outputs, slots)."""
        row, fold = self.slots
        _, n_outputs, n_rows = margins.shape
        if n_rows == 1:
            return margins[fold, :, 0].T
        return margins.take((fold * n_outputs + np.arange(n_outputs)[:, None]) * n_rows + row)

    def per_row(self, values: Array) -> Array:
        """Average values (..., slots) over each row's slots; zero for a row with none."""
        if values.shape[-1] == self.n_scored == len(self.weight):
            return values
        scored = np.flatnonzero(self.times_scored)
        sums = np.add.reduceat(values, np.searchsorted(self.slots[0], scored), axis=-1)
        result = np.zeros((*values.shape[:-1], len(self.weight)), values.dtype)
        result[..., scored] = sums / self.times_scored[scored]
        return result
