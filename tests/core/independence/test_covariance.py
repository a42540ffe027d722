"""The level and the power of the test, over many draws."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import kstest

from cmiselect import conditional_mutual_info as cmi
from tests.rates import assert_at_most


def noise(rng):
    z, x, error = rng.normal(size=(3, 300))
    return x, z + error > 0, z


def noisy_copy(rng):
    z, own, error = rng.normal(size=(3, 400))
    return z + 0.3 * own, np.sin(2 * z) + 0.1 * np.exp(z) * error, z


def copy_of_a_score(rng):
    Z, (own, error) = rng.normal(size=(1000, 10)), rng.normal(size=(2, 1000))
    return np.tanh(Z.sum(axis=1)) + 0.3 * own, np.tanh(Z.sum(axis=1)) + 0.3 * error, Z


def rare_flag(rng):
    return rng.random(1000) < 0.01, rng.random(1000) < 0.03, None


def many_levels(rng):
    return pd.Categorical(rng.integers(150, size=600)), rng.normal(size=600), None


def pvalues(law, runs):
    return np.array(
        [cmi(*law(np.random.default_rng(seed)), n_jobs=1).pvalue for seed in range(runs)]
    )


@pytest.mark.parametrize(
    ("law", "runs", "rate"),
    [
        (noisy_copy, 120, 0.05),
        (copy_of_a_score, 50, 0.1),
        (rare_flag, 200, 0.05),
        (many_levels, 120, 0.05),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_level(law, runs, rate):
    found = pvalues(law, runs)
    assert_at_most(np.sum(found < 0.05), runs, rate)
    assert found.min() > 1e-4


def test_pvalues_of_noise_are_nearly_uniform():
    assert kstest(pvalues(noise, 300), "uniform").statistic < 0.12


def test_a_category_of_pairs_shows_their_effect(rng):
    pair = np.arange(2000) // 2
    result = cmi(pd.Categorical(pair), rng.normal(size=1000)[pair] + rng.normal(size=2000))
    assert result.pvalue < 1e-10
    assert result.value > 0.08


def test_one_outlying_level_among_many_is_found(rng):
    level = rng.integers(100, size=(20, 2000))
    labels = rng.normal(size=level.shape) + 3 * (level == 7)
    found = [cmi(pd.Categorical(x), y).pvalue for x, y in zip(level, labels, strict=True)]
    assert np.sum(np.less(found, 1e-3)) >= 15
