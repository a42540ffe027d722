"""Stratify rows by how rare their label is, and share a budget of rows among the strata."""

from dataclasses import dataclass

import narwhals as nw
import numpy as np

from cmiselect._core.data.matrix import Array
from cmiselect._input.lazy.base import Engine, Query

STRATUM = "_cmiselect_stratum"
# Each stratum is this many times as rare as the one before.
RATIO = 4
# Values that the pilot sample holds fewer times than this are pooled with those that it lacks.
MIN_COUNT = 16


@dataclass(frozen=True)
class Strata:
    """Values of about the same frequency are pooled, and a pool's share of rows sets its stratum.

    So a continuous label is one stratum, while a rare class, or the few claims among many zeros,
    has its own. With several outputs, the rarest one decides.
    """

    listed: dict[str, dict[int, Array]]  # for each output, the hashed values in each stratum
    unlisted: dict[str, int]  # for each output, the stratum of all other values
    shares: Array  # of the rows, by stratum

    @classmethod
    def of(cls, pilot: dict[str, Array]) -> Strata:
        """Find the strata from the hashed outputs of a uniform sample."""
        listed, unlisted, by_row = {}, {}, []
        for key, hashes in pilot.items():
            values, codes, counts = np.unique(hashes, return_inverse=True, return_counts=True)
            pool: Array = np.where(counts < MIN_COUNT, 0, _order(counts))
            of_pool = _order(len(hashes) / np.maximum(np.bincount(pool, counts), 1))
            stratum, unlisted[key] = of_pool[pool], int(of_pool[0])
            listed[key] = {s: values[stratum == s] for s in set(stratum.tolist()) - {unlisted[key]}}
            by_row.append(stratum[codes])
        rarest = max(unlisted.values())
        counts = np.bincount(np.max(by_row, axis=0), minlength=rarest + 1)
        counts[rarest] += 1  # for the values that the pilot missed
        return cls(listed, unlisted, counts / counts.sum())

    def assign(self, engine: Engine, query: Query) -> Query:
        """Add each row's `STRATUM`."""
        query = query.with_columns(nw.lit(0, nw.Int64()).alias(STRATUM))
        for key, other in self.unlisted.items():
            own = nw.lit(other, nw.Int64())
            for stratum, values in self.listed[key].items():
                query = engine.flag(query, flag := f"{key}_in_{stratum}", key, values)
                own = own + nw.col(flag).cast(nw.Int64) * (stratum - other)
            query = at_least(query, own)
        return query


def at_least(query: Query, stratum: nw.Expr) -> Query:
    """Move rows up to a stratum, where they are in a lower one."""
    rise = stratum - nw.col(STRATUM)
    return query.with_columns((nw.col(STRATUM) + rise * (rise > 0).cast(nw.Int64)).alias(STRATUM))


def allocate(counts: Array, budget: float) -> Array:
    """The chance of a row in each stratum, so that ``budget`` rows are expected in all.

    Half the budget is spread evenly over rows, which bounds the weights, and half over strata.
    """
    if counts.sum() <= budget:
        return np.ones(len(counts))
    base = budget / 2 / counts.sum()
    room = np.sort(np.append(0, counts * (1 - base)))
    cap = np.interp(budget / 2, np.minimum.outer(room, room).sum(axis=1), room)
    return np.minimum(base + cap / np.maximum(counts, 1), 1)


def _order(values: Array) -> Array:
    """The order of magnitude of numbers, in powers of `RATIO`."""
    return (np.log2(np.maximum(values, 1)) // np.log2(RATIO)).astype(int)
