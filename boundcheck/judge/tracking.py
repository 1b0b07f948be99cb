"""Follows claims through one run, block by block, in constant memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from boundcheck.base.allocator import keep_freed_memory
from boundcheck.base.errors import InputError, RunError
from boundcheck.claims.hypothesis import Hypothesis
from boundcheck.claims.judging import Failure, failed_hypothesis
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.claims.names import Vocabulary
from boundcheck.formulas.evaluation import Scope
from boundcheck.formulas.printing import text
from boundcheck.formulas.structure import INVERTING
from boundcheck.formulas.terms import subterms
from boundcheck.judge.plan import facts_to_check, geometric_stops, parameters_of, plan_for
from boundcheck.judge.pulls import PullFindings, PullTest
from boundcheck.judge.selection import Selected
from boundcheck.judge.tracker import Curve, Point, Tracker
from boundcheck.measure.facts import Facts
from boundcheck.measure.measuring import Measurer
from boundcheck.measure.self_check import ROUNDS_ALWAYS_CHECKED, NoiseSums, SelfCheck
from boundcheck.scenarios.experiment import Experiment
from boundcheck.sim.replay import Replay
from boundcheck.sim.run import Block, RunTotals

CHECKPOINT_FACTOR = 4
RUNS_WITH_CURVES = 5


@dataclass(frozen=True)
class Outcome:
    """One claim on one run."""

    parameters: dict[str, float] = field(default_factory=dict)
    """The values of the claim's names that are the same in every round."""
    uncovered: Failure | None = None
    departure: str | None = None
    """How the run differs from what was declared. One such run spoils them all."""
    is_in_doubt: bool = False
    """Rounding could explain its violation, which therefore refutes nothing."""
    unmet: tuple[Failure, ...] = ()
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
    pulls: PullFindings | None = None
    label: str | None = None
    """A logged run's own name."""


def follow(
    experiment: Experiment, selected: Sequence[Selected], index: int, curves: bool = False
) -> RunRecord:
    """Play one run, and say how each claim fared. `curves` applies to the first few runs."""
    declared = [each for each in selected if each.is_of_the_declared_agent]
    others = [each for each in selected if not each.is_of_the_declared_agent]
    own = Follower(
        Measurer(Facts(experiment, index)), others, curves, experiment.environment.is_plugin
    )
    run, followers, wanted, shadow = own.measurer.run, [own], set(own.wanted), None
    if declared or experiment.radius:
        shadow = Shadow(experiment.as_declared, declared, index, curves)
        run.on_warm_start = shadow.replay.add
        followers.append(shadow.follower)
        wanted |= shadow.wanted_of_the_run
    self_check = SelfCheck(run)

    stops = [stop for follower in followers for stop in follower.stops]
    observers = [self_check.look, own.look, *([shadow.look] if shadow else [])]
    longest = min(follower.longest_block for follower in followers)
    watch(run.blocks(wanted, stops, ROUNDS_ALWAYS_CHECKED, longest), observers)
    self_check.finish()

    for follower in followers:
        if untrue := follower.broken_fact("states that"):
            raise RunError(f"the environment {experiment.environment.label} {untrue}")
    outcomes = {each.claim: own.outcome(each) for each in own.selected}
    if shadow:
        outcomes |= {each.claim: shadow.outcome(each) for each in declared}
    for follower in followers:
        follower.measurer.release()
    return RunRecord(
        run.totals(),
        [outcomes[each.claim] for each in selected],
        run.plugin_seeds.used_states,
        self_check.fingerprints,
        self_check.noise_sums,
        pulls=shadow.pulls.found if shadow else None,
    )


def watch(blocks: Iterable[Block], observers: Sequence[Callable[[Block], object]]) -> None:
    """The one loop over a run's blocks. Each observer sees each block, in turn."""
    keep_freed_memory()
    for block in blocks:
        for observer in observers:
            observer(block)


class Follower:
    """Follows some claims through the blocks of one run."""

    def __init__(
        self, measurer: Measurer, selected: Sequence[Selected], curves: bool, checks_facts: bool
    ) -> None:
        self.measurer, self.selected, horizon = measurer, selected, measurer.experiment.horizon
        measured = [each for each in selected if each.is_measurable]
        claims = [claim for each in measured for claim in (each.claim, *(each.conditions or ()))]
        self._plan = plan = plan_for(tuple(claims), checks_facts)
        self._trackers = {claim: Tracker(claim) for claim in plan.tracked}
        checkpoints = geometric_stops(horizon, CHECKPOINT_FACTOR)
        self._checkpoints = checkpoints if plan.has_checkpoints else []
        has_curves = curves and measurer.run.index < RUNS_WITH_CURVES
        drawn = [each.claim for each in measured if has_curves and not each.claim.is_step]
        self._plots = {claim: Curve(claim) for claim in drawn}
        self._doublings = geometric_stops(horizon, 2) if self._plots else []
        self.stops = [*self._checkpoints, *self._doublings]
        """The rounds at which a block must end."""
        self.wanted, self.longest_block = plan.wanted(measurer.facts), plan.longest(measurer.facts)
        self._failures: dict[tuple[Hypothesis, Vocabulary, str], Failure | None] = {}
        """Why each hypothesis failed, in some "round" or at the "horizon". Claims share most."""

    @np.errstate(all="ignore")
    def measure(self, block: Block) -> None:
        """Move to the block, and keep up whatever runs from one block to the next."""
        self.measurer.move_to(block)
        for name, vocabulary in self._plan.on_every_block if self.wanted else ():
            self.measurer.look_up(name, vocabulary)

    @np.errstate(all="ignore")  # a tracker reports any NaN that matters
    def look(self, block: Block) -> None:
        measurer, end, horizon = self.measurer, block.last_round, self.measurer.experiment.horizon
        self.measure(block)
        if not self.wanted and end < horizon and end not in self._doublings:
            return
        for attribute in self._plan.assumed_constant:
            if np.any(
                measurer.look_up(attribute.spelling, attribute.home)
                != measurer.facts.value(attribute)
            ):
                place = "a failure rate, a range or a mean's bound"
                raise InputError(
                    f"{attribute.spelling} changes in a run, so it cannot be in {place}"
                )
        for hypothesis, vocabulary in self._plan.of_each_round:
            if not self._failures.get(key := (hypothesis, vocabulary, "round")):
                self._failures[key] = failed_hypothesis(hypothesis, measurer.scope(vocabulary))
        for claim, tracker in self._trackers.items():
            if claim.when == "every round":
                tracker.look(measurer.scope(claim.vocabulary), block.done + 1)
            elif end == horizon or (claim.when == "checkpoints" and end in self._checkpoints):
                tracker.look(measurer.last_round(claim.vocabulary), end)
        for claim, plot in self._plots.items():
            scopes = measurer.scope(claim.vocabulary), measurer.last_round(claim.vocabulary)
            plot.look(*scopes, block, end in self._doublings)

    def broken_fact(self, preface: str, claim: LoadedClaim | None = None) -> Failure | None:
        """The first stated fact that the rounds broke, of those that this or any claim rests on."""
        facts = self._plan.facts
        relied_on = {fact.id for fact in (facts_to_check([claim]) if claim else facts)}
        trackers = [self._trackers[fact] for fact in facts if fact.id in relied_on]
        return _first_broken(trackers, self.measurer.facts.label, preface)

    def _failed_hypotheses(self, claim: LoadedClaim, last: Scope) -> Iterator[Failure | None]:
        for hypothesis in claim.hypotheses_of_each_round:
            if failure := self._failures.get((hypothesis, claim.vocabulary, "round")):
                yield failure
                break
        for hypothesis in claim.hypotheses:
            key = hypothesis, claim.vocabulary, "horizon"
            if key not in self._failures:
                self._failures[key] = failed_hypothesis(hypothesis, last)
            yield self._failures[key]

    def outcome(self, selected: Selected, departure: str | None = None) -> Outcome:
        claim, run, trackers = selected.claim, self.measurer.facts.label, self._trackers
        if not selected.is_measurable:
            return Outcome(unmet=(Failure(str(selected.mismatch)),))
        last, plot = self.measurer.last_round(claim.vocabulary), self._plots.get(claim)
        conditions = [trackers[condition] for condition in selected.conditions or ()]
        given = [trackers[other] for other in claim.given]
        uncovered = _first_broken(conditions, run, "not covered: it needs that")
        reasons = [
            Failure(selected.mismatch) if selected.mismatch else None,
            uncovered,
            *self._failed_hypotheses(claim, last),
            _first_broken(given, run, "it is conditional on this:"),
        ]
        unmet = tuple(dict.fromkeys(filter(None, reasons)))
        tracker = trackers[claim]
        for each in (tracker, *conditions, *given):
            if each.first_nan and not (unmet or departure):
                where = f"run {run}, round {each.first_nan}"
                parts = "a side of it, its `where` or its `trivial`"
                raise RunError(
                    f"claim {each.claim.id}, {where}: {parts} is not a number{_causes(each.claim)}"
                )
        # With a name that `bound` would give a default, it can tell when a bound turns informative.
        settled = [name.spelling for name in claim.records if name.default is not None]
        values = {name: float(np.max(last.lookup(name))) for name in settled if name in claim.names}
        return Outcome(
            parameters=values | parameters_of(claim, self.measurer.facts),
            uncovered=uncovered,
            departure=departure,
            unmet=unmet,
            tightest=tracker.tightest,
            first_violation=tracker.first_violation or tracker.first_doubt,
            is_in_doubt=bool(tracker.first_doubt and not tracker.first_violation),
            is_informative=tracker.is_informative,
            is_lost_in_rounding=tracker.is_lost_in_rounding,
            constant=_fitted_constant(claim, last) if claim.kind == "rate" else None,
            curve=tuple(plot.points) if plot else (),
        )


class Shadow:
    """Replays the scenario's agent beside a plug-in, and follows the claims about the former."""

    def __init__(
        self, declared: Experiment, selected: Sequence[Selected], index: int, curves: bool
    ) -> None:
        self.replay = Replay(declared, index)
        measurer = Measurer(Facts(declared, index, self.replay))
        self.follower = Follower(measurer, selected, curves, declared.environment.is_plugin)
        self.pulls = PullTest(measurer, selected)
        wanted = self.follower.wanted | self.pulls.wanted
        of_the_agent = {name for name in wanted if name.partition(".")[0] == "agent"}
        self.wanted_of_the_run = {"rounds"} | wanted - of_the_agent
        self._is_watched = getattr(self.replay.environment, "reads_estimates", False)
        if self._is_watched:
            self.wanted_of_the_run.add("agent")
            of_the_agent.add("agent")
        self.replay.start(of_the_agent, with_attack=False, has_own_contexts=True)

    def look(self, block: Block) -> None:
        replayed, due = self.replay.add(block.events)
        beliefs, placement = replayed.trace.agent, replayed.trace.placement
        if self._is_watched:
            self.pulls.compare_estimates(block, placement)
        trace = block.trace._replace(agent=beliefs, placement=placement)
        block = replace(block, trace=trace, attributes=block.attributes | replayed.attributes)
        self.follower.look(block)
        self.pulls.look(block, due)

    def outcome(self, selected: Selected) -> Outcome:
        outcome = self.follower.outcome(selected, self.pulls.departure_for(selected))
        return doubted(outcome, self.pulls.first_excused_for(selected))


def doubted(outcome: Outcome, first_excused: int | None) -> Outcome:
    """A pull that passes only within rounding may itself be the cause of a later violation."""
    point = outcome.first_violation or outcome.tightest
    is_in_doubt = bool(point and first_excused and first_excused <= point.round)
    return replace(outcome, is_in_doubt=is_in_doubt or outcome.is_in_doubt)


def _causes(claim: LoadedClaim) -> str:
    is_inverted = any(each.op in INVERTING for each in subterms(*claim.formulas))
    return "; a matrix may be singular" if is_inverted else ""


def _first_broken(trackers: list[Tracker], run: str, preface: str) -> Failure | None:
    broken = [(t.first_violation, t.claim) for t in trackers if t.first_violation]
    if not broken:
        return None
    point, claim = min(broken, key=lambda pair: pair[0].round)
    return Failure(
        f"{preface} {claim.title or claim.id}",
        f", which first fails in round {point.round:,} "
        f"of run {run} ({text(claim.observed)} is {point.observed:.3g} "
        f"against a bound of {point.bound:.3g})",
    )


def _fitted_constant(claim: LoadedClaim, scope: Scope) -> float:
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
