"""The splitter beside scikit-learn's entropy tree and optbinning, which take one column a time."""

import numpy as np
from optbinning import OptimalBinning
from sklearn.tree import DecisionTreeClassifier

from benchmarks.report import best_time, show, time_and_memory, timed
from cmiselect import InfoGainSplitter

# optbinning takes minutes on thousands of columns, so its time on this many is scaled up.
OPTBINNING_COLUMNS = 200


def _compare(rows, columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    y = (X[:, :3].sum(axis=1) + rng.normal(size=rows) > 0).astype(int)
    full, stump = InfoGainSplitter(), InfoGainSplitter(stopping=None, max_depth=1)
    ours, ours_stump = best_time(lambda: full.fit(X, y)), best_time(lambda: stump.fit(X, y))

    def trees(leaves):
        for x, count in zip(X.T, leaves, strict=True):
            DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=max(count, 2)).fit(
                x[:, None], y
            )

    some = X.T[:OPTBINNING_COLUMNS]
    optimal = timed(lambda: [OptimalBinning().fit(x, y) for x in some])[0] * columns / len(some)
    pairs = {
        "entropy tree, as many leaves": (ours, timed(trees, full.n_bins_)[0]),
        "entropy tree, one split": (ours_stump, timed(trees, stump.n_bins_)[0]),
        "optbinning": (ours, optimal),
    }
    return {
        f"{rows:,} x {columns:,}: {name}": {"cmiselect": a, "peer": b, "ratio": b / a}
        for name, (a, b) in pairs.items()
    }


def binning(options):
    """The splitter's time on tall and wide input, and its memory with many classes."""
    show("Seconds to bin", _compare(1_000_000, 3) | _compare(300, 4_000))
    rng, rows = np.random.default_rng(0), {}
    X = rng.normal(size=(200_000, 40))
    for classes in (2, 20, 200):
        y = rng.integers(classes, size=len(X))
        y[X[:, 0] > 1] = 0
        fit = time_and_memory(lambda y=y: InfoGainSplitter(task="classification").fit(X, y))
        rows[f"{classes} classes"] = dict(zip(("seconds", "extra MB"), fit, strict=True))
    show("Binning 200,000 x 40", rows, digits=1)
