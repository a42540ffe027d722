"""How well each column alone ranks the label: the AUC, and its like for other targets.

For the mid-ranks u of a column and v of a label, sum(w u v) / sum(w v v) is 2 AUC - 1 when the
label is binary, and Spearman's correlation when neither has ties.
"""

from typing import Any

import numpy as np
from scipy import sparse

from cmiselect._core.data.matrix import Array, Matrix, Runs
from cmiselect._core.runtime.threads import thread_map

# Harrell's concordance compares this many events at most with all other rows.
MAX_EVENTS = 2000


class Concordance:
    """Scores columns against one label. ``fold`` holds out rows for scoring categories."""

    def __init__(
        self, y: Array, event: Array | None, weight: Array, n_classes: int, fold: Array
    ) -> None:
        self.weight, self.fold = weight / weight.sum(), fold
        if n_classes:  # each class against the rest
            self.output, self.label = y, self.weight / 2
            share = np.bincount(y, self.weight)
            self.mean, self.size = share / 2, share * (1 - share) / 4
        else:
            rank = centred_ranks(y, self.weight, event)
            self.output, self.label = np.zeros(len(y), int), self.weight * rank
            self.mean, self.size = np.zeros(1), np.array([self.label @ rank])

    def of(self, matrix: Matrix) -> Array:
        """A score from 0.5 to 1 for each column."""
        scores = np.empty(matrix.n_columns)
        batches = matrix.batches(np.flatnonzero(~matrix.categorical))
        found = thread_map(lambda batch: self._of_numbers(matrix.sort(batch)), batches)
        for batch, values in zip(batches, found, strict=True):
            scores[batch] = values
        categories = np.flatnonzero(matrix.categorical)
        scores[categories] = thread_map(lambda j: self._of_levels(matrix.column(j)), categories)
        return 0.5 + np.clip(scores, 0, 1) / 2

    def _of_numbers(self, runs: Runs) -> Array:
        """Gaps rank above all values or below them, whichever scores better."""
        mass, missing = runs.sums(self.weight), np.isnan(runs.value)
        rank = runs.below(mass) + mass / 2 - 0.5
        placements = [rank]
        if missing.any():
            placements.append(rank + runs.spread(runs.totals(mass * missing)) - missing)
        output, label = (np.append(a, 0).take(runs.rows) for a in (self.output, self.label))
        entries, n_columns = np.diff(runs.start), len(runs.first) - 1
        cell = np.repeat(np.arange(n_columns) * len(self.size), np.diff(runs.start[runs.first]))
        best = np.zeros((n_columns, len(self.size)))
        for ranks in placements:
            ranks, offset = runs.relative_to_zero(ranks)
            sums = np.bincount(cell + output, np.repeat(ranks, entries) * label, best.size)
            np.maximum(
                best, np.abs(sums.reshape(best.shape) + offset[:, None] * self.mean), out=best
            )
        varies = runs.totals(np.minimum(runs.count, 1)) > 1
        return (best / self.size).mean(axis=1) * varies

    def _of_levels(self, codes: Array) -> float:
        """Rank each fold's rows by their level's mean label in the other folds."""
        level = np.nan_to_num(codes, nan=-1).astype(int) + 1
        shape = (len(self.size), level.max() + 1)

        def sums(rows: Array) -> tuple[Array, Array]:
            mass = np.bincount(level[rows], self.weight[rows], shape[1])
            cells = (self.output[rows], level[rows])
            return mass, sparse.coo_array((self.label[rows], cells), shape=shape).toarray()

        held_out = [sums(self.fold == fold) for fold in np.unique(self.fold)]
        total = np.zeros(len(self.size))
        for i, (mass, labels) in enumerate(held_out):
            rest = held_out[:i] + held_out[i + 1 :]
            seen, seen_labels = (np.sum(parts, axis=0) for parts in zip(*rest, strict=True))
            mean = seen_labels.sum(axis=1, keepdims=True) / seen.sum()
            scores = (seen_labels - mean * seen) / (seen + 1 / len(level))
            for k, score in enumerate(scores):
                total[k] += labels[k] @ centred_ranks(score.round(12), mass)
        return float(np.maximum(total / self.size, 0).mean())


def centred_ranks(values: Array, weight: Array, event: Any = None) -> Array:
    """Mid-ranks from -1/2 to 1/2. A time without an event gets its expected rank (Peto 1972)."""
    moment, event = np.unique(values, return_inverse=True)[1], 1 if event is None else event
    at_risk = np.cumsum(np.bincount(moment, weight)[::-1])[::-1] + 1e-300
    after = np.cumprod(1 - np.bincount(moment, event * weight) / at_risk)  # Kaplan and Meier's
    before = np.append(1, after[:-1])
    return (1 - after[moment] - event * before[moment]) / 2


def harrell(risk: Array, event: Array, time: Array, weight: Array) -> float:
    """Harrell's concordance: how often the earlier event of a pair has the higher risk."""
    events, agreeing, pairs = np.flatnonzero(event), 0.0, 0.0
    for i in events[:: 1 + len(events) // MAX_EVENTS]:
        later = weight[i] * weight * ((time > time[i]) | ((time == time[i]) & ~event))
        agreeing, pairs = agreeing + later @ np.sign(risk[i] - risk), pairs + later.sum()
    return 0.5 + agreeing / pairs / 2 if pairs else np.nan
