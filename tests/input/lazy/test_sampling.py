"""Samples are seeded, keep what is rare, and are weighted back to the whole table."""

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pytest

from cmiselect._input.lazy.reading import load

N, BUDGET = 60_000, 4000
ROWS = np.arange(N)


def draw(make, columns, y="y", seed=0, **options):
    """The positions of the drawn rows, their weights, and all that was loaded."""
    table = make(pd.DataFrame({"row": ROWS, **columns}))
    data = load(table, y, random_state=seed, max_rows=BUDGET, **options)
    rows = nw.from_native(data.X)["row"].to_numpy()
    assert (np.diff(rows) > 0).all()
    assert data.n_rows == N
    weight = np.ones(len(rows)) if data.sample_weight is None else np.asarray(data.sample_weight)
    return rows, weight, data


def polars(table):
    return pl.from_pandas(table).lazy()


@pytest.mark.parametrize("groups", [None, "g"])
@pytest.mark.parametrize("ordered", [False, True])
def test_a_seed_gives_the_same_draw_in_every_engine(rng, lazy, groups, ordered):
    names = np.where(ROWS % 3 == 0, "large", rng.integers(3000, size=N).astype(str))
    columns = {"y": np.where(rng.random(N) < 0.002, "yes", "no"), "g": names}
    options = {"groups": groups, "ordered": ordered}
    rows, weight, _ = draw(lazy, columns, **options)
    same, same_weight, _ = draw(polars, columns, **options)
    np.testing.assert_array_equal(rows, same)
    np.testing.assert_allclose(weight, same_weight)
    assert len(rows) == pytest.approx(BUDGET, rel=0.3)
    assert np.isin(draw(polars, columns, seed=1, **options)[0], rows).mean() < 0.6


def test_a_few_heavy_rows_are_all_drawn(rng, lazy):
    columns = {"y": rng.integers(2, size=N), "w": np.where(ROWS % 1000 == 0, 1000.0, 1.0)}
    rows, weight, _ = draw(lazy, columns, sample_weight="w")
    heavy = rows % 1000 == 0
    assert heavy.sum() == N // 1000
    assert weight[heavy].sum() / weight.sum() == pytest.approx(0.5, abs=0.02)


def test_rare_classes_are_kept_and_weighted_back_in_a_sorted_file(lazy):
    y = np.repeat([0, 1, 2, 3], [50_000, 9_697, 300, 3])
    rows, weight, _ = draw(lazy, {"y": y})
    assert np.bincount(y[rows])[2:].tolist() == [300, 3]
    assert len(rows) == pytest.approx(BUDGET, rel=0.06)
    assert weight.mean() == pytest.approx(1)
    np.testing.assert_allclose(np.bincount(y[rows], weight) / len(rows), np.bincount(y) / N, 0.08)


@pytest.mark.parametrize("y", ["claims", ["size", "flag"], {"event": "flag", "time": "size"}])
def test_rare_values_are_kept_in_other_kinds_of_label(rng, y):
    flag, size = rng.random(N) < 0.002, rng.random(N)
    rows, _, _ = draw(polars, {"flag": flag, "size": size, "claims": flag * size}, y)
    assert flag[rows].sum() == flag.sum()


def test_a_sorted_continuous_label_is_drawn_evenly_and_needs_no_weights():
    rows, _, data = draw(polars, {"y": np.sqrt(ROWS)})
    assert data.sample_weight is None
    for stretch in (rows * 10 // N, rows % 10):
        np.testing.assert_allclose(np.bincount(stretch), BUDGET / 10, rtol=0.17)
    assert np.mean(np.diff(rows) == 1) == pytest.approx(BUDGET / N, rel=0.2)


def test_identical_rows_are_drawn_independently(lazy):
    table = pd.DataFrame({"x": ROWS % 2, "y": ROWS // 2 % 2})
    data = load(lazy(table), "y", max_rows=BUDGET)
    cells = 2 * nw.from_native(data.X)["x"].to_numpy() + np.asarray(data.y)
    np.testing.assert_allclose(np.bincount(cells), BUDGET / 4, rtol=0.1)


def test_rows_without_weight_take_none_of_the_budget(lazy):
    w = np.where(ROWS % 5 == 0, 1 + ROWS % 2, 0)
    y = np.where(w > 0, ROWS // 10 % 2, np.nan)
    rows, weight, _ = draw(lazy, {"y": y, "w": w}, sample_weight="w")
    assert len(rows) == pytest.approx(BUDGET, rel=0.05)
    np.testing.assert_array_equal(weight, w[rows])


def test_groups_are_whole_and_those_with_a_rare_class_are_kept(rng):
    g, y = rng.integers(6000, size=N), rng.random(N) < 0.001
    rows, weight, _ = draw(polars, {"y": y, "g": g}, groups="g")
    np.testing.assert_array_equal(rows, np.flatnonzero(np.isin(g, g[rows])))
    assert y[rows].sum() == y.sum()
    assert np.average(y[rows], weights=weight) == pytest.approx(y.mean(), rel=0.15)


def test_groups_too_large_for_the_budget_are_thinned(rng):
    g, y = np.where(ROWS < N / 2, ROWS % 3, 3 + ROWS // 10), rng.random(N) < 0.001
    rows, weight, _ = draw(polars, {"y": y, "g": g}, groups="g")
    assert len(rows) == pytest.approx(BUDGET, rel=0.15)
    assert y[rows].sum() == y.sum()
    assert set(np.bincount(g[rows])[3:]) == {0, 10}
    assert np.average(g[rows] < 3, weights=weight) == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("layout", ["one series", "interleaved", "one after another"])
def test_rows_in_time_order_come_in_unbroken_blocks(rng, layout):
    g, time = {
        "one series": (0 * ROWS, ROWS),
        "interleaved": (ROWS % 50, ROWS // 50),
        "one after another": (ROWS // 1200, ROWS % 1200),
    }[layout]
    y, groups = rng.random(N) < 0.0003, None if layout == "one series" else "g"
    rows, weight, data = draw(polars, {"y": y, "g": g}, groups=groups, ordered=True)
    blocks = [rows[data.blocks == block] for block in np.unique(data.blocks)]
    assert all(np.ptp(g[block]) == 0 and (np.diff(time[block]) == 1).all() for block in blocks)
    assert np.median([len(block) for block in blocks]) == BUDGET / 100
    assert y[rows].sum() == y.sum()
    assert np.average(rows, weights=weight) == pytest.approx(N / 2, rel=0.2)
