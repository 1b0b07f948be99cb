"""The view of `falsify`, and the scenario file that it writes."""

import itertools
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from boundcheck.base.files import write_file
from boundcheck.commands.falsifying import Falsification
from boundcheck.commands.quoting import command_line
from boundcheck.views.check import verdict_table
from boundcheck.views.simulation import rootless
from boundcheck.views.tables import Table, number

_LONGEST_VALUE_SHOWN = 70
_REASONS_SHOWN = 3
_IDLE = "it came before anything was learnt, or where the bound is over half of the trivial one"


def tables(hunt: Falsification, details: bool) -> list[Table]:
    if hunt.found:
        title = f"{hunt.claim}: a counterexample, confirmed on fresh seeds"
    elif hunt.suspect:
        title = f"{hunt.claim}: a suspect is unconfirmed. It looks false, in too few runs to tell"
    else:
        title = f"{hunt.claim}: no counterexample found. The tightest instance, on fresh seeds"
    instance = [
        [key, _shortened(json.dumps(value, ensure_ascii=False))]
        for key, value in _dotted(hunt.scenario).items()
        if key not in ("title", "conjecture")
    ]
    found = [
        verdict_table(title, [hunt.result], _caveats(hunt)),
        Table(f"The instance: {hunt.agent}, attack {hunt.attack}", rows=instance),
    ]
    return [*found, _searched(hunt, details or not hunt.found)]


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


def _passed_over(hunt: Falsification, commonest: int) -> list[str]:
    """The commonest reasons, and any that the user has to know of."""
    return [
        f"Passed over {count:,}: {why}."
        for rank, (why, count) in enumerate(hunt.rejected.items())
        if why in hunt._notable or rank < commonest
    ]


def _dotted(scenario: dict[str, Any]) -> dict[str, Any]:
    """The scenario's values by `section.key`. Its own come first, and each section's kind."""
    values = {key: value for key, value in scenario.items() if not isinstance(value, dict)}
    for section, table in scenario.items():
        if isinstance(table, dict):
            keys = sorted(table, key=lambda key: key != "kind")
            values |= {f"{section}.{key}": table[key] for key in keys}
    return values


def _searched(hunt: Falsification, details: bool) -> Table:
    title = (
        f"Tried {hunt.trials:,} instances in {hunt.seconds:.0f} s, "
        f"with {hunt.seconds_compiling:.0f} s more for compiling"
    )
    rows = [[name, _span(values)] for name, values in hunt.searched.items()]
    notes = [f"Exact tests on fresh seeds, each at level 1e-6: {hunt.confirmations}."]
    notes += _passed_over(hunt, _REASONS_SHOWN if details else 0)
    return Table(title, rows=rows if details else [], notes=notes)


def _span(values: list[Any]) -> str:
    if isinstance(values[0], str | bool):
        return ", ".join(str(value) or "none" for value in values)
    return " to ".join(number(value) for value in dict.fromkeys([values[0], values[-1]]))


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE_SHOWN else f"{text[:_LONGEST_VALUE_SHOWN]} ..."


def records(hunt: Falsification) -> list[dict[str, Any]]:
    result = hunt.result.record()
    search = {"found": hunt.found, "trials": hunt.trials, "seconds": hunt.seconds}
    caveats = _caveats(hunt) + _passed_over(hunt, 0)
    return [search | result | {"suspect": hunt.suspect is not None, "caveats": caveats}]


def save(hunt: Falsification, out: Path | None) -> Path:
    """Write the counterexample or the suspect. Only the former may replace a file, `out`."""
    scenario, folder = dict(hunt.scenario), out.parent if out else Path()
    if hunt.suspect:
        scenario |= {"runs": hunt.suspect.runs, "seed": hunt.suspect.seed, "title": "A suspect"}
    ratings = scenario.get("environment", {}).get("path")
    if ratings and scenario["environment"].get("kind") == "ratings" and not Path(ratings).anchor:
        from_the_file = Path(os.path.relpath(ratings, folder)).as_posix()
        scenario["environment"] = scenario["environment"] | {"path": from_the_file}
    if hunt.suspect or not out:
        out = _new_file(folder, "suspect" if hunt.suspect else "counterexample")
    write_file(out, scenario_file(scenario))
    return out


def _new_file(folder: Path, stem: str) -> Path:
    """Make the first of stem.toml, stem-2.toml and so on that is free at this moment."""
    path, numbers = folder / f"{stem}.toml", itertools.count(2)
    while True:
        try:
            path.touch(exist_ok=False)
            return path
        except FileExistsError:
            path = folder / f"{stem}-{next(numbers)}.toml"


def check_command(path: Path, claim: str, options: Mapping[str, Any]) -> str:
    """A scenario is data, so a user's code and its parameters have to be named again."""
    words = ["boundcheck", "check", str(path)]
    for paper in options["papers"]:
        words += ["--paper", paper]
    for name in ("claim", "agent", "attack", "adversary", "environment"):
        spec = claim if name == "claim" else options[name]
        if spec and (set(spec) & set(":(") or name == "adversary"):
            words += [f"--{name}", spec]
    return command_line(words)


def scenario_file(scenario: dict[str, Any]) -> str:
    return tomli_w.dumps(scenario).rstrip()
