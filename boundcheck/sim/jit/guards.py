"""Stops a user's compiled method wherever the machine's arithmetic would differ from Python's.

Python's integers do not wrap, and it raises where the machine goes on with inf or NaN. NumPy's
numbers go on too, so an operation on an entry of an array keeps its inf or NaN.
"""

import math
import operator
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from llvmlite import ir as llvm
from numba import types
from numba.core import ir, ir_utils
from numba.core.lowering import Lower

Fault = tuple[Any, type[Exception], str]
"""The condition in LLVM, and the error to raise if it holds."""

_CAN_WRAP = {operator.add: "sadd", operator.sub: "ssub", operator.mul: "smul"}
_DIVISIONS = (operator.truediv, operator.floordiv, operator.mod, divmod)
POWERS = (operator.pow, pow, np.power)
_SHIFTS = (operator.lshift, operator.rshift)
_TOO_LARGE = "an integer does not fit in 64 bits; use float(...) first"
_LIMIT = 2.0**63 * (1 - 1e-12)  # with room for the rounding of a power


def operation_of(expression: Any, typemap: Any) -> tuple[Any, Sequence[Any]]:
    """The Python function that an expression applies, and its operands; or None and nothing."""
    if expression.op in ("binop", "inplace_binop"):
        function = expression.fn if expression.op == "binop" else expression.immutable_fn
        return function, (expression.lhs, expression.rhs)
    if expression.op == "unary":
        return expression.fn, (expression.value,)
    if expression.op == "call" and isinstance(typemap[expression.func.name], types.Function):
        return typemap[expression.func.name].typing_key, expression.args
    return None, ()


def is_numpys(
    value: Any, definitions: Any, typemap: Any, seen: frozenset[str] = frozenset()
) -> bool:
    """Whether plain Python would surely have a NumPy number here, and not one of its own."""
    if isinstance(value, ir.Var):
        return value.name in seen or all(
            is_numpys(each, definitions, typemap, seen | {value.name})
            for each in definitions[value.name]
        )
    if not isinstance(value, ir.Expr):
        return False
    if value.op in ("getitem", "static_getitem"):
        return isinstance(typemap[value.value.name], types.Array)
    function, operands = operation_of(value, typemap)
    if value.op == "call":
        owner = getattr(typemap[value.func.name], "this", None)
        is_of_numpy = isinstance(function, np.ufunc) or _module(function) == "numpy"
        return is_of_numpy or isinstance(owner, types.Array)
    return function is not operator.not_ and any(
        is_numpys(each, definitions, typemap, seen) for each in operands
    )


def _module(function: Any) -> str | None:
    return getattr(function, "__module__", None)


class GuardedLower(Lower):  # type: ignore[misc]
    """Numba's translation to LLVM, with a test after each operation that can go wrong."""

    def init(self) -> None:
        super().init()
        self._definitions = ir_utils.build_definitions(self.blocks)

    def lower_inst(self, statement: Any) -> None:
        if isinstance(statement, ir.SetItem | ir.StaticSetItem):
            entry = getattr(self.typeof(statement.target.name), "dtype", None)
            if isinstance(entry, types.Integer) and self._is(statement.value, types.Float):
                self._raise_if(self._no_integer(self._double(statement.value)))
        super().lower_inst(statement)

    def lower_expr(self, kind: Any, expression: Any) -> Any:
        result = super().lower_expr(kind, expression)
        function, operands = operation_of(expression, self.fndesc.typemap)
        if operands and all(
            self._is(each, types.Integer, types.Float, types.Boolean) for each in operands
        ):
            returned = self.fndesc.calltypes[expression].return_type
            is_pythons = not is_numpys(expression, self._definitions, self.fndesc.typemap)
            has_domain = function in POWERS or _module(function) == "math"
            if function in _DIVISIONS and is_pythons:
                is_zero = self._compare("==", self._double(operands[1]), 0)
                self._raise_if((is_zero, ZeroDivisionError, "division by zero"))
            elif returned == types.int64:
                for fault in self._of_integer(function, operands):
                    self._raise_if(fault)
            elif isinstance(returned, types.Float) and is_pythons and has_domain:
                double = self.context.cast(self.builder, result, kind, types.float64)
                self._raise_if(self._outside_the_domain(double, operands))
        return result

    def _of_integer(self, function: Any, operands: Sequence[Any]) -> Iterator[Fault]:
        builder, first = self.builder, self._double(operands[0])
        if self._is(operands[0], types.Float):  # int, round, floor and ceil
            yield self._no_integer(first)
        elif function in _CAN_WRAP:
            checked = getattr(builder, f"{_CAN_WRAP[function]}_with_overflow")
            both = checked(*(self._cast_var(each, types.int64) for each in operands))
            yield builder.extract_value(both, 1), OverflowError, _TOO_LARGE
        elif function in POWERS:
            exponent = self._double(operands[1])
            negative = "an integer to a negative power is no integer; use float(...) first"
            yield self._compare("<", exponent, 0), ValueError, negative
            yield self._no_integer(self._llvm("pow", first, exponent))
        elif function in _SHIFTS:
            places = self._double(operands[1])
            outside = builder.or_(self._compare("<", places, 0), self._compare(">", places, 63))
            yield outside, ValueError, "a shift must be by 0 to 63 places"
            if function is operator.lshift:
                yield self._no_integer(builder.fmul(first, self._llvm("exp2", places)))

    def _no_integer(self, value: Any) -> Fault:
        fits = self._compare("<", self._llvm("fabs", value), _LIMIT)
        return self.builder.not_(fits), OverflowError, _TOO_LARGE

    def _outside_the_domain(self, result: Any, operands: Sequence[Any]) -> Fault:
        """NaN from numbers, or infinity from finite numbers."""
        builder = self.builder
        is_new_nan = builder.fcmp_unordered("uno", result, result)
        is_new_infinity = self._compare("==", self._llvm("fabs", result), math.inf)
        for operand in map(self._double, operands):
            is_new_nan = builder.and_(is_new_nan, builder.fcmp_ordered("ord", operand, operand))
            is_finite = self._compare("<", self._llvm("fabs", operand), math.inf)
            is_new_infinity = builder.and_(is_new_infinity, is_finite)
        return builder.or_(is_new_nan, is_new_infinity), ValueError, "math domain or range error"

    def _raise_if(self, fault: Fault) -> None:
        condition, error, message = fault
        with self.builder.if_then(condition, likely=False):
            self.return_exception(error, (message,), self.loc)

    def _is(self, variable: Any, *kinds: type) -> bool:
        return isinstance(self.typeof(variable.name), kinds)

    def _double(self, variable: Any) -> Any:
        return self._cast_var(variable, types.float64)

    def _compare(self, relation: str, value: Any, number: float) -> Any:
        return self.builder.fcmp_ordered(relation, value, llvm.DoubleType()(float(number)))

    def _llvm(self, name: str, *values: Any) -> Any:
        double = llvm.DoubleType()
        shape = llvm.FunctionType(double, [double] * len(values))
        function = self.builder.module.declare_intrinsic(f"llvm.{name}", [double], shape)
        return self.builder.call(function, values)
