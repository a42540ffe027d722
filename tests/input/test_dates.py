"""The dates of rows, as users have them, and the dependence that follows from them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from benchmarks import label_laws
from cmiselect import CMISelector
from cmiselect import conditional_mutual_info as cmi
from cmiselect._input.dates import implied_dates
from tests.rates import assert_at_most

INDEXES = {
    "plain dates": lambda index: pd.Index(index.date),
    "periods": lambda index: index.to_period("M"),
    "times of day": lambda index: index + pd.to_timedelta(np.arange(len(index)) % 60, "min"),
    "a missing date": lambda index: index.where(np.arange(len(index)) != 100),
    "a second level": lambda index: pd.MultiIndex.from_arrays([np.zeros(len(index)), index]),
}


@pytest.mark.parametrize("kind", INDEXES)
def test_any_index_of_dates_gives_the_same_test(rng, kind):
    sample = label_laws.short_panel(rng)
    x = sample.X[6]
    expected = cmi(x, sample.y, **sample.fit_params).pvalue
    found = cmi(x.set_axis(INDEXES[kind](x.index)), sample.y, **sample.fit_params).pvalue
    assert found == pytest.approx(expected)


def test_a_shuffled_panel_still_shares_its_dates(rng):
    sample, order = label_laws.short_panel(rng), rng.permutation(1440)
    X, y, groups = sample.X.iloc[order], sample.y[order], sample.fit_params["groups"][order]
    assert CMISelector("significant").fit(X, y, groups=groups).selected_.tolist() == [0]


@pytest.mark.parametrize("law", [label_laws.short_panel, label_laws.unbalanced_panel])
@pytest.mark.parametrize("by_name", [False, True])
def test_a_panel_without_dates_has_them_implied_by_its_order(rng, law, by_name):
    sample = law(rng)
    dates, groups = sample.X.index.factorize()[0], sample.fit_params["groups"]
    order = np.lexsort((groups if by_name else rng.random(len(dates)), dates))
    rows = np.arange(len(dates))
    assert adjusted_rand_score(dates, implied_dates(groups[order], rows)) > 0.85
    assert implied_dates(np.sort(groups), rows) is None


@pytest.mark.parametrize(("n_stores", "n_dates"), [(3, 60), (30, 20)])
def test_the_level_holds_with_many_rows_of_a_series_on_each_date(n_stores, n_dates):
    date, false = np.arange(1200) * n_dates // 1200, 0
    for rng in map(np.random.default_rng, range(40)):
        x, shock = rng.normal(size=(2, n_dates))[:, date]
        dated = pd.Series(x, pd.date_range("2020", periods=n_dates)[date])
        y, store = shock + rng.normal(size=1200), rng.integers(n_stores, size=1200)
        false += cmi(dated, y, groups=store, loss="squared_error").pvalue < 0.05
    assert_at_most(false, 40, 0.05)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("n_groups", [3, 10])
def test_one_date_may_hold_most_of_the_rows(rng, sign, n_groups):
    days = np.sort(sign * np.minimum(np.arange(1000), 150))
    x = pd.Series(rng.normal(size=1000), pd.Timestamp("2020") + pd.to_timedelta(days, "D"))
    found = cmi(x, x + rng.normal(size=1000), groups=rng.integers(n_groups, size=1000))
    assert found.value == pytest.approx(np.log(2) / 2, abs=0.06)
    assert found.pvalue < 1e-4
