"""A user's program, which touches everything that was released through public names alone.

Each entry returns rows of plain data, which are compared with `recorded/<entry>.json`. It runs in a
scratch copy of `files/`. Scenarios stay short and share their compiled loops.
"""

import contextlib
import inspect
import io
import json
import re
import runpy
import shutil
import sys
import tempfile
import tomllib
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import boundcheck
import boundcheck.testing

from . import vocabulary
from .files import claims, plugins
from .frozen import (
    as_json,
    check_rows,
    load,
    names,
    result_row,
    type_of,
    verdict_rows,
    without_prose,
)

FORMATS = ("table", "markdown", "latex", "csv", "json")
COMMANDS = ("report", "check", "compare", "simulate", "bound", "falsify", "audit", "reproduce")
ENTRIES = {}
SLOW = set()

check = partial(boundcheck.check_scenario, jobs=1)


def run(entry):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        shutil.copytree(vocabulary.FILES, folder, dirs_exist_ok=True)
        with mock.patch.dict("os.environ", BOUNDCHECK_CACHE=str(Path(folder, "cache"))):
            return as_json(ENTRIES[entry]())


def entry(function):
    ENTRIES[function.__name__] = function
    return function


def slow_entry(function):
    """It compiles many loops of its own, so only `make test-long` runs it."""
    SLOW.add(function.__name__)
    return entry(function)


def command(*arguments):
    """Run `python -m boundcheck` in this process. Returns its status, output and error text."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with (
        mock.patch.object(sys, "argv", ["boundcheck", *map(str, arguments)]),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            runpy.run_module("boundcheck", run_name="__main__")
        except SystemExit as stop:
            return stop.code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode()
    raise AssertionError("the command gave no exit status")


def json_of(line):
    status, out, err = command(*line.split(), "--format", "json")
    assert status in (0, 1), f"boundcheck {line}: {err}"
    return {"status": status, **json.loads(out)}


def simulated(scenario, **options):
    return without_prose(boundcheck.simulate(scenario, jobs=1, **options).to_dict())


def attributes(result):
    """What a result offers besides its JSON: the same keys as attributes, and every format."""
    data = result.to_dict()
    return {
        "attributes": names(key for key in data if hasattr(result, key)),
        "formats": names(name for name in FORMATS if result.render(name, details=True).strip()),
        "json is to_dict": json.loads(result.render(format="json")) == data,
    }


def raised(call, *arguments, **keywords):
    try:
        call(*arguments, **keywords)
    except (boundcheck.InputError, boundcheck.RunError, AssertionError) as error:
        kinds = ("InputError", "RunError")
        return next((k for k in kinds if isinstance(error, getattr(boundcheck, k))), "assertion")
    return None


@entry
def surface():
    """Every public name, keyword, command and flag."""
    rows = {}
    for module in (boundcheck, boundcheck.testing):
        rows[module.__name__] = names(name for name in module.__all__ if hasattr(module, name))
        for name in rows[module.__name__]:
            member = getattr(module, name)
            if inspect.isfunction(member) or name in ("Claim", "Hypothesis"):
                rows[f"{name}()"] = names(
                    parameter.name
                    for parameter in inspect.signature(member).parameters.values()
                    if parameter.kind in (parameter.KEYWORD_ONLY, parameter.POSITIONAL_OR_KEYWORD)
                )
    for line in ("", "list", *COMMANDS):
        status, out, _ = command(*line.split(), "--help")
        # Only the first column counts, as a flag's help may mention another flag.
        columns = re.findall(r"^  (-\S+(?: [/-]\S*)*)", out, re.MULTILINE)
        flags = re.findall(r"-[\w-]+", " ".join(columns))
        rows[f"boundcheck {line}".strip() + " --help"] = {"status": status, "flags": names(flags)}
    return rows


@entry
def catalogue():
    listed = boundcheck.list_names()
    rows = {"result": attributes(listed), "schema": listed.to_dict()["schema"]}
    for kind, entries in listed.to_dict()["entries"].items():
        rows[kind] = {each["name"]: each.get("origin", 1) for each in entries}
        rows[f"keys of {kind}"] = {key: type_of(value) for key, value in entries[0].items()}
    rows["one kind"] = list(boundcheck.list_names(kind="agents").entries)
    rows["command"] = list(json_of("list attacks")["entries"])
    return rows


@entry
def scenario_files():
    """A stored file of each kind. The bound of Theorem 1 depends on most facts of an instance."""
    rows = {}
    for name in ("finite", "sequence", "spokes", "synthetic", "random", "ratings", "matrices"):
        rows[name] = simulated(f"{name}.toml")
        rows[f"{name} thm1"] = result_row(
            check(f"{name}.toml", "poisoning.thm1").to_dict()["results"][0]
        )
    for name in ("link", "shared", "per-arm", "truncated"):
        rows[name] = simulated(Path(f"{name}.toml"))
    for link in ("probit", "asinh(z)"):
        rows[f"link {link}"] = simulated("link.toml", overrides={"environment.link": link})
    return rows | check_rows(check("finite.toml").to_dict(), "own lists: ")


@entry
def plug_ins():
    rows = {}
    for attack in (
        "plugins.py:Plain(share=0.3)",
        "plugins.py:Plain(budget=5)",
        "mine=plugins.py:OwnWhiteBox",
        "plugins.py:OwnBlackBox(scale=0.1)",
        f"{plugins.__name__}:Unbiased",
    ):
        rows[attack.removeprefix(plugins.__name__)] = simulated("finite.toml", attack=attack)
    for agent in (plugins.OwnRadius, plugins.OwnInterval, plugins.Explorer):
        rows[agent.__name__] = simulated("finite.toml", agent=agent, attack=plugins.Plain(0.2))
    explorer = partial(simulated, agent=plugins.Explorer())
    changes = {"agent.rate": 0.3, "attack.limit": 7}
    rows["Compiled"] = explorer("finite.toml", attack=plugins.Compiled, overrides=changes)
    for name in ("shared", "per-arm"):
        rows[f"Drifting {name}"] = explorer(f"{name}.toml", adversary=plugins.Drifting)
    rows["--adversary"] = without_prose(
        json_of(
            "simulate shared.toml --jobs 1 --agent plugins.py:Explorer"
            " --adversary plugins.py:Drifting(step=0.5)"
        )
    )
    for attack, ids in (
        (plugins.Unbiased, ["poisoning.thm1", "poisoning.lemma1", "poisoning.thm2"]),
        (plugins.Plain, ["poisoning.thm1", "poisoning.lemma2"]),
    ):
        rows |= check_rows(
            check("finite.toml", ids, attack=attack).to_dict(), f"{attack.__name__} "
        )
    return rows


@entry
def setting():
    """What a plug-in is told."""
    rows = {}
    members = "arms dim target horizon alpha L S R lam delta generalized forced_pulls extend_link q"

    def told(setting):
        link = setting.link
        return {name: getattr(setting, name) for name in members.split()} | {
            "theta": None if setting.theta is None else setting.theta.tolist(),
            "rng": [isinstance(setting.rng, np.random.Generator), setting.rng.random()],
            "omega": setting.omega(10),
            "link": [link.mean(0.3), link.slope(0.3), link(0.3), link.mean(50.0), link.c, link.k],
        }

    class Listener(plugins.Explorer):
        def start(self, setting):
            super().start(setting)
            rows[f"{name} agent"] = told(setting) | {"pooled": setting.pooled}

    class Spy(plugins.Unbiased):
        def start(self, setting):
            rows[f"{name} white-box attack"] = told(setting)

    class Blind(plugins.Plain):
        def start(self, setting):
            super().start(setting)
            rows[f"{name} attack"] = told(setting)

    class Placer(plugins.Drifting):
        def start(self, setting):
            super().start(setting)
            rows[f"{name} adversary"] = told(setting) | {"sigma": setting.sigma}

    name = "finite"
    simulated("finite.toml", agent=Listener, attack=Spy, runs=1)
    simulated("finite.toml", agent=Listener, attack=Blind, runs=1)
    name = "shared"
    simulated("shared.toml", agent=Listener, adversary=Placer, runs=1)
    name = "link"
    simulated("link.toml", attack=Blind, runs=1)
    return rows


@entry
def conjectures():
    return check_rows(json_of("check finite.toml --claim conjectures.toml --runs 14 --jobs 1"))


@entry
def python_claims():
    rows = check_rows(check("finite.toml", claims.ALL, runs=14).to_dict())
    variant = check("finite.toml", "claims.py:LATE", attack=plugins.Unbiased)
    return rows | check_rows(variant.to_dict(), "variant: ")


for _family in vocabulary.FAMILIES:
    ENTRIES[f"names_{_family}"] = partial(vocabulary.measure, _family)


def bound_row(data):
    """New hypotheses may come, so only the first one's keys are frozen, and whether any fails."""
    row = without_prose(data) | {key: type_of(data[key]) for key in ("failure", "trivial")}
    hypotheses = row.pop("hypotheses")
    return row | {
        "hypothesis": {key: type_of(hypotheses[0][key]) for key in ("name", "condition", "latex")},
        "a hypothesis fails": any(each["met"] is False for each in hypotheses),
    }


@entry
def bounds():
    """Every built-in claim, with a value for each name that its bound has."""
    values = {"T": 10**7, "K": 3, "d": 2, "L": 1.1, "S": 0.9, "R": 0.1, "lambda": 1.5, "J": 4}
    values |= {"delta": 0.05, "alpha": 0.3, "gamma": 0.6, "rho": 0.7, "k_mu": 0.25, "c_mu": 0.2}
    values |= {"sigma": 0.2, "s": 0.15, "n": 50, "b": 0.8, "cut": 3, "reach": 2.5, "estimates": 1}
    values |= {"lambda0": 0.01, "delta0": 0.02, "window": 0.4, "threshold": 0.05}
    values |= {"beta1": 0.15, "beta2": 0.1}
    counts = {"t": 900, "M": 70, "N_i": 40, "N0_j": 60, "samples": 5000, "is_target": 0}
    kept = "value allowed growth informative_from informative rests_on provenance setting per_round"
    rows = {}
    for name in load("catalogue")["claims"]:
        own = values | {"estimates": 3, "n": 10**7} if "multi" in name else values
        data = boundcheck.bound(name, own).to_dict()
        rows[name] = {key: data[key] for key in [*kept.split(), "missing"]}
        if data["missing"]:
            # Each observable gets its own value, so that swapping two of them shows.
            more = {each: 2 + sum(each.encode()) % 89 / 100 for each in data["missing"]}
            more |= {each: n for each, n in counts.items() if each in more}
            rows[name]["value"] = boundcheck.bound(name, own | more).to_dict()["value"]
    partly = boundcheck.bound("poisoning.thm2", K=2, lam=0.5, L=1)
    stuck = values | {"s": 1, "n": 25, "sigma": 0.05, "threshold": -0.05}
    return rows | {
        "greedy.lower, where it is above 0": boundcheck.bound("greedy.lower", stuck).value,
        "result": attributes(partly),
        "keywords": bound_row(partly.to_dict()),
        "own claim": bound_row(
            boundcheck.bound(claims.LATE, {"T": 1000}, K=3, delta=0.1).to_dict()
        ),
        "command": bound_row(
            json_of(
                "bound poisoning.thm1 T=1e6 K=10 d=6 L=1 S=1 R=0.1 lambda=2 delta=0.1 alpha=0.2"
                " gamma=0.5"
            )
        ),
    }


@entry
def audits():
    """For each claim and check, the statuses that its findings have."""
    result = boundcheck.audit("poisoning.thm1", "poisoning.thm3", "poisoning.lemma8")
    rows = {"result": attributes(result) | {"ok": result.ok, "claims": result.claims}}
    own = json_of("audit claims.py:AUDITED finite.toml greedy.regret.mult* --all")
    rows["command"] = {key: own[key] for key in ("status", "schema", "claims")}
    for each in result.to_dict()["findings"] + own["findings"]:
        statuses = rows.setdefault(each["claim"], {}).setdefault(each["check"], {})
        statuses[each["status"]] = without_prose(each) | {
            "points": type_of(each["points"]),
            "witness": type_of(each["witness"]),
        }
    return rows


@entry
def default_claims():
    """The claims that built-in scenarios select, at a short horizon."""
    rows = {}
    for name in ("white-box", "black-box", "erratum-1", "glm-white-box", "greedy-cancel"):
        rows |= verdict_rows(check(name, horizon=1000, runs=9).to_dict(), f"{name}: ")
    for name in ("link", "per-arm", "truncated"):
        rows |= verdict_rows(check(f"{name}.toml").to_dict(), f"{name}: ")
    return rows


def comparison_row(row):
    """Three points stand for each curve."""
    curves = {name: [curve[0], curve[9], curve[-1]] for name, curve in row["curves"].items()}
    return without_prose(row) | {"curves": curves}


@entry
def comparisons():
    result = boundcheck.compare(
        scenarios=["finite.toml"],
        attacks={"paper": "white-box", "mine": plugins.Plain},
        agents=["linucb"],
        sweep={"attack.alpha": [0.1, 0.3]},
        horizon=200,
        runs=3,
        seed=1,
        jobs=1,
    )
    rows = {"result": attributes(result), "mean": result.rows[1].means["cost"].mean}
    rows |= {f"row {i}": comparison_row(row) for i, row in enumerate(result.to_dict()["rows"])}
    data = json_of(
        "compare finite.toml sequence.toml --agent linucb --attack black-box --jobs 1 --runs 1"
        " --sweep environment.noise=0.05 --curves curves.csv --html page.html --figures figures"
        " --figure-format svg"
    )
    rows |= {f"command row {i}": comparison_row(row) for i, row in enumerate(data.pop("rows"))}
    header = Path("curves.csv").read_text().splitlines()[0]
    return rows | {"command": data, "curves.csv": names(header.split(",")), "files": written()}


def written():
    """The files that commands have written."""
    found = [path for path in Path().rglob("*") if path.is_file() and path.stat().st_size]
    return names(
        path.as_posix()
        for path in sorted(found)
        if not (vocabulary.FILES / path).exists() and path.parts[0] not in ("cache", "__pycache__")
    )


@entry
def results():
    """The keywords of `check_scenario` and `simulate`, and the attributes of what they return."""
    scenario = tomllib.loads(Path("finite.toml").read_text())
    options = {"horizon": 200, "runs": 3, "seed": 7, "overrides": {"attack.alpha": 0.2}, "jobs": 1}
    options |= {"agent": "linucb", "attack": "black-box", "adversary": None, "scheduler": None}
    simulation = boundcheck.simulate(scenario=scenario, cache=False, **options)
    result = check(scenario=scenario, claims="poisoning.thm2", curves=True, cache=True, **options)
    [row], totals = result.to_dict()["results"], simulation.to_dict()["runs"][0]
    return check_rows(result.to_dict()) | {
        "check": attributes(result) | {"ok": result.ok},
        "row": result_row({key: getattr(result["poisoning.thm2"], key) for key in row}),
        "simulation": attributes(simulation),
        "totals": {key: getattr(simulation.runs[0], key) for key in totals},
        "bad input": raised(check, "no-such-scenario"),
        "failed run": raised(check, "finite.toml", attack=plugins.Failing),
    }


@entry
def commands():
    """Flags, exit statuses, the columns of CSV, and the files that are written."""
    flags = "--horizon 2e2 --runs 3 --seed 7 --set attack.alpha=0.2 --set agent.lambda=2 --jobs 1"
    thm1 = f"check finite.toml --claim poisoning.thm1 --agent linucb --attack white-box {flags}"
    rows = check_rows(json_of(f"{thm1} --all --cache --html page.html --figures figures"))
    rows |= check_rows(json_of(thm1), "from the cache: ")
    rows["simulate"] = without_prose(json_of(f"simulate finite.toml {flags} --no-cache"))
    rows["files"] = written()
    for line in (
        thm1,
        f"simulate finite.toml {flags}",
        f"compare finite.toml {flags}",
        "bound poisoning.thm1",
        "audit finite.toml",
        "list agents",
    ):
        status, out, _ = command(*line.split(), "--format", "csv")
        header = out.splitlines()[0].split(",")
        rows[f"{line.split()[0]} as CSV"] = {"status": status, "columns": names(header)}
    for line in (
        "--version",
        "-h",
        "check finite.toml --jobs 1",
        "check finite.toml --jobs 1 --claim poisoning.thm1 --runs auto --format markdown",
        "check sequence.toml --jobs 1 --claim finite.toml --format latex",
        "check finite.toml --jobs 1 --runs 14 --set expect_refuted=poisoning.thm1",
        "check missing.toml",
        "check finite.toml --claim no-such-claim",
        "check finite.toml --set environment.colour=1",
        "check finite.toml --no-such-flag",
        "bound poisoning.thm1 K=1",
        "reproduce no-such-figure",
        "simulate finite.toml --jobs 1 --attack plugins.py:Failing",
    ):
        status, out, _ = command(*line.split())
        rows[line] = {"status": status, "has output": bool(out)}
    return rows


def falsification_row(data):
    """The search may improve, so the instance that it ends on is not frozen."""
    kept = ("status", "schema", "claim", "found", "agent", "attack")
    return {key: value if key in kept else type_of(value) for key, value in data.items()} | {
        "result": names(data["result"]),
        "scenario": names(data["scenario"].keys() & {"horizon", "environment"}),
    }


@entry
def falsifications():
    result = boundcheck.falsify(
        claim="poisoning.thm1",
        scenario="white-box",
        budget=600,
        trials=1,
        assume=["K >= 2"],
        agent="linucb",
        attack="white-box",
        adversary=None,
        horizon=200,
        seed=1,
        jobs=1,
        overrides={"agent.delta": 0.05},
    )
    found = json_of(
        "falsify poisoning.thm1.pulls --scenario erratum-1 --budget 600 --trials 1 --assume d<=1"
        " --agent linucb --attack white-box --horizon 500 --seed 1 --set agent.delta=0.1 --jobs 1"
        " --out found.toml --all"
    )
    again = check("found.toml", "poisoning.thm1.pulls")
    return {
        "result": attributes(result),
        "not found": falsification_row(result.to_dict()),
        "found": falsification_row(found) | {"verdict": found["result"]["verdict"]},
        "checked again": again["poisoning.thm1.pulls"].verdict,
    }


def reproduction_rows(data):
    rows = {}
    for each in data.pop("results"):
        name = " ".join(str(each["case"][key]) for key in ("data", "agent", "attack"))
        rows[name] = {
            "case": each["case"],
            "paper": each["paper"],
            "row": {"means": {key: each["row"]["means"][key] for key in ("cost", "regret")}},
        }
    return rows | {"summary": without_prose(data) | {"data": names(data["data"])}}


@entry
def reproduction():
    result = boundcheck.reproduce(
        experiment="appendix-a",
        jester=None,
        movielens=None,
        out="figure.svg",
        horizon=200,
        runs=2,
        jobs=1,
        overrides={"environment.dim": 2, "environment.arms": 3},
    )
    return reproduction_rows(result.to_dict()) | {"result": attributes(result), "files": written()}


@slow_entry
def table1():
    lines = Path("ratings.csv").read_text().splitlines()
    Path("jokes.csv").write_text("\n".join(lines[:-1]))  # the last line is a repeat
    data = json_of(
        "reproduce table1 --jester jokes.csv --movielens jokes.csv --horizon 200 --runs 2 --jobs 1"
        " --set environment.dim=2 --set environment.arms=3"
    )
    return reproduction_rows(data)


@slow_entry
def built_in_parts():
    """The comparison agents and the attacks' options."""
    rows = {}
    for agent in (
        "try-once",
        "lints(v=0.5)",
        "epsilon-greedy(epsilon=0.1)",
        "contextual-greedy(opening_pulls=3)",
        "robust-bandit(epoch=5)",
        "cw-oful",
        "cw-oful(corruption=30)",
        "cw-oful(tuned=True)",
        "linucb(warm_start=5)",
    ):
        rows[agent] = simulated("finite.toml", agent=agent, runs=1)
    for attack in (
        "none",
        "black-box-repaired",
        "reward-noise",
        "white-box(budget=5)",
        "white-box(shift=0.5)",
        "black-box(width_scale=0.05)",
    ):
        rows[attack] = simulated("finite.toml", attack=attack, runs=1)
    unextended = {"agent.extend_link": False, "environment.noise": 0.5}
    unextended |= {"environment.contexts": [[1.0]], "environment.theta": [[0.9], [0.1], [0.7]]}
    return rows | {"unextended link": simulated("link.toml", overrides=unextended)}


@entry
def report_keys():
    """The report with one instance in place of every scenario's, so that nothing new compiles."""
    white_box = {
        "environment": {"kind": "finite", "contexts": [[1.0]], "theta": [[1.0], [0.1], [0.9]]},
        "agent": {"kind": "linucb"},
        "attack": {"kind": "white-box"},
        "claims": ["poisoning.thm1"],
    }
    report = boundcheck.make_report(full=True, horizon=4, runs=1, jobs=1, overrides=white_box)
    data = report.to_dict()
    return {
        "result": {"ok": type_of(report.ok), "results": type_of(report.results)},
        "schema": json.loads(report.render("json"))["schema"],
        "scenarios": names(each["scenario"] for each in data["scenarios"]),
        "keys of a scenario": names(data["scenarios"][0]),
        "keys of a result": names(data["results"][0]),
    }


@slow_entry
def report():
    """The claims that each scenario of the report selects. Its runs are too short for verdicts."""
    data = json_of("report --out out --all --full --horizon 50 --runs 1 --seed 0 --jobs 1")
    rows = {"files": written(), "stored": names(json.loads(Path("out/report.json").read_text()))}
    for each in data["results"]:
        if not each["link"]:
            rows.setdefault(each["scenario"], {})[each["claim"]] = 1
    return rows


@entry
def testing():
    assert_holds = partial(boundcheck.testing.assert_holds, jobs=1)
    result = assert_holds(
        scenario="white-box", claims="poisoning.thm1", agent="linucb", attack="white-box", runs=14
    )
    short = partial(raised, assert_holds, "white-box", "poisoning.thm1", horizon=100, runs=14)
    rows = check_rows(result.to_dict())
    rows |= {"vacuous": short(), "allowed": short(allow=["vacuous"]), "bad": short(allow="fine")}
    sizes = {"arms": st.just(3), "dim": st.just(2), "horizon": 100, "delta": 1e-8}
    poisoned = partial(boundcheck.testing.scenarios, alpha=st.just(0.3), **sizes)
    for claim, strategy in {
        "poisoning.lemma1": poisoned(attack="white-box"),
        "poisoning.lemma6": poisoned(attack="black-box", link=st.just("logistic")),
        "greedy.regret": boundcheck.testing.smoothed_scenarios(shared=st.just(True), **sizes),
    }.items():
        # What Hypothesis draws depends on its version, so only what was asked for is frozen.
        scenario = example_of(strategy)
        result = check(scenario, claim)[claim]
        rows[f"strategy for {claim}"] = {
            "keys": names(scenario),
            "agent": {key: scenario["agent"][key] for key in ("kind", "delta")},
            "attack": scenario.get("attack"),
            "runs": result.runs,
            "violations": result.violations,
        }
    return rows


def example_of(strategy):
    drawn = []

    @settings(max_examples=1, derandomize=True, database=None, phases=[Phase.generate])
    @given(strategy)
    def draw(scenario):
        drawn.append(scenario)

    draw()
    return drawn[0]
