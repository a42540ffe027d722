"""Have an engine draw a stratified sample of rows, of whole groups, or of blocks of time.

A draw depends only on the seed and on positions in the table. So it is the same in every engine,
and identical rows are drawn independently.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

from cmiselect._core.data.matrix import Array
from cmiselect._core.data.sampling import HEAVY
from cmiselect._input.lazy.base import ROW, Engine, Query
from cmiselect._input.lazy.strata import STRATUM, Strata, allocate, at_least

# Groups are drawn whole if the budget holds this many of their size. Larger ones are thinned.
MIN_CLUSTERS = 100
# A block of time has about this many rows of one series.
BLOCK_ROWS = 200

_PRIME = 2**31 - 1
_GROUP, _CLUSTER, _SIZE, _FIRST, _LAST, _RANDOM, _WHOLE, _THINNED, _ODDS = (
    f"_cmiselect_{name}"
    for name in ("group", "cluster", "size", "first", "last", "random", "whole", "thinned", "odds")
)


class Sample(NamedTuple):
    """Rows in the table's order, with the chance that each had of being drawn."""

    frame: nw.DataFrame[Any]
    chance: Array
    blocks: Array | None = None


@dataclass(frozen=True)
class Sampler:
    """Draws about ``budget`` rows from the ``n_rows`` whose weight is not zero."""

    engine: Engine
    outputs: list[str]
    groups: str | None
    weight: str | None
    n_rows: int
    budget: int
    seed: int

    def draw(self, columns: list[Any], ordered: bool) -> Sample:
        """Draw the sample. Only the last pass reads ``columns``."""
        pilot = self._thin(self._scan([]), np.array([self.budget / self.n_rows]), stream=0)
        hashes = self.engine.collect(pilot.select(*self._keys))
        strata = Strata.of({key: hashes[key].to_numpy() for key in self._keys})
        chances = allocate(strata.shares * self.n_rows, self.budget)
        rows = strata.assign(self.engine, self._scan(columns))
        if self.groups is None and not ordered:
            rows = self._with_random(rows, stream=1).with_columns(self._odds().alias(_ODDS))
            drawn = self._collect(rows.filter(_below(chances, nw.col(_ODDS))), [*columns, _ODDS])
            chance = chances[drawn[STRATUM].to_numpy()] * drawn[_ODDS].to_numpy()
            return Sample(drawn, np.minimum(chance, 1))

        cluster = self._block() if ordered else nw.col(_GROUP)
        labels = strata.assign(self.engine, self._scan([])).with_columns(cluster.alias(_CLUSTER))
        whole, whole_chances, thinned = self._choose_clusters(labels, len(chances), ordered)
        rows = rows.with_columns(cluster.alias(_CLUSTER))
        rows = self.engine.flag(rows, _WHOLE, _CLUSTER, whole)
        rows = self.engine.flag(rows, _THINNED, _CLUSTER, thinned)
        lucky = nw.col(_THINNED) & _below(chances)
        rows = self._with_random(rows, stream=1).filter(nw.col(_WHOLE) | lucky)
        drawn = self._collect(rows, [*columns, _CLUSTER, _WHOLE])
        chance, in_whole = chances[drawn[STRATUM].to_numpy()], drawn[_WHOLE].to_numpy()
        place = np.searchsorted(whole, drawn[_CLUSTER].to_numpy()[in_whole])
        chance[in_whole] = whole_chances[place]
        return Sample(drawn, chance, place if ordered else None)

    @property
    def _keys(self) -> dict[str, str]:
        return {f"_cmiselect_y{j}": name for j, name in enumerate(self.outputs)}

    def _scan(self, columns: list[Any]) -> Query:
        keys = self._keys | ({} if self.groups is None else {_GROUP: self.groups})
        weights = [] if self.weight is None else [self.weight]
        frame = self.engine.scan(list(dict.fromkeys([*columns, *keys.values(), *weights])), keys)
        return frame.filter(nw.col(*weights).cast(nw.Float64) > 0) if weights else frame

    def _odds(self) -> nw.Expr:
        """The factor by which a heavy row is likelier to be drawn."""
        if self.weight is None:
            return nw.lit(1.0, nw.Float64())
        weight = nw.col(self.weight).cast(nw.Float64)
        (total,) = self.engine.total(self._scan([]), (weight, "sum"))
        ratio = weight / float(total) * (self.n_rows / HEAVY)
        return 1 + (ratio - 1) * (ratio > 1).cast(nw.Float64)

    def _collect(self, frame: Query, columns: list[Any]) -> nw.DataFrame[Any]:
        drawn = self.engine.collect(frame.select(nw.col(*columns, ROW, STRATUM)))
        return drawn if (np.diff(drawn[ROW].to_numpy()) > 0).all() else drawn.sort(ROW)

    def _with_random(self, frame: Query, stream: int) -> Query:
        """Add a uniform integer below `_PRIME`: a random polynomial of the row's position."""
        rng = np.random.default_rng([self.seed, stream])
        slope, *shifts = rng.integers(1, _PRIME, size=4).tolist()
        row, last = nw.col(ROW) % _PRIME, nw.col(_RANDOM)
        for product, shift in zip((row * slope, last * last, last * last), shifts, strict=True):
            frame = frame.with_columns(((product + shift) % _PRIME).alias(_RANDOM))
        return frame

    def _thin(self, frame: Query, chances: Array, stream: int) -> Query:
        return self._with_random(frame, stream).filter(_below(chances))

    def _block(self) -> nw.Expr:
        """A key that the rows of one series share within a stretch of the table."""
        largest = max(self.budget // MIN_CLUSTERS, 1)
        length = min(BLOCK_ROWS, largest)
        if self.groups is None:
            return nw.col(ROW) // length
        # Where series are interleaved, a block of one spans many more rows of the table.
        size, span = nw.col(_SIZE), (nw.col(_LAST) - nw.col(_FIRST) + 1).cast(nw.Float64)
        extent = {_SIZE: (ROW, "count"), _FIRST: (ROW, "min"), _LAST: (ROW, "max")}
        series = self.engine.aggregate(self._scan([]), _GROUP, extent)
        spacing = nw.when(size > largest).then(span / size).otherwise(float(self.n_rows))
        total, densest = self.engine.total(series, (span, "sum"), (spacing, "min"))
        stretch = round(min(length * total / self.n_rows, largest * densest))
        return nw.col(ROW) // stretch + nw.col(_GROUP)

    def _choose_clusters(
        self, labels: Query, n_strata: int, ordered: bool
    ) -> tuple[Array, Array, Array]:
        """The sorted keys of the clusters drawn whole, their chances, and those too large for it.

        A cluster is in the stratum of its rarest row. The large ones form one more stratum.
        """
        summary = {_SIZE: (ROW, "count"), ROW: (ROW, "min"), STRATUM: (STRATUM, "max")}
        clusters = self.engine.aggregate(labels, _CLUSTER, summary)
        if not ordered:
            large = (nw.col(_SIZE) > self.budget // MIN_CLUSTERS).cast(nw.Int64) * n_strata
            clusters = at_least(clusters, large)
        sizes = ((nw.col(STRATUM) == s).cast(nw.Int64) * nw.col(_SIZE) for s in range(n_strata))
        counts = np.array(self.engine.total(clusters, *((size, "sum") for size in sizes)))
        budget = self.budget * counts.sum() / self.n_rows
        chances = np.append(allocate(counts, budget), 1)
        chosen = self._thin(clusters, chances, stream=2).select(_CLUSTER, STRATUM)
        keys, strata = self.engine.collect(chosen).sort(_CLUSTER).to_numpy().T
        whole = strata < n_strata
        return keys[whole], chances[strata[whole]], keys[~whole]


def _below(chances: Array, odds: nw.Expr | int = 1) -> nw.Expr:
    """Whether a row's random number falls within the chance of its stratum."""
    first, *others = np.ceil(np.minimum(chances, 1) * _PRIME).astype(np.int64).tolist()
    limit = nw.lit(first, nw.Int64())
    for stratum, value in enumerate(others, start=1):
        limit = limit + (nw.col(STRATUM) == stratum).cast(nw.Int64) * (value - first)
    return nw.col(_RANDOM) < limit * odds
