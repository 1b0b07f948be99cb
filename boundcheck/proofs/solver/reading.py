"""Rewrites formulas for the solver, with a condition's two outcomes apart from its domain."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from boundcheck.formulas.printing import text
from boundcheck.formulas.structure import inputs_of, normal
from boundcheck.formulas.terms import (
    COMPARISONS,
    CONNECTIVES,
    FALSE,
    TRUE,
    UNDEFINED,
    Term,
    make,
    name,
)
from boundcheck.proofs.solver.atoms import defined

_HIGHEST_ROOT, _HIGHEST_POWER = 12, 100


class UnreadableError(Exception):
    """The formula holds something that the solver has no meaning for."""


@dataclass
class Reader:
    whole: Collection[Term]
    """The names that are whole numbers."""
    bound: Mapping[Term, Term] = field(default_factory=dict)
    """What the variables of the enclosing binders stand for."""
    arguments: list[Term] = field(default_factory=list)
    """Every term at which a named function was applied."""
    depth: int = 0
    means: dict[Term, Term] = field(default_factory=dict)
    """The atom for the link's value at each score. Its first part is an unknown."""
    _done: dict[Term, Term] = field(default_factory=dict)

    def outcomes(self, condition: Term) -> tuple[Term, Term]:
        """When a condition is true, and when it is false. Where it is undefined, it is neither."""
        condition = normal(condition)
        if condition.op in CONNECTIVES:
            parts = [self.outcomes(part) for part in condition.args]
            other = "or" if condition.op == "and" else "and"
            return make(condition.op, *[x for x, _ in parts]), make(other, *[x for _, x in parts])
        left, right = map(self.term, condition.args)
        relation = make(condition.op, left, right)
        if left is right:
            relation = TRUE if COMPARISONS[condition.op](0, 0) else FALSE
        is_defined = defined(left) & defined(right)
        return is_defined & relation, is_defined & ~relation

    def term(self, term: Term) -> Term:
        if term not in self._done:
            self._done[term] = self._rewritten(normal(term))
        return self._done[term]

    def _rewritten(self, term: Term) -> Term:
        if term in self.bound:
            return self.bound[term]
        match term.op:
            case "name":
                return make("unknown", data=(term.data, term in self.whole))
            case "named":
                value, *arguments = map(self.term, term.args)
                if not self.depth:  # deeper ones may hold the variable of a `largest`
                    self.arguments += arguments
                return make("named", value, data=term.data.label)
            case "largest":
                n = make("variable", data=("n", self.depth))
                return make(
                    "largest", n, self._with({term.args[0]: n}, deeper=1).term(term.args[1])
                )
            case "if":
                (true, false), (first, second) = (
                    self.outcomes(term.args[0]),
                    map(self.term, term.args[1:]),
                )
                otherwise = second if false is ~true else make("if", false, second, UNDEFINED)
                return make("if", true, first, otherwise)
            case "series" | "integral":
                return self._total(term)
        args = [self.term(each) for each in term.args]
        match term.op:
            case "power":
                return _power(*args)
            case "link":
                return self._mean(term, *args)
            case "abs":
                return make("max", args[0], -args[0])
            case "foreign":  # nothing is known of its domain
                is_defined = make("opaque", *args, data=(term.data, "domain")) > 0
                return make("if", is_defined, make("opaque", *args, data=term.data), UNDEFINED)
        return make(term.op, *args, data=term.data)

    def _mean(self, term: Term, score: Term, least: Term, greatest: Term) -> Term:
        if self.bound:
            raise UnreadableError("proofs know nothing of mu inside a sum over a variable")
        if score not in self.means:
            label = f"mu({text(term.left)})"
            while label in (each.left.data[0] for each in self.means.values()):
                label += "'"
            mean = make("unknown", data=(label, False))
            self.means[score] = make("mean at", mean, score, least, greatest)
        return self.means[score]

    def _with(self, more: Mapping[Term, Term], deeper: int = 0) -> "Reader":
        return Reader(self.whole, {**self.bound, **more}, self.arguments, self.depth + deeper)

    def _total(self, total: Term) -> Term:
        """A sum or an integral: opaque, and defined if its summand is, all over its range."""
        index, summand, *limits = total.args
        low, high = map(self.term, limits)
        # The summand's shape says which function this is, of the limits and of its inputs.
        keys = sorted(inputs_of(summand) - {index}, key=text)
        inputs = [name(key) if isinstance(key, str) else key for key in keys]
        blanks = {x: make("variable", data=("", -1 - i)) for i, x in enumerate([index, *inputs])}
        shape = _Shape(Reader((), blanks).term(summand))
        arguments = [low, high, *map(self.term, inputs)]
        # This stands for a point at which the summand is undefined, if there is one.
        worst = make("opaque", *arguments, data=(total.op, "point", shape))
        is_inside = (low <= worst) & (worst <= high)
        if total.op == "integral":
            is_inside |= (high <= worst) & (worst <= low)
        is_defined = is_inside >> defined(self._with({index: worst}).term(summand))
        return make("if", is_defined, make("opaque", *arguments, data=(total.op, shape)), UNDEFINED)


@dataclass(frozen=True)
class _Shape:
    """A term that serves as a label, and is printed alike in every process."""

    term: Term

    def __repr__(self) -> str:
        return str(self.term.rank)


def _power(base: Term, exponent: Term) -> Term:
    if exponent.op == "number":
        p, q = exponent.data.as_integer_ratio()
        if 0 < abs(p) <= _HIGHEST_POWER and q <= _HIGHEST_ROOT:
            return (base if q == 1 else make("root", base, q)) ** int(p)
    return make("power", base, exponent)
