"""Decides one step, by ever dearer tries at a proof and at a witness."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from boundcheck.claims.core import CORE
from boundcheck.claims.names import Name, with_dependencies
from boundcheck.formulas.kinds import RELATIONS, has_vectors
from boundcheck.formulas.printing import text
from boundcheck.formulas.terms import (
    TRUE,
    make,
)
from boundcheck.proofs import sums
from boundcheck.proofs.any_run import (
    HORIZON,
    SOME_ARM,
)
from boundcheck.proofs.grounding import (
    THIS_ROUND,
    Statement,
    is_of_vectors,
    names_of,
    symbols_of,
)
from boundcheck.proofs.induction import induction_on
from boundcheck.proofs.prover import CONTRADICTORY, UNDECIDED, Prover
from boundcheck.proofs.solver.backstop import OutOfTimeError, limited
from boundcheck.proofs.solver.decision import (
    Decision,
    are_contradictory,
    decide,
    is_implied,
)
from boundcheck.proofs.solver.reading import UnreadableError
from boundcheck.proofs.witnesses import witness_on_a_run

_SPLIT = "split the step, or move its algebra into a lemma with `variables`"
_DRAWS = {
    "mean": {"reward", "shown_reward"},
    "play_probability": {"played", "is_played", "cost"},
}
_NO_MEAN_OF_A_DRAW = (
    "it fails on one run, but the mean of the noise or of the coin is not worked out; cite a lemma"
    " about that mean"
)


def decide_step(
    premises: Sequence[Statement],
    goal: Statement,
    is_parameter: Callable[[Name], bool],
    checks_premises: bool = True,
) -> Decision:
    """Whether the premises imply the goal on every run. `checks_premises` seeks a contradiction."""
    return within_limits(partial(_decided, premises, goal, is_parameter, checks_premises))


def within_limits(decided: Callable[[], Decision]) -> Decision:
    """Undecided if the solver cannot read a formula, or runs out of time."""
    try:
        with limited():
            return decided()
    except UnreadableError as error:
        return Decision("undecided", reason=f"{error}; cite a lemma about that term")
    except OutOfTimeError as error:
        return Decision("undecided", reason=f"{error}; {_SPLIT}")


def _decided(
    premises: Sequence[Statement],
    goal: Statement,
    is_parameter: Callable[[Name], bool],
    checks_premises: bool,
) -> Decision:
    prover = Prover(premises, goal, is_parameter)
    known = prover.facts([prover.goal, prover.where], with_sums=False)
    if prover.is_plain(known):
        decision = decide(known, prover.goal, whole=prover.run.whole)
        if decision.status == "gap":
            decision = prover.as_on_a_run(decision, known)
        if decision.status != "undecided":
            return decision
        if not prover.run.labels(prover.goal):
            return replace(decision, reason=f"{decision.reason}; {_advice(prover)}")
    if checks_premises and (contradiction := prover.contradiction(known)):
        return contradiction
    # The second way looks inside the names that linear algebra defines. A step that cites
    # lemmas about such names is taken to need no more than those.
    is_closed = not prover.run.has_vectors and any(map(is_of_vectors, names_of(goal)))
    cited = [each for each in premises if each.when != THIS_ROUND and not each.is_invariant]
    is_cited = any(is_of_vectors(name) for each in cited for name in names_of(each))
    ways = [False, True] if is_closed and not is_cited else [False]
    attempt = partial(Prover, premises, goal, is_parameter)
    hasty = [prover, *(attempt(has_vectors=True) for _ in ways[1:])]
    if not (shown := next(filter(Prover.shows_the_step, hasty), None)):
        if gap := witness_on_a_run(premises, goal, is_parameter):
            return gap
        if not prover.run.has_vectors and _is_inductive(premises, goal, is_parameter):
            return Decision("follows")
        thorough = (attempt(is_thorough=True, has_vectors=each) for each in ways)
        if not (shown := next(filter(Prover.shows_the_step, thorough), None)):
            return replace(UNDECIDED, reason=f"{UNDECIDED.reason}; {_advice(prover)}")
    if checks_premises and shown.are_contradictory(shown.summed):
        return CONTRADICTORY
    return Decision("follows")


def _advice(prover: Prover) -> str:
    """What to try next, from the likeliest cause of the failure."""
    if prover.unshown_inverses:
        return f"{prover.unshown_inverses[0]} was not shown to exist, so assume eigmin(...) > 0"
    sides = prover.goal.args if prover.goal.op in RELATIONS else ()
    for formula in dict.fromkeys([*prover.run.summands, *sides]):
        if not (has_vectors(formula) or prover.is_defined(formula)):
            return f"{text(formula)} was not shown to be defined, so assume what that needs"
    if prover.run.has_vectors:
        return "split the step so that each uses one inequality of vectors or matrices"
    if any(prover.run.expansions(x) or x in prover.run.sums for x in symbols_of(prover.goal)):
        return "bound each term in one step and their sum in the next, or give an `invariant`"
    return _SPLIT


def _is_inductive(
    premises: Sequence[Statement], goal: Statement, is_parameter: Callable[[Name], bool]
) -> bool:
    """Whether the goal is its own invariant."""
    parts = induction_on(goal)
    return bool(parts) and all(is_shown([*premises, *more], x, is_parameter) for more, x in parts)


def is_shown(
    premises: Sequence[Statement], goal: Statement, is_parameter: Callable[[Name], bool]
) -> bool:
    """Whether the first try shows it. No witness is sought."""
    try:
        with limited():
            return Prover(premises, goal, is_parameter).shows_the_step()
    except (UnreadableError, OutOfTimeError):
        return False


def is_shown_by_ranges(goal: Statement) -> bool:
    """Whether it follows from no premise, with little work."""
    try:
        prover = Prover([], goal, lambda _: False)
        with limited():
            return prover.shows_directly(prover.goal) and prover.are_summands_defined()
    except (UnreadableError, OutOfTimeError):
        return False


def decide_mean(
    sure: Sequence[Statement],
    means: Sequence[Statement],
    goal: Statement,
    is_parameter: Callable[[Name], bool],
) -> Decision:
    """Whether the goal holds in expectation, if `sure` hold on every run and `means` on average."""
    return within_limits(partial(_decided_on_average, sure, means, goal, is_parameter))


def _has_a_draw(statements: Sequence[Statement]) -> bool:
    """Whether they name a draw and its mean. It cannot then be the same on every run."""
    names = with_dependencies(name for each in statements for name in names_of(each))
    spellings = {name.spelling for name in names if name.home is CORE}
    return any(draws & spellings and mean in spellings for mean, draws in _DRAWS.items())


def _decided_on_average(
    sure: Sequence[Statement],
    means: Sequence[Statement],
    goal: Statement,
    is_parameter: Callable[[Name], bool],
) -> Decision:
    pointwise = decide_step([*sure, *means], goal, is_parameter)
    if pointwise.status == "gap" and pointwise.is_broken and _has_a_draw([goal, *means]):
        return Decision("undecided", reason=_NO_MEAN_OF_A_DRAW)
    if pointwise.status in ("gap", "undecided") or not means:
        return pointwise  # a run that is always the same is a witness, and has these means
    prover = Prover(sure, goal, is_parameter, is_thorough=True)
    # Means that no one run has may still be those of many: 1/2 is the mean of 0 and 1.
    if pointwise.status == "contradictory":
        alone = decide_step(sure, goal, is_parameter)
        if alone.status == "contradictory":
            return alone
    known = [prover.instance(each, HORIZON, SOME_ARM) for each in means]
    known += [(TRUE, each) for each in prover.facts([prover.goal, *(r for _, r in known)], False)]
    averaged = [
        make(relation.op, *[sums.mean(prover.run, side) for side in relation.args])
        for where, relation in [*known, (prover.where, prover.goal)]
        if where is TRUE and relation.op in RELATIONS and relation.op != "!="
        if prover.is_defined(relation)
    ]
    is_goal_kept = prover.where is TRUE and prover.is_defined(prover.goal)
    if is_goal_kept and are_contradictory(averaged[:-1], whole=prover.run.whole):
        return CONTRADICTORY
    if is_goal_kept and is_implied(averaged[:-1], averaged[-1], whole=prover.run.whole):
        return Decision("follows")
    return Decision(
        "undecided",
        reason="an expectation follows only by linearity; put the rest in a lemma about every run",
    )
