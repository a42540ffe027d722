"""Dask frames, queried one pandas partition at a time."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from operator import methodcaller
from typing import Any, Self

import dask
import dask.dataframe as dd
import narwhals as nw
import numpy as np
from dask.dataframe.utils import make_meta
from pandas.util import hash_pandas_object

from cmiselect._input.lazy.base import ROW, Engine

# Dask's settings belong to the whole process.
_SETTINGS = threading.Lock()


@dataclass(frozen=True)
class Partitions:
    """Delayed pandas frames, an empty one of the same types, and the steps to run on each.

    The steps of a partition are one task, so Dask never has to align their results by index.
    """

    parts: list[Any]
    empty: Any
    steps: tuple[Callable[[Any], Any], ...] = ()

    def with_columns(self, *exprs: Any) -> Self:
        return self._then("with_columns", exprs)

    def filter(self, *exprs: Any) -> Self:
        return self._then("filter", exprs)

    def select(self, *exprs: Any) -> Self:
        return self._then("select", exprs)

    def to_dask(self) -> Any:
        steps = dask.delayed(self.steps, traverse=False)
        parts = [dask.delayed(_run)(part, steps) for part in self.parts]
        return dd.from_delayed(parts, meta=_run(self.empty, self.steps), verify_meta=False)

    def _then(self, method: str, exprs: tuple[Any, ...]) -> Self:
        return replace(self, steps=(*self.steps, methodcaller(method, *exprs)))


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
        groups = query.to_dask().groupby(by).agg(**results).reset_index()
        return Partitions(groups.to_delayed(), make_meta(groups))

    def collect(self, query: Any) -> nw.DataFrame[Any]:
        return nw.from_native(query.to_dask().compute().reset_index(drop=True))

    def _parts(self, columns: list[Any]) -> list[Any]:
        # Tuning would merge more partitions the fewer columns a pass reads.
        with _SETTINGS, dask.config.set({"optimization.tune.active": False}):
            return self.table[columns].to_delayed()


def _run(part: Any, steps: tuple[Callable[[Any], Any], ...]) -> Any:
    frame = nw.from_native(part)
    for step in steps:
        frame = step(frame)
    return frame.to_native()


def _numbered(part: Any, start: int, stop: int, keys: Mapping[str, str]) -> Any:
    """A partition with its row numbers and hashes."""
    if len(part) != stop - start:
        raise ValueError("X gave other rows when it was read again. Persist it or save it first.")
    added = {key: hash_pandas_object(part[c], index=False).to_numpy() for key, c in keys.items()}
    hashes = {key: (values // 4).astype(np.int64) for key, values in added.items()}
    return part.reset_index(drop=True).assign(**{ROW: np.arange(start, stop)}, **hashes)
