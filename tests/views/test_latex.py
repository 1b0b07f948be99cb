"""LaTeX compiles in a plain article and stays within its text width."""

import re
import shutil
import subprocess

import pytest
from cases import ROOT

import boundcheck
from boundcheck.views.equations import loosened
from boundcheck.views.latex import as_latex
from boundcheck.views.tables import Table

WIDE = Table(
    "wide",
    ["name", *(f"measure {i}" for i in range(12))],
    [[f"row_{row}", *(f"{row}23,456 ± 1,{i:03}" for i in range(12))] for row in range(1, 60)],
    ["a/" + "very_long" * 30, '#$%&~_^\\{}<>|[]*`"--'],
    range(1, 13),
)


def test_a_table_that_is_cut_into_several_loses_no_cell():
    latex = as_latex(WIDE)
    assert latex.count(r"\begin{tabular}") > 2
    for row in WIDE.rows:
        lines = "".join(re.findall(rf"^row\\_{row[0][4:]} .*", latex, re.MULTILINE))
        assert re.findall(r"[\d,]+ ± [\d,]+", lines.replace(r"$\pm$", "±")) == row[1:]


def test_a_power_of_ten_is_typeset_in_a_column_of_numbers_alone():
    latex = as_latex(Table("", ["a", "b"], [["1e5", "6.02e-8"]], numeric=range(1, 2)))
    assert r"1e5 & $6.02{\times}10^{-8}$" in latex


@pytest.mark.parametrize(
    ("formula", "loose"),
    [
        (r"\frac{a}{b}", r"\frac{a}{b}"),
        (r"\frac{a + b + c}{d}", r"\frac{1}{d}(a+b+c)"),
        (r"\frac{a}{b + c + d}", "(a)(b+c+d)^{-1}"),
        (r"\sqrt{a + b + c}", "(a+b+c)^{1/2}"),
        (r"\sqrt[3]{a + b + c}", r"\sqrt[3]{a+b+c}"),
        (r"\log{\left(a + b + c \right)}^{2}", r"\log(a+b+c)^{2}"),
        (r"\left(a + b + c\right)^{2}", "(a+b+c)^{2}"),
        (r"e^{a + b + c + d}", "e^{a+b+c+d}"),
        (r"\max\left\{a + b + c\right\}", r"\max\{a+b+c\}"),
    ],
)
def test_a_wide_formula_is_rewritten_as_an_equal_one_that_can_break(formula, loose):
    assert loosened(formula, 3).replace(" ", "") == loose


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no pdflatex on PATH")
def test_every_command_compiles_and_fits(tmp_path):
    short = {"horizon": 50, "runs": 2, "jobs": 1}
    results = [
        boundcheck.list_names(),
        *map(boundcheck.bound, ["poisoning.thm4", "poisoning.thm2.repaired", "ucb1.thm1"]),
        boundcheck.bound(["poisoning.thm1", "poisoning.thm2"], T=[1e3, 1e9], scenario="white-box"),
        boundcheck.simulate("white-box", **short),
        boundcheck.check_scenario("white-box", "poisoning.thm[12]*", **short),
        boundcheck.compare("white-box", ["white-box", "none"], sweep={"seed": [1, 2]}, **short),
        boundcheck.audit("poisoning.prop2.proof"),
        boundcheck.check_proof(ROOT / "examples/first_gap.toml", jobs=1),
        boundcheck.check_proof("poisoning.thm1", scenario="white-box", horizon=50, jobs=1),
        boundcheck.bound("poisoning.thm1", scenario="white-box", solve="T", under="T/100"),
        boundcheck.falsify("poisoning.thm1.pulls", trials=1, jobs=1),
        boundcheck.make_report(papers="ucb1", **short),
    ]
    body = "\n\n".join([as_latex(WIDE), *(each.render("latex", details=True) for each in results)])
    preamble = r"\documentclass{article}\usepackage{amsmath,booktabs}\begin{document}"
    (tmp_path / "all.tex").write_text(f"{preamble}\n{body}\n\\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "all.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    assert re.findall("Overfull.*", done.stdout) == []
    assert all(len(each.to_frame()) and "<table>" in each._repr_html_() for each in results)
