"""Calls on lazy frames, whose other arguments name columns."""

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import TimeSeriesSplit

from cmiselect import CMISelector
from cmiselect._input.lazy.reading import load, split_given


@pytest.fixture
def table(mixed, rng):
    X, y = mixed
    return X.assign(y=y, shop=rng.integers(90, size=600), w=rng.random(600))


def test_other_tables_pass_untouched(mixed):
    X, y = mixed
    data = load(X, y)
    assert data.X is X
    assert data.y is y
    assert data[2:] == (None,) * 4
    assert split_given(data, y)[1] is y


@pytest.mark.parametrize("named", [{}, {"groups": "shop", "sample_weight": "w"}])
def test_a_small_table_gives_exactly_what_its_eager_copy_gives(table, lazy, named):
    def selector():
        return CMISelector(3, random_state=np.random.RandomState(0))

    found = selector().fit(lazy(table), "y", **named)
    X, vectors = table.drop(columns=["y", *named.values()]), {k: table[v] for k, v in named.items()}
    expected = selector().fit(X, table["y"], **vectors)
    pd.testing.assert_frame_equal(
        pd.DataFrame(found.path_), pd.DataFrame(expected.path_), check_exact=True
    )
    assert found.feature_names_in_.tolist() == list(X)
    assert found.n_samples_in_ == found.n_samples_used_ == expected.n_samples_in_ == 600


def test_a_tall_table_is_sampled_by_fit(rng, lazy):
    table = pd.DataFrame(rng.normal(size=(300_000, 2)), columns=["a", "b"])
    table["y"] = table["b"] + rng.normal(size=300_000) > 4.5
    selector = CMISelector(1, estimator="linear", cv=2).fit(lazy(table.sort_values("y")), "y")
    assert selector.get_feature_names_out().tolist() == ["b"]
    assert selector.n_samples_in_ == 300_000
    assert selector.n_samples_used_ == pytest.approx(150_000, rel=0.01)


def test_a_time_series_splitter_gets_blocks_of_rows(rng):
    class Recording(TimeSeriesSplit):
        def split(self, X, y=None, groups=None):
            self.steps = np.diff(X["time"])
            return super().split(X)

    x, noise = rng.normal(size=(2, 500_000))
    frame = pl.LazyFrame({"time": np.arange(500_000), "x": x, "y": x + noise})
    selector = CMISelector(1, estimator="linear", cv=Recording(2)).fit(frame, "y")
    assert selector.get_feature_names_out().tolist() == ["x"]
    assert 0.99 < np.mean(selector.cv.steps == 1) < 1


@pytest.mark.parametrize("max_rows", [300, 600])
def test_several_outputs_and_survival_labels(table, lazy, max_rows):
    frame = lazy(table.assign(copy=table["w"]))
    data = load(frame, ["w", "y"], max_rows=max_rows)
    outputs = nw.from_native(data.y)
    assert outputs.columns == ["w", "y"]
    np.testing.assert_array_equal(outputs["w"], nw.from_native(data.X)["copy"])
    data = load(frame, {"time": "w", "event": "y"}, max_rows=max_rows)
    assert data.y.dtype == [("event", bool), ("time", float)]
    np.testing.assert_array_equal(data.y["time"], nw.from_native(data.X)["copy"])
    assert data.y["event"].tolist() == (table.set_index("w")["y"][data.y["time"]] == 1).tolist()


def test_given_names_columns_and_x_is_the_rest(table, lazy):
    data = load(lazy(table[["size", "day", "y", "flag"]]), "y")
    x, given = map(nw.from_native, split_given(data, ["flag", "size"]))
    assert (x.columns, given.columns) == (["day"], ["flag", "size"])
    assert split_given(data, None)[1] is None
    for bad, message in (("y", "given has 'y'"), (["size", "day", "flag"], "none for x")):
        with pytest.raises(ValueError, match=message):
            split_given(data, bad)
    with pytest.raises(TypeError, match="names of its columns"):
        split_given(data, table[["size"]])


@pytest.mark.parametrize("name", ["a b", "a.b", 'say "a"', "大小", "select"])
def test_odd_names_and_types_in_a_sample(table, lazy, name):
    table = table.rename(columns={"y": name, "w": f"{name} 2", "noise": f"{name} 3"})
    table = table.astype({"colour": "category", name: bool})
    data = load(lazy(table), name, "colour", f"{name} 2", max_rows=300)
    assert nw.from_native(data.X).columns == [f"{name} 3", "size", "day", "flag", "count", "shop"]
    assert 250 < len(data.y) == len(data.groups) == len(data.sample_weight) < 350


@pytest.mark.parametrize(
    ("change", "arguments", "error", "message"),
    [
        ({}, {"y": np.ones(600)}, TypeError, "y must be the name of one of its columns"),
        ({}, {"y": None}, TypeError, "y must be the name"),
        ({}, {"groups": np.ones(600)}, TypeError, "groups must be the name"),
        ({}, {"y": "label"}, ValueError, "y names the column 'label', which X does not have"),
        ({}, {"y": {"event": "y"}}, ValueError, "A survival label is"),
        ({}, {"y": {"event": "count", "time": "w"}}, ValueError, "booleans, or 0 and 1"),
        ({}, {"y": {"event": "y", "time": "day"}}, ValueError, "'day' must hold plain numbers"),
        ({}, {"y": "size"}, ValueError, r"'size' has \d+ missing"),
        ({}, {"groups": "size"}, ValueError, r"'size' has \d+ missing"),
        ({}, {"sample_weight": "colour"}, ValueError, "must hold numbers"),
        ({"w": [-1, np.nan, np.inf, *[1] * 597]}, {"sample_weight": "w"}, ValueError, "has 3 neg"),
        ({"w": 0}, {"sample_weight": "w"}, ValueError, "Every sample_weight is zero"),
    ],
)
def test_bad_arguments(table, lazy, change, arguments, error, message):
    with pytest.raises(error, match=message):
        load(lazy(table.assign(**change)), **{"y": "y"} | arguments, max_rows=300)


def test_no_rows_or_no_features(table, lazy):
    with pytest.raises(ValueError, match="0 sample"):
        CMISelector().fit(lazy(table[["noise", "y"]][:0]), "y")
    with pytest.raises(ValueError, match="0 feature"):
        CMISelector().fit(lazy(table[["y"]]), "y")
