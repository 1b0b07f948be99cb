"""Each rule of soundness has a right proof, and a wrong one that would pass without the rule."""

from dataclasses import replace

import pytest
import sympy as sp
import tomli_w
from cases import ROOT

from boundcheck import Citation, Claim, Hypothesis, InputError, Name, Paper, check_proof
from boundcheck.formulas import max_rounds, run


@pytest.fixture
def check(tmp_path):
    """The row of the last claim, which cites the others unless it says what it uses."""

    def row(*claims):
        *lemmas, goal = [{"statement": c} if isinstance(c, str) else c for c in claims]
        lemmas = [{"id": f"lemma{i}", **each} for i, each in enumerate(lemmas)]
        goal = {"id": "goal", "using": [each["id"] for each in lemmas], **goal}
        tables = [each if "kind" in each else {"failure": 0} | each for each in (*lemmas, goal)]
        (tmp_path / "proof.toml").write_text(tomli_w.dumps({"conjecture": tables}))
        return check_proof(tmp_path / "proof.toml")["goal"]

    return row


def always(statement, **keys):
    return {"statement": statement, "when": "every round", **keys}


def mean(statement, **keys):
    return {"statement": statement, "kind": "expectation", "range": ["0", "T**2"], **keys}


def rarely(statement, failure, **keys):
    return {"statement": statement, "failure": failure, **keys}


def citing(*using, **keys):
    return {"using": list(using), **keys}


LEVEL = {
    "statement": "cost <= log(1/level)",
    "variables": ["level"],
    "assume": ["0 < level < 1"],
    "failure": "level",
    "by": "runs",
}
BLACK_BOX = {"statement": "cost <= 5", "attacks": ["black-box"]}
SQUARE = {"statement": "x <= x**2", "variables": ["x"], "assume": ["x >= 1"]}


def at(value, name="level"):
    return {"claim": "lemma0", "with": {name: value}}


# The rule, then a proof that follows, then one that must not.
PAIRS = {
    "1: shares sum to 1 only within a round": (
        ["max_rounds(sum_arms(is_pulled)) <= 1"],
        ["sum_arms(max_rounds(is_pulled)) <= 1"],
    ),
    "1: a hypothesis about single rounds is about each of them": (
        [{"statement": "regret <= T", "assume": ["0 <= mean <= 1"]}],
        [
            {"statement": "sum_rounds(mean) <= (T + 1)/2", "assume": ["mean <= t/T"]},
            {"statement": "sum_rounds(mean) <= (T + 1)/2", "assume": ["mean <= 1"]},
        ],
    ),
    "4: a lemma is only for the parameters that it names": (
        [{**BLACK_BOX, "assume": ["attack.width_scale <= 1"]}] * 2,
        [BLACK_BOX, {**BLACK_BOX, "assume": ["attack.width_scale <= 1"]}],
    ),
    "6: a negative level cancels no rate": (
        [rarely("cost <= 5", "delta"), rarely("cost <= 5", "delta")],
        [
            {**LEVEL, "statement": "regret <= T*level**2", "assume": []},
            rarely("cost <= 5", "delta"),
            citing(at("-delta"), "lemma1", statement="cost <= 5"),
        ],
    ),
    "9: an exponent is not rounded": (
        [{**SQUARE, "statement": "x <= x**(3/2)"}],
        [{**SQUARE, "statement": "x**(1 + 1e-40) <= x"}],
    ),
    "1: a premise holds only where it says": (
        [always("width <= 1", where="is_target == 1"), always("at_target(width) <= 1")],
        [always("width <= 1", where="is_target == 1"), always("at_pulled(width) <= 1")],
    ),
    "1: and only in the rounds that it names": (
        [always("reward <= 1"), always("reward <= 2")],
        ["reward <= 1", always("reward <= 2")],
    ),
    "1: one arm is not another": (
        [always("at_pulled(width) <= 1"), always("min_arms(width) <= 1")],
        [always("at_pulled(width) <= 1"), always("width <= 1")],
    ),
    "2: only an every-round premise enters a sum": (
        [always("round_regret <= 1"), "regret <= T"],
        ["round_regret <= 1", "regret <= T"],
    ),
    "2: only a constant leaves one": (
        ["sum_rounds(L*reward) <= L*sum_rounds(reward)"],
        ["sum_rounds(context_norm*reward) <= context_norm*sum_rounds(reward)"],
    ),
    "2: an attribute varies": (
        [{"statement": "sum_rounds(attack.budget) <= T*max_rounds(attack.budget)"}],
        [{"statement": "sum_rounds(attack.budget) <= T*attack.budget"}],
    ),
    "2: induction on the round needs every increment": (
        ["sum_rounds(1/sqrt(t)) <= 2*sqrt(T)"],
        ["sum_rounds(1/sqrt(t)) <= 1.2*sqrt(T)"],
    ),
    "2: Cauchy-Schwarz has the number of terms": (
        ["sum_rounds(context_norm) <= sqrt(T*sum_rounds(context_norm**2))"],
        ["sum_rounds(context_norm) <= sqrt(K*sum_rounds(context_norm**2))"],
    ),
    "2: Jensen goes one way": (
        ["sum_arms(sqrt(width)) <= sqrt(K*sum_arms(width))"],
        ["sum_arms(sqrt(width)) >= sqrt(K*sum_arms(width))"],
    ),
    "3: a count stops one round short without `after`": (
        [
            {"statement": "after(N_i) <= 5", "where": "is_target == 0"},
            "non_target_pulls <= 5*(K - 1)",
        ],
        [{"statement": "N_i <= 5", "where": "is_target == 0"}, "non_target_pulls <= 5*(K - 1)"],
    ),
    "3: counts never fall, but other names may": (
        ["cost <= 5", "max_rounds(cost) <= 5"],
        ["reward <= 5", "max_rounds(reward) <= 5"],
    ),
    "4: a premise's hypothesis is an obligation": (
        [
            {"statement": "cost <= 5", "assume": ["K <= 3"]},
            {"statement": "cost <= 6", "assume": ["K <= 2"]},
        ],
        [
            {"statement": "cost <= 5", "assume": ["K <= 3"]},
            {"statement": "cost <= 6", "assume": ["K <= 4"]},
        ],
    ),
    "4: so is its agent": (
        [
            {"statement": "cost <= 5", "agents": ["linucb"]},
            {"statement": "cost <= 6", "agents": ["linucb"]},
        ],
        [{"statement": "cost <= 5", "agents": ["linucb"]}, "cost <= 6"],
    ),
    "4: and its attack": (
        [
            {"statement": "cost <= 5", "attacks": ["none"]},
            {"statement": "cost <= 6", "attacks": ["none"]},
        ],
        [
            {"statement": "cost <= 5", "attacks": ["none"]},
            {"statement": "cost <= 6", "attacks": ["white-box"]},
        ],
    ),
    "4: failure rates add up, each event once": (
        [
            rarely("cost <= 5", "delta"),
            rarely("cost <= 6", "delta", using=["lemma0"]),
            rarely("cost <= 7", "delta"),
        ],
        [
            rarely("cost <= 5", "delta"),
            rarely("regret <= 6", "delta"),
            rarely("cost + regret <= 11", "delta"),
        ],
    ),
    "4: a lemma of algebra has hypotheses too": (
        [SQUARE, citing(at("cost + 1", "x"), statement="cost + 1 <= (cost + 1)**2")],
        [SQUARE, citing(at("regret", "x"), statement="regret <= regret**2")],
    ),
    "4: even where the claim has a `where`": (
        [SQUARE, citing(at("regret", "x"), statement="regret <= regret**2", where="regret >= 2")],
        [SQUARE, citing(at("regret", "x"), statement="regret <= regret**2", where="regret >= 0.5")],
    ),
    "5: a variable is not the parameter of its name": (
        [{"statement": "delta <= 1", "variables": ["delta"], "assume": ["delta <= 0.5"]}],
        [{"statement": "delta <= 1", "variables": ["delta"]}],
    ),
    "6: each instance is an event of its own": (
        [
            LEVEL,
            citing(at("delta"), at("delta"), statement="cost <= log(1/delta)", failure="delta"),
        ],
        [
            LEVEL,
            citing(at("delta"), at("delta/2"), statement="cost <= log(1/delta)", failure="delta"),
        ],
    ),
    "6: a level is not random": (
        [LEVEL, citing(at("1/(2 + T)"), statement="cost <= log(2 + T)", failure="1/2")],
        [LEVEL, citing(at("1/(2 + regret)"), statement="cost <= log(2 + regret)", failure="1/2")],
    ),
    "7: a rate is no premise": (
        ["regret <= sqrt(T)", "regret <= T"],
        [{"statement": "regret <= c*sqrt(T)", "kind": "rate", "constants": ["c"]}, "cost <= T"],
    ),
    "7: an expectation says nothing of one run": (
        [mean("regret <= 5"), mean("2*regret <= 10")],
        [mean("regret <= 5"), "2*regret <= 10"],
    ),
    "7: and follows only by linearity": (
        [mean("regret <= 5"), mean("cost <= 5"), mean("regret + cost <= 10")],
        [mean("regret <= 5"), mean("regret**2 <= 25")],
    ),
    "7: nor from what may fail": (
        ["regret <= 5", mean("regret <= 5")],
        [rarely("regret <= 5", "delta"), mean("regret <= 5")],
    ),
    "8: a range is a fact, and the trivial bound is not": (
        ["cost <= T"],
        [{"statement": "regret <= random_regret", "trivial": "random_regret"}],
    ),
    "9: a term must be defined": (
        [{"statement": "cost/cost <= 1", "where": "cost > 0"}],
        ["cost/cost + regret <= 1 + regret"],
    ),
    "9: a root too": (
        ["sqrt(regret)**2 <= regret + cost"],
        ["sqrt(reward)**2 <= reward + cost"],
    ),
    "9: and a term of a sum": (
        ["sum_rounds(log(1 + context_norm)) <= sum_rounds(context_norm)"],
        ["sum_rounds(log(context_norm)) <= sum_rounds(context_norm)"],
    ),
    "no circle": (
        [citing(statement="cost <= T"), "cost <= T + 1"],
        [citing("goal", statement="cost <= 5"), "cost <= 5"],
    ),
    "nothing follows from a contradiction": (
        [{"statement": "cost <= T", "assume": ["K >= 3"]}],
        [{"statement": "cost <= -1", "assume": ["K <= 1"]}],
    ),
}


@pytest.mark.parametrize("rule", PAIRS)
def test_the_right_proof_follows_and_the_wrong_one_does_not(rule, check):
    right, wrong = (check(*claims) for claims in PAIRS[rule])
    assert right.status == "follows", right.reasons
    assert wrong.status in ("gap", "undecided", "contradictory")


@pytest.mark.parametrize("when", ["every round", "checkpoints"])
def test_checkpoints_are_not_every_round(when):
    lemma = Claim(id="lemma", observed=run.reward, bound=1, failure=0, when=when)
    goal = Claim(id="goal", observed=max_rounds(run.reward), bound=1, failure=0, using=["lemma"])
    assert (check_proof(lemma, goal)["goal"].status == "follows") == (when == "every round")


def test_a_given_claim_is_an_obligation_though_it_cannot_fail():
    premise = Claim(id="small", observed=run.reward, bound=1, failure=0)
    lemma = Claim(id="lemma", observed=run.cost, bound=5, failure=0, given=[premise])
    goal = {"id": "goal", "observed": run.cost, "bound": 6, "failure": 0, "using": ["lemma"]}
    assert check_proof(lemma, Claim(**goal, given=[premise]))["goal"].status == "follows"
    assert check_proof(lemma, Claim(**goal))["goal"].status == "gap"


def test_two_papers_names_are_two_unknowns_though_spelled_alike():
    def paper(name, **keys):
        claim = Claim(id="c", observed=sp.Symbol("x"), bound=1, failure=0, **keys)
        return Paper(name, "Us", [claim], names={"x": Name("a measure", lambda rounds: 0)})

    proof = check_proof("b.c", papers=[paper("a"), paper("b", using=["a.c"])])
    assert proof["b.c"].status == "gap"


def test_a_parameter_is_never_substituted(check):
    lemma = rarely("cost <= T/delta", "delta")
    with pytest.raises(InputError, match="`with` sets only variables"):
        check(lemma, citing(at("T/2", "T"), statement="cost <= T"))
    row = check(lemma, citing(at("delta/2", "delta"), statement="cost <= T", failure="delta"))
    assert (row.status, "at the run's own delta" in row.reasons[0]) == ("gap", True)


def test_a_witness_is_a_whole_run(check):
    step = check("regret <= sum_rounds(round_regret)/2 + cost")
    assert step.status == "gap"
    assert step.witness["T"] in (1, 2, 4)
    assert step.witness["K"] in (2, 3)
    assert any(name.startswith("mean[1") for name in step.witness)


def test_a_lemma_with_a_gap_keeps_its_theorem_from_following():
    x = sp.Symbol("x")
    false = Claim(
        id="false", variables=["x"], observed=x, bound=x**2, hypotheses=[Hypothesis("", x > 0)]
    )
    goal = Claim(id="goal", observed=run.cost, bound=run.T, failure=0, using=["false"])
    proof = check_proof(false, goal)
    assert [each.status for each in proof.theorems] == ["gap", "gap"]
    assert not proof.ok


@pytest.mark.parametrize(
    ("failure", "status"),
    [("-1", "gap"), ("-delta", "gap"), ("0", "follows"), ("delta", "follows")],
)
def test_a_failure_rate_cannot_be_negative(check, failure, status):
    assert check(rarely("cost <= T", failure)).status == status


def test_a_negative_failure_rate_is_a_gap_in_a_claim_that_is_left_to_runs(check):
    assert check(rarely("cost <= 5", "-1", by="runs")).status == "gap"


def test_the_regret_of_oful_follows_only_with_a_shared_theta(tmp_path):
    source = (ROOT / "examples/proof.toml").read_text()
    [_, regret] = check_proof(ROOT / "examples/proof.toml").theorems
    assert regret.status == "follows"
    assert {"oful.lemma10", "oful.lemma11"} <= set(regret.from_other_papers)
    (tmp_path / "proof.toml").write_text(source.replace('"shared_theta == 1", ', ""))
    [_, regret] = check_proof(tmp_path / "proof.toml").theorems
    assert regret.status in ("gap", "undecided")


@pytest.mark.parametrize(
    "claim",
    [
        "N_i <= T - 1",
        "regret <= largest_gap*T",
        "max_arms(play_probability) >= 1/K",
        {"statement": "after(N_i) <= target_pulls", "where": "is_target == 1"},
        {"statement": "reward_change <= 0", "assume": ["rewards_changed == 0"]},
        {"statement": "arm == played", "attacks": ["none"]},
        {**SQUARE, "statement": "x**(1/1003)*x**(1002/1003) == x"},
    ],
    ids=str,
)
def test_what_is_true_of_every_run_has_no_gap(claim, check):
    assert check(claim).status in ("follows", "undecided")


def test_a_contradiction_between_sums_is_seen(check):
    premises = "sum_rounds(mean) >= 2*T", always("mean <= 1")
    assert check(*premises, "sum_rounds(mean) <= -5").status == "contradictory"


def test_a_lemma_that_no_run_can_test_is_not_called_tested():
    x = sp.Symbol("x")
    magic = Claim(id="magic", variables=["x"], observed=sp.erf(x), bound=1, by="runs")
    using = [Citation("magic", {"x": run.regret})]
    goal = Claim(id="goal", observed=sp.erf(run.regret), bound=1, failure=0, using=using)
    [theorem] = check_proof(magic, goal).theorems
    assert (theorem.tested, theorem.taken_on_trust) == ([], ["magic"])


def test_a_refuted_premise_is_named():
    goal = Claim(
        id="goal", observed=run.cost, bound=run.T, failure=1, using=["poisoning.thm1.pulls"]
    )
    [theorem] = check_proof(goal).theorems
    assert theorem.known_false == ["poisoning.thm1.pulls"]


def test_another_papers_expected_gap_is_not_expected_of_ours():
    wrong = Claim(id="wrong", observed=run.cost, bound=0, failure=0, using=[])
    theirs = Paper("theirs", "", [wrong], expected_gaps={("wrong", "bound"): "an erratum"})
    goal = Claim(id="goal", observed=run.cost, bound=0, failure=0, using=["theirs.wrong"])
    assert check_proof("theirs.wrong", papers=[theirs]).ok
    assert not check_proof(goal, papers=[theirs]).ok


def test_a_paper_with_no_warm_start_is_not_cited_for_one():
    theirs = Paper("theirs", "", [Claim(id="few", observed=run.cost, bound=5, failure=0)])
    silent = Claim(id="goal", observed=run.cost, bound=5, failure=0, using=["theirs.few"])
    warm = replace(silent, hypotheses=[Hypothesis("warm", run.warm_samples >= 5)])
    [theorem] = check_proof(silent, papers=[theirs]).theorems
    assert theorem.status == "follows"
    assert "no warm start" in theorem.caveats[0]
    assert "needs no warm start" in check_proof(warm, papers=[theirs])["goal"].reasons[0]


def test_a_wrong_step_with_the_best_arm_in_a_condition_is_a_gap(check):
    count = "sum_rounds(1 if at_best(mean) > at_pulled(mean) else 0)"
    assert check(f"{count} <= T").status == "follows"
    assert check(f"{count} <= T/2").status == "gap"
