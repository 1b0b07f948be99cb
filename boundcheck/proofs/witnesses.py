"""Seeks a run that meets a step's premises and breaks it, from the smallest run up."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from boundcheck.claims.core import CORE
from boundcheck.claims.names import Name, with_dependencies
from boundcheck.formulas.terms import FALSE, Term
from boundcheck.proofs.grounding import (
    FIRST_ROUND,
    At,
    Statement,
    is_of_vectors,
    names_of,
    shows_vectors,
)
from boundcheck.proofs.identities import OF_THE_WARM_START
from boundcheck.proofs.linear.witnesses import refute_in
from boundcheck.proofs.long_runs import LongRun
from boundcheck.proofs.small_runs import SmallRun
from boundcheck.proofs.solver.decision import Allowance, Decision, refute


class Plan(NamedTuple):
    arms: int
    """The last is the target."""
    pulled: list[int]
    """In each round."""
    kind: Callable[..., SmallRun] = SmallRun


class Question(NamedTuple):
    run: SmallRun
    known: list[Term]
    """All that the run must meet."""
    goal: Term


_IN_TURN = partial(LongRun, in_turn=True)
_SMALL = [Plan(2, x) for x in ([0], [1], [0, 0], [0, 1])]
_LARGER = [Plan(3, [0, 1]), Plan(2, [0, 0, 0, 0]), Plan(2, [0, 1, 0, 1])]
ONE_STAGE = [Plan(2, [0], LongRun), Plan(2, [1], LongRun), Plan(3, [0], LongRun)]
_LONG = [
    *ONE_STAGE,
    *(Plan(3, x, _IN_TURN) for x in ([0], [2, 0], [0, 2])),
    *(Plan(2, x, LongRun) for x in ([1, 0], [0, 1])),
]
_OF_COUNTS_ALONE = [Plan(2, [0] * 12), Plan(4, [0, 1, 2, 3] * 6), Plan(2, [0] * 100)]
_MOST_ROUNDS = 4  # of a run with more than counts in it
_WORK = 250_000  # for each group of runs, and twice as much for each dimension
_MOST_WITH_VECTORS = 12  # questions in one dimension
_COLD = dict.fromkeys(("warm_samples", *OF_THE_WARM_START), 0)
_INSTANCES = [
    {"shared_theta": shared, "context_per_arm": own, "contexts_changed": changed, **_COLD}
    for shared, own, changed in ((1, 1, 0), (0, 0, 0), (1, 1, 1))
]


def witness_on_a_run(
    premises: Sequence[Statement], goal: Statement, is_parameter: Callable[[Name], bool]
) -> Decision | None:
    """In the least dimension that has one, if the step depends on vectors."""
    statements = [goal, *(each for each in premises if not each.is_invariant)]
    ask = partial(questions, premises, goal, is_parameter)
    if not depends_on_vectors(statements):
        for plans in (_SMALL, _LARGER, _LONG, _OF_COUNTS_ALONE):
            allowance = Allowance(_WORK)
            for run, known, relation in _while_allowed(ask(plans), allowance):
                if gap := refute(known, relation, whole=run.whole, allowance=allowance):
                    return on(run, gap)
        return None
    has_vectors = any(map(shows_vectors, statements))
    is_algebra = all(name.is_fixed for name in _names_in(statements))
    for dim in range(1, 5 if is_algebra else 3):
        # With no vector in sight, the instance may lie in a subspace of any larger dimension.
        instances = [each | {"d": dim} if has_vectors else each for each in _INSTANCES]
        plans = [
            plan._replace(kind=partial(SmallRun, instance=instance))
            for plan in _SMALL[: 1 if is_algebra else None]
            for instance in instances
        ]
        allowance = Allowance(2 * _WORK)
        asked = itertools.islice(ask(plans), _MOST_WITH_VECTORS)
        for run, known, relation in _while_allowed(asked, allowance):
            known.append(run.name(CORE["d"], At(1, 0)) >= dim)
            if gap := refute_in(dim, known, relation, run.whole, has_vectors, allowance):
                witness = {"d": dim, **(gap.witness or {})}
                return replace(gap, witness=witness) if is_algebra else on(run, gap)
    return None


def _while_allowed(asked: Iterator[Question], allowance: Allowance) -> Iterator[Question]:
    while allowance.left > 0 and (question := next(asked, None)):
        yield question


def on(run: SmallRun, gap: Decision) -> Decision:
    """The gap, with what the run itself adds to its witness."""
    witness = {**run.described(), **(gap.witness or {})}
    about = {*gap.about, *(each for each in witness if each in run.explained().split())}
    return replace(gap, witness=witness, about=about, reason=gap.reason + run.explained())


def _names_in(statements: Sequence[Statement]) -> list[Name]:
    return with_dependencies(each for statement in statements for each in names_of(statement))


def depends_on_vectors(statements: Sequence[Statement]) -> bool:
    return any(map(shows_vectors, statements)) or any(map(is_of_vectors, _names_in(statements)))


def questions(
    premises: Sequence[Statement],
    goal: Statement,
    is_parameter: Callable[[Name], bool],
    plans: Iterable[Plan],
) -> Iterator[Question]:
    """Each run that asks something new."""
    premises = [each for each in premises if not each.is_invariant]
    tried = set()
    for arms, pulled, kind in plans:
        for played, arm in itertools.product(([arms - 1] * len(pulled), pulled), (0, arms - 1)):
            run = kind(is_parameter, arms, pulled, played)
            if goal.when == FIRST_ROUND and (pulled[1:] or isinstance(run, LongRun)):
                continue
            where, relation = run.statement(goal, len(pulled), arm)
            if where is FALSE:
                continue
            known = [where, *(each for premise in premises for each in run.instances(premise))]
            known = list(dict.fromkeys([*known, *run.facts()]))
            if pulled[_MOST_ROUNDS:] and any(each.round for each in run.readings.values()):
                return  # each round would have unknowns of its own
            question = frozenset(known), relation
            if run.is_sound and FALSE not in known and question not in tried:
                tried.add(question)
                yield Question(run, known, relation)
