"""Follows claims through one run, block by block, in constant memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from boundcheck.check.measuring import Measurer
from boundcheck.check.selection import Selected, names_behind, recordings_for, with_premises
from boundcheck.check.self_check import ROUNDS_ALWAYS_CHECKED, NoiseSums, SelfCheck
from boundcheck.check.tracker import Curve, Point, Tracker
from boundcheck.claims.claim import Claim
from boundcheck.claims.completion import fixed_formulas
from boundcheck.claims.evaluation import Scope
from boundcheck.claims.expressions import Running, inputs_of, names_in, text
from boundcheck.claims.hypothesis import Hypothesis
from boundcheck.claims.judging import failed_hypothesis
from boundcheck.claims.names import Name, Vocabulary, with_dependencies
from boundcheck.errors import InputError, RunError
from boundcheck.scenarios.experiment import Experiment
from boundcheck.sim.parts import implements
from boundcheck.sim.run import RunTotals, geometric_stops

CHECKPOINT_FACTOR = 4
RUNS_WITH_CURVES = 5


@dataclass(frozen=True)
class Outcome:
    """One claim on one run."""

    parameters: dict[str, float] = field(default_factory=dict)
    """The values of the claim's names that are the same in every round."""
    uncovered: str | None = None
    unmet: tuple[str, ...] = ()
    """Every reason why the claim says nothing about this run."""
    tightest: Point | None = None
    first_violation: Point | None = None
    is_informative: bool = False
    is_lost_in_rounding: bool = False
    """It would be informative, but the allowance for rounding is as large as the bound."""
    constant: float | None = None
    curve: tuple[Point, ...] = ()
    """A point for each doubling of time: its tightest round, or its end taken as the horizon."""


@dataclass(frozen=True)
class RunRecord:
    totals: RunTotals
    outcomes: list[Outcome]
    plugin_draws: set[bytes]
    noise_draws: set[bytes]
    """Fingerprints of random numbers, which independent runs never have in common."""
    noise_sums: NoiseSums


def follow(
    experiment: Experiment, selected: Sequence[Selected], index: int, curves: bool = False
) -> RunRecord:
    """Play one run, and say how each claim fared. `curves` applies to the first few runs."""
    measurer = Measurer(experiment, index)
    run, horizon = measurer.run, experiment.horizon
    measured = [each for each in selected if each.is_measurable]
    claims = [claim for each in measured for claim in (each.claim, *(each.conditions or ()))]
    facts = _facts_to_check(measurer, claims)
    trackers = {claim: Tracker(claim) for claim in with_premises([*claims, *facts])}
    has_checkpoints = any(claim.when == "checkpoints" for claim in trackers)
    checkpoints = geometric_stops(horizon, CHECKPOINT_FACTOR) if has_checkpoints else []
    drawn = [each.claim for each in measured if not each.claim.is_step]
    plots = {claim: Curve(claim) for claim in drawn if curves and index < RUNS_WITH_CURVES}
    doublings = geometric_stops(horizon, 2) if plots else []
    wanted, on_every_block = _wanted(measurer, list(trackers)), _on_every_block(list(trackers))
    assumed_constant = _attributes_taken_as_fixed(list(trackers))
    of_each_round = [(c, h) for c in claims for h in c.hypotheses if _is_of_each_round(h, c)]
    failed: dict[Claim, str | None] = {}
    self_check = SelfCheck(run)

    for block in run.blocks(wanted, [*checkpoints, *doublings], ROUNDS_ALWAYS_CHECKED):
        end = block.last_round
        if len(block.trace.arm):
            self_check.look(block)
        if not wanted and end < horizon and end not in doublings:
            continue
        measurer.move_to(block)
        with np.errstate(all="ignore"):  # a tracker reports any NaN that matters
            for name, vocabulary in on_every_block:
                measurer.look_up(name, vocabulary)
        for attribute in assumed_constant:
            if np.any(
                measurer.look_up(attribute.spelling, attribute.home) != measurer.fixed(attribute)
            ):
                place = "a failure rate, a range or a mean's bound"
                raise InputError(
                    f"{attribute.spelling} changes in a run, so it cannot be in {place}"
                )
        for claim, hypothesis in of_each_round:
            scope = measurer.scope(claim.vocabulary)
            failed[claim] = failed.get(claim) or failed_hypothesis(hypothesis, scope)
        for claim, tracker in trackers.items():
            if claim.when == "every round":
                tracker.look(measurer.scope(claim.vocabulary), block.done + 1)
            elif end == horizon or (claim.when == "checkpoints" and end in checkpoints):
                tracker.look(measurer.last_round(claim.vocabulary), end)
        for claim, plot in plots.items():
            scopes = measurer.scope(claim.vocabulary), measurer.last_round(claim.vocabulary)
            plot.look(*scopes, block, end in doublings)

    if untrue := _first_broken([trackers[fact] for fact in facts], index, "states that"):
        raise RunError(f"the environment {experiment.environment.label} {untrue}")
    outcomes = [
        _outcome(each, trackers, measurer, plots.get(each.claim), failed.get(each.claim))
        for each in selected
    ]
    draws = run.plugin_seeds.used_states, self_check.fingerprints
    return RunRecord(run.totals(), outcomes, *draws, self_check.noise_sums)


def _is_of_each_round(hypothesis: Hypothesis, claim: Claim) -> bool:
    """Whether it is about single rounds, like `mean <= 1`. Any other is read at the horizon."""
    inputs = inputs_of(hypothesis.condition) - {"t", *claim.constants}
    if any(isinstance(key, Running) for key in inputs):
        return False
    names = with_dependencies(claim.vocabulary[key] for key in inputs)
    measured = [name for name in names if not name.is_fixed]
    return bool(measured) and all(
        name.kind == "observable" and name.timing == "in the round" and not callable(name.measure)
        for name in measured
    )


def _facts_to_check(measurer: Measurer, claims: Sequence[Claim]) -> list[Claim]:
    """What a plug-in environment has stated and the claims rely on, as sure claims."""
    if not measurer.experiment.environment.is_plugin or not claims:
        return []
    relied_on = dict.fromkeys([claims[0].vocabulary.core["largest_context"], *names_behind(claims)])
    return [
        Claim(
            id=name.spelling,
            title=text(condition),
            observed=condition.lhs,
            relation=condition.rel_op,
            bound=condition.rhs,
            failure=0,
            when="every round",
            vocabulary=name.home,
        )
        for name in relied_on
        for condition in name.conditions(name.checked_by)
    ]


def _wanted(measurer: Measurer, claims: list[Claim]) -> set[str]:
    """What the simulator is to record, in its own words."""
    needs = recordings_for(claims)
    attributes = [name for name in names_behind(claims) if name.kind == "attribute"]
    wanted = needs & {"rounds"} | {n.spelling for n in attributes if not measurer.is_stated(n)}
    for role, recording in (("agent", "agent"), ("attack", "attacker")):
        reports = implements(getattr(measurer.experiment, role).part, "interval")
        if f"{role}.interval" in needs or ("anything" in needs and reports):
            wanted.add(recording)
    return wanted


def _on_every_block(claims: list[Claim]) -> list[tuple[str, Vocabulary]]:
    """What must be measured even where no claim looks, since a running sum may miss no round."""
    running = [(key, c.vocabulary) for c in claims for key in c.inputs if isinstance(key, Running)]
    direct = [c.vocabulary[key] for c in claims for key in c.inputs if not isinstance(key, Running)]
    for name in direct:  # that which is measured only at checkpoints may read what is not
        if name.when == "checkpoints":
            direct += name.dependencies
    names = [name for name in direct if not name.is_fixed and name.when == "every round"]
    return list(dict.fromkeys([*running, *((name.spelling, name.home) for name in names)]))


def _attributes_taken_as_fixed(claims: list[Claim]) -> list[Name]:
    names = [c.vocabulary[name] for c in claims for name in names_in(*fixed_formulas(c))]
    return [name for name in names if name.kind == "attribute"]


def parameters_of(claim: Claim, measurer: Measurer) -> dict[str, float]:
    """The claim's parameters and facts, which are known before a run."""
    fixed = {"T", *names_in(*fixed_formulas(claim))}
    fixed |= {name for name in claim.names if claim.vocabulary[name].is_fixed}
    return {name: measurer.fixed(claim.vocabulary[name]) for name in sorted(fixed)}


def _outcome(
    selected: Selected,
    trackers: dict[Claim, Tracker],
    measurer: Measurer,
    plot: Curve | None,
    failed_in_a_round: str | None,
) -> Outcome:
    claim, run = selected.claim, measurer.run.index
    if not selected.is_measurable:
        return Outcome(unmet=(str(selected.mismatch),))
    last = measurer.last_round(claim.vocabulary)
    conditions = [trackers[condition] for condition in selected.conditions or ()]
    given = [trackers[other] for other in claim.given]
    uncovered = _first_broken(conditions, run, "not covered: it needs that")
    reasons = [
        selected.mismatch,
        uncovered,
        failed_in_a_round,
        *(failed_hypothesis(hypothesis, last) for hypothesis in claim.hypotheses),
        _first_broken(given, run, "it is conditional on this:"),
    ]
    unmet = tuple(dict.fromkeys(reason for reason in reasons if reason))
    tracker = trackers[claim]
    for each in (tracker, *conditions, *given):
        if each.first_nan and not unmet:
            where = f"run {run}, round {each.first_nan}"
            parts = "a side of it, its `where` or its `trivial`"
            raise RunError(f"claim {each.claim.id}, {where}: {parts} is not a number")
    # With a name that `bound` would give a default, it can tell when a bound becomes informative.
    settled = [name.spelling for name in claim.records if name.default is not None]
    values = {name: float(np.max(last.lookup(name))) for name in settled if name in claim.names}
    return Outcome(
        parameters=values | parameters_of(claim, measurer),
        uncovered=uncovered,
        unmet=unmet,
        tightest=tracker.tightest,
        first_violation=tracker.first_violation,
        is_informative=tracker.is_informative,
        is_lost_in_rounding=tracker.is_lost_in_rounding,
        constant=_fitted_constant(claim, last) if claim.kind == "rate" else None,
        curve=tuple(plot.points) if plot else (),
    )


def _first_broken(trackers: list[Tracker], run: int, preface: str) -> str | None:
    broken = [(t.first_violation, t.claim) for t in trackers if t.first_violation]
    if not broken:
        return None
    point, claim = min(broken, key=lambda pair: pair[0].round)
    return (
        f"{preface} {claim.title or claim.id}, which first fails in round {point.round:,} "
        f"of run {run} ({text(claim.observed)} is {point.observed:.3g} "
        f"against a bound of {point.bound:.3g})"
    )


def _fitted_constant(claim: Claim, scope: Scope) -> float:
    """The value that, given to every free constant, makes the rate just true on this run."""

    def is_true(constant: float) -> bool:
        trial = scope.changing(dict.fromkeys(claim.constants, constant))
        return bool(np.all(trial(claim.statement) | ~trial(claim.where)))

    low, high = 1e-30, 1e30
    at_low = is_true(low)
    if at_low == is_true(high):
        return 0.0 if at_low == (claim.relation == "<=") else np.inf
    for _ in range(50):
        middle = (low * high) ** 0.5
        low, high = (middle, high) if is_true(middle) == at_low else (low, middle)
    return high
