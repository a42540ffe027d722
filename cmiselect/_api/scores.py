"""Measures of one column at a time."""

from typing import Any

import numpy as np

from cmiselect._core.binning.gains import all_gains, column_gains
from cmiselect._core.binning.summaries import entropy_bits
from cmiselect._core.binning.weights import make_criterion
from cmiselect._core.concordance import Concordance
from cmiselect._core.data.matrix import Array, Matrix
from cmiselect._core.runtime.threads import thread_pool
from cmiselect._input.binning.binned import midpoints
from cmiselect._input.parameters import nats_per
from cmiselect._input.splits import draw_folds
from cmiselect._input.table import read_columns, read_table
from cmiselect._input.target import Target, read_labels, read_target, read_weights

CATEGORY_FOLDS = 5


def entropy(y: Any, sample_weight: Any = None, unit: str = "bits") -> float:
    """Give the entropy of labels.

    Parameters
    ----------
    y : array-like of shape (n_samples,)
        Labels of any type. Each distinct value is a class.
    sample_weight : array-like of shape (n_samples,), default=None
        Weights, which act as repeated rows.
    unit : {"bits", "nats"}, default="bits"
        The unit of the result.

    Returns
    -------
    entropy : float
        The entropy of the classes' shares.

    Examples
    --------
    >>> from cmiselect import entropy
    >>> entropy(["heads", "tails"])
    1.0
    >>> round(entropy([1, 2, 3, 4, 5, 6], sample_weight=[1, 1, 1, 1, 1, 5]), 3)
    2.161
    """
    size = nats_per(unit) / nats_per("bits")
    weight = None if sample_weight is None else read_weights(sample_weight, None)
    rows, n_rows = (None, None) if weight is None else (np.flatnonzero(weight), len(weight))
    counts = np.bincount(
        read_labels(y, "y", rows, n_rows), None if weight is None else weight[rows]
    )
    return float(entropy_bits(counts / counts.max())) / size


def gain_curve(
    x: Any, y: Any, sample_weight: Any = None, *, task: str = "auto"
) -> tuple[Array, Array]:
    """Give the information gain of every possible cut of one column.

    Parameters
    ----------
    x : array-like of shape (n_samples,)
        Numbers, dates or durations. Gaps form a third part, which counts in every gain.
    y : array-like of shape (n_samples,)
        The label.
    sample_weight : array-like of shape (n_samples,), default=None
        Weights, which act as repeated rows.
    task : {"auto", "classification", "regression"}, default="auto"
        The kind of label.

    Returns
    -------
    thresholds : ndarray
        The points midway between neighbouring distinct values, rising.
    gains : ndarray
        The bits gained by sending x < threshold left.

    Examples
    --------
    >>> from cmiselect import gain_curve
    >>> thresholds, gains = gain_curve([1, 2, 3, 4], ["no", "no", "yes", "yes"])
    >>> thresholds.tolist(), gains.round(2).tolist()
    ([1.5, 2.5, 3.5], [0.31, 1.0, 0.31])
    """
    table = read_columns(x, "x")
    if table.matrix.n_columns != 1:
        raise ValueError(f"x must be one column, but has {table.matrix.n_columns}.")
    if table.matrix.categorical[0]:
        raise ValueError(
            "x holds categories, which have no thresholds. InfoGainSplitter groups them."
        )
    target = read_target(y, sample_weight, task, table.matrix.n_rows, table.matrix)
    criterion = make_criterion(target.y, target.weight, target.n_classes)
    below, above, gains = all_gains(table.matrix.column(0)[target.rows], criterion)
    return midpoints(table.described.get(0), below, above), gains


def information_gain(X: Any, y: Any, sample_weight: Any = None, *, task: str = "auto") -> Array:
    """Score each column by the bits that it gains; a score function for ``SelectKBest``.

    A category gains over its levels. A number gains over the bins of Fayyad and Irani's rule, but
    never less than its best single cut. Gaps are one more part. A column that looks like an
    identifier gains nothing unless there is strong evidence that it matters.

    Parameters
    ----------
    X : dataframe, array-like or sparse matrix of shape (n_samples, n_features)
        The columns.
    y : array-like of shape (n_samples,)
        The label.
    sample_weight : array-like of shape (n_samples,), default=None
        Weights, which act as repeated rows.
    task : {"auto", "classification", "regression"}, default="auto"
        The kind of label.

    Returns
    -------
    gains : ndarray of shape (n_features,)
        The entropy of the label less its expected entropy given each column, in bits.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from cmiselect import information_gain
    >>> information_gain(*load_iris(return_X_y=True)).round(2).tolist()
    [0.65, 0.39, 1.36, 1.38]
    """
    matrix = read_table(X).matrix
    target = read_target(y, sample_weight, task, matrix.n_rows, matrix)
    criterion = make_criterion(target.y, target.weight, target.n_classes)
    with thread_pool(None):
        return column_gains(matrix.take_rows(target.rows), criterion)


def marginal_auc(X: Any, y: Any, sample_weight: Any = None, *, task: str = "auto") -> Array:
    """Score each column by its AUC alone; a score function for ``SelectKBest``.

    The AUC is folded about 0.5, so direction does not matter. Gaps rank above or below all
    values, whichever scores better. Categories are ranked by their mean label in other folds.
    Several classes give the mean of each against the rest. A continuous label gives a rank
    concordance: without ties, (1 + abs(Spearman's correlation)) / 2.

    Parameters
    ----------
    X : dataframe, array-like or sparse matrix of shape (n_samples, n_features)
        The columns.
    y : array-like of shape (n_samples,)
        The label.
    sample_weight : array-like of shape (n_samples,), default=None
        Relative weights.
    task : {"auto", "classification", "regression"}, default="auto"
        The kind of label.

    Returns
    -------
    auc : ndarray of shape (n_features,)
        Scores from 0.5 to 1.

    Examples
    --------
    >>> from cmiselect import marginal_auc
    >>> marginal_auc([[1, 4], [3, 3], [2, 2], [4, 1]], [0, 0, 1, 1]).tolist()
    [0.75, 1.0]
    """
    matrix = read_table(X).matrix
    with thread_pool(None):
        return auc_of(matrix, read_target(y, sample_weight, task, matrix.n_rows, matrix))


def auc_of(matrix: Matrix, target: Target) -> Array:
    """`marginal_auc` of input that has been read."""
    fold = np.zeros(len(target.y), int)
    if matrix.categorical.any():
        fold = draw_folds(min(CATEGORY_FOLDS, len(fold)), target.strata, None, seed=0)
    return Concordance(target.y, target.event, target.weight, target.n_classes, fold).of(
        matrix.take_rows(target.rows)
    )
