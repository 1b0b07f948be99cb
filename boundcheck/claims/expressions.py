"""The kinds of node that formulas have beyond sympy's, and how formulas are printed."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import sympy as sp
from sympy.core.symbol import Str
from sympy.printing.latex import LatexPrinter
from sympy.printing.str import StrPrinter

_LATEX_NAMES = {"k_mu": r"k_\mu", "c_mu": r"c_\mu", "ell": r"\ell", "sigma0": r"\sigma_0"}


class Named(sp.Expr):  # type: ignore[misc]
    """A term such as omega(T): printed by its name, computed from its definition.

    Its args are the name, a Lambda, and the Lambda's arguments.
    """

    is_commutative = True
    is_number = False

    @property
    def label(self) -> str:
        return str(self.args[0].name)

    def unfold(self) -> sp.Expr:
        return self.args[1](*self.args[2:])


class Largest(sp.Expr):  # type: ignore[misc]
    """The largest n with n <= f(n), for an increasing, sublinear f. Its one arg is the Lambda f."""

    is_commutative = True
    is_number = False


class Operator(sp.Expr):  # type: ignore[misc]
    """A term such as sum_rounds(e) or at_pulled(e), which goes over rounds or over arms.

    Its args are the operator's name, e, and the name that it reads besides, as `at_pulled` reads
    `arm`.
    """

    is_commutative = True
    is_number = False

    @property
    def label(self) -> str:
        return str(self.args[0].name)

    @property
    def operand(self) -> sp.Expr:
        return self.args[1]


# Those over rounds read `arm` only to show that they need every round of the trace.
OVER_ROUNDS = dict.fromkeys(("sum_rounds", "sum_before", "max_rounds", "after"), "arm")
OVER_ARMS = dict.fromkeys(("sum_arms", "max_arms", "min_arms"), "K")
AT_AN_ARM = {
    "at_pulled": "arm",
    "at_played": "played",
    "at_target": "is_target",
    "at_best": "score",
}
OPERATORS = OVER_ROUNDS | OVER_ARMS | AT_AN_ARM


def operator_named(label: str) -> Callable[[Any], sp.Expr]:
    def apply(operand: Any) -> sp.Expr:
        return Operator(Str(label), sp.sympify(operand, strict=True), sp.Symbol(OPERATORS[label]))

    return apply


class Running(str):
    """Stands where a name would, for an operator over rounds: only a run can give its value."""

    node: Operator

    def __new__(cls, node: Operator) -> "Running":
        key = super().__new__(cls, text(node))
        key.node = node
        return key

    def __getnewargs__(self) -> tuple[Any]:
        return (self.node,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Running) and self.node == other.node  # one text, two definitions

    __hash__ = str.__hash__


def _as_lambda(function: Callable[..., sp.Expr]) -> sp.Lambda:
    variables = tuple(sp.Dummy(name) for name in inspect.signature(function).parameters)
    return sp.Lambda(variables, function(*variables))


def define(name: str, function: Callable[..., sp.Expr]) -> Callable[..., sp.Expr]:
    """Give a formula a name: `omega = define("omega", lambda n: ...)`, then `omega(T)`."""
    definition = _as_lambda(function)
    return lambda *arguments: Named(Str(name), definition, *map(sp.S, arguments))


def named(name: str, expression: sp.Expr) -> sp.Expr:
    return define(name, lambda: expression)()


def largest(right_side: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
    return Largest(_as_lambda(right_side))


def unfolded(expression: sp.Expr) -> sp.Expr:
    """Replace every named term by its definition."""
    if isinstance(expression, Named):
        return unfolded(expression.unfold())
    if not expression.has(Named):
        return expression
    return expression.func(*map(unfolded, expression.args))


def definitions(*expressions: sp.Basic) -> list[tuple[sp.Expr, sp.Expr]]:
    """Each named term used, outermost first, as (omega(n), its formula)."""
    found = {}
    for node in sp.preorder_traversal(sp.Tuple(*expressions)):
        if isinstance(node, Named) and node.label not in found:
            name, definition = node.args[:2]
            found[node.label] = (Named(name, definition, *definition.variables), definition.expr)
    return list(found.values())


def names_in(*expressions: sp.Basic) -> set[str]:
    return set().union(*map(_names_in, expressions))


@functools.lru_cache(maxsize=4096)
def _names_in(expression: sp.Basic) -> frozenset[str]:
    return frozenset(symbol.name for symbol in expression.free_symbols)


def inputs_of(*expressions: sp.Basic) -> set[str]:
    """What evaluating the formulas looks up: names, and the outermost operators over rounds."""
    found: set[str] = set()
    for expression in expressions:
        if not expression.has(Operator):
            found |= names_in(expression)
        elif isinstance(expression, Named):
            found |= inputs_of(expression.unfold())
        elif isinstance(expression, Operator) and expression.label in OVER_ROUNDS:
            found.add(Running(expression))
        else:
            bound = {str(symbol) for symbol in getattr(expression, "bound_symbols", ())}
            found |= inputs_of(*expression.args) - bound
    return found


def _as_double(number: sp.Float) -> sp.Float:
    """The parser keeps more digits than are worth printing."""
    return sp.Float(number, precision=min(number._prec, 53))


class _Text(StrPrinter):  # type: ignore[misc]
    def _print_Dummy(self, node: sp.Dummy) -> str:
        return str(node.name)

    def _print_Float(self, node: sp.Float) -> str:
        return str(super()._print_Float(_as_double(node)))

    def _print_Named(self, node: Named) -> str:
        return f"{node.label}({self.stringify(node.args[2:], ', ')})".removesuffix("()")

    def _print_Operator(self, node: Operator) -> str:
        return f"{node.label}({self._print(node.operand)})"

    def _print_Largest(self, node: Largest) -> str:
        n, right_side = self._print(node.args[0].variables[0]), self._print(node.args[0].expr)
        return f"max{{{n} : {n} <= {right_side}}}"

    def _print_Equality(self, node: sp.Eq) -> str:
        return f"{self._print(node.lhs)} == {self._print(node.rhs)}"

    def _print_Piecewise(self, node: sp.Piecewise) -> str:
        *cases, (otherwise, _) = node.args
        text = "".join(f"{self._print(v)} if {self._print(when)} else " for v, when in cases)
        return f"({text}{self._print(otherwise)})"


class _Latex(LatexPrinter):  # type: ignore[misc]
    def _name(self, name: str) -> str:
        if name in _LATEX_NAMES:
            return _LATEX_NAMES[name]
        typeset = str(self._deal_with_super_sub(name))
        head, _, tail = name.partition("_")
        is_mathematical = len(head.rstrip("0123456789")) == 1 or typeset.startswith("\\")
        if is_mathematical and "." not in name and len(tail) <= 1:
            return typeset
        return r"\mathrm{" + name.replace("_", r"\_") + "}"

    def _print_Float(self, node: sp.Float) -> str:
        return str(super()._print_Float(_as_double(node)))

    def _print_Symbol(self, node: sp.Symbol, style: str = "plain") -> str:
        return self._name(node.name)

    def _print_Operator(self, node: Operator) -> str:
        return rf"{self._name(node.label)}\left({self._print(node.operand)}\right)"

    def _print_Named(self, node: Named) -> str:
        arguments = ", ".join(self._print(argument) for argument in node.args[2:])
        return self._name(node.label) + (rf"\left({arguments}\right)" if arguments else "")

    def _print_Largest(self, node: Largest) -> str:
        n, right_side = self._print(node.args[0].variables[0]), self._print(node.args[0].expr)
        return rf"\max\left\{{{n} : {n} \le {right_side}\right\}}"


def text(expression: Any) -> str:
    return str(_Text({"full_prec": False}).doprint(expression))


def latex(expression: Any) -> str:
    return str(_Latex().doprint(expression))
