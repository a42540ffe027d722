import dask.dataframe as dd
import duckdb
import polars as pl
import pytest

ENGINES = {
    "polars": lambda table: pl.from_pandas(table).lazy(),
    "dask": lambda table: dd.from_pandas(table, npartitions=3),
    "duckdb": duckdb.from_df,
}


@pytest.fixture(params=ENGINES)
def lazy(request):
    """A function that makes a lazy frame of a pandas one."""
    return ENGINES[request.param]
