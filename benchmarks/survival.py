"""Picks for survival labels on SurvSet's larger tables."""

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from sksurv.linear_model import CoxnetSurvivalAnalysis
from sksurv.metrics import concordance_index_censored
from SurvSet.data import SurvLoader
from xgboost import XGBRegressor

from benchmarks import label_laws, peers
from benchmarks.report import show
from benchmarks.tables import MAX_TRAIN_ROWS, Split
from cmiselect import CMISelector

DEPTHS, MIN_ROWS, MIN_COLUMNS, SPLITS = (3, 5, 10), 900, 10, 3
FINAL = {"n_estimators": 150, "learning_rate": 0.05, "max_depth": 3, "min_child_weight": 5}


def _cox(X, y, **parameters):
    model = XGBRegressor(objective="survival:cox", base_score=1.0, **parameters)
    return model.fit(X, np.where(y["event"], 1, -1) * (y["time"] + 1e-3))


def _lasso_order(X, y):
    """The order in which columns enter the path of a Cox lasso."""
    used = (
        CoxnetSurvivalAnalysis(alpha_min_ratio=0.01).fit(StandardScaler().fit_transform(X), y).coef_
        != 0
    )
    return np.argsort(np.where(used.any(axis=1), used.argmax(axis=1), used.shape[1]), kind="stable")


def _concordances(frame, seed):
    X = frame.filter(regex="^(num|fac)_")
    X = X.astype({name: "category" for name in X if name.startswith("fac_")})
    y = label_laws.survival(frame["event"].to_numpy() == 1, frame["time"].to_numpy(float))
    size = min(2 * len(y) // 3, MAX_TRAIN_ROWS)
    train, test = train_test_split(
        np.arange(len(y)), train_size=size, stratify=y["event"], random_state=seed
    )
    encoded = peers.encode(Split(X, 1.0 * y["event"], None, None, True), train)
    gain = _cox(encoded[train], y[train], importance_type="total_gain").feature_importances_
    rankings = {
        "XGBoost gain": np.argsort(-gain, kind="stable"),
        "Cox lasso": _lasso_order(encoded[train], y[train]),
        "cmiselect": CMISelector(max(DEPTHS)).fit(X.iloc[train], y[train]).selected_,
    }

    def concordance(columns):
        chosen, test_rows = encoded[:, np.sort(columns)], test[:3000]
        risk = _cox(chosen[train], y[train], **FINAL).predict(chosen[test_rows], output_margin=True)
        return (
            100 * concordance_index_censored(y["event"][test_rows], y["time"][test_rows], risk)[0]
        )

    return {name: np.mean([concordance(own[:k]) for k in DEPTHS]) for name, own in rankings.items()}


def survival(options):
    """Concordance at depths 3, 5 and 10, beside XGBoost's Cox gain and a Cox lasso."""
    loader, rows = SurvLoader(), {}
    wanted = f"not is_td and n >= {MIN_ROWS} and n_fac + n_num >= {MIN_COLUMNS}"
    for name in loader.df_ds.query(wanted)["ds"]:
        frame = loader.load_dataset(ds_name=name)["df"]
        rows[name] = pd.DataFrame([_concordances(frame, seed) for seed in range(SPLITS)]).mean()
    rows["mean"] = pd.DataFrame(rows).mean(axis=1)
    show("Concordance, points", rows, 1)
