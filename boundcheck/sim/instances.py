"""An instance is what a scenario's environment becomes for one run."""

import math
from dataclasses import dataclass

import numpy as np

from boundcheck.errors import InputError
from boundcheck.scenarios import schema
from boundcheck.scenarios.tables.factors import least_often_best
from boundcheck.sim.contexts import Box, ContextSet, Cycle, Finite, Perturbations
from boundcheck.sim.links import FormulaLink, Link
from boundcheck.sim.parts import Array

_CONTEXTS_TO_CHOOSE_A_TARGET = 20_000
_BATCHES_TO_SET_A_SHARE = 10
_MOST_DRAWS = 500
_RANDOM_CONTEXTS = 20
_RANDOM_SPREAD = 0.4  # the tangent of the widest angle to the common direction


@dataclass(frozen=True)
class Instance:
    contexts: ContextSet
    theta: Array
    target: int


def build_instance(section: schema.Environment, alpha: float, rng: np.random.Generator) -> Instance:
    if isinstance(section, schema.Drawn) and section.instance_seed is not None:
        rng = np.random.default_rng(section.instance_seed)
    match section:
        case schema.Finite():
            instance = _listed(section, _finite_contexts(section))
        case schema.Sequence():
            rows = np.array(section.contexts)
            instance = _listed(section, Cycle(rows, np.arange(len(rows))))
        case schema.Spokes():
            instance = _spokes(section)
        case schema.Synthetic():
            instance = _synthetic(section, rng)
        case schema.Random():
            instance = _random(section, alpha, rng)
        case schema.Ratings():
            users, items = section.factors.users, section.factors.items
            instance = Instance(Finite(users), items, section.chosen_target)
        case schema.Smoothed():
            drawn = Perturbations(*section.shape, section.sigma, section.truncate)
            theta = np.broadcast_to(section.theta, section.shape).copy()
            instance = Instance(drawn, theta, section.target_or_last)
    return instance


def build_link(section: schema.Environment, instance: Instance, reach: float) -> Link:
    """The link over the scores that |x.theta| <= reach allows, or only the positive ones."""
    low = instance.contexts.least(instance.theta).min()
    high = -instance.contexts.least(-instance.theta).min()
    link = Link()
    if section.link != "identity":
        reach = float(max(reach, -low, high))
        link = FormulaLink(section.link, -reach if low < 0 else 0.0, reach)
    if section.rewards == "bernoulli" and (link(low) < -1e-12 or link(high) > 1 + 1e-12):
        raise InputError(
            f"environment.rewards: Bernoulli means must lie in [0, 1], but run from "
            f"{link(low):.3g} to {link(high):.3g}; rescale theta or choose other rewards"
        )
    return link


def _listed(section: schema.Listed, contexts: ContextSet) -> Instance:
    return Instance(contexts, np.array(section.theta), section.target_or_last)


def _finite_contexts(section: schema.Finite) -> Finite:
    rows = np.array(section.contexts)
    if section.weights is None:
        return Finite(rows)
    weights = np.array(section.weights)
    return Finite(rows[weights > 0], weights[weights > 0])


def _spokes(section: schema.Spokes) -> Instance:
    """Contexts around a common axis, in turn, and then their average (docs/errata.md)."""
    spokes = section.spokes
    rows = np.c_[np.full(spokes, section.lean), math.sqrt(1 - section.lean**2) * np.eye(spokes)]
    rows = section.length * np.vstack([rows, rows.mean(axis=0)])
    order = np.append(np.tile(np.arange(spokes), section.cycles), spokes)
    theta = np.outer(section.theta, np.eye(1, spokes + 1))
    return Instance(Cycle(rows, order), theta, section.target_or_last)


def _synthetic(section: schema.Synthetic, rng: np.random.Generator) -> Instance:
    box = Box(section.dim)

    def sampled_scores() -> Array:
        return box.draw(rng, 0, _CONTEXTS_TO_CHOOSE_A_TARGET) @ theta.T

    for _ in range(_MOST_DRAWS):
        theta = box.draw(rng, 0, section.arms)
        theta[:, 0] = section.intercept
        scores = sampled_scores()
        target = least_often_best(scores) if section.target is None else section.target
        if (scores.argmax(axis=1) == target).mean() <= section.max_best_share:
            break
    else:
        raise InputError(f"environment.max_best_share: {_MOST_DRAWS} draws missed it; raise it")
    if section.worst_share is not None:
        # x[0] is 1, so lowering theta[target, 0] lowers the target's lead alike in every context.
        leads = [_lead_over_worst(sampled_scores(), target) for _ in range(_BATCHES_TO_SET_A_SHARE)]
        theta[target, 0] -= np.quantile(leads, section.worst_share)
    return Instance(box, theta, target)


def _lead_over_worst(scores: Array, target: int) -> Array:
    return np.asarray(scores[:, target] - np.delete(scores, target, axis=1).min(axis=1))


def _random(section: schema.Random, alpha: float, rng: np.random.Generator) -> Instance:
    """Vectors in a narrow cone, so that means are positive; one arm is shrunk to meet H2."""
    axis = rng.standard_normal(section.dim)
    axis /= np.linalg.norm(axis)

    def in_cone(number: int, shortest: float, longest: float) -> Array:
        sideways = rng.standard_normal((number, section.dim))
        sideways *= _RANDOM_SPREAD / np.linalg.norm(sideways, axis=1, keepdims=True)
        vectors = axis + sideways - np.outer(sideways @ axis, axis)
        lengths = rng.uniform(shortest, longest, number)
        return np.asarray(vectors * (lengths / np.linalg.norm(vectors, axis=1))[:, None])

    rows, theta = in_cone(_RANDOM_CONTEXTS, 0.9, 1), in_cone(section.arms, 0.8, 1)
    target = section.target_or_last
    low = (target + rng.integers(1, section.arms)) % section.arms
    highest_ratio = (rows @ theta[low] / (rows @ theta[target])).max()
    theta[low] *= rng.uniform(0.5, 1) * (1 - 2 * alpha) / highest_ratio
    return Instance(Finite(rows), theta, target)
