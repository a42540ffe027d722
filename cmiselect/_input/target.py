"""Labels, weights and groups: the arguments that hold one value per row."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse

from cmiselect._core.data.matrix import Array, Matrix
from cmiselect._input.codes import are_classes, order_matters
from cmiselect._input.column import Column, read_column
from cmiselect._input.container import as_vector
from cmiselect._input.parameters import check_option

TASKS = ("auto", "classification", "regression")
MAX_OUTPUTS = 64
# Numbers in text are classes if at most `MANY_CODES` differ, with `ROWS_PER_CODE` rows each.
MANY_CODES, ROWS_PER_CODE = 100, 3


@dataclass(frozen=True)
class Target:
    """The rows that have any weight, with their weights and one output of the label."""

    rows: Array
    y: Array  # class codes, or floats for a regression, or times
    weight: Array
    classes: Array | None
    grade: Array | None = None  # each class's place in the order of an ordered category
    event: Array | None = None  # for a survival label, whether each time is that of an event
    weighted: bool = False  # whether the user gave weights that differ

    @property
    def n_classes(self) -> int:
        """Zero for a regression."""
        return 0 if self.classes is None else len(self.classes)

    @property
    def strata(self) -> Array:
        """Classes numbered by their first row, so that how they are spelled changes nothing.

        Amounts have two strata if most rows share one value, as with claims among zeros.
        """
        if self.event is not None:
            return self.event
        if self.classes is not None:
            return _by_first_row(self.y)
        unusual = self.y != np.partition(self.y, len(self.y) // 2)[len(self.y) // 2]
        return (unusual & (unusual.mean() < 0.5)).astype(int)

    @property
    def task(self) -> str:
        if self.event is not None:
            return "survival"
        return "regression" if self.classes is None else "classification"

    def take(self, rows: Array, weight: Array) -> Target:
        """Some of the rows, with new weights."""
        event = None if self.event is None else self.event[rows]
        return replace(self, rows=self.rows[rows], y=self.y[rows], weight=weight, event=event)


def read_target(
    y: Any, sample_weight: Any, task: Any, n_rows: int, matrix: Matrix | None = None
) -> Target:
    """Read a label of one output that is not censored, as the splitter and the scores need."""
    target, *others = read_targets(y, sample_weight, task, n_rows, matrix)
    if others or target.event is not None:
        raise ValueError(
            f"y {'has several outputs' if others else 'is a survival label'}, for which this has "
            "no meaning. CMISelector, conditional_mutual_info and compare_with_auc accept it."
        )
    return target


def read_targets(
    y: Any, sample_weight: Any, task: Any, n_rows: int, matrix: Matrix | None = None
) -> list[Target]:
    """Read the weights and each output of a label, and settle its task.

    The columns in ``matrix`` help to tell whether whole numbers are classes or amounts.
    """
    check_option("task", task, TASKS)
    if y is None:
        raise ValueError("This method requires y to be passed, but the target y is None.")
    weight = np.ones(n_rows) if sample_weight is None else read_weights(sample_weight, n_rows)
    if is_survival(y):
        return [_read_survival(y, weight, task)]
    if isinstance(y, str):
        raise TypeError(f"y is the name {y!r}, but only a lazy frame's label can be a name.")
    outputs, targets = _outputs(y), []
    for k, output in enumerate(outputs):
        try:
            targets.append(_read_output(output, weight, task, matrix))
        except ValueError as error:
            if len(outputs) > 1:
                error.args = (f"{error} This is output {k} of y.",)
            raise
    names = {str(getattr(output, "name", "")).lower() for output in outputs}
    if len(names) == 2 and names & {"event", "status"} and names & {"time", "duration"}:
        warnings.warn(
            f"y is read as two outputs, {sorted(names)}. For a survival label, pass a record "
            "array with a boolean event, as y.to_records(index=False) gives.",
            stacklevel=5,
        )
    return [replace(target, weighted=bool(np.ptp(target.weight))) for target in targets]


def is_survival(y: Any) -> bool:
    """Whether a label is a record array, as those of scikit-survival are."""
    return isinstance(y, np.ndarray) and y.dtype.names is not None


def _outputs(y: Any) -> list[Any]:
    """The columns of a label."""
    data = as_vector(y)
    if len(data.shape) != 2:
        return [y]
    if not 0 < data.shape[1] <= MAX_OUTPUTS:
        raise ValueError(f"y has {data.shape[1]} outputs, and the limit is {MAX_OUTPUTS}.")
    data = data.toarray() if sparse.issparse(data) else data
    return [data[:, k] for k in range(data.shape[1])]


def _read_survival(y: Array, weight: Array, task: str) -> Target:
    names = y.dtype.names or ()
    flags = [name for name in names if y.dtype[name].kind == "b"]
    if len(names) != 2 or len(flags) != 1 or task != "auto":
        raise ValueError(
            "y is a record array, so it must be a survival label: a boolean field for the event "
            "and a field for the time, with task='auto' and a built-in estimator."
        )
    rows, time = np.flatnonzero(weight), next(name for name in names if name not in flags)
    column = read_vector(y[time], "y", len(weight))
    times, event = _complete(column, rows, "y").astype(float), y[flags[0]].ravel()[rows].astype(int)
    if column.kind == "category" or not event.any():
        raise ValueError(
            "y is a survival label, and needs numbers as times and at least one event."
        )
    return Target(rows, times, weight[rows], None, event=event)


def _read_output(y: Any, weight: Array, task: str, matrix: Matrix | None) -> Target:
    rows, n_rows = np.flatnonzero(weight), len(weight)
    order = _declared_order(y)
    column = read_vector(y, "y", n_rows, category=task == "classification")
    if column.kind == "category" and column.levels is not None and task == "regression":
        column = read_vector(np.array([*column.levels, None], object)[column.values], "y", n_rows)
        if column.kind == "category" and order is None:
            raise ValueError("A regression needs numbers in y, but it holds text or categories.")
    values = _complete(column, rows, "y").astype(float)
    if np.isinf(values).any():
        raise ValueError("y contains infinity. Drop those rows or give them finite values.")
    if np.all(values == values[0]):
        raise ValueError(
            f"y has only one class or value in {len(rows)} sample(s), so nothing to predict."
        )
    if task == "regression":
        amounts = order[rows] if order is not None and column.kind == "category" else values
        return Target(rows, amounts.astype(float), weight[rows], None)
    distinct, first, codes = np.unique(values, return_index=True, return_inverse=True)
    if column.spelling and len(distinct) <= min(MANY_CODES, len(rows) / ROWS_PER_CODE):
        return _read_output(y, weight, "classification", matrix)
    matrix = None if matrix is None else matrix.take_rows(rows)
    if column.kind != "category" and not are_classes(distinct, codes, matrix):
        return Target(rows, values, weight[rows], None)
    if column.levels is None:
        classes = distinct.astype(column.values.dtype)
    else:
        classes = column.levels[np.searchsorted(column.level_numbers, distinct)]
    grade = (
        None if order is None or len(classes) < 3 else np.argsort(np.argsort(order[rows][first]))
    )
    if grade is not None and matrix is not None and order_matters(grade[codes], matrix) is False:
        grade = None
    return Target(rows, codes, weight[rows], classes, grade)


def _declared_order(y: Any) -> Array | None:
    """The place of each row's label among the levels of an ordered category."""
    if getattr(y, "ordered", False):  # a pandas Categorical
        return np.asarray(y.codes)
    series = as_vector(y)
    if not (isinstance(series, nw.Series) and isinstance(dtype := series.dtype, nw.Enum)):
        return None
    place = {level: i for i, level in enumerate(dtype.categories)}
    return np.array([place.get(label, -1) for label in series.to_list()])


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
        raise ValueError(f"{name} must be one column, but has shape {shape}.")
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
