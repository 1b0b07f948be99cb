"""Derives a count of non-target pulls from the claims that a theorem rests on.

Each such pull has alpha gamma <= (the agent's radius + its error's radius) sqrt(s). The three
ways of summing that over pulls are in docs/theory.md.
"""

from collections.abc import Callable, Iterator

import sympy as sp

from boundcheck import Claim
from boundcheck.formulas import largest, run

from .agent_steps import BIAS_PREDICTIONS
from .notation import E, G, Gamma, agent_error, count, sigma0
from .symbols import J, K, T, alpha, gamma

_COUNTS = (run.cost, run.non_target_pulls)
_GAP = alpha * gamma


def derive(claim: Claim, find: Callable[[str], Claim]) -> Iterator[tuple[str, str, sp.Expr]]:
    """Each count that the claim's premises give, with a key and what the comparison shows."""
    if claim.observed not in _COUNTS or claim.relation != "<=":
        return
    premises = [find(name) for name in claim.rests_on]
    if theorems := [p.bound for p in premises if p.observed in _COUNTS and not p.is_step]:
        least = sp.Min(T, *theorems, evaluate=False)
        yield "theorems", "the bound is no tighter than the theorems that it rests on", least
        return
    bounds = {premise.observed: premise.bound for premise in premises}
    if not bounds.keys() & {agent_error, run.sum_e2, run.total_bias}:
        return
    family = "poisoning.link.glm" if claim.is_about_links else "poisoning.link"
    radius = find(f"{family}.agent-width").bound / run.norm
    yield "widths", "the bound follows from its lemmas' widths", _pulls(bounds, radius, sp.S.Zero)
    if claim.is_about_links:
        yield "forced pulls", "the bound also covers the forced pulls", _pulls(bounds, radius, J)


def _at(expression: sp.Expr, pulls: sp.Expr) -> sp.Expr:
    """Radii only grow, so their last values bound them."""
    return expression.subs({run.N_i: pulls, run.M: pulls, run.non_target_pulls: pulls, run.t: T})


def _pulls(bounds: dict[sp.Expr, sp.Expr], radius: sp.Expr, forced: sp.Expr) -> sp.Expr:
    """`bounds` maps what each premise observes to its bound."""
    if agent_error not in bounds:
        return _from_prediction_errors(bounds, radius)
    radii = radius + bounds[agent_error] / run.norm
    if run.sum_s in bounds:  # the paper's way: Cauchy-Schwarz and the potential lemma
        return (K - 1) * (forced + _at(radii**2 * bounds[run.sum_s], T) / _GAP**2)
    if run.M in radii.free_symbols:  # over all arms at once
        return largest(lambda M: (K - 1) * forced + count(G(M), _at(radii, M)))
    return (K - 1) * largest(lambda n: forced + count(Gamma(n), _at(radii, n)))


def _from_prediction_errors(bounds: dict[sp.Expr, sp.Expr], radius: sp.Expr) -> sp.Expr:
    def pulls(log_det: sp.Expr, errors: sp.Expr, n: sp.Expr) -> sp.Expr:
        return log_det + _at(radius * sp.sqrt(log_det) + errors, n) ** 2 / _GAP**2

    if run.total_bias not in bounds:
        return (K - 1) * largest(lambda n: pulls(Gamma(n), sp.sqrt(bounds[run.sum_e2]), n))
    bias = BIAS_PREDICTIONS.bound.subs(run.arm_bias, bounds[run.total_bias])
    return largest(lambda M: pulls(G(M), sp.sqrt((K - 1) * E(M / (K - 1), sigma0)) + bias, M))
