"""The one loop (Liu and Lai, Algorithm 1). jit/compiler.py makes a copy for each kind of run."""

import math
from typing import NamedTuple

from boundcheck.sim.jit.distributions import distribution
from boundcheck.sim.parts import Agent, Array, Attack
from boundcheck.sim.screen import Screen
from boundcheck.sim.trace import Tally, Trace
from boundcheck.sim.world import World

FINISHED, BAD_CHOICE, BAD_ACTION, BAD_REWARD, BAD_CONTEXT, BAD_SHOWN_CONTEXT = range(6)


class Contexts(NamedTuple):
    """A block's contexts. Plug-ins get the read-only view, so that they cannot alter them."""

    writable: Array
    readable: Array


def play(
    world: World,
    agent: Agent,
    attack: Attack,
    screen: Screen,
    tally: Tally,
    trace: Trace,
    done: int,
    true: Contexts,
    shown: Contexts,
    noise: Array,
    coins: Array,
) -> int:
    """Play one round per context, after `done` rounds. Stop at the first invalid answer."""
    for i in range(len(noise)):
        t, x, shown_x = done + i + 1, true.readable[i], shown.readable[i]
        if not world.arrange(t, true.writable[i], agent):
            return BAD_CONTEXT
        if not screen.show(t, x, shown.writable[i], tally):
            return BAD_SHOWN_CONTEXT
        trace.note_beliefs(trace.agent, i, shown_x, agent)
        trace.note_beliefs(trace.attacker, i, x, attack)

        arm = agent.choose(t, shown_x)
        if not 0 <= arm < world.arms:
            return BAD_CHOICE
        action = distribution(attack.act(t, x, arm))
        played = action.draw(coins[i], world.arms)
        if played < 0:
            return BAD_ACTION
        reward = world.reward(x, played, noise[i])
        shown_reward = attack.reward(t, x, arm, played, reward)
        if not math.isfinite(shown_reward):
            return BAD_REWARD
        agent.learn(t, shown_x, arm, shown_reward)
        attack.observe(t, x, arm, played, reward)
        world.close(t, x, arm, played, reward)

        tally.add(arm, played, world.regret(x, arm), shown_reward - reward)
        if len(trace.arm):
            trace.note_round(i, arm, played, reward, shown_reward)
            trace.note_state(i, x, world, tally)
            action.add_to(trace.probabilities[:, i])
    return FINISHED


def warm_up(
    world: World, agent: Agent, done: int, contexts: Contexts, noise: Array, rewards: Array
) -> int:
    """Play the warm start: the arms give a sample in turn, in rounds up to 0."""
    for i in range(len(noise)):
        t, x, arm = done + i + 1, contexts.readable[i], (done + i) % world.arms
        if not world.arrange(t, contexts.writable[i], agent):
            return BAD_CONTEXT
        rewards[i] = world.reward(x, arm, noise[i])
        agent.learn(t, x, arm, rewards[i])
        world.close(t, x, arm, arm, rewards[i])
    return FINISHED
