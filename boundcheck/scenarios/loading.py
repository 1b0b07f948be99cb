"""Reads a scenario, applies overrides, and turns any fault into one line."""

import os
import re
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pydantic

from boundcheck.base.errors import InputError, suggestion
from boundcheck.scenarios.schema import (
    AgentSection,
    AttackSection,
    ConjectureFile,
    OwnScenario,
    Scenario,
    Section,
)
from boundcheck.tables.matrices import matrix_in
from boundcheck.tables.text import BACKSLASH_HINT, read_text

Model = TypeVar("Model", bound=pydantic.BaseModel)

_SECTIONS: dict[str, type[Section]] = {"agent": AgentSection, "attack": AttackSection}
_REWARD_KEYS = ("noise", "rewards", "link")


def read_scenario(
    source: Path | Mapping[str, Any],
    name: str,
    origin: str,
    overrides: Mapping[str, Any],
    replaced: Collection[str],
    environments: Collection[str],
) -> Scenario:
    """`overrides` maps "section.key" to a value, and the parts in `replaced` lose their own keys.

    `origin` begins each message. `environments` are the kinds that papers add.
    """
    if isinstance(source, Path):
        data, folder = _read_toml(source), source.parent
        data.pop(_spelled(data, "paper"), None)  # the file may be a paper too
    else:
        data, folder = _plain(source), Path()
    lost = {role: _drop_own_keys(data, role) for role in replaced}
    for dotted, value in overrides.items():
        _override(data, "agent.lambda" if dotted == "agent.lam" else dotted, _plain(value))
    environment, is_own = data.get(_spelled(data, "environment")), "environment" in replaced
    if isinstance(environment, dict) and (key := _spelled(environment, "kind")) in environment:
        kind = environment["kind"] = str(environment.pop(key)).lower()  # it selects the model
        is_own = is_own or kind in environments
    scenario = _validated(OwnScenario if is_own else Scenario, data, origin, folder)
    scenario._name, scenario._origin = name, origin
    scenario._has_lost_keys, scenario._keys_of_its_agent = any(lost.values()), lost.get("agent", {})
    return scenario


def _drop_own_keys(data: dict[str, Any], role: str) -> dict[str, Any]:
    """Remove the keys that were meant for the part that is replaced, and return them."""
    section = data.get(key := _spelled(data, role))
    if not isinstance(section, dict):
        return {}
    if role == "environment" and _spelled(section, "kind") not in section:
        return {}  # it was written for a plug-in
    kept = _REWARD_KEYS if role == "environment" else _SECTIONS[role].known_keys()
    data[key] = {name: value for name, value in section.items() if name.lower() in kept}
    return {name: value for name, value in section.items() if name not in data[key]}


def load_conjectures(path: str | os.PathLike[str]) -> ConjectureFile:
    """The [[conjecture]] tables of a file, which may be a whole scenario."""
    data = _read_toml(Path(path))
    tables = {key: data[key] for key in data if key.lower() in ConjectureFile.known_keys()}
    return _validated(ConjectureFile, tables, os.fspath(path), Path(path).parent)


def is_scenario(path: Path) -> bool:
    data = _read_toml(path)
    return _spelled(data, "horizon") in data


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        text = read_text(path)
        return _with_shared(tomllib.loads(text), text, path)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = f"; {BACKSLASH_HINT}" if re.search("hex value|Unescaped|Escaped", str(error)) else ""
        raise InputError(f"{path}: not valid TOML: {error}{hint}") from None


def _with_shared(data: dict[str, Any], text: str, path: Path) -> dict[str, Any]:
    """Start each conjecture below [shared] from its keys. `assume` and `define` add to them."""
    shared, tables = data.pop(_spelled(data, "shared"), {}), data.get(_spelled(data, "conjecture"))
    if not isinstance(shared, dict):
        raise InputError(f"{path}: shared must be written [shared], once")
    if not shared or not isinstance(tables, list):
        return data
    shared = {key.lower(): value for key, value in shared.items()}
    heading = re.search(r"(?im)^[ \t]*\[\s*shared\s*[].]", text)  # tomllib keeps no positions
    above = re.findall(
        r"(?im)^[ \t]*\[\[\s*conjecture\s*]]", text[: heading.start() if heading else 0]
    )
    for table in tables[len(above) :]:
        if not isinstance(table, dict) or _spelled(table, "variables") in table:
            continue
        for key, value in shared.items():
            own = table.setdefault(name := _spelled(table, key), value)
            if key == "define" and isinstance(own, dict) and isinstance(value, dict):
                table[name] = value | own
            elif key == "assume" and own is not value:
                table[name] = [x for v in (value, own) for x in (v if isinstance(v, list) else [v])]
    return data


def _plain(value: Any) -> Any:
    """A copy made of the types that TOML gives."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if hasattr(value, "columns"):  # a DataFrame; pandas is too slow to import for isinstance
        return matrix_in(value)
    if hasattr(value, "__array__"):
        return np.asarray(value).tolist()
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _spelled(table: dict[str, Any], key: str) -> str:
    return next((given for given in table if given.lower() == key.lower()), key)


def _override(data: dict[str, Any], dotted: str, value: Any) -> None:
    *sections, key = dotted.split(".")
    if not sections and key.lower() not in Scenario.known_keys():
        raise InputError(f"cannot set {key}: name its section too, as in attack.{key}")
    for section in sections:
        data = data.setdefault(_spelled(data, section), {})
        if not isinstance(data, dict):
            raise InputError(f"cannot set {dotted}: {section} is not a section")
    data[_spelled(data, key)] = value


def _validated(model: type[Model], data: dict[str, Any], origin: str, folder: Path) -> Model:
    try:
        return model.model_validate(data, context={"folder": folder, "tables": {}})
    except pydantic.ValidationError as error:
        raise InputError(f"{origin}: {_one_line(error.errors()[0], model is Scenario)}") from None


def validated_value(key: str, annotation: Any, value: Any) -> Any:
    try:
        return pydantic.TypeAdapter(annotation).validate_python(value, strict=True)
    except pydantic.ValidationError as error:
        raise InputError(f"{key}: {_one_line(error.errors()[0])}") from None


def _one_line(fault: Any, has_kinds: bool = False) -> str:
    location = list(fault["loc"])
    if location[:1] == ["environment"] and has_kinds:
        del location[1:2]  # pydantic puts the kind here
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location)[1:]
    context, given = fault.get("ctx", {}), fault["input"]
    match fault["type"]:
        case "value_error":
            problem = str(context["error"])
        case "missing":
            problem = "is required"
        case "union_tag_not_found":
            key, problem = f"{key}.kind", "is required"
        case "union_tag_invalid":
            kinds = context["expected_tags"].replace("'", "").split(", ")
            key = f"{key}.kind"
            problem = f"unknown kind {context['tag']!r}; {suggestion(context['tag'], kinds)}"
        case "model_type" | "model_attributes_type":
            problem = f"must be a section, written [{key}]"
        case "list_type" if key == "conjecture":
            problem = "must be written [[conjecture]], with two brackets"
        case "list_type" if len(location) == 3:
            problem = "must be a row of numbers, as in [[1.0], [0.5]]"
        case "greater_than_equal" | "less_than_equal":
            [(side, limit)] = context.items()
            problem = f"must be at {'least' if side == 'ge' else 'most'} {limit:g}, not {given!r}"
        case _:
            problem = f"{fault['msg'].replace('Input should', 'must')}, not {given!r:.60}"
    return f"{key}: {problem}" if key else problem
