"""The default stopping rule: go on past the proved features until nothing is left to gain."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr

from cmiselect._core.data.features import flatten
from cmiselect._core.independence.joint import can_reject, joint_pvalue
from cmiselect._core.search.forward import TIED_NATS
from cmiselect._core.search.judges import DECISIVE_NATS, JOINT_SHARE, AlwaysOn
from cmiselect._core.search.path import Path
from cmiselect._core.search.stopping import Significant, Stop
from cmiselect._core.search.walk import Walk

# Past the proved features, the depth grows by this factor between two looks at what is left.
GROWTH = 1.3
# A search that cannot match the reference model ends after this many picks that gain only luck.
PATIENCE = 25
# Once it has gone past the proved features, the joint test keeps it going at a lenient level.
LENIENT_LEVEL = 0.1
# The share of the total gain that the picks between two looks must add.
MIN_PROGRESS = 0.003
# A shortfall of this share of the gain is not worth any picks that gain only luck.
NEGLIGIBLE = 0.01
# The gain of a pick is flattered by about this share of the expected maximum under the null.
OPTIMISM = 0.55
# A lead over the reference model that needs no test: as a share of the gain, and in nats in all.
FAR_AHEAD, FAR_AHEAD_NATS = 0.06, 20
# A shortfall that needs no test, as a share of the gain or of the entropy that is left.
FAR_BEHIND = 0.12
# The nats in all that the reference model pays for each of a few useless columns.
COLUMN_COST = 1 / 8

MATCHED = "The kept features match the held-out loss of a model on all columns."
ONLY_LUCK = "Further features gained no more than luck."
NONE_LEFT = "No feature was left that could add anything."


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
            left = sum(label.entropy(sample.folds.weight) for label, _ in problem.outputs) - gained
            far_ahead = -behind > max(FAR_AHEAD * gained, FAR_AHEAD_NATS / n_rows)
            if far_ahead or left < NEGLIGIBLE * gained:
                return False
            bar = FAR_BEHIND * min(gained, left)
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
        sample = forward.problem.sample
        luck = math.log(len(forward.features.members)) / sample.folds.n_scored
        least, best = self._behind(walk, path), path
        while forward.shortlist(before := path).count:
            path, by_tol = self._grow(walk, path, 2 * luck + DECISIVE_NATS / sample.folds.n_scored)
            if by_tol:
                return path, self.too_little
            depth, gained = len(path.picks), path.total_gain - before.total_gain
            little = gained < MIN_PROGRESS * path.total_gain
            if little and least <= 0:
                return before, MATCHED
            lucky = gained < luck * (depth - len(before.picks))
            near = before is best and least < FAR_BEHIND * best.total_gain
            if lucky and near and not self._luck_may_help(walk, best):
                return best, ONLY_LUCK
            behind = self._behind(walk, path) + OPTIMISM * luck * (depth - n_proved)
            if behind < least:
                least, best = behind, path
            done = least <= 0 or depth - len(best.picks) >= PATIENCE
            spent = little or 2 * depth > sample.n_rows
            if done and (spent or not self._rest_adds(walk, path, LENIENT_LEVEL)):
                break
        short = least > NEGLIGIBLE * best.total_gain
        if not (least <= 0 or path is best or self._luck_may_help(walk, best, short)):
            path = best
        if not forward.shortlist(path).count:
            return path, NONE_LEFT
        return path, MATCHED if least <= 0 else ONLY_LUCK

    def _grow(self, walk: Walk, path: Path, strong: float) -> tuple[Path, bool]:
        """Take the steps up to the next look, which a ``strong`` gain brings at once.

        The flag says that a step fell short of ``tol``, which ends the search.
        """
        depth = max(GROWTH * len(path.picks), len(path.picks) + 2)
        while len(path.picks) < depth and walk.forward.shortlist(path).count:
            longer = walk.step("rest", path, AlwaysOn(walk.forward))
            gain = longer.total_gain - path.total_gain
            if self.tol and gain < self.tol:
                return path, True
            path = longer
            if gain > strong:
                break
        return path, False

    def _luck_may_help(self, walk: Walk, path: Path, short: bool = True) -> bool:
        """Whether picks that gain no more than luck are worth keeping.

        They are if the columns that are left add something together. On a small table they also
        confirm the picks, if those fall ``short`` and the others say something on their own.
        """
        return self._rest_adds(walk, path, self.alpha) or (
            short and self._rest_adds(walk, path, self.alpha, alone=True)
        )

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
