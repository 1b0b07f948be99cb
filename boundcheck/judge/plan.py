"""What following some claims takes, worked out once for all the runs of a check."""

import functools
import math
from collections.abc import Sequence

from boundcheck.claims.loaded import LoadedClaim
from boundcheck.claims.names import Name, Vocabulary
from boundcheck.formulas.kinds import kind_of
from boundcheck.formulas.operations import MATRIX, VECTOR
from boundcheck.formulas.printing import text
from boundcheck.formulas.structure import Input, names_in
from boundcheck.formulas.terms import ZERO, Term, subterms
from boundcheck.judge.selection import names_behind, recordings_for, with_premises
from boundcheck.measure.facts import Facts
from boundcheck.sim.parts import implements

_NUMBERS_IN_AN_ARRAY = 1_000_000


class Plan:
    def __init__(self, claims: Sequence[LoadedClaim], checks_facts: bool) -> None:
        self.facts = facts_to_check(claims) if checks_facts else []
        self.tracked = with_premises([*claims, *self.facts])
        self.has_checkpoints = any(claim.when == "checkpoints" for claim in self.tracked)
        self.on_every_block = _needed_on_every_block(self.tracked)
        """What must be measured even where no claim looks: a running sum may miss no round."""
        self.assumed_constant = _attributes_taken_as_fixed(self.tracked)
        self.of_each_round = list(
            dict.fromkeys((h, c.vocabulary) for c in claims for h in c.hypotheses_of_each_round)
        )
        """The hypotheses about single rounds."""
        self._needs = recordings_for(self.tracked)
        self._attributes = [name for name in names_behind(self.tracked) if name.kind == "attribute"]
        formulas = [each for claim in self.tracked for each in claim.formulas]
        names = names_behind(self.tracked)
        formulas += [name.term if name.formula is None else name.formula for name in names]
        self._kinds = set(map(kind_of, subterms(*formulas)))

    def longest(self, facts: Facts) -> int:
        """The most rounds in a block, so that one with a matrix for each arm still fits."""
        arms, dim = facts.run.theta.shape
        entries = dim**2 if MATRIX in self._kinds else dim if VECTOR in self._kinds else 0
        return max(1, _NUMBERS_IN_AN_ARRAY // max(1, arms * entries))

    def wanted(self, facts: Facts) -> set[str]:
        """What the simulator is to record, in its own words."""
        wanted = self._needs & {"rounds"}
        wanted |= {name.spelling for name in self._attributes if not facts.is_stated(name)}
        for role, recording in (("agent", "agent"), ("attack", "attacker")):
            reports = implements(getattr(facts.experiment, role).part, "interval")
            if f"{role}.interval" in self._needs or ("anything" in self._needs and reports):
                wanted.add(recording)
        return wanted


@functools.lru_cache(maxsize=8)
def plan_for(claims: tuple[LoadedClaim, ...], checks_facts: bool = False) -> Plan:
    return Plan(claims, checks_facts)


def geometric_stops(horizon: int, factor: float) -> list[int]:
    """The horizon, the horizon over `factor`, and so on down to 2 or less; ascending."""
    steps = max(1, int(math.log(horizon, factor)) + 1)
    return sorted({math.ceil(horizon / factor**step) for step in range(steps)})


def facts_to_check(claims: Sequence[LoadedClaim]) -> list[LoadedClaim]:
    """What the environment has stated and the claims rely on, as sure claims."""
    if not claims:
        return []
    relied_on = dict.fromkeys([claims[0].vocabulary.core["largest_context"], *names_behind(claims)])
    return [
        LoadedClaim(
            id=name.spelling,
            title=text(condition),
            observed=condition.left,
            relation=condition.op,  # type: ignore[arg-type]
            bound=condition.right,
            failure=ZERO,
            when="every round",
            vocabulary=name.home,
        )
        for name in relied_on
        for condition in name.conditions(name.checked_by)
    ]


def _needed_on_every_block(claims: list[LoadedClaim]) -> list[tuple[Input, Vocabulary]]:
    inputs = [(key, claim.vocabulary) for claim in claims for key in claim.inputs]
    running = [(key, vocabulary) for key, vocabulary in inputs if isinstance(key, Term)]
    direct = [vocabulary[key] for key, vocabulary in inputs if isinstance(key, str)]
    for name in direct:  # that which is measured only at checkpoints may read what is not
        if name.when == "checkpoints":
            direct += name.dependencies
    names = [name for name in direct if not name.is_fixed and name.when == "every round"]
    return list(dict.fromkeys([*running, *((name.spelling, name.home) for name in names)]))


def _attributes_taken_as_fixed(claims: list[LoadedClaim]) -> list[Name]:
    names = [c.vocabulary[name] for c in claims for name in names_in(*c.fixed_formulas)]
    return [name for name in names if name.kind == "attribute"]


def parameters_of(claim: LoadedClaim, facts: Facts) -> dict[str, float]:
    """The claim's parameters and facts, which are known before a run."""
    return {spelling: facts.value(name) for spelling, name in _fixed_names(claim)}


@functools.lru_cache(maxsize=1024)
def _fixed_names(claim: LoadedClaim) -> list[tuple[str, Name]]:
    fixed = {"T", *names_in(*claim.fixed_formulas)}
    fixed |= {name for name in claim.names if claim.vocabulary[name].is_fixed}
    return [(spelling, claim.vocabulary[spelling]) for spelling in sorted(fixed)]
