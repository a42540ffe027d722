"""How rows depend on each other. Standard errors, tests, screens and samples all ask here."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from scipy.stats import rankdata

from cmiselect._core.data.matrix import Array
from cmiselect._core.data.operators import (
    MAX_LEAD,
    ROWS_PER_LAG,
    Between,
    Filter,
    Identity,
    NewsOfTheDate,
    Operator,
    Series,
    Transform,
    Within,
)

# A long series is sampled in stretches of this many rows.
STRETCH_ROWS = 500
# A series is broken where more rows than this are missing.
MAX_GAP = 5
# A regression among series may be spurious if its Durbin-Watson statistic is below one. In longer
# series than this, the bar falls as the blocks of time grow.
SHORT_SERIES_ROWS = 100
# Fewer clusters than this say nothing about columns that differ only between them.
MIN_CLUSTERS = 8
# Blocks of time are the root of the number of rows long, or for innovations this much shorter.
SHORTER = 4


def rows_before(time: Array) -> Array:
    """The number of rows that lie before each row's time."""
    return rankdata(time, method="min") - 1


@dataclass(frozen=True)
class View:
    """A way to make the products of residuals and a candidate's terms nearly independent.

    Each side gets a linear operator, fitted to its own values. What dependence is left lies
    within clusters.
    """

    share: float = 1.0  # of a test's level
    clusters: Array | None = None
    of_residuals: Callable[[Array], Operator] = Identity
    of_candidate: Callable[[Array, Array], Transform | None] = Identity  # None if it has no use
    n_effects: int = 0  # the fixed effects that the operators remove
    n_means: int = 0  # if they leave only so many means of the candidate


@dataclass(frozen=True)
class Dependence:
    """Rows are independent, but for those of one cluster."""

    clusters: Array | None

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def take(self, rows: Array) -> Self:
        """The same dependence among some of the rows."""
        return self if self.clusters is None else replace(self, clusters=self.clusters[rows])

    @cached_property
    def views(self) -> list[View]:
        """The views in which a test looks at the rows, the most general first."""
        return [View(clusters=self.clusters)]

    def draw(self, chance: Array, rng: np.random.Generator) -> Array:
        """The chance with which each row is in a sample, given one that is wanted; zero if not."""
        return chance * (rng.random(len(chance)) < chance)

    def halve(self, strata: Array, rng: np.random.Generator) -> Array:
        """A mask of a random half of the rows: of the clusters, or else of each stratum."""
        clusters = self.views[-1].clusters
        if clusters is None:
            return np.argsort(np.lexsort((rng.random(len(strata)), strata))) % 2 == 0
        cluster = np.unique(clusters, return_inverse=True)[1]
        return (rng.permutation(cluster.max() + 1) % 2 == 0)[cluster]

    def may_be_spurious(self, gain: float, se: float, residuals: Array) -> bool:
        """Whether a fit that leaves these residuals could owe a large gain to luck alone."""
        return self.clusters is not None and gain <= 3 * se

    def variance(self, influence: Array, share: Array) -> tuple[float, float]:
        """The cluster-robust variance of a sum over rows, and its degrees of freedom."""
        found = []
        for view in self.views:
            sums, shares = influence, share
            if view.clusters is not None:
                sums, shares = (np.bincount(view.clusters, part) for part in (influence, share))
            count = float(1 / (shares @ shares))
            found.append((float(sums @ sums) * count / max(count - 1, 1), max(count - 1, 1)))
        return max(found)


@dataclass(frozen=True)
class ShortPanel(Dependence):
    """Each cluster is a short series, and the rows of one date may share a shock."""

    clusters: Array
    time: Array

    def take(self, rows: Array) -> Self:
        return replace(self, clusters=self.clusters[rows], time=self.time[rows])

    @cached_property
    def views(self) -> list[View]:
        """Rows are compared within each date, and dates with each other if there are enough."""
        dates = np.unique(self.time, return_inverse=True)[1]
        within, count = Within([dates]), int(dates.max()) + 1
        views = [View(0.8, self.clusters, lambda _: within, lambda *_: within, n_effects=count)]
        if count < ROWS_PER_LAG:
            return views
        news = View(0.2, dates, Identity, lambda own, _: NewsOfTheDate(dates, own), n_means=count)
        return [*views, news]

    def halve(self, strata: Array, rng: np.random.Generator) -> Array:
        return Dependence(self.clusters).halve(strata, rng)

    def may_be_spurious(self, gain: float, se: float, residuals: Array) -> bool:
        """So few dates can seldom prove a column of their own, so it need only predict."""
        return gain <= se


@dataclass(frozen=True)
class Serial(Dependence):
    """Rows are in time order, and each cluster is a series.

    Both sides are prewhitened by an autoregression (Box and Jenkins), so that unrelated trends
    and random walks do not correlate. Blocks of time are the clusters, as in batch means.
    """

    clusters: Array
    stretch: Array  # a number for each unbroken stretch of a series
    time: Array  # on a clock that all the series share

    def take(self, rows: Array) -> Self:
        series = Series(self.stretch)
        stretch, step = self.stretch[rows], series.step[rows]
        order, renumbered = np.argsort(stretch, kind="stable"), np.zeros(len(step), int)
        breaks = (np.diff(stretch[order]) != 0) | (np.diff(step[order]) > MAX_GAP)
        renumbered[order[1:]] = np.cumsum(breaks)
        return replace(self, clusters=self.clusters[rows], stretch=renumbered, time=self.time[rows])

    @property
    def elapsed(self) -> Array:
        """The share of the rows that lie before each row's time."""
        return rows_before(self.time) / len(self.time)

    @cached_property
    def views(self) -> list[View]:
        series, time = Series(self.stretch), self.elapsed * np.sqrt(len(self.stretch))

        def innovations(values: Array, residuals: Array) -> Operator | None:
            own = Filter.fit(series, values)
            return None if own.deterministic else own

        def led(values: Array, residuals: Array) -> Operator | None:
            own = Filter.fit(series, values)
            return None if own.deterministic else own.leading(values, residuals)

        def fixed(values: Array, residuals: Array) -> Operator | None:
            return first_order(residuals) if Filter.fit(series, values).deterministic else None

        first_order, blocks = partial(Filter.fit, series, max_order=1), time.astype(int)
        views = [
            View(0.85, (SHORTER * time).astype(int), partial(Filter.fit, series), innovations),
            # A calendar has no innovations, and a long filter would erase its effect. Both sides
            # get a short one (Cochrane and Orcutt).
            View(0.9, blocks, first_order, fixed),
            # A lag of the label shares no innovation with it, but with its past, at the best lag.
            View(0.1 / MAX_LEAD, blocks, partial(Filter.fit, series), led),
        ]
        if (count := len(np.unique(self.clusters))) < MIN_CLUSTERS:
            return views
        means = Between(self.clusters)
        return [*views, View(0.05, self.clusters, Identity, lambda *_: means, n_means=count)]

    def draw(self, chance: Array, rng: np.random.Generator) -> Array:
        series, overall = Series(self.clusters), chance.mean()
        stretch = np.empty(len(chance), int)
        stretch[series.order] = np.arange(len(chance)) // STRETCH_ROWS
        count = stretch.max() + 1
        return overall * (rng.permutation(count) < max(round(overall * count), 1))[stretch]

    def may_be_spurious(self, gain: float, se: float, residuals: Array) -> bool:
        """Unrelated trends predict each other, but leave residuals that wander (Granger 1974)."""
        series = Series(self.stretch)
        before = residuals[:, series.lags(np.array([1]))[0]]
        bar = min(np.sqrt(SHORT_SERIES_ROWS * series.count / len(self.stretch)), 1)
        wanders = np.sum((residuals - before) ** 2) < bar * np.sum(residuals**2)
        return bool(wanders) or super().may_be_spurious(gain, se, residuals)
