"""A cross-fitted density for standardised residuals: the normal one, or a kernel estimate."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import ndtr

from cmiselect._core.data.folds import Folds
from cmiselect._core.data.matrix import Array

# The density is constant within cells, which are equally wide in arcsinh from -BOUND to BOUND.
N_CELLS, BOUND = 600, 5.0
BANDWIDTHS = (0.015, 0.04, 0.1, 0.25)
# A kernel estimate must gain this many nats over all rows to replace the normal density.
MIN_NATS = 3.0


@dataclass(frozen=True)
class ResidualDensity:
    """One density for each part of the rows, as the masses (parts, cells)."""

    mass: Array
    part: Array

    @classmethod
    def normal(cls, n_rows: int) -> ResidualDensity:
        """The normal density, with one row's worth of heavy tails so that nothing is impossible."""
        normal, heavy, _ = _components()
        return cls((n_rows * normal + heavy)[None], np.zeros(n_rows, np.intp))

    @classmethod
    def fit(cls, residuals: Array, folds: Folds) -> ResidualDensity:
        """Each row's density is estimated from the residuals that other folds score."""
        part = folds.part
        cell = np.minimum(_position(residuals).astype(np.intp), N_CELLS - 1)
        shape = (part.max() + 1, N_CELLS)
        own = np.bincount(part * N_CELLS + cell, folds.scored_weight, np.prod(shape)).reshape(shape)
        others = (own.sum(axis=0) - own).astype(np.float32)
        total = others.sum(axis=1, keepdims=True)

        normal, heavy, kernels = _components()
        smoothed = others @ kernels
        smoothed = 0.98 * smoothed + 0.02 * smoothed[-1]
        options = np.concatenate([[total * normal], smoothed, (smoothed + total * normal) / 2])
        options += heavy
        options /= options.sum(axis=2, keepdims=True)
        likelihood = np.einsum("opc,pc->o", np.log(options), own)
        likelihood[0] += MIN_NATS
        return cls(options[likelihood.argmax()], part)

    def cdf(self, values: Array) -> Array:
        """The distribution function of each row at values (..., rows)."""
        mass = self.mass / self.mass.sum(axis=1, keepdims=True, dtype=float)
        position = _position(values)
        cell = np.minimum(position.astype(np.intp), N_CELLS - 1)
        place = self.part * N_CELLS + cell
        return np.cumsum(mass, axis=1).take(place) - (cell + 1 - position) * mass.take(place)


def _position(values: Array) -> Array:
    """The distance along the cells. The last cell at each end reaches to infinity."""
    size = np.abs(values)
    size += np.sqrt(size * size + 1)
    arcsinh = np.copysign(np.log(size, out=size), values, out=size)  # NumPy's own is much slower
    position = (arcsinh + BOUND) * (N_CELLS / (2 * BOUND))
    if (beyond := np.abs(position - N_CELLS / 2) > N_CELLS / 2 - 1).any():
        offset = position[beyond] - N_CELLS / 2
        squeezed = N_CELLS / 2 - 1 / (np.abs(offset) - N_CELLS / 2 + 2)
        position[beyond] = N_CELLS / 2 + np.sign(offset) * squeezed
    return position


@cache
def _components() -> tuple[Array, ...]:
    """The cells' masses under the normal and the Cauchy distribution, and the smoothing kernels."""
    ends = np.linspace(-BOUND, BOUND, N_CELLS + 1)
    normal, heavy = np.diff(ndtr(np.sinh(ends))), np.diff(np.arctan(np.sinh(ends))) / np.pi
    distance = np.subtract.outer(ends[1:], ends[1:])
    kernels = np.exp(-np.minimum((distance / np.reshape(BANDWIDTHS, (-1, 1, 1))) ** 2 / 2, 30))
    kernels /= kernels.sum(axis=2, keepdims=True)
    return tuple(np.maximum(part, 1e-20).astype(np.float32) for part in (normal, heavy, kernels))
