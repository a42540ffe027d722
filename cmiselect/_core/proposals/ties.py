"""Scores that break a tie, when no column's gain stands out from luck.

A score statistic squares a column's covariance with the residuals, and so squares its luck. Here
one of the two factors is the covariance with the reference model's held-out predictions, which
have less of the label's noise. The picks are regressed out by a ridge, so on a small table a strong
column that confirms them is a better bet than the luckiest new one.
"""

from dataclasses import replace

import numpy as np

from cmiselect._core.data.matrix import Array
from cmiselect._core.models.crossfit import CrossFit, Problem
from cmiselect._core.projection import gram, inverse_root
from cmiselect._core.proposals.blocks import Block, as_vectors, over_blocks
from cmiselect._core.proposals.residuals import Context
from cmiselect._core.proposals.statistics import unit
from cmiselect._core.proposals.survey import Survey

# The ridge's penalty is this share of the rows, so that some of what the picks explain is left.
PENALTY_SHARE = 0.15
# The least penalty expects a column to explain about a hundredth of the variance.
MIN_PENALTY = 100
# With more rows, more trust goes to what is not linear: the picks' curves, which are taken out too,
# and the screen, whose score is added. At this many rows they count half.
TRUSTED_ROWS = 1000
# Only a score within this distance of luck is added.
NEAR_LUCK = 9


def tie_scores(
    problem: Problem, survey: Survey, fit: CrossFit, context: Context, excess: Array
) -> Array:
    """Score the feature columns. ``excess`` is how far each stands above luck in the screen."""
    sample, n_rows = problem.sample, problem.sample.n_rows
    weight, pairs = sample.folds.scored_weight.astype(np.float32), []
    penalty = max(MIN_PENALTY, PENALTY_SHARE * n_rows)
    trust = n_rows / (n_rows + TRUSTED_ROWS)
    parts = zip(problem.outputs, fit.held_out, survey.reference.fit.held_out, strict=True)
    for (label, _), own, reference in parts:
        prior = np.repeat(label.prior(weight[None])[0].astype(np.float32), n_rows, axis=1)
        at_prior, now, best = (label.mean(m, weight) for m in (prior, own.margin, reference.margin))
        pair = (np.array([label.target, best]) - at_prior) * weight
        curved = context.outside((now - at_prior) * weight)
        pairs.append(pair - trust * curved)
    residuals = np.hstack(pairs).reshape(-1, n_rows)
    picks = unit(np.array(context.trends, np.float32).reshape(-1, n_rows))
    if len(picks):
        picks = inverse_root(gram(picks) + penalty * np.eye(len(picks))) @ picks
    plain = replace(context, basis=context.basis[:1])
    residuals = plain.whitened(residuals - residuals @ picks.T @ picks)
    half = len(residuals) // 2
    residuals /= residuals[:half].std() + 1e-30
    vectors, binned = as_vectors([residuals, picks]), as_vectors([residuals])

    def scores(block: Block) -> Array:
        seen, expected, shared = np.split(block.trend_sums(*vectors), [half, 2 * half], axis=1)
        size = n_rows + penalty - np.einsum("cm,cm->c", shared, shared)
        by_trend = np.einsum("cm,cm->c", seen, expected) / size
        if not block.categorical.any():
            return by_trend
        seen, expected = np.split(block.bin_sums(*binned), 2)
        # A flag has at most a quarter of the variance of a trend.
        by_level = np.sum(seen * expected / (block.count + penalty / 4), axis=(0, 2))
        return np.where(block.categorical, by_level, by_trend)

    found = over_blocks(survey.blocks, scores)[: problem.n_columns]
    return found + trust * np.maximum(excess + NEAR_LUCK, 0)
