"""The one entry point for tables: frames, arrays, lists and sparse matrices."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_pandas_like_dataframe, is_pyarrow_table
from scipy import sparse
from sklearn.utils import check_array

from cmiselect._core.matrix import Array, Matrix
from cmiselect._input.column import EXACT_INTEGERS, Column, is_plain, read_column
from cmiselect._input.parameters import column_positions

Container: TypeAlias = nw.DataFrame[Any] | Array | sparse.sparray | sparse.spmatrix

# Numeric columns leave a frame this many cells at a time: many at once if they are short, and
# one at a time, which needs no copy, if they are long.
EXTRACT_CELLS = 1 << 18


@dataclass(frozen=True)
class Table:
    """A matrix for the core, with what is needed to speak of it in the user's terms."""

    matrix: Matrix
    names: list[str]
    described: dict[int, Column]  # the columns that did not come as plain numbers

    def column(self, j: int) -> Column:
        return self.described.get(j) or Column("number", self.matrix.column(j))


def as_container(X: Any) -> Container:
    """Check that X is a table with rows and columns, and leave its values as they are."""
    X = nw.from_native(_checked_names(native(X)), pass_through=True)
    if isinstance(X, nw.LazyFrame):
        raise TypeError("X is a lazy frame. Call its collect() or compute() method first.")
    if isinstance(X, nw.DataFrame):
        if 0 in X.shape:
            raise ValueError(f"X has {X.shape[0]} sample(s) and {X.shape[1]} feature(s).")
        return X
    if isinstance(X, nw.Series):
        X = X.to_numpy()
    if not sparse.issparse(X):
        X = _as_array(X)
    return check_array(X, dtype=None, accept_sparse=("csr", "csc"), ensure_all_finite=False)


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

    storage, awkward = _split(data, categories)
    described = {
        j: read_column(values, f"Column {names[j]!r}", j in categories, (spellings or {}).get(j))
        for j, values in awkward.items()
    }
    categorical = np.zeros(n_columns, bool)
    categorical[[j for j, column in described.items() if column.kind == "category"]] = True
    numbers = {j: column.numbers() for j, column in described.items()}
    return Table(Matrix(storage, n_rows, categorical).replace(numbers), names, described)


def as_vector(data: Any) -> Any:
    """Anything that may be a single column, as a narwhals object, an array or a sparse matrix."""
    data = nw.from_native(_checked_names(native(data)), allow_series=True, pass_through=True)
    if isinstance(data, nw.Series | nw.DataFrame) or sparse.issparse(data):
        return data
    if hasattr(data, "to_pylist"):  # a pyarrow array
        return np.array(data.to_pylist(), dtype=object)
    return _as_array(data)


def as_columns(data: Any, name: str) -> Any:
    """One column, or a table of several, as a table."""
    data = as_vector(data)
    if isinstance(data, nw.Series):
        data = data.alias(
            data.name if isinstance(data.name, str) and data.name else name
        ).to_frame()
    return data.reshape(-1, 1) if len(data.shape) == 1 else native(data)


def read_columns(data: Any, name: str) -> Table:
    """Read one column, or a table of several."""
    bare_categories = hasattr(type(data), "as_ordered") or hasattr(type(data), "dictionary")
    return read_table(as_columns(data, name), [0] if bare_categories else "auto")


def join(first: Matrix, second: Matrix) -> Matrix:
    """Two matrices side by side."""
    parts = (first.storage, second.storage)
    categorical = np.append(first.categorical, second.categorical)
    if isinstance(parts[0], list) and isinstance(parts[1], list):
        return Matrix(parts[0] + parts[1], first.n_rows, categorical)
    blocks = [sparse.csc_array(np.array(p, float).T if isinstance(p, list) else p) for p in parts]
    return Matrix(sparse.csc_array(sparse.hstack(blocks)), first.n_rows, categorical)


def _is_auto(value: Any) -> bool:
    return value is None or (isinstance(value, str) and value == "auto")


def _checked_names(X: Any) -> Any:
    if is_pandas_like_dataframe(X):
        labels = [] if X.columns.is_unique else X.columns.tolist()
    else:
        labels = X.column_names if is_pyarrow_table(X) else []
    if repeated := [label for label, count in Counter(labels).items() if count > 1]:
        raise ValueError(f"Column names must be unique, but these repeat: {repeated}.")
    return X


def _as_array(data: Any) -> Array:
    """NumPy alone would drop a mask, turn numbers beside text into text, and round integers."""
    if np.ma.isMaskedArray(data):
        return np.where(np.ma.getmaskarray(data), np.array(None), data.data)
    array = np.asarray(data)
    if isinstance(data, np.ndarray):
        return array
    rounded = array.dtype.kind == "f" and (np.abs(array) >= EXACT_INTEGERS).any()
    return np.asarray(data, dtype=object) if rounded or array.dtype.kind in "US" else array


def _split(data: Any, categories: Collection[int]) -> tuple[Any, dict[int, Any]]:
    """Storage for the columns of plain numbers, and the other columns by position."""
    n_rows, n_columns = data.shape
    if isinstance(data, nw.DataFrame) and _is_sparse_frame(data.to_native()):
        data = data.to_native().sparse.to_coo()
    if sparse.issparse(data):
        stored = sparse.csc_array(data)
        if not stored.has_canonical_format:
            stored = stored.copy()
            stored.sum_duplicates()
        wide: list[int] = []
        if not is_plain(stored.data):
            wide = np.flatnonzero(abs(stored).max(axis=0).toarray() > EXACT_INTEGERS).tolist()
        return stored, {j: stored[:, [j]].toarray()[:, 0] for j in {*categories, *wide}}

    storage: list[Any] = [None] * n_columns
    if isinstance(data, nw.DataFrame):
        for positions in _numeric_batches(data, max(EXTRACT_CELLS // n_rows, 1)):
            values = _extract(data, positions)
            lossy = values.dtype.kind == "f" and data[:0, positions[0]].dtype.is_integer()
            if is_plain(values) and not (lossy and (np.abs(values) >= EXACT_INTEGERS).any()):
                for j, column in zip(positions, values, strict=True):
                    storage[j] = column
    elif is_plain(data):
        storage = list(data.T)
    awkward = [j for j in range(n_columns) if storage[j] is None or j in categories]
    return storage, {j: data[:, j] for j in awkward}


def _is_sparse_frame(native: Any) -> bool:
    return is_pandas_like_dataframe(native) and all(
        getattr(dtype, "fill_value", None) == 0 for dtype in native.dtypes
    )


def _numeric_batches(frame: nw.DataFrame[Any], size: int) -> list[list[int]]:
    """Positions of numeric columns, in batches of one type."""
    native = frame.to_native()
    # pandas knows its own types far sooner than narwhals can translate thousands of them.
    dtypes = native.dtypes if is_pandas_like_dataframe(native) else frame.schema.dtypes()
    by_type = defaultdict(list)
    for j, dtype in enumerate(dtypes):
        by_type[dtype].append(j)
    batches = []
    for positions in by_type.values():
        dtype = frame[:, positions[0]].dtype
        wide = dtype in (nw.Int128, nw.UInt128)
        if dtype.is_float() or dtype == nw.Boolean or (dtype.is_integer() and not wide):
            batches += [positions[i : i + size] for i in range(0, len(positions), size)]
    return batches


def _extract(frame: nw.DataFrame[Any], positions: list[int]) -> Array:
    """Columns of one type as an array (columns, rows)."""
    if len(positions) == 1:
        return frame[:, positions[0]].to_numpy()[None]
    return np.asarray(frame[:, positions].to_native()).T


def native(X: Any) -> Any:
    """A table in a form from which scikit-learn reads the number and names of its columns."""
    return nw.to_native(X, pass_through=True)
