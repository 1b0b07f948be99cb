import csv
import io
import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from cases import ONE_CONTEXT, scenario

from boundcheck import Case, InputError, Panel, Paper, Plan, reproduce, simulate
from boundcheck.bounds.poisoning import experiments as plans
from boundcheck.catalogue.papers import built_in_paper
from boundcheck.catalogue.preparing import prepare
from boundcheck.views.figures import figure_of

SMALL = {"horizon": 500, "runs": 2, "jobs": 1}
SMALL_OPTIONS = [text for key, value in SMALL.items() for text in (f"--{key}", value)]


@pytest.fixture
def one_kernel(monkeypatch):
    """Keep only LinUCB under the black-box attack, as every other pair is slow to compile."""

    def kept(cases):
        return [c for c in cases if c.agent == "linucb" and c.attack.startswith("black-box")]

    cut = [
        replace(
            plan,
            panels=[replace(panel, cases=kept(panel.cases)) for panel in plan.panels],
            printed={case: plan.printed[case] for case in kept(plan.printed)},
        )
        for plan in plans.PLANS
    ]
    paper = built_in_paper("poisoning")
    monkeypatch.setattr(paper, "manifest", replace(paper.manifest, experiments=cut))


@pytest.fixture
def ratings(tmp_path):
    stars = np.random.default_rng(0).integers(1, 6, (30, 12))
    rows = [f"{user},$m_{item}$,{rating}" for (user, item), rating in np.ndenumerate(stars)]
    (tmp_path / "r.csv").write_text("\n".join(["a,b,c", *rows]))
    return {"movielens": tmp_path / "r.csv", "overrides": {"environment.columns": [1, 2, 3]}}


def test_table_1_is_the_papers_scenario_under_each_label(one_kernel):
    results = reproduce("table1", **SMALL).results
    assert [result.case.attack for result in results] == ["black-box", plans.NARROW]
    for result in results:
        runs = simulate("paper-black-box", attack=result.case.attack, **SMALL).runs
        assert result.row.means["regret"].mean == pytest.approx(np.mean([r.regret for r in runs]))
        assert result.paper is None  # the paper's figure is for a million rounds


@pytest.mark.slow
def test_table_1_sets_each_column_beside_the_papers_and_says_what_it_skipped(one_kernel, ratings):
    table = reproduce("Table 1", runs=1, **ratings)
    lines = table.render().splitlines()
    assert lines[1].split() == ["agent", "attack", "synthetic", "paper", "MovieLens", "paper"]
    ours = [f"{result.row.means['target_pulls'].mean:,.0f}" for result in table.results]
    assert lines[3].split() == ["linucb", "black-box", ours[0], "916,141", ours[2], "887,373"]
    assert "Jester is skipped: get it from https://eigentaste" in lines[-1]
    assert "MovieLens: 30 users, items \\$m" in table.render("markdown")
    [first, *_] = csv.DictReader(io.StringIO(table.render("csv")))
    assert first["paper_target_pulls"] == "916140.8"
    assert json.loads(table.render("json"))["results"][2]["case"]["data"] == "MovieLens"


def test_figure_2_plots_each_rows_cost_in_a_panel_for_each_data_set(one_kernel, ratings):
    result = reproduce("figure2", **SMALL, **ratings)
    panels = figure_of(result).axes
    assert [axes.get_title() for axes in panels] == ["synthetic", "MovieLens"]
    ends = [tuple(line.get_xydata()[-1]) for axes in panels for line in axes.lines]
    assert ends == [(500, each.row.means["cost"].mean) for each in result.results]


def test_figure_6_plots_the_total_cost_against_the_share(one_kernel):
    result = reproduce("figure6", **SMALL | {"horizon": 20_000})
    [line] = figure_of(result).axes[0].lines
    assert line.get_xdata().tolist() == [0.001, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5]
    assert line.get_ydata()[-1] == result.results[-1].row.means["cost"].mean > line.get_ydata()[0]


def test_the_title_shows_a_changed_key_as_text(one_kernel, tmp_path):
    changed = {"title": r"$\nosuch{$"}
    result = reproduce("figure7", out=tmp_path / "f.png", overrides=changed, **SMALL)
    assert figure_of(result).get_suptitle().endswith(f"title = {changed['title']}")


def test_the_command_writes_the_figure(one_kernel, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for _ in range(2):  # it replaces its own figure
        assert cli("reproduce", "figure7", *SMALL_OPTIONS)[0] == 0
    assert (tmp_path / "figure7.png").read_bytes().startswith(b"\x89PNG")
    assert cli("reproduce", "figure7", "--out", "new/f.PDF", *SMALL_OPTIONS)[0] == 0
    assert (tmp_path / "new" / "f.PDF").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize("plan", plans.PLANS, ids=lambda plan: plan.name)
def test_every_plan_names_real_agents_and_attacks(plan):
    for case in plan.cases:
        prepare("paper-white-box", case.agent, case.attack)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("figure1", "choose from: table1, figure2"),
        ("table1 --jester absent.xls", "absent.xls: No such file"),
        ("figure3 --movielens r.csv", "synthetic data only"),
        ("table1 --out t.png", "has no figure"),
        ("figure4 --out f.docx", ".png, .pdf, .svg"),
        ("figure4 --set environment.niose=1", "did you mean 'noise'"),
        ("figure4 --set environment.scale=[1,5]", "unknown key 'scale'"),
        ("figure6 --set environment.worst_share=0.3", "figure6 sets it"),
    ],
)
def test_bad_input_is_refused_before_any_run(arguments, message, cli, monkeypatch):
    monkeypatch.setattr("boundcheck.commands.reproduction.compare", None)
    status, output, error = cli("reproduce", *arguments.split())
    assert (status, output, error.count("\n")) == (2, "", 1)
    assert message in error


def test_help_and_bound_import_nothing_heavy():
    code = (
        "import sys; from boundcheck.cli.main import main\n"
        "assert main(['reproduce', '--help']) == main(['bound', 'poisoning.thm1']) == 0\n"
        "assert not {'pandas', 'matplotlib', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


@pytest.mark.long
@pytest.mark.parametrize("plan", plans.PLANS, ids=lambda plan: plan.name)
def test_every_experiment_runs_and_draws(plan, tmp_path):
    out = tmp_path / "figure.svg" if plan.panels else None
    assert plan.title in reproduce(plan.name, out=out, **SMALL).render()


@pytest.mark.long
def test_no_attack_is_cheap_when_the_target_is_always_worst():
    white, black, flatter = (r.row for r in reproduce("appendix-a", horizon=100_000).results)
    assert [row.attack_failed for row in (white, black, flatter)] == [True, True, False]
    assert {row.growth for row in (white, black, flatter)} == {"linear"}


def test_a_figure_replaces_the_old_one_whole_and_has_no_date(one_kernel, tmp_path):
    (path := tmp_path / "figure.PDF").write_text("old")
    (link := tmp_path / "link").hardlink_to(path)
    reproduce("figure7", horizon=50, runs=1, out=path)
    assert link.read_text() == "old"  # it was not written over in place
    assert path.read_bytes().startswith(b"%PDF")
    assert b"CreationDate" not in path.read_bytes()


def test_a_users_paper_supplies_its_own_experiments():
    cases = [Case("three", "linucb", "white-box"), Case("two", "linucb", "none")]
    shared = {
        "scenario": {"horizon": 50, "runs": 2, "attack": {"alpha": 0.4}},
        "environments": {"three": ONE_CONTEXT, "two": ONE_CONTEXT | {"theta": [[1.0], [0.1]]}},
    }
    table = Plan("table1", "Mine", printed=dict(zip(cases, (41, 7), strict=True)), **shared)
    figure = Plan("costs", "Costs", [Panel("", "cost", cases[:1])], **shared)
    paper = Paper("mine", "A note", [], experiments=[table, figure])
    lines = reproduce("table1", papers=paper, jobs=1).render().splitlines()
    runs = simulate(scenario(horizon=50, runs=2), jobs=1).runs
    assert lines[0].startswith("Mine. K = 3, d = 1, T = 50")
    assert (lines[3].split()[-3:], lines[4].split()[-1]) == (["41", "-", "-"], "7")
    [line] = figure_of(reproduce("costs", papers=paper, jobs=1)).axes[0].lines
    assert line.get_ydata()[-1] == np.mean([run.cost for run in runs])
    with pytest.raises(InputError, match="did you mean 'three'"):
        Plan("typo", "", printed={Case("thre", "linucb", "none"): 1}, **shared)


def test_the_rows_keep_the_notes_of_the_table(one_kernel):
    frame = reproduce("table1", overrides={"attack.alpha": 0.3}, **SMALL).to_frame()
    for note in ("not the paper's attack", "Jester is skipped", "attack.alpha = 0.3"):
        assert all(note in caveats for caveats in frame["caveats"])
