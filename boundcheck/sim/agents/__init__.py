"""The built-in agents, by the name that a scenario gives them."""

from boundcheck.sim.agents.contextual_greedy import ContextualGreedy
from boundcheck.sim.agents.cw_oful import CwOful, CwOfulShared
from boundcheck.sim.agents.epsilon_greedy import EpsilonGreedy
from boundcheck.sim.agents.greedy import Greedy
from boundcheck.sim.agents.lints import LinTS
from boundcheck.sim.agents.linucb import LinUCB
from boundcheck.sim.agents.oful import Oful
from boundcheck.sim.agents.robust_bandit import RobustBandit
from boundcheck.sim.agents.try_once import TryOnce
from boundcheck.sim.agents.ucb import Ucb, Ucb1, UcbDelta
from boundcheck.sim.agents.ucb_glm import UcbGlm
from boundcheck.sim.parts import Agent

AGENTS: dict[str, type[Agent]] = {
    "linucb": LinUCB,
    "ucb-glm": UcbGlm,
    "greedy": Greedy,
    "try-once": TryOnce,
    "lints": LinTS,
    "epsilon-greedy": EpsilonGreedy,
    "contextual-greedy": ContextualGreedy,
    "robust-bandit": RobustBandit,
    "cw-oful": CwOful,
    "cw-oful-shared": CwOfulShared,
    "oful": Oful,
    "ucb": Ucb,
    "ucb1": Ucb1,
    "ucb-delta": UcbDelta,
}
