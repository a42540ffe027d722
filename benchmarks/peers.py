"""Other selectors. Each takes encoded columns and returns positions, best first."""

import numpy as np
from boruta import BorutaPy
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.feature_selection import RFE, RFECV, SequentialFeatureSelector
from sklearn.preprocessing import TargetEncoder
from xgboost import XGBClassifier, XGBRegressor

from benchmarks.tables import Split
from cmiselect import marginal_auc


def encode(split: Split, train=slice(None)) -> np.ndarray:
    """Target-encode text and fill gaps with medians. The peers' times leave this out."""
    X = split.X.copy()
    text = [c for c in X if X[c].dtype.kind not in "fiub"]
    if text:
        encoder = TargetEncoder(target_type="continuous")
        X[text] = encoder.fit(X[text].iloc[train], split.y[train]).transform(X[text])
    return X.fillna(X.median()).fillna(0).to_numpy(float)


def booster(regression: bool, **params):
    """Default XGBoost."""
    return (XGBRegressor if regression else XGBClassifier)(**params)


def auc(X, y, regression, depth):
    return np.argsort(-marginal_auc(X, y), kind="stable")[:depth].tolist()


def xgboost_gain(X, y, regression, depth):
    gain = booster(regression, importance_type="total_gain").fit(X, y).feature_importances_
    return np.argsort(-gain, kind="stable")[:depth].tolist()


def rfe(X, y, regression, depth):
    model = booster(regression, importance_type="total_gain")
    fitted = RFE(model, n_features_to_select=min(depth, X.shape[1]), step=0.2).fit(X, y)
    order = np.argsort(-fitted.estimator_.feature_importances_, kind="stable")
    return fitted.get_support(indices=True)[order].tolist()


def sequential(X, y, regression, depth):
    selector = SequentialFeatureSelector(
        booster(regression, n_jobs=1),
        n_features_to_select=depth,
        scoring=_scoring(regression),
        n_jobs=-1,
    )
    return selector.fit(X, y).get_support(indices=True).tolist()


def rfecv(X, y, regression):
    model = booster(regression, importance_type="total_gain")
    selector = RFECV(model, step=0.1, scoring=_scoring(regression))
    return selector.fit(X, y).get_support(indices=True).tolist()


def boruta(X, y, regression):
    forest = (RandomForestRegressor if regression else RandomForestClassifier)(
        max_depth=5, n_jobs=-1
    )
    selector = BorutaPy(forest, n_estimators=100, max_iter=30, random_state=0)
    return np.flatnonzero(selector.fit(X, y).support_).tolist()


def _scoring(regression: bool) -> str:
    return "neg_mean_squared_error" if regression else "neg_log_loss"
