"""Finds the tightest round of every per-round claim in one pass over a block.

It decides nothing else. A violation, a NaN, a tie within rounding or a bound's first informative
round sends the block back to NumPy.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from boundcheck.check.fused.translation import Place, Translation, Untranslatable, layout_of
from boundcheck.check.measuring import Measurer
from boundcheck.check.plan import Plan
from boundcheck.check.sides import LARGEST, SMALLEST
from boundcheck.check.tracker import Glance, Point, formulas_of
from boundcheck.claims.claim import ROUNDING, Claim
from boundcheck.claims.evaluation import input_named
from boundcheck.sim.jit.rounds_loop import LoopWriter, Term
from boundcheck.sim.parts import Array

SHORTEST_HORIZON = 50_000
"""Below it, compiling would take longer than it saves."""
FIRST_BLOCK = 200
"""NumPy takes the first block, which starts the sums, so it should be short."""
MOST_ARMS = 32


class _Cells(NamedTuple):
    """Where the loop notes what it finds of one claim."""

    best: slice
    round: slice
    is_odd: slice
    asks_if_useful: slice
    """The loop clears it in the first round in which the bound may be informative."""
    at_that_round: list[slice]
    """The excess, the observed value, the bound and any trivial bound."""


class _Program:
    def __init__(self, plan: Plan, measurer: Measurer) -> None:
        self._writer = LoopWriter(measurer.run.setting.arms)
        self.translation = Translation(self._writer, measurer)
        self.cells = {c: self._follow(c) for c in plan.tracked if c.when == "every round"}
        for name, vocabulary in plan.on_every_block:
            if (name, vocabulary) not in plan.measured_on_every_block:
                self.translation.term(Place(input_named(name), vocabulary))
        self.size, self.run = self._writer.cells, self._writer.finish()

    def fill(self, cells: Array, place: slice, value: Array) -> None:
        """Write one number, or one for each arm, into its cells."""
        cells[place] = value.take(self._writer.arm_of_lane) if value.size > 1 else value.item()

    def _follow(self, claim: Claim) -> _Cells:
        """Write what `sides.py` does."""
        writer, apply, formulas = self._writer, self.translation.apply, formulas_of(claim)
        nodes = [formulas.where, formulas.scale, formulas.observed, formulas.bound]
        nodes += [formulas.trivial] if formulas.trivial else []
        where, scale, *shown = (self.translation.term(Place(n, claim.vocabulary)) for n in nodes)
        observed, bound, *trivial = shown
        excess = writer.select(where, self._excess(claim, observed, bound, scale), self._lowest)
        kept = [writer.new_cells(term.is_per_arm) for term in (excess, *shown)]
        new = writer.new_cells
        cells = _Cells(new(), new(), new(), new(), at_that_round=kept)

        if not claim.scale.is_number or claim.scale.is_negative:
            self.translation.flag(cells.is_odd, writer.compare("<", scale, writer.number(0)))
        if formulas.where_is_undefined:
            undefined = self.translation.term(Place(formulas.where_is_undefined, claim.vocabulary))
            self.translation.doubt_where(undefined)
        with writer.where_any(writer.compare(">", excess, writer.load(cells.best), if_nan=True)):
            self.translation.flag(cells.is_odd, writer.has_nan(excess, excess))
            writer.store(cells.best, apply("Max", *writer.lanes(excess)))
            writer.store(cells.round, writer.round())
            for place, term in zip(kept, (excess, *shown), strict=True):
                writer.store(place, term)
        with writer.where_any(writer.load(cells.asks_if_useful)):
            is_finite = writer.compare("<", apply("Abs", bound), writer.number(math.inf))
            relation = ">" if claim.relation == ">=" else "<"
            beats = [writer.compare(relation, bound, each, if_nan=True) for each in trivial]
            with writer.where_any(apply("And", where, is_finite, *beats)):
                writer.store(cells.asks_if_useful, writer.number(0))
        return cells

    @property
    def _lowest(self) -> Term:
        return self._writer.number(-math.inf)

    def _excess(self, claim: Claim, observed: Term, bound: Term, scale: Term) -> Term:
        writer, apply = self._writer, self.translation.apply
        sides = (bound, observed) if claim.relation == ">=" else (observed, bound)
        gap = writer.arithmetic("fsub", *sides)
        gap = apply("Abs", gap) if claim.relation == "==" else gap
        gap = writer.arithmetic("fsub", gap, apply("Mul", writer.number(ROUNDING), scale))
        size = apply("Abs", bound)
        for relation, limit in (("<", writer.number(SMALLEST)), (">", writer.number(LARGEST))):
            size = writer.select(writer.compare(relation, size, limit), limit, size)
        return writer.arithmetic("fdiv", gap, size)


@functools.lru_cache(maxsize=4)
def _programs_of(plan: Plan, arms: int) -> list[_Program | None]:
    """One for each layout of the inputs that has been met, and None if one has no translation."""
    return []


class FusedLoop:
    """Runs a plan's loop on the blocks of one run, and shares its sums with the measurer."""

    def __init__(self, plan: Plan, measurer: Measurer) -> None:
        self._plan, self._measurer = plan, measurer
        self._sums_reached: dict[Any, tuple[int, Array]] = {}

    def glance(self, uninformative: set[Claim]) -> dict[Claim, Glance]:
        """What it finds in the present block, or nothing if NumPy has to look at all of it."""
        memory, block = self._measurer.memory, self._measurer.block
        assert block
        # The measurer's sums stay at a block's start, so that NumPy can still take that block.
        memory |= self._sums_reached
        self._sums_reached = {}
        if len(block.trace.arm) < 2 or not block.done:
            return {}
        at_the_start = {key: memory[key][1].copy() for key in self._measurer.keys_of_sums}
        program, values = self._program_and_inputs()
        if program is None:
            return {}
        cells, translation = np.zeros(program.size), program.translation
        for key, places in translation.sums.items():
            if (places[0].stop - places[0].start > 1) != (len(at_the_start[key]) > 1):
                return {}  # the terms have a row for each arm and the sum has not, or the reverse
            for place, values_of_arms in zip(places, at_the_start[key].T, strict=True):
                program.fill(cells, place, values_of_arms)
        for claim, own in program.cells.items():
            cells[own.best], cells[own.asks_if_useful] = -math.inf, claim in uninformative
        self._run(program, values, cells, len(block.trace.arm))
        if cells[translation.doubt.start]:
            return {}
        for key, places in translation.sums.items():
            carry = np.stack([cells[place] for place in places], axis=1)
            self._sums_reached[key] = block.last_round, carry[: len(at_the_start[key])]
        found = cells.tolist()
        return {c: _glance(own, found, block.done + 1) for c, own in program.cells.items()}

    def _program_and_inputs(self) -> tuple[_Program | None, list[Any]]:
        programs = _programs_of(self._plan, self._measurer.run.setting.arms)
        for program in programs:
            if program is None:
                return None, []
            inputs = program.translation.inputs
            values = [place.value(self._measurer) for place, _, _ in inputs]
            if list(map(layout_of, values)) == [layout for _, layout, _ in inputs]:
                return program, values
        try:
            programs.append(_Program(self._plan, self._measurer))
        except Untranslatable:
            programs.append(None)
        return self._program_and_inputs()

    @staticmethod
    def _run(program: _Program, values: list[Any], cells: Array, rounds: int) -> None:
        tables, addresses = [], []
        for value, (_, _, place) in zip(values, program.translation.inputs, strict=True):
            if place:
                program.fill(cells, place, value)
                continue
            is_readable = value.dtype == float and value.strides[-1] == value.itemsize
            table = (value if is_readable else np.array(value, float, order="C")).reshape(
                -1, rounds
            )
            tables.append(table)  # so that it outlives the call
            first = table.ctypes.data
            addresses += [first + row * table.strides[0] for row in range(len(table))]
        rows = np.array(addresses, np.int64)
        program.run(rounds, cells.ctypes.data, rows.ctypes.data)


def _glance(cells: _Cells, found: list[float], first_round: int) -> Glance:
    excesses, *others = (found[place] for place in cells.at_that_round)
    arm = excesses.index(max(excesses))
    observed, bound, *trivial = (each[arm % len(each)] for each in others)
    t = first_round + int(found[cells.round.start])
    point = Point(found[cells.best.start], observed, bound, t, trivial[0] if trivial else None)
    return Glance(point, bool(found[cells.is_odd.start]), not found[cells.asks_if_useful.start])
