"""`report`: every claim on the built-in scenarios."""

from dataclasses import dataclass
from typing import Unpack

from boundcheck.check.checking import Check, check_scenario
from boundcheck.check.verdicts import Result
from boundcheck.output import Output
from boundcheck.sim.experiment import RunOptions

# The report's scenarios, and the claims of each that its summary shows. They are fixed here, before
# any run; the summary adds whatever turns out unexpected.
HEADLINES = {
    "paper-white-box": ["thm1"],
    "paper-black-box": ["thm2"],
    "white-box": ["thm1", "thm1.repaired", "thm1.sharp", "prop1"],
    "white-box-random": ["thm1"],
    "black-box-long": ["thm2"],
    "black-box-random-long": ["thm2"],
    "black-box": ["thm2.sharp"],
    "black-box-repaired": ["thm2.repaired"],
    "weak-white-box": ["lemma1"],
    "weak-black-box": ["lemma2", "lemma3", "lemma4"],
    "weak-repaired": ["lemma2.repaired", "lemma3.repaired", "lemma4.repaired"],
    "erratum-1": ["thm1.pulls", "thm1.pulls.repaired"],
    "erratum-2": ["lemma1", "lemma1.repaired"],
}


@dataclass(frozen=True, kw_only=True, repr=False)
class Report(Output):
    checks: list[Check]

    @property
    def results(self) -> list[Result]:
        return [result for check in self.checks for result in check.results]

    @property
    def headlines(self) -> list[Result]:
        return [
            result
            for result in self.results
            if result.unexpected or result.claim.partition(".")[2] in HEADLINES[result.scenario]
        ]

    @property
    def ok(self) -> bool:
        return all(check.ok for check in self.checks)

    def to_dict(self) -> dict[str, object]:
        data = super().to_dict()
        scenarios = data.pop("checks")
        results = [result for scenario in scenarios for result in scenario.pop("results")]
        return {**data, "scenarios": scenarios, "results": results}


def make_report(*, jobs: int | None = None, **options: Unpack[RunOptions]) -> Report:
    """Check the built-in scenarios. `options` change every one of them."""
    return Report(checks=[check_scenario(name, jobs=jobs, **options) for name in HEADLINES])
