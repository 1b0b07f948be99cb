"""A theory checker for linear contextual bandits.

The names here and in `boundcheck.testing` are the public API; every other module is internal.
They load on first use, so that `bound` answers without the simulator.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from boundcheck.catalogue import list_names as list_names
    from boundcheck.check.audit.auditing import audit as audit
    from boundcheck.check.checking import check_scenario as check_scenario
    from boundcheck.check.comparison import compare as compare
    from boundcheck.check.falsify.falsifying import falsify as falsify
    from boundcheck.check.simulation import simulate as simulate
    from boundcheck.check.suite import make_report as make_report
    from boundcheck.claims.claim import Claim as Claim
    from boundcheck.claims.claim import Hypothesis as Hypothesis
    from boundcheck.claims.summary import bound as bound
    from boundcheck.errors import InputError as InputError
    from boundcheck.errors import InputWarning as InputWarning
    from boundcheck.errors import RunError as RunError
    from boundcheck.experiments.reproduction import reproduce as reproduce
    from boundcheck.sim.agents import LinUCB as LinUCB
    from boundcheck.sim.attacks import BlackBox as BlackBox
    from boundcheck.sim.attacks import WhiteBox as WhiteBox
    from boundcheck.sim.estimators.ridge import Ridge as Ridge
    from boundcheck.sim.parts import Adversary as Adversary
    from boundcheck.sim.parts import Agent as Agent
    from boundcheck.sim.parts import Attack as Attack
    from boundcheck.sim.parts import Setting as Setting
    from boundcheck.sim.parts import mix as mix

_HOMES = {
    "Claim": "claims.claim",
    "Hypothesis": "claims.claim",
    "bound": "claims.summary",
    "list_names": "catalogue",
    "audit": "check.audit.auditing",
    "check_scenario": "check.checking",
    "compare": "check.comparison",
    "falsify": "check.falsify.falsifying",
    "make_report": "check.suite",
    "InputError": "errors",
    "InputWarning": "errors",
    "RunError": "errors",
    "reproduce": "experiments.reproduction",
    "LinUCB": "sim.agents",
    "BlackBox": "sim.attacks",
    "WhiteBox": "sim.attacks",
    "Adversary": "sim.parts",
    "Agent": "sim.parts",
    "Attack": "sim.parts",
    "Setting": "sim.parts",
    "mix": "sim.parts",
    "Ridge": "sim.estimators.ridge",
    "simulate": "check.simulation",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'boundcheck' has no attribute {name!r}")
    return getattr(importlib.import_module(f"boundcheck.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
