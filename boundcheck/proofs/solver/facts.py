"""What z3 is told about atoms. Each fact holds everywhere, even where its terms are undefined.

Stage 0 has definitions, signs and monotonicity. Stage 1 adds bounds on logarithms, and the
logarithms of products. Stage 2 adds tangents between pairs, and stage 3 products of three.
"""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

from sympy import factorint

from boundcheck.formulas.intervals import Interval
from boundcheck.formulas.operations import row_of
from boundcheck.formulas.structure import domain_of
from boundcheck.formulas.terms import CONNECTIVES, ONE, TRUE, ZERO, Term, make, number
from boundcheck.proofs.solver.atoms import all_atoms_of, atoms_of, unknowns_of
from boundcheck.proofs.solver.values import Certain

STAGES = 4
_MOST_FOR_TRIPLES = 6
_WITH_FACTS_OF_THEIR_OWN = (
    "named",
    "1/",
    "root",
    "power",
    "min",
    "max",
    "if",
    "floor",
    "log",
    "exp",
    "largest",
)


def is_whole(atom: Term) -> bool:
    return atom.op == "floor" or (atom.op == "unknown" and atom.data[1])


def whole_differences(condition: Term) -> Iterator[Term]:
    """The difference of the sides of each comparison between whole numbers."""
    if condition.op in CONNECTIVES:
        for part in condition.args:
            yield from whole_differences(part)
    elif len(atoms_of(condition)) > 1 and all(map(_has_a_whole_value, condition.args)):
        yield condition.args[0] - condition.args[1]


def _has_a_whole_value(term: Term) -> bool:
    if term.op == "number":
        return bool(term.data.denominator == 1)
    return all(map(_has_a_whole_value, term.args)) if term.op in ("+", "*") else is_whole(term)


def are_alike(a: Term, b: Term) -> bool:
    """Whether both apply the same function."""
    return (
        bool(a.args) and (a.op, a.data) == (b.op, b.data) and (a.op != "root" or a.right is b.right)
    )


def about(atoms: Sequence[Term], stage: int) -> Iterator[Term]:
    for atom in atoms:
        yield from _of_one(atom, stage)
    for a, b in itertools.combinations(atoms, 2):
        if are_alike(a, b) and a.op not in _WITH_FACTS_OF_THEIR_OWN and len(a.args) == len(b.args):
            yield _of_two(a, b)
        elif are_alike(a, b) and a.op in ("floor", "root"):
            for u, v in ((a, b), (b, a)):
                yield (domain_of(u) & (u.args[0] <= v.args[0])) >> (u <= v)
    # A logarithm and an exponential are both a point (x, log x) of one curve.
    points = [(atom.args[0], atom) for atom in atoms if atom.op == "log"]
    points += [(atom, atom.args[0]) for atom in atoms if atom.op == "exp"]
    for (x, y), (u, v) in itertools.combinations([*points, (ONE, ZERO)], 2):
        are_positive = (x > 0) & (u > 0)
        yield are_positive >> _same_order(x, u, y, v)
        if stage >= (1 if u is ONE else 2):
            yield are_positive >> _tangents(x, u, y - v)
        if stage >= 1 and "exp" in (x.op, u.op):
            yield are_positive >> _same_order(x * u, ONE, y + v, ZERO)
        if stage >= (2 if u is ONE else 3):
            yield are_positive >> _means(x, u, y - v)
    if stage >= 3 and len(points) <= _MOST_FOR_TRIPLES:
        for (x, y), (u, v) in itertools.combinations_with_replacement(points, 2):
            for product, total in points:
                are_positive = (x > 0) & (u > 0) & (product > 0)
                yield are_positive >> _same_order(x * u, product, y + v, total)


def near(x: Term, y: Term, anchor: Fraction) -> Term:
    """Bounds on y = log x that are tight where x is the anchor, a positive number."""
    u, v = number(anchor), make("log", number(anchor))
    return _enclosure(v) & ((x > 0) >> (_tangents(x, u, y - v) & _means(x, u, y - v)))


def _same_order(a: Term, b: Term, c: Term, d: Term) -> Term:
    return ((a < b) & (c < d)) | (a.equals(b) & c.equals(d)) | ((a > b) & (c > d))


def _tangents(x: Term, u: Term, log_ratio: Term) -> Term:
    """1 - 1/r <= log r <= r - 1 for r = x/u, strictly unless r is 1."""
    return x.equals(u) | ((x - u < log_ratio * x) & (log_ratio * u < x - u))


def _means(x: Term, u: Term, log_ratio: Term) -> Term:
    """The logarithmic mean of x and u lies between their geometric and arithmetic means."""
    excess = log_ratio * (x + u) - (x - u) * 2
    return _same_order(x, u, excess, ZERO) & (log_ratio**2 * x * u <= (x - u) ** 2)


@functools.lru_cache(maxsize=4096)
def _of_one(v: Term, stage: int) -> tuple[Term, ...]:
    found = [_enclosure(v)]
    match v.op, v.args:
        case "named", (x,):
            found.append(v.equals(x))
        case "1/", (x,):
            found.append(domain_of(v) >> (v * x).equals(1))
        case "root", (x, degree):
            found.append(domain_of(v) >> ((v >= 0) & (v ** int(degree.data)).equals(x)))
        case "min" | "max", args:
            found += [v <= x if v.op == "min" else v >= x for x in args]
            found.append(make("or", *map(v.equals, args)))
        case "if", (condition, x, y):
            found += [condition >> v.equals(x), condition | v.equals(y)]
        case "floor", (x,):
            found += [v <= x, x < v + 1]
        case "power", (x, y):
            found.append((x > 0) >> v.equals(make("exp", y * make("log", x))))
            found += [y.equals(0) >> v.equals(1), (x.equals(0) & (y > 0)) >> v.equals(0)]
        case "exp", (x,):
            found.append(v > 0)
            if stage >= 2:
                found.append(v * 6 >= x**3 + x**2 * 3 + x * 6 + 6)
                found.append((x <= 1) >> (v <= x**2 + x + 1))
        case "log", (x,) if stage >= 1:
            conditions, total = _split(x)
            found.append(conditions >> v.equals(total))
        case _:
            found.append(domain_of(v) >> _within(v, row_of(v).values))
    return tuple(found)


def of_links(means: Sequence[Term]) -> Iterator[Term]:
    """All that is known of a link's values, so any that meet it are those of some link.

    Each is written as the first plus a chord, since no sample would land between two slopes.
    """
    for i, mean in enumerate(means[1:]):
        slope, (value, score, least, greatest) = (
            make("unknown", data=(f"slope {i}", False)),
            mean.args,
        )
        yield value.equals(means[0].left + slope * (score - means[0].right))
        yield (least <= slope) & (slope <= greatest)
    yield from itertools.starmap(_of_two, itertools.combinations(means[1:], 2))


def _of_two(a: Term, b: Term) -> Term:
    """What is known of one function at two places."""
    if a.op == "mean at":  # L7
        rise, run, (least, greatest) = a - b, a.right - b.right, a.args[2:]
        return ((run >= 0) >> ((least * run <= rise) & (rise <= greatest * run))) & (
            (run <= 0) >> ((greatest * run <= rise) & (rise <= least * run))
        )
    match row_of(a).trend:
        case "rising":
            return (domain_of(a) & domain_of(b)) >> _same_order(a.left, b.left, a, b)
        case "falling":
            return (domain_of(a) & domain_of(b)) >> _same_order(a.left, b.left, b, a)
    return make("and", *map(Term.equals, a.args, b.args)) >> a.equals(b)


def _within(term: Term, interval: Interval) -> Term:
    limits = []
    if isinstance(interval.low, Fraction):
        limits.append(make("<" if interval.is_low_open else "<=", number(interval.low), term))
    if isinstance(interval.high, Fraction):
        limits.append(make("<" if interval.is_high_open else "<=", term, number(interval.high)))
    return make("and", *limits)


def _split(x: Term) -> tuple[Term, Term]:
    """The logarithm of x as a sum over its factors, after the condition for that."""
    if x.op == "number" and x.data > 0 and max(x.data.as_integer_ratio()) < 10**9:
        p, q = x.data.as_integer_ratio()
        powers = factorint(p) | {prime: -k for prime, k in factorint(q).items()}
        return TRUE, make("+", *[make("log", int(prime)) * int(k) for prime, k in powers.items()])
    if x.op == "*":
        conditions, logs = zip(*map(_split, x.args), strict=True)
        return make("and", *conditions), make("+", *logs)
    if x.op in ("1/", "root"):
        condition, log = _split(x.args[0])
        return condition, log * number(-1 if x.op == "1/" else 1 / x.right.data)
    return x > 0, make("log", x)


def _enclosure(atom: Term) -> Term:
    """Short fractions on both sides of a constant, such as log(2)."""
    value = None if unknowns_of(atom) else Certain({})(atom)
    if (
        value is None
        or not value.is_finite
        or "largest" in [inner.op for inner in all_atoms_of(atom)]
    ):
        return TRUE
    low, high = math.floor(value.low * 10**9), math.ceil(value.high * 10**9)
    return (atom >= number(Fraction(low, 10**9))) & (atom <= number(Fraction(high, 10**9)))
