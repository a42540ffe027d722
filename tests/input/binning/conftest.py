import datetime as dt

import numpy as np
import pandas as pd
import pytest

from cmiselect import InfoGainSplitter

ODD_LEVELS = [
    "it's",
    'a "b"',
    "x'); DROP TABLE loans; --",
    "back\\",
    " two  spaces",
    "a\nb",
    "名",
    "?",
]


@pytest.fixture(scope="session")
def kinds():
    """A frame with every kind of column, each of which is a noisy sign of a binary label."""
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=240)
    k = pd.Series(4 * y + rng.integers(4, size=240)).mask(rng.random(240) < 0.3, np.arange(240) % 8)
    days = pd.Timestamp("2021-03-13") + pd.to_timedelta(k, "D")
    gappy = {
        "float": k / 3,
        "float32": (k / 10).astype("float32"),
        "infinite": k.map(dict(enumerate([-np.inf, -1e308, -1, 0, 1e-300, 1, 1e308, np.inf]))),
        "coded": k.replace({0: -9, 7: -999.9}).astype("float32"),
        "day": days,
        "dated": days.dt.as_unit("s").mask(k == 7, pd.Timestamp("9999-12-31")),
        "date object": days.dt.date,
        "nanoseconds": pd.Timestamp("2021-03-13").as_unit("ns") + pd.to_timedelta(k, "ns"),
        "zoned": (days.min() + pd.to_timedelta(k, "h")).dt.tz_localize("UTC"),
        "wait": pd.to_timedelta(k * 90.5 - 200, "s").dt.as_unit("us"),
        "time": k.map(lambda v: dt.time(3 * v, 10)),
        'odd "name"; --': k.map(dict(enumerate(ODD_LEVELS))),
        "category": k.map(dict(enumerate("abcdefgh"))).astype("category"),
        "postcode": k.map("0{}134".format),
        "listed": k * 10,
        "listed fraction": (k / 10).astype("float32"),
        "listed day": days,
        "number text": (k / 4).astype(str),
        "dollars": k.map(lambda v: f"${v + 1},250.50"),
        "euros": k.map(lambda v: f"{v + 1}.250,50 €"),
        "iso text": days.dt.strftime("%Y-%m-%dT%H:%M:%S"),
        "clock text": k.map(lambda v: f"{3 * v:02}:30"),
    }
    X = pd.DataFrame(gappy).mask(rng.random((240, len(gappy))) < 0.1)
    X = X.fillna({"number text": " ", "dollars": "n/a"})
    whole = {"int": k, "flag": k > 3, "listed flag": k > 3, "19 digits": 9 * 10**18 + k}
    return X.assign(**whole, constant=1.0, empty=np.nan, never=pd.NaT), y


@pytest.fixture(params=["ordinal", "onehot", "woe"])
def fitted(request, kinds):
    """A splitter fitted on part of `kinds`, so that the rest has unseen values and levels."""
    X, y = kinds
    seen = (X["int"] != 2).to_numpy()
    return InfoGainSplitter(
        encode=request.param,
        categorical_features=[name for name in X if name.startswith("listed")],
        special_values={"coded": [-9, -999.9], "dated": ["9999-12-31"], "19 digits": [9 * 10**18]},
        cuts={
            "int": [1, 5],
            "day": ["2021-03-15", "2021-03-17 00:00:00.5"],
            "zoned": ["2021-03-13 03:00"],
        },
    ).fit(X[seen], y[seen])
