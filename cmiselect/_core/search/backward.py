"""The backward pass: drop the features that later ones made redundant."""

from dataclasses import replace

import numpy as np

from cmiselect._core.evidence import Evidence, Question
from cmiselect._core.problem import Columns
from cmiselect._core.search.path import Step, flatten


def prune(
    evidence: Evidence, steps: tuple[Step, ...], n_fixed: int, n_features: int, alpha: float
) -> tuple[Step, ...]:
    """Test each feature given the others, and drop those that fail, worst first.

    A failure is tested again after each drop, since two features can hide each other. The first
    ``n_fixed`` features stay. The level allows for the few redundant features that
    can be among the picks; each already passed a test corrected for all the candidates.
    """
    kept = [feature for step in steps for feature in step.features]
    level = alpha / max(np.sqrt(n_features), 2 * (len(kept) - n_fixed))

    def without(feature: Columns) -> Question:
        return Question(flatten(other for other in kept if other != feature), feature)

    tested = kept[n_fixed:]
    pvalues = evidence.pvalues([without(feature) for feature in tested], enough=level)
    failures = [(p, feature) for p, feature in zip(pvalues, tested, strict=True) if p > level]
    for _, feature in sorted(failures, reverse=True):
        if evidence.pvalues([without(feature)], enough=level)[0] > level:
            kept.remove(feature)
    remains = (replace(s, features=tuple(f for f in s.features if f in kept)) for s in steps)
    return tuple(step for step in remains if step.features)
