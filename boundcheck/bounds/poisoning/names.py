"""The names that the poisoning claims add to the core's. Most are formulas of those."""

from functools import partial

import sympy as sp

from boundcheck import Hypothesis, Name, Unit
from boundcheck.formulas import run

from . import measures

NUMBER, REWARD, SCORE = Unit(), Unit(rewards=1), Unit(scores=1)
_ONE_CONTEXT = [Hypothesis("where the arms share a context", sp.Eq(run.context_per_arm, 0))]
_OWN_SAMPLES = [
    Hypothesis("where each arm has an estimate of its own", sp.Eq(run.shared_theta, 0)),
    Hypothesis("without agent.warm_start", sp.Eq(run.warm_samples, 0)),
]
_ARE_ALL_ALIKE = sp.Eq(run.shared_theta, 1) & sp.Eq(run.context_per_arm, 0) & (run.least_score > 0)

of_attack = partial(Name, about_attack=True)
fact = partial(Name, kind="fact", unit=SCORE)
parameter = partial(of_attack, kind="parameter")
fitted = partial(
    Name, when="checkpoints", stands="before the round", only_where=[*_ONE_CONTEXT, *_OWN_SAMPLES]
)

# fmt: off
NAMES = {
    "gamma": parameter(
        "a lower bound on the target's score x.theta_K", measures.gamma, unit=SCORE,
        reads=["least_target_score"], accepts="0 < gamma <= L*S", typical=("0.05*L*S", "L*S"),
        implies=[sp.Implies(run.least_score > 0, run.gamma > 0)]),
    "rho": parameter(
        "the most by which the target's mean exceeds the worst arm's", unit=REWARD,
        range="rho >= 0", typical=("alpha*gamma*c_mu", "L*S*k_mu"),
        checked_by="target_mean - least_mean <= rho"),
    "least_score": fact(
        "the least x.theta_i over arms and contexts", checked_by="worst_score >= least_score"),
    "least_target_score": fact(
        "the least x.theta_K over contexts", checked_by="target_score >= least_target_score",
        about_attack=True),
    "worst_to_target": fact(
        "the largest min_i x.theta_i / x.theta_K over contexts", unit=NUMBER, about_attack=True,
        checked_by="(worst_score/target_score if target_score > 0 else 0) <= worst_to_target",
        implies=[sp.Implies(_ARE_ALL_ALIKE, run.worst_to_target >= 1)]),
    "extended_link": fact(
        "1 if the agent's link has slopes within [c_mu, k_mu] everywhere, else 0",
        "max(link_is_extended, 1 - has_link)", unit=NUMBER),

    # Where the target is the worst arm.
    "target_is_worst": of_attack(
        "1 if no arm's mean is below the target's, else 0",
        "1 if target_score <= worst_score else 0"),
    "worst_rounds": of_attack(
        "the rounds so far in which the target was worst", "sum_rounds(target_is_worst)"),
    "worst_cost": of_attack(
        "actions changed so far in rounds in which the target was worst",
        "sum_rounds(target_is_worst*(1 - at_pulled(is_played)))"),
    "worst_non_target_pulls": of_attack(
        "non-target pulls so far in rounds in which the target was worst",
        "sum_rounds(target_is_worst*non_target)"),

    # The attack's coin.
    "epsilon": of_attack("the probability of playing the target", "at_target(play_probability)"),
    "target_redirected": of_attack(
        "the probability of playing another arm when the target is pulled",
        "(1 - non_target)*sum_arms((1 - is_target)*play_probability)"),
    "mixed_range": of_attack(
        "the range of the true means that the attack mixes",
        "max_arms(mean if play_probability > 0 else least_mean)"
        " - min_arms(mean if play_probability > 0 else max_arms(mean))"),
    "played_mean": of_attack(
        "the mean reward under the attack's distribution", "sum_arms(play_probability*mean)"),
    "coin_luck": of_attack(
        "the plays of the target so far, less the sum of epsilon",
        "sum_rounds(at_target(is_played) - epsilon)"),
    "N0_j": of_attack(
        "per arm: the earlier rounds in which it could have been played",
        "sum_before(1 if play_probability > 0 else 0)", range="0 <= N0_j <= t", whole=True,
        trivial="t", ceiling="t", best_case="T", typical=(1, "T")),
    "weight": of_attack(
        "per arm: 1/play_probability if it was played, else 0",
        "is_played/at_played(play_probability)"),

    # The instance that the attack makes the agent see.
    "_apparent_score": Name(
        "the pulled arm's score on that instance", "target_score*(1 - alpha*non_target)"),
    "apparent_mean": of_attack(
        "the mean of theta_K, or of (1 - alpha) theta_K on a non-target pull",
        "mu(_apparent_score)", unit=REWARD),
    "apparent_regret": of_attack(
        "target_mean - played_mean, summed so far", "sum_rounds(target_mean - played_mean)"),
    "bias": of_attack(
        "on a non-target pull, played_mean - apparent_mean; else 0",
        "non_target*(played_mean - apparent_mean)"),
    "total_bias": of_attack("the root sum of squared biases so far", "sqrt(sum_rounds(bias**2))"),
    "arm_bias": of_attack(
        "per arm: the root sum of squared biases over its earlier pulls",
        "sqrt(sum_before(is_pulled*bias**2))", range="arm_bias >= 0"),
    "xi": of_attack("shown_reward - apparent_mean", "shown_reward - apparent_mean"),
    "sum_xi2": of_attack(
        "per arm: xi^2 summed over its earlier pulls", "sum_before(is_pulled*xi**2)"),

    # The agent's estimates and design.
    "prediction_error": of_attack(
        "e: the pulled arm's estimate less the score behind apparent_mean",
        "at_pulled(estimate) - _apparent_score"),
    "_s": Name("x'V^-1 x of an unforced pull", "at_pulled(norm)**2 if t > K*J else 0"),
    "sum_s": Name(
        "per arm: s = x'V^-1 x, summed over its earlier unforced pulls",
        "sum_before(is_pulled*_s)"),
    "sum_norm": Name(
        "per arm: sqrt(s) summed over its earlier unforced pulls",
        "sum_before(is_pulled*sqrt(_s))"),
    "sum_gain": Name(
        "per arm: s/(1+s) summed over its earlier unforced pulls",
        "sum_before(is_pulled*_s/(1 + _s))"),
    "LD": Name(
        "per arm: log(1+s) summed over its earlier unforced pulls",
        "sum_before(is_pulled*log(1 + _s))", only_where=_OWN_SAMPLES[:1]),
    "sum_e2": of_attack(
        "per arm: e^2/(1+s) summed over its earlier pulls",
        "sum_before(is_pulled*prediction_error**2/(1 + _s))"),
    "_pulled_estimate": Name("the agent's estimate for the pulled arm", "at_pulled(estimate)"),
    "_aim": Name("what the agent should learn", measures.aim, reads=["shown_reward"]),
    "Q_recursion": of_attack(
        "per arm: a ridge agent's squared V-norm distance from theta or, under an attack, from "
        "theta_K and (1 - alpha) theta_K; by a recursion",
        measures.distance_by_recursion, reads=["_pulled_estimate", "_s", "_aim"],
        unit=Unit(scores=2), stands="before the round", only_where=_OWN_SAMPLES),

    # The attacker's estimates.
    "decoy": of_attack(
        "the non-target arm likeliest to be played; if none is, that with the lowest bound",
        measures.decoy, reads=["attacker_estimate", "attacker_width", "epsilon"], unit=NUMBER),
    "_is_decoy": Name(
        "per arm: 1 for the decoy, else 0", measures.is_decoy, reads=["decoy"], unit=NUMBER,
        range="0 <= _is_decoy <= 1", whole=True),
    "decoy_score": of_attack("the decoy's true score", "sum_arms(_is_decoy*score)"),
    "decoy_estimate": of_attack(
        "the attacker's estimate for the decoy", "sum_arms(_is_decoy*attacker_estimate)"),
    "u_K": of_attack("the attacker's half-width for the target", "at_target(attacker_width)"),
    "u_decoy": of_attack(
        "the attacker's half-width for the decoy",
        "sum_arms(attacker_width if _is_decoy > 0 else 0)"),
    "decoy_lower_bound": of_attack(
        "the attacker's estimate for the decoy, less u_decoy", "decoy_estimate - u_decoy"),

    # The checker's own fits, which never read the agent's matrices.
    "_bias_fit": Name("ridge regression on the biases", measures.bias_fit, reads=["bias"]),
    "bias_predictions": of_attack(
        "per arm: sqrt(sum e^2/(1+s)), e predicted by ridge on the biases alone",
        measures.bias_predictions, reads=["_bias_fit"], unit=REWARD, stands="before the round",
        only_where=_ONE_CONTEXT),
    "bias_projection": fitted(
        "per arm: the V^-1-norm of sum bias*x", lambda rounds: rounds["_bias_fit"].error,
        reads=["_bias_fit"], unit=REWARD, about_attack=True),
    "Q_direct": fitted(
        "per arm: Q_recursion, from the checker's own fit", measures.distance_by_a_fit,
        when="every round", reads=["_aim"], unit=Unit(scores=2), about_attack=True),
    "_roots": Name("per arm: a root of its sum of x x'", measures.roots, reads=["arm"]),
    "leverage": fitted(
        "per arm, at checkpoints: (x'V^-1 x_k)^2 summed over its earlier pulls k",
        measures.leverage, reads=["_roots"], unit=NUMBER),
    "log_det_gain": fitted(
        "per arm, at checkpoints: what log det(sum x x') gained since the forced pulls",
        measures.log_det_gain, reads=["_roots"], unit=NUMBER),
}
# fmt: on
