"""Formulas in sympy, which is how claims are written in Python, and the way to terms and back."""

import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
import sympy as sp
from sympy.core.symbol import Str

from boundcheck.base.errors import InputError
from boundcheck.formulas.arranging import fraction
from boundcheck.formulas.operations import OPERATIONS, row_of
from boundcheck.formulas.structure import PLAIN_SUM, applied, called, normal, written_arguments
from boundcheck.formulas.terms import (
    BINDERS,
    FALSE,
    TRUE,
    UNDEFINED,
    ZERO,
    Definition,
    Term,
    name,
    node,
    number,
    replaced,
    subterms,
)

Formula = Any
"""A sympy expression, a number or a term."""

_BY_SYMPYS_NAME = {row.sympy: row.name for row in OPERATIONS.values() if row.sympy}


class _Opaque(sp.Expr):  # type: ignore[misc]
    """A node that sympy cannot simplify. Its first argument is its label."""

    is_commutative = True
    is_number = False

    def __new__(cls, label: Str, *args: Any) -> Any:
        # Sympy would lift a conditional out of any node, even out of a sum over rounds.
        return sp.Expr.__new__(cls, label, *map(_with_conditionals_hidden, args))

    def _eval_Abs(self) -> sp.Expr:
        """Sympy would take it for complex, and write the root of it times its conjugate."""
        return sp.Abs(self, evaluate=False)


class _Call(_Opaque):
    """An operation of the table that sympy does not have."""

    def _sympystr(self, printer: Any) -> str:
        return f"{self.args[0]}({printer.stringify(self.args[1:], ', ')})"


class _Named(_Opaque):
    """A term such as omega(T). After its label come a Lambda, and the Lambda's arguments."""

    def _sympystr(self, printer: Any) -> str:
        return f"{self.args[0]}({printer.stringify(self.args[2:], ', ')})".removesuffix("()")


def _with_conditionals_hidden(expression: sp.Basic) -> sp.Basic:
    def hidden(*cases: Any) -> sp.Expr:
        result = sp.nan
        for value, condition in reversed(cases):
            is_default = condition is sp.true
            result = value if is_default else _Call(Str("if"), condition, value, result)
        return result

    return expression.replace(sp.Piecewise, hidden) if expression.has(sp.Piecewise) else expression


def function_named(op: str) -> Callable[..., sp.Expr]:
    """An operation of the table, for formulas in sympy."""

    def call(*arguments: Formula, **options: Formula) -> sp.Expr:
        own = "weighted norm" if op == "norm" and len(arguments) == 2 else op
        if options:
            own = called(op, ZERO, **dict.fromkeys(options, ZERO)).op
            plain = {key: sympy_of(value) for key, value in PLAIN_SUM.items()}
            arguments = (*arguments, *(plain | options).values())
        if OPERATIONS[own].arity != len(arguments):
            raise InputError(f"{op} cannot take {len(arguments)} arguments")
        return _Call(Str(own), *[sp.sympify(x, strict=True) for x in arguments])

    return call


def _as_lambda(function: Callable[..., sp.Expr]) -> sp.Lambda:
    parameters = inspect.signature(function).parameters.values()
    variables = tuple(sp.Dummy(each.name) for each in parameters if each.default is each.empty)
    return sp.Lambda(variables, function(*variables))


def define(label: str, function: Callable[..., sp.Expr]) -> Callable[..., sp.Expr]:
    """Give a formula a name: `omega = define("omega", lambda n: ...)`, then `omega(T)`."""
    definition = _as_lambda(function)
    return lambda *arguments: _Named(Str(label), definition, *map(sp.S, arguments))


def named(label: str, expression: sp.Expr) -> sp.Expr:
    """A term that is printed by its name."""
    return define(label, lambda: expression)()


def largest(right_side: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
    """The largest n with n <= f(n), for an increasing, sublinear f."""
    return _Call(Str("largest"), _as_lambda(right_side))


@dataclass(frozen=True)
class Foreign:
    """A function of sympy's that is not in the table. It has values, and nothing else is known."""

    function: Any

    def __repr__(self) -> str:
        return str(self.function.__name__)

    def in_doubles(self, *values: Any) -> Any:
        return np.asarray(_lambdified(self.function, len(values))(*values), float)[()]


@functools.cache
def _lambdified(function: Any, arity: int) -> Any:
    variables = [sp.Dummy() for _ in range(arity)]
    return sp.lambdify(variables, function(*variables), ["scipy", "numpy"])


def term_of(formula: Formula) -> Term:
    """The term for a sympy expression or a number. Text is never read as a formula here."""
    if isinstance(formula, Term):
        return formula
    try:
        return _converted(sp.sympify(formula, strict=True))
    except sp.SympifyError:
        raise InputError(f"{formula!r} is not a sympy expression") from None


@functools.lru_cache(maxsize=2**14, typed=True)
def _converted(expression: sp.Basic) -> Term:
    kind = type(expression).__name__
    if isinstance(expression, sp.Dummy):  # its binder will number it in a way that lasts
        return node("variable", data=(expression.name, -expression.dummy_index))
    if expression.is_Symbol:
        return name(expression.name)
    if expression.is_Atom:
        return _constant(expression)
    if isinstance(expression, _Named):
        return _named(str(expression.args[0]), *expression.args[1:])
    if isinstance(expression, _Call):
        op, (first, *others) = str(expression.args[0]), expression.args[1:]
        if op == "largest":
            return _bound(op, *first.variables, first.expr)
        return applied(op, *map(_converted, (first, *others)))
    if isinstance(expression, sp.Sum | sp.Integral) and [*map(len, expression.limits)] == [3]:
        variable, *limits = expression.limits[0]
        return _bound(
            "series" if kind == "Sum" else "integral", variable, expression.function, *limits
        )
    if isinstance(expression, sp.Piecewise):
        return _converted(_with_conditionals_hidden(expression))
    if expression.is_Add:
        return _sum(expression)
    if expression.is_Mul or expression.is_Pow:
        return _product(expression)
    args = [_converted(each) for each in expression.args]
    if kind == "Implies":
        return node("or", node("not", args[0]), args[1])
    if kind == "ITE":
        otherwise = node("and", node("not", args[0]), args[2])
        return node("or", node("and", args[0], args[1]), otherwise)
    if kind == "log" and len(args) == 2:
        return node("*", node("log", args[0]), node("1/", node("log", args[1])))
    if kind in _BY_SYMPYS_NAME and type(expression) is getattr(sp, kind):
        return node(_BY_SYMPYS_NAME[kind], *args)
    if isinstance(expression, sp.Function):
        return node("foreign", *args, data=Foreign(expression.func))
    raise InputError(f"{expression} is not a formula of real numbers")


def _constant(atom: sp.Basic) -> Term:
    special = {sp.true: TRUE, sp.false: FALSE, sp.pi: node("pi"), sp.E: node("exp", 1)}
    if atom in special:
        return special[atom]
    if not atom.is_extended_real:
        return node("*", 0, UNDEFINED)
    if atom.is_negative or atom is -sp.oo:
        return node("-", _constant(-atom))
    if atom is sp.oo:
        return UNDEFINED  # which is infinite in doubles
    if atom.is_Rational:
        return number(atom.p) if atom.q == 1 else node("*", atom.p, node("1/", atom.q))
    return number(Fraction(repr(float(atom))))  # a float stands for the decimal that was typed


def _sum(total: sp.Add) -> Term:
    first, *others = total.as_ordered_terms()
    signed = [
        node("-", _converted(-each)) if each.as_coeff_Mul()[0].is_negative else _converted(each)
        for each in others
    ]
    return node("+", _converted(first), *signed)


def _product(product: sp.Expr) -> Term:
    """As one fraction, with its factors in the order in which sympy prints them."""
    coefficient, rest = product.as_coeff_Mul()
    top, bottom = (
        sp.fraction(abs(coefficient)) if coefficient.is_Rational else (abs(coefficient), 1)
    )
    above, below = ([_converted(each)] if each != 1 else [] for each in (top, bottom))
    for factor in rest.as_ordered_factors():
        base, exponent = factor.args if factor.is_Pow else (factor, sp.S.One)
        is_divisor = exponent.is_Number and exponent.is_negative
        (below if is_divisor else above).append(_power(base, -exponent if is_divisor else exponent))
    return fraction(above, below, is_negative=bool(coefficient.is_negative))


def _power(base: sp.Expr, exponent: sp.Expr) -> Term:
    if exponent is sp.S.One:
        return _converted(base)
    if exponent is sp.S.Half:
        return node("sqrt", _converted(base))
    return node("power", _converted(base), _converted(exponent))


def _named(label: str, function: sp.Lambda, *arguments: sp.Expr) -> Term:
    body, variables = _converted(function.expr), list(map(_converted, function.variables))
    values = list(map(_converted, arguments))
    if not variables:
        return node("named", body, data=Definition(label))
    shown = tuple(node("variable", data=(each.name, 0)) for each in function.variables)
    generic, value = (
        replaced(body, dict(zip(variables, new, strict=True)), node) for new in (shown, values)
    )
    return node("named", value, *values, data=Definition(label, shown, generic))


def _bound(op: str, symbol: sp.Symbol, function: sp.Expr, *limits: sp.Expr) -> Term:
    """The variable gets a number above those of the binders within, so that none can capture it."""
    body = _converted(function)
    inner = [each.args[0].data[1] for each in subterms(body) if each.op in BINDERS]
    variable = node("variable", data=(symbol.name, 1 + max(inner, default=0)))
    body = replaced(body, {_converted(symbol): variable}, node)
    return node(op, variable, body, *map(_converted, limits))


def factored(term: Term) -> Term:
    """The same formula wherever that is defined, with common factors taken out."""
    expression = sympy_of(term)
    is_rational = expression.is_rational_function()
    return term_of(
        sp.factor(expression) if is_rational else sp.factor_terms(sp.together(expression))
    )


def sympy_of(term: Term, symbols: Mapping[str, sp.Expr] | None = None) -> sp.Basic:
    """The formula for sympy, which simplifies it. `symbols` stand for some of its names."""

    @functools.cache
    def convert(part: Term) -> sp.Basic:
        match part.op:
            case "number":
                return sp.Rational(part.data)
            case "name":
                return (symbols or {}).get(part.data, sp.Symbol(part.data))
            case "variable":
                return sp.Dummy(part.data[0], dummy_index=abs(part.data[1]))
            case "identity":
                return sp.Symbol("identity")
            case "named" | "vector" | "matrix":
                return convert(part.args[0])
        return _in_sympy(part, list(map(convert, written_arguments(part))))

    return convert(normal(term))


def _in_sympy(term: Term, args: list[sp.Basic]) -> sp.Basic:
    match term.op:
        case "pi":
            return sp.pi
        case "1/":
            return 1 / args[0]
        case "if":
            return sp.Piecewise((args[1], args[0]), (args[2], True))
        case "largest":
            return _Call(Str("largest"), sp.Lambda((args[0],), args[1]))
        case "series" | "integral":
            return (sp.Sum if term.op == "series" else sp.Integral)(args[1], (args[0], *args[2:]))
        case "foreign":
            return term.data.function(*args)
    function = row_of(term).sympy
    return getattr(sp, function)(*args) if function else _Call(Str(term.op), *args)
