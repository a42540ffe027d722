"""The model of a label's further layers, such as its scale: a ridge on the terms that test well."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from cmiselect._core.data.coding import Coded, CodedNumber
from cmiselect._core.data.matrix import Array
from cmiselect._core.data.sample import Columns, Sample
from cmiselect._core.labels.base import Label
from cmiselect._core.models.ridge import fit_ridge
from cmiselect._core.models.stack import Stack, stacking_weights
from cmiselect._core.projection import orthonormal

# A column enters if its score test passes at this level, divided among the columns.
LEVEL, MAX_COLUMNS = 2e-3, 12
PENALTY = 0.25
# A layer that has been fitted is moved again only for about this many nats a row.
MIN_GAIN = 0.01


@dataclass(frozen=True)
class LayerModel:
    """Cross-fits layers on some columns. With ``several`` in all, the layers' indices count too."""

    sample: Sample
    columns: Columns
    several: bool
    linear: bool

    def __call__(
        self, label: Label, start: Array, indices: list[Array], earlier: Array | None
    ) -> Array | None:
        """The held-out change to margins (outputs, rows), if anything helps.

        A running cross-fit goes on from an ``earlier`` change, rescaled.
        """
        weight = self.sample.folds.scored_weight.astype(np.float32)
        if earlier is not None:
            earlier = earlier * stacking_weights(start, earlier[None], label, weight, [1])
            start = start + earlier
        strengths, chosen = self._significant(label.derivatives(start, weight), indices, weight)
        if not chosen or (earlier is not None and sum(strengths) < 2 * MIN_GAIN * len(weight)):
            return earlier
        folds, terms = self.sample.folds, np.vstack([np.ones_like(weight), *chosen])
        wiggles = np.clip(np.concatenate([[0], *(np.arange(len(own)) for own in chosen)]) / 2, 1, 3)
        # Only scored rows have held-out residuals to train on.
        train_weight = folds.train_weight * (weight > 0) + np.float32(1e-20)
        penalty = PENALTY * len(chosen) * wiggles[None, None]
        margins = fit_ridge(terms, penalty, label, train_weight, start[None]).margins[0]
        change = folds.per_row(folds.held_out(margins)) - start * (weight > 0)
        change *= stacking_weights(start, change[None], label, weight, [1])
        return change if earlier is None else earlier + change

    def _significant(
        self, derivatives: tuple[Array, Array], indices: list[Array], weight: Array
    ) -> tuple[list[float], list[Array]]:
        """The strengths and terms of the columns and indices that pass the test, best first."""
        gradient, curvature = derivatives
        # The larger of two estimates of the variance keeps a rare bin's test honest.
        variance = np.maximum(curvature @ weight, np.einsum("on,on->o", gradient, gradient))
        gradient = gradient / np.sqrt(variance / len(weight) + 1e-30)[:, None]
        coded = [self.sample.coded(j) for j in Stack(self.linear).usable(self.sample, self.columns)]
        if len(coded) > 1:  # in an elliptical distribution, the scale follows the radius
            indices = [*indices, np.sum([column.trend**2 for column in coded], axis=0)]
        coded += [CodedNumber.of(index) for index in indices if self.several]
        found = [self._best_terms(column, gradient, LEVEL / len(coded)) for column in coded]
        best = sorted(filter(None, found), key=lambda pair: -pair[0])[:MAX_COLUMNS]
        return [strength for strength, _ in best], [terms for _, terms in best]

    def _best_terms(
        self, column: Coded, gradient: Array, level: float
    ) -> tuple[float, Array] | None:
        """The strength and the first terms of a column that best pass the test, if any do."""
        terms = column.linear if self.linear else np.vstack([column.linear, column.curves])
        basis = orthonormal([terms], np.ones(terms.shape[1], np.float32))[1:]
        statistic = np.cumsum(np.sum((basis @ gradient.T) ** 2, axis=1, dtype=float))
        df = np.arange(1, len(terms) + 1) * max(len(gradient) - 1, 1)
        if chdtrc(df, statistic).min() * min(len(terms), 3) > level:
            return None
        excess = statistic - 1.5 * df
        return float(excess.max()), terms[: excess.argmax() + 1]
