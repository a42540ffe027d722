"""Splitters that released versions stored, with every encoding and kind of column."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

from cmiselect import InfoGainSplitter

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
FILES = sorted((Path(__file__).parents[2] / "stored" / "splitters").glob("*.pickle"))


@pytest.fixture(params=FILES, ids=lambda file: file.stem)
def stored(request):
    return pickle.loads(request.param.read_bytes())


def test_they_transform_as_before(stored):
    for case in stored["cases"]:
        for splitter in (case["splitter"], pickle.loads(pickle.dumps(case["splitter"]))):
            np.testing.assert_allclose(splitter.transform(stored["probe"]), case["binned"], 1e-14)
            assert splitter.get_feature_names_out().tolist() == case["names"]


def test_they_show_the_same_tables(stored):
    for case in stored["cases"]:
        splitter = case["splitter"]
        for j, before in enumerate(case["tables"]):
            table = splitter.binning_table(j)
            assert table["bin"].tolist() == before.pop("bin").tolist()
            for key, values in before.items():
                np.testing.assert_allclose(table[key], values, atol=1e-12)
        assert splitter.n_samples_ == sum(case["weight"] or [1] * len(case["y"]))
        assert not splitter.thresholds_[0].flags.writeable
        again = splitter.summary(stored["X"], case["y"], case["weight"])
        for key in ("gain", "iv", "psi"):
            np.testing.assert_allclose(again[key], splitter.summary()[key], atol=1e-9)


def test_they_can_be_cloned_and_refitted(stored):
    assert (
        stored["unfitted"].get_params() == InfoGainSplitter(stopping="mdl", max_bins=4).get_params()
    )
    for case in stored["cases"]:
        old, data = case["splitter"], (stored["X"], case["y"], case["weight"])
        new = clone(old).fit(*data)
        assert new.stopping != "auto"
        np.testing.assert_allclose(new.gains_, old.gains_)
        np.testing.assert_array_equal(old.fit(*data).transform(data[0]), new.transform(data[0]))


def test_sql_asks_for_a_refit_where_the_form_of_a_column_was_not_recorded(stored):
    with pytest.raises(ValueError, match=r"Column 'x3'.*fit again"):
        stored["cases"][0]["splitter"].to_sql("rows")
