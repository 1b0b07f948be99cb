"""A user's paper gets all that ours get, through public names alone."""

import json
import math
import re
import shutil
import tomllib

import pytest
import sympy as sp
from cases import ROOT, scenario

import boundcheck
from boundcheck import Claim, Hypothesis, InputError, Name, Paper, check_scenario
from boundcheck.formulas import run
from boundcheck.testing import assert_follows, assert_never_violated

EXAMPLE = ROOT / "examples/fixed_radius.py"
SHORT = {"horizon": 300, "runs": 29, "jobs": 1}
FOUR_ARMS = (ROOT / "boundcheck/bounds/oful/scenarios/oful-shared.toml").read_text()
FOUR_ARMS = re.sub(r"claims = \[.*?\n]\n", "", FOUR_ARMS, flags=re.S)


@pytest.fixture
def edited(tmp_path):
    """A function that edits a copy of the example."""
    file = tmp_path / "mine.py"
    shutil.copy(EXAMPLE, file)

    def edit(old, new):
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))
        return file

    return edit


def verdicts(check):
    return {result.claim: result.verdict for result in check}


def test_the_report_of_a_paper_has_its_claims_alone_and_a_page(cli, tmp_path):
    status, out, _ = cli("report", "--paper", EXAMPLE, "--out", tmp_path)
    results = json.loads((tmp_path / "report.json").read_text())["results"]
    assert (status, len(results)) == (0, 4), out
    assert {(row["claim"].split(".")[0], row["verdict"]) for row in results} == {("fixed", "holds")}
    page = (tmp_path / "report.html").read_text()
    assert "Regret with a fixed radius" in page
    assert "poisoning" not in page + out


def test_bound_audit_proof_and_list_know_the_paper():
    values = {"T": 1e5, "d": 2, "L": 1, "S": 1, "R": 0.1, "lambda": 1, "delta": 0.1}
    described = boundcheck.bound("fixed.regret", values, papers=EXAMPLE)
    assert described.value == pytest.approx(5344.152 * math.sqrt(2 * math.log(2)), rel=1e-6)
    audit = boundcheck.audit(papers=EXAMPLE)
    assert (audit.ok, len(audit.claims)) == (True, 4), audit.render(details=True)
    assert_follows(papers=EXAMPLE)
    listed = boundcheck.list_names(papers=EXAMPLE).entries
    for kind, name in {"agents": "fixed", "scenarios": "four-arms", "observables": "u"}.items():
        assert name in [entry["name"] for entry in listed[kind]]


def test_the_audit_sees_a_wrong_unit_in_a_sum(edited):
    file = edited("observed=sum_rounds(run.u**2)", "observed=sum_rounds(L * run.u**2)")
    findings = boundcheck.audit("potential", papers=file).findings
    assert "units" in [finding.check for finding in findings if finding.unexpected]


@pytest.mark.slow
def test_falsify_searches_the_standard_bandit_and_writes_a_command_that_repeats_it(
    edited, cli, tmp_path
):
    options = ["--jobs=2", "--horizon=20", f"--out={tmp_path / 'found.toml'}"]
    assert cli("falsify", "fixed.potential", "--paper", EXAMPLE, "--trials=10", *options)[0] == 0
    file = edited("lam >= sp.Max(1, L**2)", "lam > 0")
    status, _, errors = cli("falsify", "fixed.potential", "--paper", file, "--trials=60", *options)
    assert status == 1
    assert cli(*errors.split("again: boundcheck ")[1].split())[0] == 1


def test_a_bug_in_the_agent_is_caught_and_the_cache_follows_each_edit(edited):
    def judged(file):
        return verdicts(check_scenario("four-arms", papers=file, cache=True, **SHORT))

    assert judged(edited("compiled = True", "compiled = False"))["fixed.choice"] == "holds"
    assert judged(edited("+ self.beta *", "+ 2 * self.beta *"))["fixed.choice"] == "refuted"
    file = edited("at_pulled(run.ridge_norm)", "2 * at_pulled(run.ridge_norm)")
    assert judged(file)["fixed.potential"] == "refuted"


def test_the_property_gate_can_fail(edited):
    file = edited("bound=2 * G,", "bound=G / 10,")
    with pytest.raises(AssertionError, match=r"fixed\.potential"):
        assert_never_violated(claims="fixed.potential", papers=file, examples=3)


def test_a_claim_is_tied_to_the_exact_class_and_to_the_parameters_that_it_names(edited):
    edited("compiled = True", "scale = 1.0")
    file = edited("FOUR_ARMS = {", "class Child(FixedRadius): ...\nFOUR_ARMS = {")

    def theorem(**options):
        return check_scenario("four-arms", "regret", papers=file, **SHORT | options)["fixed.regret"]

    assert theorem(agent=f"{file}:FixedRadius").applicable_runs == 29
    assert theorem(agent="fixed(scale=1)").applicable_runs == 29
    assert "agent.scale = 0.1" in theorem(agent="fixed(scale=0.1)").reason
    assert "agent.warm_start" in theorem(agent="fixed(warm_start=1)").reason
    assert theorem(agent="linucb").reason == "it is stated for the agent fixed"
    assert theorem(agent=f"{file}:Child").covered_runs == 29  # by its pulls, and not by its class
    edited('"lambda >= max(1, L^2)", lam >= sp.Max(1, L**2)', '"wide", run["agent.scale"] >= 1')
    assert theorem(agent="fixed(scale=2)").applicable_runs == 29
    assert "hypothesis wide fails" in theorem(agent="fixed(scale=0.1)").reason


@pytest.mark.parametrize(
    ("paper", "name"), [(EXAMPLE, "fixed"), ("oful", "oful")], ids=["mine", "ours"]
)
def test_a_new_papers_claims_are_checked_on_our_scenarios_only_on_request(paper, name):
    options = {"papers": paper, "horizon": 20, "runs": 1}
    assert not any(row.claim.startswith(name) for row in check_scenario("white-box", **options))
    asked = check_scenario("white-box", f"{name}.[rt][eh]*", **options)
    assert set(verdicts(asked).values()) == {"inapplicable"}
    assert f"{name}.potential" in check_scenario(tomllib.loads(FOUR_ARMS), **options)


@pytest.mark.parametrize(
    ("name", "jobs"),
    [
        *((f"greedy-{name}", 1) for name in ("cancel", "multi", "truncated", "stuck")),
        pytest.param("greedy-cancel", 2, marks=pytest.mark.slow),
    ],
)
def test_a_copy_of_the_greedy_paper_gives_the_same_results(name, jobs, tmp_path):
    original = ROOT / "boundcheck/bounds/greedy"
    folder = shutil.copytree(
        original, tmp_path / "copy", ignore=shutil.ignore_patterns("__pycache__")
    )
    manifest = folder / "__init__.py"
    manifest.write_text(manifest.read_text().replace('id="greedy"', 'id="copy"'))
    options = {"horizon": 300, "runs": 2}
    ours = check_scenario(name, jobs=1, **options).render("json")
    theirs = check_scenario(name, jobs=jobs, papers=folder, **options).render("json")
    assert '"copy.' in theirs
    assert theirs.replace("copy.", "greedy.") == ours


def test_a_file_of_conjectures_is_a_paper(tmp_path, cli):
    text = FOUR_ARMS.replace('"oful"', '"linucb"')
    text += '[[conjecture]]\nid = "small"\nstatement = "regret <= 100"\nfailure = 0.1\n'
    (tmp_path / "note.toml").write_text(text + 'agents = "linucb"\n')
    status, out, _ = cli("report", "--paper", tmp_path / "note.toml", "--out", tmp_path, "--jobs=1")
    assert status == 0
    assert re.search(r"small +conjecture +note .* holds", out)
    assert boundcheck.bound("note.small", papers=tmp_path / "note.toml").value == 100


def test_a_papers_name_shadows_ours_for_its_own_claims_alone():
    names = {"target_pulls": Name("mine", "7 + 0*t"), "L": Name("mine", "-5", kind="parameter")}
    claims = [
        Claim(id="own", observed=run.target_pulls + run.L, bound=9, failure=0),
        Claim(id="core", observed=run.non_target_pulls, bound=99, failure=0),
        Claim(id="named", observed=run.reward, bound=9, failure=0, assumes=["poisoning.H3"]),
    ]
    paper, outside = Paper("p", "", claims, names=names), scenario(agent={"lambda": 0.5})
    outside["conjecture"] = [{"id": "c", "statement": "target_pulls <= 1", "failure": 0}]
    check = check_scenario(outside, ["p.*", "c"], papers=paper, jobs=1)
    assert check["p.own"].observed == 2
    assert "target_pulls is its own" in check["p.own"].caveat
    assert check["p.core"].observed == 300 - check["c"].observed == check.means["non_target_pulls"]
    assert "H3, lambda >= L fails" in check["p.named"].reason


def test_a_conjecture_can_assume_a_papers_hypothesis():
    table = {"id": "c", "statement": "cost <= 99", "failure": 0, "assume": "poisoning.H2"}
    source = scenario(conjecture=[table], runs=29)
    assert check_scenario(source, "c", jobs=1)["c"].verdict == "holds"
    assert "H2" in check_scenario(source, "c", overrides={"environment.target": 1})["c"].reason
    with pytest.raises(InputError, match=r"did you mean 'poisoning\.H"):
        check_scenario(source | {"conjecture": [table | {"assume": "poisoning.H9"}]})


SURE = Claim(id="c", observed=run.cost, bound=5, failure=0)


@pytest.mark.parametrize(
    ("paper", "named"),
    [
        ("no/such/folder", "no such paper"),
        (ROOT / "docs", "needs __init__.py"),
        (ROOT / "examples/budget.py", "defines no 'PAPER'"),
        (Paper("greedy", "", [SURE]), "two papers have the id"),
        (Paper("p", "", [SURE], agents={"linucb": boundcheck.Agent}), "another agent"),
        (Paper("p", "", [SURE], names={"arm": Name("mine", "t")}), "'arm' is built in"),
        (Paper("p", "", [SURE], names={"cost": Name("mine", "cots")}), "unknown name 'cots'"),
        (Paper("p", "", [SURE], names={"cost": Name("mine", "cost + 1")}), "in terms of itself"),
        (Paper("p", "", [SURE], assumes=[Hypothesis("h", sp.Symbol("zz") > 0)]), "name 'zz'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_paper_is_refused(paper, named):
    with pytest.raises(InputError, match=named):
        check_scenario(scenario(), papers=paper)


def test_the_engine_names_no_paper():
    folders = [ROOT / "boundcheck" / name for name in ("claims", "check", "report", "cli", "sim")]
    files = [file for folder in folders for file in folder.rglob("*.py")]
    assert [
        file.name
        for file in files
        if re.search(r"[\"'](poisoning|greedy|oful|ucb1|attacks|cwoful)\.", file.read_text())
    ] == []
