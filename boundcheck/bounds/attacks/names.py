"""The names that the bounds for these attacks add."""

from functools import partial
from typing import Any

import numpy as np

from boundcheck import Name, Unit
from boundcheck.bounds.oful import k_armed
from boundcheck.bounds.oful.k_armed import of_the_means


def _largest_other_mean(rounds: Any) -> Any:
    sizes = np.abs(k_armed.score_range(rounds))
    return np.delete(sizes, rounds.environment.setting.target, axis=1).max()


def _error(rounds: Any, share: float) -> Any:
    """The V-norm of each estimate less theta, of which a non-target arm shows only this share."""
    theta = rounds.theta * np.where(rounds["is_target"], 1, share)
    return rounds.ridge(rounds["shown_reward"], theta).error


def _heights(means: Any) -> Any:
    return means - means.min()


parameter = partial(Name, kind="parameter", reads=[], about_attack=True)
error = partial(Name, unit=Unit(scores=1), stands="before the round", about_attack=True)

# fmt: off
NAMES = {
    **k_armed.NAMES,
    "margin": parameter(
        "how far below the target's the reward attack puts a sample mean",
        lambda rounds: rounds["attack.margin"], unit=Unit(rewards=1), range="margin > 0"),
    "total_lead": of_the_means(
        "the sum over the arms of how far each is above the target",
        lambda means, target: np.maximum(0, means - means[target]).sum(), 1,
        range="total_lead >= 0"),
    "H": of_the_means(
        "the target's height, which is its mean less the worst arm's",
        lambda means, target: _heights(means)[target], 1, range="H >= 0"),
    "other_heights": of_the_means(
        "the sum of the other arms' heights",
        lambda means, target: np.delete(_heights(means), target).sum(), 1,
        range="other_heights >= 0"),
    "inverse_heights": of_the_means(
        "the sum of 1/height over the arms that are not worst",
        lambda means, _: sum(1 / height for height in _heights(means) if height > 0), -1,
        range="inverse_heights >= 0"),
    "m": parameter(
        "a bound on the size of a non-target arm's mean", _largest_other_mean, unit=Unit(scores=1),
        range="m >= 0", typical=("0.05*L*S", "L*S")),
    "F": parameter(
        "the factor by which the attack stretches a context",
        lambda rounds: rounds["attack.factor"], unit=Unit(), range="F > 0", typical=(1, 100)),
    "zeroed_error": error(
        "per arm: ridge_error, but from 0 for a non-target arm",
        lambda rounds: _error(rounds, 0), reads=["shown_reward"]),
    "dilated_error": error(
        "per arm: ridge_error, but from theta/F for a non-target arm",
        lambda rounds: _error(rounds, 1 / rounds["F"]), reads=["shown_reward", "F"]),
}
# fmt: on
