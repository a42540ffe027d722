"""The backward pass: test each feature given the others, and drop those that fail."""

from dataclasses import replace

import numpy as np

from cmiselect._core.data.features import flatten
from cmiselect._core.data.operators import Identity
from cmiselect._core.data.sample import Columns
from cmiselect._core.independence.adjust import ROWS_PER_TERM, Regression
from cmiselect._core.independence.pvalue import FIRST_LOOK_ROWS, pvalue
from cmiselect._core.models.crossfit import CrossFit, Problem
from cmiselect._core.search.forward import Forward
from cmiselect._core.search.path import Path

# No refit is needed if the p-value against projected margins is below this share of the level.
CLEAR_PASS = 1e-3
# The nats that a projection loses could pass for evidence, so the log of that bar falls by this
# share of them.
MISFIT_SHARE = 0.06


def prune(forward: Forward, path: Path, level: float) -> dict[Columns, float]:
    """The features that stay, each with its p-value given the others.

    The worst failure goes first, and the rest are tested again, as two can hide each other.
    """
    kept, fit = path.features, path.fit.scores_only()
    plain = level * CLEAR_PASS * np.exp(-MISFIT_SHARE * _misfit(forward.problem, fit))

    def pvalues(features: list[Columns]) -> dict[Columns, float]:
        calls = [(fit, flatten(f for f in kept if f != own), own, plain) for own in features]
        return dict(zip(features, forward.map(pvalue_given, calls), strict=True))

    while True:
        found = pvalues(kept)
        failures = [f for f in kept if found[f] > level and f not in forward.include]
        if not failures:
            return found
        for i, feature in enumerate(sorted(failures, key=found.__getitem__)[::-1]):
            if not i or pvalues([feature])[feature] > level:
                kept.remove(feature)


def pvalue_given(
    problem: Problem, fit: CrossFit, others: Columns, own: Columns, plain: float
) -> float:
    """The p-value of some of a cross-fit's columns given the others; refitted unless ``plain``."""
    quick = pvalue(problem, projected(problem, fit, others), own, plain)
    return quick if quick < plain else pvalue(problem, problem.refit(others), own)


def _misfit(problem: Problem, fit: CrossFit) -> float:
    """The nats that a projection on all of a cross-fit's columns loses in a test's first look."""
    weight, lost = problem.sample.folds.scored_weight, 0.0
    smooth = projected(problem, fit, fit.columns)
    for (label, _), *both in zip(problem.outputs, fit.held_out, smooth.held_out, strict=True):
        own, rough = (np.average(label.pointwise(h.margin, weight), weights=weight) for h in both)
        lost += max(rough - own, 0) / label.dispersion(rough)
    return lost * min(len(weight), FIRST_LOOK_ROWS)


def projected(problem: Problem, fit: CrossFit, columns: Columns) -> CrossFit:
    """A cheap stand-in for a refit: the held-out margins, regressed on some of their columns."""
    sample, held_out = problem.sample, []
    weight = sample.folds.scored_weight.astype(np.float32)
    for (_, earlier), own in zip(problem.outputs, fit.held_out, strict=True):
        coded = [sample.coded(j) for j in sample.varying(columns + earlier)]
        regression = Regression(coded, weight, Identity())
        span = regression.span
        if coded and not problem.model.linear:
            bent = regression.relevance(own.margin[0], span.outside(own.margin[0]))[1]
            span = span.extended(regression.curves(bent, sample.n_rows // ROWS_PER_TERM))
        held_out.append(replace(own, margin=own.margin - span.outside(own.margin)))
    return CrossFit(columns, (), tuple(held_out))
