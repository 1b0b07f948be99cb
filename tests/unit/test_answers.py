"""One answer for each result of a paper, the same in every view, with a replay that works."""

import html
import json
import re
import shlex

import pytest

from boundcheck import Erratum, InputError, bound, check_scenario, make_report
from boundcheck.report.page import page

PAPER = """
from functools import partial

from boundcheck import Claim, Erratum, Paper
from boundcheck.formulas import run

def on(horizon, *claims, **more):
    environment = {"kind": "finite", "contexts": [[1.0]], "theta": [[1.0], [0.1], [0.9]]}
    return {"horizon": horizon, "runs": 29, "environment": environment, "claims": claims, **more}

rounds = run.target_pulls + run.non_target_pulls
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
        "short": on(10, "loose", "late", "wrong", "slow", "mistaken", "reading", "step"),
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
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        return make_report(papers="note.py", jobs=1)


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


def test_a_slow_counterexample_counts_though_the_claim_holds_in_the_report(report):
    slow = answers(report)["slow"]
    assert [check.scenario for check in report.checks] == ["short"]
    assert (slow.verdicts, slow.rerun) == ({"holds": 1}, False)
    assert (slow.grade, slow.repair, slow.reason) == ("firm", "note.loose", "It forgets T.")
    for text in (report.render(), report.render("markdown"), page(report, "")):
        assert "too slow to rerun" in " ".join(text.split())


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
    assert "Theorem <3>" not in page(report, "") + report._repr_html_()


def test_no_other_view_calls_a_false_claim_true(report, folder):
    papers = folder / "note.py"
    assert "note.slow is false all the same" in report.render(details=True)
    assert "long refutes it" in check_scenario("short", "slow", papers=papers, jobs=1).render()
    assert "long refutes it" in bound("slow", papers=papers).render()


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
    assert "--horizon" not in answers(report)["slow"].replay


def test_a_paper_with_no_file_has_no_replay():
    scope = {}
    exec(PAPER, scope)
    report = make_report(papers=scope["PAPER"], jobs=1)
    assert answers(report)["wrong"].replay is None
    assert "No command can replay it" in " ".join(report.render().split())


def test_a_report_is_a_frame_and_a_notebook_table(report):
    assert list(report.to_frame()["verdict"]) == [each.verdict for each in report.results]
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
            'id = "huge"\nstatement = "sum_rounds(reward**2) <= 1e9*T"',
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
    assert "may be vacuous" in page(report, "")
