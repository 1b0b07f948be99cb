"""Reads a user's formula by a whitelist. Nothing is executed, and no name is sympy's."""

import ast
import operator
import re
from collections.abc import Callable, Collection
from typing import Any

import sympy as sp

from boundcheck.bounds.expressions import named
from boundcheck.errors import InputError, suggestion

MAX_LENGTH = 1_000
MAX_TERMS = 2_000  # with every definition written out
MAX_EXPONENT = 100
MAX_NUMBER = 1e300

_LAMBDA = "lambda__"  # `lambda` is a keyword to Python's parser
_SPELLINGS = {"^": "**", "≤": "<=", "≥": ">=", "\N{MINUS SIGN}": "-", "·": "*", "\n": " "}
_GREEK = ("alpha", "beta", "gamma", "delta", "rho")
_LETTERS = dict(zip("αβγδρλ", (*_GREEK, "lambda"), strict=True))
_FUNCTIONS: dict[str, Callable[..., sp.Expr]] = {
    "log": sp.log,
    "ln": sp.log,
    "log2": lambda x: sp.log(x, 2),
    "log10": lambda x: sp.log(x, 10),
    "exp": sp.exp,
    "sqrt": sp.sqrt,
    **{name: getattr(sp, name) for name in ("sin", "cos", "atan", "sinh", "tanh", "asinh", "erf")},
    "abs": sp.Abs,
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


class Parser:
    def __init__(self, names: Collection[str]) -> None:
        self._meanings = {name: (sp.Symbol(name), 1) for name in names} | {"pi": (sp.pi, 1)}
        self._terms = 0

    def define(self, name: str, source: str) -> None:
        if not name.isidentifier():
            raise InputError(f"{name!r} cannot be a name; use letters, digits and _")
        expression = named(name, self.expression(source))
        self._meanings[name] = (expression, self._terms)

    def expression(self, source: str) -> sp.Expr:
        return self._read(source, self._expression)

    def comparisons(self, source: str) -> list[sp.Basic]:
        """`a <= b <= c and d > e` as three comparisons."""
        return list(self._read(source, self._comparisons))

    def _read(self, source: str, convert: Callable[[ast.expr], Any]) -> Any:
        if len(source) > MAX_LENGTH:
            raise InputError(f"a formula may have {MAX_LENGTH:,} characters; use `define`")
        spelled = source.translate(str.maketrans(_SPELLINGS | _LETTERS)).strip()
        self._terms = 0
        try:
            return convert(ast.parse(re.sub(r"\blambda\b", _LAMBDA, spelled), mode="eval").body)
        except InputError:
            raise
        except SyntaxError:
            raise InputError(f"cannot read {source!r}; write it as in 2*K*log(T)**2") from None
        except (TypeError, ValueError, RecursionError, MemoryError):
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

    def _expression(self, node: ast.expr) -> sp.Expr:
        result = self._convert(node)
        self._terms += 1
        if self._terms > MAX_TERMS:
            raise InputError(f"a formula may have {MAX_TERMS:,} terms, definitions included")
        if result.is_number and not (result.is_extended_real and abs(result) <= MAX_NUMBER):
            raise InputError(f"{_shown(node)} is not a real number below {MAX_NUMBER:g}")
        if any(max(abs(n.p), n.q) > MAX_NUMBER for n in result.atoms(sp.Rational)):
            raise InputError(f"{_shown(node)} holds a number beyond {MAX_NUMBER:g}")
        return result

    def _convert(self, node: ast.expr) -> sp.Expr:
        match node:
            case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
                return sp.Integer(value) if isinstance(value, int) else sp.Float(value)
            case ast.Name(id=name):
                return self._name("lambda" if name in (_LAMBDA, "lam") else name)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as op, operand=operand):
                return self._expression(operand) * (-1 if isinstance(op, ast.USub) else 1)
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _ARITHMETIC:
                a, b = self._expression(left), self._expression(right)
                if isinstance(op, ast.Pow) and b.is_number and abs(b) > MAX_EXPONENT:
                    raise InputError(f"{_shown(node)}: an exponent may be at most {MAX_EXPONENT}")
                return _ARITHMETIC[type(op)](a, b)
            case ast.Call(func=ast.Name(id=name), args=[_, *_] as arguments, keywords=[]):
                if name.lower() not in _FUNCTIONS:
                    raise InputError(f"unknown function {name!r}; {suggestion(name, _FUNCTIONS)}")
                if name.lower() == "sqrt" and len(arguments) > 1:
                    raise TypeError  # sympy would take the second for an option
                return _FUNCTIONS[name.lower()](*map(self._expression, arguments))
        raise InputError(f"{_shown(node)} is not allowed; use numbers, names, + - * / ** and log")

    def _name(self, name: str) -> sp.Expr:
        if name not in self._meanings:
            raise InputError(
                f"unknown name {name!r}; `define` it, or {suggestion(name, self._meanings)}"
            )
        meaning, terms = self._meanings[name]
        self._terms += terms
        return meaning


def _shown(node: ast.expr) -> str:
    return f"{ast.unparse(node).replace(_LAMBDA, 'lambda')!r:.60}"
