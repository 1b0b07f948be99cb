"""Stand-ins for the sympy functions whose simplification takes exponential time.

Sympy takes a symbol for a complex number, and splits tanh(tanh(x)) into real and imaginary parts
to learn its sign. These have the same names, values and slopes, and simplify only constants.
"""

import sympy as sp


class _AsWritten(sp.Function):  # type: ignore[misc]
    @classmethod
    def eval(cls, argument: sp.Expr) -> sp.Expr | None:
        return getattr(sp, cls.__name__)(argument) if argument.is_number else None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        x = sp.Dummy()
        slope = getattr(sp, type(self).__name__)(x).diff(x)
        for function in _AsWritten.__subclasses__():
            slope = slope.replace(getattr(sp, function.__name__), function)
        return slope.xreplace({x: self.args[0]})


class sin(_AsWritten): ...


class cos(_AsWritten): ...


class atan(_AsWritten): ...


class sinh(_AsWritten): ...


class cosh(_AsWritten): ...


class tanh(_AsWritten): ...


class asinh(_AsWritten): ...


class erf(_AsWritten): ...


class Abs(sp.Abs):  # type: ignore[misc]
    @classmethod
    def eval(cls, argument: sp.Expr) -> sp.Expr | None:
        return abs(argument) if argument.is_Number else None
