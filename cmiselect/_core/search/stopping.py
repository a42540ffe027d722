"""The three rules that end a search: at a depth, when proof runs out, and when nothing is left."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import stdtr

from cmiselect._core.data.features import flatten
from cmiselect._core.data.sample import Columns
from cmiselect._core.independence.joint import can_reject, joint_pvalue
from cmiselect._core.search.backward import prune
from cmiselect._core.search.forward import TIED_NATS
from cmiselect._core.search.judges import JOINT_SHARE, AlwaysOn, Proof
from cmiselect._core.search.path import Path
from cmiselect._core.search.walk import Walk

# Past the proved features, the depth grows by this factor between two looks at what is left.
GROWTH = 1.3
# A search that cannot match the reference model ends after this many picks that gain only luck.
PATIENCE = 25
# Once it has gone past the proved features, the joint test keeps it going at a lenient level.
LENIENT_LEVEL = 0.1
# The share of the total gain that the picks between two looks must add.
MIN_PROGRESS = 0.003
# The gain of a pick is flattered by about this share of the expected maximum under the null.
OPTIMISM = 0.55
# A lead over the reference model that needs no test: as a share of the gain, and in nats in all.
FAR_AHEAD, FAR_AHEAD_NATS = 0.06, 20
# A shortfall that needs no test, as a share of the gain or of the entropy that is left.
FAR_BEHIND = 0.12
# The nats in all that the reference model pays for each of a few useless columns.
COLUMN_COST = 1 / 8


class Stop(NamedTuple):
    """Where a search ended, and why."""

    path: Path
    reason: str
    dropped: tuple[Columns, ...] = ()  # by the backward pass
    depth: int | None = None  # how many of the path's picks count, if not all
    by_tol: bool = False  # whether the next feature would have gained too little


class Rule(Protocol):
    def run(self, walk: Walk) -> Stop:
        """Search until the rule is met."""


@dataclass(frozen=True)
class FixedDepth:
    """Take so many features. The first picks are the same at any depth."""

    depth: int

    def run(self, walk: Walk) -> Stop:
        path, reason = walk.furthest("depth", self.depth), f"Reached the depth of {self.depth}."
        while len(path.picks) < self.depth:
            path = walk.step("depth", path, AlwaysOn(walk.forward))
        if len(path.picks) > self.depth:
            reason += " The last feature entered as one of a pair, and needs its partner."
        return Stop(path, reason, depth=self.depth)


@dataclass(frozen=True)
class Significant:
    """Take features while the test proves them, then drop those that the others make redundant."""

    alpha: float
    tol: float

    def run(self, walk: Walk) -> Stop:
        path, judge = walk.start(), Proof(walk.forward, self.alpha)
        reason, by_tol = f"No other feature passed the test at alpha={self.alpha:g}.", False
        while len((longer := walk.step("proof", path, judge)).picks) > len(path.picks):
            if self.tol and longer.total_gain - path.total_gain < self.tol:
                reason, by_tol = self.too_little, True
                break
            path = longer
        else:
            path = longer
        path, dropped = walk.saved.get("backward", partial(self._backward, walk, path))
        return Stop(path, reason, dropped, by_tol=by_tol)

    @property
    def too_little(self) -> str:
        return f"The next feature would gain less than tol={self.tol:g} nats."

    def _backward(self, walk: Walk, path: Path) -> tuple[Path, tuple[Columns, ...]]:
        """The path without redundant features, and those features.

        The level need only allow for the few redundant picks, not for all the candidates.
        """
        forward = walk.forward
        factor = max(math.sqrt(len(forward.features.members)), 2 * len(path.picks))
        kept = prune(forward, path, self.alpha / factor)
        if dropped := tuple(feature for feature in path.features if feature not in kept):
            rivals = {pick.feature: pick.runner_up for pick in path.picks}
            path = replace(forward.follow(list(kept)), note=path.note)
            path = replace(
                path, picks=tuple(replace(p, runner_up=rivals[p.feature]) for p in path.picks)
            )
        picks = tuple(replace(p, pvalue=min(kept[p.feature] * factor, 1.0)) for p in path.picks)
        return replace(path, picks=picks), dropped


@dataclass(frozen=True)
class Sufficient(Significant):
    """Take the proved features and, if the rest hold more, go on until the loss matches theirs.

    The held-out loss of the picks is optimistic, as they were chosen on the same rows. It is made
    honest by a charge for each unproved pick, as in the risk inflation criterion (Foster and George
    1994).
    """

    def run(self, walk: Walk) -> Stop:
        proved = super().run(walk)
        if proved.by_tol:
            return proved
        path = proved.path
        if not self._rest_matters(walk, path):
            return proved._replace(reason=f"{proved.reason} Nor did the rest together.")
        path, reason = self._extend(walk, replace(path, stalled=True))
        count = len(proved.path.picks)
        if len(path.picks) > count:
            reason = (
                f"The test proved {count} feature(s), and the rest together held more. {reason}"
            )
        else:
            reason = f"{proved.reason} {reason}"
        return proved._replace(path=path, reason=reason)

    def _rest_matters(self, walk: Walk, path: Path) -> bool:
        """The joint test decides, unless the picks are far ahead of the reference or far behind.

        The test has little power with few rows, above all once the picks have soaked up some luck,
        and none with few clusters, for a trend or for the level of a series. So the reference
        model's loss counts too, except within small strata, which any column helps it to learn.
        """
        problem, level = walk.forward.problem, self.alpha * JOINT_SHARE
        sample, reference = problem.sample, walk.forward.survey.reference.fit
        gain, n_rows = problem.gain(path.fit, reference), sample.folds.n_scored
        if len(path.picks) == len(walk.forward.include):
            # Each row trains the models that score the others, which doubles a likelihood ratio.
            far_behind = gain.value > max(-2 * math.log(level) / n_rows, 2 * gain.se)
        else:
            shortfall, gained = walk.shortfall(path), path.total_gain
            behind = shortfall + self._allowance(walk, path)
            if -behind > max(FAR_AHEAD * gained, FAR_AHEAD_NATS / n_rows):
                return False
            entropy = sum(label.entropy(sample.folds.weight) for label, _ in problem.outputs)
            bar = FAR_BEHIND * min(gained, max(entropy - gained, 0))
            # The allowance is due only if the other columns hold some signal for it to pay for.
            far_behind = behind > bar and (
                shortfall > bar or self._rest_adds(walk, path, LENIENT_LEVEL, alone=True)
            )
        if not can_reject(sample.dependence, level) and gain.se:
            far_behind = far_behind or stdtr(gain.df, -gain.value / gain.se) <= level
        if sample.dependence.may_be_spurious(gain.value, gain.se, problem.residuals(reference)):
            far_behind = False
        strata = any(sample.is_small_strata(j) for j in path.fit.columns)
        return (far_behind and not strata) or self._rest_adds(walk, path, level)

    def _extend(self, walk: Walk, path: Path) -> tuple[Path, str]:
        """Go on until the honest loss matches or stops falling, and the rest adds nothing."""
        forward, n_proved = walk.forward, len(path.picks)
        sample, judge = forward.problem.sample, AlwaysOn(forward)
        charge = OPTIMISM * math.log(len(forward.features.members)) / sample.folds.n_scored
        matched = "The kept features match the held-out loss of a model on all columns."
        least, since = self._behind(walk, path), n_proved
        while True:
            before = path
            while len(path.picks) < max(GROWTH * len(before.picks), len(before.picks) + 2):
                if not forward.shortlist(path).count:
                    return path, "No feature was left that could add anything."
                longer = walk.step("rest", path, judge)
                if self.tol and longer.total_gain - path.total_gain < self.tol:
                    return path, self.too_little
                path = longer
            depth = len(path.picks)
            behind = self._behind(walk, path) + charge * (depth - n_proved)
            little = path.total_gain - before.total_gain < MIN_PROGRESS * path.total_gain
            if little and least <= 0:
                return before, matched
            if behind < least:
                least, since = behind, depth
            done = least <= 0 or depth - since >= PATIENCE
            spent = little or 2 * depth > sample.n_rows
            if done and (spent or not self._rest_adds(walk, path, LENIENT_LEVEL)):
                return path, matched if least <= 0 else "Further features gained no more than luck."

    def _rest_adds(self, walk: Walk, path: Path, level: float, alone: bool = False) -> bool:
        """Whether the joint test finds that the columns that are left add anything.

        ``alone`` asks whether they say anything given only the features that are always kept.
        """
        forward, allowed = walk.forward, walk.forward.shortlist(path).allowed
        given = forward.problem.refit(flatten(forward.include)) if alone else path.fit
        arguments = (forward.problem, forward.survey.blocks, given, allowed, level)
        return bool(allowed.any()) and joint_pvalue(*arguments) <= level

    def _behind(self, walk: Walk, path: Path) -> float:
        return walk.shortfall(path) + self._allowance(walk, path)

    def _allowance(self, walk: Walk, path: Path) -> float:
        """The nats per row that the reference model pays for the columns that are left.

        Among very many, it pays the expected maximum under the null. Among a few it pays next to
        nothing, and must win by more than the noise of a cross-fit.
        """
        count = walk.forward.shortlist(path).count
        allowance = min(np.log(max(count, 1)), COLUMN_COST * count - 2 * TIED_NATS)
        return allowance / walk.forward.problem.sample.folds.n_scored
