"""The task's loss: the only place where the search tells the kinds of label apart.

Margins have shape (..., outputs, rows): log-odds, log-probabilities or the standardised target.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from cmiselect._core.data.matrix import Array

# No prediction is surer than this, so every loss is finite.
MIN_PROBABILITY = 1e-7
# Below this share of the target's variance, squared error is float32 rounding.
MIN_VARIANCE = 1e-10
# For testing, residuals are clipped at this many standard deviations, then put in bins that
# end at these quantiles.
RESIDUAL_CLIP = 3.0
RESIDUAL_QUANTILES = np.array([0.003, 0.015, 0.06, 0.18, 0.38, 0.62, 0.82, 0.94, 0.985, 0.997])


@dataclass(frozen=True)
class Outcomes:
    """A model's view of each row's label as a draw from a few outcomes."""

    observed: Array  # (rows,)
    probability: Array  # (outcomes, rows)
    value: Array  # (outcomes, outputs)
    pooled: bool = False  # whether all rows were given one distribution, although they may differ


@dataclass(frozen=True)
class Loss(ABC):
    """The labels of some rows, and the log-loss of predictions for them."""

    y: Array
    n_outputs: int

    def take(self, rows: Array) -> Self:
        """The same loss on some of the rows."""
        return replace(self, y=self.y[rows])

    @cached_property
    def target(self) -> Array:
        """What `mean` should predict, with shape (outputs, rows)."""
        return self.y[None].astype(np.float32)

    @property
    def strata(self) -> Array:
        """The class of each row; all zero for a continuous target."""
        return self.y

    @abstractmethod
    def mean(self, margin: Array) -> Array:
        """The expected target."""

    @abstractmethod
    def margin(self, mean: Array) -> Array:
        """The inverse of `mean`."""

    @abstractmethod
    def pointwise(self, margin: Array) -> Array:
        """The loss of each row."""

    def curvature(self, mean: Array) -> Array:
        """The second derivative of the loss in each output."""
        return mean * (1 - mean)

    def derivatives(self, margin: Array, weight: Array) -> tuple[Array, Array]:
        """The weighted gradient and curvature."""
        mean = self.mean(margin)
        return (mean - self.target) * weight, self.curvature(mean) * weight

    def covariance(self, mean: Array, a: Array, b: Array) -> Array:
        """Per row, the second derivative of the loss along two changes of margin."""
        return (self.curvature(mean) * a * b).sum(axis=-2)

    def dispersion(self, mean_loss: Any) -> Any:
        """What `pointwise` differences are divided by to be in nats."""
        return np.ones_like(mean_loss)

    def prior(self, weight: Array) -> Array:
        """The best constant margin, (folds, outputs, 1), for each fold's row weights."""
        total = weight.sum(axis=1, keepdims=True, dtype=float)
        half_row = 0.5 / np.count_nonzero(weight, axis=1, keepdims=True)
        share = np.clip(weight @ self.target.T.astype(float) / total, half_row, 1 - half_row)
        return self.margin(share[:, :, None])

    def gains(self, before: Array, after: Array, weight: Array) -> Array:
        """Per-row gains in nats, from two models' per-row losses."""
        return before - after

    def seen_labels(self, y: Array) -> Array:
        """Labels for an estimator: some insist on classes 0, 1, ... with none absent."""
        return np.unique(y, return_inverse=True)[1]

    def predicted_margin(self, estimator: Any, X: Array, trained_on: Array) -> Array:
        """The margin that a scikit-learn estimator predicts, once fitted to `seen_labels`."""
        probability = np.zeros((max(self.n_outputs, 2), len(X)))
        probability[np.unique(trained_on)] = estimator.predict_proba(X).T
        return self.margin(probability[-self.n_outputs :])

    def outcomes(self, margin: Array, weight: Array) -> Outcomes:
        """The distribution of each row's label, if these margins are right."""
        return Outcomes(self.y, self.mean(margin), np.eye(self.n_outputs))


class Binary(Loss):
    """Two classes, with one output: the log-odds of class 1."""

    def mean(self, margin: Array) -> Array:
        return 0.5 + 0.5 * np.tanh(0.5 * margin)

    def margin(self, mean: Array) -> Array:
        mean = np.clip(mean, MIN_PROBABILITY, 1 - MIN_PROBABILITY)
        return np.log(mean / (1 - mean))

    def pointwise(self, margin: Array) -> Array:
        wrong = margin[..., 0, :] * (1 - 2 * self.target[0])
        return np.maximum(wrong, 0) + np.log(1 + np.exp(-np.abs(wrong)))

    def outcomes(self, margin: Array, weight: Array) -> Outcomes:
        both = np.vstack([self.mean(-margin), self.mean(margin)])
        return Outcomes(self.y, both, np.array([[0.0], [1.0]]))


class Multiclass(Loss):
    """Three or more classes, with one output each."""

    @cached_property
    def target(self) -> Array:
        return (self.y == np.arange(self.n_outputs)[:, None]).astype(np.float32)

    def mean(self, margin: Array) -> Array:
        odds = np.exp(margin - margin.max(axis=-2, keepdims=True))
        return odds / odds.sum(axis=-2, keepdims=True)

    def margin(self, mean: Array) -> Array:
        return np.log(np.maximum(mean, MIN_PROBABILITY))

    def pointwise(self, margin: Array) -> Array:
        margin = margin - margin.max(axis=-2, keepdims=True)
        return np.log(np.exp(margin).sum(axis=-2)) - margin[..., self.y, np.arange(len(self.y))]

    def covariance(self, mean: Array, a: Array, b: Array) -> Array:
        # Centred first, or rounding would make a variance negative where one class is certain.
        a, b = (change - (mean * change).sum(axis=-2, keepdims=True) for change in (a, b))
        return (mean * a * b).sum(axis=-2)


@dataclass(frozen=True)
class Gaussian(Loss):
    """A continuous target, whose variance is taken to be the held-out squared error."""

    centre: float = 0.0
    scale: float = 1.0

    @classmethod
    def of(cls, y: Array) -> "Gaussian":
        """Standardise a target of any magnitude."""
        size = float(np.abs(y).max()) or 1.0
        unit = y.astype(float) / size
        return cls(y, 1, float(unit.mean()) * size, float(unit.std()) * size or 1.0)

    def standardise(self, values: Array) -> Array:
        """Put values of the target on the scale of the margins."""
        return values / self.scale - self.centre / self.scale

    @cached_property
    def target(self) -> Array:
        return self.standardise(self.y)[None].astype(np.float32)

    @property
    def strata(self) -> Array:
        return np.zeros(len(self.y), int)

    def mean(self, margin: Array) -> Array:
        return margin

    def margin(self, mean: Array) -> Array:
        return mean

    def pointwise(self, margin: Array) -> Array:
        return 0.5 * (margin[..., 0, :] - self.target[0]) ** 2

    def curvature(self, mean: Array) -> Array:
        return np.ones_like(mean)

    def dispersion(self, mean_loss: Any) -> Any:
        return 2 * mean_loss + MIN_VARIANCE

    def prior(self, weight: Array) -> Array:
        total = weight.sum(axis=1, keepdims=True, dtype=float)
        return (weight @ self.target.T.astype(float) / total)[:, :, None]

    def gains(self, before: Array, after: Array, weight: Array) -> Array:
        """Half the log of the ratio of squared errors, plus each row's influence on it."""
        parts = []
        for losses in (before, after):
            mean_loss = np.average(losses, weights=weight)
            variance = self.dispersion(mean_loss)
            parts.append(0.5 * np.log(variance) + (losses - mean_loss) / variance)
        return parts[0] - parts[1]

    def seen_labels(self, y: Array) -> Array:
        return y

    def predicted_margin(self, estimator: Any, X: Array, trained_on: Array) -> Array:
        return self.standardise(np.ravel(estimator.predict(X)))[None]

    def outcomes(self, margin: Array, weight: Array) -> Outcomes:
        """Bin the residuals, so that a test can use their own distribution, not a normal one."""
        residual = self.target[0] - margin[0]
        residual -= np.average(residual, weights=weight)
        reach = RESIDUAL_CLIP * np.sqrt(np.average(residual**2, weights=weight))
        scored = np.clip(residual[weight > 0], -reach, reach)
        residual = np.full(len(residual), scored[0])  # so that every bin has some weight
        residual[weight > 0] = scored
        # Bins of equal width as well, for a target that is nearly always the same value.
        edges = np.append(np.quantile(scored, RESIDUAL_QUANTILES), [-reach / 3, reach / 3])
        bins = np.searchsorted(np.sort(edges), residual)
        observed = (np.cumsum(np.bincount(bins) > 0) - 1)[bins]
        mass = np.bincount(observed, weight)
        value = np.bincount(observed, weight * residual) / mass / (reach or 1.0)
        probability = np.broadcast_to((mass / mass.sum())[:, None], (len(mass), len(residual)))
        return Outcomes(observed, probability, value[:, None], pooled=True)


def make_loss(y: Array, n_classes: int) -> Loss:
    """The loss for class codes, or for a continuous target if ``n_classes`` is 0."""
    if n_classes == 0:
        return Gaussian.of(y)
    return Binary(y, 1) if n_classes == 2 else Multiclass(y, n_classes)
