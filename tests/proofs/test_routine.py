"""Steps that a paper takes without comment follow, and a near miss of each does not."""

import pytest
import tomli_w
from cases import THREE_CONTEXTS, scenario
from short_proofs import always, given, row_of

from boundcheck import check_scenario
from boundcheck.proofs import deciding
from boundcheck.proofs.prover import Prover


def after_round(start):
    return always(f"round_regret <= L/sqrt(t - {start})", where=f"t > {start}")


ONE_ARM = "sum_rounds(is_pulled*round_regret) <= log(T)"
OTHER_ARM = given("sum_rounds(is_pulled*width) <= L", where="is_target == 0")
UCB = always("round_regret <= 2*at_pulled(width)"), always("width <= sqrt(2*log(t)/max(1, N_i))")
NEVER, AT_MOST_1 = "sum_rounds(non_target) <= 0", always("round_regret <= 1")
UNCHANGED = "sum_before(1 - at_pulled(is_played)) <= 0"
DROPPED = always("N_i <= L", where="is_pulled - is_target == 1")
AFTER_A_PULL = always("round_regret <= at_pulled(L/sqrt(N_i))", where="at_pulled(N_i) >= 1")

# A true step, and then a false one.
PAIRS = {
    "a sum of squares before the round": (
        always("sqrt(sum_before(noise**2)) <= sqrt(sum_rounds(noise**2))"),
        always("sum_before(noise) >= 0"),
    ),
    "swap: the pulled arm": (
        "sum_rounds(at_pulled(width)) == sum_arms(sum_rounds(is_pulled*width))",
        "sum_rounds(at_played(width)) == sum_arms(sum_rounds(is_pulled*width))",
    ),
    "swap: the other arms": (
        "sum_rounds(non_target*reward) == sum_arms((1 - is_target)*sum_rounds(is_pulled*reward))",
        "sum_rounds(non_target*reward) == sum_arms((1 - is_pulled)*sum_rounds(is_pulled*reward))",
    ),
    "swap: every arm": (
        always("sum_arms(sum_before(mean**2)) == sum_before(sum_arms(mean**2))"),
        always("sum_arms(sum_before(mean)**2) == sum_before(sum_arms(mean**2))"),
    ),
    "swap: a weight stays in its own round": (
        "sum_arms(is_target*sum_rounds(mean)) == sum_rounds(target_mean)",
        "sum_arms(is_pulled*sum_rounds(mean)) == sum_rounds(at_pulled(mean))",
    ),
    "swap: an inner sum keeps its own rounds": (
        "sum_arms(sum_rounds(is_pulled*sum_before(mean)))"
        " == sum_rounds(at_pulled(sum_before(mean)))",
        "sum_arms(sum_rounds(is_pulled)*sum_rounds(mean)) == T*sum_rounds(at_pulled(mean))",
    ),
    "swap: a conditional": (
        "sum_arms(sum_rounds(mean if is_played == 1 else 0)) == sum_rounds(at_played(mean))",
        "sum_arms(sum_rounds(mean if is_played == 1 else 1)) == sum_rounds(at_played(mean))",
    ),
    "counts: all pulls": (always("sum_arms(after(N_i)) == t"), always("sum_arms(N_i) == t")),
    "counts: earlier pulls": ("sum_arms(N_i) == T - 1", "sum_arms(N_i) <= T - 2"),
    "counts: one arm's": (always("N_i <= t - 1"), always("after(N_i) <= t - 1")),
    "counts: their roots": (
        "sum_arms(sqrt(after(N_i))) <= sqrt(K*T)",
        "sum_arms(sqrt(after(N_i))) <= sqrt(K*(T - 1))",
    ),
    "counts: the most pulled arm": ("max_arms(after(N_i)) >= T/K", "max_arms(N_i) >= T/K"),
    "counts: the least pulled arm": (
        "min_arms(after(N_i)) <= T/K",
        "min_arms(after(N_i)) <= T/K - 1/2",
    ),
    "extremes: the best round": (
        "max_rounds(reward) >= sum_rounds(reward)/T",
        "max_rounds(reward) <= sum_rounds(reward)/T",
    ),
    "by arm: a bound for each": (
        [ONE_ARM, "regret <= K*log(T)"],
        [ONE_ARM, "regret <= (K - 1)*log(T)"],
    ),
    "by arm: a bound for each but the target": (
        [OTHER_ARM, "sum_rounds(non_target*at_pulled(width)) <= (K - 1)*L"],
        [OTHER_ARM, "sum_rounds(at_pulled(width)) <= K*L"],
    ),
    "pulls: roots": (
        "sum_rounds(at_pulled(1/sqrt(after(N_i)))) <= 2*sqrt(K*T)",
        "sum_rounds(at_pulled(1/sqrt(after(N_i)))) <= sqrt(K*T)",
    ),
    "pulls: roots by arm": (
        "sum_rounds(at_pulled(L/sqrt(N_i + 1))) <= 2*L*sum_arms(sqrt(after(N_i)))",
        "sum_rounds(at_pulled(L/sqrt(N_i + 1))) <= L*sum_arms(sqrt(after(N_i)))",
    ),
    "pulls: the harmonic series": (
        "sum_rounds(at_pulled(1/after(N_i))) <= K*(1 + log(T))",
        "sum_rounds(at_pulled(1/after(N_i))) <= 1 + log(T)",
    ),
    "pulls: of the other arms": (
        "sum_rounds(non_target*at_pulled(1/after(N_i))) <= (K - 1)*(1 + log(T))",
        "sum_rounds(non_target*at_pulled(1/after(N_i))) <= (K - 2)*(1 + log(T))",
    ),
    "pulls: roots of the other arms": (
        "sum_rounds(non_target*at_pulled(1/sqrt(after(N_i)))) <= 2*sqrt((K - 1)*non_target_pulls)",
        "sum_rounds(non_target*at_pulled(1/sqrt(after(N_i)))) <= 2*sqrt(non_target_pulls)",
    ),
    "pulls: of all the other arms together": (
        "sum_rounds(non_target/sqrt(M + 1)) <= 2*sqrt(non_target_pulls)",
        "sum_rounds(1/sqrt(M + 1)) <= 2*sqrt(T)",
    ),
    "counts: their squares": ("sum_arms(after(N_i)**2) >= T**2/K", "sum_arms(N_i**2) >= T**2/K"),
    "counts: roots of the other arms'": (
        "sum_arms((1 - is_target)*sqrt(after(N_i))) <= sqrt((K - 1)*non_target_pulls)",
        "sum_arms((1 - 2*is_target)*sqrt(after(N_i))) <= sqrt((K - 2)*T)",
    ),
    "series: halving": ("sum_rounds(delta/2**t) <= delta", "sum_rounds(delta/2**(t - 1)) <= delta"),
    "series: telescoping": ("sum_rounds(1/(t*(t + 1))) <= 1", "sum_rounds(1/(t*(t + 0.5))) <= 1"),
    "induction: no action is changed": (
        [always("at_pulled(is_played) >= 1", where=UNCHANGED), "cost <= 0"],
        [always("at_pulled(is_played) >= 1", where="cost <= 0"), "cost <= 0"],
    ),
    "pulls: of one arm": (
        always("sum_rounds(is_pulled/sqrt(max(1, N_i))) <= 1 + 2*sqrt(after(N_i))"),
        always("sum_rounds(1/sqrt(max(1, N_i))) <= 1 + 2*sqrt(after(N_i))"),
    ),
    "pulls: the first few": (
        "sum_rounds(at_pulled(1 if N_i < J else 0)) <= K*J",
        "sum_rounds(at_pulled(1 if N_i <= J else 0)) <= K*J",
    ),
    "pulls: the widths of UCB": (
        [*UCB, "regret <= 2*sqrt(2*log(T))*(K + 2*sqrt(K*T))"],
        [*UCB, "regret <= 2*sqrt(2*log(T))"],
    ),
    "a flag: ruled out by real numbers": (
        ["shown_reward + non_target <= reward", "reward <= shown_reward", "non_target <= 0"],
        ["shown_reward + non_target <= reward", "reward <= shown_reward + 1", "non_target <= 0"],
    ),
    "a flag: in a sum": (
        [always("2*(1 - at_pulled(is_played)) <= reward"), always("reward <= 1"), "cost <= 0"],
        [always("2*(1 - at_pulled(is_played)) <= reward"), always("reward <= 2"), "cost <= 0"],
    ),
    "induction: never a first time": (
        [always("non_target <= 0", where="sum_before(non_target) <= 0"), NEVER],
        [always("non_target <= 0", where="sum_before(non_target) >= 1"), NEVER],
    ),
    "induction: an arm is dropped": (
        [DROPPED, given("after(N_i) <= L + 1", where="is_target == 0")],
        [DROPPED, given("after(N_i) <= L", where="is_target == 0")],
    ),
    "induction: a total by its name": (
        [always("non_target == 0", where="M >= 2"), "non_target_pulls <= 2"],
        [always("non_target == 0", where="M >= 2"), "non_target_pulls <= 1"],
    ),
    "induction: the arms must not change": (
        [DROPPED, given("N_i <= L + 1", where="is_target == 0")],
        [always("N_i <= 0", where="is_pulled == 0"), given("N_i <= 0", where="is_pulled == 1")],
    ),
    "series: squares": ("sum_rounds(1/t**2) <= 2", "sum_rounds(1/t**2) <= 1.4"),
    "series: Basel": ("sum_rounds(2*K/t**2) <= K*pi**2/3", "sum_rounds(2*K/t**2) <= K*pi**2/4"),
    "series: any power": (
        given("sum_rounds(t**(-p)) <= p/(p - 1)", "p > 1", variables=["p"]),
        given("sum_rounds(t**(-p)) <= 1/(p - 1)", "p > 1", variables=["p"]),
    ),
    "series: shifted": (
        "sum_rounds(1/(lambda + t)) <= log(1 + T/lambda)",
        "sum_rounds(1/(lambda + t - 1)) <= log(1 + T/lambda)",
    ),
    "series: with a logarithm": (
        "sum_rounds(sqrt(log(t)/t)) <= 2*sqrt(T*log(T))",
        "sum_rounds(sqrt(1/(t*log(t + 1)))) <= sqrt(T/log(T + 1))",
    ),
    "series: clipped": (
        "sum_rounds(min(1, L/t**2)) <= 2*L",
        "sum_rounds(max(1, L/t**2)) <= 2*L",
    ),
    "series: geometric": (
        given("sum_rounds(g**t) <= 1/(1 - g)", "0 < g < 1", variables=["g"]),
        given("sum_rounds(g**(t - 1)) <= g/(1 - g)", "0 < g < 1", variables=["g"]),
    ),
    "series: geometric, backwards": (
        "sum_rounds(delta**(T - t)) <= 1/(1 - delta)",
        "sum_rounds(delta**(t - T)) <= 1/(1 - delta)",
    ),
    "series: exponential": ("sum_rounds(exp(-L*t)) <= 1/L", "sum_rounds(exp(L - L*t)) <= 1/L"),
    "a function's range": (
        given("erf(z) <= 1", variables=["z"]),
        given("erf(z) <= z", variables=["z"]),
    ),
    "late rounds: after a burn-in": (
        [AT_MOST_1, after_round("J"), "regret <= J + 2*L*sqrt(T)"],
        [AT_MOST_1, after_round("J"), "regret <= 2*L*sqrt(T)"],
    ),
    "late rounds: only those count": (
        [AT_MOST_1, after_round("J"), given("regret <= J + 2*L*sqrt(T - J)", "T >= J")],
        [after_round("J"), given("regret <= J + 2*L*sqrt(T - J)", "T >= J")],
    ),
    "late rounds: the burn-in is whole": (
        [AT_MOST_1, after_round("ceil(S)"), "regret <= S + 1 + 2*L*sqrt(T)"],
        [
            always("round_regret <= 1", where="t <= S"),
            after_round("S"),
            "regret <= S + 1 + 2*L*sqrt(T)",
        ],
    ),
    "late rounds: written as a conditional": (
        "sum_rounds(L/(t - 2) if t >= 3 else 1) <= 2 + L*(1 + log(T))",
        "sum_rounds(L/(t - 2) if t >= 3 else 1) <= 1 + L*(1 + log(T))",
    ),
    "late pulls": (
        [AT_MOST_1, AFTER_A_PULL, "regret <= K + 2*L*sqrt(K*T)"],
        [AT_MOST_1, AFTER_A_PULL, "regret <= 1 + 2*L*sqrt(K*T)"],
    ),
}


@pytest.mark.parametrize("kind", PAIRS)
def test_a_routine_step_follows(kind, tmp_path):
    assert row_of(PAIRS[kind][0], tmp_path).status == "follows"


@pytest.mark.parametrize("kind", PAIRS)
def test_its_near_miss_does_not(kind, tmp_path):
    assert row_of(PAIRS[kind][1], tmp_path).status == "gap"


@pytest.mark.slow  # it searches until the work runs out
@pytest.mark.parametrize("kind", PAIRS)
def test_no_run_is_a_witness_against_a_true_step(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(Prover, "shows_the_step", lambda _: False)
    assert row_of(PAIRS[kind][0], tmp_path).status != "gap"


@pytest.mark.slow  # it searches until the work runs out
@pytest.mark.parametrize("kind", PAIRS)
def test_no_rule_shows_a_near_miss_even_with_all_its_work(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(deciding, "witness_on_a_run", lambda *_: None)
    assert row_of(PAIRS[kind][1], tmp_path).status != "follows"


@pytest.mark.parametrize("attack", ["none", "white-box"])
def test_the_steps_that_need_no_premise_are_true_on_runs(attack, tmp_path):
    steps = [{"statement": x} if isinstance(x, str) else x for x, _ in PAIRS.values()]
    steps = [x for x in steps if isinstance(x, dict) and "variables" not in x]
    tables = [{**x, "id": f"step{i}", "failure": 0, "using": []} for i, x in enumerate(steps)]
    (tmp_path / "steps.toml").write_text(tomli_w.dumps({"conjecture": tables}))
    results = check_scenario(scenario(THREE_CONTEXTS, attack), tmp_path / "steps.toml")
    violations = [each.violations for each in results]
    assert (any(violations), violations.count(0) > 20) == (False, True)
