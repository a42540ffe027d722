"""The p-value of new columns given others, over all outputs and all views of the rows."""

from collections.abc import Iterator

import numpy as np

from cmiselect._core.data.coding import Coded
from cmiselect._core.data.matrix import Array
from cmiselect._core.data.sample import Columns, StratumMeans
from cmiselect._core.independence.combine import combine
from cmiselect._core.independence.covariance import CovarianceTest
from cmiselect._core.models.crossfit import CrossFit, Problem

# The rows in a first look at a tall table.
FIRST_LOOK_ROWS = 2500
# A p-value below this settles the test, and spares the other rows.
SETTLED = 1e-10
# Above this p-value, the chi-square approximation is good enough.
DOUBT = 0.1


def pvalue(
    problem: Problem, fit: CrossFit, new: Columns, doubt: float = DOUBT, gain: float = np.inf
) -> float:
    """For the hypothesis that new columns add nothing to those of a cross-fit.

    It has no correction for selection. Below `SETTLED`, it is only an upper bound. Above
    ``doubt``, it may be too small. A known ``gain`` spares looks at too few rows to settle it.
    """
    sample = problem.sample
    if not sample.varying(new):
        return 1.0
    size = max(FIRST_LOOK_ROWS, -1.5 * np.log(SETTLED) / max(gain, 1e-9))
    while size <= sample.n_rows / 2:
        chance = np.full(sample.n_rows, size / sample.n_rows)
        rows = np.flatnonzero(sample.dependence.draw(chance, sample.rng(1)))
        if sample.folds.times_scored[rows].any():
            found = combine(_parts(problem, fit, new, rows, SETTLED))
            if found < SETTLED:
                return found
            # The statistic grows in step with the rows, which tells how many would settle it.
            size *= max(1.5 * np.log(SETTLED) / np.log(min(found, 0.9)), 2)
        size *= 1.5
    return combine(_parts(problem, fit, new, np.arange(sample.n_rows), doubt))


def _parts(
    problem: Problem, fit: CrossFit, new: Columns, rows: Array, doubt: float
) -> Iterator[tuple[float, float]]:
    sample, whole = problem.sample, len(rows) == problem.sample.n_rows
    views = (sample.dependence if whole else sample.dependence.take(rows)).views
    weight = sample.folds.scored_weight[rows].astype(np.float32)

    def coded(columns: Columns) -> list[Coded]:
        found = [
            sample.coded(j) for j in sample.varying(columns) if not isinstance(j, StratumMeans)
        ]
        return found if whole else [column.take(rows) for column in found]

    for (label, earlier), held_out in zip(problem.outputs, fit.held_out, strict=True):
        aspects = list(label.take(rows).aspects(held_out.take(rows), weight))
        given = coded(fit.columns + earlier)
        for view in views:
            test = CovarianceTest(aspects, given, coded(new), view, problem.model.linear)
            if (found := test.pvalue(min(doubt, DOUBT))) is not None:
                yield view.share / len(problem.outputs), found
