"""The features that all but determine the label, and so may have been made from it."""

from dataclasses import replace

import numpy as np
from scipy.stats import rankdata

from cmiselect._core.data.coding import Coded
from cmiselect._core.data.features import flatten
from cmiselect._core.data.matrix import Array, Matrix
from cmiselect._core.data.sample import Columns, Sample
from cmiselect._core.labels.base import Label
from cmiselect._core.models.crossfit import CrossFit, Output, Problem
from cmiselect._core.models.stack import Stack
from cmiselect._core.projection import Span
from cmiselect._core.search.forward import Forward, with_columns

# A leak gains this share of what an output gains from a copy of itself.
LEAK_SHARE = 0.9
# Or it gains this much, which is an R² of 0.98.
LEAK_NATS = 2.0
# Features are looked at from the strongest down, until so many in a row are no leaks.
PATIENCE = 60


def find_leaks(
    forward: Forward, gain_alone: Array, values: list[Array], events: list[Array]
) -> list[int]:
    """The features that leak an output, or restate its ``values`` or its ``events``."""
    sample, features = forward.problem.sample, forward.features.members
    ranks = rankdata([part for part in values + events if np.ptp(part * 1.0)], axis=1)
    ranks = (ranks / ranks.std(axis=1, keepdims=True)).astype(np.float32)
    outputs = zip(forward.problem.outputs, values, strict=True)
    ceilings = [_ceiling(sample, label, own) for (label, _), own in outputs]
    bars = np.minimum(LEAK_SHARE * np.array(ceilings), LEAK_NATS)

    def leaks(i: int) -> bool:
        if any(_restates(sample.coded(j), ranks) for j in features[i]):
            return True
        near = gain_alone[i] > bars.min() / 2  # an update may gain less than a refit
        return near and bool((_gains_alone(forward, features[i]) > bars).any())

    found: list[int] = []
    last = -1
    for place, i in enumerate(np.argsort(-gain_alone, kind="stable").tolist()):
        if place - last > PATIENCE:
            break
        if leaks(i):
            found.append(i)
            last = place
    return sorted(found)


def _restates(column: Coded, ranks: Array) -> bool:
    """Whether a smooth function of a column gives some standardised ranks (parts, rows)."""
    span = Span([column.linear, column.trend, column.curves], np.ones_like(ranks[0]))
    left = np.sum(span.outside(ranks) ** 2, axis=1)
    return bool((left < np.exp(-2 * LEAK_NATS) * (ranks.shape[1] - 2 * len(span))).any())


def _ceiling(sample: Sample, label: Label, values: Array) -> float:
    """What an output gains from a copy of itself. For classes that is about their entropy."""
    if not np.isfinite(label.entropy(sample.folds.weight)):
        return np.inf
    copy = Matrix([values.astype(float)], sample.n_rows, np.array([label.n_outputs > 1]))
    problem = Problem(replace(sample, matrix=copy), (Output(label),), Stack(), 1)
    return problem.gain(problem.refit(()), problem.refit((0,))).value


def _gains_alone(forward: Forward, feature: Columns) -> Array:
    """What a feature gains in each output, given the others of those that are always kept."""
    problem = forward.problem
    given = problem.refit(flatten(other for other in forward.include if other != feature))
    before, after = (
        _losses(problem, fit) for fit in with_columns(problem, given, feature, True, True)
    )
    return before - after


def _losses(problem: Problem, fit: CrossFit) -> Array:
    weight = problem.sample.folds.scored_weight
    return np.array([np.average(own.loss, weights=weight) for own in fit.held_out])
