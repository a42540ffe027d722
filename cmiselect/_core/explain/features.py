"""Gather the evidence on every feature, and the substitutes for each kept one."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.stats import false_discovery_control

from cmiselect._core.data.features import flatten
from cmiselect._core.data.matrix import Array
from cmiselect._core.data.sample import Columns
from cmiselect._core.explain.evidence import evidence
from cmiselect._core.explain.redundancy import dependence_on_kept
from cmiselect._core.independence.pvalue import pvalue
from cmiselect._core.models.crossfit import CrossFit, Gain, Problem
from cmiselect._core.proposals.scores import screen
from cmiselect._core.search.forward import Forward, with_columns

# The number of features that are tried in a kept one's place.
TRIED = 4
# A substitute wins back at least this share of the kept feature's gain.
MIN_RECOVERED = 0.5


class Substitute(NamedTuple):
    kept: int
    dropped: int
    lost: Gain


@dataclass(frozen=True)
class Explanation:
    """One value for each feature. Features are referred to by their place among them."""

    gain: Array  # given the other kept features
    pvalue: Array
    gain_alone: Array  # given those that are always kept
    se_alone: Array
    qvalue_alone: Array
    depends_on: list[list[int]]  # kept features, the most telling first
    substitutes: list[Substitute]


def explain(forward: Forward, kept: list[Columns], alpha: float) -> Explanation:
    """The evidence for and against a selection."""
    problem, features = forward.problem, forward.features
    place = [int(features.owner[feature[0]]) for feature in kept]
    free = [feature for feature in kept if feature not in forward.include]
    alone = evidence(forward, problem.refit(flatten(forward.include)), free)
    whole = problem.refit(flatten(kept))
    gain, _, pvalues = evidence(forward, whole, [])
    dependence = np.zeros((len(kept), len(features.members)))
    if kept:
        by_column = dependence_on_kept(problem.sample, forward.survey.blocks, kept)
        np.maximum.at(dependence.T, features.owner, by_column[:, : problem.n_columns].T)
        dependence[:, place] = 0

    substitutes = []
    for feature, i, related in zip(kept, place, dependence, strict=True):
        others = problem.refit(flatten(other for other in kept if other != feature))
        pvalues[i] = pvalue(problem, others, feature)
        gain[i] = _own_gain(problem, others, whole, feature)
        if feature in forward.include:
            rest = problem.refit(flatten(other for other in forward.include if other != feature))
            alone.gain[i], alone.se[i] = forward.gains(rest, [feature])[0]
            alone.pvalue[i] = pvalue(problem, rest, feature)
        if pvalues[i] <= alpha and related.any():
            substitutes += _substitutes(forward, others, i, gain[i], related > 0)
    order = np.argsort(-dependence, axis=0, kind="stable").T
    depends_on = [[place[k] for k in own if dependence[k, i]] for i, own in enumerate(order)]
    qvalues = false_discovery_control(alone.pvalue)
    return Explanation(gain, pvalues, alone.gain, alone.se, qvalues, depends_on, substitutes)


def _own_gain(problem: Problem, others: CrossFit, whole: CrossFit, feature: Columns) -> float:
    if problem.sample.stratum_means(others.columns, feature):
        others, whole = with_columns(problem, others, feature, afresh=True, trees=True)
    return problem.gain(others, whole).value


def _substitutes(
    forward: Forward, others: CrossFit, kept: int, adds: float, related: Array
) -> list[Substitute]:
    """Those of the related features that can take a kept one's place beside the others."""
    problem, features = forward.problem, forward.features
    scores = features.total(screen(problem, forward.survey.blocks, others).with_products)
    scores = np.where(related, np.maximum(scores, 1e-9), 0)
    tried = [int(i) for i in np.argsort(-scores, kind="stable")[:TRIED] if scores[i] > 0]
    if not tried:
        return []
    calls = [(others, features.members[i], forward.exhaustive, True) for i in (kept, *tried)]
    (before, own), *swapped = forward.map(with_columns, calls)
    # One that adds as much of its own is no substitute: it must leave the kept one little to add.
    fits, most = (
        [fit for _, fit in swapped],
        (1 - MIN_RECOVERED) * min(problem.gain(before, own).value, adds),
    )
    both = forward.map(with_columns, [(fit, *calls[0][1:]) for fit in fits])
    found = [
        Substitute(kept, i, problem.gain(fit, own))
        for i, fit, pair in zip(tried, fits, both, strict=True)
        if max(problem.gain(fit, own).value, problem.gain(*pair).value) < most
    ]
    return sorted(found, key=lambda substitute: substitute.lost.value)
