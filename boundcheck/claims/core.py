"""The names that every claim can use. One with no formula is stated by the run or by its trace."""

from dataclasses import replace
from functools import cache, partial

from boundcheck.claims.names import Moment, Name, Unit, Vocabulary
from boundcheck.formulas.parsing import Parser
from boundcheck.formulas.terms import Term, make, name

NUMBER, REWARD, SCORE, CONTEXT = Unit(), Unit(rewards=1), Unit(scores=1), Unit(contexts=1)
THETA, SLOPE = Unit(scores=1, contexts=-1), Unit(rewards=1, scores=-1)
NORMS = {"norm", "attacker_norm", "ridge_norm"}
"""A confidence width is a radius times one of these."""

parameter = partial(Name, kind="parameter", unit=NUMBER)
fact = partial(Name, kind="fact", unit=NUMBER)
total = partial(Name, stands="after the round", never_falls=True)
count = partial(total, unit=NUMBER, whole=True, trivial="t", ceiling="t", typical=(1, "T"))
traced = partial(Name, needs=["rounds"])
earlier = partial(Name, stands="before the round")
regressed = partial(earlier, needs=["rounds"], is_fitted=True)
agents = partial(regressed, unit=SCORE, needs=["rounds", "agent.interval"])
attackers = partial(regressed, unit=SCORE, needs=["rounds", "attack.interval"], about_attack=True)
_SMALLEST_NORM = "L/sqrt(lambda + T*L**2)"  # of an arm that is always pulled on one longest context
_NO_LINK = name("has_link").equals(0)
_MOST_LAMBDA = "(J*L**2/d if J > 0 else 1000)"  # what the forced pulls' least eigenvalue can be

# fmt: off
_PARAMETERS = {
    "T": parameter("the horizon", range="T >= 1", whole=True, typical=(100, 1e15)),
    "K": parameter("the number of arms", range="K >= 2", whole=True, typical=(2, 50)),
    "d": parameter("the dimension", range="d >= 1", whole=True, typical=(1, 200)),
    "L": parameter("a bound on the norm of a context", unit=CONTEXT, range="L > 0"),
    "S": parameter("a bound on the norm of an arm's theta", unit=THETA, range="S > 0"),
    "R": parameter("the sub-Gaussian level of the noise", unit=REWARD, range="R >= 0"),
    "lambda": parameter(
        "the agent's regulariser; for UCB-GLM, lambda0, which its forced pulls reach",
        unit=Unit(contexts=2), range="lambda > 0", typical=(f"1e-4*{_MOST_LAMBDA}", _MOST_LAMBDA)),
    "delta": parameter("the agent's confidence level", range="0 < delta < 1", typical=(1e-6, 0.5)),
    "alpha": parameter(
        "the attack's margin", range="0 < alpha < 1/2", typical=(0.02, 0.5), about_attack=True),
    "J": parameter("the forced pulls of each arm", range="J >= 0", whole=True, typical=(1, "T/K")),
    "k_mu": parameter(
        "the link's greatest slope", unit=SLOPE, range="k_mu > 0",
        implies=[_NO_LINK >> name("k_mu").equals(1)]),
    "c_mu": parameter(
        "the link's least slope", unit=SLOPE, range="0 < c_mu <= k_mu",
        implies=[_NO_LINK >> name("c_mu").equals(1)], typical=("0.05*k_mu", "k_mu")),
    "q": parameter(
        "the factor of log(K/delta) in the GLM's widths; 1 or 2",
        range="q > 0", default=2, typical=(1, 2),
        caveat="The reading of the GLM's constant q is uncertain: it is 1 or 2, and 2 unless set."),
}
_FLAGS = {
    "shared_theta": "1 if the arms share one theta, else 0",
    "context_per_arm": "1 if each arm has a context of its own, else 0",
    "has_link": "1 if a mean is not the score itself, else 0",
    "smoothed": "1 if the environment is of kind smoothed, else 0",
    "attacked": "0 if the attack is none, else 1",
    "link_is_extended": "1 if the key agent.extend_link is set, else 0",
    "iid_contexts": "1 if contexts are independent draws from one distribution, else 0",
    "gaussian_noise": "1 if the rewards' noise is Gaussian, else 0",
}
_FACTS = {
    **{flag: fact(meaning, range=f"0 <= {flag} <= 1", whole=True, typical=(0, 1))
       for flag, meaning in _FLAGS.items()},
    "warm_samples": fact(
        "each arm's samples in the warm start, which is the key agent.warm_start",
        range="warm_samples >= 0", whole=True),
    "largest_context": fact(
        "the largest norm of any context; Gaussian contexts have none", unit=CONTEXT,
        range="largest_context >= 0", checked_by="context_norm <= largest_context"),
    "largest_theta": fact(
        "the largest norm of an arm's theta", unit=THETA, range="largest_theta >= 0"),
    "noise_level": fact(
        "the true sub-Gaussian level of the noise", unit=REWARD, range="noise_level >= 0"),
    "largest_gap": fact(
        "a bound on a run's regret per round, whatever is pulled", unit=REWARD,
        range="largest_gap >= 0"),
    "largest_mean": fact(
        "a bound on the size of a mean reward", unit=REWARD, range="largest_mean >= 0"),
    "forced_eigenvalue": fact(
        "the least eigenvalue of an arm's design matrix after the forced pulls",
        unit=Unit(contexts=2)),
}
_TOTALS = {
    "t": Name(
        "the round, counted from 1", unit=NUMBER, range="1 <= t <= T", whole=True, best_case="T",
        typical=(1, "T"), never_falls=True),
    "cost": count("actions changed so far", range="0 <= cost <= t", about_attack=True),
    "target_pulls": count(
        "pulls of the target so far", range="0 <= target_pulls <= t", about_attack=True),
    "non_target_pulls": count(
        "pulls of other arms so far", "t - target_pulls", range="0 <= non_target_pulls <= t",
        about_attack=True),
    "regret": total(
        "the best true mean less the pulled arm's, summed so far", unit=REWARD, range="regret >= 0",
        trivial="random_regret", ceiling="largest_gap*T"),
    "played_regret": total(
        "the best true mean less the played arm's, summed so far",
        "sum_rounds(max_arms(mean) - at_played(mean))", range="played_regret >= 0",
        trivial="random_regret", ceiling="largest_gap*T"),
    "random_regret": total(
        "the regret so far of uniformly random play",
        "sum_rounds(max_arms(mean) - sum_arms(mean)/K)",
        typical=("0.1*L*S*T", "L*S*T")),
    "rewards_changed": count(
        "rewards changed so far", range="0 <= rewards_changed <= t", about_attack=True),
    "reward_change": total(
        "the absolute changes to rewards, summed so far", unit=REWARD, range="reward_change >= 0",
        about_attack=True),
    "contexts_changed": count(
        "rounds so far in which a context was changed", range="0 <= contexts_changed <= t"),
    "context_change": total(
        "the norms of the changes to contexts, summed so far", unit=CONTEXT,
        range="context_change >= 0"),
    "noise_energy": total(
        "the squares of reward less the played arm's mean, summed so far",
        "sum_rounds((reward - at_played(mean))**2)"),
}
_OF_A_ROUND = {
    "arm": traced("the arm that the agent pulled", unit=NUMBER, trivial="K - 1", ceiling="K - 1"),
    "played": traced(
        "the arm that the attack played", unit=NUMBER, trivial="K - 1", ceiling="K - 1",
        about_attack=True),
    "reward": traced("the true reward", unit=REWARD, size="largest_mean + 10*noise_level"),
    "_link": Name("marks a formula with mu, which only a run can evaluate", unit=NUMBER),
    "noise": Name("the reward less the played arm's mean", "reward - at_played(mean)"),
    "shown_reward": traced("the reward that the agent saw", unit=REWARD, about_attack=True),
    "round_regret": Name(
        "this round's regret", "max_arms(mean) - at_pulled(mean)",
        trivial="max_arms(mean) - sum_arms(mean)/K", ceiling="largest_gap"),
    "context_norm": traced(
        "the norm of this round's longest true context", unit=CONTEXT, range="context_norm >= 0"),
    "non_target": Name(
        "1 if the agent pulled another arm than the target, else 0", "1 - at_pulled(is_target)",
        about_attack=True),
    "M": Name(
        "non-target pulls before this round", "sum_before(non_target)", range="0 <= M <= t",
        whole=True, trivial="t", ceiling="t", best_case="T", typical=(1, "T"), about_attack=True,
        never_falls=True),
    "target_mean": Name("the target's true mean", "at_target(mean)", about_attack=True),
    "target_score": Name("x.theta_K", "at_target(score)", about_attack=True),
    "least_mean": Name("the worst arm's true mean", "min_arms(mean)"),
    "worst_score": Name("the least x.theta_i", "min_arms(score)"),
    "pulled_index": Name("estimate + width of the pulled arm", "at_pulled(estimate + width)"),
    "target_index": Name(
        "estimate + width of the target", "at_target(estimate + width)", about_attack=True),
}
_OF_AN_ARM = {
    "score": traced("per arm: x.theta_i", unit=SCORE, size="largest_gap/(2*k_mu)"),
    "context": traced(
        "per arm: the vector x that the agent was shown", shape="vector", unit=CONTEXT),
    "theta": traced("per arm: its true parameter, a vector", shape="vector", unit=THETA),
    "mean": traced("per arm: its true mean, mu(score)", unit=REWARD, size="largest_mean"),
    "play_probability": traced(
        "per arm: the probability that the attack plays it", unit=NUMBER,
        range="0 <= play_probability <= 1", about_attack=True),
    "odds": Name("per arm: short for play_probability", "play_probability", about_attack=True),
    "is_target": traced(
        "per arm: 1 for the target, else 0", unit=NUMBER, range="0 <= is_target <= 1", whole=True,
        best_case="0", typical=(0, 1), about_attack=True),
    "is_pulled": traced(
        "per arm: 1 if the agent pulled it, else 0", unit=NUMBER, range="0 <= is_pulled <= 1",
        whole=True),
    "is_played": traced(
        "per arm: 1 if the attack played it, else 0", unit=NUMBER, range="0 <= is_played <= 1",
        whole=True, about_attack=True),
    "N_i": Name(
        "per arm: its pulls before this round", "sum_before(is_pulled)", range="0 <= N_i <= t",
        whole=True, trivial="t", ceiling="t", best_case="T", typical=(1, "T"), never_falls=True),
    "estimate": agents("per arm: the agent's estimate of its score"),
    "width": agents("per arm: the agent's half-width", range="width >= 0"),
    "norm": agents(
        "per arm: sqrt(s), where s = x'V^-1 x for the agent's V", unit=NUMBER, range="norm >= 0",
        needs=["rounds", "agent.interval", "agent.norm"], best_case=_SMALLEST_NORM),
    "attacker_estimate": attackers("per arm: the attacker's estimate of its score"),
    "attacker_width": attackers("per arm: the attacker's half-width", range="attacker_width >= 0"),
    "attacker_norm": attackers(
        "per arm: sqrt(x'V^-1 x) for the attacker's V", unit=NUMBER, range="attacker_norm >= 0",
        needs=["rounds", "attack.interval", "attack.norm"], best_case=_SMALLEST_NORM),
}
# The checker's own fits, to what the agent was shown. Arms that share theta share one regression.
_FITTED = {
    "is_sample": traced(
        "per arm: 1 if this round's sample enters its regression, else 0", unit=NUMBER,
        definition="max(shared_theta, is_pulled)"),
    "gram": Name(
        "per arm: the matrix V = lambda I + sum x x', over its samples",
        "lambda*identity + _warm_design"
        " + sum_before(is_sample*outer(at_pulled(context), at_pulled(context)))",
        shape="matrix", range="gram >= lambda*identity"),
    "_moment": Name(
        "per arm: the sum of the shown reward times x, over its samples",
        "_warm_moment + sum_before(is_sample*shown_reward*at_pulled(context))", shape="vector"),
    "theta_hat": regressed(
        "per arm: the checker's ridge estimate, a vector", shape="vector", unit=THETA,
        definition="inv(gram) @ _moment"),
    "ridge_estimate": regressed(
        "per arm: x.theta_hat", unit=SCORE, definition="context @ theta_hat"),
    "ridge_norm": regressed(
        "per arm: sqrt(x'V^-1 x)", unit=NUMBER, definition="norm(context, inv(gram))",
        range="ridge_norm >= 0", best_case=_SMALLEST_NORM),
    "log_det": regressed(
        "per arm: log det(V/lambda)", unit=NUMBER, definition="logdet(gram/lambda)",
        range="log_det >= 0", never_falls=True),
    "ridge_error": regressed(
        "per arm: the V-norm of theta_hat less the true theta", unit=SCORE,
        definition="norm(theta_hat - theta, gram)", range="ridge_error >= 0"),
    "sample_mean": Name(
        "per arm: the mean of the rewards that it was shown; 0 before the first",
        "(_warm_rewards + sum_before(is_pulled*shown_reward))/max(1, N_i + warm_samples)",
        unit=REWARD),
    "_warm_rewards": traced("per arm: the sum of its rewards in the warm start"),
    "_warm_design": traced(
        "per arm: the sum of x x' over its samples in the warm start", shape="matrix",
        unit=Unit(contexts=2), range="_warm_design >= 0"),
    "_warm_moment": traced(
        "per arm: the sum of the reward times x over those", shape="vector",
        unit=Unit(rewards=1, contexts=1)),
}
# fmt: on

_USUAL_SIZES = ("k_mu*L*S + R", "L*S", "L")  # of a reward, a score and a context


@cache
def usual_size(unit: Unit | None) -> Term:
    """A magnitude in this unit, as a formula in the core's parameters."""
    if unit is None:
        return Parser(CORE).expression("min(1, L*S)")
    sizes = map(Parser(CORE).expression, _USUAL_SIZES)
    return make(
        "*", *[make("power", size, power) for size, power in zip(sizes, unit, strict=True) if power]
    )


_KNOWN_FROM: dict[Moment, str] = {
    "the start": "is_target theta _link",
    "the round's start": "t _warm_rewards _warm_design _warm_moment",
    "the context": "context context_norm score mean contexts_changed context_change estimate width "
    "norm attacker_estimate attacker_width attacker_norm",
    "the pull": "arm is_pulled play_probability target_pulls regret",
    "the coin": "played is_played cost",
    "the end": "forced_eigenvalue",  # it depends on the contexts of later rounds
}
_NAMES = _PARAMETERS | _FACTS | _TOTALS | _OF_A_ROUND | _OF_AN_ARM | _FITTED
_NAMES |= {
    each: replace(_NAMES[each], known=moment)
    for moment, names in _KNOWN_FROM.items()
    for each in names.split()
}

PER_ARM = frozenset(_OF_AN_ARM | _FITTED)
CORE = Vocabulary("core", _NAMES, version="built in")
