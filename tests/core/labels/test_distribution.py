"""Information about the whole distribution of a label, against known truth."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.model_selection import KFold, TimeSeriesSplit

from cmiselect import CMISelector
from cmiselect import conditional_mutual_info as cmi
from tests.rates import assert_at_most

GRID = stats.norm.ppf((np.arange(400) + 0.5) / 400)[:, None]


def tobit(x):
    """The censored normal law, with a mass at zero."""
    return lambda y: np.where(y > 0, stats.norm.pdf(y, 2 * x - 1), stats.norm.cdf(1 - 2 * x))


# For each law of y given a normal x: how to draw it, its density, and the error allowed.
LAWS = {
    "location": (lambda x, e: x + 0.75 * e, lambda x: stats.norm(x, 0.75).pdf, 0.01),
    "spread": (lambda x, e: np.exp(x) * e, lambda x: stats.norm(0, np.exp(x)).pdf, 0.04),
    "two branches": (
        lambda x, e: x * np.resize([1, -1], len(x)) + 0.2 * e,
        lambda x: lambda y: (stats.norm.pdf(y, x, 0.2) + stats.norm.pdf(y, -x, 0.2)) / 2,
        0.2,
    ),
    "cauchy": (
        lambda x, e: stats.cauchy.ppf(stats.norm.cdf(e), x, 0.4),
        lambda x: stats.cauchy(x, 0.4).pdf,
        0.04,
    ),
    "mostly zeros": (lambda x, e: np.maximum(2 * x - 1 + e, 0), tobit, 0.03),
    "counts": (
        lambda x, e: stats.poisson.ppf(stats.norm.cdf(e), np.exp(0.8 * x)),
        lambda x: stats.poisson(np.exp(0.8 * x)).pmf,
        0.02,
    ),
}


@pytest.mark.parametrize(("draw", "density", "allowed"), LAWS.values(), ids=LAWS)
def test_the_estimate_is_the_true_gain_on_these_rows(rng, draw, density, allowed):
    x, error = rng.normal(size=(2, 2000))
    y = draw(x, error)
    truth = np.mean(np.log(density(x)(y) / density(GRID)(y).mean(axis=0)))
    assert cmi(x, y, task="regression").value == pytest.approx(truth, abs=allowed)
    X = np.column_stack([rng.normal(size=(2000, 5)), x])
    assert CMISelector("significant", task="regression").fit(X, y).selected_.tolist() == [5]


@pytest.mark.parametrize("other_slope", [0, 0.15, 1.5])
@pytest.mark.parametrize("zeros", [0.05, 0.12, 0.6, 0.9, 0.98])
def test_a_weak_column_gets_no_credit_for_the_labels_zeros(rng, zeros, other_slope):
    x, other = rng.normal(size=(2, 8000))
    rest = stats.logistic.isf(zeros) + other_slope * other
    paid = 0.5 * x + rest + rng.logistic(size=8000) > 0

    def chance(x):
        return stats.logistic.cdf((2 * paid - 1) * (0.5 * x + rest))

    truth = np.mean(np.log(chance(x) / chance(GRID).mean(axis=0)))
    found = cmi(x, paid * rng.exponential(size=8000), given=other if other_slope else None)
    # A fitted model falls a little short of the true one.
    assert truth - 0.005 < found.value < truth + 0.002


@pytest.mark.filterwarnings("ignore:No features were selected")
def test_the_default_keeps_no_noise_for_weighted_rare_amounts():
    kept = 0
    for rng in map(np.random.default_rng, range(60)):
        X, (amount, weight) = rng.normal(size=(1000, 10)), rng.exponential(size=(2, 1000))
        y = amount * (rng.random(1000) < 0.1)
        kept += CMISelector().fit(X, y, sample_weight=weight).support_.any()
    assert_at_most(kept, 60, 0.05)


@pytest.mark.parametrize("depth", [1, 3, "auto"])
def test_counts_in_time_order_may_have_an_empty_tail(rng, depth):
    X = rng.normal(size=(1000, 10))
    y = rng.poisson(np.exp(0.5 * X[:, 0] + 0.5))
    assert CMISelector(depth, cv=TimeSeriesSplit(), task="regression").fit(X, y).selected_[0] == 0


def test_only_the_order_of_the_label_matters(rng):
    x, error = rng.normal(size=(2, 1000))
    assert cmi(x, np.exp(x + error)).value == cmi(x, x + error).value


def test_a_flag_holds_at_most_one_bit(rng):
    flag = rng.random(2000) < 0.5
    assert 0.6 < cmi(flag, 10 * flag + rng.normal(size=2000)).value <= np.log(2)


@pytest.mark.parametrize("loss", ["log_loss", "squared_error", "poisson"])
def test_a_driver_of_rare_huge_losses_is_kept(rng, loss):
    X = rng.normal(size=(20_000, 6))
    X[:, 3] = X[:, 3] > 0.8
    huge = rng.random(20_000) < np.where(X[:, 3], 0.02, 0.001)
    y = rng.gamma(2, np.exp(0.3 * X[:, 0])) + huge * rng.gamma(4, 25, 20_000)
    assert sorted(CMISelector("significant", loss=loss).fit(X, y).selected_) == [0, 3]


def test_a_loss_for_the_mean_passes_over_the_spread(rng):
    X = rng.normal(size=(2000, 4))
    y = X[:, 0] + np.exp(X[:, 1] / 2) * rng.normal(size=2000)
    assert CMISelector("significant", loss="squared_error").fit(X, y).selected_.tolist() == [0]
    assert sorted(CMISelector("significant").fit(X, y).selected_) == [0, 1]


@pytest.mark.parametrize("n_given", [20, 100])
def test_many_given_columns_cost_little_accuracy(rng, n_given):
    Z, (x, error) = rng.normal(size=(3000, n_given)), rng.normal(size=(2, 3000))
    y = Z.sum(axis=1) / np.sqrt(n_given) + x + error
    assert cmi(x, y, given=Z).value == pytest.approx(np.log(2) / 2, abs=0.035)


@pytest.mark.parametrize("classes", [False, True])
def test_intervals_cover_a_small_gain(classes):
    slope = 0.3 if classes else 0.15
    chance = stats.logistic.cdf(slope * GRID)
    truth = (
        np.log(2) - stats.bernoulli(chance).entropy().mean() if classes else np.log1p(slope**2) / 2
    )
    missed = 0
    for rng in map(np.random.default_rng, range(150)):
        x = rng.normal(size=1000)
        y = (
            slope * x + rng.logistic(size=1000) > 0
            if classes
            else slope * x + rng.normal(size=1000)
        )
        low, high = cmi(x, y, n_jobs=1).confidence_interval()
        missed += not low <= truth <= high
    assert_at_most(missed, 150, 0.06)


@pytest.mark.parametrize("names", [list("EDCBA"), [10, 2, 30, 4, 5]])
def test_an_ordered_category_uses_its_order(rng, names):
    X = rng.normal(size=(600, 5))
    grade = np.digitize(X[:, 0] + rng.normal(size=600), [-1.5, -0.5, 0.5, 1.5])
    ordered = pd.Series(pd.Categorical.from_codes(grade, names, ordered=True))
    options = {"cv": KFold(5), "given": X[:, 1:]}
    assert (
        cmi(X[:, 0], ordered, **options).value
        == cmi(X[:, 0], grade, task="regression", **options).value
    )


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"loss": "poisson"}, "negative"),
        ({"loss": "poisson", "task": "classification"}, "regression"),
    ],
)
def test_a_loss_that_does_not_fit_the_label_is_refused(rng, parameters, message):
    with pytest.raises(ValueError, match=message):
        cmi(*rng.normal(size=(2, 100)), **parameters)


def test_a_nearly_exact_label_without_ties_keeps_its_heavy_tails(rng):
    draws, noise = rng.normal(size=(12, 300)), stats.t(2, scale=0.03)
    truth = stats.norm.entropy() - noise.entropy()
    found = [cmi(x, x + noise.rvs(300, random_state=rng)).value for x in draws]
    assert np.mean(found) > truth - 0.42


def test_no_pick_plainly_loses_information(rng):
    y, noise = rng.normal(size=1500), rng.normal(size=(1500, 4))
    folded = np.abs(y) + 0.02 * rng.normal(size=1500)
    path = CMISelector(5).fit(np.column_stack([folded, y[:, None] + 2 * noise]), y).path_
    assert (path["gain"] >= -2 * path["gain_se"]).all()


def test_a_later_pick_gains_as_much_for_rare_amounts_as_for_their_flag(rng):
    X = rng.normal(size=(30_000, 2))
    claim = rng.logistic(size=30_000) < X.sum(axis=1) - 6.5
    amounts, flags = (CMISelector(2).fit(X, y) for y in (claim * rng.lognormal(size=30_000), claim))
    assert amounts.path_["gain"].sum() == pytest.approx(flags.path_["gain"].sum(), rel=0.15)


def test_effects_within_a_small_subgroup_are_not_taken_for_its_spread(rng):
    found = 0
    for X in rng.normal(size=(5, 3000, 40)):
        X[:, 0] = rng.random(3000) < 0.03
        y = X[:, 1] + 3 * X[:, 0] * X[:, 2:5].sum(axis=1) + rng.normal(size=3000)
        found += CMISelector().fit(X, y).support_[2:5].sum()
    assert found >= 11
