"""Find rows that were copied, as by oversampling.

A copy in the training rows lets a model learn a held-out label by heart, and counts one piece
of evidence twice. Rows that merely agree, as they must in a few binary columns, are left alone.
"""

import numpy as np
from scipy import sparse

from cmiselect._core.data.matrix import Array, Matrix, SomeRows

# Copies matter if they add this share to the variance of a sum over some class.
MIN_INFLATION = 0.1
# Twins agree by nature if they differ in label this share as often as random rows do: in one set,
# or on average over all sets. So they do if few rows are distinct.
NATURAL_DISCORD, MAX_MEAN_DISCORD = 0.5, 0.1
MIN_DISTINCT_ROWS = 30
# A row is a copy only if independent columns would give it fewer twins than this.
MAX_CHANCE_TWINS = 0.2
# This many rows are enough to tell that most columns are no identifiers.
GLANCE_ROWS = 64


def first_copies(matrix: Matrix, y: Array, strata: Array, groups: Array | None) -> Array:
    """For each row, the first row that it is a copy of: itself, if it is no copy."""
    own = np.arange(matrix.n_rows)
    keys, identifiers = _row_keys(matrix)
    twin = _first_equal(keys)
    if (twin == own).all() or np.sum(twin == own) < MIN_DISTINCT_ROWS:
        return own
    key = _mix(twin.astype(float)) * 3 + _mix(y.astype(float))
    copy = _first_equal(key)
    discord = _discord(twin, copy, y)
    if groups is not None:
        copy = _first_equal(key * 3 + _mix(groups.astype(float)))
    copy = np.where(discord < NATURAL_DISCORD, copy, own)
    if _inflation(copy, strata) < MIN_INFLATION:
        return own
    distinct, place = np.unique(twin, return_inverse=True)
    columns = np.delete(np.arange(matrix.n_columns), identifiers)
    chance_twins = matrix.n_rows * _row_chances(matrix.take_rows(distinct), columns)[place]
    unlikely = chance_twins < MAX_CHANCE_TWINS
    # Each set of twins counts once, so that one common row, such as all zeros, cannot decide.
    sets = np.unique(twin[unlikely & (twin != own)])
    if discord[sets].sum() > MAX_MEAN_DISCORD * len(sets):
        return own
    copy = np.where(unlikely, copy, own)
    return copy if _inflation(copy, strata) >= MIN_INFLATION else own


def _discord(twin: Array, same_label: Array, y: Array) -> Array:
    """How often two of a row's twins differ in label, as a share of how often random rows do."""
    others = (np.bincount(first)[first] - 1 for first in (twin, same_label))
    pairs, agreeing = (np.bincount(twin, count)[twin] for count in others)
    shares = np.unique(y, return_counts=True)[1] / len(y)
    return (pairs - agreeing) / np.maximum(pairs, 1) / (1 - shares @ shares + 1e-12)


def _inflation(twin: Array, strata: Array) -> float:
    others = np.bincount(twin)[twin] - 1
    pairs, rows = np.bincount(strata, others), np.bincount(strata)
    return float(np.max(pairs / np.maximum(rows, MIN_DISTINCT_ROWS)))


def _first_equal(keys: Array) -> Array:
    if len(_repeated(keys)) == 0:
        return np.arange(len(keys))
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return first[inverse]


def _repeated(keys: Array) -> Array:
    order = np.argsort(keys)
    same = keys[order[1:]] == keys[order[:-1]]
    return np.sort(order[np.append(same, False) | np.append(False, same)])


def _row_keys(matrix: Matrix) -> tuple[Array, list[int]]:
    """A hash of each row, and the identifier columns that it leaves out.

    Dense columns are read only while some rows still agree.
    """
    salt = np.random.default_rng(0).integers(1 << 63, size=matrix.n_columns, dtype=np.uint64) | 1
    keys = np.zeros(matrix.n_rows, np.uint64)
    if isinstance(matrix.storage, sparse.csc_array):
        stored = np.diff(matrix.storage.indptr)
        full = np.flatnonzero(stored >= matrix.n_rows - 1).tolist()
        identifiers = [j for j in full if _is_identifier(matrix.column(j))]
        salt[identifiers] = 0
        np.add.at(keys, matrix.storage.indices, _mix(matrix.storage.data) * np.repeat(salt, stored))
        return keys, identifiers
    rows, identifiers = np.arange(matrix.n_rows), []
    for j, column in enumerate(matrix.storage):
        if _is_identifier(column):
            identifiers.append(j)
            continue
        keys[rows] += _mix(column[rows]) * salt[j]
        n_read = j + 1 - len(identifiers)
        if n_read.bit_count() == 1 and len(rows := rows[_repeated(keys[rows])]) == 0:
            break
    return keys, identifiers


def _is_identifier(column: Array | SomeRows) -> bool:
    """Whole numbers, levels or times that never repeat. Copies often get new ones."""
    head = column[:GLANCE_ROWS].tolist()
    if len(set(head)) < len(head) or not all(float(value).is_integer() for value in head):
        return False
    values = column[:].astype(float)
    return bool((values == np.trunc(values)).all()) and len(_repeated(values)) == 0


def _mix(values: Array) -> Array:
    """Scramble the bits of floats. Zeros stay zero, and all NaNs agree."""
    bits = np.where(np.isnan(values), np.nan, values.astype(float) + 0.0).view(np.uint64)
    bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return bits ^ (bits >> np.uint64(29))


def _row_chances(matrix: Matrix, columns: Array) -> Array:
    """The chance of each row, if some columns were independent."""
    log_chance = np.zeros(matrix.n_rows)
    for batch in matrix.batches(columns):
        runs = matrix.sort(batch)
        log_share, offset = runs.relative_to_zero(np.log(np.maximum(runs.count, 1) / matrix.n_rows))
        entries = np.repeat(log_share, np.diff(runs.start))
        log_chance += np.bincount(runs.rows, entries, matrix.n_rows + 1)[:-1] + offset.sum()
    return np.exp(log_chance)
