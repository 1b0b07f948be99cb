"""One run: its random streams, its instance, and its rounds block by block."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from boundcheck.base.errors import InputError, within
from boundcheck.base.generators import keeping_the_global_state
from boundcheck.sim import loop
from boundcheck.sim.budget import Budget, BudgetedAttack
from boundcheck.sim.cast import Cast
from boundcheck.sim.environments.smoothed import Smoothed, SmoothedWorld
from boundcheck.sim.estimators.glm_fit import UnextendedFit
from boundcheck.sim.jit.records import freeze
from boundcheck.sim.parts import Adversary, Array, Instance, Setting, implements
from boundcheck.sim.randomness import PluginSeeds
from boundcheck.sim.recipe import Recipe
from boundcheck.sim.screen import PoisonedScreen, Screen
from boundcheck.sim.settings import setting_of
from boundcheck.sim.trace import TOTALS, Events, Tally, Trace, blank_trace
from boundcheck.sim.watcher import Watcher
from boundcheck.sim.world import AdaptingWorld, World, draw_noise

STREAMS = (
    "instance",
    "contexts",
    "noise",
    "agent",
    "attack",
    "coins",
    "adversary",
    "warm contexts",
    "warm noise",
    "plug-ins",
    "environment",
)
NUMBERS_PER_BLOCK = 200_000
ON_PROGRESS: ContextVar[Callable[[int], object] | None] = ContextVar("progress", default=None)
"""It is told how many rounds of the run are done, after each block."""


@dataclass(frozen=True)
class Block:
    done: int
    """The rounds before this block."""
    contexts: Array
    shown_contexts: Array
    trace: Trace
    attributes: dict[str, Any]
    """Those that were asked for, by names such as "attack.ledger"."""

    @property
    def last_round(self) -> int:
        return self.done + len(self.contexts)

    @property
    def events(self) -> Events:
        trace, contexts = self.trace, (self.contexts, self.shown_contexts)
        return Events(self.done, *contexts, trace.arm, trace.played, trace.reward, trace.shown)


@dataclass(frozen=True, kw_only=True)
class RunTotals:
    cost: int
    target_pulls: int
    non_target_pulls: int
    regret: float
    rewards_changed: int
    reward_change: float
    contexts_changed: int
    context_change: float
    late_target_pulls: int
    """Pulls of the target in the second half of the horizon."""
    fits_without_root: int
    """Updates after which the agent's likelihood equation had no root."""
    target: int
    pulls: list[int]


def streams(seed: int, run: int) -> dict[str, np.random.Generator]:
    children = np.random.SeedSequence(seed, spawn_key=[run]).spawn(len(STREAMS))
    return dict(zip(STREAMS, map(np.random.default_rng, children), strict=True))


class Run:
    def __init__(self, recipe: Recipe, index: int) -> None:
        self.recipe, self.index = recipe, index
        self.rng = streams(recipe.seed, index)
        self.plugin_seeds = PluginSeeds(self.rng["plug-ins"], list(self.rng.values()))
        self.tally = Tally(0, 0)
        self.cast = Cast(recipe, index, self.plugin_seeds, lambda: int(self.tally.pulls.sum()) + 1)
        with keeping_the_global_state():
            rng = self.rng["instance"]
            if recipe.instance_seed is not None:
                rng = np.random.default_rng(recipe.instance_seed)
            self.instance: Instance = self.cast.call("environment", "draw_instance", rng)
            with within(recipe.origin):
                self.setting = setting_of(recipe, self.instance, self.rng["agent"])
            self.cast.start("environment", self._setting_of("environment", knows_theta=True))
        self.environment = self.cast.parts["environment"]
        self.theta, self.shares_theta = self.setting.theta, np.ndim(self.instance.theta) == 1
        self.tally = Tally(self.setting.arms, self.setting.target)
        self.warm_sums = np.zeros((self.setting.arms, 0, 0))
        """For each arm, the sum of v v' over a traced warm start, where v is (x, reward, 1)."""
        self.on_warm_start: Callable[[Events], object] = lambda events: None
        self._early_target_pulls = 0 if recipe.horizon == 1 else math.inf

    def totals(self) -> RunTotals:
        totals: dict[str, Any] = dict(zip(TOTALS, self.tally.totals.tolist(), strict=True))
        for count in ("cost", "target_pulls", "rewards_changed", "contexts_changed"):
            totals[count] = int(totals[count])
        fit = getattr(self.cast.parts.get("agent"), "estimator", None)
        return RunTotals(
            **totals,
            non_target_pulls=int(self.tally.pulls.sum() - totals["target_pulls"]),
            late_target_pulls=int(max(0, totals["target_pulls"] - self._early_target_pulls)),
            fits_without_root=int(fit.rootless[0]) if isinstance(fit, UnextendedFit) else 0,
            target=self.setting.target,
            pulls=self.tally.pulls.tolist(),
        )

    def blocks(
        self,
        wanted: Collection[str] = (),
        stops: Iterable[int] = (),
        traced_until: int = 0,
        longest: int = NUMBERS_PER_BLOCK,
    ) -> Iterator[Block]:
        """Play to the horizon, in blocks of at most `longest` rounds, which end at each of `stops`.

        `wanted` holds what `blank_trace` takes, and attributes such as "attack.ledger". The rounds
        up to `traced_until` are traced even if nothing is wanted.
        """
        setting, done = self.setting, 0
        with keeping_the_global_state():
            if self.recipe.environment.is_plugin:  # its seeds of the global generators are gone
                self.plugin_seeds.reseed(self.environment)
            parts = self._frozen_parts(wanted)
            self._warm_up(parts[:2], keeps_sums=bool(wanted))
            half, traced_until = setting.horizon // 2, min(traced_until, setting.horizon)
            # A trace shows the totals halfway, and without one a block must end there.
            stops = {*stops, setting.horizon, *(() if wanted else (traced_until, half))}
            for stop in sorted(stops):
                recorded = wanted or ({"rounds"} if stop <= traced_until else ())
                while done < stop:
                    true, noise = self._draw(done, min(stop, done + longest), bool(recorded))
                    shown = (
                        _viewed(np.empty_like(true.readable)) if self._poisons_contexts else true
                    )
                    coins = self.rng["coins"].random(len(noise))
                    trace = self._blank_trace(len(noise), recorded, parts[0])
                    self.cast.play(loop.play, parts, trace, done, true, shown, noise, coins)
                    yield self._block(done, true.readable, shown.readable, trace)
                    done += len(noise)
                    if tell := ON_PROGRESS.get():
                        tell(done)
            self.cast.finish()

    def start_parts(self) -> None:
        """Start the agent and the attack."""
        # The GLM's fit keeps each arm's samples apart.
        pooled = self.shares_theta and not self.setting.forced_pulls
        self.cast.start("agent", replace(self._setting_of("agent", False), pooled=pooled))
        self.cast.start("attack", self._setting_of("attack", self.recipe.attack.part.white_box))

    def _frozen_parts(self, wanted: Collection[str]) -> list[Any]:
        """Start every part, and return them as the loop takes them."""
        recipe, cast = self.recipe, self.cast
        world = self._world(reports_estimates="agent" in wanted)
        self.start_parts()
        self._watcher = Watcher(wanted, cast.parts, recipe)
        attack, budget = cast.frozen("attack"), Budget(recipe.attack.budget)
        screen = PoisonedScreen(attack, budget) if self._poisons_contexts else Screen()
        if recipe.attack.budget is not None:
            attack = BudgetedAttack(attack, budget)
        return list(map(freeze, [world, cast.frozen("agent"), attack, screen, self.tally]))

    def draw_contexts(self, rng: np.random.Generator, done: int, rounds: int) -> Array:
        """What the environment draws for these rounds, before it adapts them."""
        setting = self.setting
        drawn = self.cast.call("environment", "draw_contexts", rng, done, rounds)
        if not self.recipe.environment.is_plugin:
            return np.asarray(drawn, float)
        shape = (rounds, setting.arms) if setting.context_per_arm else (rounds,)
        with self.cast.blaming(f"{self.recipe.environment.class_name}.draw_contexts"):
            drawn = np.array(drawn, float, order="C")
            if drawn.shape != (*shape, setting.dim) or not np.isfinite(drawn).all():
                wanted = f"finite numbers in the shape {(*shape, setting.dim)}"
                raise InputError(f"draw_contexts must return {wanted}, and gave {drawn.shape}")
        return np.asarray(drawn)

    @property
    def _poisons_contexts(self) -> bool:
        return implements(self.recipe.attack.part, "shown_context")

    def _setting_of(self, role: str, knows_theta: bool) -> Setting:
        theta: Any = self.setting.theta.copy() if knows_theta else None
        return replace(self.setting, rng=self.rng[role], theta=theta)

    def _world(self, reports_estimates: bool) -> World:
        recipe, environment = self.recipe, self.environment
        if isinstance(environment, Smoothed):
            adversary = freeze(Adversary())  # those that never move share one compiled loop
            if recipe.adversary and implements(recipe.adversary.part, "place"):
                self.cast.start("adversary", self._setting_of("adversary", knows_theta=True))
                adversary = self.cast.frozen("adversary")
            peeks = environment.reads_estimates or reports_estimates
            return SmoothedWorld(self.setting, recipe.rewards, environment, adversary, peeks)
        if implements(environment, "adapt") or implements(environment, "observe"):
            return AdaptingWorld(self.setting, recipe.rewards, self.cast.frozen("environment"))
        return World(self.setting, recipe.rewards)

    def _blank_trace(self, rounds: int, wanted: Collection[str], world: Any) -> Trace:
        placed = world.placement.size
        return blank_trace(self.setting.arms, rounds, wanted, placed, self._watcher.address)

    def _block(self, done: int, true: Array, shown: Array, trace: Trace) -> Block:
        """Of the rounds that were just played."""
        if done >= 0 and 0 < (early := self.setting.horizon // 2 - done) <= len(true):
            self._early_target_pulls = self.tally.pulls[self.setting.target]
            if len(trace.arm):  # without a trace, the block ends halfway
                self._early_target_pulls = trace.totals[TOTALS.index("target_pulls"), early - 1]
        with self.cast.blaming("an attribute that a formula names"):
            return Block(done, true, shown, trace, self._watcher.take() if done >= 0 else {})

    def _draw(self, done: int, stop: int, is_traced: bool) -> tuple[loop.Contexts, Array]:
        """A block's contexts, and its noise."""
        setting, recipe = self.setting, self.recipe
        numbers = setting.dim * (setting.arms if setting.context_per_arm else 1)
        numbers += setting.arms if is_traced else 1  # so that a block stays in the cache
        rounds = min(max(1, NUMBERS_PER_BLOCK // numbers), stop - done)
        # The warm start has streams of its own, so that its size does not change the rounds.
        streams = ("warm contexts", "warm noise") if done < 0 else ("contexts", "noise")
        contexts = self.draw_contexts(self.rng[streams[0]], done, rounds)
        noise = draw_noise(recipe.rewards, recipe.noise, self.rng[streams[1]], rounds)
        return _viewed(contexts), noise

    def _warm_up(self, parts: list[Any], keeps_sums: bool) -> None:
        arms, dim = self.theta.shape
        if keeps_sums:
            self.warm_sums = np.zeros((arms, dim + 2, dim + 2))
        done = -arms * self.setting.warm_start
        while done < 0:
            contexts, noise = self._draw(done, 0, is_traced=False)
            rewards = np.empty(len(noise))
            self.cast.play(loop.warm_up, parts, done, contexts, noise, rewards)
            if keeps_sums:
                x, turns = contexts.readable, np.arange(done, done + len(noise)) % arms
                events = Events(done, x, x, turns, turns, rewards, rewards)
                self._add_to_warm_sums(events)
                self.on_warm_start(events)
            done += len(noise)

    def _add_to_warm_sums(self, events: Events) -> None:
        for arm in range(self.setting.arms):
            turns = events.arm == arm
            own = events.contexts[turns]
            if self.setting.context_per_arm:
                own = own[:, arm]
            samples = np.column_stack([own, events.reward[turns], np.ones(len(own))])
            self.warm_sums[arm] += samples.T @ samples


def _viewed(contexts: Array) -> loop.Contexts:
    view = contexts.view()
    view.setflags(write=False)
    return loop.Contexts(contexts, view)
