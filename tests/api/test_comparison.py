"""The comparison with marginal-AUC screening."""

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline

from cmiselect import CMISelector, compare_with_auc, marginal_auc


def test_shows_what_auc_overrates_and_misses(rng):
    signal, bias, jitter, noise, error = rng.normal(size=(5, 1200))
    X = pd.DataFrame(
        {
            "reading": signal + bias,
            "echo": signal + bias + 0.5 * jitter,
            "bias": bias,
            "noise": noise,
        }
    )
    y = signal + 0.3 * error > 0
    result = compare_with_auc(X, y, max_features=2)
    features = pd.DataFrame(result.features).set_index("feature")
    np.testing.assert_array_equal(features["auc"], marginal_auc(X, y))
    np.testing.assert_array_equal(features["cmi_step"], [1, np.nan, 2, np.nan])
    assert features["auc_rank"].tolist()[:2] == [1, 2]
    assert features["cmi_frequency"].tolist() == [1, 0, 1, 0]
    assert features["auc_frequency"].tolist() == [1, 1, 0, 0]
    assert result.overlap == ["reading"]
    assert result.curve["difference"][1] > 5 * result.curve["difference_se"][1]
    assert "share 1 of their first 2" in str(result)
    assert "echo" in str(result)


def test_curve_equals_cross_validated_pipelines(numbers):
    X, y = numbers
    options = {"cv": KFold(3), "scoring": "neg_log_loss"}
    curve = compare_with_auc(
        X, y, max_features=2, final_estimator=LogisticRegression(), **options
    ).curve
    for name, selector in (("cmi", CMISelector(2)), ("auc", SelectKBest(marginal_auc, k=2))):
        scores = cross_val_score(make_pipeline(selector, LogisticRegression()), X, y, **options)
        assert curve[f"{name}_score"][1] == pytest.approx(scores.mean())
        assert curve[f"{name}_se"][1] == pytest.approx(scores.std(ddof=1) / np.sqrt(3))


@pytest.mark.parametrize("copies", [1, 4])
def test_no_skill_on_noise(rng, copies):
    X, y = rng.normal(size=(300, 400)).repeat(copies, 0), rng.integers(2, size=300).repeat(copies)
    curve = compare_with_auc(X, y, max_features=3).curve
    assert max(curve["cmi_score"].mean(), curve["auc_score"].mean()) < 0.57


@pytest.mark.parametrize("label", ["continuous", "rare class"])
def test_mixed_frame_with_groups_and_weights(mixed, rng, label):
    X, y = mixed
    y = (
        1e6 * (y + 0.3 * rng.normal(size=600))
        if label == "continuous"
        else np.append(y[:-1] + 1, 0)
    )
    extras = {"groups": np.arange(600) // 3, "sample_weight": rng.integers(1, 4, 600)}
    result = compare_with_auc(X, y, max_features=99, cv=3, **extras)
    assert result.curve["depth"].tolist() == [1, 2, 3, 4, 5, 6]
    assert result.curve["cmi_score"][2] > (0.3 if label == "continuous" else 0.8)


def test_groups_of_columns_count_alike_for_both_methods(numbers):
    selector = CMISelector(feature_groups=[[0, 2]])
    result = compare_with_auc(
        *numbers, max_features=1, selector=selector, groups=np.arange(600) % 5
    )
    assert result.overlap == ["x0", "x2"]
    assert result.curve["difference"].tolist() == [0]


def test_copied_rows_give_no_weights_to_a_scorer(numbers):
    rows = np.append(np.arange(600), np.arange(200))
    X, y = (values[rows] for values in numbers)
    result = compare_with_auc(X, y, max_features=1, scoring=lambda model, X, y: len(y))
    assert result.curve["cmi_score"].tolist() == [120]


@pytest.mark.parametrize(
    "change", [lambda y: y * 1e-5, lambda y: y + 1e8, lambda y: np.append(9999, y[1:])]
)
def test_the_scale_of_a_continuous_label_does_not_matter(rng, change):
    X = rng.normal(size=(600, 3))
    y = X[:, 0] + 0.9 * rng.normal(size=600)
    before, after = (compare_with_auc(X, own, max_features=1, cv=3) for own in (y, change(y)))
    assert after.curve["cmi_score"][0] == pytest.approx(before.curve["cmi_score"][0], abs=0.03)
    assert after.curve["cmi_score"][0] > 0.45


def test_outer_folds_in_time_order_declare_it_for_the_whole_table(rng):
    X, y = rng.normal(size=(400, 3)).cumsum(axis=0), rng.normal(size=400).cumsum()
    found = compare_with_auc(X, y, max_features=1, cv=TimeSeriesSplit(3)).features["cmi_gain"]
    dated = pd.DataFrame(X, index=pd.date_range("2020", periods=400))
    assert np.nanmax(found) == pytest.approx(CMISelector(1).fit(dated, y).path_["gain"][0])
