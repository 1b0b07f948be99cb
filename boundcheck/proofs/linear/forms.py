"""Turns a formula with vectors and matrices into one about real numbers, for every dimension.

A vector or a matrix is multiplied out into a combination of items, such as x, V @ x or outer(x, y).
Each product u'Mv of items is then one real unknown, and so is each trace, determinant and least
eigenvalue. V @ inv(V) cancels, so the caller must have shown that each inverse exists.
"""

from collections.abc import Iterator, Mapping
from fractions import Fraction

from boundcheck.formulas.algebra import collected
from boundcheck.formulas.fitting import is_symmetric, transpose
from boundcheck.formulas.kinds import IDENTITY, MARKS, has_vectors, is_a_number, kind_of, of_kind
from boundcheck.formulas.operations import MATRIX, VECTOR, Kind
from boundcheck.formulas.printing import text
from boundcheck.formulas.structure import bare, is_always_defined, is_condition, normal, unfolded
from boundcheck.formulas.terms import BINDERS, ONE, ZERO, Term, make, name, named, node, number
from boundcheck.proofs.solver.reading import UnreadableError

Combination = Mapping[Term, Term]
"""Each item, with the number that multiplies it."""


def as_term(combination: Combination, kind: Kind) -> Term:
    """Equal combinations give the same term."""
    scaled = [item * coefficient for item, coefficient in combination.items()]
    return make("+", *scaled) if scaled else of_kind(ZERO, kind)


def added(*pairs: tuple[Term, Combination]) -> Combination:
    """The sum of some combinations, each times a number."""
    terms: dict[Term, list[Term]] = {}
    for factor, combination in pairs:
        for item, coefficient in combination.items():
            terms.setdefault(item, []).append(factor * coefficient)
    sums = {item: collected(make("+", *each)) for item, each in terms.items()}
    return {item: each for item, each in sums.items() if each is not ZERO}


def factors_of(item: Term) -> list[Term]:
    """The matrices that a vector item applies, and then its vector."""
    return [item.left, *factors_of(item.right)] if item.op == "@" else [item]


def _number_and_matrix(matrix: Term) -> tuple[Term, Term]:
    """c and M, if it is written as c*M."""
    matrix = bare(matrix)
    if matrix.op != "*":
        return ONE, matrix
    [inner] = [each for each in matrix.args if not is_a_number(each)]
    return make("*", *filter(is_a_number, matrix.args)), inner


class Forms:
    def __init__(self, dim: Term, has_determinants: bool) -> None:
        """Without `det` in sight, a log-determinant is an unknown of its own, which is cheaper."""
        self.dim, self._has_determinants = dim, has_determinants
        self.meanings: dict[Term, Term] = {}
        """What each unknown stands for."""
        self._unknowns: dict[Term, Term] = {}
        self._parts: dict[Term, Combination] = {}
        self._dots: dict[tuple[Term, Term], Term] = {}

    def unknown(self, meaning: Term) -> Term:
        if meaning not in self._unknowns:
            symbol = self._unknowns[meaning] = name(f"{text(meaning):.60} #{len(self._unknowns)}")
            self.meanings[symbol] = meaning
        return self._unknowns[meaning]

    def number(self, term: Term) -> Term:
        """Of a number or a condition in normal form. It is undefined wherever that is."""
        if not has_vectors(term):
            return term
        if term.op == "named":
            return named(term.data.label, self.number(term.args[0]))
        if term.op in BINDERS:
            raise UnreadableError(f"{text(term)} has vectors inside a sum over a variable")
        if all(map(is_a_number, term.args)):
            return make(term.op, *map(self.number, term.args), data=term.data)
        inner = [self.number(each) for part in term.args for each in _numbers_in(part)]
        return make("+", self._measured(term), *[x * 0 for x in inner if not is_always_defined(x)])

    def _measured(self, term: Term) -> Term:
        first, *others = term.args
        is_a_vector = kind_of(first) == VECTOR
        match term.op:
            case "@":
                return self.dot(first, *others)
            case "weighted norm":
                return _root(self.dot(first, node("@", *others, first)))
            case "norm" if is_a_vector:
                return _root(self.dot(first, first))
            case "norm" if is_symmetric(first):
                return make("max", -self.least(first), -self.least(-first))
            case "eigmin":
                return self.least(first)
            case "eigmax":
                return -self.least(-first)
            case "trace":
                return self.trace(first)
            case "det" | "logdet":
                scale, matrix = _number_and_matrix(first)
                scale = self.number(scale)
                if term.op == "det":
                    return make("power", scale, self.dim) * self.det(matrix)
                return self.dim * _log(scale) + self.logdet(matrix)
        return self.unknown(node(term.op, self.canonical(first))) if self.parts(first) else ZERO

    def canonical(self, term: Term) -> Term:
        return as_term(self.parts(term), kind_of(term))

    def inverted(self, term: Term) -> Term:
        """The matrix that must be invertible for inv(M), or definite for logdet(M)."""
        return self.canonical(_number_and_matrix(term.left)[1])

    def parts(self, term: Term) -> Combination:
        if term not in self._parts:
            self._parts[term] = self._multiplied_out(term)
        return self._parts[term]

    def _multiplied_out(self, term: Term) -> Combination:
        if term.op == "identity":
            return {IDENTITY: ONE}
        if term.op in MARKS and is_a_number(term.left):
            return {} if term.left is ZERO else {term: ONE}
        match term.op:
            case "vector" | "matrix" | "named":
                return self.parts(term.args[0])
            case "+":
                return added(*[(ONE, self.parts(each)) for each in term.args])
            case "*":
                scale, inner = _number_and_matrix(term)
                return added((self.number(scale), self.parts(inner)))
            case "if":
                chosen = make("if", self.number(term.args[0]), 1, 0)
                return added(
                    (chosen, self.parts(term.args[1])), (ONE - chosen, self.parts(term.args[2]))
                )
            case "outer":
                (a, u), (b, v) = map(self._with_its_number_apart, term.args)
                return added((a * b, {node("outer", u, v): ONE}))
            case "inv":
                scale, inner = _number_and_matrix(term.left)
                return added((self.number(scale) ** -1, self._inverse(inner)))
            case "@" if kind_of(term.left) == VECTOR:
                return self.applied(transpose(normal(unfolded(term.right))), term.left)
            case "@" if kind_of(term.right) == VECTOR:
                return self.applied(term.left, term.right)
            case "@":
                return {node("@", *map(self.canonical, term.args)): ONE}
        raise UnreadableError(f"nothing is known of {text(term)}")

    def _with_its_number_apart(self, term: Term) -> tuple[Term, Term]:
        parts = self.parts(term)
        if len(parts) == 1:
            [(item, coefficient)] = parts.items()
            return coefficient, item
        return ONE if parts else ZERO, self.canonical(term)

    def _inverse(self, matrix: Term) -> Combination:
        if not is_symmetric(matrix):
            raise UnreadableError(f"proofs invert only symmetric matrices, and not {text(matrix)}")
        scale, item = self._with_its_number_apart(matrix)
        inverse = item if item is IDENTITY else item.left if item.op == "inv" else None
        return added(
            (scale**-1, {node("inv", item): ONE} if inverse is None else self.parts(inverse))
        )

    def applied(self, matrix: Term, vector: Term, cancels: bool = True) -> Combination:
        """The product. Unless it `cancels`, (A + B) @ inv(A + B) is multiplied out too."""
        inverse = node("inv", self.canonical(matrix))
        pairs: list[tuple[Term, Combination]] = []
        for item, scale in self.parts(vector).items():
            if cancels and factors_of(item)[0] is inverse:
                pairs.append((scale, {item.right: ONE}))
            else:
                pairs += [
                    (scale * c, self._on_an_item(m, item)) for m, c in self.parts(matrix).items()
                ]
        return added(*pairs)

    def _on_an_item(self, matrix: Term, item: Term) -> Combination:
        if matrix is IDENTITY:
            return {item: ONE}
        if matrix.op == "outer":
            return added((self.dot(matrix.right, item), self.parts(matrix.left)))
        if matrix.op == "@":
            return self.applied(matrix.left, as_term(self.applied(matrix.right, item), VECTOR))
        if item.op == "@" and _are_inverses(matrix, item.left):
            return {item.right: ONE}
        return {node("@", matrix, item): ONE}

    def dot(self, left: Term, right: Term) -> Term:
        if (left, right) not in self._dots:
            pairs = [(u, v) for u in self.parts(left).items() for v in self.parts(right).items()]
            products = [a * b * self._of_two_items(u, v) for (u, a), (v, b) in pairs]
            self._dots[left, right] = collected(make("+", *products))
        return self._dots[left, right]

    def _of_two_items(self, left: Term, right: Term) -> Term:
        """Every factor is symmetric, so a product reads the same from either end."""
        (*ours, u), (*theirs, v) = factors_of(left), factors_of(right)
        while ours and theirs and _are_inverses(ours[0], theirs[0]):
            ours, theirs = ours[1:], theirs[1:]
        chain = [u, *reversed(ours), *theirs, v]
        first, *middle, product = min(chain, chain[::-1], key=lambda each: [x.rank for x in each])
        for matrix in reversed(middle):
            product = node("@", matrix, product)
        return self.unknown(node("@", first, product))

    def form(self, left: Term, matrix: Term, right: Term) -> Term:
        """u'Mv, with M put beside whichever vector it cancels against."""
        inverse = node("inv", matrix)
        if not any(factors_of(item)[0] is inverse for item in self.parts(right)):
            left, right = right, left
        return self.dot(left, node("@", matrix, right))

    def least(self, matrix: Term) -> Term:
        """The least eigenvalue, out of which a multiple of the identity is taken."""
        rest = dict(self.parts(matrix))
        shift = rest.pop(IDENTITY, ZERO)
        return shift + self.unknown(node("eigmin", as_term(rest, MATRIX))) if rest else shift

    def trace(self, matrix: Term) -> Term:
        parts = self.parts(matrix).items()
        return collected(make("+", *[c * self._trace_of_an_item(item) for item, c in parts]))

    def _trace_of_an_item(self, item: Term) -> Term:
        if item is IDENTITY:
            return self.dim
        if item.op == "outer":
            return self.dot(*item.args)
        if item.op != "@":
            return self.unknown(node("trace", item))
        if _are_inverses(*item.args):
            return self.dim
        left, right = (self.parts(each).items() for each in item.args)
        return make("+", *[a * b * self._trace_of_two(m, n) for m, a in left for n, b in right])

    def _trace_of_two(self, first: Term, second: Term) -> Term:
        """The trace of a product is the same in either order."""
        for one, other in ((first, second), (second, first)):
            if one is IDENTITY:
                return self._trace_of_an_item(other)
            if one.op == "outer":
                return self.dot(one.right, node("@", other, one.left))
        if _are_inverses(first, second):
            return self.dim
        return self.unknown(
            node("trace", node("@", *sorted((first, second), key=lambda x: x.rank)))
        )

    def det(self, matrix: Term) -> Term:
        scale, item = self._with_its_number_apart(matrix)
        own = ONE if item is IDENTITY else self.unknown(node("det", item))
        return own if scale is ONE else make("power", scale, self.dim) * own

    def logdet(self, matrix: Term) -> Term:
        """Of a matrix that is known to be positive definite."""
        scale, item = self._with_its_number_apart(matrix)
        if item is IDENTITY:
            return self.dim * _log(scale)
        if self._has_determinants:
            return make("log", self.det(matrix))
        return self.unknown(node("logdet", self.canonical(matrix)))


def _are_inverses(first: Term, second: Term) -> bool:
    return first is node("inv", second) or second is node("inv", first)


def _log(scale: Term) -> Term:
    """Written so that logdet(V/c) and logdet(V) - d*log(c) have the same atoms."""
    return -make("log", scale.left) if scale.op == "1/" else collected(make("log", scale))


def _root(square: Term) -> Term:
    """A long square gets a name, so that the solver can first try without looking inside."""
    if square.op == "+":
        square = named(f"square {square.rank}", square)
    return make("power", square, number(Fraction(1, 2)))


def _numbers_in(term: Term) -> Iterator[Term]:
    """The outermost numbers in a vector or a matrix. A condition gives one that is 0."""
    if is_condition(term):
        yield make("if", term, 0, 0)
    elif is_a_number(term):
        yield term
    elif term.op not in MARKS or not is_a_number(term.left):
        if term.op == "inv":
            yield _number_and_matrix(term.left)[0] ** -1
        for part in term.args[:1] if term.op == "named" else term.args:
            yield from _numbers_in(part)
