"""Run the splitter's rules on a lazy frame, as expressions that its own engine evaluates later."""

import datetime as dt
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np

from cmiselect._core.data.matrix import Array
from cmiselect._input.binning import rules
from cmiselect._input.binning.binned import Binning, check_kind
from cmiselect._input.binning.matching import NUMBER, meaning, without_zeros
from cmiselect._input.binning.storage import DATE_EDITS
from cmiselect._input.column import EXACT_INTEGERS

# What `str.split` splits at. Engines disagree about the class \s.
_SPACES = "[\t-\r\x1c- \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]+"
_TEXTS = (nw.String, nw.Categorical, nw.Enum, nw.Object)


@dataclass(frozen=True)
class _Operand:
    """A column in a type that can be compared, with null for gaps."""

    value: nw.Expr
    literal: Callable[[Any], Any] | None  # None for dates and times that are compared as text


def as_lazy(X: Any) -> nw.LazyFrame[Any] | None:
    """A polars lazy frame, a Dask frame or a DuckDB relation; None for anything else."""
    if nw.dependencies.is_pandas_like_dataframe(X) or nw.dependencies.is_pyarrow_table(X):
        return None
    frame = nw.from_native(X, pass_through=True)
    return frame if isinstance(frame, nw.LazyFrame) else None


def transform_lazily(
    frame: nw.LazyFrame[Any],
    names: Sequence[str] | None,
    binnings: Sequence[Binning],
    outputs: Iterable[Array],
    output_names: Iterable[str],
) -> Any:
    """Each column's ``outputs`` (columns, codes) by its bins. Without names, go by position."""
    schema = frame.collect_schema()
    if names is None and len(schema) != len(binnings):
        raise ValueError(f"X has {len(schema)} features, but {len(binnings)} were seen in fit.")
    names = schema.names() if names is None else names
    if missing := [name for name in names if name not in schema]:
        raise ValueError(f"X lacks the column(s) {missing}, which were seen in fit.")
    position = {name: j for j, name in enumerate(schema)}
    keys = [f"c{j}" for j in range(len(names))]
    operands, results = {}, []
    for key, name, binning, output in zip(keys, names, binnings, outputs, strict=True):
        operand, levels = _read(nw.nth(position[name]), schema[name], name, binning, frame)
        operands[key] = operand.value
        for rule in rules.column_rules(binning, output, levels):
            results.append(_expression(nw.col(key), operand.literal, rule))
    named = (result.alias(name) for result, name in zip(results, output_names, strict=True))
    return frame.select(**operands).select(*named).to_native()


def _expression(value: nw.Expr, literal: Callable[[Any], Any] | None, rule: rules.Rule) -> nw.Expr:
    # The test for gaps is always there, so that a constant still has a row for each row.
    cases = [(value.is_null(), rule.rest if rule.gap is None else rule.gap)]
    for values, output in rule.among:
        if literal is None:
            ranges = map(rules.sortable_range, values)
            cases += [((value >= low) & (value <= high), output) for low, high in ranges]
        else:
            cases.append((value.is_in(list(map(literal, values))), output))
    for threshold, output in rule.below:
        bound = rules.sortable_range(threshold)[0] if literal is None else literal(threshold)
        cases.append((value < bound, output))
    found = (nw.when(condition).then(nw.lit(output, nw.Float64())) for condition, output in cases)
    return nw.coalesce(*found, nw.lit(rule.rest, nw.Float64())).cast(nw.Float64)


def _read(
    column: nw.Expr, dtype: Any, name: str, binning: Binning, frame: nw.LazyFrame[Any]
) -> tuple[_Operand, dict[Any, int]]:
    """The operand for a column of some type, and the codes of its levels."""
    kind, form = binning["kind"], binning["storage"]["form"]
    if kind == "empty":
        return _Operand(column, str), {}
    if kind == "category":
        return _read_category(column, dtype, name, binning)
    if dtype in (nw.String, nw.Object):
        if form is None:
            raise rules.unreadable(name)
        if kind != "number" and form != "text":
            check_kind(name, binning, "text")
        text = _plain_text(column)
        for old, new in DATE_EDITS if kind == "date" else binning["storage"]["edits"]:
            text = text.str.replace_all(" " if old.isspace() else old, new, literal=True)
        # Words for a gap have no digit, apart from a spreadsheet's #DIV/0!.
        text = nw.when(text.str.contains("(?i)^[^#]*(?:[0-9]|inf)")).then(text)
        if kind != "number":
            return _Operand(text, None), {}
        return _read_number(text, rules.has_large_integers(binning), nw.Int64), {}
    check_kind(name, binning, _kind(dtype))
    if kind == "number":
        return _read_number(
            column, rules.has_large_integers(binning) and dtype.is_integer(), dtype
        ), {}
    if dtype == nw.Duration:
        if dtype.time_unit == "ns" and not frame.implementation.is_duckdb():
            nanosecond = np.timedelta64(1, "ns")
            return _Operand(column.dt.total_nanoseconds(), lambda t: int(t // nanosecond)), {}
        return _Operand(column.cast(nw.Duration("us")), rules.whole_microseconds), {}
    if getattr(dtype, "time_zone", None) and frame.implementation.is_duckdb():
        # DuckDB prints times in the zone of its connection, which narwhals cannot change.
        return _Operand(column, rules.instant), {}
    return _Operand(_in_utc(column, dtype).cast(nw.String), None), {}


def _read_category(
    column: nw.Expr, dtype: Any, name: str, binning: Binning
) -> tuple[_Operand, dict[Any, int]]:
    if dtype.is_numeric() or dtype == nw.Boolean:
        levels = rules.numeric_levels(name, binning, float32=dtype == nw.Float32)
        if dtype.is_integer() and any(abs(value) >= EXACT_INTEGERS for value in levels):
            texts = {str(rules.exact_number(value)): code for value, code in levels.items()}
            return _Operand(column.cast(nw.String), str), texts
        return _read_number(column, False, dtype), levels
    if binning["storage"]["form"] is None:
        raise rules.unreadable(name)
    text = _plain_text(_in_utc(column, dtype))
    numbers = not any(isinstance(level, str) for level in binning["levels"])
    if numbers and dtype in _TEXTS and not rules.has_large_integers(binning):
        text = text.str.replace_all("(?i)^true$", "1").str.replace_all("(?i)^false$", "0")
        number = nw.when(text.str.contains(f"^{NUMBER}$")).then(text)
        return _read_number(number, False, dtype), rules.numeric_levels(name, binning)
    others = (text for level in binning["levels"] for text in _other_texts(level))
    return _Operand(text, str), rules.text_levels(name, binning, others)


def _read_number(column: nw.Expr, exact: bool, dtype: Any) -> _Operand:
    """Very large integers are compared as they are, and other numbers as doubles."""
    if exact:
        return _Operand(column.cast(dtype), rules.exact_number)
    return _Operand(column.cast(nw.Float64).fill_nan(None), float)


def _other_texts(level: Any) -> Iterator[str]:
    """The ways in which an engine may print a level."""
    yield str(without_zeros(level))
    if isinstance(date := meaning(level), dt.datetime):
        yield date.date().isoformat()
        yield from (date.isoformat(" ", digits) for digits in ("seconds", "milliseconds"))
        yield from (date.isoformat(" ", "microseconds") + zeros for zeros in ("", "000"))


def _plain_text(column: nw.Expr) -> nw.Expr:
    return column.cast(nw.String).str.replace_all(_SPACES, " ").str.strip_chars(" ")


def _in_utc(column: nw.Expr, dtype: Any) -> nw.Expr:
    zoned = getattr(dtype, "time_zone", None)
    return column.dt.convert_time_zone("UTC").dt.replace_time_zone(None) if zoned else column


def _kind(dtype: Any) -> str:
    if dtype.is_numeric() or dtype == nw.Boolean:
        return "number"
    if dtype in (nw.Date, nw.Datetime):
        return "date"
    return "duration" if dtype in (nw.Duration, nw.Time) else "category"
