"""No implication that follows has a counterexample, and every witness is one.

Formulas are drawn as text. The solver gets them through the parser, and the check evaluates the
same text with mpmath, so the two share nothing.
"""

import collections
import contextlib
import itertools
import random
import re
from fractions import Fraction

import mpmath
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from boundcheck.base.errors import InputError
from boundcheck.formulas import intervals
from boundcheck.formulas.parsing import Parser
from boundcheck.formulas.terms import name, node
from boundcheck.proofs.solver import facts
from boundcheck.proofs.solver import questions as solver
from boundcheck.proofs.solver.atoms import all_atoms_of
from boundcheck.proofs.solver.decision import _Question, decide
from boundcheck.proofs.solver.reading import Reader
from boundcheck.proofs.solver.search import Search
from boundcheck.proofs.solver.values import Certain

MP = mpmath.mp.clone()
MP.dps = 120
TIE = MP.mpf(10) ** -45
NAMES = ("x", "y", "n")
WHOLE = [name("n")]


def real(value):
    if isinstance(value, MP.mpc) or not MP.isfinite(value):
        raise ZeroDivisionError
    if abs(value) > 1e30 or 0 < abs(value) < 1e-30:  # beyond what a tie can be told from
        raise OverflowError
    return value


def snapped(value):
    return MP.nint(value) if abs(value - MP.nint(value)) < TIE else value


FUNCTIONS = {
    "log": lambda x: real(MP.log(snapped(x))),
    "sqrt": lambda x: real(MP.sqrt(snapped(x))),
    "exp": lambda x: real(MP.exp(real(x))),
    "floor": lambda x: MP.floor(snapped(x)),
    "ceil": lambda x: MP.ceil(snapped(x)),
    "number": MP.mpf,
}


def truth(comparison, point):
    """True, False, or None where a term is undefined."""
    left, relation, right = comparison
    sources = [re.sub(r"[\d.]+", r"number('\g<0>')", side) for side in (left, right)]
    try:
        a, b = (real(snapped(eval(source, FUNCTIONS | point))) for source in sources)
    except ZeroDivisionError:
        return None
    return eval(f"difference {relation} 0", {"difference": 0 if abs(a - b) < TIE else a - b})


def filled(template, *parts):
    return template.format(*[f"({part})" for part in parts])


UNARY = ["log({})", "log(1 + {})", "sqrt({})", "exp(-{})", "abs({})", "floor({})", "ceil({})"]
UNARY += ["{}**2", "1/{}"]
BINARY = ["{} + {}", "{} - {}", "{}*{}", "{}/{}", "min({}, {})", "max({}, {})"]
terms = st.recursive(
    st.sampled_from([*NAMES, *NAMES, "1", "2", "0.5", "2**n"]),
    lambda inner: (
        st.builds(filled, st.sampled_from(UNARY), inner)
        | st.builds(filled, st.sampled_from(BINARY), inner, inner)
    ),
    max_leaves=3,
)
relations = st.sampled_from(["<=", "<=", "<", ">=", "=="])
LAWS = [
    ("log(1 + {0})", "{0}"),
    ("{0}/(1 + {0})", "log(1 + {0})"),
    ("2*{0}/(2 + {0})", "log(1 + {0})"),
    ("log({0})", "log({1}) + {0}/{1} - 1"),
    ("log({0}*{1})", "log({0}) + log({1})"),
    ("1 + {0}", "exp({0})"),
    ("exp({0})", "1 + {0} + {0}**2"),
    ("exp({0})*exp({1})", "exp({0} + {1})"),
    ("sqrt({0} + {1})", "sqrt({0}) + sqrt({1})"),
    ("2*sqrt({0}*{1})", "{0} + {1}"),
    ("ceil({0})", "{0} + 1"),
    ("floor({0}) + floor({1})", "floor({0} + {1})"),
    ("min({0}, {1})", "({0} + {1})/2"),
    ("{0}/{0}", "1"),
    ("sqrt({0})**2", "{0}"),
]
RANGES = [(">", "0")] * 4 + [(">=", "0"), (">=", "1"), (">=", "1"), (">", "-1"), ("<", "0")]


@st.composite
def implications(draw):
    premises = [(name, *draw(st.sampled_from(RANGES))) for name in NAMES]
    a, b = draw(terms), draw(terms)
    kind = draw(st.sampled_from(["law", "law", "monotone", "any"]))
    if kind == "law":
        left, right = (filled(side, a, b) for side in draw(st.sampled_from(LAWS)))
    elif kind == "monotone":
        premises.append((a, draw(relations), b))
        template, other = draw(st.sampled_from(UNARY + BINARY)), draw(terms)
        left, right = filled(template, a, other), filled(template, b, other)
    else:
        premises.append((draw(terms), draw(relations), draw(terms)))
        left, right = a, b
    slip = draw(st.sampled_from(["{}", "{}", "{}", "0.999*{}", "{} - 0.000001", "{} + 0.01"]))
    return premises, (left, draw(st.sampled_from(["<=", "<=", "<=", "<"])), filled(slip, right))


def points():
    grid = list(itertools.product([0, 0.5, 1, 2, -1], [0, 0.5, 1, 3, -0.5], [0, 1, 2, -1]))
    draws = random.Random(0)

    def anywhere():
        return draws.choice([1, 1, 1, -1]) * 10 ** draws.uniform(-4, 3)

    grid += [(anywhere(), anywhere(), draws.randint(-3, 30)) for _ in range(200)]
    return [dict(zip(NAMES, map(MP.mpf, values), strict=True)) for values in grid]


def parsed(premises, goal):
    parser = Parser(NAMES)
    known = []
    try:
        for premise in premises:
            known += parser.comparisons(" ".join(premise))
            known.append(node("==", *[node("+", *known[-1].args)] * 2))
        (wanted,) = parser.comparisons(" ".join(goal))
    except InputError:
        reject()
    return known, wanted


def checked_statuses():
    counts, everywhere = collections.Counter(), points()

    @settings(max_examples=2 * settings().max_examples)
    @given(implications())
    def check(implication):
        premises, goal = implication
        decision = decide(*parsed(premises, goal), whole=WHOLE)
        counts[decision.status] += 1
        if decision.status == "gap":
            witness = {str(name): value for name, value in decision.witness.items()}
            assert witness["n"].denominator == 1
            point = {
                name: MP.mpf(value.numerator) / value.denominator for name, value in witness.items()
            }
            try:
                assert all(truth(premise, point) for premise in premises)
                assert not truth(goal, point)
            except OverflowError:
                counts["beyond the check"] += 1
        elif decision.status != "undecided":
            for point in everywhere:
                try:
                    if all(truth(premise, point) for premise in premises):
                        assert decision.status == "follows", point
                        assert truth(goal, point), point
                except OverflowError:
                    continue

    check()
    return counts


def test_no_status_is_wrong_and_most_steps_are_decided():
    counts = checked_statuses()
    assert counts["follows"] >= 0.15 * counts.total(), counts
    assert counts["gap"] >= 0.15 * counts.total(), counts
    assert counts["undecided"] + counts["beyond the check"] <= 0.1 * counts.total(), counts


def test_no_status_is_wrong_without_the_search(monkeypatch):
    """The search goes first, so it would hide nearly every false proof that the solver can make."""
    monkeypatch.setattr(Search, "witness", lambda self: None)
    monkeypatch.setattr(solver, "_MUCH", solver._LITTLE)  # or false steps would use up all the work
    monkeypatch.setattr(solver, "_IN_ALL", 4 * solver._LITTLE)
    counts = checked_statuses()
    assert counts["follows"] >= 0.15 * counts.total(), counts


def test_no_shortcut_shows_a_false_step():
    """Steps about runs try these before the full solver, and the first even before the search."""
    counts, everywhere = collections.Counter(), points()

    @given(implications(), st.sampled_from(["", "<", "<="]))
    def check(implication, sign):
        premises, goal = implication
        goal = ("0", sign, goal[0]) if sign else goal
        question = _Question(*parsed(premises, goal), WHOLE)
        is_shown = question.is_evident() or question.is_easily_shown()
        counts[is_shown] += 1
        for point in everywhere if is_shown else ():
            with contextlib.suppress(OverflowError):
                if all(truth(premise, point) for premise in premises):
                    assert truth(goal, point), point

    check()
    assert counts[True] >= 0.1 * counts.total(), counts


def test_no_fact_is_false():
    sources = ["log(x) + log(y) + log(12*x*sqrt(y)/5) + exp(x) + exp(y)"]
    sources += ["sqrt(x) + sqrt(y) + x**(1/3) + 1/x + x**y + floor(x) + floor(y) + ceil(x) + pi"]
    sources += ["min(x, y) + max(x, y, 1) + abs(x) + erf(x) + erf(y) + erfc(x) + erfc(y) + sin(x)"]
    reader = Reader(())
    x, y = map(reader.term, (name("x"), name("y")))
    stated = [facts.near(x, reader.term(node("log", name("x"))), Fraction(3))]
    for source in sources:
        atoms = all_atoms_of(reader.term(Parser(NAMES).expression(source)))
        stated += facts.about(atoms, facts.STAGES - 1)
    values = map(Fraction, ["-9", "-1", "-0.01", "0", "0.01", "0.99", "1", "1.01", "1.9", "40"])
    for a, b in itertools.product(values, repeat=2):
        at = Certain({x: intervals.point(a), y: intervals.point(b)})
        assert not [fact for fact in stated if at.holds(~fact)], (a, b)
