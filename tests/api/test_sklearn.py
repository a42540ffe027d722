"""The estimators as scikit-learn sees them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import clone, config_context
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import estimator_checks

from cmiselect import CMISelector, InfoGainSplitter

pytestmark = pytest.mark.filterwarnings("ignore:No features were selected")


def expected_failures(estimator):
    reason = "Weights are relative: a weight of 2 is not twice the evidence, as two rows are."
    names = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    return dict.fromkeys(names, reason) if isinstance(estimator, CMISelector) else {}


@estimator_checks.parametrize_with_checks(
    [
        CMISelector(),
        CMISelector(1),
        InfoGainSplitter(),
        InfoGainSplitter(encode="onehot", stopping=None),
    ],
    expected_failed_checks=expected_failures,
)
def test_common_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize("estimator", [CMISelector(1), InfoGainSplitter()], ids=repr)
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
        "check_set_output_transform_polars",
    ],
)
def test_checks_of_frames(estimator, check):
    getattr(estimator_checks, check)(type(estimator).__name__, estimator)


@pytest.mark.parametrize("order", [1, -1], ids=["select first", "bin first"])
def test_grid_search_over_depth(mixed, order):
    steps = [("select", CMISelector()), ("bin", InfoGainSplitter(encode="woe"))][::order]
    pipeline = Pipeline([*steps, ("model", LogisticRegression())])
    search = GridSearchCV(
        pipeline, {"select__n_features_to_select": [1, 3]}, cv=3, n_jobs=2, scoring="neg_log_loss"
    )
    assert search.fit(*mixed).best_params_ == {"select__n_features_to_select": 3}


class RecordingSplitter(GroupKFold):
    seen = []  # noqa: RUF012 - shared by clones

    def split(self, X, y=None, groups=None):
        self.seen.append(len(set(groups)))
        return super().split(X, y, groups)


@pytest.mark.parametrize("routing", [False, True])
def test_groups_reach_the_splitter_inside_a_search(numbers, routing):
    groups, RecordingSplitter.seen = np.arange(600) // 10, []
    extra = {} if routing else {"cmiselector__groups": groups}
    with config_context(enable_metadata_routing=routing):
        pipeline = make_pipeline(CMISelector(1, cv=RecordingSplitter(3)), LogisticRegression())
        GridSearchCV(pipeline, {}, cv=GroupKFold(2)).fit(*numbers, groups=groups, **extra)
    assert RecordingSplitter.seen == [30, 30, 60]


def test_weights_arrive_by_routing(numbers, rng):
    weight = rng.random(600)
    with config_context(enable_metadata_routing=True):
        selector = CMISelector(1).set_fit_request(sample_weight=True)
        model = LogisticRegression().set_fit_request(sample_weight=False)
        make_pipeline(selector, model).fit(*numbers, sample_weight=weight)
    assert (
        selector.path_["gain"] == CMISelector(1).fit(*numbers, sample_weight=weight).path_["gain"]
    )


def test_set_output_keeps_types_and_index(mixed):
    X, y = mixed
    X = X.astype({"colour": "category", "size": "Float32"}).set_axis(np.arange(600)[::-1])
    selector = clone(CMISelector(3).set_output(transform="pandas"))
    pd.testing.assert_frame_equal(selector.fit_transform(X, y), X[["colour", "size", "day"]])
    frame = pl.from_pandas(X)
    chosen = selector.set_output(transform="polars").transform(frame)
    assert chosen.schema == frame["colour", "size", "day"].schema
    assert chosen.equals(frame["colour", "size", "day"])


def test_default_output_keeps_values(mixed):
    X, y = mixed
    X = X.assign(big=2**62 + np.arange(600), count=X["count"].astype("Int64").where(X["flag"]))

    def kept(*names):
        return CMISelector(len(names), include=names).fit_transform(X, y)

    assert kept("size", "count").dtype == float
    assert kept("noise", "big")[:, 1].tolist() == X["big"].tolist()
    assert kept("colour", "day", "flag")[0].tolist() == X.loc[0, ["colour", "day", "flag"]].tolist()


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_matrix, sparse.csc_array])
def test_inverse_transform(numbers, store):
    X, y = numbers
    X[0] = np.nan
    selector = CMISelector(2).fit(store(X), y)
    restored = selector.inverse_transform(selector.transform(store(X)))
    restored = restored.toarray() if sparse.issparse(restored) else restored
    np.testing.assert_array_equal(restored, np.where(selector.support_, X, 0))
