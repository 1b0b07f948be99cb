"""Seeks a witness among runs of a few rounds, in which every sum is written out."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

from boundcheck.claims.core import CORE
from boundcheck.claims.names import Name, with_dependencies
from boundcheck.formulas.kinds import kind_of, of_kind
from boundcheck.formulas.operations import Operation
from boundcheck.formulas.structure import normal
from boundcheck.formulas.terms import FALSE, ZERO, Term, make, number
from boundcheck.proofs import identities
from boundcheck.proofs.grounding import (
    FIRST_ROUND,
    PICKS,
    THIS_ROUND,
    At,
    Grounding,
    Statement,
    are_accepted,
    definitions_of,
    formula_of_the_core,
    is_of_vectors,
    names_of,
    of_the_core,
    shows_vectors,
    symbols_of,
)
from boundcheck.proofs.linear.witnesses import refute_in
from boundcheck.proofs.solver.decision import Decision, refute

# The number of arms, and the arm pulled in each round. The last arm is the target.
_RUNS = (
    (2, [0]),
    (2, [1]),
    (2, [0, 0]),
    (2, [0, 1]),
    (3, [0, 1]),
    (2, [0, 0, 0, 0]),
    (2, [0, 1, 0, 1]),
)
_REPEATED = ((2, [0]), (2, [1]), (3, [0]))
_MOST_WITH_VECTORS, _MOST_QUESTIONS = 4, 12
_COLD = dict.fromkeys(("warm_samples", "_warm_design", "_warm_moment", "_warm_rewards"), 0)
_INSTANCES = [
    {"shared_theta": shared, "context_per_arm": own, "contexts_changed": changed, **_COLD}
    for shared, own, changed in ((1, 1, 0), (0, 0, 0), (1, 1, 1))
]


class SmallRun(Grounding):
    def __init__(
        self,
        is_parameter: Callable[[Name], bool],
        arms: int,
        pulled: list[int],
        played: list[int],
        instance: Mapping[str, int],
    ) -> None:
        """With an `instance`, which fixes some names, contexts and theta are actual vectors."""
        super().__init__(is_parameter, has_vectors=bool(instance))
        self.instance = instance
        self._options: list[Term] = []
        """What a run asks of each discount and window."""
        self.arms, self.rounds = range(arms), range(1, len(pulled) + 1)
        self.picked = {"pulled": pulled, "played": played, "target": [arms - 1] * len(pulled)}
        self.is_sound = True
        """Whether it can stand for a run, for all that has been read of it."""
        self.used: dict[tuple[Name, At], Term] = {}

    def name(self, name: Name, at: At) -> Term:
        pulled, played, target = (each[at.round - 1] for each in self.picked.values())
        numbers = {"T": len(self.rounds), "K": len(self.arms), "t": at.round}
        numbers |= {"arm": pulled, "played": played, "is_target": at.arm == target}
        numbers |= {"is_pulled": at.arm == pulled, "is_played": at.arm == played}
        at = replace(at, vocabulary=name.home)
        numbers |= self.instance
        if self.instance and name.home is CORE:
            numbers["contexts_changed"] *= at.round
            is_shared = {
                "theta": numbers["shared_theta"],
                "context": not numbers["context_per_arm"],
            }
            at = replace(at, arm=0) if is_shared.get(name.spelling) else at
        if name.home is CORE and name.spelling in numbers:
            value = number(int(numbers[name.spelling]))
        elif name.home is CORE and name.spelling in self._of_the_instance():
            value = self.term(formula_of_the_core(self._of_the_instance()[name.spelling]), at)
        elif definitions := definitions_of(name):
            value = self.term(definitions[0], at)
        else:
            value = self.reading(name, at, may_be_per_arm=False)
        return self.used.setdefault((name, at), value)

    def _of_the_instance(self) -> Mapping[str, str]:
        """The names that the vectors decide. A changed context tells nothing of the true one."""
        if not self.instance:
            return {}
        return identities.OF_THETA | (
            {} if self.instance["contexts_changed"] else identities.OF_CONTEXTS
        )

    def recent(self, row: Operation, operand: Term, at: At, discount: Term, window: Term) -> Term:
        self._options.append(are_accepted(discount, window))
        last, terms = at.round - int(row.is_before and not at.after), []
        for round in self.rounds[:last]:
            weight = make("if", window > last - round, discount ** (last - round), 0)
            terms.append(weight * self.term(operand, replace(at, round=round, after=False)))
        return make("+", *terms) if terms else of_kind(ZERO, kind_of(operand))

    def operator(self, row: Operation, operand: Term, at: At) -> Term:
        if picked := self.picked.get(PICKS.get(row.name, "")):
            return self.term(operand, replace(at, arm=picked[at.round - 1]))
        if row.over == "arms":
            places = [replace(at, arm=arm) for arm in self.arms]
        else:
            last = at.round - 1 if row.name == "sum_before" and not at.after else at.round
            places = [replace(at, round=round, after=False) for round in self.rounds[:last]]
        values = [self.term(operand, place) for place in places]
        if not values:
            return of_kind(ZERO, kind_of(operand))
        if row.fold != "pick":
            return make("+" if row.fold == "sum" else str(row.fold), *values)
        scores, at_best = [self.name(CORE["score"], place) for place in places], values[-1]
        for score, value in reversed(list(zip(scores, values[:-1], strict=False))):
            at_best = make("if", score >= make("max", *scores), value, at_best)
        return at_best

    def instances(self, statement: Statement) -> Iterator[Term]:
        rounds = self.rounds[-1:] if statement.when in ("horizon", THIS_ROUND) else self.rounds
        for round, arm in itertools.product(rounds, self.arms):
            where, relation = self.statement(statement, round, arm)
            yield where >> normal(relation)

    def facts(self) -> Iterator[Term]:
        """The ranges and identities of every name that has been read."""
        names = {name for name, _ in self.used}
        if self.instance and not all(name.is_fixed for name in names):
            # These tie its vectors to what the premises say of a run.
            names |= {CORE[each] for each in ("score", "mean", "contexts_changed")}
            names |= {CORE["reward"]} if CORE["shown_reward"] in names else set()
        for round, arm in itertools.product(self.rounds, self.arms):
            yield from self.ties(At(round, arm), names)
            if CORE["play_probability"] in names:
                yield self.term(of_the_core("1 == sum_arms(play_probability)"), At(round, 0))
            if {CORE["mean"], CORE["score"]} <= names:  # a link is increasing
                for other in self.arms:
                    scores, means = (
                        [self.name(CORE[each], At(round, i)) for i in (arm, other)]
                        for each in ("score", "mean")
                    )
                    yield make("<=", *scores) >> make("<=", *means)
        if CORE["attacked"] in names and self.picked["played"] != self.picked["pulled"]:
            yield self.term(of_the_core("attacked == 1"), At(1, 0))
        if (
            CORE["largest_context"] in names
            and self.instance
            and not self.instance["contexts_changed"]
        ):
            for round in self.rounds:
                yield self.term(of_the_core("context_norm <= largest_context"), At(round, 0))
        if self.instance.get("contexts_changed") and CORE["context"] in names:
            for round, arm in itertools.product(self.rounds, self.arms):
                for source in identities.OF_A_CHANGED_CONTEXT:
                    yield self.term(of_the_core(source), At(round, arm))
        yield from self._options
        done: set[tuple[Name, At]] = set()
        while pending := [each for each in self.used if each not in done]:
            for name, at in pending:
                done.add((name, at))
                if name.shape == "number":  # the others meet theirs by how they are made
                    yield from self.range_of(name, at)
        read = set(self.readings)
        for name in dict.fromkeys(name for name, _ in list(self.used)):
            for round in self.rounds:
                checks = self.checks_of(name, At(round, 0))
                yield from (each for each in checks if read.issuperset(symbols_of(each)))
        growing = [s for s, reading in self.readings.items() if reading.never_falls]
        for a, b in itertools.permutations(growing, 2):
            first, second = self.readings[a], self.readings[b]
            times = first.round + first.after, second.round + second.after
            if (first.name, first.arm) == (second.name, second.arm) and times[0] <= times[1]:
                yield a <= b if times[0] < times[1] else a.equals(b)

    def described(self) -> dict[str, Fraction]:
        """What a witness gives besides its unknowns."""
        numbers = {"T": len(self.rounds), "K": len(self.arms)}
        spellings = {name.spelling for name, _ in self.used}
        numbers |= {x: value for x, value in self.instance.items() if x in ("d", "shared_theta")}
        for role in ("pulled", "played", "target"):
            if len(spellings & {f"is_{role}", "arm" if role == "pulled" else role}):
                arms = enumerate(self.picked[role], 1)
                numbers |= {role if role == "target" else f"{role}[{t}]": arm for t, arm in arms}
        return {name: Fraction(value) for name, value in numbers.items()}


class RepeatedRound(SmallRun):
    """A run of any length whose rounds are all alike. It is read in its last round.

    What must hold in every round, or is summed, may therefore read nothing that grows.
    """

    _is_of_every_round = False

    def name(self, name: Name, at: At) -> Term:
        if not (name.is_fixed or definitions_of(name)):
            grows = name is CORE["t"] or name.timing == "after the round"
            is_free = name.home is CORE and name.timing != "before the round"
            self.is_sound &= is_free and not (grows and self._is_of_every_round)
        if name in (CORE["t"], CORE["T"]):
            return self.used.setdefault((CORE["T"], at), self.reading(CORE["T"], at, False))
        return super().name(name, at)

    def recent(self, row: Operation, operand: Term, at: At, discount: Term, window: Term) -> Term:
        self.is_sound = False
        return super().recent(row, operand, at, discount, window)

    def operator(self, row: Operation, operand: Term, at: At) -> Term:
        if row.over != "rounds":
            return super().operator(row, operand, at)
        self.is_sound &= not self._is_of_every_round
        with self._in_every_round(True):
            term = self.term(operand, replace(at, after=False))
        rounds = self.name(CORE["T"], at) - int(row.name == "sum_before" and not at.after)
        return term if row.fold == "max" else rounds * term

    def instances(self, statement: Statement) -> Iterator[Term]:
        with self._in_every_round(statement.when != "horizon"):
            yield from super().instances(statement)

    @contextlib.contextmanager
    def _in_every_round(self, is_so: bool) -> Iterator[None]:
        before, self._is_of_every_round = self._is_of_every_round, is_so
        yield
        self._is_of_every_round = before

    def described(self) -> dict[str, Fraction]:
        return {x: value for x, value in super().described().items() if x != "T"}


def witness_on_a_small_run(
    premises: Sequence[Statement], goal: Statement, is_parameter: Callable[[Name], bool]
) -> Decision | None:
    """In the least dimension that has one, if the step depends on vectors."""
    premises = [each for each in premises if not each.is_invariant]
    statements = [goal, *premises]
    names = with_dependencies(each for statement in statements for each in names_of(statement))
    has_vectors = any(map(shows_vectors, statements))
    if not (has_vectors or any(map(is_of_vectors, names))):
        runs = [(SmallRun, *each) for each in _RUNS] + [
            (RepeatedRound, *each) for each in _REPEATED
        ]
        for run, known, relation in _questions(premises, goal, is_parameter, runs, [{}]):
            if found := refute(known, relation, whole=run.whole):
                return replace(found, witness={**run.described(), **(found.witness or {})})
        return None
    is_algebra = all(name.is_fixed for name in names)
    runs = [(SmallRun, *each) for each in _RUNS[: 1 if is_algebra else _MOST_WITH_VECTORS]]
    for dim in range(1, 5 if is_algebra else 3):
        # With no vector in sight, the instance may lie in a subspace of any larger dimension.
        instances = [each | {"d": dim} if has_vectors else each for each in _INSTANCES]
        questions = _questions(premises, goal, is_parameter, runs, instances)
        for run, known, relation in itertools.islice(questions, _MOST_QUESTIONS):
            known.append(run.name(CORE["d"], At(1, 0)) >= dim)
            if found := refute_in(dim, known, relation, run.whole, prefers_whole=has_vectors):
                fixed = {"d": dim} if is_algebra else run.described()
                return replace(found, witness={**fixed, **(found.witness or {})})
    return None


def _questions(
    premises: Sequence[Statement],
    goal: Statement,
    is_parameter: Callable[[Name], bool],
    runs: Sequence[tuple[type[SmallRun], int, list[int]]],
    instances: Sequence[Mapping[str, int]],
) -> Iterator[tuple[SmallRun, list[Term], Term]]:
    """Each run that asks something new, with what it must meet and the goal on it."""
    tried = set()
    for (kind, arms, pulled), instance in itertools.product(runs, instances):
        for played, arm in itertools.product(([arms - 1] * len(pulled), pulled), (0, arms - 1)):
            if goal.when == FIRST_ROUND and len(pulled) > 1:
                continue
            run = kind(is_parameter, arms, pulled, played, instance)
            where, relation = run.statement(goal, len(pulled), arm)
            known = [where, *(each for premise in premises for each in run.instances(premise))]
            known = list(dict.fromkeys([*known, *run.facts()]))
            question = frozenset(known), relation
            if run.is_sound and FALSE not in known and question not in tried:
                tried.add(question)
                yield run, known, relation
