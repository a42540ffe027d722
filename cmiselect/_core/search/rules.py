"""The three ways to end a search: at a depth, when proof runs out, or when nothing is left."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

import numpy as np

from cmiselect._core.data.matrix import Array
from cmiselect._core.data.sample import Columns
from cmiselect._core.runtime.checkpoints import Checkpoints
from cmiselect._core.search.backward import prune
from cmiselect._core.search.forward import Forward
from cmiselect._core.search.path import Path, Pick
from cmiselect._core.search.stopping import AlwaysOn, Proof

# P-values are computed together for this many steps, unless each step is saved.
LEG = 8


class Selection(NamedTuple):
    """The end of a search."""

    path: Path
    reason: str
    reference_loss: float
    dropped: tuple[Columns, ...] = ()  # by the backward pass


@dataclass(frozen=True)
class Search:
    """A forward search whose steps are saved, and shown to ``watch``."""

    forward: Forward
    saved: Checkpoints
    watch: Callable[[Path], None]

    def to_depth(self, depth: int) -> Selection:
        judge, path = AlwaysOn(self.forward), None
        for number in range(depth, 0, -1):
            if path := self.saved.find(number):
                break
        path = path or self.saved.get(0, self._start)
        while len(path.picks) < depth:
            def advance(path: Path = path) -> Path:
                path = self.forward.step(path, judge)
                return self.forward.settled(path) if self.saved or len(path.untested) >= LEG else path
            self.watch(path := self.saved.get(len(path.picks) + 1, advance))
        if path.untested or path.scores is None:
            path = self.forward.settled(path)
        return Selection(path, f"Reached the depth of {depth}.", 0.0)

    def _start(self) -> Path:
        return self.forward.follow(self.forward.include)

    def significant(self, alpha: float, tol: float) -> Selection:
        forward = self.forward
        judge, path = Proof(forward, alpha, tol), self._start()
        while len((longer := forward.step(path, judge)).picks) > len(path.picks):
            self.watch(path := longer)
        path = longer
        factor = max(np.sqrt(len(forward.features.members)), 2 * len(path.picks))
        kept = prune(forward, path, alpha / factor)
        dropped = tuple(f for f in path.features if f not in kept)
        if dropped:
            path = forward.follow(list(kept))
        picks = tuple(replace(p, pvalue=min(kept[p.feature] * factor, 1.0)) for p in path.picks)
        return Selection(forward.settled(replace(path, picks=picks, untested=())), "", 0.0, dropped)
