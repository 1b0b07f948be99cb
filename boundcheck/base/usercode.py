"""Loading users' Python, finding all that it can reach, and sending that to workers."""

import contextlib
import dis
import functools
import gc
import importlib
import inspect
import io
import marshal
import site
import sys
import sysconfig
import traceback
import types
import uuid
import weakref
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import cloudpickle

from boundcheck.base.errors import InputError, RunError, suggestion

_PACKAGE = Path(__file__).parents[1]
_PREFIX = "plugin_"
_LOOKS_UP_ANY_NAME = {"getattr", "globals", "vars", "__dict__"}
_REMEMBERING = type(functools.cache(print))


def user_traceback(error: BaseException) -> str:
    """The error, with only the frames that are not boundcheck's or the import system's."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not Path(frame.filename).is_relative_to(_PACKAGE) and "importlib" not in frame.filename
    ]
    summary = "".join(traceback.format_exception_only(error))
    lines = ["Traceback (most recent call last):\n", *traceback.format_list(frames), summary]
    return f"raised {type(error).__name__}\n" + "".join(lines if frames else [summary]).rstrip()


def load_object(reference: str) -> Any:
    """Load `file.py:Name` or `module:Name`. A file is read afresh each time."""
    location, _, name = reference.rpartition(":")
    return member_of(load_module(location), name, location)


def member_of(module: types.ModuleType, name: str, location: str) -> Any:
    if not hasattr(module, name):
        public = [key for key in vars(module) if not key.startswith("_")]
        raise InputError(f"{location} defines no {name!r}; {suggestion(name, public)}")
    return getattr(module, name)


def load_module(location: str) -> types.ModuleType:
    is_file = location.lower().endswith(".py")
    if is_file and not Path(location).is_file():
        raise InputError(f"{location}: no such file")
    # A symbolic link lies in one folder, and its file in another.
    folders = [Path(location).parent, Path(location).resolve().parent] if is_file else [Path()]
    try:
        with _importing_from([folder.resolve() for folder in folders]):
            return _execute(Path(location)) if is_file else importlib.import_module(location)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        missing = error.name if isinstance(error, ModuleNotFoundError) else None
        if not is_file and (not location or f"{location}.".startswith(f"{missing}.")):
            raise InputError(f"no module {location!r}; a file ends in .py") from None
        raise RunError(f"{location} could not be loaded: {user_traceback(error)}") from error


def _execute(path: Path) -> types.ModuleType:
    module = types.ModuleType(f"{_PREFIX}{uuid.uuid4().hex}")
    module.__file__ = str(path.resolve())
    # As a package, it can import the files beside it with a leading dot.
    module.__package__, module.__path__ = module.__name__, [str(path.resolve().parent)]
    sys.modules[module.__name__] = module  # dataclasses look the module up
    # From source: a .pyc can outlive an edit made within the same second.
    exec(compile(path.read_bytes(), module.__file__, "exec"), vars(module))
    return module


def is_same_class(first: type, second: type) -> bool:
    """Whether they are one class, or two loadings of one definition in a user's file."""

    def places(cls: type) -> list[object]:
        methods = filter(inspect.isfunction, vars(cls).values())
        return [(each.__code__.co_filename, each.__code__) for each in methods]

    is_reloaded = "<locals>" not in first.__qualname__ and first.__qualname__ == second.__qualname__
    return first is second or (is_reloaded and places(first) == places(second) != [])


@contextlib.contextmanager
def _importing_from(folders: list[Path]) -> Iterator[None]:
    """Allow imports from folders, then forget them, so that they are pickled with their code."""
    before, wrote_bytecode = set(sys.modules), sys.dont_write_bytecode
    sys.path[:0] = map(str, folders)
    sys.dont_write_bytecode = True
    importlib.invalidate_caches()
    try:
        yield
    finally:
        for folder in folders:
            sys.path.remove(str(folder))
        sys.dont_write_bytecode = wrote_bytecode
        for name in set(sys.modules) - before:
            if name.startswith(_PREFIX) or any(_lies_in(folder, name) for folder in folders):
                del sys.modules[name]


def _lies_in(folder: Path, module: str) -> bool:
    """Whether an imported module is a user's file in the folder, or part of a package there."""
    file = getattr(sys.modules[module], "__file__", None)
    if file is None:  # a package with no __init__.py, unless it is built into Python
        is_package = hasattr(sys.modules[module], "__path__")
        return is_package and folder.joinpath(*module.split(".")).is_dir()
    path = Path(file)
    is_local = path.parent == folder or path.is_relative_to(folder / module.split(".")[0])
    return is_local and not path.is_relative_to(_PACKAGE)


def is_definition(thing: Any) -> bool:
    return issubclass(type(thing), type | types.FunctionType | types.ModuleType)


def is_remembering(thing: Any) -> bool:
    """Whether it is a function under `functools.cache` or `lru_cache`."""
    return type(thing) is _REMEMBERING


def module_of(definition: Any) -> str:
    return str(definition.__name__ if inspect.ismodule(definition) else definition.__module__)


def is_ours(definition: Any) -> bool:
    """Whether a class or a function is part of boundcheck, and not a user's."""
    return module_of(definition).startswith("boundcheck.")


def codes_in(function: types.FunctionType) -> list[types.CodeType]:
    """Its code, and that of the functions and comprehensions inside it."""
    codes = [function.__code__]
    for code in codes:
        codes += filter(inspect.iscode, code.co_consts)
    return codes


@functools.cache
def _is_installed(file: str, depth: int) -> bool:
    """Whether the file of a module, whose name has so many dots, belongs to a library."""
    path = Path(file).resolve()
    folders = {sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()}
    folders.discard(sys.prefix)  # Windows lists it, and it may be the user's project
    if path.suffix != ".py" or any(path.is_relative_to(Path(each).resolve()) for each in folders):
        return True
    # `pip install --target` and the like put a library anywhere, beside its record.
    folder = path.parents[min(depth + (path.stem == "__init__"), len(path.parents) - 1)]
    return any(folder.glob("*.dist-info"))


class Reach:
    """All that some objects hold, and that the users' code among them can name."""

    def __init__(
        self,
        roots: Iterable[Any],
        *,
        ends_at: Callable[[Any], bool] = lambda thing: False,
        follows_code: bool = True,
    ) -> None:
        pending = list(roots)
        homes = [module_of(each if is_definition(each) else type(each)) for each in pending]
        packages = {home.partition(".")[0] for home in homes} - sys.stdlib_module_names
        self._packages = {"__main__", *packages} - {"boundcheck"}
        """A plug-in's package is the user's, even if it was installed."""
        self.things: dict[int, Any] = {}
        self.definitions: list[Any] = []
        """The users' functions, classes and modules."""
        self.names: set[str] = set()
        """Every global, attribute and import that those functions spell out."""
        while pending:
            thing = pending.pop()
            is_proxy = type(thing) in weakref.ProxyTypes  # its object may be gone
            if not (is_proxy or id(thing) in self.things):
                self.things[id(thing)] = thing
                if not ends_at(thing) and (follows_code or not is_definition(thing)):
                    pending += self._held_by(thing)
            if not pending:  # only now are all the names known that may pick a module's members
                for module in filter(inspect.ismodule, self.definitions):
                    members = self.members(module).values()
                    pending += [each for each in members if self._is_new(each)]

    def _is_new(self, thing: Any) -> bool:
        return id(thing) not in self.things and type(thing) not in weakref.ProxyTypes

    def is_users(self, definition: Any) -> bool:
        """Whether a function, a class or a module is neither ours nor a library's."""
        if inspect.isfunction(definition):
            home = definition.__globals__
        elif inspect.ismodule(definition):
            home = vars(definition)
        else:  # a file that we loaded is not among the modules
            home = getattr(sys.modules.get(module_of(definition)), "__dict__", {})
        name = str(home.get("__name__") or module_of(definition))
        package = name.partition(".")[0]
        if package in self._packages or package == "boundcheck":
            return package != "boundcheck"
        if file := home.get("__file__"):
            return not _is_installed(file, name.count("."))
        return package not in sys.stdlib_module_names

    def members(self, definition: Any) -> dict[str, Any]:
        """Those of a class; or those of a module, or a function's globals, that code may read."""
        if inspect.isclass(definition):
            return dict(vars(definition))
        members, names = vars(definition), self.names
        if inspect.isfunction(definition):
            members = definition.__globals__
            names = {name for code in codes_in(definition) for name in code.co_names}
            is_open = "globals" in names
        else:
            is_open = not names.isdisjoint(_LOOKS_UP_ANY_NAME)
        if is_open:
            names = names | {name for name in members if not name.startswith("__")}
        return {name: members[name] for name in sorted(names) if name in members}

    def _held_by(self, thing: Any) -> list[Any]:
        if not is_definition(thing):
            # A function under numba also holds the whole compiler.
            wrapped = callable(thing) and getattr(thing, "__dict__", {}).get("__wrapped__")
            is_wrapper = wrapped and not self.is_users(type(thing))
            return [wrapped] if is_wrapper else gc.get_referents(thing)
        if not self.is_users(thing):  # a library's decorator holds what it wraps
            return [thing.__closure__] if inspect.isfunction(thing) else []
        self.definitions.append(thing)
        if inspect.ismodule(thing):
            return []
        if inspect.isclass(thing):
            return [*vars(thing).values(), *thing.__bases__]
        self.names.update(name for code in codes_in(thing) for name in code.co_names)
        imported = map(sys.modules.get, imports_in(thing))
        defaults = thing.__defaults__, thing.__kwdefaults__
        return [vars(thing), *imported, *self.members(thing).values(), thing.__closure__, *defaults]


def imports_in(function: types.FunctionType) -> list[str]:
    """The modules that a function imports when it is called."""
    return [name for code in codes_in(function) for name in _imports_in(code)]


@functools.lru_cache(maxsize=1024)
def _imports_in(code: types.CodeType) -> list[str]:
    return [step.argval for step in dis.get_instructions(code) if step.opname == "IMPORT_NAME"]


class CodePickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles users' code as it is in memory. A worker may lack it, or hold an old copy."""

    def __init__(self, file: Any, reach: Reach) -> None:
        super().__init__(file)
        self.reach = reach
        for module in filter(inspect.ismodule, reach.definitions):
            # Otherwise a module and its functions would each get their own globals.
            self.globals_ref[id(vars(module))] = _GlobalsOf(module)

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, types.CodeType):  # keeps the file's name, for tracebacks
            return marshal.loads, (marshal.dumps(thing, 2),)  # later versions vary between calls
        for owner, generator in global_generators().items():
            if thing is generator:  # as behind `from random import gauss`
                return _global_generator, (owner,)
        if isinstance(thing, functools.cached_property):
            return type(thing), (thing.func,), {"attrname": thing.attrname}
        if is_remembering(thing) and self.reach.is_users(thing.__wrapped__):
            return _remembering, (thing.__wrapped__, thing.cache_parameters())
        if inspect.ismodule(thing) and self.reach.is_users(thing):
            file = {"__file__": getattr(thing, "__file__", None)}
            return types.ModuleType, (thing.__name__,), file | self.reach.members(thing)
        return super().reducer_override(thing)


class _GlobalsOf:
    def __init__(self, module: types.ModuleType) -> None:
        self._module = module

    def __reduce__(self) -> tuple[Any, ...]:
        return vars, (self._module,)


@functools.cache
def global_generators() -> dict[str, Any]:
    """Each process has its own, which are seeded for each run, so they are never copied."""
    owners = "random", "numpy.random"
    return {owner: importlib.import_module(owner).uniform.__self__ for owner in owners}


def _global_generator(owner: str) -> Any:
    return global_generators()[owner]


def _remembering(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def dumps_with_code(task: Any, user_objects: Iterable[Any]) -> bytes:
    """Pickle the task with all the users' code in it. The plug-ins are among `user_objects`."""
    reach = Reach([task, *user_objects])
    names = set(map(module_of, reach.definitions)) & sys.modules.keys()
    names -= cloudpickle.list_registry_pickle_by_value()
    with contextlib.ExitStack() as stack:
        for module in (sys.modules[name] for name in names):
            if reach.is_users(module):
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            CodePickler(pickled := io.BytesIO(), reach).dump(task)
            return pickled.getvalue()
        except Exception as error:
            raise RunError(
                f"a plug-in cannot be sent to a worker ({error}); use --jobs 1"
            ) from None
