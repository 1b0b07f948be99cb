"""Reads a user's formula by a whitelist. Nothing is executed, and no name is sympy's."""

import ast
import functools
import math
import operator
import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

import sympy as sp

from boundcheck.claims import functions
from boundcheck.claims.evaluation import Scope
from boundcheck.claims.expressions import OPERATORS, named, operator_named, unfolded
from boundcheck.errors import InputError, UnknownName, suggestion

MAX_LENGTH = 1_000
MAX_TERMS = 2_000  # with every definition written out
MAX_EXPONENT = 100
MAX_NUMBER = 1e300
MAX_DEPTH = 20  # of functions and powers within one another

_DIGITS = 40  # so that sympy's (1 - 0.99)*100 is still 1 as a float
_LARGEST_EXACT_EXPONENT = 1_000

ROLES = ("agent", "attack", "environment", "log")
"""Those whose attributes a formula can read, as in `attack.ledger`."""

_LAMBDA = "lambda__"  # `lambda` is a keyword to Python's parser
_SPELLINGS = {"^": "**", "≤": "<=", "≥": ">=", "\N{MINUS SIGN}": "-", "·": "*", "\n": " "}
_GREEK = ("alpha", "beta", "gamma", "delta", "rho")
_LETTERS = str.maketrans(dict(zip("αβγδρλ", (*_GREEK, "lambda"), strict=True)))
_FUNCTIONS: dict[str, Callable[..., sp.Expr]] = {
    "log": sp.log,
    "ln": sp.log,
    "log2": lambda x: sp.log(x, 2),
    "log10": lambda x: sp.log(x, 10),
    "exp": sp.exp,
    "sqrt": sp.sqrt,
    **{
        name: getattr(functions, name)
        for name in ("sin", "cos", "atan", "sinh", "tanh", "asinh", "erf")
    },
    "abs": functions.Abs,
    "min": sp.Min,
    "max": sp.Max,
    "floor": sp.floor,
    "ceil": sp.ceiling,
}
_ARITHMETIC = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}
_COMPARISONS = {
    ast.LtE: "<=",
    ast.GtE: ">=",
    ast.Lt: "<",
    ast.Gt: ">",
    ast.Eq: "==",
    ast.NotEq: "!=",
}


def plain_name(spelling: str) -> str:
    """The one name that every spelling of it stands for: `lam` and the Greek letter are lambda."""
    if not spelling.isidentifier() or _SPELLINGS.keys() & set(spelling):
        raise InputError(f"{spelling!r} cannot be a name; use letters, digits and _")
    name = unicodedata.normalize("NFKC", spelling).translate(_LETTERS)  # NFKC as Python's parser
    return "lambda" if name in (_LAMBDA, "lam") else name


class Parser:
    def __init__(self, names: Iterable[str], *, is_about_runs: bool = True) -> None:
        """Only a formula about runs has attributes, conditionals, and operators such as `after`."""
        self._is_about_runs = is_about_runs
        self._meanings = {name: (sp.Symbol(name), 1) for name in names} | {"pi": (sp.pi, 1)}
        self._terms = 0

    def declare(self, name: str, symbol: sp.Symbol) -> None:
        """From now on `name` stands for the symbol, whatever it meant before."""
        self._meanings[plain_name(name)] = (symbol, 1)

    def define(self, name: str, source: str) -> sp.Expr:
        """From now on `name` stands for the formula, whatever it meant before."""
        name = plain_name(name)
        expression = named(name, self.expression(source))
        self._meanings[name] = (expression, self._terms)
        return expression

    def expression(self, source: str) -> sp.Expr:
        return self._read(source, self._expression)

    def comparisons(self, source: str) -> list[sp.Basic]:
        """`a <= b <= c and d > e` as three comparisons."""
        return list(self._read(source, self._comparisons))

    def _read(self, source: str, convert: Callable[[ast.expr], Any]) -> Any:
        if len(source) > MAX_LENGTH:
            raise InputError(f"a formula may have {MAX_LENGTH:,} characters; use `define`")
        spelled = source.translate(str.maketrans(_SPELLINGS)).strip()
        self._terms = 0
        try:
            return convert(ast.parse(re.sub(r"\blambda\b", _LAMBDA, spelled), mode="eval").body)
        except InputError:
            raise
        except SyntaxError:
            raise InputError(f"cannot read {source!r}; write it as in 2*K*log(T)**2") from None
        except (TypeError, ValueError, ArithmeticError, RecursionError, MemoryError):
            raise InputError(f"cannot make a real formula of {source!r:.80}") from None

    def _comparisons(self, node: ast.expr) -> list[sp.Basic]:
        if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And):
            return [comparison for part in node.values for comparison in self._comparisons(part)]
        if not isinstance(node, ast.Compare) or {*map(type, node.ops)} - _COMPARISONS.keys():
            raise InputError(f"{_shown(node)} must be a comparison, such as T >= 1000")
        sides = [self._expression(side) for side in (node.left, *node.comparators)]
        return [
            sp.Rel(left, right, _COMPARISONS[type(op)], evaluate=False)
            for left, op, right in zip(sides, node.ops, sides[1:], strict=False)
        ]

    def _condition(self, node: ast.expr) -> sp.Basic:
        if isinstance(node, ast.BoolOp):
            join = sp.And if isinstance(node.op, ast.And) else sp.Or
            return join(*map(self._condition, node.values))
        return sp.And(*self._comparisons(node))

    def _expression(self, node: ast.expr) -> sp.Expr:
        result = self._convert(node)
        self._terms += 1
        if self._terms > MAX_TERMS:
            raise InputError(f"a formula may have {MAX_TERMS:,} terms, definitions included")
        written_out = unfolded(result)  # a definition must not hide a number from these limits
        if _depth(written_out) > MAX_DEPTH:
            raise InputError(f"functions and powers may be nested {MAX_DEPTH} deep")
        if written_out.is_number and not abs(_value(written_out)) <= MAX_NUMBER:
            raise InputError(f"{_shown(node)} is not a real number below {MAX_NUMBER:g}")
        if written_out.has(sp.zoo, sp.nan, sp.I):
            raise InputError(f"{_shown(node)} is not a real number")
        sizes = [max(abs(n.p), n.q) for n in written_out.atoms(sp.Rational)]
        if any(size > MAX_NUMBER for size in [*sizes, *map(abs, written_out.atoms(sp.Float))]):
            raise InputError(f"{_shown(node)} holds a number beyond {MAX_NUMBER:g}")
        return result

    def _convert(self, node: ast.expr) -> sp.Expr:
        match node:
            case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
                return sp.Integer(value) if isinstance(value, int) else _decimal(value)
            case ast.Name(id=name):
                return self._name(plain_name(name))
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as op, operand=operand):
                sign = sp.Integer(-1 if isinstance(op, ast.USub) else 1)
                return self._apply(operator.mul, sign, self._expression(operand))
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _ARITHMETIC:
                a, b = self._expression(left), self._expression(right)
                if isinstance(op, ast.Pow):
                    if unfolded(b).is_number and abs(_value(b)) > MAX_EXPONENT:
                        limit = f"an exponent may be at most {MAX_EXPONENT}"
                        raise InputError(f"{_shown(node)}: {limit}")
                    b = as_exponent(b)
                return self._apply(_ARITHMETIC[type(op)], a, b)
            case ast.Attribute(value=ast.Name(id=role), attr=attribute) if (
                self._is_about_runs and role in ROLES and not attribute.startswith("_")
            ):
                return sp.Symbol(f"{role}.{attribute.replace(_LAMBDA, 'lambda')}")
            case ast.Attribute(value=ast.Name(id=paper), attr=name) if (
                f"{paper}.{name}" in self._meanings
            ):
                return self._meanings[f"{paper}.{name}"][0]
            case ast.IfExp(test=test, body=body, orelse=otherwise) if self._is_about_runs:
                first = self._expression(body), self._condition(test)
                return sp.Piecewise(first, (self._expression(otherwise), True), evaluate=False)
            case ast.Call(func=ast.Name(id=name), args=[operand], keywords=[]) if (
                self._is_about_runs and name.lower() in OPERATORS
            ):
                return operator_named(name.lower())(self._expression(operand))
            case ast.Call(func=ast.Name(id=name), args=[_, *_] as arguments, keywords=[]):
                if name.lower() in OPERATORS and self._is_about_runs:
                    raise InputError(f"{name} takes one formula")
                if name.lower() not in _FUNCTIONS:
                    hint = suggestion(name, [*_FUNCTIONS, *OPERATORS])
                    raise InputError(f"unknown function {name!r}; {hint}")
                values = [self._expression(each) for each in arguments]
                return self._apply(functools.partial(_call, name.lower()), *values)
        raise InputError(f"{_shown(node)} is not allowed; use numbers, names, + - * / ** and log")

    def _apply(self, function: Callable[..., sp.Expr], *arguments: sp.Expr) -> sp.Expr:
        return function(*arguments)

    def _name(self, name: str) -> sp.Expr:
        if name not in self._meanings:
            hint = suggestion(name, self._meanings)
            error = UnknownName(f"unknown name {name!r}; `define` it, or {hint}")
            error.name = name
            raise error
        meaning, terms = self._meanings[name]
        self._terms += terms
        return meaning


def _call(name: str, *arguments: sp.Expr) -> sp.Expr:
    function = _FUNCTIONS[name]
    if name in ("log", "ln", "min", "max"):
        return function(*arguments)
    (argument,) = arguments
    if name == "exp":
        return function(as_exponent(argument))
    constant = unfolded(argument)
    if name in ("floor", "ceil") and constant.is_number and not constant.is_Rational:
        # Sympy would seek every digit of floor(exp(600)), and fail on a whole number in disguise.
        whole = _value(function(constant, evaluate=False))
        return sp.Integer(int(whole)) if abs(whole) < 2**53 else sp.Float(whole)
    return function(argument)


def as_exponent(exponent: sp.Expr) -> sp.Expr:
    """With long whole numbers as floats: sympy would write out exp(10**9*log(3)) as 3**10**9."""
    written_out = unfolded(exponent)
    long = [
        n for n in written_out.atoms(sp.Rational) if max(abs(n.p), n.q) > _LARGEST_EXACT_EXPONENT
    ]
    digits = {n: _DIGITS + int(math.log10(n.q)) for n in long}  # or 1 + 1e-50 would become 1
    return written_out.xreplace({n: sp.Float(n, digits[n]) for n in long}) if long else exponent


def _decimal(value: float) -> sp.Expr:
    """The number as it was typed, not its nearest float."""
    return sp.Float(repr(value), _DIGITS)


def _value(constant: sp.Expr) -> float:
    return float(Scope(dict[str, float]().__getitem__)(constant))


def _depth(node: sp.Expr) -> int:
    inner = max(map(_depth, node.args), default=0)
    return inner + 1 if node.is_Function or node.is_Pow else inner


def _shown(node: ast.expr) -> str:
    return f"{ast.unparse(node).replace(_LAMBDA, 'lambda')!r:.60}"
