"""The SQL gives the output of transform."""

import datetime as dt
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

from cmiselect import InfoGainSplitter

TABLE = 'the "loans"; --'


def on_sqlite(X, sql):
    """SQLite has no types for time: dates and times are ISO text, and durations are seconds."""
    X = X.copy()
    for name, x in X.items():
        if x.dtype.kind == "m":
            X[name] = x.dt.total_seconds()
        elif x.dtype.kind == "M" or isinstance(x.dropna().head(1).squeeze(), dt.date | dt.time):
            X[name] = x.map(str, na_action="ignore").astype(object)
    with closing(sqlite3.connect(":memory:")) as database:
        X.to_sql(TABLE, database, index=False)
        return pd.read_sql(sql, database)


def on_duckdb(X, sql):
    with duckdb.connect(config={"threads": 1}) as database:
        database.sql("SET TimeZone = 'Asia/Tokyo'")
        database.register(TABLE, X)
        return database.sql(sql).df()


each_engine = pytest.mark.parametrize("run", [on_sqlite, on_duckdb])


@each_engine
def test_every_encoding_and_kind_of_column(kinds, fitted, run):
    X = kinds[0]
    assert (fitted.n_bins_[:-3] > 1).all()
    expected = pd.DataFrame(fitted.transform(X), columns=fitted.get_feature_names_out())
    pd.testing.assert_frame_equal(
        run(X, fitted.to_sql(TABLE)).astype(float), expected, rtol=1e-14, atol=0
    )


def test_nan_is_a_gap_where_the_engine_has_it():
    X = pl.DataFrame({"x": [1.0, 2.0, np.nan, None, np.inf, -np.inf] * 10})
    splitter = InfoGainSplitter(cuts={"x": [1.5]}).fit(X, [0, 1] * 30)
    assert on_duckdb(X.to_arrow(), splitter.to_sql(TABLE))["x"][:6].tolist() == [0, 1, 2, 2, 1, 0]


@each_engine
def test_a_missing_column_is_an_error_of_the_engine(run):
    splitter = InfoGainSplitter().fit(pd.DataFrame({"x": [1, 2] * 10}), [0, 1] * 10)
    with pytest.raises((pd.errors.DatabaseError, duckdb.BinderException), match="column"):
        run(pd.DataFrame({"other": [1]}), splitter.to_sql(TABLE))


def test_a_table_may_have_a_schema():
    splitter = InfoGainSplitter().fit([[1], [2]] * 10, [0, 1] * 10)
    found = on_sqlite(pd.DataFrame({"x0": [2, 1]}), splitter.to_sql(("main", TABLE)))
    assert found["x0"].tolist() == [1, 0]
    with pytest.raises(ValueError, match="table must be a name"):
        splitter.to_sql(None)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["20/01/2024", "20/03/2024"], "Column 'x0'.*Convert"),
        (["(12.5)", "14.5"], "Column 'x0'.*Convert"),
        (["a\0b", "c"], "null character"),
    ],
)
def test_what_sql_cannot_read_is_refused(values, message):
    splitter = InfoGainSplitter().fit([[value] for value in values] * 10, [0, 1] * 10)
    with pytest.raises(ValueError, match=message):
        splitter.to_sql(TABLE)


@each_engine
def test_amounts_as_text_may_reach_thousands_after_fit(run):
    X = pd.DataFrame({"x": [f"{4.25 * i:.2f}" for i in range(200)]})
    splitter = InfoGainSplitter().fit(X, np.arange(200) > 100)
    later = pd.DataFrame({"x": ["1,500.25", "12.50"]})
    assert run(later, splitter.to_sql(TABLE))["x"].tolist() == [1, 0]
