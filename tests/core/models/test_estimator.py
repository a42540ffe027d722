"""Estimators that users pass."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import config_context
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    PolynomialFeatures,
    StandardScaler,
)
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBClassifier

from cmiselect import CMISelector
from cmiselect import conditional_mutual_info as cmi


@pytest.mark.parametrize(
    "estimator", [XGBClassifier(), RandomForestClassifier(20)], ids=["xgb", "rf"]
)
def test_estimators_that_overfit_keep_the_true_columns(numbers, estimator):
    selector = CMISelector(estimator=estimator).fit(*numbers)
    assert selector.get_support(indices=True).tolist() == [0, 2, 4]
    assert selector.path_["total_gain"][-1] > 0.25


def test_a_regressor_that_overfits_is_calibrated(rng):
    x, error = rng.normal(size=(2, 1000))
    assert 0 < cmi(x, 0.5 * x + error, estimator=RandomForestRegressor(10)).value < np.log(1.25) / 2


class Mine(LinearRegression):
    pass


@pytest.mark.parametrize(
    ("estimator", "linear"),
    [
        (Mine(), True),
        (PoissonRegressor(alpha=0), True),
        (make_pipeline(FunctionTransformer(), StandardScaler(), Mine()), True),
        (make_pipeline(PolynomialFeatures(), LinearRegression()), False),
    ],
)
def test_an_estimator_is_linear_by_what_it_does(rng, estimator, linear):
    X = rng.normal(size=(600, 2))
    y = 20 + X.prod(axis=1) + rng.normal(size=600)
    assert (cmi(X.prod(axis=1), y, given=X, estimator=estimator).pvalue < 1e-10) == linear


@pytest.mark.parametrize("estimator", ["linear", LinearRegression()], ids=str)
def test_a_linear_model_keeps_a_column_and_its_square(rng, estimator):
    age = rng.uniform(18, 80, 1000)
    X = np.column_stack([age, rng.normal(size=1000), age**2, 12 * age])
    y = -((age - 40) ** 2) / 200 + rng.normal(size=1000)
    assert sorted(CMISelector("significant", estimator=estimator).fit(X, y).selected_) == [0, 2]


def test_a_pipeline_that_selects_by_type_gets_the_frame_as_it_is(mixed):
    X, y = mixed[0].drop(columns="day"), mixed[1]
    prepare = make_column_transformer(
        (SimpleImputer(), make_column_selector(dtype_include="number")),
        (OneHotEncoder(), make_column_selector(dtype_exclude="number")),
    )
    pipeline = make_pipeline(prepare, LogisticRegression())
    assert CMISelector(2, estimator=pipeline).fit(X, y).path_["feature"].tolist() == [
        "colour",
        "size",
    ]
    assert cmi(X["size"], y, given=X[["colour"]], estimator=pipeline).pvalue < 1e-6


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
def test_an_estimator_gets_a_frame_of_the_same_library(mixed, convert):
    X, seen = convert(mixed[0]), set()
    spy = FunctionTransformer(lambda own: seen.add(type(own)) or own)
    CMISelector(2, estimator=make_pipeline(spy, StandardScaler(), LogisticRegression())).fit(
        X, mixed[1]
    )
    assert seen == {type(X)}


def test_names_that_an_estimator_refuses_still_work(numbers):
    X = pd.DataFrame(numbers[0], columns=["a", "b", "c [m]", "d", "e<1", "f"])
    selector = CMISelector(2, estimator=XGBClassifier(n_estimators=5)).fit(X, numbers[1])
    assert selector.selected_.tolist() == [2, 4]


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_the_configuration_reaches_every_thread(numbers, n_jobs):
    needs_a_frame = FunctionTransformer(lambda X: X.iloc[:, :])
    pipeline = make_pipeline(StandardScaler(), needs_a_frame, LogisticRegression())
    with config_context(transform_output="pandas"):
        selector = CMISelector(2, estimator=pipeline, n_jobs=n_jobs).fit(*numbers)
    assert selector.selected_.tolist() == [2, 4]


def test_a_tree_finds_an_interaction_of_categories_beside_a_flag(rng):
    a, b, flag = rng.integers(2, size=(3, 800))
    X = pd.DataFrame({"a": np.where(a, "u", "v"), "b": np.where(b, "u", "v"), "flag": flag})
    selector = CMISelector(estimator=DecisionTreeRegressor(min_samples_leaf=10))
    assert sorted(selector.fit(X, (a ^ b) + 0.3 * rng.normal(size=800)).selected_) == [0, 1]


def test_an_estimator_may_be_set_up_for_the_labels_own_classes(rng):
    X = rng.normal(size=(300, 3))
    selector = CMISelector(1, estimator=GaussianNB(priors=[0.3, 0.4, 0.3]))
    assert selector.fit(X, np.digitize(X[:, 1], [-0.5, 0.5])).selected_.tolist() == [1]
