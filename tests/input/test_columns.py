"""Columns as users have them give the same results as clean ones."""

import datetime as dt
import io
import tracemalloc
from decimal import Decimal

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from cmiselect import (
    CMISelector,
    InfoGainSplitter,
    conditional_mutual_info,
    information_gain,
    marginal_auc,
)
from cmiselect._input.copies import first_copies
from cmiselect._input.parameters import read_features
from cmiselect._input.table import read_table


def results(X, y):
    """What every entry point makes of a table."""
    selector, splitter = CMISelector(3).fit(X, y), InfoGainSplitter().fit(X, y)
    codes = splitter.transform(X)
    return {
        "picks": selector.selected_,
        "gains": selector.path_["gain"],
        "bits": splitter.gains_,
        "codes": codes.toarray() if sparse.issparse(codes) else codes,
        "auc": marginal_auc(X, y),
        "cmi": conditional_mutual_info(X, y).value,
    }


def assert_same(found, expected, atol=1e-5):
    for key, values in expected.items():
        np.testing.assert_allclose(found[key], values, atol=atol, err_msg=key)


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


NUMERIC_CONTAINERS = {
    "fortran": np.asfortranarray,
    "read-only": read_only,
    "float32": lambda X: X.astype(np.float32),
    "big-endian": lambda X: X.astype(">f8"),
    "object": lambda X: X.astype(object),
    "text": lambda X: X.astype(str),
    "masked": lambda X: np.ma.masked_equal(np.nan_to_num(X, nan=-99), -99),
    "list": np.ndarray.tolist,
    "integer names": pd.DataFrame,
    "nullable": lambda X: pd.DataFrame(X).convert_dtypes(),
    "sparse frame": lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
    "polars": lambda X: pl.DataFrame(X).fill_nan(None),
    "csr": sparse.csr_matrix,
    "csc": sparse.csc_array,
    "coo": sparse.coo_array,
}


@pytest.mark.parametrize("container", NUMERIC_CONTAINERS)
def test_numeric_containers(numbers, container):
    X, y = numbers
    X = np.where(np.abs(X) < 0.4, 0, (8 * X).round() / 8)
    X[::17, 2], X[:, 5] = np.nan, X[:, 5].round() + 9
    assert_same(results(NUMERIC_CONTAINERS[container](X), y), results(X, y), atol=1e-12)


def zoned(X):
    return X.assign(day=X["day"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"))


def written(X, **options):
    return pd.read_csv(io.StringIO(X.to_csv(index=False, **options)), sep=options.get("sep", ","))


FRAMES = {
    "nullable": lambda X: X.convert_dtypes(),
    "arrow": lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda X: X.astype(object),
    "object array": lambda X: X.to_numpy(),
    "rows": lambda X: X.to_numpy().tolist(),
    "polars": pl.from_pandas,
    "polars category": lambda X: pl.from_pandas(X).cast({"colour": pl.Categorical, "day": pl.Date}),
    "polars zone": lambda X: pl.from_pandas(zoned(X)),
    "pyarrow": pa.Table.from_pandas,
    "category": lambda X: X.astype(
        {"colour": pd.CategoricalDtype(["red", "no", "grey", "green", "blue"])}
    ),
    "zone": zoned,
    "nanoseconds": lambda X: X.astype({"day": "datetime64[ns]", "count": np.uint8}),
    "dates": lambda X: X.assign(day=X["day"].dt.date),
    "periods": lambda X: X.assign(day=X["day"].dt.to_period("D")),
    "durations": lambda X: X.assign(day=X["day"] - pd.Timestamp("2021-01-01")),
    "decimals": lambda X: X.assign(size=[Decimal(str(v)) for v in X["size"]]),
    "each gap": lambda X: X.assign(
        size=[
            [None, pd.NA, pd.NaT, " "][i % 4] if np.isnan(v) else v for i, v in enumerate(X["size"])
        ]
    ),
    "stray spaces": lambda X: X.assign(
        colour=[" " * (i % 3) + v for i, v in enumerate(X["colour"])]
    ),
    "blank cells": lambda X: written(X, na_rep=" "),
    "question marks": lambda X: written(X, na_rep="?"),
    "decimal commas": lambda X: written(X, sep=";", decimal=","),
    "day first": lambda X: written(X, date_format="%d.%m.%Y"),
    "month first": lambda X: written(X, date_format="%m/%d/%y %I:%M %p"),
    "month names": lambda X: written(X, date_format="%B %d, %Y"),
    "money": lambda X: X.assign(size=[f"${1e4 * v:,.2f}" if v == v else "" for v in X["size"]]),
    "odd names": lambda X: X.set_axis(["a b", "[c]", "d<e", "大小", "$f$", ""], axis=1),
    "other index": lambda X: X.set_axis(np.arange(600)[::-1] // 2),
}


@pytest.mark.parametrize("frame", FRAMES)
def test_mixed_frames(mixed, frame):
    X, y = mixed
    expected = results(X, y)
    assert sorted(expected["picks"]) == [1, 2, 3]
    assert_same(results(FRAMES[frame](X), pd.Series(y)), expected)


@pytest.mark.parametrize(
    "convert",
    [pd.Series, pl.Series, pa.array, pa.chunked_array, list, pd.Categorical, pd.Index],
    ids=lambda convert: convert.__name__,
)
def test_single_columns(mixed, convert):
    colour, y = mixed[0]["colour"].tolist(), mixed[1].tolist()
    x, labels = ([values] if convert is pa.chunked_array else values for values in (colour, y))
    assert (
        conditional_mutual_info(convert(x), convert(labels)).value
        == conditional_mutual_info(colour, y).value
    )


def test_spelling_is_remembered_for_transform():
    fitted = InfoGainSplitter().fit([["20/01/2024"], ["20/03/2024"]] * 20, [0, 1] * 20)
    assert fitted.transform([["03/01/2024"], ["01/03/2024"], ["n/a"]]).ravel().tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("low", "high", "cut"),
    [
        ("$45,000", "$52,000", 48500),
        ("1.250", "1.750", 1.5),
        ("\uff11\uff0e\uff15", "2\xa0000", 1000.75),
    ],
)
def test_text_that_only_looks_ambiguous(low, high, cut):
    fitted = InfoGainSplitter().fit([[low], [high], [" "]] * 20, [0, 1, 0] * 20)
    assert fitted.thresholds_[0].tolist() == [cut]
    assert fitted.transform([["?"]]).tolist() == [[2]]


@pytest.mark.parametrize("encode", ["ordinal", "onehot", "woe"])
@pytest.mark.parametrize("columns", [slice(None), slice(5, 6)])
def test_sparse_output_equals_dense(numbers, encode, columns, monkeypatch):
    X, y = np.maximum(numbers[0][:, columns], 0), numbers[1]
    fitted = InfoGainSplitter(encode=encode).fit(X, y)
    X[0, : X.shape[1] // 2] = np.nan
    np.testing.assert_array_equal(
        fitted.transform(sparse.csr_matrix(X)).toarray(), fitted.transform(X)
    )
    monkeypatch.setattr("cmiselect._api.splitter.MAX_FILLED_CELLS", 10)
    if encode == "onehot":
        with pytest.raises(ValueError, match="limit of 10 cells"):
            fitted.transform(sparse.csr_matrix(X))


def test_zero_padded_codes_are_categories():
    fitted = InfoGainSplitter().fit([["01234"], ["20000"], ["99999"]] * 20, [0, 1, 0] * 20)
    assert fitted.binning_table(0)["levels"].tolist() == [["01234", "99999"], ["20000"]]


def test_levels_are_matched_by_value():
    X = pd.DataFrame({"a": pd.Categorical([10, 20, 30] * 30), "b": ["u", "v", "u"] * 30})
    fitted = InfoGainSplitter().fit(X, [0, 1, 0] * 30)
    other = pd.DataFrame(
        {
            "a": [20.0, 30.0, 40.0, np.nan],
            "b": pd.Categorical(["v", "u", "new", None], ["new", "v", "u"]),
        }
    )
    assert fitted.transform(other).T.tolist() == [[1, 0, 2, 2]] * 2
    assert fitted.transform(other.assign(b=np.nan))[:, 1].tolist() == [2] * 4


MAGNITUDES = {
    "nanoseconds": lambda rank: np.datetime64("2024-01-01", "ns") + rank.astype("m8[ns]"),
    "19 digits": lambda rank: 9 * 10**18 + rank,
    "19 digits and zero": lambda rank: np.where(rank > 0, 9 * 10**18 + rank, 0),
    "19 digits with a gap": lambda rank: pd.array(
        [9 * 10**18 + int(r) if r else None for r in rank]
    ),
    "unsigned": lambda rank: rank.astype(np.uint64) + np.uint64(2**64 - 1000),
    "30 digits": lambda rank: [10**30 + int(r) for r in rank],
    "tiny": lambda rank: rank * 1e-300,
    "subnormal": lambda rank: rank * 5e-324,
    "huge": lambda rank: (rank - 100) * 3.5e305,
    "neighbouring floats": lambda rank: 1 + rank * np.finfo(float).eps,
    "infinities": lambda rank: np.select([rank < 30, rank >= 400], [-np.inf, np.inf], rank),
    "time of day": lambda rank: [dt.time(r // 60, r % 60) for r in rank],
}


@pytest.mark.parametrize("magnitude", MAGNITUDES)
def test_order_of_values_decides(rng, magnitude):
    rank = rng.permutation(600)
    X, y = pd.DataFrame({"noise": rng.random(600), "x": MAGNITUDES[magnitude](rank)}), rank >= 400
    selector = CMISelector().fit(X, y)
    assert selector.selected_.tolist() == [1]
    assert selector.path_["gain"][0] > 0.58
    np.testing.assert_array_equal(InfoGainSplitter().fit_transform(X, y)[rank > 0, 1], y[rank > 0])
    assert marginal_auc(X, y)[1] == pytest.approx(1)


def test_one_wild_value_does_not_flatten_a_column(numbers):
    X, y = numbers
    clean = conditional_mutual_info(X[:, 2], y, estimator="linear").value
    X[X[:, 2].argmax(), 2] = 1e300
    assert conditional_mutual_info(X[:, 2], y, estimator="linear").value == pytest.approx(
        clean, abs=0.005
    )
    assert CMISelector(1, estimator="linear").fit(
        np.hstack([X, X[::-1].repeat(9, 1) + X[:, :1]]), y
    ).selected_ == [2]


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_signal_in_the_rest_of_a_column_of_zeros(rng, store):
    X = rng.uniform(1, 2, size=(6000, 30)) * (rng.random((6000, 30)) < 0.01)
    y = np.where(X[:, 7] > 0, X[:, 7] > 1.5, rng.random(6000) < 0.5)
    assert CMISelector().fit(store(X), y).selected_.tolist() == [7]
    assert InfoGainSplitter(stopping=None, max_depth=1).fit(store(X), y).gains_.argmax() == 7


def test_row_order_changes_nothing_for_the_splitter(mixed, rng):
    X, y = mixed
    order = rng.permutation(600)
    straight, shuffled = (
        InfoGainSplitter(stopping=None, max_bins=6).fit(X.iloc[i], y[i])
        for i in (slice(None), order)
    )
    np.testing.assert_array_equal(straight.transform(X), shuffled.transform(X))


@pytest.mark.parametrize("values", ["numbers", "one number", "text", "dates"])
def test_only_the_gaps_predict(mixed, rng, values):
    X, gap = mixed[0], rng.random(600) < 0.3
    source = {"numbers": X["noise"], "one number": 1.0, "text": X["colour"], "dates": X["day"]}
    X = X[["count", "flag"]].assign(x=source[values]).assign(x=lambda X: X["x"].mask(gap))
    y = gap ^ (rng.random(600) < 0.2)
    assert CMISelector().fit(X, y).selected_.tolist() == [2]
    assert information_gain(X, y)[2] > 0.15


@pytest.mark.parametrize(
    ("encode", "expected"), [("ordinal", [2]), ("onehot", [0, 0]), ("woe", [0])]
)
def test_gap_first_seen_at_transform(encode, expected):
    fitted = InfoGainSplitter(encode=encode).fit([[0], [1]] * 20, [0, 1] * 20)
    assert fitted.transform([[np.nan]])[0].tolist() == expected


def test_identifiers_are_neither_selected_nor_split(mixed, rng):
    X, y = mixed
    ids = {
        "row": rng.permutation(600),
        "name": [f"id{i}" for i in range(600)],
        "shop": [f"s{i}" for i in rng.integers(200, size=600)],
    }
    X = X.assign(**ids)
    assert not set(ids) & set(CMISelector().fit(X, y).get_feature_names_out())
    assert information_gain(X, y)[-3:].tolist() == [0, 0, 0]


@pytest.mark.parametrize("search", ["screened", "exhaustive"])
def test_constants_and_copies_come_last_and_gain_nothing(numbers, search):
    X, y = numbers
    x = X[:, 2]
    X = np.column_stack([np.full(600, 7.0), np.full(600, np.nan), -np.exp(x), x, x, X[:, 1]])
    with pytest.warns(UserWarning, match="greater than the 6"):
        selector = CMISelector(9, search=search).fit(X, y)
    assert selector.selected_.tolist() == [2, 5, 3, 4, 0, 1]
    assert selector.path_["gain"][2:].tolist() == [0] * 4
    assert CMISelector(search=search).fit(X, y).selected_.tolist() == [2]
    assert conditional_mutual_info(X[:, 0], y, given=x).value == 0
    assert information_gain(X, y)[:2].tolist() == [0, 0]


def test_linear_model_picks_the_copy_that_is_linear(numbers):
    x, y = numbers[0][:, 2], numbers[1]
    assert CMISelector(estimator="linear").fit(
        np.column_stack([np.exp(3 * x), x, x]), y
    ).selected_ == [1]


def test_pure_noise_keeps_nothing_and_warns_once(mixed, rng):
    X, y = mixed[0], rng.integers(2, size=600)
    with pytest.warns(UserWarning, match="No features were selected") as caught:
        selector = CMISelector().fit(X, y)
    assert len(caught) == 1
    assert selector.transform(X).shape == (600, 0)
    assert selector.set_output(transform="pandas").transform(X).shape == (600, 0)
    assert len(pd.DataFrame(selector.path_)) == 0


@pytest.mark.parametrize("estimator", ["auto", "linear"])
@pytest.mark.parametrize("classes", [2, 3])
def test_perfect_separation_gains_at_most_the_entropy(estimator, classes):
    y = np.arange(300) % classes
    assert 0.9 < conditional_mutual_info(y, y, estimator=estimator).value / np.log(classes) <= 1


@pytest.mark.parametrize("estimator", [CMISelector(2), InfoGainSplitter()], ids=repr)
def test_bad_tables_and_untouched_data(mixed, estimator):
    X, y = mixed
    X_before, y_before = X.copy(), y.copy()
    estimator.fit_transform(X, y)
    pd.testing.assert_frame_equal(X, X_before)
    np.testing.assert_array_equal(y, y_before)
    for other in (X.iloc[:, ::-1], X.iloc[:, 1:]):
        with pytest.raises(ValueError, match="feature names should match"):
            estimator.transform(other)
    with pytest.raises(ValueError, match=r"repeat: \['a', 'b'\]"):
        estimator.fit(X.set_axis(list("aabbcd"), axis=1), y)
    with pytest.raises(TypeError, match="Column 'noise'"):
        estimator.fit(X.assign(noise=[[1, 2]] * 600), y)
    with pytest.raises(TypeError, match="lazy frame"):
        estimator.fit(pl.from_pandas(X).lazy(), y)


def test_sparse_input_is_neither_changed_nor_densified(rng):
    n, entries = 30_000, 60_000
    X = sparse.csc_array(
        (
            np.ones(entries),
            rng.integers(n, size=entries),
            np.append(0, np.linspace(3000, entries, n, dtype=int)),
        ),
        (n, n),
    )
    before, y = X.indices.copy(), X[:, [0]].toarray()[:, 0] + rng.normal(size=n) > 0.5
    tracemalloc.start()
    selected, bits = CMISelector(2).fit(X, y).selected_, information_gain(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert selected[0] == bits.argmax() == 0
    assert peak < n * n / 4
    np.testing.assert_array_equal(X.indices, before)


@pytest.mark.parametrize(
    ("spelling", "step"),
    [
        ("%Y-%m-%d %H:%M:%S UTC", "D"),
        ("%d%b%Y", "D"),
        ("%a, %d %b %Y", "D"),
        ("%A, %B %d, %Y", "D"),
        ("%H:%M", "min"),
        ("%H:%M:%S", "s"),
    ],
)
def test_exported_dates_and_clock_times_keep_their_order(rng, spelling, step):
    steps = rng.permutation(600)
    times = pd.Series(pd.Timestamp("2021-03-04") + pd.to_timedelta(steps, step))
    X = pd.DataFrame({"when": times.dt.strftime(spelling)})
    binned = InfoGainSplitter().fit(X, steps >= 200).transform(X)
    assert binned[:, 0].tolist() == (steps >= 200).tolist()


def test_a_stray_word_among_few_numbers_is_named_at_transform():
    splitter = InfoGainSplitter().fit(pd.DataFrame({"size": [1.0, 2.0] * 20}), [0, 1] * 20)
    with pytest.raises(ValueError, match="about 2"):
        splitter.transform(pd.DataFrame({"size": ["1", "about 2"]}))


def test_codes_match_when_a_later_file_loses_their_leading_zeros():
    codes = pd.DataFrame({"zip": ["01002", "90210", "00000"] * 40})
    splitter = InfoGainSplitter().fit(codes, ["a", "b", "c"] * 40)
    np.testing.assert_array_equal(splitter.transform(codes.astype(int)), splitter.transform(codes))


def test_a_code_that_two_known_ones_shorten_to_is_unseen():
    codes = pd.DataFrame({"agent": ["007", "0007", "A1"] * 40})
    splitter = InfoGainSplitter().fit(codes, ["a", "b", "c"] * 40)
    short, unseen = splitter.transform(pd.DataFrame({"agent": ["7", "B2"]}))
    assert short == unseen


def test_one_huge_cell_in_a_list_of_rows_costs_only_its_own_size():
    rows = [[i % 7, "short"] for i in range(2000)]
    rows[3][1] = "x" * 20_000
    tracemalloc.start()
    table = read_table(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert table.matrix.categorical.tolist() == [False, True]
    assert peak < 2_000_000


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_names_are_not_listed_again_for_each_text_column(frame, monkeypatch):
    def listings(n_columns):
        X, calls = frame({f"c{j}": ["a", "b"] for j in range(n_columns)}), []
        kind = type(nw.from_native(X)._compliant_frame)
        original = kind.columns.fget
        with monkeypatch.context() as patch:
            patch.setattr(kind, "columns", property(lambda self: calls.append(1) or original(self)))
            assert read_table(X).matrix.categorical.all()
        return len(calls)

    assert listings(50) == listings(5)


def test_names_are_indexed_once_for_all_feature_groups():
    class Names(list):
        passes = 0

        def __iter__(self):
            self.passes += 1
            return super().__iter__()

    names = Names(f"c{j}" for j in range(100))
    assert read_features([[f"c{j}"] for j in range(100)], names) == [(j,) for j in range(100)]
    assert names.passes == 1


@pytest.mark.parametrize("first_id", [0, 1])
def test_an_identifier_does_not_hide_copied_rows_in_a_sparse_matrix(rng, first_id):
    X = np.column_stack([np.tile(rng.normal(size=(200, 8)), (3, 1)), np.arange(600) + first_id])
    y = np.tile(rng.integers(2, size=200), 3)
    for store in (np.asarray, sparse.csr_array):
        found = first_copies(read_table(store(X)).matrix, y, y, None)
        np.testing.assert_array_equal(found, np.arange(600) % 200)
