"""Select features inside a pipeline, then look at the path and the held-out score."""

from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cmiselect import CMISelector

data = load_breast_cancer()
X, X_test, y, y_test = train_test_split(
    data.data, data.target, stratify=data.target, random_state=0
)

selector = CMISelector()
pipeline = make_pipeline(selector, StandardScaler(), LogisticRegression()).fit(X, y)

path = selector.path_
print(f"Kept {len(selector.selected_)} of {X.shape[1]} columns. {selector.stop_reason_}\n")
print(f"{'feature':24} gain, nats      se   p-value")
for j, gain, se, p in zip(
    selector.selected_, path["gain"], path["gain_se"], path["pvalue"], strict=True
):
    print(f"{data.feature_names[j]:24} {gain:10.4f} {se:7.4f} {p:9.1e}")
print(f"\nHeld-out accuracy: {pipeline.score(X_test, y_test):.3f}")
