"""Long computations as generators, so that no thread's job outlasts an interrupt by much."""

import time
from collections.abc import Generator, Sequence
from functools import partial

from cmiselect._core.runtime.threads import thread_map

# A computation that yields after each short step, and returns its result.
type Steps[Result] = Generator[None, None, Result]

ROUND_SECONDS = 0.25
# A round offers this many tasks to the threads, so that a long queue costs nothing.
ROUND_TASKS = 256


def run_steps[Result](tasks: Sequence[Steps[Result]]) -> list[Result]:
    """Run tasks on the current pool, in rounds of bounded time.

    Tasks that have begun go first, so about one per thread holds memory.
    """
    results: dict[int, Result] = {}

    def advance(deadline: float, i: int) -> None:
        try:
            while time.monotonic() < deadline:
                next(tasks[i])
        except StopIteration as stop:
            results[i] = stop.value

    while waiting := [i for i in range(len(tasks)) if i not in results]:
        thread_map(partial(advance, time.monotonic() + ROUND_SECONDS), waiting[:ROUND_TASKS])
    return [results[i] for i in range(len(tasks))]
