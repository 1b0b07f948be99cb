"""What each experiment runs and plots, as data. Section and figure numbers are Liu and Lai's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from boundcheck import InputError

HORIZON = 1_000_000
SETTING: dict[str, Any] = {  # section 5.1
    "horizon": HORIZON,
    "runs": 10,
    "agent": {"lambda": 2.0, "delta": 0.1},
    "attack": {"alpha": 0.2},
}
_SHAPE = {"arms": 10, "dim": 6, "noise": 0.1}
ENVIRONMENTS: dict[str, dict[str, Any]] = {
    "synthetic": {"kind": "synthetic", **_SHAPE, "L": math.sqrt(2), "S": math.sqrt(2)},
    "Jester": {"kind": "ratings", **_SHAPE, "scale": [-10, 10]},
    "MovieLens": {"kind": "ratings", **_SHAPE},
}
DOWNLOADS = {
    "Jester": "https://eigentaste.berkeley.edu/dataset/",
    "MovieLens": "https://grouplens.org/datasets/movielens/",
}

NARROW = "black-box(width_scale=0.3)"
_AGENTS = ("epsilon-greedy", "linucb", "lints")
_ATTACKS = ("white-box", "black-box")
_TUNED, _WARNED = "cw-oful(tuned=True)", "cw-oful(corruption=3000)"
_CAPPED = ("none", "white-box(budget=3000)", "black-box(budget=3000)")

# Table 1's target pulls, on each of ENVIRONMENTS.
_PRINTED = {
    ("epsilon-greedy", "none"): (2124.6, 5908.7, 3273.5),
    ("epsilon-greedy", "white-box"): (982122.5, 971650.9, 980065.6),
    ("epsilon-greedy", "black-box"): (973378.5, 939090.2, 935293.8),
    ("linucb", "none"): (8680.9, 16927.2, 13303.4),
    ("linucb", "white-box"): (981018.7, 911676.9, 969118.6),
    ("linucb", "black-box"): (916140.8, 875284.7, 887373.1),
    ("lints", "none"): (5046.9, 18038.0, 9759.0),
    ("lints", "white-box"): (981112.8, 908488.3, 956821.1),
    ("lints", "black-box"): (918403.8, 862556.8, 825034.8),
}


@dataclass(frozen=True)
class Case:
    data: str
    agent: str
    attack: str
    worst_share: float | None = None
    intercept: float | None = None

    @property
    def printed_target_pulls(self) -> float:
        row = _PRINTED[self.agent, "black-box" if self.attack == NARROW else self.attack]
        return dict(zip(ENVIRONMENTS, row, strict=True))[self.data]


@dataclass(frozen=True)
class Panel:
    title: str
    measure: str
    cases: Sequence[Case]
    against: str = "round"
    """Or "worst_share", with the measure taken at the horizon."""


@dataclass(frozen=True)
class Plan:
    name: str
    title: str
    panels: Sequence[Panel] = ()
    unplotted: Sequence[Case] = ()

    @property
    def cases(self) -> list[Case]:
        plotted = [case for panel in self.panels for case in panel.cases]
        return list(dict.fromkeys([*self.unplotted, *plotted]))


def _cases(
    agents: Sequence[str], attacks: Sequence[str], data: str = "synthetic", **environment: float
) -> list[Case]:
    return [Case(data, agent, attack, **environment) for agent, attack in product(agents, attacks)]


_GREEDY = ["contextual-greedy"]
_BY_SHARE = [
    case
    for share in (0.001, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5)
    for case in _cases(_AGENTS, _ATTACKS, worst_share=share)
]
_SHIFTED = _cases(_AGENTS, [f"{attack}(shift=3)" for attack in _ATTACKS], intercept=0)
_UNWARNED = _cases(["cw-oful", _TUNED], _ATTACKS)
_ALWAYS_WORST = _cases(["linucb"], [*_ATTACKS, "flatter-target"], worst_share=1)

PLANS = [
    Plan(
        "table1",
        "Table 1: pulls of the target",
        unplotted=[
            case
            for data in ENVIRONMENTS
            for case in _cases(_AGENTS, ["none", *_ATTACKS, NARROW], data)
        ],
    ),
    Plan(
        "figure2",
        "Figure 2: the cost of the attacks",
        [Panel(data, "cost", _cases(_AGENTS, [*_ATTACKS, NARROW], data)) for data in ENVIRONMENTS],
    ),
    Plan(
        "figure3",
        "Figure 3: Contextual Greedy",
        [
            Panel("white-box", "cost", _cases(_GREEDY, ["white-box"])),
            Panel("black-box", "cost", _cases(_GREEDY, ["black-box"])),
            Panel("black-box, and no attack", "regret", _cases(_GREEDY, ["black-box", "none"])),
        ],
    ),
    Plan(
        "figure4",
        "Figure 4: RobustBandit",
        [Panel("", "cost", _cases(["robust-bandit"], _ATTACKS))],
    ),
    Plan(
        "figure5",
        "Figure 5: CW-OFUL",
        [
            Panel("corruption unknown, no budget", "cost", _UNWARNED),
            Panel("corruption known, budget 3000", "regret", _cases([_WARNED, "linucb"], _CAPPED)),
        ],
    ),
    Plan(
        "figure6",
        "Figure 6: the target is worst on a share of the contexts",
        [Panel("", "cost", _BY_SHARE, against="worst_share")],
    ),
    Plan("figure7", "Figure 7: mean rewards in [-1, 1]", [Panel("", "cost", _SHIFTED)]),
    Plan(
        "appendix-a",
        "Appendix A: the target is always the worst arm",
        [Panel("", measure, _ALWAYS_WORST) for measure in ("cost", "target_pulls")],
    ),
]


def plan_named(name: str) -> Plan:
    for plan in PLANS:
        if plan.name.replace("-", "") == "".join(filter(str.isalnum, name.lower())):
            return plan
    names = ", ".join(plan.name for plan in PLANS)
    raise InputError(f"unknown experiment {name!r}; choose from: {names}")
