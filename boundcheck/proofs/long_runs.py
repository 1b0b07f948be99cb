"""Runs of any length and width, made of a few kinds of round and of arm that are each repeated."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction

from boundcheck.claims.core import CORE
from boundcheck.claims.names import Name
from boundcheck.formulas.algebra import collected
from boundcheck.formulas.operations import Operation, row_of
from boundcheck.formulas.structure import names_in, normal
from boundcheck.formulas.terms import CONNECTIVES, ONE, UNDEFINED, ZERO, Term, make
from boundcheck.proofs.grounding import OF_ONE_ROUND, At, Statement, definitions_of, is_unchanging
from boundcheck.proofs.small_runs import SmallRun

_ALIKE = 1  # of three arms, the one that stands for K - 2


class LongRun(SmallRun):
    """Each of its rounds is a stage: the last of many in which the same things happen.

    With `in_turn`, a stage that pulls arm 0 pulls each arm but the target in turn, and arm 0 is
    whichever has its turn. What grows within a stage is known there only to lie between two ends.
    """

    def __init__(
        self,
        is_parameter: Callable[[Name], bool],
        arms: int,
        pulled: list[int],
        played: list[int],
        in_turn: bool = False,
    ) -> None:
        super().__init__(is_parameter, arms, pulled, played)
        self._in_turn, self._is_wide = in_turn, arms > 2
        self._ends: dict[Term, Term] = {}
        """Unknowns for what grows, each with the most that it is. The least is 0."""
        self.horizon, width = (self.reading(CORE[x], At(1, 0), False) for x in "TK")
        self._width = width if self._is_wide else ONE + 1
        self._repeats = {r: self.symbol(("repeats", r), f"repeats[{r}]") for r in self.rounds}
        self.whole.update(self._repeats.values())
        if len(pulled) == 1 and not in_turn:
            self._repeats = {1: self.horizon}

    def _has_turns(self, stage: int) -> bool:
        return self._in_turn and self.picked["pulled"][stage - 1] == 0

    def _length(self, *stages: int) -> Term:
        lengths = (
            self._repeats[r] * (self._width - 1 if self._has_turns(r) else 1) for r in stages
        )
        return make("+", ZERO, *lengths)

    def _places(self, stage: int, arm: int) -> dict[int, Term]:
        """The arms whose places this one takes in a stage, and in how many rounds it does."""
        if self._has_turns(stage) and arm != self.arms[-1]:
            return {0: self._repeats[stage], _ALIKE: self._repeats[stage] * (self._width - 2)}
        return {arm: self._length(stage)}

    def _so_far(self, count: Term, at: At) -> Term:
        """What has reached this count in the stage's last round."""
        if not at.is_typical:
            return count
        symbol = self.symbol(("so far", count), "so far")
        self._ends[symbol] = count
        return symbol

    def name(self, name: Name, at: At) -> Term:
        spelling = name.spelling if name.home is CORE else ""
        if spelling == "T" or (
            spelling == "t" and at.round == self.rounds[-1] and not at.is_typical
        ):
            return self.horizon
        if spelling == "t":
            earlier = self._length(*self.rounds[: at.round - 1])
            return collected(earlier + self._so_far(self._length(at.round) - 1, at) + 1)
        if spelling == "K":
            return self._width
        self.is_sound &= not (self._is_wide and spelling in ("arm", "played"))
        if not (name.is_fixed or definitions_of(name)):
            grows = at.is_typical and name.never_falls
            self.is_sound &= not (grows or (at.after and name.timing == "before the round"))
        return super().name(name, at)

    def reading(self, name: Name, at: At, may_be_per_arm: bool) -> Term:
        """Arms that take turns differ in nothing but whose turn it is."""
        if self._in_turn and at.arm == _ALIKE:
            at = replace(at, arm=0) if is_unchanging(name) or not self._has_turns(at.round) else at
        return super().reading(name, at, may_be_per_arm)

    def recent(self, row: Operation, operand: Term, at: At, discount: Term, window: Term) -> Term:
        self.is_sound = False
        return super().recent(row, operand, at, discount, window)

    def operator(self, row: Operation, operand: Term, at: At) -> Term:
        if row.over == "arms":
            self.is_sound &= not (self._in_turn and row.name == "at_best")  # a tie goes by number
            total = super().operator(row, operand, at)
            if row.fold == "sum" and self._is_wide:
                total += (self._width - 3) * self.term(operand, replace(at, arm=_ALIKE))
            return total
        terms, parts = [], []
        for stage in self.rounds[: at.round]:
            for arm, count in self._places(stage, at.arm).items():
                place = replace(at, round=stage, arm=arm, after=False, is_typical=True)
                terms.append(self.term(operand, place))
                if stage == at.round:
                    is_counted = arm == at.arm and (at.after or not row.is_before)
                    count = self._so_far(count - int(arm == at.arm), at) + int(is_counted)
                parts += [] if terms[-1] is ZERO else [count * terms[-1]]
        if row.fold == "sum":
            return make("+", ZERO, *parts)
        self.is_sound &= not (at.is_typical and self._has_turns(at.round))
        return make("max", *terms) if terms[1:] else terms[0]

    def statement(
        self, statement: Statement, round: int, arm: int, is_typical: bool = False
    ) -> tuple[Term, Term]:
        """Of the goal, which must have one value."""
        where, relation = super().statement(statement, round, arm, is_typical)
        self.is_sound &= not self._grows(relation)
        return self._surely(where), relation

    def instances(self, statement: Statement) -> Iterator[Term]:
        is_of_each = statement.when not in ("horizon", *OF_ONE_ROUND)
        rounds = self.rounds if is_of_each else self.rounds[-1:]
        for round, arm in itertools.product(rounds, self.arms):
            where, relation = super().statement(statement, round, arm, is_typical=is_of_each)
            yield self._surely(where >> normal(relation))

    def range_of(self, name: Name, at: At) -> Iterator[Term]:
        """The core's counts meet theirs in every round by how they are made."""
        return super().range_of(name, replace(at, is_typical=name.home is not CORE))

    def checks_of(self, name: Name, at: At) -> list[Term]:
        return super().checks_of(name, replace(at, is_typical=True))

    def facts(self) -> Iterator[Term]:
        yield from map(self._surely, super().facts())
        yield from (each >= 1 for each in self._repeats.values())
        yield self._width >= len(self.arms)
        if self._length(*self.rounds) is not self.horizon:
            yield self.horizon.equals(self._length(*self.rounds))

    def _grows(self, term: Term) -> bool:
        return any(each.data in names_in(term) for each in self._ends)

    def _surely(self, condition: Term) -> Term:
        """A condition that gives this one in every round of a stage."""
        if not self._grows(condition):
            return condition
        if condition.op in CONNECTIVES:
            return make(condition.op, *map(self._surely, condition.args))
        (a, b), (c, d) = map(self._between, condition.args)
        cases = {"<=": b <= c, "<": b < c, "==": (b <= c) & (d <= a), "!=": (b < c) | (d < a)}
        return cases[condition.op] & (a <= b) & (c <= d)  # so that all four are defined

    def _between(self, term: Term) -> tuple[Term, Term]:
        """The least and the most that a term can be. They are undefined where that is unknown."""
        if not self._grows(term):
            return term, term
        if term in self._ends:
            return ZERO, self._ends[term]
        if term.op == "named":
            return self._between(term.args[0])
        lows, highs = zip(*map(self._between, term.args[term.op == "if" :]), strict=True)
        if term.op in ("+", "min", "max") or row_of(term).trend == "rising":
            return make(term.op, *lows), make(term.op, *highs)
        if term.op == "abs":
            return make("max", 0, lows[0], -highs[0]), make("max", -lows[0], highs[0])
        if term.op == "if":
            return make("min", *lows), make("max", *highs)
        if term.op not in ("*", "1/", "power"):
            return UNDEFINED, UNDEFINED
        # These are monotone in each argument, if a base or a divisor keeps its sign.
        pairs = map(dict.fromkeys, zip(lows, highs, strict=True))
        corners = [make(term.op, *each) for each in itertools.product(*pairs)]
        keeps_its_sign = {"*": ONE > 0, "1/": lows[0] > 0, "power": lows[0] >= 0}[term.op]
        low, high = (
            make("if", keeps_its_sign, make(x, *corners), UNDEFINED) for x in ("min", "max")
        )
        return low, high

    def described(self) -> dict[str, Fraction]:
        """With many arms or stages, `explained` says which are pulled."""
        if self._is_wide or len(self.rounds) > 1:
            return {} if self._is_wide else {"K": Fraction(2)}
        return {x: value for x, value in super().described().items() if x != "T"}

    def explained(self) -> str:
        if not (self._is_wide or len(self.rounds) > 1):
            return ""
        stages = []
        for stage, arm in enumerate(self.picked["pulled"], 1):
            whom = "arm 0" if arm == 0 else "the target"
            whom = "each arm but the target in turn" if self._has_turns(stage) else whom
            stages.append(f"{whom} {self._repeats[stage].data} times")
        has_arms = self._is_wide and any(each.arm is not None for each in self.readings.values())
        arms = " (arm 2 is the target, and arm 1 stands for K - 2 arms)" if has_arms else ""
        return f", on a run that pulls {' and then '.join(stages)}{arms}"
