"""The formula that is judged is the one that was typed, and rounding decides no verdict."""

import gc
import math
import re
import weakref

import numpy as np
import pytest
import sympy as sp

from boundcheck import (
    Claim,
    InputError,
    Name,
    Paper,
    RunError,
    audit,
    bound,
    check_proof,
    check_scenario,
)
from boundcheck.catalogue.catalogue import Catalogue
from boundcheck.claims.audit.evidence import sample
from boundcheck.formulas import after, chi_tail, evaluate, named, run, sum_arms, sum_rounds
from boundcheck.measure.measuring import Measurer

TWO_ARMS = {"horizon": 500, "environment": {"kind": "k-armed", "means": [0.9, 0.4], "noise": 0.1}}
EVERY_ROUND = {"when": "every round"}


def judged(statement, horizon=500, runs=30, **keys):
    table = {"id": "mine", "statement": statement, "failure": 0} | keys
    source = TWO_ARMS | {"conjecture": [table], "horizon": horizon}
    return check_scenario(source, "mine", runs=runs, jobs=1)["mine"]


def proved(tmp_path, text):
    (tmp_path / "mine.toml").write_text(f'[[conjecture]]\nid = "mine"\n{text}', encoding="utf-8")
    return check_proof(tmp_path / "mine.toml")["mine"]


@pytest.mark.parametrize(
    ("statement", "assume"),
    [("N_i >= 1", "N_i >= 1"), ("regret <= 0.1*t", "t >= 100"), ("regret <= 9", "regret >= 1")],
)
def test_a_hypothesis_that_changes_is_refused_beside_every_round(statement, assume, tmp_path):
    with pytest.raises(InputError, match="`where`"):
        judged(statement, assume=[assume], **EVERY_ROUND)
    keys = f'assume = ["{assume}"]\nwhen = "every round"\nfailure = 0\nusing = []'
    with pytest.raises(InputError, match="`where`"):
        proved(tmp_path, f'statement = "{statement}"\n{keys}')


@pytest.mark.parametrize("assume", ["cost == 0", "sum_rounds(reward**2) <= 2*T", "N_i <= T"])
def test_a_total_that_never_falls_is_still_a_hypothesis(assume):
    assert judged("regret <= 20", assume=[assume], **EVERY_ROUND).verdict == "holds"


@pytest.mark.parametrize(
    ("statement", "keys"),
    [
        ("sum_rounds(round_regret) <= 1000*T", {}),
        ("max_arms(after(N_i)) <= 10*T", {}),
        ("regret**2 <= 1000*T**2", {}),
        ("regret <= 100*T", {"trivial": "1000*T"}),
        ("regret <= T/3", {"trivial": "T"}),
        ("sqrt(regret)*log(1 + N_i) <= T", {}),
        ("sum_rounds(at_pulled(mean)) <= 2*T", {}),
        ("tanh(reward) >= -1", EVERY_ROUND),
        ("1/(1 + regret) <= 1", {}),
        ("(cost if arm == 0 else -N_i) >= -T", {}),
    ],
)
def test_what_no_run_could_break_is_vacuous(statement, keys):
    assert judged(statement, **keys).verdict == "vacuous"


@pytest.mark.parametrize(
    "statement",
    ["sum_rounds(round_regret) <= 20", "regret**2 <= 400", "min_arms(after(N_i)) <= 40"],
)
def test_what_a_run_could_break_still_holds(statement):
    assert judged(statement).verdict == "holds"


@pytest.mark.parametrize(
    "statement",
    [
        "regret*1e-12 <= 0",
        "(regret/T)**4 <= 0",
        "exp(-100*regret) <= 0",
        "exp(-1000*regret) <= 0",
        "sum_rounds(1e-12*round_regret) <= 0",
    ],
)
def test_the_allowance_for_rounding_scales_with_the_terms(statement):
    assert judged(statement, runs=1).verdict == "refuted"


@pytest.mark.parametrize("factor", ["1", "1e12", "1e-12"])
def test_rounding_refutes_no_identity_in_any_unit(factor):
    statement = f"{factor}*(sum_rounds(reward/3 + 0.1) - sum_rounds(reward)/3 - t/10) == 0"
    assert judged(statement, runs=1, **EVERY_ROUND).violations == 0


def test_the_rounding_of_an_ill_conditioned_regression_refutes_nothing():
    contexts = [[7000.0, 6999.0], [6999.0, 7000.3], [7000.0, 7000.0]]
    source = {
        "horizon": 300,
        "environment": {"kind": "finite", "contexts": contexts, "theta": [[1e-4, 0], [0, 9e-5]]},
        "agent": {"lambda": 0.001},
        "conjecture": [
            {"id": name, "statement": f"estimate == {right}", "failure": 0} | EVERY_ROUND
            for name, right in (("same", "ridge_estimate"), ("other", "ridge_estimate + 2"))
        ],
    }
    check = check_scenario(source, ["same", "other"], runs=3, jobs=1)
    assert (check["same"].verdict, check["other"].verdict) == ("inconclusive", "refuted")


@pytest.mark.parametrize("horizon", [500, 1000, 100_000])
def test_a_ceiling_that_doubles_cannot_decide_is_decided_precisely(horizon):
    statement = "target_pulls + non_target_pulls + 2 <= T + ceil(1 + exp(-T))"
    result = judged(statement, horizon, runs=1)
    assert (result.violations, result.bound) == (0, horizon + 2)


def test_so_is_a_condition():
    assert judged("regret <= (100 if 1 + exp(-T) > 1 else 0)", 1000, runs=1).bound == 100


def test_a_conditional_stays_inside_its_sum():
    some = "(regret if sum_rounds(1 if arm == 1 else 0) >= 1 else 0) <= 0"
    all_of_them = "(T if sum_rounds(1 if arm == 0 else 0) >= T else 0) <= 1"
    assert (judged(some).verdict, judged(all_of_them).violations) == ("refuted", 0)


@pytest.mark.parametrize(
    ("count", "least"),
    [
        (sum_rounds(sp.Piecewise((1, sp.Eq(run.arm, 1)), (0, True))), 1),
        (named("pulls", sum_rounds(sp.Piecewise((1, sp.Eq(run.arm, 1)), (0, True)))), 1),
        (sum_arms(sp.Piecewise((1, run.mean > 0.5), (0, True))), 1),
        (sum_arms(after(sp.Piecewise((1, run.N_i >= 1), (0, True)))), 2),
    ],
)
def test_in_python_too(count, least):
    is_so = (count >= least) & (count < run.T) & sp.Ne(count, 2 * least)
    observed = sp.Piecewise((run.regret, is_so | sp.Eq(count, 1)), (0, True))
    claim = Claim(id="mine", observed=observed, bound=0, failure=0)
    assert check_scenario(TWO_ARMS, claim, runs=3, jobs=1)["mine"].violations == 3


def test_a_comment_ends_with_its_line(tmp_path):
    assert judged("regret <= 0.1 # start\n + T/10", runs=1).bound == 50.1
    step = 'variables = ["x"]\nstatement = """x <= x # but\n - 1"""'
    assert proved(tmp_path, step).status == "gap"


@pytest.mark.parametrize(
    "formula", ["min(T/10, 1,000)", "min(T/10, 2,500)", "1,000", "log(1,000)", "max(0,5, T)"]
)
def test_a_comma_in_a_number_is_refused(formula):
    with pytest.raises(InputError, match="the comma in"):
        judged(f"regret <= {formula}")


@pytest.mark.parametrize(
    ("statement", "value"),
    [
        ("regret\N{NO-BREAK SPACE}<=\N{NARROW NO-BREAK SPACE}10", 10),
        ("regret <= min(T/10,100)", 50),
        ("regret <= 1e-300*1e300*T", 500),
    ],
)
def test_a_formula_is_read_as_people_type_it(statement, value):
    assert judged(statement, runs=1).bound == value


def test_a_condition_inside_a_ceiling_gets_a_verdict():
    assert judged("ceil(regret if t > 1 and cost < 1 else 0) <= 100").verdict == "holds"


def test_a_printed_formula_is_the_one_that_was_typed(tmp_path):
    statement = "regret - regret/0.25 <= -3*regret"
    step = proved(tmp_path, f'statement = "{statement}"\nfailure = 0\nusing = []')
    assert (step.statement, step.status) == (statement, "follows")


def test_bound_puts_in_every_value_exactly():
    given = {"K": 3, "L": 1, "R": 0.1, "S": 1, "T": 1e6, "d": 1, "delta": 0.1, "gamma": 0.9}
    partly, whole = (bound("poisoning.thm1", given, lam=1, **more) for more in ({}, {"alpha": 0.4}))
    assert float(sp.sympify(partly.expression).subs("alpha", 0.4)) == pytest.approx(
        whole.value, 1e-13
    )
    assert float(partly.to_sympy().subs("alpha", sp.Rational(2, 5))) == pytest.approx(whole.value)
    assert not partly.to_sympy().atoms(sp.Float)
    greedy = bound("greedy.regret.closed", K=3, d=2, sigma=0.3, s=0.1, delta=0.1)
    assert greedy.missing == ["T"]
    assert not {"K", "d", "sigma", "s", "delta"} & set(re.findall(r"\w+", greedy.expression))


def test_growth_takes_a_names_range_from_its_paper_and_not_from_its_spelling():
    formula = sp.log(run.T) + sp.Max(0, run.alpha - 1) * run.T
    claim = Claim(id="c", observed=run.cost, bound=formula, failure=0, growth=sp.log(run.T))
    paper = Paper("own", "Us", [claim], names={"alpha": Name("", "2*L", kind="parameter")})
    assert bound("own.c", papers=paper).growth == "O(T)"
    assert not audit("own.c", papers=paper).ok
    assert bound(claim).growth == "O(log(T))"


def test_growth_takes_no_sign_on_trust():
    x, free = sp.Dummy("x"), {"c": Name("", kind="parameter")}
    for sign in (run.c, sp.Integral(x - 1, (x, 0, run.K))):
        formula = sp.Max(0, -sign) * run.T + 1
        claim = Claim(id="c", observed=run.cost, bound=formula, failure=0, observables=free)
        assert bound(claim).growth == "O(T)"


@pytest.mark.parametrize("typical", [(0, 5), (1, 2), (-3, 3)])
def test_the_audit_samples_a_names_whole_interval(typical):
    own = {"c": Name("", kind="parameter", typical=typical)}
    claim = Claim(id="c", observed=run.cost, bound=run.c, failure=0, observables=own)
    values = sample(Catalogue().load(claim)).lookup("c")
    assert typical[0] <= values.min() < values.max() <= typical[1]
    assert len(np.unique(values)) >= 10


def test_a_length_is_surely_above_a_negative_number():
    assert evaluate(chi_tail(2, -3), {}) == 1
    assert evaluate(chi_tail(2, 3), {}) == pytest.approx(math.exp(-4.5))


def test_a_bound_for_every_round_is_taken_in_the_last_unless_the_round_is_given():
    given = {"T": 300_000, "d": 2, "L": 1, "S": 1, "R": 0.1, "lambda": 1, "delta": 0.1}
    last, earlier = bound("oful.thm3", given).value, bound("oful.thm3", given, t=100).value
    assert last == bound(["oful.thm3"], given).rows[0].value > 50 * earlier


def test_a_finished_run_keeps_no_block(monkeypatch):
    alive, move_to = weakref.WeakSet(), Measurer.move_to

    def watching(self, block):
        alive.add(self)
        move_to(self, block)

    monkeypatch.setattr(Measurer, "move_to", watching)
    gc.disable()
    try:
        judged("ridge_norm <= 1", runs=20, **EVERY_ROUND)
        assert not any(each.block for each in alive)
    finally:
        gc.enable()


def test_terms_that_cancel_as_typed_cancel_on_runs():
    assert check_scenario("cwoful-one-dimension", runs=5, jobs=1).results[0].applicable_runs == 5
    claim = {"id": "a", "failure": 0, "when": "every round"}
    claim["statement"] = "(1 if shown_reward - reward + mean - score != 0 else 0) <= 0"
    source = TWO_ARMS | {"runs": 1, "conjecture": [claim], "claims": ["a"]}
    assert check_scenario(source, jobs=1)["a"].violations == 0


def test_a_comparison_inside_a_bound_does_not_turn_it_around(tmp_path):
    claim = '[[conjecture]]\nid = "b"\nstatement = "cost <= (1 if K >= 2 else 2)"\nfailure = 0\n'
    (tmp_path / "a.toml").write_text(claim)
    assert "1, below the trivial T" in bound("b", K=3, T=100, papers=tmp_path / "a.toml").render()


@pytest.mark.parametrize(
    ("statement", "is_true"),
    [
        ("regret <= log(exp(-2*T)) + 3*T", True),
        ("regret + T <= exp(2*T)**(1/T)", False),
    ],
)
def test_a_value_beyond_the_range_of_doubles_decides_no_verdict(statement, is_true):
    assert (judged(statement, runs=1).violations == 0) == is_true


def test_an_overflow_that_high_precision_cannot_mend_gives_no_verdict():
    with pytest.raises(RunError, match="not a number"):
        judged("log(sum_arms(exp(2*after(N_i)))) <= 2*T + 1", runs=1)


@pytest.mark.parametrize(
    ("means", "statement"),
    [
        ([0.57, 0.56], "sum_rounds(1 if round_regret >= 0.01 else 0) == target_pulls"),
        ([0.9001, 0.9], "floor(regret/0.0001) >= target_pulls"),
        ([0.9, 0.4], "round_regret <= ceil(1 + round_regret*exp(-T)) - 1"),
    ],
)
def test_a_condition_and_a_floor_allow_for_the_rounding_of_what_is_measured(means, statement):
    claim = {"id": "a", "statement": statement, "failure": 0} | EVERY_ROUND
    source = {"horizon": 1000, "environment": {"kind": "k-armed", "means": means}, "runs": 2}
    result = check_scenario(source | {"conjecture": [claim], "claims": ["a"]}, jobs=1)["a"]
    assert result.violations == 0


@pytest.mark.parametrize(
    "statement", ["regret - regret <= 1", "0*regret <= 1", "2**cost <= 3**T", "cost**(1/K) <= T"]
)
def test_a_constant_or_a_power_has_a_trivial_bound(statement):
    assert judged(statement).verdict == "vacuous"
