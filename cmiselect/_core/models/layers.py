"""The model of a label's further layers, such as its scale: a ridge on the terms that test well."""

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
LEVEL = 2e-3
MAX_COLUMNS = 12
PENALTY = 0.25


def fit_layer(
    sample: Sample, columns: Columns, curved: bool, label: Label, start: Array, indices: list[Array]
) -> Array | None:
    """Held-out margins (outputs, rows) from some columns and indices of them, if any help."""
    folds = sample.folds
    coded = [sample.coded(j) for j in Stack(not curved).usable(sample, columns)]
    weight = folds.scored_weight.astype(np.float32)
    gradient, curvature = label.derivatives(start, weight)
    # The larger of the model's variance and the residuals' own keeps a rare bin's test honest.
    gradient /= np.sqrt(np.maximum(curvature * weight, gradient**2).mean(axis=1))[:, None] + 1e-20
    if len(coded) > 1:
        coded = coded + [CodedNumber.of(index) for index in indices]
    found = [_significant_terms(column, gradient, curved, LEVEL / len(coded)) for column in coded]
    chosen = sorted((pair for pair in found if pair), key=lambda pair: -pair[0])[:MAX_COLUMNS]
    if not chosen:
        return None
    terms = np.vstack([np.ones_like(weight), *(own for _, own in chosen)])
    wiggles = np.concatenate([[1], *(_wiggles(len(own)) for _, own in chosen)])
    penalty = PENALTY * len(chosen) * wiggles[None, None]
    train_weight = folds.train_weight * (weight > 0)  # only scored rows have held-out residuals
    train_weight[~train_weight.any(axis=1), np.argmax(weight > 0)] = 1e-6
    margins = fit_ridge(terms, penalty, label, train_weight, start[None])[0]
    change = folds.per_row(folds.held_out(margins)) - start * (weight > 0)
    return start + stacking_weights(start, change[None], label, weight, [1]) * change


def _wiggles(count: int) -> Array:
    return np.clip(np.arange(count) / 2, 1, 3)


def _significant_terms(
    column: Coded, gradient: Array, curved: bool, level: float
) -> tuple[float, Array] | None:
    """The strength and the first terms of a column that best pass the test, if any do."""
    terms = np.vstack([column.linear, column.curves]) if curved else column.linear
    basis = orthonormal([terms], np.ones(terms.shape[1], np.float32))[1:]
    statistic = np.cumsum(np.sum((basis @ gradient.T) ** 2, axis=1, dtype=float))
    df = np.arange(1, len(terms) + 1) * max(len(gradient) - 1, 1)
    if chdtrc(df, statistic).min() * min(len(terms), 3) > level:
        return None
    excess = statistic - 1.5 * df
    return float(excess.max()), terms[: excess.argmax() + 1]
