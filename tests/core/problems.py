"""Small problems for tests of the core."""

import numpy as np
from scipy import sparse

from cmiselect._core.data.dependence import Dependence
from cmiselect._core.data.folds import Folds
from cmiselect._core.data.matrix import Matrix
from cmiselect._core.data.sample import Sample
from cmiselect._core.labels.classes import class_label
from cmiselect._core.labels.means import SquaredError
from cmiselect._core.models.crossfit import Output, Problem
from cmiselect._core.models.stack import Stack


def label_of(y, classes):
    return class_label(y, classes) if classes else SquaredError.of(y, np.ones(len(y)))


def problem_of(X, y, classes, weight=None, linear=False):
    """Three folds that take the rows in turn."""
    storage = X if sparse.issparse(X) else list(X.T)
    test = np.arange(len(y)) % 3 == np.arange(3)[:, None]
    folds = Folds(~test, test, np.ones(len(y)) if weight is None else weight)
    sample = Sample(Matrix(storage, len(y), np.zeros(X.shape[1], bool)), folds, Dependence(None), 0)
    return Problem(sample, (Output(label_of(y, classes)),), Stack(linear), X.shape[1])
