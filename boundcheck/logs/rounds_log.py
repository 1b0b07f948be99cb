"""A log with a row a round, on which the declaration is tested."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from boundcheck.base.errors import InputError
from boundcheck.judge.pulls import remarks_on_pulls
from boundcheck.judge.selection import Selected, functions_behind
from boundcheck.judge.statistics import REFUTATION_LEVEL
from boundcheck.judge.tracking import RunRecord
from boundcheck.logs.chance import CoinTest, NoiseTests, unrelated
from boundcheck.logs.needs import on_rounds, relies_on_the_attack
from boundcheck.logs.replaying import Fingerprint, LoggedRun, follow_logged, measurer_of
from boundcheck.logs.spool import Spool, listed_contexts, only_context
from boundcheck.runner.parallel import map_runs
from boundcheck.scenarios.experiment import Experiment
from boundcheck.sim.replay import Replay

_SHIFT_THAT_SHOWS = 3.5  # over the root of the flips: the test finds a shift of that size


class RoundsLog:
    def __init__(self, experiment: Experiment, spool: Spool, jobs: int | None) -> None:
        self.experiment, self._spool, self._jobs = experiment, spool, jobs
        self.facts = measurer_of(experiment, spool, 0, Replay(experiment, 0)).facts
        self.runs, self.is_rounded = len(spool.labels), any(spool.rounding.values())
        self.remarks: list[str] = []
        self._kept = list(range(self.runs))

    def adapted(self, selected: Selected) -> Selected:
        return on_rounds(selected, self._spool, self.facts)

    def records(self, selected: Sequence[Selected], curves: bool) -> list[RunRecord]:
        runs = self._follow(selected, curves, None)
        for repeated in runs[0].fingerprints:
            kept = _independent({i: runs[i].fingerprints[repeated] for i in self._kept})
            self._keep(kept, f"repeat the {repeated} of another")
        kept = unrelated({i: runs[i].first_noise for i in self._kept})
        self._keep(kept, "share part of their noise with another")
        runs = [runs[i] for i in self._kept]
        _require_the_scenarios_noise(runs)
        coin, unfair = self._test_the_coin(runs)
        self._remark(runs, coin, unfair)
        records = [run.record for run in runs]
        for i, each in enumerate(selected if unfair else ()):
            has_departure = any(record.outcomes[i].departure for record in records)
            if each.is_measurable and relies_on_the_attack(each.claim) and not has_departure:
                for record in records:
                    record.outcomes[i] = replace(record.outcomes[i], departure=unfair)
        return records

    def _keep(self, kept: list[int], fault: str) -> None:
        if others := sorted({*self._kept} - {*kept}):
            self.remarks.append(
                f"{len(others):,} of the {self.runs:,} runs {fault}, "
                f"first run {self._spool.labels[others[0]]}, and are left out."
            )
        self._kept = kept

    def nudged_records(self, selected: Sequence[Selected], nudge: int) -> list[RunRecord]:
        runs = self._follow(selected, False, nudge)
        return [runs[i].record for i in self._kept]

    def _follow(
        self, selected: Sequence[Selected], curves: bool, nudge: int | None
    ) -> list[LoggedRun]:
        follow = partial(follow_logged, self.experiment, self._spool, selected, curves, nudge)
        functions = functions_behind(selected)
        return map_runs(follow, None, self.experiment, self.runs, self._jobs, functions)

    def _test_the_coin(self, runs: Sequence[LoggedRun]) -> tuple[CoinTest, str | None]:
        """Half of the test's level goes to all the runs together, and half to each alone."""
        pooled, first_arm = CoinTest(), self._spool.first_arm
        for run in runs:
            pooled.include(run.coin)
        faults = [
            (f"run {run.record.label}", run.coin.fault(2 * len(runs), first_arm)) for run in runs
        ]
        faults.append(("all runs together", pooled.fault(2, first_arm)))
        return pooled, next((f"in {place}, {fault}" for place, fault in faults if fault), None)

    def _remark(self, runs: Sequence[LoggedRun], coin: CoinTest, unfair: str | None) -> None:
        experiment, attack = self.experiment, self.experiment.attack.label
        pulls = [run.record.pulls for run in runs if run.record.pulls]
        self.remarks += remarks_on_pulls(pulls, experiment.agent.label, experiment.radius)
        if departure := next((r.unlike_the_attack for r in runs if r.unlike_the_attack), unfair):
            self.remarks.append(f"The attack departs from {attack}: {departure}.")
        elif coin.flips:
            shift = min(1, _SHIFT_THAT_SHOWS / math.sqrt(coin.flips))
            self.remarks.append(
                f"Every play is one that {attack} could make, and {coin.flips:,} flips fit its "
                f"odds; so many would show odds that are off by about {shift:.2g}."
            )
        elif experiment.attack.name != "none":
            self.remarks.append(f"Every round is as {attack} would make it.")
        run, trusted = self.facts.run, "that no run was dropped"
        if listed_contexts(run) is not None and only_context(run) is None:
            trusted += ", and the frequencies and order of the contexts"
        self.remarks.append(f"Taken on trust: {trusted}.")
        if self._spool.unlisted:
            self.remarks.append(
                f"The context in {self._spool.unlisted} is not in the scenario's list, so the "
                "scenario's facts were checked on the log's own contexts."
            )


def _independent(runs: Mapping[int, Fingerprint]) -> list[int]:
    """The positions of the runs to count. Copies are kept only if chance could have made them."""
    groups = defaultdict(list)
    for index, fingerprint in runs.items():
        groups[fingerprint.value].append(index)
    kept = []
    for group in groups.values():
        choices = math.log(math.comb(len(runs), len(group)))
        surprise = (len(group) - 1) * runs[group[0]].surprise if len(group) > 1 else 0
        kept += group if choices - surprise > math.log(REFUTATION_LEVEL) else group[:1]
    return sorted(kept)


def _require_the_scenarios_noise(runs: Sequence[LoggedRun]) -> None:
    pooled = NoiseTests()
    for run in runs:
        if fault := run.noise.fault():
            raise InputError(f"in run {run.record.label}, {fault}")
        pooled.include(run.noise)
    if fault := pooled.fault():
        raise InputError(f"in all runs together, {fault}")
