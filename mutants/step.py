"""Runs one theory step of the gate, and prints the claims that turn it red."""

import sys

import boundcheck
from boundcheck.catalogue.catalogue import Catalogue
from boundcheck.measure.self_check import SimulatorFault

SCENARIOS = [name for paper in Catalogue().papers.values() for name in paper.report_scenarios()]


def unexpected(step: str) -> list[str]:
    if step == "audit":
        return [f"{f.claim} ({f.check})" for f in boundcheck.audit().findings if f.unexpected]
    assert step in SCENARIOS, f"the gate does not run {step}"
    try:
        return [r.claim for r in boundcheck.check_scenario(step, jobs=1) if r.unexpected]
    except SimulatorFault:
        return ["the self-check"]


if __name__ == "__main__":
    for step in sys.argv[1:]:
        if claims := unexpected(step):
            print(step, *dict.fromkeys(claims), sep="\n")
            break
