"""Take the columns of plain numbers out of a container, in bulk and if possible without a copy."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_pandas_like_dataframe
from scipy import sparse

from cmiselect._core.data.matrix import Array
from cmiselect._input.column import beyond_exact, is_plain

# Numeric columns leave a frame this many cells at a time: many at once if they are short, and
# one at a time, which needs no copy, if they are long.
EXTRACT_CELLS = 1 << 18


def split_numeric(data: Any, categories: Collection[int]) -> tuple[Any, dict[int, Any]]:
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
            wide = np.flatnonzero(beyond_exact(abs(stored).max(axis=0).toarray())).tolist()
        return stored, {j: stored[:, [j]].toarray()[:, 0] for j in {*categories, *wide}}

    storage: list[Any] = [None] * n_columns
    if isinstance(data, nw.DataFrame):
        for positions in _numeric_batches(data, max(EXTRACT_CELLS // n_rows, 1)):
            values = _extract(data, positions)
            lossy = values.dtype.kind == "f" and data[:0, positions[0]].dtype.is_integer()
            if is_plain(values) and not (lossy and beyond_exact(values).any()):
                for j, column in zip(positions, values, strict=True):
                    storage[j] = column
    elif is_plain(data):
        storage = list(data.T)
    awkward = [j for j in range(n_columns) if storage[j] is None or j in categories]
    if isinstance(data, nw.DataFrame):
        labels = data.columns  # narwhals lists them all again for each column taken by position
        return storage, {j: data.get_column(labels[j]) for j in awkward}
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
