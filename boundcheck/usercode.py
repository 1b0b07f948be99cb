"""Loading users' Python, showing its errors, and sending it to workers."""

import contextlib
import importlib
import inspect
import io
import marshal
import sys
import time
import traceback
import types
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import cloudpickle

from boundcheck.errors import InputError, RunError, suggestion

_PACKAGE = Path(__file__).parent
_PREFIX = "plugin_"
_STARTED = time.time()
_sources: dict[str, dict[str, bytes]] = {}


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


def source_of(module: str) -> dict[str, bytes] | None:
    """Its file and those that were imported from beside it, by path.

    None for a notebook's code, and for a file that may have been edited since it was imported.
    """
    file = getattr(sys.modules.get(module), "__file__", None)
    if not file:
        return _sources.get(module)
    path = Path(file)
    return {path.name: path.read_bytes()} if path.stat().st_mtime < _STARTED else None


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
        sources: dict[str, bytes] = {}
        for name in set(sys.modules) - before:
            if name.startswith(_PREFIX) or any(_lies_in(folder, name) for folder in folders):
                if file := getattr(sys.modules.pop(name), "__file__", None):
                    sources[file] = Path(file).read_bytes()
                _sources[name] = sources


def _lies_in(folder: Path, module: str) -> bool:
    """Whether an imported module is a user's file in the folder, or part of a package there."""
    file = getattr(sys.modules[module], "__file__", None)
    if file is None:  # a package with no __init__.py, unless it is built into Python
        is_package = hasattr(sys.modules[module], "__path__")
        return is_package and folder.joinpath(*module.split(".")).is_dir()
    path = Path(file)
    is_local = path.parent == folder or path.is_relative_to(folder / module.split(".")[0])
    return is_local and not path.is_relative_to(_PACKAGE)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, types.CodeType):  # keeps the file's name, for tracebacks
            return marshal.loads, (marshal.dumps(thing, 2),)  # later versions vary between calls
        return super().reducer_override(thing)


def dumps_with_code(task: Any, user_objects: Iterable[Any]) -> bytes:
    """Pickle with the code of these objects, which a worker may lack or hold an old copy of."""
    definitions = [
        definition
        for thing in user_objects
        for definition in ([thing] if inspect.isfunction(thing) else type(thing).__mro__)
    ]
    names = {definition.__module__ for definition in definitions} & sys.modules.keys()
    names -= cloudpickle.list_registry_pickle_by_value()
    shared = {"boundcheck", *sys.stdlib_module_names}
    modules = [sys.modules[name] for name in names if name.split(".")[0] not in shared]
    with contextlib.ExitStack() as stack:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            _Pickler(pickled := io.BytesIO()).dump(task)
            return pickled.getvalue()
        except Exception as error:
            raise RunError(
                f"a plug-in cannot be sent to a worker ({error}); use --jobs 1"
            ) from None
