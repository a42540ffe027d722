"""The test of whether all the columns that are left add anything together.

It is Goeman's global test: the sum of the columns' squared score statistics. Two more sums count
only what exceeds a threshold, which suits a few weak columns among very many. Their null
distribution comes from flipping the residuals' signs (Hemerik, Goeman and Finos 2020), cluster by
cluster, which keeps the columns' correlations.
"""

import math

import numpy as np
from scipy.stats import rankdata

from cmiselect._core.data.dependence import Dependence
from cmiselect._core.data.matrix import Array
from cmiselect._core.models.crossfit import CrossFit, Problem
from cmiselect._core.projection import main_directions
from cmiselect._core.proposals.blocks import Block, as_vectors
from cmiselect._core.proposals.residuals import Context
from cmiselect._core.runtime.threads import thread_map

THRESHOLDS = np.array([0, 3, 7], np.float32)
# Flips stop once the p-value is plainly large (Besag and Clifford 1991).
EXCEEDANCES, MAX_FLIPS = 4, 2000
BATCH = 32
# A flip that equals the statistic must count as a tie, whatever float32 makes of it.
ROUNDING = 1e-4


def can_reject(dependence: Dependence, level: float) -> bool:
    """Whether there are enough distinct flips for the test to have power at a level."""
    clusters = dependence.views[0].clusters
    count = math.inf if clusters is None else len(np.unique(clusters))
    return math.log2(EXCEEDANCES / level) <= min(count - 1, math.log2(MAX_FLIPS))


def joint_pvalue(
    problem: Problem, blocks: list[Block], fit: CrossFit, allowed: Array, level: float
) -> float:
    """For the hypothesis that the columns in a mask add nothing to a cross-fit."""
    sample, rng = problem.sample, problem.sample.rng(5)
    context = Context.of(problem, fit.columns, whole=True)
    innovations, to_rows = context.innovations(main_directions(problem.residuals(fit)))
    clusters = context.view.clusters
    clusters = np.arange(sample.n_rows) if clusters is None else clusters
    allowed = np.append(allowed, np.zeros(sample.matrix.n_columns - len(allowed), bool))

    def statistics(signs: Array) -> Array:
        flipped = to_rows((signs[:, None] * innovations).reshape(-1, sample.n_rows))
        size = np.einsum("tn,tn->t", flipped, flipped).reshape(len(signs), -1).sum(axis=1) + 1e-30
        vectors = as_vectors([flipped])

        def of_block(block: Block) -> Array:
            sums = block.correlate(*vectors)[:, allowed[block.columns]]
            squares = np.sum(sums.reshape(-1, len(signs), len(innovations)) ** 2, axis=2) / size
            return np.array([np.maximum(squares - low, 0).sum(axis=0) for low in THRESHOLDS])

        return np.sum(thread_map(of_block, blocks), axis=0).T

    found = statistics(np.ones((1, sample.n_rows), np.float32)) * (1 - ROUNDING)
    for _ in range(math.ceil(min(EXCEEDANCES / level, MAX_FLIPS) / BATCH)):
        signs = 2 * rng.integers(2, size=(BATCH, clusters.max() + 1), dtype=np.int8) - 1
        found = np.vstack([found, statistics(signs[:, clusters])])
        # The least of the three p-values is itself ranked among the flips (Westfall and Young).
        ranks = np.sort(rankdata(-found, "max", axis=0), axis=1) @ [1, 1e-3, 1e-6]
        if (exceeding := np.sum(ranks <= ranks[0])) > 2 * EXCEEDANCES:
            break
    return float(exceeding / len(found))
