"""Where model fits run: on this process's threads, or on the workers of a Dask cluster."""

import uuid
from collections.abc import Callable
from concurrent.futures import CancelledError
from functools import cache, partial
from typing import Any, TypeAlias

from joblib.parallel import get_active_backend

from cmiselect._core.runtime.threads import Job, thread_pool

Task: TypeAlias = Callable[..., Any]

# Times that the data is sent, if the workers that hold it keep being lost.
MAX_SENDS = 3


def starter(data: Any) -> Callable[..., Callable[[], Any]]:
    """A function that starts ``task(data, *arguments)`` wherever joblib is configured to run it.

    It returns another, which waits for the result.
    """
    backend = get_active_backend()[0]
    if hasattr(backend, "client") and not _in_a_worker():
        return _Cluster(backend.client, data).start
    return lambda task, *arguments: Job(partial(task, data, *arguments)).result


def _in_a_worker() -> bool:
    """A fit that is itself a task has its data at hand, and must not wait for other tasks."""
    from distributed import get_worker

    try:
        get_worker()
    except ValueError:
        return False
    return True


class _Cluster:
    """Uses the client directly, as joblib would send the data again with every task."""

    def __init__(self, client: Any, data: Any) -> None:
        self.client, self.data = client, data
        self.remote: Any = None

    def start(self, task: Task, *arguments: Any) -> Callable[[], Any]:
        call = partial(_run, task, arguments)
        return cache(partial(self._wait, call, self._submit(call)))

    def _submit(self, call: Task) -> tuple[Any, Any]:
        """The call's future, and the copy of the data that it runs on."""
        if self.remote is None:
            key = f"cmiselect-data-{uuid.uuid4().hex}"
            self.remote = self.client.scatter({key: self.data}, broadcast=True)[key]
        return self.client.submit(call, self.remote, pure=False), self.remote

    def _wait(self, call: Task, started: tuple[Any, Any] | None) -> Any:
        for _ in range(MAX_SENDS):
            future, remote = started or self._submit(call)
            try:
                return future.result()
            except CancelledError:
                started = None
                if remote is self.remote:
                    self.remote = None
        raise RuntimeError(f"The cluster lost the data {MAX_SENDS} times: its workers keep dying.")


def _run(task: Task, arguments: tuple[Any, ...], data: Any) -> Any:
    with thread_pool(1):
        return task(data, *arguments)
