import numpy as np
import pytest
from scipy import stats

from cmiselect import CMISelector
from cmiselect._core.data.coding import CodedNumber


def test_a_tame_column_is_standardised_and_a_skewed_one_gets_normal_scores(rng):
    x = rng.normal(size=1000)
    np.testing.assert_allclose(CodedNumber.of(x).trend, stats.zscore(x), atol=1e-5)
    assert np.corrcoef(CodedNumber.of(np.exp(3 * x)).trend, x)[0, 1] > 0.995


@pytest.mark.parametrize("code", [-9999, 999_999])
def test_a_code_is_flagged_as_a_gap_would_be(rng, code):
    x, hidden = rng.normal(size=1000), rng.random(1000) < 0.12
    coded, gappy = (CodedNumber.of(np.where(hidden, value, x)) for value in (code, np.nan))
    np.testing.assert_allclose(coded.linear, gappy.linear, atol=1e-5)


def test_codes_cost_no_picks(rng):
    X = rng.normal(size=(2000, 30))
    y = X[:, 3] * X[:, 8] + rng.normal(size=2000) > 0
    X[rng.random(X.shape) < 0.12] = -9999
    assert sorted(CMISelector("significant").fit(X, y).selected_) == [3, 8]
