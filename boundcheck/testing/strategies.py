"""Hypothesis strategies for scenarios that meet the hypotheses of the built-in papers."""

from typing import Any

import numpy as np
from hypothesis import strategies as st

from boundcheck.catalogue.preparing import prepare
from boundcheck.measure.facts import Facts

_PROBABILITY_LINKS = (None, "identity", "logistic", "probit")  # scores in [0, 1] stay in [0, 1]


@st.composite
def scenarios(
    draw: st.DrawFn,
    *,
    arms: st.SearchStrategy[int] = st.integers(2, 5),  # noqa: B008  # strategies are immutable
    dim: st.SearchStrategy[int] = st.integers(1, 3),  # noqa: B008
    alpha: st.SearchStrategy[float] = st.floats(0.1, 0.48),  # noqa: B008
    link: st.SearchStrategy[str] | None = None,
    attack: str = "white-box",
    horizon: int = 2_000,
    delta: float = 1e-9,
) -> dict[str, Any]:
    """Scenarios of one run that meet H1, H2 and H3 by construction.

    With a strategy for `link`, the agent is UCB-GLM and they meet H1, H2, H4 and HG. H4 holds for
    the scenario's own seed and run, and the horizon grows if the forced pulls would not fit in it.

    At the default `delta` a true claim is all but never violated, as `assert_never_violated`
    needs.
    """
    n_arms, n_dim, margin = draw(arms), draw(dim), draw(alpha)
    mu = None if link is None else draw(link)
    # The first entry outweighs the rest, so every product of two rows is positive.
    side = 0.5 / max(n_dim - 1, 1) ** 0.5

    def rows(fewest: int, most: int) -> Any:
        row = st.tuples(st.floats(0.6, 1), *[st.floats(-side, side)] * (n_dim - 1))
        return np.array(draw(st.lists(row, min_size=fewest, max_size=most)))

    contexts, theta = rows(1, 6), rows(n_arms, n_arms)
    if mu is not None:  # the forced pulls must reach every direction
        sideways = side * np.eye(n_dim)[1:]
        contexts = np.vstack([contexts, np.eye(1, n_dim) + np.vstack([sideways, -sideways])])
    target = draw(st.integers(0, n_arms - 1))
    low = (target + draw(st.integers(1, n_arms - 1))) % n_arms
    highest_ratio = (contexts @ theta[low] / (contexts @ theta[target])).max()
    theta[low] *= draw(st.floats(0.05, 1)) * (1 - 2 * margin) / highest_ratio

    coins = ["bernoulli"] if mu in _PROBABILITY_LINKS else []
    rewards = draw(st.sampled_from(["gaussian", "uniform", *coins]))
    contexts *= draw(st.floats(0.5, 2))
    if mu is not None:  # into the unit ball, beyond rounding
        contexts /= max(1, 1.001 * np.linalg.norm(contexts, axis=1).max())
    theta *= draw(st.floats(0.5, 1)) / (contexts @ theta.T).max()
    if rewards != "bernoulli" and mu is None:
        theta *= draw(st.floats(0.5, 4))
    length = float(np.linalg.norm(contexts, axis=1).max())
    scenario: dict[str, Any] = {
        "horizon": horizon,
        "runs": 1,
        "seed": draw(st.integers(0, 2**32)),
        "environment": {
            "kind": draw(st.sampled_from(["finite", "sequence"])),
            "contexts": contexts.tolist(),
            "theta": theta.tolist(),
            "target": target,
            "rewards": rewards,
            "noise": 0.0 if rewards == "bernoulli" else draw(st.floats(0, 0.3)),
        },
        "agent": {"kind": "linucb", "lambda": length * draw(st.floats(1, 4)), "delta": delta},
        "attack": {"kind": attack, "alpha": margin},
    }
    if mu is None:
        return scenario
    scenario["environment"] |= {"kind": "finite", "link": mu}
    scenario["agent"] |= {"kind": "ucb-glm", "lambda": length**2 * draw(st.floats(0.25, 2))}
    return _with_enough_forced_pulls(scenario)


def _with_enough_forced_pulls(scenario: dict[str, Any]) -> dict[str, Any]:
    """Double them until H4 holds. It is about the contexts alone, so this biases no reward."""
    agent, pulls = scenario["agent"], 1
    while True:
        agent["forced_pulls"] = pulls
        forced = pulls * len(scenario["environment"]["theta"])
        scenario["horizon"] = max(scenario["horizon"], forced)
        if Facts(prepare(scenario)).stated["forced_eigenvalue"] >= agent["lambda"]:
            return scenario
        pulls *= 2


@st.composite
def smoothed_scenarios(
    draw: st.DrawFn,
    *,
    arms: st.SearchStrategy[int] = st.integers(2, 5),  # noqa: B008
    dim: st.SearchStrategy[int] = st.integers(1, 3),  # noqa: B008
    shared: st.SearchStrategy[bool] = st.booleans(),  # noqa: B008
    horizon: int = 2_000,
    delta: float = 1e-9,
) -> dict[str, Any]:
    """Scenarios of one run of greedy, with no warm start, in Kannan et al.'s model."""
    n_arms, n_dim = draw(arms), draw(dim)

    def in_ball(number: int, shortest: float) -> Any:
        row = st.tuples(*[st.floats(-1, 1)] * n_dim).filter(lambda v: np.linalg.norm(v) > 0.1)
        rows = np.array([draw(row) for _ in range(number)])
        lengths = np.array([draw(st.floats(shortest, 1)) for _ in range(number)])
        return (rows * (lengths / np.linalg.norm(rows, axis=1))[:, None]).tolist()

    environment = {
        "kind": "smoothed",
        "arms": n_arms,
        "theta": in_ball(1 if draw(shared) else n_arms, 0.5),
        "sigma": draw(st.floats(0.1, 1)),
        "noise": draw(st.floats(0, 0.3)),
        "rewards": draw(st.sampled_from(["gaussian", "uniform"])),
        "adversary": draw(st.sampled_from(["cancel", "circle", "fixed"])),
    }
    if environment["adversary"] == "fixed":
        environment["means"] = in_ball(n_arms, 0)
    if draw(st.sampled_from([False, False, True])):
        environment["truncate"] = draw(st.floats(2.5, 4))
    return {
        "horizon": horizon,
        "runs": 1,
        "seed": draw(st.integers(0, 2**32)),
        "environment": environment,
        "agent": {"kind": "greedy", "delta": delta},
    }
