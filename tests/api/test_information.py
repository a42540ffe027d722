"""The estimate of conditional mutual information against known truth."""

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from benchmarks import laws
from cmiselect import conditional_mutual_info as cmi
from tests import reference


@pytest.mark.parametrize("i", range(7))
def test_reference_curve_is_traced(i):
    rng = np.random.default_rng(i)
    x1, x2, y, on_these_rows = laws.two_normals(
        rng, laws.LOG_ODDS["linear"], laws.CORRELATIONS[i], 8000
    )
    result = cmi(x2, y, given=x1)
    assert abs(result.value - laws.REFERENCE_CURVE[i]) < 2.5 * result.se
    assert result.value == pytest.approx(on_these_rows, abs=1e-3)
    assert result.pvalue < 1e-10


@pytest.mark.parametrize("law", ["smooth", "steps"])
def test_non_linear_laws(law, rng):
    x1, x2, y, truth = laws.two_normals(rng, laws.LOG_ODDS[law], 0.5, 8000)
    assert cmi(x2, y, given=x1).value == pytest.approx(truth, abs=4e-3)


def test_useless_column_gains_nothing_although_it_does_in_sample(rng):
    x1, x2, y, _ = laws.two_normals(rng, laws.LOG_ODDS["useless"], 0.5, 4000)
    small, large = (
        log_loss(y, HistGradientBoostingClassifier().fit(X, y).predict_proba(X))
        for X in (x1[:, None], np.column_stack([x1, x2]))
    )
    result = cmi(x2, y, given=x1)
    assert small - large > 0.02
    assert abs(result.value) < 1e-3
    assert result.pvalue > 0.05


def test_intervals_cover_the_truth():
    covered = 0
    for seed in range(40):
        x1, x2, y, _ = laws.two_normals(
            np.random.default_rng(seed), laws.LOG_ODDS["linear"], 0, 1000
        )
        low, high = cmi(x2, y, given=x1).confidence_interval()
        covered += low <= laws.REFERENCE_CURVE[0] <= high
    assert covered >= 36


@pytest.mark.parametrize("estimator", ["auto", "linear", LinearRegression()])
def test_gaussian_block(estimator, rng):
    X = rng.normal(size=(5000, 3))
    y = X.sum(axis=1) + rng.normal(size=5000)
    result = cmi(X[:, :2], y, given=X[:, 2], estimator=estimator)
    assert abs(result.value - 0.5 * np.log(3)) < 3 * result.se < 0.05
    assert result.pointwise.mean() == pytest.approx(result.value)


def test_multiclass_channel_in_bits(rng):
    sent = rng.integers(4, size=6000)
    received = np.where(rng.random(6000) < 0.4, rng.integers(4, size=6000), sent)
    truth = 2 + 0.7 * np.log2(0.7) + 0.3 * np.log2(0.1)
    result = cmi(np.array(list("abcd"))[sent], received, unit="bits")
    assert abs(result.value - truth) < 3 * result.se
    assert result.unit == "bits"


def test_category_with_over_a_thousand_levels(rng):
    level = rng.integers(1200, size=24_000)
    y = rng.normal(size=1200)[level] + rng.normal(size=24_000)
    assert cmi(np.char.add("zip", level.astype(str)), y).value == pytest.approx(
        np.log(2) / 2, abs=0.06
    )


def test_columns_that_matter_only_together(rng):
    a, b = rng.integers(2, size=(2, 1000))
    assert abs(cmi(a, a ^ b).value) < 0.005
    assert cmi(a, a ^ b, given=b).value == pytest.approx(np.log(2), abs=0.01)
    assert cmi(np.column_stack([a, b]), a ^ b).pvalue < 1e-10


@pytest.mark.parametrize("estimator", ["linear", LinearRegression()])
def test_a_product_is_news_only_to_a_linear_model(rng, estimator):
    X = rng.normal(size=(1000, 2))
    y = X.prod(axis=1) + rng.normal(size=1000)
    assert cmi(X.prod(axis=1), y, given=X, estimator=estimator).pvalue < 1e-10
    assert cmi(X.prod(axis=1), y, given=X).pvalue > 0.01


def test_any_estimator_matches_a_plain_loop(numbers):
    X, y = numbers
    splits, model = list(KFold(4).split(X)), LogisticRegression()
    losses = [reference.held_out_loss(model, X[:, columns], y, splits) for columns in ([2], [2, 4])]
    result = cmi(X[:, 4], y, given=X[:, 2], estimator=model, cv=splits)
    assert result.value == pytest.approx(losses[0] - losses[1])


def test_order_of_given_columns_changes_nothing(numbers):
    X, y = numbers
    assert (
        cmi(X[:, 0], y, given=X[:, [2, 4, 5]]).value == cmi(X[:, 0], y, given=X[:, [5, 2, 4]]).value
    )


def test_sure_and_wrong_estimator_gives_a_finite_gain(numbers):
    X, y = numbers
    assert np.isfinite(cmi(X[:, 2], y, estimator=KNeighborsClassifier(1)).value)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"estimator": SVC()}, "predict_proba"),
        ({"estimator": "trees"}, "estimator must be"),
        ({"estimator": LinearRegression(), "task": "classification"}, "is for regression"),
        ({"estimator": KNeighborsClassifier(), "sample_weight": np.arange(600)}, "sample_weight"),
        ({"unit": "bytes"}, "unit"),
        ({"given": np.zeros(5)}, "given has 5"),
    ],
)
def test_bad_arguments(numbers, arguments, message):
    X, y = numbers
    with pytest.raises(ValueError, match=message):
        cmi(X[:, 0], y, **arguments)


def test_a_proxy_given_many_flags_is_not_plainly_negative(rng):
    level = rng.integers(100, size=2000)
    proxy, y = rng.normal(size=100)[level] + rng.normal(size=(2, 2000))
    assert abs(cmi(proxy, y, np.eye(100)[level]).value) < 0.005
