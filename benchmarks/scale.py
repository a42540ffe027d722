"""Time and memory on large generated tables. Each case runs in a process of its own."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from scipy import sparse
from sklearn.datasets import make_classification

from benchmarks import peers
from benchmarks.report import show, time_and_memory, timed
from cmiselect import CMISelector

# name: rows, columns, classes, depth, peer
CASES = {
    "100,000 x 100": (100_000, 100, 2, 10, peers.xgboost_gain),
    "1,000,000 x 100": (1_000_000, 100, 2, 10, peers.xgboost_gain),
    "2,000 x 1,000": (2_000, 1_000, 2, 10, peers.xgboost_gain),
    "2,000 x 10,000": (2_000, 10_000, 2, 10, peers.xgboost_gain),
    "2,000 x 200, 100 classes": (2_000, 200, 100, 10, peers.xgboost_gain),
    "1,000 x 400, depth 20": (1_000, 400, 2, 20, peers.rfe),
    "1,000 x 400, depth 200": (1_000, 400, 2, 200, peers.rfe),
    "20,000 x 50,000 sparse, depth 20": (20_000, 50_000, 2, 20, peers.rfe),
    "10,000 x 200, make_classification, auto": (10_000, 200, 2, "auto", peers.xgboost_gain),
}
SPARSE_COLUMNS, DENSITY = 50_000, 0.002


def _draw(rows, columns, classes):
    rng = np.random.default_rng(0)
    if columns >= SPARSE_COLUMNS:
        X = sparse.random_array((rows, columns), density=DENSITY, format="csr", random_state=rng)
        score = X[:, :200] @ rng.normal(scale=8, size=200)
    else:
        X = rng.normal(size=(rows, columns))
        score = X[:, :6] @ np.linspace(1, 0.2, 6) + X[:, 0] * X[:, 6] + np.sin(2 * X[:, 7])
    score += rng.normal(size=rows)
    return X, np.digitize(score, np.quantile(score, np.arange(1, classes) / classes))


def _measure(rows, columns, classes, depth, peer):
    if depth == "auto":
        X, y = make_classification(rows, columns, n_informative=30, n_redundant=30, random_state=0)
    else:
        X, y = _draw(rows, columns, classes)
    seconds, memory = time_and_memory(lambda: CMISelector(depth, task="classification").fit(X, y))
    size = X.data.nbytes + X.indices.nbytes if sparse.issparse(X) else X.nbytes
    return {
        "seconds": seconds,
        "extra MB": f"{memory:,.0f}",
        "input MB": f"{size / 1e6:,.0f}",
        "peer": "RFE" if peer is peers.rfe else "one XGBoost fit",
        "peer's seconds": timed(peer, X, y, False, None if depth == "auto" else depth)[0],
    }


def scale(options):
    """Tall, wide, sparse, many-class and deep selections."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        rows = {name: pool.submit(_measure, *case).result() for name, case in CASES.items()}
    show("Scale, at depth 10 unless stated", rows, digits=1)
