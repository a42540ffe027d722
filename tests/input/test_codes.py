"""Whole numbers as classes or as amounts."""

import numpy as np
import pytest
from scipy.stats import rankdata
from sklearn.model_selection import KFold

from cmiselect import CMISelector
from cmiselect._api.search import read_arguments


@pytest.mark.parametrize("top", [38, 100])
def test_percentiles_get_the_picks_of_a_regression_in_every_fold(rng, top):
    X = rng.normal(size=(500, 20))
    y = np.ceil(rankdata(X[:, :4].sum(axis=1) + 2 * rng.normal(size=500)) * top / 500)
    for rows in (np.arange(500), *(train for train, _ in KFold(3).split(X))):
        selector = CMISelector(4).fit(X[rows], y[rows])
        assert (selector.task_, sorted(selector.selected_)) == ("regression", [0, 1, 2, 3])


@pytest.mark.parametrize("first", [0, 1, 65])
def test_letter_codes_stay_classes(rng, first):
    y, X = rng.integers(26, size=800), rng.normal(size=(800, 10))
    X[:, :4] += rng.normal(size=(26, 4))[y]
    selector = CMISelector(4, estimator="linear").fit(X, y + first)
    assert (selector.task_, sorted(selector.selected_)) == ("classification", [0, 1, 2, 3])


def test_weights_do_not_change_the_task(rng):
    X, y = rng.normal(size=(100, 2)), np.arange(100) // 2
    fits = [CMISelector(1).fit(X, y, sample_weight=np.full(100, weight)) for weight in (1, 2)]
    assert fits[0].task_ == fits[1].task_ == "regression"


def test_the_task_does_not_depend_on_the_order_of_the_columns(rng):
    X = rng.normal(size=(3000, 700))
    codes = (rankdata(X[:, 0] + rng.normal(size=3000)).astype(int) - 1) // 150
    tasks = {
        read_arguments(CMISelector(), np.roll(X, k, 1), codes, None, None).task for k in (0, 1)
    }
    assert tasks == {"regression"}
