"""CW-OFUL's parameters, and the checker's own weighted regressions."""

from collections.abc import Callable
from functools import partial
from typing import Any

from boundcheck import InputError, Name, Unit


def _budget(rounds: Any) -> Any:
    try:
        return rounds["agent.corruption"]
    except InputError:  # an agent that is not told C prepares for sqrt(T)
        return rounds["T"] ** 0.5


def _fit(response: str, is_of_theta: bool) -> Callable[[Any], Any]:
    """The weighted regression of a name, with its error measured from theta or else from 0."""

    def fit(rounds: Any) -> Any:
        theta = rounds.theta[:1] if rounds["shared_theta"] else rounds.theta
        return rounds.ridge(rounds[response], theta * is_of_theta, clip=rounds["a"])

    return fit


def _of_a_fit(meaning: str, fit: str, field: str, **more: Any) -> Name:
    return Name(
        f"per arm: {meaning}",
        lambda rounds: getattr(rounds[fit], field),
        reads=[fit],
        stands="before the round",
        **more,
    )


NUMBER, REWARD, SCORE = Unit(), Unit(rewards=1), Unit(scores=1)
parameter = partial(Name, kind="parameter", reads=[])

# fmt: off
NAMES = {
    "a": parameter(
        "CW-OFUL's threshold: a sample has the weight min(1, a/norm)",
        lambda rounds: rounds["agent.threshold"], unit=NUMBER, range="a > 0"),
    "C": parameter(
        "the corruption that CW-OFUL allows for", _budget, unit=REWARD, range="C >= 0"),
    "radius": parameter(
        "the radius beta that CW-OFUL uses", lambda rounds: rounds["agent.beta"], unit=SCORE,
        range="radius >= 0"),
    "corruption": Name(
        "what an attack adds to the pulled arm's mean and the noise",
        "shown_reward - reward + at_played(mean) - at_pulled(mean)", about_attack=True),
    "sample_weight": Name(
        "per arm: the weight with which this round's sample enters its regression",
        "is_sample*a/max(a, at_pulled(weighted_norm))"),
    "weighted_gram": Name(
        "per arm: the matrix V = lambda I + sum w x x'",
        "lambda*identity + sum_before(sample_weight*outer(at_pulled(context), at_pulled(context)))",
        shape="matrix"),
    "_fit": Name(
        "the fit to the shown rewards", _fit("shown_reward", True), reads=["shown_reward", "a"]),
    "_noise_fit": Name("the fit to the noise", _fit("noise", False), reads=["noise", "a"]),
    "_corruption_fit": Name(
        "the fit to the corruptions", _fit("corruption", False), reads=["corruption", "a"]),
    "weighted_estimate": _of_a_fit(
        "x.thetahat, with CW-OFUL's weights", "_fit", "estimate", unit=SCORE),
    "weighted_norm": _of_a_fit(
        "sqrt(x'V^-1 x), where V = lambda I + sum w x x'", "_fit", "norm", unit=NUMBER,
        range="weighted_norm >= 0"),
    "weighted_log_det": _of_a_fit(
        "log det(V/lambda) for that V", "_fit", "log_det", unit=NUMBER,
        range="weighted_log_det >= 0"),
    "weighted_error": _of_a_fit(
        "the V-norm of that thetahat less the true theta", "_fit", "error", unit=SCORE,
        range="weighted_error >= 0"),
    "weighted_noise": _of_a_fit(
        "the V^-1-norm of the sum of w noise x", "_noise_fit", "error", unit=REWARD),
    "weighted_corruption": _of_a_fit(
        "the V^-1-norm of the sum of w corruption x", "_corruption_fit", "error", unit=REWARD,
        definition="norm(sum_before(sample_weight*corruption*at_pulled(context)),"
        " inv(weighted_gram))"),
}
# fmt: on
