"""Reads a user's formula by a whitelist. Nothing is executed, and nothing is simplified."""

import ast
import itertools
import re
import unicodedata
from collections.abc import Callable, Iterable
from decimal import Decimal
from fractions import Fraction

from boundcheck.base.errors import InputError, UnknownName, suggestion
from boundcheck.formulas.evaluation import value_of_a_constant
from boundcheck.formulas.kinds import MARKS
from boundcheck.formulas.operations import OPERATIONS, row_of
from boundcheck.formulas.structure import called, inputs_of, is_condition
from boundcheck.formulas.terms import Term, name, named, node, number, parts_of, remembered

MAX_LENGTH = 1_000
MAX_TERMS = 2_000  # with every definition written out
MAX_EXPONENT = 100
MAX_NUMBER = 1e300
MAX_DEPTH = 20  # of functions and powers within one another
_MAX_NESTING = 60  # of any operations, so that no pass over a formula runs out of stack

ROLES = ("agent", "attack", "environment", "log")
"""Those whose attributes a formula can read, as in `attack.ledger`."""

_LAMBDA = "lambda__"  # `lambda` is a keyword to Python's parser
_SIGNS = {"^": "**", "≤": "<=", "≥": ">=", "≠": "!=", "·": "*", "\N{MULTIPLICATION SIGN}": "*"}
_SIGNS |= {"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "\N{ZERO WIDTH SPACE}": " "}
_GREEK = ("alpha", "beta", "gamma", "delta", "rho")
_LETTERS = str.maketrans(dict(zip("αβγδρλ", (*_GREEK, "lambda"), strict=True)))
_COMPARISONS = {
    ast.LtE: "<=",
    ast.GtE: ">=",
    ast.Lt: "<",
    ast.Gt: ">",
    ast.Eq: "==",
    ast.NotEq: "!=",
}
_NOT_CALLED = ("and", "or", "not", "if", "pi", "power", "root", "identity", "solve", *MARKS)
_FUNCTIONS = {op: op for op in OPERATIONS if op.isidentifier() and op not in _NOT_CALLED}
_FUNCTIONS |= {"ln": "log"}
_COMMA_IN_A_NUMBER = re.compile(r"(?<![\w.])\d+,\d+")


def plain_name(spelling: str) -> str:
    """The one name that every spelling of it stands for: `lam` and the Greek letter are lambda."""
    if not spelling.isidentifier() or _SIGNS.keys() & set(spelling):
        raise InputError(f"{spelling!r} cannot be a name; use letters, digits and _")
    plain = unicodedata.normalize("NFKC", spelling).translate(_LETTERS)  # NFKC as Python's parser
    return "lambda" if plain in (_LAMBDA, "lam") else plain


class Parser:
    def __init__(self, names: Iterable[str], *, is_about_runs: bool = True) -> None:
        """Only a formula about runs has attributes, conditionals, and operators such as `after`."""
        self._is_about_runs = is_about_runs
        self._meanings = {each: name(each) for each in ("identity", *names)} | {"pi": node("pi")}
        self._source = ""

    def declare(self, spelling: str, meaning: Term) -> None:
        """From now on the name stands for this term, whatever it meant before."""
        self._meanings[plain_name(spelling)] = meaning

    def define(self, spelling: str, source: str) -> Term:
        """From now on the name stands for the formula, and is printed in its place."""
        term = named(plain_name(spelling), self.expression(source))
        self.declare(spelling, term)
        return term

    def expression(self, source: str) -> Term:
        return self._read(source, self._expression)

    def condition(self, source: str) -> Term:
        return self._read(source, self._condition)

    def comparisons(self, source: str) -> list[Term]:
        """`a <= b <= c and d > e` as three comparisons."""
        parts = parts_of(self.condition(source), "and")
        if any(is_condition(side) for part in parts for side in part.args):
            raise InputError(f"{source!r:.60} must be a comparison, or several joined by `and`")
        return list(parts)

    def _read(self, source: str, convert: Callable[[ast.expr], Term]) -> Term:
        if len(source) > MAX_LENGTH:
            raise InputError(f"a formula may have {MAX_LENGTH:,} characters; use `define`")
        # A comment ends with its line, and any kind of space is a space.
        code = " ".join(line.partition("#")[0] for line in source.splitlines())
        words = code.translate(str.maketrans(_SIGNS)).split()
        self._source = re.sub(r"\blambda\b", _LAMBDA, " ".join(words))
        try:
            tree = ast.parse(self._source, mode="eval").body
            _refuse_a_comma_in_a_number(self._source, isinstance(tree, ast.Tuple))
            return convert(tree)
        except SyntaxError:
            _refuse_a_comma_in_a_number(self._source)
            raise InputError(f"cannot read {source!r}; write it as in 2*K*log(T)**2") from None
        except (RecursionError, MemoryError):
            raise InputError(f"cannot read {source!r:.80}: it is nested too deeply") from None

    def _condition(self, tree: ast.expr) -> Term:
        match tree:
            case ast.BoolOp(op=connective, values=values):
                op = "and" if isinstance(connective, ast.And) else "or"
                parts = [each for value in values for each in parts_of(self._condition(value), op)]
                return node(op, *parts)
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return node("not", self._condition(operand))
            case ast.Compare(ops=ops) if all(type(each) in _COMPARISONS for each in ops):
                sides = map(self._expression, (tree.left, *tree.comparators))
                pairs = zip(ops, itertools.pairwise(sides), strict=True)
                first, *others = [node(_COMPARISONS[type(each)], *pair) for each, pair in pairs]
                return node("and", first, *others) if others else first
        raise InputError(f"{_shown(tree)} must be a comparison, such as T >= 1000")

    def _expression(self, tree: ast.expr) -> Term:
        term = self._convert(tree)
        if _size(term) > MAX_TERMS:
            raise InputError(f"a formula may have {MAX_TERMS:,} terms, definitions included")
        if _depth(term) > MAX_DEPTH:
            raise InputError(f"functions and powers may be nested {MAX_DEPTH} deep")
        if _nesting(term) > _MAX_NESTING:
            raise RecursionError
        if (
            term.op == "power"
            and not inputs_of(term.right)
            and abs(value_of_a_constant(term.right)) > MAX_EXPONENT
        ):
            raise InputError(f"{_shown(tree)}: an exponent may be at most {MAX_EXPONENT}")
        if not inputs_of(term) and not abs(value_of_a_constant(term)) <= MAX_NUMBER:
            raise InputError(f"{_shown(tree)} is not a real number below {MAX_NUMBER:g}")
        if (
            term.op == "*"
            and not inputs_of(last := term.args[-1])
            and not abs(value_of_a_constant(last)) < float("inf")
        ):
            raise InputError(f"{_shown(tree)} is not a real number")
        if term.op == "power" and _exponent_in_all(term) > MAX_EXPONENT**2:
            raise InputError(f"{_shown(tree)} is a power beyond {MAX_EXPONENT**2:,}")
        return term

    def _convert(self, tree: ast.expr) -> Term:
        match tree:
            case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
                return self._number(tree, value)
            case ast.Name(id=spelling):
                return self._name(plain_name(spelling))
            case ast.UnaryOp(op=ast.UAdd(), operand=operand):
                return self._expression(operand)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return node("-", self._expression(operand))
            case ast.BinOp(op=ast.Add() | ast.Sub() | ast.Mult() | ast.Div() | ast.Pow()):
                return _joined(self._expression(tree.left), tree.op, self._expression(tree.right))
            case ast.BinOp(op=ast.MatMult()):
                return node("@", self._expression(tree.left), self._expression(tree.right))
            case ast.Attribute(value=ast.Name(id=role), attr=attribute) if (
                self._is_about_runs and role in ROLES and not attribute.startswith("_")
            ):
                return name(f"{role}.{attribute.replace(_LAMBDA, 'lambda')}")
            case ast.Attribute(value=ast.Name(id=paper), attr=spelling) if (
                f"{paper}.{spelling}" in self._meanings
            ):
                return self._meanings[f"{paper}.{spelling}"]
            case ast.IfExp(test=test, body=body, orelse=otherwise) if self._is_about_runs:
                return node("if", self._condition(test), *map(self._expression, (body, otherwise)))
            case ast.Call(func=ast.Name(id=function), args=[_, *_]):
                return self._call(function, tree)
        _refuse_a_comma_in_a_number(self._source, isinstance(tree, ast.Tuple))
        raise InputError(f"{_shown(tree)} is not allowed; use numbers, names, + - * / ** and log")

    def _number(self, tree: ast.expr, value: float) -> Term:
        """The number as it was typed, not its nearest double."""
        digits = Decimal(value if isinstance(value, int) else self._typed(tree))
        if abs(digits.adjusted()) > 300:
            raise InputError(f"{self._typed(tree):.60} is a number beyond 1e-300 to {MAX_NUMBER:g}")
        return number(Fraction(digits))

    def _typed(self, tree: ast.expr) -> str:
        return ast.get_source_segment(self._source, tree) or ""

    def _name(self, spelling: str) -> Term:
        if spelling not in self._meanings:
            hint = suggestion(spelling, self._meanings)
            error = UnknownName(f"unknown name {spelling!r}; `define` it, or {hint}")
            error.name, error.hint = spelling, hint
            raise error
        return self._meanings[spelling]

    def _call(self, function: str, call: ast.Call) -> Term:
        known = [
            key for key, op in _FUNCTIONS.items() if self._is_about_runs or not OPERATIONS[op].reads
        ]
        if function.lower() not in known:
            raise InputError(f"unknown function {function!r}; {suggestion(function, known)}")
        row = OPERATIONS[_FUNCTIONS[function.lower()]]
        self._refuse_arguments_that_may_be_one(call, row.arity)
        args = [self._expression(each) for each in call.args]
        if row.name == "log" and len(args) == 2:  # the second is the base
            return _joined(node("log", args[0]), ast.Div(), node("log", args[1]))
        if row.name == "norm" and len(args) == 2:
            row = OPERATIONS["weighted norm"]
        if row.arity not in (None, len(args)):
            raise InputError(
                f"{function} takes {'one formula' if row.arity == 1 else 'two formulas'}"
            )
        options = {str(each.arg): self._expression(each.value) for each in call.keywords}
        return called(row.name, *args, **options)

    def _refuse_arguments_that_may_be_one(self, call: ast.Call, arity: int | None) -> None:
        """min(T, 1,000) also makes sense with one argument fewer, which min(T/10,100) does not."""
        for first, second in itertools.pairwise(call.args):
            pair = f"{self._typed(first)},{self._typed(second)}"
            seam = (
                re.search(r"(?<![\w.])\d+$", self._typed(first)),
                re.match(r"\d+", self._typed(second)),
            )
            if seam[0] and seam[1] and pair in self._source:
                digits = seam[1][0]
                could_be_one = len(call.args) > 2 or (arity == 1 and len(digits) == 3)
                is_no_number = len(digits) > 1 and digits.startswith("0")
                _refuse_a_comma_in_a_number(f"{seam[0][0]},{digits}", could_be_one or is_no_number)


def _refuse_a_comma_in_a_number(source: str, is_suspect: bool = True) -> None:
    if is_suspect and (found := _COMMA_IN_A_NUMBER.search(source)):
        raise InputError(
            f"the comma in {found[0]} is ambiguous; write a number as 1000 or 0.5, and put a space "
            "after a comma between arguments"
        )


def _joined(left: Term, sign: ast.operator, right: Term) -> Term:
    """a - b + c is one sum of three terms, and a/b*c one product."""
    match sign:
        case ast.Add() | ast.Sub():
            last = node("-", right) if isinstance(sign, ast.Sub) else right
            return node("+", *parts_of(left, "+"), last)
        case ast.Mult() | ast.Div():
            last = node("1/", right) if isinstance(sign, ast.Div) else right
            return node("*", *parts_of(left, "*"), last)
    return node("power", left, right)


@remembered
def _size(term: Term) -> int:
    return 1 + sum(map(_size, term.args))


@remembered
def _depth(term: Term) -> int:
    is_function = term.op == "power" or (term.op in _FUNCTIONS and not row_of(term).over)
    return is_function + max(map(_depth, term.args), default=0)


@remembered
def _nesting(term: Term) -> int:
    return 1 + max(map(_nesting, term.args), default=0)


@remembered
def _exponent_in_all(term: Term) -> float:
    """The product of the exponents of powers within one another."""
    inner = max(map(_exponent_in_all, term.args), default=1.0)
    is_fixed_power = term.op == "power" and not inputs_of(term.right)
    return inner * max(1.0, abs(value_of_a_constant(term.right))) if is_fixed_power else inner


def _shown(tree: ast.expr) -> str:
    return f"{ast.unparse(tree).replace(_LAMBDA, 'lambda')!r:.60}"
