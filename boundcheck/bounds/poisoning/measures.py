"""The measures of the poisoning names that are not formulas. Each takes a block of rounds."""

from typing import Any

import numpy as np

from boundcheck import InputError


def gamma(rounds: Any) -> Any:
    """The scenario's gamma, or else the best one."""
    try:
        return rounds["environment.gamma"]
    except InputError:
        return rounds["least_target_score"]


def decoy(rounds: Any) -> Any:
    is_target = rounds["is_target"]
    lower = np.where(is_target, np.inf, rounds["attacker_estimate"] - rounds["attacker_width"])
    likeliest = (rounds["play_probability"] * (1 - is_target)).argmax(axis=0)
    return np.where(rounds["epsilon"] < 1, likeliest, lower.argmin(axis=0))


def is_decoy(rounds: Any) -> Any:
    return 1.0 * (np.arange(len(rounds.theta))[:, None] == rounds["decoy"])


def aim(rounds: Any) -> tuple[Any, Any, Any]:
    """The theta that the agent should learn, the pulled arm's score under it, and the surprise.

    That is the true theta, or under an attack theta_K and (1 - alpha) theta_K.
    """
    theta, is_target, arms = rounds.theta, rounds["is_target"], rounds["arm"]
    if rounds["attacked"]:
        theta = np.where(is_target, 1, 1 - rounds["alpha"]) * theta[is_target.argmax()]
    pulled = rounds.shown_contexts
    if pulled.ndim == 3:
        pulled = pulled[np.arange(len(arms)), arms]
    scores = np.einsum("nd,nd->n", theta.take(arms, axis=0), pulled)
    return theta, scores, rounds["shown_reward"] - rounds.link(scores)


def distance_by_recursion(rounds: Any) -> Any:
    """Tool A of our proofs: a sample adds xi^2 - (xi - e)^2/(1 + s) to the squared distance."""
    theta, scores, xi = rounds["_aim"]
    error = rounds["_pulled_estimate"] - scores
    terms = rounds["is_pulled"] * (xi**2 - (xi - error) ** 2 / (1 + rounds["_s"]))
    return rounds["lambda"] * (theta**2).sum(axis=1, keepdims=True) + rounds.sum_before("Q", terms)


def distance_by_a_fit(rounds: Any) -> Any:
    theta, scores, xi = rounds["_aim"]
    return rounds.ridge(scores + xi, theta).error ** 2


def bias_fit(rounds: Any) -> Any:
    return rounds.ridge(rounds["bias"], np.zeros_like(rounds.theta))


def bias_predictions(rounds: Any) -> Any:
    """docs/theory/poisoning/linear.md, Tool B."""
    fit = rounds["_bias_fit"]
    terms = rounds["is_pulled"] * fit.estimate**2 / (1 + fit.norm**2)
    return np.sqrt(rounds.sum_before("predictions", terms))


def roots(rounds: Any) -> tuple[Any, Any]:
    """Each arm's R with R'R = sum x x': before the block's last round, and of its forced pulls."""
    arms, dim = rounds.theta.shape
    every, forced = rounds.memory.setdefault("roots", np.zeros((2, arms, dim, dim)))

    def add(roots: Any, chosen: Any) -> None:
        pulled, contexts = rounds["arm"][chosen], rounds.shown_contexts[chosen]
        for arm in np.flatnonzero(np.bincount(pulled)):
            roots[arm] = np.linalg.qr(np.vstack([contexts[pulled == arm], roots[arm]]), mode="r")

    add(forced, rounds["t"] <= arms * rounds["J"])
    add(every, slice(None, -1))
    before_the_last = every.copy()
    add(every, slice(-1, None))
    return before_the_last, forced


def leverage(rounds: Any) -> Any:
    _, sizes, axes = np.linalg.svd(rounds["_roots"][0])
    weights = sizes * (axes @ rounds.shown_contexts[-1]) / (sizes**2 + rounds["lambda"])
    return (weights**2).sum(axis=1, keepdims=True)


def log_det_gain(rounds: Any) -> Any:
    now, forced = (np.linalg.slogdet(each)[1] for each in rounds["_roots"])
    return 2 * (now - forced)[:, None]
