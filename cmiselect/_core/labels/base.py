"""What every family of labels offers.

A margin is a prediction on the scale of the link function, with shape (..., outputs, rows).
Methods take the rows' weights, with shape (..., rows), so that a family can profile out
parameters of its own, as survival does with its baseline hazard.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np
from scipy.special import entr

from cmiselect._core.data.folds import Folds
from cmiselect._core.data.matrix import Array
from cmiselect._core.labels.outcomes import Outcomes, Pooled


@dataclass(frozen=True)
class HeldOut:
    """Predictions for each row by the models that did not train on it."""

    margin: Array  # (outputs, rows)
    loss: Array  # (rows,): a difference of two of these is a gain in nats
    scale: Array | None = None  # (rows,): the spread of a continuous label around its margin
    layers: Mapping[str, Array | None] = field(default_factory=dict)  # for an update to go on from

    def take(self, rows: Array) -> HeldOut:
        scale = None if self.scale is None else self.scale[rows]
        return HeldOut(self.margin[:, rows], self.loss[rows], scale)


@dataclass(frozen=True)
class Label(ABC):
    """The labels of some rows, as the response of a generalised linear model."""

    y: Array  # rows along the last axis

    @property
    def n_outputs(self) -> int:
        return 1

    def take(self, rows: Array) -> Self:
        """The labels of some of the rows."""
        return replace(self, y=self.y[..., rows])

    @cached_property
    def target(self) -> Array:
        """What `mean` should predict, with shape (outputs, rows)."""
        return self.y[None].astype(np.float32)

    @property
    def strata(self) -> Array:
        """The classes that folds and samples should balance."""
        return np.zeros(self.y.shape[-1], int)

    def rescale(self, values: Array) -> Array:
        """Put a regressor's predictions of ``y`` on the scale of the target."""
        return values

    @abstractmethod
    def mean(self, margin: Array, weight: Array) -> Array:
        """The expected target."""

    @abstractmethod
    def link(self, mean: Array) -> Array:
        """The inverse of `mean`."""

    @abstractmethod
    def pointwise(self, margin: Array, weight: Array) -> Array:
        """The loss of each row."""

    @abstractmethod
    def curvature(self, mean: Array) -> Array:
        """The second derivative of the loss in each output."""

    def pointwise_and_mean(self, margin: Array, weight: Array) -> tuple[Array, Array]:
        """Both at once, which is cheaper for some families."""
        return self.pointwise(margin, weight), self.mean(margin, weight)

    def derivatives(self, margin: Array, weight: Array) -> tuple[Array, Array]:
        """The weighted gradient and curvature."""
        mean, weight = self.mean(margin, weight), weight[..., None, :]
        return (mean - self.target) * weight, self.curvature(mean) * weight

    def hessian(self, mean: Array, changes: Array, weight: Array) -> Array:
        """Second derivatives of the summed loss along changes (..., changes, outputs, rows)."""
        scaled = changes * (self.curvature(mean) * weight[..., None, :])[..., None, :, :]
        shape = (*changes.shape[:-2], -1)
        return scaled.reshape(shape) @ changes.reshape(shape).swapaxes(-1, -2)

    def dispersion(self, mean_loss: Any) -> Any:
        """What differences of `pointwise` are divided by to be in nats."""
        return np.ones_like(mean_loss)

    def prior(self, weight: Array) -> Array:
        """The best constant margin, (folds, outputs, 1), for each fold's row weights."""
        total = weight.sum(axis=1, keepdims=True, dtype=float)
        return self.link((weight @ self.target.T.astype(float) / total)[:, :, None])

    def entropy(self, weight: Array) -> float:
        """The most nats that any column could gain, which is the entropy of the label's values."""
        mass = np.bincount(np.unique(self.y, return_inverse=True)[1], weight)
        return float(entr(mass / mass.sum()).sum())

    def assess(
        self, margin: Array, folds: Folds, regress: Regress, earlier: Mapping[str, Any]
    ) -> HeldOut:
        """Score held-out margins (outputs, slots). An update goes on from ``earlier`` layers."""
        loss = self.take(folds.slots[0]).pointwise(margin.astype(float), folds.slot_weight)
        return HeldOut(folds.per_row(margin).astype(np.float32), folds.per_row(loss))

    def aspects(self, held_out: HeldOut, weight: Array) -> Iterator[tuple[float, Outcomes]]:
        """The residuals that screens and tests look at, each with its share of a test's level.

        The first are those of the margins themselves.
        """
        residuals = -self.derivatives(held_out.margin, weight)[0]
        yield 1.0, Pooled(residuals[0], weight > 0)


@dataclass(frozen=True)
class Layer:
    """Several regressions of one family, whose observations are laid end to end."""

    label: Label
    start: Array  # (1, observations): the margins to go on from
    row: Array  # of each observation
    bounds: Array  # where each regression's observations begin, and where the last one's end

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def regression(self, i: int) -> tuple[Array, Label, Array]:
        """The rows, the labels and the margins of one regression."""
        own = np.arange(self.bounds[i], self.bounds[i + 1])
        return self.row[own], self.label.take(own), self.start[:, own]

    def spread(self, per_regression: Array) -> Array:
        """Repeat one value per regression for each of its observations."""
        return np.repeat(per_regression, np.diff(self.bounds))

    def totals(self, values: Array) -> Array:
        """Sum one value per observation over each regression."""
        sums = np.add.reduceat(np.append(values, values[:1] * 0), self.bounds[:-1])
        return sums * (np.diff(self.bounds) > 0)

    def observed(self, values: Array) -> Array:
        """From values (regressions, rows), those of the observations: (1, observations)."""
        return values.take(self.spread(np.arange(len(self)) * values.shape[1]) + self.row)[None]

    def moved(self, change: Array) -> Self:
        """The layer with a change (regressions, rows) to its margins."""
        return replace(self, start=self.start + self.observed(change))

    def loss_added(self, change: Array, weight: Array) -> Array:
        """What a change to the margins adds to each row's loss."""
        both = np.array([self.moved(change).start, self.start])
        after, before = self.label.pointwise(both, weight[self.row])
        return np.bincount(self.row, after - before, len(weight))


class Regress(Protocol):
    """Cross-fits the further layers of a label. See `models.layers.LayerModel`."""

    def with_index(self, index: Array) -> Self: ...

    def fit(self, layer: Layer, earlier: Array | None) -> Array | None: ...
