"""Picks and times on tables, beside the peers in the same run."""

import tempfile
from functools import partial

import pandas as pd
from sklearn.model_selection import KFold

from benchmarks import peers
from benchmarks.points import DEPTHS, points, ranking_points
from benchmarks.report import best_time, geometric_mean, show, timed
from benchmarks.tables import load_tables
from cmiselect import CMISelector

RANKERS = {
    "AUC": peers.auc,
    "mRMR": peers.mrmr,
    "XGBoost gain": peers.xgboost_gain,
    "RFE": peers.rfe,
}
MAX_AUTO_COLUMNS = 250
SEQUENTIAL_COLUMNS = range(50, 101)


def _ours(split, depth, **parameters):
    task = "regression" if split.regression else "classification"
    depth = depth if depth == "auto" else min(depth, split.X.shape[1])
    return CMISelector(depth, task=task, **parameters).fit(split.X, split.y).selected_.tolist()


def _by_table(records, value):
    frame = pd.DataFrame(records).dropna(subset=value)
    return frame.pivot_table(value, "table", "method", sort=False)


def _with_means(table, options):
    """Every third table was kept out of all tuning, and has its own mean."""
    held_out = table.index.isin([t.name for t in _tables(options) if t.scored][::3])
    means = {
        "mean": table.mean(),
        "mean, tuned on": table[~held_out].mean(),
        "mean, held out (*)": table[held_out].mean(),
    }
    table = table.set_axis(
        [name + " *" * bool(out) for name, out in zip(table.index, held_out, strict=True)]
    )
    return pd.concat([table, pd.DataFrame(means).T])


def _with_geometric_mean(table):
    return pd.concat([table, pd.DataFrame({"geometric mean": table.apply(geometric_mean)}).T])


def _tables(options):
    return load_tables(options.folder, tuple(options.skip))


def picks(options):
    """Points and seconds at fixed depths."""
    records, depth = [], max(DEPTHS)
    for table in _tables(options):
        for split in table.splits():
            X = peers.encode(split)
            found = {
                name: timed(rank, X, split.y, split.regression, depth)
                for name, rank in RANKERS.items()
            }
            found["cmiselect"] = timed(_ours, split, depth)
            found['"linear"'] = timed(_ours, split, depth, estimator="linear")
            for method, (seconds, ranking) in found.items():
                record = {"table": table.name, "method": method, "seconds": seconds}
                for final, other in (("trees", '"linear"'), ("linear", "cmiselect")):
                    if table.scored and method != other:
                        record[final] = ranking_points(split, ranking, final)
                records.append(record)
    for final in ("trees", "linear"):
        show(f"Points, final model: {final}", _with_means(_by_table(records, final), options), 1)
    show(f"Seconds at depth {depth}", _with_geometric_mean(_by_table(records, "seconds")))


def auto(options):
    """What "auto" scores beside all columns, and its size and time beside RFECV and Boruta."""
    scores, runs = [], []
    for table in (table for table in _tables(options) if table.scored):
        for i, split in enumerate(table.splits()):
            seconds, kept = timed(_ours, split, "auto")
            if split.X.shape[1] > MAX_AUTO_COLUMNS:
                ours, whole = points(split, kept), points(split, range(split.X.shape[1]))
                print(f"{table.name}: {len(kept)} columns {ours:.1f}, all {whole:.1f}", flush=True)
                break
            for method, columns in (("all columns", range(split.X.shape[1])), ("cmiselect", kept)):
                scores.append(
                    {"table": table.name, "method": method, "points": points(split, columns)}
                )
            if i == 0:
                found, X = {"cmiselect": (seconds, kept)}, peers.encode(split)
                for method, peer in (("RFECV", peers.rfecv), ("Boruta", peers.boruta)):
                    found[method] = timed(peer, X, split.y, split.regression)
                for method, (seconds, kept) in found.items():
                    run = {"seconds": seconds, "columns": max(len(kept), 1)}
                    runs.append({"table": table.name, "method": method, **run})
    show("Points", _with_means(_by_table(scores, "points"), options), 1)
    show("Columns kept", _with_geometric_mean(_by_table(runs, "columns")), 1)
    show("Seconds", _with_geometric_mean(_by_table(runs, "seconds")))


def sequential(options):
    """Seconds at depth 10 beside SequentialFeatureSelector, on tables of 50 to 100 columns."""
    rows = {}
    for table in _tables(options):
        if table.X.shape[1] in SEQUENTIAL_COLUMNS:
            split = next(table.splits())
            theirs = timed(peers.sequential, peers.encode(split), split.y, split.regression, 10)[0]
            ours = timed(_ours, split, 10)[0]
            rows[table.name] = {"sequential": theirs, "cmiselect": ours, "ratio": theirs / ours}
    show("Seconds at depth 10", _with_geometric_mean(pd.DataFrame(rows).T))


def _every_depth(split):
    with tempfile.TemporaryDirectory() as folder:
        for depth in range(1, 13):
            _ours(split, depth, memory=folder)


def depths(options):
    """The cost of selecting at depths 1 to 12 with ``memory=``, as a search does on each fold."""
    rows = {}
    for table in _tables(options):
        split = next(table.splits())
        train = next(KFold(5).split(split.y))[0]
        split.X, split.y = split.X.iloc[train], split.y[train]
        every = best_time(partial(_every_depth, split))
        alone = best_time(partial(_ours, split, 12))
        rows[table.name] = {"depth 12 alone": alone, "depths 1-12": every, "ratio": every / alone}
    show("Seconds of selection", _with_geometric_mean(pd.DataFrame(rows).T))
