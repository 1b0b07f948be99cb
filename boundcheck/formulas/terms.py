"""The one form that a formula takes: a tree of operations, in which equal terms are one object.

`node` builds a term just as it is given. `make`, and Python's operators, also flatten sums and work
out numbers. Neither cancels anything, so x/x is not 1 and 0*log(x) still needs x > 0.
"""

import functools
import math
import operator
import weakref
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeVar

COMPARISONS = {"<=": operator.le, "<": operator.lt, "==": operator.eq, "!=": operator.ne}
"""Those that `make` builds. It turns >= and > around."""
CONNECTIVES = ("and", "or")
BINDERS = ("largest", "series", "integral")
"""The first argument of each is its own variable, and the second a formula in that variable."""
_MOST_BITS = 4_000  # in a power that is worked out

_Result = TypeVar("_Result")


class Term:
    """An operation of the table in operations.py with its arguments, or a leaf with its data."""

    op: str
    args: tuple["Term", ...]
    data: Any

    def __reduce__(self) -> tuple[Any, ...]:
        return _interned, (self.op, self.args, self.data)

    def __repr__(self) -> str:
        return f"{self.op}({', '.join(map(str, self.args or [self.data]))})"

    def __bool__(self) -> bool:
        raise TypeError("a term has no truth value; evaluate it, or compare it with `is`")

    def __add__(self, other: "Term | int") -> "Term":
        return make("+", self, other)

    def __sub__(self, other: "Term | int") -> "Term":
        return self + make("*", other, -1)

    def __neg__(self) -> "Term":
        return self * -1

    def __mul__(self, other: "Term | int") -> "Term":
        return make("*", self, other)

    def __truediv__(self, other: "Term | int") -> "Term":
        return self * make("1/", other)

    def __pow__(self, exponent: int) -> "Term":
        """Written out as a product."""
        return make("*", *[self if exponent > 0 else make("1/", self)] * abs(exponent))

    def __le__(self, other: "Term | int") -> "Term":
        return make("<=", self, other)

    def __lt__(self, other: "Term | int") -> "Term":
        return make("<", self, other)

    def __ge__(self, other: "Term | int") -> "Term":
        return make("<=", other, self)

    def __gt__(self, other: "Term | int") -> "Term":
        return make("<", other, self)

    def equals(self, other: "Term | int") -> "Term":
        return make("==", self, other)

    def __and__(self, other: "Term") -> "Term":
        return make("and", self, other)

    def __or__(self, other: "Term") -> "Term":
        return make("or", self, other)

    def __rshift__(self, other: "Term") -> "Term":
        """This condition implies the other."""
        return ~self | other

    def __invert__(self) -> "Term":
        return self._negation

    @functools.cached_property
    def _negation(self) -> "Term":
        if self.op in CONNECTIVES:
            return make("or" if self.op == "and" else "and", *[~part for part in self.args])
        if self.op in ("<=", "<"):
            return make("<" if self.op == "<=" else "<=", *reversed(self.args))
        return make({"==": "!=", "!=": "=="}[self.op], *self.args)

    @functools.cached_property
    def rank(self) -> int:
        """Orders terms in the same way in every process, which `hash` does not."""
        return zlib.crc32(f"{self.op} {self.data} {[part.rank for part in self.args]}".encode())

    @property
    def left(self) -> "Term":
        return self.args[0]

    @property
    def right(self) -> "Term":
        return self.args[1]


@dataclass(frozen=True)
class Definition:
    """How a term such as omega(T) is printed. That term's first argument is its value."""

    label: str
    parameters: tuple[Term, ...] = ()
    body: Term | None = None
    """The formula in the parameters, if there are any."""

    def __str__(self) -> str:
        return self.label


_TERMS: weakref.WeakValueDictionary[Any, Term] = weakref.WeakValueDictionary()


def _interned(op: str, args: tuple[Term, ...], data: Any) -> Term:
    term = _TERMS.get((op, args, data))
    if term is None:
        term = _TERMS[op, args, data] = Term()
        term.op, term.args, term.data = op, args, data
    return term


def node(op: str, *arguments: Term | int, data: Any = None) -> Term:
    """The term exactly as it is given."""
    args = tuple(each if isinstance(each, Term) else number(each) for each in arguments)
    return _interned(op, args, data)


@functools.lru_cache(maxsize=1024)
def number(value: Fraction | int) -> Term:
    return node("number", data=Fraction(value))


@functools.lru_cache(maxsize=1024)
def name(spelling: str) -> Term:
    return node("name", data=spelling)


def named(label: str, value: Term) -> Term:
    """A term that is printed by its label."""
    return node("named", value, data=Definition(label))


@functools.lru_cache(maxsize=2**16, typed=True)
def make(op: str, *arguments: Term | int, data: Any = None) -> Term:
    """The term, with nested sums, products and connectives flattened and numbers worked out."""
    args = [each if isinstance(each, Term) else number(each) for each in arguments]
    if op in ("+", "*", *CONNECTIVES):
        args = [part for each in args for part in (each.args if each.op == op else [each])]
        args = _joined(args) if op in CONNECTIVES else _with_one_number(op, args)
        return args[0] if len(args) == 1 else node(op, *args)
    if op in (">=", ">"):
        return make(op.replace(">", "<"), *reversed(args))
    numbers = [each.data for each in args if each.op == "number"]
    if op in COMPARISONS and len(numbers) == 2:
        return TRUE if COMPARISONS[op](*numbers) else FALSE
    if op == "1/" and any(numbers):
        return number(1 / numbers[0])
    if op == "1/" and args[0].op == "*":
        return make("*", *[make("1/", factor) for factor in args[0].args])
    if op == "power" and args[1].op == "number":
        return _power(args[0], args[1].data)
    if op == "if" and args[0] in (TRUE, FALSE):
        return args[1] if args[0] is TRUE else args[2]
    return node(op, *args, data=data)


def _with_one_number(op: str, args: list[Term]) -> list[Term]:
    numbers = [each.data for each in args if each.op == "number"]
    constant, neutral = (sum(numbers), 0) if op == "+" else (math.prod(numbers), 1)
    others = sorted((each for each in args if each.op != "number"), key=lambda each: each.rank)
    return others if constant == neutral and others else [number(constant), *others]


def _joined(conditions: list[Term]) -> list[Term]:
    """A false part decides an `and`, and a true one an `or`. Only those two have no arguments."""
    deciding = [each for each in conditions if not each.args]
    return deciding[:1] or list(unique(conditions))


def _power(base: Term, exponent: Fraction) -> Term:
    if exponent == 1:
        return base
    if exponent == -1:
        return make("1/", base)
    if base.op == "number" and (base.data or exponent > 0) and exponent.denominator == 1:
        bits = max(part.bit_length() for part in base.data.as_integer_ratio())
        if bits * abs(exponent) <= _MOST_BITS:
            return number(base.data ** int(exponent))
    return node("power", base, number(exponent))


def remembered(function: Callable[[Term], _Result]) -> Callable[[Term], _Result]:
    """Keep a function's result on the term itself, for as long as that is in use."""
    key = f"{function.__module__}.{function.__name__}"

    @functools.wraps(function)
    def look_up(term: Term) -> _Result:
        results: dict[str, _Result] = term.__dict__
        if key not in results:
            results[key] = function(term)
        return results[key]

    return look_up


def unique(terms: Iterable[Term]) -> tuple[Term, ...]:
    return tuple(dict.fromkeys(terms))


def subterms(*terms: Term) -> Iterator[Term]:
    """Each term and each of its parts, once, outermost first."""
    seen: set[Term] = set()
    pending = list(reversed(terms))
    while pending:
        term = pending.pop()
        if term not in seen:
            seen.add(term)
            yield term
            pending += reversed(term.args)


def replaced(term: Term, changes: Mapping[Term, Term], build: Callable[..., Term] = make) -> Term:
    """The term with some of its parts changed. With `build=node` the rest stays as written."""
    done = dict(changes)

    def visit(part: Term) -> Term:
        if part not in done:
            is_hidden = part.op in BINDERS and part.args[0] in changes
            args = part.args if is_hidden else tuple(map(visit, part.args))
            done[part] = part if args == part.args else build(part.op, *args, data=part.data)
        return done[part]

    return visit(term)


def parts_of(term: Term, op: str) -> tuple[Term, ...]:
    """The terms of a sum, the factors of a product or the like. Anything else is its one part."""
    return term.args if term.op == op else (term,)


TRUE, FALSE = node("and"), node("or")
ZERO, ONE = number(0), number(1)
UNDEFINED = node("1/", 0)
