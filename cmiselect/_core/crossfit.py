"""Cross-fitting: every row is scored by models that were not trained on it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from cmiselect._core.data.folds import Folds
from cmiselect._core.data.matrix import Array, row_batches
from cmiselect._core.data.problem import Columns, Problem
from cmiselect._core.models.base import Fitted
from cmiselect._core.runtime.threads import stop_if_abandoned, thread_map


@dataclass(frozen=True)
class CrossFit:
    """Held-out results per row, averaged over the folds that score it."""

    margin: Array  # (outputs, rows)
    loss: Array  # (rows,)


@dataclass(frozen=True)
class Gain:
    """What one cross-fit gains over another, in nats per row."""

    value: float
    se: float
    pointwise: Array  # NaN for rows that no fold scores
    n_units: float  # the effective number of independent rows or groups


def cross_fit(problem: Problem, fitted: Fitted[Array] | None, columns: Columns) -> CrossFit:
    """Score every row with models that were fitted on the problem's sample, or with the prior."""
    folds = problem.folds
    if fitted is None:
        priors = [problem.loss.prior(rows[None] * folds.weight) for rows in folds.train]
        margin = folds.held_out(np.concatenate(priors).astype(np.float32))
    elif not problem.tall:
        margin = fitted.held_out
    else:
        margin = predict_slots(fitted, folds, [problem.matrix.reader(j) for j in columns])
    row, loss = folds.slots[0], np.empty(margin.shape[1], np.float32)
    for slots in row_batches(len(row)):
        loss[slots] = problem.loss.take(row[slots]).pointwise(margin[:, slots].astype(float))
    return CrossFit(folds.per_row(margin).astype(np.float32, copy=False), folds.per_row(loss))


def predict_slots(
    fitted: Fitted[Array], folds: Folds, readers: Sequence[Callable[[Array], Array]]
) -> Array:
    """Held-out margins (outputs, slots) for the values that a reader of each column gives."""
    row, slot_fold = folds.slots
    margin = np.empty((len(fitted.held_out), len(row)), fitted.held_out.dtype)

    def predict(fold: int) -> None:
        own = np.flatnonzero(slot_fold == fold)
        for batch in row_batches(len(own)):
            stop_if_abandoned()
            slots = own[batch]
            margin[:, slots] = fitted.predict([read(row[slots]) for read in readers], fold)

    thread_map(predict, range(len(folds.test)))
    return margin


def gain(problem: Problem, before: CrossFit, after: CrossFit) -> Gain:
    """The mean fall in held-out loss, with a standard error that counts weights and groups."""
    share = problem.folds.scored_weight / problem.folds.scored_weight.sum()
    pointwise = problem.loss.gains(before.loss.astype(float), after.loss.astype(float), share)
    value = float(share @ pointwise)
    influence, unit_share = share * (pointwise - value), share
    if problem.units is not None:
        influence, unit_share = (np.bincount(problem.units, part) for part in (influence, share))
    n_units = float(1 / (unit_share @ unit_share))
    variance = influence @ influence * n_units / max(n_units - 1, 1)
    return Gain(value, float(np.sqrt(variance)), np.where(share > 0, pointwise, np.nan), n_units)
