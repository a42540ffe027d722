"""The splitter's options that name columns, values or classes, read against the data."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

import numpy as np

from cmiselect._core.data.matrix import Array
from cmiselect._input.binning.matching import match_levels, meaning
from cmiselect._input.column import Column, read_column
from cmiselect._input.parameters import column_positions, is_integer
from cmiselect._input.table import Table


def read_event(pos_label: Any, classes: Array | None) -> int:
    """The position of the event among two classes."""
    if pos_label is None:
        return 1
    if classes is None or len(classes) != 2:
        raise ValueError(f"pos_label needs a binary target, but y has {label_kind(classes)}.")
    found = class_positions(_levels([pos_label], "pos_label"), classes, "pos_label")
    if len(found) == 0 or found[0] < 0:
        raise ValueError(f"pos_label must be one of {classes.tolist()}; got {pos_label!r}.")
    return int(found[0])


def class_positions(labels: list[Any], classes: Array, name: str) -> Array:
    """The position of each label among the classes, or -1."""
    return match_levels(labels, _levels(list(classes), name), name)


def label_kind(classes: Array | None) -> str:
    """What a label holds, for an error message."""
    return "continuous values" if classes is None else f"{len(classes)} classes"


def read_trends(monotonic: Any, table: Table, event: int) -> dict[int, tuple[int, ...]]:
    """For each monotone column, the signs that the trend of the mean or second class may have."""
    if isinstance(monotonic, bool | np.bool_):
        return dict.fromkeys(range(len(table.names) * bool(monotonic)), (1, -1))
    accepted = "monotonic must be True, False, or a dict by column of True, False, 1 or -1"
    if not isinstance(monotonic, Mapping):
        raise ValueError(f"{accepted}; got {monotonic!r}.")
    trends: dict[int, tuple[int, ...]] = {}
    for j, value in _by_column(monotonic, table, "monotonic").items():
        if not isinstance(value, bool | np.bool_) and not (is_integer(value) and abs(value) <= 1):
            raise ValueError(f"{accepted}; got {value!r} for {table.names[j]!r}.")
        if value and table.matrix.categorical[j]:
            raise ValueError(f"monotonic names {table.names[j]!r}, whose levels have no order.")
        if value:
            trends[j] = (int(value if event else -value),) if is_integer(value) else (1, -1)
    return trends


def read_specials(special_values: Any, table: Table) -> dict[int, Array]:
    """For each column that has any, its special values or levels."""
    if special_values is None:
        return {}
    name, specials = "special_values", {}
    if isinstance(special_values, Mapping):
        for j, given in _by_column(special_values, table, name).items():
            values, column = _as_list(given if _is_list(given) else [given]), _column(table, j)
            where = f"{name} for {table.names[j]!r}"
            if column.kind == "category":
                specials[j] = np.fromiter(dict.fromkeys(_own_levels(values, column, where)), object)
            else:
                specials[j] = np.unique(_ordered(values, column.kind, where))
    elif _is_list(special_values):
        values = _as_list(special_values)
        kinds, levels = [_kind(value, name) for value in values], _levels(values, name)
        by_kind = {
            kind: np.unique(
                _ordered([v for v, k in zip(values, kinds, strict=True) if k == kind], kind, name)
            )
            for kind in ("number", "date", "duration")
        }
        for j in range(len(table.names)):
            column = _column(table, j)
            if column.kind == "category" and column.levels is not None:
                found = match_levels(levels, column.levels.tolist(), name)
                specials[j] = column.levels[np.unique(found[found >= 0])]
            else:
                specials[j] = by_kind[column.kind]
    else:
        raise ValueError(f"{name} must be a list, or a dict by column; got {special_values!r}.")
    return {j: values for j, values in specials.items() if len(values)}


def read_cuts(cuts: Any, table: Table) -> dict[int, Any]:
    """For each column that has them, an array of thresholds or a list of groups of levels."""
    if cuts is None:
        return {}
    if not isinstance(cuts, Mapping):
        raise ValueError(f"cuts must be a dict by column; got {cuts!r}.")
    read: dict[int, Any] = {}
    for j, given in _by_column(cuts, table, "cuts").items():
        column, where = _column(table, j), f"cuts for {table.names[j]!r}"
        grouped = column.kind == "category"
        if not _is_list(given) or any(_is_list(item) != grouped for item in given):
            form = (
                "lists of levels" if grouped else "thresholds, unless it is in categorical_features"
            )
            raise ValueError(f"{where} must be a list of {form}; got {given!r}.")
        if grouped:
            read[j] = groups = [_own_levels(_as_list(group), column, where) for group in given]
            levels = [str(level) for group in groups for level in group]
            if len(set(levels)) < len(levels):
                twice = next(level for level in levels if levels.count(level) > 1)
                raise ValueError(f"{where} has the level {twice!r} more than once.")
        else:
            read[j] = thresholds = _ordered(list(given), column.kind, where)
            if len(thresholds) < len(given) or (thresholds[1:] <= thresholds[:-1]).any():
                raise ValueError(f"{where} must rise, with no repeats or gaps; got {given!r}.")
            if thresholds.dtype.kind == "f" and column.levels is None:
                read[j] = _as_held(thresholds, table.matrix.column(j))
    return read


def _as_held(cuts: Array, values: Array) -> Array:
    """float32 holds 0.7 as a little less, and such a value must not fall below a cut at 0.7."""
    short = np.clip(cuts, -1e38, 1e38).astype(np.float32)
    meant = (short.astype(str).astype(float) == cuts) & np.isin(short, values)
    return np.where(meant, np.minimum(short, cuts), cuts)


def _by_column(option: Mapping[Any, Any], table: Table, name: str) -> dict[int, Any]:
    positions = column_positions(list(option), table.names, name)
    if len(positions) != len(option):
        raise ValueError(f"{name} has a column twice, by its name and by its position.")
    return dict(zip(positions, option.values(), strict=True))


def _column(table: Table, j: int) -> Column:
    return table.described.get(j) or Column("number", np.empty(0))


def _is_list(value: Any) -> bool:
    return hasattr(value, "__len__") and np.iterable(value) and not isinstance(value, str | bytes)


def _as_list(values: Any) -> list[Any]:
    """A set has no order of its own, and fitted state must not depend on the hash seed."""
    return sorted(values, key=str) if isinstance(values, set | frozenset) else list(values)


def _levels(values: list[Any], name: str) -> list[Any]:
    """Values as levels of a category, in their order and without gaps."""
    column = read_column(np.fromiter(values, object), name, category=True)
    assert column.levels is not None
    return column.levels[column.values[column.values >= 0]].tolist()


def _own_levels(values: list[Any], column: Column, name: str) -> list[Any]:
    """Values as a column's own levels, where it has them."""
    assert column.levels is not None
    levels, own = _levels(values, name), column.levels.tolist()
    found = match_levels(levels, own, name)
    return [level if i < 0 else own[i] for level, i in zip(levels, found, strict=True)]


def _kind(value: Any, name: str) -> str:
    if isinstance(value, str):
        return "date" if isinstance(meaning(value), datetime) else "category"
    return read_column(np.fromiter([value], object), name).kind


def _ordered(values: list[Any], kind: str, name: str) -> Array:
    """Numbers, dates or durations, in their order and without gaps. Dates may be ISO text."""
    for value in values:
        if _kind(value, name) != kind and _levels([value], name):
            raise ValueError(
                f"{name} has {value!r}, which is not a {kind} as the column's values are."
            )
    typed = (meaning(value) if isinstance(value, str) else value for value in values)
    column = read_column(np.fromiter(typed, object), name)
    if column.levels is not None:
        return column.levels[column.values[column.values >= 0]]
    dtype = {"date": "M8[us]", "duration": "m8[us]"}.get(kind, "float64")
    return column.values[~np.isnan(column.values)].astype(dtype)
