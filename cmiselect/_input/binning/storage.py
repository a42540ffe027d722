"""How a column's values were written, for engines that must read them without this package."""

import datetime as dt
import re
from collections.abc import Mapping
from typing import Any, TypedDict

import narwhals as nw
import numpy as np
from scipy import sparse

from cmiselect._core.data.matrix import Array
from cmiselect._input.binning.matching import NUMBER
from cmiselect._input.column import Column

# Dates and times in these forms sort as text as they do in time.
_SORTABLE = {
    "date": re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?Z?)?"),
    "duration": re.compile(r"\d\d:\d\d(:\d\d)?"),
}
DATE_EDITS = (("T", " "), ("Z", ""))


class Storage(TypedDict):
    # "typed", "zoned" for dates with a time zone, "text", or None if engines cannot read them.
    form: str | None
    edits: list[tuple[str, str]]  # replacements that leave a number's text with only its digits
    variants: dict[str, Any]  # other texts for a category's levels, such as with stray spaces


def stored_as(form: str | None) -> Storage:
    """The storage of values that need no editing."""
    return Storage(form=form, edits=[], variants={})


def read_storages(data: Any, described: Mapping[int, Column]) -> dict[int, Storage]:
    """Compare the cells of a container's columns with what was read from them."""
    if isinstance(data, nw.DataFrame):
        labels = data.columns  # narwhals would list them again for each column taken by position
        return {j: _storage(data.get_column(labels[j]), c) for j, c in described.items()}
    return (
        {} if sparse.issparse(data) else {j: _storage(data[:, j], c) for j, c in described.items()}
    )


def _storage(source: Any, column: Column) -> Storage:
    if column.kind == "number" and column.spelling is None:
        return stored_as("typed")
    numbers = column.values if column.levels is None else column.numbers()
    rows = np.flatnonzero(~np.isnan(numbers))
    if len(rows) == 0:
        return stored_as("typed")
    if column.kind == "category":
        return _category_storage(source, rows, column)
    if column.spelling is None:
        cell = _cells(source, rows[:1])[0]
        if getattr(cell, "tzinfo", None) is not None:
            return stored_as("zoned" if column.kind == "date" else None)
        return stored_as("text" if type(cell) in (dt.date, dt.time) else "typed")
    values = column.values[rows] if column.levels is None else column.levels[column.values[rows]]
    words = dict(zip(map(str, _cells(source, rows)), values, strict=True))
    if column.kind == "number":
        return _number_storage(words)
    sortable = all(_SORTABLE[column.kind].fullmatch(word.strip(" ")) for word in words)
    return stored_as("text" if sortable else None)


def _cells(values: Any, rows: Array) -> list[Any]:
    return values[rows].to_list() if isinstance(values, nw.Series) else list(values[rows])


def _number_storage(words: dict[str, Any]) -> Storage:
    """Find replacements after which a plain cast reads every word as the package did."""
    signs = set("".join(words) + ".,") - set("0123456789eE+-")  # later rows may reach thousands
    for point in ".,":
        edits = [(sign, "") for sign in sorted(signs - {point})] + [(",", ".")] * (point == ",")
        table, plain = str.maketrans(dict(edits)), re.compile(NUMBER)
        texts = ((word.translate(table), value) for word, value in words.items())
        if all(plain.fullmatch(text) and float(text) == float(value) for text, value in texts):
            return Storage(form="text", edits=edits, variants={})
    return stored_as(None)


def _category_storage(values: Any, rows: Array, column: Column) -> Storage:
    assert column.levels is not None
    if not any(isinstance(level, str) for level in column.levels):
        return stored_as("typed")
    if isinstance(values, nw.Series) and values.dtype != nw.Object:
        rows = rows[values.is_first_distinct().to_numpy()[rows]]
    cells = dict(zip(_cells(values, rows), column.levels[column.values[rows]], strict=True))
    if any(
        isinstance(c, dt.timedelta | np.timedelta64) or getattr(c, "tzinfo", None) for c in cells
    ):
        return stored_as(None)
    texts = ((str(cell).strip(" "), level) for cell, level in cells.items())
    return Storage(form="text", edits=[], variants={t: v for t, v in texts if t != str(v)})
