"""One pool of threads per fit. Work is divided the same way however many threads there are.

The pool is the one that joblib's threading backend wraps. It is used directly because
``joblib.Parallel`` polls for results every 10 ms, which is longer than most jobs here take.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from multiprocessing.pool import ThreadPool
from typing import TypeVar

import joblib
import sklearn
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


class _Current(threading.local):
    pool: ThreadPool | None = None  # set in the thread that runs a fit
    finished: threading.Event | None = None  # set in that thread and in the pool's


_current = _Current()


class _AbandonedError(Exception):
    """The fit that a job belongs to is over."""


@contextmanager
def thread_pool(n_jobs: int | None) -> Iterator[None]:
    """Let `thread_map` use ``n_jobs`` threads, with BLAS and OpenMP on one thread in each.

    That also makes a fit safe after a fork, where a team of OpenMP threads would hang.
    """
    if _current.finished is not None:
        yield
        return
    count = _allowed_threads() if n_jobs is None else n_jobs
    count += joblib.cpu_count() + 1 if count < 0 else 0
    finished, openmp = threading.Event(), _libraries().select(user_api="openmp")
    configuration = sklearn.get_config()

    def enlist() -> None:
        _current.finished = finished
        sklearn.set_config(**configuration)
        openmp.limit(limits=1)

    with _single_threaded_blas.hold(), openmp.limit(limits=1):
        pool = ThreadPool(count, enlist) if count > 1 else None
        _current.pool, _current.finished, wait = pool, finished, True
        try:
            yield
        except KeyboardInterrupt:
            wait = False  # the user should not have to wait for fits that cannot be stopped
            raise
        finally:
            _current.pool = _current.finished = None
            finished.set()
            if pool is not None:
                pool.terminate()
                if wait:
                    pool.join()


def thread_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Apply a function to each item on the current pool. Inside a job, it is a plain loop."""

    def job(item: Item) -> Result:
        stop_if_abandoned()
        return function(item)

    items = list(items)
    if _current.pool is None or len(items) < 2:
        return [job(item) for item in items]
    return list(_current.pool.imap(job, items))


def stop_if_abandoned() -> None:
    """End a long job whose fit has failed, or was interrupted."""
    if _current.finished is not None and _current.finished.is_set():
        raise _AbandonedError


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
        self.reset()

    def reset(self) -> None:
        """Forget all fits, as none goes on in a forked process."""
        self._lock, self._holders, self._limit = threading.Lock(), 0, ExitStack()

    @contextmanager
    def hold(self) -> Iterator[None]:
        with self._lock:
            if self._holders == 0:
                keeper = ThreadPool(1)
                self._limit.callback(keeper.join)
                self._limit.enter_context(keeper)
                limiter = keeper.apply(
                    _libraries().select(user_api="blas").limit, (), {"limits": 1}
                )
                self._limit.callback(keeper.apply, limiter.restore_original_limits)
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if self._holders == 0:
                    self._limit.close()


_single_threaded_blas = _BlasLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_single_threaded_blas.reset)
