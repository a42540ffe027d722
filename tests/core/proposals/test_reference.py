"""The model on all columns, through what it tells the user."""

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LinearRegression

from cmiselect import CMISelector


@pytest.mark.parametrize("estimator", ["auto", "linear", LinearRegression()], ids=str)
@pytest.mark.parametrize("depth", [1, 3, 5])
def test_remaining_gain_is_what_the_dropped_columns_hold(rng, depth, estimator):
    X = rng.normal(size=(4000, 30))
    selector = CMISelector(depth, estimator=estimator).fit(
        X, X[:, :5].sum(axis=1) + rng.normal(size=4000)
    )
    assert selector.remaining_gain_ == pytest.approx(np.log(6 - depth) / 2, abs=0.04)


def test_nothing_remains_when_all_is_kept(numbers):
    assert CMISelector(6).fit(*numbers).remaining_gain_ == 0


def test_ranking_has_the_picks_first_and_then_what_would_add_most(numbers):
    ranking = CMISelector(1).fit(*numbers).ranking_
    assert sorted(ranking) == [1, 2, 3, 4, 5, 6]
    assert np.argsort(ranking)[:3].tolist() == [2, 4, 0]


def test_trees_fill_a_deep_selection_with_relevant_columns():
    options = {"n_informative": 5, "n_redundant": 15, "n_clusters_per_class": 16, "shuffle": False}
    X, y = make_classification(2000, 200, class_sep=2, random_state=0, **options)
    assert np.mean(CMISelector(12).fit(X, y).selected_ < 20) > 0.9
