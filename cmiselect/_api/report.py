"""The report on a selection: why each feature was kept or dropped, and what could replace it."""

import warnings
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted
from tqdm.auto import tqdm

from cmiselect._api import page
from cmiselect._api.search import feature_name, read_arguments, read_features, search_part
from cmiselect._api.selector import CMISelector
from cmiselect._core.data.matrix import Array
from cmiselect._core.data.sample import Columns
from cmiselect._core.explain.features import Explanation, explain
from cmiselect._core.explain.leaks import find_leaks
from cmiselect._core.proposals.survey import Survey
from cmiselect._core.runtime.cluster import mapper
from cmiselect._core.runtime.threads import thread_pool
from cmiselect._core.search.forward import Forward
from cmiselect._input import parameters
from cmiselect._input.names import check_columns
from cmiselect._input.problem import Rows, make_problem, read_rows

# A feature is not called unrelated, whatever the test says, if it gains this many nats over all
# rows and this many standard errors.
PREDICTS_NATS, PREDICTS_ERRORS = 30, 3
# The progress bar moves after this many resamples.
RESAMPLE_BATCH = 8


@dataclass(frozen=True, eq=False, repr=False)
class SelectionReport:
    """The result of `explain_selection`. Print it for a page that a colleague can read.

    Attributes
    ----------
    features : dict of ndarray
        One row per feature, ready for ``pandas.DataFrame``: ``feature``, ``kept`` and the
        ``reason``; ``gain`` in nats and ``pvalue``, given the other kept features; ``gain_alone``
        and the false-discovery ``qvalue_alone``, given only the selector's ``include``;
        ``explained_by``, the kept features that make it redundant; and the ``frequency`` with
        which it is picked over resamples, or NaN without any.
    substitutes : dict of ndarray
        One row per kept ``feature`` and dropped ``substitute`` that can take its place, with the
        ``gain_lost`` in nats and ``gain_lost_se``.
    leaks : list of str
        The features that all but determine the label.
    n_samples : int
        The number of rows that the report rests on.
    """

    features: dict[str, Array]
    substitutes: dict[str, Array]
    leaks: list[str]
    n_samples: int

    def __repr__(self) -> str:
        return page.write(self.features, self.substitutes, self.leaks, self.n_samples)


def explain_selection(
    selector: CMISelector,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    sample_weight: Any = None,
    n_resamples: int = 0,
) -> SelectionReport:
    """Say why each feature was kept or dropped, and which dropped ones could replace a kept one.

    Parameters
    ----------
    selector : CMISelector
        A fitted selector. Its model, folds, ``alpha`` and ``n_jobs`` are used.
    X : dataframe, array-like or sparse matrix of shape (n_samples, n_features)
        The columns, as in ``fit``. New rows give figures that the selection does not flatter.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The label.
    groups : array-like of shape (n_samples,), default=None
        Marks rows that are not independent.
    sample_weight : array-like of shape (n_samples,), default=None
        Relative weights.
    n_resamples : int, default=0
        How often to select again on a random half of the rows, with groups and stretches of time
        kept whole. A progress bar shows on a terminal, or if the selector is ``verbose``.

    Returns
    -------
    report : SelectionReport
        The ``features`` and ``substitutes`` tables.

    Examples
    --------
    Column 1 nearly repeats column 0, and column 2 is noise:

    >>> import numpy as np
    >>> from cmiselect import CMISelector, explain_selection
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(1000, 3))
    >>> X[:, 1] = X[:, 0] + 0.3 * X[:, 1]
    >>> y = X[:, 0] + rng.normal(size=1000)
    >>> report = explain_selection(CMISelector().fit(X, y), X, y)
    >>> report.features["reason"].tolist()
    ['adds information', 'redundant', 'unrelated']
    >>> report.substitutes["substitute"].tolist()
    ['x1']
    """
    if not isinstance(selector, CMISelector):
        raise ValueError(f"selector must be a fitted CMISelector; got {selector!r}.")
    check_is_fitted(selector)
    parameters.check_integer("n_resamples", n_resamples, 0)
    data = read_arguments(selector, X, y, groups, sample_weight)
    check_columns(selector, data.X, reset=False)
    features, include = read_features(selector, data.table.names)
    kept = list(features.of(selector.selected_.tolist()))
    with thread_pool(selector.n_jobs):
        rows = read_rows(data, selector.cv, parameters.draw_seed(selector.random_state))
        problem = make_problem(rows, selector.estimator, selector.loss)
        forward = Forward(problem, features, include, False, partial(Survey.of, problem))
        found = explain(forward, kept, selector.alpha)
        events = [own.event for own in rows.targets if own.event is not None]
        leaks = find_leaks(forward, found.gain_alone, [own.y for own in rows.targets], events)
        frequency = _frequency(selector, rows, features.members, n_resamples)
    names = np.array([feature_name(f, data.table.names) for f in features.members], dtype=object)
    reasons = _reasons(forward, found, set(kept), selector.alpha)
    explained_by = np.empty(len(names), object)
    for i, reason in enumerate(reasons):
        explained_by[i] = names[
            found.depends_on[i] * (reason in (page.REDUNDANT, page.COPY))
        ].tolist()
    table = {
        "feature": names,
        "kept": np.isin(np.arange(len(names)), features.owner[selector.selected_]),
        "reason": np.array(reasons, dtype=object),
        "gain": found.gain,
        "pvalue": found.pvalue,
        "gain_alone": found.gain_alone,
        "qvalue_alone": found.qvalue_alone,
        "explained_by": explained_by,
        "frequency": frequency,
    }
    substitutes = {
        "feature": names[[own.kept for own in found.substitutes]],
        "substitute": names[[own.dropped for own in found.substitutes]],
        "gain_lost": np.array([own.lost.value for own in found.substitutes]),
        "gain_lost_se": np.array([own.lost.se for own in found.substitutes]),
    }
    return SelectionReport(table, substitutes, names[leaks].tolist(), rows.n_used)


def _reasons(forward: Forward, found: Explanation, kept: set[Columns], alpha: float) -> list[str]:
    features, survey = forward.features.members, forward.survey
    unspent, reasons = survey.unspent(tuple(j for feature in kept for j in feature)), []
    for i, feature in enumerate(features):
        columns = list(feature)
        if feature in kept:
            proved = page.ADDS if found.pvalue[i] <= alpha else page.UNPROVED
            reasons.append(page.INCLUDED if feature in forward.include else proved)
        elif not survey.varies[columns].any():
            reasons.append(page.CONSTANT)
        elif not unspent[columns].any():
            reasons.append(page.COPY)
        elif found.pvalue[i] * (len(features) - len(kept)) <= alpha:
            reasons.append(page.MISSED)
        elif found.qvalue_alone[i] > alpha:
            least = PREDICTS_NATS / forward.problem.sample.folds.n_scored
            predicts = found.gain_alone[i] > max(least, PREDICTS_ERRORS * found.se_alone[i])
            reasons.append(page.UNSURE if predicts else page.UNRELATED)
        else:
            reasons.append(page.REDUNDANT if found.depends_on[i] else page.WEAK)
    return reasons


def _frequency(selector: CMISelector, rows: Rows, features: list[Columns], count: int) -> Array:
    """How often each feature is picked on half of the rows, as in stability selection."""
    if not count:
        return np.full(len(features), np.nan)
    run, picks = mapper((selector, rows)), []
    hidden = False if selector.verbose else None
    with (
        tqdm(total=count, desc="Resampling", disable=hidden) as bar,
        warnings.catch_warnings(action="ignore"),
    ):
        for first in range(0, count, RESAMPLE_BATCH):
            numbers = range(first, min(first + RESAMPLE_BATCH, count))
            picks += run(_resample, [(number,) for number in numbers])
            bar.update(len(numbers))
    return np.array([sum(feature in own for own in picks) for feature in features]) / count


def _resample(shared: tuple[CMISelector, Rows], number: int) -> set[Columns]:
    selector, rows = shared
    sample = rows.sample
    rng = np.random.default_rng([sample.seed, number, 1])
    half = sample.dependence.halve(rows.targets[0].strata, rng)
    if not parameters.is_integer(selector.cv):  # a splitter may refuse so few rows or groups
        place, folds = rows.targets[0].rows, sample.folds
        splits = [(place[a], place[b]) for a, b in zip(folds.train, folds.test, strict=True)]
        selector = clone(selector).set_params(cv=splits)
    return set(search_part(selector, rows, half))
