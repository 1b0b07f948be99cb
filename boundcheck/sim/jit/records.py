"""Hands compiled code an object as one pointer to its packed attributes.

As a named tuple a part is about a hundred numbers, and every call of a method passes them all.
"""

import ctypes
import functools
import hashlib
import inspect
import struct
from collections.abc import Mapping
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import NativeValue, models, register_model, unbox
from numba.np.arrayobj import populate_array

from boundcheck.base.usercode import dumps_with_code, is_ours

_WORD = 8
_LAYOUT_FLAGS = 0x1 | 0x2 | 0x100 | 0x400  # C order, Fortran order, aligned, writeable
_GENERATOR_FIELDS = ("state", "fnptr_next_uint64", "fnptr_next_uint32", "fnptr_next_double")
_INTEGER, _DOUBLE = struct.Struct("q").pack, struct.Struct("d").pack
_record_types: dict[object, "RecordType"] = {}


class RecordType(types.Type):  # type: ignore[misc]
    """`fields` has each attribute's type and offset, and `source` is the class with the methods."""

    def __init__(
        self, source: type, fields: dict[str, tuple[Any, int]], size: int, version: object
    ) -> None:
        self.source, self.fields, self.size = source, fields, size
        named = source.__module__, source.__qualname__, version, str(fields)
        super().__init__(f"{source.__name__}_{digest(named)}")

    def classes(self) -> list[type]:
        """Its own class, and those of the records in it."""
        inner = [kind for kind, _ in self.fields.values() if isinstance(kind, RecordType)]
        return [self.source, *(cls for kind in inner for cls in kind.classes())]


class Record:
    """These values as compiled code reads them. Arrays are shared, not copied.

    Records of one class but of another `version` have their methods compiled anew.
    """

    def __init__(self, source: type, values: Mapping[str, Any], version: object = None) -> None:
        vars(self).update(values)  # which also keeps alive whatever the record points to
        pieces = [_pack(value) for value in values.values()]
        key = source, version, *values, *map(kind_of, values.values())
        if key not in _record_types:
            fields, offset = {}, 0
            for (name, value), piece in zip(values.items(), pieces, strict=True):
                fields[name] = (None if piece is None else _type_of(value)), offset
                offset += len(piece or b"")
            _record_types[key] = RecordType(source, fields, offset, version)
        self._numba_type_ = _record_types[key]
        self._packed = b"".join(filter(None, pieces))

    def __eq__(self, other: Any) -> bool:
        """Whether compiled code would see the same numbers and the same arrays in both."""
        return kind_of(self) is kind_of(other) and self._packed == other._packed


class Freezable:
    """An object whose attributes and methods can be used from compiled code."""


def freeze(thing: Any) -> Any:
    """A record of the object's public attributes. Arrays are shared, not copied."""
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
    return Record(cls, values, None if is_ours(cls) else _version(cls))


def _version(cls: type) -> str:
    """A user's methods are pickled with the globals that they read, so any edit changes this."""
    members = (_function_behind(member) for _, member in inspect.getmembers(cls))
    methods = list(filter(inspect.isfunction, members))
    return digest(id(cls), dumps_with_code(methods, methods))


def _public_names(cls: type, *of_the_object: str) -> list[str]:
    names = [name for name in dir(cls) if not _is_code(getattr(cls, name, None))]
    return sorted(name for name in {*names, *of_the_object} if not name.startswith("_"))


def _function_behind(member: Any) -> Any:
    if isinstance(member, functools.cached_property):
        return member.func
    return member.fget if isinstance(member, property) else member


def _is_code(member: Any) -> bool:
    """Our own properties do not change after `start`, so they are read once."""
    function = _function_behind(member)
    return inspect.isfunction(function) and (function is member or not is_ours(function))


_our_public_names = functools.cache(_public_names)  # a user's class may change between runs


def digest(*pieces: object) -> str:
    return hashlib.sha256(repr(pieces).encode()).hexdigest()[:16]


def kind_of(value: Any) -> object:
    """Tells apart any two values that are typed differently, twenty times as fast as numba."""
    if isinstance(value, np.ndarray):
        return type(value), value.dtype, value.ndim, value.flags.num & _LAYOUT_FLAGS
    if isinstance(value, Record):
        return value._numba_type_
    if isinstance(value, tuple):
        return type(value), *map(kind_of, value)
    if isinstance(value, int):
        return type(value), -(2**63) <= value < 2**63
    return value if isinstance(value, str) else type(value)


def _type_of(value: Any) -> Any:
    return types.literal(str(value)) if isinstance(value, str) else numba.typeof(value)


def _pack(value: Any) -> bytes | None:
    """The words that `_load` reads, or None if compiled code cannot use such a value."""
    kind = type(value)
    if kind is float:
        return _DOUBLE(value)
    if kind in (np.ndarray, np.memmap) and value.dtype.kind in "biufc" and value.dtype.isnative:
        words = value.ctypes.data, *value.shape, *value.strides
        return struct.pack(f"P{2 * value.ndim}q", *words)
    if kind is int:
        return _INTEGER(value) if -(2**63) <= value < 2**63 else None
    if kind is Record:
        return bytes(value._packed)
    if isinstance(value, bool | complex | np.number | np.bool_):
        return np.asarray(value).tobytes().ljust(_WORD, b"\0")
    if isinstance(value, np.random.Generator):
        bits = value.bit_generator.ctypes
        pointers = bits.state, bits.next_uint64, bits.next_uint32, bits.next_double
        return struct.pack("4P", *(ctypes.cast(each, ctypes.c_void_p).value for each in pointers))
    if isinstance(value, tuple) and not any(isinstance(each, str | Record) for each in value):
        pieces: list[Any] = [_pack(each) for each in value]
        return None if None in pieces else b"".join(pieces)
    return b"" if value is None or isinstance(value, str) else None


class _Reader:
    """Loads one word after another."""

    def __init__(self, builder: Any, record: Any, offset: int) -> None:
        self._builder, self._record, self._offset = builder, record, offset

    def address(self) -> Any:
        return self._builder.gep(self._record, [cgutils.intp_t(self._offset)], inbounds=True)

    def next(self, kind: Any, size: int = _WORD) -> Any:
        value = self._builder.load(self._builder.bitcast(self.address(), kind.as_pointer()))
        # No store can change it, so LLVM may keep it in a register.
        value.set_metadata("invariant.load", self._builder.module.add_metadata([]))
        self._offset += max(size, _WORD)
        return value


def _load(context: Any, builder: Any, kind: Any, reader: _Reader) -> Any:
    if isinstance(kind, RecordType):
        return reader.address()
    if isinstance(kind, types.Array):
        array, item = context.make_array(kind)(context, builder), context.get_data_type(kind.dtype)
        data, size = reader.next(item.as_pointer()), context.get_abi_sizeof(item)
        shape, strides = ([reader.next(cgutils.intp_t) for _ in range(kind.ndim)] for _ in range(2))
        return populate_array(array, data, shape, strides, size, meminfo=None)._getvalue()
    if isinstance(kind, types.BaseTuple):
        items = [_load(context, builder, each, reader) for each in kind]
        return context.make_tuple(builder, kind, items)
    if isinstance(kind, types.NumPyRandomGeneratorType):
        generator = cgutils.create_struct_proxy(kind)(context, builder)
        bits_type = context.data_model_manager[kind].get_member_fe_type("bit_generator")
        bits = cgutils.create_struct_proxy(bits_type)(context, builder)
        for name in _GENERATOR_FIELDS:
            setattr(bits, name, reader.next(cgutils.intp_t))
        generator.bit_generator = bits._getvalue()
        return generator._getvalue()
    if isinstance(kind, types.NoneType | types.StringLiteral):
        return context.get_dummy_value()
    stored: ir.Type = context.get_data_type(kind)
    value = reader.next(stored, context.get_abi_sizeof(stored))
    return context.data_model_manager[kind].from_data(builder, value)


def load_field(context: Any, builder: Any, kind: RecordType, record: Any, name: str) -> Any:
    field, offset = kind.fields[name]
    return _load(context, builder, field, _Reader(builder, record, offset))


@register_model(RecordType)
class _Pointer(models.OpaqueModel):  # type: ignore[misc]
    def from_argument(self, builder: Any, value: Any) -> Any:
        """LLVM moves a load out of a loop only if it cannot fail. That saves 4% of a round."""
        if isinstance(value, ir.Argument):
            value.attributes.dereferenceable, value.attributes.align = self.fe_type.size, _WORD
        return value


@unbox(RecordType)  # type: ignore[untyped-decorator]
def _unbox(_: RecordType, record: Any, c: Any) -> Any:
    packed = c.pyapi.object_getattr_string(record, "_packed")
    c.pyapi.decref(packed)  # the record holds it
    return NativeValue(c.pyapi.bytes_as_string(packed))
