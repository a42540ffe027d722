"""Two rules that end a search: at a depth, and when proof runs out. See also `sufficient`."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Protocol

from cmiselect._core.data.sample import Columns
from cmiselect._core.search.backward import prune
from cmiselect._core.search.judges import AlwaysOn, Proof
from cmiselect._core.search.path import Path
from cmiselect._core.search.walk import Walk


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
