"""Invariants on generated frames of every kind of column."""

import gc
import warnings

import numpy as np
import pandas as pd
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from cmiselect import CMISelector, InfoGainSplitter, conditional_mutual_info, marginal_auc

KINDS = {
    "float": lambda v: v,
    "skewed": lambda v: np.exp(4 * v),
    "integer": lambda v: pd.array((30 * v).round(), "Int64"),
    "date": lambda v: pd.to_datetime((1e6 * v).round(), unit="s"),
    "text": lambda v: (
        pd.Series(np.digitize(v, [-1, 0, 0.5])).map(dict(enumerate("cadb"))).mask(np.isnan(v))
    ),
    "flag": lambda v: v > 0.5,
    "zeros": lambda v: np.maximum(v - 1, 0),
}


@st.composite
def problems(draw):
    """A mixed frame with gaps, and a label of 2 or 3 classes or a continuous one."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    kinds = draw(st.lists(st.sampled_from(sorted(KINDS)), min_size=2, max_size=6))
    latent = rng.normal(size=(draw(st.integers(80, 250)), len(kinds)))
    y = 2 * latent[:, 0] + latent[:, 1] + rng.normal(size=len(latent))
    latent[rng.random(latent.shape) < draw(st.sampled_from([0, 0.15]))] = np.nan
    X = pd.DataFrame({f"{kind}{j}": KINDS[kind](latent[:, j]) for j, kind in enumerate(kinds)})
    cuts = draw(st.sampled_from([None, [0], [-1, 1]]))
    return X, y if cuts is None else np.digitize(y, cuts)


@given(
    problems(),
    st.randoms(),
    st.sampled_from([pl.from_pandas, pd.DataFrame.convert_dtypes, lambda X: X.astype(object)]),
)
def test_container_order_and_threads_change_nothing(threaded, problem, random, convert):
    X, y = problem
    other = convert(X[random.sample(list(X), X.shape[1])])
    order = [list(other.columns).index(name) for name in X]
    first, second = CMISelector(2, n_jobs=1).fit(X, y), CMISelector(2, n_jobs=3).fit(other, y)
    assert first.path_["feature"].tolist() == second.path_["feature"].tolist()
    np.testing.assert_allclose(first.path_["gain"], second.path_["gain"], atol=1e-9)
    np.testing.assert_array_equal(
        InfoGainSplitter(n_jobs=1).fit_transform(X, y),
        InfoGainSplitter(n_jobs=3).fit_transform(other, y)[:, order],
    )
    np.testing.assert_allclose(marginal_auc(X, y), marginal_auc(other, y)[order])


@given(problems(), st.sampled_from([np.cbrt, np.arcsinh, lambda x: x * 1e-250, lambda x: x**3]))
def test_rising_transform_leaves_the_partition_alone(problem, transform):
    X, y = (
        problem[0].select_dtypes("number").astype(float).assign(row=range(len(problem[1]))),
        problem[1],
    )
    splitter = InfoGainSplitter(stopping=None, max_bins=5)
    np.testing.assert_array_equal(
        splitter.fit_transform(X, y), splitter.fit_transform(transform(X), y)
    )


CELLS = [
    st.floats(),
    st.integers(),
    st.booleans(),
    st.text(max_size=4),
    st.text("0123456789.,-/e ", max_size=10),
    st.dates(),
    st.datetimes(),
    st.timedeltas(),
    st.decimals(allow_nan=False),
    st.sampled_from([0, 1, 2]),
]


@st.composite
def wild_frames(draw):
    n = draw(st.integers(1, 25))

    def column():
        cells = st.one_of(
            *draw(st.lists(st.sampled_from([*CELLS, st.none()]), min_size=1, max_size=2))
        )
        return pd.Series(draw(st.lists(cells, min_size=n, max_size=n)), dtype=object)

    y = column() if draw(st.integers(0, 3)) == 0 else np.arange(n) % draw(st.integers(2, 4))
    return pd.DataFrame({f"c{j}": column() for j in range(draw(st.integers(1, 3)))}), y


@settings(max_examples=300)
@given(wild_frames())
def test_any_frame_gives_finite_numbers_or_a_clear_error(frame):
    X, y = frame
    for run in (
        lambda: CMISelector(X.shape[1]).fit(X, y).path_["gain"],
        lambda: CMISelector().fit(X, y).path_["pvalue"],
        lambda: conditional_mutual_info(X, y, estimator="linear").se,
        lambda: InfoGainSplitter(stopping=None).fit(X, y).gains_,
        lambda: (
            InfoGainSplitter(stopping=None, encode="onehot")
            .set_output(transform="pandas")
            .fit_transform(X, y)
            .to_numpy()
        ),
        lambda: marginal_auc(X, y),
    ):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "No features were selected")
            try:
                assert np.isfinite(run()).all()
            except (ValueError, TypeError) as error:
                if not str(error).startswith(("y ", "cv=", "Column ")):
                    raise


def test_a_fit_frees_its_arrays_without_the_garbage_collector(numbers):
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        CMISelector().fit(*numbers)
        gc.collect()
    finally:
        gc.set_debug(0)
    held = [own for own in gc.get_referents(*gc.garbage) if isinstance(own, np.ndarray)]
    gc.garbage.clear()
    assert len(held) == 0
