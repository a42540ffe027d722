"""One pool of threads per fit. Work is divided the same way however many threads there are."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import Generic, TypeVar

import joblib
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


class _Current(threading.local):
    pool: ThreadPoolExecutor | None = None
    finished: threading.Event | None = None  # set only in the pool's own threads


_current = _Current()


@contextmanager
def thread_pool(n_jobs: int | None) -> Iterator[None]:
    """Let jobs use ``n_jobs`` threads, with BLAS and OpenMP on one thread in each.

    That also makes a fit safe after a fork, where a team of OpenMP threads would hang.
    """
    if n_jobs is None and _current.pool is not None:
        yield
        return
    count = _allowed_threads() if n_jobs is None else joblib.effective_n_jobs(n_jobs)
    finished, openmp = threading.Event(), _libraries().select(user_api="openmp")

    def enlist() -> None:
        _current.pool, _current.finished = pool, finished
        openmp.limit(limits=1)

    pool, wait = ThreadPoolExecutor(count, initializer=enlist), True
    with _single_threaded_blas.hold(), openmp.limit(limits=1):
        outer, _current.pool = _current.pool, pool if count > 1 else None
        try:
            yield
        except KeyboardInterrupt:
            wait = False  # the user should not have to wait for fits that cannot be stopped
            raise
        finally:
            _current.pool = outer
            finished.set()
            pool.shutdown(wait, cancel_futures=True)


class Job(Generic[Result]):
    """A call that starts on the current pool. Without a pool, it runs only if it is asked for."""

    def __init__(self, function: Callable[[], Result]) -> None:
        pool = _current.pool
        self._call: Callable[[], Result] | None = function
        self._future: Future[Result] = Future() if pool is None else pool.submit(function)
        self._queued = pool is not None

    def take_back(self) -> None:
        """Make the call here if no thread will, or if this pool thread would wait on a queue."""
        if self._call and (not self._queued or (_current.finished and self._future.cancel())):
            result, self._future = self._call(), Future()
            self._future.set_result(result)
        self._call = None

    def result(self) -> Result:
        """Wait for the call to return."""
        self.take_back()
        return self._future.result()


def thread_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Apply a function to each item on the current pool. Calls may nest."""
    items = list(items)
    if _current.pool is None or len(items) < 2:
        return [function(item) for item in items]
    jobs = [Job(partial(function, item)) for item in items]
    for job in jobs:
        job.take_back()
    return [job.result() for job in jobs]


def stop_if_abandoned() -> None:
    """End a long task whose fit is over, or was interrupted."""
    if _current.finished is not None and _current.finished.is_set():
        raise CancelledError


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def _allowed_threads() -> int:
    """OpenMP's limit is how joblib tells a worker process its share of the cores."""
    limits = [info["num_threads"] for info in _libraries().select(user_api="openmp").info()]
    return min([joblib.cpu_count(), *limits])


class _BlasLimit:
    """BLAS has one setting per process, so the last of several fits restores it.

    threadpoolctl lets only the thread that set a limit lift it, so one is kept for the purpose.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._limit = ExitStack()

    @contextmanager
    def hold(self) -> Iterator[None]:
        with self._lock:
            if self._holders == 0:
                keeper = self._limit.enter_context(ThreadPoolExecutor(1))
                blas = _libraries().select(user_api="blas")
                limiter = keeper.submit(blas.limit, limits=1).result()
                self._limit.callback(keeper.submit, limiter.restore_original_limits)
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if self._holders == 0:
                    self._limit.close()


_single_threaded_blas = _BlasLimit()
