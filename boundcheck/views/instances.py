"""An instance that a search found: as a table, and as a scenario file."""

import itertools
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tomli_w

from boundcheck.base.files import write_file
from boundcheck.commands.searching import Finding
from boundcheck.views.tables import Table, number

_LONGEST_VALUE_SHOWN = 70
_REASONS_SHOWN = 3


def instance_table(finding: Finding) -> Table:
    rows = [
        [key, _shortened(json.dumps(value, ensure_ascii=False))]
        for key, value in _dotted(finding.scenario).items()
        if key not in ("title", "conjecture")
    ]
    return Table(f"The instance: {finding.agent}, attack {finding.attack}", rows=rows)


def _dotted(scenario: dict[str, Any]) -> dict[str, Any]:
    """The scenario's values by `section.key`. Its own come first, and each section's kind."""
    values = {key: value for key, value in scenario.items() if not isinstance(value, dict)}
    for section, table in scenario.items():
        if isinstance(table, dict):
            keys = sorted(table, key=lambda key: key != "kind")
            values |= {f"{section}.{key}": table[key] for key in keys}
    return values


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE_SHOWN else f"{text[:_LONGEST_VALUE_SHOWN]} ..."


def searched_table(finding: Finding, details: bool, notes: Sequence[str] = ()) -> Table:
    title = (
        f"Tried {finding.trials:,} instances in {finding.seconds:.0f} s, "
        f"with {finding.seconds_compiling:.0f} s more for compiling"
    )
    rows = [[name, _span(values)] for name, values in finding.searched.items()]
    notes = [*notes, *passed_over(finding, _REASONS_SHOWN if details else 0)]
    return Table(title, rows=rows if details else [], notes=notes)


def passed_over(finding: Finding, commonest: int) -> list[str]:
    """The commonest reasons, and any that the user has to know of."""
    return [
        f"Passed over {count:,}: {why}."
        for rank, (why, count) in enumerate(finding.rejected.items())
        if why in finding._notable or rank < commonest
    ]


def _span(values: list[Any]) -> str:
    if isinstance(values[0], str | bool):
        return ", ".join(str(value) or "none" for value in values)
    return " to ".join(number(value) for value in dict.fromkeys([values[0], values[-1]]))


def save_instance(
    scenario: dict[str, Any], stem: str, out: Path | None = None, folder: Path = Path()
) -> Path:
    """Write it to `out`, or else to a file in the folder that is free at this moment."""
    environment = scenario.get("environment", {})
    ratings = environment.get("path")
    if ratings and environment.get("kind") == "ratings" and not Path(ratings).anchor:
        from_the_file = Path(os.path.relpath(ratings, out.parent if out else folder)).as_posix()
        scenario = scenario | {"environment": environment | {"path": from_the_file}}
    out = out or _new_file(folder, stem)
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


def scenario_file(scenario: dict[str, Any]) -> str:
    return tomli_w.dumps(scenario).rstrip()
