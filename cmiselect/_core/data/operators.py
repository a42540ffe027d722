"""Linear operators on terms of shape (terms, rows), which remove what rows have in common."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from cmiselect._core.data.matrix import Array

# The highest order of an autoregression, which covers the hours of a day.
MAX_ORDER = 31
# The rows that each of its coefficients needs.
ROWS_PER_LAG = 12
# The longest lag at which a column may be the label's own past.
MAX_LEAD = 64
# Only lags at which the residuals' autocorrelation is above this are tried.
MIN_PERSISTENCE = 0.15
# A series with a smaller share of its variance in its innovations is deterministic.
MIN_INNOVATION = 1e-7
# Alternating projections remove several sets of fixed effects in this many sweeps.
SWEEPS = 4


type Transform = Callable[[Array], Array]


class Operator(Protocol):
    def __call__(self, terms: Array) -> Array:
        """The transformed terms."""

    def transposed(self, terms: Array) -> Array:
        """The terms under the operator's transpose."""


class Identity:
    """Leaves terms as they are, whatever it is fitted to."""

    def __init__(self, *_: Any) -> None:
        pass

    def __call__(self, terms: Array) -> Array:
        return terms

    transposed = __call__


class Between:
    """Replaces terms by their means in each level."""

    def __init__(self, levels: Array) -> None:
        self.levels, self.count = levels, np.bincount(levels)
        shares = (1 / np.maximum(self.count, 1)).astype(np.float32)[levels]
        self._means = sparse.csc_array(
            (shares, levels, np.arange(len(levels) + 1)), (len(self.count), len(levels))
        )

    def __call__(self, terms: Array) -> Array:
        return (self._means @ terms.T).T.take(self.levels, axis=-1)

    def variance(self, terms: Array) -> Array:
        """The terms' total variance in each row's level."""
        return self(np.sum((terms - self(terms)) ** 2, axis=0))

    transposed = __call__


class Within:
    """Subtracts the means in each level of some categories: the within transformation."""

    def __init__(self, categories: list[Array]) -> None:
        self._between = [Between(levels) for levels in categories]
        self.n_effects = sum(np.count_nonzero(between.count) for between in self._between)

    def __call__(self, terms: Array) -> Array:
        for between in self._between * (SWEEPS if len(self._between) > 1 else 1):
            terms = terms - between(terms)
        return terms

    transposed = __call__


class Series:
    """The rows of one or more series, each in time order."""

    def __init__(self, series: Array) -> None:
        length = np.bincount(series)
        self.order, self.count = np.argsort(series, kind="stable"), int(np.count_nonzero(length))
        self.within = Within([series])
        self.step = np.empty(len(series), int)  # how many rows of its series precede each row
        self.step[self.order] = np.arange(len(series)) - np.repeat(length.cumsum() - length, length)

    def lags(self, lags: Array) -> Array:
        """For each lag and row, the row that far back in its series, or else the series' first."""
        place = np.argsort(self.order)
        back: Array = np.minimum(lags[:, None], self.step)
        return self.order.take(place - back)


@dataclass(frozen=True)
class Filter:
    """Subtracts each series' mean, and then what an autoregression predicts."""

    series: Series
    matrix: sparse.csr_array
    deterministic: bool

    @classmethod
    def fit(cls, series: Series, values: Array, max_order: int = MAX_ORDER) -> Filter:
        """Fit by least squares. Akaike's criterion sets the order."""
        n_rows, values = len(values), series.within(values.astype(float))
        most = min(max_order, n_rows // ROWS_PER_LAG, n_rows // series.count // 4)
        lagged = series.lags(1 + np.arange(most))
        rows = np.flatnonzero(series.step >= most)
        design = np.vstack([values[lagged[:, rows]], values[rows]])
        products = design @ design.T
        total = products[-1, -1] + 1e-30
        root = np.linalg.cholesky(products + 1e-3 * MIN_INNOVATION * total * np.eye(most + 1))
        left = np.cumsum(root[-1, ::-1] ** 2)[::-1]
        order = int(np.argmin(len(rows) * np.log(left) + 2 * np.arange(most + 1)))
        coef = np.linalg.solve(root[:order, :order].T, root[-1, :order])

        # The first rows of a series have too short a past, and count for nothing.
        known = series.step >= order
        entries = np.outer(known, np.append(1, -coef)).astype(np.float32)
        sources = np.vstack([np.arange(n_rows), lagged[:order]]).T
        starts = np.arange(n_rows + 1) * (order + 1)
        matrix = sparse.csr_array((entries.ravel(), sources.ravel(), starts), (n_rows, n_rows))
        return cls(series, matrix, bool(left[order] < MIN_INNOVATION * total))

    def leading(self, values: Array, residuals: Array) -> Filter | None:
        """The filter of some values, led by the lag at which they best follow the residuals.

        Only a lag at which the residuals are autocorrelated counts, as only there do their past
        innovations still tell anything. None if there is no such lag.
        """
        series, n_rows = self.series, len(values)
        lags = np.arange(1, min(MAX_LEAD, n_rows // series.count // 4) + 1)
        own, news = self(values[None])[0], Filter.fit(series, residuals)(residuals[None])[0]
        centred, best, lead = series.within(residuals), 0.0, None
        for lag, earlier in zip(lags, series.lags(lags), strict=True):
            rows = np.flatnonzero(series.step >= lag)
            persists = centred[rows] @ centred[earlier[rows]] > MIN_PERSISTENCE * centred @ centred
            if persists and (found := abs(own[rows] @ news[earlier[rows]])) > best:
                best, lead = found, (earlier[rows], rows)
        if lead is None:
            return None
        shift = sparse.csr_array((np.ones(len(lead[0]), np.float32), lead), (n_rows, n_rows))
        return replace(self, matrix=shift @ self.matrix)

    def __call__(self, terms: Array) -> Array:
        return (self.matrix @ self.series.within(terms).T).T

    def transposed(self, terms: Array) -> Array:
        return self.series.within(terms @ self.matrix)


class NewsOfTheDate:
    """Replaces terms by their means at each date, less what the date before predicts of those."""

    def __init__(self, dates: Array, values: Array) -> None:
        self._between, self._rows = Between(dates), np.unique(dates, return_index=True)[1]
        series = Series(np.zeros_like(self._rows))
        self._filter = Filter.fit(series, self._between(values)[self._rows], max_order=1)

    def __call__(self, terms: Array) -> Array:
        return self._filter(self._between(terms)[:, self._rows])[:, self._between.levels]
