"""Feature names are recorded and checked for every kind of frame."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import BaseEstimator

from cmiselect._input.names import check_columns


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_names_are_kept_and_checked(frame):
    estimator = BaseEstimator()
    check_columns(estimator, frame({"a": [1], "b": [2]}), reset=True)
    assert (estimator.feature_names_in_.tolist(), estimator.n_features_in_) == (["a", "b"], 2)
    with pytest.raises(ValueError, match="must be in the same order"):
        check_columns(estimator, frame({"b": [2], "a": [1]}), reset=False)
    with pytest.raises(ValueError, match=r"unseen at fit time:\n- c\n.*now missing:\n- b\n"):
        check_columns(estimator, frame({"a": [1], "c": [2]}), reset=False)
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        check_columns(estimator, np.ones((1, 2)), reset=False)


def test_a_refit_on_an_array_forgets_the_names():
    estimator, frame = BaseEstimator(), pd.DataFrame({"a": [1], "b": [2]})
    check_columns(estimator, frame, reset=True)
    check_columns(estimator, [[1, 2]], reset=True)
    with pytest.warns(UserWarning, match="was fitted without feature names"):
        check_columns(estimator, frame, reset=False)
    with pytest.raises(ValueError, match="X has 3 features, but BaseEstimator is expecting 2"):
        check_columns(estimator, [[1, 2, 3]], reset=False)


def test_strings_beside_other_labels_are_refused():
    with pytest.raises(TypeError, match="all input features have string names"):
        check_columns(BaseEstimator(), pd.DataFrame({"a": [1], 0: [2]}), reset=True)


@pytest.mark.parametrize("last", [str, np.str_])
def test_numpy_strings_are_names(last):
    estimator, labels = BaseEstimator(), pd.Index([np.str_("a"), last("b")], dtype=object)
    check_columns(estimator, pd.DataFrame([[1, 2]], columns=labels), reset=True)
    assert estimator.feature_names_in_.tolist() == ["a", "b"]
