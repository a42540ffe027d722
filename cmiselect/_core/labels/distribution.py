"""The whole distribution of an ordered label: continuous, counted or graded.

The label is replaced by its normal scores, so only its order matters. Its distribution given the
columns is built in layers: a location, a scale, one density for the standardised residuals, and a
correction to the chances of their quantile bins. A value's probability is the mass over its
interval of ranks. Where single values hold much of that mass, as zeros and small counts do, the
location is followed by a correction to the chances of the label's own bins.

A value stands for an interval of a latent normal score. Where a layer needs a point, one is drawn
in that interval, as for randomised quantile residuals (Dunn and Smyth 1996). By Jensen's
inequality, the loss at such a point cannot flatter the model.
"""

from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import ndtr, ndtri

from cmiselect._core.data.folds import Folds
from cmiselect._core.data.matrix import Array
from cmiselect._core.labels.base import HeldOut, Label, Layer, Regress
from cmiselect._core.labels.density import ResidualDensity
from cmiselect._core.labels.dyadic import choices
from cmiselect._core.labels.means import SquaredError, bounded_exp
from cmiselect._core.labels.outcomes import QUANTILES, Outcomes, Pooled

# The bins of the label end near these quantiles, wherever that leaves so many rows in each.
BIN_QUANTILES = np.sin(np.linspace(0, np.pi / 2, 33)[1:-1]) ** 2
MIN_BIN_ROWS = 20
# No row's scale is less than this share of the typical one.
MIN_SCALE = 0.02
# Residuals are winsorised at this many standard deviations for the location and the scale.
WINSOR = 3.0
# A label has atoms if the model gives its rows' own, tied values this chance on average.
ATOMS = 0.02
# Residuals that differ by less than this are tied.
ROUNDING = 1e-4
# No user's data is likely to come from this seed, and so to predict the rows' points.
JITTER_SEED = 0x9E3779B97F4A7C15


@dataclass(frozen=True)
class Distribution(SquaredError):
    """``y`` holds the normal scores, and the margin is their mean."""

    _: KW_ONLY
    interval: Array  # (2, rows): the normal scores of the ends of each row's ranks
    mass: Array  # the share of the rows that have each row's value
    edges: Array  # the normal scores between the bins
    tied: Array  # whether other rows have a row's value
    jitter: Array  # how far through its interval a row's point lies

    @classmethod
    def of(cls, y: Array, weight: Array) -> Distribution:
        """Rank the labels, with their weights."""
        _, value, count = np.unique(y, return_inverse=True, return_counts=True)
        # A little of each row's weight is equal, so that no interval is empty.
        mass = 0.999 * np.bincount(value, weight) / weight.sum() + 0.001 * count / len(y)
        ends = np.append(0, np.cumsum(mass))
        scores = np.concatenate([[-np.inf], ndtri(ends[1:-1]), [np.inf]])
        density = np.exp(-(scores**2) / 2) / np.sqrt(2 * np.pi)
        middle = -np.diff(density) / mass  # the mean of a normal variable in each interval
        interval = np.array([scores[:-1], scores[1:]])
        edges = scores[_bin_edges(ends, np.append(0, np.cumsum(count)))]
        jitter = np.random.default_rng(JITTER_SEED).random(len(y))
        own = {"interval": interval[:, value], "mass": mass[value], "tied": count[value] > 1}
        return cls(middle[value], edges=edges, jitter=jitter, **own)

    def take(self, rows: Array) -> Self:
        names = "y", "interval", "mass", "tied", "jitter"
        return replace(self, **{name: getattr(self, name)[..., rows] for name in names})

    entropy = Label.entropy

    def assess(
        self, margin: Array, folds: Folds, regress: Regress, earlier: Mapping[str, Any]
    ) -> HeldOut:
        """The loss is measured against the label's own distribution."""
        location, weight = folds.per_row(margin)[0].astype(np.float32), folds.scored_weight
        residual, normal = self.target[0] - location, ResidualDensity.normal(len(location))
        scale = _root_mean_square(residual, weight) * np.ones_like(location)
        # Ties shrink the scores, and the residuals with them, but not the intervals.
        latent_scale = scale / _root_mean_square(self.target[0], weight)
        low, high = normal.cdf((self.interval - location) / latent_scale)
        regress, layers = regress.with_index(location), {}
        tied = np.flatnonzero(self.tied)
        if (high - low)[tied] @ weight[tied] > ATOMS * weight.sum():  # its own bins do it all
            name, bins = "atoms", np.searchsorted(self.edges, self.y)
            edges = self.edges[:, None].astype(np.float32)
            shares, cdf = ndtr(self.edges), normal.cdf((edges - location) / latent_scale)
        else:
            drawn = latent_scale[tied] * ndtri(self._points(low, high)[tied].clip(1e-12, 1 - 1e-12))
            residual[tied] = np.clip(drawn, *(self.interval[:, tied] - location[tied]))
            scale = _root_mean_square(residual, weight) * np.ones_like(location)
            layers["scale"] = regress.fit(_spread(residual, weight), earlier.get("scale"))
            if (log_scale := layers["scale"]) is not None:
                scale = bounded_exp(log_scale[0])
                scale *= _root_mean_square(residual / scale, weight)
                regress = regress.with_index(scale)
            density = ResidualDensity.fit(residual / scale, folds)
            low, high = density.cdf((self.interval - location) / scale)
            shares = BIN_QUANTILES[np.minimum(BIN_QUANTILES, 1 - BIN_QUANTILES) * len(low) > 5]
            bins = np.searchsorted(shares, self._points(low, high))
            name, cdf = "shape", shares[:, None]
        loss = np.log(self.mass / np.maximum(high - low, 1e-300))
        if len(shares):
            layer = choices(bins, shares, cdf)
            layers[name] = regress.fit(layer, earlier.get(name))
            if (change := layers[name]) is not None:
                loss += layer.loss_added(change, weight)
        return HeldOut(location[None], loss, scale, layers)

    def _points(self, low: Array, high: Array) -> Array:
        return low + self.jitter * (high - low)

    def aspects(self, held_out: HeldOut, weight: Array) -> Iterator[tuple[float, Outcomes]]:
        """The location; the scale; and the shape, by skewness, the centre and the two far tails."""
        assert held_out.scale is not None
        residual = (self.target[0] - held_out.margin[0]) / held_out.scale
        clipped = np.clip(residual, -WINSOR, WINSOR)
        # Rows with a small scale say more of the location, as in weighted least squares. They get
        # only the root of that weight, since a large scale may be the sign of a missing column.
        precision = np.sqrt(np.minimum(np.median(held_out.scale) / held_out.scale, WINSOR))
        yield 0.7, Pooled(clipped, weight * precision, alike=True)
        size = np.abs(clipped)
        yield 0.15, Pooled(size, weight)
        yield 0.05, Pooled(np.cos(2.5 * clipped), weight)
        yield 0.05, Pooled(np.sin(2.5 * clipped), weight)
        for side, share in ((1, 0.035), (-1, 0.015)):
            tail = side * residual
            far = np.quantile(tail[weight > 0], 1 - QUANTILES[:2]) + ROUNDING
            yield share, Pooled((tail > far[:, None]).sum(axis=0, dtype=np.float32), weight)


class _Spread(Label):
    """Absolute residuals as exponential variables. The margin is the log of their mean."""

    @cached_property
    def target(self) -> Array:
        return -np.ones((1, len(self.y)), np.float32)

    def mean(self, margin: Array, weight: Array) -> Array:
        return -self.y * bounded_exp(-margin)

    def link(self, mean: Array) -> Array:
        return np.zeros_like(mean)

    def pointwise(self, margin: Array, weight: Array) -> Array:
        return (margin - self.mean(margin, weight))[..., 0, :]

    def curvature(self, mean: Array) -> Array:
        return -mean


def _spread(residual: Array, weight: Array) -> Layer:
    size = np.abs(residual) / np.float32(np.average(np.abs(residual), weights=weight) + 1e-6)
    label, rows = _Spread(np.maximum(size, MIN_SCALE)), np.arange(len(size))
    return Layer(label, np.zeros_like(size)[None], rows, np.array([0, len(size)]))


def _root_mean_square(values: Array, weight: Array) -> np.float32:
    return np.float32(np.sqrt(np.average(values**2, weights=weight) + 1e-12))


def _bin_edges(ends: Array, rows_below: Array) -> Array:
    """The ends that part the bins. An atom that covers a quantile gets a bin of its own."""
    above = np.searchsorted(ends, BIN_QUANTILES)
    kept, last = [], 0
    for end in np.union1d(above - 1, above).tolist():
        if min(rows_below[end] - last, rows_below[-1] - rows_below[end]) >= MIN_BIN_ROWS:
            kept.append(end)
            last = rows_below[end]
    return np.array(kept, int)
