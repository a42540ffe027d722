"""Score a set of columns with a final model that no selector uses itself."""

import lightgbm
import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, r2_score
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.tables import Split

DEPTHS = (3, 5, 10, 15)


def ranking_points(split: Split, ranking: list[int], final: str) -> float:
    """Mean points of the first 3, 5, 10 and 15 columns."""
    return float(np.mean([points(split, ranking[:depth], final) for depth in DEPTHS]))


def points(split: Split, columns: list[int], final: str = "trees") -> float:
    """Per cent of the test label's entropy (or variance) that the final model explains."""
    if len(columns) == 0:
        return 0.0
    columns = sorted(columns)
    predict = _trees if final == "trees" else _linear
    predicted = predict(split.X.iloc[:, columns], split.X_test.iloc[:, columns], split)
    if split.regression:
        return 100 * r2_score(split.y_test, predicted)
    prior = np.bincount(split.y) / len(split.y)
    prior_loss = -np.log(prior[split.y_test]).mean()
    return 100 * (1 - log_loss(split.y_test, predicted, labels=range(len(prior))) / prior_loss)


def _trees(X: pd.DataFrame, X_test: pd.DataFrame, split: Split) -> np.ndarray:
    both = pd.concat([X, X_test])
    text = [j for j, dtype in enumerate(both.dtypes) if dtype.kind not in "fiub"]
    for j in text:
        both.isetitem(j, pd.factorize(both.iloc[:, j], sort=True)[0])
    train, test = np.split(both.to_numpy(float), [len(X)])
    classes = 0 if split.regression else split.y.max() + 1
    params = {
        "objective": {0: "regression", 2: "binary"}.get(classes, "multiclass"),
        "num_class": classes if classes > 2 else 1,
        "min_data_in_leaf": int(np.clip(len(X) // 15, 3, 20)),
        "num_threads": 1,
        "verbose": -1,
    }
    splitter = (KFold if split.regression else StratifiedKFold)(3, shuffle=True, random_state=0)
    predictions = []
    for fit, stop in splitter.split(train, split.y):
        data = lightgbm.Dataset(train[fit], split.y[fit], categorical_feature=text)
        model = lightgbm.train(
            params,
            data,
            num_boost_round=500,
            valid_sets=[data.create_valid(train[stop], split.y[stop])],
            callbacks=[lightgbm.early_stopping(20, verbose=False)],
        )
        predictions.append(model.predict(test, num_threads=1))
    return np.mean(predictions, axis=0)


def _linear(X: pd.DataFrame, X_test: pd.DataFrame, split: Split) -> np.ndarray:
    prepare = make_column_transformer(
        (
            make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler()),
            make_column_selector(dtype_include="number"),
        ),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    if split.regression:
        return make_pipeline(prepare, Ridge()).fit(X, split.y).predict(X_test)
    model = make_pipeline(prepare, LogisticRegression(max_iter=1000))
    return model.fit(X, split.y).predict_proba(X_test)
