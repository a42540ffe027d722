"""Picks and times on tables, beside the peers in the same run."""

import tempfile
from functools import partial

import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import KFold

from benchmarks import peers
from benchmarks.points import DEPTHS, points, ranking_points
from benchmarks.report import best_time, geometric_mean, show, timed
from benchmarks.tables import Split, load_tables
from cmiselect import CMISelector

RANKERS = {
    "AUC": peers.auc,
    "XGBoost gain": peers.xgboost_gain,
}
MAX_AUTO_COLUMNS, ESTIMATOR_COLUMNS = 250, 20
SEQUENTIAL_COLUMNS = range(50, 101)


def select(split, depth, **parameters):
    task = "regression" if split.regression else "classification"
    depth = depth if depth == "auto" else min(depth, split.X.shape[1])
    return CMISelector(depth, task=task, **parameters).fit(split.X, split.y).selected_.tolist()


def _by_table(records, value):
    frame = pd.DataFrame(records).dropna(subset=value)
    return frame.pivot_table(value, "table", "method", sort=False)


def _with_means(table):
    return pd.concat([table, pd.DataFrame({"mean": table.mean()}).T])


def _with_geometric_mean(table):
    return pd.concat([table, pd.DataFrame({"geometric mean": table.apply(geometric_mean)}).T])


def _tables(options):
    return load_tables(options.folder, tuple(options.skip))


def picks(options):
    """Points at fixed depths."""
    records, depth = [], max(DEPTHS)
    for table in _tables(options):
        for split in table.splits():
            X = peers.encode(split)
            found = {
                name: rank(X, split.y, split.regression, depth) for name, rank in RANKERS.items()
            }
            found["cmiselect"] = select(split, depth)
            found['"linear"'] = select(split, depth, estimator="linear")
            for method, ranking in found.items():
                record = {"table": table.name, "method": method}
                for final, other in (("trees", '"linear"'), ("linear", "cmiselect")):
                    if table.scored and method != other:
                        record[final] = ranking_points(split, ranking, final)
                records.append(record)
    for final in ("trees", "linear"):
        show(f"Points, final model: {final}", _with_means(_by_table(records, final)), 1)


def speed(options):
    """Seconds on whole tables beside RFE, at depth 15 and, where there are more columns, 50."""
    for depth in (15, 50):
        rows = {}
        for table in (t for t in _tables(options) if depth == 15 or t.X.shape[1] > depth):
            whole = Split(table.X, table.y, None, None, table.regression)
            theirs = timed(peers.rfe, peers.encode(whole), whole.y, whole.regression, depth)[0]
            ours = timed(select, whole, depth)[0]
            rows[table.name] = {"RFE": theirs, "cmiselect": ours, "ratio": theirs / ours}
        show(f"Seconds at depth {depth}", _with_geometric_mean(pd.DataFrame(rows).T))


def losses(options):
    """Points at fixed depths on the regression tables, for two losses."""
    records = [
        {
            "table": table.name,
            "method": loss,
            "points": ranking_points(split, select(split, max(DEPTHS), loss=loss), "trees"),
        }
        for table in _tables(options)
        if table.regression
        for split in table.splits()
        for loss in ("log_loss", "squared_error")
    ]
    show("Points by loss", _with_means(_by_table(records, "points")), 1)


def estimators(options):
    """Points of "auto" with users' estimators, on the first split of tables of few columns."""
    records = []
    for table in (t for t in _tables(options) if t.scored and t.X.shape[1] <= ESTIMATOR_COLUMNS):
        split = next(table.splits())
        forest = (RandomForestRegressor if split.regression else RandomForestClassifier)()
        models = {"built-in": "auto", "XGBoost": peers.booster(split.regression), "forest": forest}
        for method, model in models.items():
            found = points(split, select(split, "auto", estimator=model))
            records.append({"table": table.name, "method": method, "points": found})
    show("Points by estimator", _with_means(_by_table(records, "points")), 1)


def auto(options):
    """What "auto" scores beside all columns."""
    records = []
    for table in (table for table in _tables(options) if table.scored):
        for split in table.splits():
            kept = select(split, "auto")
            found = points(split, range(split.X.shape[1])), points(split, kept), len(kept)
            for method, value in zip(("all columns", "cmiselect", "kept"), found, strict=True):
                records.append({"table": table.name, "method": method, "value": value})
    show("Points, and columns kept", _with_means(_by_table(records, "value")), 1)


def wrappers(options):
    """The size and time of "auto" beside RFECV and Boruta, on the first split."""
    runs = []
    for table in (t for t in _tables(options) if t.scored and t.X.shape[1] <= MAX_AUTO_COLUMNS):
        split = next(table.splits())
        found, X = {"cmiselect": timed(select, split, "auto")}, peers.encode(split)
        for method, peer in (("RFECV", peers.rfecv), ("Boruta", peers.boruta)):
            found[method] = timed(peer, X, split.y, split.regression)
        for method, (seconds, kept) in found.items():
            run = {"seconds": seconds, "columns": max(len(kept), 1)}
            runs.append({"table": table.name, "method": method, **run})
    show("Columns kept", _with_geometric_mean(_by_table(runs, "columns")), 1)
    show("Seconds", _with_geometric_mean(_by_table(runs, "seconds")))


def sequential(options):
    """Seconds at depth 10 beside SequentialFeatureSelector, on tables of 50 to 100 columns."""
    rows = {}
    for table in _tables(options):
        if table.X.shape[1] in SEQUENTIAL_COLUMNS:
            split = next(table.splits())
            theirs = timed(peers.sequential, peers.encode(split), split.y, split.regression, 10)[0]
            ours = timed(select, split, 10)[0]
            rows[table.name] = {"sequential": theirs, "cmiselect": ours, "ratio": theirs / ours}
    show("Seconds at depth 10", _with_geometric_mean(pd.DataFrame(rows).T))


def _every_depth(split):
    with tempfile.TemporaryDirectory() as folder:
        for depth in range(1, 13):
            select(split, depth, memory=folder)


def depths(options):
    """The cost of selecting at depths 1 to 12 with ``memory=``, as a search does on each fold."""
    rows = {}
    for table in _tables(options):
        split = next(table.splits())
        train = next(KFold(5).split(split.y))[0]
        split.X, split.y = split.X.iloc[train], split.y[train]
        every = best_time(partial(_every_depth, split))
        alone = best_time(partial(select, split, 12))
        rows[table.name] = {"depth 12 alone": alone, "depths 1-12": every, "ratio": every / alone}
    show("Seconds of selection", _with_geometric_mean(pd.DataFrame(rows).T))
