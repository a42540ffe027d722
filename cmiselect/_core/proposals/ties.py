"""Scores that break a tie, when no column's gain stands out from luck.

Columns are scored against the mean of the label and the reference model's predictions, which has
less noise. The fewer nats the picks rest on, the less of them is taken out of it, as a column that
confirms them is then a better bet than the luckiest new one.
"""

from dataclasses import replace

import numpy as np

from cmiselect._core.data.matrix import Array
from cmiselect._core.models.crossfit import CrossFit, Problem
from cmiselect._core.proposals.blocks import Block, as_vectors, over_blocks
from cmiselect._core.proposals.residuals import Context
from cmiselect._core.proposals.scores import scores_of
from cmiselect._core.proposals.statistics import block_statistics, unit
from cmiselect._core.proposals.survey import Survey

# Up to this share of what the picks explain is kept, and a column's likeness to a pick is
# discounted by that power.
MAX_KEPT, NOVELTY_POWER = 0.4, 0.15


def tie_scores(
    problem: Problem, survey: Survey, fit: CrossFit, context: Context, luck: float
) -> Array:
    """Score the feature columns. ``luck`` is the share of the picks' gain that luck could give."""
    sample, kept = problem.sample, min(np.sqrt(luck), MAX_KEPT)
    weight, targets = sample.folds.scored_weight.astype(np.float32), []
    parts = zip(problem.outputs, fit.held_out, survey.reference.means, strict=True)
    for (label, _), own, mean in parts:
        prior = np.repeat(label.prior(weight[None])[0].astype(np.float32), len(weight), axis=1)
        at_prior, now = (label.mean(margin, weight) for margin in (prior, own.margin))
        soft = ((label.target + mean) / 2 - at_prior) * weight
        rest = context.outside(soft - (1 - kept / MAX_KEPT) * (now - at_prior) * weight)
        targets.append((kept * soft + (1 - kept) * rest).astype(np.float32))
    plain = replace(context, columns=(), basis=context.basis[:1])
    statistics = block_statistics(sample, plain, np.vstack(targets), weight**2, ())
    scores = over_blocks(survey.blocks, scores_of, context.linear, statistics)[0]
    scores = scores - scores.min()
    if context.columns:
        trends = np.array([sample.coded(j).trend for j in context.columns])
        scores *= _novelty(survey.blocks, trends) ** NOVELTY_POWER
    return scores[: problem.n_columns]


def _novelty(blocks: list[Block], trends: Array) -> Array:
    """One less each column's largest squared correlation with some trends (trends, rows)."""
    vectors = as_vectors([unit(trends - trends.mean(axis=1, keepdims=True)) / trends.shape[1]])
    squares = over_blocks(blocks, lambda block: (block.correlate(*vectors)[0] ** 2).max(axis=1))
    return np.maximum(1 - squares, 0)
