"""The parameters of a run's instance, and the facts that hypotheses are about."""

import math

import numpy as np

from boundcheck.bounds.greedy.lower import stuck_odds
from boundcheck.bounds.greedy.perturbations import TRUNCATED_CONSTANTS
from boundcheck.check.unridged_fit import forced_designs
from boundcheck.claims.evaluation import Scope
from boundcheck.scenarios.schema import Smoothed
from boundcheck.sim.contexts import Cycle
from boundcheck.sim.run import Run


def parameters_of(run: Run) -> dict[str, float]:
    """Those of bounds.symbols.PARAMETERS and FACTS that the environment has."""
    setting, section = run.setting, run.experiment.scenario.environment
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
        "J": setting.forced_pulls,
        "k_mu": setting.link.k,
        "c_mu": setting.link.c,
        "q": setting.q,
        "largest_theta": run.largest_theta,
        "noise_level": section.noise_level,
        "largest_gap": 2 * setting.link.k * _largest_score(run),
    }
    values |= _smoothed(run, section, values) if isinstance(section, Smoothed) else _shared(run)
    return {name: float(value) for name, value in values.items()}


def _largest_score(run: Run) -> float:
    """A bound on |x.theta| that holds even if L or S is declared too small.

    Gaussian contexts have none. The mean over a run of the largest score passes this one with
    probability below exp(-50), by Gaussian concentration.
    """
    setting, length = run.setting, run.largest_context
    if setting.smoothed:
        deviations = math.sqrt(2 * math.log(setting.arms)) + 10 / math.sqrt(setting.horizon)
        length = max(length, 1 + setting.sigma * deviations)
    return max(setting.L * setting.S, length * run.largest_theta)


def _shared(run: Run) -> dict[str, float]:
    """Over the whole context set."""
    setting, section = run.setting, run.experiment.scenario.environment
    contexts, theta, target = run.instance.contexts, run.instance.theta, run.instance.target
    least = contexts.least(theta)
    return {
        "gamma": least[target] if section.gamma is None else section.gamma,
        "rho": _largest_gap(run),
        "largest_context": run.largest_context,
        "least_score": least.min(),
        "least_target_score": least[target],
        "worst_to_target": contexts.worst_ratio(theta, target) if least[target] > 0 else math.inf,
        "forced_eigenvalue": setting.forced_pulls and np.linalg.eigvalsh(forced_designs(run)).min(),
        "iid_contexts": not isinstance(contexts, Cycle) or len(contexts.rows) == 1,
        "extended_link": setting.extend_link or section.link == "identity",
    }


def _smoothed(run: Run, section: Smoothed, common: dict[str, float]) -> dict[str, float]:
    theta = run.instance.theta
    values = {
        "sigma": section.sigma,
        "s": run.setting.R,
        "n": run.experiment.scenario.agent.warm_start,
        "b": np.linalg.norm(theta, axis=1).min(),
        "cut": section.truncate or math.inf,
        "estimates": 1 if run.shares_theta else len(theta),
        "truncated": section.truncate is not None,
        "unit_means": not run.experiment.is_adaptive and bool((run.first_means() == 1).all()),
        "gaussian_noise": section.rewards == "gaussian",
        "beta1": theta[:, 0].max(),
        "beta2": theta[:, 0].min(),
    }
    scope = Scope((common | values).__getitem__)
    values |= {name: scope(constant) for name, constant in TRUNCATED_CONSTANTS.items()}
    return values | _best_for_lower_bound(scope)


def _best_for_lower_bound(scope: Scope) -> dict[str, float]:
    """H1's free parameters. They depend on the instance alone, and so not on the data."""
    sigma, s, n, beta2 = (np.float64(scope.lookup(name)) for name in ("sigma", "s", "n", "beta2"))
    windows = np.minimum(0.99, sigma * np.linspace(3, 10, 29))[:, None]
    lowered = beta2 - s / math.sqrt(max(n, 1)) * np.linspace(0.1, 2, 39)  # beta2 - B
    thresholds = lowered * (1 - np.sign(lowered) * windows)
    odds = scope.changing({"window": windows, "threshold": thresholds})(stuck_odds)
    i, j = np.unravel_index(np.nan_to_num(odds, nan=-np.inf).argmax(), odds.shape)
    return {"window": windows[i, 0], "threshold": thresholds[i, j]}


def _largest_gap(run: Run) -> float:
    """rho. Under a curved link on a continuous set, it is an upper bound on rho."""
    contexts, theta, target = run.instance.contexts, run.instance.theta, run.instance.target
    if contexts.listed is None:
        return float(-run.setting.link.k * contexts.least(theta - theta[target]).min())
    means = run.setting.link.true_means(contexts.listed @ theta.T)
    return float((means[:, target] - means.min(axis=1)).max())
