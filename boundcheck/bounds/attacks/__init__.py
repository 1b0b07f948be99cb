"""The attacks with which a new one is compared, on rewards, actions and contexts.

The algorithms are known from restatements and code. Every bound is ours, and is proved in
docs/theory/standard.md.
"""

from boundcheck import Paper
from boundcheck.bounds.oful import search

from . import on_linucb, on_ucb
from .names import NAMES

PAPER = Paper(
    "attacks",
    "Our bounds for attacks after Jun et al. (2018), Liu and Lai (2020) and Garcelon et al. (2020)",
    [*on_ucb.CLAIMS, *on_linucb.CLAIMS],
    lemmas=[*on_ucb.LEMMAS, *on_linucb.LEMMAS],
    title="Reward, action and context attacks",
    note="We know the attacks from restatements and code, not from the papers.",
    labels={
        f"{attack}.{claim}": f"{measure} under {attack}"
        for attack in ("reward-margin", "lcb", "reward-noise", "dilation")
        for claim, measure in (("pulls", "Missed pulls"), ("cost", "Cost"))
    },
    names=NAMES,
    options=["attack.margin", "attack.factor"],
    report={
        "attacks-reward-margin": ["reward-margin.cost"],
        "attacks-lcb": ["lcb.cost"],
        "attacks-reward-noise": ["reward-noise.cost"],
        "attacks-dilation": ["dilation.cost"],
    },
    search=[
        search.k_armed("ucb", "reward-margin", {"attack.margin": [0.1, 0.01, 1.0]}),
        search.k_armed("ucb", "lcb"),
        search.disjoint("linucb", "reward-noise"),
        search.disjoint("linucb", "dilation", {"attack.factor": [100.0, 4.0, 1e4]}),
    ],
)
