"""What the sums of a column's bins say about the label."""

from typing import Any

import numpy as np
from scipy.special import entr

from cmiselect._core.binning.amounts import floored_variance
from cmiselect._core.data.matrix import Array

# Each bin's event rate is shrunk toward the overall one, as if it had this many more rows.
PRIOR_ROWS = 2.0
# In the stability index, a bin that is empty in only one sample counts this many rows there.
EMPTY_BIN_ROWS = 0.5


def entropy_bits(counts: Array) -> Array:
    """The entropy of counts (classes, ...)."""
    return entr(counts / np.maximum(counts.sum(axis=0), 1e-300)).sum(axis=0) / np.log(2)


def weight_of_evidence(counts: Array, smoothing: float | None = None) -> tuple[Array, Array]:
    """Each bin's log of P(bin | event) / P(bin | no event), and its information value.

    ``counts`` are (2, bins), with the event second. Bins get `PRIOR_ROWS` rows at the overall
    rate (the m-estimate of Cestnik 1990), or else ``smoothing`` rows of each class. An empty bin
    has no evidence, and without both classes there is none to give.
    """
    counts = np.maximum(counts, 0)
    totals = counts.sum(axis=1, keepdims=True)
    if not totals.all():
        return np.full(counts.shape[1], np.nan), np.full(counts.shape[1], np.nan)
    prior = PRIOR_ROWS * totals / totals.sum() if smoothing is None else smoothing
    smoothed = counts + prior * (counts.sum(axis=0) > 0)
    others, events = smoothed / smoothed.sum(axis=1, keepdims=True)
    evidence = np.log(np.divide(events, others, out=np.ones_like(events), where=others > 0))
    return evidence, (events - others) * evidence


def stability(expected: Array, actual: Array, singles: Array | None = None) -> Array:
    """Each bin's term of the population stability index, from its sizes in two samples.

    ``singles`` are the sizes of the levels that the first sample had once. Unseen levels are
    expected to be as common (Good 1953), so that many go from the last bin to theirs.
    """
    if singles is not None and singles.any():
        scale = actual.sum() / expected.sum()
        usual = scale * singles.sum()
        most = usual + 2 * np.sqrt(usual * (1 + scale))  # two standard errors more
        unseen = np.clip(actual[-1] - scale * expected[-1], 0, most)
        actual = actual + unseen * singles / singles.sum()
        actual[-1] -= unseen
    before, after = (
        np.where(sizes > 0, sizes, EMPTY_BIN_ROWS) / sizes.sum() for sizes in (expected, actual)
    )
    return np.where((expected > 0) | (actual > 0), (after - before) * np.log(after / before), 0)


def class_summary(counts: Array, classes: list[Any]) -> dict[str, Array]:
    """Each bin's class shares and entropy; NaN for an empty bin."""
    counts = np.maximum(counts, 0)
    size = np.where(counts.any(axis=0), counts.sum(axis=0), np.nan)
    summary = {f"share_{label}": row / size for label, row in zip(classes, counts, strict=True)}
    return summary | {"entropy": np.where(size > 0, entropy_bits(counts), np.nan)}


def moment_summary(sums: Array, centre: float, scale: float) -> dict[str, Array]:
    """Each bin's mean, spread and Gaussian entropy in the label's units; NaN for an empty bin."""
    sums = np.where(sums[0] > 0, sums, np.nan)
    mean, square = sums[1:3] / sums[0]
    return {
        "mean": (centre / scale + mean) * scale,
        "std": np.sqrt(np.maximum(square - mean**2, 0)) * scale,
        "entropy": 0.5 * np.log2(2 * np.pi * np.e * floored_variance(sums)) + np.log2(scale),
    }
