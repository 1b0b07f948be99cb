"""The view of `falsify`, and the scenario file that it writes."""

import itertools
import json
import shlex
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from boundcheck.check.falsify.falsifying import Falsification
from boundcheck.check.falsify.quarry import GIVEN_IS_CUT, RUN_FAILED
from boundcheck.report.check import verdict_table
from boundcheck.report.simulation import rootless
from boundcheck.report.tables import Table, number

_LONGEST_VALUE_SHOWN = 70
_REASONS_SHOWN = 3


def tables(hunt: Falsification, details: bool) -> list[Table]:
    if hunt.found:
        title = f"{hunt.claim}: a counterexample, confirmed on fresh seeds"
        notes = []
    else:
        title = f"{hunt.claim}: no counterexample found. The tightest instance, on fresh seeds"
        notes = ["This says nothing about instances that were not tried."]
    instance = [
        [f"{section}.{key}".lstrip("."), _shortened(_toml_value(value))]
        for section, table in _sections(hunt.scenario)
        for key, value in table.items()
        if section != "conjecture" and key != "title"
    ]
    found = [
        verdict_table(title, [hunt.result], notes + rootless(hunt.runs_without_root)),
        Table(f"The instance: {hunt.agent}, attack {hunt.attack}", rows=instance),
    ]
    return [*found, _searched(hunt, details or not hunt.found)]


def _searched(hunt: Falsification, details: bool) -> Table:
    title = (
        f"Tried {hunt.trials:,} instances in {hunt.seconds:.0f} s, "
        f"with {hunt.seconds_compiling:.0f} s more for compiling"
    )
    rows = [[name, _span(values)] for name, values in hunt.searched.items()]
    notes = [f"Exact tests on fresh seeds, each at level 1e-6: {hunt.confirmations}."]
    notes += [
        f"Passed over {count:,}: {why}."
        for rank, (why, count) in enumerate(hunt.rejected.items())
        if why.startswith((RUN_FAILED, GIVEN_IS_CUT)) or (details and rank < _REASONS_SHOWN)
    ]
    return Table(title, rows=rows if details else [], notes=notes)


def _span(values: list[Any]) -> str:
    if isinstance(values[0], str | bool):
        return ", ".join(map(str, values))
    return " to ".join(number(value) for value in dict.fromkeys([values[0], values[-1]]))


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE_SHOWN else f"{text[:_LONGEST_VALUE_SHOWN]} ..."


def records(hunt: Falsification) -> list[dict[str, Any]]:
    result = {key: value for key, value in asdict(hunt.result).items() if key != "constants"}
    return [{"found": hunt.found, "trials": hunt.trials, "seconds": hunt.seconds} | result]


def free_name() -> Path:
    paths = (Path(f"counterexample{f'-{n}' * (n > 1)}.toml") for n in itertools.count(1))
    return next(path for path in paths if not path.exists())


def check_command(path: Path, claim: str, options: Mapping[str, Any]) -> str:
    """A scenario is data, so a user's code and its parameters have to be named again."""
    words = ["boundcheck", "check", str(path)]
    for name in ("claim", "agent", "attack", "adversary"):
        spec = claim if name == "claim" else options[name]
        if spec and (set(spec) & set(":(") or name == "adversary"):
            words += [f"--{name}", spec]
    return shlex.join(words)


def scenario_file(scenario: dict[str, Any]) -> str:
    parts = []
    for section, table in _sections(scenario):
        header = {"": [], "conjecture": ["[[conjecture]]"]}.get(section, [f"[{section}]"])
        parts.append("\n".join(header + [f"{k} = {_toml_value(v)}" for k, v in table.items()]))
    return "\n\n".join(parts)


def _sections(scenario: dict[str, Any]) -> list[tuple[str, dict[str, Any]]]:
    tables = [(key, value) for key, value in scenario.items() if isinstance(value, dict)]
    tables += [("conjecture", table) for table in scenario.get("conjecture", ())]
    top = {key: value for key, value in scenario.items() if key not in dict(tables)}
    kind_first = [
        (k, dict(sorted(t.items(), key=lambda pair: pair[0] != "kind"))) for k, t in tables
    ]
    return [("", top), *kind_first]


def _toml_value(value: Any) -> str:
    """JSON's numbers, strings and arrays are TOML's too, but for one control character."""
    if isinstance(value, dict):
        pairs = (f"{_toml_value(key)} = {_toml_value(item)}" for key, item in value.items())
        return f"{{ {', '.join(pairs)} }}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
