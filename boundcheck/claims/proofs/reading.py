"""Turns sympy formulas into terms."""

import ast
import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.functions.elementary.piecewise import ExprCondPair

from boundcheck.claims.expressions import Largest, Named, text
from boundcheck.claims.parsing import Parser
from boundcheck.claims.proofs.terms import FALSE, TRUE, UNDEFINED, Term, make, number

_TOTAL = ("sin", "cos", "atan", "sinh", "cosh", "tanh", "asinh", "erf", "erfc")
_HIGHEST_ROOT, _HIGHEST_POWER = 12, 100
_RELATIONS = {"<=": "<=", "<": "<", ">=": "<=", ">": "<", "==": "=", "!=": "distinct"}


class UnreadableError(Exception):
    """The formula holds something that is not a real number, such as infinity."""


class ExactParser(Parser):
    """Keeps a formula as it was typed. Sympy would turn x/x into 1, and 1 + 1e-50 too."""

    def _convert(self, node: ast.expr) -> sp.Expr:
        result = super()._convert(node)
        is_decimal = isinstance(node, ast.Constant) and result.is_Float
        return sp.Rational(repr(float(result))) if is_decimal else result

    def _apply(self, function: Callable[..., sp.Expr], *arguments: sp.Expr) -> sp.Expr:
        if all(each.is_Rational for each in arguments) and function(*arguments).is_Rational:
            return function(*arguments)
        blanks = [sp.Dummy() for _ in arguments]
        return substituted(function(*blanks), dict(zip(blanks, arguments, strict=True)))


def rebuilt(node: sp.Basic, args: Sequence[sp.Basic]) -> sp.Basic:
    """The node with these arguments, and nothing simplified."""
    if all(new is old for new, old in zip(args, node.args, strict=True)):
        return node
    if isinstance(node, sp.Add | sp.Mul) and all(each.is_Rational for each in args):
        return node.func(*args)
    if isinstance(node, sp.Add | sp.Mul):
        return node._from_args(tuple(args), is_commutative=True)
    if isinstance(node, sp.And | sp.Or | sp.Lambda):
        return node.func(*args)
    if isinstance(node, sp.Min | sp.Max | sp.Pow | sp.Rel | sp.Function | sp.Implies | sp.Not):
        return node.func(*args, evaluate=False)
    if isinstance(node, ExprCondPair):
        return sp.Tuple.__new__(ExprCondPair, *args)
    return node.func(*args)


def substituted(node: sp.Basic, values: Mapping[sp.Symbol, sp.Expr]) -> sp.Basic:
    if node.is_Symbol:
        return values.get(node, node)
    return rebuilt(node, [substituted(each, values) for each in node.args])


@functools.lru_cache(maxsize=4096)
def evaluated(node: sp.Basic) -> sp.Basic:
    """The formula as sympy simplifies it, which is the same wherever the formula is defined."""
    if isinstance(node, Named | Largest | sp.Piecewise | sp.Sum | sp.Integral) or not node.args:
        return node
    return node.func(*map(evaluated, node.args))


def sides(relation: sp.Rel) -> tuple[sp.Expr, sp.Expr]:
    """Both sides, with the one that is said to be smaller first."""
    left, right = relation.args
    return (right, left) if relation.rel_op in (">=", ">") else (left, right)


@dataclass
class Reader:
    whole: Collection[sp.Symbol]
    bound: Mapping[sp.Symbol, Term] = field(default_factory=dict)
    """What the variables of the enclosing definitions stand for."""
    arguments: list[Term] = field(default_factory=list)
    """Every term at which a named function was applied."""
    depth: int = 0

    def outcomes(self, node: sp.Basic) -> tuple[Term, Term]:
        """When a condition is true, and when it is false. Where it is undefined, it is neither."""
        if isinstance(node, bool | sp.logic.boolalg.BooleanAtom):
            return (TRUE, FALSE) if node else (FALSE, TRUE)
        if isinstance(node, sp.Rel):
            left, right = map(self.term, sides(node))
            relation = make(_RELATIONS[node.rel_op], left, right)
            defined = left.defined & right.defined
            return defined & relation, defined & ~relation
        if isinstance(node, sp.ITE):  # sympy has rewritten it, and may have cancelled terms
            raise UnreadableError("a conditional, or `at_best`, inside a condition cannot be read")
        if not isinstance(node, sp.And | sp.Or | sp.Not | sp.Implies):
            raise UnreadableError(f"{text(node)} is not a comparison")
        parts = [self.outcomes(part) for part in node.args]
        if isinstance(node, sp.Not | sp.Implies):
            parts[0] = (parts[0][1], parts[0][0])
        true, false = zip(*parts, strict=True)
        if isinstance(node, sp.And):
            return make("and", *true), make("or", *false)
        return make("or", *true), make("and", *false)

    def term(self, node: sp.Expr) -> Term:
        if isinstance(node, sp.Symbol):
            if node in self.bound:
                return self.bound[node]
            return make("unknown", data=(node, node in self.whole or bool(node.is_integer)))
        if node.is_Rational:
            return number(Fraction(node.p, node.q))
        if node.is_Float:
            typed = as_typed(node)
            return make("about", data=Fraction(str(node))) if typed is None else number(typed)
        if node in (sp.pi, sp.E):
            return make("pi") if node == sp.pi else make("exp", 1)
        if isinstance(node, Named):  # `unfold` would let sympy cancel T/n at n = T
            function, arguments = node.args[1], [self.term(each) for each in node.args[2:]]
            if not self.depth:  # deeper ones may hold the variable of a Largest
                self.arguments += arguments
            inside = self._with(dict(zip(function.variables, arguments, strict=True)))
            return make("named", inside.term(function.expr), data=node.label)
        if isinstance(node, Largest):
            n, function = make("variable", data=self.depth), node.args[0]
            body = self._with({function.variables[0]: n}, deeper=1).term(function.expr)
            return make("largest", n, body)
        if isinstance(node, sp.Piecewise):
            result = UNDEFINED
            for value, when in reversed(node.args):
                true, false = self.outcomes(when)
                otherwise = result if false is ~true else make("if", false, result, UNDEFINED)
                result = make("if", true, self.term(value), otherwise)
            return result
        if isinstance(node, sp.Sum | sp.Integral) and [*map(len, node.limits)] == [3]:
            return self._total(node)
        if isinstance(node, sp.Add | sp.Mul | sp.Pow | sp.Function | sp.Min | sp.Max):
            return _applied(node, [self.term(each) for each in node.args])
        raise UnreadableError(f"{text(node)} is not a real number that the solver can read")

    def _with(self, more: Mapping[sp.Symbol, Term], deeper: int = 0) -> "Reader":
        return Reader(self.whole, {**self.bound, **more}, self.arguments, self.depth + deeper)

    def _total(self, node: sp.Sum | sp.Integral) -> Term:
        """A sum or an integral: opaque, and defined if its summand is, all over its range."""
        index, *limits = node.limits[0]
        low, high = map(self.term, limits)
        # The summand's shape says which function this is, of the limits and of its symbols.
        symbols = list(sp.ordered(node.function.free_symbols - {index}))
        blanks = {x: make("variable", data=-1 - i) for i, x in enumerate([index, *symbols])}
        body = Reader((), blanks).term(node.function)
        arguments = [low, high, *map(self.term, symbols)]
        kind = type(node).__name__
        # This stands for a point at which the summand is undefined, if there is one.
        worst = make("opaque", *arguments, data=(kind, "point", _Shape(body)))
        is_inside = (low <= worst) & (worst <= high)
        if isinstance(node, sp.Integral):
            is_inside |= (high <= worst) & (worst <= low)
        is_defined = is_inside >> self._with({index: worst}).term(node.function).defined
        total = make("opaque", *arguments, data=(kind, _Shape(body)))
        return make("if", is_defined, total, UNDEFINED)


@dataclass(frozen=True)
class _Shape:
    """A term that serves as a label, and is printed alike in every process."""

    term: Term

    def __repr__(self) -> str:
        return str(self.term.rank)


def _applied(node: sp.Expr, args: list[Term]) -> Term:
    if isinstance(node, sp.Add | sp.Mul):
        return make("+" if node.is_Add else "*", *args)
    if isinstance(node, sp.Pow):
        return _power(*args)
    if isinstance(node, AppliedUndef):
        return make("opaque", *args, data=node.func)
    name, x = type(node).__name__, args[0]
    match name, len(args):
        case "log" | "exp" | "floor", 1:
            return make(name, x)
        case "ceiling", 1:
            return make("floor", x * -1) * -1
        case "Abs", 1:
            return make("max", x, x * -1)
        case "Max" | "Min", _:
            return make(name.lower(), *args)
    if name in _TOTAL:
        return make("opaque", *args, data=name)
    if name == "chi_tail":
        is_defined = x > 0
    elif name == "chi_quantile":
        is_defined = (x > 0) & (args[1] > 0) & (args[1] <= 1)
    else:  # nothing is known of its domain
        is_defined = make("opaque", *args, data=(node.func, "domain")) > 0
    return make("if", is_defined, make("opaque", *args, data=node.func), UNDEFINED)


def _power(base: Term, exponent: Term) -> Term:
    if exponent.op == "number":
        p, q = exponent.data.as_integer_ratio()
        if 0 < abs(p) <= _HIGHEST_POWER and q <= _HIGHEST_ROOT:
            root = base if q == 1 else make("root", base, data=q)
            return root ** int(p)
    return make("power", base, exponent)


def as_typed(node: sp.Float) -> Fraction | None:
    """The number that was typed, or None for a rounded result, such as log(2.0)."""
    if node._prec <= 53:
        return Fraction(repr(float(node)))
    value = Fraction(str(node))
    for short in (Fraction(str(sp.Float(node, 20))), value.limit_denominator(10**9)):
        if abs(short - value) <= abs(value) / 2 ** (node._prec - 10):
            return short
    return None
