"""Remove from functions of a candidate all that the given columns can predict of them."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from cmiselect._core.data.coding import Coded, cosines
from cmiselect._core.data.crossings import strongest_crossing
from cmiselect._core.data.dependence import View
from cmiselect._core.data.matrix import Array
from cmiselect._core.data.operators import Between
from cmiselect._core.independence.neighbours import Neighbours
from cmiselect._core.projection import Span

# The regression has at most one term for this many rows, unless its linear terms need more.
ROWS_PER_TERM = 8
# The most given columns that get a bend, and a slope in the index.
BENT_COLUMNS = 24
# The most that get all their curves and products.
CURVED_COLUMNS = 6
# A candidate is related to the given columns if they explain this much of it.
RELATED_R2 = 0.05
N_COSINES = 6
# Less than this share of a term, left after the regression, is rounding.
MIN_LEFT = 1e-5


class Adjuster:
    """Regresses functions of one candidate column, summed up in ``values``, on the given ones.

    Whatever the regression misses, the model of the label may miss too, and the shared error would
    pass for evidence. So a related candidate is also regressed on a single-index model of itself,
    and can be contrasted with neighbouring rows, which share that error.
    """

    def __init__(self, linear: Regression, values: Array, curved: bool, view: View) -> None:
        self.given, self.transform, self.clusters = linear.given, linear.transform, view.clusters
        self.span, self.related = linear.span, False
        if not (curved and self.given):
            return
        weight, transformed = self.span.weight, self.transform(values[None])
        errors = self.span.outside(transformed)[0]
        self.relevance, bent = linear.relevance(transformed[0], errors)
        n_rows = view.n_means or len(values)
        room = n_rows // ROWS_PER_TERM - len(self.span)
        self.span = self.span.extended(self.transform(linear.curves(bent, room)))
        self.predicted = transformed[0] - self.span.outside(transformed)[0]
        left = transformed - self.predicted
        if found := strongest_crossing(self.given, [], left * weight, weight**2):
            means = Between(found.cells)(left)
            self.relevance[found.pair] += np.sum(means**2)
            self.span = self.span.extended(self.transform(means))
            self.predicted = transformed[0] - self.span.outside(transformed)[0]
        freedom = max(1 - len(self.span) / n_rows, 0.1) ** 2
        total = np.cov(transformed[0], aweights=weight, ddof=0) * weight.sum()
        left = (transformed[0] - self.predicted) ** 2 @ weight
        self.related = bool(left < (1 - RELATED_R2) * freedom * total)
        if self.related:
            terms = _single_index(linear, transformed[0], transformed[0] - errors, self.predicted)
            self.span = self.span.extended(terms[: max(n_rows // ROWS_PER_TERM, N_COSINES)])

    def regress(self, terms: Array) -> Array:
        """The residuals of terms (terms, rows); zeros where only rounding is left.

        That includes a term that varies only in rows without weight, which no fold scores.
        """
        left, weight = self.span.outside(self.transform(terms)), self.span.weight
        before = np.einsum("tn,tn->t", terms, terms) * weight.mean()
        left[np.dot(left**2, weight) <= MIN_LEFT * before] = 0
        return left

    def contrast(self, residuals: Array) -> Array:
        """Residuals less their mean over each row's neighbours, if the candidate is related."""
        return self._neighbours.contrast(residuals) if self.related else residuals

    @cached_property
    def _neighbours(self) -> Neighbours:
        return Neighbours(self.given, self.relevance, self.predicted, self.clusters)


class Regression:
    """The linear terms of the given columns, and the further terms that a candidate may need."""

    def __init__(
        self, given: list[Coded], weight: Array, transform: Callable[[Array], Array]
    ) -> None:
        self.given, self.transform = given, transform
        self.span = Span([transform(column.linear) for column in given], weight)

    @cached_property
    def trends(self) -> Array:
        return np.array([column.trend for column in self.given])

    @cached_property
    def bends(self) -> Array:
        return np.array([column.bend for column in self.given])

    def relevance(self, values: Array, errors: Array) -> tuple[Array, Array]:
        """How much of some values each column explains in all, and beyond the linear terms."""
        trends, bends, values = self.trends, self.bends, values - values.mean()
        strong = np.argsort(-np.abs(trends @ values), kind="stable")[: 2 * BENT_COLUMNS]
        squares, size = trends**2, np.einsum("tn,tn->t", bends, bends) + 1
        products = np.inner(trends[strong] * errors, trends) ** 2
        products /= np.inner(squares[strong], squares) + 1
        bent = (bends @ errors) ** 2 / size + products.max(axis=0)
        return bent + (trends @ values) ** 2 / (squares.sum(axis=1) + 1), bent

    def curves(self, priority: Array, room: int) -> Array:
        """Up to ``room`` terms: bends, and for the first few columns products and other curves."""
        order = np.argsort(-priority, kind="stable")
        first = order[:CURVED_COLUMNS]
        a, b = first[np.array(np.tril_indices(len(first), -1))]
        terms = [self.bends[first], self.trends[a] * self.trends[b]]
        terms += [self.bends[order[CURVED_COLUMNS:BENT_COLUMNS]]]
        return np.vstack(terms + [self.given[i].curves[1:] for i in first])[: max(room, 0)]


def _single_index(linear: Regression, values: Array, index: Array, predicted: Array) -> Array:
    """Curves of the linear index and of the prediction, and the slopes in the index's weights."""
    weight, position = linear.span.weight, _positions(index)
    waves = Span([cosines(position, N_COSINES)], weight)
    frequency = np.pi * np.arange(1, N_COSINES + 1, dtype=np.float32)
    slope = (waves.coefficients(values)[1:] * frequency) @ np.sin(frequency[:, None] * position)
    slope *= np.exp(-(((index - index.mean()) / (index.std() + 1e-20)) ** 2) / 2)
    strong = np.argsort(-np.abs(linear.trends @ (index - index.mean())))[:BENT_COLUMNS]
    turned = linear.trends[strong] * (slope / (slope.std() + 1e-20))
    terms = [waves.terms[1:], cosines(_positions(predicted), N_COSINES), turned]
    return linear.transform(np.vstack(terms))


def _positions(values: Array) -> Array:
    _, tie, count = np.unique(values.round(4), return_inverse=True, return_counts=True)
    return ((np.cumsum(count) - count / 2) / len(values)).astype(np.float32)[tie]
