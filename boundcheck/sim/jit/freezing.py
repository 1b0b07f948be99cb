"""Turns an ordinary object into the record that compiled code takes in its place."""

import functools
import inspect
from typing import Any

from boundcheck.base.usercode import dumps_with_code
from boundcheck.sim.jit.methods import is_ours
from boundcheck.sim.jit.records import Record, digest


class Freezable:
    """An object whose attributes and methods can be used from compiled code."""


def freeze(thing: Any) -> Any:
    """A record of the object's public attributes. Arrays are shared, not copied."""
    if not isinstance(thing, Freezable):
        return thing
    cls: type = type(thing)
    names_of, values = _our_public_names if is_ours(cls) else _public_names, {}
    # All are read before any is frozen, since reading `scan` moves an estimator's arrays.
    members = {name: getattr(thing, name) for name in names_of(cls, *vars(thing))}
    for name, value in members.items():
        if isinstance(value, Freezable):
            values[name] = freeze(value)
        elif not callable(value):
            values[name] = value
    return Record(cls, values, None if is_ours(cls) else _version(cls))


def _version(cls: type) -> str:
    """A user's methods are pickled with the globals that they read, so any edit changes this."""
    members = (_function_behind(member) for _, member in inspect.getmembers(cls))
    methods = list(filter(inspect.isfunction, members))
    return digest(id(cls), dumps_with_code(methods, methods))


def _public_names(cls: type, *of_the_object: str) -> list[str]:
    names = [name for name in dir(cls) if not _is_code(getattr(cls, name, None))]
    return sorted(name for name in {*names, *of_the_object} if not name.startswith("_"))


def _function_behind(member: Any) -> Any:
    if isinstance(member, functools.cached_property):
        return member.func
    return member.fget if isinstance(member, property) else member


def _is_code(member: Any) -> bool:
    """Our own properties do not change after `start`, so they are read once."""
    function = _function_behind(member)
    return inspect.isfunction(function) and (function is member or not is_ours(function))


_our_public_names = functools.cache(_public_names)  # a user's class may change between runs
