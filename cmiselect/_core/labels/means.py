"""Labels of which only the mean matters. Their losses are quasi-likelihoods (Wedderburn 1974)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import xlogy

from cmiselect._core.data.folds import Folds
from cmiselect._core.data.matrix import Array
from cmiselect._core.labels.base import HeldOut, Label, Regress

# Below this share of the label's variance, a deviance is float32 rounding.
MIN_DEVIANCE = 1e-10
# Margins on a log scale are held within this bound, so that their exponential is finite.
MAX_LOG = 30


@dataclass(frozen=True)
class _Mean(Label):
    """The loss is half the deviance, and a gain is half the log of the ratio of two deviances."""

    centre: float = 0.0
    unit: float = 1.0

    def rescale(self, values: Array) -> Array:
        return values / self.unit - self.centre / self.unit

    @cached_property
    def target(self) -> Array:
        return self.rescale(self.y)[None].astype(np.float32)

    def dispersion(self, mean_loss: Any) -> Any:
        return 2 * np.maximum(mean_loss, 0) + MIN_DEVIANCE

    def entropy(self, weight: Array) -> float:
        return np.inf

    def assess(
        self, margin: Array, folds: Folds, regress: Regress, earlier: Mapping[str, Any]
    ) -> HeldOut:
        """Each row's loss is half the log of the deviance, plus the row's influence on that."""
        held_out = super().assess(margin, folds, regress, earlier)
        mean_loss = np.average(held_out.loss, weights=folds.scored_weight)
        deviance = self.dispersion(mean_loss)
        return replace(held_out, loss=np.log(deviance) / 2 + (held_out.loss - mean_loss) / deviance)


class SquaredError(_Mean):
    """Any numbers."""

    @classmethod
    def of(cls, y: Array, weight: Array) -> SquaredError:
        """Standardise a label of any magnitude."""
        size = float(np.abs(y).max()) or 1.0
        unit = y.astype(float) / size
        return cls(y, float(unit.mean()) * size, float(unit.std()) * size or 1.0)

    def mean(self, margin: Array, weight: Array) -> Array:
        return margin

    def link(self, mean: Array) -> Array:
        return mean

    def pointwise(self, margin: Array, weight: Array) -> Array:
        return 0.5 * (margin[..., 0, :] - self.target[0]) ** 2

    def curvature(self, mean: Array) -> Array:
        return np.ones_like(mean)


class Poisson(_Mean):
    """Counts, rates and other amounts that are not negative, with a log link."""

    @classmethod
    def of(cls, y: Array, weight: Array) -> Poisson:
        """Scale a label of any magnitude to a mean of one."""
        size = float(y.max()) or 1.0
        return cls(y, 0.0, float(np.average(y / size, weights=weight)) * size or 1.0)

    def mean(self, margin: Array, weight: Array) -> Array:
        return bounded_exp(margin)

    def link(self, mean: Array) -> Array:
        return np.log(np.maximum(mean, 1e-6))

    def pointwise(self, margin: Array, weight: Array) -> Array:
        return (bounded_exp(margin) - self.target * margin + self._saturated)[..., 0, :]

    def curvature(self, mean: Array) -> Array:
        return mean

    @cached_property
    def _saturated(self) -> Array:
        return xlogy(self.target, self.target) - self.target


def bounded_exp(margin: Array) -> Array:
    return np.exp(np.clip(margin, -MAX_LOG, MAX_LOG))
