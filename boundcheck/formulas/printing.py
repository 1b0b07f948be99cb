"""Prints a formula as text, which reads back as the same formula, or as LaTeX."""

import itertools
from decimal import Decimal
from enum import IntEnum
from fractions import Fraction

from sympy.printing.latex import LatexPrinter

from boundcheck.formulas.kinds import RELATIONS, compares_vectors, kind_of
from boundcheck.formulas.operations import VECTOR, row_of
from boundcheck.formulas.structure import PLAIN_SUM, Input, written_arguments
from boundcheck.formulas.terms import BINDERS, ONE, Term, parts_of, remembered

_LATEX_NAMES = {"k_mu": r"k_\mu", "c_mu": r"c_\mu", "ell": r"\ell", "sigma0": r"\sigma_0"}
_LATEX_NAMES |= {"theta_hat": r"\hat{\theta}"}
_LATEX_ORDERS = {"<=": r"\preceq", "<": r"\prec", ">=": r"\succeq", ">": r"\succ"}
_LATEX_SIGNS = {
    "<=": r"\leq",
    ">=": r"\geq",
    "==": "=",
    "!=": r"\neq",
    "and": r"\wedge",
    "or": r"\vee",
}
_LATEX_FUNCTIONS = ("log", "sin", "cos", "sinh", "cosh", "tanh")


class _Binding(IntEnum):
    """How tightly an operation holds its arguments, as in Python."""

    OR, AND, NOT, COMPARISON, SUM, MATRIX_PRODUCT, PRODUCT, SIGN, POWER, ATOM = range(10)


_BINDINGS = {
    "or": _Binding.OR,
    "and": _Binding.AND,
    "not": _Binding.NOT,
    **dict.fromkeys(RELATIONS, _Binding.COMPARISON),
    "+": _Binding.SUM,
    "@": _Binding.MATRIX_PRODUCT,
    "*": _Binding.PRODUCT,
    "1/": _Binding.PRODUCT,
    "-": _Binding.SIGN,
    "power": _Binding.POWER,
}


def _binding(term: Term) -> _Binding:
    if term.op == "number" and decimal_of(term.data) is None:
        return _Binding.PRODUCT
    if term.op == "number" and term.data < 0:
        return _Binding.SIGN
    return _BINDINGS.get(term.op, _Binding.ATOM) if term.args else _Binding.ATOM


def decimal_of(value: Fraction) -> str | None:
    """Its digits, if they end."""
    places = value.denominator.bit_length()
    scaled = value * 10**places
    if scaled.denominator != 1:
        return None
    digits = str(abs(scaled.numerator))
    kept = digits.rstrip("0") or "0"
    exact = Decimal((value < 0, tuple(map(int, kept)), len(digits) - len(kept) - places))
    return "0" if not value else f"{exact:f}" if -5 < exact.adjusted() < 16 else f"{exact:e}"


def _spelling(term: Term) -> str:
    return str(term.data[0] if term.op in ("variable", "unknown") else term.data)


def text(term: Term | Input) -> str:
    return term if isinstance(term, str) else _text(term)


@remembered
def _text(term: Term) -> str:
    def within(part: Term, least: int) -> str:
        return _text(part) if _binding(part) >= least else f"({_text(part)})"

    args, own = term.args, _binding(term)
    match term.op:
        case "number":
            return decimal_of(term.data) or str(term.data)
        case "name" | "variable" | "unknown":
            return _spelling(term)
        case "+":
            return within(args[0], own) + "".join(
                f" - {within(each.left, own + 1)}"
                if each.op == "-"
                else f" + {within(each, own + 1)}"
                for each in args[1:]
            )
        case "*":
            return within(args[0], own) + "".join(
                f"/{within(each.left, own + 1)}" if each.op == "1/" else f"*{within(each, own + 1)}"
                for each in args[1:]
            )
        case "@":
            return f"{within(args[0], own)} @ {within(args[1], _Binding.SIGN)}"
        case "vector" | "matrix":
            return within(args[0], own)
        case "weighted norm":
            return "norm({}, {})".format(*map(_text, args))
        case "recent rounds" | "recent before":
            options = [f"{key}={_text(value)}" for key, value in _options_of(term).items()]
            return f"{term.op.replace('recent ', 'sum_')}({', '.join([_text(args[0]), *options])})"
        case "1/" | "-":
            return term.op + within(args[0], _Binding.SIGN)
        case "not":
            return f"not {within(args[0], own)}"
        case "power":
            return f"{within(args[0], own + 1)}**{within(args[1], _Binding.ATOM)}"
        case "and" | "or" if not args:
            return str(term.op == "and")
        case op if op in (*RELATIONS, "and", "or"):
            return f" {op} ".join(within(each, own + 1) for each in args)
        case "if":
            otherwise = _text(args[2])[1:-1] if args[2].op == "if" else _text(args[2])
            return f"({_text(args[1])} if {_text(args[0])} else {otherwise})"
        case "largest":
            return "max{{{0} : {0} <= {1}}}".format(*map(_text, args))
        case "series" | "integral":
            kind = "Sum" if term.op == "series" else "Integral"
            return "{0}({2}, ({1}, {3}, {4}))".format(kind, *map(_text, args))
    arguments = ", ".join(map(_text, written_arguments(term)))
    return f"{term.data or term.op}({arguments})".removesuffix("()")


def _options_of(total: Term) -> dict[str, Term]:
    options = zip(PLAIN_SUM, total.args[1:], strict=False)
    return {key: value for key, value in options if value is not PLAIN_SUM[key]}


@remembered
def latex(term: Term) -> str:
    args, own = term.args, _binding(term)
    match term.op:
        case "number":
            return _latex_number(term.data)
        case "name" | "variable" | "unknown":
            return _latex_name(_spelling(term))
        case "+":
            return _latex_within(args[0], own) + "".join(
                f" {latex(each)}" if each.op == "-" else f" + {_latex_factor(each, own + 1)}"
                for each in args[1:]
            )
        case "*" | "1/":
            return _latex_fraction(term)
        case "-":
            return f"- {_latex_factor(args[0], _Binding.PRODUCT)}"
        case "not":
            return rf"\neg {_latex_within(args[0], _Binding.ATOM)}"
        case "power":
            return _latex_raised(args[0], latex(args[1]))
        case "vector" | "matrix":
            return _latex_within(args[0], own)
        case "inv":
            return _latex_raised(args[0], "-1")
        case "outer":
            return _latex_within(args[0], _Binding.ATOM) + " " + _latex_raised(args[1], r"\top")
        case "@":
            return _latex_matrix_product(*args)
        case "weighted norm":
            return rf"\left\|{latex(args[0])}\right\|_{{{latex(args[1])}}}"
        case "recent rounds" | "recent before":
            options = [rf"\text{{{k} }} {latex(value)}" for k, value in _options_of(term).items()]
            arguments = r",\ ".join([latex(args[0]), *options])
            return _latex_name(term.op.replace("recent ", "sum_")) + _bracketed(arguments)
        case op if op in _LATEX_ORDERS and compares_vectors(term):
            return f" {_LATEX_ORDERS[op]} ".join(map(latex, args))
        case "and" | "or" if not args:
            return rf"\text{{{text(term)}}}"
        case op if op in (*RELATIONS, "and", "or"):
            return f" {_LATEX_SIGNS.get(op, op)} ".join(_latex_within(x, own + 1) for x in args)
        case "if":
            return rf"\begin{{cases}} {_latex_cases(term)} \end{{cases}}"
        case op if op in BINDERS:
            return _latex_binder(term)
    arguments = ", ".join(map(latex, written_arguments(term)))
    if template := row_of(term).latex:
        return template.replace("%s", arguments)
    if term.op in _LATEX_FUNCTIONS:
        return rf"\{term.op}{{\left({arguments} \right)}}"
    return _latex_name(str(term.data or term.op)) + (_bracketed(arguments) if arguments else "")


def _bracketed(source: str) -> str:
    return rf"\left({source}\right)"


def _latex_raised(base: Term, exponent: str) -> str:
    source = latex(base)
    is_plain = _binding(base) == _Binding.ATOM and "^" not in source.rpartition(")")[2]
    return (source if is_plain else _bracketed(source)) + f"^{{{exponent}}}"


def _latex_matrix_product(left: Term, right: Term) -> str:
    """A vector on the left is transposed, unless it is already a row such as x'V."""
    is_a_row = left.op == "@" and kind_of(left.left) == VECTOR
    if kind_of(left) == VECTOR and not is_a_row:
        source = _latex_raised(left, r"\top")
    else:
        source = _latex_within(left, _Binding.MATRIX_PRODUCT)
    return f"{source} {_latex_within(right, _Binding.POWER)}"


def _latex_within(term: Term, least: int) -> str:
    return latex(term) if _binding(term) >= least else _bracketed(latex(term))


def _latex_factor(term: Term, least: int) -> str:
    """After a sign or a factor, a minus needs brackets too."""
    source = _latex_within(term, least)
    return _bracketed(source) if source.startswith("-") else source


def _latex_number(value: Fraction) -> str:
    if value < 0:
        return f"- {_latex_number(-value)}"
    digits, _, exponent = (decimal_of(value) or "").partition("e")
    if not digits:
        return rf"\frac{{{value.numerator}}}{{{value.denominator}}}"
    if not exponent and not digits.endswith("00000"):
        return digits
    digits, _, exponent = f"{Decimal(decimal_of(value) or 0).normalize():e}".partition("e")
    power = f"10^{{{int(exponent)}}}"
    return power if digits == "1" else rf"{digits} \cdot {power}"


def _latex_name(spelling: str) -> str:
    if spelling in _LATEX_NAMES:
        return _LATEX_NAMES[spelling]
    typeset = str(LatexPrinter()._deal_with_super_sub(spelling))
    head, _, tail = spelling.partition("_")
    is_mathematical = len(head.rstrip("0123456789")) == 1 or typeset.startswith("\\")
    if is_mathematical and "." not in spelling and len(tail) <= 1:
        return typeset
    return r"\mathrm{" + spelling.replace("_", r"\_") + "}"


def _latex_fraction(product: Term) -> str:
    first, *others = parts_of(product, "*")
    sign, factors = ("- ", [first.left, *others]) if first.op == "-" else ("", [first, *others])
    above = [each for each in factors if each.op != "1/" and each is not ONE]
    below = [part for each in factors if each.op == "1/" for part in parts_of(each.left, "*")]
    if not below:
        return sign + _latex_product(above, _Binding.PRODUCT)
    top, bottom = (
        _latex_product(each, 0 if len(each) == 1 else _Binding.PRODUCT) for each in (above, below)
    )
    return rf"{sign}\frac{{{top}}}{{{bottom}}}"


def _latex_product(factors: list[Term], least: int) -> str:
    first, *others = factors or [ONE]
    source = _latex_within(first, least)
    for before, factor in itertools.pairwise([first, *others]):
        written = _latex_factor(factor, least)
        # Side by side, 2 and 3 would read as 23, and f and a bracket as a call.
        is_a_call = before.op == "named" and len(before.args) == 1 and written.startswith(r"\left(")
        needs_a_dot = written[0].isdigit() or written.startswith(r"\frac") or is_a_call
        is_after_a_word = before.op == "name" and latex(before).startswith(r"\mathrm")
        needs_a_dot = needs_a_dot or is_after_a_word or written.startswith(r"\mathrm")
        source += (r" \cdot " if needs_a_dot else " ") + written
    return source


def _latex_cases(term: Term) -> str:
    if term.op != "if":
        return rf"{latex(term)} & \text{{otherwise}}"
    condition, value, otherwise = term.args
    return rf"{latex(value)} & \text{{for}}\: {latex(condition)} \\{_latex_cases(otherwise)}"


def _latex_binder(term: Term) -> str:
    variable, function, *limits = map(latex, term.args)
    if term.op == "largest":
        return rf"\max\left\{{{variable} : {variable} \le {function}\right\}}"
    function, (low, high) = _latex_within(term.args[1], _Binding.PRODUCT), limits
    if term.op == "series":
        return _bracketed(rf"\sum_{{{variable}={low}}}^{{{high}}} {function}")
    return rf"\int\limits_{{{low}}}^{{{high}}} {function}\, d{variable}"
