"""Hand columns back to the user with their values untouched."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse

from cmiselect._core.data.matrix import Array
from cmiselect._input.column import beyond_exact
from cmiselect._input.container import Container, as_container
from cmiselect._input.lazy.base import Engine
from cmiselect._input.lazy.engines import engine_of
from cmiselect._input.names import check_columns, check_labels


def keeps_lazy[Transformer: type](cls: Transformer) -> Transformer:
    """Let a transformer's lazy frames past ``set_output``, which would collect them."""

    def bypassing(wrapped: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(wrapped)
        def method(self: Any, X: Any, *args: Any, **kwargs: Any) -> Any:
            run = wrapped if engine_of(X) is None else inspect.unwrap(wrapped)
            return run(self, X, *args, **kwargs)

        return method

    for name in ("transform", "fit_transform"):
        setattr(cls, name, bypassing(getattr(cls, name)))
    return cls


def select_columns(selector: Any, X: Any, library: str) -> Any:
    """The kept columns of a whole table, of a frame of just those, or of a lazy frame."""
    kept = np.flatnonzero(selector.support_)
    if (engine := engine_of(X)) is not None:
        return _select_lazily(selector, engine, kept)
    data = as_container(X)
    if (found := _only_kept(selector, data)) is None:
        check_columns(selector, data, reset=False)
    return take_columns(data, kept if found is None else found, library)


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


def restore_columns(selector: Any, X: Any) -> Any:
    """The kept columns in their places among zeros. Those of a frame are matched by name."""
    support = selector.get_support()
    if support.any() and (found := _only_kept(selector, X := as_container(X))) is not None:
        X = X[:, found.tolist()]
    return put_columns(X, support)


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


def _only_kept(selector: Any, data: Container) -> Array | None:
    """Where the kept columns are in a frame that has no others; None for any other table."""
    if not isinstance(data, nw.DataFrame) or not hasattr(selector, "feature_names_in_"):
        return None
    names = selector.feature_names_in_[selector.support_]
    index = {name: j for j, name in enumerate(data.columns)}
    return np.array([index[name] for name in names]) if index.keys() == set(names) else None


def _select_lazily(selector: Any, engine: Engine, kept: Array) -> Any:
    """A lazy frame may have other columns too, such as the label, since they are never read."""
    if len(kept) == 0:  # no engine counts the rows of a frame without columns
        return np.empty((engine.count(), 0))
    labels = engine.schema.names()
    if hasattr(selector, "feature_names_in_"):
        names = selector.feature_names_in_[kept].tolist()
        if missing := sorted(set(names) - set(labels)):
            raise ValueError(f"X lacks the selected column(s) {missing}.")
    else:
        check_labels(selector, labels, reset=False)
        names = [labels[j] for j in kept]
    return engine.select(names)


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
