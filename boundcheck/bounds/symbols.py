"""The vocabulary of claims: parameters, facts about an instance, and observables of a run."""

import sympy as sp

PARAMETERS = {
    "T": "the horizon",
    "K": "the number of arms",
    "d": "the dimension",
    "L": "a bound on the norm of a context",
    "S": "a bound on the norm of an arm's theta",
    "R": "the sub-Gaussian level of the noise",
    "lambda": "the agent's regulariser; for UCB-GLM, lambda0, which its forced pulls reach",
    "delta": "the agent's confidence level",
    "alpha": "the attack's margin",
    "gamma": "a lower bound on the target's score x.theta_K",
    "rho": "the most by which the target's mean exceeds the worst arm's",
    "J": "the forced pulls of each arm",
    "k_mu": "the link's greatest slope",
    "c_mu": "the link's least slope",
    "q": "the factor of log(K/delta) in the GLM's widths; 1 or 2",
    "sigma": "smoothed: the standard deviation of a perturbation",
    "s": "smoothed: the sub-Gaussian level of the noise, as R",
    "n": "smoothed: each arm's samples in the warm start",
    "b": "smoothed: the least norm of an arm's theta",
    "cut": "smoothed: where perturbations are truncated, in sigmas",
    "reach": "smoothed: a sure bound on the norm of a context",
    "lambda0": "smoothed: the perturbations' diversity",
    "delta0": "smoothed: the probability in the perturbations' central boundedness",
    "window": "smoothed: the lower bound's w; a check takes the best on a grid",
    "threshold": "smoothed: the lower bound's y; a check takes the best on a grid",
}
FACTS = {
    "largest_context": "the largest norm in the context set",
    "largest_theta": "the largest norm of an arm's theta",
    "noise_level": "the true sub-Gaussian level of the noise",
    "largest_gap": "a bound on a run's regret per round, whatever is pulled",
    "least_score": "the least x.theta_i over arms and contexts",
    "least_target_score": "the least x.theta_K over contexts",
    "worst_to_target": "the largest min_i x.theta_i / x.theta_K over contexts",
    "forced_eigenvalue": "the least eigenvalue of an arm's design matrix after the forced pulls",
    "iid_contexts": "1 if contexts are independent draws from one distribution, else 0",
    "extended_link": "1 if the agent's link has slopes within [c_mu, k_mu] everywhere, else 0",
    "estimates": "smoothed: 1 if the arms share a parameter, else K",
    "truncated": "smoothed: 1 if the perturbations are truncated, else 0",
    "unit_means": "smoothed: 1 if every entry of every mean is always 1, else 0",
    "gaussian_noise": "smoothed: 1 if the rewards' noise is Gaussian, else 0",
    "beta1": "smoothed: the largest first entry of an arm's theta",
    "beta2": "smoothed: the least first entry of an arm's theta",
}
_EVERYWHERE = ("largest_theta", "noise_level", "largest_gap")
ONLY_IF_SMOOTHED = {
    name: meaning.startswith("smoothed")
    for name, meaning in (PARAMETERS | FACTS).items()
    if meaning.startswith("smoothed") or name in ("gamma", "rho", *FACTS.keys() - _EVERYWHERE)
}
"""True if only a smoothed environment has the name, False if only the others do."""

T, K, d, L, S, R = sp.symbols("T K d L S R")
lam, delta, alpha, gamma, rho = sp.symbols("lambda delta alpha gamma rho")
J, k, c, q = sp.symbols("J k_mu c_mu q")


class _Names:
    """`run.cost` is the symbol `cost`. check/observables.py says how each is measured."""

    def __getattr__(self, name: str) -> sp.Symbol:
        return sp.Symbol(name)


run = fact = _Names()
