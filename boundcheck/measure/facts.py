"""What is known of one run before its first round: its instance, parameters and facts."""

import contextlib
import functools
import math
from collections.abc import Collection
from typing import Any

import numpy as np

from boundcheck.base.errors import InputError, RunError
from boundcheck.base.generators import keeping_the_global_state
from boundcheck.base.usercode import user_traceback
from boundcheck.claims.core import usual_size
from boundcheck.claims.judging import failed_hypothesis
from boundcheck.claims.names import Name, Vocabulary
from boundcheck.formulas.evaluation import Scope, Value
from boundcheck.formulas.printing import text
from boundcheck.formulas.structure import normal
from boundcheck.formulas.terms import Term
from boundcheck.formulas.units import magnitude
from boundcheck.measure.rounds import Rounds
from boundcheck.measure.stated import stated_by
from boundcheck.scenarios.experiment import Experiment
from boundcheck.sim.run import Run


class Undefined(InputError):
    """A name has no value in this experiment."""


class Facts:
    def __init__(self, experiment: Experiment, index: int = 0, run: Run | None = None) -> None:
        """It draws the run's instance, and plays no round."""
        self.experiment, self.run = experiment, run or Run(experiment, index)
        self.label = str(index)
        """What messages call the run."""
        self.log_columns: Collection[str] = ()
        """What formulas can read as `log.NAME`."""
        self.stated = stated_by(experiment, self.run)
        self._values: dict[Name, Value] = {}
        self._sizes: dict[tuple[Term, Vocabulary], float] = {}
        self._defined: set[Name] = set()
        self._scopes: dict[Vocabulary, Scope] = {}

    @functools.cached_property
    def as_declared(self) -> "Facts":
        """Of the scenario's own agent, where a plug-in plays in its place."""
        return (
            Facts(self.experiment.as_declared, self.run.index) if self.experiment.declared else self
        )

    def scope(self, vocabulary: Vocabulary) -> Scope:
        """The parameters and the facts, whose terms are computed once for the run."""
        if vocabulary not in self._scopes:
            self._scopes[vocabulary] = Scope(lambda name: self.value(vocabulary[name]))
        return self._scopes[vocabulary]

    def value(self, name: Name) -> Value:
        """The value of a parameter or a fact. An attribute has the one that it was given."""
        if name not in self._values:
            if not (name.is_fixed or name.kind == "attribute"):
                raise InputError(
                    f"{name.spelling} is measured on rounds, so no parameter can use it"
                )
            self.require(name)
            if name.formula is not None:
                value = self.scope(name.home)(name.formula)
            elif name.measure is not None:
                value = self.call(name, Rounds(self, name))
            else:
                value = self._stated(name)
            if type(value) is not float and np.ndim(value) and not name.spelling.startswith("_"):
                raise InputError(f"{name.spelling} is a {name.kind}, so it must be one number")
            self._values[name] = value if name.spelling.startswith("_") else float(value)
            if name.home is not name.home.core:
                self._require_its_range(name)
        return self._values[name]

    def _require_its_range(self, name: Name) -> None:
        """Proofs use what a paper says of its parameter, so a run may not contradict that."""
        for condition in name.testable_range or ():
            with contextlib.suppress(Undefined):  # it is about a fact that nothing states
                if self.scope(name.home)(~normal(condition)):
                    del self._values[name]
                    raise self.failure(name, f"its value breaks its own {text(condition)}")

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
                if failed_hypothesis(hypothesis, self.scope(name.home)):
                    raise Undefined(f"{name.spelling} is defined only {hypothesis.name}")
            self._defined.add(name)

    def usual_size_of(self, term: Term, vocabulary: Vocabulary) -> float:
        def of_a_name(spelling: str) -> float:
            name = vocabulary[spelling]
            if name.is_fixed:
                return abs(float(self.value(name)))
            if name.formula is not None:
                return self.usual_size_of(name.formula, name.home)
            return float(self.scope(vocabulary.core)(usual_size(name.unit)))

        if (term, vocabulary) not in self._sizes:
            size = float(Scope(of_a_name)(magnitude(term)))
            self._sizes[term, vocabulary] = size if math.isfinite(size) else 0.0
        return self._sizes[term, vocabulary]

    def call(self, name: Name, rounds: Rounds) -> Any:
        """The value that a name's own function gives."""
        try:
            value = name.measure(rounds)  # type: ignore[misc,operator]
            return value if name.spelling.startswith("_") else np.array(value, float)
        except (InputError, RunError):
            raise
        except (Exception, SystemExit) as error:
            raise self.failure(name, user_traceback(error)) from error

    def failure(self, name: Name, what: str) -> RunError:
        return RunError(f"observable {name.spelling}, run {self.label}: {what}")

    def release(self) -> None:
        """Each scope refers back here, so the run would wait for the garbage collector."""
        self._scopes.clear()
