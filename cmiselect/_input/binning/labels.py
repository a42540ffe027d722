"""Short names for bins, and for the flags of one-hot output."""

from itertools import pairwise
from typing import Any

import numpy as np

from cmiselect._core.data.matrix import Array
from cmiselect._input.binning.binned import Binning, levels_by_bin

# xgboost refuses feature names with these characters.
_SAFE_NAME = str.maketrans({"[": "(", "]": ")", "<": "\N{FULLWIDTH LESS-THAN SIGN}"})


def bin_labels(binning: Binning) -> list[str]:
    """A short, distinct label for each bin, then one for the gaps."""
    if binning["kind"] == "category":
        labels = [_some(levels) for levels in levels_by_bin(binning)]
    elif len(binning["thresholds"]) == 0:
        labels = ["all"]
    else:
        cuts = _shortest(binning["thresholds"])
        inner = [f"{low}_to_{high}" for low, high in pairwise(cuts)]
        labels = [f"below_{cuts[0]}", *inner, f"from_{cuts[-1]}"]
    labels += [f"special_{text}" for text in _shortest(binning["specials"], least_digits=15)]
    return [f"'{label}'" if label == "missing" else label for label in labels] + ["missing"]


def safe_names(names: list[str]) -> list[str]:
    """Feature names that xgboost accepts, numbered where they would repeat."""
    taken: dict[str, None] = {}
    for name in names:
        safe = unique = name.replace("<=", "\N{LESS-THAN OR EQUAL TO}").translate(_SAFE_NAME)
        number = 1
        while unique in taken:
            number += 1
            unique = f"{safe}_{number}"
        taken[unique] = None
    return list(taken)


def _some(levels: list[Any], shown: int = 3) -> str:
    more = f"_and_{len(levels) - shown}_more" if len(levels) > shown else ""
    return "_or_".join(map(str, levels[:shown])) + more


def _shortest(thresholds: Array, least_digits: int = 7) -> list[str]:
    """Thresholds as text, with no more digits than tell them apart."""
    if thresholds.dtype.kind == "M":
        return np.datetime_as_string(thresholds, unit="auto").tolist()
    if thresholds.dtype.kind == "m":
        return [f"{text}s" for text in _shortest(thresholds / np.timedelta64(1, "s"))]
    if thresholds.dtype.kind != "f":
        return [str(value) for value in thresholds]
    for digits in range(least_digits, 18):
        texts = [f"{value:.{digits}g}" for value in thresholds]
        if len(set(texts)) == len(texts):
            break
    return texts
