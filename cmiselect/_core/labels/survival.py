"""Right-censored times, as a piecewise exponential model with proportional hazards."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from cmiselect._core.data.matrix import Array
from cmiselect._core.labels.base import Label
from cmiselect._core.labels.means import bounded_exp

# The baseline hazard is constant within up to this many periods, each with about as many events.
MAX_PERIODS, EVENTS_PER_PERIOD = 16, 15


@dataclass(frozen=True)
class Survival(Label):
    """``y`` flags the events, and the margin is the log of the hazard ratio.

    The baseline hazard is profiled out, as Breslow's estimator does. The gradient is then the
    martingale residual, whose mean is zero however the columns drive the censoring.
    """

    period: Array  # in which each row's follow-up ends
    exposure: Array  # (periods, rows): the time at risk

    @classmethod
    def of(cls, event: Array, time: Array) -> Survival:
        """Time is measured by the Nelson-Aalen estimator, so that only its order matters."""
        moment = np.unique(time, return_inverse=True)[1]
        events, leaving = np.bincount(moment, event), np.bincount(moment)
        hazard = events / np.cumsum(leaving[::-1])[::-1]
        n_periods = np.clip(events.sum() // EVENTS_PER_PERIOD, 1, MAX_PERIODS)
        passed = np.cumsum(events) - np.maximum(events, 1)
        period = np.unique(np.maximum(passed, 0) * n_periods // events.sum(), False, True)[1]
        within = hazard * (period == np.arange(period.max() + 1)[:, None])
        return cls(event, period[moment], np.cumsum(within, axis=1, dtype=np.float32)[:, moment])

    def take(self, rows: Array) -> Self:
        return replace(
            self, y=self.y[rows], period=self.period[rows], exposure=self.exposure[:, rows]
        )

    @property
    def strata(self) -> Array:
        return self.y

    def mean(self, margin: Array, weight: Array) -> Array:
        ratio, baseline = self._hazards(margin, weight)
        return (ratio * (baseline @ self.exposure))[..., None, :]

    def link(self, mean: Array) -> Array:
        return np.zeros_like(mean)  # the baseline hazard holds the level

    def pointwise(self, margin: Array, weight: Array) -> Array:
        ratio, baseline = self._hazards(margin, weight)
        log_hazard = np.log(ratio) + np.log(baseline).take(self.period, axis=-1)
        return ratio * (baseline @ self.exposure) - self.target[0] * log_hazard

    def curvature(self, mean: Array) -> Array:
        return mean

    def entropy(self, weight: Array) -> float:
        return np.inf

    def _hazards(self, margin: Array, weight: Array) -> tuple[Array, Array]:
        """Each row's hazard ratio, and the baseline hazard of each period."""
        ratio = bounded_exp(margin[..., 0, :])
        weight = weight.astype(ratio.dtype)
        return ratio, (weight @ self._events.T + 1e-6) / ((ratio * weight) @ self.exposure.T + 1e-6)

    @cached_property
    def _events(self) -> Array:
        return (self.period == np.arange(len(self.exposure))[:, None]) * self.target
