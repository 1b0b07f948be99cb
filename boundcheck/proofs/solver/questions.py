"""Shows that conditions follow from premises, by many small questions to z3.

A step with large terms is too much for z3 at once. So signs and orders of atoms are shown first,
from the inside out, and the step is then tried with as few atoms opened as will do. Leaving a
fact out can only lose a proof, so none of these choices bears on soundness.
"""

import contextlib
import functools
import itertools
import math
import signal
import threading
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from fractions import Fraction

import z3  # type: ignore[import-untyped]

from boundcheck.base.allocator import keep_freed_memory
from boundcheck.formulas.structure import domain_of
from boundcheck.formulas.terms import FALSE, TRUE, Term, number, replaced, unique
from boundcheck.proofs.solver import facts
from boundcheck.proofs.solver.atoms import (
    POLYNOMIAL,
    all_atoms_of,
    atoms_of,
    conjuncts,
    unknowns_of,
    with_relations,
)
from boundcheck.proofs.solver.backstop import (
    SECONDS_FOR_A_HARD_QUESTION,
    OverrunError,
    limited,
    seconds_left,
)
from boundcheck.proofs.solver.search import Search
from boundcheck.proofs.solver.signs import Signs

# Limits on z3's own count of its work, which is the same however busy the machine is.
_LITTLE, _MUCH = 20_000, 300_000  # for one question
_BRIEF, _IN_ALL = 100_000, 3_000_000  # for one goal
_HEEDLESS_OF_THE_LIMIT = ("nra", "grobner", "horner")
_IN_SMT = {"==": "=", "!=": "distinct"}
_DEPTHS = (0, 1, 2, 3, 99)
_REFINEMENTS, _CUTS, _MOST_FACTS = 6, 3, 250
_Outcome = tuple[z3.CheckSatResult, Mapping[str, Fraction]]
"""What z3 said, and its values if it found any."""


class Solver:
    def __init__(self, premises: Sequence[Term], search: Search | None = None) -> None:
        """The search's samples say which lemmas are worth a question. Without it, none is."""
        self.models: list[dict[Term, Fraction]] = []
        """Values that z3 could not rule out. They are only hints for the search."""
        self._premises = unique(part for premise in premises for part in conjuncts(premise))
        self._search = search
        self._lemmas: list[Term] = []
        self._settled: dict[Term, Term] = {}
        self._simpler: dict[Term, Term] = {}
        self._answers: dict[tuple[tuple[Term, ...], int], bool | None] = {}
        self._signs = Signs(self._premises)
        self._spent = 0
        self._used: list[Sequence[Term]] = []

    def learn(self, goal: Term, with_orders: bool = True) -> None:
        """Show what can be shown quickly of each atom: its domain, its sign and its order."""
        atoms = unique(atom for each in [*self._premises, goal] for atom in all_atoms_of(each))
        for _ in range(2):  # a premise is of use only once its own terms are known to be defined
            for i, atom in enumerate(atoms):
                if atom.op == "power":
                    self._try(atom.args[0] > 0)
                self._try(domain_of(atom), is_needed=True)
                any(self._try(sign) for sign in (atom > 0, atom >= 0, atom < 0, atom <= 0))
                for other in atoms[:i] if with_orders else ():
                    if facts.are_alike(atom, other) and _may_be_ordered(atom, other):
                        self._try(atom <= other)
                        self._try(other <= atom)
            if all(self.is_known(domain_of(atom)) for atom in atoms):
                break

    def shows(self, goal: Term, hint: Term = TRUE, is_thorough: bool = True) -> bool:
        """Whether the goal follows. Facts about the hint's atoms are used too."""
        goal, self._spent = self._simplified(goal), 0
        if self.is_evident(goal):
            return True
        # Premises are seldom contradictory, so that question gets less work.
        is_thorough = is_thorough and goal is not FALSE
        works, in_all = ([_LITTLE, _MUCH], _IN_ALL) if is_thorough else ([_LITTLE], _BRIEF)
        # Most hard steps need only all the premises, the atoms' definitions and enough work.
        for depth in _DEPTHS:
            if self._answer(self._question(goal, self._premises, depth, 0, hint), works[-1]):
                return True
        self._spent = 0
        for work, depth in itertools.product(works, _DEPTHS):
            for stage in range(facts.STAGES if depth else 1):
                for premises in self._selections(goal):
                    if self._spent > in_all:
                        break
                    answer = self._answer(self._question(goal, premises, depth, stage, hint), work)
                    if answer:
                        return True
                    if answer is False and premises is self._premises:
                        break  # fewer premises would do no better
        return self._refines(self._question(goal, self._premises, _DEPTHS[-1], 1, hint), works[-1])

    def shows_at_once(self, goal: Term) -> bool:
        """Whether the goal follows by the atoms' definitions, with no question that is hard."""
        goal = self._simplified(goal)
        if self.is_evident(goal):
            return True

        def answer(depth: int) -> bool | None:
            return self._answer(self._question(goal, self._premises, depth, 0), _LITTLE)

        # Values for a deeper question are values for a shallower one, so that need not be asked.
        first = answer(1)
        return first or bool(answer(2) if first is False else answer(0))

    def finds_a_contradiction(self) -> bool:
        """With ever more facts, until a question is too hard. Few premises have one."""
        for depth, stage in ((0, 0), (1, 0), (_DEPTHS[-1], 1), (_DEPTHS[-1], 2)):
            answer = self._answer(self._question(FALSE, self._premises, depth, stage), _LITTLE)
            if answer is not False:
                return bool(answer)
        return False

    def is_known(self, condition: Term) -> bool:
        return self._simplified(condition) is TRUE

    def is_evident(self, condition: Term) -> bool:
        """Whether what was learned, and the signs of terms, show it without z3."""
        return all(map(self._signs.show, conjuncts(self._simplified(condition))))

    def used_a_contradiction(self) -> bool:
        """Whether some proof would have gone through for any goal."""
        return any(self._refutes([TRUE, *used], _LITTLE) for used in list(self._used))

    def _try(self, lemma: Term, is_needed: bool = False) -> bool:
        if self.is_known(lemma):
            return True
        questions = (self._question(lemma, *each) for each in self._attempts(lemma, is_needed))
        hopeful = (each for each in questions if not self._is_met_by_a_sample(each))
        if not self._signs.show(lemma) and not any(self._refutes(q, _LITTLE) for q in hopeful):
            return False
        self._signs.learn(lemma)
        self._lemmas.append(lemma)
        implied = [lemma]
        if lemma.op == "<":
            low, high = lemma.args
            implied += [low <= high, ~low.equals(high), ~high.equals(low)]
        for each in implied:
            self._settled |= {each: TRUE, ~each: FALSE}
        self._simpler.clear()
        return True

    def _is_met_by_a_sample(self, question: Sequence[Term]) -> bool:
        """Then z3 would only find values too. Facts about atoms hold at any sample."""
        known = {part for each in self._known() for part in conjuncts(each)}
        given = [each for each in question[1:] if each in known]
        return self._search is not None and self._search.has_a_sample(given, ~question[0])

    def _known(self) -> list[Term]:
        return [*map(self._simplified, self._premises), *self._lemmas]

    def _attempts(self, lemma: Term, is_needed: bool) -> list[tuple[Sequence[Term], int, int]]:
        """The premises, depth and stage of each question that a lemma is worth."""
        # What z3 could show of a bare unknown is linear, and so it sees that in any question.
        is_bare = all(atom.op == "unknown" for atom in atoms_of(lemma))
        if (is_bare and not is_needed) or not (self._search and self._search.is_plausible(lemma)):
            return []
        further = [((), 3, 1), (self._premises, 1, 0), (self._premises, 3, 1)]
        return [((), 1, 0), *(further if is_needed else ())]

    def _simplified(self, condition: Term) -> Term:
        if condition not in self._simpler:
            simpler = with_relations(condition, lambda part: self._settled.get(part, part))
            self._simpler[condition] = simpler
        return self._simpler[condition]

    def _selections(self, goal: Term) -> Iterator[Sequence[Term]]:
        """All the premises, and then each large one alone, since the others may be a burden."""
        yield self._premises
        large = [each for each in self._premises if not _is_linear(self._simplified(each))]
        if goal is not FALSE and large:
            yield ()
            yield from ([each] for each in large)

    def _question(
        self, goal: Term, premises: Sequence[Term], depth: int, stage: int, hint: Term = TRUE
    ) -> list[Term]:
        """The goal's negation, the premises, and all that is known of the atoms in reach."""
        chosen = [~goal, *map(self._simplified, premises)]
        reach = _atoms([*chosen, hint])
        opened: tuple[Term, ...] = ()
        for level in itertools.count():
            more = [a for a in reach if level < depth or a.op == "1/" or not unknowns_of(a)]
            if len(unique([*opened, *more])) == len(opened):
                break
            opened = unique([*opened, *more])
            inner = [self._simplified(fact) for a in more for fact in facts.about([a], stage)]
            reach = _atoms([*reach, *inner])
        chosen += map(self._simplified, facts.about(opened, stage))
        known = self._known()
        within = _linked(reach, [each for each in known if _is_linear(each)])
        chosen += [each for each in known if within.issuperset(atoms_of(each))]
        return [chosen[0], *unique(part for each in chosen[1:] for part in conjuncts(each))]

    def _refines(self, question: list[Term], work: int) -> bool:
        """Adds bounds on logarithms at the very values that z3 proposes, until it has none."""
        curved = [
            atom for atom in _atoms(question) if atom.op in ("log", "exp") and unknowns_of(atom)
        ]
        for _ in range(_REFINEMENTS if curved else 0):
            answer, model = self._ask(question, work)
            if answer is not False:
                return bool(answer)
            for atom in curved:
                x, y = (atom.args[0], atom) if atom.op == "log" else (atom, atom.args[0])
                anchor = _at(x, model)
                if 1e-30 < anchor < 1e30:
                    question = [*question, facts.near(x, y, Fraction(f"{float(anchor):.2g}"))]
        return False

    def _refutes(self, question: Sequence[Term], work: int) -> bool:
        return bool(self._answer(question, work))

    def _answer(self, question: Sequence[Term], work: int) -> bool | None:
        key = tuple(question)
        if False in (self._answers.get((key, each)) for each in (_LITTLE, _MUCH)):
            return False
        if (key, work) not in self._answers:
            self._answers[key, work] = self._ask(question, work)[0]
        return self._answers[key, work]

    def _ask(self, question: Sequence[Term], work: int) -> tuple[bool | None, dict[Term, Fraction]]:
        """True if the conditions cannot all hold, False with values if they can, or else None."""
        if len(question) > _MOST_FACTS:
            return None, {}
        names = {atom: f"v{i}" for i, atom in enumerate(_atoms(question))}
        whole = [atom for atom in names if facts.is_whole(atom)]
        differences = [x for each in question for x in facts.whole_differences(each)]
        gaps = [(x <= -1) | x.equals(0) | (x >= 1) for x in unique([*whole, *differences])]
        script = "".join(f"(declare-const {name} Real)" for name in names.values())
        written = dict(names)
        script += "".join(f"(assert {_written(each, written)})" for each in [*question, *gaps])
        for cuts in range(_CUTS):
            # The first tactic is complete for real numbers. The second suits long products, but
            # with much work it may run for minutes within its limit.
            result, found = self._check("qfnra-nlsat", script, work)
            if result == z3.unknown:
                result, found = self._check("smt", script, _LITTLE)
            if result != z3.sat:
                break
            values = {atom: found.get(name, Fraction(0)) for atom, name in names.items()}
            self.models.append(values)
            broken = [atom for atom in whole if values[atom].denominator != 1]
            if not broken or cuts == _CUTS - 1:
                break
            for atom in broken:
                below = math.floor(values[atom])
                script += f"(assert {_written((atom <= below) | (atom >= below + 1), written)})"
        is_refuted = result == z3.unsat
        if result == z3.sat and broken:
            # With both products and integers z3 overruns its limit, so products are opaque here.
            script += "".join(f"(assert (is_int {names[atom]}))" for atom in whole)
            is_refuted = self._check("smt", script, _LITTLE, is_linear=True)[0] == z3.unsat
        if is_refuted:
            self._used.append(question[1:])
            return True, {}
        return (False, values) if result == z3.sat else (None, {})

    def _check(self, tactic: str, script: str, work: int, is_linear: bool = False) -> _Outcome:
        with _interrupts_deferred(), limited():
            result, values = _checked(tactic, script, work, is_linear)
        self._spent += work if result == z3.unknown else len(script)  # even if it was remembered
        return result, values


@contextlib.contextmanager
def _interrupts_deferred() -> Iterator[None]:
    """Holds Ctrl-C until z3 has answered. Python would drop one raised in z3's destructors."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    held: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, _: held.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if held:
            signal.raise_signal(signal.SIGINT)


@functools.lru_cache(maxsize=4096)
def _checked(tactic: str, script: str, work: int, is_linear: bool) -> _Outcome:
    """z3's own timer counts the time on the wall, so on a busy machine it is given more."""
    allowed = wait = seconds_left()
    if work > _LITTLE:
        allowed = wait = min(allowed, SECONDS_FOR_A_HARD_QUESTION)
    while True:
        solver = _solver(tactic, script, work, is_linear, wait)
        wall, cpu = time.monotonic(), time.thread_time()
        result = solver.check()
        if result != z3.unknown or time.monotonic() - wall < wait * 0.9:
            break
        if work > _LITTLE and time.thread_time() - cpu > allowed * 0.8:
            raise OverrunError
        wait = min(2 * wait, 4 * seconds_left())
    if result != z3.sat:
        return result, {}
    model = solver.model()
    constants = [each for each in model.decls() if not each.arity()]
    return result, {each.name(): _fraction(model[each]) for each in constants}


def _solver(tactic: str, script: str, work: int, is_linear: bool, seconds: float) -> z3.Solver:
    """In a fresh context, so that no earlier question sways the answer."""
    keep_freed_memory()
    solver = z3.Tactic(tactic, z3.Context()).solver()
    solver.set(rlimit=work, timeout=math.ceil(1000 * seconds), ctrl_c=False)  # or it says unknown
    for method in _HEEDLESS_OF_THE_LIMIT if tactic == "smt" else ():
        solver.set(f"arith.nl.{method}", False)
    if is_linear:
        solver.set("arith.nl", False)
    solver.from_string(script)
    return solver


def _atoms(terms: Sequence[Term]) -> tuple[Term, ...]:
    return unique(atom for term in terms for atom in atoms_of(term))


def _may_be_ordered(a: Term, b: Term) -> bool:
    """Reciprocals of unrelated terms are many, and their order is seldom of use."""
    return a.op != "1/" or not set(unknowns_of(a)).isdisjoint(unknowns_of(b))


@functools.lru_cache(maxsize=2**14)
def _is_linear(term: Term) -> bool:
    if term.op == "*" and (len(term.args) > 2 or term.args[0].op != "number"):
        return False
    return term.op == "unknown" or (term.op in POLYNOMIAL and all(map(_is_linear, term.args)))


def _linked(atoms: Collection[Term], conditions: Sequence[Term]) -> set[Term]:
    """The atoms, and those that a chain of the conditions ties to them."""
    found = set(atoms)
    while (
        more := {a for c in conditions if found.intersection(atoms_of(c)) for a in atoms_of(c)}
        - found
    ):
        found |= more
    return found


def _written(term: Term, known: dict[Term, str]) -> str:
    """The term in SMT-LIB. `known` has the atoms' names, and gains each part that is written."""
    if term in known:
        return known[term]
    if term.op == "number":
        size = f"(/ {abs(term.data.numerator)}.0 {term.data.denominator}.0)"
        known[term] = size if term.data >= 0 else f"(- {size})"
    elif term.args:
        parts = " ".join([_written(part, known) for part in term.args])
        known[term] = f"({_IN_SMT.get(term.op, term.op)} {parts})"
    else:
        known[term] = "true" if term is TRUE else "false"
    return known[term]


def _fraction(value: z3.ExprRef) -> Fraction:
    return Fraction(
        (value.approx(20) if isinstance(value, z3.AlgebraicNumRef) else value).as_string()
    )


def _at(polynomial: Term, model: dict[Term, Fraction]) -> Fraction:
    values = {atom: number(model.get(atom, 0)) for atom in atoms_of(polynomial)}
    return Fraction(replaced(polynomial, values).data)
