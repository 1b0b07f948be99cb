"""Decides whether one inequality between real numbers follows from others."""

import contextlib
import enum
import functools
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from boundcheck.formulas.intervals import Interval
from boundcheck.formulas.kinds import RELATIONS
from boundcheck.formulas.structure import domain_of, names_in
from boundcheck.formulas.terms import FALSE, ONE, TRUE, ZERO, Term, make, replaced, subterms, unique
from boundcheck.proofs.solver.atoms import all_atoms_of, conjuncts, defined, unknowns_of
from boundcheck.proofs.solver.backstop import OverrunError
from boundcheck.proofs.solver.facts import of_links
from boundcheck.proofs.solver.pruning import pruned
from boundcheck.proofs.solver.questions import Solver
from boundcheck.proofs.solver.reading import Reader, UnreadableError
from boundcheck.proofs.solver.search import Point, Search

_UNDEFINED = {
    "1/": "it divides by zero",
    "log": "it takes the logarithm of a number that is not positive",
    "root": "it takes a root of a negative number",
    "power": "it takes a power that is not a real number",
}
_MOST_HINTS = 20
_FINITE = "each largest solution is taken to be finite"
BROKEN = "these values meet the premises and break the step"
"""The reason for a gap in a step that is defined at its witness."""


@dataclass(frozen=True)
class Decision:
    status: Literal["follows", "gap", "undecided", "contradictory"]
    witness: Mapping[str, Any] | None = None
    """For a gap, each name's value: a fraction, which is exact unless an equation makes it
    irrational. A vector is a list of them, and a matrix a list of rows."""
    sides: tuple[float, float] | None = None
    """The goal's left and right side at the witness, as written, if both are defined there."""
    factor: float | None = None
    """The largest ratio seen of the side that should be smaller to the other, if it is bounded."""
    reason: str = ""
    about: Collection[str] = ()
    """Those of the witness's symbols that are in the goal."""
    if_fixed: Sequence[str] = ()
    """Attributes of a plug-in that may vary. The step would follow if they were parameters."""
    is_broken: bool = False
    """The goal is false at the witness, and not just undefined."""


@dataclass
class Allowance:
    """The work that several searches share. It is counted, so it is the same on any machine."""

    left: float


class Effort(enum.IntEnum):
    LITTLE = 0
    """A short search, and a few small questions to z3."""
    SOME = 1
    MUCH = 2


class _Question:
    """An implication, as the search and the solver read it."""

    def __init__(self, premises: Sequence[Term], goal: Term, whole: Collection[Term]) -> None:
        self.reader = reader = Reader(whole)
        outcomes = [reader.outcomes(premise) for premise in premises]
        self.wanted = reader.outcomes(goal)[0]
        names = [each for each in subterms(*premises, goal) if each.op == "name"]
        self.unknowns = unique([*map(reader.term, names), *(x.left for x in reader.means.values())])
        links = list(of_links(list(reader.means.values())))
        self._sought = unique([*self.unknowns, *(x for each in links for x in unknowns_of(each))])
        self.known = make("and", *[~false for _, false in outcomes])
        self.met = make("and", *[true for true, _ in outcomes], *links)

    @functools.cached_property
    def search(self) -> Search:
        return Search(self.met, self.wanted, self._sought)

    @functools.cached_property
    def _as_solved(self) -> tuple[list[Term], tuple[Term, ...]]:
        """The solver's premises, and all that it must show."""
        memberships, existence = _about_largest(self.known, self.wanted, self.reader.arguments)
        return [self.known, *memberships], conjuncts(self.wanted & existence)

    @functools.cached_property
    def _hasty_solver(self) -> Solver:
        """It learns of the atoms only what needs no z3."""
        solver = Solver(self._as_solved[0])
        solver.learn(self.wanted)
        return solver

    def is_evident(self) -> bool:
        """Whether the signs of terms show the goal, which takes neither the search nor z3."""
        parts = self._as_solved[1]
        is_about_signs = all(ZERO in part.args for part in parts)
        return is_about_signs and all(map(self._hasty_solver.is_evident, parts))

    def is_easily_shown(self) -> bool:
        return all(map(self._hasty_solver.shows_at_once, self._as_solved[1]))

    def is_routine(self) -> bool:
        """Whether the premises can be met and the goal is easily shown, as most steps' are."""
        search = Search(self.met, self.wanted, self._sought)
        if search.is_broken_at_once():
            return False
        if not search.can_meet_premises() and search.is_easily_broken():
            return False
        return search.can_meet_premises() and self.is_easily_shown()

    def solver(self) -> Solver:
        """It has learned what it can of the atoms."""
        solver = Solver(self._as_solved[0], self.search)
        solver.learn(self.wanted)
        return solver

    def is_shown(self, solver: Solver, is_thorough: bool = True) -> bool:
        return all(solver.shows(part, is_thorough=is_thorough) for part in self._as_solved[1])


def decide(premises: Sequence[Term], goal: Term, *, whole: Collection[Term] = ()) -> Decision:
    """Whether the premises imply the goal, for all real values of the symbols.

    The symbols in `whole` are integers. The goal's terms must be shown to be defined.

    A premise says nothing where one of its terms is undefined: `y <= 1/n` does not imply n != 0.
    A witness makes every premise defined and true, so it is one under any other reading too.

    Of largest(f) it is used only that it is at least any n with n <= f(n). That it is finite is
    taken on trust, and `reason` says so.
    """
    try:
        question = _Question(premises, goal, whole)
    except UnreadableError as error:
        return Decision("undecided", reason=str(error))
    search, atoms = question.search, all_atoms_of(question.known & question.wanted)
    has_largest = any(atom.op == "largest" for atom in atoms)
    follows = Decision("follows", reason=_FINITE if has_largest else "")
    if question.is_routine():
        return follows
    point = search.witness()
    if point is None:
        solver, is_shown = question.solver(), False
        with contextlib.suppress(OverrunError):
            is_shown = question.is_shown(solver)
        hints = solver.models[-_MOST_HINTS:]
        if not search.can_meet_premises() and (
            solver.used_a_contradiction() or solver.shows(FALSE, hint=question.wanted)
        ):
            return Decision("contradictory", reason="the premises cannot all hold")
        if is_shown:
            return follows
        point = search.witness_among(reversed(hints))
    if point is None:
        reason = "neither a proof nor a witness was found"
        if not all(solver.is_known(domain_of(atom)) for atom in atoms):
            reason += ", and not every term could be shown to be defined"
        return Decision("undecided", reason=reason)
    return _gap(question, point, goal)


def is_implied(
    premises: Sequence[Term],
    goal: Term,
    *,
    whole: Collection[Term] = (),
    is_thorough: bool = True,
) -> bool:
    """Whether the goal was shown, if only because the premises cannot all hold."""
    return is_implied_with(premises, goal, whole, Effort.MUCH if is_thorough else Effort.SOME)


def is_implied_with(
    premises: Sequence[Term], goal: Term, whole: Collection[Term], effort: Effort
) -> bool:
    premises = pruned(premises, goal, whole)
    question = premises, goal, _among(whole, *premises, goal)
    answers = (_is_implied(*question, each) for each in Effort if each <= effort)
    try:
        return next((each for each in answers if each is not None), False)
    except OverrunError:
        return False


def _among(whole: Collection[Term], *formulas: Term) -> frozenset[Term]:
    used = names_in(*formulas)
    return frozenset(each for each in whole if each.data in used)


@functools.lru_cache(maxsize=8192)
def _is_implied(
    premises: tuple[Term, ...], goal: Term, whole: frozenset[Term], effort: Effort
) -> bool | None:
    """None if there is neither a proof nor a witness. Less effort has been tried."""
    question = _Question(premises, goal, whole)
    if effort == Effort.LITTLE:
        if question.wanted is TRUE or question.known is FALSE or question.is_evident():
            return True
        if question.search.is_broken_at_once():
            return False
        return (question.wanted is not FALSE and question.is_easily_shown()) or None
    if question.wanted is FALSE and effort == Effort.SOME:  # premises are seldom contradictory
        return None
    if question.search.is_easily_broken():
        return False
    if effort == Effort.MUCH and question.search.witness(is_rounded=False) is not None:
        return False
    return question.is_shown(question.solver(), effort == Effort.MUCH) or None


def refute(
    premises: Sequence[Term],
    goal: Term,
    *,
    whole: Collection[Term] = (),
    with_factor: bool = True,
    allowance: Allowance | None = None,
) -> Decision | None:
    """A gap, if the search alone finds one."""
    question = _Question(premises, goal, whole)
    if question.wanted is TRUE or question.met is FALSE:
        return None
    point = question.search.witness()
    if allowance:
        allowance.left -= question.search.work
    return None if point is None else _gap(question, point, goal, with_factor)


def are_contradictory(premises: Sequence[Term], *, whole: Collection[Term] = ()) -> bool:
    premises = pruned(premises, FALSE, whole)
    return _are_contradictory(premises, _among(whole, *premises))


@functools.lru_cache(maxsize=1024)
def _are_contradictory(premises: tuple[Term, ...], whole: frozenset[Term]) -> bool:
    question = _Question(premises, FALSE, whole)
    if question.search.is_easily_broken():
        return False
    solver = Solver([question.known])
    solver.learn(TRUE, with_orders=False)
    return question.known is FALSE or solver.finds_a_contradiction()


def _about_largest(known: Term, goal: Term, arguments: Sequence[Term]) -> tuple[list[Term], Term]:
    """That likely solutions of n <= f(n) are at most largest(f), and that the goal's f has one."""
    memberships, existence = [], []
    for largest in unique([*all_atoms_of(known), *all_atoms_of(goal)]):
        if largest.op != "largest":
            continue
        n, body = largest.args
        in_goal = [side for part in conjuncts(goal) if part.op in ("<=", "<") for side in part.args]
        applied = {atom for atom in all_atoms_of(known) if atom.args} - set(all_atoms_of(body))
        likely = [
            *[x for x in unknowns_of(goal) if x not in unknowns_of(body)],
            *[side for side in in_goal if largest not in all_atoms_of(side) and side is not ZERO],
            *[
                x
                for x in unique([*unknowns_of(known), *arguments])
                if all(atom.op != "variable" for atom in all_atoms_of(x))
                and applied.intersection(all_atoms_of(replaced(body, {n: x})))
            ],
        ]
        solutions = []
        for x in unique(likely or [ZERO, ONE]):
            image = replaced(body, {n: x})
            solutions.append(defined(x) & defined(image) & (x <= image))
            memberships.append(solutions[-1] >> (x <= largest))
        if largest not in all_atoms_of(known):
            existence.append(make("or", *solutions))
    return memberships, make("and", *existence)


def _gap(question: _Question, point: Point, goal: Term, with_factor: bool = True) -> Decision:
    search, reader = question.search, question.reader
    at = search.at(point)
    values = {x.data[0]: value for x in question.unknowns if (value := at(x)) and value.is_finite}
    witness = {spelling: value.middle for spelling, value in values.items()}
    true, false = reader.outcomes(goal)
    about, is_a_relation = sorted(names_in(goal)), goal.op in RELATIONS
    sides = [reader.term(side) for side in goal.args] if is_a_relation else [true]
    if not at.holds(false):
        outside = [x for side in sides for x in all_atoms_of(side) if at.holds(~domain_of(x))]
        causes = [_UNDEFINED.get(x.op, f"it takes {x.op} outside its domain") for x in outside]
        reason = ": ".join(["the step is undefined", *causes[:1]])
        return Decision("gap", witness, reason=reason, about=about)
    if not is_a_relation:
        return Decision("gap", witness, reason=BROKEN, is_broken=True)
    shown = [float(value.middle) for side in sides if (value := at(side)) and _fits(value)]
    both = (shown[0], shown[1]) if len(shown) == 2 else None
    factor = None
    if with_factor and goal.op not in ("==", "!="):
        factor = search.factor(*(sides[::-1] if goal.op in (">=", ">") else sides))
    return Decision("gap", witness, both, factor, BROKEN, about, is_broken=True)


def _fits(value: Interval) -> bool:
    """Whether a double can show it."""
    return abs(value).high < sys.float_info.max
