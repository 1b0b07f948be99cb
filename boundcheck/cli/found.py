"""Saves the instances that a search found, and gives the commands that play them again."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from boundcheck.catalogue.preparing import choices_of
from boundcheck.commands.evaluation import Evaluation
from boundcheck.commands.falsifying import Falsification
from boundcheck.commands.maximizing import MEASURE, Maximum
from boundcheck.commands.replays import command_on_a_file, left_out_of_a_file
from boundcheck.commands.worst_case import WorstCase
from boundcheck.views.falsification import save
from boundcheck.views.instances import save_instance


def saved_by_falsify(
    result: Falsification | Maximum, out: Path | None, options: Mapping[str, Any]
) -> str | None:
    """What to tell the user, if there was something to save."""
    if isinstance(result, Maximum):
        purpose = "To measure it again"
        start = ["compare", str(save_instance(result.scenario, "maximum", out))]
        again = left_out_of_a_file({**options, "claim": None})
        again["measure"] = f"{MEASURE}={result.objective}"
    elif result.found or result.suspect:
        purpose = "To see it refuted again" if result.found else "To test the suspect"
        start, again = ["check", str(save(result, out))], left_out_of_a_file(options)
    else:
        return None
    return f"{purpose}: {command_on_a_file(start, options['papers'], again)}"


def with_worst_cases_saved(
    evaluation: Evaluation, out: Path | None, options: Mapping[str, Any]
) -> Evaluation:
    catalogue = options["papers"]

    def typed(role: str, label: str) -> str | None:
        sources: Sequence[str] = options[f"{role}s"]
        named = (x for x in sources if choices_of(catalogue, **{role: x})[role].label == label)
        return next(named, None)

    def saved(worst: WorstCase) -> WorstCase:
        file = str(save_instance(worst.scenario, "worst", out))
        attack = typed("attack", worst.attack)
        again = left_out_of_a_file(
            {**options, "agent": typed("agent", worst.agent), "attack": attack}
        )
        again["attack"] = [*filter(None, [worst.strongest]), attack]
        return replace(
            worst, file=file, command=command_on_a_file(["compare", file], catalogue, again)
        )

    cases = list(map(saved, evaluation.worst_cases))
    worst = evaluation.worst and cases[evaluation.worst_cases.index(evaluation.worst)]
    return replace(evaluation, worst=worst, worst_cases=cases)
