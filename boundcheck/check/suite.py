"""`report`: every claim on the built-in scenarios."""

from dataclasses import dataclass
from typing import Unpack

from boundcheck.check.checking import Check, check_scenario
from boundcheck.check.verdicts import Result
from boundcheck.output import Output
from boundcheck.scenarios.experiment import RunOptions

# The report's scenarios, and the claims of each that its summary shows. They are fixed here, before
# any run; the summary adds whatever turns out unexpected.
HEADLINES = {
    "paper-white-box": ["poisoning.thm1"],
    "paper-black-box": ["poisoning.thm2"],
    "white-box": ["poisoning.thm1"],
    "white-box-random": ["poisoning.thm1"],
    "black-box-long": ["poisoning.thm2"],
    "black-box-random-long": ["poisoning.thm2"],
    "black-box": [],
    "black-box-repaired": [],
    "weak-white-box": ["poisoning.lemma1"],
    "weak-black-box": ["poisoning.lemma2", "poisoning.lemma3"],
    "weak-black-box-long": ["poisoning.lemma4"],
    "weak-repaired": [],
    "glm-white-box": ["poisoning.thm3"],
    "glm-white-box-random": [],
    "glm-repaired": [],
    "glm-weak-white-box": ["poisoning.lemma5"],
    "glm-weak-black-box": ["poisoning.thm4", "poisoning.lemma6", "poisoning.lemma7"],
    "glm-black-box-forced": ["poisoning.lemma8"],
    "glm-weak-repaired": [],
    "glm-weak-repaired-long": [],
    "erratum-3": [],
    "erratum-10": [],
    "erratum-10-alpha": [],
    "greedy-s1": ["greedy.regret"],
    "greedy-m1": ["greedy.regret.multi"],
    "greedy-low": ["greedy.regret"],
    "greedy-paper-rate": [],
    "greedy-truncated-long": [],
    "greedy-cancel": [],
    "greedy-truncated": [],
    "greedy-multi": [],
    "greedy-multi-low": [],
    "greedy-stuck": ["greedy.lower", "learns"],
    "greedy-stuck-sigma": [],
    "greedy-cured": ["learns"],
    "greedy-unperturbed": ["learns"],
}
# What `--full` adds: tens of minutes.
LONG = {"glm-black-box-long": ["poisoning.thm4"], "erratum-6-thm4": ["poisoning.thm4"]}
# Each counterexample and its printed claim, then the scenario that checks `<claim>.repaired`.
ERRATA = [
    ("erratum-1", "poisoning.thm1.pulls", "erratum-1"),
    ("erratum-2", "poisoning.lemma1", "erratum-2"),
    ("erratum-6", "poisoning.thm3", "erratum-6"),
    ("erratum-6-scaled", "poisoning.thm4", "erratum-6-scaled-repaired"),
    ("erratum-7", "poisoning.lemma5", "erratum-7-repaired"),
    ("erratum-8", "poisoning.lemma6", "erratum-8-repaired"),
    ("erratum-9", "poisoning.lemma8", "erratum-9-repaired"),
]
SCENARIOS = [*HEADLINES, *dict.fromkeys(name for row in ERRATA for name in row[::2])]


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
            if result.unexpected or result.claim in (HEADLINES | LONG).get(result.scenario, ())
        ]

    @property
    def errata(self) -> list[tuple[Result, Result]]:
        """Each printed claim on its counterexample, with its repair."""
        found = {(result.scenario, result.claim): result for result in self.results}
        return [
            (found[scenario, claim], found[beside, f"{claim}.repaired"])
            for scenario, claim, beside in ERRATA
            if (scenario, claim) in found and (beside, f"{claim}.repaired") in found
        ]

    @property
    def ok(self) -> bool:
        return all(check.ok for check in self.checks)

    def to_dict(self) -> dict[str, object]:
        data = super().to_dict()
        scenarios = data.pop("checks")
        results = [result for scenario in scenarios for result in scenario.pop("results")]
        return {**data, "scenarios": scenarios, "results": results}


def make_report(
    *, full: bool = False, jobs: int | None = None, **options: Unpack[RunOptions]
) -> Report:
    """Check the built-in scenarios. `options` change every one of them."""
    names = [*SCENARIOS, *(LONG if full else ())]
    checks = [check_scenario(name, jobs=jobs, curves=True, **options) for name in names]
    return Report(checks=checks)
