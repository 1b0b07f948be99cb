"""What a referee reads of a proof and of a counterexample, in the report and in `proof`."""

import html
import json
import os
import re
import shlex
import shutil
import socket

import pytest
from cases import ROOT

from boundcheck import Claim, Erratum, Paper, check_proof, make_report
from boundcheck.formulas import named, run
from boundcheck.views.page.document import page, write_page
from boundcheck.views.page.formulas import _math

# The steps of `total` lose 5, 20 and 2, whatever the run. Its lemma alone is loose by 5.
NOTE = """
horizon = 4000
runs = 30

[environment]
kind = "k-armed"
means = [0.25, 0.75]
rewards = "bernoulli"

[agent]
kind = "ucb1"

[paper]
labels = { total = "Theorem <2>", late = "Theorem 3" }

[shared]
provenance = "printed"
agents = ["ucb1"]
define = { W = "100*(cost + 1)" }
failure = 0

[[conjecture]]
id = "lemma"
statement = "cost + 1 <= 5*(cost + 1)"
by = "runs"

[[conjecture]]
id = "total"
statement = "cost + 1 <= 200*(cost + 1)"
steps = [{ bound = "5*(cost + 1)", using = ["lemma"] }, { bound = "W" }]

[[conjecture]]
id = "early"
statement = "non_target_pulls <= 300*K"

[[conjecture]]
id = "late"
statement = "non_target_pulls <= 100*sqrt(T)"

[[conjecture]]
id = "wrong"
define = { half = "(N_i + 1)/K" }
statement = "after(N_i) <= half + 3"
when = "every round"
"""


@pytest.fixture(scope="module")
def note(tmp_path_factory):
    path = tmp_path_factory.mktemp("paper") / "note.toml"
    path.write_text(NOTE)
    return path


@pytest.fixture(scope="module")
def report(note):
    return make_report(papers=note, jobs=1)


def words_in(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def article(text, claim):
    return text.split(f'id="{claim}"')[1].split("</article>")[0]


def test_the_report_names_the_step_that_loses_most_as_its_command_does(report, cli):
    [fall] = report.waterfalls
    assert (fall.factors, fall.largest) == (pytest.approx([5, 20, 2]), 2)
    said = "Step 2 of 3 loses most: a factor of 20."
    shown = article(page(report, ""), "claim-note.total")
    assert said in words_in(shown)
    assert said in " ".join(report.render().split())
    assert said in cli(*shlex.split(fall.replay)[1:])[1]
    lines = shown.split('<ol class="lines">')[1].split("</ol>")[0].split("<li")[1:]
    assert ["the most" in line for line in lines] == [False, False, True, False]
    assert all("<math" in line and "<code" not in line for line in lines)
    assert "W = 100 ( cost + 1 )" in words_in(shown)  # only the proof uses it


def test_proof_prints_the_same_mathematics_as_a_page_and_as_latex(report, note):
    proof = check_proof("total", papers=note, scenario="note", jobs=1)
    chain = re.compile('<div class="line">.*?</div>')
    on_its_page = chain.findall(article(page(proof, ""), "proof-note.total"))
    assert on_its_page == chain.findall(article(page(report, ""), "claim-note.total"))
    assert len(on_its_page) == 4
    latex = proof.render("latex")
    assert r"\leq 5 \left(\mathrm{cost} + 1\right) \tag{1}" in latex
    assert r"\leq W \tag{2}" in latex
    assert r"$W = 100 \left(\mathrm{cost} + 1\right)$" in latex
    assert "Step 2 of 3 loses most" in latex
    assert "Status, tested:" in latex


def test_the_opening_box_says_what_is_supported_and_what_is_vacuous_until_when(report):
    box = words_in(page(report, "").split('<div class="outcome')[1].split("</div>")[0])
    assert "false wrong ." in box
    assert re.search(r"supported .*early \(vacuous until T = 601 on note\)", box)
    assert "untested Theorem 3 (vacuous until T = 10,001 on note)" in box


def test_a_counterexample_gives_all_that_its_bound_is_made_of(report):
    [wrong] = [each for each in report.to_dict()["statements"] if each["status"] == "false"]
    instance = json.loads(json.dumps(wrong["counterexamples"][0]["instance"]))
    values = instance["values"]
    assert instance["scenario"]["environment"]["means"] == [0.25, 0.75]
    assert instance["bound"] == values["half"] + 3 == (values["N_i"] + 1) / values["K"] + 3
    assert instance["observed"] > instance["bound"] > 100
    shown = words_in(article(page(report, ""), "claim-note.wrong"))
    assert "means = [0.25, 0.75]" in shown
    assert f"N i = {values['N_i']:,.0f}" in shown


def test_a_result_that_is_checked_only_in_a_derived_form_is_among_the_printed_ones():
    sides = {"observed": run.non_target_pulls, "failure": 0, "agents": ["ucb1"]}
    claims = [
        Claim(id="prop", bound=named("half", run.T / 2), provenance="derived", **sides),
        Claim(id="step", bound=1, provenance="printed", **sides),
    ]
    two_arms = {"kind": "k-armed", "means": [0.1, 0.9]}
    scenarios = {"s": {"horizon": 500, "environment": two_arms, "agent": {"kind": "ucb1"}}}
    errata = [Erratum("step", "s", grade="gap", remark_on="prop")]
    paper = Paper("p", "", claims, scenarios=scenarios, errata=errata, labels={"prop": "Prop. 2"})
    text = page(make_report(papers=paper, jobs=1), "")
    printed = words_in(text.split("<strong>Printed</strong>")[1].split("</details>")[0])
    assert "Prop. 2 untested as printed" in printed
    assert "<h3>p</h3>" in text.split('<h2 id="scenarios">')[1]


def test_claims_about_vectors_and_matrices_have_their_counterexamples_and_chains(tmp_path):
    path = tmp_path / "window.toml"
    path.write_text(
        (ROOT / "examples/window.toml").read_text()
        + '[[conjecture]]\nid = "short"\ndefine = { u = "norm(x, inv(W))" }\n'
        + 'statement = "norm(x) <= u/2"\n'
        + '[[conjecture]]\nid = "small"\nstatement = "W <= 2*lambda*identity"\n'
    )
    report = make_report(papers=path, horizon=30, runs=2, jobs=1)
    found = {each.name: each.counterexamples for each in report.statements}
    instance = found["short"][0].instance
    assert instance.bound == pytest.approx(instance.values["u"] / 2)
    assert "W" not in instance.values
    text = page(report, "")
    assert "W ⪯ 2 λ" in words_in(article(text, "claim-window.small"))
    assert "(1) ⪯ after ( W )" in words_in(article(text, "claim-window.growing"))
    assert r"\preceq" in report._proof.render("latex")


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        (r"A \preceq B", "A⪯B"),
        (r"x^{\top} V x", "x\N{DOWN TACK}Vx"),
        (r"\left\|x\right\|_{V}", "‖x‖V"),
        (r"\operatorname{tr}\left(V\right)", "tr(V)"),
        (r"\lambda_{\min}\left(V\right)", "λmin(V)"),
        (r"\hat{\theta}", "θ^"),
    ],
)
def test_linear_algebra_typesets(source, shown):
    assert words_in(_math(source)).replace(" ", "") == shown


@pytest.fixture(params=["chromium", "firefox-esr"])
def browser(request, tmp_path):
    """Three functions: to open a file, to evaluate a script, and to click on a selector."""
    if not (program := shutil.which(request.param)):
        pytest.skip(f"there is no {request.param} on PATH")
    if request.param == "chromium":
        from playwright.sync_api import sync_playwright

        with sync_playwright() as playwright:
            tab = playwright.chromium.launch(executable_path=program).new_page()
            yield tab.goto, tab.evaluate, tab.click
        return
    # Playwright drives only its own build of Firefox.
    marionette = pytest.importorskip("marionette_driver.marionette")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log = str(tmp_path / "firefox.log")
    tab = marionette.Marionette(
        bin=os.path.realpath(program), port=port, headless=True, gecko_log=log
    )
    try:
        tab.start_session()
        yield (
            tab.navigate,
            lambda script: tab.execute_script(f"return {script}"),
            lambda selector: tab.find_element("css selector", selector).click(),
        )
    finally:
        tab.cleanup()


@pytest.mark.slow
def test_a_browser_typesets_formulas_and_follows_links_into_closed_sections(
    browser, report, tmp_path
):
    visit, evaluate, click = browser

    def each(selector, script):
        return evaluate(f"[...document.querySelectorAll({selector!r})].map(it => {script})")

    for name, result in {"report": report, "proof": report._proof}.items():
        write_page(result, tmp_path / f"{name}.html", "")
        visit((tmp_path / f"{name}.html").as_uri())
        assert set(each("a", "it.hash")) <= set(each("[id]", "'#' + it.id"))
        assert min(each("article .lines math", "it.getBoundingClientRect().width")) > 5
        edges = "[it.firstChild, it.lastChild].map(side => side.getBoundingClientRect().toJSON())"
        fractions = each("article mfrac", edges) if name == "report" else []
        assert all(above["bottom"] <= below["top"] for above, below in fractions)
        assert fractions or name == "proof"
    lemma = "[id='proof-note.lemma']"
    assert each(lemma, "it.closest('details').open") == [False]
    click("article .why a")
    assert each(lemma, "it.closest('details').open") == [True]
    assert each(lemma, "it.getBoundingClientRect().top < window.innerHeight") == [True]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="there is no chromium on PATH")
def test_print_keeps_the_results_and_leaves_out_the_single_steps(tmp_path):
    from playwright.sync_api import sync_playwright

    write_page(make_report(papers="ucb1", horizon=50, runs=2, jobs=1), tmp_path / "a.html", "")
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        tab.goto((tmp_path / "a.html").as_uri())
        assert tab.locator(".steps").first.is_visible()
        tab.emulate_media(media="print")
        assert not tab.locator(".steps").first.is_visible()
        assert tab.locator("article .formula").first.is_visible()
