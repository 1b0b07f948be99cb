"""Decides whether one inequality between real numbers follows from others."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

import sympy as sp

from boundcheck.claims.expressions import text
from boundcheck.claims.proofs.reading import Reader, UnreadableError, sides
from boundcheck.claims.proofs.search import Point, Search
from boundcheck.claims.proofs.solver import Solver
from boundcheck.claims.proofs.terms import FALSE, ONE, ZERO, Term, conjuncts, make, replaced, unique
from boundcheck.claims.proofs.values import Interval

_SIGNS = {
    "positive": ">",
    "nonnegative": ">=",
    "negative": "<",
    "nonpositive": "<=",
    "nonzero": "!=",
}
_UNDEFINED = {
    "1/": "it divides by zero",
    "log": "it takes the logarithm of a number that is not positive",
    "root": "it takes a root of a negative number",
    "power": "it takes a power that is not a real number",
}
_MOST_HINTS = 20


@dataclass(frozen=True)
class Decision:
    status: Literal["follows", "gap", "undecided", "contradictory"]
    witness: Mapping[sp.Symbol, sp.Number] | None = None
    """For a gap, each symbol's value: a Rational, or a Float if an equation makes it irrational."""
    sides: tuple[float, float] | None = None
    """The goal's left and right side at the witness, as written, if both are defined there."""
    factor: float | None = None
    """The largest ratio seen of the side that should be smaller to the other, if it is bounded."""
    reason: str = ""


def decide(
    premises: Sequence[sp.Basic],
    goal: sp.Basic,
    *,
    whole: Collection[sp.Symbol] = (),
    defined: Sequence[sp.Basic] = (),
) -> Decision:
    """Whether the premises imply the goal, for all real values of the symbols.

    The symbols in `whole` are integers. The goal's terms must be shown to be defined, and so must
    the conditions in `defined`, which are for terms that sympy has cancelled (`Parser.conditions`).

    A premise says nothing where one of its terms is undefined: `y <= 1/n` does not imply n != 0.
    A witness makes every premise defined and true, so it is one under any other reading too.

    Of Largest(f) it is used only that it is at least any n with n <= f(n). That it is finite is
    taken on trust, and `reason` says so.
    """
    reader = Reader(whole)
    try:
        outcomes = [reader.outcomes(premise) for premise in premises]
        wanted = make("and", *[reader.outcomes(each)[0] for each in [*defined, goal]])
    except UnreadableError as error:
        return Decision("undecided", reason=str(error))
    everything = sp.Tuple(*premises, goal, *defined)
    symbols = [node for node in sp.preorder_traversal(everything) if node.is_Symbol]
    free = everything.free_symbols
    unknowns = unique(reader.term(symbol) for symbol in symbols if symbol in free)
    outcomes += [reader.outcomes(sign) for x in unknowns for sign in _declared_signs(x.data[0])]

    search = Search(make("and", *[true for true, _ in outcomes]), wanted, unknowns)
    point = search.witness()
    if point is None:
        known = make("and", *[~false for _, false in outcomes])
        memberships, existence = _about_largest(known, wanted, reader.arguments)
        solver = Solver([known, *memberships], search.is_plausible)
        solver.learn(wanted)
        is_doubtful = not search.can_meet_premises()
        is_shown = all(solver.shows(part) for part in conjuncts(wanted & existence))
        hints = solver.models[-_MOST_HINTS:]
        if is_doubtful and (solver.used_a_contradiction() or solver.shows(FALSE, hint=wanted)):
            return Decision("contradictory", reason="the premises cannot all hold")
        if is_shown:
            has_largest = any(atom.op == "largest" for atom in (known & wanted).all_atoms)
            reason = "each largest solution is taken to be finite" if has_largest else ""
            return Decision("follows", reason=reason)
        point = search.witness_among(reversed(hints))
    if point is None:
        reason = "neither a proof nor a witness was found"
        if not all(solver.is_known(atom.domain) for atom in (known & wanted).all_atoms):
            reason += ", and not every term could be shown to be defined"
        return Decision("undecided", reason=reason)
    return _gap(search, point, reader, goal, defined, unknowns)


def _declared_signs(symbol: sp.Symbol) -> Iterator[sp.Rel]:
    """What a symbol was made with, such as `positive=True`. Sympy may have used it already."""
    for name, relation in _SIGNS.items():
        if symbol.assumptions0.get(name):
            yield sp.Rel(symbol, 0, relation, evaluate=False)


def _about_largest(known: Term, goal: Term, arguments: Sequence[Term]) -> tuple[list[Term], Term]:
    """That likely solutions of n <= f(n) are at most Largest(f), and that the goal's f has one."""
    memberships, existence = [], []
    for largest in unique([*known.all_atoms, *goal.all_atoms]):
        if largest.op != "largest":
            continue
        n, body = largest.args
        in_goal = [side for part in conjuncts(goal) if part.op in ("<=", "<") for side in part.args]
        applied = {atom for atom in known.all_atoms if atom.args} - set(body.all_atoms)
        likely = [
            *[x for x in goal.unknowns if x not in body.unknowns],
            *[side for side in in_goal if largest not in side.all_atoms and side is not ZERO],
            *[
                x
                for x in unique([*known.unknowns, *arguments])
                if all(atom.op != "variable" for atom in x.all_atoms)
                and applied.intersection(replaced(body, {n: x}).all_atoms)
            ],
        ]
        solutions = []
        for x in unique(likely or [ZERO, ONE]):
            image = replaced(body, {n: x})
            solutions.append(x.defined & image.defined & (x <= image))
            memberships.append(solutions[-1] >> (x <= largest))
        if largest not in known.all_atoms:
            existence.append(make("or", *solutions))
    return memberships, make("and", *existence)


def _gap(
    search: Search,
    point: Point,
    reader: Reader,
    goal: sp.Basic,
    defined: Sequence[sp.Basic],
    unknowns: Sequence[Term],
) -> Decision:
    at = search.at(point)
    witness = {x.data[0]: _shown(value) for x in unknowns if (value := at(x))}
    true, false = reader.outcomes(goal)
    is_cancelled = any(at.holds(~reader.outcomes(each)[0]) for each in defined)
    if is_cancelled or not at.holds(false):
        terms = [reader.term(side) for side in goal.args] if isinstance(goal, sp.Rel) else [true]
        atoms = [atom for term in terms for atom in term.all_atoms]
        causes = [_UNDEFINED[atom.op] for atom in atoms if at.holds(~atom.domain)]
        causes += [
            f"it needs {_in_words(each)}" for each in defined if at.holds(~reader.outcomes(each)[0])
        ]
        return Decision("gap", witness, reason=": ".join(["the step is undefined", *causes[:1]]))
    reason = "these values meet the premises and break the step"
    if not isinstance(goal, sp.Rel):
        return Decision("gap", witness, reason=reason)
    values = [float(_shown(value)) for side in goal.args if (value := at(reader.term(side)))]
    factor = None
    if goal.rel_op not in ("==", "!="):
        factor = search.factor(*map(reader.term, sides(goal)))
    both = (values[0], values[1]) if len(values) == 2 else None
    return Decision("gap", witness, both, factor, reason)


def _in_words(condition: sp.Basic) -> str:
    if isinstance(condition, sp.Ne):
        return f"{text(condition.lhs)} != {text(condition.rhs)}"
    return text(condition)


def _shown(value: Interval) -> sp.Number:
    middle = sp.Rational(*Fraction(sum(value), 2).as_integer_ratio())
    return middle if value[0] == value[1] else sp.Float(middle, 50)
