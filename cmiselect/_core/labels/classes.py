"""Labels that are classes, numbered from 0."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cmiselect._core.data.matrix import Array
from cmiselect._core.labels.base import HeldOut, Label
from cmiselect._core.labels.outcomes import Discrete, Outcomes

# No prediction is surer than this, so every loss is finite.
MIN_PROBABILITY = 1e-7


class _Classes(Label):
    @property
    def strata(self) -> Array:
        return self.y

    def curvature(self, mean: Array) -> Array:
        return mean * (1 - mean)

    def prior(self, weight: Array) -> Array:
        total = weight.sum(axis=1, keepdims=True, dtype=float)
        half_row = 0.5 / np.count_nonzero(weight, axis=1, keepdims=True)
        share = weight @ self.target.T.astype(float) / total
        share = np.where(share == 0, half_row, np.where(share > 1 - 1e-7, 1 - half_row, share))
        return self.link(share[:, :, None])


class Binary(_Classes):
    """Two classes, with one output: the log-odds of class 1."""

    def mean(self, margin: Array, weight: Array) -> Array:
        mean = np.tanh(0.5 * margin)
        mean += 1
        mean *= 0.5
        return mean

    def link(self, mean: Array) -> Array:
        mean = np.clip(mean, MIN_PROBABILITY, 1 - MIN_PROBABILITY)
        return np.log(mean / (1 - mean))

    def pointwise(self, margin: Array, weight: Array) -> Array:
        surprise = self._surprise(margin)
        return np.log(surprise, out=surprise)[..., 0, :]

    def pointwise_and_mean(self, margin: Array, weight: Array) -> tuple[Array, Array]:
        surprise = self._surprise(margin)
        mean = -self._sign / surprise
        mean += 1 - self.target
        return np.log(surprise, out=surprise)[..., 0, :], mean

    def _surprise(self, margin: Array) -> Array:
        """One over the chance of each row's own class."""
        odds = margin * self._sign
        np.exp(np.minimum(odds, 60, out=odds), out=odds)
        odds += 1
        return odds

    @cached_property
    def _sign(self) -> Array:
        return 1 - 2 * self.target

    def aspects(self, held_out: HeldOut, weight: Array) -> Iterator[tuple[float, Outcomes]]:
        both = self.mean(np.vstack([-held_out.margin, held_out.margin]), weight)
        yield 1.0, Discrete(self.y, both, np.array([[0.0], [1.0]]), weight)


@dataclass(frozen=True)
class Multiclass(_Classes):
    """Three or more classes, with one output each. Those spelled as numbers have a ``rank``."""

    n_classes: int
    rank: Array | None = None

    @property
    def n_outputs(self) -> int:
        return self.n_classes

    @cached_property
    def target(self) -> Array:
        return (self.y == np.arange(self.n_classes)[:, None]).astype(np.float32)

    def mean(self, margin: Array, weight: Array) -> Array:
        return self.pointwise_and_mean(margin, weight)[1]

    def link(self, mean: Array) -> Array:
        return np.log(np.maximum(mean, MIN_PROBABILITY))

    def pointwise(self, margin: Array, weight: Array) -> Array:
        return self.pointwise_and_mean(margin, weight)[0]

    def pointwise_and_mean(self, margin: Array, weight: Array) -> tuple[Array, Array]:
        odds = margin - margin.max(axis=-2, keepdims=True)
        own = odds.reshape(*odds.shape[:-2], -1).take(self._own, axis=-1)
        np.exp(np.clip(odds, -30, 0, out=odds), out=odds)  # clear of slow subnormal numbers
        total = odds.sum(axis=-2)
        odds *= 1 / total[..., None, :]
        return np.log(total) - own, odds

    def hessian(self, mean: Array, changes: Array, weight: Array) -> Array:
        # Centred first, or rounding would make a variance negative where one class is certain.
        mean = mean[..., None, :, :]
        changes = changes - np.einsum("...on,...on->...n", mean, changes)[..., None, :]
        shape = (*changes.shape[:-2], -1)
        scaled = changes * (mean * weight[..., None, None, :])
        return scaled.reshape(shape) @ changes.reshape(shape).swapaxes(-1, -2)

    def aspects(self, held_out: HeldOut, weight: Array) -> Iterator[tuple[float, Outcomes]]:
        probability = self.mean(held_out.margin, weight)
        share = 1.0 if self.rank is None else 0.5
        yield share, Discrete(self.y, probability, np.eye(self.n_classes), weight)
        if self.rank is not None:  # the test for a trend, in case the numbers are grades
            yield share, Discrete(self.y, probability, self.rank[:, None] / self.n_classes, weight)

    @cached_property
    def _own(self) -> Array:
        return self.y * len(self.y) + np.arange(len(self.y))


def class_label(y: Array, n_classes: int, rank: Array | None = None) -> Label:
    """The label for class codes."""
    return Binary(y) if n_classes == 2 else Multiclass(y, n_classes, rank)
