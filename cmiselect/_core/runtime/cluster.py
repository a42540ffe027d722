"""Where jobs run: on this process's threads, or on the workers of a Dask cluster."""

import threading
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from functools import partial
from typing import Any

import sklearn
from joblib.parallel import get_active_backend

from cmiselect._core.runtime.threads import thread_map, thread_pool

type Map = Callable[[Callable[..., Any], Sequence[tuple[Any, ...]]], list[Any]]

# Times that the data is sent, if the workers that hold it keep being lost.
MAX_SENDS = 3


def mapper(data: Any) -> Map:
    """A function that calls ``task(data, *arguments)`` for each of several sets of arguments.

    The calls run wherever joblib is configured to run them.
    """
    backend = get_active_backend()[0]
    if hasattr(backend, "client") and not _in_a_worker():
        return _Cluster(backend.client, data).map
    return lambda task, calls: thread_map(lambda arguments: task(data, *arguments), calls)


def _in_a_worker() -> bool:
    """A fit that is itself a task has its data at hand, and must not wait for other tasks."""
    from distributed import get_worker

    try:
        get_worker()
    except ValueError:
        return False
    return True


class _Cluster:
    """Uses the client directly, as joblib would send the data again with every batch of tasks."""

    def __init__(self, client: Any, data: Any) -> None:
        self.client, self.data = client, data
        self.remote: Any = None
        self.lock = threading.Lock()

    def map(self, task: Callable[..., Any], calls: Sequence[tuple[Any, ...]]) -> list[Any]:
        lost = None
        for _ in range(MAX_SENDS):
            remote = self._sent(lost)
            jobs = [partial(_run, task, arguments, sklearn.get_config()) for arguments in calls]
            futures = [self.client.submit(job, remote, pure=False) for job in jobs]
            try:
                return [future.result() for future in futures]
            except CancelledError:
                lost = remote
            finally:
                self.client.cancel([future for future in futures if not future.done()])
        raise RuntimeError(f"The cluster lost the data {MAX_SENDS} times: its workers keep dying.")

    def _sent(self, lost: Any) -> Any:
        """The cluster's copy of the data, sent again if that is the one that was ``lost``."""
        with self.lock:
            if self.remote is None or self.remote is lost:
                key = f"cmiselect-data-{uuid.uuid4().hex}"
                self.remote = self.client.scatter({key: self.data}, broadcast=True)[key]
            return self.remote


def _run(task: Any, arguments: tuple[Any, ...], configuration: dict[str, Any], data: Any) -> Any:
    with sklearn.config_context(**configuration), thread_pool(1):
        return task(data, *arguments)
