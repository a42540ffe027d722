import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

from cmiselect._core.models import ridge
from cmiselect._core.models.stack import prior_margins
from tests.core.problems import problem_of


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_ridge_equals_scikit_learn(rng, classes, monkeypatch):
    monkeypatch.setattr(ridge, "TOLERANCE", 1e-5)
    monkeypatch.setattr(ridge, "PROGRESS", 0)
    X, weight = rng.normal(size=(400, 4)), rng.random(400) + 0.5
    y = X @ [1, -1, 0.5, 0] + rng.normal(size=400)
    problem = problem_of(
        X, np.digitize(y, [0, 1][: classes - 1]) if classes else y, classes, weight
    )
    label, folds = problem.outputs[0].label, problem.sample.folds
    terms = np.vstack([np.ones(400), X.T]).astype(np.float32)
    penalty = np.array([[[1e-6, 1, 1, 1, 1]], [[1e-6, 1, 1, np.inf, np.inf]]])
    found = ridge.fit_ridge(terms, penalty, label, folds.train_weight, prior_margins(label, folds))
    model, y = (LogisticRegression(tol=1e-8), label.y) if classes else (Ridge(), label.target[0])
    for coefs, used in zip(found.coef, (4, 2), strict=True):
        for coef, own in zip(coefs, folds.train_weight, strict=True):
            model.fit(X[:, :used], y, own)
            np.testing.assert_allclose(coef[:, 1 : used + 1], np.atleast_2d(model.coef_), atol=5e-3)
            assert not coef[:, used + 1 :].any()
