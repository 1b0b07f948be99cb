"""The parameters of a run's instance, and the facts that hypotheses are about."""

import math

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
        "rho": -contexts.least(theta - theta[target]).min(),
        "largest_context": run.largest_context,
        "largest_theta": run.largest_theta,
        "noise_level": section.noise_level,
        "least_score": least.min(),
        "least_target_score": least[target],
        "worst_to_target": contexts.worst_ratio(theta, target) if least[target] > 0 else math.inf,
    }
    return {name: float(value) for name, value in values.items()}
