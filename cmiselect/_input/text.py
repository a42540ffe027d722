"""Recognise numbers and dates that arrive as text."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice
from typing import Any

# Among numbers or dates, these words mean a missing value.
GAP_WORDS = frozenset(
    {"na", "n/a", "n.a.", "nan", "nat", "<na>", "null", "none", "nil", "missing", "unknown"}
    | {"?", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "\\n"}
    | {"#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}
)
# This many distinct numbers or dates, with at most that many other words, are not a category.
MANY_VALUES, FEW_STRAYS = 20, 5

_CURRENCY = "$€£¥₹"
_DECORATED = re.compile(
    rf"(?P<open>\()?(?P<before>[-+]?)[{_CURRENCY}]?\s*(?P<sign>[-+]?)"
    rf"(?P<digits>[\d.,'\N{{RIGHT SINGLE QUOTATION MARK}}\s]*\d[.,]?(?:[eE][-+]?\d+)?)"
    rf"\s*[{_CURRENCY}%]?(?P<after>-?)(?(open)\))"
)
_GROUPED = {
    "point": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:,\d\d)*(?:[,' ]\d{3})+)(?:\.\d*)?(?:e.+)?"),
    "comma": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,\d*)?(?:e.+)?"),
}
_DAYS = (
    *("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y"),
    *("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%b %Y", "%B %Y", "%d%b%Y"),
)
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_DATE_LIKE = re.compile(r"(?=.*\d{4}|\w+[-/]\w+[-/]\d)(\w+[-/., ]+\w|\d\d[A-Za-z])[\w\s:+,./-]*")
# A weekday in front of a date, or UTC after it, changes nothing.
_DATE_EXTRAS = re.compile(
    r"^(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?,? | (utc|gmt)$", re.IGNORECASE
)
_CLOCK = re.compile(r"\d?\d:\d\d(:\d\d)?")
_DATE_SPELLINGS = ("iso", *(day + time for day in _DAYS for time in _TIMES))


def read_text(
    words: list[str], name: str, known: str | None = None
) -> tuple[str, list[Any]] | None:
    """The spelling and values of distinct words that are all numbers or dates; else None.

    A ``known`` spelling is preferred wherever it fits. Words for a gap become None.
    """
    real = [word for word in words if word.lower() not in GAP_WORDS]
    if not real:
        return None if known is None else (known, [None] * len(words))
    readings: dict[str, list[Any]] = {}
    strays: list[str] = []
    for spelling in _spellings(real, known):
        values, failed = _read_all(real, spelling)
        if not failed:
            readings[spelling] = values
            if spelling in (known, "iso") or (spelling == "point" and _surely_point(real)):
                break
        elif len(failed) <= FEW_STRAYS and len(values) >= (1 if spelling == known else MANY_VALUES):
            strays = min(strays or failed, failed, key=len)
    if not readings:
        if strays:
            raise ValueError(
                f"{name} holds numbers or dates as text, but also {strays}. Replace those with "
                "values or NaN, or make the column a category."
            )
        return None
    (spelling, values), *others = readings.items()
    for _, other in others:
        for word, a, b in zip(real, values, other, strict=True):
            if a != b:
                raise ValueError(
                    f"{name} is ambiguous: {word!r} could be {a} or {b}. Convert it first, as with "
                    "the thousands=, decimal= or date_format= options of pandas.read_csv, or make "
                    "the column a category."
                )
    lookup = dict(zip(real, values, strict=True))
    return spelling, [lookup.get(word) for word in words]


def _spellings(words: list[str], known: str | None) -> Iterator[str]:
    if known is not None:
        yield known
    # Numbers with leading zeros are codes, such as postcodes.
    if known in _GROUPED or not all(map(str.isdigit, words)) or not any(map(_padded, words)):
        yield from _GROUPED
    if sum(bool(_DATE_LIKE.fullmatch(word)) for word in words[: 2 * FEW_STRAYS]) * 2 >= min(
        len(words), 2 * FEW_STRAYS
    ):
        yield from _DATE_SPELLINGS
    if all(map(_CLOCK.fullmatch, words)):
        yield "clock"


def _surely_point(words: list[str]) -> bool:
    """Whether a reader of CSV files would take the words as they are, or they count dollars."""
    return not any("," in word for word in words) or any(sign in words[0] for sign in "$£")


def _padded(word: str) -> bool:
    return len(word) > 2 and word.startswith("0")


def _read_all(words: list[str], spelling: str) -> tuple[list[Any], list[str]]:
    """The values, and the first few words that do not fit."""
    values: list[Any] = []

    def failures() -> Iterator[str]:
        for word in words:
            try:
                values.append((_number if spelling in _GROUPED else _date)(word, spelling))
            except ValueError:
                yield word

    return values, list(islice(failures(), FEW_STRAYS + 1))


def _number(word: str, spelling: str) -> float:
    word = unicodedata.normalize("NFKC", word).replace("\N{MINUS SIGN}", "-")
    if word.lstrip("+-").lower() in ("inf", "infinity"):
        return float(word)
    if (parts := _DECORATED.fullmatch(word)) is None:
        raise ValueError(word)
    digits = re.sub(r"[\s\N{RIGHT SINGLE QUOTATION MARK}]", " ", parts["digits"].lower())
    if not _GROUPED[spelling].fullmatch(digits):
        raise ValueError(word)
    digits = re.sub("[,' ]" if spelling == "point" else "[.' ]", "", digits).replace(",", ".")
    value = int(digits) if digits.isdigit() else float(digits)
    negative = parts["open"] or "-" in (parts["before"], parts["sign"], parts["after"])
    return -value if negative else value


def _date(word: str, spelling: str) -> datetime | timedelta:
    if spelling == "clock":
        if not _CLOCK.fullmatch(word):
            raise ValueError(word)
        hours, minutes, seconds = map(int, f"{word}:0".split(":")[:3])
        return timedelta(hours=hours, minutes=minutes, seconds=seconds)
    word = _DATE_EXTRAS.sub("", word)
    if spelling == "iso":
        return datetime.fromisoformat(word + "-01" if re.fullmatch(r"\d{4}-\d\d", word) else word)
    return datetime.strptime(re.sub(r"[-/., ]+", " ", word), spelling)
