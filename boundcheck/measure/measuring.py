"""Measures names on one run, block by block, and keeps what must outlive a block."""

import functools
import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from boundcheck.base.errors import InputError, RunError, within
from boundcheck.claims.names import Name, Vocabulary, with_dependencies
from boundcheck.formulas.evaluation import FINE, Scope, Value
from boundcheck.formulas.linear import VECTOR_AXES, length
from boundcheck.formulas.operations import row_of
from boundcheck.formulas.printing import text
from boundcheck.formulas.structure import INVERTING, Input, names_in, normal, written_arguments
from boundcheck.formulas.terms import Term, subterms
from boundcheck.measure.facts import Facts
from boundcheck.measure.recorded import RECORDED
from boundcheck.measure.rounds import Rounds
from boundcheck.measure.running import Recent, Running
from boundcheck.measure.shapes import as_attribute, fault_of
from boundcheck.sim.run import Block

Carry = TypeVar("Carry")


class Measurer:
    def __init__(self, facts: Facts) -> None:
        self.facts, self.experiment, self.run = facts, facts.experiment, facts.run
        self.first_arm = 0
        """What messages call the first arm."""
        self.block: Block | None = None
        self.values: dict[Any, Value] = {}
        """What has been measured on the present block."""
        self.memory: dict[Name, dict[Any, Any]] = {}
        """What the function of each name keeps for itself."""
        self._carries: dict[Any, tuple[int, Any]] = {}
        """What outlives a block, with the number of rounds that it has taken in."""

    def place(self, t: Any) -> str:
        """A round of this run, for a message."""
        return f"round {t:,} of run {self.facts.label}"

    def move_to(self, block: Block) -> None:
        self.block, self.values = block, {}

    def scope(self, vocabulary: Vocabulary, after: bool = False) -> Scope:
        """The present block. With `after`, what stands before a round has that round included."""
        key = (Scope, vocabulary, after)
        if key not in self.values:
            look_up = functools.partial(self.look_up, vocabulary=vocabulary, after=after)
            uncertainty = functools.partial(self._uncertainty, vocabulary, after)
            fixed, link = self.facts.scope(vocabulary), self.run.setting.link.extended_means
            self.values[key] = Scope(look_up, fixed, vocabulary.constants, uncertainty, link)
        return self.values[key]  # type: ignore[no-any-return]

    def last_round(self, vocabulary: Vocabulary) -> Scope:
        return self.scope(vocabulary).at_round(-1)

    def _uncertainty(
        self, vocabulary: Vocabulary, after: bool, term: Term, value: Value, doubt: float
    ) -> Value:
        """How far off a measured value may be. Near 0 it is still made of terms of a usual size."""
        assert self.block
        name = vocabulary.get(term.data) if term.op == "name" else None
        if term.op == "name" and (name is None or name.whole):
            return 0.0
        if name and name.is_fixed:
            return (doubt > FINE) * doubt * np.abs(value)
        if np.ndim(value) >= VECTOR_AXES and not (name and _is_of_a_long_computation(name)):
            doubt = FINE  # which an inverse may magnify a millionfold
        usual = self.facts.usual_size_of(term, vocabulary)
        if doubt <= FINE and (name.timing != "in the round" if name else True):
            usual *= math.sqrt(self.block.last_round)  # each of its terms was rounded
        return doubt * (length(value) + usual) + self._magnified(term, vocabulary, after)

    def _magnified(self, term: Term, vocabulary: Vocabulary, after: bool) -> Value:
        """The rounding of a name or of a running value that has an inverse inside."""
        if not inverts(term, vocabulary):
            return 0.0
        if term.op == "name":
            name = vocabulary[term.data]
            assert name.formula is not None
            return self.scope(name.home, after).with_error(normal(name.formula))[1]
        if row_of(term).fold == "after":
            return self.scope(vocabulary, after=True).with_error(term.args[0])[1]
        return self._running(term, vocabulary, after, is_of_errors=True)

    def release(self) -> None:
        """Let go of the last block. Its scopes refer back here, so nothing else would free it."""
        self.block, self.values, self.memory, self._carries = None, {}, {}, {}
        self.facts.release()

    def look_up(self, spelling: Input, vocabulary: Vocabulary, after: bool = False) -> Value:
        if isinstance(spelling, Term):
            return self._running(spelling, vocabulary, after)
        name = vocabulary[spelling]
        if name.is_fixed or (name.kind == "attribute" and self.facts.is_stated(name)):
            return self.facts.value(name)
        key = name, after and (name.formula is not None or name.stands == "before the round")
        if key not in self.values:
            self.facts.require(name)
            value = self.values[key] = self._measure(*key)
            if isinstance(value, np.ndarray):
                value.setflags(write=False)  # every claim reads the same array
        return self.values[key]

    def _measure(self, name: Name, after: bool) -> Value:
        assert self.block
        if name.formula is not None:
            return self.scope(name.home, after)(name.formula)
        if name.kind == "attribute":
            if name.spelling not in self.block.attributes:
                raise InputError(
                    f"{name.spelling} is recorded only if a formula or `reads` names it"
                )
            return as_attribute(name, self.block.attributes[name.spelling], *self.run.theta.shape)
        recorded = name.measure is None and name.home is name.home.core
        if after and not (recorded and f"after({name.spelling})" in RECORDED):
            raise InputError(
                f"after({name.spelling}) is not known; it stands only before the round"
            )
        if recorded:
            measure = RECORDED[f"after({name.spelling})" if after else name.spelling]
            return measure(Rounds(self.facts, name, self))
        if name.measure is None:
            raise InputError(f"the observable {name.spelling} needs a formula or a function")
        return self._checked(name, self.facts.call(name, Rounds(self.facts, name, self)))

    def _checked(self, name: Name, value: Value) -> Value:
        assert self.block
        is_free = name.spelling.startswith("_") or name.when == "checkpoints"
        sizes = *self.run.theta.shape, len(self.block.contexts)
        if fault := (name.shape != "number" or not is_free) and fault_of(name, value, *sizes):
            raise self.facts.failure(name, fault)
        return value

    def _running(
        self, term: Term, vocabulary: Vocabulary, after: bool, is_of_errors: bool = False
    ) -> Value:
        assert self.block
        row, rounds = row_of(term), len(self.block.contexts)
        operand, *options = written_arguments(term)
        if row.fold == "after":
            return self.scope(vocabulary, after=True)(operand)
        scope, key = self.scope(vocabulary), (vocabulary, row.fold, operand, *options)

        def start() -> Running | Recent:
            if row.fold != "recent":
                return Running(is_largest=row.fold == "max")
            with within(text(term)):
                discount, window = map(float, map(scope, options))
                return Recent(discount, window, self.experiment.horizon)

        def terms() -> tuple[Value, Value]:
            """With their errors, where those may be too large to be left to the usual doubt."""
            if not inverts(operand, vocabulary):
                return scope(operand), 0.0
            if (key, "terms") not in self.values:
                self.values[key, "terms"] = scope.with_error(operand)
            return self.values[key, "terms"]  # type: ignore[no-any-return]

        def total(which: int) -> Value:
            return self.carried(
                (key, which), start, lambda so_far: so_far.add(terms()[which], rounds)
            )

        if inverts(operand, vocabulary):
            total(1)  # it may miss no block
        running = total(is_of_errors)
        return running[..., :-1] if row.is_before and not after else running[..., 1:]

    def accumulated(self, key: Any, terms: Value) -> Value:
        """The running sum since round 1: before the block, and then after each round."""
        assert self.block
        rounds = len(self.block.contexts)
        return self.carried(key, lambda: Running(False), lambda total: total.add(terms, rounds))

    def carried(
        self, key: Any, start: Callable[[], Carry], step: Callable[[Carry], Value]
    ) -> Value:
        """The present block's value of something that depends on all the earlier rounds.

        `start` makes what is carried from block to block. `step` is called once on each block: it
        brings that up to date, and gives the block's value.
        """
        assert self.block
        if key not in self.values:
            done, carry = self._carries.get(key) or (0, start())
            if done != self.block.done:
                raise RunError(
                    f"a running value missed the rounds before round {self.block.done + 1:,}; an "
                    "observable must take it, or read the name that has it, on every block"
                )
            self.values[key] = step(carry)
            self._carries[key] = self.block.last_round, carry
        return self.values[key]


@functools.lru_cache(maxsize=4096)
def inverts(term: Term, vocabulary: Vocabulary) -> bool:
    """Whether computing it, or one of its names, takes the inverse of a matrix."""
    names = with_dependencies(vocabulary[each] for each in sorted(names_in(term)))
    formulas = [term, *(name.formula for name in names if name.formula is not None)]
    return any(part.op in INVERTING for part in subterms(*formulas))


def _is_of_a_long_computation(name: Name) -> bool:
    return name.is_fitted or name.kind == "attribute" or callable(name.measure)
