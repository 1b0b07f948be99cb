"""Three operations that compiled code needs and numba lacks."""

import math
import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.extending import intrinsic, lower_builtin, type_callable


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


@intrinsic  # type: ignore[untyped-decorator]
def call_python(_: Any, address: Any, numbers: Any) -> Any:
    """Call the live object with this `id` on a tuple of numbers. Give its float, or else NaN.

    An exception stops the kernel, and reaches its caller. Through ctypes none could, and each call
    would take 0.1 microseconds longer.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        python = context.get_python_api(builder)
        values = cgutils.unpack_tuple(builder, arguments[1])
        objects = list(map(python.from_native_value, numbers, values))
        result = python.call_function_objargs(builder.inttoptr(arguments[0], python.pyobj), objects)
        for each in objects:
            python.decref(each)
        with builder.if_then(cgutils.is_null(builder, result), likely=False):
            context.call_conv.return_exc(builder)
        answer = cgutils.alloca_once_value(builder, ir.DoubleType()(math.nan))
        kinds = python.get_type(result), python.get_c_object("PyFloat_Type")
        with builder.if_then(builder.icmp_unsigned("==", *kinds)):
            builder.store(python.float_as_double(result), answer)
        python.decref(result)
        return builder.load(answer)

    return types.float64(types.int64, numbers), generate
