"""The record of a search: the features taken, and the evidence for each."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from cmiselect._core.data.sample import Columns
from cmiselect._core.models.crossfit import CrossFit
from cmiselect._core.proposals.scores import Scores
from cmiselect._core.runtime.threads import Job


@dataclass(frozen=True)
class Pick:
    """What a feature adds to those before it. A feature is one or more columns."""

    feature: Columns
    gain: float
    se: float
    loss: float  # the held-out loss once it is in
    pvalue: float | Job[float]  # corrected for the candidates of its step
    runner_up: Columns | None = None
    partner: Columns | None = None


@dataclass(frozen=True)
class Path:
    """A search so far. It is all that is needed to go on, and each step makes a new one."""

    fit: CrossFit
    picks: tuple[Pick, ...] = ()
    since_refit: float = 0.0  # the gain of the updates since the cross-fit was last made afresh
    stalled: bool = False  # whether a wider look found nothing, and no finalist stood out since
    note: str = ""
    last_nats: Mapping[Columns, float] = field(default_factory=dict)  # of finalists that lost
    scores: Scores | None = None  # of the columns that are left, if they have been screened
    stale: Scores | None = None  # the last screen, if the picks since gained only luck

    @property
    def features(self) -> list[Columns]:
        return [pick.feature for pick in self.picks]

    @property
    def tests(self) -> list[Job[float]]:
        """The tests whose p-values have not been filled in."""
        return [pick.pvalue for pick in self.picks if isinstance(pick.pvalue, Job)]

    @property
    def total_gain(self) -> float:
        return sum(pick.gain for pick in self.picks)
