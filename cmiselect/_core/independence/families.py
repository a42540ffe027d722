"""The functions of a candidate that the test looks at, and their shares of its level."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from cmiselect._core.data.coding import MAX_FLAGS, Coded
from cmiselect._core.data.matrix import Array
from cmiselect._core.data.operators import Between
from cmiselect._core.independence.adjust import Adjuster
from cmiselect._core.independence.tails import ResidualSums
from cmiselect._core.projection import main_directions

# The shares of trends or levels, curves, bins, and products: with the best given column, with all
# of them, and with two at a time.
TRENDS, CURVES, BINS, BEST_PRODUCT, ALL_PRODUCTS, TRIPLES = 0.45, 0.18, 0.07, 0.18, 0.08, 0.04
SLOW_CURVES, N_BINS = 5, 24
# Products are taken with this many given columns, and among the first few of a set.
PARTNERS, PAIRED = 16, 5


class Family(NamedTuple):
    """Functions that are tested together. They were the best of ``rivals`` such sets."""

    share: float
    terms: Callable[[bool], Array]  # adjusted, and if asked contrasted with neighbouring rows
    rivals: int = 1
    inflation: float = 1.0  # of the sum's variance


@dataclass(frozen=True)
class Families:
    """The families of some new columns, each of which has an adjuster."""

    given: list[Coded]
    new: list[Coded]
    adjusters: list[Adjuster]
    linear: bool

    def smooth(self) -> Iterator[Family]:
        """Trends, which for a skewed column are its normal scores; then values and slow curves."""
        yield Family(0.7, self._trends)
        yield Family(0.3, self._curves)

    def every(self, sums: ResidualSums) -> Iterator[Family]:
        """All families, with those first that are likely to settle the matter."""
        for i, column in enumerate(self.new):
            if column.levels is not None and column.levels.max() >= MAX_FLAGS:
                terms = self._adjusted(lambda c: _others_residuals(c, sums), [i])
                yield Family(TRENDS / len(self.new), terms, inflation=2.0)
                terms = self._adjusted(lambda c: _outlying_level(c, sums), [i])
                yield Family(BINS / len(self.new), terms, rivals=column.levels.max() + 1)
        if self.linear:
            yield from self.smooth()
            return
        curved = [i for i, c in enumerate(self.new) if c.levels is None and c.bend.any()]
        yield Family(TRENDS + (0 if curved else CURVES + BINS), self._trends)
        if curved:
            yield Family(CURVES, self._curves)
        yield from self._interactions(sums)
        for i in curved[:PAIRED]:
            yield Family(BINS / len(curved), self._adjusted(_bin_flags, [i]))

    @cached_property
    def _trends(self) -> Callable[[bool], Array]:
        return self._adjusted(lambda c: np.vstack([c.trend, c.linear[1:]]))

    @cached_property
    def _curves(self) -> Callable[[bool], Array]:
        count = 0 if self.linear else SLOW_CURVES
        return self._adjusted(lambda c: np.vstack([c.linear, c.curves[:count]]))

    def _interactions(self, sums: ResidualSums) -> Iterator[Family]:
        new, given = self.new[:PAIRED], self.given[:PARTNERS]
        pairs = list(combinations(new, 2))
        for a, b in pairs:
            terms = self._adjusted(partial(_pair_products, a, b), [0])
            yield Family(BEST_PRODUCT / len(pairs) / (1 + bool(given)), terms)
        if not given:
            return
        leading = self._adjusted(lambda column: column.leading, list(range(len(new))))

        def times(partners: Array, count: int | None, near: bool) -> Array:
            return _products(leading(near)[:count], partners)

        best = _best_partner(leading(False), [column.leading for column in given], sums)
        yield Family(BEST_PRODUCT / (1 + bool(pairs)), partial(times, best, None), len(given))
        if len(given) > 1:
            trends = np.array([np.ones_like(best[0]), *(column.trend for column in given)])
            yield Family(ALL_PRODUCTS, partial(times, trends, 1))
            first, second = np.triu_indices(min(len(given), PAIRED), 1)
            yield Family(TRIPLES, partial(times, trends[first + 1] * trends[second + 1], 1))

    def _adjusted(
        self, terms: Callable[[Coded], Array], which: list[int] | None = None
    ) -> Callable[[bool], Array]:
        pairs = [(self.adjusters[i], self.new[i]) for i in which or range(len(self.new))]
        regressed = [(adjuster, adjuster.regress(terms(column))) for adjuster, column in pairs]
        return cache(lambda near: np.vstack([a.contrast(t) if near else t for a, t in regressed]))


def _best_partner(terms: Array, partners: list[Array], sums: ResidualSums) -> Array:
    """The partner whose products with the terms have the largest score statistics."""
    stacked, residuals = np.vstack(partners), main_directions(sums.residual / np.sqrt(sums.size))
    variance = (terms**2 * sums.curvature) @ (stacked**2).T + 1e-30
    excess = np.sum(((terms * residuals[:, None]) @ stacked.T) ** 2 / variance - 1, axis=(0, 1))
    sizes = np.array([len(partner) for partner in partners])
    return partners[np.argmax(np.add.reduceat(excess, sizes.cumsum() - sizes) / np.sqrt(sizes))]


def _others_residuals(column: Coded, sums: ResidualSums) -> Array:
    """The residuals of the other rows of each row's level, in other clusters.

    They give the score test of a variance component, in which every product counts twice.
    """
    assert column.levels is not None
    between, own = Between(column.levels), main_directions(sums.residual)[-1:]
    count = between.count[column.levels].astype(np.float32)
    total = between(own) * count
    if sums.clusters is not None:
        cells = column.levels.astype(int) * (sums.clusters.max() + 1) + sums.clusters
        cell = Between(np.unique(cells, return_inverse=True)[1])
        own = cell(own) * cell.count[cell.levels].astype(np.float32)
    return (total - own) / np.sqrt(count)


def _outlying_level(column: Coded, sums: ResidualSums) -> Array:
    """The flag of the level with the largest score statistic."""
    assert column.levels is not None
    totals = np.array([np.bincount(column.levels, own) for own in sums.residual])
    variance = np.bincount(column.levels, sums.curvature) + sums.curvature.mean()
    best = np.argmax(np.sum(totals**2 / sums.size, axis=0) / (variance + 1e-30))
    return (column.levels == best).astype(np.float32)[None]


def _pair_products(a: Coded, b: Coded, _: Coded) -> Array:
    return _products(a.leading, b.leading)


def _products(a: Array, b: Array) -> Array:
    return (a[:, None] * b).reshape(-1, a.shape[1])


def _bin_flags(column: Coded) -> Array:
    code = column.code
    coarse = np.floor(code * np.float32(min(N_BINS / (np.nanmax(code) + 1), 1)))
    return (coarse == np.arange(np.nanmax(coarse) + 1, dtype=np.float32)[:, None]).astype("f")
