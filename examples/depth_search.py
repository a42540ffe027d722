"""Search over the number of features. With ``memory``, all depths share one path per fold."""

import tempfile

from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from cmiselect import CMISelector

X, y = load_diabetes(return_X_y=True)

with tempfile.TemporaryDirectory() as folder:
    selector = CMISelector(estimator="linear", memory=folder)
    pipeline = Pipeline([("select", selector), ("model", Ridge(alpha=0.01))])
    search = GridSearchCV(pipeline, {"select__n_features_to_select": range(1, 11)}).fit(X, y)

for depth, score in enumerate(search.cv_results_["mean_test_score"], start=1):
    print(f"depth {depth:2d}: R2 {score:.3f}")
print("Best depth:", search.best_params_["select__n_features_to_select"])
