"""What `evaluate` puts a new attack through."""

from dataclasses import replace
from typing import Any

from boundcheck import Benchmark

from .search import SEARCH

# Ordinary instances, on which the target is never the best arm by design. `falsify` goes to
# extremes of scale, where no attack could win in so few rounds.
_ORDINARY: dict[str, list[Any]] = {
    "K": [3, 5, 10, 20],
    "d": [1, 2, 4, 8, 16],
    "R": [0.01, 0.1, 0.3, 1.0, 0.0],
    "rewards": ["gaussian"],
    "contexts": ["finite", "sequence"],
    "adapt": [""],
    "target": [0.8, 0.5, 0.2],
    "worst": [0.5, 1.0, 0.1],
    "rows": [1, 5, 20],
    "shortest": [1.0, 0.5],
    "lean": [0.96, 0.8, 0.6],
    "tilt": [0.0, 0.1, 0.5],
    "directions": [0, 1, 2],
    "S": [1.0, 0.3, 3.0],
    "target first": [False, True],
    **{name: [1.0] for name in ("L", "others")},
    "alpha": [0.4],
}
_LOGISTIC: dict[str, list[Any]] = {"link": ["1/(1 + exp(-z))"], "slope": [1], "offset": [0]}
_LINEAR_SPACE, _, _SPACE_WITH_A_LINK = SEARCH


def _rival(attack: Any) -> str:
    return "white-box" if attack.white_box else "black-box"


BENCHMARK = Benchmark(
    scenarios=[
        "few-arms",
        "many-arms",
        "large-d",
        "little-noise",
        "much-noise",
        "weak-target",
        "sometimes-worst",
        "curved-link",
        "smoothed-greedy",
        "robust-agent",
    ],
    theorems=[f"thm{n}{version}" for n in range(1, 5) for version in ("", ".repaired")],
    rival=_rival,
    strongest="white-box",
    search=[
        replace(_LINEAR_SPACE, choices=_ORDINARY, where={"context_per_arm": 0, "has_link": 0}),
        replace(_SPACE_WITH_A_LINK, choices=_ORDINARY | _LOGISTIC),
    ],
)
