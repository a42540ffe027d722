"""Threads, processes, interrupts and pickles."""

import ast
import multiprocessing
import os
import pickle
import pickletools
import signal
import subprocess
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from joblib import Parallel, cpu_count, delayed
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_info
from xgboost import XGBClassifier

import cmiselect
from cmiselect import CMISelector, InfoGainSplitter
from cmiselect._core.runtime import threads
from cmiselect._input.estimator import TRIAL_ROWS

pytestmark = pytest.mark.usefixtures("threaded")


def gains(X, y):
    return CMISelector(3).fit(X, y).path_["gain"].tolist()


def test_from_several_threads_at_once(numbers):
    before = threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda _: gains(*numbers), range(4)))
    assert found == [gains(*numbers)] * 4
    assert threadpool_info() == before


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_after_a_fork_of_a_process_that_used_openmp(numbers):
    XGBClassifier(n_estimators=2, n_jobs=2).fit(*numbers)
    expected = gains(*numbers)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(gains, numbers).get(timeout=120) == expected


FORK_DURING_A_FIT = """
import multiprocessing, threading, numpy as np
from cmiselect import CMISelector
X = np.random.default_rng(0).normal(size=(500, 8))
def fit():
    return CMISelector(2).fit(X, X[:, 1] + X[:, 4] / 2 > 0).selected_.tolist()
def keep_fitting():
    while True:
        fit()
threading.Thread(target=keep_fitting, daemon=True).start()
for _ in range(8):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        print(pool.apply_async(fit).get(timeout=60), flush=True)
__import__("os")._exit(0)
"""
AFTER_THE_MAIN_THREAD = """
import threading, numpy as np
from cmiselect import CMISelector
X = np.random.default_rng(0).normal(size=(4000, 8))
def fit():
    threading.main_thread().join()
    for n_jobs in (1, 2):
        print(CMISelector(2, n_jobs=n_jobs).fit(X, X[:, 1] + X[:, 4] / 2 > 0).selected_.tolist())
threading.Thread(target=fit).start()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
@pytest.mark.parametrize(
    ("script", "fits"), [(FORK_DURING_A_FIT, 8), (AFTER_THE_MAIN_THREAD, 2)], ids=["fork", "late"]
)
def test_fits_beside_a_fork_or_after_the_main_thread(script, fits):
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.splitlines() == ["[1, 4]"] * fits


def test_a_first_fit_imports_nothing_that_a_fork_could_interrupt():
    script = (
        "import sys, numpy as np, cmiselect; X = np.random.default_rng(0).random((4000, 4));"
        "before = set(sys.modules); cmiselect.CMISelector(n_jobs=2).fit(X, X[:, 0] > X[:, 1]);"
        "print(set(sys.modules) - before)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_jobs_nest_and_each_runs_once():
    calls = []

    def row(i):
        return threads.thread_map(lambda j: calls.append((i, j)) or i * j, range(20))

    with threads.thread_pool(3):
        found = threads.thread_map(row, range(20))
    assert found == [[i * j for j in range(20)] for i in range(20)]
    assert len(calls) == len(set(calls)) == 400


def test_a_job_that_fails_on_another_thread_raises_where_its_result_is_needed():
    ran = threading.Event()
    with threads.thread_pool(2):
        job = threads.Job(lambda: ran.set() or 1 / 0).start()
        assert ran.wait(60)
        with pytest.raises(ZeroDivisionError):
            job.result()


def test_a_busy_pool_keeps_no_result_alive():
    released = threading.Event()
    with threads.thread_pool(2):
        busy = threads.Job(partial(released.wait, 60)).start()
        found = list(map(weakref.ref, threads.thread_map(np.zeros, range(5))))
        alive = [result for result in found if result() is not None]
        released.set()
        assert busy.result()
    assert alive == []


def test_a_worker_process_uses_only_its_share_of_the_cores():
    shares = Parallel(2)(delayed(threads._allowed_threads)() for _ in range(2))
    assert shares == [max(cpu_count() // 2, 1)] * 2


class Interrupting(LogisticRegression):
    """Presses Ctrl-C in its first fit, and holds every fit until it is released."""

    started, released = [], threading.Event()  # shared by clones

    def fit(self, X, y):
        if len(y) <= TRIAL_ROWS:  # the trial that tells what kind of estimator this is
            return super().fit(X, y)
        self.started.append(threading.current_thread())
        if self.started[0] is threading.current_thread() and not self.released.is_set():
            time.sleep(0.5)  # until the caller is waiting for results
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        self.released.wait(120)
        return super().fit(X, y)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_neither_waits_for_running_fits_nor_starts_more(numbers, request):
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job has none
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))
    with pytest.raises(KeyboardInterrupt):
        CMISelector(3, estimator=Interrupting(), search="exhaustive", n_jobs=2).fit(*numbers)
    assert Interrupting.started[0].is_alive()
    Interrupting.released.set()
    for thread in Interrupting.started:
        thread.join()
    assert len(Interrupting.started) <= 2


class Failing(LogisticRegression):
    def fit(self, X, y):
        if len(y) <= TRIAL_ROWS:
            return super().fit(X, y)
        time.sleep(0.05)
        raise ArithmeticError


@pytest.mark.parametrize("n_jobs", [1, 4])
def test_a_fit_that_fails_leaves_no_thread_behind(numbers, n_jobs):
    before = set(threading.enumerate())
    with pytest.raises(ArithmeticError):
        CMISelector(3, estimator=Failing(), n_jobs=n_jobs).fit(*numbers)
    assert set(threading.enumerate()) <= before


def test_column_order_changes_nothing(mixed):
    X, y = mixed
    paths = [pd.DataFrame(CMISelector(6).fit(frame, y).path_) for frame in (X, X.iloc[:, ::-1])]
    pd.testing.assert_frame_equal(*paths)


def test_pickles_are_plain_and_work_in_a_new_process(mixed, tmp_path):
    X, y = mixed
    fitted = [CMISelector().fit(X, y), InfoGainSplitter(encode="woe").fit(X, y)]
    stored = pickle.dumps(fitted, protocol=3)
    modules = {
        argument.split()[0] for op, argument, _ in pickletools.genops(stored) if op.name == "GLOBAL"
    }
    assert {m for m in modules if not m.startswith("numpy")} == {type(e).__module__ for e in fitted}
    assert len(stored) < X["noise"].nbytes * 1.5

    (tmp_path / "in").write_bytes(pickle.dumps((fitted, X, y)))
    script = (
        "import pickle, sys, sklearn; fitted, X, y = pickle.load(open(sys.argv[1], 'rb'));"
        "print([e.transform(X)[:5].tolist() for e in fitted],"
        "sklearn.clone(fitted[0]).fit(X, y).path_['gain'].tolist())"
    )
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    printed = subprocess.check_output(
        [sys.executable, "-c", script, tmp_path / "in"], env=environment, text=True
    )
    assert (
        printed.strip()
        == f"{[e.transform(X)[:5].tolist() for e in fitted]} {fitted[0].path_['gain'].tolist()}"
    )


@pytest.mark.parametrize(
    ("layer", "allowed"), [("_core", {"_core"}), ("_input", {"_core", "_input", "_version"})]
)
def test_imports_point_one_way(layer, allowed):
    imported = set()
    for file in (Path(cmiselect.__file__).parent / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("cmiselect"):
                imported |= {f"{node.module}.{name.name}".split(".")[1] for name in node.names}
    assert imported == allowed


def test_optional_libraries_are_not_needed(tmp_path):
    for name in ("pandas", "polars", "pyarrow", "matplotlib", "dask"):
        (tmp_path / f"{name}.py").write_text("raise ModuleNotFoundError")
    script = (
        f"import sys; sys.path.insert(0, {str(tmp_path)!r});"
        "import cmiselect; X = [[i % 2, 'abc'[i % 3]] for i in range(90)];"
        "print(cmiselect.CMISelector().fit(X, [i % 3 == 0 for i in range(90)]).selected_)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[1]"
