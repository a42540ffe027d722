"""Work is handed to the threads in short rounds."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest

from cmiselect import InfoGainSplitter
from cmiselect._core.binning import steps
from cmiselect._core.runtime.threads import thread_pool


@pytest.fixture
def rounds(monkeypatch):
    """The rounds that have been run, under a clock by which a round holds about three steps."""
    ticks, seen, thread_map = itertools.count(), [], steps.thread_map
    clock = SimpleNamespace(monotonic=lambda: next(ticks) * steps.ROUND_SECONDS / 4)
    monkeypatch.setattr(steps, "time", clock)
    monkeypatch.setattr(steps, "thread_map", lambda *job: seen.append(thread_map(*job)))
    return seen


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_tasks_resume_until_they_return(rounds, n_jobs):
    def task(length):
        yield from [None] * length
        return length

    with thread_pool(n_jobs):
        assert steps.run_steps([task(length) for length in (20, 0, 7)]) == [20, 0, 7]
    assert len(rounds) >= 10


def test_one_column_takes_many_rounds_and_gives_the_same_bins(rng, request):
    X = rng.normal(size=(20_000, 1))
    y = np.digitize(X[:, 0] + rng.normal(size=20_000), np.linspace(-2, 2, 30))
    expected = InfoGainSplitter(task="classification").fit_transform(X, y)
    rounds = request.getfixturevalue("rounds")
    found = InfoGainSplitter(task="classification").fit_transform(X, y)
    np.testing.assert_array_equal(found, expected)
    assert len(rounds) > 5
