"""The pipeline for users' methods, which must give plain Python's result or an error."""

import operator
from typing import Any

import numba
from numba import types
from numba.core import analysis, compiler, ir, ir_utils, typed_passes, untyped_passes
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.errors import TypingError
from numba.core.unsafe import eh

from boundcheck.sim.jit.guards import POWERS, GuardedLower, is_numpys, operation_of

_PASS = register_pass(mutates_CFG=False, analysis_only=False)


class LikePython(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.add_pass_after(_TrackAssignments, untyped_passes.InlineClosureLikes)
        pipeline.add_pass_after(_RefuseWhatDiffers, typed_passes.PreLowerStripPhis)
        place = [step for step, _ in pipeline.passes].index(typed_passes.NativeLowering)
        pipeline.passes[place] = _GuardedLowering, "native lowering, with guards"
        pipeline.finalize()
        return [pipeline]


@_PASS
class _GuardedLowering(typed_passes.NativeLowering):  # type: ignore[misc]
    _name, lowering_class = "guarded_lowering", GuardedLower


class _Step(FunctionPass):  # type: ignore[misc]
    def __init__(self) -> None:  # numba's is abstract
        super().__init__()


@_PASS
class _TrackAssignments(_Step):
    """Numba reads a variable that was never assigned as 0. Each that may be so gets a flag."""

    _name = "track_assignments"

    def run_pass(self, state: Any) -> bool:
        blocks = state.func_ir.blocks
        entry = blocks[min(blocks)]
        for name in sorted(_maybe_unassigned(blocks)):
            flag = entry.scope.redefine(f"{name}_is_assigned", entry.loc)
            for block in blocks.values():
                block.body = [new for old in block.body for new in _tracked(old, name, flag)]
            entry.prepend(ir.Assign(ir.Const(False, entry.loc), flag, entry.loc))
        state.func_ir._definitions = ir_utils.build_definitions(blocks)
        return True


def _maybe_unassigned(blocks: Any) -> set[str]:
    """The names that some path reads before it assigns them."""
    reads, assigns = analysis.compute_use_defs(blocks)
    needed: dict[int, set[str]] = {label: set(reads[label]) for label in blocks}
    before = None
    while before != (before := sum(map(len, needed.values()))):
        for label, block in reversed(blocks.items()):
            for following in block.terminator.get_targets():
                needed[label] |= needed[following] - assigns[label]
    return needed[min(blocks)]


def _tracked(statement: Any, name: str, flag: Any) -> list[Any]:
    """The statement, after a test of the flag if it reads the name. One that assigns it sets it."""
    place, statements = statement.loc, [statement]
    mentions = [each.name for each in statement.list_vars()].count(name)
    assigns = isinstance(statement, ir.Assign) and statement.target.name == name
    if assigns:
        statements.append(ir.Assign(ir.Const(True, place), flag, place))
    if mentions > assigns:
        test, unused = flag.scope.make_temp(place), flag.scope.make_temp(place)
        requiring = _requiring(f"{name.partition('.')[0]} has no value yet ({place.short()})")
        statements[:0] = [
            ir.Assign(ir.Global("requiring", requiring, place), test, place),
            ir.Assign(ir.Expr.call(test, [flag], (), place), unused, place),
        ]
    return statements


def _requiring(message: str) -> Any:
    def require(is_assigned: bool) -> None:
        if not is_assigned:
            raise UnboundLocalError(message)

    return numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True)(require)


@_PASS
class _RefuseWhatDiffers(_Step):
    """Operations that numba gives another meaning, or does not check."""

    _name = "refuse_what_differs"

    def run_pass(self, state: Any) -> bool:
        blocks, typemap = state.func_ir.blocks, state.typemap
        definitions = ir_utils.build_definitions(blocks)
        for statement in (each for block in blocks.values() for each in block.body):
            node = statement.value if isinstance(statement, ir.Assign) else statement
            if isinstance(node, ir.Global) and node.value is eh.mark_try_block:
                advice: str | None = "`try` would also catch errors that only compiled code raises"
            else:
                advice = _of_index(node, typemap) or _of_operator(node, definitions, typemap)
            if advice:
                raise TypingError(advice, loc=statement.loc)
        return False


def _of_index(node: Any, typemap: Any) -> str | None:
    is_read = isinstance(node, ir.Expr) and node.op in ("getitem", "static_getitem")
    if not (is_read or isinstance(node, ir.SetItem | ir.StaticSetItem)):
        return None
    indexed = node.value if is_read else node.target
    if isinstance(typemap[indexed.name], types.NumpyFlatType):
        return "an index of `flat` is not checked when compiled; use `ravel()`"
    return None


def _of_operator(node: Any, definitions: Any, typemap: Any) -> str | None:
    function, operands = operation_of(node, typemap) if isinstance(node, ir.Expr) else (None, ())
    kinds = [typemap[each.name] for each in operands]
    if kinds and all(isinstance(kind, types.Boolean) for kind in kinds):
        is_numpy = is_numpys(node, definitions, typemap)
        if function is operator.invert and not is_numpy:
            return "Python's ~True is -2; use `not`"
        if function in (operator.add, operator.sub) and is_numpy:
            return "NumPy's True + True is True; use int(...) or `or`"
    if function in POWERS and any(isinstance(kind, types.Array) for kind in kinds):
        are_whole = all(isinstance(getattr(kind, "dtype", kind), types.Integer) for kind in kinds)
        if are_whole and getattr(kinds[1], "literal_value", -1) < 0:
            return "a power of an array of integers needs a fixed exponent of 0 or more; use floats"
    return None
