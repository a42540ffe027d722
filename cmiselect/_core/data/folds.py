"""Folds as data: which rows train each fold's model, and which rows that model scores."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cmiselect._core.data.matrix import Array


@dataclass(frozen=True)
class Folds:
    """A row may be scored by no fold, or by several. Each such pairing is a *slot*."""

    train: Array  # (folds, rows) booleans
    test: Array  # (folds, rows) booleans
    weight: Array  # (rows,)

    def take(self, rows: Array, weight: Array | None = None) -> "Folds":
        """The same folds on some of the rows, with new weights if any are given."""
        weight = self.weight[rows] if weight is None else weight
        return Folds(self.train[:, rows], self.test[:, rows], weight)

    def only(self, folds: slice) -> "Folds":
        """Some of the folds."""
        return Folds(self.train[folds], self.test[folds], self.weight)

    @cached_property
    def train_weight(self) -> Array:
        """(folds, rows): each row's weight where it trains, and zero elsewhere."""
        return self.train * self.weight.astype(np.float32)

    @cached_property
    def slots(self) -> tuple[Array, Array]:
        """The row and the fold of each slot, in order of rows."""
        row, fold = np.nonzero(self.test.T)
        return row.copy(), fold.astype(np.int32)

    @cached_property
    def times_scored(self) -> Array:
        return self.test.sum(axis=0, dtype=np.int32)

    @cached_property
    def slot_weight(self) -> Array:
        """A row's weight, shared among its slots."""
        row = self.slots[0]
        return (self.weight[row] / self.times_scored[row]).astype(np.float32)

    @cached_property
    def scored_weight(self) -> Array:
        """Each row's weight, or zero if it is never scored."""
        return self.weight * (self.times_scored > 0)

    def held_out(self, margins: Array) -> Array:
        """From margins (folds, outputs, rows), those of the slots: (outputs, slots)."""
        row, fold = self.slots
        return np.broadcast_to(margins, (*margins.shape[:2], len(self.weight)))[fold, :, row].T

    def per_row(self, values: Array) -> Array:
        """Average values (..., slots) over each row's slots; zero for a row with none."""
        if (self.times_scored == 1).all():
            return values
        scored = np.flatnonzero(self.times_scored)
        sums = np.add.reduceat(values, np.searchsorted(self.slots[0], scored), axis=-1)
        result = np.zeros((*values.shape[:-1], len(self.weight)), values.dtype)
        result[..., scored] = sums / self.times_scored[scored]
        return result
