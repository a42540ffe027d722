"""P-values for sums of residuals times functions of a candidate, sound far into the tail.

A corrected test works at levels such as 1e-5, where the normal approximation fails for rare
columns, rare classes and heavy tails. So each statistic is the smaller of a score statistic
and a likelihood ratio, and is divided by any excess variance that the residuals show.
"""

import numpy as np
from scipy.special import chdtrc, fdtrc

from cmiselect._core.data.matrix import Array
from cmiselect._core.labels.outcomes import Outcomes, Pooled

MAX_NEWTON_STEPS = 12
# A direction can absorb the noise of a few noisy rows, which hides their variance. So for the mean
# of a continuous label the variance before fitting counts too; but no further than this, as a
# strong effect in a few rows raises it as well.
MAX_UNFITTED_DISPERSION = 3.0
TINY = 1e-30


class ResidualSums:
    """The null distribution of weighted sums of a model's residuals."""

    def __init__(self, outcomes: Outcomes, clusters: Array | None, freedom: float = 1.0) -> None:
        """``freedom`` is the share of the residuals' variance that fixed effects have left."""
        self.outcomes, self.clusters, self.freedom = outcomes, clusters, freedom
        self.residual, self.variance = outcomes.residuals, outcomes.variance
        self.size = self.variance.sum(axis=1, keepdims=True) + TINY
        self.curvature = (self.variance / self.size).mean(axis=0)

    def best_direction(self, terms: Array) -> tuple[Array, float, int]:
        """The mix of terms with the largest sum, its score statistic and degrees of freedom."""
        gram = np.inner(terms * self.curvature, terms).astype(float)
        norm = np.sqrt(np.diag(gram)) + TINY
        size, axes = np.linalg.eigh(gram / norm / norm[:, None])
        kept = size > 1e-4
        whiten = axes[:, kept] / np.sqrt(size[kept]) / norm[:, None]
        sums = np.inner(self.residual, terms) @ whiten
        mix = (sums / self.size) @ whiten.T
        statistic = float((sums**2 / self.size).sum()) * self.freedom
        return mix.astype(np.float32), statistic, int(kept.sum()) * self.outcomes.df

    def pvalue(self, direction: Array, df: int, inflation: float = 1.0) -> float:
        """The chance of so large a sum along a direction (outputs, rows) chosen from ``df``."""
        direction = direction / max(np.abs(direction).max(), 1)  # so that its square is finite
        outcomes = self.outcomes.discrete
        outcome_weight, row_weight, chance = outcomes.weighting
        payoff = np.dot(outcomes.value.astype(np.float32), direction.astype(np.float32))
        payoff -= (payoff * outcomes.probability).sum(axis=0)
        payoff *= outcome_weight * row_weight
        variance = (payoff**2 * chance).sum(axis=0).astype(float)
        scale = np.sqrt(variance.sum())
        seen = payoff.take(outcomes.observed * len(variance) + np.arange(len(variance))) / (
            scale + TINY
        )
        if df == 0 or seen.sum() <= 0 or scale < 1e-20:
            return 1.0
        ratio, dispersion = self._likelihood_ratio(payoff / np.float32(scale), seen, chance)
        if isinstance(self.outcomes, Pooled) and not self.outcomes.alike:
            dispersion = max(dispersion, min(float(seen @ seen), MAX_UNFITTED_DISPERSION))
        statistic = min(float(seen.sum()) ** 2, ratio) * self.freedom / inflation
        if self.clusters is None:
            return float(chdtrc(df, statistic / dispersion))
        by_rows = chdtrc(
            df, statistic / max(dispersion, self._design_effect(self.clusters, direction))
        )
        return max(
            float(by_rows),
            _between_clusters(self.clusters, seen, variance / scale**2, df, inflation),
        )

    def _likelihood_ratio(self, payoff: Array, seen: Array, chance: Array) -> tuple[float, float]:
        """Tilt the model towards the direction. Also compare what is left with its variance."""
        total, peak = float(seen.sum()), payoff.max(axis=0)
        below_peak, peak_sum = payoff - peak, float(peak.sum(dtype=float))
        tilt, step, best, dispersion = 0.0, total, 0.0, 1.0
        for _ in range(MAX_NEWTON_STEPS):
            odds = chance * np.exp(np.float32(max(tilt + step, 0)) * below_peak)
            mass = odds.sum(axis=0)
            value = (tilt + step) * (total - peak_sum) - float(np.log(mass).sum(dtype=float))
            if value <= best:
                step /= 4
                continue
            odds /= mass
            mean = (odds * payoff).sum(axis=0)
            variance = float((odds * (payoff - mean) ** 2).sum(dtype=float))
            dispersion = max((float(((seen - mean) ** 2).sum()) + 0.01) / (variance + 0.01), 1.0)
            slope = total - float(mean.sum(dtype=float))
            tilt, step, best = tilt + step, slope / (variance + 1e-6), value
            if slope * step < 0.01 * best:
                break
        return 2 * best, dispersion

    def _design_effect(self, clusters: Array, direction: Array) -> float:
        """How much the correlation of residuals within clusters inflates the sum's variance."""
        spread = np.sqrt(self.variance)

        def cross_terms(values: Array) -> float:
            return sum(np.sum(np.bincount(clusters, row) ** 2) - np.sum(row**2) for row in values)

        correlation = np.clip(cross_terms(self.residual) / (cross_terms(spread) + TINY), 0, 1)
        terms = (direction * spread).astype(float)
        return float(1 + correlation * cross_terms(terms) / (np.sum(terms**2) + TINY))


def _between_clusters(
    clusters: Array, seen: Array, variance: Array, df: int, inflation: float
) -> float:
    """An F-test that treats each cluster's sum as one observation."""
    sums, share = np.bincount(clusters, seen), np.bincount(clusters, variance)
    n_clusters = 1 / (share @ share)
    if n_clusters < 1.5:
        return 1.0
    spread = np.sum((sums - share * sums.sum()) ** 2 / (1 - share)) + TINY
    return float(fdtrc(df, n_clusters - 1, sums.sum() ** 2 / (spread * df * inflation)))
