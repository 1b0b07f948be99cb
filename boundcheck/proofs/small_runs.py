"""Runs of a few rounds, in which every sum is written out. A witness is sought among them."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from fractions import Fraction

from boundcheck.claims.core import CORE
from boundcheck.claims.names import Name
from boundcheck.formulas.kinds import kind_of, of_kind
from boundcheck.formulas.operations import Operation
from boundcheck.formulas.structure import normal
from boundcheck.formulas.terms import ZERO, Term, make, number
from boundcheck.proofs import identities
from boundcheck.proofs.grounding import (
    PICKS,
    THIS_ROUND,
    At,
    Grounding,
    Statement,
    are_accepted,
    definitions_of,
    formula_of_the_core,
    of_the_core,
    symbols_of,
)


class SmallRun(Grounding):
    def __init__(
        self,
        is_parameter: Callable[[Name], bool],
        arms: int,
        pulled: list[int],
        played: list[int],
        instance: Mapping[str, int] | None = None,
    ) -> None:
        """With an `instance`, which fixes some names, contexts and theta are actual vectors."""
        super().__init__(is_parameter, has_vectors=bool(instance))
        self.instance = instance or {}
        self._options: list[Term] = []
        """What a run asks of each discount and window."""
        self.arms, self.rounds = range(arms), range(1, len(pulled) + 1)
        self.picked = {"pulled": pulled, "played": played, "target": [arms - 1] * len(pulled)}
        self.is_sound = True
        """Whether it can stand for a run, for all that has been read of it."""
        self.used: dict[tuple[Name, At], Term] = {}

    def name(self, name: Name, at: At) -> Term:
        at = replace(at, vocabulary=name.home)
        if (name, at) in self.used:
            return self.used[name, at]
        pulled, played, target = (each[at.round - 1] for each in self.picked.values())
        numbers = {"T": len(self.rounds), "K": len(self.arms), "t": at.round}
        numbers |= {"arm": pulled, "played": played, "is_target": at.arm == target}
        numbers |= {"is_pulled": at.arm == pulled, "is_played": at.arm == played}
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

    def explained(self) -> str:
        """What a witness's values leave unsaid."""
        return ""
