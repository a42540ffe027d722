"""What each feature adds to a cross-fit: all are screened, and some are tested and cross-fitted."""

from typing import NamedTuple

import numpy as np
from scipy.stats import false_discovery_control

from cmiselect._core.data.matrix import Array
from cmiselect._core.data.sample import Columns
from cmiselect._core.independence.pvalue import pvalue
from cmiselect._core.models.crossfit import CrossFit
from cmiselect._core.proposals.scores import screen, screen_pvalues
from cmiselect._core.search.forward import Forward

# A feature gets a closer look if the screen gives it a q-value below this.
CLOSER_LOOK = 0.3
# Of those, the weakest `MAX_TESTS` are tested, and the strongest `MAX_FITS` are cross-fitted.
MAX_TESTS, MAX_FITS = 200, 60


class Evidence(NamedTuple):
    """For each feature; a gain of zero and a p-value of one if it can add nothing."""

    gain: Array
    se: Array  # infinite if the gain is the screen's
    pvalue: Array


def evidence(forward: Forward, fit: CrossFit, wanted: list[Columns]) -> Evidence:
    """What every feature adds to a cross-fit. The ``wanted`` ones are sure of a closer look."""
    problem, features, survey = forward.problem, forward.features, forward.survey
    unspent = survey.unspent(fit.columns)
    scores = features.total(
        np.where(unspent, screen(problem, survey.blocks, fit).with_products, -np.inf)
    )
    gains = np.maximum(scores, 0) / (2 * problem.effective_rows)
    pvalues = np.ones(len(scores))
    np.minimum.at(
        pvalues, features.owner, np.where(unspent, screen_pvalues(problem, survey.blocks, fit), 1)
    )
    pvalues = np.minimum(pvalues * np.bincount(features.owner), 1)  # a group is its best column

    sure = np.isin(np.arange(len(scores)), features.owner[[feature[0] for feature in wanted]])
    sure[features.owner[survey.reference.needs_trees]] = True
    # The screen looks at a series in only one of the test's views.
    sure |= len(problem.sample.dependence.views) > 1 and len(sure) <= MAX_TESTS
    close = (sure | (false_discovery_control(pvalues) < CLOSER_LOOK)) & np.isfinite(scores)
    order = np.lexsort((-scores, ~sure))
    order, n_sure = order[close[order]], np.sum(sure & close)
    tested = np.union1d(order[:n_sure], order[-MAX_TESTS:])
    pvalues[tested] = forward.map(
        pvalue, [(fit.scores_only(), features.members[i]) for i in tested]
    )
    fitted = order[: max(MAX_FITS, n_sure)]
    errors = np.full(len(gains), np.inf)
    found = forward.gains(fit, [features.members[i] for i in fitted])
    gains[fitted], errors[fitted] = np.reshape(found, (-1, 2)).T
    return Evidence(gains, errors, pvalues)
