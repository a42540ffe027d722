"""The backward pass: drop the features that later ones made redundant."""

from dataclasses import replace

import numpy as np

from cmiselect._core.data.problem import Columns
from cmiselect._core.evidence import Evidence
from cmiselect._core.search.path import Rules, Step, flatten
from cmiselect._core.tasks import Question


def prune(evidence: Evidence, steps: tuple[Step, ...], rules: Rules) -> tuple[Step, ...]:
    """Test each feature given the others, and drop those that fail, worst first.

    A failure is tested again after each drop, since two features can hide each other. The level
    need only allow for the few redundant features among the picks, not for all candidates.
    """
    kept = [feature for step in steps for feature in step.features]
    tested = kept[len(rules.include) :]
    level = rules.alpha / max(np.sqrt(len(rules.features)), 2 * len(tested))

    def without(feature: Columns) -> Question:
        return Question(flatten(other for other in kept if other != feature), feature)

    pvalues = evidence.pvalues([without(feature) for feature in tested], enough=level)
    failures = [(p, feature) for p, feature in zip(pvalues, tested, strict=True) if p > level]
    for _, feature in sorted(failures, reverse=True):
        if evidence.pvalues([without(feature)], enough=level)[0] > level:
            kept.remove(feature)
    remains = (replace(s, features=tuple(f for f in s.features if f in kept)) for s in steps)
    return tuple(step for step in remains if step.features)
