"""Each use of numba's internals under sim/jit/. If one fails after an upgrade, look there."""

import ast
import gc
import math
import sys
from typing import NamedTuple

import numba
import numpy as np
import pytest
from cases import scenario
from numba.core.registry import cpu_target
from numba.core.runtime import nrt, rtsys

from boundcheck import Attack, RunError, mix, simulate
from boundcheck.base import sources
from boundcheck.sim.jit import compiler
from boundcheck.sim.jit.compiler import compiled
from boundcheck.sim.jit.methods import inline, with_methods
from boundcheck.sim.jit.primitives import call_python
from boundcheck.sim.jit.records import Freezable, freeze


class Inner(Freezable):
    def __init__(self):
        self.table = np.arange(24.0).reshape(4, 6)[::2, 1::2].T

    def corner(self):
        return self.table[-1, -1]


class Outer(Freezable):
    def __init__(self):
        self.flag, self.count, self.nothing, self.small = True, -3, None, np.int8(-7)
        self.inner, self.axes, self.unused = Inner(), (4, 5), {"a": 1}
        self.rng, self.written = np.random.default_rng(1), np.zeros(2, np.int32)

    def total(self, x):
        total = self.inner.corner()
        for j in range(len(x)):
            total += x[j]
        return total


def total_of(part, x):
    return part.total(x)


def llvm_of(function):
    [kernel] = function.overloads.values()
    return kernel.library.get_llvm_str()


def test_a_record_gives_each_kind_of_attribute_and_shares_its_arrays():
    def read(part):
        part.written[1] = 9
        numbers = part.flag, part.count, part.nothing is None, part.small, part.axes
        return numbers, part.inner.table.shape, part.inner.corner(), part.rng.random()

    part, draws = Outer(), np.random.default_rng(1).random(2)
    assert compiled(read)(freeze(part)) == ((True, -3, True, -7, (4, 5)), (3, 2), 17.0, draws[0])
    assert (part.written.tolist(), part.rng.random()) == ([0, 9], draws[1])


def test_an_attribute_of_another_kind_is_named_if_it_is_used():
    def read(part):
        return part.unused

    with pytest.raises(numba.TypingError, match=r"Outer\.unused is not a number or an array"):
        compiled(read)(freeze(Outer()))


def test_a_part_is_one_pointer_whose_loads_may_leave_a_loop():
    assert compiled(total_of)(freeze(Outer()), np.ones(3)) == 20
    text = llvm_of(compiled(total_of))
    assert "!invariant.load" in text
    assert f"dereferenceable({len(freeze(Outer())._packed)}) %arg.part" in text


def test_only_the_outermost_function_becomes_machine_code(monkeypatch):
    @inline
    def helper(n):
        return max(n, 1) ** n  # numba compiles helpers of its own for these

    def outer(n):
        return helper(n) + 1

    cpu_target.target_context.refresh()
    codegen, built = cpu_target.target_context.codegen(), []
    add = codegen._add_module
    monkeypatch.setattr(codegen, "_add_module", lambda module: built.append(1) or add(module))
    assert (compiled(outer)(3), len(built)) == (28, 1)


def test_loops_are_unrolled_only_on_request():
    def add_up(x):
        for j in range(len(x)):
            x[j] += 1

    kernels = [compiler._dispatcher(add_up, unrolls) for unrolls in (False, True)]
    for kernel in kernels:
        kernel(np.zeros(3))
    rolled, unrolled = (llvm_of(kernel).count("fadd") for kernel in kernels)
    assert rolled == 1 < unrolled


def test_numba_is_left_as_it_was_for_other_code():
    def ours(n):
        return n**n

    with pytest.raises(numba.TypingError):
        compiled(lambda: object())()
    assert compiled(ours)(2) == 4
    theirs = numba.njit(lambda n: n**n + mix(n, 0.5, 1).first)  # it links what we left as IR
    assert (theirs(2), gc.isenabled()) == (6, True)
    [kernel] = theirs.overloads.values()
    assert type(kernel.library).__module__.startswith("numba.")


def test_a_named_tuple_keeps_its_methods():
    @with_methods
    class Pair(NamedTuple):
        x: np.ndarray
        scale: float

        def first(self):
            return self.x[0] * self.scale

    def first(pair):
        return pair.first()

    pair = Pair(np.full(1, 3.0), 2.0)
    assert compiled(first)(pair) == compiler.entry_point(first, [pair], False, "")(pair) == 6


def test_a_users_method_may_allocate_print_and_call_numba(capsys):
    @numba.njit
    def factorial(n):
        return 1 if n < 2 else n * factorial(n - 1)

    class Busy(Freezable):
        def total(self, x):
            print("hello", len(x))
            return (np.ones(factorial(3)) * x[0]).sum()

    def call(part, x):
        return part.total(x)

    cpu_target.target_context.refresh()
    nrt._nrt.memsys_enable_stats()
    before = rtsys.get_allocation_stats()
    assert compiled(call)(freeze(Busy()), np.ones(2)) == 6
    after = rtsys.get_allocation_stats()
    nrt._nrt.memsys_disable_stats()
    assert after.alloc - before.alloc == after.free - before.free > 0
    assert (capsys.readouterr().out, factorial(4)) == ("hello 2\n", 24)


def test_compiled_code_calls_python_and_stops_at_its_exception():
    def twice(address, done):
        done[0] = call_python(address, (300, 0.5))
        done[1] = call_python(address, (0, 0.5))
        done[2] = 1

    kept = object()
    functions = [lambda n, x: x / n, lambda n, x: kept]
    done, references = np.zeros(3), sys.getrefcount(kept)
    with pytest.raises(ZeroDivisionError):
        compiled(twice)(id(functions[0]), done)
    assert done.tolist() == [0.5 / 300, 0, 0]
    compiled(twice)(id(functions[1]), done)
    assert np.isnan(done).tolist() == [True, True, False]
    assert sys.getrefcount(kept) == references


def test_all_plain_python_attacks_share_one_loop():
    class First(Attack):
        def act(self, t, x, arm):
            return {0: 0.5, 1: 0.5}

    class Second(Attack):
        def reward(self, t, x, arm, played, reward):
            return math.nan

    simulate(scenario(horizon=2), attack=First, jobs=1)
    loops = len(compiler._entry_points)
    with pytest.raises(RunError, match="finite"):
        simulate(scenario(horizon=2), attack=Second, jobs=1)
    assert len(compiler._entry_points) == loops


def test_a_kernel_is_keyed_on_every_import_that_pythons_parser_finds():
    for module, text in sources.package_source().items():
        found = set(sources._imported_by(module))
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Import | ast.ImportFrom):
                origin = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                names = {origin + alias.name for alias in node.names}
                assert {name for name in names if name.startswith("boundcheck")} <= found, module
