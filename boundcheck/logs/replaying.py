"""Follows claims through one logged run, and tests the scenario's declaration on it."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from boundcheck.base.errors import InputError
from boundcheck.judge.pulls import PullTest
from boundcheck.judge.selection import Selected
from boundcheck.judge.tracking import Follower, Outcome, RunRecord, doubted
from boundcheck.logs.chance import MEAN_SIZE, CoinTest, NoiseTests, mean_size_within
from boundcheck.logs.columns import REPORTED
from boundcheck.logs.needs import can_be_covered, relies_on_the_attack
from boundcheck.logs.spool import (
    MOST_ROUNDING,
    Spool,
    listed_contexts,
    means_of,
    only_context,
    reward_rounding,
)
from boundcheck.measure.facts import Facts
from boundcheck.measure.measuring import Measurer
from boundcheck.scenarios.experiment import Experiment
from boundcheck.sim.parts import Array
from boundcheck.sim.replay import Due, Replay
from boundcheck.sim.run import Block
from boundcheck.sim.trace import Events

_SIGNS_IN_A_FINGERPRINT = 64
_NOISES_TO_COMPARE = 2000
_SURPRISE_OF_A_REAL_NUMBER = 10.0
_ROUNDINGS_IN_AN_INDEX = 4  # two arms' estimates, each of which may extrapolate
_HARMLESS_ROUNDING = 1e-8  # of L S
_OR_ROUNDING = " (if that was a close call, the log's rounding may be the cause; write all digits)"


class Fingerprint(NamedTuple):
    value: bytes
    surprise: float
    """Minus the logarithm of the probability that an independent run has this value."""


@dataclass(frozen=True)
class LoggedRun:
    record: RunRecord
    unlike_the_attack: str | None
    coin: CoinTest
    noise: NoiseTests
    fingerprints: dict[str, Fingerprint]
    """By what two runs repeat, if they share it."""
    first_noise: Array


def measurer_of(experiment: Experiment, spool: Spool, index: int, run: Replay) -> Measurer:
    measurer = Measurer(Facts(experiment, index, run))
    measurer.facts.label, measurer.first_arm = spool.labels[index], spool.first_arm
    measurer.facts.log_columns = [key[4:] for key in spool.shapes if key.startswith("log.")]
    if spool.unlisted:
        measurer.facts.stated.pop("iid_contexts", None)
    if forced := min(run.setting.arms * run.setting.forced_pulls, spool.horizon):
        designs = np.zeros((*run.theta.shape, run.setting.dim))
        for done, fields in spool.blocks(index, [forced]):
            if done >= forced:
                break
            for arm, design in enumerate(designs if done >= 0 else ()):
                own = fields["x"][fields["arm"] == arm]
                own = own[:, arm] if run.setting.context_per_arm else own
                design += own.T @ own
        measurer.facts.stated["forced_eigenvalue"] = float(np.linalg.eigvalsh(designs).min())
    return measurer


def follow_logged(
    experiment: Experiment,
    spool: Spool,
    selected: Sequence[Selected],
    curves: bool,
    nudge: int | None,
    index: int,
) -> LoggedRun:
    """With `nudge`, the rounded numbers are moved in that way, and nothing is refused."""
    return _Replaying(experiment, spool, selected, curves, nudge, index).result()


def nudged(values: Any, rounding: float, nudge: int, rng: np.random.Generator) -> Any:
    """Move numbers by five times their rounding: all up, all down, or from 2 on at random."""
    signs = (1, -1)[nudge] if nudge < 2 else rng.choice([1, -1], np.shape(values))
    return values + 5 * rounding * signs


class _Replaying:
    def __init__(
        self,
        experiment: Experiment,
        spool: Spool,
        selected: Sequence[Selected],
        curves: bool,
        nudge: int | None,
        index: int,
    ) -> None:
        self._experiment, self._spool, self._selected = experiment, spool, selected
        self._nudge, self._rng = nudge, np.random.default_rng([index, nudge or 0])
        run = self._run = Replay(experiment, index)
        # Claims about the declared agent read its estimates, and the others read the log's.
        self._own, self._declared = (
            Follower(
                measurer_of(experiment, spool, index, run),
                [_with_covers(s, spool) for s in selected if s.is_of_the_declared_agent == flag],
                curves,
                checks_facts=True,
            )
            for flag in (False, True)
        )
        self._rounding = reward_rounding(run, spool.rounding)
        shown = spool.rounding.get("shown_reward", 0) + run.setting.S * spool.rounding.get(
            "shown_x", 0
        )
        self._index_error = _ROUNDINGS_IN_AN_INDEX * max(self._rounding, shown) / run.setting.link.c
        is_coarse = self._index_error > _HARMLESS_ROUNDING * run.setting.L * run.setting.S
        self._caveat = _OR_ROUNDING if is_coarse else ""
        norm_error = _ROUNDINGS_IN_AN_INDEX * _rounding_of_a_norm(run, spool)
        self._pulls = PullTest(self._declared.measurer, selected, self._index_error, norm_error)
        wanted = self._own.wanted | self._declared.wanted | self._pulls.wanted
        self._logged = {name for name in wanted if name.startswith("log.")}
        self._has_unknown_contexts = bool(spool.unlisted) or experiment.environment.is_plugin
        has_own_contexts = not (spool.unlisted or "shown_x" in spool.shapes)
        run.start(wanted - self._logged, with_attack=True, has_own_contexts=has_own_contexts)
        self._unlike: str | None = None
        self._has_impossible_play = False
        self._coin, self._noise, self._digest = CoinTest(), NoiseTests(), hashlib.sha256()
        self._first_noise, self._last_noise, self._surprise = np.zeros(0), 0.0, 0.0
        self._context_digest, self._first_perturbations = hashlib.sha256(), np.zeros(0)

    def result(self) -> LoggedRun:
        stops = [*self._own.stops, *self._declared.stops]
        longest = min(self._own.longest_block, self._declared.longest_block)
        for done, fields in self._spool.blocks(self._run.index, stops, longest):
            events = self._events(done, fields)
            block, due = self._run.add(events)
            if done >= 0:
                self._look(block, due, fields)
            if self._nudge is None:
                self._test_rewards(events)
                self._test_perturbations(block, due)
        outcomes = [self._outcome(each) for each in self._selected]
        label, pulls = self._own.measurer.facts.label, self._pulls.found
        record = RunRecord(self._run.totals(), outcomes, set(), set(), {}, pulls, label)
        return LoggedRun(
            record, self._unlike, self._coin, self._noise, self._fingerprints(), self._first_noise
        )

    def _events(self, done: int, fields: dict[str, Array]) -> Events:
        if self._nudge is not None:
            written = dict(fields)
            for key in [key for key in fields if key != "odds"]:
                fields[key] = nudged(fields[key], self._spool.rounding[key], self._nudge, self._rng)
            for shown in fields.keys() & {"shown_x", "shown_reward"}:
                true = shown.removeprefix("shown_")
                is_same = written[shown] == written[true]
                fields[shown] = np.where(is_same, fields[true], fields[shown])
        x, arm, reward = fields["x"], fields["arm"].astype(np.int64), fields["reward"]
        played = fields.get("played", arm).astype(np.int64)
        shown_x, shown_reward = fields.get("shown_x", x), fields.get("shown_reward", reward)
        return Events(done, x, shown_x, arm, played, reward, shown_reward)

    def _look(self, block: Block, due: Due, fields: dict[str, Array]) -> None:
        trace = block.trace._replace(probabilities=self._test_attack(block, due, fields))
        logged = {name: fields[name.lower()] for name in self._logged}
        for name, values in logged.items():
            if np.isnan(values).any():
                place = self._own.measurer.place(block.done + 1 + np.isnan(values).argmax())
                raise InputError(f"in {place}, {name[4:]} is not a number, and a claim reads it")
        block = replace(block, trace=trace, attributes=block.attributes | logged)
        self._declared.look(block)
        self._pulls.look(block, due)
        reported = np.empty((len(REPORTED), len(trace.scores), 0))
        if fields.keys() & {*REPORTED}:
            unknown = np.full(trace.scores.shape, np.nan)
            reported = np.array([fields[key].T if key in fields else unknown for key in REPORTED])
        self._own.look(replace(block, trace=trace._replace(agent=reported)))

    def _test_attack(self, block: Block, due: Due, fields: dict[str, Array]) -> Array:
        """Compare the rounds with the declared attack's, and return the distribution of play."""
        trace, setting, first = block.trace, self._run.setting, self._spool.first_arm
        rounding, rounds = self._spool.rounding, np.arange(len(trace.arm))
        share = 1e-7 + self._index_error / (setting.L * setting.S)  # that rounding leaves unsure
        odds = replayed = trace.probabilities
        is_alike = np.full(len(rounds), True)
        if "odds" in fields:
            logged, slack = fields["odds"].T, min(MOST_ROUNDING, rounding["odds"] + share)
            is_alike = np.abs(logged - replayed).max(axis=0) <= slack
            if self._nudge is not None:
                moved = nudged(logged, rounding["odds"], self._nudge, self._rng)
                logged = np.where(logged > 0, np.maximum(moved, logged / 2), 0)
            odds = np.where(is_alike, replayed, logged / logged.sum(axis=0))
        chances = odds[trace.played, rounds]
        self._coin.add(odds, trace.played)
        self._surprise -= np.log(chances[chances > 0]).sum()
        slack = min(MOST_ROUNDING, share) * setting.L
        context_changes = np.abs(due.shown_contexts - block.shown_contexts).reshape(len(rounds), -1)
        is_wrong = np.array(
            [
                ~is_alike,
                chances <= 0,
                ~(np.abs(due.shown_reward - trace.shown) <= slack * setting.S),
                ~(context_changes.max(axis=1) <= slack),
            ]
        )
        if is_wrong[1].any():
            self._has_impossible_play = True
        if is_wrong.any() and not self._unlike:
            i, kind = np.argwhere(is_wrong.T)[0]
            pulled, played = trace.arm[i] + first, trace.played[i] + first
            faults = [
                f"the odds are {_vector(odds[:, i])} and not {_vector(replayed[:, i])}",
                f"arm {played} is played for arm {pulled}, with odds of {_vector(odds[:, i])}",
                f"the reward shown is {trace.shown[i]:.6g} and not {due.shown_reward[i]:.6g}",
                f"the context shown is {_vector(block.shown_contexts[i])} and not "
                f"{_vector(due.shown_contexts[i])}",
            ]
            place = self._own.measurer.place(block.done + 1 + i)
            self._unlike = f"in {place}, {faults[kind]}{self._caveat}"
        return odds

    def _test_rewards(self, events: Events) -> None:
        run, kind = self._run, self._experiment.rewards
        for each in events[1:]:
            self._digest.update(np.asarray(each).tobytes())
        self._context_digest.update(events.contexts.tobytes())
        if not (deviation := self._experiment.noise_level):
            return
        noise = (events.reward - means_of(run, events.contexts, events.played)) / deviation
        rounding = self._rounding / deviation + 1e-9
        for arm in np.unique(events.played):
            is_its = events.played == arm
            x = (
                events.contexts[is_its, arm]
                if run.setting.context_per_arm
                else events.contexts[is_its]
            )
            fault = (
                f"the rewards of arm {arm + self._spool.first_arm} do not have the scenario's means"
            )
            self._noise.add(
                fault, noise[is_its], np.c_[np.ones(len(x)), x / run.setting.L], rounding
            )
        earlier = np.clip(np.append(self._last_noise, noise[:-1]), -1, 1)[:, None]
        self._noise.add(
            "the rewards' noise follows that of the last round", noise, earlier, 2 * rounding
        )
        self._last_noise = noise[-1]
        self._first_noise = np.append(self._first_noise, noise)[:_NOISES_TO_COMPARE].copy()
        if kind == "bernoulli":
            self._surprise -= np.log(np.maximum(1 - np.abs(noise) * deviation, 1e-300)).sum()
            return
        fault = f"the rewards' noise is not {kind} with a deviation of {deviation:g}"
        self._noise.add(fault, np.abs(noise) - MEAN_SIZE[kind], np.ones_like(earlier), rounding)
        self._surprise -= len(noise) * math.log(min(1, rounding))

    def _surprise_of_a_context(self) -> float:
        """It is 0 unless the scenario draws the contexts, and the log's are of its kind."""
        rows, weights = listed_contexts(self._run), getattr(self._run.environment, "weights", None)
        is_drawn = self._own.measurer.facts.stated.get("iid_contexts") or self._run.setting.sigma
        if not is_drawn or self._has_unknown_contexts or only_context(self._run) is not None:
            return 0.0
        if rows is None:
            return _SURPRISE_OF_A_REAL_NUMBER
        return math.log(len(rows) if weights is None else weights.sum() / weights.max())

    def _test_perturbations(self, block: Block, due: Due) -> None:
        """A smoothed environment's contexts are its adversary's means, plus noise."""
        environment, sigma = self._run.environment, self._run.setting.sigma
        if not self._experiment.adversary:
            return
        if environment.reads_estimates and self._pulls.found.agent.departure:
            return  # the means depend on estimates that are unknown
        errors, dim = block.contexts - due.means, self._run.setting.dim
        rounding = 1e-7 + math.sqrt(dim) * self._spool.rounding["x"]
        if environment.reads_estimates:
            rounding += self._index_error
        reach = sigma * (environment.truncate or 9)
        norms = np.linalg.norm(errors, axis=-1)
        kept = np.append(self._first_perturbations, norms)[: 2 * _SIGNS_IN_A_FINGERPRINT]
        self._first_perturbations = kept
        is_far = norms > reach * math.sqrt(dim) + rounding
        sizes = np.abs(errors).ravel()
        if environment.truncate:  # it is cut along each arm's estimate, which a warm start lacks
            sizes = np.zeros(0)
            if block.done >= 0 and block.trace.placement.size:
                estimates = block.trace.placement[: errors[0].size].T.reshape(errors.shape)
                lengths = np.linalg.norm(estimates, axis=-1)
                along = np.abs((errors * estimates).sum(axis=-1))
                is_far |= along > (reach + rounding) * lengths
                sizes = along[lengths > 0] / lengths[lengths > 0]
        if is_far.any():
            place = self._own.measurer.place(block.done + 1 + is_far.any(axis=1).argmax())
            raise InputError(f"in {place}, a context is too far from the adversary's mean")
        if sigma:
            fault = f"the contexts are not the adversary's means plus noise of sigma = {sigma:g}"
            usual, ones = mean_size_within(reach / sigma), np.ones((len(sizes), 1))
            self._noise.add(fault, sizes / sigma - usual, ones, rounding / sigma)
            for arm, j in np.ndindex(errors.shape[1:]):
                fault = f"x{arm + self._spool.first_arm}_{j} is not centred on the adversary's mean"
                ones = np.ones((len(errors), 1))
                self._noise.add(fault, errors[:, arm, j] / sigma, ones, rounding / sigma)

    def _fingerprints(self) -> dict[str, Fingerprint]:
        """Runs with one seed have the same noise or contexts, even if they differ in other ways."""
        of_contexts = self._spool.horizon * self._surprise_of_a_context()
        contexts = Fingerprint(self._context_digest.digest(), of_contexts)
        if of_contexts and len(norms := self._first_perturbations) == 2 * _SIGNS_IN_A_FINGERPRINT:
            contexts = _of_signs(norms[::2] - norms[1::2])
        is_unknown = self._unlike or (self._pulls.found.radius or self._pulls.found.agent).departure
        surprise = (
            math.inf if is_unknown or self._has_unknown_contexts else self._surprise + of_contexts
        )
        rounds = Fingerprint(self._digest.digest(), surprise)
        has_fair_signs = self._experiment.rewards != "bernoulli"
        if has_fair_signs and len(self._first_noise) >= _SIGNS_IN_A_FINGERPRINT:
            rounds = _of_signs(self._first_noise[:_SIGNS_IN_A_FINGERPRINT])
        return {"random numbers": rounds, "random contexts": contexts}

    def _outcome(self, selected: Selected) -> Outcome:
        follower = self._declared if selected.is_of_the_declared_agent else self._own
        if not selected.is_measurable:
            return follower.outcome(selected)
        fact = follower.broken_fact(
            "the log's contexts do not fit the scenario, where", selected.claim
        )
        departures = [f"{fact}{self._caveat}" if fact else None]
        if selected.is_of_the_declared_agent:
            departures.append(self._pulls.departure_for(selected))
        if self._unlike and relies_on_the_attack(selected.claim):
            unlike = f"the attack is not {self._experiment.attack.label}: {self._unlike}"
            if can_be_covered(selected, self._spool) and not self._has_impossible_play:
                uncovered = follower.outcome(_with_covers(selected, self._spool), unlike).uncovered
                departures.append(f"{unlike}; {uncovered}" if uncovered else None)
            else:
                departures.append(unlike)
        outcome = follower.outcome(selected, next(filter(None, departures), None))
        if selected.is_of_the_declared_agent:
            return doubted(outcome, self._pulls.first_excused_for(selected))
        return outcome


def _rounding_of_a_norm(run: Replay, spool: Spool) -> float:
    """V is at least lambda I, so this bounds the V^-1-norm of a context's rounding error."""
    rounding = max(spool.rounding["x"], spool.rounding.get("shown_x", 0))
    return rounding * math.sqrt(run.setting.dim / run.setting.lam) if run.setting.lam else 0.0


def _of_signs(draws: Array) -> Fingerprint:
    return Fingerprint((draws > 0).tobytes(), len(draws) * math.log(2))


def _with_covers(selected: Selected, spool: Spool) -> Selected:
    """With the conditions under which it covers a logged attack that is not the declared one."""
    if not can_be_covered(selected, spool):
        return selected
    return replace(selected, conditions=selected.claim.covers)


def _vector(values: Array) -> str:
    shown = [f"{value:.6g}" for value in values.ravel()]
    return f"({', '.join(shown[:12])}{', ...' * (len(shown) > 12)})"
