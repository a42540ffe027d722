"""Open the ``memory`` parameter under a key that only identical searches share."""

import hashlib
import os
from dataclasses import fields
from functools import cache
from pathlib import Path
from pickle import PicklingError
from typing import Any

import joblib
import numpy as np
import scipy
import sklearn
import xgboost

from cmiselect import _core
from cmiselect._core.data.matrix import Array, Matrix
from cmiselect._core.models.crossfit import Problem
from cmiselect._core.runtime.checkpoints import Checkpoints
from cmiselect._core.runtime.threads import thread_map
from cmiselect._version import __version__


def open_checkpoints(memory: Any, problem: Problem, rules: Any) -> Checkpoints:
    """The checkpoints of this search: these data, folds, parameters and versions."""
    if isinstance(memory, str | os.PathLike):
        memory = joblib.Memory(os.fspath(memory), verbose=0)
    if memory is not None and not hasattr(memory, "cache"):
        raise ValueError(f"memory must be None, a path or a joblib.Memory; got {memory!r}.")
    if memory is None:
        return Checkpoints()
    sample, folds = problem.sample, problem.sample.folds
    versions = [__version__, *(module.__version__ for module in (np, scipy, sklearn, xgboost))]
    described = [label for label, _ in problem.outputs] + [sample.dependence]
    labels = [
        (type(own).__name__, [getattr(own, f.name) for f in fields(own)]) for own in described
    ]
    # Reprs, since a pickle also records which equal objects happen to be the same object.
    settings = repr((versions, _core_source(), rules, sample.seed))
    try:
        settings += joblib.hash(problem.model)
    except PicklingError as error:
        raise ValueError(f"memory needs an estimator that can be pickled: {error}") from None
    key = joblib.hash(
        [_digest(sample.matrix), labels, folds.train, folds.test, folds.weight, settings]
    )
    return Checkpoints(memory, key)


def _digest(matrix: Matrix) -> str:
    """Hash the columns a batch at a time, so that the table is never copied whole."""
    stored = matrix.storage
    if not isinstance(stored, list):
        return joblib.hash([matrix.categorical, stored.indptr, stored.indices, stored.data])

    def digest(batch: Array) -> tuple[str, str]:
        values = np.array([stored[j][:] for j in batch])
        return values.dtype.str, hashlib.sha256(values.data).hexdigest()

    batches = thread_map(digest, matrix.batches(np.arange(matrix.n_columns)))
    return repr((np.flatnonzero(matrix.categorical).tolist(), batches))


@cache
def _core_source() -> str:
    """A hash of the core's code, which may change between two builds of one version."""
    files = sorted(Path(_core.__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
