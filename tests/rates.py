"""Checks of rates that a right method passes, and a plainly wrong one fails."""

import numpy as np
import pandas as pd
from scipy.stats import binom

from cmiselect import CMISelector

# A right method fails a check with less than this chance.
RISK = 0.002


def assert_at_most(count, runs, rate):
    """Fail if so many events in so many runs are too many for a rate."""
    assert count <= binom.isf(RISK, runs, rate), f"{count} of {runs} runs, at a rate of {rate}"


def select(law, seeds, depth="significant", **arguments):
    """For each seed, whether a useless column was kept, and the share of true ones found."""
    results = []
    for seed in seeds:
        sample = law(np.random.default_rng(seed), **arguments)
        selector = CMISelector(depth, n_jobs=1, **sample.parameters)
        kept = selector.fit(pd.DataFrame(sample.X), sample.y, **sample.fit_params).selected_
        found = np.sum(kept < sample.n_true) / sample.n_true if sample.n_true else 1.0
        results.append((np.any(kept >= sample.n_true), found))
    return np.array(results).T
