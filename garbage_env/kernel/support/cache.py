"""Numba's cache of machine code, made safe to lose: what cannot be trusted is compiled again."""

import contextlib
import functools
import hashlib
import pickle
import warnings
from pathlib import Path
from typing import Any

from numba.core import caching, config, serialize


class _Checksummed(caching.CompileResultCacheImpl):
    """A flipped bit in machine code would still load, and then crash or compute something else."""

    def reduce(self, compiled: Any) -> tuple[bytes, bytes]:
        content = serialize.dumps(super().reduce(compiled))
        return hashlib.sha256(content).digest(), content

    def rebuild(self, target_context: Any, payload: tuple[bytes, bytes]) -> Any:
        checksum, content = payload
        if hashlib.sha256(content).digest() != checksum:
            raise ValueError("the cached code is damaged")
        return super().rebuild(target_context, pickle.loads(content))


@functools.cache
def _warn_of(unusable: str) -> None:
    warnings.warn(
        f"NUMBA_CACHE_DIR is {unusable!r}, which cannot be written; compiled code goes elsewhere",
        stacklevel=1,
    )


class ForgivingCache(caching.FunctionCache):
    """The cache of one function. Damage is a miss, and a failure to save costs only time."""

    _impl_class = _Checksummed

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        if config.CACHE_DIR and not Path(self.cache_path).is_relative_to(config.CACHE_DIR):
            _warn_of(config.CACHE_DIR)

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(signature, target_context)
        except Exception:  # A damaged pickle can raise anything.
            with contextlib.suppress(OSError):
                self.flush()  # Saving reads the index, which may be the damaged part.
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(signature, compiled)
