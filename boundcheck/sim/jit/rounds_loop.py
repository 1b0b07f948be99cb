"""Writes a loop over rounds straight as LLVM code, in which a value has a lane for each arm.

Numba would take half a minute over a loop of a thousand steps, and LLVM alone takes a second.
"""

import contextlib
import ctypes
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from llvmlite import binding, ir

_DOUBLE, _WHOLE, _TRUTH = ir.DoubleType(), ir.IntType(64), ir.IntType(1)


class Term(NamedTuple):
    """A number or a truth in the loop."""

    code: Any
    varies: bool
    """If not, it is computed once, before the first round."""

    @property
    def is_per_arm(self) -> bool:
        return isinstance(self.code.type, ir.VectorType)


def _element(code: Any) -> Any:
    return getattr(code.type, "element", code.type)


class LoopWriter:
    """The loop takes its rounds, an array of cells, and the addresses of rows to read."""

    def __init__(self, arms: int) -> None:
        self.arms, self.cells, self.rows = arms, 0, 0
        self._width = arms if arms == 2 else 4 * math.ceil(arms / 4)  # other widths are slower
        self.arm_of_lane = [min(lane, arms - 1) for lane in range(self._width)]
        """The spare lanes repeat the last arm."""
        self._module = ir.Module()
        shape = ir.FunctionType(ir.VoidType(), [_WHOLE, _DOUBLE.as_pointer(), _WHOLE.as_pointer()])
        self._function = ir.Function(self._module, shape, "loop")
        self._before, self._inside = (
            ir.IRBuilder(self._function.append_basic_block()) for _ in range(2)
        )
        self._first_block, self._round = self._inside.block, self._inside.phi(_WHOLE)
        self._round.add_incoming(_WHOLE(0), self._before.block)

    def number(self, value: float) -> Term:
        return Term(_DOUBLE(float(value)), False)

    def round(self) -> Term:
        """The present round, counted from 0."""
        return Term(self._inside.sitofp(self._round, _DOUBLE), True)

    def new_cells(self, is_per_arm: bool = False) -> slice:
        start, self.cells = self.cells, self.cells + (self._width if is_per_arm else 1)
        return slice(start, self.cells)

    def load(self, cells: slice, varies: bool = True) -> Term:
        builder = self._builder(varies)
        return Term(builder.load(self._address(builder, cells), align=8), varies)

    def store(self, cells: slice, term: Term) -> None:
        code = self._as(term, _DOUBLE, cells.stop - cells.start > 1).code
        self._inside.store(code, self._address(self._inside, cells), align=8)

    def read_next_rows(self, is_per_arm: bool) -> Term:
        """The present round's entries in the next row, or in the next row for each arm."""
        before, inside, entries = self._before, self._inside, []
        for _ in range(self.arms if is_per_arm else 1):
            address = before.load(before.gep(self._function.args[2], [_WHOLE(self.rows)]))
            row = before.inttoptr(address, _DOUBLE.as_pointer())
            entries.append(inside.load(inside.gep(row, [self._round])))
            self.rows += 1
        return self._gathered(entries)

    def arithmetic(self, instruction: str, left: Term, right: Term) -> Term:
        """One of fadd, fsub, fmul and fdiv."""
        builder, codes, varies = self._alike(_DOUBLE, left, right)
        return Term(getattr(builder, instruction)(*codes), varies)

    def logic(self, instruction: str, *terms: Term) -> Term:
        """One of and_, or_ and not_."""
        builder, codes, varies = self._alike(_TRUTH, *terms)
        return Term(getattr(builder, instruction)(*codes), varies)

    def compare(self, relation: str, left: Term, right: Term, if_nan: bool = False) -> Term:
        builder, codes, varies = self._alike(_DOUBLE, left, right)
        compare = builder.fcmp_unordered if if_nan else builder.fcmp_ordered
        return Term(compare(relation, *codes), varies)

    def has_nan(self, left: Term, right: Term) -> Term:
        return self.compare("uno", left, right, if_nan=True)

    def function(self, name: str, *terms: Term) -> Term:
        """One of LLVM's own, such as sqrt, pow and fabs."""
        builder, codes, varies = self._alike(_DOUBLE, *terms)
        kind = codes[0].type
        name = f"llvm.{name}.{'' if kind == _DOUBLE else f'v{self._width}'}f64"
        return Term(builder.call(self._declared(name, kind, len(codes)), codes), varies)

    def slow_function(self, name: str, term: Term) -> Term:
        """One of the C library's, such as log1p. It is called only when its argument changes."""
        function, results = self._declared(name, _DOUBLE, 1), []
        for lane in self.lanes(self.as_number(term)):
            argument, result = self.new_cells(), self.new_cells()
            self._before.store(_DOUBLE(math.nan), self._address(self._before, argument))
            with self.where_any(self.compare("!=", lane, self.load(argument), if_nan=True)):
                self.store(argument, lane)
                self.store(result, Term(self._inside.call(function, [lane.code]), True))
            results.append(self.load(result).code)
        return self._gathered(results)

    def _gathered(self, entries: list[Any]) -> Term:
        if len(entries) == 1:
            return Term(entries[0], True)
        vector = ir.VectorType(_DOUBLE, self._width)(ir.Undefined)
        for lane, arm in enumerate(self.arm_of_lane):
            vector = self._inside.insert_element(vector, entries[arm], ir.IntType(32)(lane))
        return Term(vector, True)

    def select(self, condition: Term, chosen: Term, otherwise: Term) -> Term:
        terms = condition, chosen, otherwise
        is_per_arm, varies = any(t.is_per_arm for t in terms), any(t.varies for t in terms)
        kinds = _TRUTH, _DOUBLE, _DOUBLE
        codes = [self._as(t, kind, is_per_arm).code for t, kind in zip(terms, kinds, strict=True)]
        return Term(self._builder(varies).select(*codes), varies)

    def as_number(self, term: Term) -> Term:
        return self._as(term, _DOUBLE, term.is_per_arm)

    def lanes(self, term: Term) -> list[Term]:
        if not term.is_per_arm:
            return [term]
        builder, index = self._builder(term.varies), ir.IntType(32)
        lanes = [builder.extract_element(term.code, index(arm)) for arm in range(self.arms)]
        return [Term(lane, term.varies) for lane in lanes]

    def lane(self, term: Term, arm: Term) -> Term:
        varies = term.varies or arm.varies
        index = self._builder(arm.varies).fptosi(arm.code, ir.IntType(32))
        return Term(self._builder(varies).extract_element(term.code, index), varies)

    @contextlib.contextmanager
    def where_any(self, condition: Term) -> Iterator[None]:
        """What is stored inside happens only in rounds in which some arm meets the condition."""
        builder, [code], _ = self._alike(_TRUTH, condition)
        if condition.is_per_arm:
            bits = ir.IntType(self._width)
            code = builder.icmp_unsigned("!=", builder.bitcast(code, bits), bits(0))
        with self._inside.if_then(code, likely=False):
            yield

    def finish(self) -> Callable[[int, int, int], None]:
        """Compile the loop. It needs at least one round."""
        inside, after = self._inside, self._function.append_basic_block()
        self._before.branch(self._first_block)
        following = inside.add(self._round, _WHOLE(1))
        self._round.add_incoming(following, inside.block)
        goes_on = inside.icmp_signed("<", following, self._function.args[0])
        inside.cbranch(goes_on, self._first_block, after)
        ir.IRBuilder(after).ret_void()
        return _compiled(str(self._module))

    def _builder(self, varies: bool) -> Any:
        return self._inside if varies else self._before

    def _address(self, builder: Any, cells: slice) -> Any:
        size = cells.stop - cells.start
        kind = _DOUBLE if size == 1 else ir.VectorType(_DOUBLE, size)
        first = builder.gep(self._function.args[1], [_WHOLE(cells.start)])
        return builder.bitcast(first, kind.as_pointer())

    def _declared(self, name: str, kind: Any, arguments: int) -> Any:
        shape = ir.FunctionType(kind, [kind] * arguments)
        return self._module.globals.get(name) or ir.Function(self._module, shape, name)

    def _alike(self, kind: Any, *terms: Term) -> tuple[Any, list[Any], bool]:
        """Where to write a step on these terms, their code in one type, and whether it varies."""
        is_per_arm, varies = any(t.is_per_arm for t in terms), any(t.varies for t in terms)
        return self._builder(varies), [self._as(t, kind, is_per_arm).code for t in terms], varies

    def _as(self, term: Term, kind: Any, is_per_arm: bool) -> Term:
        builder, code = self._builder(term.varies), term.code
        if _element(code) != kind and kind == _TRUTH:
            code = self.compare("!=", term, self.number(0), if_nan=True).code
        elif _element(code) != kind:
            code = builder.uitofp(
                code, ir.VectorType(kind, self._width) if term.is_per_arm else kind
            )
        if is_per_arm and not term.is_per_arm:
            empty, index = ir.VectorType(kind, self._width)(ir.Undefined), ir.IntType(32)
            first = builder.insert_element(empty, code, index(0))
            code = builder.shuffle_vector(first, empty, ir.VectorType(index, self._width)(None))
        return Term(code, term.varies)


def _compiled(source: str) -> Callable[[int, int, int], None]:
    processor, features = binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()
    target = binding.Target.from_triple(binding.get_process_triple())
    machine = target.create_target_machine(cpu=processor, features=features, jit=True)
    module = binding.parse_assembly(source)
    module.triple = binding.get_process_triple()
    module.verify()
    engine = binding.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    shape = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p)
    loop: Any = shape(engine.get_function_address("loop"))
    loop.engine = engine  # which owns the machine code
    return loop  # type: ignore[no-any-return]
