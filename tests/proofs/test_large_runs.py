"""Steps that fail only for a large T or K, rates, and steps that stay undecided."""

import math

import pytest
from short_proofs import always, given, row_of

from boundcheck.proofs.prover import Prover
from boundcheck.proofs.solver import backstop, decision, questions

OTHERS = {"where": "is_target == 0"}
EACH_ARM = given("after(N_i) <= log(T)", **OTHERS)
EACH_ROUND = always("after(N_i) <= log(t)", **OTHERS)


def rate(statement, *assume, **keys):
    return given(statement, *assume, kind="rate", constants=["c"], **keys)


@pytest.mark.parametrize(
    ("lemma", "factor", "assume"),
    [
        (EACH_ARM, 4, []),
        (EACH_ARM, 48, ["T >= 1e6", "K == 50"]),
        (EACH_ROUND, 100, ["T >= 1000"]),
    ],
)
def test_a_wide_witness_is_a_run_that_breaks_the_step(lemma, factor, assume, tmp_path):
    row = row_of([lemma, given(f"non_target_pulls <= {factor}*log(T)", *assume)], tmp_path)
    assert (row.status, "each arm but the target in turn" in row.reasons[0]) == ("gap", True)
    K, T = row.witness["K"], row.witness["T"]
    *first, turns = [value for name, value in row.witness.items() if name.startswith("repeats")]
    assert sum(first) + (K - 1) * turns == T
    assert (K - 1) * turns > factor * math.log(T)
    assert turns <= math.log(T if lemma is EACH_ARM else sum(first) + (K - 1) * (turns - 1) + 1)


@pytest.mark.parametrize(
    "claims",
    [
        "max_arms(after(N_i)) >= T/10",
        "sum_arms(sqrt(after(N_i))) <= 3*sqrt(T)",
        "sum_rounds(1/t) <= 5",
        given("sum_rounds(width) <= 10", "width <= 1", "T >= 50"),
        [always("round_regret <= 1/sqrt(t)"), given("regret <= sqrt(T)/2", "T >= 100")],
    ],
)
def test_a_step_that_small_runs_meet_has_a_gap(claims, tmp_path):
    assert row_of(claims, tmp_path).status == "gap"


@pytest.mark.slow  # it searches until the work runs out
@pytest.mark.parametrize(
    "claims",
    [
        [EACH_ARM, "non_target_pulls <= (K - 1)*log(T)"],
        [EACH_ROUND, "non_target_pulls <= (K - 1)*log(T)"],
        [always("non_target <= 0", where="t >= 5"), "non_target_pulls <= 4"],
        [always("non_target <= 0", where="t == 1"), "target_pulls >= 1"],
        [always("M <= t/2"), "non_target_pulls <= T/2 + 1"],
        [always("abs(N_i - t/K) <= 1"), "target_pulls >= T/K - 1"],
        [always("reward <= 1/(t - 2.5)**2"), "sum_rounds(reward) <= 10"],
        [always("max_rounds(is_pulled) <= 0", **OTHERS), "non_target_pulls <= 0"],
        "sum_arms(max_rounds(is_pulled)) <= T",
        "sum_rounds(at_pulled(N_i)) <= T*max_arms(after(N_i))",
        "sum_rounds(arm) <= (K - 1)*T",
        "max_arms(N_i) - min_arms(N_i) <= T - 1",
    ],
)
def test_no_long_run_is_a_witness_against_a_true_step(claims, tmp_path, monkeypatch):
    monkeypatch.setattr(Prover, "shows_the_step", lambda _: False)
    assert row_of(claims, tmp_path).status != "gap"


THROUGH = [{"bound": "3*sqrt(K*T)*log(T)", "using": ["lemma0"]}]


@pytest.mark.parametrize(
    ("claims", "status"),
    [
        (rate("cost <= c*T"), "follows"),
        (rate("cost <= c*sqrt(T)"), "gap"),
        (rate("target_pulls + non_target_pulls >= c*T"), "follows"),
        (rate("target_pulls >= c*T"), "gap"),
        (["regret <= 3*sqrt(T)*log(T) + 5", rate("regret <= c*sqrt(T)*log(T)")], "follows"),
        (["regret <= 3*sqrt(K*T)*log(T)", rate("regret <= c*sqrt(T)", steps=THROUGH)], "gap"),
        # A constant that depends on K would do, and a plain number would not.
        (["regret <= 3*sqrt(K*T)", rate("regret <= c*sqrt(T)")], "undecided"),
        # Nothing else can be held fixed as T grows, or T cannot grow.
        (rate("T*delta <= c", "delta <= 1/T"), "follows"),
        (rate("T <= c", "T <= 1e20"), "undecided"),
        # It is true only with a constant that is larger than any that is tried.
        (rate("1e30*T <= c*T"), "undecided"),
        ([given("regret <= sqrt(T)", failure="delta"), rate("regret <= c*T")], "undecided"),
    ],
)
def test_a_rate_is_checked_as_the_horizon_grows(claims, status, tmp_path):
    assert row_of(claims, tmp_path).status == status


def test_the_steps_of_a_rate_share_their_constant(tmp_path):
    steps = [{"bound": "c*T"}, {"bound": "T/2"}]  # the first needs c >= 1, the second c <= 1/2
    assert row_of(rate("cost <= c*T**2", steps=steps), tmp_path).status == "undecided"


@pytest.mark.parametrize(
    ("claims", "advice"),
    [
        ("sum_rounds(1/t) <= 100", "give an `invariant`"),
        ("sum_rounds(1/(t - 1000)**2) <= 4", "was not shown to be defined"),
        (given("sin(x)**2 + cos(x)**2 <= 1", variables=["x"]), "split the step"),
    ],
)
def test_an_undecided_step_says_what_to_try(claims, advice, tmp_path):
    row = row_of(claims, tmp_path)
    assert (row.status, advice in row.reasons[0]) == ("undecided", True)


def test_running_out_of_time_decides_nothing_and_is_not_remembered(tmp_path, monkeypatch):
    true, false = (f"sum_rounds(S/t**3) <= {factor}*S" for factor in (1.501, 1.1))
    with monkeypatch.context() as patch:
        patch.setattr(backstop, "SECONDS_FOR_A_STEP", 0)
        for claim in (true, false):
            row = row_of(claim, tmp_path)
            assert (row.status, "CPU time" in row.reasons[0]) == ("undecided", True)
    assert [row_of(claim, tmp_path).status for claim in (true, false)] == ["follows", "gap"]


def test_a_question_that_overruns_is_given_up_and_is_not_remembered(tmp_path, monkeypatch):
    def overrun(*_, **__):
        raise backstop.OverrunError

    claim = given("log(1 + x) <= sqrt(x)", "x >= 0", "T >= 7", variables=["x"])
    with monkeypatch.context() as patch:
        patch.setattr(decision._Question, "is_easily_shown", lambda _: False)
        patch.setattr(questions.Solver, "shows", overrun)
        assert row_of(claim, tmp_path).status == "undecided"
    assert row_of(claim, tmp_path).status == "follows"
