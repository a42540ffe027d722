"""Write the splitter's rules as standard SQL. Names and levels are always quoted."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Any

import numpy as np

from cmiselect._core.data.matrix import Array
from cmiselect._input.binning import rules
from cmiselect._input.binning.binned import Binning
from cmiselect._input.binning.storage import DATE_EDITS


@dataclass(frozen=True)
class _Operand:
    """How to read a column and compare it."""

    value: str
    is_gap: str
    literal: Callable[[Any], str] | None  # None for dates and times that are compared as text

    def among(self, values: list[Any]) -> str:
        if self.literal is not None:
            return f"{self.value} IN ({', '.join(map(self.literal, values))})"
        ranges = (map(_text, rules.sortable_range(value)) for value in values)
        return " OR ".join(f"{self.value} BETWEEN {low} AND {high}" for low, high in ranges)

    def below(self, value: Any) -> str:
        bound = self.literal(value) if self.literal else _text(rules.sortable_range(value)[0])
        return f"{self.value} < {bound}"


def select_statement(
    table: Any,
    names: Sequence[str],
    binnings: Sequence[Binning],
    outputs: Iterable[Array],
    output_names: Iterable[str],
) -> str:
    """One SELECT that gives each column's ``outputs`` (columns, codes) by its bins."""
    parts = [table] if isinstance(table, str) else table
    if not (
        isinstance(parts, list | tuple) and parts and all(isinstance(p, str) and p for p in parts)
    ):
        raise ValueError(f"table must be a name, or a tuple such as (schema, name); got {table!r}.")
    cases = []
    for name, binning, output in zip(names, binnings, outputs, strict=True):
        # SQLite reads a quoted name that it does not know as text, unless it is qualified.
        operand, levels = _read(f"t.{_name(name)}", name, binning)
        result = _float if output.dtype.kind == "f" else _exact
        cases += [
            _case(operand, rule, result) for rule in rules.column_rules(binning, output, levels)
        ]
    columns = (f"  {case} AS {_name(name)}" for case, name in zip(cases, output_names, strict=True))
    return "SELECT\n" + ",\n".join(columns) + f"\nFROM {'.'.join(map(_name, parts))} AS t"


def _case(operand: _Operand, rule: rules.Rule, result: Callable[[float], str]) -> str:
    cases = [] if rule.gap is None else [(operand.is_gap, rule.gap)]
    cases += [(operand.among(values), output) for values, output in rule.among]
    cases += [(operand.below(threshold), output) for threshold, output in rule.below]
    lines = [f"    WHEN {condition} THEN {result(output)}" for condition, output in cases]
    if not lines:
        return result(rule.rest)
    return "\n".join(["CASE", *lines, f"    ELSE {result(rule.rest)}", "  END"])


def _read(column: str, name: str, binning: Binning) -> tuple[_Operand, dict[Any, int]]:
    """The operand for a column, and the codes of its levels."""
    kind, form, is_null = binning["kind"], binning["storage"]["form"], f"{column} IS NULL"
    text, exact = f"TRIM(CAST({column} AS VARCHAR))", rules.has_large_integers(binning)
    if kind == "empty":
        return _Operand(column, is_null, _text), {}
    if form is None:
        raise rules.unreadable(name)
    if kind == "category" and form == "text":
        return _Operand(text, is_null, _text), rules.text_levels(name, binning)
    if kind == "category":
        return _number(column, is_null, exact), rules.numeric_levels(name, binning)
    if form == "zoned":
        return _Operand(column, is_null, _instant), {}
    if kind == "duration" and form == "typed":
        return _Operand(column, is_null, _seconds), {}
    for old, new in DATE_EDITS if kind == "date" else binning["storage"]["edits"]:
        text = f"REPLACE({text}, {_text(old)}, {_text(new)})"
    if form == "text":
        is_null += f" OR SUBSTR(LTRIM({text}, '+-.'), 1, 1) NOT BETWEEN '0' AND '9'"
    if kind != "number":
        return _Operand(text, is_null, None), {}
    if form == "text":
        return _number(f"CAST({text} AS DECIMAL(38))" if exact else text, is_null, exact), {}
    # Engines that have NaN sort it above all numbers, whatever its sign.
    value = f"CAST({column} AS DOUBLE PRECISION)"
    return _number(column, f"{is_null} OR ({value} > 0 AND -{value} > 0)", exact), {}


def _number(value: str, is_gap: str, exact: bool) -> _Operand:
    if exact:
        return _Operand(value, is_gap, _exact)
    return _Operand(f"CAST({value} AS DOUBLE PRECISION)", is_gap, _float)


def _exact(value: Any) -> str:
    number = rules.exact_number(value)
    return str(number) if isinstance(number, int) else _float(number)


def _float(value: Any) -> str:
    """An exponent makes the literal a double, where it would otherwise be a decimal."""
    text = repr(float(value)).replace("inf", "9e999")
    return text if "e" in text else f"{text}e0"


def _instant(date: np.datetime64) -> str:
    """Text, which becomes a zoned time beside one, and sorts rightly beside text in UTC."""
    return _text(rules.instant(date).isoformat(" "))


def _seconds(duration: np.timedelta64) -> str:
    """Text, which becomes an interval beside an interval, and a number beside a number."""
    microseconds = rules.whole_microseconds(duration) // timedelta(microseconds=1)
    return _text(f"{Decimal(microseconds).scaleb(-6):f}")


def _text(value: str) -> str:
    return _quoted(value, "'")


def _name(value: str) -> str:
    return _quoted(value, '"')


def _quoted(value: str, quote: str) -> str:
    if "\0" in value:
        raise ValueError(f"SQL cannot hold the null character in {value!r}.")
    return quote + value.replace(quote, 2 * quote) + quote
