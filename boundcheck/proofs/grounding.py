"""Turns a formula about a run into one about real numbers, at one round and one arm.

A name becomes an unknown for each round and arm at which it is read. Nothing is simplified on the
way, so a term that is undefined stays so.
"""

import functools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from boundcheck.claims.core import CORE, PER_ARM
from boundcheck.claims.names import Name, Vocabulary, with_dependencies
from boundcheck.formulas import terms
from boundcheck.formulas.algebra import collected
from boundcheck.formulas.kinds import MARKS, RELATIONS, compares_vectors, has_vectors, is_a_number
from boundcheck.formulas.operations import Operation, row_of
from boundcheck.formulas.parsing import Parser
from boundcheck.formulas.printing import text
from boundcheck.formulas.structure import (
    body_of,
    has_operators,
    inputs_of,
    names_in,
    normal,
)
from boundcheck.formulas.symbolic import term_of
from boundcheck.formulas.terms import TRUE, Term, make, node
from boundcheck.proofs import identities
from boundcheck.proofs.solver.reading import UnreadableError

PICKED_BY = {"is_pulled": "pulled", "is_played": "played", "is_target": "target"}
PICKS = {"at_pulled": "pulled", "at_played": "played", "at_target": "target", "at_best": "best"}
_ALWAYS_AT_HAND = {"arm", "played", "context", "contexts_changed", "reward"}
FIRST_ROUND, THIS_ROUND = OF_ONE_ROUND = "the first round", "this round"
"""Two more values of `when`, for an induction. The second is the round that the goal is about."""


@dataclass(frozen=True)
class Statement:
    """In the rounds that `when` names, and for every arm, `where` implies the relation."""

    relation: Term
    vocabulary: Vocabulary
    when: str = "horizon"
    where: Term = TRUE
    values: tuple[tuple[Name, Term, Vocabulary], ...] = ()
    """What its variables stand for."""
    is_a_hint: bool = False
    """It was written for the goal's own arm."""
    is_invariant: bool = False
    """It has a check of its own, after which every run meets it. So a witness is not held to it."""


@dataclass(frozen=True)
class At:
    """Where a formula is read."""

    round: Any
    arm: Any
    vocabulary: Vocabulary = CORE
    after: bool = False
    values: Mapping[Name, Term] = field(default_factory=dict, compare=False)
    is_typical: bool = False
    """The round stands for many, and this is any one of them."""


@dataclass(frozen=True)
class Reading:
    """A name at a round and an arm. Either is None if the name does not depend on it."""

    name: Name
    round: Any = None
    arm: Any = None
    after: bool = False

    @property
    def never_falls(self) -> bool:
        """Only the core's word is taken for that, which runs test."""
        return self.name.home is CORE and self.name.never_falls

    @property
    def core_name(self) -> str:
        return self.name.spelling if self.name.home is CORE else ""


@functools.cache
def of_the_core(source: str) -> Term:
    """A comparison of the core's names. An empty one is true."""
    return normal(CORE.read(Parser(CORE).condition(source))) if source else TRUE


@functools.cache
def formula_of_the_core(source: str) -> Term:
    return CORE.read(Parser(CORE).expression(source))


class Grounding:
    """A subclass says what rounds and arms are, and so what the operators mean."""

    def __init__(self, is_parameter: Callable[[Name], bool], has_vectors: bool = False) -> None:
        """With `has_vectors`, a name such as ridge_norm is read by its definition."""
        self.is_parameter, self.has_vectors = is_parameter, has_vectors
        self.readings: dict[Term, Reading] = {}
        self.whole: set[Term] = set()
        self._symbols: dict[Any, Term] = {}
        self._facts: dict[tuple[Term, At], Term] = {}

    def statement(
        self, statement: Statement, round: Any, arm: Any, is_typical: bool = False
    ) -> tuple[Term, Term]:
        """Its condition and its relation."""
        values = {
            name: self.term(value, At(round, arm, vocabulary, is_typical=is_typical))
            for name, value, vocabulary in statement.values
        }
        at = At(round, arm, statement.vocabulary, values=values, is_typical=is_typical)
        relation = statement.relation
        if relation.op not in RELATIONS or compares_vectors(relation):
            return self.term(statement.where, at), self.term(relation, at)
        sides = [self.term(side, at) for side in relation.args]  # a gap shows them as written
        return self.term(statement.where, at), node(relation.op, *sides)

    def term(self, term: Term, at: At) -> Term:
        term, row = normal(term), row_of(normal(term))
        if term.op == "name":
            name = at.vocabulary[term.data]
            if name.definition is not None and (self.has_vectors or not is_of_vectors(name)):
                return self.term(name.parsed(name.definition), replace(at, vocabulary=name.home))
            return at.values[name] if name in at.values else self.name(name, at)
        if term.op in MARKS:
            inner = self.term(term.left, at)
            return node(term.op, inner) if is_a_number(inner) else inner
        if term.op == "mu":
            score = self.term(term.left, at)
            has_link, *slopes = (self.name(CORE[x], at) for x in ("has_link", "c_mu", "k_mu"))
            return make("if", has_link.equals(0), score, node("link", score, *slopes))
        if row.over:
            if any(isinstance(x, Term) and x.op == "variable" for x in inputs_of(term.args[0])):
                raise UnreadableError(f"{text(term)} holds a variable of the term around it")
            if row.fold == "after":
                return self.term(term.args[0], replace(at, after=True))
            if row.fold == "recent":
                return self.recent(
                    row, term.args[0], at, *[self.term(x, at) for x in term.args[1:3]]
                )
            return self.operator(row, term.args[0], at)
        if term.op == "named" and (has_operators(body_of(term)) or not is_a_number(term)):
            return self.term(term.args[0], at)
        return make(term.op, *[self.term(each, at) for each in term.args], data=term.data)

    def _fact(self, fact: Term, at: At) -> Term:
        """`term`, remembered, as every question asks for the same ranges and identities."""
        if at.values:  # they are no part of a place's identity
            return self.term(fact, at)
        if (fact, at) not in self._facts:
            self._facts[fact, at] = self.term(fact, at)
        return self._facts[fact, at]

    def name(self, name: Name, at: At) -> Term:
        raise NotImplementedError

    def operator(self, row: Operation, operand: Term, at: At) -> Term:
        raise NotImplementedError

    def recent(self, row: Operation, operand: Term, at: At, discount: Term, window: Term) -> Term:
        raise NotImplementedError

    def is_constant(self, name: Name) -> bool:
        return name.is_fixed or (name.kind == "attribute" and self.is_parameter(name))

    def reading(self, name: Name, at: At, may_be_per_arm: bool) -> Term:
        """The unknown for a name. Only of the core's names is it known which are per arm."""
        reading = Reading(name)
        if not self.is_constant(name):
            is_core = name.home is CORE and name.kind != "attribute"
            is_per_arm = name.spelling in PER_ARM if is_core else may_be_per_arm
            reading = Reading(
                name,
                None if is_unchanging(name) else at.round,
                at.arm if is_per_arm else None,
                at.after and name.timing == "before the round",
            )
        if reading in self._symbols:
            return self._symbols[reading]
        spelling = name.spelling.rstrip("'")
        places = ", ".join(str(each) for each in (reading.round, reading.arm) if each is not None)
        label = f"after({spelling})" if reading.after else spelling
        symbol = self.symbol(reading, f"{label}[{places}]" if places else label)
        self.readings[symbol] = reading
        if name.whole:
            self.whole.add(symbol)
        return symbol

    def symbol(self, key: Any, label: str) -> Term:
        """One symbol for each key, even where two are spelled alike."""
        if key not in self._symbols:
            while terms.name(label) in self._symbols.values():
                label += "'"
            self._symbols[key] = terms.name(label)
        return self._symbols[key]

    def range_of(self, name: Name, at: At) -> Iterator[Term]:
        """What is true of a name by its definition."""
        if name.home is CORE or not at.after:
            at = replace(at, vocabulary=name.home)
            yield from (self._fact(condition, at) for condition in _range_of(name))

    def checks_of(self, name: Name, at: At) -> list[Term]:
        """What a fact says of each round."""
        at = replace(at, vocabulary=name.home)
        return [self._fact(each, at) for each in _conditions(name, name.checked_by)]

    def relations(self, at: At, names: set[Name]) -> Iterator[Term]:
        """The core's identities between these names."""
        names = _with_the_link(names)
        for source, condition in identities.RELATIONS.items():
            if _names_of(source) <= names:
                yield self._identity(source, condition, at)

    def of_vectors(self, at: At, present: set[Term]) -> Iterator[Term]:
        """The core's identities for vectors, whose left sides are among these unknowns."""
        names = {self.readings[each].name for each in present}
        for source, condition in identities.OF_VECTORS.items():
            left, right = _sides_of(source)
            named = {
                CORE[each] for each in names_in(right, of_the_core(condition)) - _ALWAYS_AT_HAND
            }
            if named <= names and present.issuperset(symbols_of(self._fact(left, at))):
                yield self._identity(source, condition, at)

    def ties(self, at: At, names: set[Name]) -> Iterator[Term]:
        """All that a witness must meet. The condition of one identity may bring in another."""
        names, found = _with_the_link(names), dict[str, str]()
        table = identities.RELATIONS | identities.OF_A_WITNESS
        while more := {s: c for s, c in table.items() if s not in found and _binds(s, c, names)}:
            found |= more
            names.update(*(_names_of(*pair) for pair in more.items()))
        return (self._identity(*pair, at) for pair in found.items())

    def _identity(self, source: str, condition: str, at: At) -> Term:
        return self._fact(of_the_core(condition), at) >> self._fact(of_the_core(source), at)


@functools.cache
def _sides_of(source: str) -> tuple[Term, ...]:
    return CORE.read(Parser(CORE).condition(source)).args


@functools.cache
def _names_of(*sources: str) -> frozenset[Name]:
    """The names of an identity, but for those that every run has."""
    everywhere = {"t", "T", "K", "arm", "played", "is_target"}
    return frozenset(CORE[each] for each in names_in(*map(of_the_core, sources)) - everywhere)


def _with_the_link(names: set[Name]) -> set[Name]:
    """A step that names a mean and a slope, as mu does, is about the link and the scores too."""
    is_about_it = CORE["mean"] in names and names & {CORE["c_mu"], CORE["k_mu"]}
    return names | {CORE["_link"], CORE["score"]} if is_about_it else set(names)


def _binds(source: str, condition: str, names: set[Name]) -> bool:
    """Whether an identity restricts these names, whatever values the others take."""
    if not _names_of(source) - {CORE["is_pulled"]} <= names:
        return False
    # A parameter that nothing else names can be chosen to break the condition.
    is_optional = any(name.is_fixed and name not in names for name in _names_of(condition))
    return source in identities.RELATIONS or not is_optional


@functools.cache
def _conditions(name: Name, source: str) -> list[Term]:
    return name.conditions(source)


@functools.cache
def _range_of(name: Name) -> list[Term]:
    return list(map(name.home.read, (*name.conditions(name.range), *map(term_of, name.implies))))


@functools.cache
def is_of_vectors(name: Name) -> bool:
    """Whether it is a vector or a matrix, or is defined by way of one."""
    formula = name.defining_formula
    inner = [] if formula is None else [name.home[each] for each in names_in(formula)]
    return name.shape != "number" or any(map(is_of_vectors, inner))


def is_unchanging(name: Name) -> bool:
    """Whether it is the same in every round, though it may differ from arm to arm."""
    is_drawn_once = name.home is CORE and name.spelling in identities.OF_THE_WARM_START
    return name.is_fixed or name.known == "the start" or is_drawn_once


def names_of(statement: Statement) -> list[Name]:
    """Its own, and those of what its variables stand for."""
    formulas = [(statement.relation, statement.vocabulary), (statement.where, statement.vocabulary)]
    formulas += [(value, vocabulary) for _, value, vocabulary in statement.values]
    return [vocabulary[each] for formula, vocabulary in formulas for each in names_in(formula)]


def shows_vectors(statement: Statement) -> bool:
    """Whether it has a vector or a matrix, as it is written or in one of its names' formulas."""
    formulas = [statement.relation, statement.where, *(value for _, value, _ in statement.values)]
    names = [each for each in with_dependencies(names_of(statement)) if each.shape != "number"]
    return bool(names) or any(map(has_vectors, formulas))


def are_accepted(discount: Term, window: Term) -> Term:
    """Whether a run takes these options of a sum."""
    is_whole = collected(make("floor", window)).equals(window)
    return (discount >= 0) & (discount <= 1) & (window >= 1) & is_whole


def definitions_of(name: Name) -> list[Term]:
    """The formulas that a name is equal to."""
    if name.home is CORE and name.spelling in identities.SUMS:
        return [formula_of_the_core(source) for source in identities.SUMS[name.spelling]]
    return [] if name.formula is None else [name.formula]


def symbols_of(*formulas: Term) -> list[Term]:
    """Their names as terms, in an order that is the same in every process."""
    return [terms.name(each) for each in sorted(names_in(*formulas))]
