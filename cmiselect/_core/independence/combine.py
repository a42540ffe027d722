"""One p-value from several that may depend on each other."""

from collections.abc import Iterable

import numpy as np

from cmiselect._core.data.matrix import Array

# The further a p-value falls below this, the less it matters by how much.
OVERWHELMING = 1e-15
# P-values are combined as if none were above this, since one of 1 would outweigh any evidence.
LARGEST = 0.99


def cauchy(weights: Array, pvalues: Array) -> Array:
    """The Cauchy combination (Liu and Xie 2020) of p-values along their first axis.

    It is as small as Bonferroni's bound in the tail, and close to uniform elsewhere.
    """
    total = weights @ (1 / np.tan(np.pi * np.clip(pvalues.astype(float), 1e-300, LARGEST)))
    return np.arctan2(weights.sum(), total) / np.pi


def combine(found: Iterable[tuple[float, float]]) -> float:
    """Combine p-values, each given after its weight. An overwhelming one settles it at once."""
    seen = []
    for weight, pvalue in found:
        if pvalue < OVERWHELMING * weight:
            return pvalue / weight
        seen.append((weight, pvalue))
    return float(cauchy(*np.array(seen).T)) if seen else 1.0


def least_of(pvalue: float, count: int) -> float:
    """Šidák's correction for the least of ``count`` p-values."""
    return float(-np.expm1(count * np.log1p(-min(pvalue, 1 - 1e-16))))
