"""Record the columns that an estimator is fitted on, and check those of later tables.

scikit-learn's ``validate_data`` takes no lazy frame, and loses names that are NumPy strings. The
messages keep its wording, on which its estimator checks and users' warning filters rely.
"""

import warnings
from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np

from cmiselect._input.container import as_container

# A message lists this many of the names that differ.
SHOWN_NAMES = 5


def check_columns(estimator: Any, X: Any, *, reset: bool) -> None:
    """Set ``n_features_in_`` and ``feature_names_in_`` from a table, or check it against them."""
    data = as_container(X)
    labels = data.columns if isinstance(data, nw.DataFrame) else range(data.shape[1])
    check_labels(estimator, labels, reset=reset)


def check_labels(estimator: Any, labels: Sequence[Any], *, reset: bool) -> None:
    """As `check_columns`, from the labels of the columns. They are names if all are strings."""
    is_text = {isinstance(label, str) for label in labels}
    if len(is_text) > 1:
        raise TypeError(
            "Feature names are only supported if all input features have string names. Convert "
            "them, as with X.columns = X.columns.astype(str)."
        )
    named, owner = True in is_text, type(estimator).__name__
    if reset:
        estimator.n_features_in_ = len(labels)
        vars(estimator).pop("feature_names_in_", None)
        if named:
            estimator.feature_names_in_ = np.array(labels, dtype=object)
        return
    fitted = list(getattr(estimator, "feature_names_in_", []))
    if named and fitted and list(labels) != fitted:
        raise ValueError(_mismatch(labels, fitted))
    if named != bool(fitted):
        has, had = ("has", "without") if named else ("does not have valid", "with")
        message = f"X {has} feature names, but {owner} was fitted {had} feature names"
        warnings.warn(message, stacklevel=3)
    if len(labels) != estimator.n_features_in_:
        raise ValueError(
            f"X has {len(labels)} features, but {owner} is expecting "
            f"{estimator.n_features_in_} features as input."
        )


def _mismatch(names: Sequence[str], fitted: Sequence[str]) -> str:
    differences = {
        "unseen at fit time": sorted(set(names) - set(fitted)),
        "seen at fit time, yet now missing": sorted(set(fitted) - set(names)),
    }
    lines = []
    for kind, found in differences.items():
        if found:
            shown = found[:SHOWN_NAMES] + ["..."] * (len(found) > SHOWN_NAMES)
            lines += [f"Feature names {kind}:", *(f"- {name}" for name in shown)]
    lines = lines or ["Feature names must be in the same order as they were in fit."]
    return "\n".join(
        ["The feature names should match those that were passed during fit.", *lines, ""]
    )
