"""One column, whatever it was stored as, read as numbers, dates, durations or categories."""

import datetime as dt
from collections.abc import Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, Literal

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_pandas_like_series

from cmiselect._core.data.matrix import Array
from cmiselect._input.text import read_text

type Kind = Literal["number", "date", "duration", "category"]

# Whole numbers beyond this are not all distinct as floats.
EXACT_INTEGERS = 2**53
_NUMBERS = (Real, Decimal, np.bool_)


@dataclass(frozen=True)
class Column:
    """Either plain numbers with NaN for gaps, or codes into sorted ``levels``, with -1 for gaps.

    Dates, durations and very large integers have levels, which keep their exact values.
    """

    kind: Kind
    values: Array
    levels: Array | None = None
    spelling: str | None = None  # how the values were written, if they came as text

    @property
    def level_numbers(self) -> Array:
        """A float for each level, in the same order, and spaced alike where floats allow."""
        assert self.levels is not None
        ranks = np.arange(len(self.levels), dtype=float)
        if self.kind == "category" or len(ranks) == 0:
            return ranks
        if self.levels.dtype == object:
            numbers = (self.levels - self.levels[0]).astype(float)
        else:
            bits = self.levels.view(np.uint64)
            numbers = (bits - bits[0]).astype(float)
        return numbers if (np.diff(numbers) > 0).all() else ranks

    def numbers(self) -> Array:
        """The column as the core takes it."""
        if self.levels is None:
            return self.values
        return np.append(self.level_numbers, np.nan)[self.values]


def read_column(
    data: Any, name: str, category: bool = False, spelling: str | None = None
) -> Column:
    """Read a narwhals series or a 1-D array. With ``category``, its values are only labels."""
    if isinstance(data, nw.Series):
        category = category or data.dtype in (nw.Categorical, nw.Enum)
        native = data.to_native()
        labels = data.dtype in (nw.Categorical, nw.Enum, nw.String)
        if labels and is_pandas_like_series(native) and native.dtype != object:
            codes, distinct = native.factorize(use_na_sentinel=False)  # far sooner than a dict
            return _from_distinct(distinct.tolist(), codes, name, category, spelling)
        data = _series_values(data, name)
    if isinstance(data, np.ndarray) and data.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} holds complex numbers.")
    if isinstance(data, np.ndarray) and data.dtype.kind in "biufmM":
        if not category:
            return _from_array(data)
        distinct, codes = np.unique(data, return_inverse=True)
        return _categories([_cell(value) for value in distinct], codes)
    cells = data if isinstance(data, list) else data.tolist()
    if not category and set(map(type, cells)) <= {float, type(None)}:
        return Column("number", np.array(cells, dtype=float))
    try:
        index = {cell: i for i, cell in enumerate(dict.fromkeys(cells))}
    except TypeError as error:
        raise TypeError(
            f"Each cell of an argument must be a string, a number or a date, but {name} holds "
            f"another kind of object ({error})."
        ) from None
    codes = np.fromiter(map(index.__getitem__, cells), np.intp, len(cells))
    return _from_distinct(index, codes, name, category, spelling)


def beyond_exact(values: Array) -> Array:
    """A mask of the values that are too large for a float to hold every whole number near them."""
    return np.abs(values, dtype=float) >= EXACT_INTEGERS


def is_plain(values: Array) -> bool:
    """Whether an array's values keep their order as float64."""
    if values.dtype.kind in "iu" and values.dtype.itemsize == 8 and values.size:
        return not beyond_exact(np.array([values.min(), values.max()])).any()
    return values.dtype.kind in "biuf"


def _series_values(series: nw.Series[Any], name: str) -> Array | list[Any]:
    dtype = series.dtype
    if dtype.is_nested():
        raise TypeError(f"{name} holds {dtype} values. Give each part a column of its own.")
    if isinstance(dtype, nw.Datetime) and dtype.time_zone is not None:
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    whole = dtype.is_integer() and dtype not in (nw.Int128, nw.UInt128) and not series.null_count()
    if whole or dtype.is_float() or dtype in (nw.Datetime, nw.Duration, nw.Date):
        return series.to_numpy()
    return series.to_list()


def _from_array(values: Array) -> Column:
    if is_plain(values):
        return Column("number", values)
    kind: Kind = "number"
    present = np.ones(len(values), bool)
    if values.dtype.kind in "mM":
        kind, present = "date" if values.dtype.kind == "M" else "duration", ~np.isnat(values)
        if np.datetime_data(values.dtype)[0] != "ns":
            values = values.astype(f"{values.dtype.kind}8[us]")
    codes = np.full(len(values), -1)
    levels, codes[present] = np.unique(values[present], return_inverse=True)
    return Column(kind, codes, levels)


def _from_distinct(
    cells: Iterable[Any], codes: Array, name: str, category: bool, spelling: str | None
) -> Column:
    values = [_cell(cell) for cell in cells]
    try:
        return _categories(values, codes) if category else _infer(values, codes, name, spelling)
    except OverflowError as error:
        raise ValueError(f"{name} holds a value that is out of range: {error}.") from None


def _cell(value: Any) -> Any:
    """None for any kind of gap; text with plain single spaces between its words."""
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    if isinstance(value, str):
        return " ".join(value.split()) or None
    if isinstance(value, complex):
        raise ValueError("Complex data not supported.")
    same = value == value  # false for NaN and NaT, and no boolean for pandas.NA
    return value if same is True or same is np.True_ else None


def _infer(values: list[Any], codes: Array, name: str, known: str | None) -> Column:
    """Read distinct values as what they all are, or else as categories."""
    spelling = None
    present = [i for i, value in enumerate(values) if value is not None]
    if any(isinstance(values[i], str) for i in present):
        reading = read_text([values[i] for i in present], name, known)
        if reading is None:
            return _categories(values, codes)
        spelling, parsed = reading[0], dict(zip(present, reading[1], strict=True))
        values = [parsed.get(i) for i in range(len(values))]
        present = [i for i in present if values[i] is not None]
    typed = _typed_array([values[i] for i in present])
    if typed is None:
        return _categories(values, codes)
    column = _from_array(typed)
    lookup = np.full(len(values), np.nan if column.levels is None else -1)
    lookup[present] = column.values
    return replace(column, values=lookup[codes], spelling=spelling)


def _typed_array(values: list[Any]) -> Array | None:
    def all_are(*kinds: Any) -> bool:
        return all(issubclass(kind, kinds) for kind in types)

    types = set(map(type, values))
    if values and all_are(dt.timedelta, np.timedelta64, dt.time):
        return np.array([_duration(value) for value in values])
    if all_are(*_NUMBERS):
        floats = np.array(values, dtype=float)
        exact = np.isfinite(floats).all() and (floats == np.floor(floats)).all()
        if exact and any(issubclass(kind, (Integral, Decimal)) for kind in types):
            whole = [int(value) for value in values]
            return np.array(whole, dtype=np.int64 if np.abs(floats).max() < 2**63 else object)
        return floats
    if all_are(dt.date, np.datetime64) or all(hasattr(kind, "to_timestamp") for kind in types):
        return np.array([_date(value) for value in values])
    return None


def _date(value: Any) -> np.datetime64:
    if hasattr(value, "to_timestamp"):  # a pandas period
        value = value.to_timestamp()
    if hasattr(value, "to_datetime64"):  # a pandas timestamp, which may hold nanoseconds
        return value.to_datetime64()
    if getattr(value, "tzinfo", None) is not None:
        return np.datetime64(value.replace(tzinfo=None)) - np.timedelta64(value.utcoffset())
    return np.datetime64(value)


def _duration(value: Any) -> np.timedelta64:
    if isinstance(value, dt.time):
        value = dt.datetime.combine(dt.date.min, value, tzinfo=None) - dt.datetime.min
    return value.to_timedelta64() if hasattr(value, "to_timedelta64") else np.timedelta64(value)


def _categories(values: list[Any], codes: Array) -> Column:
    labels = [_label(value) for value in values]
    # 1 and "1" are one level: a reader of CSV files may give either, even within one column.
    by_text = {str(label): label for label in labels if label is not None}
    levels = sorted(by_text.values(), key=lambda label: (isinstance(label, str), label))
    position = {str(label): i for i, label in enumerate(levels)}
    lookup = np.array([-1 if label is None else position[str(label)] for label in labels], int)
    return Column("category", lookup[codes], np.array(levels, dtype=object))


def _label(value: Any) -> str | float | None:
    """A level as a built-in value, the same whether a whole number came as 1 or as 1.0."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, _NUMBERS) and not isinstance(value, np.timedelta64):
        number: Any = value
        return int(number) if float(number).is_integer() else float(number)
    if isinstance(value, dt.date | np.datetime64):
        return str(np.datetime_as_string(_date(value), unit="auto"))
    return str(value)
