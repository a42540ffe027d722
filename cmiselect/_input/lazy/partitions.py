"""Dask frames, queried one pandas partition at a time."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import dask
import dask.dataframe as dd
import narwhals as nw
import numpy as np
import pyarrow as pa
from dask.dataframe.dispatch import concat
from dask.dataframe.utils import make_meta
from pandas.util import hash_pandas_object

from cmiselect._input.lazy.base import ROW, Engine

type Step = tuple[Callable[..., Any], tuple[Any, ...]]

# Dask's settings belong to the whole process.
_SETTINGS = threading.Lock()


@dataclass(frozen=True)
class Partitions:
    """Delayed pandas frames, an empty one of the same types, and the steps to run on each.

    The steps of a partition are one task, so Dask never has to align their results by index.
    """

    parts: list[Any]
    empty: Any
    steps: tuple[Step, ...] = ()

    def with_columns(self, *exprs: Any) -> Self:
        return self._then(_assign, exprs)

    def filter(self, test: nw.Expr, /) -> Self:
        return self._then(_filter, (test,))

    def select(self, *exprs: Any) -> Self:
        return self._then(_select, exprs)

    def results(self) -> list[Any]:
        """The delayed partitions after their steps."""
        steps = dask.delayed(self.steps, traverse=False)
        return [dask.delayed(_run)(part, steps) for part in self.parts]

    def _then(self, function: Callable[..., Any], exprs: tuple[Any, ...]) -> Self:
        return replace(self, steps=(*self.steps, (function, exprs)))


class Dask(Engine):
    @property
    def schema(self) -> nw.Schema:
        return nw.from_native(make_meta(self.table)).schema

    def select(self, columns: list[Any]) -> Any:
        return self.table[columns]

    def count(self) -> int:
        parts = self._parts(list(self.table.columns[:1]))
        self._lengths = dask.compute(*map(dask.delayed(len), parts))
        return sum(self._lengths)

    def collect_all(self) -> nw.DataFrame[Any]:
        return nw.from_native(self.table.compute())

    def scan(self, columns: list[Any], keys: Mapping[str, str]) -> Partitions:
        ends = np.cumsum([0, *self._lengths]).tolist()
        parts = [
            dask.delayed(_numbered)(part, start, stop, keys)
            for part, start, stop in zip(self._parts(columns), ends[:-1], ends[1:], strict=True)
        ]
        return Partitions(parts, _numbered(make_meta(self.table[columns]), 0, 0, keys))

    def aggregate(self, query: Any, by: str, results: Mapping[str, tuple[str, str]]) -> Partitions:
        empty = _run(query.empty, query.steps)
        rows = dd.from_delayed(query.results(), meta=empty, verify_meta=False)
        groups = rows.groupby(by).agg(**results).reset_index()
        return Partitions(groups.to_delayed(), make_meta(groups))

    def collect(self, query: Any) -> nw.DataFrame[Any]:
        # Joined here, the result is never whole on a worker too.
        return nw.from_native(concat(dask.compute(*query.results()), ignore_index=True))

    def _parts(self, columns: list[Any]) -> list[Any]:
        # Tuning would merge more partitions the fewer columns a pass reads.
        with _SETTINGS, dask.config.set({"optimization.tune.active": False}):
            return self.table[columns].to_delayed()


def _run(part: Any, steps: tuple[Step, ...]) -> Any:
    pa.default_memory_pool().release_unused()  # Arrow holds on to the buffers of the read
    for function, exprs in steps:
        part = function(part, *exprs)
    return part


def _select(part: Any, *exprs: Any) -> Any:
    return nw.from_native(part).select(*exprs).to_native()


def _assign(part: Any, *exprs: Any) -> Any:
    """Add columns without the visit to every other one that narwhals would make."""
    return part.assign(**_select(part, nw.nth(0).alias("_length"), *exprs).iloc[:, 1:])


def _filter(part: Any, test: nw.Expr) -> Any:
    return part.loc[_select(part, test).iloc[:, 0]]


def _numbered(part: Any, start: int, stop: int, keys: Mapping[str, str]) -> Any:
    """A partition with its row numbers and hashes."""
    if len(part) != stop - start:
        raise ValueError("X gave other rows when it was read again. Persist it or save it first.")
    # Adding zero gives -0.0 the hash of 0.0.
    keyed = {key: part[c] + 0 if part[c].dtype.kind == "f" else part[c] for key, c in keys.items()}
    added = {key: hash_pandas_object(own, index=False).to_numpy() for key, own in keyed.items()}
    hashes = {key: (values // 4).astype(np.int64) for key, values in added.items()}
    return part.reset_index(drop=True).assign(**{ROW: np.arange(start, stop)}, **hashes)
