"""The stop at what can be proved: what it keeps, what it drops, and what it sees."""

import numpy as np
import pandas as pd
import pytest

from benchmarks import laws
from cmiselect import CMISelector, conditional_mutual_info
from cmiselect._core.proposals import pairs
from tests.rates import assert_at_most, select

pytestmark = pytest.mark.filterwarnings("ignore:No features were selected")


def test_true_columns_are_kept_and_useless_ones_are_not():
    """Over all the laws together, a rate of false picks of 15% would nearly always show."""
    results = {law.__name__: select(law, range(5)) for law in laws.STOPPING_LAWS}
    false, found = np.hstack(list(results.values()))
    assert_at_most(false.sum(), len(false), 0.04)
    assert found.mean() > 0.97
    assert [name for name, own in results.items() if own[0].sum() > 2 or own[1].mean() < 0.8] == []


@pytest.mark.parametrize("law", laws.PAIR_LAWS[:3], ids=lambda law: law.__name__)
def test_pairs_are_found_among_many_columns(law, rng):
    sample = law(rng, p=500)
    for depth in ("auto", "significant", sample.n_true):
        selector = CMISelector(depth).fit(sample.X[:, ::-1], sample.y)
        assert sorted(499 - selector.selected_) == list(range(sample.n_true))


def test_near_copy_xor_and_noise_at_once(rng):
    X = rng.normal(size=(1500, 60))
    X[:, 1] = X[:, 0] + 0.3 * X[:, 1]
    selector = CMISelector("significant").fit(
        X, X[:, 0] + np.sign(X[:, 20] * X[:, 40]) + rng.normal(size=1500)
    )
    assert selector.get_support(indices=True).tolist() == [0, 20, 40]
    assert selector.path_["partner"][1:].tolist() == selector.path_["feature"][:0:-1].tolist()
    assert (selector.path_["pvalue"] < 1e-6).all()


def test_pair_of_a_category_and_a_number(rng):
    X = pd.DataFrame(rng.normal(size=(1000, 30))).add_prefix("x")
    X["kind"] = rng.choice(list("abcd"), 1000)
    y = (X["x7"] > 0) ^ X["kind"].isin(["a", "c"])
    assert CMISelector("significant").fit(X, y).get_feature_names_out().tolist() == ["x7", "kind"]


@pytest.mark.parametrize(
    "signal",
    [
        lambda X: 2.0 * (np.abs(X[:, 1] - 0.4) < 0.03),
        lambda X: 1.2 * np.sin(12 * X[:, 1]),
        lambda X: X[:, 0] + X[:, 2] + 1.5 * np.sign(X[:, 0] * X[:, 1] * X[:, 2]),
    ],
    ids=["narrow interval", "fast wave", "three-way interaction"],
)
def test_power_against_what_only_trees_use(signal, rng):
    X = rng.uniform(-1, 1, size=(3000, 15))
    assert 1 in CMISelector("significant").fit(X, signal(X) + rng.normal(size=3000)).selected_


def test_linear_model_keeps_a_skewed_count_that_nearly_rules_out_a_class(rng):
    y = rng.random(600) < 0.4
    count = rng.lognormal(sigma=2, size=600) * (rng.random(600) < np.where(y, 0.002, 0.3))
    X = np.column_stack([count, rng.normal(size=(600, 50))])
    assert CMISelector("significant", estimator="linear").fit(X, y).selected_.tolist() == [0]


def test_rare_flag_with_a_strong_effect_on_a_rare_class(rng):
    X = rng.random((3000, 30)) < 0.004
    assert CMISelector("significant").fit(
        X, X[:, 4] | (rng.random(3000) < 0.01)
    ).selected_.tolist() == [4]


def test_backward_pass_drops_a_sum_and_describes_the_rest(rng):
    sample = laws.noisy_sums(rng)
    assert CMISelector(1).fit(sample.X, sample.y).selected_[0] >= 4
    selector = CMISelector("significant").fit(sample.X, sample.y)
    assert sorted(selector.selected_) == [0, 1, 2, 3]
    assert "backward pass dropped x" in selector.stop_reason_
    first, second = sample.X[:, selector.selected_[:2]].T
    expected = conditional_mutual_info(second, sample.y, first)
    assert selector.path_["gain"][1] == pytest.approx(expected.value, abs=expected.se)
    assert (selector.path_["pvalue"] < 1e-6).all()


def test_a_close_sum_gives_way_to_its_terms(rng):
    X = rng.normal(size=(2000, 20))
    X[:, 3] = X[:, :3].sum(axis=1) + 0.25 * X[:, 3]
    y = X[:, :3].sum(axis=1) + rng.normal(size=2000)
    assert CMISelector("significant").fit(X, y).get_support(indices=True).tolist() == [0, 1, 2]


def test_tol_stops_on_small_gains(rng):
    X = rng.normal(size=(3000, 5))
    y = X[:, 0] + 0.2 * X[:, 1] + rng.normal(size=3000)
    assert CMISelector("significant").fit(X, y).selected_.tolist() == [0, 1]
    selector = CMISelector(tol=0.05).fit(X, y)
    assert selector.selected_.tolist() == [0]
    assert "tol=0.05" in selector.stop_reason_


def test_narrowed_pair_scan_is_reported(monkeypatch, rng):
    monkeypatch.setattr(pairs, "PAIR_BUDGET", 1e5)
    selector = CMISelector("significant").fit(
        rng.normal(size=(500, 100)), rng.integers(2, size=500)
    )
    assert "pair scan covered 20 of 100 columns" in selector.stop_reason_


@pytest.mark.parametrize("wild", [999, -1e300])
def test_one_wild_label_hides_nothing(rng, wild):
    X = rng.normal(size=(2000, 6))
    y = X[:, 0] + 0.5 * X[:, 1] + rng.normal(size=2000)
    y[5] = wild
    assert CMISelector("significant").fit(X, y).selected_.tolist() == [0, 1]


@pytest.mark.parametrize("wild", [[9999], [9999, 999, -99]])
@pytest.mark.parametrize("n_ratings", [2, 10])
def test_wild_labels_among_a_few_ratings_hide_nothing(rng, n_ratings, wild):
    X = rng.normal(size=(2000, 6))
    y = n_ratings / 2 + X[:, 0] + X[:, 1] + rng.normal(size=2000)
    y = np.clip(np.ceil(y), 1, n_ratings) / 2
    y[: len(wild)] = wild
    assert CMISelector("significant").fit(X, y).get_support(indices=True).tolist() == [0, 1]


def test_new_identifiers_do_not_hide_copied_rows(rng):
    X = rng.normal(size=(1000, 6))
    y = X[:, 0] + rng.logistic(size=1000) > 0
    rows = np.repeat(np.arange(1000), 3)
    with_id = np.column_stack([rng.permutation(3000), X[rows]])
    selector = CMISelector("significant").fit(with_id, y[rows])
    assert selector.selected_.tolist() == [1]
    assert selector.path_["gain"] == pytest.approx(
        CMISelector("significant").fit(X, y).path_["gain"]
    )


def test_pvalues_do_not_condition_on_a_dropped_proxy(rng):
    a, b, error, jitter = rng.normal(size=(4, 600))
    selector = CMISelector("significant").fit(np.c_[a + b + 0.3 * jitter, a, b], a + b + error)
    assert sorted(selector.selected_) == [1, 2]
    assert selector.path_["pvalue"].max() < 1e-15
