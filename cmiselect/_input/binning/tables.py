"""Describe bins on the rows of the fit, or on new rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cmiselect._core.binning import summaries
from cmiselect._core.binning.weights import make_criterion
from cmiselect._core.data.matrix import Array
from cmiselect._input.binning.binned import Binning, levels_by_bin, shown_codes
from cmiselect._input.binning.labels import bin_labels
from cmiselect._input.binning.options import class_positions
from cmiselect._input.target import read_target, read_vector, read_weights


@dataclass(frozen=True)
class Labels:
    """What the sums of a bin stand for."""

    classes: Array | None
    event: int  # its position among two classes
    unit: float  # the user's weight in one row's worth of evidence
    scale: tuple[float, float]  # the centre and scale of a continuous label
    smoothing: float | None = None  # see `summaries.weight_of_evidence`

    @property
    def binary(self) -> bool:
        return self.classes is not None and len(self.classes) == 2

    def sizes(self, sums: Array) -> Array:
        return sums[0] if self.classes is None else np.maximum(sums, 0).sum(axis=0)

    def evidence(self, sums: Array) -> tuple[Array, Array]:
        """Each bin's weight of evidence and information value."""
        return summaries.weight_of_evidence(sums[[1 - self.event, self.event]], self.smoothing)

    def stability(self, binning: Binning, sizes: Array) -> Array:
        """Each fitted bin's term of the population stability index, given its size in new rows."""
        return summaries.stability(self.sizes(binning["sums"]), sizes, binning.get("singles"))

    def describe(self, sums: Array) -> dict[str, Array]:
        """The columns of a binning table that depend on the label."""
        if self.classes is None:
            return summaries.moment_summary(sums, *self.scale)
        table = summaries.class_summary(sums, self.classes.tolist())
        if self.binary:
            table["woe"], table["iv"] = self.evidence(sums)
        return table


class NewRows:
    """The labels and weights of rows on which fitted bins are checked."""

    def __init__(self, fitted: Labels, n_rows: int, y: Any, sample_weight: Any) -> None:
        self.labelled, classes = y is not None, fitted.classes
        if self.labelled and classes is None:
            target = read_target(y, sample_weight, "regression", n_rows)
            self._rows, codes, weight = target.rows, target.y, target.weight
        else:
            weight = (
                np.ones(n_rows) if sample_weight is None else read_weights(sample_weight, n_rows)
            )
            self._rows, weight = np.flatnonzero(weight), weight[weight > 0]
            if self.labelled and classes is not None:
                codes = _class_codes(y, classes, n_rows, self._rows)
            else:
                codes, classes = np.zeros(len(weight), int), np.zeros(1)
        self.criterion = criterion = make_criterion(
            codes, weight, 0 if classes is None else len(classes)
        )
        self.labels = Labels(
            classes, fitted.event, criterion.unit, criterion.label_scale, fitted.smoothing
        )

    def sums(self, codes: Array, binning: Binning) -> Array:
        """The sums over each bin, given the bin of every row."""
        return self.criterion.sums_by(codes[self._rows], binning["n_bins"] + 1)


def fitted_table(binning: Binning, labels: Labels) -> dict[str, Array]:
    """One row per bin, for the rows of the fit."""
    sums = binning["sums"]
    table = _outline(binning, labels.sizes(sums) * labels.unit) | labels.describe(sums)
    return {key: values[list(shown_codes(binning))] for key, values in table.items()}


def new_table(binning: Binning, fitted: Labels, new: NewRows, sums: Array) -> dict[str, Array]:
    """One row per bin, for new rows. Their gaps get a row even if the fit saw none."""
    sizes = new.labels.sizes(sums)
    table = _outline(binning, sizes * new.labels.unit)
    table |= new.labels.describe(sums) if new.labelled else {}
    table["psi"] = fitted.stability(binning, sizes)
    shown = sorted({*shown_codes(binning), *np.flatnonzero(sizes).tolist()})
    return {key: values[shown] for key, values in table.items()}


def _outline(binning: Binning, counts: Array) -> dict[str, Array]:
    return {"bin": np.array(bin_labels(binning), dtype=object), **_bounds(binning), "count": counts}


def _bounds(binning: Binning) -> dict[str, Array]:
    if binning["kind"] == "category":
        return {"levels": np.fromiter([*levels_by_bin(binning), []], object)}
    cuts, specials = binning["thresholds"], binning["specials"]
    if cuts.dtype.kind in "mM":
        unit = min(cuts.dtype, specials.dtype)  # the coarser one holds dates such as 9999-12-31
        low = high = gap = np.array(["NaT"], unit)
        cuts, specials = cuts.astype(unit), specials.astype(unit)
    else:
        cuts, specials = (v if v.dtype.kind == "f" else v.astype(object) for v in (cuts, specials))
        low, high, gap = np.array([[-np.inf], [np.inf], [np.nan]])
    return {
        "lower": np.concatenate([low, cuts, specials, gap]),
        "upper": np.concatenate([cuts, high, specials, gap]),
    }


def _class_codes(y: Any, classes: Array, n_rows: int, rows: Array) -> Array:
    """New rows may lack some classes, but may have no others."""
    column = read_vector(y, "y", n_rows, category=True)
    assert column.levels is not None
    levels, values = column.levels.tolist(), column.values[rows]
    codes = np.append(class_positions(levels, classes, "y"), -1)[values]
    if (codes < 0).any():
        stray = values[codes.argmin()]
        found = "a missing value" if stray < 0 else repr(levels[stray])
        amounts = stray >= 0 and len(classes) > 2 and classes.dtype.kind in "iuf"
        raise ValueError(
            f"y has {found}, which is not one of the classes {classes.tolist()}."
            + " If y holds amounts, fit with task='regression'." * bool(amounts)
        )
    return codes
