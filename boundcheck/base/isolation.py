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
import random
import sys
import threading
import types
from collections.abc import Iterable, Iterator
from typing import Any

from boundcheck.base.errors import InputError
from boundcheck.base.usercode import (
    Reach,
    codes_in,
    global_generators,
    is_definition,
    is_remembering,
)

_LOCKS = type(threading.Lock()), type(threading.RLock())
_LOADS = {"LOAD_GLOBAL", "LOAD_DEREF", "LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM"}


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
    records = _only_filled_by(reach.definitions)
    with contextlib.ExitStack() as stack:
        for remembering in filter(is_remembering, things):
            if reach.is_users(remembering.__wrapped__):
                remembering.cache_clear()
                stack.callback(remembering.cache_clear)
        places = [place for each in reach.definitions for place in _places(each, reach)]
        for owner in {id(owner): owner for owner, _ in places}.values():
            stack.callback(_restore, owner, _variables(owner))
        variables = [(owner, *pair) for owner, values in places for pair in values.items()]
        for _, name, value in variables:
            # A record that no run reads passes nothing on, and the user wants it back.
            if not (name in records and isinstance(value, list | dict)):
                _copy(name, value, copies)
        for owner, name, value in variables:
            if copies.get(id(value), value) is not value:
                _assign(owner, name, copies[id(value)])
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


def _copy(name: str, value: Any, copies: dict[int, Any]) -> None:
    try:
        copy.deepcopy(value, copies)
    except Exception as error:  # an object decides for itself how copying fails
        raise InputError(
            f"every run would share {name}, as it cannot be copied ({error}), so the runs may not "
            "be independent; make it in start, and keep it on self"
        ) from None


def _only_filled_by(definitions: list[Any]) -> set[str]:
    functions = filter(inspect.isfunction, definitions)
    uses = {use for each in functions for code in codes_in(each) for use in _uses_in(code)}
    return {name for name, is_filled in uses if is_filled and (name, False) not in uses}


@functools.lru_cache(maxsize=1024)
def _uses_in(code: types.CodeType) -> list[tuple[str, bool]]:
    """Each use of a variable, and whether that only fills it. A string may be used to read one."""
    steps = list(dis.get_instructions(code))
    loads = [(i, step.argval) for i, step in enumerate(steps) if step.opname in _LOADS]
    strings = [(each, False) for each in code.co_consts if isinstance(each, str)]
    return [*strings, *((name, _only_fill(steps[i + 1 :])) for i, name in loads)]


def _only_fill(steps: list[dis.Instruction]) -> bool:
    """Whether these steps, after x is loaded, are `x[key] = ...` or `x[key].append(...)`.

    There may be any number of keys.
    """
    above = 0  # the values on the stack above x
    for step in steps:
        if step.opname == "STORE_SUBSCR":
            return above == 1
        if step.opname in ("LOAD_ATTR", "LOAD_METHOD") and above == 0:
            return bool(step.argval == "append")
        above += dis.stack_effect(step.opcode, step.arg)
        if above < 0 or step.opcode in dis.hasjrel or step.opname == "COPY":
            break
    return False


def _forget_imports(before: set[str], reach: Reach) -> None:
    """A user's module that the run was first to import holds what the run left in it."""
    for name in sys.modules.keys() - before:
        if getattr(module := sys.modules[name], "__file__", None) and reach.is_users(module):
            del sys.modules[name]
