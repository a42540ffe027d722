"""Hand columns back to the user with their values untouched."""

from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse

from cmiselect._core.data.matrix import Array
from cmiselect._input.column import beyond_exact
from cmiselect._input.container import Container, as_container


def take_columns(data: Container, columns: Array, library: str) -> Any:
    """Some columns, as a frame of "pandas" or "polars", or else as an array."""
    if not isinstance(data, nw.DataFrame):
        return data[:, columns]
    if len(columns) == 0 and not (library == "pandas" and data.implementation.is_pandas()):
        return np.empty((len(data), 0))
    if data.implementation.is_pandas() and library == "pandas":
        return data.to_native().iloc[:, columns].copy()
    chosen = data[:, columns.tolist()]
    if library == "pandas":
        return chosen.to_pandas()
    return chosen.to_polars() if library == "polars" else _to_array(chosen)


def put_columns(X: Any, support: Array) -> Any:
    """Spread columns out to the places that a mask gives, with zeros between them."""
    data = X if np.shape(X)[1:] == (0,) else as_container(X)
    if data.shape[1] != support.sum():
        raise ValueError(f"X has {data.shape[1]} columns, but {support.sum()} were selected.")
    if sparse.issparse(data):
        by_row: Any = data.tocsr()  # type: ignore[union-attr]
        parts = (by_row.data.copy(), np.flatnonzero(support)[by_row.indices], by_row.indptr.copy())
        return type(by_row)(parts, shape=(data.shape[0], len(support)))
    values = _to_array(data) if isinstance(data, nw.DataFrame) else np.asarray(data)
    spread = np.zeros((len(values), len(support)), values.dtype)
    spread[:, support] = values
    return spread


def _to_array(frame: nw.DataFrame[Any]) -> Array:
    """Numbers share a numeric type where none loses digits; anything else makes objects."""
    columns = [_values(series) for series in frame.iter_columns()]
    kinds = {column.dtype.kind for column in columns}
    if kinds <= set("biuf") or len({column.dtype for column in columns}) == 1:
        stacked = np.array(columns).T
        whole = (column for column in columns if column.dtype.kind in "iu")
        if stacked.dtype.kind != "f" or all(map(_fits_float, whole)):
            return stacked
    mixed = np.empty((len(frame), len(columns)), object)
    for j, (column, series) in enumerate(zip(columns, frame.iter_columns(), strict=True)):
        mixed[:, j] = series.to_list() if column.dtype.kind in "mM" else column
    return mixed


def _values(series: nw.Series[Any]) -> Array:
    """Gaps among numbers become NaN, unless that would round the numbers."""
    if series.dtype.is_integer() and 0 < series.null_count() < len(series):
        present = series.drop_nulls().to_numpy()
        values = np.full(len(series), np.nan, float if _fits_float(present) else object)
        values[~series.is_null().to_numpy()] = present
        return values
    if series.dtype == nw.Boolean and series.null_count():
        return series.cast(nw.Float64).to_numpy()
    return series.to_numpy()


def _fits_float(integers: Array) -> bool:
    return not beyond_exact(integers.astype(float)).any()
