"""Run the search that a selector's parameters describe."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import TimeSeriesSplit
from tqdm.auto import tqdm

from cmiselect._core.data.features import Features, flatten
from cmiselect._core.data.matrix import Array
from cmiselect._core.data.sample import Columns
from cmiselect._core.proposals.survey import Survey
from cmiselect._core.runtime.threads import thread_pool
from cmiselect._core.search.forward import Forward
from cmiselect._core.search.path import Path, Pick
from cmiselect._core.search.stopping import FixedDepth, Rule, Significant, Stop
from cmiselect._core.search.sufficient import Sufficient
from cmiselect._core.search.walk import Walk
from cmiselect._input import parameters
from cmiselect._input.label import n_margins
from cmiselect._input.lazy.reading import load
from cmiselect._input.memory import open_checkpoints
from cmiselect._input.order import warn_of_order
from cmiselect._input.problem import Data, Rows, make_problem, read_data, read_rows
from cmiselect._input.table import read_table

RULES = {"auto": Sufficient, "significant": Significant}
# Below both of these, the built-in model's jobs are so short that threads only slow them down.
LIGHT_MARGINS, LIGHT_CELLS = 3000, 500_000


class Found(NamedTuple):
    """The result of a search, in the user's terms."""

    picks: tuple[Pick, ...]
    ranking: Array
    remaining_gain: float
    reason: str
    n_used: int


def read_arguments(
    selector: Any, X: Any, y: Any, groups: Any, sample_weight: Any, outer_cv: Any = None
) -> Data:
    """Read the arguments of a selector's fit."""
    ordered = any(isinstance(cv, TimeSeriesSplit) for cv in (selector.cv, outer_cv))
    loaded = load(X, y, groups, sample_weight, selector.random_state, ordered=ordered)
    table = read_table(loaded.X, selector.categorical_features)
    return read_data(
        loaded, table, estimator=selector.estimator, loss=selector.loss, task=selector.task
    )


def search(selector: Any, data: Data, show: bool = False) -> Found:
    """Run a selector's search on data that has been read."""
    parameters.check_n_jobs(selector.n_jobs)
    parameters.check_option("search", selector.search, ("screened", "exhaustive"))
    names, exhaustive = data.table.names, selector.search == "exhaustive"
    features, include = read_features(selector, names)
    rule = _read_rule(selector, len(features.members), len(include))
    depth = rule.depth if isinstance(rule, FixedDepth) else None
    n_jobs = 1 if _is_light(selector.estimator, data) else selector.n_jobs
    with thread_pool(n_jobs), _progress(show, depth, names) as watch:
        rows = read_rows(data, selector.cv, parameters.draw_seed(selector.random_state))
        problem = make_problem(rows, selector.estimator, selector.loss)
        settings = (features.members, include, exhaustive, None if depth else rule)
        saved = open_checkpoints(selector.memory, problem, settings)
        surveyor = partial(saved.get, "survey", partial(Survey.of, problem))
        walk = Walk(Forward(problem, features, include, exhaustive, surveyor), saved, watch)
        stop = rule.run(walk)
        path = walk.forward.settled(stop.path)
        picks = path.picks[: stop.depth]
        scores = walk.forward.shortlist(path).scores.with_products
        is_left = np.isfinite(scores).any() or len(picks) < len(path.picks)
        remaining = max(walk.shortfall(path, stop.depth), 0.0) if is_left else 0.0
        warn_of_order(problem, path.fit, flatten(path.features), stacklevel=4)
    return Found(picks, _ranking(path, scores), remaining, _reason(stop, names), rows.n_used)


def search_part(selector: Any, rows: Rows, mask: Array) -> list[Columns]:
    """The features that a selector picks on some of a sample's rows."""
    selector, clusters = clone(selector).set_params(memory=None), rows.sample.dependence.clusters
    if rows.data.groups is not None and clusters is not None and parameters.is_integer(selector.cv):
        selector.set_params(cv=int(np.clip(len(np.unique(clusters[mask])), 2, selector.cv)))
    return [pick.feature for pick in search(selector, rows.part(mask)).picks]


def read_features(selector: Any, names: list[str]) -> tuple[Features, list[Columns]]:
    """All the features, and those that are always kept."""
    features = Features(parameters.read_features(selector.feature_groups, names))
    return features, list(
        features.of(parameters.column_positions(selector.include, names, "include"))
    )


def feature_name(feature: Columns | None, names: list[str]) -> str | None:
    """A column's name, or the names of a group's columns."""
    return None if feature is None else " + ".join(names[j] for j in feature)


def _is_light(estimator: Any, data: Data) -> bool:
    n_rows, n_columns = len(data.targets[0].rows), data.table.matrix.n_columns
    few = n_rows * sum(map(n_margins, data.targets)) < LIGHT_MARGINS
    return isinstance(estimator, str) and few and n_rows * n_columns < LIGHT_CELLS


def _read_rule(selector: Any, n_features: int, n_included: int) -> Rule:
    parameters.check_probability("alpha", selector.alpha)
    parameters.check_amount("tol", selector.tol, optional=True)
    wanted = selector.n_features_to_select
    if isinstance(wanted, str) and wanted in RULES:
        return RULES[wanted](float(selector.alpha), float(selector.tol or 0))
    depth = parameters.read_depth(wanted, n_features)
    if depth < n_included:
        raise ValueError(
            f"include has {n_included} features, but n_features_to_select allows {depth}."
        )
    if depth > n_features:
        warnings.warn(
            f"n_features_to_select={depth} is greater than the {n_features} feature(s) "
            "in X. All of them will be kept.",
            stacklevel=4,
        )
    return FixedDepth(min(depth, n_features))


@contextmanager
def _progress(show: bool, depth: int | None, names: list[str]) -> Iterator[Callable[[Path], None]]:
    if not show:
        yield lambda path: None
        return
    with tqdm(total=depth, desc="Selecting", unit=" features") as bar:

        def watch(path: Path) -> None:
            if picks := path.picks[:depth]:
                bar.n, name = len(picks), feature_name(picks[-1].feature, names)
                bar.set_postfix_str(f"{name} {picks[-1].gain:+.4f} nats")

        yield watch


def _ranking(path: Path, scores: Array) -> Array:
    picked = flatten(path.features)
    rest = np.argsort(-scores, kind="stable")
    return np.argsort([*picked, *rest[~np.isin(rest, picked)]]) + 1


def _reason(stop: Stop, names: list[str]) -> str:
    gone = (feature for feature in stop.dropped if feature not in stop.path.features)
    dropped = ", ".join(str(feature_name(feature, names)) for feature in gone)
    backward = dropped and f"The backward pass dropped {dropped}, which the others made redundant."
    return " ".join(filter(None, [stop.reason, backward, stop.path.note]))
