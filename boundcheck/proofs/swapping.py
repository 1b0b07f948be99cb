"""Exchanges a sum over arms with one over rounds, and picks out the one arm that a flag marks."""

from dataclasses import replace

from boundcheck.formulas.algebra import collected
from boundcheck.formulas.terms import ZERO, Term, make, parts_of, replaced
from boundcheck.proofs.any_run import AnyRun, Label, Span, can_be_read, linear_parts, picked
from boundcheck.proofs.grounding import PICKED_BY, symbols_of


def other_forms(run: AnyRun, symbol: Term) -> list[Term]:
    """What an unknown is equal to: a total to its sums, and a sum over arms to what it swaps to."""
    if symbol not in run.sums:
        return run.expansions(symbol)
    span, part = run.sums[symbol]
    forms = () if span.index.is_round else (_by_round(run, span, part), _sifted(run, span, part))
    return [each for each in forms if each is not None]


def _by_round(run: AnyRun, arms: Span, part: Term) -> Term | None:
    """The sum over the arms of a weight times a sum over rounds, with the rounds outside."""
    factors = parts_of(part, "*")
    for i, factor in enumerate(factors):
        weight = make("*", *factors[:i], *factors[i + 1 :])
        written = next(iter(run.expansions(factor)), factor)
        parts = list(linear_parts(written, lambda term: arms.index in run.labels(term)))
        sums = {x: run.sums[x] for _, x in parts if x in run.sums and run.sums[x][0].index.is_round}
        # Neither index may be mistaken for the other sum's.
        if not sums or any(
            rounds.index in run.labels(weight) or arms.index in rounds.round.within
            for rounds, _ in sums.values()
        ):
            continue
        found = []
        for constant, inner in parts:
            if inner in sums:
                rounds, summand = sums[inner]
                in_one_round = _over_arms(run, replace(arms, round=rounds.index), weight * summand)
                found.append(constant * run.total(rounds, in_one_round))
            else:
                found.append(constant * _over_arms(run, arms, weight * inner))
        return collected(make("+", *found))
    return None


def _over_arms(run: AnyRun, arms: Span, summand: Term) -> Term:
    found = []
    for constant, part in linear_parts(summand, lambda term: arms.index in run.labels(term)):
        sifted = _sifted(run, arms, part)
        found.append(constant * (run.total(arms, part) if sifted is None else sifted))
    return make("+", *found)


def _sifted(run: AnyRun, arms: Span, part: Term) -> Term | None:
    """The sum's one term, if it is 0 at every arm but the pulled, the played or the target."""
    readings = [(x, run.readings[x]) for x in symbols_of(part) if x in run.readings]
    flags = [(x, r) for x, r in readings if r.core_name in PICKED_BY and r.arm == arms.index]
    for flag, reading in sorted(flags, key=lambda pair: pair[1].round is None):
        arm = picked(PICKED_BY[reading.core_name], reading.round)
        if arms.index not in arm.within and collected(replaced(part, {flag: ZERO})) is ZERO:
            return at_another_arm(run, part, arms.index, arm)
    return None


def at_another_arm(run: AnyRun, term: Term, old: Label, new: Label) -> Term | None:
    """None if an inner sum's index would be mistaken for the new arm, or for its round."""
    changes = {}
    for symbol in (each for each in symbols_of(term) if old in run.labels(each)):
        moved = None
        if reading := run.readings.get(symbol):
            round = reading.round
            if not round or (old not in round.within and can_be_read(round, new)):
                at = replace(run.place_of(symbol), arm=new)
                moved = run.name(reading.name, at) if reading.arm == old else None
        elif symbol in run.sums:
            span, summand = run.sums[symbol]
            is_apart = old not in span.round.within and span.index not in new.within
            if is_apart and can_be_read(span.round, new):
                inner = at_another_arm(run, summand, old, new)
                moved = None if inner is None else run.total(span, inner)
        if moved is None:
            return None
        changes[symbol] = moved
    return replaced(term, changes)
