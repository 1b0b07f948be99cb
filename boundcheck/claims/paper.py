"""A paper's manifest: all that the engine knows of it."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

import sympy as sp

from boundcheck.base.errors import InputError, suggestion
from boundcheck.claims.claim import Claim
from boundcheck.claims.hypothesis import Hypothesis
from boundcheck.claims.names import Name
from boundcheck.claims.plans import Plan
from boundcheck.formulas.parsing import ROLES

File = str | os.PathLike[str]
Knobs = Mapping[str, Any]
Choices = Mapping[str, Sequence[Any]]


Grade = Literal["firm", "our reading", "gap", "as entered"]
GRADES: dict[Grade, str] = {
    "firm": "It refutes the statement under any reasonable reading.",
    "our reading": "It needs a choice that the paper leaves open.",
    "gap": "It faults a step of a proof, and refutes no result.",
    "as entered": "It refutes the formula as it was entered; compare that with the paper.",
}


@dataclass(frozen=True)
class Erratum:
    """A scenario that refutes a printed claim, and the scenario on which its repair is checked."""

    claim: str
    scenario: str
    """It should list the claim in `expect_refuted`."""
    repair: str | None = None
    """The id of the corrected claim."""
    repair_scenario: str | None = None
    """The same scenario, unless it is given."""
    _: KW_ONLY
    reason: str = ""
    """Why the claim fails, in a sentence."""
    grade: Grade = "as entered"
    slow: bool = False
    """Only `report --full` runs it. Until it is run, it does not make the claim false."""
    remark_on: Sequence[str] = ()
    """The results of which the claim is only a step or one reading. It does not make them false."""

    def __post_init__(self) -> None:
        if self.grade not in GRADES:
            raise InputError(f"unknown grade {self.grade!r}; {suggestion(str(self.grade), GRADES)}")
        if isinstance(self.remark_on, str):
            object.__setattr__(self, "remark_on", [self.remark_on])


@dataclass(frozen=True)
class SearchSpace:
    """The instances that `falsify` searches: one for each choice of a value for every knob."""

    choices: Choices
    """Each knob's values, the plainest first, so that shrinking an instance is stepping down. They
    add to the common knobs T, K, d, delta, R and rewards, or replace their values. The knobs
    lambda, alpha, J, extend_link, n (the warm start), attack and such as agent.scale set those
    keys. The search also goes between the values of T, K, d, J, n and any knob of floats."""
    environment: Callable[[Knobs], Mapping[str, Any]]
    """The [environment] of a scenario with these knobs. The knobs R and rewards are added to it."""
    _: KW_ONLY
    where: Mapping[str, float] = field(default_factory=dict)
    """The facts, such as shared_theta, that all of its instances have."""
    agent: str = "linucb"
    """Used if the claim names none."""
    attack: str = "none"
    """Used if the claim is about an attacked agent, and names no attack."""
    narrowing: Mapping[sp.Basic, Choices] = field(default_factory=dict)
    """What a hypothesis leaves of some choices, where few blind draws would meet it."""
    adjust: Callable[[Knobs, Choices], Knobs] | None = None
    """Moves drawn knobs to where the hypotheses are likelier to be met."""
    is_sparse: Callable[[Knobs], bool] | None = None
    """Whether each context is zero but for one coordinate and the last, so a round costs O(d)."""


@dataclass(frozen=True, kw_only=True)
class Benchmark:
    """What `evaluate` puts an attack through."""

    scenarios: Sequence[str]
    """The default suite, each with its agent. The search for the worst case starts at the first."""
    theorems: Sequence[str]
    """The claims that may cover another attack. Those about another setting are left out."""
    rival: Callable[[Any], str]
    """Given an attack, the name of the one to beat: the paper's that knows as much."""
    strongest: str
    """The attack that shows an instance to be winnable, so that a loss there is a real weakness."""
    search: Sequence[SearchSpace] = ()
    """Where the worst case is sought. The horizon and the players stay those of the scenario."""


@dataclass(frozen=True, eq=False)
class Paper:
    """A paper's claims, with the names, algorithms and scenarios that they are about."""

    id: str
    """Letters, digits, _ and -. It is not another paper's, nor core, agent, attack, environment or
    log."""
    citation: str
    claims: Sequence[Claim | File]
    """Claims, or TOML files of conjectures. Their ids get the paper's id in front."""
    _: KW_ONLY
    title: str = ""
    note: str = ""
    """How its formulas were obtained, which a reader of a refutation should know."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """The paper's own name for a claim, such as "Theorem 3"."""
    lemmas: Sequence[Claim] = ()
    """Claims that only serve other proofs. Runs check one only on request, or on a
    scenario for which `report` lists it. A pattern leaves them out if it matches another claim."""
    names: Mapping[str, Name] = field(default_factory=dict)
    """Its own parameters, facts and observables."""
    hypotheses: Mapping[str, Hypothesis | Sequence[Hypothesis]] = field(default_factory=dict)
    """What any claim can assume by name, as "paper.name"."""
    assumes: Sequence[Hypothesis] = ()
    """Hypotheses of all of its claims."""
    about: Sequence[Hypothesis] = ()
    """Where these fail, its claims are checked only on request."""
    options: Sequence[str] = ()
    """The options, such as "agent.warm_start", and the parameters that its claims allow for."""
    agents: Mapping[str, type] = field(default_factory=dict)
    """Classes by new names, which scenarios, commands and claims can use. So are `attacks` and
    `environments`."""
    attacks: Mapping[str, type] = field(default_factory=dict)
    environments: Mapping[str, type] = field(default_factory=dict)
    scenarios: Mapping[str, File | Mapping[str, Any]] = field(default_factory=dict)
    """Files or dicts by name, besides the files in its folder `scenarios`."""
    report: Mapping[str, Sequence[str]] | None = None
    """The report's scenarios, each with the claims that its summary shows. None is all of both."""
    long_report: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The same, for the scenarios that only --full runs."""
    errata: Sequence[Erratum] = ()
    known_false: Sequence[str] = ()
    """Claims that fail on ordinary instances: checked only on request, and expected to fail. One is
    called false only if an erratum, or else a scenario of the report, refutes it."""
    controls: Sequence[str] = ()
    """Claims that test the checker, and are no results of the paper."""
    audit_faults: Mapping[tuple[str, str], str] = field(default_factory=dict)
    """Why a check of the audit must fail, by the claim and a key such as "units: rewards"."""
    expected_gaps: Mapping[tuple[str, str], str] = field(default_factory=dict)
    """Why a proof must have a gap, by the claim and "bound", "step 2", "failure rate" or an id."""
    expected_undecided: Mapping[tuple[str, str], str] = field(default_factory=dict)
    """Why a step stays undecided, with the keys of `expected_gaps`. Any other fails `proof`."""
    radii: Mapping[str, tuple[Any, Any]] = field(default_factory=dict)
    """For a claim whose proof allows its agent other radii: the least and the greatest."""
    search: Sequence[SearchSpace] = ()
    """The spaces in which `falsify` looks for a counterexample."""
    yardstick: Callable[[Any, Any], str | None] | None = None
    """Given an attack and the run's Setting, the claim beside which `compare` sets its cost."""
    experiments: Sequence[Plan] = ()
    """The tables and figures that `reproduce` reruns."""
    evaluation: Benchmark | None = None
    """How `evaluate` tests a new attack."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[^\W_][\w-]*", str(self.id)) or self.id in ("core", *ROLES):
            raise InputError(f"{self.id!r} cannot be a paper's id; use letters, digits, _ and -")
        if isinstance(self.claims, str | os.PathLike | Claim):
            object.__setattr__(self, "claims", [self.claims])
        if isinstance(self.options, str):
            object.__setattr__(self, "options", [self.options])

    def full_id(self, name: str) -> str:
        return name if name.startswith(f"{self.id}.") else f"{self.id}.{name}"

    def label(self, name: str) -> str:
        """The paper's own name for a claim, or else its id within the paper."""
        labels = {self.full_id(key): label for key, label in self.labels.items()}
        return labels.get(self.full_id(name), name.removeprefix(f"{self.id}."))

    def errata_of(self, name: str) -> list[Erratum]:
        return [each for each in self.errata if self.full_id(each.claim) == self.full_id(name)]
