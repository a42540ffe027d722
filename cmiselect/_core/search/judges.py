"""The judges of a step: one that always goes on, and one that asks for proof. They own alpha."""

from dataclasses import dataclass, replace

import numpy as np

from cmiselect._core.data.features import flatten
from cmiselect._core.independence.pvalue import pvalue
from cmiselect._core.proposals.shortlist import Proposal, Shortlist
from cmiselect._core.search.forward import TIED_NATS, Forward, Trial
from cmiselect._core.search.path import Path

# The shares of alpha that go to single features, to pairs, and to the rest together. What is
# left covers the comparison with the reference model.
SINGLE_SHARE, PAIR_SHARE, JOINT_SHARE = 0.5, 0.1, 0.3
# A gain that beats the expected maximum under the null by this many nats spares the wider look.
DECISIVE_NATS = 6.0


def correction(rivals: float, n_features: int = 1) -> float:
    """Bonferroni's factor, which puts a p-value on the scale of alpha."""
    return max(rivals / (SINGLE_SHARE if n_features == 1 else PAIR_SHARE), 1)


@dataclass(frozen=True)
class AlwaysOn:
    """Takes a feature at every step. Where no gain beats luck, the reference model chooses."""

    forward: Forward

    def admit(self, path: Path, trials: list[Trial]) -> Path | None:
        return next(
            (self._add(path, t) for t in trials if self._above_luck(t) > DECISIVE_NATS), None
        )

    def runners_up(self, path: Path, shortlist: Shortlist, tried: list[Trial]) -> list[Proposal]:
        return []

    def last_resort(self, path: Path, shortlist: Shortlist, tried: list[Trial]) -> Path:
        forward = self.forward
        tried = [trial for trial in tried if len(trial.features) == 1]
        if not shortlist.count:  # only copies and constants are left, and come in that order
            varies = np.bincount(forward.features.owner, forward.survey.varies) > 0
            left = (forward.features.members[i] for i in np.argsort(~varies, kind="stable"))
            taken = set(path.features)
            tried = forward.trials(path, [(next(f for f in left if f not in taken),)])
        elif not forward.exhaustive:
            if not (likely := [trial for trial in tried if self._above_luck(trial) > 0]):
                return replace(self._break_tie(path, shortlist, tried), stalled=True)
            tried = likely
        return replace(self._add(path, tried[0]), stalled=True)

    def _break_tie(self, path: Path, shortlist: Shortlist, tried: list[Trial]) -> Path:
        """A choice that neither the screen nor the cross-fit supports gets a p-value of one."""
        forward, choice = self.forward, shortlist.tie_break()
        tried = [trial for trial in tried if trial.features == choice]
        trial = (tried or forward.trials(path, [choice], shortlist))[0]
        useless = shortlist.is_hopeless(choice) and forward.nats(trial) < TIED_NATS
        longer = self._add(path, trial, 1.0 if useless else None)
        return longer if self._above_luck(trial) > 0 else replace(longer, stale=shortlist.scores)

    def _above_luck(self, trial: Trial) -> float:
        return self.forward.nats(trial) - np.log(max(trial.rivals, 1))

    def _add(self, path: Path, trial: Trial, known: float | None = None) -> Path:
        return self.forward.add(path, trial, correction(trial.rivals, len(trial.features)), known)


@dataclass(frozen=True)
class Proof:
    """Takes a feature only if it passes the test, corrected for its rivals."""

    forward: Forward
    alpha: float

    def admit(self, path: Path, trials: list[Trial]) -> Path | None:
        for trial in trials:
            factor = correction(trial.rivals, len(trial.features))
            new, level = flatten(trial.features), self.alpha / factor
            found = pvalue(self.forward.problem, path.fit, new, level, trial.gain.value)
            if found * factor <= self.alpha:
                return self.forward.add(path, trial, factor, found)
        return None

    def runners_up(self, path: Path, shortlist: Shortlist, tried: list[Trial]) -> list[Proposal]:
        """The test needs no cross-fit, so only those that pass it get one."""
        done = [trial.features for trial in tried]
        others = [proposal for proposal in shortlist.runners_up() if proposal not in done]
        fit, level = path.fit.scores_only(), self.alpha / correction(shortlist.count)
        found = self.forward.map(pvalue, [(fit, flatten(proposal), level) for proposal in others])
        return [proposal for proposal, own in zip(others, found, strict=True) if own <= level]

    def last_resort(self, path: Path, shortlist: Shortlist, tried: list[Trial]) -> Path:
        """Add the components of a proxy, if they pass together.

        Each proxy has one set, which is found without the label. The backward pass decides which
        of them stay.
        """
        forward, fit = self.forward, path.fit.scores_only()
        proxies = flatten(path.features[len(forward.include) :])
        found = shortlist.components(proxies) if proxies and shortlist.count else []
        factor = correction(len(proxies), 2)
        pvalues = forward.map(pvalue, [(fit, flatten(own), self.alpha / factor) for own in found])
        for components, own in zip(found, pvalues, strict=True):
            if own * factor <= self.alpha:
                return forward.add(path, forward.trials(path, [components])[0], factor, own)
        return path
