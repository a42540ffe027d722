import numpy as np
import pytest
from scipy import stats

from cmiselect._core.independence.combine import cauchy
from cmiselect._core.independence.tails import ResidualSums
from cmiselect._core.labels.outcomes import Discrete


def coin_sums(y, chance):
    probability = np.tile(np.float32([[1 - chance], [chance]]), len(y))
    return ResidualSums(
        Discrete(y, probability, np.array([[0.0], [1.0]]), np.ones(len(y), "f")), None
    )


@pytest.mark.parametrize(("flagged", "events"), [(5, 3), (40, 9), (200, 0), (1000, 80)])
def test_tails_are_close_to_the_exact_binomial(flagged, events):
    y, flag = (np.arange(2000) < events).astype(int), (np.arange(2000) < flagged).astype(np.float32)
    y[-1] = 1
    sums = coin_sums(y, 0.05)
    mix, _, df = sums.best_direction(flag[None])
    exact = stats.binomtest(events, flagged, 0.05).pvalue
    assert exact / 2 < sums.pvalue(mix @ flag[None], df) < 30 * exact


def test_pvalue_does_not_depend_on_the_length_of_its_direction(rng):
    x = rng.normal(size=(1, 500)).astype(np.float32)
    sums = coin_sums((0.3 * x[0] + rng.logistic(size=500) > 0).astype(int), 0.5)
    assert sums.pvalue(x, 1) < 0.1
    assert sums.pvalue(np.float32(1e21) * x, 1) == pytest.approx(sums.pvalue(x, 1), rel=1e-3)


@pytest.mark.parametrize("correlation", [0, 0.7])
def test_combined_pvalues_hold_their_level(rng, correlation):
    z = np.sqrt(1 - correlation) * rng.normal(size=(5, 200_000))
    z += np.sqrt(correlation) * rng.normal(size=200_000)
    combined = cauchy(np.arange(1.0, 6), 2 * stats.norm.sf(np.abs(z)))
    assert np.mean(combined < 0.001) == pytest.approx(0.001, rel=0.3)
    assert np.mean(combined < 0.5) == pytest.approx(0.5, abs=0.1)
