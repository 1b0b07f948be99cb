"""A user's paper gets all that ours get, through public names alone."""

import json
import re
import shutil
import tomllib

import pytest
import sympy as sp
from cases import ROOT, scenario

import boundcheck
from boundcheck import Claim, Hypothesis, InputError, Name, Paper, check_scenario
from boundcheck.formulas import run
from boundcheck.testing import assert_never_violated

OFUL = ROOT / "examples/oful"
SHORT = {"horizon": 300, "runs": 29, "jobs": 1}


@pytest.fixture
def oful(tmp_path):
    """A copy of the example, and a function that edits one of its files."""
    folder = shutil.copytree(OFUL, tmp_path / "mine", ignore=shutil.ignore_patterns("__pycache__"))

    def edited(file, old, new):
        text = (folder / file).read_text()
        assert old in text
        (folder / file).write_text(text.replace(old, new))
        return folder

    return edited


def verdicts(check):
    return {result.claim: result.verdict for result in check}


def test_the_report_of_a_paper_has_its_claims_alone_and_a_page(cli, tmp_path):
    status, out, _ = cli("report", "--paper", OFUL, "--out", tmp_path, "--jobs=2")
    results = json.loads((tmp_path / "report.json").read_text())["results"]
    assert (status, len(results)) == (0, 14), out
    assert {(row["claim"].split(".")[0], row["verdict"]) for row in results} == {("oful", "holds")}
    page = (tmp_path / "report.html").read_text()
    assert "The elliptical potential" in page
    assert "poisoning" not in page + out


def test_bound_audit_and_list_know_the_paper():
    values = {"t": 1e5, "d": 2, "L": 1, "S": 1, "R": 0.1, "lambda": 1, "delta": 0.1}
    described = boundcheck.bound("oful.thm3.repaired", values, papers=OFUL)
    assert described.value == pytest.approx(5344.152, rel=1e-6)
    audit = boundcheck.audit(papers=OFUL)
    assert (audit.ok, len(audit.claims)) == (True, 7), audit.render(details=True)
    listed = boundcheck.list_names(papers=OFUL).entries
    for kind, name in {"agents": "oful", "scenarios": "four-arms", "observables": "u"}.items():
        assert name in [entry["name"] for entry in listed[kind]]


def test_the_audit_sees_a_wrong_unit_in_a_sum(oful):
    folder = oful("__init__.py", "bound=kappa * after", "bound=L * kappa * after")
    assert not boundcheck.audit("potential", papers=folder).ok


def test_falsify_searches_the_standard_bandit_and_writes_a_command_that_repeats_it(
    oful, cli, tmp_path
):
    options = ["--jobs=2", "--horizon=20", f"--out={tmp_path / 'found.toml'}"]
    assert cli("falsify", "oful.lemma11", "--paper", OFUL, "--trials=10", *options)[0] == 0
    folder = oful("__init__.py", "lam >= sp.Max(1, L**2)", "lam > 0")
    status, _, errors = cli("falsify", "oful.lemma11", "--paper", folder, "--trials=60", *options)
    assert status == 1
    assert cli(*errors.split("again: boundcheck ")[1].split())[0] == 1


def test_a_bug_in_the_agent_is_caught_and_the_cache_follows_each_edit(oful):
    def judged(folder):
        return verdicts(check_scenario("four-arms", papers=folder, cache=True, **SHORT))

    assert judged(oful("agent.py", "compiled = True", "compiled = False"))["oful.width"] == "holds"
    assert judged(oful("agent.py", "arm) ** 2)", "arm))"))["oful.width"] == "refuted"
    folder = oful("__init__.py", "at_pulled(run.ridge_norm)", "2 * at_pulled(run.ridge_norm)")
    assert judged(folder)["oful.lemma11"] == "refuted"


def test_the_property_gate_can_fail(oful):
    folder = oful("__init__.py", "bound=Gamma(t),", "bound=Gamma(t) / 2,")
    with pytest.raises(AssertionError, match=r"oful\.lemma10"):
        assert_never_violated(claims="oful.lemma10", papers=folder, examples=3)


def test_a_claim_is_tied_to_the_exact_class_and_to_the_parameters_that_it_names(oful):
    folder = oful("agent.py", "compiled = True", "scale = 1.0")
    (folder / "child.py").write_text("from .agent import Oful\nclass Child(Oful): ...")

    def theorem(**options):
        check = check_scenario("four-arms", "thm3.repaired", papers=folder, **SHORT | options)
        return check["oful.thm3.repaired"]

    assert theorem(agent=f"{folder}/agent.py:Oful").applicable_runs == 29
    assert theorem(agent="oful(scale=1)").applicable_runs == 29
    assert "agent.scale = 0.1" in theorem(agent="oful(scale=0.1)").reason
    assert "agent.warm_start" in theorem(agent="oful(warm_start=1)").reason
    for other in ("linucb", f"{folder}/child.py:Child"):
        assert theorem(agent=other).reason == "it is stated for the agent oful"
    oful("__init__.py", '"|x| <= L", run.largest_context <= L', '"wide", run["agent.scale"] >= 1')
    assert theorem(agent="oful(scale=2)").applicable_runs == 29
    assert "hypothesis wide fails" in theorem(agent="oful(scale=0.1)").reason


def test_a_new_papers_claims_are_checked_on_our_scenarios_only_on_request():
    options = {"papers": OFUL, "horizon": 20, "runs": 1}
    assert not any(
        name.startswith("oful") for name in verdicts(check_scenario("white-box", **options))
    )
    asked = check_scenario("white-box", "oful.*", **options)
    assert set(verdicts(asked).values()) == {"inapplicable"}
    own = tomllib.loads((OFUL / "scenarios/four-arms.toml").read_text())
    assert "oful.thm2" in check_scenario(own, **options)


@pytest.mark.parametrize(
    "name", ["greedy-cancel", "greedy-multi", "greedy-truncated", "greedy-stuck"]
)
def test_a_copy_of_the_greedy_paper_gives_the_same_results(name, tmp_path):
    original = ROOT / "boundcheck/bounds/greedy"
    folder = shutil.copytree(
        original, tmp_path / "copy", ignore=shutil.ignore_patterns("__pycache__")
    )
    manifest = folder / "__init__.py"
    manifest.write_text(manifest.read_text().replace('id="greedy"', 'id="copy"'))
    options = {"horizon": 300, "runs": 2}
    ours = check_scenario(name, jobs=1, **options).render("json")
    theirs = check_scenario(name, jobs=2, papers=folder, **options).render("json")
    assert '"copy.' in theirs
    assert theirs.replace('"copy.', '"greedy.') == ours


def test_a_file_of_conjectures_is_a_paper(tmp_path, cli):
    text = (OFUL / "scenarios/four-arms.toml").read_text().replace('"oful"', '"linucb"')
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
        file.name for file in files if re.search(r"[\"'](poisoning|greedy)\.", file.read_text())
    ] == []
