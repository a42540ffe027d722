"""Residuals together with the distribution that they have if the model is right."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cmiselect._core.data.matrix import Array

# Pooled residuals are put in bins that end at these quantiles.
QUANTILES = np.array([0.003, 0.015, 0.06, 0.18, 0.38, 0.62, 0.82, 0.94, 0.985, 0.997])
# Filtered residuals are clipped at this many times their mean size, or more if the tails are heavy.
WINSOR = 2.5


@dataclass(frozen=True)
class Discrete:
    """Each row's label as a draw from a few outcomes, each of which has a value."""

    observed: Array  # (rows,)
    probability: Array  # (outcomes, rows), or (outcomes, 1) if all rows share one distribution
    value: Array  # (outcomes, outputs)
    weight: Array  # (rows,)

    @property
    def discrete(self) -> Discrete:
        return self

    @cached_property
    def mean(self) -> Array:
        """The expected values."""
        return np.dot(self.value.T.astype(np.float32), self.probability)

    @cached_property
    def residuals(self) -> Array:
        """The weighted residuals (outputs, rows)."""
        return (self.value.T.astype(np.float32).take(self.observed, 1) - self.mean) * self.weight

    @cached_property
    def variance(self) -> Array:
        """The residuals' variance (outputs, rows).

        Weights may depend on the label, as when they balance classes. An outcome with a large
        weight is then rarer among the rows than in the model, and counts for more.
        """
        outcome_weight, row_weight, chance = self.weighting
        value, squares = self.value.T.astype(np.float32), chance * outcome_weight**2
        shift = self.mean * (2 * np.dot(value, squares) - self.mean * squares.sum(axis=0))
        return np.maximum(np.dot(value**2, squares) - shift, 0) * row_weight**2

    @cached_property
    def weighting(self) -> tuple[Array, Array, Array]:
        """The weights as a factor per outcome and one per row, and the outcomes' own chances."""
        rows = np.bincount(self.observed, self.weight > 0, len(self.value))
        scale = (np.bincount(self.observed, self.weight, len(self.value)) + 1e-9) / (rows + 1e-9)
        scale = scale.astype(np.float32)
        chance = np.maximum(self.probability, np.float32(1e-7)) / scale[:, None]
        return scale[:, None], self.weight / scale[self.observed], chance / chance.sum(axis=0)

    @property
    def df(self) -> int:
        """The number of outputs that are free to vary."""
        return min(self.value.shape[1], len(self.value) - 1)


@dataclass(frozen=True)
class Pooled:
    """Residuals of one output as draws from their own distribution, and not from a normal one."""

    values: Array  # (rows,)
    weight: Array
    alike: bool = False  # whether the hypothesis covers their spread too, and not just their mean
    df = 1

    @cached_property
    def _standardised(self) -> Array:
        share = self.weight / self.weight.sum(dtype=np.float32)
        values = (self.values - self.values @ share).astype(np.float32)
        return values / (np.sqrt(values**2 @ share) + np.float32(1e-30))

    @cached_property
    def residuals(self) -> Array:
        return (self._standardised * self.weight)[None]

    @cached_property
    def variance(self) -> Array:
        """It is scaled to the residuals' own, since weights may depend on the label."""
        squares = np.square(self.weight, dtype=np.float32)[None]
        return squares * (np.sum(self.residuals**2) / (squares.sum() + np.float32(1e-30)))

    @cached_property
    def discrete(self) -> Discrete:
        """The same in a few bins."""
        values, weight = self._standardised, self.weight.astype(np.float32)
        scored = np.sort(values[weight > 0])
        # Bins at one standard deviation as well, for a label that is nearly always the same value.
        edges = np.append(scored[(QUANTILES * len(scored)).astype(int)], np.array([-1, 1], "f"))
        bins = np.add.reduce(values > edges[:, None], dtype=np.uint8).astype(np.intp)
        mass, sums = np.bincount(bins, weight), np.bincount(bins, weight * values)
        observed, used = np.maximum(np.cumsum(mass > 0) - 1, 0)[bins], mass > 0
        probability = (mass[used] / mass.sum()).astype(np.float32)
        return Discrete(observed, probability[:, None], (sums[used] / mass[used])[:, None], weight)


Outcomes = Discrete | Pooled


def winsorised(filtered: Array, residuals: Array, scored: Array) -> Array:
    """Filtered residuals, less the jumps where one fold's model takes over from another's.

    Those that are large before filtering too, as a rare class's are, must stay whole.
    """
    if not scored.any():
        return filtered * scored
    size, before = np.abs(filtered[:, scored]), np.abs(residuals[:, scored], dtype=float)
    first, second, fourth = (np.mean(before**k, axis=1) + 1e-30 for k in (1, 2, 4))
    heavy = np.sqrt(fourth / second) / first / np.sqrt(3 * np.pi / 2)  # one for a normal variable
    reach = (WINSOR * np.maximum(heavy, 1) * size.mean(axis=1))[:, None].astype(filtered.dtype)
    return np.clip(filtered, -reach, reach) * scored
