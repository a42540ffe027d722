"""Censored times, and several outputs."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.label_laws import censored_times, several_outputs, survival
from cmiselect import (
    CMISelector,
    InfoGainSplitter,
    compare_with_auc,
    gain_curve,
    information_gain,
    marginal_auc,
)
from cmiselect import conditional_mutual_info as cmi
from cmiselect._core.concordance import harrell
from cmiselect._core.labels.survival import Survival


def test_the_gain_of_a_flag_that_triples_the_hazard(rng):
    flag = rng.random(4000) < 0.5
    time, end = rng.exponential(1 / (1 + 2 * flag)), rng.exponential(size=4000)
    event, seen = time <= end, np.minimum(time, end)

    def likelihood(rate):
        return rate**event * np.exp(-rate * seen)

    truth = np.mean(np.log(2 * likelihood(1 + 2 * flag) / (likelihood(1) + likelihood(3))))
    assert cmi(flag, survival(event, seen)).value == pytest.approx(truth, abs=0.004)


@pytest.mark.parametrize("hazard", [0.1, 1.0])
def test_times_in_whole_periods_have_the_chances_of_their_intervals(rng, hazard):
    flag = rng.random(4000) < 0.5
    time = np.ceil(rng.exponential(1 / (hazard * (1 + 2 * flag))))
    event, seen = time <= 3, np.minimum(time, 3)

    def chance(ratio):
        return np.exp(-hazard * ratio * seen) * np.expm1(hazard * ratio) ** event

    truth = np.mean(np.log(2 * chance(1 + 2 * flag) / (chance(1) + chance(3))))
    assert cmi(flag, survival(event, seen)).value == pytest.approx(truth, abs=0.002)


@pytest.mark.parametrize("last_is_certain", [False, True])
def test_with_tied_times_the_residuals_are_the_gradient_and_sum_to_zero(rng, last_is_certain):
    margin = 2 * rng.normal(size=(1, 3000))
    time = np.ceil(rng.exponential(np.exp(-margin[0])))
    label = Survival.of((time <= 3) | last_is_certain, np.minimum(time, 3))
    weight, direction = np.ones(3000), rng.normal(size=3000) + margin
    gradient = label.derivatives(margin, weight)[0]
    up, down = (label.pointwise(margin + s * direction, weight).sum() for s in (1e-3, -1e-3))
    assert (up - down) / 2e-3 == pytest.approx(np.sum(gradient * direction), abs=0.5)
    assert gradient.sum() == pytest.approx(0, abs=0.5)


def test_under_heavy_censoring_a_columns_auc_is_near_harrells(rng):
    risk, end = rng.normal(size=3000), 0.1 * rng.random(3000)
    time = rng.exponential(np.exp(-risk))
    event, seen = time <= end, np.minimum(time, end)
    found = compare_with_auc(np.c_[risk, end], survival(event, seen), max_features=1, cv=2)
    expected = [harrell(risk, event, seen, np.ones(3000)), 0.5]
    assert found.features["auc"] == pytest.approx(expected, abs=0.03)


def test_fields_may_have_any_names_and_order(rng):
    sample = censored_times(rng, 400)
    swapped = np.rec.fromarrays([sample.y["time"], sample.y["event"]], names="days,died")
    selector = CMISelector(2).fit(sample.X, swapped)
    assert (sorted(selector.selected_), selector.task_) == ([0, 1], "survival")


def test_concordance_equals_a_loop_over_pairs(rng):
    time, event, risk = rng.integers(12, size=60), rng.random(60) < 0.6, rng.integers(5, size=60)
    before = event[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~event))
    expected = 0.5 + np.sign(risk[:, None] - risk)[before].mean() / 2
    assert harrell(risk, event, time, np.ones(60)) == pytest.approx(expected)


def test_outputs_add_up_by_the_chain_rule(rng):
    x, shared, first, second = rng.normal(size=(4, 4000))
    y = np.column_stack([x + shared + first, x - shared + second])
    truth = stats.multivariate_normal(cov=[[3, 0], [0, 3]]).entropy()
    truth -= stats.multivariate_normal(cov=[[2, -1], [-1, 2]]).entropy()
    assert cmi(x, y).value == pytest.approx(truth, abs=0.03)
    assert cmi(x, y[:, [0, 0]]).value == pytest.approx(cmi(x, y[:, 0]).value, abs=0.02)


@pytest.mark.parametrize("law", [censored_times, several_outputs], ids=lambda law: law.__name__)
def test_the_comparison_takes_it(rng, law):
    sample = law(rng, 600)
    result = compare_with_auc(sample.X, sample.y, max_features=sample.n_true, cv=2)
    assert np.flatnonzero(result.features["cmi_step"] > 0).tolist() == list(range(sample.n_true))
    assert result.features["auc"][10:].max() < 0.58
    assert result.curve["cmi_score"][-1] > 0.45


@pytest.mark.parametrize(
    "function", [InfoGainSplitter().fit, information_gain, marginal_auc, gain_curve]
)
def test_functions_for_which_it_has_no_meaning_refuse_it_by_name(rng, function):
    x = rng.normal(size=(50, 1))
    with pytest.raises(ValueError, match="survival"):
        function(x, survival(x[:, 0] > 0, rng.random(50)))
    with pytest.raises(ValueError, match="several outputs"):
        function(x, pd.DataFrame(rng.random((50, 2))))


def test_a_frame_of_events_and_times_gets_a_warning(rng):
    sample = censored_times(rng, 200)
    with pytest.warns(UserWarning, match="record array"):
        cmi(sample.X[:, 0], pd.DataFrame(sample.y))
