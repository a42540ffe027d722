"""Find the engine of a lazy frame. polars and DuckDB need little beyond narwhals."""

from collections.abc import Mapping
from typing import Any

import narwhals as nw
from narwhals.dependencies import is_dask_dataframe, is_duckdb_relation, is_polars_lazyframe

from cmiselect._core.data.matrix import Array
from cmiselect._input.container import native
from cmiselect._input.lazy.base import ROW, Engine, Query


class Polars(Engine):
    def scan(self, columns: list[Any], keys: Mapping[str, str]) -> Query:
        import polars as pl

        # The codes of a category, unlike its text, may differ from one pass to the next.
        frame = self.table.select(columns).with_row_index(ROW)
        coded = {name for name, dtype in self.schema.items() if dtype == nw.Categorical}
        values = {
            k: pl.col(c).cast(pl.String) if c in coded else pl.col(c) for k, c in keys.items()
        }
        hashes = {key: (value.hash() // 4).cast(pl.Int64) for key, value in values.items()}
        return nw.from_native(frame.with_columns(pl.col(ROW).cast(pl.Int64), **hashes))

    def collect(self, query: Any) -> nw.DataFrame[Any]:
        return query.collect(engine="streaming")


class DuckDB(Engine):
    def scan(self, columns: list[Any], keys: Mapping[str, str]) -> Query:
        quoted = {column: '"{}"'.format(column.replace('"', '""')) for column in columns}
        hashes = [f"(hash({quoted[column]}) >> 2)::BIGINT AS {key}" for key, column in keys.items()]
        terms = [*quoted.values(), f"row_number() OVER () - 1 AS {ROW}", *hashes]
        return nw.from_native(self.table.project(", ".join(terms)))

    def flag(self, query: Any, name: str, key: str, among: Array) -> Query:
        # A subquery becomes a hash join, where narwhals would search a list for every row.
        members = f"SELECT unnest('{among.tolist()}'::BIGINT[])"
        return nw.from_native(query.to_native().project(f"*, {key} IN ({members}) AS {name}"))


def engine_of(X: Any) -> Engine | None:
    """The engine of a lazy frame, or None for any other table."""
    table = native(X)
    if is_polars_lazyframe(table):
        return Polars(table)
    if is_dask_dataframe(table):
        from cmiselect._input.lazy.partitions import Dask

        return Dask(table)
    return DuckDB(table) if is_duckdb_relation(table) else None
