"""A category that comes back in another type."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest

from cmiselect import InfoGainSplitter


def fitted_on(levels):
    """A splitter that gives each level the bin of its position."""
    X = pd.DataFrame({"x": pd.Series(levels).repeat(10)})
    splitter = InfoGainSplitter(categorical_features=["x"], cuts={"x": [[v] for v in levels]})
    return splitter.fit(X, np.arange(len(X)) % 2)


def codes(splitter, values):
    return splitter.transform(pd.DataFrame({"x": values}))[:, 0].tolist()


RETYPED = {
    "bool as number": ([True, False], [1, 0]),
    "bool as float": ([True, False], [1.0, 0.0]),
    "bool as text": ([True, False], ["true", "FALSE"]),
    "float64 as float32": (np.array([0.1, 250.7]), np.float32([0.1, 250.7])),
    "text as number": (["250.10", "1e3"], [250.1, 1000]),
    "text as float32": (["250.10", "0.30"], np.float32([250.1, 0.3])),
    "number as padded text": ([2134, 7], ["02134", "007"]),
    "date as text": (
        [dt.date(2024, 1, 1), dt.date(2024, 3, 1)],
        ["2024-01-01 00:00:00", "2024-03-01T00:00"],
    ),
}


@pytest.mark.parametrize("order", [1, -1], ids=["forth", "back"])
@pytest.mark.parametrize("change", RETYPED)
def test_retyped_levels_are_matched(change, order):
    before, after = RETYPED[change][::order]
    assert codes(fitted_on(before), after) == [0, 1]


@pytest.mark.parametrize(
    ("levels", "value"),
    [
        (["250.1", "250.10"], 250.1),
        (["007", "7"], 7),
        (["true", "1"], True),
        ([0.1, 0.1 + 1e-12], np.float32(0.1)),
    ],
)
def test_a_value_that_two_levels_could_mean_is_refused(levels, value):
    splitter = fitted_on(levels)
    assert codes(splitter, levels) == [0, 1]
    with pytest.raises(ValueError, match=r"Column 'x' holds .* could be the level"):
        codes(splitter, np.array([value]))


@pytest.mark.parametrize(
    ("levels", "value"),
    [(["1.1", "a"], "1.10"), ([2**24 + 1, 0], 2**24), ([0.1, 0.2], 0.1 + 1e-12), ([1, 0], "1x")],
)
def test_a_new_level_that_resembles_a_known_one_is_unseen(levels, value):
    assert codes(fitted_on(levels), [value]) == [2]
