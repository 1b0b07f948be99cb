"""Shows a step about vectors and matrices, by asking the solver about ever more of the facts.

A fact that brings in no new unknown is tried first. Leaving one out can only lose a proof.
"""

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction

from boundcheck.formulas.algebra import coefficient_and_rest, collected
from boundcheck.formulas.fitting import is_symmetric
from boundcheck.formulas.kinds import MARKS, has_vectors, is_a_number, kind_of
from boundcheck.formulas.operations import MATRIX, VECTOR
from boundcheck.formulas.printing import text
from boundcheck.formulas.structure import INVERTING, bare, is_always_defined, names_in, normal
from boundcheck.formulas.terms import (
    FALSE,
    ZERO,
    Term,
    make,
    name,
    node,
    number,
    parts_of,
    replaced,
    subterms,
    unique,
)
from boundcheck.proofs.linear import facts
from boundcheck.proofs.linear.forms import Forms, factors_of
from boundcheck.proofs.solver.decision import Effort, are_contradictory, is_implied_with

_OF_A_WHOLE_MATRIX = ("eigmin", "eigmax", "det")
_MOST_VECTORS, _MOST_GROUPS, _FACTS_IN_A_QUESTION = 12, 25, 50
_MOST_QUICK_QUESTIONS = 8
_COSTS = {Effort.LITTLE: 0, Effort.SOME: 1, Effort.MUCH: 10}


class Showing:
    """Some premises, and what they give of the matrices in them and in a goal."""

    def __init__(
        self,
        premises: Sequence[Term],
        goal: Term,
        dim: Term,
        whole: Collection[Term],
        questions: Iterator[int],
    ) -> None:
        """Each hard question uses up some of `questions`. With none left, nothing is shown."""
        self._questions = questions
        stated = [part for each in premises for part in parts_of(normal(each), "and")]
        self._goal, *stated = _with_fewer_symbols([normal(goal), *stated])
        everything = list(subterms(self._goal, *stated))
        self._forms = Forms(dim, has_determinants=any(each.op == "det" for each in everything))
        self._matrices, self._whole = facts.Matrices(), {*whole, dim}
        self._pending = stated
        """Those that are yet to be shown to be defined, and so say nothing."""
        self._known = [dim >= 1]
        self._learn(everything)

    def shows_the_goal(self, is_thorough: bool) -> bool:
        parts = parts_of(self._goal, "and")
        return not self.undefined() and all(self._shows(x, self._known, is_thorough) for x in parts)

    def undefined(self) -> list[str]:
        """The terms of the goal whose matrices were not shown to be invertible."""
        return [text(each) for each in subterms(self._goal) if not self._exists(each)]

    def has_a_contradiction(self) -> bool:
        known, near, _ = self._facts_for(FALSE, self._known, most_vectors=0)
        return are_contradictory([*known, *near], whole=self._whole)

    def _exists(self, term: Term) -> bool:
        shown = self._matrices.invertible if term.op == "inv" else self._matrices.definite
        return term.op not in INVERTING or self._forms.inverted(term) in shown

    def _learn(self, everything: Sequence[Term]) -> None:
        """Find which matrices are definite, from the inside out, and take in what is defined."""
        matrices, forms = self._matrices, self._forms
        for _ in range(2):  # a premise about an inverse may be what shows another to exist
            self._admit()
            for matrix in self._matrices_in(everything):
                if matrix in matrices.definite or not all(map(self._exists, subterms(matrix))):
                    continue
                least = node("eigmin", matrix)
                if self._shows_of_matrices(least > 0):
                    matrices.definite.append(matrix)
                elif matrix not in matrices.semidefinite and not self._shows_of_matrices(
                    least >= 0
                ):
                    continue
                matrices.semidefinite = list(unique([*matrices.semidefinite, matrix]))
                matrices.invertible = list(unique([*matrices.invertible, *matrices.definite]))
            for each in everything:
                if each.op == "inv" and not self._exists(each):
                    is_regular = ~node("det", forms.inverted(each)).equals(0)
                    if self._shows_of_matrices(is_regular):
                        matrices.invertible.append(forms.inverted(each))
            if all(map(self._exists, everything)):
                break
        self._admit()
        self._solve_for_vectors()
        self._settle_conditions()
        self._bound_determinants(everything)

    def _solve_for_vectors(self) -> None:
        """Once it is multiplied out, V @ (inv(V) @ b - x) == y gives b."""
        for premise in self._known:
            difference = _vanishing(premise)
            if difference is None or kind_of(difference) != VECTOR:
                continue
            is_defined = is_always_defined(self._forms.number(node("frobenius", difference)))
            if is_defined and (solved := _solved(self._forms.canonical(difference))):
                others = [replaced(each, solved) for each in self._known if each is not premise]
                goal = replaced(self._goal, solved)
                # The symbol may be inside a matrix, which would then be another.
                if all(map(self._exists, subterms(goal, *others))) and not self.undefined():
                    self._known, self._goal = others, goal
                    self._solve_for_vectors()
                    return

    def _admit(self) -> None:
        ready = [each for each in self._pending if all(map(self._exists, subterms(each)))]
        self._pending = [each for each in self._pending if each not in ready]
        self._known += ready

    def _matrices_in(self, everything: Sequence[Term]) -> list[Term]:
        """Those whose sign may matter, the smaller first."""
        forms, found = self._forms, []
        for each in everything:
            if each.op in (*INVERTING, "det"):
                found.append(forms.inverted(each))
                if each.op != "inv":
                    found += [rest for rest, _, _ in facts.without_a_sample(forms, found[-1])]
            elif each.op == "weighted norm" or (each.op == "matrix" and each.left.op == "name"):
                found.append(forms.canonical(each.args[-1] if each.op != "matrix" else each))
        usable = [x for x in unique(found) if x.op != "inv" and is_symmetric(x)]
        return sorted(usable, key=lambda each: len(list(subterms(each))))

    def _settle_conditions(self) -> None:
        """A cited lemma says nothing until its hypotheses about matrices are shown."""
        for premise in list(self._known):
            cases = premise.args if premise.op == "or" else ()
            about = [each for each in cases[:-1] if _is_of_a_whole_matrix(each)]
            if false := [each for each in about if self._shows_of_matrices(~each)]:
                self._known.remove(premise)
                self._known.append(make("or", *[each for each in cases if each not in false]))

    def _bound_determinants(self, everything: Sequence[Term]) -> None:
        """L6, for each matrix as it is scaled in the step; and V <= W gives det V <= det W."""
        forms, measured = self._forms, [x for x in everything if x.op in ("det", "logdet")]
        definite = [
            x for x in unique(map(forms.inverted, measured)) if x in self._matrices.definite
        ]
        for each in measured:
            if each.op == "logdet" and self._exists(each):
                mean = collected(forms.trace(each.left) / forms.dim)
                self._known.append(each <= forms.dim * make("log", mean))
        for small, large in itertools.permutations(definite, 2):
            is_a_step = small in [rest for rest, _, _ in facts.without_a_sample(forms, large)]
            if not is_a_step and self._shows_of_matrices(node("eigmin", large - small) >= 0):
                ops = sorted({each.op for each in measured})
                self._known += [node(op, small) <= node(op, large) for op in ops]

    def _shows_of_matrices(self, goal: Term) -> bool:
        known = [x for x in self._known if not has_vectors(x) or _is_of_a_whole_matrix(x)]
        return self._shows(goal, known, is_thorough=False, tries_more=False)

    def _shows(
        self, goal: Term, premises: Sequence[Term], is_thorough: bool, tries_more: bool = True
    ) -> bool:
        wanted, (known, _, _) = self._forms.number(goal), self._facts_for(goal, premises, 0)
        bare = connected(known, wanted)
        if is_implied_with(bare, wanted, self._whole, Effort.LITTLE):
            return True
        if tries_more and next(self._questions, None) is None:
            return False
        known, near, groups = self._facts_for(goal, premises, _MOST_VECTORS if tries_more else 3)
        roots = {each.left: each for each in subterms(wanted, *known) if _is_a_root(each)}

        def follows_from(more: Sequence[Term], effort: Effort = Effort.SOME) -> bool:
            size = 1 + (len(known) + len(more)) // _FACTS_IN_A_QUESTION
            cost = _COSTS[effort] * size if tries_more else 0
            if cost and not list(itertools.islice(self._questions, cost)):
                return False
            given = connected([*known, *[_in_roots(each, roots) for each in more]], wanted)
            return is_implied_with(given, wanted, self._whole, effort)

        simple = [each for each in near if not _is_a_minor(each)]
        first = [simple, *([near] if near != simple else [])]
        first += [[*simple, *group] for group in groups if tries_more]
        # A question that fails is the dearest kind, so each is first given little work.
        if any(follows_from(each, Effort.LITTLE) for each in first[:_MOST_QUICK_QUESTIONS]):
            return True
        if is_implied_with(bare, wanted, self._whole, Effort.SOME) or any(map(follows_from, first)):
            return True
        if not is_thorough:
            return False
        minors = [each for each in near if _is_a_minor(each)]
        if minors[1:] and any(follows_from([*simple, each]) for each in minors):
            return True
        choices = [near, *([*near, *group] for group in groups)]
        choices.append([*near, *itertools.chain(*groups)])
        return any(follows_from(each, Effort.MUCH) for each in choices)

    def _facts_for(
        self, goal: Term, premises: Sequence[Term], most_vectors: int = _MOST_VECTORS
    ) -> tuple[list[Term], list[Term], list[list[Term]]]:
        """The premises, the facts with no new unknown, and groups that share some new ones."""
        forms = self._forms
        known, vectors = list(map(forms.number, premises)), list(self._vectors_in(goal))
        least = [x for x in self._unknowns_in(*known) if forms.meanings[x].op == "eigmin"]
        for unknown in self._unknowns_in(forms.number(goal)):
            new, at_which = facts.attained(forms, unknown)
            known, vectors = known + at_which, new + vectors
            if forms.meanings[unknown].op == "eigmin":
                known += [facts.at_least(forms, each, *new) for each in least]
        present = list(self._unknowns_in(forms.number(goal), *known))
        for unknown in present:  # what a determinant's equations bring in counts as present
            if forms.meanings[unknown].op in ("det", "logdet"):
                steps = facts.of_an_unknown(forms, self._matrices, [], unknown)
                steps = (each for each in steps if each.op == "==")
                present += [x for x in self._unknowns_in(*steps) if x not in present]
        wanted = self._unknowns_in(forms.number(goal), *known[len(premises) :])
        vectors += [item for each in wanted for item in _items_in(forms.meanings[each])]
        vectors += self._vectors_in(*premises)
        vectors += [item for each in present for item in _items_in(forms.meanings[each])]
        vectors = list(unique(vectors))[:most_vectors]

        def new_in(*formulas: Term) -> frozenset[Term]:
            return frozenset(self._unknowns_in(*formulas)).difference(present)

        def about(unknowns: Iterable[Term]) -> list[Term]:
            found = (facts.of_an_unknown(forms, self._matrices, vectors, x) for x in unknowns)
            return list(itertools.chain(*found))

        pool = [*facts.of_products(forms, self._matrices, vectors), *about(present)]
        singles = unique(x for each in pool if len(new_in(each)) == 1 for x in new_in(each))
        news = {each: new_in(each) for each in [*pool, *about(singles)]}
        choices = [frozenset([each]) for each in singles]
        choices += [new_in(*[facts.at_least(forms, x, v) for x in least]) for v in vectors]
        groups = (
            [fact for fact, new in news.items() if new and new <= choice]
            for choice in dict.fromkeys(choices)
        )
        # A new unknown is of use only if two facts have it.
        useful = [group for group in groups if len(group) > 1][:_MOST_GROUPS]
        return known, [fact for fact, new in news.items() if not new], useful

    def _unknowns_in(self, *formulas: Term) -> list[Term]:
        symbols = map(name, sorted(names_in(*formulas)))
        return [each for each in symbols if each in self._forms.meanings]

    def _vectors_in(self, *formulas: Term) -> Iterator[Term]:
        """The vectors that are written, as Cauchy-Schwarz is most often wanted for those."""
        for term in subterms(*formulas):
            written = [each for each in term.args if kind_of(each) == VECTOR]
            if term.op == "weighted norm" and self._forms.canonical(term.right).op == "inv":
                written.append(node("@", term.right, term.left))
            if term.op in ("@", "norm", "weighted norm", "outer"):
                yield from (self._forms.canonical(x) for x in written if self._forms.parts(x))


def connected(known: Sequence[Term], goal: Term, ignored: Collection[str] = ()) -> list[Term]:
    """The facts that a chain of shared unknowns ties to the goal, and those with no unknown."""
    own = {each: names_in(each).difference(ignored) for each in known}
    reach = names_in(goal)
    while True:
        kept = [each for each in known if not own[each] or reach & own[each]]
        if reach >= names_in(*kept):
            return kept
        reach |= names_in(*kept)


def _items_in(meaning: Term) -> Iterator[Term]:
    """The vectors of which a product u'ABv is made: v, Bv and ABv, and the same from its left."""
    chain = [meaning.left, *factors_of(meaning.right)] if meaning.op == "@" else []
    for item, *matrices in (chain[:-1], chain[:0:-1]) if chain else ():
        yield item
        for matrix in matrices:
            item = node("@", matrix, item)
            yield item


def _is_a_minor(fact: Term) -> bool:
    return (
        fact.op == "<=" and fact.left.op == "*" and len(set(fact.left.args)) < len(fact.left.args)
    )


def _is_a_root(term: Term) -> bool:
    return term.op == "power" and term.right.data == Fraction(1, 2)


def _in_roots(fact: Term, roots: Mapping[Term, Term]) -> Term:
    """Cauchy-Schwarz by the norms, if the step has both: its degree is then 2, and not 4."""
    squares, factors = parts_of(fact.right, "*") if _is_a_minor(fact) else (), fact.args[:1]
    if len(squares) != 2 or not all(each in roots for each in squares) or factors[0].args[2:]:
        return fact
    mixed, product = factors[0].left, roots[squares[0]] * roots[squares[1]]
    return (mixed <= product) & (-mixed <= product)


def _is_of_a_whole_matrix(condition: Term) -> bool:
    return any(
        each.op in _OF_A_WHOLE_MATRIX or (each.op == "norm" and kind_of(each.left) == MATRIX)
        for each in subterms(condition)
    )


def _with_fewer_symbols(formulas: list[Term]) -> list[Term]:
    """Solves equations among the premises, which follow the goal, and renames what is inverted."""
    for premise in formulas[1:]:
        if (difference := _vanishing(premise)) is not None and (solved := _solved(difference)):
            others = [replaced(each, solved) for each in formulas[1:] if each is not premise]
            return _with_fewer_symbols([replaced(formulas[0], solved), *others])
    inverted = [each.left for each in subterms(*formulas) if each.op == "inv"]
    for matrix in sorted(inverted, key=lambda each: len(list(subterms(each)))):
        # Where S is only inverted as part of S + A, let S stand for that sum: inv(S) then cancels.
        for symbol, value in _solved(bare(matrix), is_in_the_way=inverted).items():
            if is_symmetric(value) and symbol in parts_of(bare(matrix), "+"):
                return [replaced(each, {symbol: symbol + value}) for each in formulas]
    return formulas


def _vanishing(premise: Term) -> Term | None:
    """The vector or the matrix that it says is 0."""
    size = premise.left + premise.right if premise.op == "==" and ZERO in premise.args else ZERO
    return size.left if size.op == "frobenius" else None


def _solved(total: Term, is_in_the_way: Collection[Term] = ()) -> dict[Term, Term]:
    """A symbol of the sum, with the value at which the sum is 0."""
    parts = parts_of(total, "+")
    for i, part in enumerate(parts):
        rest = make("+", *parts[:i], *parts[i + 1 :])
        sign, part = coefficient_and_rest(part)
        is_a_symbol = (
            abs(sign) == 1
            and part.op in MARKS
            and part.left.op == "name"
            and part not in is_in_the_way
        )
        if is_a_symbol and part not in subterms(rest) and is_always_defined(rest):
            return {part: node(part.op, ZERO) if is_a_number(rest) else rest * number(-sign)}
    return {}
