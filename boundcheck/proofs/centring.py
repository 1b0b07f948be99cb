"""Derives that a term is centred, from which moment, and at which level; or what its mean is.

The term is split into its draws: the noise, the attack's coin, and what a cited law declares. The
labels N1 to N7 are those of docs/chance.md.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from boundcheck.claims.core import CORE
from boundcheck.claims.moments import THE_COIN, THE_NOISE, THE_PULL, Known
from boundcheck.claims.names import Vocabulary
from boundcheck.formulas.algebra import collected
from boundcheck.formulas.printing import text
from boundcheck.formulas.structure import applied, names_in, normal, unfolded
from boundcheck.formulas.terms import (
    ONE,
    ZERO,
    Term,
    make,
    name,
    node,
    parts_of,
    replaced,
    subterms,
)
from boundcheck.proofs.any_run import linear_parts
from boundcheck.proofs.laws import Declared, NoRule, declared_of

_NOISE, _IS_PLAYED, _ODDS = (name(f"core.{x}") for x in ("noise", "is_played", "play_probability"))
_PICKED = ("at_target", "at_pulled", "at_best")  # these arms are chosen before the coin


class Centred(NamedTuple):
    moment: int
    square_of_the_level: Term
    mean: Term
    """Given that moment. It is yet to be shown to be 0."""


class _Draw(NamedTuple):
    """A part of a term that, less its mean, is centred at this level from this moment."""

    part: Term
    moment: int
    level: Term
    mean: Term = ZERO


def centred(
    term: Term, vocabulary: Vocabulary, known: Callable[[Term], Known], laws: Sequence[Declared]
) -> Centred:
    weights, mean = _Splitting(vocabulary, known, laws).split(term)
    if hidden := [law.term for law in laws if law.kind != "mean" and law.term in subterms(mean)]:
        raise NoRule(f"no rule covers the way in which it has {text(hidden[0])}")
    moments = sorted({draw.moment for draw in weights}) or [THE_COIN]
    if moments[0] == THE_PULL:  # N6 takes a later draw at the most that its level can be
        weights |= {x: _for_any_coin(weights[x], known) for x in weights if x.moment > THE_PULL}
    squares = []
    for moment in moments:  # N5 and N6. Draws of one moment may be dependent, so their levels add
        draws = [draw for draw in weights if draw.moment == moment]
        level = make("+", *[make("abs", weights[draw]) * draw.level for draw in draws])
        if (latest := known(level)).moment > moments[0]:
            early = "the coin" if moments[0] == THE_PULL else latest.latest
            raise NoRule(f"the weight of a later draw in it depends on {early}, as it does itself")
        later = [each for each in moments if each > moment]
        if late := [x for x in draws if later and known(x.part).moment > later[0]]:
            raise NoRule(f"{text(late[0].part)} is not known before its other draws")
        is_alone = len(draws) == 1  # the solver is then spared an absolute value
        squares.append((weights[draws[0]] * draws[0].level if is_alone else level) ** 2)
    return Centred(moments[0], make("+", *squares), mean)


def mean_of(term: Term, vocabulary: Vocabulary, known: Callable[[Term], Known]) -> tuple[int, Term]:
    """The moment before the first of its coin and its noise, and its mean given that moment."""
    weights, mean = _Splitting(vocabulary, known, ()).split(term)
    return min((draw.moment for draw in weights), default=THE_COIN), mean


class _Splitting:
    def __init__(
        self, vocabulary: Vocabulary, known: Callable[[Term], Known], laws: Sequence[Declared]
    ) -> None:
        self._vocabulary, self._known, self._laws = vocabulary, known, laws
        self._draws = {_NOISE: _Draw(_NOISE, THE_COIN, name("core.noise_level"))}  # N1
        """The draws with the mean 0, by the symbols that stand for them."""

    def split(self, term: Term) -> tuple[dict[_Draw, Term], Term]:
        """The weight of each draw, and the mean of the whole."""
        weights: dict[_Draw, Term] = {}
        means = []
        drawn = self._in_draws(normal(unfolded(term)))
        for factor, part in linear_parts(drawn, self._is_drawn):
            if part is ONE:
                means.append(factor)
                continue
            draw, weight = self._draw_in(part, factor)
            weights[draw] = collected(weights[draw] + weight) if draw in weights else weight
            means += [] if draw.mean is ZERO else [weight * draw.mean]
        return weights, collected(make("+", *means))

    def _draw_in(self, part: Term, factor: Term) -> tuple[_Draw, Term]:
        """The last draw in a product, and what multiplies it, which must be known before it."""
        if part is _IS_PLAYED:  # N3
            return _Draw(part, THE_PULL, ONE / 2, _ODDS), factor
        if part.op in _PICKED and part.left is _IS_PLAYED:
            return _Draw(part, THE_PULL, ONE / 2, applied(part.op, _ODDS)), factor
        if part.op == "at_played" and self._moment(part.left) <= THE_PULL:  # N2
            mean = applied("sum_arms", _ODDS * part.left)
            return _Draw(part, THE_PULL, _range_of(part.left) / 2, mean), factor
        factors = parts_of(part, "*")
        for i, each in enumerate(factors):
            weight = self._as_written(make("*", factor, *factors[:i], *factors[i + 1 :]))
            if each in self._draws and self._known(weight).moment <= self._draws[each].moment:
                return self._draws[each], weight
        whole = self._as_written(factor * part if part in self._draws else part)
        raise NoRule(f"no rule says how {text(whole).replace('core.', '')} is distributed")

    def _as_written(self, term: Term) -> Term:
        return replaced(term, {symbol: draw.part for symbol, draw in self._draws.items()})

    def _moment(self, term: Term) -> int:
        """A declared draw counts as late, so that it is split from its weight."""
        has_a_draw = any(name(each) in self._draws for each in names_in(term))
        return THE_NOISE if has_a_draw else self._known(term).moment

    def _in_draws(self, term: Term) -> Term:
        """With each name that is known after the pull written out, down to the draws."""
        if draw := self._declared(term):
            symbol = name(f"the draw {term.rank}")
            self._draws[symbol] = draw
            return symbol
        if term.op in ("+", "*"):
            return make(term.op, *map(self._in_draws, term.args))
        if term.op == "if" and self._known(term.args[0]).moment <= THE_PULL:
            condition, first, second = term.args
            drawn = self._only_if(condition, first) + self._only_if(~condition, second)
            return drawn if self._is_drawn(drawn) else term
        is_a_picked_name = term.op in _PICKED and term.left.op == "name"
        if is_a_picked_name and self._vocabulary[term.left.data] is CORE["is_played"]:
            return applied(term.op, _IS_PLAYED)
        if term.op != "name" or self._known(term).moment <= THE_PULL:
            return term
        record = self._vocabulary[term.data]
        if record is CORE["reward"]:
            is_hidden = self._vocabulary["mean"] is not CORE["mean"]
            return _NOISE + applied("at_played", name("core.mean" if is_hidden else "mean"))
        if record in (CORE["noise"], CORE["is_played"]):
            return name(f"core.{record.spelling}")
        formula = record.formula
        own = None if formula is None else self._vocabulary.translated(formula, record.home)
        return term if own is None else self._in_draws(normal(unfolded(own)))

    def _only_if(self, condition: Term, branch: Term) -> Term:
        """The condition goes around each weight, which may be undefined without it."""
        parts = linear_parts(self._in_draws(branch), self._is_drawn)
        return make("+", *[make("if", condition, factor, 0) * part for factor, part in parts])

    def _is_drawn(self, term: Term) -> bool:
        return self._moment(term) > THE_PULL

    def _declared(self, term: Term) -> _Draw | None:
        if law := declared_of(term, "centred", self._laws):
            return _Draw(term, law.moment, make("abs", law.level))
        for drawn, other in (term.args, term.args[::-1]) if term.op == "@" else ():
            law = declared_of(drawn, "gaussian", self._laws)
            if law and self._known(other).moment <= law.moment:  # N4
                return _Draw(term, law.moment, make("abs", law.level) * node("norm", other))
        return None


def _for_any_coin(weight: Term, known: Callable[[Term], Known]) -> Term:
    """Something that is at least as large in size, with the coin left out where a rule can."""
    if known(weight).moment <= THE_PULL:
        return weight
    for flag in (_IS_PLAYED, *(applied(each, _IS_PLAYED) for each in _PICKED)):
        if flag in _outside_of_choices(weight):
            cases = [collected(_with_a_flag(weight, flag, value)) for value in (ZERO, ONE)]
            sizes = [_for_any_coin(each, known) for each in cases if each is not ZERO]
            return make("max", *[make("abs", x) for x in sizes]) if sizes[1:] else make("+", *sizes)
    if weight.op == "at_played" and known(weight.left).moment <= THE_PULL:
        return applied("max_arms", node("if", _ODDS > 0, make("abs", weight.left), 0))
    parts = [_for_any_coin(each, known) for each in weight.args] if weight.op in ("+", "*") else []
    if weight.op == "+":
        return make("+", *[make("abs", each) for each in parts])
    return make("*", *parts) if parts else weight


def _outside_of_choices(term: Term) -> list[Term]:
    """The parts that sums and products join. Inside another, a name may be of another arm."""
    if term.op not in ("+", "*"):
        return [term]
    return [part for each in term.args for part in _outside_of_choices(each)]


def _with_a_flag(term: Term, flag: Term, value: Term) -> Term:
    if term.op in ("+", "*"):
        return make(term.op, *[_with_a_flag(each, flag, value) for each in term.args])
    return value if term is flag else term


def without_an_attack(term: Term, vocabulary: Vocabulary) -> Term:
    """Each reward is then the pulled arm's mean and the noise."""
    rewards = [x for x in names_in(term) if vocabulary[x] in (CORE["reward"], CORE["shown_reward"])]
    drawn = _NOISE + applied("at_pulled", name("core.mean"))
    return replaced(term, dict.fromkeys(map(name, rewards), drawn), node)


def _range_of(value: Term) -> Term:
    """Over the arms that may be played."""

    def end(extreme: str, other: str) -> Term:
        return applied(extreme, node("if", _ODDS > 0, value, applied(other, value)))

    # It is never negative, which the solver would not see.
    return make("max", end("max_arms", "min_arms") - end("min_arms", "max_arms"), 0)
