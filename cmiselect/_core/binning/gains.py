"""The information gain of whole columns, and of every cut of one."""

import numpy as np

from cmiselect._core.binning.bins import batches_of, bin_runs, identifiers
from cmiselect._core.binning.criteria import Criterion
from cmiselect._core.binning.cuts import Limits
from cmiselect._core.binning.levels import Levels
from cmiselect._core.binning.steps import Steps, run_steps
from cmiselect._core.data.matrix import BATCH_CELLS, Array, Matrix, sort_dense


def column_gains(matrix: Matrix, criterion: Criterion) -> Array:
    """The bits that each column gains, over its levels or its bins."""
    categories, numbers = np.flatnonzero(matrix.categorical), np.flatnonzero(~matrix.categorical)
    tasks = [
        *(_level_gains(matrix, batch, criterion) for batch in matrix.batches(categories, True)),
        *(_bin_gains(matrix, batch, criterion) for batch in batches_of(matrix, numbers, criterion)),
    ]
    gains = np.empty(matrix.n_columns)
    gains[np.append(categories, numbers)] = np.concatenate(run_steps(tasks))
    return gains


def all_gains(values: Array, criterion: Criterion) -> tuple[Array, Array, Array]:
    """The values below and above every possible cut of a column, and the bits that it gains."""
    runs = sort_dense([values])
    before, stop = criterion.tally(runs), runs.stop[0]
    present, total = before(runs.stop), criterion.total[:, None]
    saved = criterion.cost(total) - criterion.cost(total - present)
    costs = [np.empty(0)]
    chunk = max(BATCH_CELLS // len(total), 1)
    for start in range(1, stop, chunk):
        left = before(np.arange(start, min(start + chunk, stop)))
        costs.append(criterion.cost(left) + criterion.cost(present - left))
    gains = np.maximum(saved - np.concatenate(costs), 0) / criterion.size(total)
    return runs.value[: len(gains)], runs.value[1 : len(gains) + 1], gains


def _level_gains(matrix: Matrix, batch: Array, criterion: Criterion) -> Steps[Array]:
    """The gain over each category's levels. Of an identifier's, only the gaps count."""
    gains = []
    for j in batch:
        levels = Levels.of(matrix.column(j), criterion)
        sums = levels.sums
        if levels.like_identifier and not levels.differ:
            sums = np.column_stack([sums[:, :-1].sum(axis=1), sums[:, -1]])
        gains.append(criterion.partition_gain(sums))
        yield
    return np.array(gains)


def _bin_gains(matrix: Matrix, batch: Array, criterion: Criterion) -> Steps[Array]:
    """The gain of each column's MDL bins, or of its best cut unless it is an identifier."""
    runs, gains, nothing = matrix.sort(batch), [], np.zeros(len(batch), bool)
    for limits in (Limits("mdl"), Limits(None, max_depth=1)):
        found = yield from bin_runs(runs, criterion, limits, nothing, nothing, [()] * len(batch))
        gains.append([bins.gain for bins in found])
    return np.where(identifiers(runs, criterion), gains[0], np.max(gains, axis=0))
