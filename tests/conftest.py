from unittest.mock import patch

import matplotlib
import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

matplotlib.use("Agg")
settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(scope="module")
def threaded():
    """Let even the smallest search use threads."""
    with patch("cmiselect._api.search.LIGHT_CELLS", 0):
        yield


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def numbers(rng):
    """Six columns, of which 2, 4 and 0 matter, in that order."""
    X = rng.normal(size=(600, 6))
    return X, (2 * X[:, 2] + 1.3 * X[:, 4] + 0.8 * X[:, 0] + rng.normal(size=600) > 0).astype(int)


@pytest.fixture
def mixed(rng):
    """A frame of many types, in which colour, size and day matter."""
    n = 600
    X = pd.DataFrame(
        {
            "noise": rng.normal(size=n),
            "colour": rng.choice(["red", "green", "blue", "grey"], n),
            "size": np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n).round(2)),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=n), "D"),
            "flag": rng.random(n) < 0.3,
            "count": rng.poisson(3, n),
        }
    )
    late = X["day"] > pd.Timestamp("2021-03-01")
    signal = 3 * X["colour"].isin(["red", "blue"]) + X["size"].fillna(0) + 1.5 * late - 2.2
    return X, (signal + 0.7 * rng.normal(size=n) > 0).to_numpy().astype(int)
