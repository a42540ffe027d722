"""What the sums of a column's bins say about the label."""

from typing import Any

import numpy as np
from scipy.special import entr

from cmiselect._core.binning.criteria import floored_variance
from cmiselect._core.data.matrix import Array

# Added to each class's count in each bin, so that a pure bin has a finite weight of evidence.
WOE_SMOOTHING = 0.5


def entropy_bits(counts: Array) -> Array:
    """The entropy of counts (classes, ...)."""
    return entr(counts / np.maximum(counts.sum(axis=0), 1e-300)).sum(axis=0) / np.log(2)


def weight_of_evidence(counts: Array) -> Array:
    """The log of P(bin | event) / P(bin | no event), from counts (2, bins); 0 for an empty bin."""
    others, events = _smoothed_shares(counts)
    return np.log(np.divide(events, others, out=np.ones_like(events), where=others > 0))


def class_summary(counts: Array, classes: list[Any]) -> dict[str, Array]:
    """Each bin's size, class shares and entropy; for two classes, its evidence too."""
    counts = np.maximum(counts, 0)
    size = counts.sum(axis=0)
    summary = {"count": size}
    for label, row in zip(classes, counts / np.maximum(size, 1e-300), strict=True):
        summary[f"share_{label}"] = row
    summary["entropy"] = entropy_bits(counts)
    if len(classes) == 2:
        others, events = _smoothed_shares(counts)
        summary["woe"] = weight_of_evidence(counts)
        summary["iv"] = (events - others) * summary["woe"]
    return summary


def moment_summary(sums: Array, centre: float, scale: float) -> dict[str, Array]:
    """Each bin's size, mean, spread and Gaussian entropy, in the label's own units."""
    mean, square = sums[1:3] / np.maximum(sums[0], 1e-9)
    return {
        "count": sums[0],
        "mean": (centre / scale + mean) * scale,
        "std": np.sqrt(np.maximum(square - mean**2, 0)) * scale,
        "entropy": 0.5 * np.log2(2 * np.pi * np.e * floored_variance(sums)) + np.log2(scale),
    }


def _smoothed_shares(counts: Array) -> Array:
    smoothed = counts + WOE_SMOOTHING * (counts.sum(axis=0) > 0)
    return smoothed / smoothed.sum(axis=1, keepdims=True)
