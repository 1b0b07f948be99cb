"""The link mu: its values on runs, and its slopes in proofs."""

import math

import pytest
from cases import GLM_AGENT, THREE_CONTEXTS, scenario

from boundcheck import Claim, InputError, bound, check_proof, check_scenario
from boundcheck.formulas import mu, run

LOGISTIC = scenario(THREE_CONTEXTS | {"link": "logistic"}, "none", agent=GLM_AGENT, horizon=200)


def decided(tmp_path, statement, *assume, variables=("a", "b")):
    keys = f"variables = {list(variables)}" if variables else 'when = "every round"\nfailure = 0'
    path = tmp_path / "own.toml"
    path.write_text(
        f'[[conjecture]]\nid = "step"\nstatement = "{statement}"\n'
        f"assume = {list(assume)}\nusing = []\n{keys}\n"
    )
    return check_proof(path)["step"]


@pytest.mark.parametrize(
    ("statement", "assume", "status"),
    [
        ("c_mu*(a - b) <= mu(a) - mu(b)", ["a >= b"], "follows"),
        ("c_mu*(a - b) <= mu(a) - mu(b)", [], "gap"),
        ("abs(mu(a) - mu(b)) <= k_mu*abs(a - b)", [], "follows"),
        ("abs(mu(a) - mu(b)) <= c_mu*abs(a - b)", [], "gap"),
        ("mu(a) - mu((1 - alpha)*a) >= c_mu*alpha*a", ["a >= 0"], "follows"),
        ("mu(a) - mu((1 - alpha)*a) >= c_mu*a", ["a >= 0"], "gap"),
        ("mu(a) - mu(0) <= k_mu*a", ["a >= 0"], "follows"),
        ("mu(a) <= k_mu*a", ["a >= 0"], "gap"),  # mu(0) need not be 0
        ("mu(a) <= k_mu*a", ["has_link == 0"], "follows"),
        ("mu(a) + mu(b) <= 2*mu((a + b)/2)", [], "gap"),  # a link need not be concave
        ("mu(1/a) <= mu(1/a)", [], "gap"),  # it is undefined at 0
    ],
)
def test_a_proof_knows_the_slopes_and_nothing_else(tmp_path, statement, assume, status):
    assert decided(tmp_path, statement, *assume).status == status


@pytest.mark.parametrize(
    ("slope", "status"), [("k_mu", "follows"), ("c_mu", "gap")], ids=["greatest", "least"]
)
def test_a_mean_is_the_link_of_its_score(tmp_path, slope, status):
    statement = f"round_regret <= {slope}*(at_best(score) - at_pulled(score))"
    assert decided(tmp_path, statement, variables=()).status == status


def test_a_witness_keeps_the_means_within_the_links_reach(tmp_path):
    short = "largest_context <= L", "largest_theta <= S"
    assert decided(tmp_path, "mean <= mu(L*S)", *short, variables=()).status != "gap"
    assert decided(tmp_path, "mean <= k_mu*L*S", *short, variables=()).status == "gap"


def judged(observed, value, source=LOGISTIC):
    sure = {"failure": 0, "when": "every round", "algebra": True}
    claim = Claim(id="own", observed=observed, relation="==", bound=value, **sure)
    return check_scenario(source, claim)["own"].verdict


def test_on_a_run_it_is_the_link_and_then_its_tangent():
    assert judged(mu(run.score), run.mean) == "holds"
    assert judged(mu(run.score), run.score) == "refuted"
    assert judged(mu(0.5), 1 / (1 + math.exp(-0.5))) == "holds"
    assert judged(mu(-8), 0.5 - 8 / 4) == "holds"  # no score is negative
    assert judged(mu(-8), -8, scenario(attack="none", horizon=20)) == "holds"


def test_only_a_run_gives_it_a_value():
    claim = Claim(id="own", observed=run.regret, bound=run.T * (mu(1) - mu(0)), failure=0)
    assert bound(claim, T=10).value is None
    assert bound(claim, scenario=LOGISTIC).value is None
    with pytest.raises(InputError, match="unknown function 'mu'"):
        check_scenario(scenario(THREE_CONTEXTS | {"link": "mu(z)"}))
