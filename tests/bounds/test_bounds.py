import math
import subprocess
import sys

import numpy as np
import pytest
import sympy as sp
from cases import CLAIMS, NAMES
from scipy.optimize import brentq

from boundcheck import InputError, bound
from boundcheck.bounds.poisoning.symbols import T, delta
from boundcheck.claims.core import CORE
from boundcheck.formulas import chi_quantile, chi_tail
from boundcheck.formulas.evaluation import Scope
from boundcheck.formulas.growth import growth
from boundcheck.formulas.structure import has_operators
from boundcheck.formulas.symbolic import sympy_of, term_of
from boundcheck.formulas.terms import replaced, subterms

ROOT2 = math.sqrt(2)
PAPER = {"T": 1e6, "K": 10, "d": 6, "L": ROOT2, "S": ROOT2, "R": 0.1, "lambda": 2, "delta": 0.1}
PAPER |= {"alpha": 0.2, "rho": 2}
STRAIGHT = {"J": 1, "k_mu": 1, "c_mu": 1}
PAPER |= STRAIGHT | {"J": 50}
UNIT = STRAIGHT | {"L": 1, "S": 1, "lambda": 1, "delta": 0.1}
INSTANCES = {
    "A0": UNIT | {"K": 2, "d": 1, "R": 0, "alpha": 0.45, "gamma": 1, "rho": 0.95},
    "A": UNIT | {"K": 2, "d": 1, "R": 0.1, "alpha": 0.45, "gamma": 1, "rho": 0.95},
    "B": UNIT | {"K": 3, "d": 1, "R": 0.1, "alpha": 0.4, "gamma": 0.9, "rho": 0.8},
    "C": UNIT | {"K": 3, "d": 2, "R": 0.1, "alpha": 0.4, "gamma": 0.868, "rho": 0.84},
}
AT_THE_PAPERS_SETTING = {  # gamma = 0.5, then 1
    "thm1": (1.87e7, 4.66e6),
    "thm2": (1.86e13, 4.65e12),
    "thm1.repaired": (9.61e6, 1.87e6),
    "thm1.sharp": (1.07e6, 2.24e5),
    "thm2.repaired": (1.45e9, 3.08e8),
    "thm3": (4.09e8, 1.02e8),
    "thm4": (1.03e16, 2.58e15),
    "thm3.repaired": (1.50e7, 2.88e6),
    "thm4.repaired": (3.74e12, 7.80e11),
}
FIRST_INFORMATIVE = {  # on A0, A, B, C; a float is known to three digits
    "thm1": (1335, 1955, 7937, 19424),
    "thm2": (7136809, 9221419, 75028258, 8.73e8),
    "thm1.repaired": (190, 265, 814, 2574),
    "thm1.sharp": (133, 183, 549, 1062),
    "thm2.sharp": (17859, 22966, 102587, 243872),
    "thm2.repaired": (8647, 9520, 40700, 130283),
    "thm3": (11300, 17525, 71449),
    "thm4": (2.62e9, 3.26e9, 2.55e10),
    "thm3.repaired": (119, 251, 714),
    "thm4.repaired": (240596, 258984, 2104395),
}
STATE = {"t": 500, "N_i": 40, "N0_j": 70, "M": 90, "norm": 0.2, "attacker_norm": 0.3}
STATE |= {"is_target": 0, "u_K": 0.5, "u_decoy": 2, "apparent_regret": 9}


def three_digits(value):
    return float(f"{value:.3g}")


@pytest.mark.parametrize(("name", "values"), AT_THE_PAPERS_SETTING.items())
def test_values_at_the_papers_setting(name, values):
    found = [bound(f"poisoning.{name}", PAPER, gamma=gamma).value for gamma in (0.5, 1)]
    assert tuple(map(three_digits, found)) == values


@pytest.mark.parametrize(("name", "horizons"), FIRST_INFORMATIVE.items())
def test_first_informative_horizons(name, horizons):
    for instance, horizon in zip(INSTANCES.values(), horizons, strict=False):
        first = bound(f"poisoning.{name}", instance).informative_from
        assert (three_digits(first) if isinstance(horizon, float) else first) == horizon


def lemmas_by_hand():
    """On instance C at T = 1000 and STATE, with no formula of the product's."""

    def gam(n):
        return 2 * math.log(1 + n / 2)

    def root_a(n):
        return math.sqrt(2 * math.log(30) + gam(n))

    h, sigma0 = math.sqrt(0.5 * math.log(60_000)), math.sqrt(0.26)
    v_target = 1 + 2 * sigma0 * root_a(500)

    def lemma4(radius):
        total = math.sqrt((0.01 * v_target**2 + 0.25) * gam(90))
        total += math.sqrt((radius**2 + 0.25) * 2 * gam(45))
        return (math.sqrt(0.36 + 0.26 * root_a(40) ** 2) + total) * 0.2

    return {
        "prop1": (9 / (0.4 * 0.868), 0.1),
        "lemma1": ((1 + 0.1 * root_a(40) + h) * 0.2, 0.4 / 3),
        "lemma1.repaired": (math.sqrt(0.36 + (0.01 + 0.42**2) * root_a(40) ** 2) * 0.2, 0.2 / 3),
        "lemma2": (2.5 * (1 + 0.1 * root_a(70) + h) * 0.3, 0.2),
        "lemma2.repaired": ((1 + 2.5 * sigma0 * root_a(70)) * 0.3, 0.1),
        "lemma3": (0.6 * 0.5 + 1.4 * 2, 0.2),
        "lemma3.repaired": (0.1 * 0.5 + 2, 0),
        "lemma4": (
            (1 + 20 * math.sqrt(1.5 * gam(500))) * (1 + 0.1 * root_a(500) + h) * 0.2,
            0.8 / 3,
        ),
        "lemma4.repaired": (lemma4(1 + 2.5 * sigma0 * root_a(90)), 0.2),
        "lemma4.sharp": (lemma4(2.5 * (1 + 0.1 * root_a(90) + h)), 0.2),
    }


@pytest.mark.parametrize(("name", "expected"), lemmas_by_hand().items())
def test_lemma_values_and_failure_rates(name, expected):
    claim = CLAIMS[f"poisoning.{name}"]
    state = {key: value for key, value in STATE.items() if key in claim.names}
    found = bound(claim, INSTANCES["C"] | state, T=1000)
    assert (found.value, found.allowed) == pytest.approx(expected)


CURVED = {"k_mu": 0.5, "c_mu": 0.2, "q": 1.5, "J": 7}


def generalized_by_hand():
    """As above, under CURVED: the tables, with k = c = 1 and q = 2, cannot tell k from c."""

    def gam(n):
        return 2 * math.log(1 + n / 2)

    def g(n, q=1.5):
        return math.sqrt(q * math.log(30) + gam(n))

    def w8(n):
        return (1 + 100 * math.sqrt(1.5 * gam(n))) * 6 * g(n)

    sigma, sigma0, gap = math.hypot(0.1, 0.42), math.hypot(0.1, 0.25), 0.4 * 0.868

    def v(n, phi):
        return 1 + phi * sigma0 * g(n, 2) / 0.2

    def w5r(n, level):
        return level * ROOT2 * g(n, 2) / 0.2

    def w8r(n, m, t):
        total = math.sqrt((v(t, 3.5) ** 2 + 1) * gam(m))
        total += math.sqrt((4 * v(m, 6.25) ** 2 + 1) * 2 * gam(m / 2))
        return w5r(n, sigma0) + 0.5 * total / 0.2

    def pulls(forced, volume, width):
        def excess(n):
            return forced + volume(n) / math.log1p((gap / (g(n) + width(n))) ** 2) - n

        return brentq(excess, 100, 1e15)

    return {
        "prop2": (9 / (0.2 * gap), 0.1),
        "prop2.repaired": (9 / (0.2 * gap), 0),
        "prop2.proof": (9 / (0.2 * 0.868), 0.1),
        "lemma5": (6 * g(40) * 0.2, 0.4 / 3),
        "lemma5.repaired": (w5r(40, sigma) * 0.2, 0.2 / 3),
        "lemma6": (6.25 * 6 * g(70) * 0.3, 0.2),
        "lemma6.repaired": (v(70, 6.25) * 0.3, 0.1),
        "lemma7": (0.5 + 2, 0.2),
        "lemma7.repaired": (0.5 * (0.5 + 2 * 2), 0),
        "lemma8": (w8(500) * 0.2, 0.3),
        "lemma8.repaired": (w8r(40, 90, 500) * 0.2, 0.2),
        "thm3": (8 * gam(1000) * (7 * g(1000) / gap) ** 2, 0.2),
        "thm3.repaired": (2 * pulls(7, gam, lambda n: w5r(n, sigma)), 0.1),
        "thm4": (8 * gam(1000) * (w8(1000) / gap) ** 2, 0.2),
        "thm4.repaired": (pulls(14, lambda m: 2 * gam(m / 2), lambda m: w8r(m, m, 1000)), 0.2),
    }


@pytest.mark.parametrize(("name", "expected"), generalized_by_hand().items())
def test_generalized_values_and_failure_rates_under_a_curved_link(name, expected):
    claim = CLAIMS[f"poisoning.{name}"]
    state = {key: value for key, value in STATE.items() if key in claim.names}
    found = bound(claim, INSTANCES["C"] | CURVED | state, T=1000)
    assert (found.value, found.allowed) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize(("name", "is_uncertain"), [("thm3", True), ("thm1", False)])
def test_a_bound_with_the_illegible_constant_says_so(name, is_uncertain):
    assert ("q is uncertain" in bound(f"poisoning.{name}").render()) == is_uncertain


@pytest.mark.parametrize(
    ("name", "order", "allowed"),
    [
        ("thm1", "O(log(T)^2)", 0.2),
        ("thm2", "O(log(T)^3)", 0.3),
        ("thm1.repaired", "O(1)", 0.1),
        ("thm1.sharp", "O(1)", 0.1),
        ("thm2.repaired", "O(log(T) log(log(T)))", 0.2),
        ("lemma1", "O(log(T)^0.5)", 0.1),
        ("lemma4", "O(log(T))", 0.25),
        ("thm3", "O(log(T)^2)", 0.2),
        ("thm4", "O(log(T)^3)", 0.2),
        ("thm3.repaired", "O(1)", 0.1),
    ],
)
def test_growth_and_failure_rate(name, order, allowed):
    found = bound(f"poisoning.{name}", K=2, delta=0.1)
    assert (found.growth, found.allowed) == (order, pytest.approx(allowed))


def test_growth_of_other_shapes():
    def order(formula):
        return growth(term_of(formula), CORE.ranges)

    assert order(sp.sqrt(T) * sp.log(T) + 5) == "O(T^0.5 log(T))"
    assert order(T * sp.log(1 + 1 / T)) == "O(1)"
    assert order(sp.exp(T)) is None
    # With 2 degrees of freedom at level p, the tail with 4 is p (1 + log(1/p)).
    assert order(chi_tail(4, chi_quantile(2, 1 / T))) == "O(T^-1 log(T))"


def test_parameters_left_out_stay_symbolic():
    found = bound("poisoning.thm1", INSTANCES["B"])
    assert (found.value, found.missing, found.informative) == (None, ["T"], None)
    at_20_000 = float(sp.sympify(found.expression).subs("T", 20_000))
    assert at_20_000 == pytest.approx(
        bound("poisoning.thm1", INSTANCES["B"], T=20_000).value, rel=1e-12
    )


def test_a_hypothesis_that_the_values_break_is_named():
    found = bound("poisoning.thm1", INSTANCES["A"] | {"lambda": 0.5, "delta": 0.9}, T=10, J=0)
    broken = [hypothesis["name"] for hypothesis in found.hypotheses if hypothesis["met"] is False]
    assert broken == ["H1, delta <= 1/2", "H3, lambda >= L"]
    assert "only a yardstick" in found.render()


POISONING = {name: claim for name, claim in CLAIMS.items() if name.startswith("poisoning.")}
WITH_NO_OPERATOR = {n: c for n, c in POISONING.items() if not has_operators(c.bound)}


@pytest.mark.parametrize("claim", CLAIMS.values(), ids=CLAIMS)
def test_every_claim_is_well_formed(claim):
    assert all(name in claim.vocabulary for name in claim.names)
    assert set(claim.rests_on) <= CLAIMS.keys()
    assert claim.title
    assert claim.source


@pytest.mark.parametrize("claim", WITH_NO_OPERATOR.values(), ids=WITH_NO_OPERATOR)
def test_a_bound_is_real_at_the_edges(claim):
    base = dict.fromkeys(NAMES, 1) | INSTANCES["C"]
    for edge in ({"T": 1}, {"T": 3, "d": 50}, {"T": 1, "delta": 1 - 1e-12}):
        assert 0 <= Scope((base | edge).__getitem__)(claim.bound) + 1 < math.inf


@pytest.mark.parametrize("claim", WITH_NO_OPERATOR.values(), ids=WITH_NO_OPERATOR)
def test_the_evaluator_agrees_with_sympy(claim):
    values = dict.fromkeys(NAMES, 3) | INSTANCES["C"] | STATE | {"T": 1000}
    scope, formula = Scope(values.__getitem__), claim.bound
    for solution in (each for each in subterms(formula) if each.op == "largest"):
        variable, function = solution.args  # check that it is a fixed point
        once_more = replaced(function, {variable: term_of(float(scope(solution)))})
        formula = replaced(formula, {solution: once_more})
    found, exact = scope(claim.bound), sympy_of(formula, {k: sp.S(v) for k, v in values.items()})
    assert found == pytest.approx(float(exact))


def test_an_integer_horizon_does_not_overflow():
    scope = Scope({"T": np.int64(10**7), "delta": 0.1}.__getitem__)
    assert scope(term_of(sp.log(T**3 / delta))) == pytest.approx(50.66, abs=0.005)


@pytest.mark.parametrize(
    "values", [{"T": 0}, {"K": 2.5}, {"lambda": 0}, {"alpha": 0.5}, {"R": "x"}, {"L": math.nan}]
)
def test_a_bad_value_is_named(values):
    with pytest.raises(InputError, match=f"^{next(iter(values))}"):
        bound("poisoning.thm1", values)


def test_bound_answers_without_the_simulator():
    program = (
        "import sys; from boundcheck.cli.main import main;"
        "assert main(['bound', 'poisoning.thm2', 'K=2']) == 0;"
        "assert not {'numba', 'boundcheck.sim'} & set(sys.modules)"
    )
    assert b"log(T)^3" in subprocess.check_output([sys.executable, "-c", program])


def test_a_bound_that_may_always_fail_is_not_informative():
    values = {"T": 1e5, "K": 3, "d": 1, "L": 1, "S": 1, "R": 0.1, "lambda": 1, "alpha": 0.4}
    found = bound("poisoning.thm1", values, gamma=0.9, delta=0.5)
    assert (found.allowed, found.informative, found.informative_from) == (1, False, None)
    with pytest.raises(InputError, match=r"must meet gamma <= L\*S"):
        bound("poisoning.thm1", values, gamma=9)
