"""Time series, panels, strata and groups."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.model_selection import KFold, TimeSeriesSplit

from benchmarks import label_laws
from benchmarks.label_laws import autoregression
from cmiselect import CMISelector
from cmiselect import conditional_mutual_info as cmi
from cmiselect._core.data.operators import Filter, Series, Within
from tests.rates import assert_at_most, select

pytestmark = pytest.mark.filterwarnings("ignore:No features were selected")


@pytest.mark.parametrize("law", label_laws.DEPENDENT_LAWS, ids=lambda law: law.__name__)
def test_junk_is_not_found_and_the_truth_is(law):
    false, found = select(law, range(8))
    assert_at_most(false.sum(), 8, 0.05)
    assert found.mean() >= 0.6


@pytest.mark.parametrize("rho", [0.9, 1.0])
@pytest.mark.parametrize("depth", ["auto", "significant"])
def test_unrelated_series_give_nothing(rho, depth):
    kept = 0
    for rng in map(np.random.default_rng, range(12)):
        series = autoregression(rng, rho, (500, 11))
        kept += (
            CMISelector(depth, cv=TimeSeriesSplit()).fit(series[:, 1:], series[:, 0]).support_.any()
        )
    assert_at_most(kept, 12, 0.05)


def test_the_filter_recovers_the_innovations_of_each_series(rng):
    innovations = rng.normal(size=(1000, 3))
    values = np.zeros((1000, 3))
    for t in range(2, 1000):
        values[t] = 1.2 * values[t - 1] - 0.4 * values[t - 2] + innovations[t]
    values = np.add(values, [0, 50, -50]).ravel()
    fitted = Filter.fit(Series(np.arange(3000) % 3), values)
    assert np.corrcoef(fitted(values[None])[0, 120:], innovations.ravel()[120:])[0, 1] > 0.99
    a, b = rng.normal(size=(2, 1, 3000))
    assert np.vdot(fitted(a), b) == pytest.approx(np.vdot(a, fitted.transposed(b)), rel=1e-4)


def test_the_within_transformation_equals_a_regression_on_flags(rng):
    first, second, values = (
        rng.integers(9, size=300),
        rng.integers(7, size=300),
        rng.normal(size=300),
    )
    flags = np.hstack([np.eye(9)[first], np.eye(7)[second]])
    expected = values - flags @ np.linalg.lstsq(flags, values, rcond=None)[0]
    np.testing.assert_allclose(Within([first, second])(values[None])[0], expected, atol=1e-3)


@pytest.mark.parametrize("rho", [0.9, 1.0])
def test_the_labels_own_lag_and_a_calendar_are_found(rng, rho):
    day = np.arange(1001) % 7
    y = autoregression(rng, rho, 1001) + 3 * (day == 5)
    X = pd.DataFrame(autoregression(rng, rho, (1000, 8))).add_prefix("junk")
    X = X.assign(lag=y[:-1], day=pd.Categorical(day[1:]))
    selector = CMISelector("significant", cv=TimeSeriesSplit()).fit(X, y[1:])
    assert selector.get_feature_names_out().tolist() == ["lag", "day"]


def test_a_date_index_declares_the_order_and_widens_the_errors(rng):
    x, noise = autoregression(rng, 0.95, (1500, 2)).T
    dated = cmi(pd.Series(x, pd.date_range("2020-01-01", periods=1500)), x + noise)
    with pytest.warns(UserWarning, match="TimeSeriesSplit"):
        undeclared = cmi(x, x + noise)
    assert dated.se > 2 * undeclared.se
    assert dated.pvalue < 1e-6


@pytest.mark.parametrize("by", ["label", "class", "column"])
def test_a_sorted_table_gives_what_the_shuffled_one_gives(rng, by):
    X = rng.normal(size=(1500, 8))
    y = 2 * X[:, 1] + X[:, 5] + rng.normal(size=1500)
    y = y > 0 if by == "class" else y
    order = np.argsort(X[:, 1] if by == "column" else y)
    shuffled, ordered = (CMISelector("significant").fit(X[o], y[o]) for o in (slice(None), order))
    assert ordered.selected_.tolist() == shuffled.selected_.tolist() == [1, 5]
    np.testing.assert_allclose(ordered.path_["gain"], shuffled.path_["gain"], atol=0.02)


@pytest.mark.parametrize(("count", "size"), [(32, 2), (33, 2), (33, 4), (500, 2), (250, 4)])
@pytest.mark.parametrize("classes", [False, True])
def test_sharing_only_a_stratums_effect_gains_nothing(count, size, classes):
    stratum, results = np.arange(count * size) // size, []
    for rng in map(np.random.default_rng, range(12)):
        x, y = 2 * rng.normal(size=count)[stratum] + rng.normal(size=(2, count * size))
        results.append(cmi(x, y > 0 if classes else y, given=pd.Categorical(stratum)))
    assert_at_most(sum(result.pvalue < 0.05 for result in results), 12, 0.05)
    assert abs(np.mean([result.value for result in results])) < 0.005 + 2 / (count * size)


def test_a_stratum_that_is_picked_is_conditioned_on(rng):
    stratum = np.arange(2000) // 4
    effect, (own, noise, error) = 2 * rng.normal(size=500)[stratum], rng.normal(size=(3, 2000))
    X = pd.DataFrame({"echo": effect + 2 * noise, "family": pd.Categorical(stratum), "own": own})
    selector = CMISelector("significant").fit(X, effect + 0.3 * own + error)
    assert selector.get_feature_names_out().tolist() == ["family", "own"]


def test_a_splitter_that_parts_groups_is_refused(numbers):
    with pytest.raises(ValueError, match="leak"):
        cmi(*numbers, groups=np.arange(600) // 5, cv=KFold(shuffle=True, random_state=0))


def test_weights_that_fade_with_age(rng):
    X = rng.normal(size=(5000, 3))
    weight, y = 0.97 ** np.arange(5000)[::-1], 2 * X[:, 1] + rng.normal(size=5000)
    selector = CMISelector(1, cv=TimeSeriesSplit()).fit(X, y, sample_weight=weight)
    assert selector.selected_.tolist() == [1]
    assert 0.3 < selector.path_["gain"][0] < 1.2


def test_an_arrow_table_with_a_zero_weight_reaches_a_splitter(numbers):
    X, y = numbers
    table = pa.table({f"c{j}": column for j, column in enumerate(X.T)})
    selector = CMISelector(1, cv=KFold(3)).fit(table, y, sample_weight=np.arange(600) > 0)
    assert selector.selected_.tolist() == [2]


def test_a_long_series_is_sampled_in_stretches(rng, monkeypatch):
    monkeypatch.setattr("cmiselect._input.problem.SAMPLE_CELLS", 4000)
    X, noise = autoregression(rng, 1.0, (20_000, 6)), autoregression(rng, 1.0, 20_000)
    selector = CMISelector("significant", cv=TimeSeriesSplit()).fit(X, X[:, 2] + noise)
    assert selector.selected_.tolist() == [2]
    assert selector.n_samples_used_ == 4000


@pytest.mark.parametrize("horizon", [1, 7, 30])
def test_the_present_value_is_found_at_any_horizon(rng, horizon):
    walk, junk = autoregression(rng, 1.0, 1000 + horizon), autoregression(rng, 1.0, (1000, 5))
    selector = CMISelector("significant", cv=TimeSeriesSplit(gap=horizon))
    assert selector.fit(np.c_[junk, walk[:1000]], walk[horizon:]).selected_.tolist() == [5]


@pytest.mark.parametrize("n_stores", [4, 30])
def test_the_default_keeps_the_identifier_of_a_series(rng, n_stores):
    store = np.tile(np.arange(n_stores), 100)
    X = pd.DataFrame({"store": pd.Categorical(store), "offer": rng.random(len(store)) < 0.2})
    X = X.set_index(pd.date_range("2020", periods=100).repeat(n_stores))
    y = 3 * X["offer"] + 20 * store / n_stores + rng.normal(size=len(store))
    assert CMISelector().fit(X, y, groups=store).support_.all()


@pytest.mark.parametrize("seed", range(5))
def test_the_default_keeps_a_trend(seed):
    noise, error = np.random.default_rng(seed).normal(size=(2, 600))
    X = pd.DataFrame({"t": np.arange(600), "noise": noise}, pd.date_range("2020", periods=600))
    assert CMISelector(loss="squared_error").fit(X, X["t"] / 30 + error).support_[0]


def test_a_date_index_does_not_excuse_a_splitter_that_shuffles_groups(rng):
    X = pd.DataFrame({"x": rng.normal(size=200)}, index=pd.date_range("2020", periods=200))
    with pytest.raises(ValueError, match="both sides"):
        cmi(X, rng.normal(size=200), groups=np.arange(200) // 10, cv=KFold(shuffle=True))


@pytest.mark.parametrize(("n_dates", "depth"), [(4, "auto"), (12, "auto"), (28, "significant")])
def test_a_strong_column_of_the_dates_in_a_short_panel_is_kept(rng, n_dates, depth):
    date, firm = np.divmod(np.arange(n_dates * 50), 50)
    X = pd.DataFrame({"rate": rng.normal(size=n_dates)[date], "own": rng.normal(size=len(date))})
    y = 2 * X["rate"] + 0.5 * X["own"] + rng.normal(size=len(date))
    X.index = pd.date_range("2020", periods=n_dates)[date]
    assert CMISelector(depth).fit(X, y, groups=firm).support_.all()


def test_time_order_costs_rare_events_little_power(rng):
    strong, weak = rng.normal(size=(2, 8000))
    y = rng.logistic(size=8000) < 1.5 * strong + 0.6 * weak - 5
    dated = pd.Series(weak, pd.date_range("2000", periods=8000))
    assert np.log(cmi(dated, y, strong).pvalue) < 0.5 * np.log(cmi(weak, y, strong).pvalue) < -5


def test_the_default_keeps_a_step_among_autocorrelated_errors():
    for rng in map(np.random.default_rng, range(4)):
        X = pd.DataFrame({"after": np.arange(1500) > 900}, pd.date_range("2020", periods=1500))
        y = 2 * X["after"] + autoregression(rng, 0.6, 1500)
        assert CMISelector().fit(X, y).support_.all()


def test_the_default_does_not_pad_an_unproved_feature_with_noise():
    month, customer = np.divmod(np.arange(8 * 120), 120)
    extra = []
    for rng in map(np.random.default_rng, range(5)):
        X = pd.DataFrame(np.c_[month, rng.normal(size=(960, 40))])
        y = month / 4 + X[1] + rng.normal(size=960)
        X.index = pd.date_range("2020", periods=8, freq="MS")[month]
        kept = CMISelector().fit(X, y, groups=customer).selected_.tolist()
        assert kept[:2] == [1, 0]
        extra.append(len(kept) - 2)
    assert_at_most(np.count_nonzero(extra), 5, 0.1)


def test_a_range_that_only_unscored_rows_reach_proves_nothing(rng, monkeypatch):
    monkeypatch.setattr("cmiselect._input.problem.SAMPLE_CELLS", 4000)
    false = 0
    for _ in range(25):
        X, noise = autoregression(rng, 1.0, (20_000, 8)), autoregression(rng, 1.0, 20_000)
        selector = CMISelector("significant", cv=TimeSeriesSplit()).fit(X, X[:, 0] + noise)
        false += selector.support_[1:].any()
    assert_at_most(false, 25, 0.02)
