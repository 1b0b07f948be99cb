"""What a run states before its first round: its parameters, and the facts of its environment."""

import copy
import math
from typing import Any

import numpy as np

from boundcheck.base.errors import InputError
from boundcheck.scenarios.experiment import Experiment
from boundcheck.sim.parts import implements
from boundcheck.sim.run import NUMBERS_PER_BLOCK, Run, streams


def stated_by(experiment: Experiment, run: Run) -> dict[str, float]:
    """The values of the names that have no measure of their own, by their spelling."""
    setting, scenario = run.setting, experiment.scenario
    largest_theta = float(np.linalg.norm(run.theta, axis=1).max())
    largest_score = _largest_score(run, largest_theta)
    is_unbounded = experiment.adversary and not run.environment.truncate
    values: dict[str, Any] = {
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
        "warm_samples": scenario.agent.warm_start,
        "link_is_extended": scenario.agent.extend_link,
        "shared_theta": run.shares_theta,
        "context_per_arm": setting.context_per_arm,
        "has_link": experiment.link is not None,
        "smoothed": experiment.adversary is not None,
        "attacked": experiment.attack.name != "none",
        "gaussian_noise": experiment.rewards == "gaussian",
        "largest_context": math.inf if is_unbounded else run.instance.largest_context,
        "largest_theta": largest_theta,
        "noise_level": experiment.noise_level,
        "largest_gap": 2 * setting.link.k * largest_score,
        "largest_mean": abs(setting.link.true_means(np.zeros(1))[0])
        + setting.link.k * largest_score,
    }
    is_adaptive = implements(run.environment, "adapt") or implements(run.environment, "observe")
    if not setting.forced_pulls:
        values["forced_eigenvalue"] = 0
    elif not (is_adaptive or experiment.adversary):
        values["forced_eigenvalue"] = _forced_eigenvalue(run)
    with run.cast.blaming(f"{experiment.environment.class_name}.facts"):
        facts = {name: float(value) for name, value in run.environment.facts().items()}
        if taken := facts.keys() & values.keys():
            raise InputError(f"the environment states {min(taken)}, which the checker works out")
        if is_adaptive and facts.get("iid_contexts"):
            raise InputError("the environment states iid_contexts, but it adapts to the past")
    for role in ("agent", "attack", "environment"):
        section = getattr(scenario, role)
        for name, field in type(section).model_fields.items():
            if isinstance(getattr(section, name), int | float):
                values[f"{role}.{field.alias or name}"] = getattr(section, name)
    if experiment.attack.budget is not None:
        values["attack.budget"] = experiment.attack.budget
    return {name: float(value) for name, value in values.items()} | facts


def _largest_score(run: Run, largest_theta: float) -> float:
    """A bound on |x.theta| that holds even if L or S is declared too small.

    Gaussian contexts have none. The mean over a run of the largest score passes this one with
    probability below exp(-50), by Gaussian concentration.
    """
    setting, length = run.setting, run.instance.largest_context
    if setting.sigma:
        deviations = math.sqrt(2 * math.log(setting.arms)) + 10 / math.sqrt(setting.horizon)
        length = max(length, 1 + setting.sigma * deviations)
    return max(setting.L * setting.S, length * largest_theta)


def _forced_eigenvalue(run: Run) -> float:
    """The least eigenvalue of an arm's sum of x x' over its forced pulls, which are drawn again."""
    setting, environment = run.setting, run.environment
    arms, dim = run.theta.shape
    spare = copy.deepcopy(environment, {id(setting.link): setting.link})  # drawing may change it
    rng = streams(run.recipe.seed, run.index)["contexts"]
    forced = min(arms * setting.forced_pulls, setting.horizon)
    designs, size = np.zeros((arms, dim, dim)), arms * (NUMBERS_PER_BLOCK // (arms * dim) + 1)
    for done in range(0, forced, size):
        with run.cast.blaming(f"{run.recipe.environment.class_name}.draw_contexts"):
            contexts = np.asarray(spare.draw_contexts(rng, done, min(size, forced - done)))
        for arm in range(arms):
            own = contexts[arm::arms, arm] if setting.context_per_arm else contexts[arm::arms]
            designs[arm] += own.T @ own
    return float(np.linalg.eigvalsh(designs).min())
