"""The splitter beside optbinning and scikit-learn's entropy tree, which take one column a time."""

import numpy as np
import pandas as pd
from optbinning import OptimalBinning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from benchmarks.report import best_time, show, time_and_memory, timed
from benchmarks.tables import load_tables
from cmiselect import InfoGainSplitter

# optbinning takes minutes on thousands of columns, so it gets about this many of them.
OPTBINNING_COLUMNS = 200
# Tables up to this wide are scored on all their columns.
WIDE = 500
# Tables up to this long get twelve splits, others up to that wide get six, and the rest two.
SHORT, NARROW = 1000, 40


def our_evidence(X, y, X_test, **parameters):
    splitter = InfoGainSplitter(encode="woe", **parameters).fit(X, y)
    return splitter.transform(X), splitter.transform(X_test)


def optbinning_evidence(X, y, X_test):
    """Optbinning's defaults, except that gaps get their own weight of evidence, as ours do."""
    train, test = [], []
    for name in X:
        numeric = X[name].dtype.kind in "biuf"
        x, x_test = (frame[name].to_numpy(float if numeric else object) for frame in (X, X_test))
        bins = OptimalBinning(dtype="numerical" if numeric else "categorical").fit(x, y)
        train.append(bins.transform(x, metric_missing="empirical"))
        test.append(bins.transform(x_test, metric_missing="empirical"))
    return np.transpose(train), np.transpose(test)


def scorecard_auc(evidence, X, y, **parameters):
    """The mean held-out AUC, in points, of a logistic regression on weights of evidence."""
    if X.shape[1] > WIDE:
        X = X.iloc[:, :: X.shape[1] // OPTBINNING_COLUMNS]
    count = 12 if len(y) <= SHORT else 6 if X.shape[1] <= NARROW else 2
    splits = StratifiedShuffleSplit(count, test_size=1 / 3, random_state=0)
    scores = []
    for train, test in splits.split(X, y):
        seen, unseen = evidence(X.iloc[train], y[train], X.iloc[test], **parameters)
        model = LogisticRegression(max_iter=1000).fit(seen, y[train])
        scores.append(roc_auc_score(y[test], model.decision_function(unseen)))
    return 100 * np.mean(scores)


def _accuracy(tables):
    scores = pd.DataFrame(
        {
            table.name: {
                "default": scorecard_auc(our_evidence, table.X, table.y),
                "mdl": scorecard_auc(our_evidence, table.X, table.y, stopping="mdl"),
                "optbinning": scorecard_auc(optbinning_evidence, table.X, table.y),
            }
            for table in tables
            if not table.regression and table.y.max() == 1
        }
    ).T
    scores["default less optbinning"] = scores["default"] - scores["optbinning"]
    scores.loc["mean"] = scores.mean()
    return scores


def noise_cut(rows, columns=400):
    """The percentage of noise columns that are cut, by kind of label and of column."""
    rng = np.random.default_rng(0)
    labels = {
        "even classes": rng.integers(2, size=rows),
        "5% events": rng.permutation(rows) < 0.05 * rows,
        "10 classes": rng.integers(10, size=rows),
        "normal": rng.normal(size=rows),
        "lognormal": rng.lognormal(size=rows),
    }
    shape, every = (rows, columns), list(range(columns))
    kinds = {
        "continuous": (rng.random(shape), "auto"),
        "10 values": (rng.integers(10, size=shape), "auto"),
        "flag": (rng.integers(2, size=shape), "auto"),
        "8 levels": (rng.integers(8, size=shape), every),
        "200 levels": (rng.integers(200, size=shape), every),
        "row number": (rng.random(shape).argsort(axis=0), "auto"),
    }
    return {
        f"{rows:,} rows, {label}": {
            kind: 100 * np.mean(InfoGainSplitter(categorical_features=listed).fit(X, y).n_bins_ > 1)
            for kind, (X, listed) in kinds.items()
        }
        for label, y in labels.items()
    }


def _speed(rows, columns, n_jobs=None):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    y = (X[:, :3].sum(axis=1) + rng.normal(size=rows) > 0).astype(int)

    def trees(leaves):
        for x, count in zip(X.T, leaves, strict=True):
            DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=max(count, 2)).fit(
                x[:, None], y
            )

    def beside_trees(**parameters):
        splitter = InfoGainSplitter(n_jobs=n_jobs, **parameters)
        return best_time(lambda: splitter.fit(X, y)), timed(trees, splitter.n_bins_)[0]

    some, default = X.T[:OPTBINNING_COLUMNS], beside_trees()
    optimal = timed(lambda: [OptimalBinning().fit(x, y) for x in some])[0] * columns / len(some)
    pairs = {
        "entropy tree, as many leaves": default,
        "entropy tree, as many leaves as mdl": beside_trees(stopping="mdl"),
        "entropy tree, one split": beside_trees(stopping=None, max_depth=1),
        "optbinning": (default[0], optimal),
    }
    return {
        f"{rows:,} x {columns:,}: {name}": {"cmiselect": a, "peer": b, "ratio": b / a}
        for name, (a, b) in pairs.items()
    }


def binning(options):
    """The splitter's accuracy in a scorecard, its cuts in noise, its time and its memory."""
    show("Held-out AUC of a scorecard", _accuracy(load_tables(options.folder, tuple(options.skip))))
    show("Percentage of noise columns cut", noise_cut(300) | noise_cut(10_000), digits=1)
    show("Seconds to bin", _speed(1_000_000, 3) | _speed(300, 4_000))
    with threadpool_limits(1):
        show("Seconds to bin on one thread", _speed(700_000, 3, n_jobs=1))
    rng, rows = np.random.default_rng(0), {}
    X = rng.normal(size=(200_000, 40))
    for classes in (2, 20, 200):
        y = rng.integers(classes, size=len(X))
        y[X[:, 0] > 1] = 0
        fit = time_and_memory(lambda y=y: InfoGainSplitter(task="classification").fit(X, y))
        rows[f"{classes} classes"] = dict(zip(("seconds", "extra MB"), fit, strict=True))
    show("Binning 200,000 x 40", rows, digits=1)
