"""A scenario with its agent and attack resolved to objects: all that a run needs."""

import ast
import copy
import difflib
import inspect
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypedDict, TypeVar, Unpack

import numpy as np

from boundcheck.errors import InputError, RunError, suggestion
from boundcheck.scenarios.loading import ScenarioSource, load_scenario, validated_value
from boundcheck.scenarios.schema import AdversarySection, Count, Scenario, Smoothed
from boundcheck.sim.adversaries import ADVERSARIES
from boundcheck.sim.agents import AGENTS, UcbGlm
from boundcheck.sim.attacks import ATTACKS, NoAttack
from boundcheck.sim.parts import Adversary, Agent, Attack, implements
from boundcheck.sim.randomness import USE_THE_SETTING, construct
from boundcheck.usercode import load_object, user_traceback

Part = TypeVar("Part", Agent, Attack, Adversary)
AgentSource = str | Agent | type[Agent]
AttackSource = str | Attack | type[Attack]

_BUILT_IN: dict[str, Mapping[str, type]]
_BUILT_IN = {"agent": AGENTS, "attack": ATTACKS, "adversary": ADVERSARIES}


class UnknownParameter(InputError):
    """The agent or the attack has no such parameter."""

    key = ""


class RunOptions(TypedDict, total=False):
    """Keywords that change a scenario, or say how to run it. None leaves it as it is."""

    horizon: int | None
    runs: int | str | None
    seed: int | None
    overrides: Mapping[str, Any] | None
    adversary: str | Adversary | type[Adversary] | None
    cache: bool
    scheduler: str | None


@dataclass(frozen=True)
class Player(Generic[Part]):
    label: str
    part: Part
    """Never started: each run starts a copy."""
    name: str | None
    """The built-in's name, if this is one with nothing changed."""
    budget: int | None = None
    """The most rounds in which an attack may change anything."""

    @property
    def class_name(self) -> str:
        return type(self.part).__name__

    @property
    def is_plugin(self) -> bool:
        return not type(self.part).__module__.startswith("boundcheck.")

    @property
    def is_compiled(self) -> bool:
        return bool(vars(type(self.part)).get("compiled"))

    def fresh_part(self) -> Part:
        """A copy for one run, with its own copy of any container that the class holds."""
        part = copy.deepcopy(self.part)
        for name, value in inspect.getmembers(type(part)):
            is_container = isinstance(value, list | dict | set | np.ndarray)
            if is_container and not name.startswith("__") and name not in vars(part):
                setattr(part, name, copy.deepcopy(value))
        return part


@dataclass(frozen=True)
class Experiment:
    scenario: Scenario
    agent: Player[Agent]
    attack: Player[Attack]
    adversary: Player[Adversary] | None = None
    """Only a smoothed environment has one."""
    is_altered: bool = False
    """The caller changed the scenario's environment, agent or attack."""
    cache: bool = False
    scheduler: str | None = None

    @property
    def players(self) -> list[Player[Any]]:
        return [player for player in (self.agent, self.attack, self.adversary) if player]

    @property
    def is_adaptive(self) -> bool:
        """Whether the contexts depend on the agent's estimates."""
        if self.adversary is None:
            return False
        is_truncated = getattr(self.scenario.environment, "truncate", None) is not None
        return is_truncated or implements(self.adversary.part, "place")

    @property
    def has_own_players(self) -> bool:
        """Whether the agent and the attack are of the kinds that the scenario names."""
        named = AGENTS.get(self.scenario.agent.kind), ATTACKS.get(self.scenario.attack.kind)
        return named == (type(self.agent.part), type(self.attack.part))

    @property
    def options(self) -> dict[str, Any]:
        """The agent's optional keys that are set to something else than their default."""
        always = {"kind", "lam", "delta", *(self.scenario.agent.model_extra or ())}
        changed = self.scenario.agent.model_dump(exclude=always, exclude_defaults=True)
        return {f"agent.{key}": value for key, value in changed.items()}

    @property
    def forced_pulls(self) -> int:
        if not isinstance(self.agent.part, UcbGlm):
            return 0
        return self.scenario.agent.forced_pulls or self.scenario.environment.shape[1]

    @property
    def model(self) -> Literal["linear", "generalized", "smoothed"]:
        if self.adversary:
            return "smoothed"
        is_curved = self.scenario.environment.link != "identity"
        return "generalized" if is_curved or self.forced_pulls else "linear"

    def describe(self, runs: int) -> str:
        attack = "no attack" if self.attack.name == "none" else f"attack {self.attack.label}"
        if self.adversary:
            attack += f", adversary {self.adversary.label}"
        scenario = self.scenario
        arms, dim = scenario.environment.shape
        return (
            f"{scenario.name}: {self.agent.label}, {attack}, K = {arms:,}, d = {dim:,}, "
            f"T = {scenario.horizon:,}, "
            f"{runs:,} run{'s' * (runs != 1)}, seed {scenario.seed}"
        ) + (f"; {remark}" if (remark := scenario.environment.remark) else "")


def prepare(
    source: ScenarioSource,
    agent: AgentSource | None = None,
    attack: AttackSource | None = None,
    **options: Unpack[RunOptions],
) -> Experiment:
    if unknown := options.keys() - RunOptions.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    changes = {key: value for key, value in options.items() if value is not None}
    overrides = dict(options.get("overrides") or {})
    chosen = {}
    for role, given in (("agent", agent), ("attack", attack)):
        if given is not None:
            label, part, parameters = _parse(role, given)
            chosen[role] = label, part
            overrides |= {f"{role}.{key}": value for key, value in parameters.items()}
    overrides |= {
        key: value for key, value in changes.items() if key in ("horizon", "runs", "seed")
    }
    scenario = load_scenario(source, overrides, replaced=chosen)
    with scenario.naming_the_file():
        experiment = Experiment(
            scenario,
            _player(Agent, scenario.agent, chosen.get("agent")),
            _player(Attack, scenario.attack, chosen.get("attack")),
            _adversary(scenario, options.get("adversary")),
            is_altered="adversary" in changes or any("." in key for key in overrides),
            cache=options.get("cache", False),
            scheduler=options.get("scheduler"),
        )
        if experiment.is_adaptive and not implements(experiment.agent.part, "interval"):
            raise InputError(
                f"these contexts depend on the agent's estimates, so {experiment.agent.label} "
                "needs the method interval(x, arm)"
            )
        if experiment.adversary and not scenario.agent.extend_link:
            raise InputError("agent.extend_link: a smoothed environment has no link; remove it")
    return experiment


def _adversary(scenario: Scenario, given: Any) -> Player[Adversary] | None:
    environment = scenario.environment
    if not isinstance(environment, Smoothed):
        if given is not None:
            raise InputError('--adversary needs an environment of kind "smoothed"')
        return None
    kind = environment.adversary or ("fixed" if environment.means else "circle")
    _built_in("environment.adversary", kind, ADVERSARIES)
    label, source, parameters = _parse("adversary", kind if given is None else given)
    player = _player(Adversary, AdversarySection(kind=kind, **parameters), (label, source))
    if player.name == "fixed" and not environment.means:
        raise InputError("the adversary fixed needs environment.means")
    return player


def _parse(role: str, given: Any) -> tuple[str, Any, dict[str, Any]]:
    """Split `label=file.py:Class(key=literal)`, and load the class."""
    if not isinstance(given, str):
        return (given if isinstance(given, type) else type(given)).__name__, given, {}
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
        return label, load_object(name), parameters
    return label, _built_in(f"--{role}", name, _BUILT_IN[role]), parameters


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


def _built_in(key: str, name: str, built_ins: Mapping[str, type]) -> type:
    if name.lower() not in built_ins:
        hint = suggestion(name, built_ins)
        if ":" in name or name.endswith(".py"):
            hint = "your own class is named on the command line, as file.py:Class"
        raise InputError(f"{key}: {name!r} is not built in; {hint}")
    return built_ins[name.lower()]


def _player(base: type[Part], section: Any, chosen: tuple[str, Any] | None) -> Player[Part]:
    role = base.__name__.lower()
    built_ins = _BUILT_IN[role]
    label, source = chosen or (section.kind, _built_in(f"{role}.kind", section.kind, built_ins))
    cls = source if isinstance(source, type) else type(source)
    if not issubclass(cls, base):
        raise InputError(f"the {role} {label} must be a subclass of boundcheck.{base.__name__}")
    own, budget = _own_keys(source, section), None
    if role == "attack" and cls is not NoAttack and "budget" in own.keys() - _names(source):
        budget = validated_value("attack.budget", Count, own.pop("budget"))
    part: Any = _configured(role, source, section, own)
    idle = section.model_fields_set & {"forced_pulls", "extend_link"}
    if idle and chosen is None and cls is not UcbGlm:
        raise InputError(f"agent.{min(idle)}: only ucb-glm takes it; set agent.kind")
    if role == "agent" and not implements(part, "choose"):
        raise InputError(f"the agent {label} needs a method choose(t, x)")
    names = [name for name, built_in in built_ins.items() if cls is built_in]
    if role == "attack" and not names and not any(implements(part, m) for m in ("act", "reward")):
        raise InputError(f"the attack {label} needs a method act(t, x, arm) or reward(...)")
    if role == "adversary" and not names and not implements(part, "place"):
        raise InputError(f"the adversary {label} needs a method place(t, estimates, means)")
    if not names:
        _refuse_misspelt_methods(cls, base)
    is_unchanged = names and vars(part) == vars(cls()) and budget is None
    return Player(label, part, names[0] if is_unchanged else None, budget)


def _names(source: Any) -> set[str]:
    return {*dir(source), *(inspect.signature(source).parameters if callable(source) else ())}


def _own_keys(source: Any, section: Any) -> dict[str, Any]:
    """The keys that the schema does not know, in the letter case of the class."""
    names = _names(source)
    spelled = {name.lower(): name for name in ("budget", *sorted(names))}
    return {
        key if key in names else spelled.get(key.lower(), key): value
        for key, value in section.model_extra.items()
    }


def _refuse_misspelt_methods(cls: type, base: type) -> None:
    """An optional method under a wrong name would silently never be called."""
    unused = [name for name in dir(base) if getattr(cls, name) is getattr(base, name)]
    methods = dict(inspect.getmembers(cls, inspect.isfunction))
    called = {name for method in methods.values() for name in method.__code__.co_names}
    for name in sorted(methods.keys() - called - set(dir(base))):
        for meant in unused:
            is_close = difflib.SequenceMatcher(None, name.lower(), meant).ratio() > 0.85
            if is_close or sorted(name.lower()) == sorted(meant):
                raise InputError(f"{cls.__name__}.{name} is never called; did you mean {meant!r}?")


def _configured(role: str, source: Any, section: Any, own: dict[str, Any]) -> Any:
    """A section's own keys go to the constructor if it names them, or else to attributes."""
    is_class = isinstance(source, type)
    accepted = inspect.signature(source).parameters if is_class else {}
    takes_any = any(p.kind is p.VAR_KEYWORD for p in accepted.values())
    shared = {key: getattr(section, key) for key in type(section).model_fields if key != "kind"}
    arguments = {key: value for key, value in shared.items() if key in accepted}
    arguments |= {key: own.pop(key) for key in list(own) if takes_any or key in accepted}
    for name, parameter in accepted.items():
        is_named = parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
        if is_named and parameter.default is parameter.empty and name not in arguments:
            raise InputError(f"{source.__name__} needs {name}: write {source.__name__}({name}=...)")
    try:
        part, has_drawn = (
            construct(source, arguments) if is_class else (copy.deepcopy(source), False)
        )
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
            known += ["budget"] * (role == "attack" and source is not NoAttack)
            unknown = UnknownParameter(f"{role}.{key}: unknown key; {suggestion(key, known)}")
            unknown.key = f"{role}.{key}"
            raise unknown
        if declared := _declared_type(type(part), key):
            value = validated_value(f"{role}.{key}", declared, value)
            if value == getattr(part, key):
                continue  # a built-in that is given its default is still the built-in
        if isinstance(value, str) and isinstance(getattr(part, key), int | float):
            raise InputError(f"{role}.{key}: must be a number, not {value!r}")
        setattr(part, key, value)
    return part


def _declared_type(cls: type, key: str) -> Any:
    """A built-in's annotation states the values that its parameter may take."""
    owner = next((base for base in cls.__mro__ if key in vars(base)), object)
    return owner.__module__.startswith("boundcheck.") and inspect.get_annotations(owner).get(key)
