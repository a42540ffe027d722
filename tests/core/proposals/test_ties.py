import numpy as np

from cmiselect import CMISelector


def test_columns_that_confirm_the_picks_beat_lucky_ones():
    """Fifty noisy measures of one cause lie among 3,000 columns of 80 rows."""
    shares = []
    for rng in map(np.random.default_rng, range(6)):
        cause, X = rng.normal(size=80), rng.normal(size=(80, 3000))
        X[:, :50] += 0.8 * cause[:, None]
        y = cause + 0.5 * rng.normal(size=80) > 0
        shares.append(np.mean(CMISelector(10).fit(X, y).selected_ < 50))
    assert np.mean(shares) > 0.85


def test_a_weak_column_beats_a_noisy_copy_of_a_curve_that_the_picks_explain():
    found = []
    for rng in map(np.random.default_rng, range(6)):
        X = rng.normal(size=(6000, 4))
        X[:, 3] += np.abs(X[:, 0])
        y = 2 * np.abs(X[:, 0]) + 0.055 * X[:, 1] + rng.normal(size=6000)
        found.append(CMISelector(2, loss="squared_error").fit(X, y).selected_.tolist())
    assert found.count([0, 1]) >= 5


def test_weak_curved_effects_fill_the_spare_places():
    found = []
    for rng in map(np.random.default_rng, range(6)):
        X = rng.normal(size=(1000, 100))
        y = 2 * X[:, 0] + 0.08 * (X[:, 1:5] ** 2).sum(axis=1) + rng.normal(size=1000)
        found.append(CMISelector(15).fit(X, y).support_[1:5])
    assert np.mean(found) > 0.55  # chance gives 0.14
