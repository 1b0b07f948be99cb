"""Keys that stand for all that a result depends on.

A user's code is keyed as it is in memory, with every value that it can reach. So it does not matter
which file it came from, or what it read while it was imported. Code that could learn anything more
during a run, as from a file, the clock or a library that we do not know, has no key.
"""

import functools
import hashlib
import inspect
import sys
import types
from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

import joblib
from numba.core.dispatcher import Dispatcher

from boundcheck.base.sources import package_source
from boundcheck.base.usercode import (
    CodePickler,
    Reach,
    codes_in,
    imports_in,
    is_definition,
    module_of,
)

_LIBRARIES = ("mpmath", "numba", "numpy", "scipy", "sympy", "z3-solver")
_ONLY_COMPUTE = {
    *_LIBRARIES,
    *("boundcheck", "cloudpickle", "abc", "array", "bisect", "builtins", "cmath", "collections"),
    *("contextlib", "copy", "copyreg", "dataclasses", "decimal", "enum", "fractions", "functools"),
    *("heapq", "itertools", "math", "numbers", "operator", "random", "re", "statistics", "string"),
    *("types", "typing", "warnings"),
}
_LOOK_OUTSIDE = {  # the parts of those that do more
    *("__builtins__", "__import__", "eval", "exec", "input", "open", "io", "os", "sys"),
    *("DataSource", "ctypeslib", "datasets", "fromfile", "fromregex", "genfromtxt", "load"),
    *("load_npz", "loadtxt", "memmap", "open_memmap"),
}
_BOOKKEEPING = {"__module__", "__doc__", "__dict__", "__weakref__", "__slotnames__", "_abc_impl"}


class NoKey(Exception):
    """The code may depend on more than a key can hold. The message names what it uses."""


@functools.cache
def code_version() -> str:
    """Changes with anything of ours, or of our libraries, that could change a run's result."""
    libraries = [version(name) for name in _LIBRARIES]
    return str(joblib.hash([package_source(), libraries, sys.version_info[:2]]))


def key_of(task: object, user_objects: Iterable[object] = ()) -> str:
    """The same in every process for the same task. The plug-ins are among `user_objects`."""
    return _digest(task, Reach([task, *user_objects]))


def _digest(thing: object, reach: Reach) -> str:
    digest = hashlib.sha256()
    try:
        _KeyPickler(types.SimpleNamespace(write=digest.update), reach).dump(thing)
    except NoKey:
        raise
    except Exception as error:  # an object decides for itself how pickling fails
        raise NoKey(f"an object that cannot be stored ({error})") from None
    return digest.hexdigest()[:32]


class _KeyPickler(CodePickler):
    """Leaves out what differs between processes. What it writes is never unpickled."""

    def persistent_id(self, thing: Any) -> Any:
        if type(thing) is str:  # or it would matter which equal strings are one object
            return thing.encode(errors="surrogatepass")
        if type(thing) in (set, frozenset):
            return [sorted(_digest(each, self.reach) for each in thing)]
        return None

    def reducer_override(self, thing: Any) -> Any:
        if (content := self._content(thing)) is not None:
            return list, (), content  # as a state, it may refer back to the thing
        if not is_definition(thing) and not self.reach.is_users(type(thing)):
            _require_only_computing(type(thing).__module__, type(thing).__name__)
        if is_definition(thing) or (inspect.isbuiltin(thing) and thing.__module__):
            _require_only_computing(module_of(thing), thing.__name__)
        return super().reducer_override(thing)

    def _content(self, thing: Any) -> list[Any] | None:
        """What stands for code whose name does not settle it."""
        if isinstance(thing, types.CodeType):
            variables = thing.co_varnames, thing.co_freevars, thing.co_cellvars, thing.co_names
            arguments = thing.co_argcount, thing.co_posonlyargcount, thing.co_kwonlyargcount
            steps = thing.co_code, thing.co_exceptiontable, thing.co_flags
            return [steps, variables, arguments, list(thing.co_consts)]
        if isinstance(thing, Dispatcher):
            return [thing.py_func, thing.targetoptions, thing.locals]
        if not is_definition(thing):
            return None
        is_users = self.reach.is_users(thing)
        members = self.reach.members(thing) if is_users else {}
        if inspect.isfunction(thing):
            if is_users:
                _require_names_that_compute(thing)
            elif "<" not in thing.__qualname__ and not self.reach.is_users(inspect.unwrap(thing)):
                return None
            else:
                _require_only_computing(thing.__globals__["__name__"])
            defaults = thing.__defaults__, thing.__kwdefaults__
            return [thing.__code__, members, defaults, thing.__closure__, vars(thing)]
        if is_users and inspect.isclass(thing):
            own = {name: members[name] for name in members if name not in _BOOKKEEPING}
            return [thing.__qualname__, type(thing), thing.__bases__, own]
        return [members] if is_users else None


def _require_names_that_compute(function: types.FunctionType) -> None:
    for module in imports_in(function):
        _require_only_computing(module or "a relative import")
    for code in codes_in(function):
        if outside := _LOOK_OUTSIDE.intersection(code.co_names):
            raise NoKey(min(outside))


def _require_only_computing(module: str, name: str = "") -> None:
    parts = module.split(".")
    is_known = parts[0].removeprefix("_") in _ONLY_COMPUTE
    if not is_known or not _LOOK_OUTSIDE.isdisjoint([*parts, name]):
        raise NoKey(name if name in _LOOK_OUTSIDE else module)
