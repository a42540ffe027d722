"""Turn the arguments of a call on a lazy frame into those of a call on a table in memory."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

from cmiselect._core.data.matrix import Array
from cmiselect._input.column import read_column
from cmiselect._input.lazy.base import Engine
from cmiselect._input.lazy.engines import engine_of
from cmiselect._input.lazy.sampling import Sampler
from cmiselect._input.parameters import column_positions, draw_seed

# The search looks at no more rows than this, even of a table in memory.
MAX_ROWS = 150_000


class Loaded(NamedTuple):
    """The arguments of a call, in memory."""

    X: Any
    y: Any
    groups: Any
    sample_weight: Any
    n_rows: int | None = None  # in the whole of a lazy frame; None for any other table
    blocks: Array | None = None  # in a sample in time order, a code for each unbroken series


def load(
    X: Any,
    y: Any,
    groups: Any = None,
    sample_weight: Any = None,
    random_state: Any = 0,
    *,
    max_rows: int = MAX_ROWS,
    ordered: bool = False,
) -> Loaded:
    """Collect a lazy frame, or about ``max_rows`` of its rows. Other tables pass untouched.

    ``y``, ``groups`` and ``sample_weight`` name columns, and all other columns are features.
    Rows that are ``ordered`` in time are drawn in blocks. The factors that weight a sample back
    have a mean of 1, so they never pass for counts of rows.
    """
    if (engine := engine_of(X)) is None:
        return Loaded(X, y, groups, sample_weight)
    schema, outputs = engine.schema, _outputs(y)
    others = {"groups": groups, "sample_weight": sample_weight}
    roles = [("y", name) for name in outputs]
    roles += [(role, name) for role, name in others.items() if name is not None]
    for role, name in roles:
        if not isinstance(name, str):
            raise TypeError(
                f"X is a lazy frame, so {role} must be the name of one of its columns; "
                f"got {type(name).__name__}."
            )
        if name not in schema:
            raise ValueError(f"{role} names the column {name!r}, which X does not have.")
    named = list(dict.fromkeys(name for _, name in roles))
    if len(named) == len(schema):
        raise ValueError(f"X has no columns besides {named}, so it has 0 feature(s).")

    if (n_rows := engine.count()) <= max_rows:
        frame, chance, blocks = engine.collect_all(), np.ones(1), None
    else:
        n_weighted = _count_complete(engine, named, sample_weight)
        seed = draw_seed(random_state)
        sampler = Sampler(engine, outputs, groups, sample_weight, n_weighted, max_rows, seed)
        frame, chance, blocks = sampler.draw(schema.names(), ordered)
    groups, weight = (None if n is None else frame[n].to_native() for n in others.values())
    if len(np.unique(chance)) > 1:
        factor = 1 / chance / np.mean(1 / chance)
        weight = factor if weight is None else factor * _numbers(frame, sample_weight)
    features = frame[:, [j for j, name in enumerate(schema) if name not in named]]
    return Loaded(features.to_native(), _label(frame, y), groups, weight, n_rows, blocks)


def split_given(data: Loaded, given: Any) -> tuple[Any, Any]:
    """The arguments ``x`` and ``given`` of an estimate.

    For a lazy frame, ``given`` names some of its features, and ``x`` is the rest.
    """
    if data.n_rows is None:
        return data.X, given
    frame = nw.from_native(data.X, eager_only=True)
    names = [given] if isinstance(given, str) else [] if given is None else given
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise TypeError("x is a lazy frame, so given must be a list of the names of its columns.")
    known = column_positions(names, frame.columns, "given")
    if not (rest := sorted(set(range(frame.shape[1])) - set(known))):
        raise ValueError("given names every feature of the lazy frame, which leaves none for x.")
    return frame[:, rest].to_native(), frame[:, known].to_native() if known else None


def _outputs(y: Any) -> list[Any]:
    if not isinstance(y, Mapping):
        return list(y) if isinstance(y, list | tuple) and y else [y]
    if set(y) != {"event", "time"}:
        raise ValueError(f"A survival label is {{'event': name, 'time': name}}; got {y!r}.")
    return [y["event"], y["time"]]


def _label(frame: nw.DataFrame[Any], y: Any) -> Any:
    """One column, a table of several, or a record array of events and times."""
    if not isinstance(y, Mapping):
        return (frame[y] if isinstance(y, str) else frame.select(list(y))).to_native()
    event, time = (_numbers(frame, name) for name in _outputs(y))
    if not np.isin(event, (0, 1)).all():
        raise ValueError(f"The event column {y['event']!r} must hold booleans, or 0 and 1.")
    return np.rec.fromarrays([event == 1, time], dtype=[("event", bool), ("time", float)])


def _numbers(frame: nw.DataFrame[Any], name: str) -> Array:
    column = read_column(frame[name], f"Column {name!r}")
    if column.levels is not None:
        raise ValueError(f"Column {name!r} must hold plain numbers, but holds a {column.kind}.")
    return column.values.astype(float)


def _count_complete(engine: Engine, named: list[str], weight: str | None) -> int:
    """Count the rows that have weight, and refuse the faults that a sample could miss."""
    schema = engine.schema
    if weight is not None and not (schema[weight].is_numeric() or schema[weight] == nw.Boolean):
        raise ValueError(f"sample_weight must hold numbers, but {weight!r} is {schema[weight]}.")
    amount = nw.lit(1.0) if weight is None else nw.col(weight).cast(nw.Float64).fill_null(-1.0)
    tests = [amount > 0, ~(amount.is_finite() & (amount >= 0))]
    for name in named:
        column = nw.col(name)
        gap = column.is_null() | column.is_nan() if schema[name].is_float() else column.is_null()
        tests.append(gap & (amount > 0))
    totals = engine.total(engine.scan(named, {}), *((test, "sum") for test in tests))
    n_weighted, n_bad, *gaps = map(int, totals)
    if n_bad:
        raise ValueError(f"sample_weight has {n_bad} negative, missing or infinite value(s).")
    if not n_weighted:
        raise ValueError("Every sample_weight is zero; at least one weight must be above zero.")
    for name, n_gaps in zip(named, gaps, strict=True):
        if n_gaps:
            raise ValueError(
                f"Column {name!r} has {n_gaps} missing value(s). Drop those rows or fill them in."
            )
    return n_weighted
