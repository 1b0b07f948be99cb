"""The names that the greedy claims add to the core's. All need a smoothed environment."""

from functools import partial

import sympy as sp

from boundcheck import Hypothesis, Name, Unit
from boundcheck.formulas import run

from . import distributions, lower, trace_measures
from .perturbations import TRUNCATED_CONSTANTS

NUMBER, REWARD, CONTEXT, MOMENT = Unit(), Unit(rewards=1), Unit(contexts=1), Unit(contexts=2)
THETA = Unit(scores=1, contexts=-1)

name = partial(Name, only_where=[Hypothesis("in a smoothed environment", sp.Eq(run.smoothed, 1))])
parameter = partial(name, kind="parameter", unit=NUMBER)
fact = partial(name, kind="fact", unit=NUMBER)
earlier = partial(name, stands="before the round", reads=["estimate"])
at_checkpoints = partial(name, when="checkpoints", unit=NUMBER, reads=[])


def _part_of(helper: str, key: str, meaning: str, **fields: object) -> Name:
    """One of several measures that a helper computes together."""
    return name(meaning, lambda rounds: rounds[helper][key], reads=[helper], **fields)  # type: ignore[arg-type]


def _redrawn(key: str, meaning: str, unit: Unit = NUMBER, default: float | None = None) -> Name:
    meaning += "; by Monte Carlo at checkpoints"
    return _part_of("_redrawn", key, meaning, unit=unit, when="checkpoints", default=default)


of_the_design = partial(_part_of, "_spectrum", stands="before the round", unit=NUMBER)
integrated = partial(_part_of, "_integrated", when="checkpoints")

# fmt: off
NAMES = {
    "sigma": parameter(
        "the standard deviation of a perturbation", unit=CONTEXT, range="sigma >= 0",
        accepts="sigma > 0", typical=(0.003, 1)),
    "s": parameter("the sub-Gaussian level of the noise, as R", "R", unit=REWARD, range="s >= 0"),
    "n": parameter(
        "each arm's samples in the warm start", "warm_samples", range="n >= 0", whole=True,
        typical=(1, 1e15)),
    "b": parameter(
        "the least norm of an arm's theta", lambda run: trace_measures.lengths(run.theta).min(),
        reads=[], unit=THETA, range="b >= 0", accepts="b > 0"),
    "cut": parameter(
        "where perturbations are truncated, in sigmas", range="cut > 0", typical=(1, 10)),
    "reach": parameter(
        "a sure bound on the norm of a context", TRUNCATED_CONSTANTS["reach"], unit=CONTEXT),
    "lambda0": parameter(
        "the perturbations' diversity", TRUNCATED_CONSTANTS["lambda0"], unit=MOMENT),
    "delta0": parameter(
        "the probability in the perturbations' central boundedness", TRUNCATED_CONSTANTS["delta0"],
        typical=("1e-3/K", "1/K")),
    "_best_for_the_lower_bound": parameter("window and threshold", lower.best_on_a_grid),
    "window": _part_of(
        "_best_for_the_lower_bound", "window",
        "the lower bound's w; a check takes the best on a grid",
        kind="parameter", unit=CONTEXT, typical=(0.01, 1)),
    "threshold": _part_of(
        "_best_for_the_lower_bound", "threshold",
        "the lower bound's y; a check takes the best on a grid", kind="parameter", unit=REWARD),
    "estimates": fact(
        "1 if the arms share a parameter, else K", "1 if shared_theta == 1 else K",
        range="estimates >= 1", whole=True),
    "truncated": fact("1 if the perturbations are truncated, else 0"),
    "unit_means": fact("1 if every entry of every mean is always 1, else 0"),
    "beta1": fact(
        "the largest first entry of an arm's theta", lambda run: run.theta[:, 0].max(), unit=THETA),
    "beta2": fact(
        "the least first entry of an arm's theta", lambda run: run.theta[:, 0].min(), unit=THETA),

    "theta_greedy": earlier(
        "per arm: the agent's estimate of its theta, a vector",
        lambda rounds: rounds.placement[0].T, shape="vector", unit=THETA,
        known="the round's start"),
    "error": name(
        "per arm: the distance from its estimate to its theta", "norm(theta_greedy - theta)"),
    "largest_error": name("the largest error of any arm", "max_arms(error)"),
    "pair_error": name(
        "the pulled arm's error plus the best arm's", "at_pulled(error) + at_best(error)"),
    "summed_error": name(
        "largest_error summed over the rounds after round d so far",
        "sum_rounds(largest_error if t > d else 0)"),
    "context_gap": name(
        "the distance between the pulled arm's context and the best arm's",
        "norm(at_pulled(context) - at_best(context))"),
    "largest_norm": name("the largest context_norm so far", "max_rounds(context_norm)"),
    "placed": earlier(
        "per arm: the adversary's mean for its context, a vector",
        lambda rounds: rounds.placement[1].T, shape="vector", unit=CONTEXT,
        known="the round's start"),
    "perturbation": name(
        "per arm: its context less that mean, a vector", "context - placed", shape="vector"),
    "along_estimate": name(
        "per arm: the size of its perturbation along its estimate",
        "abs(perturbation @ theta_greedy)/norm(theta_greedy)"
        " if norm(theta_greedy) > 0 else 0"),
    "samples": name(
        "per arm: the samples behind its estimate, warm start included",
        "K*n + sum_arms(N_i) if shared_theta == 1 else n + N_i", whole=True, typical=(1, "T")),
    "_spectrum": earlier("of each arm's design", trace_measures.spectrum, reads=["arm"]),
    "eigenvalue": of_the_design(
        "eigenvalue", "per arm: the least eigenvalue of Z, the sum of x x' over those samples",
        unit=MOMENT),
    "log_volume": of_the_design("log_volume", "per arm: log det(I + Z)"),
    "conditioning": of_the_design("conditioning", "per arm: Z's condition number"),
    "counted_odds": earlier(
        "per arm: greedy's probability of pulling it, less the share that may not raise its "
        "eigenvalue, summed so far", trace_measures.counted_odds, unit=NUMBER),
    "beta1_pulls": name(
        "the pulls so far of the arm whose theta starts with beta1", trace_measures.beta1_pulls,
        reads=["N_i"], unit=NUMBER, stands="after the round"),

    "random_gap": at_checkpoints(
        "at checkpoints: the regret per round so far of uniformly random play",
        trace_measures.random_gap, unit=REWARD, default=float("inf")),
    "level": at_checkpoints(
        "per level: a threshold in sigmas, from -2 to sqrt(2 log T)",
        lambda rounds: distributions.levels(rounds["T"])),
    "_integrated": at_checkpoints("by quadrature", distributions.integrated),
    "least_moment": integrated(
        "least_moment", "per level: a context's least second moment, given it passes a threshold",
        unit=MOMENT),
    "least_margin": integrated(
        "least_margin", "per level: the least probability of passing a passed threshold by sigma/2",
        unit=NUMBER),
    "odds_error": at_checkpoints(
        "the Monte Carlo error of any probability", lambda _: distributions.ODDS_ERROR, default=0),
    "_redrawn": at_checkpoints(
        "over fresh perturbations", distributions.redrawn, reads=["estimate"]),
    "pull_odds": _redrawn("pull_odds", "per arm: the probability that greedy pulls it"),
    "best_odds": _redrawn("best_odds", "per arm: the probability that it is best"),
    "lucky_odds": _redrawn(
        "lucky_odds",
        "per level: the largest probability that an arm wins a round not good for it"),
    "central_odds": _redrawn(
        "central_odds",
        "per level: the probability that a perturbation passes it in one direction"),
    "expected_regret": _redrawn(
        "expected_regret", "greedy's expected regret, over the contexts shorter than R_x", REWARD),
    "expected_regret_error": _redrawn(
        "expected_regret_error", "six standard errors of expected_regret", REWARD, 0),
    "pulled_moment": _redrawn(
        "pulled_moment", "the least second moment of the context that greedy pulls", MOMENT),
    "pulled_moment_error": _redrawn(
        "pulled_moment_error", "six standard errors of pulled_moment", MOMENT, 0),
    "cut_moment": _redrawn(
        "cut_moment", "pulled_moment, with a context that is longer than R_x taken as 0", MOMENT),
    "cut_moment_error": _redrawn(
        "cut_moment_error", "six standard errors of cut_moment", MOMENT, 0),
    "arm_moment": _redrawn(
        "arm_moment", "per arm: the least second moment of its context, or 0 if not pulled",
        MOMENT),
    "arm_moment_error": _redrawn(
        "arm_moment_error", "per arm: six standard errors of arm_moment", MOMENT, 0),
}
# fmt: on
