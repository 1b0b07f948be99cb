"""The view of `falsify`, and the scenario file that it writes."""

from pathlib import Path
from typing import Any

from boundcheck.commands.falsifying import Falsification
from boundcheck.views.check import verdict_table
from boundcheck.views.instances import instance_table, passed_over, save_instance, searched_table
from boundcheck.views.simulation import rootless
from boundcheck.views.tables import Table, number

_IDLE = "it came before anything was learnt, or where the bound is over half of the trivial one"


def tables(hunt: Falsification, details: bool) -> list[Table]:
    if hunt.found:
        title = f"{hunt.claim}: a counterexample, confirmed on fresh seeds"
    elif hunt.suspect:
        title = f"{hunt.claim}: a suspect is unconfirmed. It looks false, in too few runs to tell"
    else:
        title = f"{hunt.claim}: no counterexample found. The tightest instance, on fresh seeds"
    tests = f"Exact tests on fresh seeds, each at level 1e-6: {hunt.confirmations}."
    return [
        verdict_table(title, [hunt.result], _caveats(hunt)),
        instance_table(hunt),
        searched_table(hunt, details or not hunt.found, [tests]),
    ]


def _caveats(hunt: Falsification) -> list[str]:
    notes = []
    if hunt.suspect:
        notes.append(hunt.suspect.advice)
    elif not hunt.found:
        notes.append("This says nothing about instances that were not tried.")
        if hunt.idle_ratio:
            notes.append(f"A ratio of {number(hunt.idle_ratio)} was set aside: {_IDLE}.")
        if hunt.is_idle:
            notes.append(f"This ratio says little: {_IDLE}.")
    return notes + rootless(hunt.runs_without_root)


def records(hunt: Falsification) -> list[dict[str, Any]]:
    result = hunt.result.record()
    search = {"found": hunt.found, "trials": hunt.trials, "seconds": hunt.seconds}
    caveats = _caveats(hunt) + passed_over(hunt, 0)
    return [search | result | {"suspect": hunt.suspect is not None, "caveats": caveats}]


def save(hunt: Falsification, out: Path | None) -> Path:
    """Write the counterexample or the suspect. Only the former may replace a file, `out`."""
    if not hunt.suspect:
        return save_instance(hunt.scenario, "counterexample", out)
    keys = {"runs": hunt.suspect.runs, "seed": hunt.suspect.seed, "title": "A suspect"}
    return save_instance(hunt.scenario | keys, "suspect", folder=out.parent if out else Path())
