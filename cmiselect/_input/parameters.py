"""Checks of parameters. Each error names the parameter and what it accepts."""

from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

LOG_OF_UNIT = {"nats": 1.0, "bits": float(np.log(2))}


def check_option(name: str, value: Any, options: Iterable[Any]) -> None:
    """Require one of a few strings, booleans or None."""
    options = list(options)
    if not (value is None or isinstance(value, str | bool | np.bool_)) or value not in options:
        raise ValueError(f"{name} must be one of {options}; got {value!r}.")


def is_integer(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def check_integer(name: str, value: Any, least: int, optional: bool = False) -> None:
    """Require an integer of at least ``least``, or None if it is optional."""
    if not (optional and value is None) and not (is_integer(value) and value >= least):
        also = " or None" if optional else ""
        raise ValueError(f"{name} must be an integer of at least {least}{also}; got {value!r}.")


def check_amount(name: str, value: Any, optional: bool = False) -> None:
    """Require a number that is not negative, or None if it is optional."""
    if not (optional and value is None) and not (_is_real(value) and 0 <= value < np.inf):
        also = " or None" if optional else ""
        raise ValueError(f"{name} must be a number of at least 0{also}; got {value!r}.")


def check_probability(name: str, value: Any) -> None:
    """Require a number strictly between 0 and 1."""
    if not (_is_real(value) and 0 < value < 1):
        raise ValueError(f"{name} must be a number between 0 and 1; got {value!r}.")


def check_n_jobs(value: Any) -> None:
    if value is not None and not (is_integer(value) and value != 0):
        raise ValueError(f"n_jobs must be None or an integer other than 0; got {value!r}.")


def nats_per(unit: Any) -> float:
    """The nats in one of a unit of information."""
    check_option("unit", unit, LOG_OF_UNIT)
    return LOG_OF_UNIT[unit]


def draw_seed(random_state: Any) -> int:
    """One seed for the whole fit: an integer itself, or a draw from anything else."""
    try:
        generator = check_random_state(random_state)
    except ValueError:
        raise ValueError(
            "random_state must be None, an integer in [0, 2**32) or a RandomState; "
            f"got {random_state!r}."
        ) from None
    return int(random_state if is_integer(random_state) else generator.randint(2**31))


def read_depth(value: Any, n_features: int) -> int:
    """The number of features that a numeric ``n_features_to_select`` asks for."""
    if is_integer(value) and value >= 1:
        return int(value)
    if _is_real(value) and 0 < value <= 1:
        return max(int(value * n_features + 1e-9), 1)
    raise ValueError(
        "n_features_to_select must be 'auto', 'significant', a positive integer or a fraction; "
        f"got {value!r}."
    )


def column_positions(columns: Any, names: Sequence[str], parameter: str) -> list[int]:
    """Positions for column names, positions or a mask. An integer is always a position."""
    index = {name: j for j, name in enumerate(names)}
    return [] if columns is None else _positions(columns, names, index, parameter)


def _positions(
    columns: Any, names: Sequence[str], index: dict[str, int], parameter: str
) -> list[int]:
    items = list(columns) if np.iterable(columns) and not isinstance(columns, str) else [columns]
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != len(names):
            raise ValueError(f"{parameter} is a mask of {len(items)} for {len(names)} columns.")
        return np.flatnonzero(items).tolist()
    positions = []
    for item in items:
        if isinstance(item, str) and item in index:
            positions.append(index[item])
        elif is_integer(item) and -len(names) <= item < len(names):
            positions.append(int(item) % len(names))
        else:
            raise ValueError(
                f"{parameter} has {item!r}, which is neither the name nor the position of one of "
                f"the {len(names)} columns."
            )
    return list(dict.fromkeys(positions))


def read_features(feature_groups: Any, names: Sequence[str]) -> list[tuple[int, ...]]:
    """The groups of columns that enter together, and each other column alone, in column order."""
    groups = feature_groups.values() if isinstance(feature_groups, dict) else feature_groups
    if groups is not None and not _is_list(groups):
        raise ValueError(f"feature_groups must be lists of columns; got {feature_groups!r}.")
    features = []
    grouped: set[int] = set()
    index = {name: j for j, name in enumerate(names)}
    for group in () if groups is None else groups:
        members = _positions(group, names, index, "feature_groups") if _is_list(group) else []
        if not members:
            raise ValueError(f"Each of feature_groups must be a list of columns; got {group!r}.")
        if shared := grouped.intersection(members):
            raise ValueError(f"Column {names[min(shared)]!r} is in two of feature_groups.")
        grouped.update(members)
        features.append(tuple(sorted(members)))
    return sorted(features + [(j,) for j in range(len(names)) if j not in grouped])


def _is_list(value: Any) -> bool:
    return np.iterable(value) and not isinstance(value, str)


def _is_real(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
