"""What sampling asks of the library that computes a lazy table."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Protocol, Self

import narwhals as nw

from cmiselect._core.data.matrix import Array

ROW = "_cmiselect_row"


class Query(Protocol):
    """The methods of a narwhals lazy frame that can run on each partition alone."""

    def with_columns(self, *exprs: Any) -> Self: ...

    def filter(self, test: nw.Expr, /) -> Self: ...

    def select(self, *exprs: Any) -> Self: ...


class Engine(ABC):
    """A lazy table, and the library that computes it. The defaults go through narwhals."""

    def __init__(self, table: Any) -> None:
        self.table = table

    @property
    def schema(self) -> nw.Schema:
        return nw.from_native(self.table).collect_schema()

    def select(self, columns: list[Any]) -> Any:
        """Some columns, as a lazy frame of the user's own library."""
        return nw.from_native(self.table).select(columns).to_native()

    def count(self) -> int:
        """Count the rows. This comes before any `scan`."""
        return int(self.collect(nw.from_native(self.table).select(nw.len())).item())

    def collect_all(self) -> nw.DataFrame[Any]:
        return self.collect(nw.from_native(self.table))

    @abstractmethod
    def scan(self, columns: list[Any], keys: Mapping[str, str]) -> Query:
        """Some columns, each row's position as `ROW`, and 62-bit hashes of some of the columns."""

    def flag(self, query: Any, name: str, key: str, among: Array) -> Query:
        """Add a column that says whether a hash is among the given ones."""
        return query.with_columns(nw.col(key).is_in(among.tolist()).alias(name))

    def aggregate(self, query: Any, by: str, results: Mapping[str, tuple[str, str]]) -> Query:
        """A row per group. Each result is a column and its "count", "sum", "min" or "max"."""
        exprs = {name: getattr(nw.col(column), how)() for name, (column, how) in results.items()}
        return query.group_by(by).agg(**exprs)

    def collect(self, query: Any) -> nw.DataFrame[Any]:
        return query.collect()

    def total(self, query: Query, *results: tuple[nw.Expr, str]) -> tuple[Any, ...]:
        """The "sum", "min" or "max" of each of some expressions over all rows, as floats."""
        named = {f"_cmiselect_{i}": result for i, result in enumerate(results)}
        terms = [expr.cast(nw.Float64).alias(name) for name, (expr, _) in named.items()]
        totals = [getattr(nw.col(name), how)() for name, (_, how) in named.items()]
        # An engine may give a row for each of its partitions.
        return self.collect(query.with_columns(*terms).select(*totals)).select(totals).row(0)
