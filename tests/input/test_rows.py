"""Labels, folds, groups and weights as users have them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    KFold,
    LeaveOneOut,
    PredefinedSplit,
    RepeatedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
)
from xgboost import XGBClassifier

from cmiselect import CMISelector, InfoGainSplitter, information_gain, marginal_auc
from cmiselect import conditional_mutual_info as cmi
from tests.rates import assert_at_most

pytestmark = pytest.mark.filterwarnings("ignore:No features were selected")

ENTRY_POINTS = {
    "selector": lambda X, y, **kw: CMISelector(3).fit(X, y, **kw).path_["gain"],
    "estimate": lambda X, y, **kw: cmi(X, y, **kw).value,
    "splitter": information_gain,
    "auc": marginal_auc,
}
each_entry_point = pytest.mark.parametrize("run", ENTRY_POINTS.values(), ids=ENTRY_POINTS)


@each_entry_point
def test_spelling_of_labels_changes_nothing(numbers, run):
    X, y = numbers
    text = np.array(["yes", "no"])[y]
    for labels in (
        text,
        y == 1,
        y + 1,
        2.0 * y - 1,
        pd.Categorical(text),
        y[:, None],
        pd.DataFrame(y),
    ):
        np.testing.assert_allclose(run(X, labels), run(X, y), atol=1e-12)


@pytest.mark.parametrize(
    ("draw", "task"),
    [
        (lambda rng: rng.integers(100, 900, 600) * 1000, "regression"),
        (lambda rng: rng.poisson(4, 600), "regression"),
        (lambda rng: rng.integers(11, size=600) * 10, "regression"),
        (lambda rng: rng.integers(18, 80, 600), "regression"),
        (lambda rng: rng.integers(5, size=600) / 2, "regression"),
        (lambda rng: rng.random(600).round(3).astype(str), "regression"),
        (lambda rng: rng.integers(1, 27, 600), "classification"),
        (lambda rng: rng.choice(["1.1", "1.2", "2.1"], 600), "classification"),
        (lambda rng: rng.choice([3, 50, 700], 600), "classification"),
        (lambda rng: rng.choice([0.5, 1.5], 600), "classification"),
        (lambda rng: pd.Series(rng.integers(18, 80, 600), dtype="category"), "classification"),
    ],
)
def test_task_rule(numbers, rng, draw, task):
    X, y = numbers[0][:, :1], draw(rng)
    assert (
        CMISelector(1, estimator="linear").fit(X, y).task_
        == InfoGainSplitter().fit(X, y).task_
        == task
    )


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_magnitude_of_a_continuous_label(numbers, rng, scale):
    X = numbers[0]
    y = X[:, 1] + rng.normal(size=600)
    for run in ENTRY_POINTS.values():
        np.testing.assert_allclose(run(X, y * scale), run(X, y), atol=1e-5)


@pytest.mark.parametrize(
    "estimator", ["auto", "linear", LogisticRegression(), XGBClassifier(n_estimators=5)]
)
def test_classes_with_fewer_rows_than_folds(numbers, estimator):
    X, y = numbers
    selector = CMISelector(2, estimator=estimator).fit(X, np.append([0, 2, 2], 1 + 2 * y[3:]))
    assert selector.selected_[0] == 2
    assert np.isfinite(selector.path_["gain"]).all()
    assert np.isfinite(cmi(X[:, 0], np.arange(600) == 7, estimator=estimator).value)


def test_half_a_per_cent_of_positives(rng):
    X = rng.normal(size=(6000, 20))
    score = X[:, 3] + 0.5 * rng.normal(size=6000)
    assert CMISelector("significant").fit(
        X, score > np.quantile(score, 0.995)
    ).selected_.tolist() == [3]


@each_entry_point
@pytest.mark.parametrize(
    ("y", "weight", "message"),
    [
        (np.ones(600), None, "one class"),
        ([None, *"ab" * 299, "a"], None, "y has 1 missing"),
        (np.append(np.arange(599.0), np.nan), None, "position 599"),
        (np.append(np.arange(599.0), np.inf), None, "infinity"),
        (np.eye(600, 65), None, "limit is 64"),
        (np.arange(10), None, "y has 10, not 600"),
        (np.arange(600), np.linspace(-1, 1, 600), "negative"),
        (np.arange(600), np.full(600, np.nan), "NaN"),
        (np.arange(600), np.zeros(600), "weight is zero"),
        (np.arange(600), np.ones(3), "sample_weight has 3"),
    ],
)
def test_bad_labels_and_weights(numbers, run, y, weight, message):
    with pytest.raises(ValueError, match=message):
        run(numbers[0], y, sample_weight=weight)


def test_too_many_classes_are_refused(numbers):
    with pytest.raises(ValueError, match="limit is 256"):
        CMISelector(task="classification").fit(numbers[0], np.arange(600) // 2)


def test_too_many_folds_are_refused(rng):
    with pytest.raises(ValueError, match="limit of 15,000,000 folds x rows x classes"):
        cmi(*rng.normal(size=(2, 10_000)), cv=LeaveOneOut())


def test_the_limit_on_folds_counts_classes(rng):
    with pytest.raises(ValueError, match="at most 30 folds"):
        cmi(rng.normal(size=5000), (np.arange(5000) % 100).astype(str).astype(object) + "a", cv=50)


def test_sorted_rows_are_shuffled(rng):
    x = np.sort(rng.normal(size=1000))
    assert cmi(x, x + 0.5 * rng.normal(size=1000)).value == pytest.approx(0.8, abs=0.08)


@pytest.mark.parametrize(
    ("cv", "unscored"),
    [
        (lambda: TimeSeriesSplit(3), 150),
        (lambda: RepeatedKFold(n_splits=3, n_repeats=2, random_state=0), 0),
        (lambda: ShuffleSplit(1, test_size=300, random_state=0), 300),
        (lambda: PredefinedSplit(np.arange(600) % 4 - 1), 150),
        (lambda: KFold(3).split(np.zeros(600)), 0),
    ],
)
def test_rows_scored_never_or_twice(numbers, cv, unscored):
    X, y = numbers
    assert CMISelector("significant", cv=cv()).fit(X, y).selected_.tolist() == [2, 4, 0]
    result = cmi(X[:, 2], y, cv=cv())
    assert np.isnan(result.pointwise).sum() == unscored
    assert np.nanmean(result.pointwise) == pytest.approx(result.value)
    assert result.se > 0.9 * cmi(X[:, 2], y).se


@pytest.mark.parametrize("cv", [TimeSeriesSplit(3), ShuffleSplit(1, test_size=0.4, random_state=0)])
def test_regression_with_rows_that_are_never_scored(rng, cv):
    X = rng.normal(size=(1000, 6))
    y = 10 * X[:, 3] + X[:, 1] + rng.normal(size=1000)
    assert CMISelector("significant", cv=cv).fit(X, y).selected_.tolist() == [3, 1]


def test_heavily_oversampled_pair_of_columns(rng):
    x, given = rng.normal(size=(2, 1000))
    rows = np.append(np.arange(1000), np.arange(20).repeat(48))
    result = cmi(x[rows], rows < 20, given[rows])
    assert result.value < 2 * result.se
    assert result.pvalue > 0.01


def test_uncertainty_counts_groups(rng):
    groups = np.arange(3000) // 30
    x, effect = rng.normal(size=(2, 100))[:, groups] + 0.05 * rng.normal(size=(2, 3000))
    with pytest.warns(UserWarning, match="pass groups"):
        by_rows = cmi(x, x + effect, estimator="linear")
    by_groups = cmi(x, x + effect, groups=groups.astype(str), estimator="linear")
    assert by_groups.se > 4 * by_rows.se
    assert by_rows.pvalue < by_groups.pvalue < 1e-4


def test_a_few_large_groups_still_show_an_effect_within_them(rng):
    X, groups = rng.normal(size=(3000, 10)), np.arange(3000) % 8
    y = X[:, 4] + rng.normal(size=8)[groups] + rng.normal(size=3000) > 0
    assert CMISelector("significant").fit(X, y, groups=groups).selected_.tolist() == [4]
    with pytest.raises(ValueError, match="from 3 group"):
        CMISelector("significant").fit(X, y, groups=groups % 3)


@pytest.mark.parametrize("cv", [5, KFold(4, shuffle=True, random_state=0)], ids=repr)
def test_oversampled_noise_is_not_selected(rng, cv):
    false = 0
    for _ in range(40):
        X, y = rng.normal(size=(500, 20)), np.arange(500) < 40
        rows = np.append(np.arange(500), rng.integers(40, size=420))
        false += CMISelector("significant", cv=cv).fit(X[rows], y[rows]).selected_.size
    assert_at_most(false, 40, 0.05)


@pytest.mark.parametrize("continuous", [False, True])
def test_a_few_copies_with_other_labels_do_not_hide_the_rest(rng, continuous):
    X, y = rng.normal(size=(300, 4)).repeat(10, axis=0), rng.normal(size=300).repeat(10)
    y[::67] = rng.normal(size=len(y[::67]))
    assert cmi(X, y if continuous else y > 0).value < 0.05


def test_rows_of_zeros_do_not_hide_oversampling(rng):
    X, y = rng.normal(size=(2000, 6)) * (rng.random((2000, 1)) > 0.1), np.arange(2000) < 150
    rows = np.append(np.arange(2000), rng.integers(150, size=1700))
    assert cmi(X[rows], y[rows]).value < 0.02


@pytest.mark.parametrize("columns", [3, 8])
@pytest.mark.parametrize("flips", [0, 0.1])
def test_rows_that_repeat_by_nature_all_count(rng, columns, flips):
    X = rng.integers(2, size=(2000, columns))
    selector = CMISelector("significant").fit(X, X[:, 0] ^ X[:, 2] ^ (rng.random(2000) < flips))
    assert sorted(selector.selected_) == [0, 2]
    assert selector.path_["gain_se"][1] < 0.02


@each_entry_point
def test_zero_weight_is_an_absent_row(mixed, rng, run):
    X, y = mixed
    weight = rng.integers(3, size=600)
    kept, y = weight > 0, np.where(weight > 0, y, 7)
    np.testing.assert_allclose(
        run(X, y, sample_weight=weight),
        run(X[kept], y[kept], sample_weight=weight[kept]),
        atol=1e-6,
    )


def test_weights_are_relative_and_shift_the_answer(rng):
    X, half = rng.normal(size=(2000, 2)), np.arange(2000) < 1000
    y = np.where(half, X[:, 0], X[:, 1]) + rng.normal(size=2000)
    weight = np.where(half, 1, 20.0)
    small, large = (
        CMISelector(1).fit(X, y, sample_weight=weight * scale) for scale in (1e-200, 1e200)
    )
    assert small.selected_ == large.selected_ == [1]
    assert small.path_["gain"] == pytest.approx(large.path_["gain"])


def test_weights_that_balance_classes_do_not_make_rare_flags_significant(rng):
    X, y = rng.random((2000, 200)) < 0.015, rng.random(2000) < 0.04
    X = np.column_stack([X, rng.normal(size=2000)])
    assert (
        CMISelector("significant").fit(X, y, sample_weight=np.where(y, 24, 1)).selected_.size == 0
    )


@pytest.mark.parametrize("classify", [True, False])
@pytest.mark.parametrize(
    "cv", [TimeSeriesSplit(5, max_train_size=20), TimeSeriesSplit(3, test_size=10)]
)
def test_small_folds_survive_the_sample_of_a_tall_table(rng, monkeypatch, cv, classify):
    monkeypatch.setattr("cmiselect._input.problem.SAMPLE_CELLS", 500)
    X = rng.normal(size=(50_000, 3))
    y = X[:, 1] + 0.2 * rng.normal(size=len(X))
    selector = CMISelector(1, cv=cv).fit(X, y > 0 if classify else y)
    assert selector.selected_.tolist() == [1]
    assert selector.path_["gain"][0] > 0.2


def test_a_column_that_varies_only_in_rows_that_are_never_scored_fails_the_test():
    rows = np.arange(12)
    selector = CMISelector(1, cv=[(rows[:10], rows[10:])])
    for rng in map(np.random.default_rng, range(130)):
        x = np.where(rows < 10, rng.normal(size=12), 0.3)
        assert selector.fit(x[:, None], rng.normal(size=12)).path_["pvalue"][0] > 0.05


def test_the_sample_of_a_tall_table_keeps_heavy_rows(rng, monkeypatch):
    monkeypatch.setattr("cmiselect._input.problem.SAMPLE_CELLS", 2000)
    x, heavy = rng.normal(size=40_000), np.arange(40_000) % 200 == 0
    y = rng.logistic(size=40_000) < 3 * x * heavy
    result = cmi(x, y, sample_weight=np.where(heavy, 1000, 1))
    assert np.isfinite(result.pointwise[heavy]).all()
    assert result.pvalue < 1e-6


def test_the_sample_of_a_tall_table_keeps_rare_amounts(rng, monkeypatch):
    monkeypatch.setattr("cmiselect._input.problem.SAMPLE_CELLS", 4000)
    x = rng.normal(size=200_000)
    claim = rng.logistic(size=200_000) < x - 7.5
    amounts, flags = cmi(x, claim * rng.lognormal(size=200_000)), cmi(x, claim)
    assert amounts.pvalue < 1e-10
    assert amounts.value == pytest.approx(flags.value, rel=0.25)
    assert flags.se < flags.value / 4
