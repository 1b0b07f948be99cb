"""Compiles a function for the objects that it is given.

`freeze` turns an ordinary object into a record of its attributes, whose methods numba resolves to
the object's own and inlines. Each combination of records gets its own machine code, with its own
entry on disk.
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

from boundcheck.base.errors import InputError
from boundcheck.sim.jit.disk_cache import entry_on_disk
from boundcheck.sim.jit.linking import optimising_once
from boundcheck.sim.jit.methods import OURS, inline
from boundcheck.sim.jit.records import Freezable, Record, freeze, kind_of

F = TypeVar("F", bound=Callable[..., Any])

_PARAMETERS = {
    "table": types.Array(types.float64, 2, "A", readonly=True),
    "rows": types.Array(types.float64, 2, "C", readonly=True),
    "mask": types.Array(types.boolean, 2, "C", readonly=True),
    "results": types.Array(types.float64, 2, "C"),
    "number": types.float64,
}
_entry_points: dict[object, Any] = {}


class _Dispatcher(CPUDispatcher):  # type: ignore[misc]
    """Compiles a function for each set of types that it is called with."""

    def __init__(self, function: Any, unrolls: bool) -> None:
        parts = function.__globals__, None, function.__defaults__, function.__closure__
        copy = FunctionType(function.__code__, *parts)  # it is renamed for each entry on disk
        super().__init__(copy, targetoptions=OURS | {"nopython": True})
        self._function, self._unrolls = function, unrolls

    def compile(self, signature: tuple[Any, ...]) -> Any:
        if numba.config.DISABLE_JIT:
            raise InputError("the simulator only runs compiled; unset NUMBA_DISABLE_JIT")
        with optimising_once(self._unrolls):
            self._cache = entry_on_disk(self.py_func, signature, self._unrolls)
            return super().compile(signature)

    @property
    def _numba_type_(self) -> Any:
        """Compiled code inlines the function, and does not call this copy."""
        return inline(self._function)._numba_type_


_dispatcher = functools.cache(_Dispatcher)


def compiled(function: F) -> F:
    """The function as machine code, which both plain Python and compiled code can call."""
    return cast(F, _dispatcher(function, False))


def c_function(function: Callable[[float], float]) -> Any:
    """Compile a function of one number, which `call_address` can then call at its `address`."""
    with optimising_once():
        return numba.cfunc("float64(float64)", error_model="numpy")(function)


def entry_point(function: Any, arguments: Sequence[Any], unrolls: bool, what: str) -> Any:
    """The machine code of `function(*arguments)`, which does not look at types again.

    If that has to be compiled, a terminal is told for `what`. See linking.py for `unrolls`.
    """
    given = tuple(map(_packed, arguments))
    key = function, unrolls, kind_of(given)
    if key not in _entry_points:
        with _announcing(what):
            code = _dispatcher(function, unrolls).compile(tuple(map(numba.typeof, given)))
        _entry_points[key] = lambda *values: code(*map(_packed, values))
    return _entry_points[key]


def _packed(value: Any) -> Any:
    """A named tuple of arrays, too, is cheaper to compile for as a record."""
    return Record(type(value), value._asdict()) if hasattr(value, "_asdict") else value


@functools.cache
def compiled_for(function: F, parameters: str, unrolls: bool = False) -> F:
    """The function compiled once, for these kinds of parameter. Only a table may have any order."""
    kernel = _dispatcher(function, unrolls)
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

        on_end = on_start

    with event.install_listener("numba:compile", Announcer()):
        yield


def timing_the_compiler(tell: Callable[[float], object]) -> Any:
    """A context that, as it ends, tells the seconds spent on compiling, if there were any."""
    return event.install_timer("numba:compiler_lock", tell)


def compile_for_python(thing: Freezable, method: str) -> None:
    """Have plain Python's calls of a heavy method run it compiled, on the same arrays."""

    @functools.cache
    def bound() -> Callable[..., Any]:
        return functools.partial(compiled(getattr(type(thing), method)), freeze(thing))

    setattr(thing, method, lambda *arguments: bound()(*arguments))
