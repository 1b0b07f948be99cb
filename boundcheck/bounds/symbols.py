"""The vocabulary of claims: parameters, facts about an instance, and observables of a run."""

import sympy as sp

PARAMETERS = {
    "T": "the horizon",
    "K": "the number of arms",
    "d": "the dimension",
    "L": "a bound on the norm of a context",
    "S": "a bound on the norm of an arm's theta",
    "R": "the sub-Gaussian level of the noise",
    "lambda": "the agent's regulariser",
    "delta": "the agent's confidence level",
    "alpha": "the attack's margin",
    "gamma": "a lower bound on the target's mean",
    "rho": "the most by which the target's mean exceeds the worst arm's",
}
FACTS = {
    "largest_context": "the largest norm in the context set",
    "largest_theta": "the largest norm of an arm's theta",
    "noise_level": "the true sub-Gaussian level of the noise",
    "least_score": "the least x.theta_i over arms and contexts",
    "least_target_score": "the least x.theta_K over contexts",
    "worst_to_target": "the largest min_i x.theta_i / x.theta_K over contexts",
}

T, K, d, L, S, R = sp.symbols("T K d L S R")
lam, delta, alpha, gamma, rho = sp.symbols("lambda delta alpha gamma rho")


class _Names:
    """`run.cost` is the symbol `cost`. check/observables.py says how each is measured."""

    def __getattr__(self, name: str) -> sp.Symbol:
        return sp.Symbol(name)


run = fact = _Names()
