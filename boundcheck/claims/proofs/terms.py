"""A small language of terms and conditions, which never simplifies an undefined term away.

An undefined term, such as 1/0, stands for some unspecified number. `defined` says when that
cannot happen.
"""

import math
import weakref
import zlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any

RELATIONS = ("<=", "<", "=", "distinct")
CONNECTIVES = ("and", "or")
POLYNOMIAL = ("number", "+", "*", *RELATIONS, *CONNECTIVES)
"""What z3 is given as it is. Any other term is an atom: an unknown with some facts about it."""


@dataclass(frozen=True, eq=False)
class Term:
    """Built by `make`, so that equal terms are one object."""

    op: str
    args: tuple["Term", ...]
    data: Any

    def __add__(self, other: "Term | int") -> "Term":
        return make("+", self, other)

    def __sub__(self, other: "Term | int") -> "Term":
        return self + make("*", other, -1)

    def __mul__(self, other: "Term | int") -> "Term":
        return make("*", self, other)

    def __pow__(self, exponent: int) -> "Term":
        return make("*", *[self if exponent > 0 else make("1/", self)] * abs(exponent))

    def __le__(self, other: "Term | int") -> "Term":
        return make("<=", self, other)

    def __lt__(self, other: "Term | int") -> "Term":
        return make("<", self, other)

    def __ge__(self, other: "Term | int") -> "Term":
        return make("<=", other, self)

    def __gt__(self, other: "Term | int") -> "Term":
        return make("<", other, self)

    def __and__(self, other: "Term") -> "Term":
        return make("and", self, other)

    def __or__(self, other: "Term") -> "Term":
        return make("or", self, other)

    def __rshift__(self, other: "Term") -> "Term":
        return ~self | other

    def __invert__(self) -> "Term":
        return self._negation

    @cached_property
    def _negation(self) -> "Term":
        if self.op in CONNECTIVES:
            return make("or" if self.op == "and" else "and", *[~part for part in self.args])
        if self.op in ("<=", "<"):
            return make("<" if self.op == "<=" else "<=", *reversed(self.args))
        return make("distinct" if self.op == "=" else "=", *self.args)

    def equals(self, other: "Term | int") -> "Term":
        return make("=", self, other)

    @cached_property
    def rank(self) -> int:
        """Orders terms in the same way in every process, which `hash` does not."""
        return zlib.crc32(f"{self.op} {self.data} {[part.rank for part in self.args]}".encode())

    @cached_property
    def atoms(self) -> tuple["Term", ...]:
        """The outermost atoms."""
        if self.op not in POLYNOMIAL:
            return (self,)
        return unique(atom for part in self.args for atom in part.atoms)

    @cached_property
    def all_atoms(self) -> tuple["Term", ...]:
        """Atoms at every depth, inner ones first. The body of a `largest` is not entered."""
        if self.op == "largest":
            return (self,)
        inner = unique(atom for part in self.args for atom in part.all_atoms)
        return inner if self.op in POLYNOMIAL else (*inner, self)

    @cached_property
    def unknowns(self) -> tuple["Term", ...]:
        if self.op == "unknown":
            return (self,)
        return unique(unknown for part in self.args for unknown in part.unknowns)

    @cached_property
    def domain(self) -> "Term":
        """When the term is defined, if its arguments are."""
        match self.op, self.args:
            case "1/", (x,):
                return ~x.equals(0)
            case "root", (x,):
                return x >= 0
            case "log", (x,):
                return x > 0
            case "power", (x, y):
                is_whole = make("floor", y).equals(y)
                return (x > 0) | (x.equals(0) & (y >= 0)) | ((x < 0) & is_whole)
        return TRUE

    @cached_property
    def defined(self) -> "Term":
        if self.op == "largest":
            return TRUE
        if self.op == "if":
            condition, first, second = self.args
            return (condition >> first.defined) & (condition | second.defined)
        return make("and", *[part.defined for part in self.args], self.domain)


_MADE: weakref.WeakValueDictionary[Any, Term] = weakref.WeakValueDictionary()


def unique(terms: Iterable[Term]) -> tuple[Term, ...]:
    return tuple(dict.fromkeys(terms))


@lru_cache(maxsize=1024)
def number(value: Fraction | int) -> Term:
    return make("number", data=Fraction(value))


@lru_cache(maxsize=2**16, typed=True)
def make(op: str, *arguments: Term | int, data: Any = None) -> Term:
    """The term, with nested sums, products and connectives flattened and numbers worked out."""
    args = [each if isinstance(each, Term) else number(each) for each in arguments]
    if op in ("+", "*", *CONNECTIVES):
        args = [part for each in args for part in (each.args if each.op == op else [each])]
    numbers = [each.data for each in args if each.op == "number"]
    if op in ("+", "*"):
        constant, neutral = (sum(numbers), 0) if op == "+" else (math.prod(numbers), 1)
        args = sorted((each for each in args if each.op != "number"), key=lambda each: each.rank)
        if constant != neutral or not args:
            args.insert(0, number(constant))
    elif op in CONNECTIVES:
        args = list(unique(args))
        for each in args:
            if not each.args:  # false in an `and`, or true in an `or`
                return each
    elif op in RELATIONS and (len(numbers) == 2 or args[0] is args[1]):
        a, b = numbers or (0, 0)
        return TRUE if {"<=": a <= b, "<": a < b, "=": a == b, "distinct": a != b}[op] else FALSE
    elif op == "1/" and any(numbers):
        return number(1 / numbers[0])
    elif op == "1/" and args[0].op == "*":
        return make("*", *[make("1/", factor) for factor in args[0].args])
    elif op == "if" and not args[0].args:
        return args[1] if args[0] is TRUE else args[2]
    if op in ("+", "*", *CONNECTIVES) and len(args) == 1:
        return args[0]
    key = op, tuple(args), data
    return _MADE.get(key) or _MADE.setdefault(key, Term(*key))


def replaced(term: Term, changes: Mapping[Term, Term]) -> Term:
    done = dict(changes)

    def visit(node: Term) -> Term:
        if node not in done:
            # The first argument of a `largest` is its own variable, which hides an outer one.
            is_hidden = node.op == "largest" and node.args[0] in changes
            parts = node.args if is_hidden else map(visit, node.args)
            done[node] = make(node.op, *parts, data=node.data)
        return done[node]

    return visit(term)


def with_relations(condition: Term, change: Callable[[Term], Term]) -> Term:
    """The condition with `change` applied to it and to its parts, outermost first."""
    condition = change(condition)
    if condition.op not in CONNECTIVES:
        return condition
    return make(condition.op, *[with_relations(part, change) for part in condition.args])


def conjuncts(condition: Term) -> tuple[Term, ...]:
    return condition.args if condition.op == "and" else (condition,)


TRUE, FALSE = make("and"), make("or")
ZERO, ONE = number(0), number(1)
UNDEFINED = make("1/", 0)
