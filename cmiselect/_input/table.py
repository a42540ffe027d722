"""The one entry point for tables: frames, arrays, lists and sparse matrices."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np

from cmiselect._core.data.matrix import Matrix
from cmiselect._input.column import Column, read_column
from cmiselect._input.container import as_columns, as_container
from cmiselect._input.numeric import split_numeric
from cmiselect._input.parameters import column_positions


@dataclass(frozen=True)
class Table:
    """A matrix for the core, with what is needed to speak of it in the user's terms."""

    matrix: Matrix
    names: list[str]
    described: dict[int, Column]  # the columns that did not come as plain numbers

    def column(self, j: int) -> Column:
        return self.described.get(j) or Column("number", self.matrix.column(j))


def read_table(
    X: Any, categorical_features: Any = "auto", spellings: Mapping[int, str] | None = None
) -> Table:
    """Read every column. Those in ``categorical_features`` are categories, whatever they hold."""
    data = as_container(X)
    n_rows, n_columns = data.shape
    labels = data.columns if isinstance(data, nw.DataFrame) else []
    named = bool(labels) and all(isinstance(label, str) for label in labels)
    names = list(labels) if named else [f"x{j}" for j in range(n_columns)]
    listed = [] if _is_auto(categorical_features) else categorical_features
    categories = set(column_positions(listed, names, "categorical_features"))

    storage, awkward = split_numeric(data, categories)
    described = {
        j: read_column(values, f"Column {names[j]!r}", j in categories, (spellings or {}).get(j))
        for j, values in awkward.items()
    }
    categorical = np.zeros(n_columns, bool)
    categorical[[j for j, column in described.items() if column.kind == "category"]] = True
    numbers = {j: column.numbers() for j, column in described.items()}
    return Table(Matrix(storage, n_rows, categorical).replace(numbers), names, described)


def read_columns(data: Any, name: str) -> Table:
    """Read one column, or a table of several."""
    bare_categories = hasattr(type(data), "as_ordered") or hasattr(type(data), "dictionary")
    return read_table(as_columns(data, name), [0] if bare_categories else "auto")


def _is_auto(value: Any) -> bool:
    return value is None or (isinstance(value, str) and value == "auto")
