"""Makes an agent, attack, adversary or environment from its name or class, and its parameters."""

import ast
import copy
import inspect
import os
import re
import threading
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from boundcheck.base.errors import InputError, RunError, suggestion
from boundcheck.base.generators import USE_THE_SETTING, construct
from boundcheck.base.parameter_types import Count
from boundcheck.base.usercode import is_ours, is_same_class, load_object, user_traceback
from boundcheck.scenarios.hooks import require_hooks
from boundcheck.scenarios.loading import validated_value
from boundcheck.sim.attacks.no_attack import NoAttack
from boundcheck.sim.recipe import Component, Kind

_TRIES_BESIDE_OTHER_THREADS = 5


class UnknownParameter(InputError):
    """The agent or the attack has no such parameter."""

    key = ""


class Choice(NamedTuple):
    """A part as a command or a scenario names it."""

    label: str
    source: Any
    """A class, or an object."""
    parameters: Mapping[str, Any]


def choice_of(role: str, given: Any, known: Mapping[str, type]) -> Choice:
    """Split `label=file.py:Class(key=literal)`, and load the class."""
    if isinstance(given, Choice):
        return given
    if not isinstance(given, str):
        return Choice((given if isinstance(given, type) else type(given)).__name__, given, {})
    if not given.strip():
        raise InputError(f"--{role} is empty; give a built-in name or file.py:Class")
    head, call = _split_call(given.strip())
    brackets = given.strip().removeprefix(head)
    label, name = _split_label(head)
    if ":" not in name and head.count("(") > head.count(")"):
        name = head  # the = was a parameter's
    if re.search(r"\([^)]*$", name.rpartition(":")[2]):
        raise InputError(f"--{role} {given}: the bracket is not closed")
    try:
        if head.endswith(")") or call.args or not all(word.arg for word in call.keywords):
            raise ValueError
        parameters = {word.arg: ast.literal_eval(word.value) for word in call.keywords}
    except (TypeError, ValueError):
        raise InputError(f"--{role} {given}: write parameters as (name=literal, ...)") from None
    label = label or name.rpartition(":")[2] + brackets
    if ":" in name:
        return Choice(label, load_object(name), parameters)
    return Choice(label, class_named(f"--{role}", name, known), parameters)


def _split_call(text: str) -> tuple[str, Any]:
    """The text before the final brackets, and those as a parsed call, which may be empty.

    A label or a folder may hold brackets too, but the rest does not parse from there.
    """
    for bracket in re.finditer(r"(?<=[\w-])\(", text):
        # `lambda` is a parameter here, and a keyword to Python's parser.
        source = "f" + re.sub(r"\blambda(?=\s*=)", "lam", text[bracket.start() :])
        try:
            call: Any = ast.parse(source, mode="eval").body
        except (SyntaxError, ValueError):
            continue
        is_one_call = isinstance(call, ast.Call) and isinstance(call.func, ast.Name)
        if is_one_call and ast.get_source_segment(source, call) == source:
            return text[: bracket.start()], call
    return text, ast.Call(ast.Name("f"), [], [])


def _split_label(text: str) -> tuple[str, str]:
    """The label, which may be empty, and the name. Both a label and a path may hold an =."""
    splits = [(text[: sign.start()], text[sign.end() :]) for sign in re.finditer("=", text)]
    splits = [(label.strip(), name.strip()) for label, name in splits]
    for label, name in [*splits, ("", text)]:
        if os.path.isfile(name.rpartition(":")[0]):  # noqa: PTH113, as Path fails on a long name
            return label, name
    return splits[-1] if splits else ("", text)


def class_named(key: str, name: str, built_ins: Mapping[str, type]) -> type:
    if name.lower() not in built_ins:
        hint = suggestion(name, built_ins)
        if ":" in name or name.endswith(".py"):
            hint = "your own class is named on the command line, as file.py:Class"
        raise InputError(f"{key}: {name!r} is not built in; {hint}")
    return built_ins[name.lower()]


def component_of(
    base: type[Kind], section: Any, choice: Choice | None, known: Mapping[str, type]
) -> Component[Kind]:
    """The part that the command chose, or else the section's, with the section's parameters."""
    role = base.__name__.lower()
    label = choice.label if choice else section.kind
    source = choice.source if choice else class_named(f"{role}.kind", section.kind, known)
    cls = source if isinstance(source, type) else type(source)
    if not issubclass(cls, base):
        raise InputError(f"the {role} {label} must be a subclass of boundcheck.{base.__name__}")
    own, budget = _own_keys(source, section), None
    given = dict(own)
    if role == "attack" and cls is not NoAttack and "budget" in own.keys() - _names(source):
        budget = validated_value("attack.budget", Count, own.pop("budget"))
    part: Any = _configured(role, source, section, own)
    kind = next((name for name, each in known.items() if is_same_class(cls, each)), None)
    if not (kind and is_ours(cls)):
        require_hooks(part, base, f"the {role} {label}")
    if not isinstance(source, type):
        given |= vars(part)
    return Component(label, part, kind, _changed(cls, given, is_registered=bool(kind)), budget)


def _changed(cls: type, given: Mapping[str, Any], is_registered: bool) -> dict[str, Any]:
    """The parameters whose values are not the class's own."""
    signature = _parameters_of(cls)
    defaults = dict(inspect.getmembers(cls))
    defaults |= {key: each.default for key, each in signature.items()}
    needs_arguments = any(each.default is each.empty for each in signature.values())
    if is_registered and given and not needs_arguments:
        defaults |= vars(cls())
    return {
        key: value
        for key, value in given.items()
        if key not in defaults
        or not np.array_equal(np.array(value, object), np.array(defaults[key], object))
    }


def _parameters_of(source: Any) -> Mapping[str, inspect.Parameter]:
    """Those of a class's constructor. Most parts have none, which `inspect` is slow to find."""
    constructors = source.__init__, source.__new__
    has_one = isinstance(source, type) and constructors != (object.__init__, object.__new__)
    return inspect.signature(source).parameters if has_one else {}


def _names(source: Any) -> set[str]:
    return {*dir(source), *_parameters_of(source)}


def take_radius(source: Any, keys: dict[str, Any]) -> str | None:
    """Remove a declared radius from an agent's keys, unless it has a parameter of that name."""
    parameters = _parameters_of(source)
    is_accepted = any(p.name == "radius" or p.kind is p.VAR_KEYWORD for p in parameters.values())
    if is_accepted or not callable(getattr(source, "radius", print)):
        return None
    spellings = [key for key in keys if key.lower() == "radius"]
    return str(keys.pop(spellings[0])) if spellings else None


def _own_keys(source: Any, section: Any) -> dict[str, Any]:
    """The keys that the schema does not know, in the letter case of the class."""
    names = _names(source)
    spelled = {name.lower(): name for name in ("budget", *sorted(names))}
    return {
        key if key in names else spelled.get(key.lower(), key): value
        for key, value in section.model_extra.items()
    }


def _made(source: Any, arguments: dict[str, Any]) -> tuple[Any, bool]:
    """A new part, and whether making it draws random numbers."""
    if not isinstance(source, type):
        return copy.deepcopy(source), False
    if is_ours(source):
        return source(**arguments), False
    # A Dask worker's other threads draw from the global generators too, but not every time.
    is_beside_others = threading.current_thread() is not threading.main_thread()
    for _ in range(_TRIES_BESIDE_OTHER_THREADS if is_beside_others else 1):
        part, has_drawn = construct(source, arguments)
        if not has_drawn:
            break
    return part, has_drawn


def _configured(role: str, source: Any, section: Any, own: dict[str, Any]) -> Any:
    """A section's own keys go to the constructor if it names them, or else to attributes."""
    accepted = _parameters_of(source)
    takes_any = any(p.kind is p.VAR_KEYWORD for p in accepted.values())
    shared = section.common_values()
    if role == "environment":  # its own default is not to be overruled by ours
        shared = {key: value for key, value in shared.items() if key in section.model_fields_set}
    arguments = {key: value for key, value in shared.items() if key in accepted}
    arguments |= {key: own.pop(key) for key in list(own) if takes_any or key in accepted}
    for name, parameter in accepted.items():
        is_named = parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
        if is_named and parameter.default is parameter.empty and name not in arguments:
            raise InputError(f"{source.__name__} needs {name}: write {source.__name__}({name}=...)")
    try:
        part, has_drawn = _made(source, arguments)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise RunError(f"the {role} could not be made: {user_traceback(error)}") from error
    if has_drawn:
        raise InputError(f"{source.__name__}.__init__ draws random numbers; {USE_THE_SETTING}")
    settable = {name for name in dir(part) if name[0] != "_" and not callable(getattr(part, name))}
    settable -= {"compiled", "white_box", "scan"}
    own |= {
        key: shared[key]
        for key in section.model_fields_set & (settable - set(accepted)) & set(shared)
    }
    for key, value in own.items():
        if key not in settable:
            known = [*section.known_keys(), *accepted, *sorted(settable)]
            if role == "attack" and source is not NoAttack:
                known.append("budget")
            unknown = UnknownParameter(f"{role}.{key}: unknown key; {suggestion(key, known)}")
            unknown.key = f"{role}.{key}"
            raise unknown
        if declared := _declared_type(type(part), key):
            value = validated_value(f"{role}.{key}", declared, value)
        if isinstance(value, str) and isinstance(getattr(part, key), int | float):
            raise InputError(f"{role}.{key}: must be a number, not {value!r}")
        setattr(part, key, value)
    return part


def _declared_type(cls: type, key: str) -> Any:
    """A built-in's annotation states the values that its parameter may take."""
    owner = next((base for base in cls.__mro__ if key in vars(base)), object)
    return is_ours(owner) and inspect.get_annotations(owner).get(key)
