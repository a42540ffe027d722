import numpy as np
import pytest
from scipy import sparse, stats

from cmiselect._core.proposals import pairs
from cmiselect._core.proposals.blocks import as_vectors, dense_terms, make_blocks
from cmiselect._core.proposals.scores import screen, screen_pvalues
from tests.core.problems import problem_of


@pytest.mark.parametrize("store", [np.asarray, sparse.csc_array])
def test_products_with_a_block_equal_plain_loops(rng, store):
    X = rng.normal(size=(500, 4)).round(1) * (rng.random((500, 4)) < [1, 0.5, 0.05, 0])
    X[::9, 1] = np.nan
    (block,) = make_blocks(problem_of(store(X), np.arange(500) % 2, 2).sample.matrix, linear=True)
    vectors, codes = rng.normal(size=(3, 500)).astype(np.float32), block.codes(np.ones(4, bool))
    sums = [
        [[v[code == b].sum() for b in range(block.count.shape[1])] for code in codes]
        for v in vectors
    ]
    np.testing.assert_allclose(block.bin_sums(*as_vectors([vectors])), sums, atol=1e-4)
    terms = dense_terms([block], np.arange(4))
    np.testing.assert_allclose(
        block.correlate(*as_vectors([vectors])), terms @ vectors.T, atol=1e-3
    )
    np.testing.assert_allclose(terms[0, 0], stats.zscore(X[:, 0]), atol=1e-4)
    assert not terms[:, 3].any()
    assert not terms[:, 1, ::9].any()
    for x, code in zip(X.T, codes, strict=True):
        assert (np.diff(code[np.argsort(x)]) >= 0).all()


@pytest.mark.parametrize("classes", [0, 2])
def test_a_small_score_is_about_twice_the_gain(rng, classes):
    X = rng.normal(size=(20_000, 3))
    y = X[:, 0] + 0.2 * X[:, 1] + rng.normal(size=20_000)
    problem = problem_of(X, (y > 0).astype(int) if classes else y, classes)
    fit = problem.refit((0,))
    scores = screen(problem, make_blocks(problem.sample.matrix, False), fit).alone
    assert scores[1] == pytest.approx(
        40_000 * problem.gain(fit, problem.refit((0, 1))).value, rel=0.15
    )
    assert scores[2] < 10


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_rough_pvalues_of_noise_are_nearly_uniform(rng, classes):
    y = rng.integers(classes, size=500) if classes else rng.normal(size=500)
    problem = problem_of(rng.normal(size=(500, 2000)), y, classes)
    pvalues = screen_pvalues(problem, make_blocks(problem.sample.matrix, False), problem.refit(()))
    assert 0.025 < np.mean(pvalues < 0.05) < 0.07
    assert 0.4 < np.mean(pvalues < 0.5) < 0.6


def test_pair_scan_finds_the_pair_in_every_tile(rng, monkeypatch):
    monkeypatch.setattr(pairs, "TILE", 7)
    X = rng.normal(size=(400, 9))
    sample = problem_of(X, np.arange(400) % 2, 2).sample
    blocks = make_blocks(sample.matrix, False)
    for pair in [[a, b] for b in range(9) for a in range(b)]:
        residuals = np.sign(X[:, pair].prod(axis=1), dtype=np.float32)[None]
        scan = pairs.scan_products(sample, blocks, np.arange(9), residuals)
        assert scan.pairs[scan.statistics.argmax()].tolist() == pair
