"""Greedy forward selection by cross-fitted gain. `Forward.step` is the algorithm."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, Protocol

import numpy as np

from cmiselect._core.data.features import Features, flatten
from cmiselect._core.data.sample import Columns
from cmiselect._core.independence.pvalue import pvalue
from cmiselect._core.models.crossfit import CrossFit, Gain, Problem
from cmiselect._core.proposals.shortlist import Proposal, Shortlist
from cmiselect._core.proposals.survey import Survey
from cmiselect._core.runtime.cluster import Map, mapper
from cmiselect._core.runtime.threads import Job, results
from cmiselect._core.search.path import Path, Pick

# Gains within this many nats over all rows are tied, as a cross-fit has about that much noise of
# its own. The shortlist's order then decides.
TIED_NATS = 2.0
# The cross-fit is made afresh once its updates hold this share of all that was gained.
REFIT_SHARE = 0.25
# The margins of this many cross-fits are held at once.
BATCH = 8


@dataclass(frozen=True)
class Trial:
    """A proposal, cross-fitted. It is the best of ``rivals`` like it."""

    features: Proposal
    rivals: float
    before: CrossFit
    after: CrossFit
    gain: Gain
    runner_up: Columns | None = None


class Judge(Protocol):
    """Decides whether a trial is good enough to be taken. See `judges`."""

    def admit(self, path: Path, trials: list[Trial]) -> Path | None:
        """The path with the first of the trials that is good enough, if any is."""

    def runners_up(self, path: Path, shortlist: Shortlist, tried: list[Trial]) -> list[Proposal]:
        """Other single features that are worth a cross-fit, once the finalists have failed."""

    def last_resort(self, path: Path, shortlist: Shortlist, tried: list[Trial]) -> Path:
        """The path when no proposal was admitted. If it has no new pick, the search is over."""


@dataclass(frozen=True, eq=False)
class Forward:
    """The steps of a search. ``surveyor`` is called only if a step must be computed."""

    problem: Problem
    features: Features
    include: list[Columns]
    exhaustive: bool
    surveyor: Callable[[], Survey]

    def step(self, path: Path, judge: Judge) -> Path:
        """Add the finalist with the largest gain. If it is not admitted, look wider."""
        if path.stale is not None:  # a new screen would show what the last one did
            return judge.last_resort(path, self.shortlist(replace(path, scores=path.stale)), [])
        shortlist = self.shortlist(path)
        tried = self.trials(path, self._finalists(path, shortlist), shortlist)
        losers = {flatten(trial.features): self.nats(trial) for trial in tried[1:]}
        path = replace(path, last_nats={**path.last_nats, **losers})
        if found := judge.admit(path, tried):
            return replace(found, stalled=False)
        if shortlist.count and not path.stalled:
            others = judge.runners_up(path, shortlist, tried)
            if found := judge.admit(path, self.trials(path, others, shortlist)):
                return found
            pairs, note = shortlist.pairs()
            path = replace(path, note=note or path.note)
            if found := judge.admit(path, self.trials(path, pairs, shortlist)):
                return found
        return judge.last_resort(path, shortlist, tried)

    def _finalists(self, path: Path, shortlist: Shortlist) -> list[Proposal]:
        if self.exhaustive or not shortlist.count:
            return shortlist.everyone
        # The first free step gives the best single feature, so a pair must wait for the second.
        first = len(path.picks) == len(self.include)
        pairs = [pair for pair in shortlist.collinear_pair() if len(pair) == 1 or not first]
        return list(dict.fromkeys(shortlist.finalists(path.last_nats) + pairs))

    def trials(
        self, path: Path, proposals: list[Proposal], shortlist: Shortlist | None = None
    ) -> list[Trial]:
        """Cross-fit proposals, and put the largest gain per feature first.

        Without a shortlist they had no rivals.
        """
        tied, best = 1e-6 if self.exhaustive else TIED_NATS, []
        for first in range(0, len(proposals), BATCH):
            batch = proposals[first : first + BATCH]
            fits = self.map(with_columns, [(path.fit, *self._how(flatten(p))) for p in batch])
            for proposal, (before, after) in zip(batch, fits, strict=True):
                rivals = math.comb(shortlist.count, min(len(proposal), 2)) if shortlist else 0
                best.append(
                    Trial(proposal, rivals, before, after, self.problem.gain(before, after))
                )
            nats = np.array([self.nats(trial) / len(trial.features) for trial in best])
            order = np.argsort(-np.minimum(nats, nats.max() - tied), kind="stable")
            best = [best[i] for i in order[:BATCH]]
        others = [trial.features for trial in best] + (shortlist.leaders() if shortlist else [])
        return [replace(trial, runner_up=_other(others, trial.features)) for trial in best]

    def add(self, path: Path, trial: Trial, correction: float, known: float | None = None) -> Path:
        """The path with a trial's features. Their p-value is multiplied by ``correction``."""
        problem, features = self.problem, trial.features
        last, since_refit = self._refreshed(path, trial)
        fits = [trial.before]
        for feature in features[:-1]:
            fits.append(with_columns(problem, fits[-1], *self._how(feature))[1])
        test = partial(
            self._pvalue, path.fit.scores_only(), flatten(features), correction, trial.gain.value
        )
        picks, corrected = path.picks, Job(test) if known is None else min(known * correction, 1.0)
        for i, (before, after) in enumerate(pairwise([*fits, last])):
            gain, loss = problem.gain(before, after), problem.mean_loss(after)
            partner = features[1 - i] if len(features) == 2 else None
            found = (gain.value, gain.se, loss, corrected, trial.runner_up, partner)
            picks += (Pick(features[i], *found),)
        return replace(
            path, fit=last, picks=picks, since_refit=since_refit, scores=None, stale=None
        )

    def _pvalue(self, before: CrossFit, new: Columns, correction: float, gain: float) -> float:
        return min(self.map(pvalue, [(before, new, 1 / correction, gain)])[0] * correction, 1.0)

    def _refreshed(self, path: Path, trial: Trial) -> tuple[CrossFit, float]:
        """A trial's cross-fit, or a refit if one is due and better; and the gain since a refit."""
        if self.exhaustive or not (self.problem.model.runs and trial.before.columns):
            return trial.after, 0.0
        since_refit = path.since_refit + trial.gain.value
        due = since_refit > REFIT_SHARE * (path.total_gain + trial.gain.value)
        if not due or self.nats(trial) < TIED_NATS + math.log(max(trial.rivals, 1)):
            return trial.after, since_refit
        refit = self.problem.refit(trial.after.columns)
        return min(refit, trial.after, key=self.problem.mean_loss), 0.0

    def follow(self, features: list[Columns]) -> Path:
        """The path that takes these features in turn."""
        path = Path(self.problem.refit(()))
        for feature in features:
            path = self.add(path, self.trials(path, [(feature,)])[0], 1.0)
        return path

    def settled(self, path: Path) -> Path:
        """The path with all its p-values, and the scores that its next step needs."""
        tests = [test.start() for test in path.tests]
        scores = self.shortlist(path).scores if path.stale is None else None
        found = dict(zip(tests, results(tests), strict=True))
        picks = [
            replace(pick, pvalue=found[pick.pvalue]) if isinstance(pick.pvalue, Job) else pick
            for pick in path.picks
        ]
        return replace(path, picks=tuple(picks), scores=scores)

    def gains(self, fit: CrossFit, features: list[Columns]) -> list[tuple[float, float]]:
        """What each of some features would gain, with its standard error."""
        return self.map(_gain, [(fit, *self._how(feature)) for feature in features])

    def _how(self, new: Columns) -> tuple[Columns, bool, bool]:
        """The columns, whether to refit, and whether an update should grow trees."""
        return new, self.exhaustive, len(new) > 1 or bool(self.survey.reference.needs_trees[new[0]])

    def shortlist(self, path: Path) -> Shortlist:
        return Shortlist(self.problem, self.survey, self.features, path.fit, path.scores)

    def nats(self, trial: Trial) -> float:
        """A trial's gain over all rows."""
        return trial.gain.value * self.problem.sample.folds.n_scored

    @cached_property
    def survey(self) -> Survey:
        return self.surveyor()

    @cached_property
    def map(self) -> Map:
        return mapper(self.problem)


def with_columns(
    problem: Problem, fit: CrossFit, new: Columns, afresh: bool, trees: bool
) -> tuple[CrossFit, CrossFit]:
    """The cross-fits without and with new columns."""

    def extend(fit: CrossFit, new: Columns) -> CrossFit:
        return problem.refit(fit.columns + new) if afresh else problem.update(fit, new, trees)

    if means := problem.sample.stratum_means(fit.columns, new):
        fit = extend(fit, means)
    return fit, extend(fit, new)


def _gain(problem: Problem, *arguments: Any) -> tuple[float, float]:
    gain = problem.gain(*with_columns(problem, *arguments))
    return gain.value, gain.se


def _other(proposals: list[Proposal], own: Proposal) -> Columns | None:
    """The first feature that is not one of a proposal's own."""
    return next((proposal[0] for proposal in proposals if proposal[0] not in own), None)
