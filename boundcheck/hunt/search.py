"""Climbs towards an instance that breaks the claim.

Tasks are made, and their results taken in, in one fixed order, with several under way at a time.
Effort is counted by a formula. So neither the number of workers nor their speed changes the search.
"""

import contextlib
import itertools
import math
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from boundcheck.claims.paper import Knobs
from boundcheck.hunt import moves
from boundcheck.hunt.hunt import Hunt, Rejected, Rejection
from boundcheck.hunt.niches import CHEAPEST_WORK, WORK_FACTOR, Niche, Niches, tier_of
from boundcheck.hunt.playing import OutOfBudget, Played, Players, Task
from boundcheck.hunt.space import GIVEN
from boundcheck.hunt.trials import Trial

_RUNS_IN_A_BUDGET = 200  # of the dearest instance
_RUNS_TO_OPEN_A_TIER = 40  # the cheaper tiers first get the work of so many of its runs
_WORK_OF_A_FIRST_LOOK, _MOST_FIRST_RUNS = 8e6, 4
_FEWEST_UNDER_WAY, _MOST_UNDER_WAY = 4, 64
_BLIND_TRIALS, _BLIND_SHARE = 40, 0.15
_OFFSPRING_FOR_A_RUN = 3  # a parent's score may be luck, so it earns runs as it breeds
_WORK_WORTH_ANY_SUSPECT = 3e9
_REJECTIONS_TO_GIVE_UP = 2_000


class Search:
    def __init__(self, hunt: Hunt, players: Players, seed: int, most_trials: float) -> None:
        self.hunt, self.players, self._most_trials = hunt, players, most_trials
        self.niches = Niches()
        self.found: Trial | None = None
        """It has the runs that refuted the claim, or no other instance could beat it."""
        self.suspects: dict[Trial, float] = {}
        """Those that broke the claim and are not cleared, with the work of their next step."""
        self.untested: list[Trial] = []
        """They are worth the exact test, for which the time is too short."""
        self.trials = self.confirmations = 0
        self.rejections: Counter[Rejection] = Counter()
        self.tried: defaultdict[str, set[Any]] = defaultdict(set)
        self.seeds = itertools.count(seed * 10**9)  # no two trials or confirmations share one
        self._rng = np.random.default_rng(seed)
        self._work_of_the_budget = players.clock.deadline * 1e9
        self._most_work = self._work_of_the_budget / _RUNS_IN_A_BUDGET
        self._work_by_tier = [0.0] * (tier_of(self._most_work) + 1 if hunt.has_tiers else 1)
        self._work_on_suspects = 0.0
        self._offspring: Counter[int] = Counter()
        self._under_way: deque[Callable[[], None]] = deque()
        self._new_under_way = 0

    @property
    def work(self) -> float:
        return sum(self._work_by_tier) + self._work_on_suspects

    def climb(self) -> None:
        """Until a counterexample is confirmed, or the time or the trials run out."""
        if self.hunt.has_tiers and (needed := self.hunt.work_of_the_given()) > self._most_work:
            longer = math.ceil(needed / self._most_work)
            reason = f"the scenario at its own horizon, which needs {longer:,} times this budget"
            self.rejections[Rejection(reason, is_notable=True)] += 1
        self._try(self.hunt.start, len(self._work_by_tier) - 1)
        with contextlib.suppress(OutOfBudget):
            while not self.found:
                room = min(_FEWEST_UNDER_WAY + self.trials // 16, _MOST_UNDER_WAY)
                if len(self._under_way) >= room or not self._ask_for_more():
                    if not self._under_way:
                        return
                    self._under_way.popleft()()
                self.players.clock.tick()
        self.players.drop_what_waits()

    def _ask_for_more(self) -> bool:
        """Ask for more runs of a suspect or a parent, or for a new instance, if any is due."""
        has_trials = self.trials + self._new_under_way < self._most_trials
        has_trials &= bool(self.trials) or self.rejections.total() < _REJECTIONS_TO_GIVE_UP
        suspect = self._next_suspect(is_last_chance=not has_trials)
        if suspect and suspect.is_worth_confirming:
            del self.suspects[suspect]
            self.found = self.confirmed(suspect)
        elif suspect:
            self._work_on_suspects += self._double_the_runs(suspect)
        elif has_trials:
            self._breed(self._poorest_tier())
        return bool(suspect) or has_trials

    def _next_suspect(self, is_last_chance: bool) -> Trial | None:
        """A dear one waits while the search is young, as climbing may find a plainer violation."""
        is_young = not is_last_chance and self.work < self._work_of_the_budget / 2
        most_work = max(_WORK_WORTH_ANY_SUSPECT, self.work / 5) if is_young else math.inf
        has_had_its_share = self._work_on_suspects > self.work / 2 and not is_last_chance
        due = [
            each
            for each in self.suspects
            if each.runs_asked == len(each.records) and self.suspects[each] <= most_work
        ]
        if has_had_its_share:
            due = [each for each in due if each.is_worth_confirming]
        return max(due, key=self._promise, default=None)

    def _promise(self, suspect: Trial) -> float:
        return min(suspect.evidence, 10) - math.log(self.suspects[suspect])

    def _most_work_in(self, tier: int) -> float:
        if not self.hunt.has_tiers:
            return math.inf
        return float(min(CHEAPEST_WORK * WORK_FACTOR**tier, self._most_work))

    def _poorest_tier(self) -> int:
        """Each tier of cost gets the same share of the work, once it has opened."""
        tiers = range(len(self._work_by_tier))
        is_open = [_RUNS_TO_OPEN_A_TIER * self._most_work_in(tier) <= self.work for tier in tiers]
        return min(tiers[: max(1, sum(is_open))], key=self._work_by_tier.__getitem__)

    def _breed(self, tier: int) -> None:
        choices, rng = self.hunt.choices, self._rng
        is_early = not self.niches or self.trials + self.rejections.total() // 10 < _BLIND_TRIALS
        if is_early or rng.random() < _BLIND_SHARE / (1 + tier):
            self._try(moves.drawn(choices, rng), tier)
            return
        near = tier if self.hunt.has_tiers else None
        niche, parent = self.niches.pick(near, rng)
        self._offspring[parent.seed] += 1
        is_due = self._offspring[parent.seed] > _OFFSPRING_FOR_A_RUN * parent.runs_asked
        if is_due and parent.runs_asked == len(parent.records) < 500:
            self._work_by_tier[tier] += self._double_the_runs(parent)
            return
        knobs, grows = parent.knobs, niche.tier < tier and rng.random() < 0.8
        if not grows or rng.random() < 0.5:
            knobs = moves.changed(knobs, self.niches.pick(near, rng)[1].knobs, choices, rng)
        self._try(moves.grown(knobs, choices, rng) if grows else knobs, tier, niche)

    def _try(self, knobs: Knobs, tier: int, origin: Niche | None = None) -> None:
        most_work = self._most_work_in(tier)
        try:
            knobs = self.hunt.within(knobs, most_work)
        except Rejected as reason:
            self.rejections[reason.rejection] += 1
            self._work_by_tier[tier] += CHEAPEST_WORK
            return
        work = self.hunt.work(knobs)
        runs = int(np.clip(_WORK_OF_A_FIRST_LOOK / work, 1, _MOST_FIRST_RUNS))
        task = Task(knobs, next(self.seeds), range(runs), most_work)
        self._work_by_tier[tier] += runs * work + CHEAPEST_WORK
        self._new_under_way += 1
        self._under_way.append(partial(self._take_in, self.players.submit(task), task, origin))

    def _take_in(self, wait: Callable[[], Played], task: Task, origin: Niche | None) -> None:
        played = wait()
        self._new_under_way -= 1
        if trial := self.trial_of(played, task.seed):
            self.trials += 1
            self.niches.offer(trial, origin)
            self._review(trial)

    def trial_of(self, played: Played, seed: int) -> Trial | None:
        """A new instance with its first runs, or None if it was passed over."""
        if played.rejection:
            self.rejections[played.rejection] += 1
            return None
        if played.knobs["contexts"] != GIVEN:
            for name in self.hunt.choices:
                self.tried[name].add(played.overruled.get(name, played.knobs[name]))
        trial = self.hunt.trial(played.knobs, seed, played.prior)
        trial.add(played.records, played.seconds)
        return trial

    def _double_the_runs(self, trial: Trial) -> float:
        """Returns the work that this takes."""
        more = trial.runs_asked
        pieces: list[Played] = []

        def take_in() -> None:
            if rejection := next((each.rejection for each in pieces if each.rejection), None):
                self.rejections[rejection] += 1
                self.suspects.pop(trial, None)
            else:
                records = [record for each in pieces for record in each.records]
                trial.add(records, sum(each.seconds for each in pieces))
                self._review(trial)

        for wait in self.players.submit_more_runs(trial, 2 * more):
            self._under_way.append(partial(lambda wait: pieces.append(wait()), wait))
        self._under_way.append(take_in)
        return more * trial.work

    def _review(self, trial: Trial) -> None:
        """Keep the trial as a suspect, for the exact test or for more runs, or let it go."""
        self.suspects.pop(trial, None)
        if trial.is_unbeatable:
            self.found = trial
        elif trial.is_worth_confirming:
            self.suspects[trial] = (trial.runs_to_confirm() or 0) * trial.work
        elif trial.deserves_more_runs:
            self.suspects[trial] = len(trial.records) * trial.work

    def confirmed(self, trial: Trial) -> Trial | None:
        """The instance on fresh runs, as many as are fixed beforehand, if they refute the claim."""
        runs = trial.runs_to_confirm()
        assert runs
        self.untested.append(trial)  # it stays so if the time runs out
        if self._most_trials < math.inf:  # measured time would make the search unrepeatable
            is_too_dear = runs * trial.work > self._work_of_the_budget
        else:
            is_too_dear = runs > self.players.affordable_runs(trial)
        if is_too_dear:
            return None
        fresh = self.run_afresh(trial, runs)
        self.untested.pop()
        self._work_on_suspects += runs * trial.work
        is_refuted = fresh and self.hunt.judge(fresh).verdict == "refuted"
        return fresh if is_refuted else None

    @property
    def nothing_was_tried(self) -> str:
        reasons = [each.reason for each, _ in self.rejections.most_common(1)]
        why = f"most often, {reasons[0]}" if reasons else "raise --budget"
        return f"no instance could be tried; {why}"

    def run_afresh(self, trial: Trial, runs: int, is_timed: bool = True) -> Trial | None:
        """The same instance on a seed that the search has not seen. None if a run fails."""
        self.confirmations += 1
        fresh = self.hunt.trial(trial.knobs, next(self.seeds), trial.prior)
        try:
            self.players.extend(fresh, runs, is_timed)
        except Rejected as reason:
            self.rejections[reason.rejection] += 1
            return None
        return fresh
