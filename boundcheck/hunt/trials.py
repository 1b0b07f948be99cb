"""An instance with the runs that it has had, and how near those come to breaking the claim."""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from scipy.special import bdtrc, ndtri

from boundcheck.claims.claim import ROUNDING
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.claims.paper import Knobs
from boundcheck.judge import statistics
from boundcheck.judge.selection import Selected
from boundcheck.judge.tracker import Point
from boundcheck.judge.tracking import RunRecord
from boundcheck.judge.verdicts import allowed_rate, judge
from boundcheck.scenarios.schema import MAX_RUNS

Character = Literal["telling", "idle", "vacuous"]

_FEWEST_RUNS_TO_CONFIRM, _MOST_RUNS_FOR_A_MEAN = 30, 4_000
_SURPRISE_TO_CONFIRM = 1e-3
_RARE_FACTOR = 3  # a true rate of so many times the allowed one is to be found
_EVIDENCE_TO_GO_ON = -1.5
_WORST_EXCESS = 10.0
_NEGLIGIBLE_SHARE = 0.01


@dataclass(eq=False)
class Trial:
    claim: LoadedClaim
    knobs: Knobs
    seed: int
    work: float
    """Roughly the nanoseconds of one run."""
    prior: float = 0.0
    """lambda/L^2: how many samples the agent's regulariser is worth."""
    records: list[RunRecord] = field(default_factory=list)
    seconds: float = 0.0
    runs_asked: int = 0
    """Those that are played, and those that are under way."""
    score: float = -math.inf
    """The ratio less 1, at the mean or at the quantile of runs that the claim is about."""
    violations: int = 0
    tightest: Point | None = None

    def add(self, records: list[RunRecord], seconds: float) -> None:
        self.records += records
        self.seconds += seconds
        self.runs_asked = max(self.runs_asked, len(self.records))
        self._assess()

    @property
    def score_of_an_equal(self) -> float:
        """The least score of an instance that is about as good."""
        return self.score - _NEGLIGIBLE_SHARE * abs(self.score)

    def may_reach(self, score: float, runs: int) -> bool:
        """Whether it is worth playing on, to see if it scores so high in so many runs."""
        return self.score >= score

    def _assess(self) -> None:
        met = [r.outcomes[0] for r in self.records if not r.outcomes[0].unmet]
        points = [outcome.tightest for outcome in met if outcome.tightest]
        self.violations = sum(outcome.first_violation is not None for outcome in met)
        if not points or 2 * len(met) < len(self.records):
            self.score, self.violations = -math.inf, 0
            return
        self.tightest = max(points)
        excesses = np.clip([point.excess for point in points], -_WORST_EXCESS, _WORST_EXCESS)
        # A normal quantile means the same for 3 runs as for 300, which an empirical one does not.
        deviations = 0 if self.is_of_a_mean else np.clip(ndtri(1 - self.allowed), 0, 3)
        spread = excesses.std(ddof=1) if len(excesses) > 1 else 0
        self.score = float(min(excesses.mean() + deviations * spread, excesses.max()))

    @property
    def is_of_a_mean(self) -> bool:
        return self.claim.kind == "expectation"

    @property
    def allowed(self) -> float:
        """The failure rate that the claim allows."""
        return allowed_rate(self.claim, self.records[0].outcomes[0].parameters)

    @property
    def seconds_a_run(self) -> float:
        return self.seconds / len(self.records)

    @property
    def character(self) -> Character:
        """It is idle if it is tightest before anything is learnt, or near the trivial bound.

        A ratio can near 1 there for no interesting reason, as a width's does under a huge lambda.
        """
        point = self.tightest
        if not point or not any(record.outcomes[0].is_informative for record in self.records):
            return "vacuous"
        if point.round / len(self.records[0].totals.pulls) <= max(1, self.prior):
            return "idle"
        is_upper = self.claim.relation == "<=" and point.trivial is not None
        return "idle" if is_upper and point.bound > (point.trivial or 0) / 2 else "telling"

    @property
    def looks_false(self) -> bool:
        """Whether its runs break the claim more often, or their mean more, than it allows."""
        if self.is_of_a_mean:
            return self.score > ROUNDING
        return self.violations > self.allowed * len(self.records)

    @property
    def evidence(self) -> float:
        """The log of how much likelier its runs are at three times the allowed rate than at it."""
        if self.is_of_a_mean:
            return self.score
        allowed = max(self.allowed, 1e-300)
        higher = min(_RARE_FACTOR * allowed, (1 + allowed) / 2)
        others = len(self.records) - self.violations
        against = math.log1p(-allowed) - math.log1p(-higher)
        return self.violations * math.log(higher / allowed) - others * against

    @property
    def deserves_more_runs(self) -> bool:
        """Wald's sequential test. A violation that the claim allows is soon outweighed."""
        if self.is_of_a_mean:
            return self.looks_false and 2 * len(self.records) <= _MOST_RUNS_FOR_A_MEAN
        has_room = 2 * len(self.records) <= MAX_RUNS
        return self.violations > 0 and self.evidence > _EVIDENCE_TO_GO_ON and has_room

    @property
    def is_unbeatable(self) -> bool:
        """A ratio can always be higher."""
        return False

    @property
    def is_worth_confirming(self) -> bool:
        runs = len(self.records)
        if not self.looks_false:
            return False
        if self.is_of_a_mean:
            return runs >= 8 and (self.runs_to_confirm() or math.inf) <= 16 * runs
        is_surprising = bdtrc(self.violations - 1, runs, self.allowed) <= _SURPRISE_TO_CONFIRM
        return bool(is_surprising) and self.runs_to_confirm() is not None

    def runs_to_confirm(self) -> int | None:
        """How many runs like these would very likely refute the claim; None if too many."""
        if not self.looks_false:
            return None
        if self.is_of_a_mean:
            return self._runs_to_confirm_a_mean()
        rate, runs = self.violations / (len(self.records) + 0.5), _FEWEST_RUNS_TO_CONFIRM
        while runs <= MAX_RUNS:
            unlucky = runs * rate - 2 * math.sqrt(runs * rate * (1 - rate))
            if statistics.refutes(int(unlucky), runs, self.allowed):
                return runs
            runs = math.ceil(runs * 1.5)
        return None

    def _runs_to_confirm_a_mean(self) -> int | None:
        selected, repeats = Selected(self.claim, None, None, True, False), 1
        while repeats * len(self.records) <= _MOST_RUNS_FOR_A_MEAN:
            if judge(selected, "", self.records * repeats, 0).verdict == "refuted":
                return max(2 * repeats * len(self.records), _FEWEST_RUNS_TO_CONFIRM)
            repeats *= 2
        return None
