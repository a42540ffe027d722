"""Files on disk, and a Dask cluster that loses a worker."""

import os

import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from distributed import Client, LocalCluster

from cmiselect._input.lazy.reading import load


@pytest.fixture
def table(rng):
    table = pd.DataFrame(rng.normal(size=(12_000, 8)), columns=list("abcdefgh"))
    return table.assign(y=np.arange(12_000) >= 11_990)


def drawn(frame, **options):
    return np.asarray(load(frame, "y", max_rows=1000, **options).X["a"])


@pytest.mark.parametrize("options", [{}, {"groups": "h"}, {"ordered": True, "groups": "h"}])
def test_the_draw_does_not_depend_on_how_files_divide_the_rows(table, tmp_path, options):
    table["h"] = table["h"].round(2)
    for i, (start, stop) in enumerate([(0, 10), (10, 10), (10, 7000), (7000, 9000), (9000, None)]):
        table[start:stop].to_parquet(tmp_path / f"{i}.parquet", index=False, row_group_size=900)
    files = str(tmp_path / "*.parquet")
    expected = drawn(pl.from_pandas(table).lazy(), **options)
    for scan in (pl.scan_parquet, dd.read_parquet, duckdb.connect().read_parquet):
        np.testing.assert_array_equal(drawn(scan(files), **options), expected)


def test_a_dask_frame_with_numbered_columns_and_levels_that_differ_by_partition(table):
    table = table.set_axis([*range(8), "y"], axis=1)
    table[1] = np.repeat(list("uvw"), 4000)
    frame = dd.from_pandas(table, npartitions=3).astype({1: "category"})
    X = load(frame, "y", max_rows=1000).X
    assert X.columns.tolist() == list(range(8))
    assert X[1].cat.categories.tolist() == list("uvw")


def test_a_dask_frame_that_changes_between_passes_is_refused(table):
    sizes = iter(range(5000, 6000))
    frame = dd.from_map(lambda _: table[: next(sizes)], [0], meta=table[:0])
    with pytest.raises(ValueError, match="other rows when it was read again"):
        drawn(frame)


# Closing a cluster whose worker was killed leaves sockets for the garbage collector.
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_worker_lost_during_the_draw_changes_nothing(table, tmp_path):
    reads, death = tmp_path / "reads", tmp_path / "death"

    def part(i):
        if i == 2:
            with reads.open("a") as log:
                log.write(".")
            if len(reads.read_text()) == 4:  # the last pass
                death.touch()
                os.kill(os.getpid(), 9)
        return table[3000 * i : 3000 * (i + 1)]

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster):
        found = drawn(dd.from_map(part, range(4), meta=table[:0]))
    assert death.exists()
    np.testing.assert_array_equal(found, drawn(pl.from_pandas(table).lazy()))
