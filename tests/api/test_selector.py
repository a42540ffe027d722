"""Selection at a fixed depth."""

import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold

from benchmarks import laws
from cmiselect import CMISelector, conditional_mutual_info
from cmiselect._input import problem
from tests import reference


@pytest.mark.parametrize("estimator", ["auto", "linear", LogisticRegression()])
@pytest.mark.parametrize("search", ["screened", "exhaustive"])
def test_picks_in_order_of_gain(numbers, estimator, search):
    selector = CMISelector(3, estimator=estimator, search=search).fit(*numbers)
    assert selector.selected_.tolist() == [2, 4, 0]
    assert selector.get_support(indices=True).tolist() == [0, 2, 4]
    np.testing.assert_array_equal(selector.transform(numbers[0]), numbers[0][:, [0, 2, 4]])


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_exhaustive_search_equals_a_plain_loop(rng, classes):
    X = rng.normal(size=(300, 7)) @ (np.eye(7) + 0.3 * rng.normal(size=(7, 7)))
    y = X[:, 1] - X[:, 3] + 2 * rng.normal(size=300)
    y = np.digitize(y, [-0.5, 1][: classes - 1]) if classes else y
    model, splits = LogisticRegression() if classes else Ridge(), list(KFold(4).split(X))
    selected, gains = reference.forward_selection(model, X, y, splits, 6)
    selector = CMISelector(6, estimator=model, search="exhaustive", cv=splits).fit(X, y)
    assert selector.selected_.tolist() == selected
    np.testing.assert_allclose(selector.path_["gain"], gains, atol=1e-6)


@pytest.mark.parametrize(
    ("estimator", "search"),
    [
        ("auto", "exhaustive"),
        ("linear", "exhaustive"),
        (LogisticRegression(max_iter=1000), "screened"),
    ],
)
def test_a_path_that_refits_equals_conditional_mutual_info(mixed, estimator, search):
    X, y = mixed[0].drop(columns="day"), mixed[1]
    path = CMISelector(4, estimator=estimator, search=search).fit(X, y).path_
    for k, name in enumerate(path["feature"]):
        result = conditional_mutual_info(X[name], y, X[path["feature"][:k]], estimator=estimator)
        assert (result.value, result.se) == (path["gain"][k], path["gain_se"][k])
        assert result.pvalue <= path["pvalue"][k]
    np.testing.assert_allclose(path["total_gain"], np.cumsum(path["gain"]))


@pytest.mark.parametrize("classes", [0, 2])
def test_a_running_path_is_close_to_refits(rng, classes):
    X = rng.random((3000, 12))
    y = laws.friedman(X) + 2 * X[:, 5] + 3 * (X[:, 6] > 0.7) + rng.normal(size=3000)
    y = y > np.median(y) if classes else y
    selector = CMISelector(10).fit(X, y)
    picks, path = X[:, selector.selected_], selector.path_
    refits = [conditional_mutual_info(picks[:, k], y, picks[:, :k]) for k in range(10)]
    errors = [(gain - own.value) / own.se for gain, own in zip(path["gain"], refits, strict=True)]
    assert np.median(np.abs(errors[:7])) < 1
    assert path["total_gain"][-1] == pytest.approx(sum(own.value for own in refits), rel=0.1)


@pytest.mark.parametrize("noise", [0, 0.05, 0.4])
def test_copy_is_passed_over_for_a_weaker_new_column(rng, noise):
    strong, weak, error, jitter = rng.normal(size=(4, 2000))
    X = np.column_stack([strong, strong + noise * jitter, weak])
    assert CMISelector(2).fit(X, 3 * strong + 0.6 * weak + error > 0).selected_[1] == 2


def test_threads_change_nothing(rng):
    X = rng.normal(size=(8000, 40))
    y = np.digitize(X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=8000), [-1, 1])
    paths = [pd.DataFrame(CMISelector(4, n_jobs=n).fit(X, y).path_) for n in (1, 2, 5)]
    pd.testing.assert_frame_equal(paths[0], paths[1], check_exact=True)
    pd.testing.assert_frame_equal(paths[0], paths[2], check_exact=True)


def test_first_picks_do_not_depend_on_depth(rng):
    X = rng.normal(size=(500, 12))
    y = (X[:, 3] * X[:, 7] > 0) ^ (rng.random(500) < 0.1)
    full = CMISelector(6).fit(X, y).selected_.tolist()
    assert set(full[:2]) == {3, 7}
    for depth in (1, 2, 3, 0.4):
        selected = CMISelector(depth).fit(X, y).selected_.tolist()
        assert selected == full[: 4 if depth == 0.4 else depth]


def test_picks_past_the_evidence_are_marked(rng):
    X = rng.normal(size=(80, 1000))
    path = CMISelector(5).fit(X, 3 * X[:, 0] + rng.normal(size=80) > 0).path_
    assert path["feature"][0] == "x0"
    assert (path["pvalue"] < 0.05).tolist() == [True, False, False, False, False]


def test_include_comes_first_and_is_conditioned_on(numbers):
    X, y = numbers
    X = np.column_stack([X, X[:, 2] + 0.01 * X[:, 1]])
    assert CMISelector(3, include=[5, 6]).fit(X, y).selected_.tolist() == [5, 6, 4]
    assert CMISelector(include=["x5", "x6"]).fit(X, y).selected_.tolist() == [5, 6, 4, 0]


@pytest.mark.parametrize("depth", [2, "auto"])
def test_a_group_enters_whole(mixed, depth):
    X, y = mixed
    X = pd.get_dummies(X.drop(columns="day"), columns=["colour"])
    block = [name for name in X if name.startswith("colour")]
    selector = CMISelector(depth, feature_groups=[block]).fit(X, y)
    assert selector.get_feature_names_out().tolist() == ["size", *block]
    assert selector.path_["feature"].tolist() == [" + ".join(block), "size"]
    assert selector.n_features_to_select_ == 2


def test_listed_codes_are_unordered(rng):
    codes = rng.integers(40, size=1500)
    y = rng.normal(size=40)[codes] + rng.normal(size=1500)
    as_number, as_category = (
        CMISelector(1, estimator="linear", categorical_features=listed).fit(codes[:, None], y)
        for listed in ("auto", [0])
    )
    assert as_category.path_["gain"][0] > 0.2 > 0.05 > as_number.path_["gain"][0]


def test_tall_table_is_searched_on_a_sample_and_says_so(monkeypatch, rng):
    monkeypatch.setattr(problem, "SAMPLE_CELLS", 15_000)
    X = rng.normal(size=(40_000, 30))
    y = X[:, 5] + 0.06 * X[:, 9] + rng.normal(size=40_000)
    selector = CMISelector("significant").fit(X, y)
    assert selector.selected_.tolist() == [5, 9]
    assert selector.n_samples_in_ == 40_000
    assert selector.n_samples_used_ == pytest.approx(15_000, rel=0.03)
    sampled = conditional_mutual_info(X[:, 5], y > 3)
    assert np.isfinite(sampled.pointwise).sum() == sampled.n_samples < 16_000
    assert np.isfinite(sampled.pointwise[y > 3]).all()
    monkeypatch.undo()
    whole = conditional_mutual_info(X[:, 5], y > 3)
    assert sampled.value == pytest.approx(whole.value, abs=whole.se)


@pytest.mark.parametrize("estimator", [LogisticRegression(), LinearDiscriminantAnalysis()])
def test_sampling_a_rare_class_leaves_an_estimator_calibrated(monkeypatch, rng, estimator):
    x = rng.normal(size=20_000)
    y = x + rng.logistic(size=20_000) > 3.5
    on_all_rows = conditional_mutual_info(x, y, estimator=estimator).value
    monkeypatch.setattr(problem, "SAMPLE_CELLS", 5000)
    sampled = conditional_mutual_info(x, y, estimator=estimator)
    assert sampled.value == pytest.approx(on_all_rows, abs=sampled.se)


def test_empty_column_can_be_included_or_grouped(numbers):
    X, y = numbers
    X[:, [1, 3]] = np.nan
    selector = CMISelector(include=[1], feature_groups=[[2, 3]]).fit(X, y)
    assert selector.selected_.tolist() == [1, 2, 3, 4, 0]


def test_progress_bar_shows_the_latest_pick(mixed, capsys):
    CMISelector(1).fit(*mixed)
    assert capsys.readouterr().err == ""
    selector = CMISelector(1, verbose=True).fit(*mixed)
    assert f"colour {selector.path_['gain'][0]:+.4f} nats" in capsys.readouterr().err


@pytest.mark.parametrize(
    "parameters",
    [
        {"n_features_to_select": 0},
        {"n_features_to_select": 1.5},
        {"n_features_to_select": True},
        {"n_features_to_select": "all"},
        {"estimator": LogisticRegression},
        {"search": "fast"},
        {"loss": "hinge"},
        {"cv": 1},
        {"cv": "five"},
        {"cv": []},
        {"cv": [([0, 1], [1, 2])]},
        {"cv": [([0], [9999])]},
        {"alpha": 0},
        {"tol": -1},
        {"include": ["absent"]},
        {"include": [0, 1], "n_features_to_select": 1},
        {"feature_groups": [[0, 1], [1, 2]]},
        {"feature_groups": [0, 1]},
        {"categorical_features": [True, False]},
        {"task": "ranking"},
        {"memory": 3},
        {"n_jobs": 0},
        {"random_state": "seed"},
    ],
    ids=str,
)
def test_bad_parameter_is_named(numbers, parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        CMISelector(**parameters).fit(*numbers)


def test_linear_screen_finds_a_rare_count_that_settles_the_label(rng):
    """Its score statistic is below those of the normal columns, but its gain is the largest."""
    X, y = rng.normal(size=(3000, 8)), rng.integers(2, size=3000)
    X[:, 1:] += 0.6 * y[:, None]
    X[:, 0] = rng.lognormal(size=3000) * (rng.random(3000) < 0.25 * y)
    for search in ("screened", "exhaustive"):
        assert CMISelector(1, estimator="linear", search=search).fit(X, y).selected_.tolist() == [0]


@pytest.mark.parametrize("place", [0, 1])
def test_linear_model_gets_the_best_of_its_monotone_copies(rng, place):
    x, w, u, error = rng.normal(size=(4, 2000))
    columns = [np.exp(4 * x), w, u]
    columns.insert(place, x)
    selector = CMISelector(2, estimator="linear").fit(
        np.array(columns).T, x + 0.7 * w + 0.6 * u + error
    )
    assert selector.selected_.tolist() == [place, 2]


@pytest.mark.parametrize("n_classes", [2, 3, 4, 7])
@pytest.mark.parametrize("class_rows", [15, 200])
def test_columns_that_give_the_class_away_gain_its_whole_entropy(rng, class_rows, n_classes):
    y = rng.permutation(class_rows * n_classes) % n_classes
    X = np.c_[rng.normal(size=(len(y), 6)), np.eye(n_classes)[y], y]
    total = CMISelector(X.shape[1]).fit(X, y).path_["total_gain"]
    assert total[-1] == pytest.approx(np.log(n_classes), abs=0.01)
