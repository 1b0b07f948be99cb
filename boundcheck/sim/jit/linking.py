"""Optimises a kernel once, as a whole.

Numba optimises every function and makes machine code of it, and does so again in each caller. A
loop calls about sixty functions, several deep, and Python calls only the outermost.
"""

import contextlib
import functools
import gc
from collections.abc import Iterator
from typing import Any

from llvmlite import binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.environment import lookup_environment
from numba.core.registry import cpu_target

_ENVIRONMENT = "_ZN08NumbaEnv"  # how the name of a function's Python environment begins


@contextlib.contextmanager
def optimising_once(unrolls: bool = False) -> Iterator[None]:
    """Whatever numba compiles inside, its own helpers too, stays as IR until Python needs it.

    Loops are unrolled and vectorised only if it `unrolls`, since that doubles LLVM's time.
    """
    with global_compiler_lock:
        cpu_target.target_context.refresh()  # numba's runtime is built in the ordinary way
        codegen = cpu_target.target_context.codegen()
        before = {name: getattr(codegen, name) for name in ("_library_class", "set_env")}
        codegen._library_class = _UnrollingLibrary if unrolls else _Library
        codegen.set_env = functools.partial(_set_environment, codegen)
        was_collecting = gc.isenabled()
        gc.disable()  # compiling makes millions of objects, and a search for cycles takes long
        try:
            yield
        finally:
            vars(codegen).update(before)
            if was_collecting:
                gc.enable()


def _set_environment(codegen: Any, name: str, environment: Any) -> None:
    """A function that has no machine code yet gets its environment when it is linked."""
    if codegen._engine.is_symbol_defined(name):
        type(codegen).set_env(codegen, name, environment)


class _Library(JITCodeLibrary):  # type: ignore[misc]
    """One function's IR. It becomes machine code only if that is asked for."""

    unrolls = False

    def add_linking_library(self, library: Any) -> None:
        self._linking_libraries.append(library)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def get_pointer_to_function(self, name: str) -> int:
        if not self._finalized and all(each.name != name for each in self.get_defined_functions()):
            return 0  # the wrapper for Python, which an inner function does not have
        return int(super().get_pointer_to_function(name))

    def finalize(self) -> None:
        with global_compiler_lock:
            self._codegen._check_llvm_bugs()
            module, own = self._final_module, {each.name for each in self.get_defined_functions()}
            for library in reversed(_callees_first(self, {})):
                if library is not self:
                    module.link_in(_module_of(library), preserve=True)
            for function in self.get_defined_functions():
                if function.name not in own:  # so that it is dropped once it is inlined
                    function.linkage = "internal"
            self._optimize_final_module()
            self._finalize_final_module()
            for name in (each.name for each in module.global_variables):
                if name.startswith(_ENVIRONMENT) and (found := lookup_environment(name)):
                    _set_environment(self._codegen, name, found)

    def _optimize_final_module(self) -> None:
        tuning = llvm.create_pipeline_tuning_options(speed_level=3)
        tuning.loop_unrolling = tuning.loop_vectorization = tuning.loop_interleaving = self.unrolls
        tuning.slp_vectorization = False
        builder = llvm.create_pass_builder(self._codegen._tm, tuning)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(self._final_module, builder)


class _UnrollingLibrary(_Library):
    unrolls = True


def _is_ir(library: Any) -> bool:
    return isinstance(library, _Library) and not library._finalized


def _module_of(library: Any) -> Any:
    return library._final_module if _is_ir(library) else library._get_module_for_linking()


def _callees_first(library: Any, found: dict[Any, None]) -> dict[Any, None]:
    """The library and all that it needs, each once. A finished library holds what it needs."""
    if library not in found:
        for callee in library._linking_libraries if _is_ir(library) else ():
            _callees_first(callee, found)
        found[library] = None
    return found
