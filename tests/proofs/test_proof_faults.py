"""Wrong answers that `proof` once gave, each with the right one."""

import os
import signal
import threading

import pytest
import sympy as sp
import tomli_w
from cases import ROOT, scenario

from boundcheck import Agent, Claim, Name, Paper, RunError, check_proof, check_scenario
from boundcheck.formulas import run, sum_rounds
from boundcheck.proofs.solver import questions as solver


@pytest.fixture
def prove(tmp_path):
    """The proof of the last claim, `goal`, which cites the others unless it says what it uses."""

    def proof(*claims, **tables):
        *lemmas, goal = [{"statement": c} if isinstance(c, str) else c for c in claims]
        lemmas = [{"id": f"lemma{i}", **each} for i, each in enumerate(lemmas)]
        goal = {"id": "goal", "using": [each["id"] for each in lemmas], **goal}
        written = [each if "kind" in each else {"failure": 0} | each for each in (*lemmas, goal)]
        (tmp_path / "proof.toml").write_text(tomli_w.dumps({**tables, "conjecture": written}))
        return check_proof(tmp_path / "proof.toml")

    return proof


def claim(statement, *assume, **keys):
    return {"statement": statement, "assume": list(assume), **keys}


def mean(statement):
    return claim(statement, kind="expectation")


def rate(statement, **keys):
    return claim(statement, kind="rate", constants=["c"], **keys)


@pytest.mark.parametrize("negative", ["-delta", "delta*log(1/T)", "delta - 1"])
def test_a_negative_failure_rate_cancels_no_other(prove, negative):
    lemmas = claim("regret <= cost", failure="delta"), claim("cost <= 1", failure=negative)
    proof = prove(*lemmas, "regret <= 1")
    assert [step.status for step in proof.steps] == ["tested", "gap", "gap"]


@pytest.mark.parametrize(
    "goal",
    [
        claim("sum_arms(mean) <= K - 1", "is_target == 0", "mean <= 1"),
        claim("sum_arms(after(N_i)) >= K*T", "is_pulled == 1"),
        claim("cost <= 0", "is_played == 1"),
        claim("regret <= 0", "is_target == 1"),
        claim("non_target_pulls <= 0", "at_target(mean) - mean >= 0.5"),
    ],
    ids=lambda goal: goal["assume"][0],
)
def test_a_hypothesis_that_some_arm_must_break_is_contradictory(prove, goal):
    row = prove(goal)["goal"]
    assert (row.status, "`where`" in row.reasons[0]) == ("contradictory", True)


@pytest.mark.parametrize(
    ("statement", "status"),
    [("sqrt(a) + sqrt(b) <= sqrt(a + b)", "gap"), ("sqrt(a + b) <= sqrt(a) + sqrt(b)", "trusted")],
)
def test_algebra_that_is_left_to_runs_is_searched_and_never_called_tested(prove, statement, status):
    lemma = claim(statement, "a >= 0", "b >= 0", variables=["a", "b"], by="runs")
    using = [{"claim": "lemma0", "with": {"a": "cost", "b": "regret"}}]
    proof = prove(lemma, claim("cost <= T", using=using))
    assert (proof["lemma0"].status, proof.ok) == (status, status == "trusted")


def test_a_gap_is_found_though_the_horizon_is_assumed_long(cli, prove):
    status, out, _ = cli("proof", "--paper", ROOT / "examples/note.toml", "--assume", "T >= 5")
    assert (status, "GAP" in out) == (1, True)
    row = prove(claim("K*log(T) <= log(T)", "T >= 5", "mean <= 1"))["goal"]
    assert (row.status, row.witness["T"] >= 5) == ("gap", True)
    assert prove("non_target_pulls <= 100 + sum_rounds(mean**2)")["goal"].status == "gap"


@pytest.mark.parametrize("round", ["t", "sum_rounds(1)"])
def test_a_long_witness_meets_a_premise_in_each_of_its_rounds(prove, round):
    # In the last round alone the premise allows a reward of 1, and the sum would be T.
    lemma = claim(f"reward <= {round}**2/T**2", when="every round")
    assert prove(lemma, claim("sum_rounds(reward) <= T/2", "T >= 5"))["goal"].status != "gap"


def test_an_undecided_step_fails(prove):
    proof = prove("sum_rounds(1/t) <= 100")  # it is false only beyond round 10^43
    assert (proof["goal"].status, proof.ok) == ("undecided", False)


def test_only_its_own_paper_can_expect_a_step_to_stay_undecided():
    c = sp.Symbol("c")
    keys = {"kind": "rate", "constants": ["c"], "using": []}
    slow = Claim(id="slow", observed=run.K * run.cost, bound=c * run.T, **keys)
    listed = Paper("own", "Us", [slow], expected_undecided={("slow", "bound"): "it is a rate"})
    assert not check_proof(papers=Paper("own", "Us", [slow])).ok
    proof = check_proof(papers=listed)
    assert (proof.ok, proof["own.slow"].expected) == (True, "it is a rate")


@pytest.mark.parametrize(
    "goal",
    [
        rate("cost <= c*log(T)", steps=[{"bound": "T"}]),
        rate("cost <= c*log(T)", steps=[{"bound": "c*T"}]),
        rate("T <= c*sqrt(T)"),
    ],
)
def test_a_rate_that_no_constant_makes_true_fails(prove, goal):
    proof = prove(goal)
    assert (proof["goal"].status, proof.ok) == ("gap", False)


def test_the_steps_of_a_rate_are_checked_up_to_its_constant(prove):
    proof = prove(rate("cost <= c*T", steps=[{"bound": "T"}, {"bound": "T/2"}]))
    assert [step.status for step in proof.steps] == ["follows", "gap", "follows"]


def test_written_steps_are_checked_though_the_claim_is_left_to_runs(prove):
    lemma = claim("after(N_i) <= log(T)", where="is_target == 0")
    steps = [{"bound": "(K - 1)*log(T)", "using": ["lemma0"]}]
    goal = claim("non_target_pulls <= log(T)", steps=steps, using=[])
    proof = prove(lemma, goal, shared={"by": "runs"})
    assert [step.status for step in proof.steps] == ["tested", "follows", "gap"]


@pytest.mark.parametrize("statement", ["x <= x**p", "x**p <= x", "p**(1/x) <= p"])
def test_a_power_too_large_for_a_float_still_has_its_gap(prove, statement):
    row = prove(claim(statement, "x > 0", "p >= 1", variables=["x", "p"]))["goal"]
    assert row.status == "gap"


@pytest.mark.parametrize(
    "goal",
    [
        claim("sum_rounds(round_regret) <= largest_gap*T"),
        claim("played_regret <= largest_gap*T"),
        claim("play_probability == is_pulled", attacks=["none"]),
        claim("after(log_det) == log_det", "shared_theta == 0", where="is_pulled == 0"),
        claim("at_pulled(after(log_det) - log_det) <= at_pulled(ridge_norm)**2"),
        claim("cost <= 0", "attacked == 0"),
        claim("sum_arms(after(N_i)) >= T", "T >= 5"),
        claim("is_pulled - is_played <= cost"),
        claim("shown_reward - reward <= reward_change"),
        claim("mean <= largest_theta*largest_context", "has_link == 0"),
        claim("ridge_norm <= largest_context/sqrt(lambda)", attacks=["none"]),
        claim("sample_mean <= 0", "warm_samples == 0", where="N_i == 0"),
        claim("max_rounds(context_change) <= context_change"),
    ],
    ids=lambda goal: goal["statement"],
)
def test_a_witness_meets_the_definitions_of_its_names(prove, goal):
    assert prove(goal)["goal"].status in ("follows", "undecided")


@pytest.mark.parametrize(
    "goal",
    [
        claim("sum_rounds(round_regret) <= largest_gap*T/2"),
        claim("play_probability == is_pulled"),
        claim("after(log_det) == log_det", where="is_pulled == 0"),
        claim("sum_rounds(at_pulled(ridge_norm)**2) <= max_arms(after(log_det))"),
        claim("ridge_norm <= largest_context/lambda", attacks=["none"]),
    ],
    ids=lambda goal: goal["statement"],
)
def test_those_definitions_hide_no_gap(prove, goal):
    assert prove(goal)["goal"].status == "gap"


def test_a_conditional_gives_a_lemma_its_hypothesis(prove):
    lemma = claim("1/x <= 2/(x + 1)", "x >= 1", variables=["x"])
    using = [{"claim": "lemma0", "with": {"x": "N_i"}}]
    proof = prove(lemma, claim("(1/N_i if N_i >= 1 else 0) <= 2/(N_i + 1)", using=using))
    assert proof["goal"].status == "follows"
    unguarded = prove(lemma, claim("1/N_i <= 2/(N_i + 1)", using=using))["goal"]
    assert (unguarded.status, "lemma0 needs x >= 1" in unguarded.reasons[1]) == ("gap", True)


@pytest.mark.parametrize(
    ("least", "bound", "status"),
    [("0.4", "1.2", "follows"), ("0.4", "1", "undecided"), ("0.7", "1.2", "contradictory")],
)
def test_a_mean_of_whole_numbers_need_not_be_whole(prove, least, bound, status):
    means = mean("non_target_pulls <= 0.6"), mean(f"non_target_pulls >= {least}")
    assert prove(*means, mean(f"2*non_target_pulls <= {bound}"))["goal"].status == status


def test_what_a_paper_says_of_its_names_and_events_is_listed_as_trusted():
    small = Name("a measure", lambda rounds: 5, range="small <= 1")
    tiny = run.delta / 100
    lemma = Claim(id="lemma", observed=run.cost, bound=1, failure=run.delta, spends=tiny)
    observed = run.cost + sp.Symbol("small")
    goal = Claim(id="goal", observed=observed, bound=2, failure=tiny, using=["lemma"])
    paper = Paper("own", "Us", [lemma, goal], names={"small": small})
    [theorem] = check_proof(papers=paper).theorems
    assert theorem.taken_on_trust == ["that own.lemma spends only delta/100", "the range of small"]


@pytest.mark.parametrize("said", [{"range": "small <= 1"}, {"whole": True}], ids=["range", "whole"])
def test_a_run_tests_what_a_paper_says_of_a_parameter(said):
    small = Name("a parameter", lambda rounds: 5.5, kind="parameter", reads=[], **said)
    goal = Claim(id="goal", observed=run.cost + run.small, bound=run.T + 6, failure=0, using=[])
    paper = Paper("own", "Us", [goal], names={"small": small})
    [theorem] = check_proof(papers=paper).theorems
    assert (theorem.definitions, theorem.taken_on_trust) == (["the range of small"], [])
    with pytest.raises(RunError, match="observable small, run 0: its value breaks its own"):
        check_scenario(scenario(horizon=20), "own.goal", papers=paper)


def test_a_definition_is_trusted_only_where_runs_judge_its_function():
    lemma, theorem = check_proof("oful.thm1", "oful.thm2").theorems
    assert (lemma.taken_on_trust, theorem.taken_on_trust) == (["the definition of noise_norm"], [])


def test_a_failure_rate_of_zero_may_be_written_as_a_decimal(prove):
    lemma = claim("x <= x**2 + 1", variables=["x"], failure=0.0)
    using = [{"claim": "lemma0", "with": {"x": "cost"}}]
    assert prove(lemma, claim("cost <= cost**2 + 1", using=using))["goal"].status == "follows"


class Explorer(Agent):
    def __init__(self, T0=10):
        self.T0 = T0

    def choose(self, t, x):
        return 0


def test_a_gap_that_only_a_varying_attribute_opens_says_so():
    T0 = sp.Symbol("agent.T0")
    keys = {
        "id": "goal",
        "observed": sum_rounds(T0),
        "bound": run.T * T0,
        "failure": 0,
        "using": [],
    }
    [reason] = check_proof(Claim(**keys))["goal"].reasons
    assert all(words in reason for words in ("agent.T0[1]=", "agent.T0[2]=", "constructor"))
    [theorem] = check_proof(Claim(**keys, agents=[Explorer])).theorems
    assert (theorem.status, theorem.taken_on_trust) == ("follows", ["that agent.T0 never changes"])


@pytest.mark.skipif(os.name == "nt", reason="the signal would end the process")
def test_an_interrupt_is_not_taken_for_the_solvers_answer():
    names = "abcdef"
    script = "".join(f"(declare-const {x} Real)" for x in names)
    for x, y, z in zip(names, names[1:] + "a", names[2:] + "ab", strict=True):
        script += f"(assert (= (+ (* {x} {x} {x} {y}) (* {y} {z} {z}) (* {x} {z}) {y}) 7.0))"
    asking = solver.Solver([])
    threading.Timer(0.02, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        [asking._check("qfnra-nlsat", script, 30_000 + more) for more in range(50)]
