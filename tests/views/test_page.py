import html
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import cloudpickle
import numpy as np
import pytest
import sympy as sp
from cases import CLAIMS, ROOT, scenario
from matplotlib.figure import Figure

import boundcheck
from boundcheck.bounds.poisoning import PAPER
from boundcheck.commands.suite import Report
from boundcheck.formulas.printing import latex
from boundcheck.formulas.printing import text as as_text
from boundcheck.formulas.symbolic import term_of
from boundcheck.judge.tracker import Point
from boundcheck.views.page.document import page, write_page
from boundcheck.views.page.formulas import definitions_of, notation, typeset
from boundcheck.views.page.images import write_figures
from boundcheck.views.page.outline import sections
from boundcheck.views.page.plots import figures

THM1 = "poisoning.thm1"
AWKWARD = '_../<b id="x">$\\frac{$ & {{7*7}}'
CONJECTURES = [
    {"id": AWKWARD, "title": f"<i>{AWKWARD}", "statement": "cost <= 0", "failure": "0"},
    {"id": "rate", "statement": "cost <= c*log(T)", "kind": "rate", "constants": ["c"]},
]


@pytest.fixture(scope="module")
def check():
    source = scenario(horizon=2_000, runs=6, conjecture=CONJECTURES)
    claims = [THM1, "poisoning.lemma1*", "poisoning.link.optimism", AWKWARD, "rate"]
    return boundcheck.check_scenario(source, claims, curves=True, jobs=1, cache=False)


@pytest.fixture(scope="module")
def text(check):
    return page(check, "boundcheck check '<mine>.toml'")


def only(check, claim, name="scenario", **changes):
    """The check, cut down to one claim."""
    result = replace(check[claim], scenario=name, **changes)
    return replace(check, scenario=name, results=[result], _claims={claim: check._claims[claim]})


def test_verdicts_come_first_and_origins_are_kept_apart(text):
    parts = dict(re.findall(r'<h2 id="(\w+)">(.*?)(?=<h2|</main)', text, re.DOTALL))
    assert list(parts)[:3] == ["answers", "key", "claims"]
    assert "1 unexpected" in parts["answers"]
    groups = re.split(r"<h3>(\w+)", parts["answers"])[1:]
    assert groups[::2] == ["Printed", "Repaired", "Conjectured"]
    assert ["lemma1.repaired" in each for each in groups[1::2]] == [False, True, False]
    assert "the scenario erratum-2 refutes it" in groups[1]
    assert "never proves" in text
    assert "boundcheck check '<mine>.toml'" in html.unescape(
        re.sub("</?span>", "", parts["reproduce"])
    )
    assert re.search(f"Seed 0.*boundcheck .*numpy {np.__version__}", parts["reproduce"])
    assert str(ROOT) not in text


def test_a_claims_lemmas_are_listed_on_a_scenario_that_judged_them(check):
    report = Report(checks=[only(check, THM1, "bare", verdict="refuted"), check])
    [section] = [each for each in sections(report) if each.claim.id == THM1]
    assert section.check.scenario == "bare"
    assert [(step.depth, step.claim.id, step.result) for step in section.chain[:3]] == [
        (0, THM1, check[THM1]),
        (1, "poisoning.lemma1", check["poisoning.lemma1"]),
        (2, "poisoning.link.no-bias", None),
    ]


def test_a_claim_is_shown_on_a_counterexample_then_a_headline_then_where_it_is_tightest(check):
    checks = [
        only(check, THM1, "refuted", verdict="refuted", ratio=0.1),
        only(check, THM1, "white-box", verdict="holds", ratio=0.1),
        only(check, THM1, "tight", verdict="holds", ratio=0.5),
        only(check, THM1, "loose", verdict="holds", ratio=0.2),
        only(check, THM1, "paper-white-box", verdict="vacuous", ratio=0.9),
    ]
    for first, best in enumerate(checks):
        shown = checks[first:][::-1]
        [section] = sections(Report(checks=shown, _papers=[(PAPER, shown)]))
        assert section.check.scenario == best.scenario


def test_two_conjectures_of_one_id_are_not_merged(check):
    first = only(check, "rate", "a")
    other = replace(first._claims["rate"], observed=sp.Symbol("regret"))
    second = replace(only(check, "rate", "b"), _claims={"rate": other})
    assert [each.name for each in sections(Report(checks=[first, second]))] == ["rate", "rate-2"]


def test_a_plot_has_the_bound_the_runs_and_the_region_beyond_the_trivial_bound(check):
    [(_, figure)] = figures(only(check, THM1))
    [axes] = figure.axes
    ends = {tuple(line.get_xydata()[-1]) for line in axes.lines}
    assert (2_000, check[THM1].bound) in ends
    assert {(2_000, curve[-1].observed) for curve in check._curves[THM1]} <= ends
    [shade] = axes.collections[0].get_paths()
    assert shade.contains_point((500, 600))
    assert not shade.contains_point((500, 400))


@pytest.mark.parametrize(
    "values", [[0], [np.nan, np.inf], [-np.inf, -5, 0, 1e-300, 1e300], [-1e9, -1], [3, 3]]
)
def test_any_numbers_can_be_drawn(check, values):
    curve = tuple(Point(0, v, v, 2**i, v) for i, v in enumerate(values))
    odd = only(check, THM1, observed=values[0], bound=values[-1], round=1, ratio=0.0)
    assert page(replace(odd, _curves={THM1: [curve]}), "").count("<svg") == (
        np.isfinite(values).sum() > 1  # a lone point would leave an empty frame
    )


def test_every_mark_is_in_the_legend_and_every_plot_has_a_name(check, text):
    def look(line):
        return line.get_color(), line.get_linestyle(), line.get_marker()

    for _, figure in figures(check):
        explained = {look(line) for line in figure.legends[0].get_lines()}
        assert {look(line) for line in figure.axes[0].lines} <= explained
    names = re.findall('<svg role="img" aria-label="([^"]+)"', text)
    assert len(set(names)) == text.count("<svg") > 3
    assert any(f"cost by horizon: {THM1} (printed)" in name for name in names)


def test_every_built_in_formula_typesets():
    for claim in CLAIMS.values():
        formulas = [claim.statement, claim.where, claim.failure, claim.trivial]
        formulas += [*definitions_of(claim), *claim.conditions]
        for formula in (each for each in formulas if each is not None):
            math = ElementTree.fromstring(f"<p>{typeset(formula)}</p>".replace("<wbr>", ""))
            assert math.find(".//math") is not None or "cases" in latex(formula), claim.id
            assert not re.search(r"\\|&#|^$", "".join(math.itertext())), claim.id


def test_a_check_draws_on_a_users_axes(check):
    axes = Figure().subplots()
    assert check.plot(axes, claim=THM1) is axes
    assert (2_000, check[THM1].bound) in {tuple(line.get_xydata()[-1]) for line in axes.lines}
    axes.figure.draw_without_rendering()
    assert not axes.get_legend().get_window_extent().overlaps(axes.get_window_extent())
    with pytest.raises(boundcheck.InputError, match="did you mean"):
        check.plot(axes, claim="poisoning.thm")
    with pytest.raises(boundcheck.InputError, match="curves=True"):
        replace(only(check, THM1), _curves={}).plot(axes)


def test_a_negative_lower_bound_is_drawn_at_zero_and_an_upper_one_is_left_out(check):
    curve = tuple(Point(0, 1, bound, 2**i, 9) for i, bound in enumerate([-3, -1, 2]))
    for relation, start, words in ((">=", 0, "drawn at 0"), ("<=", np.nan, "left out")):
        claim = replace(check._claims[THM1], relation=relation)
        one = replace(only(check, THM1), _claims={THM1: claim}, _curves={THM1: [curve]})
        [(_, figure)] = figures(one)
        np.testing.assert_array_equal(figure.axes[0].lines[0].get_ydata(), [start, start, 2])
        assert f"the bound is {words}" in page(one, "")


def test_the_symbols_are_those_that_the_formulas_show():
    listed = {symbol.data for symbol, _ in notation(CLAIMS["greedy.lower"])}
    assert {"sigma", "window", "regret"} <= listed  # some only within a defined term
    assert not {"L", "S"} & listed
    for claim in CLAIMS.values():
        formulas = [claim.statement, claim.where, claim.failure, claim.trivial]
        formulas += [*definitions_of(claim), *claim.conditions]
        words = set(
            re.findall(r"[\w.]+", " ".join(as_text(each) for each in formulas if each is not None))
        )
        assert {symbol.data for symbol, _ in notation(claim)} <= words, claim.id


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (1e9, "10^{9}"),
        (2.5e7, r"2.5 \cdot 10^{7}"),
        (1e20, "10^{20}"),
        (3e-9, r"3 \cdot 10^{-9}"),
        (2000.0, "2000"),
        (10.05, "10.05"),
    ],
)
def test_a_round_number_is_typeset_short(value, shown):
    assert latex(term_of(sp.Float(value) * sp.Symbol("T"))) == f"{shown} T"


def test_a_variable_that_was_primed_to_keep_it_from_our_name_is_typeset():
    assert "<code>" not in typeset(term_of(sp.Symbol("b'") + 1))


def test_a_name_is_never_read_as_latex_or_html():
    assert typeset(term_of(sp.Symbol(r"\text{<b>}") + 1)) == r"<code>\text{&lt;b&gt;} + 1</code>"


@pytest.mark.slow
def test_another_process_gives_the_same_bytes_whatever_its_matplotlibrc(check, text, tmp_path):
    (tmp_path / "check").write_bytes(cloudpickle.dumps(check))
    (tmp_path / "matplotlibrc").write_text("text.usetex: True\nlines.linewidth: 9")
    script = """
import pathlib, pickle
from boundcheck.views.page.document import write_page
check = pickle.loads(pathlib.Path("check").read_bytes())
write_page(check, pathlib.Path("page"), "boundcheck check '<mine>.toml'")
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert (tmp_path / "page").read_text(encoding="utf-8") == text + "\n"


@pytest.mark.parametrize(
    ("suffix", "start"), [("pdf", b"%PDF"), ("svg", b"<?xml"), ("png", b"\x89PNG")]
)
def test_figures_are_undated_and_stay_in_their_folder(check, tmp_path, suffix, start):
    [path] = write_figures(only(check, AWKWARD), tmp_path / "new", suffix)
    assert path == tmp_path / "new" / f"_..-b-id-x-frac-7-7.{suffix}"
    assert path.read_bytes().startswith(start)
    assert not re.search(rb"CreationDate|dc:date", path.read_bytes())


def test_check_and_compare_write_a_page_and_figures(cli, tmp_path):
    options = ["white-box", "--horizon", 300, "--runs", 2, "--jobs", 1, "--figures", tmp_path]
    assert cli("check", *options, "--claim", THM1, "--html", tmp_path / "a.html")[0] == 0
    labelled = ["--attack", "_a$b$<i>=white-box", "--sweep", "attack.alpha=0.3,0.4"]
    assert cli("compare", *options, *labelled, "--html", tmp_path / "b.html")[0] == 0
    assert {path.name for path in tmp_path.iterdir()} == {
        "a.html",
        "b.html",
        f"{THM1}.pdf",
        "white-box.pdf",
    }
    labels = re.findall(r">([^<]*)</text>", (tmp_path / "b.html").read_text(encoding="utf-8"))
    assert {"cost", "non-target pulls", "_a$b$&lt;i&gt;, attack.alpha = 0.3"} <= set(labels)


@pytest.mark.skipif(not shutil.which("chromium"), reason="there is no chromium on PATH")
def test_in_a_browser_it_is_offline_typeset_and_fits_a_phone(check, tmp_path):
    from playwright.sync_api import sync_playwright

    path = tmp_path / "page.html"
    write_page(check, path, "boundcheck check" + " --a-b-c-d-e-f" * 9 + " " + "long" * 50)
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        events = []
        tab.on("request", lambda request: events.append(request.url))
        tab.on("console", lambda message: events.append(message.text))
        tab.goto(path.as_uri())
        assert tab.locator("script, i, #x").count() == 0
        assert any(f"<i>{AWKWARD}" in each for each in tab.locator("h3").all_inner_texts())
        labels = tab.locator("svg text").all_text_contents()
        assert any(label.startswith(AWKWARD[:20]) for label in labels)
        sides = tab.locator("mfrac").first.locator("> *")
        above, below = (sides.nth(i).bounding_box() for i in (0, 1))
        assert above["y"] + above["height"] <= below["y"]
        ids = tab.eval_on_selector_all("[id]", "all => all.map(each => '#' + each.id)")
        assert len(ids) == len(set(ids))
        assert set(tab.eval_on_selector_all("a", "all => all.map(a => a.hash)")) <= set(ids)
        assert not tab.locator(".chain, details .formula").first.is_visible()
        tab.get_by_text("Its lemmas, tested on runs").first.press("Enter")
        tab.locator(".chain a[href$='link.optimism']").first.press("Enter")
        assert tab.locator("details .formula").is_visible()
        tab.eval_on_selector_all("details", "all => all.forEach(each => each.open = true)")
        for width in (1280, 800, 360):
            tab.set_viewport_size({"width": width, "height": 800})
            cut_off = "all => all.filter(each => each.scrollWidth > each.clientWidth + 1).length"
            assert tab.eval_on_selector_all("html, .formula, dd, pre", cut_off) == 0
            heights = "all => all.map(each => each.offsetHeight)"
            *words, too_long = tab.eval_on_selector_all(".command span", heights)
            assert min(words) == max(words) < too_long
        colours = "[document.body, document.querySelector('svg text')].map(getComputedStyle)"
        tab.emulate_media(color_scheme="dark")
        ink, letters = tab.evaluate(f"{colours}.map(style => style.color)")
        assert ink == letters == "rgb(228, 232, 236)"
        assert events == [path.as_uri()]
