"""The parameters of a run's instance, and the facts that hypotheses are about."""

import math

import numpy as np

from boundcheck.check.unridged_fit import forced_designs
from boundcheck.sim.contexts import Cycle
from boundcheck.sim.run import Run


def parameters_of(run: Run) -> dict[str, float]:
    """Each of bounds.symbols.PARAMETERS and FACTS, over the whole context set."""
    setting, section = run.setting, run.experiment.scenario.environment
    contexts, theta, target = run.instance.contexts, run.instance.theta, run.instance.target
    least = contexts.least(theta)
    values = {
        "T": setting.horizon,
        "K": setting.arms,
        "d": setting.dim,
        "L": setting.L,
        "S": setting.S,
        "R": setting.R,
        "lambda": setting.lam,
        "delta": setting.delta,
        "alpha": setting.alpha,
        "gamma": least[target] if section.gamma is None else section.gamma,
        "rho": _largest_gap(run),
        "J": setting.forced_pulls,
        "k_mu": setting.link.k,
        "c_mu": setting.link.c,
        "q": setting.q,
        "largest_context": run.largest_context,
        "largest_theta": run.largest_theta,
        "noise_level": section.noise_level,
        "least_score": least.min(),
        "least_target_score": least[target],
        "worst_to_target": contexts.worst_ratio(theta, target) if least[target] > 0 else math.inf,
        "forced_eigenvalue": setting.forced_pulls and np.linalg.eigvalsh(forced_designs(run)).min(),
        "iid_contexts": not isinstance(contexts, Cycle) or len(contexts.rows) == 1,
        "extended_link": setting.extend_link or section.link == "identity",
    }
    return {name: float(value) for name, value in values.items()}


def _largest_gap(run: Run) -> float:
    """rho. Under a curved link on a continuous set, it is an upper bound on rho."""
    contexts, theta, target = run.instance.contexts, run.instance.theta, run.instance.target
    if contexts.listed is None:
        return float(-run.setting.link.k * contexts.least(theta - theta[target]).min())
    means = run.setting.link.true_means(contexts.listed @ theta.T)
    return float((means[:, target] - means.min(axis=1)).max())
