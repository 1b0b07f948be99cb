"""`check`: runs a scenario and judges claims on it."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from boundcheck.base.errors import InputError, within
from boundcheck.catalogue.catalogue import Catalogue, ClaimSource, ScenarioSource, catalogue_of
from boundcheck.catalogue.preparing import RunOptions, prepare
from boundcheck.commands.checks import Check, check_simulated, fitted_constants, gathered
from boundcheck.commands.given import require_each_key_once
from boundcheck.commands.refutations import counterexample
from boundcheck.judge.reasons import Plain
from boundcheck.judge.selection import select
from boundcheck.judge.verdicts import judge
from boundcheck.scenarios.experiment import AgentSource, AttackSource

if TYPE_CHECKING:
    from pandas import DataFrame

    from boundcheck.logs.opening import Log


def check_scenario(
    scenario: ScenarioSource,
    claims: ClaimSource | Sequence[ClaimSource] | None = None,
    *,
    agent: AgentSource | None = None,
    attack: AttackSource | None = None,
    jobs: int | None = None,
    curves: bool = False,
    log: "str | os.PathLike[str] | DataFrame | None" = None,
    columns: Mapping[str, str | Sequence[str]] | None = None,
    first_arm: int | None = None,
    first_round: int = 1,
    **options: Unpack[RunOptions],
) -> Check:
    """Judge claims on a scenario: by default its conjectures and every claim that bears on it.

    `curves` also follows the first few runs over time, for the plots of a page. `log` holds runs
    that were made elsewhere, to judge in place of ours. `columns` maps our names to the log's, and
    its arms and rounds count from `first_arm` and `first_round`.
    """
    require_each_key_once(options)
    catalogue = options["papers"] = catalogue_of(options.get("papers"))
    experiment = prepare(scenario, agent, attack, log is not None, **options)
    requested = as_several(claims)
    if log is None:
        if columns or first_arm or first_round != 1:
            raise InputError("--column, --first-arm and --first-round describe a log; give --log")
        check = check_simulated(experiment, catalogue, requested, jobs, curves)
        return _with_counterexamples(check)
    from boundcheck.logs.opening import name_of, open_log  # pandas is slow to import

    name = name_of(log)
    with tempfile.TemporaryDirectory(prefix="boundcheck-") as folder:
        with within(name):
            layout = columns or {}, first_arm, first_round
            opened = open_log(log, experiment, Path(folder), *layout, jobs)
            for key, found in (("horizon", opened.experiment.horizon), ("runs", opened.runs)):
                if options.get(key) not in (None, "auto", found):
                    raise InputError(f"the log gives the {key}, {found:,}; leave out --{key}")
        return _with_counterexamples(_check_logged(opened, name, catalogue, requested, curves))


def as_several(claims: Any) -> Sequence[ClaimSource] | None:
    is_one = isinstance(claims, str) or not isinstance(claims, Sequence | None)
    return [claims] if is_one else claims


def _with_counterexamples(check: Check) -> Check:
    standing = [check._claims[each.claim] for each in check if each.verdict != "refuted"]
    found = {claim.id: counterexample(claim, check._catalogue) for claim in standing}
    return replace(check, counterexamples={claim: name for claim, name in found.items() if name})


def _check_logged(
    log: "Log",
    name: str,
    catalogue: Catalogue,
    requested: Sequence[ClaimSource] | None,
    curves: bool,
) -> Check:
    from boundcheck.logs.opening import doubt_what_rounding_explains

    selected = [log.adapted(each) for each in select(log.facts, catalogue, requested)]
    with within(name):
        records = log.records(selected, curves)
    scenario = log.experiment.scenario
    results = [judge(each, scenario.name, records, i) for i, each in enumerate(selected)]
    refuted = [i for i, result in enumerate(results) if result.verdict == "refuted"]
    if refuted and log.is_rounded:
        doubt_what_rounding_explains(log, selected, records, refuted)
    for i in refuted:
        results[i] = judge(selected[i], scenario.name, records, i)
        if results[i].verdict == "refuted":
            grounds = (*results[i].grounds, Plain.THE_LOG_MAY_BE_OF_ANOTHER_SCENARIO)
            results[i] = replace(results[i], grounds=grounds)
    for i, each in enumerate(selected):
        if each.claim.kind == "rate" and results[i].verdict == "inconclusive":
            fits = fitted_constants(scenario.horizon, each, records, i)
            results[i] = replace(results[i], constants=fits)
    return gathered(log.facts, catalogue, selected, records, results, log.remarks, name)
