"""The selector's transform of frames that hold only the kept columns, and of lazy frames."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import config_context
from sklearn.pipeline import make_pipeline

from cmiselect import CMISelector
from cmiselect._input.lazy.engines import engine_of


@pytest.fixture
def table(numbers):
    """The columns c and e matter most."""
    return pd.DataFrame(numbers[0], columns=list("abcdef")).assign(y=numbers[1])


def fitted(table, depth=2):
    return CMISelector(depth, estimator="linear").fit(table.drop(columns="y"), table["y"])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
@pytest.mark.parametrize("output", ["default", "pandas", "polars"])
def test_only_the_kept_columns_in_any_order(table, frame, output):
    selector, kept = fitted(table).set_output(transform=output), frame(table[["e", "c"]])
    np.testing.assert_array_equal(selector.transform(kept), table[["c", "e"]])
    np.testing.assert_array_equal(selector.inverse_transform(kept)[:, [2, 4]], table[["c", "e"]])


@pytest.mark.parametrize("columns", ["ca", "c", "cea"])
def test_other_subsets_are_refused(table, columns):
    with pytest.raises(ValueError, match="feature names should match"):
        fitted(table).transform(table[list(columns)])


@pytest.mark.parametrize("output", ["default", "pandas", "polars"])
def test_a_lazy_frame_stays_lazy(table, lazy, output):
    frame, pipeline = lazy(table), make_pipeline(CMISelector(2, estimator="linear"))
    with config_context(transform_output=output):
        results = [pipeline.fit_transform(frame, "y")]
    results.append(pipeline.set_output(transform=output).transform(frame))
    for result in results:
        assert type(result) is type(frame)
        collected = engine_of(result).collect_all().to_pandas()
        pd.testing.assert_frame_equal(collected, table[["c", "e"]], check_column_type=False)


def test_dropped_columns_are_never_computed(table):
    broken = pl.from_pandas(table).lazy().with_columns(a=pl.col("a").mul(1e9).cast(pl.Int8))
    assert fitted(table).transform(broken).collect().columns == ["c", "e"]
    with pytest.raises(pl.exceptions.InvalidOperationError):
        broken.collect()


def test_a_lazy_frame_without_a_kept_column(table, lazy):
    with pytest.raises(ValueError, match=r"lacks the selected column\(s\) \['e'\]"):
        fitted(table).transform(lazy(table.drop(columns="e")))


def test_a_lazy_frame_after_a_fit_without_names(numbers, table, lazy):
    selector = CMISelector(2, estimator="linear").fit(*numbers)
    with pytest.warns(UserWarning, match="fitted without feature names"):
        result = selector.transform(lazy(table.drop(columns="y")))
    assert list(engine_of(result).schema) == ["c", "e"]


def test_nothing_kept_of_a_lazy_frame(table, lazy):
    with pytest.warns(UserWarning, match="No features were selected"):
        result = CMISelector().fit_transform(lazy(table[["y"]].assign(constant=1)), "y")
    assert result.shape == (600, 0)
