"""An output column of the splitter as a short list of comparisons, which any engine can run."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

from cmiselect._core.data.matrix import Array
from cmiselect._input.binning.binned import Binning, level_codes, with_roundings
from cmiselect._input.binning.matching import as_float32, meaning
from cmiselect._input.column import EXACT_INTEGERS


@dataclass(frozen=True)
class Rule:
    """The first case that holds gives the output."""

    gap: float | None  # for a missing value, unless `rest` serves
    among: list[tuple[list[Any], float]]  # for a value that is in a list
    below: list[tuple[Any, float]]  # for a value under a threshold
    rest: float


def column_rules(binning: Binning, outputs: Array, levels: dict[Any, int]) -> list[Rule]:
    """A rule per row of ``outputs`` (columns, codes). A category's ``levels`` give their codes."""
    thresholds, members = binning["thresholds"], levels
    ordered = binning["kind"] not in ("category", "empty")
    if len(binning["specials"]):
        values, positions = with_roundings(binning["specials"])
        members = dict(zip(values, positions + len(thresholds) + 1, strict=True))
    rules = []
    for output in outputs.astype(float).tolist():
        among = defaultdict(list)
        for value, code in members.items():
            if ordered or output[code] != output[-1]:
                among[output[code]].append(value)
        rules.append(
            Rule(
                gap=output[-1] if ordered else None,
                among=[(values, result) for result, values in among.items()],
                below=[
                    (t, output[k]) for k, t in enumerate(thresholds) if output[k] != output[k + 1]
                ],
                rest=output[len(thresholds) if ordered else -1],
            )
        )
    return rules


def numeric_levels(name: str, binning: Binning, float32: bool = False) -> dict[Any, int]:
    """The code of each number that stands for a level, in a column of doubles or of float32."""
    numbers = [v + 0 for v in map(meaning, binning["levels"]) if isinstance(v, int | float)]
    if float32:
        return _codes([as_float32(value) for value in numbers], name, binning)
    widened = [float(str(np.float32(v))) for v in numbers if v % 1 > 0 and as_float32(v) == v]
    return _codes(numbers + widened, name, binning)


def has_large_integers(binning: Binning) -> bool:
    """Whether a column's numbers must be compared as they are, since doubles would round them."""
    if binning["kind"] == "category":
        return any(isinstance(v, int) and abs(v) >= EXACT_INTEGERS for v in binning["levels"])
    return binning["thresholds"].dtype.kind != "f" or binning["specials"].dtype.kind != "f"


def exact_number(value: Any) -> float:
    """A built-in integer if the number is whole, and else a float."""
    return int(value) if np.isfinite(float(value)) and value % 1 == 0 else float(value)


def text_levels(name: str, binning: Binning, others: Iterable[str] = ()) -> dict[Any, int]:
    """The code of each level's text, of the variants seen in ``fit``, and of some other texts."""
    codes = _codes([*map(str, binning["levels"]), *others], name, binning)
    variants = binning["storage"]["variants"].items()
    return codes | {text: codes[str(level)] for text, level in variants if str(level) in codes}


def sortable_range(time: Any) -> tuple[str, str]:
    """The shortest and the longest ISO text of a date or a time of day.

    Every engine's text for the same instant sorts between the two, whatever digits it prints.
    """
    is_date = isinstance(time, np.datetime64)
    day, clock = np.datetime_as_string(time if is_date else np.datetime64(0, "s") + time).split("T")
    longest = (clock if "." in clock else f"{clock}.").ljust(len("00:00:00.123456789"), "0")
    if is_date:
        return f"{day} {longest.rstrip('0:.')}".rstrip(), f"{day} {longest}"
    hours = f"{min(time // np.timedelta64(1, 'h'), 99):02}"
    return hours + longest[2:].rstrip("0:."), hours + longest[2:]


def whole_microseconds(duration: np.timedelta64) -> timedelta:
    """A duration rounded up, which changes no comparison with whole microseconds."""
    return timedelta(microseconds=-int(-duration // np.timedelta64(1, "us")))


def instant(date: np.datetime64) -> datetime:
    """A date in UTC, rounded up to whole microseconds."""
    return datetime.fromtimestamp(0, UTC) + whole_microseconds(date - np.datetime64(0, "s"))


def unreadable(name: str) -> ValueError:
    """The error for a column whose values only the package itself can read."""
    return ValueError(
        f"Column {name!r} was written in a form that only transform of a table in memory can "
        "read. Convert it to plain numbers, dates or text, and fit again."
    )


def _codes(levels: list[Any], name: str, binning: Binning) -> dict[Any, int]:
    return dict(zip(levels, level_codes(levels, name, binning).tolist(), strict=True))
