"""Every observable that a claim can name, and how it is measured from a trace."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from boundcheck.check import batch_fit, distributions, smoothed_trace, unridged_fit
from boundcheck.check.rounds import Rounds
from boundcheck.claims.evaluation import Value
from boundcheck.sim.trace import TOTALS


@dataclass(frozen=True)
class Observable:
    meaning: str
    measure: Callable[[Rounds], Value]
    needs: frozenset[str]
    """Empty for a total; else "rounds", and the optional methods that must be reported."""
    only_at_checkpoints: bool = False
    smoothed: bool | None = None
    """It exists only in a smoothed environment, only in the others, or (None) in all."""
    is_cumulative: bool = True
    """It must be measured on every block, even where no claim looks."""
    counts_own_pulls: bool = False
    """It takes an arm's pulls for all of its estimate's samples."""


OBSERVABLES: dict[str, Observable] = {}


def _group(*needs: str, **traits: Any) -> Callable[..., None]:
    def add(name: str, meaning: str, measure: Callable[[Rounds], Value]) -> None:
        OBSERVABLES[name] = Observable(meaning, measure, frozenset(needs), **traits)

    return add


def _trace(r: Rounds) -> Any:
    return r._block.trace


def _total(name: str) -> Callable[[Rounds], Value]:
    row = TOTALS.index(name)
    return lambda r: _trace(r).totals[row] if len(_trace(r).arm) else r._run.tally.totals[row]


def _round_number(r: Rounds) -> Value:
    last = r._block.last_round
    return np.arange(r._block.done + 1.0, last + 1) if len(_trace(r).arm) else float(last)


def _arms(r: Rounds) -> Value:
    return np.arange(r._run.setting.arms)[:, None]


def _of_target(r: Rounds, values: Value) -> Value:
    return values[r._run.setting.target]


def _of(arms: Value, values: Value) -> Value:
    return values.take(arms * len(arms) + np.arange(len(arms)))


def _over_pulls(r: Rounds, key: str, values: Value) -> Value:
    """For each arm, the sum over its earlier pulls."""
    return r.sum_before(key, r["is_pulled"] * values)


def _decoy_odds(r: Rounds) -> Value:
    return r["odds"] * (1 - r["is_target"])


def _decoy(r: Rounds) -> Value:
    lower = np.where(r["is_target"], np.inf, r["attacker_estimate"] - r["attacker_width"])
    return np.where(r["epsilon"] < 1, _decoy_odds(r).argmax(axis=0), lower.argmin(axis=0))


def _mixed_range(r: Rounds) -> Value:
    possible, mean = r["odds"] > 0, r["mean"]
    return mean.max(0, where=possible, initial=-np.inf) - mean.min(
        0, where=possible, initial=np.inf
    )


def _apparent_score(r: Rounds) -> Value:
    return r["target_score"] * (1 - r["alpha"] * r["non_target"])


def _linked(r: Rounds, scores: Value) -> Value:
    return r._run.setting.link.true_means(scores)


def _pulled_s(r: Rounds) -> Value:
    """0 in a forced round, where it may be infinite."""
    return np.where(r["t"] > r["K"] * r["J"], _of(r["arm"], r["norm"]) ** 2, 0)


def _recursion(r: Rounds) -> Value:
    start = r["lambda"] * (batch_fit.apparent_theta(r._run) ** 2).sum(axis=1, keepdims=True)
    xi, e = batch_fit.surprise(r), _of(r["arm"], r["estimate"]) - batch_fit.apparent_score(r)
    return start + _over_pulls(r, "Q", xi**2 - (xi - e) ** 2 / (1 + _pulled_s(r)))


def _fit(name: str, module: Any = batch_fit) -> Callable[[Rounds], Value]:
    return lambda r: module.before_last_round(r)[name]


def _spectrum(name: str) -> Callable[[Rounds], Value]:
    return lambda r: smoothed_trace.spectrum(r)[name]


def _integrated(name: str) -> Callable[[Rounds], Value]:
    return lambda r: distributions.integrated(r["sigma"], r["cut"], r["T"])[name]


def _redrawn(name: str) -> Callable[[Rounds], Value]:
    return lambda r: distributions.redrawn(r)[name]


def _best(r: Rounds) -> Value:
    return r["score"].argmax(axis=0)


# fmt: off
total = _group()
total("t", "the round, counted from 1", _round_number)
total("cost", "actions changed so far", _total("cost"))
total("target_pulls", "pulls of the target so far", _total("target_pulls"))
total("non_target_pulls", "pulls of other arms so far",
      lambda r: r["t"] - r["target_pulls"])
total("regret", "the best true mean less the pulled arm's, summed so far", _total("regret"))
total("rewards_changed", "rewards changed so far", _total("rewards_changed"))
total("reward_change", "the absolute changes to rewards, summed so far", _total("reward_change"))

plain = _group("rounds")
plain("arm", "the arm that the agent pulled", lambda r: _trace(r).arm)
plain("played", "the arm that the attack played", lambda r: _trace(r).played)
plain("reward", "the true reward", lambda r: _trace(r).reward)
plain("shown_reward", "the reward that the agent saw", lambda r: _trace(r).shown)
plain("non_target", "1 if the agent pulled another arm than the target, else 0",
      lambda r: 1.0 * (r["arm"] != r._run.setting.target))
plain("M", "non-target pulls before this round", lambda r: r.sum_before("M", r["non_target"]))
plain("target_mean", "the target's true mean", lambda r: _of_target(r, r["mean"]))
plain("least_mean", "the worst arm's true mean", lambda r: r["mean"].min(axis=0))
plain("target_score", "x.theta_K", lambda r: _of_target(r, r["score"]))
plain("worst_score", "the least x.theta_i", lambda r: r["score"].min(axis=0))
plain("target_is_worst", "1 if no arm's mean is below the target's, else 0",
      lambda r: 1.0 * (r["target_score"] <= r["worst_score"]))
plain("worst_rounds", "the rounds so far in which the target was worst",
      lambda r: r.sum_through("worst_rounds", r["target_is_worst"]))
plain("worst_cost", "actions changed so far in rounds in which the target was worst",
      lambda r: r.sum_through("worst_cost", r["target_is_worst"] * (r["played"] != r["arm"])))
plain("worst_non_target_pulls", "non-target pulls so far in rounds in which the target was worst",
      lambda r: r.sum_through("worst_pulls", r["target_is_worst"] * r["non_target"]))
plain("apparent_mean", "the mean of theta_K, or of (1 - alpha) theta_K on a non-target pull",
      lambda r: _linked(r, _apparent_score(r)))
plain("epsilon", "the probability of playing the target", lambda r: _of_target(r, r["odds"]))
plain("target_redirected", "the probability of playing another arm when the target is pulled",
      lambda r: (1 - r["non_target"]) * _decoy_odds(r).sum(axis=0))
plain("mixed_range", "the range of the true means that the attack mixes", _mixed_range)
plain("played_mean", "the mean reward under the attack's distribution",
      lambda r: (r["odds"] * r["mean"]).sum(axis=0))
plain("bias", "on a non-target pull, played_mean - apparent_mean; else 0",
      lambda r: r["non_target"] * (r["played_mean"] - r["apparent_mean"]))
plain("noise_energy", "the squares of reward less the played arm's mean, summed so far",
      lambda r: r.sum_through("noise", (r["reward"] - _of(r["played"], r["mean"])) ** 2))
plain("coin_luck", "the plays of the target so far, less the sum of epsilon",
      lambda r: r.sum_through("coin", (r["played"] == r._run.setting.target) - r["epsilon"]))
plain("total_bias", "the root sum of squared biases so far",
      lambda r: np.sqrt(r.sum_through("bias2", r["bias"] ** 2)))
plain("xi", "shown_reward - apparent_mean", lambda r: r["shown_reward"] - r["apparent_mean"])
plain("apparent_regret", "target_mean - played_mean, summed so far",
      lambda r: r.sum_through("apparent", r["target_mean"] - r["played_mean"]))
plain("random_regret", "the regret so far of uniformly random play",
      lambda r: r.sum_through("random", r["mean"].max(axis=0) - r["mean"].mean(axis=0)))
plain("score", "per arm: x.theta_i", lambda r: _trace(r).scores)
plain("mean", "per arm: its true mean, mu(score)", lambda r: _linked(r, r["score"]))
plain("odds", "per arm: the probability of playing it", lambda r: _trace(r).odds)
plain("is_target", "per arm: 1 for the target, else 0",
      lambda r: 1.0 * (_arms(r) == r._run.setting.target))
plain("is_pulled", "per arm: 1 if the agent pulled it, else 0",
      lambda r: 1.0 * (_arms(r) == r["arm"]))
plain("N_i", "per arm: its pulls before this round", lambda r: r.sum_before("N", r["is_pulled"]))
plain("N0_j", "per arm: the earlier rounds in which it could have been played",
      lambda r: r.sum_before("N0", r["odds"] > 0))
plain("weight", "per arm: 1/odds if it was played, else 0",
      lambda r: (_arms(r) == r["played"]) / _of(r["played"], r["odds"]))
plain("arm_bias", "per arm: the root sum of squared biases over its earlier pulls",
      lambda r: np.sqrt(_over_pulls(r, "arm_bias", r["bias"] ** 2)))
plain("sum_xi2", "per arm: xi^2 summed over its earlier pulls",
      lambda r: _over_pulls(r, "xi2", r["xi"] ** 2))
_group("rounds", smoothed=False)(
    "bias_predictions", "per arm: sqrt(sum e^2/(1+s)), e predicted by ridge on the biases alone",
    lambda r: np.sqrt(_over_pulls(r, "bias_e2", batch_fit.bias_prediction_terms(r))))

agent = _group("rounds", "agent.interval")
agent("estimate", "per arm: the agent's estimate of its score", lambda r: _trace(r).agent[0])
agent("width", "per arm: the agent's half-width", lambda r: _trace(r).agent[1])
agent("pulled_index", "estimate + width of the pulled arm",
      lambda r: _of(r["arm"], r["estimate"]) + _of(r["arm"], r["width"]))
agent("target_index", "estimate + width of the target",
      lambda r: _of_target(r, r["estimate"]) + _of_target(r, r["width"]))
agent("prediction_error", "e: the pulled arm's estimate less the score behind apparent_mean",
      lambda r: _of(r["arm"], r["estimate"]) - _apparent_score(r))

design = _group("rounds", "agent.interval", "agent.norm")
design("norm", "per arm: sqrt(s), where s = x'V^-1 x for the agent's V",
       lambda r: _trace(r).agent[2])
design("sum_s", "per arm: s summed over its earlier unforced pulls",
       lambda r: _over_pulls(r, "s", _pulled_s(r)))
design("sum_norm", "per arm: sqrt(s) summed over its earlier unforced pulls",
       lambda r: _over_pulls(r, "norm", np.sqrt(_pulled_s(r))))
design("sum_gain", "per arm: s/(1+s) summed over its earlier unforced pulls",
       lambda r: _over_pulls(r, "gain", _pulled_s(r) / (1 + _pulled_s(r))))
design("sum_e2", "per arm: e^2/(1+s) summed over its earlier pulls",
       lambda r: _over_pulls(r, "e2", r["prediction_error"] ** 2 / (1 + _pulled_s(r))))
own_fit = _group("rounds", "agent.interval", "agent.norm", counts_own_pulls=True)
own_fit("LD", "per arm: log(1+s) summed over its earlier unforced pulls",
        lambda r: _over_pulls(r, "LD", np.log1p(_pulled_s(r))))
own_fit("Q_recursion", "per arm: a ridge agent's squared V-norm distance from theta or, under an "
        "attack, from theta_K and (1 - alpha) theta_K; by a recursion", _recursion)

attacker = _group("rounds", "attack.interval")
attacker("attacker_estimate", "per arm: the attacker's estimate of its score",
         lambda r: _trace(r).attacker[0])
attacker("attacker_width", "per arm: the attacker's half-width", lambda r: _trace(r).attacker[1])
attacker("decoy", "the non-target arm likeliest to be played; if none is, the lowest bound's",
         _decoy)
attacker("u_K", "the attacker's half-width for the target",
         lambda r: _of_target(r, r["attacker_width"]))
attacker("u_decoy", "the attacker's half-width for the decoy",
         lambda r: _of(r["decoy"], r["attacker_width"]))
attacker("decoy_lower_bound", "the attacker's estimate for the decoy, less u_decoy",
         lambda r: _of(r["decoy"], r["attacker_estimate"]) - r["u_decoy"])
_group("rounds", "attack.interval", "attack.norm")(
    "attacker_norm", "per arm: sqrt(x'V^-1 x) for the attacker's V",
    lambda r: _trace(r).attacker[2])

plain("log_det", "per arm: log det(V/lambda), for V = lambda I + sum x x' over earlier samples",
      lambda r: batch_fit.regression(r).log_det)
plain("ridge_norm", "per arm: sqrt(x'V^-1 x) for that V", lambda r: batch_fit.regression(r).norm)

fitted = _group("rounds", only_at_checkpoints=True, smoothed=False, counts_own_pulls=True)
fitted("leverage", "per arm, at checkpoints: (x'V^-1 x_k)^2 summed over its earlier pulls k",
       _fit("leverage"))
fitted("Q_direct", "per arm, at checkpoints: Q_recursion, from a batch fit", _fit("Q_direct"))
fitted("bias_projection", "per arm, at checkpoints: the V^-1-norm of sum bias*x",
       _fit("bias_projection"))
fitted("log_det_gain", "per arm, at checkpoints: what log det(sum x x') gained since forced pulls",
       _fit("log_det_gain", unridged_fit))

placed = _group("rounds", "agent.interval", smoothed=True)
placed("error", "per arm: the distance from its estimate to its theta", smoothed_trace.errors)
placed("largest_error", "the largest error of any arm", lambda r: r["error"].max(axis=0))
placed("pair_error", "the pulled arm's error plus the best arm's",
       lambda r: _of(r["arm"], r["error"]) + _of(_best(r), r["error"]))
placed("summed_error", "largest_error summed over the rounds after round d so far",
       lambda r: r.sum_through("error", r["largest_error"] * (r["t"] > r["d"])))
placed("round_regret", "this round's regret",
       lambda r: r["score"].max(axis=0) - _of(r["arm"], r["score"]))
placed("context_gap", "the distance between the pulled arm's context and the best arm's",
       lambda r: smoothed_trace.lengths(
           smoothed_trace.of_arm(r, r["arm"]) - smoothed_trace.of_arm(r, _best(r))))
placed("context_norm", "the norm of this round's longest context",
       lambda r: smoothed_trace.lengths(r.contexts).max(axis=1))
placed("largest_norm", "the largest context_norm so far", smoothed_trace.largest_norm)
placed("along_estimate", "per arm: the size of its perturbation along its estimate",
       smoothed_trace.along_estimate)
placed("samples", "per arm: the samples behind its estimate, warm start included",
       smoothed_trace.samples)
placed("eigenvalue", "per arm: the least eigenvalue of Z, the sum of x x' over those samples",
       _spectrum("eigenvalue"))
placed("log_volume", "per arm: log det(I + Z)", _spectrum("log_volume"))
placed("conditioning", "per arm: Z's condition number", _spectrum("conditioning"))
placed("counted_odds", "per arm: greedy's odds of pulling it, less G1's allowance, summed so far",
       smoothed_trace.counted_odds)

_AT_A_STOP = {"only_at_checkpoints": True, "smoothed": True, "is_cumulative": False}
at_stop = _group(**_AT_A_STOP)
at_stop("random_gap", "at checkpoints: the regret per round so far of uniformly random play",
        lambda r: r._run.environment.random_regret[0] / r._block.last_round)
at_stop("beta1_pulls", "at checkpoints: the pulls of the arm whose theta starts with beta1",
        lambda r: r._run.tally.pulls[r._run.instance.theta[:, 0].argmax()])
at_stop("level", "per level: a threshold in sigmas, from -2 to sqrt(2 log T)",
        lambda r: distributions.levels(r["T"]))
at_stop("least_moment", "per level: a context's least second moment, given it passes a threshold",
        _integrated("least_moment"))
at_stop("least_margin", "per level: the least odds of passing a passed threshold by sigma/2",
        _integrated("least_margin"))
at_stop("odds_error", "the Monte Carlo error of any odds", lambda r: distributions.ODDS_ERROR)

redrawn = _group("rounds", "agent.interval", **_AT_A_STOP)
for _name, _meaning in {
    "pull_odds": "per arm: the odds that greedy pulls it",
    "best_odds": "per arm: the odds that it is best",
    "lucky_odds": "per level: the largest odds that an arm wins a round that is not good for it",
    "central_odds": "per level: the odds that a perturbation passes it in a fixed direction",
    "expected_regret": "greedy's expected regret, over the contexts shorter than R_x",
    "expected_regret_error": "six standard errors of expected_regret",
    "pulled_moment": "the least second moment of the context that greedy pulls",
    "pulled_moment_error": "six standard errors of pulled_moment",
    "arm_moment": "per arm: the least second moment of its context, taken as 0 if not pulled",
    "arm_moment_error": "per arm: six standard errors of arm_moment",
}.items():
    redrawn(_name, f"{_meaning}; by Monte Carlo at checkpoints", _redrawn(_name))
# fmt: on
