"""Assemble the core's problem from the arguments of a fit."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cmiselect._core.data.coding import number_levels
from cmiselect._core.data.dependence import Serial
from cmiselect._core.data.folds import Folds
from cmiselect._core.data.matrix import Array, Matrix
from cmiselect._core.data.sample import Sample
from cmiselect._core.data.sampling import inclusion_chances
from cmiselect._core.models.crossfit import Output, Problem
from cmiselect._core.models.stack import Stack
from cmiselect._input.copies import first_copies
from cmiselect._input.dates import implied_dates, index_dates
from cmiselect._input.estimator import read_estimator, task_of
from cmiselect._input.label import make_label, n_margins, task_of_loss
from cmiselect._input.lazy.reading import MAX_ROWS, Loaded
from cmiselect._input.order import dependence_of, parts_groups, trains_on_the_past
from cmiselect._input.parameters import is_integer
from cmiselect._input.splits import block_folds, check_size, draw_folds, read_splits
from cmiselect._input.table import Table
from cmiselect._input.target import Target, read_labels, read_targets

# A sample has this many rows x classes at most.
SAMPLE_CELLS = 1_150_000


@dataclass(frozen=True)
class Data:
    """The arguments of a fit, read but not yet sampled. Only the targets' rows count."""

    table: Table
    X: Any  # as it came, for its index, a splitter and a user's estimator
    targets: list[Target]
    groups: Any
    n_rows: int  # in the whole table, if that was lazy
    stretch: Array | None = None  # of each row, in a table known to be unbroken stretches of time

    @property
    def task(self) -> str:
        return self.targets[0].task if len(self.targets) == 1 else "multioutput"


@dataclass(frozen=True)
class Rows:
    """The rows that count, as a sample with their labels, and where each of the user's went."""

    data: Data
    sample: Sample
    targets: list[Target]
    place: Array  # -1 for a row that has no weight, or was not drawn

    @property
    def n_used(self) -> int:
        """The number of the user's rows that results rest on."""
        return int(np.count_nonzero(self.place >= 0))

    def part(self, mask: Array) -> Data:
        """The data at some of the sample's rows."""
        rows, dependence = np.flatnonzero(mask), self.sample.dependence
        targets = [target.take(rows, target.weight[rows]) for target in self.targets]
        if not isinstance(dependence, Serial):
            return replace(self.data, targets=targets)
        stretch = np.zeros(len(self.place), int)
        stretch[targets[0].rows] = dependence.take(rows).stretch
        return replace(self.data, targets=targets, stretch=stretch)


def read_data(loaded: Loaded, table: Table, *, estimator: Any, loss: Any, task: Any) -> Data:
    """Settle the task, and read the labels and the weights."""
    matrix, task = table.matrix, task_of_loss(loss, task_of(estimator, task))
    targets = read_targets(loaded.y, loaded.sample_weight, task, matrix.n_rows, matrix)
    n_rows = loaded.n_rows or matrix.n_rows
    return Data(table, loaded.X, targets, loaded.groups, n_rows, loaded.blocks)


def read_rows(data: Data, cv: Any, seed: int, max_rows: int = MAX_ROWS) -> Rows:
    """Drop rows without weight, merge copies into weights, fix the folds and draw the sample."""
    matrix, X, targets, groups = data.table.matrix, data.X, data.targets, data.groups
    n_rows, target = matrix.n_rows, targets[0]
    width = sum(map(n_margins, targets))
    size = max(min(max_rows, SAMPLE_CELLS // width), 1)
    clusters = None if groups is None else read_labels(groups, "groups", target.rows, n_rows)
    dates, in_time_order = index_dates(X, target.rows, clusters)
    in_time_order |= data.stretch is not None
    margins = min(size, len(target.rows)) * width
    if is_integer(cv):
        check_size(cv, margins)
    else:
        train, test = read_splits(cv, X, groups, target, n_rows, margins)
        if trains_on_the_past(train, test, clusters):
            in_time_order = True
        else:
            _check_groups(train, test, clusters)
    if in_time_order and dates is None and groups is not None:
        dates = implied_dates(groups, target.rows)
    stretch = None if data.stretch is None else data.stretch[target.rows]
    dependence = dependence_of(clusters, dates, stretch, in_time_order, len(target.rows))

    matrix, strata = matrix.take_rows(target.rows), target.strata
    first = first_copies(matrix, _joint(targets), strata, clusters)
    kept = np.flatnonzero(first == np.arange(len(first)))
    weight: Array = np.bincount(first, target.weight / target.weight.max())[kept]
    dependence, strata = dependence.take(kept), strata[kept]
    if is_integer(cv):
        if isinstance(dependence, Serial):
            fold = block_folds(cv, dependence.elapsed)
        else:
            fold = draw_folds(cv, strata, dependence.clusters, seed)
        test = fold == np.arange(cv)[:, None]
        folds = Folds(~test, test, weight)
    else:
        folds = Folds(train[:, kept], test[:, kept], weight)

    chance = inclusion_chances(size, strata, folds, dependence, seed)
    drawn = np.flatnonzero(chance)
    weight = weight[drawn] / chance[drawn]
    folds, kept = _useful(folds.take(drawn, weight / weight.mean())), kept[drawn]
    matrix = matrix.take_rows(kept)
    levels = {int(j): number_levels(matrix.column(j)) for j in np.flatnonzero(matrix.categorical)}
    position, place = np.full(len(first), -1), np.full(n_rows, -1)
    position[kept] = np.arange(len(kept))
    place[target.rows] = position[first]
    sample = Sample(matrix.replace(levels), folds, dependence.take(drawn), seed)
    return Rows(data, sample, [own.take(kept, folds.weight) for own in targets], place)


def make_problem(rows: Rows, estimator: Any, loss: str) -> Problem:
    """Choose the model and the labels' families. Earlier outputs join the columns."""
    sample, built_in = rows.sample, isinstance(estimator, str)
    labels = [make_label(target, loss, built_in) for target in rows.targets]
    n_columns, outputs = sample.matrix.n_columns, []
    for k, label in enumerate(labels):
        outputs.append(Output(label, tuple(range(n_columns, n_columns + k))))
    if len(labels) > 1:
        categorical = np.array([label.n_outputs > 1 for label in labels[:-1]])
        earlier = [label.y.astype(float) for label in labels[:-1]]
        matrix = sample.matrix.beside(Matrix(earlier, sample.n_rows, categorical))
        sample = replace(sample, matrix=matrix)
    if built_in:
        return Problem(sample, tuple(outputs), Stack(estimator == "linear"), n_columns)
    model = read_estimator(estimator, sample, rows.data.table.names, rows.data.X, rows.targets[0])
    return Problem(sample, tuple(outputs), model, n_columns)


def _joint(targets: list[Target]) -> Array:
    """One number per row, which only rows with the same label share."""
    parts = [part for own in targets for part in (own.y, own.event) if part is not None]
    return parts[0] if len(parts) == 1 else np.unique(parts, axis=1, return_inverse=True)[1].ravel()


def _check_groups(train: Array, test: Array, groups: Array | None) -> None:
    if groups is not None and parts_groups(train, test, groups):
        raise ValueError(
            "cv puts rows of one group on both sides of a split, which would leak their labels. "
            "Pass a number of folds, or a splitter that keeps groups whole, such as GroupKFold."
        )


def _useful(folds: Folds) -> Folds:
    """The folds that have rows to train on and rows to test."""
    useful = folds.train.any(axis=1) & folds.test.any(axis=1)
    if not useful.any():
        raise ValueError("No split of cv has both rows to train on and rows to test.")
    return Folds(folds.train[useful], folds.test[useful], folds.weight)
