"""The model of a label's further layers, such as its scale: a ridge on the terms that test well."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import chdtrc

from cmiselect._core.data.coding import Coded, CodedNumber
from cmiselect._core.data.matrix import Array
from cmiselect._core.data.sample import Columns, Sample
from cmiselect._core.labels.base import Layer
from cmiselect._core.models.ridge import fit_ridge, stacked_product
from cmiselect._core.models.stack import Stack, stacking_weights
from cmiselect._core.projection import Span

# A column enters if its score test passes at this level, divided among the columns.
LEVEL, MAX_COLUMNS = 2e-3, 12
# Each of a layer's regressions takes the first terms whose statistics best repay this much apiece.
TERM_COST = 2.5
# The strength of evidence is its statistic, less this much for each degree of freedom.
DF_COST = 1.5
PENALTY = 0.1
# A layer that has been fitted is moved again only for about this many nats a row, or for this
# share of what it has gained.
MIN_GAIN, MIN_PROGRESS = 0.01, 0.15


class _Evidence(NamedTuple):
    """A column, or the intercepts, that passed the test."""

    strength: float  # about twice the nats that it would gain in all
    terms: Array
    wanted: Array  # (regressions, terms)


@dataclass(frozen=True)
class LayerModel:
    """Cross-fits layers on some of the ``used`` columns. With several, indices count too."""

    sample: Sample
    columns: Columns
    used: Columns
    linear: bool
    indices: tuple[Span, ...] = ()

    def with_index(self, index: Array) -> Self:
        """The model that may also use a function of the columns, such as an earlier layer."""
        if len(self.sample.varying(self.used)) < 2:
            return self
        return replace(self, indices=(*self.indices, self._span(CodedNumber.of(index))))

    def fit(self, layer: Layer, earlier: Array | None) -> Array | None:
        """The held-out change to each regression's margins (regressions, rows), if anything helps.

        A running cross-fit goes on from an ``earlier`` change, rescaled.
        """
        weight = self.sample.folds.scored_weight.astype(np.float32)[layer.row]
        moved = layer
        if earlier is not None:
            earlier = _rescaled(earlier, layer, weight)
            moved = layer.moved(earlier)
        found = self._significant(moved, weight)
        if not found or sum(own.strength for own in found) < 2 * self._enough(layer, earlier):
            return earlier
        change = _rescaled(self._cross_fit(moved, found), moved, weight)
        return change if earlier is None else earlier + change

    def _enough(self, layer: Layer, earlier: Array | None) -> float:
        """The nats in all for which a layer is moved on from an earlier change."""
        if earlier is None:
            return 0.0
        weight = self.sample.folds.scored_weight
        gained = -layer.loss_added(earlier, weight) @ weight
        return min(MIN_GAIN * self.sample.n_rows, MIN_PROGRESS * float(gained))

    def _cross_fit(self, layer: Layer, found: list[_Evidence]) -> Array:
        folds = self.sample.folds
        terms = np.vstack([np.ones(self.sample.n_rows, np.float32), *(own.terms for own in found)])
        wanted = np.hstack([np.ones((len(layer), 1), bool), *(own.wanted for own in found)])
        order = np.concatenate([[0], *(np.arange(len(own.terms)) for own in found)])
        penalty = PENALTY * len(found) * np.clip(order / 2, 1, 3)[None, None]
        # Only scored rows have held-out residuals to train on.
        weight = folds.train_weight * (folds.times_scored > 0) + np.float32(1e-20)
        fitted = np.flatnonzero(wanted[:, 1:].any(axis=1))
        coef = np.zeros((len(weight), len(fitted), len(terms)), np.float32)
        for place, i in enumerate(fitted):
            used, (rows, label, start) = wanted[i], layer.regression(int(i))
            own = terms.take(rows, 1)[used], penalty[..., used], label, weight.take(rows, 1)
            coef[:, place, used] = fit_ridge(*own, start[None]).coef[0, :, 0]
        change = np.zeros((len(wanted), self.sample.n_rows), np.float32)
        change[fitted] = folds.per_row(folds.held_out(stacked_product(coef, terms)))
        return change

    def _significant(self, layer: Layer, weight: Array) -> list[_Evidence]:
        """The intercepts, and the best columns and indices, where they pass the score test."""
        (gradient,), (curvature,) = layer.label.derivatives(layer.start, weight)
        # The larger of two estimates of the variance keeps a rare bin's test honest.
        # Weights that depend on the label scale both alike.
        seen = layer.totals(gradient**2 / (weight + 1e-20)) + 1e-20
        variance = layer.totals(gradient**2) * np.maximum(layer.totals(curvature) / seen, 1)
        gradient /= layer.spread(np.sqrt(variance / self.sample.n_rows + 1e-30))
        shape = len(layer), self.sample.n_rows
        scores = sparse.csr_array((gradient, layer.row, layer.bounds), shape=shape)
        spans = [*self._spans, *self.indices]
        passed = filter(None, (_best_terms(span, scores, LEVEL / len(spans)) for span in spans))
        best = sorted(passed, key=lambda own: -own.strength)[:MAX_COLUMNS]
        return list(filter(None, [_intercepts(layer.totals(gradient), shape[1]), *best]))

    @cached_property
    def _spans(self) -> list[Span]:
        coded = [self.sample.coded(j) for j in Stack(self.linear).usable(self.sample, self.columns)]
        if len(coded) > 1:  # in an elliptical distribution, the scale follows the radius
            coded.append(CodedNumber.of(np.sum([column.trend**2 for column in coded], axis=0)))
        return list(map(self._span, coded))

    def _span(self, column: Coded) -> Span:
        terms = [column.linear] if self.linear else [column.linear, column.curves]
        return Span(terms, np.ones(self.sample.n_rows, np.float32))


def _intercepts(sums: Array, n_rows: int) -> _Evidence | None:
    """A constant, if the margins are off on average. No column may get credit for mending that."""
    n_regressions, each = len(sums), sums.astype(float)[:, None] ** 2 / n_rows
    if chdtrc(n_regressions, each.sum()) > LEVEL or not (each > TERM_COST).any():
        return None
    strength = float(each.sum() - DF_COST * n_regressions)
    return _Evidence(strength, np.ones((1, n_rows), np.float32), each > TERM_COST)


def _best_terms(span: Span, scores: sparse.csr_array, level: float) -> _Evidence | None:
    """The first terms of a column that best pass the test in each regression, if any do."""
    sums = (scores @ span.terms.T @ span.root.T)[:, 1:]
    each, sizes = np.cumsum(sums**2, axis=1, dtype=float), np.arange(1, len(span))
    statistic, df = each.sum(axis=0), sizes * len(each)
    if chdtrc(df, statistic).min() * min(len(sizes), 3) > level:
        return None
    excess = each - TERM_COST * sizes
    count = np.where(excess.max(axis=1) > 0, excess.argmax(axis=1) + 1, 0)
    if not (longest := count.max()):
        return None
    strength = float(np.max(statistic - DF_COST * df))
    return _Evidence(strength, span.terms[1 : longest + 1], sizes[:longest] <= count[:, None])


def _rescaled(change: Array, layer: Layer, weight: Array) -> Array:
    observed = layer.observed(change)[None]
    return change * stacking_weights(layer.start, observed, layer.label, weight, [1])
