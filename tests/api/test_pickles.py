"""Estimators that released versions stored."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

STORED = Path(__file__).parents[1] / "stored"
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


@pytest.mark.parametrize("file", sorted(STORED.glob("*.pickle")), ids=lambda file: file.stem)
def test_pickles_of_released_versions_give_the_same_output(file):
    stored = pickle.loads(file.read_bytes())
    selector, splitter, X = stored["selector"], stored["splitter"], stored["X"]
    assert selector.transform(X).tolist() == stored["selected"]
    assert selector.path_["feature"].tolist() == stored["features"]
    assert selector.ranking_[selector.selected_].tolist() == list(
        range(1, len(stored["features"]) + 1)
    )
    np.testing.assert_allclose(splitter.transform(X), stored["binned"])
    assert [splitter.binning_table(j)["bin"].tolist() for j in range(X.shape[1])] == stored["bins"]


@pytest.mark.parametrize(
    ("version", "rule", "loss"),
    [("0.2.0", "significant", "squared_error"), ("0.3.0", "auto", "log_loss")],
)
def test_a_stored_selector_is_refitted_by_the_rule_that_it_had(version, rule, loss):
    stored = pickle.loads((STORED / f"{version}.pickle").read_bytes())
    selector = clone(stored["selector"])
    assert (selector.n_features_to_select, selector.loss) == (rule, loss)
    assert selector.fit(stored["X"], stored["y"]).path_["feature"].tolist() == stored["features"]
