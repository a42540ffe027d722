"""Read text as numbers or dates, where it has one reading that keeps distinct values distinct."""

import re
from datetime import datetime, timedelta
from typing import Any

# Among numbers or dates, these marks mean a missing value.
GAP_MARKS = frozenset(
    {"na", "n/a", "n.a.", "nan", "nat", "<na>", "null", "?", ".", "-", "--", "\u2013", "\u2014"}
    | {"\\n", "#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}
)
# So does one of these words, but two of them may be two different answers.
GAP_WORDS = frozenset({"none", "nil", "missing", "unknown"})
# Text with this many distinct numbers or dates is not a category.
MANY_VALUES = 20
# It still is if it has more other words than this.
FEW_STRAYS = 5

_ASCII = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}
_ASCII |= str.maketrans("\u2212\u2019\uffe1\uffe5", "-'£¥")
_AMOUNT = r"(\()?[-+]?[$€£¥₹]? ?[-+]?(?P<digits>{}(?:e[-+]?\d+)?|inf|infinity) ?[$€£¥₹%]?-?(?(1)\))"
_NUMBERS = {
    "point": re.compile(_AMOUNT.format(r"(?:\d*|[1-9]\d?\d?(?:,\d\d)*(?:[,' ]\d{3})+)(?:\.\d*)?")),
    "comma": re.compile(_AMOUNT.format(r"(?:\d*|[1-9]\d?\d?(?:[.' ]\d{3})+)(?:,\d*)?")),
}
# Plain decimals, and thousands after a dollar or pound sign, have a decimal point by custom.
_CUSTOMS = (re.compile(r"[-+($£]*\d+\.\d+[%)]?"), re.compile(r"[-+(]*[$£][-+ \d,]+\)?"))
_DAYS = (
    *("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d", "%d %b %y"),
    *("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%b %Y", "%B %Y", "%d%b%Y"),
)
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_DATES = ("iso", *(day + time for day in _DAYS for time in _TIMES))
_DATE_LIKE = re.compile(r"(?=.*\d{4}|\w+[-/]\w+[-/]\d)(\w+[-/., ]+\w|\d\d[A-Za-z])[\w :+,./-]*")
_EXTRAS = re.compile(r"(?i)^(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?,? | (utc|gmt)$")


def read_text(
    cells: list[Any], name: str, known: str | None = None
) -> tuple[str, list[Any]] | None:
    """The spelling and values of distinct cells, with None for gaps; or None for a category.

    A ``known`` spelling, from an earlier fit, is used wherever it fits.
    """
    texts = [str(cell) for cell in cells]
    words = [text for text in texts if not _gap(text)]
    if known is not None and len(values := _read(words, known)[0]) == len(words):
        return known, [values.get(text) for text in texts]
    attempts = {spelling: _read(words, spelling) for spelling in _spellings(words)}
    readings = {spelling: values for spelling, (values, strays) in attempts.items() if not strays}
    if readings:
        spelling, values = next(iter(readings.items()))
        doubt = _second_reading(readings) or (None if known else _clash(cells, values))
        if doubt is None:
            return spelling, [values.get(text) for text in texts]
    else:
        values, strays = min(attempts.values(), key=lambda pair: len(pair[1]), default=({}, []))
        if len(strays) > FEW_STRAYS:
            return None
        doubt = f"holds numbers or dates as text, but also {strays}"
    if len(values) < (1 if known else MANY_VALUES):
        return None
    raise ValueError(
        f"{name} {doubt}. Convert it first, as with the thousands=, decimal=, na_values= or "
        "date_format= options of pandas.read_csv, or make the column a category."
    )


def _gap(text: str) -> str | None:
    """The kind of gap that a text stands for, if any."""
    text = text.lower()
    return "mark" if text in GAP_MARKS else text if text in GAP_WORDS else None


def _spellings(words: list[str]) -> tuple[str, ...]:
    if all(map(str.isdigit, words)):  # with leading zeros they are codes, such as postcodes
        return ("point",) if words and not any(w[0] == "0" and w[2:] for w in words) else ()
    dated = any(map(_DATE_LIKE.fullmatch, words[: FEW_STRAYS + 1]))
    return (*_NUMBERS, "clock", *(_DATES if dated else ()))


def _second_reading(readings: dict[str, dict[str, Any]]) -> str | None:
    (spelling, values), *others = readings.items()
    if spelling == "point" and any(all(map(form.fullmatch, values)) for form in _CUSTOMS):
        return None
    if "%y" in spelling:  # spreadsheets put the years 30 to 68 a century before Python does
        earlier = {w: d.replace(year=d.year - 100) for w, d in values.items() if d.year >= 2030}
        others.append((spelling, earlier))
    rivals = ((w, v) for _, other in others for w, v in other.items() if v != values[w])
    return next((f"is ambiguous: {w!r} could be {values[w]} or {v}" for w, v in rivals), None)


def _clash(cells: list[Any], values: dict[str, Any]) -> str | None:
    """Two texts that would become one value, or that are in different units."""
    by_value: dict[str, str] = {}
    by_unit: dict[str, str] = {}
    for text in (cell for cell in cells if isinstance(cell, str)):
        first = by_value.setdefault(repr(values.get(text)), text)
        if first != text and (text in values or _gap(first) != _gap(text)):
            return f"has both {first!r} and {text!r}, which would become one value"
        if values.get(text) and not isinstance(values[text], datetime):
            by_unit.setdefault(re.sub("[^$€£¥₹%:]", "", text.translate(_ASCII)), text)
    if len(by_unit) > 1:
        return "has both {!r} and {!r}, which may be in different units".format(*by_unit.values())
    return None


def _read(words: list[str], spelling: str) -> tuple[dict[str, Any], list[str]]:
    """The values of the words that fit a spelling, and the first few that do not."""
    values, strays = {}, []
    for word in words:
        try:
            values[word] = (_number if spelling in _NUMBERS else _date)(word, spelling)
        except ValueError:
            strays.append(word)
            if len(strays) > FEW_STRAYS:
                break
    return values, strays


def _number(word: str, spelling: str) -> float:
    word = word.translate(_ASCII).lower()
    if len(word) > 300 or (parts := _NUMBERS[spelling].fullmatch(word)) is None:
        raise ValueError(word)
    digits = re.sub("[,' ]" if spelling == "point" else "[.' ]", "", parts["digits"])
    value = int(digits) if digits.isdigit() and digits[15:] else float(digits.replace(",", "."))
    return -value if re.search(r"\(|(?<!e)-", word) else value


def _date(word: str, spelling: str) -> datetime | timedelta:
    if spelling == "clock":
        if not (parts := re.fullmatch(r"(\d?\d):([0-5]\d)(?::([0-5]\d))?", word)):
            raise ValueError(word)
        hours, minutes, seconds = map(int, parts.groups("0"))
        return timedelta(hours=hours, minutes=minutes, seconds=seconds)
    word = _EXTRAS.sub("", word)
    if spelling == "iso":
        return datetime.fromisoformat(word + "-01" if re.fullmatch(r"\d{4}-\d\d", word) else word)
    return datetime.strptime(re.sub(r"[-/., ]+", " ", word), spelling)
