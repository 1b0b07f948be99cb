"""Turns a formula about a run into one about real numbers, at one round and one arm.

A name becomes an unknown for each round and arm at which it is read. Nothing is simplified on the
way, so a term that is undefined stays so.
"""

import functools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import sympy as sp

from boundcheck.claims.core import CORE, PER_ARM
from boundcheck.claims.expressions import Named, Operator, names_in, text
from boundcheck.claims.names import Name, Vocabulary
from boundcheck.claims.parsing import Parser
from boundcheck.claims.proofs import identities
from boundcheck.claims.proofs.reading import UnreadableError, as_typed, rebuilt

PICKED_BY = {"is_pulled": "pulled", "is_played": "played", "is_target": "target"}


@dataclass(frozen=True)
class Statement:
    """In the rounds that `when` names, and for every arm, `where` implies the relation."""

    relation: sp.Basic
    vocabulary: Vocabulary
    when: str = "horizon"
    where: sp.Basic = sp.true
    values: tuple[tuple[Name, sp.Expr, Vocabulary], ...] = ()
    """What its variables stand for."""


@dataclass(frozen=True)
class At:
    """Where a formula is read."""

    round: Any
    arm: Any
    vocabulary: Vocabulary = CORE
    after: bool = False
    values: Mapping[Name, sp.Expr] = field(default_factory=dict, compare=False)


@dataclass(frozen=True)
class Reading:
    """A name at a round and an arm. Either is None if the name does not depend on it."""

    name: Name
    round: Any = None
    arm: Any = None
    after: bool = False

    @property
    def core_name(self) -> str:
        return self.name.spelling if self.name.home is CORE else ""


@functools.cache
def of_the_core(source: str) -> sp.Basic:
    """A formula or a comparison of the core's names. An empty one is true."""
    if source.startswith("sum_"):
        return Parser(CORE).expression(source)
    return sp.And(*Parser(CORE).comparisons(source)) if source else sp.true


def implies(condition: sp.Basic, consequence: sp.Basic) -> sp.Basic:
    return (
        consequence if condition is sp.true else sp.Implies(condition, consequence, evaluate=False)
    )


class Grounding:
    """A subclass says what rounds and arms are, and so what the operators mean."""

    def __init__(self, is_parameter: Callable[[Name], bool]) -> None:
        self.is_parameter = is_parameter
        self.readings: dict[sp.Symbol, Reading] = {}
        self.whole: set[sp.Symbol] = set()
        self._symbols: dict[Any, sp.Symbol] = {}
        self._facts: dict[tuple[sp.Basic, At], sp.Basic] = {}

    def statement(self, statement: Statement, round: Any, arm: Any) -> tuple[sp.Basic, sp.Basic]:
        """Its condition and its relation."""
        values = {
            name: self.term(value, At(round, arm, vocabulary))
            for name, value, vocabulary in statement.values
        }
        at = At(round, arm, statement.vocabulary, values=values)
        return self.term(statement.where, at), self.term(statement.relation, at)

    def term(self, node: sp.Basic, at: At) -> sp.Basic:
        if isinstance(node, sp.Dummy):  # the variable of a definition, a sum or an integral
            return node
        if isinstance(node, sp.Symbol):
            name = at.vocabulary[node.name]
            return at.values[name] if name in at.values else self.name(name, at)
        if isinstance(node, sp.Float):
            typed = as_typed(node)
            return node if typed is None else sp.Rational(typed)
        if isinstance(node, Operator):
            if any(isinstance(each, sp.Dummy) for each in node.operand.free_symbols):
                raise UnreadableError(f"{text(node)} holds a variable of the term around it")
            if node.label == "after":
                return self.term(node.operand, replace(at, after=True))
            return self.operator(node.label, node.operand, at)
        if isinstance(node, Named) and node.args[1].has(Operator):
            return self.term(node.unfold() if node.args[2:] else node.args[1].expr, at)
        if not all(isinstance(each, sp.Dummy) for each in getattr(node, "bound_symbols", ())):
            raise UnreadableError(f"the variable of {text(node)} must be a sympy Dummy")
        return rebuilt(node, [self.term(each, at) for each in node.args])

    def _fact(self, node: sp.Basic, at: At) -> sp.Basic:
        """`term`, remembered, as every question asks for the same ranges and identities."""
        if at.values:  # they are no part of a place's identity
            return self.term(node, at)
        if (node, at) not in self._facts:
            self._facts[node, at] = self.term(node, at)
        return self._facts[node, at]

    def name(self, name: Name, at: At) -> sp.Expr:
        raise NotImplementedError

    def operator(self, label: str, operand: sp.Expr, at: At) -> sp.Expr:
        raise NotImplementedError

    def is_constant(self, name: Name) -> bool:
        return name.is_fixed or (name.kind == "attribute" and self.is_parameter(name))

    def reading(self, name: Name, at: At, may_be_per_arm: bool) -> sp.Symbol:
        """The unknown for a name. Only of the core's names is it known which are per arm."""
        reading = Reading(name)
        if not self.is_constant(name):
            is_core = name.home is CORE and name.kind != "attribute"
            is_per_arm = name.spelling in PER_ARM if is_core else may_be_per_arm
            reading = Reading(
                name,
                None if name is CORE["is_target"] else at.round,
                at.arm if is_per_arm else None,
                at.after and name.timing == "before the round",
            )
        spelling = name.spelling.rstrip("'")
        places = ", ".join(str(each) for each in (reading.round, reading.arm) if each is not None)
        label = f"after({spelling})" if reading.after else spelling
        symbol = self.symbol(reading, f"{label}[{places}]" if places else label)
        self.readings[symbol] = reading
        if name.whole or reading.core_name in identities.FLAGS:
            self.whole.add(symbol)
        return symbol

    def symbol(self, key: Any, label: str) -> sp.Symbol:
        """One symbol for each key, even where two are spelled alike."""
        if key not in self._symbols:
            while sp.Symbol(label) in self._symbols.values():
                label += "'"
            self._symbols[key] = sp.Symbol(label)
        return self._symbols[key]

    def range_of(self, name: Name, at: At) -> Iterator[sp.Basic]:
        """What is true of a name by its definition."""
        if name.home is CORE and name.spelling in identities.FLAGS:
            yield from (self.name(name, at) >= 0, self.name(name, at) <= 1)
        if name.home is CORE or not at.after:
            for condition in (*_conditions(name, name.range), *name.implies):
                yield self._fact(condition, replace(at, vocabulary=name.home))

    def checks_of(self, name: Name, at: At) -> list[sp.Basic]:
        """What a fact says of each round."""
        at = replace(at, vocabulary=name.home)
        return [self._fact(each, at) for each in _conditions(name, name.checked_by)]

    def relations(self, at: At, names: set[Name]) -> Iterator[sp.Basic]:
        """The core's identities between these names."""
        for source, condition in identities.RELATIONS.items():
            if _names_of(source) <= names:
                yield self._identity(source, condition, at)

    def ties(self, at: At, names: set[Name]) -> Iterator[sp.Basic]:
        """All that a witness must meet. The condition of one identity may bring in another."""
        names, found = set(names), dict[str, str]()
        table = identities.RELATIONS | identities.OF_A_WITNESS
        while more := {s: c for s, c in table.items() if s not in found and _binds(s, c, names)}:
            found |= more
            names.update(*(_names_of(*pair) for pair in more.items()))
        return (self._identity(*pair, at) for pair in found.items())

    def _identity(self, source: str, condition: str, at: At) -> sp.Basic:
        return implies(self._fact(of_the_core(condition), at), self._fact(of_the_core(source), at))


@functools.cache
def _names_of(*sources: str) -> frozenset[Name]:
    """The names of an identity, but for those that every run has."""
    everywhere = {"t", "T", "K", "arm", "played", "is_target"}
    return frozenset(CORE[each] for each in names_in(*map(of_the_core, sources)) - everywhere)


def _binds(source: str, condition: str, names: set[Name]) -> bool:
    """Whether an identity restricts these names, whatever values the others take."""
    if not _names_of(source) - {CORE["is_pulled"]} <= names:
        return False
    # A parameter that nothing else names can be chosen to break the condition.
    is_optional = any(name.is_fixed and name not in names for name in _names_of(condition))
    return source in identities.RELATIONS or not is_optional


@functools.cache
def _conditions(name: Name, source: str) -> list[sp.Basic]:
    return name.conditions(source)


def definitions_of(name: Name) -> list[sp.Expr]:
    """The formulas that a name is equal to."""
    if name.home is CORE and name.spelling in identities.SUMS:
        return [of_the_core(source) for source in identities.SUMS[name.spelling]]
    return [] if name.formula is None else [name.formula]


def symbols_of(*formulas: sp.Basic) -> list[sp.Symbol]:
    """In an order that is the same in every process."""
    return sorted(frozenset().union(*map(_free, formulas)), key=lambda symbol: symbol.name)


@functools.lru_cache(maxsize=2**14)
def _free(formula: sp.Basic) -> frozenset[sp.Symbol]:
    return frozenset(formula.free_symbols)
