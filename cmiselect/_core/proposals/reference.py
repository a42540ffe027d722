"""One cross-fitted model on all the columns (Piironen, Paasiniemi and Vehtari 2020).

Its predictions are the label with less noise, its trees see interactions that products miss, and
its held-out loss tells how much the table holds.
"""

from dataclasses import dataclass
from functools import partial
from operator import call
from typing import Any

import numpy as np

from cmiselect._core.data.coding import TREE_LEVELS
from cmiselect._core.data.folds import Folds
from cmiselect._core.data.matrix import Array
from cmiselect._core.labels.base import Label
from cmiselect._core.models.booster import boosting_jobs, importance, joined, quantised
from cmiselect._core.models.crossfit import CrossFit, Problem
from cmiselect._core.models.ridge import Design, descend
from cmiselect._core.models.stack import prior_margins, stacked
from cmiselect._core.proposals.blocks import Block, as_vectors, by_column
from cmiselect._core.runtime.threads import thread_map

# The trees get no more columns than there are rows, and this many rows x columns x outputs.
TREE_CELLS = 8_000_000
# With more columns than rows, the trees only guide the search, and this many columns will do.
GUIDING_COLUMNS = 500
# The linear models stop when a step gains less than this share of what they have gained.
MIN_PROGRESS = 0.01
# A label's scale and shape are looked for in this many columns.
LAYER_COLUMNS = 12
# A column needs trees if they gain both `MIN_NATS` and `MIN_IMPORTANCE` of all the gain through it.
MIN_NATS, MIN_IMPORTANCE = 1.5, 0.002


@dataclass(frozen=True)
class Reference:
    """What the model on all columns found."""

    fit: CrossFit
    importance: Array  # each column's gain in the trees, on the scale of a score
    needs_trees: Array  # a mask of the columns through which the trees beat the linear models

    @classmethod
    def of(cls, problem: Problem, blocks: list[Block], usable: Array, scores: Array) -> Reference:
        """Fit on the columns that a mask allows, whose own scores are given."""
        sample, margins = problem.sample, []
        gains = np.zeros((2, sample.matrix.n_columns))
        for label, earlier in problem.outputs:
            allowed = np.isin(np.arange(gains.shape[1]), [*np.flatnonzero(usable), *earlier])
            margin, found = _fit(blocks, allowed, label, sample.folds, problem.model.linear)
            margins.append(margin)
            gains += found
        best = np.argsort(-np.where(usable, scores, -np.inf), kind="stable")[:LAYER_COLUMNS]
        fit = problem.assess(tuple(best.tolist()), margins).scores_only()
        return cls(fit, gains[0, : problem.n_columns], gains[1, : problem.n_columns] > 0)


def _fit(
    blocks: list[Block], allowed: Array, label: Label, folds: Folds, linear: bool
) -> tuple[Array, Array]:
    """The stacked margins (folds, outputs, rows), and the columns' gains in the trees.

    A second row flags the columns that need trees.
    """
    prior, terms = prior_margins(label, folds), _Terms(blocks, allowed)
    strength = np.sum(terms.correlate(label.derivatives(prior, folds.train_weight)[0]) ** 2, axis=1)
    jobs: list[Any] = [partial(_early_stopped, terms, strength, label, folds, prior)]
    gains, columns = np.zeros((2, len(allowed))), np.flatnonzero(allowed)
    n_rows = prior.shape[2]
    wide = len(columns) > n_rows
    if not linear and len(columns):
        limit = max(
            min(TREE_CELLS // prior[0].size, GUIDING_COLUMNS if wide else n_rows, n_rows), 1
        )
        # The best in any fold, so that no fold's test labels keep a column from its trees.
        best = np.zeros(len(allowed))
        np.maximum.at(best, terms.owner, strength.max(axis=0)[1:])
        columns = columns[np.argsort(-best[columns], kind="stable")[:limit]]
        jobs += boosting_jobs(_tree_input(blocks, columns), label, folds, prior)
    changes, *batches = thread_map(call, jobs)
    margins = stacked(changes, label, folds)
    if batches:
        changes.append(joined(batches))
        gains[0, columns] = sum(importance(batch.booster) for batch in batches) / len(prior)
        without, margins = margins, stacked(changes, label, folds)
        none, some, least = (_loss(label, folds, own) for own in (prior, without, margins))
        # What the trees add to the linear models is shared out by the columns' gains in them.
        added = (some - least) * gains[0] / (gains[0].sum() + 1e-30)
        nat = label.dispersion(least / folds.n_scored)
        gains[1] = added > max(MIN_IMPORTANCE * (none - least), MIN_NATS * nat)
        # The choice of their columns flatters the trees, by up to the log of the number of choices.
        flattery = len(columns) * np.log(allowed.sum() / len(columns)) * nat
        if wide or (flattery and some - least < flattery):
            return without, gains
    return margins, gains


def _loss(label: Label, folds: Folds, margins: Array) -> float:
    """The held-out loss, summed over the rows."""
    losses = label.take(folds.slots[0]).pointwise(folds.held_out(margins), folds.slot_weight)
    return float(losses @ folds.slot_weight)


def _early_stopped(
    terms: _Terms, strength: Array, label: Label, folds: Folds, prior: Array
) -> list[Array]:
    """Two linear models, regularised by early stopping. The second favours strong columns."""
    scale = np.array([np.ones_like(strength), strength / (strength.mean(axis=1)[:, None] + 1e-20)])
    scale[1] **= 2
    scale[..., 0] = scale[..., 1:].max(axis=2, initial=1)
    design = Design(terms.predict, terms.correlate, lambda gradient: gradient * scale[:, :, None])
    loss = partial(_loss, label, folds)
    at_prior, best, least = loss(prior), {}, np.full(2, np.inf)
    penalty = np.zeros((2, 1, strength.shape[1]))
    for _, margins in descend(design, penalty, label, folds.train_weight, prior):
        losses = [loss(own) for own in margins]
        progress = least - losses
        for i in np.flatnonzero(progress > 0):
            best[i], least[i] = margins[i] - prior, losses[i]
        if (progress <= MIN_PROGRESS * np.maximum(at_prior - least, 0)).all():
            break
    return list(best.values())


class _Terms:
    """A constant, the first term of each allowed number and the flags of each allowed category."""

    def __init__(self, blocks: list[Block], allowed: Array) -> None:
        self.parts: list[tuple[Any, Array]] = []  # each a matrix, and what its rows lack
        owners, self.n_rows = [np.empty(0, int)], blocks[0].n_rows
        for block in blocks:
            wanted = allowed[block.columns]
            if len(numbers := np.flatnonzero(wanted & ~block.categorical)):
                whole = len(numbers) == len(wanted)
                picked = slice(len(wanted)) if whole else numbers
                self.parts.append((block.terms[picked], block.offset[picked]))
                owners.append(block.columns[numbers])
            size: Array = np.diff(block.starts).reshape(block.count.shape)
            if len(levels := np.flatnonzero(size * (wanted & block.categorical)[:, None])):
                share = (size.ravel()[levels] / self.n_rows).astype(np.float32)
                self.parts.append((2 * block.flags[levels], -2 * share))
                owners.append(block.columns[levels // size.shape[1]])
        self.owner = np.concatenate(owners)

    def correlate(self, stack: Array) -> Array:
        vectors, totals = as_vectors([stack.reshape(-1, self.n_rows)])
        sums = [matrix.dot(vectors) + offset[:, None] * totals for matrix, offset in self.parts]
        return np.vstack([totals, *sums]).T.reshape(*stack.shape[:-1], -1)

    def predict(self, stack: Array) -> Array:
        coef, first = stack.reshape(-1, stack.shape[-1]), 1
        margins, level = np.zeros((len(coef), self.n_rows), np.float32), coef[:, 0].copy()
        for matrix, offset in self.parts:
            own = coef[:, first : (first := first + len(offset))]
            margins += own @ matrix
            level += own @ offset
        return (margins + level[:, None]).reshape(*stack.shape[:-1], -1)


def _tree_input(blocks: list[Block], columns: Array) -> Any:
    """The bins of some columns. Trees break ties by position, so the order is kept."""
    categorical = by_column(blocks, [block.categorical for block in blocks])
    place = np.full(len(categorical), -1)
    place[columns] = np.arange(len(columns))
    codes = np.empty((len(columns), blocks[0].n_rows), np.float32)
    for block in blocks:
        if (wanted := place[block.columns] >= 0).any():
            codes[place[block.columns[wanted]]] = block.codes(wanted)
    return quantised(np.minimum(codes, TREE_LEVELS - 1, out=codes), categorical[columns])
