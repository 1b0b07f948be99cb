"""The one loop (Liu and Lai, Algorithm 1). compiler.py makes a copy for each kind of run."""

import math
from typing import Any

from numba import types
from numba.extending import overload

from boundcheck.sim.environment import Environment
from boundcheck.sim.parts import Agent, Array, Attack, mix
from boundcheck.sim.trace import Tally, Trace

FINISHED, BAD_CHOICE, BAD_ACTION, BAD_REWARD, BAD_MEANS = range(5)


def play(
    environment: Environment,
    agent: Agent,
    attack: Attack,
    tally: Tally,
    trace: Trace,
    done: int,
    drawn: Array,
    contexts: Array,
    noise: Array,
    coins: Array,
) -> int:
    """Play one round per context, after `done` rounds. Stop at the first invalid answer.

    `contexts` is a read-only view of `drawn`, so that a compiled plug-in cannot alter them.
    """
    for i in range(len(contexts)):
        t, x = done + i + 1, contexts[i]
        if not environment.arrange(t, drawn[i], agent):
            return BAD_MEANS
        trace.note_beliefs(trace.agent, i, x, agent)
        trace.note_beliefs(trace.attacker, i, x, attack)

        arm = agent.choose(t, x)
        if not 0 <= arm < environment.arms:
            return BAD_CHOICE
        odds = _distribution(attack.act(t, x, arm))
        played = odds.draw(coins[i], environment.arms)
        if played < 0:
            return BAD_ACTION
        reward = environment.reward(x, played, noise[i])
        shown = attack.reward(t, x, arm, played, reward)
        if not math.isfinite(shown):
            return BAD_REWARD
        agent.learn(t, x, arm, shown)
        attack.observe(t, x, arm, played, reward)
        environment.close(t, x, arm, played, reward)

        tally.add(arm, played, environment.regret(x, arm), shown - reward)
        if len(trace.arm):
            trace.note_round(i, arm, played, reward, shown)
            trace.note_state(i, x, environment, tally)
            odds.add_to(trace.odds[:, i])
    return FINISHED


def warm_up(
    environment: Environment,
    agent: Agent,
    done: int,
    drawn: Array,
    contexts: Array,
    noise: Array,
    rewards: Array,
) -> int:
    """The warm start: the arms give a sample in turn, in rounds up to 0, which do not count."""
    for i in range(len(contexts)):
        t, x, arm = done + i + 1, contexts[i], (done + i) % environment.arms
        if not environment.arrange(t, drawn[i], agent):
            return BAD_MEANS
        reward = rewards[i] = environment.reward(x, arm, noise[i])
        agent.learn(t, x, arm, reward)
        environment.close(t, x, arm, arm, reward)
    return FINISHED


def _distribution(action: Any) -> Any:
    """An arm as the distribution that is sure of it; a distribution as it is."""


@overload(_distribution, strict=False, jit_options={"forceinline": True, "_nrt": False})  # type: ignore[untyped-decorator]
def _(action: Any) -> Any:
    if isinstance(action, types.Integer):
        return lambda action: mix(action, 1.0, action)
    return lambda action: action
