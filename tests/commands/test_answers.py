"""One answer for each result of a paper, the same in every view, with a replay that works."""

import html
import json
import re
import shlex
import tomllib
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from boundcheck import (
    Claim,
    Erratum,
    InputError,
    Paper,
    bound,
    check_proof,
    check_scenario,
    make_report,
)
from boundcheck.catalogue.catalogue import Catalogue
from boundcheck.commands.replays import command
from boundcheck.formulas import run
from boundcheck.views.page.document import page
from boundcheck.views.page.plots import figure_of_bounds

PAPER = """
from functools import partial

from boundcheck import Claim, Erratum, Paper
from boundcheck.formulas import run

def on(horizon, *claims, **more):
    environment = {"kind": "finite", "contexts": [[1.0]], "theta": [[1.0], [0.1], [0.9]]}
    return {"horizon": horizon, "runs": 29, "environment": environment, "claims": claims, **more}

rounds = run.target_pulls + run.non_target_pulls + run.reward_change  # T, with no attack
sure = partial(Claim, observed=rounds, trivial=run.T**2, failure=0, provenance="printed")
PAPER = Paper(
    "note",
    "A <note>",
    [
        sure(id="loose", bound=4 * run.T, rests_on=["step"]),
        sure(id="late", bound=50),
        sure(id="wrong", bound=3),
        sure(id="slow", bound=20),
        sure(id="mistaken", bound=run.T),
        sure(id="idle", bound=run.T),
        sure(id="reading", bound=2),
        sure(id="step", bound=4, is_step=True),
    ],
    labels={"wrong": "Theorem <3>", "slow": "Lemma 2"},
    scenarios={
        "short": on(
            10, "loose", "late", "wrong", "slow", "mistaken", "reading", "step", title="Ten rounds"
        ),
        "long": on(30, "slow", expect_refuted=["slow"]),
    },
    errata=[
        Erratum("slow", "long", "loose", reason="It forgets T.", grade="firm", slow=True),
        Erratum("mistaken", "short"),
        Erratum("reading", "short", grade="our reading", remark_on="late"),
    ],
)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("it's a `folder`")
    (folder / "note.py").write_text(PAPER)
    return folder


@pytest.fixture(scope="module")
def report(folder):
    return make_report(papers=folder / "note.py", full=True, jobs=1)


def answers(report):
    return {each.claim.removeprefix("note."): each for each in report.statements}


def test_each_result_has_one_status(report):
    assert {name: each.status for name, each in answers(report).items()} == {
        "loose": "supported",
        "late": "supported",
        "wrong": "false",
        "slow": "false",
        "mistaken": "supported",  # its erratum was run as written, and refutes nothing
        "idle": "untested",
    }


def test_a_counterexample_counts_though_the_claim_holds_elsewhere(report):
    slow = answers(report)["slow"]
    assert (slow.verdicts, slow.rerun) == ({"holds": 1, "refuted": 1}, True)
    assert (slow.grade, slow.repair, slow.reason) == ("firm", "note.loose", "It forgets T.")


def test_a_supported_one_has_its_slack_and_its_first_horizon(report):
    loose, late = answers(report)["loose"], answers(report)["late"]
    assert (loose.looseness, late.looseness) == (4, 5)
    assert late.informative_from == 8  # the first T with T^2 > 50


def test_a_false_step_or_reading_is_a_remark(report):
    loose, late = answers(report)["loose"], answers(report)["late"]
    assert loose.false_premises == [each.claim for each in loose.remarks] == ["note.step"]
    assert [(each.claim, each.grade) for each in late.remarks] == [("note.reading", "our reading")]
    assert re.search(r"^loose .* false premise", report.render(), re.MULTILINE)


def test_every_view_opens_with_the_same_answers(report):
    assert list(json.loads(report.render("json")))[:2] == ["schema", "statements"]
    text, markdown = report.render().split("\n\n")[0], report.render("markdown").split("\n\n")[1]
    listed = html.unescape(page(report, "")).split('<ul class="answers">')[1].split("</ul>")[0]
    rows = [re.sub(r"</?(a|b|p|small|strong)\b[^>]*>", " ", row) for row in listed.split("<li>")]
    for each in report.statements:
        for lines in (text.splitlines(), markdown.replace("\\", "").splitlines(), rows):
            [line] = [line for line in lines if line.strip("| ").startswith(f"{each.name} ")][:1]
            assert each.status in line
    assert re.search("The scenario +short *: Ten rounds", "".join(rows))
    assert "Theorem <3>" not in page(report, "") + report._repr_html_()


def test_no_other_view_calls_a_false_claim_true(report, folder):
    papers = folder / "note.py"
    assert "note.slow is false all the same" in report.render(details=True)
    assert "short refutes it" in bound("reading", papers=papers).render()


def replays(report):
    return [one for each in report.statements for one in (*each.counterexamples, *each.remarks)]


def assert_refutes(cli, against):
    _, out, errors = cli(*shlex.split(against.replay)[1:], "--format=json", "--jobs=1")
    rows = json.loads(out or pytest.fail(errors))["results"]
    assert [(row["claim"], row["verdict"]) for row in rows] == [(against.claim, "refuted")]


def test_each_replay_refutes_from_another_folder(report, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert len(replays(report)) == 4
    for against in replays(report):
        assert f"$ {against.replay}\n" in report.render()
        assert f"`` {against.replay} ``" in report.render("markdown")
        assert_refutes(cli, against)


def test_a_replay_repeats_the_reports_options(folder, cli):
    changes = {"environment.theta": [[0.5], [0.1]], "environment.rewards": "uniform"}
    report = make_report(papers=folder / "note.py", horizon=60, overrides=changes, jobs=1)
    late = answers(report)["late"]
    assert (late.status, late.grade, late.rerun) == ("false", "as entered", True)
    assert "environment.rewards" in late.replay
    assert_refutes(cli, late.counterexamples[0])
    assert "--horizon" not in answers(report)["slow"].unconfirmed[0].replay


def test_a_paper_with_no_file_has_no_replay():
    scope = {}
    exec(PAPER, scope)
    report = make_report(papers=scope["PAPER"], jobs=1)
    assert answers(report)["wrong"].replay is None
    assert "No command can replay it" in " ".join(report.render().split())


def test_a_report_is_a_frame_and_a_notebook_table(report):
    assert list(report.to_frame()["verdict"].dropna()) == [each.verdict for each in report.results]
    assert "<table>" in report._repr_html_()


def test_an_unknown_grade_is_refused():
    with pytest.raises(InputError, match="did you mean 'firm'"):
        Erratum("a", "b", grade="frim")


def test_a_lemma_is_false_by_a_witness_or_in_another_paper_and_no_horizon_is_made_up(tmp_path):
    start = 'horizon = 50\nruns = 29\n[environment]\nkind = "k-armed"\nmeans = [0.3, 0.9]\n'
    start += '[agent]\nkind = "ucb1"\n[shared]\nfailure = 0\n'
    claims = {
        "a": [
            'id = "square"\nvariables = ["x"]\nstatement = "x**2 <= x"',
            'id = "root"\nvariables = ["x"]\nstatement = "sqrt(x) <= x + 1"',
            'id = "few"\nstatement = "non_target_pulls <= 0.5"',
            'id = "huge"\nstatement = "sum_rounds(shown_reward**2) <= 1e9*T"',
            'id = "early"\nstatement = "non_target_pulls <= 20 + T**2/100"',
        ],
        "b": ['id = "cites"\nstatement = "non_target_pulls <= 1 + 0.9*T"\nusing = ["a.few"]'],
    }
    for name, tables in claims.items():
        text = start + "".join(f"[[conjecture]]\n{table}\n" for table in tables)
        (tmp_path / f"{name}.toml").write_text(text)
    report = make_report(papers=[tmp_path / "a.toml", tmp_path / "b.toml"], jobs=1)
    found = {each.claim: each for each in report.statements}
    assert found["a.square"].status == "false"
    assert found["a.square"].replay.startswith("boundcheck proof a.square --paper")
    assert (found["a.root"].status, found["a.root"].proof) == ("untested", "gap")
    assert found["b.cites"].false_premises == ["a.few"]
    assert (found["a.huge"].status, found["a.huge"].informative_from) == ("supported", None)
    assert found["a.square"].scenario is None
    assert "In the proof, at a.square" not in report.render()
    early = found["a.early"]  # the roots of 20 + T^2/100 = T are 27.6 and 72.4
    assert (early.informative_from, early.informative_until) == (28, 72)
    assert re.search(r"^early .* 28 to 72$", report.render(), re.MULTILINE)
    text = page(report, "")
    assert "from T = 28 to 72, and is vacuous after that" in text
    assert "may be vacuous" in text
    assert "Without a <code>trivial</code> bound" in text
    assert "1000000000" not in "".join(re.findall("<math>.*?</math>", text))
    top = text.split('<div class="outcome')[1].split("</div>")[0]
    assert [top.count(f'"#claim-a.{name}"') for name in ("few", "square", "root")] == [1, 1, 2]
    assert re.search('untested.*"#claim-a.root".*in the proof of.*"#claim-a.root"', top, re.DOTALL)


CHAIN = """
from functools import partial

from boundcheck import Claim, Paper
from boundcheck.formulas import run

environment = {"kind": "finite", "contexts": [[1.0]], "theta": [[1.0], [0.1], [0.9]]}
count = partial(Claim, observed=run.non_target_pulls, failure=0, provenance="printed")
PAPER = Paper(
    "chain",
    "A chain",
    [
        count(id="root", bound=0.5),
        count(id="middle", bound=run.T, rests_on=["root"]),
        count(id="top", bound=2 * run.T, using=["middle"]),
        count(id="step", bound=run.T, using=["root"], is_step=True),
        count(id="sketched", bound=2 * run.T, rests_on=["step"]),
        count(id="unsure", bound=run.T, failure=run.delta),
        count(id="hopeful", bound=run.T, rests_on=["unsure"]),
    ],
    scenarios={"short": {"horizon": 20, "runs": 29, "environment": environment}},
)
"""


@pytest.fixture(scope="module")
def chain():
    scope = {}
    exec(CHAIN, scope)
    return make_report(papers=scope["PAPER"], jobs=1)


def test_a_false_premise_is_found_behind_a_lemma_that_has_no_written_proof(chain):
    [top] = [each for each in chain.statements if each.claim == "chain.top"]
    assert (top.proof, top.false_premises) == ("follows", ["chain.root"])


def test_a_false_premise_is_found_behind_a_written_step_that_no_written_proof_cites(chain):
    [sketched] = [each for each in chain.statements if each.claim == "chain.sketched"]
    assert (sketched.proof, sketched.false_premises) == (None, ["chain.root"])


def test_a_report_shows_the_gap_of_a_lemma_that_no_written_proof_cites(chain):
    proofs = {each.claim: each.proof for each in chain.statements}
    assert (proofs["chain.hopeful"], proofs["chain.unsure"]) == ("gap", None)
    assert [each.claim for each in chain.proofs if each.unexpected] == ["chain.hopeful"]
    assert "the proof needs 0.5 and the claim allows 0" in " ".join(chain.render().split())


def test_the_summary_names_a_proof_that_is_undecided(chain):
    proofs = [
        replace(each, status="undecided") for each in chain.proofs if each.status == "follows"
    ]
    unsure = replace(chain, proofs=proofs)
    assert "Undecided, so perhaps wrong: the proof of chain.top." in unsure.render()
    assert "neither shown nor faulted" in page(unsure, "")
    assert "Undecided, so" not in chain.render()


def test_a_plot_that_holds_says_that_its_claim_is_false_elsewhere():
    check = check_scenario("weak-white-box", "poisoning.lemma1", runs=1, curves=True, jobs=1)
    assert page(check, "").count("erratum-2, which is not drawn here, refutes it") == 1


@pytest.mark.parametrize(
    ("observed", "trivial"),
    [
        ("COUNT", "T"),
        ("2*COUNT + cost", "3*T"),
        ("COUNT**2", "T**2"),
        ("COUNT*cost", "T**2"),
        ("sum_rounds(2 if reward > 0 else 0)", "2*T"),
        ("COUNT + reward_change", None),
    ],
)
def test_a_count_of_rounds_has_a_trivial_bound(tmp_path, observed, trivial):
    observed = observed.replace("COUNT", "sum_rounds(1 if round_regret >= 0.1 else 0)")
    claim = f'[[conjecture]]\nid = "few"\nstatement = "{observed} <= 5"\nfailure = 0\n'
    (tmp_path / "a.toml").write_text(claim)
    assert bound("few", papers=tmp_path / "a.toml").trivial == trivial


def test_the_calculator_says_what_is_amiss_with_its_values(tmp_path):
    (tmp_path / "a.toml").write_text(
        '[[conjecture]]\nid = "few"\ndefine = { eps = "0.1" }\nassume = ["K >= 3"]\n'
        'statement = "cost <= K*log(T)/eps"\nfailure = 0\n'
    )
    few = partial(bound, "few", papers=tmp_path / "a.toml", T=[10, 1000])

    def legend(arms):
        return [each.get_text() for each in figure_of_bounds(few(K=arms)).legends[0].get_texts()]

    assert "a hypothesis fails" in legend([2, 3])
    assert "a hypothesis fails" not in legend([3, 4])
    assert "--scenario" in few().render()


def test_a_factor_on_both_sides_hides_no_gap_in_a_sum_under_no_attack(tmp_path):
    (tmp_path / "a.toml").write_text(
        """
[shared]
agents = ["oful"]
attacks = ["none"]
assume = ["shared_theta == 1", "oful.standing", "lambda >= max(1, L**2)"]
failure = "delta"
using = ["oful.lemma10", "oful.lemma11"]

[shared.define]
G = "d*log(1 + T*L**2/(d*lambda))"
beta = "sqrt(lambda)*S + R*sqrt(2*log(1/delta) + G)"

[[conjecture]]
id = "halved"
statement = "beta**2*sum_rounds(at_pulled(ridge_norm)**2) <= beta**2*G"

[[conjecture]]
id = "right"
statement = "beta**2*sum_rounds(at_pulled(ridge_norm)**2) <= 2*beta**2*G"
"""
    )
    proof = check_proof(papers=tmp_path / "a.toml", jobs=1)
    assert (proof["a.halved"].status, proof["a.right"].status) == ("gap", "follows")


def horizons(limit, failure=0, **values):
    claim = Claim(id="a", observed=run.cost, bound=limit, trivial=run.T, failure=failure)
    return " ".join(bound(claim, **values).render().split()).split(" informative ")[1]


def test_bound_says_where_a_bound_turns_vacuous_again():
    assert horizons(run.T**2 / 100) == "from T = 1 to 99"
    assert horizons(10, run.T / 1000) == "from T = 11 to 999"  # then it may always fail
    assert horizons(10) == "from T = 11"


def test_bound_names_only_the_best_case_that_it_takes():
    assert horizons(run.t / 2) == "from T = 1"
    assert horizons(run.N_i / 2) == "from T = 1, taking N_i = T"
    count = bound(Claim(id="a", observed=run.cost, bound=run.N_i / 2, failure=0))
    assert "norm" not in count.render()
    assert "in units of the norm" in bound("poisoning.lemma1").render()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('labels = { fwe = "Lemma 1" }', "a.toml: labels: unknown claim 'a.fwe'; did you mean"),
        ('options = ["agent.warmstart"]', "a.toml: options: .* mean 'agent.warm_start'"),
        ('options = ["attack.margni"]', "a.toml: options: .* mean 'attack.margin'"),
    ],
)
def test_a_slip_in_a_manifest_names_its_file_and_key(tmp_path, keys, message):
    claim = '[[conjecture]]\nid = "few"\nstatement = "cost <= 1"\nfailure = 0\n'
    (tmp_path / "a.toml").write_text(f"[paper]\n{keys}\n{claim}")
    with pytest.raises(InputError, match=message):
        Catalogue([tmp_path / "a.toml"])


def test_an_option_may_be_any_parameter_of_a_plug_in_that_a_claim_only_names():
    claim = Claim(id="a", observed=run.cost, bound=1, failure=0, attacks=["Mine"])
    assert Catalogue([Paper("p", "", claim, options="attack.own")]).requested
    with pytest.raises(InputError, match="paper p: options: unknown option 'agent"):
        Catalogue([Paper("p", "", claim, options="agent.own")])
    for paper in Catalogue().papers.values():
        for option in paper.manifest.options:
            paper._require_option(option)


def test_a_proof_keeps_cited_papers_apart_and_gives_the_terms_at_a_gap(tmp_path):
    (tmp_path / "a.toml").write_text(
        '[[conjecture]]\nid = "few"\nstatement = "cost <= K"\nfailure = 0\n'
    )
    (tmp_path / "b.toml").write_text(
        '[[conjecture]]\nid = "fewer"\ndefine = { B = "K/4" }\nstatement = "cost <= B"\n'
        'failure = 0\nusing = ["a.few"]\n'
    )
    proof = check_proof("b.fewer", papers=[tmp_path / "a.toml", tmp_path / "b.toml"], jobs=1)
    own, cited = proof.render().split("Cited from other papers")
    assert re.findall(r"^\w\.\w+ ", own, re.MULTILINE) == ["b.fewer "]
    assert re.findall(r"^\w\.\w+ ", cited, re.MULTILINE) == ["a.few "]
    assert "Cited from other papers" in page(proof, "")
    gap = proof["b.fewer"]
    assert f"where B = {gap.witness['K'] / 4:g}" in gap.reasons[0]


@pytest.mark.parametrize(
    "value", [1.5, float("inf"), "a,\n]  b\x7f", [], [[1, 2], []], [{"a b": {"c": [True]}}], {}]
)
def test_a_replay_writes_any_value_as_one_line_of_toml(value):
    line = command([], Catalogue(), {"overrides": {"v": value, "w": np.eye(2)}})
    assert "\n" not in line
    assert tomllib.loads("\n".join(shlex.split(line)[2::2])) == {"v": value, "w": [[1, 0], [0, 1]]}
    assert command([], Catalogue(), {"overrides": {"v": None}}) is None
