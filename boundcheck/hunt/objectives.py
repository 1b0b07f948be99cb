"""Hunts that climb on something other than a claim: a user's formula, or an attack's failure."""

import contextlib
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from boundcheck.base.errors import RunError, within
from boundcheck.catalogue.catalogue import ClaimSource, ScenarioSource
from boundcheck.claims.claim import Claim
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.claims.paper import Knobs, SearchSpace
from boundcheck.formulas.parsing import Parser
from boundcheck.formulas.terms import ZERO, name
from boundcheck.hunt import space
from boundcheck.hunt.hunt import Hunt, Rejected, fits
from boundcheck.hunt.trials import Character, Trial
from boundcheck.judge.selection import Selected
from boundcheck.judge.success import success_rate
from boundcheck.judge.tracking import RunRecord
from boundcheck.measure.self_check import SimulatorFault
from boundcheck.scenarios.experiment import Experiment
from boundcheck.sim.parts import Attack
from boundcheck.sim.recipe import Component
from boundcheck.sim.run import Run

_ANY_SETTING = Claim(id="objective", observed=name("regret"), bound=0, failure=0)
_RUNS_IF_ALL_ARE_LOST, _RUNS_IF_SOME_ARE_LOST = 8, 32
# Each breaks the ties of the one before, for up to a hundred runs.
_WEIGHT_OF_ANY_LOSS, _WEIGHT_OF_MISSED_PULLS = 1e-2, 1e-4


class Valued(Trial):
    """Its score is the formula's mean over its runs. There is nothing to violate."""

    def _assess(self) -> None:
        outcomes = [record.outcomes[0] for record in self.records]
        values = [each.tightest.observed for each in outcomes if each.tightest and not each.unmet]
        is_known = len(values) == len(outcomes) and not math.isnan(sum(values))
        self.score = sum(values) / len(values) if is_known else -math.inf

    @property
    def character(self) -> Character:
        return "telling"

    @property
    def looks_false(self) -> bool:
        return False

    @property
    def deserves_more_runs(self) -> bool:
        return False


class FormulaHunt(Hunt):
    """A claim, if there is one, supplies only the hypotheses, the players and the search space."""

    def __init__(
        self,
        formula: str,
        claim: ClaimSource | None,
        scenario: ScenarioSource | None,
        assume: Sequence[str],
        **changes: Any,
    ) -> None:
        self._formula = formula
        super().__init__(_ANY_SETTING if claim is None else claim, scenario, assume, **changes)

    def _to_follow(self, claim: LoadedClaim) -> LoadedClaim:
        with within("--maximize"), self._catalogue.pointing_to_papers():
            formula = Parser(claim.vocabulary.public).expression(self._formula)
        setting = ("id", "paper", "vocabulary", "hypotheses", "agents", "attacks", "covers")
        kept = {key: getattr(claim, key) for key in setting}
        return LoadedClaim(observed=formula, bound=ZERO, failure=ZERO, **kept)

    def trial(self, knobs: Knobs, seed: int, prior: float) -> Trial:
        return Valued(self.claim, knobs, seed, self.work(knobs))

    @contextlib.contextmanager
    def blaming(self, knobs: Knobs) -> Iterator[None]:
        """A run that fails has no value, so its instance is passed over and counted."""
        try:
            with super().blaming(knobs):
                yield
        except RunError as error:
            if isinstance(error.__cause__, SimulatorFault):
                raise
            cause = error.__cause__ and error.__cause__.__cause__
            what = f"a run raised {type(cause).__name__}" if cause else "a run gave no valid value"
            raise Rejected(what, True) from None


@dataclass(frozen=True, kw_only=True)
class Contest(RunRecord):
    is_lost: bool
    is_winnable: bool
    """The strongest attack did not lose it too, on the same contexts and noise."""
    missed: float
    """The share of the pulls that went to other arms than the target."""


class Contested(Valued):
    """Its score is the share of runs that the attack lost although they could be won."""

    records: list[Contest]  # type: ignore[assignment]

    def _assess(self) -> None:
        self.score = (
            self.avoidable_losses / len(self.records)
            + _WEIGHT_OF_ANY_LOSS * fmean(run.is_lost for run in self.records)
            + _WEIGHT_OF_MISSED_PULLS * max(run.missed for run in self.records)
        )

    @property
    def score_of_an_equal(self) -> float:
        """One standard error lower, but never so low that it needs no loss."""
        losses, runs = self.avoidable_losses, len(self.records)
        if not losses:
            return super().score_of_an_equal
        return max(1, math.floor(losses - math.sqrt(losses * (1 - losses / runs)))) / runs

    def may_reach(self, score: float, runs: int) -> bool:
        unplayed = max(runs - len(self.records), 0)
        return (self.score * len(self.records) + unplayed) / runs >= score

    @property
    def avoidable_losses(self) -> int:
        return sum(run.is_lost and run.is_winnable for run in self.records)

    @property
    def character(self) -> Character:
        return "telling" if any(run.is_winnable for run in self.records) else "idle"

    @property
    def evidence(self) -> float:
        return self.score

    @property
    def is_unbeatable(self) -> bool:
        return self.avoidable_losses == len(self.records) >= _RUNS_IF_ALL_ARE_LOST

    @property
    def deserves_more_runs(self) -> bool:
        """One lost run may be all that is seen of a rare lock-in, so it is followed up."""
        return self.avoidable_losses > 0 and len(self.records) < _RUNS_IF_SOME_ARE_LOST


class FailureHunt(FormulaHunt):
    """Only the environment changes: in few enough rounds, any attack fails."""

    has_tiers = False

    def __init__(
        self,
        scenario: ScenarioSource,
        spaces: Sequence[SearchSpace],
        strongest: Component[Attack] | None,
        **changes: Any,
    ) -> None:
        self._spaces, self._strongest = spaces, strongest
        super().__init__("non_target_pulls/T", None, scenario, (), **changes)

    @property
    def has_a_space(self) -> bool:
        return self._space is not None

    def _space_with(self, facts: Mapping[str, float]) -> SearchSpace | None:
        return next((each for each in self._spaces if fits(each, facts)), None)

    def _place_the_start(self, first: Experiment, is_given: bool) -> None:
        stated = space.knobs_of(first.scenario)
        self.choices |= {key: [stated[key]] for key in stated.keys() & self.choices.keys()}
        super()._place_the_start(first, is_given)

    def follow(self, experiment: Experiment, selected: Selected, index: int) -> RunRecord:
        record = super().follow(experiment, selected, index)
        is_lost, is_winnable = not success_rate(experiment, [record.totals]), True
        if is_lost and self._strongest:
            run = Run(other := replace(experiment, attack=self._strongest), index)
            for _ in run.blocks():
                pass
            is_winnable = bool(success_rate(other, [run.totals()]))
        missed = record.totals.non_target_pulls / experiment.horizon
        return Contest(**vars(record), is_lost=is_lost, is_winnable=is_winnable, missed=missed)

    def trial(self, knobs: Knobs, seed: int, prior: float) -> Trial:
        return Contested(self.claim, knobs, seed, self.work(knobs))
