"""Save the path after each step, with the cross-fit that the next step starts from."""

from collections.abc import Callable
from dataclasses import dataclass

from cmiselect._core.crossfit import CrossFit
from cmiselect._core.data.problem import Columns
from cmiselect._core.evidence import Evidence
from cmiselect._core.runtime.checkpoints import Checkpoints
from cmiselect._core.search.path import Path


@dataclass(frozen=True)
class Journal:
    """Entry 0 is the start. Entry k is the path after the step that took the k-th feature."""

    saved: Checkpoints
    evidence: Evidence

    def entry(self, number: int, advance: Callable[[], Path]) -> Path:
        """The saved path, or a new one."""

        def compute() -> tuple[Path, Columns, CrossFit]:
            path = advance()
            return path, self.evidence.usable(path.columns), self.evidence.fit(path.columns)

        return self._restore(*self.saved.get(number, compute))

    def furthest(self, depth: int | None) -> Path | None:
        """The last saved path on the way to a fixed depth."""
        for number in range(depth or 0, 0, -1):
            if found := self.saved.find(number):
                return self._restore(*found)
        return None

    def _restore(self, path: Path, usable: Columns, fit: CrossFit) -> Path:
        self.evidence.remember(usable, fit)
        return path
