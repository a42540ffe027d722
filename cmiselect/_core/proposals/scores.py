"""The screen: a score for every column, which is about twice the nats that it would gain in all."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from cmiselect._core.data.dependence import View
from cmiselect._core.data.matrix import Array
from cmiselect._core.independence.combine import cauchy
from cmiselect._core.models.crossfit import CrossFit, Problem
from cmiselect._core.proposals.blocks import Block, over_blocks
from cmiselect._core.proposals.residuals import Context
from cmiselect._core.proposals.statistics import Statistics, block_statistics

# The best of all thresholds behaves like a chi-square with about this many more degrees of freedom.
THRESHOLD_DF = 3


class Scores(NamedTuple):
    """Each column's score alone, and with its products with the selected columns."""

    alone: Array
    with_products: Array


def screen(problem: Problem, blocks: list[Block], fit: CrossFit) -> Scores:
    """Score the feature columns against a cross-fit's residuals, summed over the outputs.

    If the rows can be seen in several views, the score alone comes from the second.
    """
    read, found = partial(scores_of, problem.model.linear), []
    for view in problem.sample.dependence.views[:2]:
        scores = np.array(
            [over_blocks(blocks, read, own) for own in _by_output(problem, fit, view)]
        )
        scores = np.minimum(scores.max(axis=0), 0) + np.maximum(scores, 0).sum(axis=0)
        found.append(scores[:, : problem.n_columns])
    return Scores(found[-1][0], found[0][1])


def screen_pvalues(problem: Problem, blocks: list[Block], fit: CrossFit) -> Array:
    """Rough p-values for the feature columns, which trust the model and the chi-square law."""
    read = partial(_pvalues_of, problem.model.linear)
    found = np.array(
        [
            over_blocks(blocks, read, own)
            for own in _by_output(problem, fit, problem.sample.dependence.views[0])
        ]
    )
    return cauchy(np.ones(len(found)), found)[: problem.n_columns]


def scores_of(linear: bool, statistics: Callable[[Block], Statistics], block: Block) -> Array:
    """A block's scores (2, columns): the best of several nested models, less what they cost."""
    s = statistics(block)
    by_bins = _excess(s.bins, s.bins_df)
    if linear:
        by_value = _excess(np.maximum(s.terms.max(axis=0), s.gaps), s.df)
        scores = np.where(block.categorical, by_bins, by_value)
    else:
        by_cut = _excess(s.best_cut, s.df + THRESHOLD_DF)
        scores = np.maximum(np.maximum(_nested(s.terms, s.df), by_bins), by_cut)
    scores = scores + _together_or_alone(s.further)
    return np.array([scores, scores + _together_or_alone(s.products)])


def _by_output(
    problem: Problem, fit: CrossFit, view: View
) -> Iterator[Callable[[Block], Statistics]]:
    sample = problem.sample
    weight = sample.folds.scored_weight.astype(np.float32)
    for (label, earlier), held_out in zip(problem.outputs, fit.held_out, strict=True):
        context = replace(Context.of(problem, fit.columns + earlier), view=view)
        main, *rest = (outcomes for _, outcomes in label.aspects(held_out, weight))
        further = [outcomes.residuals for outcomes in rest]
        yield block_statistics(sample, context, main.residuals, main.variance.mean(axis=0), further)


def _pvalues_of(linear: bool, statistics: Callable[[Block], Statistics], block: Block) -> Array:
    s = statistics(block)
    df = s.df - (s.df > 2)  # the residuals of several classes sum to zero
    by_bins = chdtrc(np.maximum(s.bins_df * df / s.df, 0.1), s.bins * df / s.df)
    found = [(0.5, np.where(block.categorical, by_bins, chdtrc(df, s.terms[0] * df / s.df)))]
    if not linear:
        found += [(0.15, chdtrc(df, s.terms[1] * df / s.df)), (0.15, by_bins)]
    for singles in (s.products[0].T, s.further[0].T):
        found += [(0.2 / len(singles), chdtrc(1, single)) for single in singles]
    return cauchy(*map(np.array, zip(*found, strict=True)))


def _excess(statistic: Array, df: Array | float) -> Array:
    """How far a chi-square statistic stands above what noise commonly reaches."""
    return statistic - df - 2 * np.sqrt(df)


def _nested(terms: Array, df: int) -> Array:
    """The better of the first term alone and both terms."""
    return np.maximum(_excess(terms[0], df), _excess(terms[0] + terms[1], 2 * df))


def _together_or_alone(statistics: Array) -> Array:
    """The evidence of statistics (2, columns, m), by their sum or by the best of them."""
    if (count := statistics.shape[2]) == 0:
        return np.zeros(statistics.shape[1])
    best_one = _excess(np.maximum(*statistics).max(axis=1), 1) - 2 * np.log(2 * count)
    together = _nested(statistics @ np.ones(count, np.float32), count)
    return np.maximum(np.maximum(together, best_one), 0)
