"""Selection from Parquet files that are never loaded whole: ``python -m benchmarks.lazy``."""

import argparse
import tempfile
import threading
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from benchmarks.report import show, timed
from cmiselect import CMISelector
from cmiselect._input.lazy.reading import load

N_COLUMNS, FILE_ROWS, GROUP_ROWS, ROWS_PER_EVENT = 50, 100_000, 25_000, 2000
# Events shift three columns, and spread a fourth.
SHIFTS, SPREAD = {"x3": 1.2, "x17": -0.9, "x29": 0.6}, "x41"


def write(folder, gigabytes):
    """Write files whose events all come last. Returns their size in gigabytes."""
    rng = np.random.default_rng(0)
    n_files = max(round(gigabytes * 1e9 / (8 * N_COLUMNS * FILE_ROWS)), 1)
    first_event = n_files * FILE_ROWS - n_files * FILE_ROWS // ROWS_PER_EVENT
    for i in range(n_files):
        table = pd.DataFrame(rng.normal(size=(N_COLUMNS, FILE_ROWS)).T).add_prefix("x")
        event = i * FILE_ROWS + np.arange(FILE_ROWS) >= first_event
        for name, shift in SHIFTS.items():
            table[name] += shift * event
        table[SPREAD] *= 1 + event
        table.assign(event=event).to_parquet(
            folder / f"{i:04}.parquet", row_group_size=GROUP_ROWS, use_dictionary=False
        )
    return sum(file.stat().st_size for file in folder.iterdir()) / 1e9


@contextmanager
def polars(folder):
    """A lazy frame, and a function that reads all of it once."""
    import polars as pl

    frame = pl.scan_parquet(folder / "*.parquet")
    yield frame, lambda: frame.sum().collect(engine="streaming")


@contextmanager
def dask(folder):
    import dask.dataframe as dd
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster):
        frame = dd.read_parquet(folder, split_row_groups=2)  # partitions of 20 MB
        yield frame, lambda: frame.sum().compute()


@contextmanager
def duckdb(folder):
    import duckdb

    with duckdb.connect() as connection:
        frame = connection.read_parquet(str(folder / "*.parquet"))
        yield frame, lambda: frame.aggregate("sum(COLUMNS(*))").fetchall()


ENGINES = {engine.__name__: engine for engine in (polars, dask, duckdb)}


@contextmanager
def memory_samples():
    """The resident gigabytes of this process and its workers together, 50 times a second."""
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    sizes, done = [], threading.Event()

    def watch():
        while not done.wait(0.02):
            with suppress(psutil.NoSuchProcess):
                sizes.append(sum(process.memory_info().rss for process in processes) / 1e9)

    threading.Thread(target=watch).start()
    try:
        yield sizes
    finally:
        done.set()


def measure(engine, folder):
    with ENGINES[engine](folder) as (frame, scan):
        with memory_samples() as sizes:
            seconds, selector = timed(CMISelector().fit, frame, "event")
        scan_seconds = timed(scan)[0]
        sample = load(frame, "event")
        fit_seconds = timed(CMISelector().fit, *sample[:4])[0]
    picks, true = set(selector.get_feature_names_out()), {*SHIFTS, SPREAD}
    return {
        "rows": f"{selector.n_samples_in_:,}",
        "rows drawn": f"{selector.n_samples_used_:,}",
        "true picks": f"{len(picks & true)} of {len(true)}",
        "false picks": str(len(picks - true)),
        "peak GB": max(sizes),
        "seconds": seconds,
        "plain scan": scan_seconds,
        "fit in memory": fit_seconds,
        "ratio": seconds / (scan_seconds + fit_seconds),
    }


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.lazy", description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=3)
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=list(ENGINES))
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as name,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        size = write(Path(name), options.gigabytes)
        rows = {e: pool.submit(measure, e, Path(name)).result() for e in options.engines}
    show(f"{size:.1f} GB of Parquet, sorted by a label with one event in 2,000 rows", rows)


if __name__ == "__main__":
    main()
