"""Measures names on one run, block by block, and keeps what must outlive a block."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from boundcheck.base.errors import InputError, RunError
from boundcheck.claims.claim import ROUNDING
from boundcheck.claims.names import Name, Vocabulary
from boundcheck.formulas.evaluation import Scope, Value
from boundcheck.formulas.operations import row_of
from boundcheck.formulas.structure import Input
from boundcheck.formulas.terms import Term
from boundcheck.measure.facts import Facts
from boundcheck.measure.recorded import RECORDED
from boundcheck.measure.rounds import Rounds
from boundcheck.measure.running import Running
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
            self.values[key] = self._scope_of(look_up, vocabulary)
        return self.values[key]  # type: ignore[no-any-return]

    def last_round(self, vocabulary: Vocabulary) -> Scope:
        def look_up(name: Input) -> Value:
            value = self.look_up(name, vocabulary)
            return value[..., -1:] if np.ndim(value) else value

        key = (Scope, vocabulary, "last")
        if key not in self.values:
            self.values[key] = self._scope_of(look_up, vocabulary)
        return self.values[key]  # type: ignore[no-any-return]

    def _scope_of(self, look_up: Callable[[Input], Value], vocabulary: Vocabulary) -> Scope:
        uncertainty = functools.partial(self._uncertainty, vocabulary)
        return Scope(look_up, self.facts.scope(vocabulary), vocabulary.constants, uncertainty)

    def _uncertainty(self, vocabulary: Vocabulary, term: Term, value: Value) -> Value:
        """How far off a measured value may be. Near 0 it is still made of terms of a usual size."""
        name = vocabulary.get(term.data) if term.op == "name" else None
        if term.op == "name" and (name is None or name.whole):
            return 0.0
        if name and name.is_fixed:
            return ROUNDING * np.abs(value)
        return ROUNDING * (np.abs(value) + self.facts.usual_size_of(term, vocabulary))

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
            return self.block.attributes[name.spelling]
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
        arms, length = self.run.setting.arms, len(self.block.contexts)
        is_free = name.spelling.startswith("_") or name.when == "checkpoints"
        if not is_free and value.shape not in ((), (length,), (arms, length)):
            allowed = f"it must be (), ({length},) or ({arms}, {length})"
            raise self.facts.failure(name, f"returned shape {value.shape}; {allowed}")
        return value

    def _running(self, term: Term, vocabulary: Vocabulary, after: bool) -> Value:
        operand, fold = term.args[0], row_of(term).fold
        if fold == "after":
            return self.scope(vocabulary, after=True)(operand)
        key = vocabulary, fold, operand
        running = self.accumulated(key, lambda: self.scope(vocabulary)(operand), fold == "max")
        return running[..., :-1] if term.op == "sum_before" and not after else running[..., 1:]

    def accumulated(self, key: Any, terms: Callable[[], Value], is_largest: bool = False) -> Value:
        """The running sum or maximum since round 1: before the block, then after each round."""
        assert self.block
        rounds = len(self.block.contexts)
        return self.carried(
            key, lambda: Running(is_largest), lambda total: total.add(terms(), rounds)
        )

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
