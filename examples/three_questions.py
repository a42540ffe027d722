"""Three questions that conditional mutual information answers."""

from itertools import combinations

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from cmiselect import conditional_mutual_info

rng, n = np.random.default_rng(0), 4000


def report(label, result):
    print(f"  {label:32} {result.value:7.4f} +- {result.se:.4f} nats, p = {result.pvalue:.1g}")


print("Does a score for default say anything about another target, given default?")
risk = rng.normal(size=n)
score, default = risk + 0.5 * rng.normal(size=n), risk + rng.logistic(size=n) > 1
sued = rng.random(n) < np.where(default, 0.5, 0.02)
late = risk + rng.logistic(size=n) > 0
report("being sued, which follows it", conditional_mutual_info(score, sued, given=default))
report("paying late, which shares a cause", conditional_mutual_info(score, late, given=default))

print("Is a second model worth adding to a linear one? All are scored on new rows.")
X = rng.normal(size=(2 * n, 4))
y = X.sum(axis=1) + X[:, 0] * X[:, 1] + rng.logistic(size=2 * n) > 0
first, *others = (
    model.fit(X[n:], y[n:]).predict_proba(X[:n])[:, 1]
    for model in (LogisticRegression(), LinearDiscriminantAnalysis(), KNeighborsClassifier(50))
)
for name, second in zip(("another linear model", "nearest neighbours"), others, strict=True):
    report(name, conditional_mutual_info(second, y[:n], given=first))

print("How much do the interaction terms of each order add to those below?")
lower = np.empty((2 * n, 0))
for order in (1, 2, 3):
    terms = np.column_stack([X[:, c].prod(axis=1) for c in combinations(range(4), order)])
    report(f"order {order}", conditional_mutual_info(terms, y, given=lower, estimator="linear"))
    lower = np.hstack([lower, terms])
