import numpy as np
import xgboost

from cmiselect._core.models import booster
from cmiselect._core.models.stack import prior_margins
from tests.core.problems import label_of, problem_of


def boost(data, label, folds):
    start = prior_margins(label, folds)
    return booster.joined([job() for job in booster.boosting_jobs(data, label, folds, start)])


def test_trees_are_the_same_in_one_booster_or_many_and_never_see_their_test_rows(rng, monkeypatch):
    X = rng.normal(size=(9000, 6))
    y = (X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=9000) > 0).astype(int)
    sample = problem_of(X, y, 2).sample
    data, folds = booster.tree_input([sample.coded(j) for j in range(6)]), sample.folds
    monkeypatch.setattr(booster, "MAX_ROUNDS", 1)
    shared = boost(data, label_of(y, 2), folds)
    flipped = boost(data, label_of(np.where(folds.test[0], 1 - y, y), 2), folds)
    np.testing.assert_array_equal(shared[0], flipped[0])
    assert np.abs(shared[1] - flipped[1]).max() > 0.1
    monkeypatch.setattr(booster, "SHARED_BOOSTER_CELLS", 0)
    np.testing.assert_allclose(boost(data, label_of(y, 2), folds), shared, atol=1e-5)


def test_trees_are_the_same_whether_xgboost_finds_the_bins_or_is_shown_them(rng):
    codes = rng.integers([2, 255, 40, 1000, 1], size=(12_000, 5)).astype(np.float32)
    y = rng.normal(size=1000)[codes.astype(int)].sum(axis=1)
    codes[::7, 2] = codes[:, 4] = np.nan
    problem = problem_of(codes, y, 0)
    found = xgboost.DMatrix(codes, feature_types=list("qqqcq"), enable_categorical=True)
    shown = booster.quantised(codes.T, np.arange(5) == 3)
    assert isinstance(shown, xgboost.QuantileDMatrix)
    changes = [
        boost(data, problem.outputs[0].label, problem.sample.folds) for data in (found, shown)
    ]
    np.testing.assert_array_equal(*changes)
