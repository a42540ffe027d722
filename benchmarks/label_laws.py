"""Laws for each family of labels, and for rows that depend on each other."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from sklearn.model_selection import TimeSeriesSplit

from benchmarks.laws import Sample, awkward_noise, beside, coin


def survival(event, time):
    return np.rec.fromarrays([event, time], names=["event", "time"])


def spread_only(rng, n=2000):
    Z = rng.normal(size=(n, 2))
    y = Z[:, 0] + np.exp(0.5 * Z[:, 1]) * rng.normal(size=n)
    copies = Z + 0.5 * rng.normal(size=Z.shape)
    return Sample(np.hstack([Z, copies, rng.normal(size=(n, 20))]), y, 2)


def mostly_zeros(rng, n=2000):
    Z = rng.normal(size=(n, 2))
    y = coin(rng, 1.5 * Z[:, 0] - 1.5) * rng.lognormal(0.7 * Z[:, 1])
    return Sample(beside(Z, awkward_noise(rng, n)), y, 2)


def counts(rng, n=2000):
    Z = rng.normal(size=(n, 2))
    y = rng.poisson(np.exp(0.5 * Z.sum(axis=1)) * rng.gamma(2, 0.5, n))
    return Sample(beside(Z, awkward_noise(rng, n)), y, 2, parameters={"task": "regression"})


def five_grades(rng, n=1000):
    X = rng.normal(size=(n, 30))
    grade = np.digitize(0.4 * X[:, :3].sum(axis=1) + rng.logistic(size=n), [-1.5, -0.5, 0.5, 1.5])
    return Sample(X, pd.Categorical.from_codes(grade, list("EDCBA"), ordered=True), 3)


def rates(rng, n=5000, loss="poisson"):
    """Claims over exposure, which the first useless column drives."""
    X = rng.normal(size=(n, 20))
    exposure = np.exp(0.8 * X[:, 1] + 0.3 * rng.normal(size=n))
    y = rng.poisson(0.2 * exposure * np.exp(0.4 * X[:, 0])) / exposure
    return Sample(X, y, 1, {"sample_weight": exposure}, {"loss": loss})


def rates_by_squared_error(rng):
    return rates(rng, loss="squared_error")


def skewed_means(rng, n=2000):
    """The first useless column sets the spread and the skewness, but not the mean."""
    X = rng.normal(size=(n, 20))
    shape = np.exp(X[:, 1])
    return Sample(X, 0.3 * X[:, 0] + rng.gamma(shape, 1 / shape), 1, {}, {"loss": "squared_error"})


def censored_times(rng, n=2000):
    """The times are log-normal, and the first useless column drives the censoring."""
    X = rng.normal(size=(n, 20))
    time, end = (
        np.exp(0.7 * (X[:, :2].sum(axis=1)) + rng.normal(size=n)),
        rng.exponential(2 * np.exp(X[:, 2])),
    )
    return Sample(X, survival(time <= end, np.minimum(time, end)), 2)


def several_outputs(rng, n=1000):
    X = rng.normal(size=(n, 20))
    shared = rng.normal(size=n)
    y = {
        "amount": np.exp(0.5 * X[:, 0] + shared),
        "flag": coin(rng, X[:, 1] + shared),
        "kind": np.array(list("abc"))[np.digitize(X[:, 2] + shared + rng.normal(size=n), [-1, 1])],
    }
    return Sample(X, pd.DataFrame(y), 3)


LABEL_LAWS = [
    spread_only,
    mostly_zeros,
    counts,
    five_grades,
    rates,
    rates_by_squared_error,
    skewed_means,
    censored_times,
    several_outputs,
]


def autoregression(rng, rho, shape):
    return lfilter([1], [1, -rho], rng.normal(size=shape), axis=0)


def _series(rng, rho, horizon, n=1000):
    """All columns are series alike. The label sums the next ``horizon`` steps of another."""
    X, noise = autoregression(rng, rho, (n, 20)), autoregression(rng, rho, n + horizon - 1)
    noise = np.convolve(noise, np.ones(horizon), "valid") / np.sqrt(horizon)
    return Sample(X, 0.2 * X[:, 0] + noise, 1, {}, {"cv": TimeSeriesSplit(gap=horizon - 1)})


def ar_junk(rng):
    return _series(rng, 0.9, 1)


def ar_junk_horizon_7(rng):
    return _series(rng, 0.9, 7)


def random_walk_junk(rng):
    return _series(rng, 1.0, 1)


def random_walk_junk_horizon_7(rng):
    return _series(rng, 1.0, 7)


def seasonal_series(rng, n=1000):
    """Every series has a cycle of 12 rows, with a phase of its own."""
    series = autoregression(rng, 0.5, (n, 21))
    series += 1.5 * np.sin(2 * np.pi * (np.arange(n)[:, None] / 12 + rng.random(21)))
    X = pd.DataFrame(series[:, :20], pd.date_range("1950-01-01", periods=n, freq="MS"))
    return Sample(X, 0.2 * series[:, 0] + series[:, 20], 1)


def panel(rng, n_series=20, length=60):
    """Each series has levels of its own, and all share a shock in the label and in some columns."""
    series = autoregression(rng, 0.9, (length, n_series, 21)) + 2 * rng.normal(size=(n_series, 21))
    series[..., 15:] += autoregression(rng, 0.9, (length, 1, 6))
    series, groups = series.reshape(-1, 21), np.tile(np.arange(n_series), length)
    y = 0.25 * series[:, 0] + series[:, 20]
    return Sample(series[:, :20], y, 1, {"groups": groups}, {"cv": TimeSeriesSplit()})


def _dated_panel(rng, date, series):
    """The label has a shock for each date. Five useless columns are the same in all series."""
    X, by_date = rng.normal(size=(len(date), 11)), rng.normal(size=(date.max() + 1, 6))[date]
    X[:, 6:] = by_date[:, 1:]
    y = 0.2 * X[:, 0] + 0.5 * by_date[:, 0] + rng.normal(size=len(date))
    index = pd.date_range("2015", periods=date.max() + 1, freq="MS")[date]
    return Sample(pd.DataFrame(X, index), y, 1, {"groups": series})


def short_panel(rng):
    return _dated_panel(rng, *np.divmod(np.arange(24 * 60), 60))


def unbalanced_panel(rng):
    """Each series covers half of the dates, less a tenth of its rows."""
    date, series = np.divmod(np.arange(80 * 40), 40)
    age = date - rng.integers(40, size=40)[series]
    seen = (age >= 0) & (age < 40) & (rng.random(len(date)) < 0.9)
    return _dated_panel(rng, date[seen], series[seen])


def _strata(rng, size, classes, n=1000):
    """The label and half of the useless columns share the effect of each row's stratum."""
    stratum = rng.permutation(n) // size
    X, effect = rng.normal(size=(n, 20)), rng.normal(size=n // size)[stratum]
    X[:, :10] += effect[:, None]
    y = (
        coin(rng, 0.8 * X[:, 0] + effect)
        if classes
        else 0.25 * X[:, 0] + effect + rng.normal(size=n)
    )
    X = pd.DataFrame(X).add_prefix("x")
    X.insert(1, "stratum", pd.Categorical(stratum))
    return Sample(X, y, 2, {}, {"include": ["stratum"]})


def strata_of_2(rng):
    return _strata(rng, 2, classes=False)


def strata_of_2_classes(rng):
    return _strata(rng, 2, classes=True)


def strata_of_4(rng):
    return _strata(rng, 4, classes=False)


def strata_of_10(rng):
    return _strata(rng, 10, classes=True)


def tanh_of_a_sum(rng, n=1000):
    """The label and the first useless column are noisy copies of one score of ten columns."""
    X = pd.DataFrame(rng.normal(size=(n, 20))).add_prefix("x")
    score = np.tanh(X.iloc[:, 1:11].sum(axis=1))
    X["x11"] = score + 0.3 * X["x11"]
    y = score + 0.07 * X["x0"] + 0.3 * rng.normal(size=n)
    return Sample(X, y, 11, {}, {"include": list(X.columns[1:11])})


DEPENDENT_LAWS = [
    ar_junk,
    ar_junk_horizon_7,
    random_walk_junk,
    random_walk_junk_horizon_7,
    seasonal_series,
    panel,
    short_panel,
    unbalanced_panel,
    strata_of_2,
    strata_of_2_classes,
    strata_of_4,
    strata_of_10,
    tanh_of_a_sum,
]
