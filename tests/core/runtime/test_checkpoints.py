"""Searches that share their steps through ``memory``."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline

from cmiselect import CMISelector, InfoGainSplitter
from cmiselect._core.runtime.checkpoints import Checkpoints
from cmiselect._core.search.forward import Forward
from cmiselect._input import memory


@pytest.fixture
def steps(monkeypatch):
    """The depths from which steps were computed, and not loaded."""
    computed, step = [], Forward.step

    def counted(self, path, judge):
        computed.append(len(path.picks))
        return step(self, path, judge)

    monkeypatch.setattr(Forward, "step", counted)
    return computed


def assert_same_path(a, b):
    pd.testing.assert_frame_equal(pd.DataFrame(a.path_), pd.DataFrame(b.path_), check_exact=True)
    assert (a.stop_reason_, a.remaining_gain_) == (b.stop_reason_, b.remaining_gain_)
    assert a.ranking_.tolist() == b.ranking_.tolist()


@pytest.mark.parametrize("estimator", ["auto", LogisticRegression()])
def test_depths_share_one_path_in_any_order(numbers, tmp_path, steps, estimator):
    depths = [2, 1, 5, 3, 6]
    cached = [CMISelector(k, estimator=estimator, memory=tmp_path).fit(*numbers) for k in depths]
    assert steps == [0, 1, 2, 3, 4, 5]
    for depth, selector in zip(depths, cached, strict=True):
        assert_same_path(selector, CMISelector(depth, estimator=estimator).fit(*numbers))


def test_a_deeper_fit_reads_only_the_furthest_step(numbers, tmp_path, monkeypatch):
    CMISelector(4, memory=tmp_path).fit(*numbers)
    read, get = [], Checkpoints.get
    monkeypatch.setattr(Checkpoints, "get", lambda *call: read.append(call[1]) or get(*call))
    CMISelector(5, memory=tmp_path).fit(*numbers)
    assert [name for name in read if name.startswith("depth")] == ["depth 4", "depth 5"]


def test_worker_processes_share_entries(mixed, tmp_path, steps):
    def search(n_jobs, **parameters):
        pipeline = make_pipeline(
            CMISelector(**parameters), InfoGainSplitter(encode="woe"), LogisticRegression()
        )
        grid = {"cmiselector__n_features_to_select": [3, 1, 2]}
        found = GridSearchCV(pipeline, grid, cv=2, n_jobs=n_jobs, refit=False).fit(*mixed)
        return found.cv_results_["mean_test_score"].tolist()

    in_workers = search(2, memory=str(tmp_path))
    steps.clear()
    assert search(None, memory=str(tmp_path)) == in_workers
    assert steps == []
    assert search(None) == in_workers


@pytest.mark.parametrize(
    "change",
    [
        "X",
        "y",
        "sample_weight",
        "groups",
        "cv",
        "random_state",
        "estimator",
        "search",
        "loss",
        "include",
        "categorical_features",
        "version",
    ],
)
def test_any_change_misses(numbers, tmp_path, steps, monkeypatch, change):
    X, y = numbers[0].round(), numbers[1]
    CMISelector(2, memory=tmp_path).fit(X, y)
    steps.clear()
    data = {
        "X": X + np.eye(600, 6, -599),
        "y": y ^ (np.arange(600) == 0),
        "sample_weight": 1 + y,
        "groups": np.arange(600) // 2,
    }
    parameters = {
        "cv": KFold(5),
        "random_state": 1,
        "estimator": "linear",
        "search": "exhaustive",
        "loss": "squared_error",
        "include": [0],
        "categorical_features": [1],
    }
    if change == "version":
        monkeypatch.setattr(memory, "__version__", "other")
    selector = CMISelector(
        2, memory=tmp_path, **{k: v for k, v in parameters.items() if k == change}
    )
    selector.fit(**{"X": X, "y": y} | {k: v for k, v in data.items() if k == change})
    assert 1 in steps


def test_interrupted_fit_resumes(numbers, tmp_path, steps, monkeypatch):
    step = Forward.step

    def interrupted(self, path, judge):
        if len(path.picks) == 2:
            raise KeyboardInterrupt
        return step(self, path, judge)

    with monkeypatch.context() as patch:
        patch.setattr(Forward, "step", interrupted)
        with pytest.raises(KeyboardInterrupt):
            CMISelector(memory=tmp_path).fit(*numbers)
    resumed = CMISelector(memory=tmp_path).fit(*numbers)
    assert steps == [0, 1, 2, 3]
    assert_same_path(resumed, CMISelector().fit(*numbers))


@pytest.mark.parametrize(
    "damage",
    [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[:-2000] + bytes(512) + b[-1488:]],
    ids=["empty", "half", "zeroed"],
)
def test_damaged_entries_are_computed_again(numbers, tmp_path, steps, damage):
    first = CMISelector(2, memory=tmp_path).fit(*numbers)
    for entry in tmp_path.rglob("output.pkl"):
        entry.write_bytes(damage(entry.read_bytes()))
    assert_same_path(CMISelector(2, memory=tmp_path).fit(*numbers), first)
    assert steps == [0, 1, 0, 1]
