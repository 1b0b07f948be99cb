"""Keeps kernels on disk, under a name that changes with whatever they were made from."""

import contextlib
import pickle
import zlib
from collections.abc import Sequence
from typing import Any

import numba
from numba.core import caching, serialize
from numba.core.registry import cpu_target

from boundcheck.base.sources import package_source, with_their_imports
from boundcheck.base.usercode import is_ours
from boundcheck.sim.jit.records import RecordType, digest


def entry_on_disk(function: Any, signature: Sequence[Any], variant: object) -> Any:
    """The cache for the function with these types. Numba names it after the function's qualname.

    Each signature and processor has its own: two processes that add to one entry can mix up its
    files, and the machines of a cluster share a folder.
    """
    classes = [cls for kind in signature if isinstance(kind, RecordType) for cls in kind.classes()]
    if all(map(is_ours, [function, *classes])):  # users' code can depend on anything
        target = numba.__version__, cpu_target.target_context.codegen().magic_tuple()
        made_from = str(signature), variant, target, _source_behind(function, classes)
        function.__qualname__ = f"{function.__name__}_{digest(*made_from)}"
        with contextlib.suppress(RuntimeError):  # no folder is writable: compile each time
            return _DiskCache(function)
    return caching.NullCache()


def _source_behind(function: Any, classes: Sequence[type]) -> list[tuple[str, bytes]]:
    """The simulator's source, and that of the function, the classes and what they import."""
    bases = [base for cls in classes for base in cls.__mro__]
    used = with_their_imports(definition.__module__ for definition in (function, *bases))
    return [
        (module, text)
        for module, text in package_source().items()
        if module in used or module.startswith("boundcheck.sim.")
    ]


class _Compressed(caching.CompileResultCacheImpl):  # type: ignore[misc]
    """Stores a kernel compressed. That adds a checksum, so damaged machine code is never run."""

    def reduce(self, kernel: Any) -> bytes:
        return zlib.compress(serialize.dumps(super().reduce(kernel)), level=1)

    def rebuild(self, context: Any, stored: bytes) -> Any:
        return super().rebuild(context, pickle.loads(zlib.decompress(stored)))


class _DiskCache(caching.FunctionCache):  # type: ignore[misc]
    """Numba's cache, except that a damaged file or a full disk only costs a compilation."""

    _impl_class = _Compressed

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling damaged bytes can raise anything
            with contextlib.suppress(OSError):
                self.flush()  # saving reads the index, so it must be sound again
            return None

    def save_overload(self, signature: Any, kernel: Any) -> None:
        with contextlib.suppress(Exception):  # also a damaged index that could not be replaced
            super().save_overload(signature, kernel)
