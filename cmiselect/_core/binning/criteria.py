"""The entropy of a set of rows, from sums over them: class weights, or moments.

Sums have shape (statistics, sets). A *cost* is weight x entropy, in bits. It never falls when
rows are added, which is what lets the search rule out whole ranges of cuts.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from cmiselect._core.data.matrix import Array, Runs

type Tally = Callable[[Array], Array]

TINY = 1e-300
G_PER_BIT = 2 * np.log(2)


class Criterion(ABC):
    """Labels and weights, and the entropy of any set of their rows."""

    weight: Array  # in rows' worth of evidence
    copies: Array  # the rows that each row stands for: its weight if that is a count, and else 1
    unit = 1.0  # the user's weight in one row's worth of evidence
    squares: Array | None = None  # of relative weights, scaled to the same total
    total: Array  # the sums over all rows
    label_scale = (0.0, 1.0)  # the centre and scale that a continuous label was standardised by

    @property
    def robust(self) -> Criterion:
        """The criterion by which cuts are best found and tested."""
        return self

    @abstractmethod
    def size(self, sums: Array) -> Array:
        """The weight of each set."""

    @abstractmethod
    def cost(self, sums: Array) -> Array:
        """The weight x entropy of each set."""

    @abstractmethod
    def cross_cost(self, fitted: Array, sums: Array) -> Array:
        """The cost of each set under the distribution that other, ``fitted`` sums give."""

    @abstractmethod
    def response(self, sums: Array) -> Array:
        """The mean label of each set: (outputs, sets)."""

    @abstractmethod
    def least_price(self, whole: Array) -> Array:
        """A lower bound on `price`, whatever the cut."""

    @abstractmethod
    def price(self, whole: Array, left: Array) -> Array:
        """The bits that a cut must gain to be worth describing."""

    @abstractmethod
    def degrees(self, whole: Array) -> Array:
        """The degrees of freedom that a cut adds."""

    @abstractmethod
    def statistic(self, whole: Array, left: Array) -> Array:
        """The likelihood ratio statistic G of a cut, corrected to be about chi-squared."""

    @abstractmethod
    def pearson(self, whole: Array, sums: Array) -> Array:
        """Each set's squared standard errors from the mean label, per degree of freedom."""

    @abstractmethod
    def table_pvalue(self, sums: Array) -> float:
        """The p-value of a test that two or more sets, none of them empty, have like labels."""

    @abstractmethod
    def sums_by(self, codes: Array, n_sets: int) -> Array:
        """The sums over the rows that have each code."""

    def gain(self, whole: Array, left: Array) -> Array:
        """The bits that a cut gains in all."""
        return self.cost(whole) - self.cost(left) - self.cost(whole - left)

    def partition_gain(self, sums: Array) -> float:
        """The bits per row that dividing all rows into these sets gains."""
        if np.count_nonzero(self.size(sums)) < 2:
            return 0.0
        whole = sums.sum(axis=1)
        return max(float((self.cost(whole) - self.cost(sums).sum()) / self.size(whole)), 0.0)

    def costs_and_bounds(self, left: Array, right: Array) -> tuple[Array, Array]:
        """The cost of some rising cuts, and a lower bound for the cuts between each and the next.

        No cut between two points costs less than what lies left of the first plus what lies
        right of the second.
        """
        low, high = self.cost(left), self.cost(right)
        return low + high, low[:-1] + high[1:]

    @abstractmethod
    def _entry_tally(self, rows: Array) -> Tally:
        """A function from positions in ``rows`` to the sums over the entries before them."""

    def tally(self, runs: Runs) -> Tally:
        """A function from runs to the sums over all earlier runs, across columns."""
        before = self._entry_tally(runs.rows)
        if not len(runs.zero):
            return lambda run: before(runs.start[run])
        left_out = self.total[:, None] * np.arange(len(runs.first)) - before(runs.start[runs.first])
        return lambda run: before(runs.start[run]) + left_out[:, np.searchsorted(runs.zero, run)]
