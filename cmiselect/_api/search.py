"""Run the search that a selector's parameters describe."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tqdm.auto import tqdm

from cmiselect._core.data.problem import Columns
from cmiselect._core.runtime.threads import thread_pool
from cmiselect._core.search.greedy import Search
from cmiselect._core.search.path import Path, Rules
from cmiselect._input import parameters
from cmiselect._input.memory import open_checkpoints
from cmiselect._input.problem import prepare
from cmiselect._input.table import Table


def search_table(
    selector: Any, table: Table, X: Any, y: Any, groups: Any, sample_weight: Any
) -> tuple[Path, str]:
    """Run a selector's search on a table that has been read. Returns the path and the task."""
    parameters.check_n_jobs(selector.n_jobs)
    rules, depth = _read_rules(selector, table.names)
    with thread_pool(selector.n_jobs):
        job = prepare(
            table.matrix,
            X,
            y,
            groups=groups,
            sample_weight=sample_weight,
            estimator=selector.estimator,
            cv=selector.cv,
            task=selector.task,
            random_state=selector.random_state,
        )
        checkpoints = open_checkpoints(selector.memory, job.problem, job.model, rules)
        paths = Search(job.problem, job.model, rules, checkpoints).run(depth)
        *_, path = _with_progress(paths, depth, table.names) if selector.verbose else paths
    stop = path.stop or f"Reached the depth of {depth}."
    if depth is not None and len(path.rows) > depth:
        stop += " The last feature entered as one of a pair, and needs its partner."
    return replace(path, rows=path.rows[:depth], stop=stop), job.task


def _with_progress(paths: Iterator[Path], depth: int | None, names: list[str]) -> Iterator[Path]:
    with tqdm(total=depth, desc="Selecting", unit=" features") as bar:
        for path in paths:
            if rows := path.rows[:depth]:
                bar.n, name = len(rows), feature_name(rows[-1].feature, names)
                bar.set_postfix_str(f"{name} {rows[-1].gain:+.4f} nats")
            yield path


def _read_rules(selector: Any, names: list[str]) -> tuple[Rules, int | None]:
    parameters.check_option("search", selector.search, ("screened", "exhaustive"))
    parameters.check_probability("alpha", selector.alpha)
    parameters.check_amount("tol", selector.tol, optional=True)
    features = parameters.read_features(selector.feature_groups, names)
    owner = {j: feature for feature in features for j in feature}
    forced = parameters.column_positions(selector.include, names, "include")
    include = list(dict.fromkeys(owner[j] for j in forced))
    depth = parameters.read_depth(selector.n_features_to_select, len(features))
    if depth is not None and depth < len(include):
        raise ValueError(
            f"include has {len(include)} features, but n_features_to_select allows {depth}."
        )
    if depth is not None and depth > len(features):
        warnings.warn(
            f"n_features_to_select={depth} is greater than the {len(features)} feature(s) "
            "in X. All of them will be kept.",
            stacklevel=4,
        )
        depth = len(features)
    stops = depth is None
    tol = float(selector.tol or 0) if stops else 0.0
    exhaustive = selector.search == "exhaustive"
    return Rules(features, include, exhaustive, stops, selector.alpha, tol), depth


def feature_name(feature: Columns | None, names: list[str]) -> str | None:
    """A column's name, or the names of a group's columns."""
    return None if feature is None else " + ".join(names[j] for j in feature)
