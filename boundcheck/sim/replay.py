"""Takes an agent and an attack through rounds that were played elsewhere.

They learn from what happened there, and are only asked what they would have done.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from boundcheck.base.generators import keeping_the_global_state
from boundcheck.sim import loop
from boundcheck.sim.attacks.no_attack import NoAttack
from boundcheck.sim.environments.smoothed import Smoothed
from boundcheck.sim.jit.distributions import distribution
from boundcheck.sim.jit.records import freeze
from boundcheck.sim.parts import Agent, Array, Attack
from boundcheck.sim.run import Block, Run
from boundcheck.sim.screen import Screen
from boundcheck.sim.trace import Events, Tally, Trace
from boundcheck.sim.world import World


class Due(NamedTuple):
    """What the replayed parts would have done. The attack's distribution is in the trace."""

    arm: Any
    indices: Array
    """Each arm's `pull_index`, a row per arm."""
    shown_contexts: Array
    shown_reward: Array
    means: Array
    """Where a smoothed environment's adversary would have put the contexts."""


class Replay(Run):
    """A run that draws nothing. Call `start`, and then `add` for each stretch of rounds."""

    def start(self, wanted: Collection[str], with_attack: bool, has_own_contexts: bool) -> None:
        """`wanted` is as for `blocks`. Without `has_own_contexts`, any context may turn up."""
        if not has_own_contexts:
            self.setting = replace(self.setting, distinct_contexts=0)
        self._wanted, (arms, dim) = {"rounds", *wanted}, self.theta.shape
        with keeping_the_global_state():
            self._parts = self._frozen_parts(self._wanted)
        if not with_attack:
            self._parts[2:4] = freeze(NoAttack()), freeze(Screen())
        self._parts.append(freeze(Tally(arms, 0)))  # for the screen, whose changes are not made
        self.warm_sums = np.zeros((arms, dim + 2, dim + 2))

    def add(self, events: Events) -> tuple[Block, Due]:
        """The rounds must lie all in the warm start, or all after it."""
        events, setting, rounds = events.plain(), self.setting, len(events.arm)
        trace = self._blank_trace(rounds, self._wanted, self._parts[0])
        due = Due(
            np.empty(rounds, np.int64),
            np.empty((setting.arms, rounds)),
            events.contexts.copy(),
            np.empty(rounds),
            np.zeros_like(events.contexts),
        )
        changes = np.linalg.norm(events.shown_contexts - events.contexts, axis=-1)
        moved = changes.reshape(rounds, -1).sum(axis=1)
        self.cast.play(replay, self._parts, trace, events, moved, due)
        if events.done < 0:
            self._add_to_warm_sums(events)
        return self._block(events.done, events.contexts, events.shown_contexts, trace), due

    def _world(self, reports_estimates: bool) -> World:
        if isinstance(self.environment, Smoothed):
            return super()._world(reports_estimates)
        return World(self.setting, self.recipe.rewards)  # the contexts are already adapted


def replay(
    world: World,
    agent: Agent,
    attack: Attack,
    screen: Screen,
    tally: Tally,
    spare_tally: Tally,
    trace: Trace,
    events: Events,
    moved: Array,
    due: Due,
) -> int:
    """As loop.play, except that each step goes on from what happened, and not from its answer."""
    for i in range(len(events.arm)):
        t, x, shown_x = events.done + i + 1, events.contexts[i], events.shown_contexts[i]
        arm, played = events.arm[i], events.played[i]
        reward, shown_reward = events.reward[i], events.shown_reward[i]
        if not world.arrange(t, due.means[i], agent):
            return loop.BAD_CONTEXT
        if t < 1:
            agent.learn(t, x, arm, reward)
            world.close(t, x, arm, arm, reward)
            continue
        if not screen.show(t, x, due.shown_contexts[i], spare_tally):
            return loop.BAD_SHOWN_CONTEXT
        trace.note_beliefs(trace.agent, i, shown_x, agent)
        trace.note_beliefs(trace.attacker, i, x, attack)

        due.arm[i] = agent.choose(t, shown_x)
        for each in range(world.arms):
            due.indices[each, i] = agent.pull_index(t, shown_x, each)
        action = distribution(attack.act(t, x, arm))
        if action.draw(0.5, world.arms) < 0:
            return loop.BAD_ACTION
        due.shown_reward[i] = attack.reward(t, x, arm, played, reward)
        agent.learn(t, shown_x, arm, shown_reward)
        attack.observe(t, x, arm, played, reward)
        world.close(t, x, arm, played, reward)

        tally.add(arm, played, world.regret(x, arm), shown_reward - reward)
        tally.add_context_change(moved[i])
        trace.note_round(i, arm, played, reward, shown_reward)
        trace.note_state(i, x, world, tally)
        action.add_to(trace.probabilities[:, i])
    return loop.FINISHED
