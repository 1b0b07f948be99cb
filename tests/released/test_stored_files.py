"""Files that users stored with a released version still open, and give the same runs and verdicts.

Those in `files/` stand for users' own, so do not edit them to make a test pass.
"""

from pathlib import Path

import pytest
from released.files import claims, plugins

from boundcheck import check_scenario, simulate


@pytest.fixture(autouse=True)
def _among_the_files(monkeypatch):
    monkeypatch.chdir(Path(__file__).parent / "files")


def first_run(scenario, **options):
    run = simulate(scenario, jobs=1, **options).runs[0]
    return run.pulls, run.cost


def verdicts(*arguments, **options):
    return {each.claim: each.verdict for each in check_scenario(*arguments, jobs=1, **options)}


@pytest.mark.parametrize(
    ("name", "pulls", "cost"),
    [
        ("finite", [41, 42, 317], 70),
        ("sequence", [57, 28, 215], 76),
        ("spokes", [13, 188], 8),
        ("synthetic", [22, 212, 28, 38], 72),
        ("random", [55, 82, 25, 34, 42, 23, 39], 205),
        ("ratings", [49, 207, 44], 83),
        ("matrices", [77, 89, 134], 147),
        ("link", [77, 55, 168], 106),
        ("shared", [110, 105, 85], 0),
        ("per-arm", [132, 168], 0),
        ("truncated", [289, 11], 0),
    ],
)
def test_a_scenario_of_each_kind_plays_the_same_run(name, pulls, cost):
    assert first_run(f"{name}.toml") == (pulls, cost)


@pytest.mark.parametrize(
    ("parts", "pulls", "cost"),
    [
        ({"attack": "plugins.py:Plain(share=0.3)"}, [6, 5, 389], 6),
        ({"attack": "plugins.py:Plain(budget=5)"}, [346, 4, 50], 5),
        ({"attack": "mine=plugins.py:OwnWhiteBox"}, [91, 16, 293], 89),
        ({"attack": "plugins.py:OwnBlackBox(scale=0.1)"}, [35, 47, 318], 65),
        ({"agent": plugins.OwnRadius, "attack": plugins.Plain(0.2)}, [3, 1, 396], 3),
        ({"agent": plugins.OwnInterval, "attack": plugins.Plain(0.2)}, [37, 40, 323], 41),
        ({"agent": plugins.Explorer, "attack": plugins.Plain(0.2)}, [36, 23, 341], 37),
    ],
)
def test_plug_ins_play_the_same_run(parts, pulls, cost):
    assert first_run("finite.toml", **parts) == (pulls, cost)


def test_a_scenario_gives_the_verdicts_of_its_own_lists():
    assert verdicts("finite.toml") == {
        "free": "refuted",
        "poisoning.thm1": "vacuous",
        "poisoning.lemma1": "inconclusive",
        "poisoning.lemma1.repaired": "inconclusive",
    }


def test_conjectures_give_the_same_verdicts():
    assert verdicts("finite.toml", "conjectures.toml", runs=14) == {
        **dict.fromkeys(["each-arm", "reversed", "mean", "mean-in-range", "functions"], "holds"),
        **dict.fromkeys(["likely", "identity", "rate"], "inconclusive"),
        "false": "refuted",
        "loose": "vacuous",
        "unmet": "inapplicable",
    }


def test_claims_in_python_give_the_same_verdicts():
    others = ["other-agent", "other-attack", "other-model"]
    assert verdicts("finite.toml", claims.ALL, runs=14) == {
        **dict.fromkeys(["rewards-kept", "checkpoints", "event"], "holds"),
        **dict.fromkeys(["late", "per-arm", "own-rate"], "inconclusive"),
        **dict.fromkeys(["audited", "given-false", "not-covered", *others], "inapplicable"),
        "own-mean": "vacuous",
    }
