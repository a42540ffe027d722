"""A credit scorecard: bins with special values, points, a check for drift, and SQL to ship.

Needs pandas.
"""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

from cmiselect import InfoGainSplitter

POINTS_TO_DOUBLE_THE_ODDS = 20
NO_BUREAU_RECORD, NEVER_LATE = -9, -7
rng = np.random.default_rng(0)


def applicants(n, usual_utilisation):
    """Simulate loans. The bureau writes codes where it has no number of months."""
    utilisation = rng.beta(4 * usual_utilisation, 4 * (1 - usual_utilisation), n).round(2)
    code = rng.choice([0, NO_BUREAU_RECORD, NEVER_LATE], n, p=[0.6, 0.08, 0.32])
    months = np.where(code == 0, rng.integers(60, size=n), code)
    income = rng.lognormal(10.5, 0.5, n).round(-2)
    housing = rng.choice(["own", "mortgage", "rent", "with parents"], n)
    risk = (
        2.5 * utilisation
        + np.select([code == NO_BUREAU_RECORD, code == NEVER_LATE], [0.8, -1.3], 1 - months / 30)
        - 0.8 * (np.log(income) - 10.5)
        + 0.5 * np.isin(housing, ["rent", "with parents"])
    )
    X = pd.DataFrame(
        {
            "utilisation": utilisation,
            "months since late": months,
            "income": np.where(rng.random(n) < 0.05, np.nan, income),
            "housing": housing,
        }
    )
    return X, np.where(risk + rng.logistic(size=n) > 3.3, "bad", "good")


X, y = applicants(10_000, usual_utilisation=0.35)
X_later, y_later = applicants(4_000, usual_utilisation=0.5)

splitter = InfoGainSplitter(
    encode="woe",
    pos_label="bad",
    max_bins=5,
    min_samples_leaf=0.05,
    special_values={"months since late": [NO_BUREAU_RECORD, NEVER_LATE]},
    monotonic={"utilisation": 1, "months since late": -1, "income": -1},
)
model = LogisticRegression()
card = make_pipeline(splitter, model).fit(X, y)

# The model gives the odds of "good", its second class, so more points mean less risk.
for name, coefficient in zip(X, model.coef_[0], strict=True):
    table = pd.DataFrame(splitter.binning_table(name))
    table["points"] = (coefficient * table["woe"] * POINTS_TO_DOUBLE_THE_ODDS / np.log(2)).round()
    print(f"{name}\n{table[['bin', 'count', 'share_bad', 'woe', 'points']].round(2)}\n")
print(f"Held-out AUC: {roc_auc_score(y_later, card.decision_function(X_later)):.3f}")

later = pd.DataFrame(splitter.summary(X_later, y_later))
print(f"\nA year later\n{later.round(3)}")
print(
    f"Drifted, with a stability index above 0.25: {later['feature'][later['psi'] > 0.25].tolist()}"
)

with closing(sqlite3.connect(":memory:")) as database:
    X_later.to_sql("applicants", database)
    shipped = pd.read_sql(splitter.to_sql("applicants"), database)
print(f"\nThe SQL equals transform: {np.allclose(shipped, splitter.transform(X_later))}")
