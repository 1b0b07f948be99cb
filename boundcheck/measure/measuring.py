"""Measures names on one run, block by block, and keeps what must outlive a block."""

import functools
import math
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from boundcheck.base.errors import InputError, RunError
from boundcheck.base.usercode import user_traceback
from boundcheck.claims.claim import ROUNDING
from boundcheck.claims.core import usual_size
from boundcheck.claims.judging import failed_hypothesis
from boundcheck.claims.names import Name, Vocabulary
from boundcheck.formulas.evaluation import Scope, Value
from boundcheck.formulas.operations import row_of
from boundcheck.formulas.structure import Input
from boundcheck.formulas.terms import Term
from boundcheck.formulas.units import magnitude
from boundcheck.measure.recorded import RECORDED
from boundcheck.measure.rounds import Rounds
from boundcheck.measure.stated import stated_by
from boundcheck.scenarios.experiment import Experiment
from boundcheck.sim.jit.compiler import for_any_layout
from boundcheck.sim.parts import Array
from boundcheck.sim.randomness import keeping_the_global_state
from boundcheck.sim.run import Block, Run


class Undefined(InputError):
    """A name has no value in this experiment."""


class Measurer:
    def __init__(self, experiment: Experiment, index: int, run: Run | None = None) -> None:
        self.experiment, self.run = experiment, run or Run(experiment, index)
        self.label, self.first_arm = str(index), 0
        """What messages call the run, and the first arm."""
        self.log_columns: Collection[str] = ()
        """What formulas can read as `log.NAME`."""
        self.stated = stated_by(experiment, self.run)
        self.block: Block | None = None
        self.memory: dict[Any, Any] = {}
        """What outlives a block, by its owner."""
        self.values: dict[Any, Value] = {}
        """What has been measured on the present block."""
        self._fixed: dict[Name, Value] = {}
        self._sizes: dict[tuple[Term, Vocabulary], float] = {}
        self._defined: set[Name] = set()
        self._fixed_scopes: dict[Vocabulary, Scope] = {}

    def place(self, t: Any) -> str:
        """A round of this run, for a message."""
        return f"round {t:,} of run {self.label}"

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
        return Scope(look_up, self.fixed_scope(vocabulary), vocabulary.constants, uncertainty)

    def _uncertainty(self, vocabulary: Vocabulary, term: Term, value: Value) -> Value:
        """How far off a measured value may be. Near 0 it is still made of terms of a usual size."""
        name = vocabulary.get(term.data) if term.op == "name" else None
        if term.op == "name" and (name is None or name.whole):
            return 0.0
        if name and name.is_fixed:
            return ROUNDING * np.abs(value)
        return ROUNDING * (np.abs(value) + self._usual_size(term, vocabulary))

    def _usual_size(self, term: Term, vocabulary: Vocabulary) -> float:
        def of_a_name(spelling: str) -> float:
            name = vocabulary[spelling]
            if name.is_fixed:
                return abs(float(self.fixed(name)))
            if name.formula is not None:
                return self._usual_size(name.formula, name.home)
            return float(self.fixed_scope(vocabulary.core)(usual_size(name.unit)))

        if (term, vocabulary) not in self._sizes:
            size = float(Scope(of_a_name)(magnitude(term)))
            self._sizes[term, vocabulary] = size if math.isfinite(size) else 0.0
        return self._sizes[term, vocabulary]

    def release(self) -> None:
        """Let go of the last block. Its scopes refer back here, so nothing else would free it."""
        self.block, self.values, self.memory, self._fixed_scopes = None, {}, {}, {}

    def fixed_scope(self, vocabulary: Vocabulary) -> Scope:
        """The parameters and the facts, whose terms are computed once for the run."""
        if vocabulary not in self._fixed_scopes:
            self._fixed_scopes[vocabulary] = Scope(lambda name: self.fixed(vocabulary[name]))
        return self._fixed_scopes[vocabulary]

    def fixed(self, name: Name) -> Value:
        """The value of a parameter or a fact. An attribute has the one that it was given."""
        if name not in self._fixed:
            if not (name.is_fixed or name.kind == "attribute"):
                raise InputError(
                    f"{name.spelling} is measured on rounds, so no parameter can use it"
                )
            self.require(name)
            if name.formula is not None:
                value = self.fixed_scope(name.home)(name.formula)
            elif name.measure is not None:
                value = self._call(name, has_rounds=False)
            else:
                value = self._stated(name)
            if type(value) is not float and np.ndim(value) and not name.spelling.startswith("_"):
                raise InputError(f"{name.spelling} is a {name.kind}, so it must be one number")
            self._fixed[name] = value if name.spelling.startswith("_") else float(value)
        return self._fixed[name]

    @functools.cached_property
    def started_parts(self) -> dict[str, Any]:
        """The agent, the attack and the environment of a spare copy of the run, before round 1."""
        with keeping_the_global_state():
            spare = Run(self.experiment, self.run.index)
            spare.start_parts()
        return spare.cast.parts

    def is_stated(self, name: Name) -> bool:
        """Whether the scenario gives the value. A plug-in's attribute hides a key of its name."""
        if name.spelling not in self.stated or name.kind != "attribute":
            return name.spelling in self.stated
        role, attribute = name.spelling.split(".")
        is_plugin = getattr(self.experiment, role).is_plugin
        return not (is_plugin and hasattr(self.started_parts[role], attribute))

    def _stated(self, name: Name) -> float:
        if self.is_stated(name):
            return self.stated[name.spelling]
        role, _, attribute = name.spelling.partition(".")
        if name.kind != "attribute":
            raise Undefined(f"this environment does not state {name.spelling}")
        if role == "log":
            raise Undefined(f"{name.spelling} may differ in each round, so it is no parameter")
        is_at_hand = role == "environment" and not self.experiment.environment.is_plugin
        part = self.run.environment if is_at_hand else self.started_parts[role]
        value = getattr(part, attribute, None)
        if not isinstance(value, int | float | np.number):
            raise Undefined(f"the {role} has no parameter {attribute} that is a number")
        return float(value)

    def require(self, name: Name) -> None:
        """Raise Undefined unless the experiment is of the kind that has the name."""
        if name not in self._defined:
            for hypothesis in name.only_where:
                if failed_hypothesis(hypothesis, self.fixed_scope(name.home)):
                    raise Undefined(f"{name.spelling} is defined only {hypothesis.name}")
            self._defined.add(name)

    def look_up(self, spelling: Input, vocabulary: Vocabulary, after: bool = False) -> Value:
        if isinstance(spelling, Term):
            return self._running(spelling, vocabulary, after)
        name = vocabulary[spelling]
        if name.is_fixed or (name.kind == "attribute" and self.is_stated(name)):
            return self.fixed(name)
        key = name, after and (name.formula is not None or name.stands == "before the round")
        if key not in self.values:
            self.require(name)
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
            return measure(Rounds(self, name))
        if name.measure is None:
            raise InputError(f"the observable {name.spelling} needs a formula or a function")
        return self._checked(name, self._call(name, has_rounds=True))

    def _call(self, name: Name, has_rounds: bool) -> Any:
        try:
            value = name.measure(Rounds(self, name, has_rounds))  # type: ignore[misc,operator]
            return value if name.spelling.startswith("_") else np.array(value, float)
        except (InputError, RunError):
            raise
        except (Exception, SystemExit) as error:
            raise self.failure(name, user_traceback(error)) from error

    def _checked(self, name: Name, value: Value) -> Value:
        assert self.block
        arms, length = self.run.setting.arms, len(self.block.contexts)
        is_free = name.spelling.startswith("_") or name.when == "checkpoints"
        if not is_free and value.shape not in ((), (length,), (arms, length)):
            allowed = f"it must be (), ({length},) or ({arms}, {length})"
            raise self.failure(name, f"returned shape {value.shape}; {allowed}")
        return value

    def failure(self, name: Name, what: str) -> RunError:
        return RunError(f"observable {name.spelling}, run {self.label}: {what}")

    def _running(self, term: Term, vocabulary: Vocabulary, after: bool) -> Value:
        operand, fold = term.args[0], row_of(term).fold
        if fold == "after":
            return self.scope(vocabulary, after=True)(operand)
        is_largest = fold == "max"
        key = vocabulary, is_largest, operand
        if key not in self.values:
            terms = self.scope(vocabulary)(operand)
            self.values[key] = self.accumulate(key, terms, is_largest)
        running = self.values[key]
        return running[..., :-1] if term.op == "sum_before" and not after else running[..., 1:]

    def accumulate(self, key: Any, values: Value, is_largest: bool = False) -> Value:
        """The running sum or maximum since round 1: before the block, then after each round."""
        assert self.block
        rounds = len(self.block.contexts)
        terms = np.asarray(values, float)
        if terms.shape[-1:] != (rounds,):
            terms = np.broadcast_to(terms, (*terms.shape[:-1], rounds))
        rows = terms.reshape(-1, rounds)
        if key not in self.memory:
            self.memory[key] = 0, np.zeros((len(rows), 2)) - (math.inf if is_largest else 0)
        done, carry = self.memory[key]
        # An observable may give one number for all arms in one block, and one for each in another.
        if len(carry) == 1 < len(rows):
            carry = carry.repeat(len(rows), axis=0)
        elif len(rows) == 1 < len(carry):
            rows = terms = rows.repeat(len(carry), axis=0)
        if done != self.block.done or len(carry) != len(rows):
            raise RunError(
                f"a running sum missed the rounds before round {self.block.done + 1:,}; an "
                "observable must take it, or read the name that has it, on every block"
            )
        running = np.empty((len(rows), rounds + 1))
        if is_largest:
            np.maximum.accumulate(np.c_[carry[:, 0], rows], axis=1, out=running)
            carry[:, 0] = running[:, -1]
        else:
            for_any_layout(_add_up, "table, results, results")(rows, carry, running)
        self.memory[key] = self.block.last_round, carry
        return running.reshape(*terms.shape[:-1], -1)


def _add_up(terms: Array, carry: Array, sums: Array) -> None:
    """Keeps what each addition rounds off (Knuth's TwoSum), so that 10^8 terms lose no digit.

    `carry` holds each sum, and all that it has lost.
    """
    for row in range(len(terms)):
        total, lost = carry[row, 0], carry[row, 1]
        sums[row, 0] = total + lost
        for i in range(terms.shape[1]):
            term = terms[row, i]
            total, before = total + term, total
            if math.isfinite(total):
                added = total - before
                lost += (before - (total - added)) + (term - added)
            sums[row, i + 1] = total + lost
        carry[row, 0], carry[row, 1] = total, lost
