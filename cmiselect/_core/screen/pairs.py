"""Scan pairs of columns for effects that neither shows alone, within a fixed budget."""

from dataclasses import dataclass

import numpy as np

from cmiselect._core.data.matrix import Array
from cmiselect._core.data.problem import Problem
from cmiselect._core.screen.blocks import GAP_FUNCTION, Block
from cmiselect._core.screen.residuals import Residuals
from cmiselect._core.screen.slopes import score_difference
from cmiselect._core.screen.tiles import eligible, expand, shortlist
from cmiselect._core.screen.twins import find_twins

# Pairs x rows that one scan may cover: 10,000 columns at 1,000 rows, a few seconds.
PAIR_BUDGET = 5e10
# Past the budget, rows are sampled down to this many before any column is left out.
MIN_ROWS = 2000
# However few rows there are, a pair costs about as much as it does with this many.
PAIR_OVERHEAD_ROWS = 250


@dataclass(frozen=True)
class PairScan:
    """The most promising pairs."""

    statistics: dict[tuple[int, int], float]  # chi-square on one degree of freedom
    n_scanned: int  # columns
    n_eligible: int
    n_rows: int | None = None  # set if the rows were sampled

    @property
    def note(self) -> str:
        """How the budget narrowed the scan, if it did."""
        if self.n_scanned == self.n_eligible and self.n_rows is None:
            return ""
        rows = "" if self.n_rows is None else f" on {self.n_rows:,} rows"
        return (
            f"To stay within its budget, the pair scan covered {self.n_scanned:,} of "
            f"{self.n_eligible:,} columns{rows}."
        )


def scan_pairs(
    problem: Problem, blocks: list[Block], residuals: Residuals, priority: Array, linear: bool
) -> PairScan:
    """Scan the columns whose priority is finite, or as many of the first as the budget allows."""
    n_rows = problem.n_rows
    columns = eligible(blocks, priority, n_rows)
    if (n_eligible := len(columns)) < 2:
        return PairScan({}, n_eligible, n_eligible)
    n_kept = min(n_rows, max(int(2 * PAIR_BUDGET / n_eligible**2), MIN_ROWS))
    columns = columns[: int(np.sqrt(2 * PAIR_BUDGET / max(n_kept, PAIR_OVERHEAD_ROWS)))]
    rows = np.sort(np.random.default_rng(problem.seed).permutation(n_rows)[:n_kept])
    statistics = {} if linear else _products(blocks, columns, rows, residuals)
    for a, b in find_twins(problem, blocks, columns).tolist():
        found = score_difference(problem.coded(a).linear[0], problem.coded(b).linear[0], residuals)
        statistics[a, b] = max(statistics.get((a, b), 0), found)
    return PairScan(statistics, len(columns), n_eligible, n_kept if n_kept < n_rows else None)


def _products(
    blocks: list[Block], columns: Array, rows: Array, residuals: Residuals
) -> dict[tuple[int, int], float]:
    """The pairs with the strongest products, best first."""
    terms, owner = expand(blocks, columns, rows, GAP_FUNCTION + 1)
    directions, curvature = residuals.directions[:, rows], residuals.curvature[rows]
    terms /= np.sqrt(np.einsum("tn,tn,n->t", terms, terms, curvature) + 1e-20)[:, None]
    first, second = shortlist(terms, owner, directions)[:2].astype(int)

    # The scan took the columns to be independent. Redo the shortlist with true variances.
    products = terms[first] * terms[second]
    products -= (products @ curvature / curvature.sum())[:, None]
    variance = np.maximum(products**2 @ curvature, products**2 @ (directions**2).mean(axis=0))
    statistic = ((products @ directions.T) ** 2).max(axis=1) / (variance + 1e-30)
    best: dict[tuple[int, int], float] = {}
    for i in np.argsort(-statistic, kind="stable"):
        a, b = sorted((int(owner[first[i]]), int(owner[second[i]])))
        if a != b:
            best.setdefault((a, b), float(statistic[i]))
    return best
