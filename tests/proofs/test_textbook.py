"""Forty steps in the manner of bandit proofs, written down before the solver was."""

import csv
import tomllib
from pathlib import Path

import pytest

from boundcheck.formulas import terms
from boundcheck.formulas.parsing import Parser
from boundcheck.proofs.solver.decision import decide

HERE = Path(__file__).parent
STEPS = tomllib.loads((HERE / "textbook.toml").read_text())["conjecture"]
LABELS = {
    row["id"]: row for row in csv.DictReader((HERE / "textbook.csv").read_text().splitlines())
}


def decided(step):
    parser = Parser(())
    symbols = {name: terms.name(name) for name in step["variables"]}
    for name, symbol in symbols.items():
        parser.declare(name, symbol)
    premises = [each for source in step["assume"] for each in parser.comparisons(source)]
    (goal,) = parser.comparisons(step["statement"])
    whole = [symbols[name] for name in LABELS[step["id"]]["whole"].split()]
    return decide(premises, goal, whole=whole)


@pytest.mark.parametrize("step", STEPS, ids=lambda step: step["id"])
def test_a_textbook_step_gets_its_status(step):
    assert decided(step).status == LABELS[step["id"]]["status"]
