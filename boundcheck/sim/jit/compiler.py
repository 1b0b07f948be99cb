"""Every numba trick, in one place.

`freeze` turns an ordinary object into a named tuple of its attributes, whose methods numba
resolves to the object's own and inlines. `compiled` gives each combination of such tuples its own
copy of a function, with its own cache entry.
"""

import contextlib
import functools
import hashlib
import inspect
import operator
import pickle
import sys
import zlib
from collections import namedtuple
from collections.abc import Callable, Iterator, Sequence
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import caching, cgutils, event, serialize
from numba.core.imputils import impl_ret_borrowed
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import intrinsic, lower_builtin, register_jitable, type_callable
from tqdm import tqdm

from boundcheck.errors import InputError
from boundcheck.sources import package_source, with_their_imports
from boundcheck.usercode import dumps_with_code

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

# Of fast-math only `contract`: the other flags let the compiler assume that there is no NaN.
_ARITHMETIC = {"fastmath": {"contract"}, "error_model": "numpy"}
# Reference counting is 3.5 times the cost of the arithmetic, and our own code allocates nothing.
_OURS = {**_ARITHMETIC, "forceinline": True, "_nrt": False}
_USERS = {**_ARITHMETIC, "forceinline": True, "_nrt": True, "boundscheck": True}
_LAYOUT_FLAGS = 0x1 | 0x2 | 0x100 | 0x400  # C order, Fortran order, aligned, writeable
_PARAMETERS = {
    "table": types.Array(types.float64, 2, "A", readonly=True),
    "mask": types.Array(types.boolean, 2, "A", readonly=True),
    "results": types.Array(types.float64, 2, "C"),
    "number": types.float64,
}
_entry_points: dict[object, Any] = {}


class Freezable:
    """An object whose attributes and methods can be used from compiled code."""


def kernel(function: F) -> F:
    """Compile a function that plain Python calls too."""
    return cast(F, numba.njit(**_OURS)(function))


def inline(function: F) -> F:
    """Leave a function as it is for plain Python, and let compiled code call it."""
    return cast(F, register_jitable(**_OURS)(function))


def c_function(function: Callable[[float], float]) -> Any:
    """Compile a function of one number, which `call_address` can then call at its `address`."""
    return numba.cfunc("float64(float64)", error_model="numpy")(function)


def handling_new_arrays(method: F) -> F:
    """Let a method of ours take or return an array that a user's method may have allocated."""
    method.counts_references = True  # type: ignore[attr-defined]
    return method


def with_methods(cls: type[T]) -> type[T]:
    """Let compiled code call the methods of a named tuple."""
    cls._source = cls  # type: ignore[attr-defined]
    return cls


def is_ours(definition: Any) -> bool:
    """Whether a class or a function is part of boundcheck, and not a user's."""
    return bool(definition.__module__.startswith("boundcheck."))


def _pickled_methods(cls: type) -> bytes:
    methods = [method for _, method in inspect.getmembers(cls, inspect.isfunction)]
    return dumps_with_code(methods, methods)


@infer_getattr
class _Methods(AttributeTemplate):  # type: ignore[misc]
    """Resolves `frozen.method` as numba's own jitclass does. A field of that name comes first."""

    key = types.BaseTuple

    def generic_resolve(self, tuple_type: Any, name: str) -> Any:
        cls = getattr(tuple_type, "instance_class", None)
        if not inspect.isfunction(getattr(getattr(cls, "_source", None), name, None)):
            return None
        return types.BoundFunction(_call_template(cls, name), tuple_type)


@functools.cache
def _call_template(cls: Any, name: str) -> Any:
    method = getattr(cls._source, name)
    callee = types.Dispatcher(dispatcher := numba.njit(**_options_for(method))(method))

    class Call(AbstractTemplate):  # type: ignore[misc]
        key = (dispatcher, name)

        def generic(self, arguments: Any, keywords: Any) -> Any:
            return callee.get_call_type(self.context, (self.this, *arguments), keywords).as_method()

    @lower_builtin(Call.key, types.VarArg(types.Any))  # type: ignore[untyped-decorator]
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        call = context.get_function(callee, signature)
        context.add_linking_libs(getattr(call, "libs", ()))
        return call(builder, arguments)

    return Call


def _options_for(method: Any) -> dict[str, Any]:
    """Python never calls a method's compiled form, and its wrappers take long to compile."""
    unwrapped = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    is_lean = is_ours(method) and not hasattr(method, "counts_references")
    return (_OURS if is_lean else _USERS) | unwrapped


def _source_behind(function: Any, classes: tuple[Any, ...]) -> list[tuple[str, bytes]]:
    """The simulator's source, and that of the function, the classes and what they import."""
    bases = [base for cls in classes for base in cls._source.__mro__]
    used = with_their_imports(definition.__module__ for definition in (function, *bases))
    return [
        (module, text)
        for module, text in package_source().items()
        if module in used or module.startswith("boundcheck.sim.")
    ]


def _digest(*pieces: object) -> str:
    return hashlib.sha256(repr(pieces).encode()).hexdigest()[:16]


def freeze(thing: Any) -> Any:
    """A named tuple of the object's public attributes. Arrays are shared, not copied."""
    if not isinstance(thing, Freezable):
        return thing
    cls: type = type(thing)
    names_of, values = _our_public_names if is_ours(cls) else _public_names, {}
    # All are read before any is frozen, since reading `scan` moves an estimator's arrays.
    members = {name: getattr(thing, name) for name in names_of(cls, *vars(thing))}
    for name, value in members.items():
        if isinstance(value, Freezable):
            values[name] = freeze(value)
        elif not callable(value):
            values[name] = value
    values = values or {"empty": True}  # numba takes an empty tuple for no receiver at all
    # A user's methods are pickled with the globals that they read, so an edit changes the name.
    code = None if is_ours(cls) else (id(cls), _pickled_methods(cls))
    return _tuple_class(cls, tuple(values), code)(*values.values())


def _public_names(cls: type, *of_the_object: str) -> list[str]:
    names = [name for name in dir(cls) if not inspect.isfunction(getattr(cls, name, None))]
    return sorted(name for name in {*names, *of_the_object} if not name.startswith("_"))


_our_public_names = functools.cache(_public_names)  # a user's class may change between runs


@functools.cache
def _tuple_class(cls: type, fields: tuple[str, ...], code: object) -> Any:
    name = f"{cls.__name__}_{_digest(cls.__module__, list(fields), code)}"
    frozen = cast(Any, namedtuple(name, fields, module=__name__))
    frozen._source = cls
    return globals().setdefault(name, frozen)  # numba's cache finds the class by module and name


def _kind(value: Any) -> object:
    """Tells apart any two values that numba types differently, twenty times as fast as it does."""
    kind = type(value)
    if kind is np.ndarray:
        return value.dtype, value.ndim, value.flags.num & _LAYOUT_FLAGS
    if kind in (float, bool, np.float64, np.random.Generator) or (kind is int and value < 2**63):
        return kind
    return (kind, *map(_kind, value)) if isinstance(value, tuple) else numba.typeof(value)


def entry_point(function: Any, frozen: Sequence[Any], arguments: Sequence[Any], what: str) -> Any:
    """The machine code of `function(*frozen, *arguments)`, which does not look at types again.

    If that has to be compiled, a terminal is told for `what`.
    """
    key = function, _kind((*frozen, *arguments))
    if key not in _entry_points:
        kernel = compiled(function, *frozen)
        with _announcing(what):
            types_given = tuple(map(kernel.typeof_pyval, (*frozen, *arguments)))
            _entry_points[key] = kernel.compile(types_given)
    return _entry_points[key]


@functools.cache
def for_any_layout(function: F, parameters: str) -> F:
    """The function compiled once for these kinds of parameter, however its tables lie in memory."""
    kernel: Any = compiled(function)
    kernel.compile(tuple(_PARAMETERS[kind] for kind in parameters.split(", ")))
    kernel.disable_compile()
    return cast(F, kernel)


def _classes(value: Any) -> list[type]:
    if not hasattr(value, "_source"):
        return []
    return [type(value), *(cls for field in value for cls in _classes(field))]


def compiled(function: F, *frozen: Any) -> F:
    """The function, compiled for these frozen objects."""
    if numba.config.DISABLE_JIT:
        raise InputError("the simulator only runs compiled; unset NUMBA_DISABLE_JIT")
    if not frozen:
        return cast(F, _compiled(function, (), ()))
    classes = tuple(cls for part in frozen for cls in _classes(part))
    return cast(F, _compiled(function, classes, numba.typeof(frozen)))


@functools.cache
def _compiled(function: Any, classes: tuple[Any, ...], kinds: Any) -> Any:
    copy = FunctionType(function.__code__, function.__globals__)
    # One name for each signature and processor: two processes that add to one entry can mix up
    # its files, and the machines of a cluster share a folder.
    target = numba.__version__, cpu_target.target_context.codegen().magic_tuple()
    digest = _digest(str(kinds), target, _source_behind(function, classes))
    copy.__qualname__ = f"{function.__name__}_{digest}"
    ours = all(is_ours(cls._source) for cls in classes)
    dispatcher = numba.njit(**_ARITHMETIC, _nrt=False, no_cfunc_wrapper=True)(copy)
    if ours:  # users' code can depend on anything, so it never goes to disk
        with contextlib.suppress(RuntimeError):  # no folder is writable: compile each time
            dispatcher._cache = _DiskCache(copy)
    return dispatcher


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


def context_of(x: Any, arm: int) -> Any:
    """The arm's row of x, or x itself if the arms share it."""
    return x[arm] if x.ndim == 2 else x


# Without reference counting a compiled function may not return a view, so this one is a builtin.
type_callable(context_of)(
    lambda _: lambda x, arm: x.copy(ndim=1, layout=x.layout.replace("F", "A"))
)


@lower_builtin(context_of, types.Array, types.Integer)  # type: ignore[untyped-decorator]
def _lower_context_of(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    if signature.args[0].ndim == 2:
        return context.get_function(operator.getitem, signature)(builder, arguments)
    return impl_ret_borrowed(context, builder, signature.return_type, arguments[0])


@intrinsic  # type: ignore[untyped-decorator]
def call_address(_: Any, address: Any, values: Any) -> Any:
    """Call a C function that returns a double, with a tuple of int64s and doubles.

    Taking the address as a number keeps the kernel cacheable.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        unpacked = cgutils.unpack_tuple(builder, arguments[1])
        shape = ir.FunctionType(ir.DoubleType(), [value.type for value in unpacked])
        return builder.call(builder.inttoptr(arguments[0], shape.as_pointer()), unpacked)

    return types.float64(types.int64, values), generate
