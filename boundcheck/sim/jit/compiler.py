"""Compiles a function for the objects that it is given. The rest of the package imports this.

`freeze` turns an ordinary object into a record of its attributes, whose methods numba resolves to
the object's own and inlines. `compiled` gives each combination of records its own copy of a
function, with its own entry on disk.
"""

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator, Sequence
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
from numba import types
from numba.core import event
from numba.core.registry import CPUDispatcher
from tqdm import tqdm

from boundcheck.errors import InputError
from boundcheck.sim.jit.disk_cache import DiskCache, name_on_disk
from boundcheck.sim.jit.freezing import Freezable, freeze
from boundcheck.sim.jit.linking import optimising_once
from boundcheck.sim.jit.methods import OURS, handling_new_arrays, inline, is_ours, with_methods
from boundcheck.sim.jit.primitives import call_address, context_of
from boundcheck.sim.jit.records import Record, RecordType, kind_of

__all__ = [
    "Freezable",
    "Stopwatch",
    "c_function",
    "call_address",
    "compile_for_python",
    "compiled",
    "context_of",
    "entry_point",
    "for_any_layout",
    "freeze",
    "handling_new_arrays",
    "inline",
    "is_ours",
    "kernel",
    "with_methods",
]

F = TypeVar("F", bound=Callable[..., Any])

_PARAMETERS = {
    "table": types.Array(types.float64, 2, "A", readonly=True),
    "mask": types.Array(types.boolean, 2, "A", readonly=True),
    "results": types.Array(types.float64, 2, "C"),
    "number": types.float64,
}
_entry_points: dict[object, Any] = {}


def compiled(function: F, *frozen: Record, unrolls: bool = False) -> F:
    """The function, compiled for these frozen objects. To unroll its loops takes twice as long."""
    if numba.config.DISABLE_JIT:
        raise InputError("the simulator only runs compiled; unset NUMBA_DISABLE_JIT")
    return cast(F, _compiled(function, unrolls, *map(kind_of, frozen)))


@functools.cache
def _compiled(function: Any, unrolls: bool, *kinds: RecordType) -> Any:
    classes = [cls for kind in kinds for cls in kind.classes()]
    copy = FunctionType(function.__code__, function.__globals__, argdefs=function.__defaults__)
    copy.__qualname__ = name_on_disk(function, classes, (kinds, unrolls))
    dispatcher = _Dispatcher(copy, targetoptions=OURS | {"nopython": True})
    dispatcher.unrolls = unrolls
    if all(map(is_ours, classes)):  # users' code can depend on anything, so it never goes to disk
        with contextlib.suppress(RuntimeError):  # no folder is writable: compile each time
            dispatcher._cache = DiskCache(copy)
    return dispatcher


class _Dispatcher(CPUDispatcher):  # type: ignore[misc]
    def compile(self, signature: Any) -> Any:
        with optimising_once(self.unrolls):
            return super().compile(signature)


def kernel(function: F) -> F:
    """Compile a function that plain Python calls too."""
    for_python = functools.cache(lambda: compiled(function))

    @functools.wraps(inline(function))  # compiled code sees through this
    def call(*arguments: Any) -> Any:
        return for_python()(*arguments)

    return cast(F, call)


def c_function(function: Callable[[float], float]) -> Any:
    """Compile a function of one number, which `call_address` can then call at its `address`."""
    with optimising_once():
        return numba.cfunc("float64(float64)", error_model="numpy")(function)


def entry_point(
    function: Any, frozen: Sequence[Any], arguments: Sequence[Any], unrolls: bool, what: str
) -> Any:
    """The machine code of `function(*frozen, *arguments)`, which does not look at types again.

    If that has to be compiled, a terminal is told for `what`.
    """
    given = *frozen, *map(_packed, arguments)
    key = function, unrolls, kind_of(given)
    if key not in _entry_points:
        with _announcing(what):
            kernel: Any = compiled(function, *frozen, unrolls=unrolls)
            code = kernel.compile(tuple(map(numba.typeof, given)))
        _entry_points[key] = lambda *values: code(*map(_packed, values))
    return _entry_points[key]


def _packed(value: Any) -> Any:
    """A named tuple of arrays, too, is cheaper to compile for as a record."""
    return Record(type(value), value._asdict()) if hasattr(value, "_asdict") else value


@functools.cache
def for_any_layout(function: F, parameters: str) -> F:
    """The function compiled once for these kinds of parameter, however its tables lie in memory."""
    kernel: Any = compiled(function)
    kernel.compile(tuple(_PARAMETERS[kind] for kind in parameters.split(", ")))
    kernel.disable_compile()
    return cast(F, kernel)


@contextlib.contextmanager
def _announcing(what: str) -> Iterator[None]:
    """Tell a terminal if something is compiled inside, and not just loaded from the cache."""

    class Announcer(event.Listener):  # type: ignore[misc]
        is_due = sys.stderr.isatty()

        def on_start(self, _: Any) -> None:
            if self.is_due:
                self.is_due = False
                tqdm.write(f"Compiling the loop for {what}: this takes some seconds.", sys.stderr)

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield


class Stopwatch:
    """Adds up the seconds spent on compiling, while it is `watching`."""

    def __init__(self) -> None:
        self._listener = event.TimingListener()

    def watching(self) -> contextlib.AbstractContextManager[object]:
        return event.install_listener("numba:compiler_lock", self._listener)  # type: ignore[no-any-return]

    @property
    def seconds(self) -> float:
        return float(self._listener.duration) if self._listener.done else 0.0


def compile_for_python(thing: Freezable, method: str) -> None:
    """Have plain Python's calls of a heavy method run it compiled, on the same arrays."""

    @functools.cache
    def bound() -> Callable[..., Any]:
        frozen = freeze(thing)
        return functools.partial(compiled(getattr(type(thing), method), frozen), frozen)

    setattr(thing, method, lambda *arguments: bound()(*arguments))
