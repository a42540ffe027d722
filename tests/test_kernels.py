"""The core's numeric routines against plain references."""

from itertools import product

import numpy as np
import pytest
from scipy import sparse, stats
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss

from cmiselect._core.data.folds import Folds
from cmiselect._core.data.matrix import Matrix
from cmiselect._core.data.problem import Problem
from cmiselect._core.losses import make_loss
from cmiselect._core.models import forest, ridge, trees
from cmiselect._core.models.blend import mix
from cmiselect._core.runtime.threads import thread_pool
from cmiselect._core.screen.blocks import make_blocks
from cmiselect._core.screen.pairs import scan_pairs
from cmiselect._core.screen.residuals import Residuals, excess
from cmiselect._core.screen.slopes import score_by_fitting
from cmiselect._core.testing.tails import ResidualSums


def problem_of(X, y, classes, weight=None):
    storage = X if sparse.issparse(X) else list(X.T)
    test = np.arange(len(y)) % 3 == np.arange(3)[:, None]
    folds = Folds(~test, test, np.ones(len(y)) if weight is None else weight)
    return Problem(
        Matrix(storage, len(y), np.zeros(X.shape[1], bool)), make_loss(y, classes), folds, None, 0
    )


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_ridge_equals_scikit_learn(rng, classes, monkeypatch):
    monkeypatch.setattr(ridge, "TOLERANCE", 1e-5)
    X, weight = rng.normal(size=(400, 4)), rng.random(400) + 0.5
    y = X @ [1, -1, 0.5, 0] + rng.normal(size=400)
    problem = problem_of(
        X, np.digitize(y, [0, 1][: classes - 1]) if classes else y, classes, weight
    )
    design = np.vstack([np.ones(400), X.T]).astype(np.float32)
    coefs = ridge.fit_ridge(design, np.array([[1e-6, 1, 1, 1, 1]]), problem.loss, problem.folds)[0]
    model, labels = (
        (LogisticRegression(tol=1e-8), problem.loss.y)
        if classes
        else (Ridge(), problem.loss.target[0])
    )
    for coef, train in zip(coefs, problem.folds.train, strict=True):
        model.fit(X[train], labels[train], weight[train])
        np.testing.assert_allclose(coef[:, 1:], np.atleast_2d(model.coef_), atol=5e-3)


def test_mix_finds_the_best_weights_that_are_not_negative(rng):
    changes = rng.normal(size=(3, 1, 5000)).astype(np.float32)
    y = rng.random(5000) < stats.logistic.cdf(np.tensordot([1.5, 0.4, -1], changes, 1)[0])
    weights = mix(
        np.zeros((1, 5000), np.float32), changes, make_loss(y.astype(int), 2), np.ones(5000)
    )
    free = 100 * LogisticRegression(fit_intercept=False).fit(100 * changes[:2, 0].T, y).coef_[0]
    np.testing.assert_allclose(weights, [*free, 0], atol=5e-3)


@pytest.mark.parametrize("teams", [2, 3])
def test_trees_are_the_same_in_one_booster_or_many_and_never_see_their_test_rows(
    numbers, monkeypatch, teams
):
    X, y = numbers
    problem = problem_of(X, y, 2)
    coded = [problem.coded(j) for j in range(6)]
    monkeypatch.setattr(trees, "MAX_ROUNDS", 2)
    shared = trees.fit_trees(coded, problem.loss, problem.folds)
    monkeypatch.setattr(trees, "SHARED_BOOSTER_CELLS", 0)
    monkeypatch.setattr(trees, "TEAMS", teams)
    with thread_pool(3):
        apart = trees.fit_trees(coded, problem.loss, problem.folds)
    np.testing.assert_allclose(apart.held_out, shared.held_out, atol=1e-5)
    for fitted, fold in product((shared, apart), range(3)):
        np.testing.assert_allclose(
            fitted.predict(coded, fold)[:, fold::3], fitted.held_out[:, fold::3], atol=1e-5
        )

    monkeypatch.setattr(trees, "MAX_ROUNDS", 1)
    flipped = make_loss(np.where(problem.folds.test[0], 1 - y, y), 2)
    before, after = (
        trees.fit_trees(coded, loss, problem.folds).held_out for loss in (problem.loss, flipped)
    )
    np.testing.assert_array_equal(before[:, ::3], after[:, ::3])


def test_trees_are_the_same_whether_xgboost_finds_the_bins_or_is_shown_them(rng):
    codes = rng.integers([2, 255, 40, 1000, 1], size=(3000, 5)).astype(np.float32)
    effects = rng.normal(size=1000)
    loss = make_loss(effects[codes.astype(int)].sum(axis=1), 0)
    codes[::7, 2] = codes[:, 4] = np.nan
    found, shown = (
        forest.split_gains(
            forest.quantised(codes, np.arange(5) == 3, shared),
            *(loss, np.ones(3000), np.zeros((1, 3000), np.float32), 4, 6),
        )
        for shared in (False, True)
    )
    assert found[:4].min() > 0
    np.testing.assert_array_equal(found, shown)


@pytest.mark.parametrize("classes", [2, 3])
def test_fitted_slopes_give_the_likelihood_ratio(rng, classes):
    y = rng.integers(classes, size=3000)
    counts = rng.lognormal(size=(3, 3000)) * (rng.random(3000) < np.where(y == 0, 0.3, 0.01))
    terms = (counts / counts.std(axis=1, keepdims=True)).astype(np.float32)
    problem = problem_of(terms.T, y, classes)
    margin = np.repeat(problem.loss.prior(np.ones((1, 3000)))[0], 3000, axis=1)
    for term, score in zip(terms, score_by_fitting(terms, problem, margin), strict=True):
        fitted = LogisticRegression().fit(term[:, None], y).predict_proba(term[:, None])
        ratio = 2 * 3000 * (stats.entropy(np.bincount(y)) - log_loss(y, fitted))
        assert score == pytest.approx(excess(ratio, len(margin)), rel=0.15)


@pytest.mark.parametrize("store", [np.asarray, sparse.csc_array])
def test_block_sums_equal_a_loop_over_bins(rng, store):
    X = rng.normal(size=(500, 4)).round(1) * (rng.random((500, 4)) < [1, 0.5, 0.05, 0])
    X[::9, 1] = np.nan
    (block,) = make_blocks(problem_of(store(X), np.arange(500) % 2, 2), linear=False)
    vectors, codes = rng.normal(size=(500, 3)).astype(np.float32), block.codes(np.ones(4, bool))
    expected = [[vectors[code == b].sum(axis=0) for b in range(block.width)] for code in codes]
    np.testing.assert_allclose(block.sums(vectors, vectors.sum(axis=0)), expected, atol=1e-4)
    for x, code, basis in zip(X.T, codes.astype(int), block.basis, strict=True):
        assert (np.diff(code[np.argsort(x)]) >= 0).all()
        np.testing.assert_allclose(
            basis[:, code] @ basis[:, code].T / 500, np.diag(basis.any(axis=1)), atol=1e-4
        )


def test_pair_scan_finds_the_pair_in_every_tile(rng, monkeypatch):
    monkeypatch.setattr("cmiselect._core.screen.tiles.TILE", 7)
    X = rng.normal(size=(400, 9))
    for pair in [(a, b) for b in range(9) for a in range(b)]:
        problem = problem_of(X, (X[:, pair].prod(axis=1) > 0).astype(int), 2)
        residuals = Residuals.of(problem, np.zeros((1, 400), np.float32), (), linear=True)
        scan = scan_pairs(problem, make_blocks(problem, False), residuals, np.zeros(9), False)
        assert max(scan.statistics, key=scan.statistics.get) == pair


@pytest.mark.parametrize(("flagged", "events"), [(5, 3), (40, 9), (200, 0), (1000, 80)])
def test_tails_are_close_to_the_exact_binomial(flagged, events):
    y, flag = (np.arange(2000) < events).astype(int), (np.arange(2000) < flagged).astype(np.float32)
    y[-1] = 1
    outcomes = make_loss(y, 2).outcomes(
        np.full((1, 2000), stats.logistic.ppf(0.05), np.float32), np.ones(2000)
    )
    sums = ResidualSums(outcomes, np.ones(2000), None)
    mix, _, df = sums.best_direction(flag[None])
    exact = stats.binomtest(events, flagged, 0.05).pvalue
    assert exact / 2 < sums.pvalue(mix @ flag[None], df) < 30 * exact


def test_pvalue_does_not_depend_on_the_length_of_its_direction(rng):
    x = rng.normal(size=(1, 500)).astype(np.float32)
    y = (0.3 * x[0] + rng.logistic(size=500) > 0).astype(int)
    sums = ResidualSums(make_loss(y, 2).outcomes(0 * x, np.ones(500)), np.ones(500), None)
    assert sums.pvalue(x, 1) < 0.1
    assert sums.pvalue(np.float32(1e21) * x, 1) == pytest.approx(sums.pvalue(x, 1), rel=1e-3)
