"""Reduces a step about a run to implications between real numbers.

A premise is used at the rounds and arms that the step speaks of. Leaving out a use or a fact can
only lose a proof, so those choices do not bear on soundness.
"""

import itertools
import operator
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from boundcheck.claims.core import CORE
from boundcheck.claims.names import Name
from boundcheck.formulas.algebra import coefficient_and_rest, collected
from boundcheck.formulas.fitting import is_symmetric
from boundcheck.formulas.kinds import RELATIONS, has_vectors, kind_of, of_kind
from boundcheck.formulas.operations import MATRIX, VECTOR
from boundcheck.formulas.printing import text
from boundcheck.formulas.structure import is_always_defined, names_in, normal
from boundcheck.formulas.terms import (
    FALSE,
    ONE,
    TRUE,
    ZERO,
    Term,
    make,
    node,
    number,
    parts_of,
    replaced,
    subterms,
)
from boundcheck.proofs import cases, counting, identities, sums
from boundcheck.proofs.any_run import (
    HORIZON,
    NOW,
    SOME_ARM,
    AnyRun,
    Label,
    Span,
    can_be_read,
    picked,
)
from boundcheck.proofs.grounding import (
    FIRST_ROUND,
    OF_ONE_ROUND,
    PICKED_BY,
    THIS_ROUND,
    At,
    Statement,
    definitions_of,
    is_of_vectors,
    of_the_core,
    shows_vectors,
    symbols_of,
)
from boundcheck.proofs.linear.showing import Showing, connected
from boundcheck.proofs.solver.decision import (
    Decision,
    Effort,
    are_contradictory,
    is_implied_with,
    refute,
)
from boundcheck.proofs.solver.reading import UnreadableError
from boundcheck.proofs.supplied import if_picked, of_extremes, ordered, with_identities

_DEEPEST_SUM = 2
_FEW_QUESTIONS, _MANY_QUESTIONS = 32, 80  # about vectors, in the first try and in the second
# The goal is tried after each group that adds a fact.
_RULES_FOR_SUMS: Sequence[Sequence[sums.Rule]] = (
    [sums.summed_premises],
    [counting.closed_forms, sums.jensen],
    [sums.cauchy_schwarz],
    [sums.extremes],
    [cases.summed_by_case, counting.closed_forms, sums.jensen],
    [sums.orders],
    [partial(counting.closed_forms, is_fine=True), partial(sums.jensen, with_squares=True)],
)
CONTRADICTORY = Decision("contradictory", reason="the premises cannot all hold")
_CONTRADICTORY_AT_AN_ARM = Decision(
    "contradictory",
    reason="the premises cannot all hold: one about an arm is about every arm, the target and the"
    " pulled arm too, so put a choice of arms in `where`",
)
UNDECIDED = Decision("undecided", reason="neither a proof nor a witness was found")


class Prover:
    def __init__(
        self,
        premises: Sequence[Statement],
        goal: Statement,
        is_parameter: Callable[[Name], bool],
        is_thorough: bool = False,
        has_vectors: bool = False,
    ) -> None:
        """Most side questions fail, so the first try is thorough only on the goal and its terms."""
        has_vectors = has_vectors or any(map(shows_vectors, (goal, *premises)))
        self.run, self._is_thorough = AnyRun(is_parameter, has_vectors), is_thorough
        self.unshown_inverses: list[str] = []
        self._questions = iter(range(_MANY_QUESTIONS if is_thorough else _FEW_QUESTIONS))
        self.run.first = NOW if goal.when == FIRST_ROUND else None
        self.premises, self.when = premises, goal.when
        self.round = HORIZON if goal.when == "horizon" else NOW
        self.where, self.goal = self.run.statement(goal, self.round, SOME_ARM)
        self._instances: dict[tuple[Statement, Label, Label], tuple[Term, Term]] = {}
        self._fixed_premises = [
            each for each in premises if not self.run.labels(*self.instance(each, NOW, SOME_ARM))
        ]
        self._answers: dict[tuple[Term, bool, Effort], bool] = {}
        self.summed: list[Term] = []
        """All that was known, if the rules for sums were tried."""

    def is_plain(self, known: Sequence[Term]) -> bool:
        """Whether values for the unknowns say all that the premises ask of a run."""
        symbols = symbols_of(self.goal, *known)
        if self.run.summands or self.run.extremes or any(s in self.run.sums for s in symbols):
            return False
        if self.run.has_vectors:
            return False
        arms = {each for each in self.run.labels(*symbols) if not each.is_round}
        for premise in self.premises:
            labels = self.run.labels(*self.instance(premise, NOW, SOME_ARM))
            if labels and (premise.when != "horizon" or SOME_ARM in labels):
                return False
        return arms <= {SOME_ARM}

    def are_contradictory(self, known: Sequence[Term]) -> bool:
        if any(map(has_vectors, known)):
            return self._showing(known, FALSE).has_a_contradiction()
        return are_contradictory(known, whole=self.run.whole)

    def _showing(self, known: Sequence[Term], goal: Term) -> Showing:
        dim = self.run.name(CORE["d"], At(HORIZON, SOME_ARM))
        return Showing(known, goal, dim, self.run.whole, self._questions)

    def contradiction(self, known: Sequence[Term]) -> Decision | None:
        """Whether the premises clash at the goal's arms, or at one that every round has.

        Some arm is the target, some arm is pulled and some arm is played. As there are at least
        two, some arm is not.
        """
        run = self.run
        instances = [self.instance(each, self.round, SOME_ARM) for each in self.premises]
        read = [run.readings.get(s) for s in symbols_of(*itertools.chain(*instances))]
        flags = [each for each in read if each and each.core_name in PICKED_BY]
        arms, unpicked = [], []
        for flag in dict.fromkeys(each.name for each in flags if each.arm == SOME_ARM):
            role = PICKED_BY[flag.spelling]
            other = Label(f"not {role}", round=None if role == "target" else self.round)
            arms += [picked(role, self.round), other]
            unpicked.append(run.name(flag, At(self.round, other)).equals(0))
        everywhere = list(known)
        if arms:
            everywhere = [*self.facts([self.goal, self.where], False, arms=arms), *unpicked]
        of_numbers = [each for each in everywhere if not has_vectors(each)]
        if not (
            self.are_contradictory(of_numbers)
            or (run.has_vectors and self.are_contradictory(known))
        ):
            return None
        is_of_every_arm = any(w is TRUE and SOME_ARM in run.labels(r) for w, r in instances)
        return _CONTRADICTORY_AT_AN_ARM if is_of_every_arm else CONTRADICTORY

    def as_on_a_run(self, gap: Decision, known: Sequence[Term]) -> Decision:
        """A gap stands only if the totals in its witness could all be those of one run."""
        run, symbols = self.run, symbols_of(self.goal, *known)
        names = {run.readings[symbol].name for symbol in symbols}
        read = [symbol for symbol in symbols if run.readings[symbol].round]
        totals = {run.readings[s].core_name for s in read if definitions_of(run.readings[s].name)}
        if any(normal(each.relation) is of_the_core("attacked == 0") for each in self.premises):
            totals -= {"rewards_changed", "reward_change", "cost"}  # they are all 0
        is_alone = len(totals) == 1 and "" not in totals
        if not (is_alone or totals <= set(identities.WELL_RELATED)):
            return UNDECIDED
        tied = (*identities.TIED_TO_OTHERS, *(identities.IN_A_TOTAL if totals else ()))
        if names & {CORE[each] for each in tied} or any(map(is_of_vectors, names)):
            return UNDECIDED
        places = dict.fromkeys((at.round, at.arm) for at in map(run.place_of, read))
        more = [fact for round, arm in places for fact in run.ties(At(round, arm), names)]
        more = [fact for fact in more if fact not in known]
        if not more:
            return gap
        known = with_identities(self.run, [self.goal], [*known, *more], with_sums=False)
        return refute(known, self.goal, whole=run.whole) or UNDECIDED

    def shows_the_step(self) -> bool:
        return self.shows(self.goal) and self.are_summands_defined()

    def shows(self, goal: Term, depth: int = 0) -> bool:
        """Whether the goal is defined and true, for any rounds and arms that its labels may be."""
        # A goal with sums seldom holds directly, so hard work on that is left to the last.
        has_sums = any(x in self.run.sums or self.run.expansions(x) for x in symbols_of(goal))
        if self.shows_directly(goal, effort=Effort.LITTLE if has_sums else Effort.MUCH):
            return True
        if depth < _DEEPEST_SUM:
            for termwise in sums.termwise(self.run, goal):
                if self.shows(termwise, depth + 1) and self.is_defined(goal):
                    return True
        if has_sums and self.shows_directly(goal):
            return True
        if not depth and self._shows_by_sums(goal, has_sums):
            return True
        return has_sums and self.shows_directly(goal, effort=Effort.MUCH)

    def _shows_by_sums(self, goal: Term, has_sums: bool) -> bool:
        known = self.summed = self.facts([goal], with_sums=True)
        says_more = has_sums or self.sums_in(*known) or self.run.has_vectors
        if says_more and self._in_every_case(known, goal):
            return True
        if self.run.has_vectors and not operator.length_hint(self._questions):
            return False
        for rules in _RULES_FOR_SUMS:
            size = len(known)
            for rule in rules:
                more = [
                    x for span in self._spans(goal, known) for x in rule(self, span, [goal, *known])
                ]
                known += self._with_what_they_bring(more, known)
            if known[size:] and self._in_every_case(known, goal):
                return True
        return False

    def _with_what_they_bring(self, more: list[Term], known: Sequence[Term]) -> list[Term]:
        """The new facts, and the plainest ones about their new sums and names."""
        run = self.run
        more = [*more, *sums.swaps(run, more)]
        old = names_in(*known)
        new = [each for each in symbols_of(*more) if each.data not in old]
        more += self._signs(new)
        for symbol in filter(run.readings.__contains__, new):
            more += run.range_of(run.readings[symbol].name, run.place_of(symbol))
        return [each for each in dict.fromkeys(more) if each not in known and each is not TRUE]

    def _spans(self, goal: Term, known: Sequence[Term]) -> list[Span]:
        """Those of the sums and of the goal's extremes, and the arms if each has its own sum."""
        run, totals = self.run, self.sums_in(goal, *known)
        spans = [run.sums[each][0] for each in totals]
        spans += [x.span for x in run.extremes.values() if x.span and x.label in run.labels(goal)]
        if SOME_ARM in run.labels(*totals) - run.labels(goal):
            spans.append(Span.of_arms(self.round))
        return list(dict.fromkeys(spans))

    def shows_directly(
        self, goal: Term, with_premises: bool = True, effort: Effort = Effort.SOME
    ) -> bool:
        """With no rule for sums."""
        key = goal, with_premises, effort
        if key not in self._answers:
            known = self.facts([goal], with_sums=False, with_premises=with_premises)
            self._answers[key] = self._in_every_case(known, goal, effort)
        return self._answers[key]

    def is_defined(self, formula: Term) -> bool:
        if is_always_defined(formula):
            return True
        whole = make("+", *formula.args) if formula.op in RELATIONS else formula
        goal = whole.equals(whole)
        return self.shows_directly(goal, with_premises=False) or self.shows_directly(goal)

    def are_summands_defined(self) -> bool:
        """The rules for sums take this for granted, so no proof stands without it."""
        done: set[Term] = set()
        for _ in range(_DEEPEST_SUM + 2):  # showing it may bring in further sums
            pending = [each for each in dict.fromkeys(self.run.summands) if each not in done]
            if not pending or not all(map(self.is_defined, pending)):
                return not pending
            done.update(pending)
        return False

    def sums_in(self, *formulas: Term) -> list[Term]:
        return [symbol for symbol in symbols_of(*formulas) if symbol in self.run.sums]

    def instance(self, premise: Statement, round: Label, arm: Label) -> tuple[Term, Term]:
        if (premise, round, arm) not in self._instances:
            self._instances[premise, round, arm] = self.run.statement(premise, round, arm)
        return self._instances[premise, round, arm]

    def holds_in(self, premise: Statement, round: Label) -> bool:
        if premise.when in OF_ONE_ROUND:
            return round == NOW
        if premise.when == "every round" or round == HORIZON:
            return True
        return premise.when == self.when == "checkpoints" and round == NOW

    def instances_over(self, span: Span, arms: Sequence[Label]) -> list[tuple[Term, Term]]:
        """The premises at the index of a sum."""
        places = [(span.index, arm) for arm in arms]
        return [
            self.instance(premise, round, arm)
            for round, arm in (places if span.index.is_round else [(span.round, span.index)])
            for premise in self.premises
            if self.holds_in(premise, round) and can_be_read(round, arm)
        ]

    def facts(
        self,
        about: Sequence[Term],
        with_sums: bool,
        with_premises: bool = True,
        arms: Sequence[Label] = (),
    ) -> list[Term]:
        """The premises at the places that the formulas speak of, and what the core adds."""
        labels = self.run.labels(*about).union(*(arm.within for arm in arms))
        rounds = [each for each in ordered(labels) if each.is_round]
        rounds = [r for r in rounds if not any(r == other.round for other in rounds)]
        known = [self.where]
        for _ in range(2):  # a premise may speak of further arms
            arms = [each for each in ordered(labels) if not each.is_round]
            for premise in self.premises if with_premises else self._fixed_premises:
                usable = [r for r in rounds or [self.round] if self.holds_in(premise, r)]
                for round in usable or ([] if premise.when in OF_ONE_ROUND else [HORIZON]):
                    # With vectors each instance is dear, and a hint is written for the goal's arm.
                    is_a_hint = self.run.has_vectors and (
                        premise.values or premise.is_a_hint or premise.when == THIS_ROUND
                    )
                    usable_arms = [] if is_a_hint else [x for x in arms if can_be_read(round, x)]
                    for arm in usable_arms or [SOME_ARM]:
                        where, relation = self.instance(premise, round, arm)
                        known.append(where >> normal(relation))
            labels |= self.run.labels(*known)
        known += of_extremes(self.run, labels)
        known = with_identities(self.run, about, list(dict.fromkeys(known)), with_sums)
        return known + self._signs([*about, *known] if with_premises else about)

    def _signs(self, formulas: Sequence[Term]) -> list[Term]:
        """A sum is not negative if none of its terms is."""
        sums, found = self.run.sums | self.run.earlier, []
        for total in symbols_of(*formulas):
            if total in sums and (kind := kind_of(summand := sums[total][1])) != VECTOR:
                if kind == MATRIX and not is_symmetric(summand):
                    raise UnreadableError(
                        f"proofs sum only symmetric matrices, not {text(summand)}"
                    )
                own, term = (
                    normal(node(">=", each, of_kind(ZERO, kind)))
                    for each in (of_kind(total, kind), summand)
                )
                if self.shows_directly(term, with_premises=False):
                    found.append(own)
        present = names_in(*formulas)
        for before, summand in list(self.run.sums_before.items()):
            is_read = self.sums_in(before) and names_in(before) <= present
            if is_read and self.shows_directly(summand >= 0, with_premises=False):
                found.append(before >= 0)
        return found

    def _in_every_case(
        self, known: Sequence[Term], goal: Term, effort: Effort = Effort.SOME
    ) -> bool:
        """Splits on whether an arm of the goal is the pulled one, the played one or the target."""
        known, goal = _propagated(known, goal)
        for flag in symbols_of(goal):
            if flag in self.run.readings and self.run.readings[flag].core_name in PICKED_BY:
                same = if_picked(self.run, flag, symbols_of(goal, *known))
                both = [{flag: ZERO}, {**same, flag: ONE}]
                if self.run.readings[flag].core_name != "is_target":
                    both.reverse()  # the likelier to fail goes first
                return all(self._in_a_case(known, goal, each, effort) for each in both)
        if any(map(has_vectors, (goal, *known))):
            return self._with_vectors(known, goal)
        if self._is_thorough and effort == Effort.SOME:
            effort = Effort.MUCH
        shows = partial(is_implied_with, whole=self.run.whole, effort=effort)
        if _is_an_identity(goal):  # all that is left to show is that it is defined
            ranges = [each for each in known if _is_plain(each)]
            if shows(connected(ranges, goal), goal):
                return True
        return shows(connected(known, goal, () if self._is_thorough else self._ignored(goal)), goal)

    def _ignored(self, goal: Term) -> set[str]:
        """A parameter ties together nearly all, so at first it does not count as a tie."""
        readings = self.run.readings.items() if self.run.labels(goal) else ()
        return {x.data for x, r in readings if r.name.is_fixed and r.name.shape == "number"}

    def _in_a_case(
        self, known: Sequence[Term], goal: Term, values: Mapping[Term, Term], effort: Effort
    ) -> bool:
        """The goal holds there, or the premises rule the case out."""
        facts = _with_values(known, values)
        if self._in_every_case(facts, replaced(goal, values), effort):
            return True
        numbers = [each for each in facts if not has_vectors(each)]
        changed = make("and", *[each for each in numbers if each not in known])
        return effort == Effort.MUCH and are_contradictory(
            connected(numbers, changed), whole=self.run.whole
        )

    def _with_vectors(self, known: Sequence[Term], goal: Term) -> bool:
        """Splits on whether the arms share a regression, which decides what vectors are equal."""
        shared = self.run.name(CORE["shared_theta"], At(HORIZON, SOME_ARM))
        if shared in symbols_of(goal, *[each for each in known if has_vectors(each)]):
            both = [_propagated([*known, shared.equals(value)], goal) for value in (1, 0)]
            return all(FALSE in facts or self._in_every_case(facts, its) for facts, its in both)
        showing = self._showing(connected(known, goal, self._ignored(goal)), goal)
        self.unshown_inverses += showing.undefined()
        return showing.shows_the_goal(self._is_thorough)


def _propagated(known: Sequence[Term], goal: Term) -> tuple[list[Term], Term]:
    """Puts in the values that equations fix, and settles the conditions that are known."""
    stated = dict.fromkeys(part for fact in known for part in parts_of(fact, "and"))
    facts = [
        make("or", *[case for case in fact.args if ~case not in stated])
        if fact.op == "or"
        else fact
        for fact in stated
    ]
    facts = [each for each in dict.fromkeys(facts) if each is not TRUE]
    for fact in facts:
        if value := _value_fixed_by(fact):
            return _propagated(_with_values(facts, value), replaced(goal, value))
    return (facts, goal) if facts == list(known) else _propagated(facts, goal)


def _value_fixed_by(fact: Term) -> dict[Term, Term]:
    """The solution of a linear equation in one unknown."""
    if fact.op != "==" or len(names_in(fact)) != 1 or not is_always_defined(fact):
        return {}
    parts = map(coefficient_and_rest, parts_of(collected(fact.left - fact.right), "+"))
    coefficients, [symbol] = {rest: each for each, rest in parts}, symbols_of(fact)
    if coefficients.keys() - {ONE} != {symbol}:
        return {}
    return {symbol: number(-coefficients.get(ONE, 0) / coefficients[symbol])}


def _with_values(facts: Sequence[Term], values: Mapping[Term, Term]) -> list[Term]:
    return [
        each if values.keys().isdisjoint(symbols_of(each)) else replaced(each, values)
        for each in facts
    ]


def _is_an_identity(goal: Term) -> bool:
    return goal.op in RELATIONS and collected(goal.left) is collected(goal.right)


def _is_plain(fact: Term) -> bool:
    """Whether it is as simple as the range of a name."""
    return not any(part.op in ("named", "or", "power", "1/") for part in subterms(fact))
