"""Slow, plain versions of what the package computes."""

from collections import Counter
from math import log2

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor


def held_out_loss(estimator, X, y, splits):
    """Mean held-out log-loss; for a regressor, half the log of the mean squared error."""
    classify, losses = is_classifier(estimator), np.empty(len(y))
    if X.shape[1] == 0:
        estimator, X = DummyClassifier() if classify else DummyRegressor(), np.zeros((len(y), 1))
    for train, test in splits:
        model = clone(estimator).fit(X[train], y[train])
        if classify:
            losses[test] = -np.log(model.predict_proba(X[test])[np.arange(len(test)), y[test]])
        else:
            losses[test] = (model.predict(X[test]) - y[test]) ** 2
    return losses.mean() if classify else 0.5 * np.log(losses.mean())


def forward_selection(estimator, X, y, splits, depth):
    selected, gains = [], []
    for _ in range(depth):
        before = held_out_loss(estimator, X[:, selected], y, splits)
        rest = [j for j in range(X.shape[1]) if j not in selected]
        found = [before - held_out_loss(estimator, X[:, [*selected, j]], y, splits) for j in rest]
        selected.append(rest[np.argmax(found)])
        gains.append(max(found))
    return selected, gains


def entropy(labels):
    return -sum(c / len(labels) * log2(c / len(labels)) for c in Counter(labels).values())


def cut_gains(rows):
    """(threshold, gain, left, right) for every cut of rows (x, label)."""
    values = sorted({x for x, _ in rows})
    for low, high in zip(values, values[1:], strict=False):  # noqa: RUF007
        t = (low + high) / 2
        left, right = [r for r in rows if r[0] < t], [r for r in rows if r[0] >= t]
        yield t, partition_gain([left, right]), left, right


def partition_gain(parts):
    labels = [[label for _, label in part] for part in parts if part]
    whole = [label for part in labels for label in part]
    return entropy(whole) - sum(len(part) / len(whole) * entropy(part) for part in labels)


def passes_mdl(gain, *parts):
    (k, h), (k1, h1), (k2, h2) = (
        (len({label for _, label in part}), entropy([label for _, label in part])) for part in parts
    )
    n = len(parts[0])
    return gain > (log2(n - 1) + log2(3**k - 2) - (k * h - k1 * h1 - k2 * h2)) / n


def bins(x, y, stopping="mdl", max_depth=None, max_bins=None, min_samples_leaf=1, min_gain=0.0):
    """The thresholds and the gain of one column, best cut first."""
    gaps = [(v, label) for v, label in zip(x, y, strict=True) if np.isnan(v)]
    leaves = [([(v, label) for v, label in zip(x, y, strict=True) if not np.isnan(v)], 0)]
    thresholds = []
    while max_bins is None or len(leaves) < max_bins:
        options = []
        for i, (rows, depth) in enumerate(leaves):
            cuts = [c for c in cut_gains(rows) if min(len(c[2]), len(c[3])) >= min_samples_leaf]
            if not cuts or depth == max_depth:
                continue
            t, gain, left, right = max(cuts, key=lambda cut: round(cut[1], 9))
            worthwhile = stopping is None or passes_mdl(gain, rows, left, right)
            if gain > 1e-9 and gain >= min_gain - 1e-9 and worthwhile:
                options.append((round(gain * len(rows), 8), -t, i, left, right))
        if not options:
            break
        _, t, i, left, right = max(options)
        leaves[i : i + 1] = [(left, leaves[i][1] + 1), (right, leaves[i][1] + 1)]
        thresholds.append(-t)
    return sorted(thresholds), partition_gain([gaps, *(rows for rows, _ in leaves)])
