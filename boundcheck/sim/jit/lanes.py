"""Arithmetic on several doubles at once, for compiled code. LLVM will not find it unaided."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

WIDTH = 4
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_lanes = type("Lanes", (types.Type,), {})("lanes")
register_model(type(_lanes))(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), _VECTOR.as_pointer())


def _llvm(name: str) -> Any:
    """Calls an LLVM function. An argument that is one double stands in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vectors = list(arguments)
        for position, value in enumerate(arguments):
            for lane in range(WIDTH * (value.type != _VECTOR)):
                filled = vectors[position] if lane else _VECTOR(None)
                vectors[position] = builder.insert_element(filled, value, ir.IntType(32)(lane))
        shape = ir.FunctionType(_VECTOR, [_VECTOR] * len(vectors))
        function = cgutils.get_or_insert_function(builder.module, shape, f"llvm.{name}.v{WIDTH}f64")
        return builder.call(function, vectors)

    return generate


@intrinsic  # type: ignore[untyped-decorator]
def load(_: Any, array: Any, start: Any) -> Any:
    """WIDTH entries of a contiguous array, counted as if it were flat. Nothing is checked."""
    return _lanes(array, types.intp), lambda *call: call[1].load(_address(*call), align=8)


@intrinsic  # type: ignore[untyped-decorator]
def store(_: Any, array: Any, start: Any, values: Any) -> Any:
    def generate(*call: Any) -> None:
        call[1].store(call[3][2], _address(*call), align=8)

    return types.void(array, types.intp, values), generate


@intrinsic  # type: ignore[untyped-decorator]
def times_plus(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a b + c."""
    return _lanes(a, b, c), _llvm("fmuladd")


@intrinsic  # type: ignore[untyped-decorator]
def root(_: Any, values: Any) -> Any:
    return _lanes(values), _llvm("sqrt")
