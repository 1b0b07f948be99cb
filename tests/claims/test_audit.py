"""Each check of the audit passes what is right and fails a planted fault, with a true witness."""

import json
from dataclasses import replace

import numpy as np
import pytest
import sympy as sp
from cases import CATALOGUE, CLAIMS, ONE_CONTEXT, scenario
from sympy import log, sqrt

from boundcheck import Claim, Hypothesis, Paper, audit, bound
from boundcheck.bounds.poisoning.symbols import K, L, R, S, T, alpha, c, delta, gamma, k
from boundcheck.catalogue.preparing import prepare
from boundcheck.claims.audit import units
from boundcheck.formulas import run
from boundcheck.formulas.structure import names_in
from boundcheck.measure.facts import Facts
from boundcheck.measure.measuring import Measurer


def planted(name, **changes):
    return replace(CLAIMS[f"poisoning.{name}"], id="planted", **changes)


def formula(name):
    return CATALOGUE.papers["poisoning"].written[f"poisoning.{name}"].bound


def failures(claim):
    return [finding for finding in audit(claim).findings if finding.status == "fails"]


def conjecture(bound, **more):
    return Claim(id="mine", observed=run.cost, bound=bound, failure=delta, **more)


def test_it_finds_the_lost_slope_and_the_dropped_terms():
    assert {f.check for f in failures("poisoning.lemma8")} == {"units", "counting"}
    counting = {
        name: [f.known for f in failures(f"poisoning.{name}") if f.check == "counting"]
        for name in ("thm3", "thm4")
    }
    assert counting == {"thm3": ["erratum 6"], "thm4": ["erratum 9", "erratum 6"]}


@pytest.mark.parametrize(
    ("claim", "check"),
    [
        (planted("thm1", bound=formula("thm1") * gamma), "units"),
        (planted("lemma1", bound=formula("lemma1").subs(L, L**2)), "units"),
        (planted("lemma5", bound=formula("lemma5") * c), "units"),
        (planted("lemma8"), "units"),
        (planted("lemma1", bound=formula("lemma1") / run.t), "direction"),
        (replace(conjecture(S * L * sqrt(T) / K), observed=run.regret), "direction"),
        (replace(conjecture(1e4 * S * L * sqrt(T) / K), observed=run.regret), "direction"),
        (planted("thm2", growth=log(T) ** 2), "growth"),
        (planted("thm1.sharp", bound=formula("thm1")), "growth"),
        (conjecture(T, growth=sqrt(T)), "growth"),
        (conjecture(T ** (sp.erf(T) * 3 / 4), growth=sqrt(T)), "growth"),
        (conjecture(K * log(T) * alpha), "direction"),
        (conjecture(K * log(T * delta)), "direction"),
        (conjecture(log(T) / K), "direction"),
        (conjecture(K / log(T)), "direction"),
        (planted("thm1", bound=formula("thm1") * 0.999), "counting"),
        (planted("thm2", bound=formula("thm2") / 2), "counting"),
        (planted("thm1.pulls.repaired", bound=formula("thm1") / 20), "counting"),
        *(
            pytest.param(
                planted(name, bound=0.999 * formula(name), **keys),
                "counting",
                marks=[] if name.startswith("thm1") else pytest.mark.slow,
            )
            for name in ("thm1.repaired", "thm1.sharp", "thm2.repaired", "thm3.repaired")
            for keys in ({}, {"using": None})
        ),
        (planted("thm1", failure=delta), "failure rate"),
        (planted("lemma4.repaired", failure=delta), "failure rate"),
        (
            planted("link.glm.epsilon-low", bound=c / k, reduces_to="poisoning.link.epsilon-low"),
            "linear case",
        ),
    ],
)
def test_a_planted_fault_fails_its_check(claim, check):
    if check not in ("counting", "failure rate"):  # only these two read the proof
        claim = replace(claim, steps=(), using=None)
    assert check in {finding.check for finding in failures(claim) if finding.unexpected}


def test_a_witness_can_be_put_into_bound():
    [fault] = failures(halved := planted("thm1", bound=formula("thm1") / 2))
    assert f"the right {bound(halved, fault.witness).value:.6g}" in fault.statement
    assert f"the left side is {bound('poisoning.thm1', fault.witness).value:.6g}" in fault.statement


def test_it_says_how_it_checked_and_what_it_could_not():
    def of_rewards(claim):
        return audit(claim).findings[0]

    assert of_rewards(conjecture(R / gamma)).status == "shown symbolically"
    hidden = of_rewards(conjecture(100 + log(R) - log(gamma)))
    assert (hidden.status, hidden.points) == ("checked numerically", 500)
    assert of_rewards(conjecture(S)).status == "fails"
    assert of_rewards(conjecture(S, hypotheses=[Hypothesis("", S <= 1)])).status == "not checked"
    own = replace(conjecture(T), observed=sp.Symbol("mine"), observables={"mine": len})
    assert of_rewards(own).status == "not checked"


@pytest.mark.parametrize(
    ("bound", "stated"), [(1 / log((T + 1) / T), sp.S.One), (log(T) / (1 - T / (T + K)), log(T))]
)
def test_terms_that_cancel_show_no_false_growth(bound, stated):
    findings = audit(conjecture(bound, growth=stated)).findings
    assert [f.status for f in findings if f.check == "growth"] in (["fails"], ["not checked"])


def test_a_conjecture_with_smoothed_names_keeps_its_contexts():
    s, sigma = sp.symbols("s sigma")
    assert failures(replace(conjecture(s * sqrt(T) / sigma**2), observed=run.regret)) == []


def test_a_fault_outside_the_hypotheses_is_none():
    peaked = log(T) * (10 - K) * K
    assert failures(conjecture(peaked, hypotheses=[Hypothesis("", K <= 5)])) == []
    assert failures(conjecture(peaked, hypotheses=[Hypothesis("", K <= 9)]))


def test_an_erratum_that_stops_appearing_is_unexpected():
    sound = Claim(id="c", observed=run.cost, bound=K * log(T), failure=delta)
    paper = Paper("own", "Us", [sound], audit_faults={("c", "units: rewards"): "erratum 99"})
    result = audit("own.c", papers=paper)
    assert not result.ok
    assert "it should fail, erratum 99" in result.render()


def smoothed(scale):
    theta = [[0.125 * scale, 0.0], [0.0, 0.25 * scale]]
    environment = {"kind": "smoothed", "theta": theta, "sigma": 0.3, "noise": 0.125 * scale}
    return scenario(environment, "none", agent={"kind": "greedy", "warm_start": 5}, horizon=40)


def poisoned(rewards=1.0, contexts=1.0):
    theta = np.array(ONE_CONTEXT["theta"]) * rewards / contexts
    environment = {"contexts": [[contexts]], "theta": theta, "noise": 0.1 * rewards}
    return scenario(
        ONE_CONTEXT | environment, "black-box", 0.4, {"lambda": contexts**2}, horizon=40
    )


@pytest.mark.parametrize(
    ("what", "sources", "claims"),
    [
        ("rewards", (poisoned(), poisoned(rewards=4.0)), "poisoning."),
        ("contexts", (poisoned(), poisoned(contexts=4.0)), "poisoning."),
        ("rewards", (smoothed(1), smoothed(4)), "greedy."),
    ],
)
def test_the_table_of_units_is_how_the_simulator_scales(what, sources, claims):
    def measured(source):
        measurer = Measurer(Facts(prepare(source)))
        for block in measurer.run.blocks({"rounds", "agent", "attacker"}):
            measurer.move_to(block)
            values = {
                name: measurer.look_up(name, owner.vocabulary) for name, owner in used.items()
            }
        return values

    used = {
        name: claim
        for claim in CLAIMS.values()
        if claim.id.startswith(claims) and not claim.is_about_links
        for name in names_in(claim.statement) - set(claim.constants)
    }
    assert len(used) > 10
    before, after = map(measured, sources)
    for name, claim in used.items():
        power = float(units.rescalings(claim)[what][name])
        np.testing.assert_allclose(after[name], before[name] * 4.0**power, err_msg=name)


def test_the_command(cli, tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text('[[conjecture]]\nid = "[a|b]"\nstatement = "cost <= K/gamma"\nfailure = 0.1')
    status, out, _ = cli("audit", path)
    assert (status, "FAILS" in out, "conjecture" in out, "gamma=" in out) == (1, True, True, True)
    assert r"\[a\|b\]" in cli("audit", path, "--format", "markdown")[1]
    assert "gamma=" in cli("audit", path, "--format", "csv")[1]
    status, out, _ = cli("audit", "poisoning.lemma8", "--format", "json")
    assert status == 0
    assert {finding["known"] for finding in json.loads(out)["findings"]} == {"erratum 9", None}
    status, _, error = cli("audit", "poisoning.thm9")
    assert (status, error.count("\n"), "unknown claim" in error) == (2, 1, True)
