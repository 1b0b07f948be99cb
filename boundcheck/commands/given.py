"""Refuses a key of a scenario that is given twice, as only one of its values could be used."""

from collections.abc import Iterable, Mapping
from typing import Any

from boundcheck.base.errors import InputError

_OWN_OPTIONS = ("horizon", "runs", "seed")


def spelling_of(key: str) -> str:
    """The same for all ways to write one key."""
    return "agent.lambda" if key == "agent.lam" else key.lower()


def require_each_key_once(options: Mapping[str, Any], swept: Iterable[str] = ()) -> None:
    """`options` are those of a run, such as `horizon` and `overrides`."""
    ways = [(key, f"--set {key}") for key in options.get("overrides") or ()]
    ways += [(key, f"--sweep {key}") for key in swept]
    ways += [(key, f"--{key}") for key in _OWN_OPTIONS if options.get(key) is not None]
    if options.get("attack"):
        ways.append(("attack.kind", "--attack"))
    # Beside a plug-in, agent.kind declares which agent it is meant to be.
    if isinstance(agent := options.get("agent"), str) and ":" not in agent:
        ways.append(("agent.kind", "--agent"))
    earlier: dict[str, str] = {}
    for key, way in ways:
        key = spelling_of(key)
        for other, first in earlier.items():
            if f"{other}.".startswith(f"{key}."):  # a whole section replaces its keys
                raise InputError(f"{first} and {way} both set {other}; give only one")
        earlier[key] = way
