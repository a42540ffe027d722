"""Fits on a Dask cluster of two worker processes on this machine."""

import os
import threading
import time

import joblib
import pandas as pd
import pytest
from distributed import Client, Future, LocalCluster
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from cmiselect import CMISelector, explain_selection
from cmiselect._core.runtime import threads
from cmiselect._core.runtime.cluster import mapper
from cmiselect._core.search.forward import Forward

# Closing a cluster whose workers were killed leaves sockets for the garbage collector.
pytestmark = pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")


@pytest.fixture
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture
def sends(client, monkeypatch):
    """Everything that is scattered to the workers."""
    sent, scatter = [], client.scatter
    monkeypatch.setattr(
        client, "scatter", lambda data, **kw: sent.append(data) or scatter(data, **kw)
    )
    return sent


def path(X, y, **parameters):
    return pd.DataFrame(CMISelector(**parameters).fit(X, y).path_)


def test_fits_run_on_the_workers_and_data_travels_once(client, sends, mixed, monkeypatch):
    expected = path(*mixed)
    monkeypatch.delattr("cmiselect._core.models.crossfit.Problem.update")  # none can run here
    with joblib.parallel_config(backend="dask"):
        pd.testing.assert_frame_equal(path(*mixed), expected, check_exact=True)
    assert len(sends) == 1


@pytest.mark.parametrize("lost", [1, 2])
def test_workers_lost_in_the_middle_of_a_fit(client, sends, mixed, monkeypatch, lost):
    expected, step = path(*mixed), Forward.step
    victims = list(client.run(os.getpid).values())[:lost]

    def step_after_a_loss(self, so_far, judge):
        while len(so_far.picks) == 1 and victims:
            os.kill(victims.pop(), 9)
        return step(self, so_far, judge)

    monkeypatch.setattr(Forward, "step", step_after_a_loss)
    with joblib.parallel_config(backend="dask"):
        pd.testing.assert_frame_equal(path(*mixed), expected, check_exact=True)
    assert not victims


def test_inside_a_search_that_is_itself_on_the_cluster(client, sends, numbers):
    pipeline = make_pipeline(CMISelector(2), LogisticRegression())
    with joblib.parallel_config(backend="dask"):
        scores = cross_val_score(pipeline, *numbers, cv=3, n_jobs=-1)
    assert scores.tolist() == cross_val_score(pipeline, *numbers, cv=3).tolist()


def test_n_jobs_counts_local_threads_under_the_dask_backend(client):
    with joblib.parallel_config(backend="dask"), threads.thread_pool(2):
        used = threads.thread_map(lambda _: time.sleep(0.01) or threading.get_ident(), range(20))
    assert len(set(used)) == 2


def test_an_interrupt_cancels_the_tasks_that_are_queued(client, monkeypatch):
    def interrupt(future, timeout=None):
        raise KeyboardInterrupt

    futures, submit = [], client.submit
    monkeypatch.setattr(
        client, "submit", lambda *a, **k: futures.append(submit(*a, **k)) or futures[-1]
    )
    monkeypatch.setattr(Future, "result", interrupt)
    with joblib.parallel_config(backend="dask"), pytest.raises(KeyboardInterrupt):
        mapper(0.5)(time.sleep, [()] * 20)
    assert sum(future.cancelled() for future in futures) >= 16


def test_resamples_run_on_the_workers(client, numbers):
    selector = CMISelector(2).fit(*numbers)
    with joblib.parallel_config(backend="dask"):
        report = explain_selection(selector, *numbers, n_resamples=3)
    assert str(report) == str(explain_selection(selector, *numbers, n_resamples=3))
