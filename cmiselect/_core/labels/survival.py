"""Right-censored times, as a piecewise exponential model with proportional hazards."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from cmiselect._core.data.matrix import Array
from cmiselect._core.labels.base import Label
from cmiselect._core.labels.means import bounded_exp

# The baseline hazard is constant within up to this many periods, each with about as many events.
MAX_PERIODS, EVENTS_PER_PERIOD = 16, 15
# With tied events, Newton's method finds its log. It ends after a step shorter than this.
MAX_STEPS, LAST_STEP = 20, 0.01


class _Hazards(NamedTuple):
    ratio: Array  # of each row
    baseline: Array  # of each period
    before: Array  # each row's cumulative hazard, up to the interval of a tied event
    within: Array  # that of each such interval


@dataclass(frozen=True)
class Survival(Label):
    """``y`` flags the events, and the margin is the log of the hazard ratio.

    The baseline hazard is profiled out, as Breslow's estimator does. The gradient is then the
    martingale residual, whose mean is zero however the columns drive the censoring. Tied events
    are known only to lie in an interval, and have its chance (Prentice and Gloeckler 1978).
    """

    period: Array  # in which each row's follow-up ends
    exposure: Array  # (periods, rows): the time at risk, up to the interval of a tied event
    width: Array  # of that interval; zero for other rows

    @classmethod
    def of(cls, event: Array, time: Array) -> Survival:
        """Time is measured by the cumulative hazard, so that only its order matters."""
        moment = np.unique(time, return_inverse=True)[1]
        last = moment == moment.max()
        if event[last].all() and event[~last].any():  # a certain event says only who lasted
            event = event * ~last
        events, leaving = np.bincount(moment, event), np.bincount(moment)
        hazard = -np.log1p(-events / (np.cumsum(leaving[::-1])[::-1] + 0.5))
        n_periods = np.clip(events.sum() // EVENTS_PER_PERIOD, 1, MAX_PERIODS)
        passed = np.cumsum(events) - np.maximum(events, 1)
        period = np.unique(np.maximum(passed, 0) * n_periods // events.sum(), False, True)[1]
        within = hazard * (period == np.arange(period.max() + 1)[:, None])
        exposure = np.cumsum(within, axis=1)[:, moment]
        width = event * (hazard * (events > 1))[moment]
        exposure[period[moment], np.arange(len(time))] -= width
        return cls(event, period[moment], exposure.astype(np.float32), width.astype(np.float32))

    def take(self, rows: Array) -> Self:
        own = {
            name: getattr(self, name)[..., rows] for name in ("y", "period", "exposure", "width")
        }
        return replace(self, **own)

    @property
    def strata(self) -> Array:
        return self.y

    def mean(self, margin: Array, weight: Array) -> Array:
        return self._mean(self._hazards(margin, weight))

    def link(self, mean: Array) -> Array:
        return np.zeros_like(mean)  # the baseline hazard holds the level

    def pointwise(self, margin: Array, weight: Array) -> Array:
        return self.pointwise_and_mean(margin, weight)[0]

    def pointwise_and_mean(self, margin: Array, weight: Array) -> tuple[Array, Array]:
        ratio, baseline, before, within = hazards = self._hazards(margin, weight)
        log_rate, tied = np.log(ratio) + np.log(baseline).take(self.period, axis=-1), self._tied
        log_rate[..., tied] = np.log(-np.expm1(-within) / self.width[tied])
        return before - self.target[0] * log_rate, self._mean(hazards)

    def curvature(self, mean: Array) -> Array:
        return mean

    def entropy(self, weight: Array) -> float:
        return np.inf

    def _hazards(self, margin: Array, weight: Array) -> _Hazards:
        ratio = bounded_exp(margin[..., 0, :])
        baseline = self._baseline(ratio, weight.astype(ratio.dtype))
        before = ratio * (baseline @ self.exposure)
        return _Hazards(ratio, baseline, before, self._interval_hazard(ratio, baseline))

    def _mean(self, hazards: _Hazards) -> Array:
        mean = hazards.before.copy()
        mean[..., self._tied] += hazards.within * _share_survived(hazards.within)
        return mean[..., None, :]

    def _baseline(self, ratio: Array, weight: Array) -> Array:
        """The baseline hazard of each period, given the rows' hazard ratios."""
        tied, weighted = self._tied, ratio * weight
        events, at_risk = weight @ self._events.T + 1e-6, weighted @ self.exposure.T + 1e-6
        by_period, weight = self._events[:, tied].T, weight[..., tied]
        baseline = events / (at_risk + (weighted[..., tied] * self.width[tied] / 2) @ by_period)
        for _ in range(MAX_STEPS if len(tied) else 0):
            hazard = self._interval_hazard(ratio, baseline)
            spent = hazard * _share_survived(hazard)
            expected = baseline * at_risk + (weight * spent) @ by_period
            slope = baseline * at_risk + (weight * (1 - spent) * (hazard - spent)) @ by_period
            step = np.clip((events - expected) / (slope + 1e-3), -1, 1)
            baseline = baseline * np.exp(step)
            if np.abs(step).max() < LAST_STEP:
                break
        return baseline

    def _interval_hazard(self, ratio: Array, baseline: Array) -> Array:
        tied = self._tied
        hazard = ratio[..., tied] * baseline[..., self.period[tied]] * self.width[tied]
        return np.clip(hazard, 1e-30, 30)  # an event that is certain stays so

    @cached_property
    def _tied(self) -> Array:
        return np.flatnonzero(self.width)

    @cached_property
    def _events(self) -> Array:
        return (self.period == np.arange(len(self.exposure))[:, None]) * self.target


def _share_survived(hazard: Array) -> Array:
    """The expected share of an interval that passes before the event that falls in it."""
    hazard = np.maximum(hazard, 0.01)  # below which float32 loses the difference
    return 1 / hazard - 1 / np.expm1(hazard)
