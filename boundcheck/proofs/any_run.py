"""Grounds formulas for a run of any length, with any number of arms.

Rounds and arms are labels, such as "the pulled arm in round t". A sum is split by linearity, and
each of its parts is an unknown.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from boundcheck.claims.core import CORE
from boundcheck.claims.names import Name
from boundcheck.formulas import terms
from boundcheck.formulas.algebra import collected
from boundcheck.formulas.arranging import arranged
from boundcheck.formulas.kinds import is_a_number, kind_of, of_kind
from boundcheck.formulas.operations import NUMBER, Operation
from boundcheck.formulas.printing import text
from boundcheck.formulas.structure import names_in, normal
from boundcheck.formulas.terms import ONE, UNDEFINED, ZERO, Term, make, number, parts_of
from boundcheck.proofs import identities
from boundcheck.proofs.grounding import (
    PICKED_BY,
    PICKS,
    At,
    Grounding,
    are_accepted,
    definitions_of,
    is_unchanging,
    symbols_of,
)
from boundcheck.proofs.solver.reading import UnreadableError


@dataclass(frozen=True)
class Label:
    """A round or an arm. A round is never later than its `round`, and an arm is picked in it."""

    name: str
    is_round: bool = False
    round: "Label | None" = None
    arm: "Label | None" = None
    key: Any = None

    @cached_property
    def within(self) -> frozenset["Label"]:
        """Itself, and the labels on which it depends."""
        return frozenset([self]).union(*(each.within for each in (self.round, self.arm) if each))

    @property
    def rounds_after(self) -> list["Label"]:
        """This round, and those that are known to be no earlier."""
        return [self, *(self.round.rounds_after if self.round else ())]

    def __str__(self) -> str:
        return self.name


HORIZON = Label("T", is_round=True)
NOW = Label("t", is_round=True, round=HORIZON)
SOME_ARM, TARGET = Label("i"), Label("target")
_ANY_ARM = Label("k")  # of which no `where` says anything


@dataclass(frozen=True)
class Span:
    """The rounds through `round`, or the arms in it. `index` is any one of them."""

    index: Label
    round: Label

    @classmethod
    def of_rounds(cls, round: Label) -> "Span":
        return cls(Label("s" + "'" * (len(round.rounds_after) - 1), True, round), round)

    @classmethod
    def of_arms(cls, round: Label) -> "Span":
        # The round may itself depend on an arm that an outer sum goes over.
        return cls(Label("j" + "'" * sum(not each.is_round for each in round.within)), round)


@dataclass(frozen=True)
class Extreme:
    """The round or the arm at which a formula is largest, or least."""

    label: Label
    operand: Term
    at: At
    sign: int = 1
    span: Span | None = None
    """What a written max or min goes over."""

    def place(self, label: Label) -> At:
        """Where the formula is read at this round, or at this arm."""
        return replace(self.at, round=label) if label.is_round else replace(self.at, arm=label)


class AnyRun(Grounding):
    def __init__(self, is_parameter: Callable[[Name], bool], has_vectors: bool = False) -> None:
        super().__init__(is_parameter, has_vectors)
        self.earlier: dict[Term, tuple[Span, Term]] = {}
        """Sums of some of the rounds before a round, with weights from 0 to 1. A sum of vectors or
        matrices is one, and so is one with a discount or a window."""
        self.sums: dict[Term, tuple[Span, Term]] = {}
        self.sums_before: dict[Term, Term] = {}
        """The summand of each sum that is written as a total less its last term."""
        self.extremes: dict[tuple[Label, Term], Extreme] = {}
        self.first: Label | None = None
        """A round that is known to be round 1."""
        self.summands: list[Term] = []
        """Each as it was written. They are yet to be shown to be defined."""

    def name(self, name: Name, at: At) -> Term:
        core_name = name.spelling if name.home is CORE else ""
        if core_name == "t" and at.round == HORIZON:
            return self.name(CORE["T"], at)
        if core_name == "t" and at.round == self.first:
            return ONE
        if core_name in PICKED_BY and at.arm == picked(PICKED_BY[core_name], at.round):
            return ONE
        if name.formula is not None and (at.round == self.first or not (name.range or name.whole)):
            return self.term(name.formula, replace(at, vocabulary=name.home))
        if name.shape != NUMBER and at.after and (parts := start_and_step(name)):
            before = replace(at, after=False, vocabulary=name.home)
            return of_kind(self.name(name, before), name.shape) + self.term(parts[1], before)
        return self.reading(name, at, may_be_per_arm=True)

    def recent(self, row: Operation, operand: Term, at: At, discount: Term, window: Term) -> Term:
        span, now = Span.of_rounds(at.round), replace(at, after=False)
        if at.round == self.first:
            is_empty = row.is_before and not at.after
            return of_kind(ZERO, kind_of(operand)) if is_empty else self.term(operand, now)
        summand = self.term(operand, replace(now, round=span.index))
        self.summands.append(self.term(operand, _generalised(replace(now, round=span.index))))
        if row.fold == "recent":  # it is defined only for the options that a run accepts
            self.summands.append(make("if", are_accepted(discount, window), 0, UNDEFINED))
        if row.is_before and not at.after:
            return self._earlier(span, summand, discount, window)
        # A window keeps one earlier round fewer once it takes in this one.
        kept = window if window is self.name(CORE["T"], at) else window - 1
        return discount * self._earlier(span, summand, discount, kept) + self.term(operand, now)

    def _earlier(self, span: Span, summand: Term, *key: Any) -> Term:
        label = f"sum[before {span.round}]({text(arranged(summand))})"
        symbol = self.symbol((span, summand, *key), label)
        self.earlier[symbol] = span, summand
        return of_kind(symbol, kind_of(summand))

    def operator(self, row: Operation, operand: Term, at: At) -> Term:
        if row.fold == "pick":
            arm = picked(PICKS[row.name], at.round)
            for measure in map(terms.name, ("score", "mean") if row.name == "at_best" else ()):
                self.extremes[arm, measure] = Extreme(arm, measure, At(at.round, at.arm))
            return self.term(operand, replace(at, arm=arm))
        if row.over == "rounds" and (at.round == self.first or not is_a_number(operand)):
            return self.recent(row, operand, at, ONE, self.name(CORE["T"], at))
        if not is_a_number(operand):
            raise UnreadableError(
                f"proofs do not sum {text(operand)} over the arms: it is no number"
            )
        if row.over == "arms":
            span = Span.of_arms(at.round)
            place = replace(at, arm=span.index)
        else:
            span, is_after, at = Span.of_rounds(at.round), at.after, replace(at, after=False)
            place = replace(at, round=span.index)
        summand = self.term(operand, place)
        self.summands.append(self.term(operand, _generalised(place)))
        if row.name == "sum_before" and not is_after:
            before = self.total(span, summand) - self.term(operand, at)
            self.sums_before[before] = summand
            return before
        if row.fold == "sum":
            return self.total(span, summand)
        own_arm = at.arm if span.index.is_round and at.arm in self.labels(summand) else None
        top = Label(f"arg{row.fold}", span.index.is_round, at.round, own_arm, collected(summand))
        extreme = Extreme(top, operand, at, -1 if row.fold == "min" else 1, span)
        self.extremes[top, operand] = extreme
        return self.term(operand, extreme.place(top))

    def labels(self, *formulas: Term) -> set[Label]:
        """The rounds and arms on which the formulas depend."""
        found: set[Label] = set()
        for symbol in symbols_of(*formulas):
            if reading := self.readings.get(symbol):
                found.update(*(each.within for each in (reading.round, reading.arm) if each))
            elif total := self.sums.get(symbol) or self.earlier.get(symbol):
                span, summand = total
                found |= {each for each in self.labels(summand) if span.index not in each.within}
                found |= span.round.within
        return found

    def size(self, span: Span) -> Term:
        return self.name(CORE["t" if span.index.is_round else "K"], At(span.round, SOME_ARM))

    def total(self, span: Span, summand: Term) -> Term:
        """The sum, from which only what does not depend on its index is taken out."""
        parts = []
        for constant, part in linear_parts(summand, lambda e: span.index in self.labels(e)):
            if part is ONE:
                parts.append(constant * self.size(span))
            elif self._is_a_share(part, span.index):
                parts.append(constant)
            else:
                symbol = self.symbol((span, part), f"sum[{span.round}]({text(arranged(part))})")
                self.sums[symbol] = span, part
                parts.append(constant * symbol)
        return collected(make("+", *parts))

    def _is_a_share(self, part: Term, arm: Label) -> bool:
        """Whether it sums to 1 over the arms, for which all must be read in the same round."""
        reading = self.readings.get(part)
        if not reading or reading.arm != arm or reading.core_name not in identities.SHARES:
            return False
        return reading.round is None or arm not in reading.round.within

    def place_of(self, symbol: Term) -> At:
        reading = self.readings[symbol]
        round, arm = reading.round or HORIZON, reading.arm or SOME_ARM
        return At(round, arm, reading.name.home, reading.after)

    def expansions(self, symbol: Term) -> list[Term]:
        """The sums that a total or a count is equal to."""
        if symbol not in self.readings:
            return []
        at = self.place_of(symbol)
        if not can_be_read(at.round, at.arm):
            return []
        return [self.term(each, at) for each in definitions_of(self.readings[symbol].name)]

    def as_term(self, symbol: Term) -> Term:
        """The unknown of a name, marked if it is a vector or a matrix."""
        return of_kind(symbol, self.readings[symbol].name.shape)


def start_and_step(name: Name) -> tuple[Term, Term] | None:
    """A and e, if the name is A + sum_before(e) and A never changes."""
    parts = () if name.formula is None else parts_of(normal(name.formula), "+")
    sums = [each for each in parts if each.op == "sum_before"]
    start = make("+", *[each for each in parts if each not in sums])
    names = [name.home[each] for each in names_in(start)]
    if len(sums) != 1 or not all(map(is_unchanging, names)):
        return None
    return of_kind(start, name.shape) if is_a_number(start) else start, sums[0].left


def _generalised(at: At) -> At:
    """A place that stands for this one and for more. It keeps sums within sums from piling up."""
    indices = [each for each in at.round.rounds_after if each.round and each != NOW]
    if len(indices) < 2 or at.values:
        return at
    outermost = next(each for each in at.round.rounds_after if each not in indices)
    arm = _ANY_ARM if at.arm.round else at.arm
    return replace(at, round=Span.of_rounds(outermost).index, arm=arm)


def picked(role: str, round: Label) -> Label:
    return TARGET if role == "target" else Label(role, round=round)


def can_be_read(round: Label, arm: Label) -> bool:
    """An arm that depends on an earlier round would be confused with a sum's own index."""
    return all(each in round.within for each in arm.within if each.is_round)


def linear_parts(formula: Term, varies: Callable[[Term], bool]) -> Iterator[tuple[Term, Term]]:
    """Split a formula that is defined into a sum of constants times varying parts."""
    for constant, part in _parts(collected(formula), varies):
        part = collected(part)
        is_regrouped = part.op == "+" or (part.op == "*" and not all(map(varies, part.args)))
        for inner, rest in _parts(part, varies) if is_regrouped else [(ONE, part)]:
            yield collected(constant * inner), collected(rest)


def _parts(term: Term, varies: Callable[[Term], bool]) -> list[tuple[Term, Term]]:
    if not varies(term):
        return [(term, ONE)]
    if term.op == "named" and not term.args[1:]:
        return _parts(collected(term.args[0]), varies)
    if term.op == "+":
        return [pair for each in term.args for pair in _parts(each, varies)]
    if not (term.op == "*" or (term.op == "power" and term.right is number(2))):
        return [(ONE, term)]
    factors = term.args if term.op == "*" else [term.left] * 2
    is_linear = sum(map(varies, factors)) == 1
    pairs = [(ONE, ONE)]
    for factor in factors:
        parts = _parts(factor, varies)
        if len(parts) > 1 and not is_linear:  # multiplied out, a square would lose its sign
            parts = [(ONE, factor)]
        pairs = [(a * c, b * p) for a, b in pairs for c, p in parts]
    return pairs
