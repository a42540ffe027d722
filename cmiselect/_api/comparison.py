"""Selection by conditional mutual information beside screening by marginal AUC."""

import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics import get_scorer
from sklearn.model_selection import PredefinedSplit

from cmiselect._api.holdout import DEFAULT_SCORES, Holdout
from cmiselect._api.scores import auc_of
from cmiselect._api.search import read_arguments, search, search_part
from cmiselect._api.selector import CMISelector
from cmiselect._core.data.dependence import Serial
from cmiselect._core.data.features import flatten
from cmiselect._core.data.matrix import Array
from cmiselect._core.data.sample import Columns
from cmiselect._core.runtime.threads import thread_map, thread_pool
from cmiselect._core.search.path import Pick
from cmiselect._input import parameters
from cmiselect._input.estimator import read_estimator, task_of
from cmiselect._input.problem import Data, Rows, read_rows
from cmiselect._input.target import is_survival


@dataclass(frozen=True, eq=False, repr=False)
class AUCComparison:
    """The result of `compare_with_auc`. Print it for a summary.

    Attributes
    ----------
    features : dict of ndarray
        One row per column, ready for ``pandas.DataFrame``: ``feature``, ``auc``, ``auc_rank``,
        ``cmi_step`` and ``cmi_gain`` (NaN if it was not picked), and ``auc_frequency`` and
        ``cmi_frequency``, the shares of outer folds in which each method picked it.
    curve : dict of ndarray
        One row per ``depth``: the held-out ``cmi_score`` and ``auc_score``, their
        ``difference``, and the standard errors over folds ``cmi_se``, ``auc_se`` and
        ``difference_se``.
    overlap : list of str
        The columns that both methods pick at the greatest depth.
    scoring : str
        The name of the score.
    """

    features: dict[str, Array]
    curve: dict[str, Array]
    overlap: list[str]
    scoring: str

    def __repr__(self) -> str:
        features, curve, depth = self.features, self.curve, len(self.curve["depth"])
        picked = ~np.isnan(features["cmi_step"])
        shown = np.flatnonzero(picked | (features["auc_rank"] <= depth))
        width = max(len("feature"), *(len(name) for name in features["feature"][shown]))
        lines = [
            f"CMI and marginal AUC share {len(self.overlap)} of their first {depth} features.",
            "",
            f"{'feature':{width}}    AUC  AUC rank  CMI step  gain, nats  folds: AUC   CMI",
        ]
        for j in sorted(shown, key=features["auc_rank"].__getitem__):
            row = {key: values[j] for key, values in features.items()}
            cmi = (
                f"{row['cmi_step']:8.0f}  {row['cmi_gain']:10.4f}"
                if picked[j]
                else f"{'-':>8}  {'-':>10}"
            )
            lines.append(
                f"{row['feature']:{width}}  {row['auc']:.3f}  {row['auc_rank']:8d}  {cmi}  "
                f"{row['auc_frequency']:10.0%}  {row['cmi_frequency']:4.0%}"
            )
        lines += ["", f"Held-out {self.scoring}, with standard errors:"]
        lines.append(f"depth  {'CMI':>18}  {'AUC':>18}  {'difference':>18}")
        keys = [("cmi_score", "cmi_se"), ("auc_score", "auc_se"), ("difference", "difference_se")]
        for i in range(depth):
            cells = (f"{curve[value][i]:.4f} ({curve[se][i]:.4f})".rjust(18) for value, se in keys)
            lines.append(f"{i + 1:5d}  " + "  ".join(cells))
        return "\n".join(lines)


def compare_with_auc(
    X: Any,
    y: Any,
    *,
    max_features: int = 10,
    selector: CMISelector | None = None,
    final_estimator: Any = None,
    scoring: Any = None,
    loss: str = "log_loss",
    cv: Any = 5,
    groups: Any = None,
    sample_weight: Any = None,
    task: str = "auto",
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> AUCComparison:
    """Compare selection by `CMISelector` with screening by `marginal_auc`.

    Both selections are made again inside each outer fold, so the scores are honest: on noise
    they show no skill.

    Parameters
    ----------
    X : dataframe, array-like or sparse matrix of shape (n_samples, n_features)
        The candidate columns.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The label, as in `CMISelector`.
    max_features : int, default=10
        The greatest depth to compare.
    selector : CMISelector, default=None
        A selector whose other settings to use.
    final_estimator : estimator, default=None
        The model that is fitted on each selection; by default, shallow boosted trees. It gets
        numbers and one-hot categories, and the sorted classes as 0, 1, ...
    scoring : str or callable, default=None
        A scikit-learn scorer. The default is ROC AUC for classes, R² for a regression, and
        Harrell's concordance for a survival label, averaged over the outputs.
    loss : {"log_loss", "squared_error", "poisson"}, default="log_loss"
        The selector's loss. With "log_loss" and the default model and score, R² is that of the
        label's normal scores.
    cv : int, splitter or iterable of splits, default=5
        The outer folds.
    groups : array-like of shape (n_samples,), default=None
        Marks rows that are not independent, for the outer and the inner folds.
    sample_weight : array-like of shape (n_samples,), default=None
        Relative weights, for selecting, fitting and scoring.
    task : {"auto", "classification", "regression"}, default="auto"
        The kind of label.
    n_jobs : int, default=None
        The number of threads. None uses as many as the process is allowed.
    random_state : int, RandomState or None, default=0
        Seeds the outer folds, and the default selector.

    Returns
    -------
    comparison : AUCComparison
        The ``features`` and ``curve`` tables, and the ``overlap``.

    Examples
    --------
    AUC takes a column and its near-copy. CMI takes that column and a weaker, new one:

    >>> import numpy as np
    >>> from cmiselect import compare_with_auc
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(1000, 5))
    >>> X[:, 1] = X[:, 0] + 0.4 * X[:, 1]
    >>> y = 2 * X[:, 0] + X[:, 2] + rng.normal(size=1000) > 0
    >>> result = compare_with_auc(X, y, max_features=2)
    >>> result.overlap
    ['x0']
    >>> bool(result.curve["difference"][-1] > 0)
    True
    """
    parameters.check_integer("max_features", max_features, 1)
    parameters.check_n_jobs(n_jobs)
    seed = parameters.draw_seed(random_state)
    if selector is not None and not isinstance(selector, CMISelector):
        raise ValueError(f"selector must be None or a CMISelector; got {selector!r}.")
    selector = CMISelector(random_state=seed) if selector is None else clone(selector)
    if np.iterable(selector.cv) or isinstance(selector.cv, PredefinedSplit):
        raise ValueError("The selector is fitted on parts of X, so its cv cannot be fixed splits.")
    task = task_of(selector.estimator, selector.task if task == "auto" else task)
    if final_estimator is not None and not is_survival(y):
        task = task_of(final_estimator, task, "final_estimator")
    selector.set_params(
        task=task,
        loss=selector.loss if loss == "log_loss" else loss,
        n_jobs=n_jobs or selector.n_jobs,
    )
    data = read_arguments(selector, X, y, groups, sample_weight, cv)
    names = data.table.names
    candidates = parameters.read_features(selector.feature_groups, names)
    depth = min(max_features, len(candidates))
    selector.set_params(n_features_to_select=depth)
    scorer = None if scoring is None else get_scorer(scoring)

    with thread_pool(selector.n_jobs):
        outer = read_rows(data, cv, seed)
        if sample_weight is None and outer.n_used == len(outer.place):
            outer = _unweighted(outer)  # a row that was copied then counts once
        final = None
        if final_estimator is not None:
            final = read_estimator(final_estimator, outer.sample, names, data.X, outer.targets[0])
        holdout = Holdout(outer.sample, outer.targets, selector.loss, final, scorer)
        with warnings.catch_warnings():  # fits on threads may leave their filters behind
            by_fold = thread_map(
                partial(_rank_both, selector, outer, candidates), outer.sample.folds.train
            )
        curve = _curve(holdout, by_fold, depth)
        in_time_order = isinstance(outer.sample.dependence, Serial)
        whole = outer.part(np.ones(outer.sample.n_rows, bool)) if in_time_order else data
        auc, picks = _auc(data), search(selector, whole).picks
    features = _features(names, auc, picks, by_fold)
    both = set(flatten(_by_auc(auc, candidates, depth))) & set(flatten(p.feature for p in picks))
    default = " and ".join(dict.fromkeys(DEFAULT_SCORES[target.task] for target in data.targets))
    name = default if scoring is None else scoring if isinstance(scoring, str) else "score"
    return AUCComparison(features, curve, [names[j] for j in sorted(both)], name)


Rankings = dict[str, list[Columns]]


def _unweighted(rows: Rows) -> Rows:
    weight = np.ones(rows.sample.n_rows)
    sample = replace(rows.sample, folds=replace(rows.sample.folds, weight=weight))
    return replace(rows, sample=sample, targets=[replace(t, weight=weight) for t in rows.targets])


def _rank_both(
    selector: CMISelector, outer: Rows, candidates: list[Columns], train: Array
) -> Rankings:
    """Each method's features, best first, from the training rows of one outer fold."""
    picks = search_part(selector, outer, train)
    return {"cmi": picks, "auc": _by_auc(_auc(outer.part(train)), candidates, len(picks))}


def _auc(data: Data) -> Array:
    """Each column's marginal AUC, averaged over the outputs."""
    scores = []
    for target in data.targets:
        if target.grade is not None:
            target = replace(target, y=target.grade[target.y], classes=None)
        elif target.classes is not None:  # a fold may lack some classes
            seen, codes = np.unique(target.y, return_inverse=True)
            target = replace(target, y=codes, classes=target.classes[seen])
        scores.append(auc_of(data.table.matrix, target))
    return np.mean(scores, axis=0)


def _by_auc(auc: Array, candidates: list[Columns], depth: int) -> list[Columns]:
    """The best features by AUC. A group ranks as its best column."""
    return sorted(candidates, key=lambda feature: -max(auc[j] for j in feature))[:depth]


def _curve(holdout: Holdout, by_fold: list[Rankings], depth: int) -> dict[str, Array]:
    jobs = [
        (fold, tuple(sorted(flatten(rankings[method][: k + 1]))))
        for method in ("cmi", "auc")
        for k in range(depth)
        for fold, rankings in enumerate(by_fold)
    ]
    distinct = list(dict.fromkeys(jobs))
    found = dict(zip(distinct, thread_map(lambda job: holdout.score(*job), distinct), strict=True))
    scores = np.reshape([found[job] for job in jobs], (2, depth, len(by_fold)))
    cmi, auc = scores[..., ~np.isnan(scores).any(axis=(0, 1))]
    if cmi.size == 0:
        raise ValueError(
            "No fold of cv could be scored: each needs test rows with different labels."
        )

    def se(values: Array) -> Array:
        folds = values.shape[1]
        return values.std(axis=1) / (np.sqrt(folds - 1) if folds > 1 else np.nan)

    return {
        "depth": np.arange(1, depth + 1),
        "cmi_score": cmi.mean(axis=1),
        "cmi_se": se(cmi),
        "auc_score": auc.mean(axis=1),
        "auc_se": se(auc),
        "difference": (cmi - auc).mean(axis=1),
        "difference_se": se(cmi - auc),
    }


def _features(
    names: list[str], auc: Array, rows: tuple[Pick, ...], by_fold: list[Rankings]
) -> dict[str, Array]:
    step, gain = np.full((2, len(names)), np.nan)
    for i, row in enumerate(rows):
        step[list(row.feature)], gain[list(row.feature)] = i + 1, row.gain
    table = {
        "feature": np.array(names, dtype=object),
        "auc": auc,
        "auc_rank": np.argsort(np.argsort(-auc, kind="stable")) + 1,
        "cmi_step": step,
        "cmi_gain": gain,
    }
    for method in ("auc", "cmi"):
        picks = [j for rankings in by_fold for j in flatten(rankings[method])]
        table[f"{method}_frequency"] = np.bincount(picks, minlength=len(names)) / len(by_fold)
    return table
