"""Results on disk, which other depths and later runs of the same search can reuse."""

import pickle
import zlib
from collections.abc import Callable
from typing import Any, NoReturn


class Checkpoints:
    """Named results of one search in a ``joblib.Memory``. Without one, nothing is saved.

    ``key`` must differ whenever any result could. joblib writes each entry atomically, and
    computes again one that it cannot read.
    """

    def __init__(self, memory: Any = None, key: str = "") -> None:
        self._key = key
        self._cached = None if memory is None else memory.cache(_entry, ignore=["compute"])

    def __bool__(self) -> bool:
        return self._cached is not None

    def get[Value](self, name: str, compute: Callable[[], Value]) -> Value:
        """The saved result, or a new one."""
        if self._cached is None:
            return compute()
        return pickle.loads(self._cached(self._key, name, compute))

    def find(self, name: str) -> Any:
        """The saved result, or None."""
        if self._cached is None or not self._cached.check_call_in_cache(self._key, name, None):
            return None
        try:
            return self.get(name, _refuse)
        except _DamagedError:
            return None


class _DamagedError(Exception):
    """An entry is not as it was written."""


class _Sealed(bytes):
    """Bytes that refuse to be unpickled if they have changed."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _unseal, (bytes(self), zlib.crc32(self))


def _unseal(content: bytes, checksum: int) -> bytes:
    return content if zlib.crc32(content) == checksum else _refuse()


def _refuse() -> NoReturn:
    raise _DamagedError


def _entry(key: str, name: str, compute: Callable[[], Any]) -> bytes:
    """Bytes, because joblib's own pickler is slow with many small objects."""
    return _Sealed(pickle.dumps(compute()))
