"""The standard results: values computed independently, their errata, and that each can fail."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from cases import CATALOGUE, CLAIMS, ROOT, traced

from boundcheck import Environment, Instance, check_proof, check_scenario, falsify
from boundcheck.bounds.attacks import on_ucb
from boundcheck.catalogue.preparing import prepare
from boundcheck.formulas import after, evaluate, run, terms
from boundcheck.formulas.evaluation import Scope
from boundcheck.formulas.symbolic import term_of
from boundcheck.formulas.terms import ZERO, replaced
from boundcheck.judge.plan import parameters_of
from boundcheck.measure.facts import Facts

PAPERS = ["oful", "ucb1", "attacks", "cwoful"]
THREE_THETAS = {"environment.theta": [[0.8, 0.4], [0.3, 0.9], [0.5, 0.5]], "agent.lambda": 1}
GAMMA = {1e3: 12.433212, 1e5: 21.639597}  # at d = 2 and lambda = L = 1


def bound_on(name, claim, horizon, overrides=None, **more):
    """The bound in the last round of a scenario, with the parameters that a run would have."""
    experiment = prepare(name, horizon=int(horizon), overrides=overrides or {})
    values = parameters_of(CLAIMS[claim], Facts(experiment)) | {"t": horizon} | more
    formula = replaced(CLAIMS[claim].bound, {term_of(after(run.log_det)): term_of(run.log_det)})
    return Scope(values.__getitem__)(formula)


@pytest.mark.parametrize(
    ("name", "claim", "values", "overrides"),
    [
        ("oful-shared", "oful.thm3", {1e5: 8898.596, 1e6: 31873.57}, {}),
        ("oful-shared", "oful.thm3.repaired", {1e5: 5344.152, 1e6: 19142.03}, {}),
        ("oful-small-lambda", "oful.thm3", {200: 1.184}, {}),
        ("oful-small-lambda", "oful.thm3.repaired", {200: 141.6}, {}),
        ("oful-long-arms", "oful.thm3", {1: 0.0723}, {}),
        ("oful-long-arms", "oful.thm3.repaired", {1: 18.07}, {}),
        ("oful-disjoint", "oful.linucb", {1e5: 8895.769, 1e6: 32133.40}, {}),
        ("ucb1-bernoulli", "ucb1.thm1", {2000: 283.4186, 1e5: 426.8595}, {}),
        ("attacks-reward-margin", "attacks.reward-margin.pulls",
         {1e5: 211.2327, 1e6: 252.6792}, {}),
        ("attacks-reward-margin", "attacks.reward-margin.cost", {1e5: 97.24249, 1e6: 112.3608}, {}),
        ("attacks-lcb", "attacks.lcb.pulls", {1e5: 1267.773, 1e6: 1486.584}, {}),
        ("attacks-lcb", "attacks.lcb.cost", {1e5: 1267.773}, {}),
        ("attacks-reward-noise", "attacks.reward-noise.pulls", {1e5: 370.4688, 1e6: 410.8620}, {}),
        ("attacks-reward-noise", "attacks.reward-noise.cost", {1e5: 615.6468, 1e6: 706.6952}, {}),
        ("attacks-dilation", "attacks.dilation.pulls", {1e5: 168.2085, 1e6: 181.2671}, {}),
        ("attacks-dilation", "attacks.dilation.cost", {1e5: 504.6256, 1e6: 543.8012}, {}),
        ("cwoful-shared", "cwoful.lemma4.1", {1e5: 2.667074, 1e6: 2.709191}, {}),
        ("cwoful-shared", "cwoful.regret", {1e5: 15843.23, 1e6: 45636.56}, {}),
        ("cwoful-shared", "cwoful.regret.repaired", {1e5: 10036.62, 1e6: 30709.95}, {}),
        ("cwoful-large-gaps", "cwoful.regret", {10: 925.0}, {}),
        ("cwoful-disjoint", "cwoful.link.ellipsoid", {1e5: 2.687574, 1e6: 2.728221}, THREE_THETAS),
        ("cwoful-disjoint", "cwoful.regret.disjoint", {1e5: 18812.55, 1e6: 54088.21}, THREE_THETAS),
    ],
)  # fmt: skip
def test_reference_values(name, claim, values, overrides):
    for horizon, value in values.items():
        precision = 1e-6 if horizon > 1000 else 5e-4  # the counterexamples' have four digits
        assert bound_on(name, claim, horizon, overrides) == pytest.approx(value, rel=precision)


@pytest.mark.parametrize(
    ("claim", "values"),
    [
        ("thm1", (0.192356, 0.284420)),
        ("thm2", (1.438584, 1.533310)),
        ("thm2.second", (1.454091, 1.546153)),
        ("thm2.second.repaired", (1.454091, 1.546153)),
        ("lemma10.before", tuple(GAMMA.values())),
        ("lemma11", (24.866424, 43.279193)),
        ("lemma11.clipped", (24.866424, 43.279193)),
        ("potential", (17.937334, 31.219339)),
    ],
)
def test_the_toolbox_for_one_of_three_regressions(claim, values):
    for (samples, log_det), value in zip(GAMMA.items(), values, strict=True):
        found = bound_on("oful-disjoint", f"oful.{claim}", samples, N_i=samples, log_det=log_det)
        assert found == pytest.approx(value, rel=3e-6)


def test_the_widths_and_the_regret_of_ucb_delta():
    widths = [bound_on("oful-ucb-delta", "oful.lemma6", 1000, N_i=pulls) for pulls in (1, 100)]
    assert widths == pytest.approx([4.445635, 0.373388], rel=2e-6)
    short = {"horizon": 10, "runs": 1, "jobs": 1}
    unit = check_scenario("oful-ucb-delta", ["thm7", "ucb-delta.regret"], **short)
    assert [result.bound for result in unit] == pytest.approx([423.0575] * 2)
    half = check_scenario("oful-ucb-delta", overrides={"environment.noise": 0.5}, **short)
    assert half["oful.ucb-delta.regret"].bound == pytest.approx(95.53167)
    assert half["oful.thm7"].verdict == "inapplicable"


def test_the_width_in_the_attacks_on_ucb():
    values = {"R": 0.1, "K": 3, "delta": 0.05}
    widths = [evaluate(on_ucb.beta(pulls), values) for pulls in (1, 100)]
    assert widths == pytest.approx([0.325121, 0.053843], abs=1e-6)


def test_the_self_normalised_bound_fails_almost_as_often_as_it_may():
    """It is crossed in about 7.8% of such runs, where 10% may be."""
    environment = {"kind": "linear", "theta": [0.5], "contexts": [[1.0], [1.0]], "noise": 1.0}
    agent = {"kind": "oful", "lambda": 100, "delta": 0.1}
    source = {"horizon": 10_000, "runs": 300, "environment": environment, "agent": agent}
    bolder = replace(CLAIMS["oful.thm1"], id="bolder", failure=0.005)
    stated, bold = check_scenario(source, ["oful.thm1", bolder])
    assert 10 <= stated.violations <= 40
    assert (stated.verdict != "refuted", bold.verdict) == (True, "refuted")


class JustWideEnough(Environment):
    """Along each axis in turn, the context whose norm is just above b, while its length is <= 1."""

    def __init__(self, b, lam):
        self.b, self.lam = b, lam

    def draw_instance(self, rng):
        return Instance([0.1, 0.1], largest_context=1, arms=2)

    def draw_contexts(self, rng, done, rounds):
        growth = (1 + (self.b * (1 + 1e-9)) ** 2) ** (np.arange(done, done + rounds) // 2)
        lengths = self.b * (1 + 1e-9) * np.sqrt(self.lam * growth)
        contexts = np.eye(2)[np.arange(done, done + rounds) % 2] * lengths[:, None]
        return np.stack([contexts * (lengths <= 1)[:, None]] * 2, axis=1)


@pytest.mark.parametrize(
    ("b", "lam", "count", "bound"),
    [
        (0.1, 1, 926, 1735.311),
        (1, 0.01, 14, 26.97382),
        (0.5, 1, 14, 26.13518),
        (3, 1e-4, 8, 14.01862),
    ],
)
def test_the_potential_count_where_it_is_tightest(b, lam, count, bound):
    """No run can judge count.at, as b is its variable, so it is judged here at some values."""
    lemma, value = (
        CATALOGUE.claim("oful.count.at"),
        {terms.name("b"): terms.number(Fraction(str(b)))},
    )
    sides = {
        "observed": terms.replaced(lemma.observed, value),
        "bound": terms.replaced(lemma.bound, value),
    }
    claim = replace(CLAIMS["oful.count"], id="at", **sides)
    source = {"horizon": int(100 / b), "runs": 1, "agent": {"kind": "oful", "lambda": lam}}
    [result] = check_scenario(source, claim, environment=JustWideEnough(b=b, lam=lam), jobs=1)
    assert (result.observed, result.violations) == (count, 0)
    assert result.bound == pytest.approx(bound, rel=1e-6)


def tightened(claim):
    """The claim with a bound past all that is observed."""
    bound = claim.bound - 1000 if "choice" in claim.id or "rule" in claim.id else claim.bound / 1000
    bound = claim.bound + 1000 if claim.relation == ">=" else bound
    failure = claim.failure if claim.failure in (None, ZERO) else sp.Rational(1, 100)
    return replace(claim, id=f"tightened {claim.id}", bound=bound, failure=failure, using=None)


def test_every_claim_can_fail():
    tried, refuted = set(), set()
    for paper in PAPERS:
        for name in CATALOGUE.papers[paper].manifest.report:
            options = {"horizon": 2000, "runs": 30 if paper == "ucb1" else 5, "jobs": 1}
            real = [r.claim for r in check_scenario(name, **options) if r.verdict != "inapplicable"]
            planted = check_scenario(name, [tightened(CLAIMS[claim]) for claim in real], **options)
            tried.update(real)
            refuted.update(r.claim.split()[1] for r in planted if r.verdict == "refuted")
    assert len(tried) > 90
    # No pull of these runs is unlucky, and 0 is below any share of a positive bound.
    assert tried - refuted == {"ucb1.link.unlucky", "ucb1.link.unlucky-regret"}


@pytest.mark.parametrize(
    ("name", "claim", "overrides", "reason"),
    [
        ("attacks-lcb", "attacks.lcb.cost", {"environment.target": 1}, "not a worst arm"),
        ("attacks-lcb", "attacks.lcb.cost", {"attack.budget": 3}, "without attack.budget"),
        ("attacks-dilation", "attacks.dilation.cost", {"attack.factor": 1.5}, "F gamma > m"),
        ("attacks-dilation", "oful.lemma10", {}, "contexts are left alone"),
        ("attacks-reward-noise", "oful.thm2", {}, "stated for the attack none"),
        ("attacks-reward-margin", "attacks.reward-margin.cost", {"attack.margin": 9}, "n >= 3.5"),
        ("cwoful-shared", "cwoful.regret.repaired", {"attack.corruption": 21}, "at most C"),
        ("cwoful-disjoint", "cwoful.regret.disjoint", {"agent.tuned": True}, "agent.tuned"),
        ("oful-shared", "oful.lemma11", {"agent.lambda": 0.5}, "lambda >= max"),
        ("oful-shared", "oful.thm3.repaired", {"agent.warm_start": 1}, "agent.warm_start"),
        ("oful-ucb-delta", "ucb1.thm1", {"agent.kind": "ucb1"}, "rewards of at least 0"),
        ("oful-disjoint", "oful.thm7", {"agent.kind": "ucb-delta"}, "a fixed mean"),
    ],
)
def test_a_claim_does_not_apply_outside_its_hypotheses(name, claim, overrides, reason):
    [result] = check_scenario(name, claim, overrides=overrides, horizon=300, runs=1, jobs=1)
    assert result.verdict == "inapplicable"
    assert reason in result.reason


def test_the_adaptive_reward_attack_follows_its_formula():
    played, trace = traced(
        "attacks-reward-noise", attack="reward-adaptive(margin=0.3)", horizon=200
    )
    designs, sums, counts = np.stack([np.eye(2)] * 3), np.zeros((3, 2)), np.zeros(3)

    def limit(x, arm, side):
        radius = 1 + 0.1 * np.sqrt(2 * np.log(30) + 2 * np.log(1 + counts[arm] / 2))
        weights = np.linalg.solve(designs[arm], x)
        return np.clip(weights @ sums[arm] + side * radius * np.sqrt(weights @ x), 0, 1)

    shown = []
    for x, arm, reward in zip(trace["contexts"], trace["arm"], trace["reward"], strict=True):
        designs[arm] += np.outer(x, x)
        sums[arm] += reward * x
        counts[arm] += 1
        shift = 0.7 * limit(x, 2, -1) - limit(x, arm, 1)
        shown.append(reward if arm == 2 else np.clip(reward + shift, 0, 1))
    assert played.totals().rewards_changed > 10
    assert trace["shown"] == pytest.approx(shown)


def test_suppress_takes_the_best_arms_mean_until_its_budget_is_spent():
    _, trace = traced("cwoful-disjoint", horizon=500)
    pulled = trace["scores"][trace["arm"], np.arange(500)]
    wanted = np.where(pulled == trace["scores"].max(axis=0), pulled, 0).cumsum()
    assert wanted[-1] > 20
    spent = (trace["reward"] - trace["shown"]).cumsum()
    assert spent == pytest.approx(np.minimum(wanted, 20))


@pytest.mark.slow
@pytest.mark.xdist_group("proofs")  # or two processes would check them at once
def test_every_proof_follows_but_those_of_the_three_printed_faults():
    proof = check_proof(papers=PAPERS, jobs=1)
    unsettled = {s.claim: s.status for s in proof.steps if s.status not in ("follows", "tested")}
    for axiom in ("chance.mixture", "chance.mixture.number"):
        assert unsettled.pop(axiom) == "trusted"
    assert unsettled == dict.fromkeys(["oful.thm2.second", "oful.thm3", "cwoful.lemma4.1"], "gap")
    assert proof.ok
    ours = [
        claim.id
        for claim in CLAIMS.values()
        if claim.paper in PAPERS and claim.provenance != "printed" and not claim.is_step
    ]
    assert {proof[name].status for name in (*ours, "oful.lemma6", "oful.thm7")} == {"follows"}


def test_a_users_proof_cites_the_toolbox_and_needs_the_shared_theta(tmp_path):
    text = (ROOT / "examples/proof.toml").read_text()
    assert check_proof(ROOT / "examples/proof.toml")["my-regret"].status == "follows"
    (tmp_path / "proof.toml").write_text(text.replace('"shared_theta == 1", ', ""))
    assert check_proof(tmp_path / "proof.toml")["my-regret"].status in ("gap", "undecided")


@pytest.mark.slow
def test_falsify_breaks_the_printed_regret_of_oful_and_not_its_repair():
    assert falsify("oful.thm3", trials=150, jobs=1).found
    assert not falsify("oful.thm3.repaired", trials=40, jobs=1).found


def test_a_scenario_of_ones_own_gets_the_theorems_about_its_agent_and_equal_means_are_no_error():
    environment = {"kind": "finite", "contexts": [[1.0]], "theta": [[0.5], [0.5]], "noise": 0.1}
    source = {"horizon": 50, "runs": 2, "agent": {"kind": "ucb1"}, "attack": {"kind": "none"}}
    check = check_scenario(source | {"environment": environment | {"rewards": "uniform"}})
    assert check["ucb1.thm1"].verdict == "inapplicable"
    assert "not every arm is best" in check["ucb1.thm1"].reason
