"""One pool of threads per fit. Work is divided the same way however many threads there are.

The pool is the one that joblib's threading backend wraps. It is used directly because
``joblib.Parallel`` polls for results every 10 ms, which is longer than most jobs here take. A
thread that needs a job's result runs the job itself if no other has begun it, so jobs can nest.
"""

import os
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from multiprocessing.dummy import Pool
from multiprocessing.pool import ThreadPool
from typing import Any, NamedTuple, Self

import joblib
import sklearn
from threadpoolctl import ThreadpoolController


class _Team(NamedTuple):
    """What the threads of one fit share."""

    pool: ThreadPool | None
    finished: threading.Event
    configuration: dict[str, Any]  # scikit-learn's, which is kept per thread


class _Current(threading.local):
    team: _Team | None = None


_current = _Current()


class _AbandonedError(Exception):
    """The fit that a job belongs to is over."""


@contextmanager
def thread_pool(n_jobs: int | None) -> Iterator[None]:
    """Let `thread_map` use ``n_jobs`` threads, with BLAS and OpenMP on one thread in each.

    That also makes a fit safe after a fork, where a team of OpenMP threads would hang.
    """
    if _current.team is not None:
        yield
        return
    count = _allowed_threads() if n_jobs is None else n_jobs
    count += joblib.cpu_count() + 1 if count < 0 else 0
    with _single_threaded_blas.hold(), _libraries().select(user_api="openmp").limit(limits=1):
        pool, finished, wait = Pool(count - 1) if count > 1 else None, threading.Event(), True
        _current.team = _Team(pool, finished, sklearn.get_config())
        try:
            yield
        except KeyboardInterrupt:
            wait = False  # the user should not have to wait for fits that cannot be stopped
            raise
        finally:
            _current.team = None
            finished.set()
            if pool is not None:
                pool.terminate()
                if wait:
                    pool.join()


class Job[Result]:
    """A call that is made once, by the first thread that is free or that needs its result."""

    def __init__(self, function: Callable[[], Result]) -> None:
        self._unclaimed = [function]
        self._future: Future[Result] = Future()

    def start(self) -> Self:
        """Offer the job to the pool, if there is one."""
        if (team := _current.team) and team.pool:
            # The queue must not keep alive the result of a job that its caller has run.
            team.pool.apply_async(_run_in, (team, weakref.ref(self)))
        return self

    def run(self) -> None:
        """Make the call, unless another thread has begun it."""
        try:
            function = self._unclaimed.pop()
        except IndexError:
            return
        try:
            stop_if_abandoned()
            self._future.set_result(function())
        except BaseException as error:
            self._future.set_exception(error)
            raise

    def result(self) -> Result:
        self.run()
        return self._future.result()

    def result_apart(self) -> Result:
        """The result from a stand-in thread, so that Ctrl-C need not wait for compiled code."""
        if not ((team := _current.team) and team.pool):
            return self.result()
        stand_in = threading.Thread(target=_run_in, args=(team, weakref.ref(self)), daemon=True)
        stand_in.start()
        self._future.exception()  # an interrupted join would mark the thread as ended
        stand_in.join()
        return self._future.result()


def _run_in(team: _Team, offered: Callable[[], Job[Any] | None]) -> None:
    """Run a job on another thread than its caller's."""
    if _current.team is None:
        _current.team = team
        sklearn.set_config(**team.configuration)
        _libraries().select(user_api="openmp").limit(limits=1)
    if job := offered():
        with suppress(BaseException):  # which is raised where the result is asked for
            job.run()


def results[Result](jobs: Sequence[Job[Result]]) -> list[Result]:
    """Run the jobs that the pool has not begun, and wait for the others."""
    for job in jobs:
        job.run()
    return [job.result() for job in jobs]


def thread_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> list[Result]:
    """Apply a function to each item, in this thread and in those of the pool that are free."""
    jobs = [Job(partial(function, item)) for item in items]
    for job in jobs[1:]:
        job.start()
    return results(jobs)


def stop_if_abandoned() -> None:
    """End a long job whose fit has failed, or was interrupted."""
    if _current.team and _current.team.finished.is_set():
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
                keeper = Pool(1)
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
