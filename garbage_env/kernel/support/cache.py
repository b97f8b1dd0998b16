"""Numba's cache of machine code, made safe to lose: what cannot be trusted is compiled again."""

import contextlib
import functools
import hashlib
import pickle
import warnings
from pathlib import Path
from typing import Any

from numba.core import caching, config, serialize
from numba.core.runtime import rtsys


class _CheckedFiles:
    """Stores code with a checksum and with its key, which holds the signature and the CPU.

    A flipped bit in machine code would still load. And Numba saves its index first, and reuses the
    names of files, so after a failed save or a race the index can name other code.
    """

    def __init__(self, files: Any) -> None:
        self._files, self.flush = files, files.flush

    def save(self, key: Any, code: Any) -> None:
        content = serialize.dumps((key, code))
        self._files.save(key, (hashlib.sha256(content).digest(), content))

    def load(self, key: Any) -> Any:
        checksum, content = self._files.load(key) or (None, b"")
        if hashlib.sha256(content).digest() != checksum:
            return None
        its_key, code = pickle.loads(content)
        return code if its_key == key else None


@functools.cache
def _warn_of(unusable: str) -> None:
    warnings.warn(
        f"NUMBA_CACHE_DIR is {unusable!r}, which cannot be written; compiled code goes elsewhere",
        stacklevel=1,
    )


class ForgivingCache(caching.FunctionCache):
    """The cache of one function. Damage is a miss, and a failure to save costs only time."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file: Any = _CheckedFiles(self._cache_file)
        if config.CACHE_DIR and not Path(self.cache_path).is_relative_to(config.CACHE_DIR):
            _warn_of(config.CACHE_DIR)

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        try:
            # Numba's own first imports its whole compiler and SciPy, which loading does not need.
            rtsys.initialize(target_context)
            return self._load_overload(signature, target_context)
        except Exception:  # A damaged pickle can raise anything.
            with contextlib.suppress(OSError):
                self.flush()  # Saving reads the index, which may be the damaged part.
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(signature, compiled)
