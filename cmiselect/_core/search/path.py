"""The rules of a search, and its record: the steps taken, and the evidence for each."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

from cmiselect._core.data.problem import Columns
from cmiselect._core.evidence import Evidence
from cmiselect._core.tasks import Question


@dataclass(frozen=True)
class Rules:
    """All that the steps of a search depend on, besides its problem and model."""

    features: list[Columns]
    include: list[Columns]
    exhaustive: bool
    stops: bool  # whether to stop when nothing passes the test, or to go on to any depth
    alpha: float
    tol: float


@dataclass(frozen=True)
class Step:
    """One feature, or a pair that enters together. A feature is one or more columns."""

    features: tuple[Columns, ...]
    correction: float = 1.0  # what its p-value is multiplied by, for the candidates looked at
    runner_up: Columns | None = None

    @property
    def columns(self) -> Columns:
        return flatten(self.features)


@dataclass(frozen=True)
class Row:
    """What a feature adds to those before it."""

    feature: Columns
    gain: float
    se: float
    pvalue: float
    runner_up: Columns | None
    partner: Columns | None


@dataclass(frozen=True)
class Path:
    """A search so far. It is all that is needed to go on, and each step makes a new one."""

    steps: tuple[Step, ...] = ()
    rows: tuple[Row, ...] = ()
    dry: bool = False  # whether a wider look found nothing, and no finalist was accepted since
    note: str = ""
    stop: str = ""

    @property
    def features(self) -> list[Columns]:
        return [feature for step in self.steps for feature in step.features]

    @property
    def columns(self) -> Columns:
        return flatten(self.features)


def describe(evidence: Evidence, given: Columns, steps: Iterable[Step]) -> tuple[Row, ...]:
    """The rows for steps that follow columns ``given``. A pair shares one p-value."""
    steps, joint, single = list(steps), [], []
    for step in steps:
        joint.append(Question(given, step.columns))
        for feature in step.features:
            single.append(Question(given, feature))
            given += feature
    evidence.expect(gains=single, pvalues=joint)
    gains = iter(evidence.gains(single))
    rows = []
    for step, pvalue in zip(steps, evidence.pvalues(joint), strict=True):
        for feature, other in zip(step.features, reversed(step.features), strict=True):
            gain, corrected = next(gains), min(pvalue * step.correction, 1.0)
            partner = None if other == feature else other
            rows.append(Row(feature, gain.value, gain.se, corrected, step.runner_up, partner))
    return tuple(rows)


def flatten(features: Iterable[Columns]) -> Columns:
    return tuple(chain.from_iterable(features))
