"""Turns a recipe and the instance that its environment drew into the setting of a run."""

import math
from typing import Any

import numpy as np

from boundcheck.base.errors import InputError
from boundcheck.base.parameter_types import MAX_MAGNITUDE, check_size
from boundcheck.sim.agents.ucb_glm import UcbGlm
from boundcheck.sim.links import FormulaLink, Link
from boundcheck.sim.parts import Instance, Setting, implements
from boundcheck.sim.recipe import Recipe

WORK_TO_SPECIALISE = 10_000_000
"""Rounds times arms times dim^2. Shorter runs share one loop, as compiling would outlast them."""


def setting_of(recipe: Recipe, instance: Instance, rng: np.random.Generator) -> Setting:
    """The whole setting, as the environment knows it. The agent and the attack are told less."""
    theta, known = _theta(instance), dict(recipe.known)
    arms, dim = theta.shape
    largest_theta = float(np.linalg.norm(theta, axis=1).max())
    derived = {
        "L": float(instance.largest_context),
        "S": largest_theta,
        "R": recipe.noise_level,
        "target": arms - 1 if instance.target is None else int(instance.target),
        "forced_pulls": dim,
    }
    known |= {name: value for name, value in derived.items() if known[name] is None}
    check_size(arms, dim, known["target"])
    if not isinstance(recipe.agent.part, UcbGlm):
        known["forced_pulls"] = 0
    reach = instance.largest_context * largest_theta
    is_shared = np.ndim(instance.theta) == 1
    contexts_are_changed = implements(recipe.attack.part, "shown_context") or implements(
        recipe.environment.part, "adapt"
    )
    return Setting(
        arms=arms,
        dim=dim,
        horizon=recipe.horizon,
        link=_link(recipe, instance.scores or (-reach, reach), known["L"] * known["S"]),
        rng=rng,
        theta=theta,
        generalized=recipe.link is not None or known["forced_pulls"] > 0,
        distinct_contexts=0 if contexts_are_changed else instance.distinct_contexts,
        context_per_arm=instance.context_per_arm or is_shared,
        specialised=recipe.may_specialise and recipe.horizon * arms * dim**2 >= WORK_TO_SPECIALISE,
        **known,
    )


def _theta(instance: Any) -> Any:
    """A row for each arm, even where they share it."""
    if not isinstance(instance, Instance):
        raise InputError(f"draw_instance must return a boundcheck.Instance, not {instance!r:.40}")
    theta = np.array(instance.theta, float)
    if theta.ndim == 1 and instance.arms:
        theta = np.tile(theta, (instance.arms, 1))
    if theta.ndim != 2 or instance.arms not in (None, len(theta)) or not theta.size:
        raise InputError("an instance's theta has a row per arm, or is one vector beside `arms`")
    if not (np.abs(theta).max() <= MAX_MAGNITUDE and 0 <= instance.largest_context < math.inf):
        raise InputError("an instance's theta and largest_context must be finite")
    return theta


def _link(recipe: Recipe, scores: tuple[float, float], reach: float) -> Link:
    """The link over the scores that |x.theta| <= reach allows, or only the positive ones."""
    (low, high), link = scores, Link()
    if recipe.link is not None:
        reach = float(max(reach, -low, high))
        link = FormulaLink(recipe.link, -reach if low < 0 else 0.0, reach)
    if recipe.rewards == "bernoulli" and (link(low) < -1e-12 or link(high) > 1 + 1e-12):
        raise InputError(
            f"environment.rewards: Bernoulli means must lie in [0, 1], but run from "
            f"{link(low):.3g} to {link(high):.3g}; rescale theta or choose other rewards",
            summary="Bernoulli means must lie in [0, 1]",
        )
    return link
