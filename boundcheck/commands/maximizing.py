"""`falsify --maximize`: the instance on which a formula of a run is highest."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from boundcheck.base.errors import InputError, RunError
from boundcheck.base.output import Output
from boundcheck.catalogue.catalogue import ClaimSource, ScenarioSource
from boundcheck.commands.comparison import Estimate, compare
from boundcheck.commands.replays import left_out_of_a_file
from boundcheck.commands.searching import Finding, Limits, climbed, finding_of
from boundcheck.hunt.objectives import FormulaHunt
from boundcheck.hunt.summit import summit

MEASURE = "objective"
_SHARE_TO_CLIMB = 0.7  # the rest is for telling the leaders apart, and for shrinking
_FRESH_RUNS, _ROUNDS_OF_A_PROBE = 30, 10


@dataclass(frozen=True, kw_only=True, repr=False)
class Maximum(Output, Finding):
    """docs/results.md describes its fields."""

    objective: str
    value: Estimate
    runs: int


def maximum_of(
    formula: str,
    claim: ClaimSource | None,
    scenario: ScenarioSource | None,
    assume: Sequence[str],
    changes: Mapping[str, Any],
    limits: Limits,
) -> Maximum:
    hunt = FormulaHunt(formula, claim, scenario, assume, **changes)
    options = left_out_of_a_file(changes) | {"papers": changes["papers"]}
    players = {f"{role}s": options.pop(role) for role in ("agent", "attack") if role in options}

    def value_on(source: dict[str, Any]) -> Estimate:
        measures = {MEASURE: formula}
        [row] = compare(source, **players, measures=measures, jobs=limits.jobs, **options).rows
        return row.means[MEASURE]

    with contextlib.suppress(RunError):  # so that a formula with a value per arm is refused at once
        value_on(hunt.written(hunt.start, 0, 1) | {"horizon": _ROUNDS_OF_A_PROBE})
    with climbed(hunt, formula, limits, _SHARE_TO_CLIMB) as search:
        if (best := summit(search)) is None:
            raise InputError(f"--maximize: {search.nothing_was_tried}")
        title = f"The instance with the highest {formula} found"
        finding = finding_of(search, title, best.knobs, next(search.seeds), _FRESH_RUNS)
    value = value_on(finding.scenario)
    return Maximum(objective=formula, value=value, runs=_FRESH_RUNS, **vars(finding))
