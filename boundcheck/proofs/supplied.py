"""What the core supplies about the unknowns of a question, with no citation."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from boundcheck.claims.core import CORE
from boundcheck.claims.names import Name
from boundcheck.formulas.kinds import of_kind
from boundcheck.formulas.structure import names_in, normal
from boundcheck.formulas.terms import (
    TRUE,
    Term,
    make,
)
from boundcheck.proofs import identities, sums
from boundcheck.proofs.any_run import (
    SOME_ARM,
    AnyRun,
    Label,
    can_be_read,
    picked,
)
from boundcheck.proofs.grounding import (
    PICKED_BY,
    At,
    of_the_core,
    symbols_of,
)


def of_extremes(run: AnyRun, labels: set[Label]) -> Iterator[Term]:
    for extreme in list(run.extremes.values()):
        top, at = extreme.label, extreme.at
        if top not in labels:
            continue
        if top.is_round:
            rounds = [r for r in ordered(labels) if r.is_round and at.round in r.rounds_after]
            places = [extreme.place(round) for round in (top, *rounds)]
        else:
            arms = [arm for arm in ordered(labels) if not arm.is_round]
            places = [extreme.place(a) for a in (top, *arms) if can_be_read(at.round, a)]
        best, *others = (run.term(extreme.operand, place) for place in places)
        order = "<=" if extreme.sign > 0 else ">="
        yield from (make(order, other, best) for other in others if other is not best)


def with_identities(
    run: AnyRun, about: Sequence[Term], known: list[Term], with_sums: bool
) -> list[Term]:
    def read() -> list[Term]:
        return [symbol for symbol in symbols_of(*about, *known) if symbol in run.readings]

    for symbol in read():
        if with_sums or run.readings[symbol].name.is_fixed:
            known += [normal(run.as_term(symbol).equals(x)) for x in run.expansions(symbol)]
    known += list(sums.swaps(run, [*about, *known])) if with_sums else []
    present, names = set(read()), {run.readings[symbol].name for symbol in read()}
    varying = [run.place_of(symbol) for symbol in read() if run.readings[symbol].round]
    afterwards = {(at.round, at.arm) for at in varying if at.after}
    for _ in range(3 if run.has_vectors else 0):  # each may bring in a vector for the next
        known += _of_vectors(run, read())
    for round, arm in dict.fromkeys((at.round, at.arm) for at in varying):
        # The pulled arm has been pulled at least once.
        is_counted = arm == picked("pulled", round) and (round, arm) in afterwards
        known += run.relations(
            At(round, arm), names | ({CORE["is_pulled"]} if is_counted else set())
        )
        for name in dict.fromkeys(run.readings[symbol].name for symbol in read()):
            if name.checked_by:
                checks = run.checks_of(name, At(round, SOME_ARM))
                known += [each for each in checks if present.issuperset(symbols_of(each))]
    done: set[Term] = set()
    while pending := [symbol for symbol in read() if symbol not in done]:
        done.update(pending)
        for symbol in pending:
            known += run.range_of(run.readings[symbol].name, run.place_of(symbol))
    for a, b in itertools.permutations([s for s in read() if run.readings[s].round], 2):
        first, second = run.readings[a], run.readings[b]
        if (first.name, first.arm) == (second.name, second.arm):
            is_earlier = second.round in first.round.rounds_after and first.after <= second.after
            if is_earlier and first.never_falls:
                known.append(a <= b)
    for symbol in read():
        is_flag = run.readings[symbol].core_name in PICKED_BY
        if is_flag and (same := if_picked(run, symbol, read())):
            pairs = [
                (run.as_term(a), of_kind(b, run.readings[a].name.shape)) for a, b in same.items()
            ]
            equations = make("and", *[normal(a.equals(b)) for a, b in pairs])
            known.append(symbol.equals(1) >> equations)
    return [each for each in dict.fromkeys(known) if each is not TRUE]


def _of_vectors(run: AnyRun, symbols: Sequence[Term]) -> Iterator[Term]:
    """What a score is made of, and which vectors the arms share."""
    first = dict[tuple[Name, Label], Term]()
    places = [run.place_of(each) for each in symbols if not run.readings[each].name.is_fixed]
    for round, arm in dict.fromkeys((at.round, at.arm) for at in places):
        yield from run.of_vectors(At(round, arm), set(symbols))
    for symbol in symbols:
        reading, at, own = run.readings[symbol], run.place_of(symbol), run.as_term(symbol)
        other = first.setdefault((reading.name, reading.round), own)
        condition = identities.THE_SAME_FOR_EVERY_ARM.get(reading.core_name)
        if (
            condition
            and other is not own
            and names_in(of_the_core(condition)) <= names_in(*symbols)
        ):
            yield run.term(of_the_core(condition), at) >> normal(own.equals(other))


def if_picked(run: AnyRun, flag: Term, symbols: Sequence[Term]) -> dict[Term, Term]:
    """If is_pulled or the like is 1 at an arm, that arm's unknowns are the picked arm's."""
    reading = run.readings[flag]
    chosen = picked(PICKED_BY[reading.core_name], reading.round)
    return {
        symbol: run.name(other.name, replace(run.place_of(symbol), arm=reading.arm))
        for symbol in symbols
        if (other := run.readings.get(symbol)) and other.arm == chosen
    }


def ordered(labels: set[Label]) -> list[Label]:
    return sorted(labels, key=repr)
