"""Match levels by value, even if a file or a database gives them back in another type."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np

from cmiselect._core.data.matrix import Array

NUMBER = r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_TRUTH = {"true": True, "false": False}
_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


def match_levels(levels: Sequence[Any], known: Sequence[Any], name: str) -> Array:
    """The position of each level among the known ones, or -1."""
    exact = {str(level): i for i, level in enumerate(known)}
    typed = {level: i for i, level in enumerate(known) if not isinstance(level, str)}
    found = np.array([(exact if isinstance(v, str) else typed).get(v, -1) for v in levels], int)
    retyped = [i for i in np.flatnonzero(found < 0).tolist() if meaning(levels[i]) is not None]
    if not retyped:
        return found
    by_meaning, by_rounding = defaultdict(list), defaultdict(list)
    for i, level in enumerate(known):
        by_meaning[value := meaning(level)].append(i)
        by_rounding[as_float32(value)].append(i)
    for i in retyped:
        level, value = levels[i], meaning(levels[i])
        meant = by_meaning.get(value) or by_rounding.get(value) or by_meaning[as_float32(value)]
        if isinstance(level, str) and not isinstance(value, datetime):
            # Two texts are two levels, except for a code that has lost its leading zeros.
            padded = [k for k in meant if without_zeros(known[k]) == level]
            meant = [k for k in meant if not isinstance(known[k], str)] or padded * (
                len(padded) < 2
            )
        if len(meant) > 1:
            raise ValueError(
                f"{name} holds {level!r}, which could be the level {known[meant[0]]!r} or "
                f"{known[meant[1]]!r}. Give it the type that it had in fit."
            )
        found[i] = meant[0] if meant else -1
    return found


def meaning(level: Any) -> Any:
    """The number, truth value or date that a level stands for; None for other text."""
    if not isinstance(level, str):
        return level
    try:
        if re.fullmatch(NUMBER, level):
            return int(level) if level.lstrip("+-").isdigit() else float(level)
        if re.match(r"\d{4}-\d\d-\d\d", level):
            date = datetime.fromisoformat(level)
            return date.astimezone(UTC).replace(tzinfo=None) if date.tzinfo else date
    except ValueError, OverflowError:
        return None
    return _TRUTH.get(level.lower())


def as_float32(value: Any) -> Any:
    """A fraction as float32 holds it. Whole numbers stay, since they would become each other."""
    fraction = isinstance(value, float) and abs(value) < _LARGEST_FLOAT32 and value % 1
    return float(np.float32(value)) if fraction else value


def without_zeros(level: Any) -> Any:
    """A code of digits as it is written once it has been read as a number."""
    return (level.lstrip("0") or "0") if isinstance(level, str) and level.isdigit() else level
