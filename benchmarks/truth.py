"""Benchmarks on laws whose truth is known."""

import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from xgboost import XGBClassifier

from benchmarks import laws
from benchmarks.report import geometric_mean, show
from cmiselect import CMISelector, conditional_mutual_info

DRAWS_PER_CORRELATION = 4
# The tests use seeds from 0, and these are apart from them.
FIRST_SEED = 10_000


def _repeat(function, runs, *args):
    generators = (np.random.default_rng(FIRST_SEED + run) for run in range(runs))
    calls = (delayed(function)(rng, run, *args) for run, rng in enumerate(generators))
    return np.array(Parallel(n_jobs=-1)(calls))


def _plain_recipe(x1, x2, y):
    model = XGBClassifier(max_depth=3, n_estimators=120, learning_rate=0.1)
    folds, losses = StratifiedKFold(5, shuffle=True, random_state=0), []
    for X in (x1[:, None], np.column_stack([x1, x2])):
        probability = cross_val_predict(model, X, y, cv=folds, method="predict_proba")
        losses.append(-np.log(probability[np.arange(len(y)), y]).mean())
    return losses[0] - losses[1]


def _errors(rng, run, law, rows):
    correlation = laws.CORRELATIONS[run % len(laws.CORRELATIONS)]
    x1, x2, y, truth = laws.two_normals(rng, laws.LOG_ODDS[law], correlation, rows)
    return conditional_mutual_info(x2, y, x1).value - truth, _plain_recipe(x1, x2, y) - truth


def _covers(rng, run, rows):
    i = run % len(laws.CORRELATIONS)
    x1, x2, y, _ = laws.two_normals(rng, laws.LOG_ODDS["linear"], laws.CORRELATIONS[i], rows)
    low, high = conditional_mutual_info(x2, y, x1).confidence_interval()
    return low <= laws.REFERENCE_CURVE[i] <= high


def accuracy(options):
    """The error of the estimate beside the plain recipe's, and the coverage of its intervals."""
    rows = {}
    for law in laws.LOG_ODDS:
        for n in (1000, 8000):
            errors = _repeat(_errors, DRAWS_PER_CORRELATION * len(laws.CORRELATIONS), law, n)
            ours, plain = 1000 * np.sqrt((errors**2).mean(axis=0))
            rows[f"{law}, {n:,} rows"] = {"cmiselect": ours, "plain": plain, "ratio": ours / plain}
    rows["geometric mean"] = {"ratio": geometric_mean(pd.DataFrame(rows).loc["ratio"])}
    show("RMS error of the estimate, millinats", rows)
    covered = {
        f"{n:,} rows": {"covered, %": 100 * _repeat(_covers, options.runs, n).mean()}
        for n in (1000, 8000)
    }
    show("Coverage of 95% intervals", covered, digits=1)


def _select(rng, _, law, fixed):
    """Whether a useless column was kept, and the share of true ones, with columns shuffled."""
    sample = law(rng)
    X, order = pd.DataFrame(sample.X), rng.permutation(sample.X.shape[1])
    selector = CMISelector(sample.n_true if fixed else "auto")
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        kept = order[selector.fit(X.iloc[:, order], sample.y, **sample.fit_params).selected_]
    found = np.sum(kept < sample.n_true) / sample.n_true if sample.n_true else np.nan
    return np.any(kept >= sample.n_true), found


def _rates(law, runs, fixed=False):
    false, found = 100 * _repeat(_select, runs, law, fixed).mean(axis=0)
    return {"runs with a useless column, %": false, "true columns found, %": found}


def stopping(options):
    """How often "auto" keeps a useless column, and how many true ones it finds."""
    rows = {law.__name__: _rates(law, options.runs) for law in laws.STOPPING_LAWS}
    show(f'"auto" at alpha=0.05, {options.runs} runs a law', rows, digits=1)


def pairs(options):
    """Columns that matter only together, among 2,048: by "auto", and in the top k."""
    rows = {}
    for law in laws.PAIR_LAWS:
        fixed = law in (laws.ring_or_xor, laws.ring_or_xor_or_sum)
        rows[f"{law.__name__}, {'top k' if fixed else 'auto'}"] = _rates(law, options.runs, fixed)
    show(f"Pairs, {options.runs} runs a law", rows, digits=1)
