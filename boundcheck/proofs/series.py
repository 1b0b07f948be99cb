"""Bounds on h(1) + ... + h(N), where h is made of powers, geometric terms and thresholds."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from boundcheck.formulas.algebra import collected
from boundcheck.formulas.structure import names_in
from boundcheck.formulas.terms import (
    COMPARISONS,
    FALSE,
    ONE,
    TRUE,
    ZERO,
    Term,
    make,
    name,
    number,
    replaced,
    subterms,
)
from boundcheck.proofs.any_run import linear_parts

INDEX = name("the index")
"""The n of h(n)."""
_MOST_THRESHOLDS = 3


class Stretch(NamedTuple):
    """The whole numbers from `first`, which is at least 1, through `last`, if there is one."""

    first: Term = ONE
    last: Term | None = None

    def length(self, count: Term) -> Term:
        """How many of them are at most the count."""
        end = count if self.last is None else make("min", count, self.last)
        return count if self == Stretch() else collected(make("max", 0, end - self.first + 1))


@dataclass
class Series:
    """Splits a series into pieces of known forms. Each is an unknown, with facts about it."""

    count: Term
    """N, a whole number that may be 0."""
    whole: Collection[Term]
    shows: Callable[[Term], bool]
    """Whether a condition is defined and true."""
    unknown: Callable[[Term, Stretch], Term]
    """Stands for a series over a stretch."""
    most: Term | None = None
    """For the total of several series, a number that no count exceeds."""
    added: Callable[[Term], Term] = collected
    """For those, the total of a formula in their counts."""
    is_fine: bool = False
    """Whether to give every bound. They are a burden to the solver where the first will do."""
    facts: list[Term] = field(default_factory=list)

    def sum_of(self, h: Term, stretch: Stretch, cuts: int = 0) -> Term:
        """The series over a stretch on which h is defined."""
        if cuts < _MOST_THRESHOLDS and (threshold := _threshold(h)):
            level, below, above = threshold
            end = _floor(level, self.whole)
            last = end if stretch.last is None else collected(make("min", stretch.last, end))
            early = stretch._replace(last=last)
            late = stretch._replace(first=collected(make("max", stretch.first, end + 1)))
            return self.sum_of(below, early, cuts + 1) + self.sum_of(above, late, cuts + 1)
        parts = [(c, part) for c, part in linear_parts(h, _varies) if c is not ZERO]
        return make("+", *[c * self._piece(part, stretch, cuts) for c, part in parts])

    def _piece(self, h: Term, stretch: Stretch, cuts: int) -> Term:
        if power := _as_a_power(h):
            start, p = collected(stretch.first + power.shift), collected(-power.degree)
            if self.shows(power.condition & (start > 0) & (p > 0)):
                total = self.unknown(_raised(INDEX + power.shift, -p), stretch)
                self._bound(total, stretch, lambda length: list(self._falling(start, p, length)))
                return power.coefficient * total
        total = self.unknown(h, stretch)
        if h is ONE:
            self._bound(total, stretch, lambda length: [length])
            if self.most is None:
                self.facts.append(total.equals(stretch.length(self.count)))
        elif h.op == "min":
            self.facts += [total <= self.sum_of(each, stretch, cuts) for each in h.args]
        elif (ratio := _ratio(h)) is not None:
            self._geometric(total, h, ratio, stretch)
        elif h.op == "*" and len(h.args) == 2:
            self._telescoping(total, h, stretch)
        return total

    def _bound(self, total: Term, stretch: Stretch, bounds: Callable[[Term], list[Term]]) -> None:
        """Of terms that are not negative. `bounds` hold for any length that is not too short."""
        lengths = self.count, stretch.length(self.count if self.most is None else self.most)
        found = list(dict.fromkeys(each for length in lengths for each in bounds(length)))
        if not self.is_fine:
            found = bounds(lengths[stretch.last is not None])[:1]
        self.facts.append(total >= 0)
        self.facts += [total <= self.added(x) for x in found if self.shows(x.equals(x))]

    def _falling(self, x: Term, p: Term, length: Term) -> Iterator[Term]:
        """Bounds on x^-p + (x + 1)^-p + ..., most by comparing each term with an integral."""
        first, q = _raised(x, -p), collected(ONE - p)
        if self.shows(p < 1):
            yield _raised(length, q) / q + (ZERO if self.shows(x >= 1) else first)
            if self.shows(x > 1):
                yield (_raised(x - 1 + length, q) - _raised(x - 1, q)) / q
        elif self.shows(p.equals(1)):
            if self.shows(x >= 1):
                yield first + make("log", make("max", 1, length))
            if self.shows(x > 1):
                yield make("log", collected(length / (x - 1) + 1))
            else:
                yield first + make("log", collected(length / x + 1))
        elif self.shows(p > 1):
            yield first - _raised(x, q) / q
            if self.shows(x > 1):
                yield -_raised(x - 1, q) / q
            if self.shows((x >= 1) & (p >= 2)):
                yield make("pi") ** 2 / 6

    def _telescoping(self, total: Term, h: Term, stretch: Stretch) -> None:
        """1/(x (x + 1)) is 1/x - 1/(x + 1)."""
        lines = [_line(each.left) if each.op == "1/" else None for each in h.args]
        starts = [stretch.first + line[1] for line in lines if line and line[0] is ONE]
        for x, y in (starts, starts[::-1]) if starts[1:] else ():
            if self.shows((x > 0) & (y >= x + 1)):
                self.facts.append(total <= self.added(make("1/", x)))

    def _geometric(self, total: Term, h: Term, ratio: Term, stretch: Stretch) -> None:
        def at(index: Term) -> Term:
            return collected(replaced(h, {INDEX: index}))

        if not self.shows((ratio >= 0) & (at(stretch.first) >= 0)):
            return
        if self.shows(ratio < 1):
            self._bound(total, stretch, lambda _: [at(stretch.first) / (ONE - ratio)])
        elif self.most is None and self.shows(ratio > 1):
            self._bound(total, stretch, lambda _: [at(self.count) * ratio / (ratio - 1)])


def _varies(term: Term) -> bool:
    return INDEX.data in names_in(term)


def _raised(base: Term, exponent: Term) -> Term:
    base = collected(base)
    return ONE if base is ONE else make("power", base, collected(exponent))


def _line(term: Term) -> tuple[Term, Term] | None:
    """k and b, if the term is k n + b."""
    parts = list(linear_parts(term, _varies))
    if not _varies(term) or any(part not in (ONE, INDEX) for _, part in parts):
        return None
    slope, rest = (make("+", *[c for c, part in parts if part is x]) for x in (INDEX, ONE))
    return collected(slope), collected(rest)


def _floor(term: Term, whole: Collection[Term]) -> Term:
    def is_whole(part: Term) -> bool:
        if part.op in ("+", "*"):
            return all(map(is_whole, part.args))
        is_an_integer = part.op == "number" and part.data.denominator == 1
        return is_an_integer or part.op == "floor" or part in whole

    term = collected(term)
    return term if is_whole(term) else collected(make("floor", term))


def _threshold(h: Term) -> tuple[Term, Term, Term] | None:
    """A level, what h is while the index is at most that, and what h is above it."""
    for part in subterms(h):
        if part.op not in (*COMPARISONS, "min", "max") or len(part.args) != 2:
            continue
        line = _line(part.left - part.right)
        if line is None or line[0].op != "number" or line[0] is ZERO:
            continue
        level, is_rising = collected(-line[1] / line[0]), line[0].data > 0
        if part.op in ("==", "!="):
            is_equal = (part.left <= part.right) & (part.right <= part.left)
            return _threshold(replaced(h, {part: is_equal if part.op == "==" else ~is_equal}))
        # What it is where its left side is the less, and where that is the greater.
        cases = {"min": part.args, "max": part.args[::-1]}.get(part.op, (TRUE, FALSE))
        below, above = (replaced(h, {part: x}) for x in (cases if is_rising else cases[::-1]))
        # Either side of a min or max may have a tie, so it goes to the one that is not constant.
        is_tie_above = part.op in ("min", "max") and _varies(cases[is_rising])
        if is_tie_above or part.op == ("<" if is_rising else "<="):
            level = -make("floor", -level) - 1
        return level, below, above
    return None


def _ratio(h: Term) -> Term | None:
    """Of each term to the one before, if h is geometric."""
    if h.op == "1/" and (inner := _ratio(h.left)) is not None:
        return make("1/", inner)
    if h.op == "exp" and (line := _line(h.left)):
        return make("exp", line[0])
    if h.op == "power" and not _varies(h.left) and (line := _line(h.right)):
        return make("power", h.left, line[0])
    return None


class _Power(NamedTuple):
    """coefficient*(n + shift)^degree, wherever n + shift is positive and the condition holds."""

    coefficient: Term
    shift: Term
    degree: Term
    condition: Term = TRUE


def _as_a_power(h: Term) -> _Power | None:
    if line := _line(h):
        slope, rest = line
        if rest is ZERO:
            return _Power(slope, ZERO, ONE)
        return _Power(slope, collected(rest / slope), ONE, ~slope.equals(0))
    if h.op == "1/" or (h.op == "power" and not _varies(h.right)):
        exponent = number(-1) if h.op == "1/" else h.right
        if inner := _as_a_power(h.left):
            coefficient = _raised(inner.coefficient, exponent)
            return inner._replace(coefficient=coefficient, degree=inner.degree * exponent)
    if h.op == "*":
        varying = [each for each in h.args if _varies(each)]
        powers = [power for power in map(_as_a_power, varying) if power]
        if len(powers) == len(varying) and len({each.shift for each in powers}) == 1:
            coefficients, shifts, degrees, conditions = zip(*powers, strict=True)
            coefficient = make("*", *coefficients, *[x for x in h.args if x not in varying])
            return _Power(coefficient, shifts[0], make("+", *degrees), make("and", *conditions))
    return None
