"""Accept whatever holds a user's data, and check its shape, with its values left as they are."""

from collections import Counter
from typing import Any

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_pandas_like_dataframe, is_pyarrow_table
from scipy import sparse
from sklearn.utils import check_array

from cmiselect._core.data.matrix import Array
from cmiselect._input.column import beyond_exact

type Container = nw.DataFrame[Any] | Array | sparse.sparray | sparse.spmatrix

# narwhals imports modules on its first call, and a fork during an import would hang the child.
nw.from_native(object(), pass_through=True)


def as_container(X: Any) -> Container:
    """Check that X is a table with rows and columns, and leave its values as they are."""
    X = nw.from_native(_checked_names(native(X)), pass_through=True)
    if isinstance(X, nw.LazyFrame):
        raise TypeError("This call takes no lazy frame. Use its collect() or compute() first.")
    if isinstance(X, nw.DataFrame):
        if 0 in X.shape:
            raise ValueError(f"X has {X.shape[0]} sample(s) and {X.shape[1]} feature(s).")
        return X
    if isinstance(X, nw.Series):
        X = X.to_numpy()
    if not sparse.issparse(X):
        X = _as_array(X)
    return check_array(X, dtype=None, accept_sparse=("csr", "csc"), ensure_all_finite=False)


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


def native(X: Any) -> Any:
    """A table as an object of the user's own library."""
    return nw.to_native(X, pass_through=True)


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
    if hasattr(data, "__array__"):
        return np.asarray(data)
    cells = np.asarray(data, dtype=object)
    if any(issubclass(kind, str | bytes) for kind in set(map(type, cells.flat))):
        return cells
    array = np.asarray(data)
    return cells if array.dtype.kind == "f" and beyond_exact(array).any() else array
