"""The default stop."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from benchmarks import laws
from cmiselect import CMISelector
from tests.rates import assert_at_most, select

pytestmark = pytest.mark.filterwarnings("ignore:No features were selected")


@pytest.mark.parametrize(
    ("law", "arguments"), [(laws.normal_noise, {"n": 300}), (laws.wide_and_correlated, {})]
)
def test_pure_noise_keeps_nothing(law, arguments):
    assert_at_most(select(law, range(80), "auto", **arguments)[0].sum(), 80, 0.05)


def test_nothing_is_added_to_an_exact_rule(rng):
    X = rng.integers(2, size=(2000, 40))
    y = (X[:, 0] & X[:, 1]) | (X[:, 2] & X[:, 3])
    X[:, 4] = y ^ (rng.random(2000) < 0.25)
    assert sorted(CMISelector().fit(X, y).selected_) == [0, 1, 2, 3]


def test_a_few_strong_columns_are_kept_alone():
    false, found = select(laws.noisy_copies_of_a_rule, range(30), "auto", n=800)
    assert_at_most(np.sum((false > 0) | (found < 1)), 30, 0.1)


def test_many_weak_columns_are_kept_although_few_can_be_proved(rng):
    X = rng.normal(size=(3000, 80))
    y = X[:, :40].sum(axis=1) / np.sqrt(40) + 1.3 * rng.normal(size=3000)
    train, test = slice(800), slice(800, None)
    proved, default = (
        CMISelector(rule).fit(X[train], y[train]) for rule in ("significant", "auto")
    )

    def score(columns):
        return Ridge().fit(X[train, columns], y[train]).score(X[test, columns], y[test])

    assert score(default.support_) > score(slice(None)) - 0.04 > score(proved.support_) + 0.05
    count = len(proved.selected_)
    assert default.selected_[:count].tolist() == proved.selected_.tolist()
    assert (default.path_["pvalue"][:count] <= 0.05).all()
    assert np.mean(default.path_["pvalue"][count:] > 0.05) > 0.7
    assert default.remaining_gain_ < 0.02 < proved.remaining_gain_
    assert f"proved {count} feature" in default.stop_reason_


def test_a_wide_table_with_a_diffuse_signal_keeps_many_columns(rng):
    y = np.arange(60) % 2
    X = rng.normal(size=(60, 2000))
    X[:, :200] += 0.5 * y[:, None]
    kept = CMISelector().fit(X, y).selected_
    assert len(kept) >= 15
    assert np.mean(kept < 200) > 0.5


def test_tol_ends_the_search_past_the_proved_features_too(rng):
    X = rng.normal(size=(500, 40))
    selector = CMISelector(tol=0.02).fit(X, X[:, :30].sum(axis=1) / 10 + rng.normal(size=500))
    assert (selector.path_["gain"] >= 0.02).all()
    assert "tol=0.02" in selector.stop_reason_


def test_noise_in_a_few_groups_keeps_nothing(rng):
    kept = [
        CMISelector(cv=3)
        .fit(rng.normal(size=(150, 20)), rng.normal(size=150), groups=np.arange(150) % 3)
        .selected_.size
        for _ in range(60)
    ]
    assert np.count_nonzero(kept) <= 3


@pytest.mark.parametrize(("n_groups", "alpha"), [(5, 0.05), (50, 0.001)])
def test_many_weak_columns_are_kept_where_flips_cannot_reach_the_level(rng, n_groups, alpha):
    X = rng.normal(size=(700, 40))
    y = X.sum(axis=1) / 5 + rng.normal(size=700)
    assert len(CMISelector(alpha=alpha).fit(X, y, groups=np.arange(700) % n_groups).selected_) > 30
