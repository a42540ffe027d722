"""Put the levels of a category in an order in which good groupings are cuts."""

from dataclasses import dataclass

import numpy as np

from cmiselect._core.binning.criteria import Criterion
from cmiselect._core.binning.significance import FIRST_LEVEL, STRICT_LEVEL
from cmiselect._core.binning.steps import Steps
from cmiselect._core.data.matrix import Array

# Among over `MANY_LEVELS` levels, those with fewer than `RARE_LEVEL_ROWS` rows are pooled.
MANY_LEVELS, RARE_LEVEL_ROWS = 32, 5
# The most standard errors by which a level is drawn toward the others.
MOST_SHRINKAGE = 3


@dataclass(frozen=True)
class Levels:
    """The levels of one category, in groups: each level alone, or the rare ones together."""

    group: Array  # of each level; -1 if it has no rows
    sums: Array  # (statistics, groups + 1), with the gaps last
    like_identifier: bool  # whether the levels are many, or each has one row
    differ: bool  # whether a test of the whole table finds that the groups' labels differ

    @classmethod
    def of(cls, codes: Array, criterion: Criterion) -> Levels:
        """Tally a column of level codes, with NaN for gaps."""
        present = ~np.isnan(codes)
        rows = np.bincount(codes[present].astype(int), criterion.copies[present])
        many, seen = np.count_nonzero(rows) > MANY_LEVELS, rows > 0
        pooled = np.where(many & (rows < RARE_LEVEL_ROWS), len(rows), np.arange(len(rows)))
        group = np.full(len(rows), -1)
        distinct, group[seen] = np.unique(pooled[seen], return_inverse=True)
        sums = criterion.sums_by(look_up(codes, group, len(distinct)), len(distinct) + 1)
        pvalue = criterion.table_pvalue(sums[:, :-1]) if len(distinct) > 1 else 1.0
        like_identifier = bool(many or (rows <= 1).all())
        level = STRICT_LEVEL if like_identifier else FIRST_LEVEL
        return cls(group, sums, like_identifier, pvalue < level)

    def ranks(self, criterion: Criterion) -> Steps[Array]:
        """The rank of each level's group, with like ones as neighbours; -1 if it has no rows."""
        order = yield from _arrange(self.sums[:, :-1], criterion)
        return np.append(np.argsort(order), -1)[self.group]

    def credible_starts(self, rank: Array, cuts: Array, criterion: Criterion) -> Array:
        """The bins that begin the merged bins whose labels should predict new rows best.

        Small levels are grouped by their luck, so that a bin without events may be no safer than
        the next. Each grouping is therefore scored on what its levels can be expected to hold.
        """
        order = np.empty(self.sums.shape[1] - 1, int)
        order[rank[rank >= 0]] = self.group[rank >= 0]
        ends = np.concatenate([[0], cuts, [len(order)]]).astype(int)
        seen, expected = (
            np.cumsum(np.pad(sums, [(0, 0), (1, 0)]), axis=1)[:, ends]
            for sums in (self.sums[:, order], _shrunk(self.sums[:, order], criterion))
        )
        least, starts = [0.0], [np.empty(0, int)]
        for end in range(1, len(ends)):
            merged = (sums[:, [end]] - sums[:, :end] for sums in (seen, expected))
            start = int(np.argmin(costs := least + criterion.cross_cost(*merged)))
            least.append(costs[start])
            starts.append(np.append(starts[start], start))
        return starts[-1]


def _shrunk(sums: Array, criterion: Criterion) -> Array:
    """Each set's sums, drawn toward those of all by its credibility (Bühlmann 1967).

    No set moves more than a few standard errors (Efron and Morris 1972).
    """
    whole, size = sums.sum(axis=1, keepdims=True), criterion.size(sums)
    z_squared = criterion.pearson(whole, sums)
    # The share of the label's variance that lies within sets, by the method of moments.
    within = np.clip(np.sum(size - z_squared) / max(np.sum(size - 1), 1e-9), 0, 1)
    shrinkage = within / (within + (1 - within) * size)
    shrinkage = np.minimum(shrinkage, MOST_SHRINKAGE / np.sqrt(z_squared + 1e-9))
    return sums + shrinkage * (whole * size / size.sum() - sums)


def look_up(codes: Array, values: Array, gap: float) -> Array:
    """The value of each row's level, or ``gap`` where it has none."""
    return np.append(values, gap)[np.nan_to_num(codes, nan=-1).astype(int)]


def _arrange(sums: Array, criterion: Criterion) -> Steps[Array]:
    """Order levels by their mean label, among which the best grouping is a cut.

    With several classes, order along the main direction of their shares, cut at the best place,
    and order each side again along its own direction.
    """
    order = np.arange(sums.shape[1])
    pending = [(0, len(order))] if len(order) else []
    while pending:
        own = slice(*pending.pop())
        part = sums[:, order[own]]
        response = criterion.response(part)
        if len(response) > 1:
            centred = response - criterion.response(part.sum(axis=1, keepdims=True))
            axis = np.linalg.svd(centred * np.sqrt(criterion.size(part)), full_matrices=False)[0]
            score = axis[:, 0] * np.sign(axis[np.abs(axis[:, 0]).round(9).argmax(), 0]) @ response
        else:
            score = response[0]
        ranking = np.argsort(score.round(12), kind="stable")
        order[own] = order[own][ranking]
        if len(response) > 1 and len(ranking) > 2 and np.ptp(score) > 1e-9:
            left = np.cumsum(part[:, ranking], axis=1)
            cost = criterion.cost(left[:, :-1]) + criterion.cost(left[:, -1:] - left[:, :-1])
            cut = own.start + 1 + int(np.argmin(cost.round(9)))
            pending += [(own.start, cut), (cut, own.stop)]
        yield
    return order
