import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression

from cmiselect._core.models import smooth
from cmiselect._core.models.stack import prior_margins, stacking_weights
from tests.core.problems import label_of, problem_of


def test_stacking_finds_the_best_weights_that_are_not_negative(rng):
    changes = rng.normal(size=(3, 1, 5000)).astype(np.float32)
    y = rng.random(5000) < stats.logistic.cdf(np.tensordot([1.5, 0.4, -1], changes, 1)[0])
    base, weight = np.zeros((1, 5000), np.float32), np.ones(5000, np.float32)
    weights = stacking_weights(base, changes, label_of(y.astype(int), 2), weight, [0.3] * 3)
    free = 100 * LogisticRegression(fit_intercept=False).fit(100 * changes[:2, 0].T, y).coef_[0]
    np.testing.assert_allclose(weights, [*free, 0], atol=0.02)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_an_update_is_close_to_a_refit(rng, classes):
    X = rng.normal(size=(3000, 3))
    y = X[:, 0] + np.abs(X[:, 1]) + X[:, 0] * X[:, 2] + rng.normal(size=3000)
    problem = problem_of(X, np.digitize(y, [0, 1][: classes - 1]) if classes else y, classes)
    before = problem.refit((0, 1))
    updated, refitted = problem.update(before, (2,), True), problem.refit((0, 1, 2))
    assert problem.gain(before, updated).value == pytest.approx(
        problem.gain(before, refitted).value, rel=0.2
    )


def test_held_out_labels_do_not_choose_the_columns_that_get_curves(rng):
    X, y = rng.normal(size=(300, 40)), rng.integers(2, size=300)
    ranks = []
    for labels in (y, np.where(np.arange(300) % 3 == 0, X[:, 7] > 0, y)):
        problem = problem_of(X, labels, 2)
        coded = [problem.sample.coded(j) for j in range(40)]
        weight = problem.sample.folds.train_weight
        ranks.append(smooth._rank_by_strength(coded, problem.outputs[0].label, weight))
    np.testing.assert_array_equal(ranks[0][0], ranks[1][0])
    assert ranks[1][1, 7] == ranks[1][2, 7] == 0


def test_random_effects_shrink_as_the_best_linear_predictor_does(rng):
    level = np.arange(6000) // 6
    y = rng.normal(size=1000)[level] + rng.normal(size=6000)
    problem = problem_of(level[:, None].astype(float), y, 0)
    label, folds = problem.outputs[0].label, problem.sample.folds
    start = prior_margins(label, folds)
    effects = smooth.random_effects([level], label, folds.train_weight, start)
    means = np.bincount(level, (label.target[0] - start[0, 0]) * folds.train[0]) / 4
    np.testing.assert_allclose(effects[0, 0, ::6], 0.8 * means, rtol=0.05, atol=1e-4)
