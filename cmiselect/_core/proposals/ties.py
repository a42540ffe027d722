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

# The ridge's penalty, in rows. It expects a column to explain about a hundredth of the variance.
PENALTY = 100
# What the cross-fit knows beyond the picks' trends is taken out too, by half at this many rows.
TRUSTED_ROWS = 3000


def tie_scores(problem: Problem, survey: Survey, fit: CrossFit, context: Context) -> Array:
    """Score the feature columns."""
    sample, n_rows = problem.sample, problem.sample.n_rows
    weight, pairs = sample.folds.scored_weight.astype(np.float32), []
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
        picks = inverse_root(gram(picks) + PENALTY * np.eye(len(picks))) @ picks
    plain = replace(context, basis=context.basis[:1])
    residuals = plain.whitened(residuals - residuals @ picks.T @ picks)
    vectors, binned, half = (
        as_vectors([residuals, picks]),
        as_vectors([residuals]),
        len(residuals) // 2,
    )

    def scores(block: Block) -> Array:
        seen, expected, shared = np.split(block.trend_sums(*vectors), [half, 2 * half], axis=1)
        size = n_rows + PENALTY - np.einsum("cm,cm->c", shared, shared)
        by_trend = np.einsum("cm,cm->c", seen, expected) / size
        if not block.categorical.any():
            return by_trend
        seen, expected = np.split(block.bin_sums(*binned), 2)
        # A flag has at most a quarter of the variance of a trend.
        by_level = np.sum(seen * expected / (block.count + PENALTY / 4), axis=(0, 2))
        return np.where(block.categorical, by_level, by_trend)

    return over_blocks(survey.blocks, scores)[: problem.n_columns]
