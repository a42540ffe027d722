"""The report on a selection."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GroupKFold, TimeSeriesSplit

from benchmarks.label_laws import autoregression, censored_times, several_outputs
from cmiselect import CMISelector, conditional_mutual_info, explain_selection

pytestmark = pytest.mark.filterwarnings("ignore:No features were selected")


@pytest.fixture
def table(rng):
    """Columns a, b and c matter, and the others are named for what they are."""
    a, b, c, noise, error, *jitter = rng.normal(size=(8, 2000))
    X = pd.DataFrame({"a": a, "b": b, "c": c, "noise": noise, "constant": 1, "exp_a": np.exp(a)})
    X["near_b"], X["a_and_c"] = b + 0.3 * jitter[0], a + c + 1.5 * jitter[1]
    X["size_of_c"] = np.where(c + 0.1 * jitter[2] > 1, "large", "small")
    return X, 1.5 * a + b + 0.7 * c + error


def report_on(X, y, depth="significant", **parameters):
    return explain_selection(CMISelector(depth, **parameters).fit(X, y), X, y)


def test_reasons_and_what_explains_a_feature_away(table):
    features = pd.DataFrame(report_on(*table).features).set_index("feature")
    assert features.index[features["kept"]].tolist() == ["a", "b", "c"]
    assert features["reason"].tolist() == [
        *["adds information"] * 3,
        *["unrelated", "constant or identifier", "copy"],
        *["redundant"] * 3,
    ]
    assert features["explained_by"].map(sorted).tolist() == [[]] * 5 + [
        ["a"],
        ["b"],
        ["a", "c"],
        ["c"],
    ]
    assert (features["qvalue_alone"] < 0.05).tolist() == [True] * 3 + [False] * 2 + [True] * 4
    assert features["frequency"].isna().all()


def test_gains_are_those_of_the_estimate(table):
    X, y = table
    features = pd.DataFrame(report_on(X, y).features).set_index("feature")
    assert features.loc["b", "gain"] == conditional_mutual_info(X["b"], y, X[["a", "c"]]).value
    for name in ("b", "near_b"):
        alone = conditional_mutual_info(X[name], y)
        assert features.loc[name, "gain_alone"] == pytest.approx(alone.value, abs=alone.se)
    assert features.loc["near_b", "gain"] < 0.003


def test_substitutes_and_what_they_lose(table):
    found = pd.DataFrame(report_on(*table).substitutes).set_index(["feature", "substitute"])
    assert found.index.tolist() == [("a", "exp_a"), ("b", "near_b")]
    assert found["gain_lost"].iloc[0] == pytest.approx(0, abs=0.005)
    assert found["gain_lost"].iloc[1] == pytest.approx(np.log(1 + 0.09 / 1.09) / 2, abs=0.015)


def test_a_useful_feature_past_the_depth_is_named(table):
    assert report_on(*table, depth=2).features["reason"][2] == "would add information"


def test_qvalues_are_adjusted_for_included_features(table):
    features = report_on(*table, include=["b"]).features
    assert features["reason"][1] == "always kept"
    assert features["qvalue_alone"][6] > 0.05 > features["qvalue_alone"][7]


@pytest.mark.parametrize("classes", [False, True])
def test_the_false_discovery_rate_is_within_its_level(classes):
    shares, found = [], []
    for rng in map(np.random.default_rng, range(6)):
        signal, error = rng.normal(size=(2, 400))
        X = rng.normal(size=(400, 300))
        X[:, :30] += 0.4 * signal[:, None]
        y = signal + error / 2
        related = report_on(X, y > 0 if classes else y, 2).features["qvalue_alone"] <= 0.1
        shares.append(related[30:].sum() / max(related.sum(), 1))
        found.append(related[:30].mean())
    assert np.mean(shares) < 0.14
    assert np.mean(found) > 0.9


def test_the_page_points_out_a_leak_and_keeps_names_as_text(mixed):
    X, y = mixed
    report = report_on(X.assign(**{"{paid}\n%s": y * X["count"].add(1)}), y)
    assert report.leaks == ["{paid}\n%s"]
    assert "Possible leak: {paid} %s all but determines" in str(report)
    assert "leak" not in str(report_on(X, y))
    assert max(map(len, str(report).splitlines())) <= 100


def test_frequencies_do_not_depend_on_threads(threaded, numbers, capsys):
    found = [
        explain_selection(
            CMISelector(4, n_jobs=n_jobs, verbose=True).fit(*numbers), *numbers, n_resamples=6
        )
        for n_jobs in (1, 3)
    ]
    frequency = found[0].features["frequency"]
    np.testing.assert_array_equal(frequency, found[1].features["frequency"])
    assert frequency[[0, 2, 4]].tolist() == [1, 1, 1]
    assert frequency.sum() == pytest.approx(4)
    assert "Resampling" in capsys.readouterr().err


@pytest.mark.parametrize("kind", ["groups", "time"])
def test_resamples_keep_dependent_rows_together(rng, kind):
    groups = np.arange(1200) // 20 if kind == "groups" else None
    shared = (
        autoregression(rng, 0.98, (1200, 9))
        if groups is None
        else 3 * rng.normal(size=(60, 9))[groups]
    )
    X = np.column_stack([rng.normal(size=1200), shared[:, 1:]])
    y = 3 * X[:, 0] + shared[:, 0] + rng.normal(size=1200)
    selector = CMISelector("significant", cv=TimeSeriesSplit() if groups is None else 5).fit(
        X, y, groups
    )
    frequency = explain_selection(selector, X, y, groups=groups, n_resamples=6).features[
        "frequency"
    ]
    assert frequency[0] == 1
    assert frequency[1:].sum() <= 1 / 3


@pytest.mark.parametrize("law", [censored_times, several_outputs], ids=lambda law: law.__name__)
def test_other_labels(rng, law):
    sample = law(rng, 800)
    reasons = report_on(sample.X, sample.y).features["reason"]
    assert set(reasons[: sample.n_true]) == {"adds information"}
    assert np.mean(reasons[sample.n_true :] == "unrelated") > 0.85


def test_groups_of_columns_and_an_empty_selection(numbers, rng):
    X, y = numbers
    assert report_on(X, y, feature_groups=[[1, 2]]).features["feature"][1] == "x1 + x2"
    assert "0 of 6 features were kept" in str(report_on(X, rng.permutation(y)))


def test_a_lazy_frame_gives_what_its_eager_copy_gives(table):
    X, y = table
    lazy = pl.from_pandas(X.assign(y=y)).lazy()
    assert str(report_on(lazy, "y")) == str(report_on(X, y))
    assert conditional_mutual_info(lazy.select("a", "b", "y"), "y", given=["a"]).value == (
        conditional_mutual_info(X["b"], y, X["a"]).value
    )


def test_bad_arguments(numbers):
    X, y = numbers
    with pytest.raises(NotFittedError):
        explain_selection(CMISelector(), X, y)
    with pytest.raises(ValueError, match="expecting 6 features"):
        explain_selection(CMISelector(1).fit(X, y), X[:, :3], y)
    with pytest.raises(ValueError, match="n_resamples"):
        explain_selection(CMISelector(1).fit(X, y), X, y, n_resamples=-1)


def test_further_lags_of_the_label_are_redundant(rng):
    walk = pd.Series(autoregression(rng, 0.95, 1000), pd.date_range("2020", periods=1000))
    X = pd.DataFrame({f"lag {k}": walk.shift(k) for k in (1, 2, 7)})[7:]
    features = report_on(X, walk[7:], loss="squared_error").features
    assert features["explained_by"].tolist() == [[], ["lag 1"], ["lag 1"]]


def test_every_leak_is_listed_however_many_there_are(rng):
    y = rng.normal(size=300)
    X = np.column_stack(
        [y[:, None] + 0.05 * rng.normal(size=(300, 70)), rng.normal(size=(300, 80))]
    )
    assert report_on(X, y, 1).leaks == [f"x{j}" for j in range(70)]


def test_a_modest_predictor_of_rare_counts_is_no_leak(rng):
    X = rng.normal(size=(2000, 3))
    y = rng.poisson(np.exp(1.5 * X[:, 0] - 4.5))
    assert list(explain_selection(CMISelector(loss="poisson").fit(X, y), X, y).leaks) == []


def test_a_resample_may_have_no_count_at_all(rng):
    X, groups = rng.normal(size=(400, 4)), np.arange(400) // 40
    y = np.r_[1, 2, 1, 3, 1, 1, np.zeros(394)]
    selector = CMISelector(1, loss="poisson").fit(X, y, groups=groups)
    report = explain_selection(selector, X, y, groups=groups, n_resamples=4)
    assert report.features["frequency"].sum() == pytest.approx(1)


@pytest.mark.parametrize("kind", ["counts", "claims"])
def test_a_column_made_from_a_tied_label_is_a_leak(rng, kind):
    x, noise = rng.normal(size=(2, 2000))
    y = rng.poisson(np.exp(x)) if kind == "counts" else (x + noise > 2) * rng.exponential(size=2000)
    X = pd.DataFrame({"x": x, "billed": y * rng.uniform(1, 1.02, 2000)})
    assert report_on(X, y, 1, task="regression").leaks == ["billed"]


def test_a_survival_labels_own_fields_are_leaks(rng):
    sample = censored_times(rng, 500)
    X = pd.DataFrame(sample.X[:, :3]).add_prefix("x")
    X = X.assign(
        days=(365 * sample.y["time"]).round(),
        cause=np.where(sample.y["event"], rng.choice(["heart", "other"], 500), None),
    )
    assert report_on(X, sample.y, 1).leaks == ["days", "cause"]


def test_a_leak_is_judged_by_the_output_that_it_tells_of(rng):
    x, noise = rng.normal(size=(2, 2000))
    y = pd.DataFrame({"fraud": rng.random(2000) < 0.02, "spend": x + noise})
    X = pd.DataFrame({"x": x, "refund": y["fraud"] * rng.uniform(1, 2, 2000)})
    assert report_on(X, y, 1).leaks == ["refund"]


def test_a_column_whose_gaps_follow_a_kept_one_is_redundant(rng):
    x, other, noise = rng.normal(size=(3, 2000))
    X = pd.DataFrame({"x": x, "asked": np.where(x > 1, np.nan, other)})
    features = report_on(X, x + noise).features
    assert (features["reason"][1], features["explained_by"][1]) == ("redundant", ["x"])


def test_noise_is_unrelated_under_weights_that_balance_a_rare_class():
    for rng in map(np.random.default_rng, range(4)):
        X, y = rng.normal(size=(3000, 12)), rng.random(3000) < 0.01
        weight = np.where(y, 1 / y.mean(), 1 / (1 - y.mean()))
        selector = CMISelector(1).fit(X, y, sample_weight=weight)
        reasons = explain_selection(selector, X, y, sample_weight=weight).features["reason"]
        assert "related without proof" not in reasons


@pytest.mark.parametrize(
    ("cv", "groups"),
    [(TimeSeriesSplit(gap=15, test_size=75), None), (GroupKFold(), np.arange(600) % 8)],
)
def test_resamples_suit_any_splitter_that_the_fit_takes(numbers, cv, groups):
    selector = CMISelector(1, cv=cv).fit(*numbers, groups=groups)
    report = explain_selection(selector, *numbers, groups=groups, n_resamples=3)
    assert report.features["frequency"][selector.selected_[0]] > 0.5
