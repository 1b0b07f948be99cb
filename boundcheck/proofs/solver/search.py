"""Seeks values that meet the premises and break the goal. Floats propose, and mpmath confirms."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import ROUND_DOWN, ROUND_UP, Context
from fractions import Fraction
from typing import Any

import numpy as np

from boundcheck.formulas import intervals
from boundcheck.formulas.terms import ZERO, Term, make, parts_of, replaced, subterms
from boundcheck.proofs.solver.atoms import conjuncts, defined, unknowns_of
from boundcheck.proofs.solver.backstop import seconds_left
from boundcheck.proofs.solver.facts import is_whole
from boundcheck.proofs.solver.values import Certain, Rough, roughly

Point = Mapping[Term, Fraction]

_DECADES = (2, 6, 14)  # values lie within so many powers of ten of 1; round ones are tried first
_POINTS, _KEPT, _GENERATIONS, _CONFIRMATIONS = 600, 60, 14, 8
_UNBOUNDED = Fraction(10**9)  # a ratio beyond it may not fit in a float
_MOST_GENERATIONS = 60
_PATIENCE, _GAIN = 6, 0.01  # the least gain in slack, in so many generations, that is progress
_NEARLY_ONE = 1 - 1e-15
_ROWS = 256  # in a table of random numbers
_ROUND = (1, 2, 0, 10, 0.5, 0.1, -1, 3, 4, 5, 100, 0.25, 0.01, -2, 1000, 0.001, 1e4, 1e6)


class Search:
    """Points are the columns of an array, which has a row for each free unknown."""

    def __init__(self, premises: Term, goal: Term, unknowns: Sequence[Term]) -> None:
        self._unknowns = unknowns
        self._solved: dict[Term, Term] = {}
        self._premises = self._without_equations(premises)
        self._broken = self._in_free(~goal)
        self._free = [x for x in unknowns if x not in self._solved]
        self._whole = np.array([is_whole(x) for x in self._free], bool)
        self._edges = [
            (row, edge)
            for each in map(_main_comparison, conjuncts(self._premises))
            for row, x in enumerate(self._free)
            if each.op in ("<=", "<") and x in unknowns_of(each)
            if (edge := _isolated(x, *map(_unsigned, each.args))) is not None
        ]
        self._random = np.random.default_rng(0)
        self._allowed = np.empty((len(self._free), 0))  # points that seem to meet the premises
        self._short_search: list[Any] = []  # its generations so far
        self._generations = 0

    @property
    def work(self) -> int:
        """How many terms it has evaluated, each on a whole generation."""
        return self._generations * len(list(subterms(self._premises, self._broken)))

    def witness(self, is_rounded: bool = True) -> Point | None:
        ranks = self._random.geometric(0.25, (len(self._free), 5 * _POINTS)) % len(_ROUND)
        roundest = np.array(_ROUND)[ranks[:, np.argsort(ranks.sum(axis=0), kind="stable")] - 1]
        roundest[self._whole] = np.round(roundest[self._whole])
        climbed = (self._climb(self._broken, decades) for decades in _DECADES)
        for points in itertools.chain([roundest], climbed):
            point = self.witness_among(self._likely(points, self._broken), is_rounded)
            if point is not None:
                return point
        return None

    def is_broken_at_once(self) -> bool:
        """Whether the first generation holds a witness. Nearly all false side questions do."""
        return self._is_broken_within(1)

    def is_easily_broken(self) -> bool:
        """Whether a short search finds a witness, which spares the solver a hopeless question."""
        if self._is_broken_within(_GENERATIONS * 2 // 3):
            return True
        hints = self._likely(self._short_search[-1], self._broken)
        return self.witness_among(hints, is_rounded=False) is not None

    def _is_broken_within(self, generations: int) -> bool:
        """Takes the short search on from where it stopped."""
        while len(self._short_search) < generations:
            last = self._short_search[-1] if self._short_search else None
            points, is_promising = self._generation(self._broken, _DECADES[0], last)
            self._short_search.append(points)
            if is_promising and self._is_witness(self._exact(points[:, 0])):
                return True
        return False

    def witness_among(self, hints: Iterable[Point], is_rounded: bool = True) -> Point | None:
        for hint in hints:
            point = {x: hint.get(x, Fraction(1)) for x in self._free}
            if self._is_witness(point):
                return self._rounded(point) if is_rounded else point
        return None

    def can_meet_premises(self) -> bool:
        points = map(self._exact, _spread(self._allowed))
        return any(self.at(point).holds(self._premises) for point in points)

    def is_plausible(self, condition: Term) -> bool:
        """Whether the condition held at nearly all the points seen that meet the premises."""
        slack = self._value(self._in_free(condition), self._allowed)
        return not np.any((slack < -1e-6) & (slack > -2))

    def has_a_sample(self, given: Sequence[Term], broken: Term) -> bool:
        """Whether some blind draw seems to meet these conditions, and clearly breaks that one."""
        with np.errstate(all="ignore"):
            slack = self._draws.value(broken)
            fits = (slack < -1e-6) & (slack > -2)
            for condition in given:
                fits = fits & (self._draws.value(condition) >= 0)
        return bool(np.any(fits))

    @functools.cached_property
    def _draws(self) -> Rough:
        free = dict(zip(self._free, self._first_points(_DECADES[0]), strict=True))
        return roughly(free | {x: roughly(free).value(value) for x, value in self._solved.items()})

    def factor(self, left: Term, right: Term) -> float | None:
        """The largest left/right seen, unless it keeps growing as the values range further."""
        left, right = self._in_free(left), self._in_free(right)
        ratios = []
        for decades in _DECADES:
            for point in self._likely(self._climb(right < left, decades), right < left):
                at = self.at(point)
                a, b = at(left), at(right)
                if a and b and b.is_below(a) and at.holds(self._premises):
                    ratios.append(min(a.low / b.high, _UNBOUNDED) if b.low > 0 else _UNBOUNDED)
                    break
        if not ratios or max(ratios) > min(10**6, 1.1 * max(ratios[:2])):
            return None
        return float(max(ratios))

    def at(self, point: Point) -> Certain:
        """The values at a point, with those of the unknowns that equations fix."""
        free = {x: intervals.point(value) for x, value in point.items()}
        return Certain(free | {x: Certain(free)(value) for x, value in self._solved.items()})

    def _likely(self, points: Any, aim: Term) -> Iterator[Point]:
        """Some points that seem to meet the premises and the aim, and some right beside them."""
        beside = np.repeat(points[:, :_KEPT], 20, axis=1)  # floats misjudge a premise's very edge
        beside[~self._whole] *= 1 + 1e-11 * self._random.normal(size=beside[~self._whole].shape)
        for each in (points, beside):
            yield from map(
                self._exact, _spread(each[:, self._value(self._premises & aim, each) >= 0])
            )

    def _in_free(self, term: Term) -> Term:
        return replaced(term, self._solved) if self._solved else term

    def _without_equations(self, premises: Term) -> Term:
        """Solves each equation for an unknown, since no sample would meet it by chance."""
        for equation in conjuncts(premises):
            if equation.op != "==":
                continue
            for x in sorted(
                unknowns_of(equation), key=lambda x: (is_whole(x), x not in equation.args)
            ):
                if (value := _isolated(x, *equation.args)) is None:
                    continue
                rest = [each for each in conjuncts(premises) if each is not equation]
                earlier = {y: replaced(old, {x: value}) for y, old in self._solved.items()}
                self._solved = earlier | {x: value}
                premises = replaced(make("and", *rest), {x: value}) & defined(value)
                if is_whole(x):
                    premises &= make("floor", value).equals(value)
                return self._without_equations(premises)
        return premises

    def _value(self, term: Term, points: Any) -> Any:
        with np.errstate(all="ignore"):
            values = roughly(dict(zip(self._free, points, strict=True))).value(term)
        return np.broadcast_to(values, points.shape[1:])

    def _climb(self, aim: Term, decades: int) -> Any:
        """The last generation. A climb that is short of its aim goes on while it moves."""
        points, slacks = None, []
        for count in range(1, _MOST_GENERATIONS):
            points, is_promising = self._generation(aim, decades, points)
            if count >= _GENERATIONS - _PATIENCE:
                # Half the log of the sides' ratio, so that a gain shows far from the aim too.
                slack = np.clip(self._value(aim, points[:, :1])[0], -_NEARLY_ONE, _NEARLY_ONE)
                slacks.append(np.arctanh(slack))
            if count >= _GENERATIONS and (
                is_promising or abs(slacks[-1] - slacks[-_PATIENCE]) < _GAIN
            ):
                break
        return points

    def _generation(self, aim: Term, decades: int, parents: Any) -> tuple[Any, bool]:
        """Evolves points to meet the premises, and then the aim with most slack.

        The new generation comes best first, with whether the best seems to meet both.
        """
        self._generations += 1
        if parents is None:
            seconds_left()
            points = self._first_points(decades)
        else:
            points = np.hstack([parents, self._offspring(parents, decades)])
        with np.errstate(all="ignore"):
            rough = roughly(dict(zip(self._free, points, strict=True)))
            zeros = np.zeros(points.shape[1])
            shortfall = sum(
                (np.minimum(rough.value(p), 0) for p in conjuncts(self._premises)), zeros
            )
            slack = zeros + rough.value(aim)
        self._allowed = np.hstack([self._allowed, points[:, shortfall == 0][:, -_KEPT:]])
        best = np.lexsort((-slack, -shortfall))[:_KEPT]
        return points[:, best], shortfall[best[0]] == 0 and slack[best[0]] >= 0

    def _drawn(self, table: Any) -> Any:
        """A row of the table for each unknown."""
        count = len(self._free)
        return table[self._random.choice(len(table), count, replace=count > len(table))]

    def _first_points(self, decades: int) -> Any:
        """Each unknown is drawn from values that meet the premises about it alone."""
        points = self._drawn(_fresh_values(decades))
        points[self._whole] = np.round(points[self._whole])
        alone = [each for each in conjuncts(self._premises) if len(unknowns_of(each)) == 1]
        for x, values in zip(self._free, points, strict=True):
            if own := [each for each in alone if unknowns_of(each)[0] is x]:
                with np.errstate(all="ignore"):
                    slack = roughly({x: values}).value(make("and", *own))
                fitting = values[np.broadcast_to(slack >= 0, values.shape)]
                if fitting.size:
                    values[:] = np.resize(fitting, values.size)
        return points

    def _offspring(self, parents: Any, decades: int) -> Any:
        random = self._random
        points = parents[:, random.integers(parents.shape[1], size=_POINTS)]
        points *= self._drawn(_mutations())
        if points.size:
            cells = random.integers(points.size, size=_POINTS * 3 // 10)
            points.flat[cells] = random.choice(_fresh_values(decades).ravel(), cells.size)
        points[self._whole] = np.round(points[self._whole])
        # A step is tightest where its premises are, so some points move to the edge of one.
        chosen = random.permutation(len(self._edges))[:6]
        size = 10.0 ** -(2 + decades * 2 // 3)
        nudges = 1 + size * random.integers(-1, 2, (len(chosen), _POINTS))
        rows = dict(zip(self._free, points, strict=True))  # views, which see each move
        for index, nudge in zip(chosen, nudges, strict=True):
            row, edge = self._edges[index]
            with np.errstate(all="ignore"):
                value = roughly(rows).value(edge) * nudge
            if self._whole[row]:
                value = np.floor(value + random.random(_POINTS))
            np.copyto(points[row], value, where=np.isfinite(value) & (random.random(_POINTS) < 0.3))
        return np.sign(points) * np.clip(abs(points), 10.0**-decades, 10.0 ** (2 * decades))

    def _exact(self, column: Any) -> Point:
        return {x: Fraction(str(value)) for x, value in zip(self._free, column, strict=True)}

    def _is_witness(self, point: Point) -> bool:
        if any(is_whole(x) and value.denominator != 1 for x, value in point.items()):
            return False
        at = self.at(point)
        return at.holds(self._premises & self._broken) and all(map(at, self._unknowns))

    def _rounded(self, point: Point) -> Point:
        """A witness in rounder numbers. Floats sift the candidates, as they are much faster."""
        for row, x in [*enumerate(self._free)] * 3:
            now = float(point[x])
            shorter = [
                float(Context(digits, rounding).create_decimal(now))
                for digits in range(1, 12)
                for rounding in (ROUND_DOWN, ROUND_UP)
            ]
            nearer = [float(f"{now * scale:.1g}") for scale in (1e-3, 0.1, 0.5, 2, 10, 1e3)]
            nearer = sorted((v for v in nearer if v), key=lambda v: abs(np.log(abs(v))))
            options = [*_ROUND, *nearer[:3], *shorter]
            points = np.array([[float(point[y])] * len(options) for y in self._free])
            if is_whole(x):
                options = [round(option) for option in options]
            points[row] = options
            slack = self._value(self._premises & self._broken, points)
            for option in np.array(options)[slack >= 0][:4]:
                changed = {**point, x: Fraction(str(option))}
                if changed == point or self._is_witness(changed):
                    point = changed
                    break
        return point


@functools.cache
def _fresh_values(decades: int) -> Any:
    """Rows of values, round or spread on a log scale. They are drawn once, as that is slow."""
    random, shape = np.random.default_rng(decades), (_ROWS, 4 * _POINTS)
    spread = 10 ** (random.uniform(-decades, decades, shape) * random.random(shape[1]) ** 0.5)
    spread *= random.choice([1, 1, 1, -1], shape)
    return np.where(random.random(shape) < 0.3, random.choice(_ROUND[:13], shape), spread)


@functools.cache
def _mutations() -> Any:
    """Rows of factors, half of them 1. Each column has its own scale."""
    random, shape = np.random.default_rng(0), (_ROWS, _POINTS)
    steps = random.normal(size=shape) * 10 ** random.uniform(-2.5, 0.7, _POINTS)
    return np.exp(steps * (random.random(shape) < 0.5))


def _spread(points: Any) -> Any:
    """A few of the points, from the first to the last, as rows."""
    return points.T[:: max(1, points.shape[1] // _CONFIRMATIONS)]


def _main_comparison(premise: Term) -> Term:
    """What a premise such as "this holds where that does" is about."""
    return max(parts_of(premise, "or") or [premise], key=lambda case: len(unknowns_of(case)))


def _unsigned(term: Term) -> Term:
    """The x of abs(x), which the solver reads as max(x, -x). Any other term is left as it is."""
    is_absolute = term.op == "max" and term.args[1:] == (term.args[0] * -1,)
    return term.args[0] if is_absolute else term


def _isolated(x: Term, left: Term, right: Term) -> Term | None:
    """A value of x at which left = right, wherever that value and both sides are defined."""
    if x in unknowns_of(right):
        left, right = right, left
    while left is not x:
        if _unsigned(left) is not left and right is ZERO:  # as in "no reward is changed"
            left = left.args[0]
            continue
        holders = [part for part in left.args if x in unknowns_of(part)]
        if len(holders) != 1 or x in unknowns_of(right):
            return None
        others = [part for part in left.args if part is not holders[0]]
        match left.op:
            case "+":
                right = right - make("+", *others, ZERO)
            case "*" if right is ZERO:
                if is_whole(x):  # a count such as T is seldom the factor that is 0
                    return None
            case "*":
                right = right * make("*", *others) ** -1
            case "1/" | "log" | "exp":
                right = make({"1/": "1/", "log": "exp", "exp": "log"}[left.op], right)
            case "root":
                right = make("if", right >= 0, right ** int(left.right.data), ZERO**-1)
            case op if op != "named":
                return None
        left = holders[0]
    return None if x in unknowns_of(right) else right
