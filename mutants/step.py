"""Runs theory steps, and prints the first that turns red with the claims that do it.

`make test` runs the same steps with no bug planted, in tests/project/test_mutants.py.
"""

import sys

import boundcheck
from boundcheck.measure.self_check import SimulatorFault

RUNS = 12  # enough to refute a claim that fails in most runs


def unexpected(step: str) -> list[str]:
    if step.startswith("audit "):
        findings = boundcheck.audit(step.removeprefix("audit ")).findings
        return [f"{each.claim} ({each.check})" for each in findings if each.unexpected]
    try:
        return [r.claim for r in boundcheck.check_scenario(step, runs=RUNS, jobs=1) if r.unexpected]
    except SimulatorFault:
        return ["the self-check"]


if __name__ == "__main__":
    for step in sys.argv[1:]:
        if claims := unexpected(step):
            print(step, *dict.fromkeys(claims), sep="\n")
            break
