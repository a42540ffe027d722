import numpy as np
import pytest

from cmiselect._core.data.coding import CodedNumber
from cmiselect._core.independence.neighbours import CELL_ROWS, DIGITS, Neighbours, kd_cells


def plain_cells(places, rows, digit):
    """Halve the cube recursively, along each axis in turn."""
    if len(rows) <= CELL_ROWS or digit < 0:
        return [frozenset(rows)] if len(rows) else []
    upper = places[digit % len(places), rows] >> digit // len(places) & 1
    return [c for side in (0, 1) for c in plain_cells(places, rows[upper == side], digit - 1)]


@pytest.mark.parametrize("n_axes", [1, 2, 5])
@pytest.mark.parametrize("n_rows", [1, 5, 700])
def test_cells_are_those_of_a_plain_tree(rng, n_axes, n_rows):
    points = rng.beta(2, 5, size=(n_axes, n_rows))
    points[:, ::9] = points[:, :1]
    places = (points * (2**DIGITS - 1)).astype(int)
    cells = kd_cells(points)
    found = {frozenset(np.flatnonzero(cells == cell)) for cell in np.unique(cells)}
    assert found == set(plain_cells(places, np.arange(n_rows), n_axes * DIGITS - 1))


def neighbours_in(Z, clusters=None):
    return Neighbours([CodedNumber.of(z) for z in Z], np.ones(len(Z)), Z.sum(axis=0), clusters)


def test_the_contrast_cancels_functions_of_the_given_columns_and_keeps_noise(rng):
    Z, noise = rng.normal(size=(2, 4000)), rng.normal(size=4000)
    terms = np.array([np.sin(3 * Z[0] * Z[1]), noise], np.float32)
    shared, own = neighbours_in(Z).contrast(terms)
    assert shared @ terms[0] / (terms[0] @ terms[0]) < 0.05
    assert np.corrcoef(own, noise)[0, 1] > 0.85


def test_rows_of_one_cluster_do_not_cancel_each_other(rng):
    clusters = np.arange(2000) // 20
    Z, level = rng.normal(size=(2, 100))[:, clusters], rng.normal(size=100)[clusters]
    contrast = neighbours_in(Z, clusters).contrast(level[None].astype(np.float32))[0]
    assert np.corrcoef(contrast, level)[0, 1] > 0.9
