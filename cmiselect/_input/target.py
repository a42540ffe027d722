"""Labels, weights and groups: the arguments that hold one value per row."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from cmiselect._core.data.matrix import Array
from cmiselect._input.column import Column, read_column
from cmiselect._input.container import as_vector
from cmiselect._input.parameters import check_option

TASKS = ("auto", "classification", "regression")
# Whole numbers are classes if they take this few values, or up to that many that look like codes.
FEW_VALUES, MANY_CODES = 10, 100
# Codes differ from counts in that their highest value has this share of an average one's rows.
LAST_CODE_SHARE = 0.1
# Codes use this share of the numbers in their range, and have this many rows each on average.
UNBROKEN_SHARE, ROWS_PER_CODE = 0.9, 3


@dataclass(frozen=True)
class Target:
    """The rows that have any weight, with their labels and weights."""

    rows: Array
    y: Array  # class codes, or floats for a regression
    weight: Array
    classes: Array | None

    @property
    def n_classes(self) -> int:
        """Zero for a regression."""
        return 0 if self.classes is None else len(self.classes)

    @property
    def strata(self) -> Array:
        """Classes numbered by their first row, so that how they are spelled changes nothing."""
        return np.zeros(len(self.y), int) if self.classes is None else _by_first_row(self.y)

    @property
    def task(self) -> str:
        return "regression" if self.classes is None else "classification"


def read_target(y: Any, sample_weight: Any, task: Any, n_rows: int) -> Target:
    """Read labels and weights, and settle the task."""
    check_option("task", task, TASKS)
    if y is None:
        raise ValueError("This method requires y to be passed, but the target y is None.")
    weight = np.ones(n_rows) if sample_weight is None else read_weights(sample_weight, n_rows)
    rows = np.flatnonzero(weight)
    column = read_vector(y, "y", n_rows, category=task == "classification")
    if column.kind == "category" and column.levels is not None and task == "regression":
        column = read_vector(np.array([*column.levels, None], object)[column.values], "y", n_rows)
        if column.kind == "category":
            raise ValueError("A regression needs numbers in y, but it holds text or categories.")
    values = _complete(column, rows, "y").astype(float)
    if np.isinf(values).any():
        raise ValueError("y contains infinity. Drop those rows or give them finite values.")
    if np.all(values == values[0]):
        raise ValueError(
            f"y has only one class or value in {len(rows)} sample(s), so nothing to predict."
        )
    if (
        column.spelling
        and task != "regression"
        and _few_and_repeated(len(np.unique(values)), len(rows))
    ):
        return read_target(y, sample_weight, "classification", n_rows)
    if task == "auto" and column.kind != "category":
        task = "classification" if _looks_like_classes(values, weight[rows]) else "regression"
    if task == "regression":
        return Target(rows, values, weight[rows], None)
    distinct, codes = np.unique(values, return_inverse=True)
    if column.levels is None:
        classes = distinct.astype(column.values.dtype)
    else:
        classes = column.levels[np.searchsorted(column.level_numbers, distinct)]
    return Target(rows, codes, weight[rows], classes)


def read_labels(labels: Any, name: str, rows: Array | None, n_rows: int | None) -> Array:
    """Codes 0, 1, ..., in order of first appearance, for labels at some rows or at all."""
    column = read_vector(labels, name, n_rows, category=True)
    codes = _complete(column, np.arange(len(column.values)) if rows is None else rows, name)
    return _by_first_row(codes.astype(int))


def read_weights(sample_weight: Any, n_rows: int | None) -> Array:
    """Finite weights, none negative and not all zero."""
    column = read_vector(sample_weight, "sample_weight", n_rows)
    if column.levels is not None:
        raise ValueError("sample_weight must hold numbers, none above 2**53 if they are integers.")
    weight = column.values.astype(float)
    if not np.isfinite(weight).all():
        raise ValueError("sample_weight contains NaN or infinity.")
    if (weight < 0).any():
        raise ValueError("sample_weight contains negative values.")
    if not weight.any():
        raise ValueError("Every sample_weight is zero; at least one weight must be above zero.")
    return weight


def read_vector(data: Any, name: str, n_rows: int | None, category: bool = False) -> Column:
    """Read one value per row, by position. A table of one column will do."""
    data = as_vector(data)
    shape = data.shape
    if len(shape) == 2 and shape[1] == 1:
        data = data.toarray()[:, 0] if sparse.issparse(data) else data[:, 0]
    elif len(shape) != 1:
        raise ValueError(
            f"{name} must be one column, but has shape {shape}: several outputs are not supported."
        )
    if shape[0] == 0 or n_rows not in (None, shape[0]):
        raise ValueError(
            f"Found inconsistent numbers of samples: {name} has {shape[0]}, not {n_rows}."
            if n_rows
            else f"{name} is empty."
        )
    return read_column(data, name, category)


def _by_first_row(codes: Array) -> Array:
    first = np.full(codes.max() + 1, len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    return np.argsort(np.argsort(first))[codes]


def _complete(column: Column, rows: Array, name: str) -> Array:
    values = column.numbers()[rows]
    if (gaps := np.isnan(values)).any():
        raise ValueError(
            f"{name} has {gaps.sum()} missing value(s) (NaN or blank), the first at position "
            f"{rows[gaps.argmax()]}. Drop those rows or fill them in."
        )
    return values


def _looks_like_classes(values: Array, weight: Array) -> bool:
    distinct, codes = np.unique(values, return_inverse=True)
    if len(distinct) == 2:
        return True
    if (distinct != np.floor(distinct)).any():
        return False
    span, mass = float(distinct[-1]) - float(distinct[0]) + 1, np.bincount(codes, weight)
    repeated = _few_and_repeated(len(distinct), max(weight.sum(), len(values)))
    if len(distinct) <= FEW_VALUES:
        # In a handful of rows, even prices take few values; but they are far apart.
        return bool(repeated or span <= 2 * FEW_VALUES)
    unbroken = distinct[0] in (0, 1) and len(distinct) > UNBROKEN_SHARE * span
    return bool(repeated and unbroken and mass[-1] >= LAST_CODE_SHARE * mass.mean())


def _few_and_repeated(n_values: int, n_rows: float) -> bool:
    return n_values <= MANY_CODES and n_rows >= ROWS_PER_CODE * n_values
