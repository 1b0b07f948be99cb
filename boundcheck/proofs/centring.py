"""Derives that a term is centred, from which moment, and at which level.

The term is split into the noise, the attack's coin and what is known at the pull. The labels N1 to
N7 are those of docs/chance.md.
"""

from collections.abc import Callable
from typing import NamedTuple

from boundcheck.claims.core import CORE
from boundcheck.claims.moments import THE_COIN, THE_PULL, Known
from boundcheck.claims.names import Vocabulary
from boundcheck.formulas.algebra import collected
from boundcheck.formulas.printing import text
from boundcheck.formulas.structure import applied, normal, unfolded
from boundcheck.formulas.terms import ONE, ZERO, Term, make, name, node, parts_of
from boundcheck.proofs.any_run import linear_parts

_NOISE, _IS_PLAYED, _ODDS = (name(f"core.{x}") for x in ("noise", "is_played", "play_probability"))


class NotCentred(Exception):
    """No rule gives a level for the term."""


class Centred(NamedTuple):
    moment: int
    square_of_the_level: Term
    mean: Term
    """Given that moment. It is yet to be shown to be 0."""


def centred(term: Term, vocabulary: Vocabulary, known: Callable[[Term], Known]) -> Centred:
    of_the_noise, ranges, means = [], [], []
    drawn = _in_draws(normal(unfolded(term)), vocabulary, known)
    for factor, part in linear_parts(drawn, lambda each: known(each).moment > THE_PULL):
        others = [each for each in parts_of(part, "*") if each is not _NOISE]
        weight = make("*", factor, *others)
        if _NOISE in parts_of(part, "*") and known(weight).moment <= THE_COIN:  # N1 and N5
            of_the_noise.append(weight)
        elif part is _IS_PLAYED:  # N3
            ranges.append(make("abs", factor))
            means.append(factor * _ODDS)
        elif part.op == "at_played" and known(part.left).moment <= THE_PULL:  # N2
            ranges.append(make("abs", factor) * _range_of(part.left))
            means.append(factor * applied("sum_arms", _ODDS * part.left))
        elif part is ONE:
            means.append(factor)
        else:
            raise NotCentred(f"no rule says how {text(part).replace('core.', '')} is distributed")
    weight = collected(make("+", *of_the_noise))
    square, mean = (weight * name("core.noise_level")) ** 2, collected(make("+", *means))
    if not ranges:
        return Centred(THE_COIN, square, mean)
    if known(weight).moment > THE_PULL:  # N6
        raise NotCentred("the weight of its noise depends on the coin, which is a part of it")
    return Centred(THE_PULL, square + (make("+", *ranges) / 2) ** 2, mean)


def _in_draws(term: Term, vocabulary: Vocabulary, known: Callable[[Term], Known]) -> Term:
    """With each name that is known after the pull written out, down to the noise and the coin."""
    if term.op == "if" and known(term.args[0]).moment <= THE_PULL < known(term).moment:
        chosen = node("if", term.args[0], 1, 0)
        term = chosen * term.args[1] + (ONE - chosen) * term.args[2]
    is_a_pulled_name = term.op == "at_pulled" and term.left.op == "name"
    if is_a_pulled_name and vocabulary[term.left.data] is CORE["is_played"]:
        return applied("at_played", name("core.is_pulled"))
    if known(term).moment <= THE_PULL or term.op not in ("name", "+", "*"):
        return term
    if term.op != "name":
        return make(term.op, *[_in_draws(each, vocabulary, known) for each in term.args])
    record = vocabulary[term.data]
    if record is CORE["reward"]:
        mean = vocabulary.translated(applied("at_played", name("mean")), CORE)
        return _NOISE + (ZERO if mean is None else mean)
    if record in (CORE["noise"], CORE["is_played"]):
        return name(f"core.{record.spelling}")
    own = None if record.formula is None else vocabulary.translated(record.formula, record.home)
    return term if own is None else _in_draws(normal(unfolded(own)), vocabulary, known)


def _range_of(value: Term) -> Term:
    """Over the arms that may be played."""

    def end(extreme: str, other: str) -> Term:
        return applied(extreme, node("if", _ODDS > 0, value, applied(other, value)))

    # It is never negative, which the solver would not see.
    return make("max", end("max_arms", "min_arms") - end("min_arms", "max_arms"), 0)
