"""Laws whose useful columns are known. Each draws a `Sample` from a random generator."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import norm


@dataclass
class Sample:
    """The first ``n_true`` columns are useful, and no other adds anything to them."""

    X: np.ndarray | pd.DataFrame
    y: np.ndarray
    n_true: int
    fit_params: dict = field(default_factory=dict)
    parameters: dict = field(default_factory=dict)  # of the selector


def coin(rng, log_odds):
    return (rng.random(len(log_odds)) < expit(log_odds)).astype(int)


def awkward_noise(rng, n):
    """Skewed, rare binary and many-level columns."""
    skewed = pd.DataFrame(rng.lognormal(sigma=2, size=(n, 20))).add_prefix("skewed")
    rare = pd.DataFrame(rng.random((n, 20)) < np.geomspace(0.002, 0.05, 20)).add_prefix("rare")
    levels = {f"levels{k}": pd.Categorical(rng.integers(k, size=n)) for k in (3, 10, 30, 100, 300)}
    return pd.concat([skewed, rare, pd.DataFrame(levels)], axis=1)


def beside(true, noise):
    return pd.concat([pd.DataFrame(true).add_prefix("true"), noise], axis=1)


def friedman(Z):
    smooth = 20 * (Z[:, 2] - 0.5) ** 2 + 10 * Z[:, 3] + 5 * Z[:, 4]
    return 10 * np.sin(np.pi * Z[:, 0] * Z[:, 1]) + smooth


def normal_noise(rng, n=2000):
    return Sample(rng.normal(size=(n, 50)), rng.integers(2, size=n), 0)


def awkward_columns(rng, n=2000):
    return Sample(awkward_noise(rng, n), rng.integers(2, size=n), 0)


def imbalanced_classes(rng, n=2000):
    return Sample(awkward_noise(rng, n), (rng.random(n) < 0.03).astype(int), 0)


def heavy_tails(rng, n=2000):
    return Sample(awkward_noise(rng, n), rng.standard_t(2, size=n), 0)


def heavy_tails_with_signal(rng, n=2000):
    Z = rng.normal(size=(n, 3))
    return Sample(beside(Z, awkward_noise(rng, n)), Z.sum(axis=1) / 2 + rng.standard_t(3, n), 3)


def more_columns_than_rows(rng, n=100):
    return Sample(rng.normal(size=(n, 2000)), rng.integers(2, size=n), 0)


def wide_and_correlated(rng, n=60):
    """Noise whose columns share a few factors, as genes do."""
    X = rng.normal(size=(n, 5)) @ rng.normal(size=(5, 2000)) / 2 + rng.normal(size=(n, 2000))
    return Sample(X, rng.random(n) < 0.35, 0)


def wide_with_signal(rng, n=200):
    X = rng.normal(size=(n, 2000))
    return Sample(X, X[:, :3].sum(axis=1) + rng.normal(size=n), 3)


def weak_effects(rng, n=2000):
    X = rng.normal(size=(n, 100))
    return Sample(X, coin(rng, 0.3 * X[:, :4].sum(axis=1)), 4)


def five_classes(rng, n=1500):
    Z = rng.normal(size=(n, 3))
    scores = np.column_stack([Z, -Z[:, 0], np.full(n, -2.0)]) + rng.gumbel(size=(n, 5))
    return Sample(beside(Z, awkward_noise(rng, n)), scores.argmax(axis=1), 3)


def noisy_copies(rng, n=2000, error=1.0):
    Z = rng.random((n, 5))
    X = np.hstack([Z, Z + 0.1 * rng.normal(size=Z.shape), rng.random((n, 40))])
    return Sample(X, friedman(Z) + error * rng.normal(size=n), 5)


def noisy_copies_nearly_noiseless(rng, n=2000):
    return noisy_copies(rng, n, error=0.01)


def noisy_copies_of_a_rule(rng, n=2000):
    Z = rng.normal(size=(n, 3))
    X = np.hstack([Z, Z + 0.3 * rng.normal(size=Z.shape), rng.normal(size=(n, 24))])
    return Sample(X, ((Z[:, 0] > 0.3) ^ (Z[:, 1] + Z[:, 2] ** 2 > 1.5)).astype(int), 3)


def noisy_sums(rng, n=2000):
    Z = rng.normal(size=(n, 4))
    sums = Z[:, ::2] + Z[:, 1::2] + 0.5 * rng.normal(size=(n, 2))
    return Sample(
        np.hstack([Z, sums, rng.normal(size=(n, 24))]), Z.sum(axis=1) + rng.normal(size=n), 4
    )


def noisy_sums_nearly_noiseless(rng, n=2000):
    Z = rng.normal(size=(n, 3))
    total = Z[:, 0] + Z[:, 1]
    X = np.column_stack([Z, total + 0.3 * rng.normal(size=n), rng.normal(size=(n, 26))])
    return Sample(X, np.sin(2 * total) + total + Z[:, 2] ** 2 + 0.01 * rng.normal(size=n), 3)


def noisy_functions(rng, n=2000):
    """Noisy copies of the very terms that the label is made of."""
    Z = rng.normal(size=(n, 5))
    terms = np.column_stack(
        [np.maximum(Z[:, 0], Z[:, 1]), Z[:, 2] > 0.5, np.abs(Z[:, 3] - Z[:, 4])]
    )
    X = np.hstack([Z, terms + 0.3 * rng.normal(size=terms.shape), rng.normal(size=(n, 22))])
    return Sample(X, terms.sum(axis=1) + 0.1 * rng.normal(size=n), 5)


def grouped_rows(rng, n=2000):
    """Groups of 20 rows share an effect, and half of the useless columns."""
    groups = np.arange(n) // 20
    shared = rng.normal(size=(groups.max() + 1, 21))[groups]
    X = np.hstack([rng.normal(size=(n, 20)), shared[:, 1:11], shared[:, 11:] > 1.3])
    return Sample(X, coin(rng, X[:, 0] + X[:, 1] + 1.5 * shared[:, 0]), 2, {"groups": groups})


def uneven_weights(rng, n=2000):
    Z = rng.normal(size=(n, 2))
    weights = {"sample_weight": rng.lognormal(size=n)}
    return Sample(beside(Z, awkward_noise(rng, n)), coin(rng, Z.sum(axis=1)), 2, weights)


def oversampled_rows(rng, n=1000):
    Z = rng.normal(size=(n, 2))
    X, y = beside(Z, awkward_noise(rng, n)), coin(rng, 1.5 * Z.sum(axis=1) - 3)
    rows = np.append(np.arange(n), rng.choice(np.flatnonzero(y), n - 2 * y.sum()))
    return Sample(X.iloc[rows], y[rows], 2)


STOPPING_LAWS = [
    normal_noise,
    awkward_columns,
    imbalanced_classes,
    heavy_tails,
    more_columns_than_rows,
    wide_and_correlated,
    heavy_tails_with_signal,
    wide_with_signal,
    weak_effects,
    five_classes,
    noisy_copies,
    noisy_copies_nearly_noiseless,
    noisy_copies_of_a_rule,
    noisy_sums,
    noisy_sums_nearly_noiseless,
    noisy_functions,
    grouped_rows,
    uneven_weights,
    oversampled_rows,
]


def small_difference(rng, n=2000):
    """The first two columns matter through their difference, beside one strong and many weak."""
    X, profit = rng.normal(size=(n, 30)), rng.normal(size=n)
    X[:, 1] = X[:, 0] + 0.2 * profit
    return Sample(
        X, 2 * profit + 3 * X[:, 2] + 0.5 * X[:, 3:10].sum(axis=1) + rng.normal(size=n), 3
    )


def _uniform(rng, n, p):
    """Uniform columns, the distance of the first two from a ring, and a saddle in the next two."""
    X = rng.random((n, p))
    off_ring = np.abs(np.hypot(X[:, 0] - 0.5, X[:, 1] - 0.5) - 0.35)
    return X, off_ring, (X[:, 2] - 0.5) * (0.5 - X[:, 3])


def xor(rng, n=1000, p=2048):
    X = rng.random((n, p))
    return Sample(X, (X[:, 0] > 0.5) ^ (X[:, 1] > 0.5), 2)


def ring(rng, n=1000, p=2048):
    X, off_ring, _ = _uniform(rng, n, p)
    return Sample(X, off_ring <= 0.1151, 2)


def ring_or_xor(rng, n=1000, p=2048):
    X, off_ring, saddle = _uniform(rng, n, p)
    return Sample(X, (off_ring <= 0.0704) | (saddle >= 0.0337), 4)


def ring_or_xor_or_sum(rng, n=1000, p=2048):
    X, off_ring, saddle = _uniform(rng, n, p)
    total = X[:, 4] + X[:, 5] + 0.2 * rng.normal(size=n)
    return Sample(X, (off_ring <= 0.0479) | (saddle >= 0.0598) | (total >= 1.4074), 6)


PAIR_LAWS = [xor, ring, ring_or_xor, ring_or_xor_or_sum]

LOG_ODDS = {
    "linear": lambda x1, x2: -0.3 + x1 + x2,
    "smooth": lambda x1, x2: np.sin(2 * x1) + x2**2 - 1 + x1 * x2 / 2,
    "steps": lambda x1, x2: 1.5 * (x1 > 0.3) + 2 * (x2 > 0) * (x1 < 1) - 1.5,
    "useless": lambda x1, x2: -0.3 + x1 + 0 * x2,
}
# The correlations of the reference case, and I(x2; y | x1) at each under the linear law.
CORRELATIONS = np.linspace(0, 0.95, 7)
REFERENCE_CURVE = [0.0821, 0.0777, 0.0700, 0.0592, 0.0452, 0.0280, 0.0073]


def two_normals(rng, log_odds, correlation, n):
    """x1, x2, y, and what the true model of y gains from x2 on these rows."""
    x1, own = rng.normal(size=(2, n))
    rest = np.sqrt(1 - correlation**2)
    x2 = correlation * x1 + rest * own
    y = coin(rng, log_odds(x1, x2))
    grid = norm.ppf((np.arange(400) + 0.5) / 400)
    without = expit(log_odds(x1[:, None], correlation * x1[:, None] + rest * grid)).mean(axis=1)
    with_x2 = expit(log_odds(x1, x2))
    gain = np.log(np.where(y, with_x2 / without, (1 - with_x2) / (1 - without))).mean()
    return x1, x2, y, gain
