"""The tests behind the default stopping rule, corrected for the search that found each cut."""

import numpy as np
from scipy.special import chdtrc, chdtri, ndtri

from cmiselect._core.data.matrix import Array

# The level for a column's first cut, and so about the chance of cutting noise.
FIRST_LEVEL = 0.11
# The level for a later cut is its part's share of the rows times one of these, up to a limit.
ON_TREND, OFF_TREND, AMONG_LEVELS, LOOSEST_LEVEL = 3.0, 0.25, 0.5, 0.8
# The level for giving one frequent value a bin of its own.
SPIKE_LEVEL = 0.01
# The level for columns that look like identifiers, and for very small bins.
STRICT_LEVEL = 1e-4
# The least share of the rows, and the least number, that make a value frequent.
FREQUENT_SHARE, FREQUENT_ROWS = 0.005, 5


def smallest_ordinary_bin(n_rows: float) -> float:
    """The rows below which a bin needs the strict level: 5% of 1,600 or fewer, 1% of 40,000."""
    return min(0.05 * n_rows, 2 * np.sqrt(n_rows))


def later_level(share: Array, grouped: Array, on_trend: Array) -> Array:
    """The level for cutting a part that has some share of its column's rows.

    Parts divide the level by size, as in hierarchical testing (Meinshausen 2008). A needless cut
    that continues the trend costs little, since its neighbours bound it, so its level is looser.
    """
    factor = np.where(grouped, AMONG_LEVELS, np.where(on_trend, ON_TREND, OFF_TREND))
    return np.minimum(factor * share, LOOSEST_LEVEL)


def cut_tests(g: Array, degrees: Array, thresholds: Array, margin: Array) -> Array:
    """The number of independent tests that the search for the best threshold amounts to.

    Neighbouring thresholds give almost the same G, so the count grows only with the logarithm of
    the range searched, which leaves out the share ``margin`` at each end (Miller and Siegmund
    1982, "Maximally selected chi square statistics").
    """
    span = 2 * np.log(1 / np.clip(margin, 1e-12, 0.5) - 1)
    excess = np.clip(g - degrees, 1, 1e100)  # a level of 0 asks for an infinite G
    return np.minimum(1 + span * excess * (excess + 2) / (2 * (degrees + excess)), thresholds)


def least_statistic(level: Array, degrees: Array, thresholds: Array, margin: Array) -> Array:
    """A lower bound on the G of a significant cut, which spares the search all weaker cuts."""
    g = degrees + 1.0
    for _ in range(2):
        tail = level / cut_tests(g, degrees, thresholds, margin)
        # The normal quantile is the same for two classes, and many times quicker.
        g = ndtri(tail / 2) ** 2 if (degrees == 1).all() else chdtri(degrees, tail)
    return g


def grouping_pvalue(g: Array, degrees: Array, levels: Array) -> Array:
    """The p-value of the best division of levels into two groups.

    It is that of Scott and Knott (1974), or Bonferroni's over all divisions where that is less,
    as it is with few levels or many classes.
    """
    scott_knott = chdtrc(degrees * levels / (np.pi - 2), g * np.pi / (2 * (np.pi - 2)))
    divisions = 2.0 ** np.minimum(levels - 1, 1000) - 1
    return np.minimum(scott_knott, divisions * chdtrc(degrees, g))
