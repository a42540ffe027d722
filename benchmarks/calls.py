"""The time of every public call, on a tiny table and a large one."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import TimeSeriesSplit

import cmiselect as cs
from benchmarks.label_laws import survival
from benchmarks.report import best_time, show

SHAPES = [(200, 10), (100_000, 50)]


def _calls(rows, columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    y = X[:, :3].sum(axis=1) + rng.normal(size=rows) > 0
    frame = pd.DataFrame(X).add_prefix("x")
    text = frame.assign(
        **{name: frame[name].round().map("level {}".format) for name in frame.columns[::5]}
    )
    tables = {"NumPy": X, "pandas": frame, "polars": pl.from_pandas(frame), "a fifth text": text}
    for name, table in tables.items():
        for label, model in (
            ("CMISelector(3)", cs.CMISelector(3)),
            ("InfoGainSplitter()", cs.InfoGainSplitter()),
        ):
            yield f"{label}.fit, {name}", lambda m=model, t=table: m.fit(t, y)
            yield f"{label}.transform, {name}", lambda m=model, t=table: m.transform(t)
    yield "CMISelector().fit", lambda: cs.CMISelector().fit(X, y)
    for estimator in ("linear", LogisticRegression(), HistGradientBoostingClassifier()):
        yield (
            f"CMISelector(3, estimator={estimator!r}).fit",
            lambda e=estimator: cs.CMISelector(3, estimator=e).fit(X, y),
        )
    yield "conditional_mutual_info", lambda: cs.conditional_mutual_info(X[:, 0], y, X[:, 1:4])
    yield "compare_with_auc, depth 3", lambda: cs.compare_with_auc(X, y, max_features=3)
    selector = cs.CMISelector(3).fit(X, y)
    yield "explain_selection", lambda: cs.explain_selection(selector, X, y)
    amount = X[:, :3].sum(axis=1) + rng.normal(size=rows)
    labels = {
        "continuous": amount,
        "counts": rng.poisson(np.exp(amount / 3)),
        "survival": survival(rng.random(rows) < 0.6, np.exp(amount)),
        "three outputs": np.column_stack([amount, y, X[:, 3] + rng.normal(size=rows)]),
    }
    for name, label in labels.items():
        yield f"CMISelector(3).fit, {name}", lambda label=label: cs.CMISelector(3).fit(X, label)
    yield (
        "CMISelector(3, loss='squared_error').fit",
        lambda: cs.CMISelector(3, loss="squared_error").fit(X, amount),
    )
    yield (
        "CMISelector(3, cv=TimeSeriesSplit()).fit",
        lambda: cs.CMISelector(3, cv=TimeSeriesSplit()).fit(X, amount),
    )
    yield "marginal_auc", lambda: cs.marginal_auc(X, y)
    yield "information_gain", lambda: cs.information_gain(X, y)
    yield "gain_curve", lambda: cs.gain_curve(X[:, 0], y)
    yield "entropy", lambda: cs.entropy(y)


def calls(options):
    """Milliseconds for each call, and for importing the package."""
    times = {
        f"{rows:,} x {columns}": {
            name: 1000 * best_time(call, 3 if rows < 1000 else 1)
            for name, call in _calls(rows, columns)
        }
        for rows, columns in SHAPES
    }
    show("Milliseconds per call", pd.DataFrame(times), digits=1)
    imports = {
        module: {
            "seconds": best_time(
                lambda m=module: subprocess.run([sys.executable, "-c", f"import {m}"], check=True)
            )
        }
        for module in ("sklearn.feature_selection, xgboost", "cmiselect")
    }
    show("Import", imports)
