"""The transform of a lazy frame stays lazy, and equals that of its eager copy."""

import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

from cmiselect import InfoGainSplitter

pytestmark = pytest.mark.filterwarnings("ignore:Dask support is moving:FutureWarning")


def in_duckdb(X):
    database = duckdb.connect(config={"threads": 1})
    database.sql("SET TimeZone = 'Asia/Tokyo'")
    return database.from_df(X)


ENGINES = {
    "polars": (lambda X: pl.from_pandas(X).lazy(), lambda X: X.collect().to_pandas()),
    "duckdb": (in_duckdb, lambda X: X.df()),
    "dask": (lambda X: dd.from_pandas(X, npartitions=2), lambda X: X.compute(scheduler="sync")),
}
each_engine = pytest.mark.parametrize("engine", ENGINES)


def assert_as_eager(splitter, X, engine):
    defer, collect = ENGINES[engine]
    lazy = defer(X.assign(label=0))
    binned = splitter.transform(lazy)
    assert type(binned) is type(lazy)
    expected = pd.DataFrame(splitter.transform(X), columns=splitter.get_feature_names_out())
    pd.testing.assert_frame_equal(collect(binned), expected, check_exact=True)


@each_engine
def test_every_encoding_and_kind_of_column(kinds, fitted, engine):
    assert_as_eager(fitted, kinds[0], engine)


@each_engine
def test_retyped_levels(engine):
    fit, later = (
        pd.DataFrame(dict(zip("abcdef", columns, strict=True)))
        for columns in (
            (
                [True, False],
                [0.1, 0.2],
                ["250.10", "V01"],
                [2134, 7],
                ["02134", "007"],
                ["a b", "c"],
            ),
            (
                [1, 0],
                np.float32([0.1, 0.2]),
                [250.1, 3],
                ["02134", "7b"],
                [2134, 7],
                ["a\xa0 b", "d"],
            ),
        )
    )
    splitter = InfoGainSplitter(categorical_features=list(fit))
    assert_as_eager(splitter.fit(pd.concat([fit] * 10), [0, 1] * 10), later, engine)


def test_nothing_is_read_even_under_set_output():
    X, reads = pl.DataFrame({"x": [1.0, 2.0, np.nan, None] * 10}), []
    splitter = InfoGainSplitter().set_output(transform="pandas").fit(X, [0, 1, 0, 1] * 10)
    binned = splitter.transform(X.lazy().map_batches(lambda batch: reads.append(1) or batch))
    assert reads == []
    assert (
        binned.collect()["x"].to_list() == splitter.transform(X)["x"].tolist() == [0, 1, 2, 2] * 10
    )


def test_columns_go_by_position_if_fit_saw_no_names():
    splitter = InfoGainSplitter().fit([[1, 5], [2, 5]] * 10, [0, 1] * 10)
    binned = splitter.transform(pl.LazyFrame({"a": [2, 1], "b": [5, 5]})).collect()
    assert binned.to_dict(as_series=False) == {"x0": [1, 0], "x1": [0, 0]}
    with pytest.raises(ValueError, match="1 features, but 2"):
        splitter.transform(pl.LazyFrame({"a": [1]}))


@pytest.mark.parametrize(
    ("fit", "later", "message"),
    [
        ([1, 2], {"other": [1]}, r"lacks the column\(s\) \['x'\]"),
        ([1, 2], {"x": np.array(["2024-01-01"], "M8[us]")}, "kind 'number' in fit"),
        (np.array(["2024-01-01", "2024-02-01"], "M8[us]"), {"x": ["20/01/2024"]}, "kind 'date'"),
        (["20/01/2024", "20/03/2024"], {"x": ["20/01/2024"]}, "Convert it"),
        (["007", "0007"], {"x": [7]}, "could be the level"),
    ],
)
def test_what_cannot_be_read_is_refused(fit, later, message):
    splitter = InfoGainSplitter().fit(pd.DataFrame({"x": np.tile(fit, 10)}), [0, 1] * 10)
    with pytest.raises(ValueError, match=message):
        splitter.transform(pl.LazyFrame(later))
