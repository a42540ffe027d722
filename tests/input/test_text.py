"""Text becomes numbers or dates only where that has one meaning and merges nothing."""

import datetime as dt
import re

import numpy as np
import pandas as pd
import pytest

from cmiselect import InfoGainSplitter
from cmiselect._input.column import read_column
from cmiselect._input.target import read_target


def read(cells, **options):
    return read_column(list(cells), "Column 'c'", **options)


def many(form, start=1, stop=26):
    return [form.format(i) for i in range(start, stop)]


# Two texts that must stay apart, and the form of their neighbours.
CLASHES = [
    ("1.1", "1.10", "{}.5"),
    ("250.0", "250.00", "{}.5"),
    ("7", "07", "{}1"),
    ("$100", "€100", "${}"),
    ("$100", "€300", "${}"),
    ("50%", "0.5", "{}%"),
    ("None", "Unknown", "{}"),
    ("None", "n/a", "{}"),
    ("59:30", "1:02:03", "{}:15"),
    ("2024-03-01 10:00:00.0000001", "2024-03-01 10:00:00.0000002", "2024-01-{:02}"),
]


@pytest.mark.parametrize(("first", "second", "form"), CLASHES)
def test_few_texts_that_would_merge_are_levels_of_a_column_or_label(first, second, form):
    cells = [first, second, *many(form, stop=4)]
    assert read(cells).levels.tolist() == sorted(cells)
    assert read_target(cells * 5, None, "auto", 25).classes.tolist() == sorted(cells)


@pytest.mark.parametrize(("first", "second", "form"), CLASHES)
def test_many_texts_that_would_merge_are_refused_with_both_named(first, second, form):
    cells = [first, second, *many(form)]
    with pytest.raises(ValueError, match=re.escape(f"'c' has both {first!r} and {second!r}")):
        read(cells)
    assert len(read(cells, category=True).levels) == 27


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (many("{},234"), "'1,234' could be 1234"),
        (many("01/02/20{:02}"), "'01/02/2001' could be 2001-02-01 .* or 2001-01-02"),
        (many("21-03-{:02}"), "'21-03-01' could be 2001-03-21 .* or 2021-03-01"),
        (many("23/03/{}", 55, 80), "'23/03/55' could be 2055-03-23 .* or 1955-03-23"),
        ([*many("{}.679 €"), "999 €"], "'1.679 €' could be 1.679 or 1679"),
        ([*many("${}.679"), "$999"], r"'\$1.679' could be 1.679 or 1679"),
        ([*many("{}.679"), "999"], "'1.679' could be 1.679 or 1679"),
        (many("{},090 $"), r"'1,090 \$' could be 1090.* or 1.09"),
        ([*many("{}"), "10²"], r"but also \['10²'\]"),
        ([*many("{}"), "<5"], r"but also \['<5'\]"),
    ],
)
def test_doubtful_text_is_refused_or_if_it_has_few_values_a_category(cells, message):
    with pytest.raises(ValueError, match=f"Column 'c' .*{message}.*make the column a category"):
        read(cells)
    assert read(cells[:3] + cells[-1:]).kind == "category"


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234.50", "12", "-3e-2"], [1234.5, 12, -0.03]),
        (["1.234,5", "1 000", "0,25"], [1234.5, 1000, 0.25]),
        (["($12)", "$0.50", "0", "-$3", "$4-"], [-12, 0.5, 0, -3, -4]),
        (["7%", "12.5 %"], [7, 12.5]),
        (["1,23,456", "1'000", "\u22125", "-inf"], [123456, 1000, -5, -np.inf]),
        (["-0.0", "0.0", "1.5"], [0, 0, 1.5]),
        (["1", "n/a", "?", "#DIV/0!"], [1, np.nan, np.nan, np.nan]),
        (["1", "unknown", "UNKNOWN"], [1, np.nan, np.nan]),
        ([250.0, "250.00", 3], [250, 250, 3]),
    ],
)
def test_text_with_one_meaning(cells, numbers):
    np.testing.assert_array_equal(read(cells).numbers(), numbers)


def test_values_at_the_ends_of_their_range():
    assert read([f"{i}{'0' * 511}" for i in (1, 2)]).kind == "category"
    late = read(["9999-12-31T23:59:59-05:00", "0001-01-01T00:00:00+05:00", "2024-01-01T00:00Z"])
    assert (late.kind, late.values.tolist()) == ("date", [2, 0, 1])
    with pytest.raises(ValueError, match="Column 'c' holds a value that is out of range"):
        read([10**512, 1])


@pytest.mark.parametrize(
    ("spelling", "cells", "expected"),
    [
        ("point", ["1,234", "1.1", "1.10", "$2", "€2", "007"], [1234, 1.1, 1.1, 2, 2, 7]),
        ("comma", ["1,234", "1.234"], [1.234, 1234]),
        (
            "%d %m %y",
            ["21-03-14", "23/03/66"],
            [dt.datetime(2014, 3, 21), dt.datetime(2066, 3, 23)],
        ),
        ("%m %d %Y %I:%M %p", ["01/02/2024 1:05 PM"], [dt.datetime(2024, 1, 2, 13, 5)]),
        ("iso", ["2024-03"], [dt.datetime(2024, 3, 1)]),
        ("clock", ["1:02:03", "59:30"], [dt.timedelta(seconds=3723), dt.timedelta(hours=59.5)]),
    ],
)
def test_a_stored_spelling_settles_every_doubt(spelling, cells, expected):
    column = read(cells, spelling=spelling)
    values = column.values if column.levels is None else column.levels[column.values]
    assert values.tolist() == expected


def test_doubtful_dates_are_refused_where_fit_saw_real_ones():
    days = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=60)})
    fitted = InfoGainSplitter().fit(days, np.arange(60) > 30)
    with pytest.raises(ValueError, match="'01/02/2024' could be"):
        fitted.transform(pd.DataFrame({"day": ["01/02/2024"]}))


def written_numbers(rng, size):
    places, low = rng.integers(4), rng.integers(-1, 4)
    values = (10 ** rng.uniform(low, low + rng.integers(1, 4), size)).round(places)
    values *= rng.choice([1, -1], size) if rng.random() < 0.3 else 1
    marks = str.maketrans(dict(zip(",.", rng.choice([",.", ".,", " ,", "'."]), strict=True)))
    digits = f"{{:{rng.choice(['', ','])}.{places}f}}"
    form = rng.choice(["{}", "${}", "£{}", "{} €", "{} $", "{}%"])
    return values, [form.format(digits.format(value).translate(marks)) for value in values]


def written_dates(rng, size):
    first = dt.datetime(int(rng.integers(1935, 2025)), int(rng.integers(1, 13)), 1)
    values = rng.integers(rng.choice([11, 300, 3000, 12_000]), size=size)
    form = rng.choice(
        [
            *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d/%m/%y", "%m/%d/%y"),
            *("%y-%m-%d", "%d-%b-%y", "%d %B %Y", "%b %d, %Y", "%d%b%Y", "%a, %d %b %Y"),
        ]
    ) + rng.choice(["", "", " %H:%M", " %I:%M:%S %p"])
    return values, [(first + dt.timedelta(int(days))).strftime(form) for days in values]


def written_durations(rng, size):
    values = rng.integers(rng.choice([3000, 9000, 86_400]), size=size)
    texts = [str(dt.timedelta(seconds=int(seconds))) for seconds in values]
    return values, [text.removeprefix("0:") for text in texts] if rng.random() < 0.5 else texts


@pytest.mark.parametrize("write", [written_numbers, written_dates, written_durations])
def test_ordinary_formats_keep_their_order_or_are_not_read(rng, write):
    n_read = 0
    for _ in range(150):
        values, cells = write(rng, rng.choice([4, 30]))
        try:
            column = read(cells)
        except ValueError:
            assert len(set(cells)) >= 20
            continue
        if column.kind == "category":
            assert len(column.levels) == len(set(cells)) < 20 or all(map(str.isdigit, cells))
            continue
        n_read += 1
        found, true = (np.unique(v, return_inverse=True)[1] for v in (column.numbers(), values))
        assert found.tolist() == true.tolist(), cells
    assert n_read > 90
