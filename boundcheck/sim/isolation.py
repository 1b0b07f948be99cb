"""Gives each run its own copy of what users' code keeps outside its objects.

State in a global, a closure, a default argument or a class would pass from one run to the next, and
the tests of a verdict need independent runs.
"""

import contextlib
import copy
import dis
import enum
import functools
import inspect
import io
import itertools
import random
import sys
import threading
import types
from collections.abc import Iterable, Iterator
from typing import Any

from boundcheck.errors import InputError
from boundcheck.usercode import Reach, codes_in, global_generators, is_definition, is_remembering

_LOCKS = type(threading.Lock()), type(threading.RLock())


@contextlib.contextmanager
def isolated(user_objects: Iterable[object]) -> Iterator[None]:
    """Play one run inside. Afterwards the code that these objects reach is as it was before."""
    reach = Reach(user_objects)
    if not reach.definitions:
        yield
        return
    things, imported = reach.things.values(), set(sys.modules)
    shared = [*global_generators().values(), *filter(_is_shared, things)]
    copies = {id(thing): thing for thing in shared}
    records = _only_appended_to(reach.definitions)
    with contextlib.ExitStack() as stack:
        for remembering in filter(is_remembering, things):
            if reach.is_users(remembering.__wrapped__):
                remembering.cache_clear()
                stack.callback(remembering.cache_clear)
        places = [place for each in reach.definitions for place in _places(each, reach)]
        for owner in {id(owner): owner for owner, _ in places}.values():
            stack.callback(_restore, owner, _variables(owner))
        for owner, values in places:
            for name, value in values.items():
                is_record = type(value) is list and records.get(name)
                if not is_record and (own := _copied(name, value, copies)) is not value:
                    _assign(owner, name, own)
        stack.callback(_forget_imports, imported, reach)
        yield


def _is_shared(thing: Any) -> bool:
    """Code and a file to write to pass nothing on, and cannot be copied."""
    if isinstance(thing, io.IOBase):
        return thing.closed or thing.writable()
    is_wrapper = callable(thing) and "__wrapped__" in getattr(thing, "__dict__", ())
    return is_wrapper or is_definition(thing) or isinstance(thing, (*_LOCKS, random.SystemRandom))


def _places(definition: Any, reach: Reach) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Each dictionary, class, cell or function that holds variables, with those to be copied."""
    members = {
        name: value
        for name, value in reach.members(definition).items()
        if not name.startswith(("__", "_abc_"))
    }
    if inspect.ismodule(definition):
        yield vars(definition), members
    elif inspect.isfunction(definition):
        yield definition.__globals__, members
        yield vars(definition), dict(vars(definition))
        yield definition, _variables(definition)
        cells = definition.__closure__ or ()
        for name, cell in zip(definition.__code__.co_freevars, cells, strict=True):
            yield cell, dict.fromkeys([name], *held.values()) if (held := _variables(cell)) else {}
    elif not issubclass(definition, enum.Enum):
        yield definition, {k: v for k, v in members.items() if not hasattr(type(v), "__get__")}


def _variables(owner: Any) -> dict[str, Any]:
    if inspect.isfunction(owner):
        return {"__defaults__": owner.__defaults__, "__kwdefaults__": owner.__kwdefaults__}
    if isinstance(owner, types.CellType):
        with contextlib.suppress(ValueError):  # it is empty
            return {"cell_contents": owner.cell_contents}
        return {}
    return dict(owner if isinstance(owner, dict) else vars(owner))


def _assign(owner: Any, name: str, value: Any) -> None:
    if isinstance(owner, dict):
        owner[name] = value
    else:
        setattr(owner, "cell_contents" if isinstance(owner, types.CellType) else name, value)


def _restore(owner: Any, before: dict[str, Any]) -> None:
    now = _variables(owner)
    for name in now.keys() - before.keys():
        if not name.startswith("__"):  # Python's own, such as the warnings that were shown
            owner.pop(name) if isinstance(owner, dict) else delattr(owner, name)
    for name, value in before.items():
        if name not in now or now[name] is not value:
            _assign(owner, name, value)


def _copied(name: str, value: Any, copies: dict[int, Any]) -> Any:
    try:
        return copy.deepcopy(value, copies)
    except Exception as error:  # an object decides for itself how copying fails
        raise InputError(
            f"every run would share {name}, as it cannot be copied ({error}), so the runs may not "
            "be independent; make it in start, and keep it on self"
        ) from None


def _only_appended_to(definitions: list[Any]) -> dict[str, bool]:
    """For each variable, whether it is a record that no run reads, which the user wants back."""
    found: dict[str, bool] = {}
    for function in filter(inspect.isfunction, definitions):
        for code in codes_in(function):
            for name, is_appended_to in _uses_in(code):
                found[name] = found.get(name, True) and is_appended_to
    return found


@functools.lru_cache(maxsize=1024)
def _uses_in(code: types.CodeType) -> list[tuple[str, bool]]:
    reading = {"LOAD_GLOBAL", "LOAD_DEREF", "LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM"}
    pairs = itertools.pairwise(dis.get_instructions(code))
    return [(a.argval, b.argval == "append") for a, b in pairs if a.opname in reading]


def _forget_imports(before: set[str], reach: Reach) -> None:
    """A user's module that the run was first to import holds what the run left in it."""
    for name in sys.modules.keys() - before:
        if getattr(module := sys.modules[name], "__file__", None) and reach.is_users(module):
            del sys.modules[name]
