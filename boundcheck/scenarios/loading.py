"""Reads a scenario, applies overrides, and turns any fault into one line."""

import os
import re
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pydantic

from boundcheck.errors import InputError, suggestion
from boundcheck.scenarios.schema import (
    AgentSection,
    AttackSection,
    Conjecture,
    ConjectureFile,
    Scenario,
)
from boundcheck.scenarios.tables.files import BACKSLASH_HINT, read_text
from boundcheck.scenarios.tables.matrices import SAVED_INDEX

ScenarioSource = str | os.PathLike[str] | Mapping[str, Any]
Model = TypeVar("Model", bound=pydantic.BaseModel)

BUILT_IN = {path.stem: path for path in sorted((Path(__file__).parent / "builtin").glob("*.toml"))}


def load_scenario(
    source: ScenarioSource,
    overrides: Mapping[str, Any] | None = None,
    replaced: Collection[str] = (),
) -> Scenario:
    """`overrides` maps "section.key" to a value. The parts in `replaced` lose their own keys."""
    if isinstance(source, Mapping):
        data, name, origin, folder = _plain(source), "scenario", "scenario", Path()
    else:
        path = _find(os.fspath(source))
        data, name, origin, folder = _read_toml(path), path.stem, os.fspath(source), path.parent
    for role, model in (("agent", AgentSection), ("attack", AttackSection)):
        key = _spelled(data, role)
        if role in replaced and isinstance(data.get(key), dict):
            data[key] = {k: v for k, v in data[key].items() if k.lower() in model.known_keys()}
    for dotted, value in (overrides or {}).items():
        _override(data, "agent.lambda" if dotted == "agent.lam" else dotted, _plain(value))
    environment = data.get(_spelled(data, "environment"))
    if isinstance(environment, dict) and (key := _spelled(environment, "kind")) in environment:
        environment["kind"] = str(environment.pop(key)).lower()  # it selects the model
    scenario = _validated(Scenario, data, origin, folder)
    scenario._name, scenario._origin = name, origin
    return scenario


def load_conjectures(path: str | os.PathLike[str]) -> list[Conjecture]:
    """The [[conjecture]] tables of a file, which may be a whole scenario."""
    data = _read_toml(Path(path))
    tables = {key: value for key, value in data.items() if key.lower() == "conjecture"}
    return _validated(ConjectureFile, tables, os.fspath(path), Path(path).parent).conjecture


def _find(name: str) -> Path:
    if name.lower() in BUILT_IN and not Path(name).is_file():
        return BUILT_IN[name.lower()]
    if not Path(name).exists():
        hint = "" if Path(name).suffix else f" or built-in scenario; {suggestion(name, BUILT_IN)}"
        raise InputError(f"{name}: no such file{hint}")
    return Path(name)


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = f"; {BACKSLASH_HINT}" if re.search("hex value|Unescaped|Escaped", str(error)) else ""
        raise InputError(f"{path}: not valid TOML: {error}{hint}") from None


def _plain(value: Any) -> Any:
    """A copy made of the types that TOML gives."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if hasattr(value, "columns"):  # a DataFrame; pandas is too slow to import for isinstance
        value = np.asarray(value)[:, [not SAVED_INDEX.fullmatch(str(c)) for c in value.columns]]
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
        return model.model_validate(data, context={"folder": folder})
    except pydantic.ValidationError as error:
        raise InputError(f"{origin}: {_one_line(error.errors()[0])}") from None


def validated_value(key: str, annotation: Any, value: Any) -> Any:
    try:
        return pydantic.TypeAdapter(annotation).validate_python(value, strict=True)
    except pydantic.ValidationError as error:
        raise InputError(f"{key}: {_one_line(error.errors()[0])}") from None


def _one_line(fault: Any) -> str:
    location = list(fault["loc"])
    if location[:1] == ["environment"]:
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
