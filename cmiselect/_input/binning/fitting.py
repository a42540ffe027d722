"""Bin every column of a table: by the search, by the user's cuts, and around special values."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from cmiselect._core.binning.bins import Search
from cmiselect._core.binning.criteria import Criterion
from cmiselect._core.binning.cuts import Limits
from cmiselect._core.data.matrix import Array
from cmiselect._core.runtime.threads import thread_map
from cmiselect._input.binning.binned import (
    Binning,
    bin_codes,
    describe_bins,
    levels_by_bin,
    special_positions,
    with_roundings,
)
from cmiselect._input.binning.storage import read_storages, stored_as
from cmiselect._input.column import Column
from cmiselect._input.table import Table


@dataclass(frozen=True)
class Plan:
    """What the user asks of the bins. The mappings are by column."""

    limits: Limits
    trends: Mapping[int, tuple[int, ...]]
    specials: Mapping[int, Array]
    cuts: Mapping[int, Any]


def fit_binnings(
    data: Any, table: Table, rows: Array, criterion: Criterion, plan: Plan
) -> tuple[list[Binning], Array]:
    """The bins of each column of a container, from some rows of its table, and their gains."""
    specials, cuts = plan.specials, plan.cuts
    hidden = {j: _hidden(table.described.get(j), values) for j, values in specials.items()}
    matrix, given = table.matrix.take_rows(rows), np.isin(range(len(table.names)), list(cuts))
    search = Search(matrix, criterion, plan.limits, plan.trends, hidden)
    found = search.bin_columns(np.flatnonzero(~given))
    # Columns with given cuts start as one bin, which lists the levels that have rows.
    uncut = Search(matrix, criterion, Limits(None, max_bins=1), {}, hidden)
    found |= uncut.bin_columns(np.flatnonzero(given))

    storages, columns = read_storages(data, table.described), range(len(given))
    plain = stored_as("typed")
    binnings = [
        describe_bins(table.described.get(j), found[j], storages.get(j, plain)) for j in columns
    ]
    gains = np.array([found[j].gain for j in columns])

    def edit(j: int) -> None:
        column = table.column(j)
        binning = _edited(binnings[j], column.kind, cuts.get(j), specials.get(j))
        codes = bin_codes(column, table.names[j], binning)[rows]
        gaps = codes == binning["n_bins"]
        if j in cuts or not gaps.all():
            binning["sums"] = criterion.sums_by(codes, binning["n_bins"] + 1)
            binning["has_gaps"] = bool(gaps.any())
            binnings[j], gains[j] = binning, criterion.partition_gain(binning["sums"])

    thread_map(edit, sorted({*cuts, *specials}))
    for j in (j for j, binning in enumerate(binnings) if binning["kind"] == "category"):
        _count_singles(binnings[j], table.column(j), rows, criterion)
    return binnings, gains


def _count_singles(binning: Binning, column: Column, rows: Array, criterion: Criterion) -> None:
    level = column.values[rows].astype(np.intp) + 1
    single = (np.bincount(level, criterion.copies)[level] == 1) & (level > 0)
    if single.any():
        codes = np.where(single, bin_codes(column, "", binning)[rows], binning["n_bins"] + 1)
        binning["singles"] = criterion.size(criterion.sums_by(codes, binning["n_bins"] + 2))[:-1]


def _hidden(column: Column | None, specials: Array) -> Array:
    """Special values as the numbers that the core sees."""
    if column is None or column.levels is None:
        return with_roundings(specials)[0].astype(float)
    if column.kind == "category":
        listed = set(specials)
        return np.flatnonzero([level in listed for level in column.levels])
    return column.level_numbers[special_positions(column.levels, specials) >= 0]


def _edited(searched: Binning, kind: str, cuts: Any, specials: Array | None) -> Binning:
    """The bins with the user's cuts in place of the search's, and one for each special value."""
    binning = searched.copy()
    binning["kind"] = kind
    if kind != "category":
        binning["thresholds"] = searched["thresholds"] if cuts is None else cuts
        binning["specials"] = binning["thresholds"][:0] if specials is None else specials
        binning["n_bins"] = len(binning["thresholds"]) + 1 + len(binning["specials"])
        return binning
    alone = [] if specials is None else specials.tolist()
    groups, placed = [], set(alone)
    for group in [*(cuts or []), *levels_by_bin(searched)]:
        groups.append([level for level in group if level not in placed])
        placed.update(group)
    groups = [group for group in groups if group] + [[level] for level in alone]
    binning["levels"] = [level for group in groups for level in group]
    binning["level_bins"] = [code for code, group in enumerate(groups) for _ in group]
    binning["n_bins"] = len(groups)
    return binning
