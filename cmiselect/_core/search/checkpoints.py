"""Save a search's steps, so that other depths and later runs can go on from them."""

import pickle
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, TypeVar

Value = TypeVar("Value")


class Checkpoints:
    """Named results of one search in a ``joblib.Memory``. Without one, nothing is saved.

    ``key`` must differ whenever any result could. joblib writes each entry atomically, and
    computes again one that it cannot read.
    """

    def __init__(self, memory: Any = None, key: str = "") -> None:
        self._key = key
        self._cached = None if memory is None else memory.cache(_entry, ignore=["compute"])

    def get(self, name: str | int, compute: Callable[[], Value]) -> Value:
        """The saved result, or a new one."""
        if self._cached is None:
            return compute()
        return pickle.loads(self._cached(self._key, name, compute))

    def first(self, names: Iterable[int]) -> Any:
        """The first of some results that was saved, or None."""
        for name in names:
            with suppress(_NotSavedError):
                return self.get(name, _refuse)
        return None


class _NotSavedError(Exception):
    pass


def _refuse() -> None:
    raise _NotSavedError


def _entry(key: str, name: str | int, compute: Callable[[], Any]) -> bytes:
    """Bytes, because joblib's own pickler is slow with many small objects."""
    return pickle.dumps(compute())
