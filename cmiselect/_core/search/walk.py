"""A forward search whose steps are saved, and shown as they are taken."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from cmiselect._core.data.features import flatten
from cmiselect._core.models.stack import Stack
from cmiselect._core.runtime.checkpoints import Checkpoints
from cmiselect._core.runtime.threads import results
from cmiselect._core.search.forward import Forward, Judge
from cmiselect._core.search.path import Path

# The tests run beside the search, and may fall this many steps behind it.
MAX_LAG = 8


@dataclass(frozen=True)
class Walk:
    """A step is saved under the name of its stage and the number of the feature that it takes."""

    forward: Forward
    saved: Checkpoints
    watch: Callable[[Path], None]

    def start(self) -> Path:
        """The path of the features that are always kept."""
        forward = self.forward
        return self.saved.get("start", lambda: forward.settled(forward.follow(forward.include)))

    def furthest(self, stage: str, depth: int) -> Path:
        """The last saved path on the way to a depth."""
        found = (self.saved.find(f"{stage} {number}") for number in range(depth, 0, -1))
        return next((path for path in found if path), None) or self.start()

    def step(self, stage: str, path: Path, judge: Judge) -> Path:
        """The saved step, or a new one."""

        def compute() -> Path:
            longer = self.forward.step(path, judge)
            for test in longer.tests[len(path.tests) :]:
                test.start()
            results(longer.tests[:-MAX_LAG])
            return self.forward.settled(longer) if self.saved else longer

        self.watch(found := self.saved.get(f"{stage} {len(path.picks) + 1}", compute))
        return found

    def shortfall(self, path: Path, depth: int | None = None) -> float:
        """How far the held-out loss of the first picks is above the reference model's, in nats.

        A user's estimator is replaced by the built-in model, so that like is compared with like.
        """
        problem, picks = self.forward.problem, path.picks[:depth]
        loss = picks[-1].loss if picks else problem.mean_loss(path.fit)
        if not problem.model.runs:
            built_in = replace(problem, model=Stack(problem.model.linear))
            loss = built_in.mean_loss(built_in.refit(flatten(pick.feature for pick in picks)))
        return loss - self.saved.get(
            "reference", lambda: problem.mean_loss(self.forward.survey.reference.fit)
        )
