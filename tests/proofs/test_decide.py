"""The decision for one implication: the papers' own steps, and each way to be wrongly accepted."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import sympy as sp
from sympy import log, sqrt

from boundcheck.bounds.poisoning.notation import W1, E, Gamma, count, h, omega, sigma
from boundcheck.bounds.poisoning.symbols import K, L, R, S, T, alpha, d, delta, gamma, lam, rho
from boundcheck.formulas import chi_quantile, evaluate
from boundcheck.formulas.parsing import Parser
from boundcheck.formulas.structure import unfolded
from boundcheck.formulas.symbolic import define, largest, term_of
from boundcheck.proofs.solver import decision as deciding
from boundcheck.proofs.solver.atoms import conjuncts
from boundcheck.proofs.solver.reading import Reader
from boundcheck.proofs.solver.signs import Signs

N, x, y, m = sp.symbols("N x y m")
WHOLE = (N, T, K, d)
MODEL = [K >= 2, d >= 1, T >= 1, L > 0, S > 0, R >= 0, lam > 0, rho >= 0, gamma > 0]
MODEL += [delta > 0, 2 * delta <= 1, alpha > 0, 2 * alpha < 1, N >= 0]
COUNTED = N * (alpha * gamma) ** 2 <= (2 * omega(N) + h) ** 2 * 2 * Gamma(N)
PER_ARM = 2 * Gamma(T) * (2 * omega(T) + h) ** 2 / (alpha * gamma) ** 2


def decide(premises, goal, whole=()):
    return deciding.decide([*map(term_of, premises)], term_of(goal), whole=[*map(term_of, whole)])


def written_out(formula):
    return unfolded(term_of(formula))


def read(assume, statement):
    parser = Parser({"x", "y", "a", "b", "n"})
    parser.define("ratio", "x/x")
    premises = parser.comparisons(assume) if assume else []
    (goal,) = parser.comparisons(statement)
    return decide(premises, goal, whole=[sp.Symbol("n")])


@pytest.mark.parametrize("written", [term_of, written_out], ids=["named", "written out"])
def test_the_count_of_theorem_1_follows(written):
    premises = [*MODEL, N <= T, written(COUNTED)]
    assert decide(premises, written(PER_ARM >= N), whole=WHOLE).status == "follows"


def test_an_opaque_premise_does_not_hinder_the_count_of_theorem_1():
    premises = [*MODEL, N <= T, COUNTED, x <= chi_quantile(d, delta)]
    assert decide(premises, N <= PER_ARM, whole=WHOLE).status == "follows"


def test_the_count_of_theorem_1_halved_is_off_by_two():
    premises = [*MODEL, N <= T, COUNTED]
    decision = decide(premises, N <= PER_ARM / 2, whole=WHOLE)
    assert decision.status == "gap"
    assert all(evaluate(each, decision.witness) for each in premises)
    bound = evaluate(PER_ARM, decision.witness) / 2
    assert decision.sides == pytest.approx((float(decision.witness["N"]), bound))
    assert decision.factor == pytest.approx(2, rel=0.02)


def test_the_count_of_theorem_1_needs_the_horizon():
    assert decide([*MODEL, COUNTED], N <= PER_ARM, whole=WHOLE).status == "gap"


def width(n):
    return omega(n) + W1(n, sigma)


def sharp(n):
    return Gamma(n) + (omega(n) * sqrt(Gamma(n)) + sqrt(E(n, sigma))) ** 2 / (alpha * gamma) ** 2


REPAIRED = largest(lambda n: count(Gamma(n), width(n)))
POTENTIAL = N * log(1 + (alpha * gamma / width(N)) ** 2) <= Gamma(N)


@pytest.mark.parametrize(
    ("premises", "goal", "status"),
    [
        ([POTENTIAL], N <= REPAIRED, "follows"),
        ([POTENTIAL, x <= (K - 1) * N], x <= (K - 1) * REPAIRED, "follows"),
        ([sharp(N) >= N], largest(sharp) >= N, "follows"),
        ([x >= 0, x / K <= sharp(x / K)], x <= K * largest(sharp), "follows"),
        ([POTENTIAL], N <= REPAIRED / 2, "gap"),
        ([N <= T, count(Gamma(T), width(T)) >= N], N <= REPAIRED, "gap"),
    ],
)
def test_the_largest_solution_bounds_every_solution(premises, goal, status):
    assert decide([*MODEL, *premises], goal, whole=WHOLE).status == status


def test_a_largest_solution_is_not_assumed_to_exist():
    none = largest(lambda n: n - 1)
    assert decide([], none < none + 1).status == "undecided"
    assert "finite" in decide([x <= sqrt(x), x > 0], x <= largest(sqrt)).reason


@pytest.mark.parametrize(
    ("assume", "statement", "status"),
    [
        ("x > 0 and a > 0 and x <= a*log(x) + b", "x <= 2*a*log(2*a) - 2*a + 2*b", "follows"),
        ("x >= 1 and x <= 3*log(x) + 2", "x <= 8.5", "follows"),
        ("x >= 1 and x <= 3*log(x) + 2", "x <= 8.3", "gap"),
        ("0 <= x <= 2.5", "x <= 2*log(1 + x)", "follows"),
        ("0 <= x <= 2.52", "x <= 2*log(1 + x)", "gap"),
        ("x > 0", "log(1 + x/1e20) > 0", "follows"),
        ("x > 0 and y > 0", "log(x*y**2) == log(x) + 2*log(y)", "follows"),
        ("x*y > 0", "log(x*y) == log(x) + log(y)", "gap"),
        ("", "x/x == 1", "gap"),
        ("", "ratio == 1", "gap"),
        ("x != 0", "ratio == 1", "follows"),
        ("", "sqrt(x)**2 == x", "gap"),
        ("", "(x**(1/3))**3 == x", "gap"),
        ("x >= 0", "(x**(1/3))**3 == x", "follows"),
        ("", "exp(log(x)) == x", "gap"),
        ("x > 0", "log(x, x) == 1", "gap"),
        ("", "0*log(x) <= 1", "gap"),
        ("", "x**y - x**y == 0", "gap"),
        ("y <= 1/x", "x != 0", "undecided"),
        ("y <= sqrt(x)", "x >= 0", "undecided"),
        ("n > 1/2", "n >= 1", "follows"),
        ("x > 1/2", "x >= 1", "gap"),
        ("2*n == 1", "x <= 0", "contradictory"),
        ("x > 1 and log(x) < 0", "x <= x", "contradictory"),
        ("x > 1 and x < 0", "x > 0", "contradictory"),
        ("3*x == 1 and x + y == 1", "y < 2/3", "gap"),
        ("x*x == 4", "x == 2", "gap"),
        ("x > 0", "x*(1 + 1e-50) <= x", "gap"),
        ("", "0.1*x + 0.2*x == 0.3*x", "follows"),
        ("", "pi < 3.1416", "follows"),
        ("", "pi < 3.1415", "gap"),
        ("x == y", "erf(x) == erf(y)", "follows"),
        ("x < y", "erf(x) == erf(y)", "gap"),
    ],
)
def test_a_small_step_gets_its_status(assume, statement, status):
    assert read(assume, statement).status == status


def test_a_gap_has_round_numbers_and_says_why():
    decision = read("x >= 0 and y >= 0", "(x + y)**2 <= x**2 + y**2")
    assert (decision.witness, decision.sides) == ({"x": 1, "y": 1}, (4, 2))
    assert decision.factor == pytest.approx(2)
    assert read("x >= 1", "x <= 1 + log(x)").factor is None
    assert read("x >= 0", "1/x >= 0").reason == "the step is undefined: it divides by zero"
    assert read("", "x/x >= 0").reason == "the step is undefined: it divides by zero"


def test_a_definition_does_not_hide_a_division():
    assert decide([], define("share", lambda n: n / T)(T) <= 1).witness == {"T": 0}


def test_a_case_need_be_defined_only_where_it_applies():
    assert decide([], sp.Piecewise((1 / x, x > 0), (0, True)) >= 0).status == "follows"
    assert decide([], sp.Piecewise((1 / x, x >= 0), (0, True)) >= 0).status == "gap"
    assert decide([sp.Implies(x > 0, y <= log(x)), (x > 1) | (x >= 1)], y < x).status == "follows"


def test_opaque_terms_are_equal_at_equal_arguments_and_give_no_witness():
    def total(start, end):
        return sp.Sum(1 / m, (m, start, end))

    assert decide([sp.Eq(N, T), x <= total(1, N)], x <= total(1, T)).status == "follows"
    assert decide([x <= total(1, N)], x <= total(1, T)).status == "undecided"
    assert decide([x <= total(0, T), T >= 1], x <= total(0, T)).status == "undecided"
    quantile = chi_quantile(d, delta)
    assert decide([*MODEL, x <= quantile], x < quantile + 1).status == "follows"
    assert decide([x <= quantile], x < quantile + 1).status != "follows"


@pytest.mark.slow
def test_decisions_do_not_depend_on_the_hash_seed():
    script = "import test_textbook as t; print([t.decided(step) for step in t.STEPS[::4]])"
    here = Path(__file__).parent
    path = os.pathsep.join([str(here), str(here.parent.parent)])
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", script],
            env=os.environ | {"PYTHONHASHSEED": seed, "PYTHONPATH": path},
        )
        for seed in "12"
    )
    assert first == second
    assert b"'gap'" in first


def signs_given(*premises):
    reader = Reader(())
    signs = Signs([reader.outcomes(term_of(each))[0] for each in premises])
    return lambda guess: all(map(signs.show, conjuncts(reader.outcomes(term_of(guess))[0])))


@pytest.mark.parametrize(
    ("term", "is_positive"),
    [(x * y, True), (x + y, True), (sp.log(1 + x), True), (x - y, False), (sp.log(x), False)],
)
def test_a_sign_is_taken_from_the_parts_only_where_they_settle_it(term, is_positive):
    assert signs_given(x > 0, x <= y)(term > 0) == is_positive


def test_a_sign_passes_up_a_chain_of_premises_and_never_down():
    a, b, c, below = sp.symbols("a b c below")
    shows = signs_given(b < c, sp.Eq(b, a), x <= a, x >= 0, below <= x)
    assert list(map(shows, (c > 0, b >= 0, b > 0, below >= 0))) == [True, True, False, False]
