"""Lets compiled code read a record's attributes, and call the methods of its class."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba import types
from numba.core.errors import TypingError
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import lower_builtin, lower_getattr_generic

from boundcheck.base.usercode import is_ours
from boundcheck.sim.jit.like_python import LikePython
from boundcheck.sim.jit.records import RecordType, load_field

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

# Of fast-math only `contract`: the other flags let the compiler assume that there is no NaN.
# Reference counting is 3.5 times the cost of the arithmetic, and our own code allocates nothing.
OURS = {"fastmath": {"contract"}, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
# Without a wrapper for Python, a function stays as IR: see linking.py.
INNER = OURS | {"forceinline": True, "no_cpython_wrapper": True}
_ALLOCATING = INNER | {"_nrt": True, "boundscheck": True}
_USERS = _ALLOCATING | {"fastmath": False, "pipeline_class": LikePython}


@functools.cache
def _inner(function: Any) -> Any:
    """The cache keeps it alive, as numba refers to it only weakly."""
    return numba.njit(**INNER)(function)


def inline(function: F) -> F:
    """Leave a function as it is for plain Python, and let compiled code call it."""
    function._numba_type_ = types.Dispatcher(_inner(function))  # type: ignore[attr-defined]
    return function


def handling_new_arrays(method: F) -> F:
    """Let a method of ours take or return an array that a user's method may have allocated."""
    method.counts_references = True  # type: ignore[attr-defined]
    return method


def out_of_line(method: F) -> F:
    """Keep one copy of a large method, and call it. A GLM loop compiles a third quicker."""
    method.is_inlined = False  # type: ignore[attr-defined]
    return method


def with_methods(cls: type[T]) -> type[T]:
    """Let compiled code call the methods of a named tuple."""
    cls._has_methods = True  # type: ignore[attr-defined]
    return cls


@infer_getattr
class _OfRecord(AttributeTemplate):  # type: ignore[misc]
    key = RecordType

    def generic_resolve(self, record: RecordType, name: str) -> Any:
        if getter := _getter(record, name):
            return getter.get_call_type(self.context, (), {}).return_type
        if name not in record.fields:
            return _bound_method(record, record.source, name)
        if (kind := record.fields[name][0]) is None:
            raise TypingError(f"{record.source.__name__}.{name} is not a number or an array")
        return kind


@lower_getattr_generic(RecordType)  # type: ignore[untyped-decorator]
def _lower_attribute(context: Any, builder: Any, kind: RecordType, record: Any, name: str) -> Any:
    if getter := _getter(kind, name):
        signature = getter.get_call_type(context.typing_context, (), {})
        return context.get_function(getter, signature)(builder, [record])
    return load_field(context, builder, kind, record, name)


def _getter(record: RecordType, name: str) -> Any:
    """A user's property is computed at each use, as the arrays that it reads may change."""
    member = getattr(record.source, name, None)
    is_computed = isinstance(member, property) and name not in record.fields
    return _bound_method(record, record.source, name) if is_computed else None


@infer_getattr
class _OfTuple(AttributeTemplate):  # type: ignore[misc]
    key = types.BaseTuple

    def generic_resolve(self, kind: Any, name: str) -> Any:
        cls: Any = getattr(kind, "instance_class", None)
        return _bound_method(kind, cls, name) if hasattr(cls, "_has_methods") else None


@functools.cache
def _bound_method(receiver: Any, cls: type, name: str) -> Any:
    """Resolves `receiver.name` as numba's own jitclass does."""
    member = getattr(cls, name, None)
    method = member.fget if isinstance(member, property) else member
    if not inspect.isfunction(method):
        return None
    callee = types.Dispatcher(dispatcher := numba.njit(**_options(cls, method))(method))

    class Call(AbstractTemplate):  # type: ignore[misc]
        key = (dispatcher, name)

        def generic(self, arguments: Any, keywords: Any) -> Any:
            return callee.get_call_type(self.context, (self.this, *arguments), keywords).as_method()

    @lower_builtin(Call.key, types.VarArg(types.Any))  # type: ignore[untyped-decorator]
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        call = context.get_function(callee, signature)
        context.add_linking_libs(getattr(call, "libs", ()))
        return call(builder, arguments)

    return types.BoundFunction(Call, receiver)


def _options(cls: type, method: Any) -> dict[str, Any]:
    if not is_ours(method):
        return _USERS
    if hasattr(method, "counts_references"):
        return _ALLOCATING
    # A user's subclass may call a method that it inherits with any arm.
    return INNER | {
        "boundscheck": not is_ours(cls),
        "forceinline": getattr(method, "is_inlined", True),
    }
