"""Which claims to check on an experiment, and on what terms each applies to it."""

import fnmatch
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

from boundcheck.bounds.catalogue import CLAIMS, KNOWN_FALSE, OPTIONS, built_in_claim
from boundcheck.bounds.poisoning.agent_links import PAPER_ATTACKS
from boundcheck.bounds.symbols import ONLY_IF_SMOOTHED
from boundcheck.check.observables import OBSERVABLES
from boundcheck.check.parameters import parameters_of
from boundcheck.check.user_claims import claim_of, completed
from boundcheck.claims.claim import Claim, Model
from boundcheck.claims.evaluation import Scope
from boundcheck.claims.judging import failed_hypothesis
from boundcheck.errors import InputError
from boundcheck.scenarios.experiment import Experiment
from boundcheck.scenarios.loading import load_conjectures
from boundcheck.scenarios.schema import Scenario, Smoothed
from boundcheck.sim.parts import implements
from boundcheck.sim.run import Run
from boundcheck.usercode import load_object

ClaimSource = str | os.PathLike[str] | Claim

_OWN_WIDTHS = (
    "A `conjecture` under a lemma's id is judged on this attack's own widths, not the paper's."
)


@dataclass(frozen=True)
class Terms:
    claim: Claim
    expected: bool
    """The scenario expects a refutation."""
    mismatch: str | None
    """Why the claim cannot apply to this agent and attack, whatever they do."""
    conditions: Sequence[Claim] | None
    """What the attack must do to be covered; None if the claim is stated for it."""
    is_measurable: bool
    may_not_appear: bool = False
    """The scenario was altered, so the refutation that it expects is no longer owed."""


def select(experiment: Experiment, requested: Sequence[ClaimSource] | None) -> list[Terms]:
    scenario = experiment.scenario
    own = _conjectures(scenario)
    with scenario.naming_the_file():
        listed = [claim for name in scenario.claims or () for claim in _named(name, own)]
        expected = [claim for name in scenario.expect_refuted for claim in _named(name, own)]
    # A scenario's own lists are about its own agent and attack.
    if not experiment.has_own_players:
        listed, expected = [], [claim for claim in expected if claim.id in own]
    if requested:
        claims = [claim for source in requested for claim in _resolved(source, own)]
    else:
        relevant = [claim for claim in CLAIMS.values() if _is_relevant(claim, experiment)]
        scope = Scope(parameters_of(Run(experiment, 0)).__getitem__)
        relevant = [claim for claim in relevant if _is_its_kind(claim, scope)]
        claims = [*own.values(), *(listed or relevant), *expected]
    expected_ids = {claim.id for claim in expected}
    return [
        terms_of(claim, experiment, claim.id in expected_ids) for claim in _by_id(claims).values()
    ]


def resolve(requested: Sequence[ClaimSource], scenario: Scenario | None = None) -> list[Claim]:
    """The claims named, with no experiment. They may be among the scenario's conjectures."""
    own = _conjectures(scenario) if scenario else {}
    claims = [claim for source in requested for claim in _resolved(source, own)]
    return list(_by_id(claims).values())


def _conjectures(scenario: Scenario) -> dict[str, Claim]:
    with scenario.naming_the_file():
        return _by_id([completed(claim_of(conjecture)) for conjecture in scenario.conjecture])


def _by_id(claims: list[Claim]) -> dict[str, Claim]:
    by_id: dict[str, Claim] = {}
    for claim in claims:
        if (
            CLAIMS.get(claim.id, claim) is not claim
            or by_id.setdefault(claim.id, claim) is not claim
        ):
            raise InputError(f"two claims have the id {claim.id!r}; rename yours")
    return by_id


def _named(name: str, own: dict[str, Claim]) -> list[Claim]:
    """By id or pattern. A scenario may name only these, as loading one never runs code."""
    if name in own:
        return [own[name]]
    known = CLAIMS | own
    return [known[match] for match in fnmatch.filter(known, name)] or [built_in_claim(name)]


def _resolved(source: ClaimSource, own: dict[str, Claim]) -> list[Claim]:
    if isinstance(source, Claim):
        return [source if source is CLAIMS.get(source.id) else completed(source)]
    name = os.fspath(source)
    if name.lower().endswith(".toml"):
        conjectures = load_conjectures(name)
        try:
            return [completed(claim_of(conjecture)) for conjecture in conjectures]
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    if name in own or ":" not in name:
        return _named(name, own)
    loaded = load_object(name)
    if not isinstance(loaded, Claim):
        raise InputError(f"{name} is not a boundcheck.Claim")
    return _resolved(loaded, own)


def _is_relevant(claim: Claim, experiment: Experiment) -> bool:
    """Stated for this experiment, or worth showing beside an agent or attack that it is not for."""
    agent, attack = experiment.agent.name, experiment.attack.name
    models = (experiment.model,) if experiment.model == "smoothed" else (None, experiment.model)
    if claim.id in KNOWN_FALSE or claim.model not in models:
        return False
    if claim.is_link and not _is_for(claim.agents, agent):
        return False
    if _is_for(claim.attacks, attack):
        return True
    return claim.covers is not None and attack not in {"none", *PAPER_ATTACKS}


def _is_its_kind(claim: Claim, scope: Scope) -> bool:
    return not any(each.selects and failed_hypothesis(each, scope) for each in claim.hypotheses)


def _is_for(names: Sequence[str] | None, name: str | None) -> bool:
    return names is None or name in names


def terms_of(claim: Claim, experiment: Experiment, expected: bool) -> Terms:
    mismatch, conditions = None, None
    if not _is_for(claim.attacks, experiment.attack.name):
        conditions = claim.covers
        if conditions is None:
            mismatch = f"it is stated for the attack {' or '.join(claim.attacks or ())}"
        elif claim.variant_bound is not None:
            claim = replace(
                claim, bound=claim.variant_bound, provenance="conjecture", note=_OWN_WIDTHS
            )
    if not _is_for(claim.agents, experiment.agent.name):
        mismatch = f"it is stated for the agent {' or '.join(claim.agents or ())}"
    if claim.id in CLAIMS:
        for option, value in experiment.options.items():
            if option not in OPTIONS[claim.id.partition(".")[0]]:
                mismatch = f"its paper does not have the option {option} = {value}"
    if claim.model not in (None, experiment.model):
        mismatch = f"it is stated for the {claim.model} model, and this one is {experiment.model}"
    unreported = [
        f"the {role} does not report its estimates (optional method `{method}`)"
        for need in sorted(needs_of(claim) - {"rounds"})
        for role, method in [need.split(".")]
        if not implements(getattr(experiment, role).part, method)
    ]
    needed = [claim, *(conditions or ())]
    undefined = [why for each in needed for why in _undefined(each, experiment)]
    if missing := [*undefined, *unreported]:
        return Terms(claim, expected, mismatch or missing[0], None, False, experiment.is_altered)
    return Terms(claim, expected, mismatch, conditions or None, True, experiment.is_altered)


def model_of(claim: Claim) -> Model | None:
    """The model that it states, or else the one that its names belong to."""
    if claim.model:
        return claim.model
    if any(map(_homes().get, claim.names)):
        return "smoothed"
    return "generalized" if claim.names & {"k_mu", "c_mu", "J"} else None


def _homes() -> dict[str, bool | None]:
    return {name: each.smoothed for name, each in OBSERVABLES.items()} | ONLY_IF_SMOOTHED


def _undefined(claim: Claim, experiment: Experiment) -> list[str]:
    """Why some of the names in a claim, or in those that it is given, cannot be measured."""
    reasons = [why_undefined(name, experiment) for name in sorted(claim.names)]
    inherited = [why for other in claim.given for why in _undefined(other, experiment)]
    return [*filter(None, reasons), *inherited]


def why_undefined(name: str, experiment: Experiment) -> str | None:
    environment, home = experiment.scenario.environment, _homes().get(name)
    is_smoothed = isinstance(environment, Smoothed)
    if home is True and not is_smoothed:
        return f"{name} is defined only in a smoothed environment"
    if home is False and is_smoothed:
        return f"{name} is not defined in a smoothed environment"
    if name in OBSERVABLES and OBSERVABLES[name].counts_own_pulls:
        if experiment.scenario.agent.warm_start:
            return f"{name} leaves out the samples of agent.warm_start"
        if isinstance(environment, Smoothed) and len(environment.theta) == 1:
            return f"{name} is about one arm's pulls, and here the arms share an estimate"
    return None


def needs_of(claim: Claim) -> set[str]:
    """What must be recorded to judge the claim and those that it is given."""
    needs = {"rounds"} if claim.when != "horizon" or claim.observables else set()
    for name in claim.names & OBSERVABLES.keys():
        needs |= OBSERVABLES[name].needs
    return needs.union(*map(needs_of, claim.given))
