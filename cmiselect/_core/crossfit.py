"""Cross-fitting: every row is scored by models that never saw it."""

from dataclasses import dataclass

import numpy as np

from cmiselect._core.folds import Folds
from cmiselect._core.matrix import Array
from cmiselect._core.models.base import Fitted, Model
from cmiselect._core.problem import Columns, Problem
from cmiselect._core.threads import stop_if_abandoned, thread_map

PREDICT_ROWS = 1 << 14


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


def usable(problem: Problem, model: Model, columns: Columns) -> Columns:
    """The columns that can make a difference to the model."""
    return (problem.sample.distinct if model.ordinal else problem.sample.varying)(columns)


def cross_fit(problem: Problem, model: Model, columns: Columns) -> CrossFit:
    """Cross-fit the label on columns that are `usable`."""
    folds, sample = problem.folds, problem.sample
    if not columns:
        margin = folds.held_out(problem.loss.prior(folds.train_weight))
    else:
        margin = held_out_margins(problem, model.fit(sample, sample.loss, columns), columns)
    loss = problem.loss.take(folds.slots[0]).pointwise(margin.astype(float))
    return CrossFit(folds.per_row(margin).astype(np.float32), folds.per_row(loss))


def held_out_margins(problem: Problem, fitted: Fitted[Array], columns: Columns) -> Array:
    """The margins of all the slots of a problem, from a fit on its sample."""
    if problem.sample is problem:
        return fitted.held_out
    return predict_slots(fitted, problem.folds, [problem.matrix.column(j) for j in columns])


def predict_slots(fitted: Fitted[Array], folds: Folds, values: list[Array]) -> Array:
    """Held-out margins (outputs, slots) for the given values of the model's columns."""
    row, slot_fold = folds.slots
    margin = np.empty((len(fitted.held_out), len(row)), fitted.held_out.dtype)

    def predict(fold: int) -> None:
        own = np.flatnonzero(slot_fold == fold)
        for start in range(0, len(own), PREDICT_ROWS):
            stop_if_abandoned()
            slots = own[start : start + PREDICT_ROWS]
            margin[:, slots] = fitted.predict([column[row[slots]] for column in values], fold)

    thread_map(predict, range(len(folds.test)))
    return margin


def gain(problem: Problem, before: CrossFit, after: CrossFit) -> Gain:
    """The mean fall in held-out loss, with a standard error that counts weights and groups."""
    share = problem.folds.scored_weight / problem.folds.scored_weight.sum()
    pointwise = problem.loss.gains(before.loss, after.loss, share)
    value = float(share @ pointwise)
    influence, unit_share = share * (pointwise - value), share
    if problem.units is not None:
        influence, unit_share = (np.bincount(problem.units, part) for part in (influence, share))
    n_units = float(1 / (unit_share @ unit_share))
    variance = influence @ influence * n_units / max(n_units - 1, 1)
    return Gain(value, float(np.sqrt(variance)), np.where(share > 0, pointwise, np.nan), n_units)
