"""What each experiment runs and plots, as data. Section and figure numbers are Liu and Lai's."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import Any

from boundcheck import Case, Panel, Plan

SETTING: dict[str, Any] = {  # section 5.1
    "horizon": 1_000_000,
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

_NOTES = {
    NARROW: "black-box has the widths that the paper prints. width_scale=0.3 is not the paper's "
    "attack: that factor was chosen because it comes closer to the paper's figures."
}
_plan = partial(
    Plan, scenario=SETTING, environments=ENVIRONMENTS, downloads=DOWNLOADS, notes=_NOTES
)

PLANS = [
    _plan(
        "table1",
        "Table 1: pulls of the target",
        printed={
            case: _PRINTED[case.agent, "black-box" if case.attack == NARROW else case.attack][i]
            for i, data in enumerate(ENVIRONMENTS)
            for case in _cases(_AGENTS, ["none", *_ATTACKS, NARROW], data)
        },
    ),
    _plan(
        "figure2",
        "Figure 2: the cost of the attacks",
        [Panel(data, "cost", _cases(_AGENTS, [*_ATTACKS, NARROW], data)) for data in ENVIRONMENTS],
    ),
    _plan(
        "figure3",
        "Figure 3: Contextual Greedy",
        [
            Panel("white-box", "cost", _cases(_GREEDY, ["white-box"])),
            Panel("black-box", "cost", _cases(_GREEDY, ["black-box"])),
            Panel("black-box, and no attack", "regret", _cases(_GREEDY, ["black-box", "none"])),
        ],
    ),
    _plan(
        "figure4",
        "Figure 4: RobustBandit",
        [Panel("", "cost", _cases(["robust-bandit"], _ATTACKS))],
    ),
    _plan(
        "figure5",
        "Figure 5: CW-OFUL",
        [
            Panel("corruption unknown, no budget", "cost", _UNWARNED),
            Panel("corruption known, budget 3000", "regret", _cases([_WARNED, "linucb"], _CAPPED)),
        ],
    ),
    _plan(
        "figure6",
        "Figure 6: the target is worst on a share of the contexts",
        [Panel("", "cost", _BY_SHARE, against="worst_share")],
    ),
    _plan("figure7", "Figure 7: mean rewards in [-1, 1]", [Panel("", "cost", _SHIFTED)]),
    _plan(
        "appendix-a",
        "Appendix A: the target is always the worst arm",
        [Panel("", measure, _ALWAYS_WORST) for measure in ("cost", "target_pulls")],
    ),
]
