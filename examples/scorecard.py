"""From the entropy of a label, through thresholds, to a weight-of-evidence scorecard.

Needs pandas.
"""

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from cmiselect import CMISelector, InfoGainSplitter, entropy, gain_curve

POINTS_TO_DOUBLE_THE_ODDS = 20

X, y = load_breast_cancer(return_X_y=True, as_frame=True)
X, X_test, y, y_test = train_test_split(X, y, stratify=y, random_state=0)

thresholds, gains = gain_curve(X["worst area"], y)
print(f"The label has {entropy(y):.3f} bits.")
print(f"Cutting worst area at {thresholds[gains.argmax()]:.1f} gains {gains.max():.3f} of them.")

splitter, model = InfoGainSplitter(encode="woe", monotonic=True), LogisticRegression()
card = make_pipeline(CMISelector(3), splitter, model).set_output(transform="pandas").fit(X, y)

for name, coefficient in zip(splitter.feature_names_in_, model.coef_[0], strict=True):
    table = pd.DataFrame(splitter.binning_table(name))
    table["points"] = (coefficient * table["woe"] * POINTS_TO_DOUBLE_THE_ODDS / np.log(2)).round()
    print(f"\n{name}\n{table[['bin', 'count', 'share_1', 'woe', 'points']].round(2)}")
print(f"\nHeld-out AUC: {roc_auc_score(y_test, card.decision_function(X_test)):.3f}")
