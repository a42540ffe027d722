"""Where model fits run: on this process's threads, or on the workers of a Dask cluster."""

import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from typing import Any, TypeAlias

from joblib.parallel import get_active_backend

from cmiselect._core.problem import Problem
from cmiselect._core.threads import thread_map, thread_pool

Tasks: TypeAlias = Sequence[Callable[[Problem], Any]]

# Times that the data is sent, if the workers that hold it keep being lost.
MAX_SENDS = 3


def runner(problem: Problem) -> Callable[[Tasks], list[Any]]:
    """A function that runs tasks on the problem, wherever joblib is configured to."""
    backend = get_active_backend()[0]
    if hasattr(backend, "client") and not _in_a_worker():
        return _Cluster(backend.client, problem)
    return lambda tasks: thread_map(lambda task: task(problem), tasks)


def _in_a_worker() -> bool:
    """A fit that is itself a task has its data at hand, and must not wait for other tasks."""
    from distributed import get_worker

    try:
        get_worker()
    except ValueError:
        return False
    return True


class _Cluster:
    """Uses the client directly, as joblib would send the data again with every batch."""

    def __init__(self, client: Any, problem: Problem) -> None:
        self.client, self.problem = client, problem
        self.remote: Any = None

    def __call__(self, tasks: Tasks) -> list[Any]:
        for _ in range(MAX_SENDS):
            if self.remote is None:
                key = f"cmiselect-problem-{uuid.uuid4().hex}"
                self.remote = self.client.scatter({key: self.problem}, broadcast=True)[key]
            try:
                return self.client.gather(
                    [self.client.submit(_run, task, self.remote, pure=False) for task in tasks]
                )
            except CancelledError:
                self.remote = None
        raise RuntimeError(f"The cluster lost the data {MAX_SENDS} times: its workers keep dying.")


def _run(task: Callable[[Problem], Any], problem: Problem) -> Any:
    with thread_pool(1):
        return task(problem)
