"""Cross-fitting: every row is scored by models that were not trained on it."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Protocol

import numpy as np

from cmiselect._core.data.matrix import Array
from cmiselect._core.data.sample import Columns, Sample
from cmiselect._core.labels.base import HeldOut, Label
from cmiselect._core.models.layers import LayerModel
from cmiselect._core.models.stack import prior_margins

# Fitting adds about this many nats of noise to a gain over all rows, for each output.
FITTING_NOISE = 1.5


class Model(Protocol):
    """A way to predict a label. Both methods give margins of shape (folds, outputs, rows)."""

    @property
    def linear(self) -> bool:
        """Whether the model can use only linear terms, so that nothing else is worth a look."""

    @property
    def runs(self) -> bool:
        """Whether an update goes on from the margins, and so differs from a fit."""

    def usable(self, sample: Sample, columns: Columns) -> Columns:
        """The columns that can make a difference."""

    def fit(self, sample: Sample, label: Label, columns: Columns) -> Array:
        """Fit each fold from nothing."""

    def update(
        self, sample: Sample, label: Label, start: Array, old: Columns, new: Columns, trees: bool
    ) -> Array:
        """Bring new columns into margins that use old ones, with or without trees."""


class Output(NamedTuple):
    """One factor of the chain rule: a label, and the columns that hold the labels before it."""

    label: Label
    earlier: Columns = ()


@dataclass(frozen=True)
class CrossFit:
    """Each output's margins in every fold, and its held-out predictions."""

    columns: Columns
    margins: tuple[Array, ...]
    held_out: tuple[HeldOut, ...]

    @cached_property
    def loss(self) -> Array:
        return np.sum([own.loss for own in self.held_out], axis=0)

    def scores_only(self) -> CrossFit:
        """The same without the margins, which only an update needs."""
        return CrossFit(self.columns, (), tuple(replace(own, layers={}) for own in self.held_out))


@dataclass(frozen=True)
class Gain:
    """What one cross-fit gains over another, in nats per row."""

    value: float
    se: float
    df: float
    pointwise: Array  # NaN for rows that no fold scores


@dataclass(frozen=True, eq=False)
class Problem:
    """The data and the model. The first ``n_columns`` columns of the sample are the features."""

    sample: Sample
    outputs: tuple[Output, ...]
    model: Model
    n_columns: int

    def refit(self, columns: Columns) -> CrossFit:
        """The cross-fit on these columns, which depends on nothing else."""
        margins = []
        for label, earlier in self.outputs:
            used = self.model.usable(self.sample, earlier + columns)
            fit = partial(self.model.fit, self.sample, label, used)
            margins.append(fit() if used else prior_margins(label, self.sample.folds))
        return self.assess(columns, margins)

    def update(self, fit: CrossFit, new: Columns, trees: bool) -> CrossFit:
        """The running cross-fit: each fold's margins, moved on to use new columns too."""
        margins = [
            self.model.update(self.sample, label, start, fit.columns + earlier, new, trees)
            for (label, earlier), start in zip(self.outputs, fit.margins, strict=True)
        ]
        if all(a is b for a, b in zip(margins, fit.margins, strict=True)):  # constants and copies
            return replace(fit, columns=fit.columns + new)
        moved = self.assess(fit.columns + new, margins, fit)
        if not self.has_lost(fit, moved):
            return moved
        # Better margins may suit a label's further layers worse. The earlier losses then stand.
        pairs = zip(moved.held_out, fit.held_out, strict=True)
        return replace(moved, held_out=tuple(replace(new, loss=old.loss) for new, old in pairs))

    def has_lost(self, before: CrossFit, after: CrossFit) -> bool:
        """Whether the built-in model did plainly worse with more columns, which it could ignore."""
        if not self.model.runs or self.mean_loss(after) <= self.mean_loss(before):
            return False
        gain = self.gain(before, after)
        return gain.value < -2 * gain.se

    def assess(
        self, columns: Columns, margins: list[Array], last: CrossFit | None = None
    ) -> CrossFit:
        """Score margins. A label's further layers go on from the ``last`` cross-fit's, if any."""
        folds, held_out = self.sample.folds, []
        for i, ((label, earlier), own) in enumerate(zip(self.outputs, margins, strict=True)):
            used = earlier + columns
            new = used if last is None else columns[len(last.columns) :]
            regress = LayerModel(self.sample, new, used, self.model.linear)
            layers = {} if last is None else last.held_out[i].layers
            held_out.append(label.assess(folds.held_out(own), folds, regress, layers))
        return CrossFit(columns, tuple(margins), tuple(held_out))

    def residuals(self, fit: CrossFit) -> Array:
        """The weighted residuals of all outputs' held-out margins: (outputs, rows)."""
        weight = self.sample.folds.scored_weight.astype(np.float32)
        pairs = zip(self.outputs, fit.held_out, strict=True)
        return np.vstack(
            [next(label.aspects(own, weight))[1].residuals for (label, _), own in pairs]
        )

    def mean_loss(self, fit: CrossFit) -> float:
        """The held-out loss per row, up to a constant."""
        return float(fit.loss @ self._share)

    def gain(self, before: CrossFit, after: CrossFit) -> Gain:
        """The mean fall in held-out loss, with a standard error that counts weights and groups."""
        share, pointwise = self._share, before.loss - after.loss
        value = float(share @ pointwise)
        variance, df = self.sample.dependence.variance(share * (pointwise - value), share)
        if pointwise.any():
            n_outputs = sum(label.n_outputs for label, _ in self.outputs)
            variance += n_outputs * (FITTING_NOISE / self.effective_rows) ** 2
        return Gain(value, float(np.sqrt(variance)), df, np.where(share > 0, pointwise, np.nan))

    @cached_property
    def effective_rows(self) -> float:
        """The number of unweighted rows that would hold as much evidence as the scored ones.

        It is Kish's, but each row counts by its squared residual. So a sample that kept every rare
        event is worth nearly the whole table.
        """
        folds, weight = self.sample.folds, self.sample.folds.scored_weight
        squares = np.full(len(weight), 1e-30)
        for label, _ in self.outputs:
            prior = label.prior(weight[None])[0] + np.zeros(len(weight))
            squares += np.sum((label.mean(prior, weight) - label.target) ** 2, axis=0)
        return folds.n_scored * float(weight @ squares / (weight**2 @ squares))

    @property
    def _share(self) -> Array:
        return self.sample.folds.scored_weight / self.sample.folds.n_scored
