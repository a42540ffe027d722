"""One p-value from several that may depend on each other."""

from collections.abc import Iterable

import numpy as np

# The further a p-value falls below this, the less it matters by how much.
OVERWHELMING = 1e-15


def combine(found: Iterable[tuple[float, float]]) -> float:
    """The Cauchy combination (Liu and Xie 2020) of p-values, each given after its weight.

    It is as small as Bonferroni's bound in the tail, and close to uniform elsewhere. An
    overwhelming p-value is returned at once, divided by its weight, and no more are computed.
    """
    total = weights = 0.0
    for weight, pvalue in found:
        if pvalue < OVERWHELMING * weight:
            return pvalue / weight
        # A p-value of 1 would outweigh any evidence.
        total += weight / np.tan(np.pi * min(pvalue, 0.97))
        weights += weight
    return float(np.arctan2(weights, total) / np.pi) if weights else 1.0


def least_of(pvalue: float, count: int) -> float:
    """Šidák's correction for the least of ``count`` p-values."""
    return float(-np.expm1(count * np.log1p(-min(pvalue, 1 - 1e-16))))
