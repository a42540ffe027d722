"""Benchmarks on laws whose truth is known."""

import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from xgboost import XGBClassifier

from benchmarks import label_laws, laws, textbook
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


def _covers_a_small_gain(rng, _, slope):
    given, x, error = rng.normal(size=(3, 2000))
    low, high = conditional_mutual_info(x, given + slope * x + error, given).confidence_interval()
    return low <= np.log1p(slope**2) / 2 <= high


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
    for name, slope in (("0.005", 0.1), ("0.04", 0.29)):
        rate = _repeat(_covers_a_small_gain, options.runs, slope).mean()
        covered[f"continuous label, {name} nats"] = {"covered, %": 100 * rate}
    show("Coverage of 95% intervals", covered, digits=1)


def select_on_law(rng, _, law, depth):
    """Whether a useless column was kept, and the share of true ones, with columns shuffled."""
    sample = law(rng)
    X, order = pd.DataFrame(sample.X), rng.permutation(sample.X.shape[1])
    selector = CMISelector(depth or sample.n_true, **sample.parameters)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        kept = order[selector.fit(X.iloc[:, order], sample.y, **sample.fit_params).selected_]
    given = len(sample.parameters.get("include", []))
    found = (np.sum(kept < sample.n_true) - given) / (sample.n_true - given or np.nan)
    return np.any(kept >= sample.n_true), found


def _rates(law, runs, depth):
    false, found = 100 * _repeat(select_on_law, runs, law, depth).mean(axis=0)
    return {"runs with a useless column, %": false, "true columns found, %": found}


def _show_rates(title, chosen, options, depth, also=lambda law: {}):
    rows = {law.__name__: _rates(law, options.runs, depth) | also(law) for law in chosen}
    show(f'{title}: "{depth}" at alpha=0.05, {options.runs} runs a law', rows, digits=1)


def stopping(options):
    """How often "significant" keeps a useless column, and how many true ones it finds."""
    _show_rates("Independent rows", laws.STOPPING_LAWS, options, "significant")


def default(options):
    """The same for "auto", on pure noise and where a few columns are the whole truth."""
    _show_rates("The default", laws.STOPPING_LAWS, options, "auto")


def families(options):
    """The same for "significant" on each family of labels."""
    _show_rates("Families of labels", label_laws.LABEL_LAWS, options, "significant")


def _textbook(rng, _, law):
    sample = law(rng)
    return textbook.pvalue(sample) * sample.X.shape[1] <= 0.05


def dependent(options):
    """The same on series, panels, strata and confounding, beside the textbook's regression."""

    def power(law):
        return {
            "first column, by the textbook, %": 100 * _repeat(_textbook, options.runs, law).mean()
        }

    _show_rates("Dependent rows", label_laws.DEPENDENT_LAWS, options, "significant", power)


def pairs(options):
    """Columns that matter only together, among 2,048: by "auto", and in the top k."""
    rows = {}
    for law in laws.PAIR_LAWS:
        depth = None if law in (laws.ring_or_xor, laws.ring_or_xor_or_sum) else "auto"
        rows[f"{law.__name__}, {depth or 'top k'}"] = _rates(law, options.runs, depth)
    show(f"Pairs, {options.runs} runs a law", rows, digits=1)
