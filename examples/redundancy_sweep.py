"""As x2 grows more like x1, its AUC rises while what it adds to x1 falls.

The last column shows why cross-fitting matters: scored on its own training rows, the larger
model always seems to gain more than it does.
"""

import numpy as np
from scipy.special import entr, expit
from sklearn.metrics import log_loss
from xgboost import XGBClassifier

from cmiselect import conditional_mutual_info, marginal_auc

ROWS = 8000
rng = np.random.default_rng(0)
nodes, weights = np.polynomial.hermite_e.hermegauss(60)
weights /= weights.sum()


def chance(x1, x2):
    return expit(-0.3 + x1 + x2)


def truth(a):
    """H(y | x1) - H(y | x1, x2), by quadrature."""
    both = chance(nodes[:, None], a * nodes[:, None] + np.sqrt(1 - a**2) * nodes)
    one = both @ weights
    return weights @ (entr(one) + entr(1 - one) - (entr(both) + entr(1 - both)) @ weights)


def training_loss(X, y):
    model = XGBClassifier(max_depth=3, n_estimators=120, learning_rate=0.1).fit(X, y)
    return log_loss(y, model.predict_proba(X))


print("correlation  AUC of x2   truth  estimate      se  in-sample")
for a in np.linspace(0, 0.95, 7):
    x1, own = rng.normal(size=(2, ROWS))
    x2 = a * x1 + np.sqrt(1 - a**2) * own
    X, y = np.column_stack([x1, x2]), rng.random(ROWS) < chance(x1, x2)
    estimate = conditional_mutual_info(x2, y, given=x1)
    in_sample = training_loss(X[:, :1], y) - training_loss(X, y)
    print(
        f"{a:11.2f}  {marginal_auc(X, y)[1]:9.3f}  {truth(a):.4f}  {estimate.value:8.4f}  "
        f"{estimate.se:.4f}  {in_sample:9.4f}"
    )
