"""Derives a count of non-target pulls from the claims that a theorem rests on.

Each such pull has alpha gamma <= (the agent's radius + its error's radius) sqrt(s). The three
ways of summing that over pulls are in docs/theory.md.
"""

from collections.abc import Iterator

import sympy as sp

from boundcheck.bounds.catalogue import CLAIMS, built_in_claim
from boundcheck.bounds.poisoning.notation import E, G, Gamma, agent_error, count, sigma0
from boundcheck.bounds.symbols import J, K, T, alpha, gamma, run
from boundcheck.check.audit.evidence import Evidence, compare
from boundcheck.claims.claim import Claim
from boundcheck.claims.expressions import largest, names_in

_COUNTS = (run.cost, run.non_target_pulls)
_GAP = alpha * gamma


def check(claim: Claim) -> Iterator[Evidence]:
    if claim.observed not in _COUNTS or claim.relation != "<=":
        return
    premises = [built_in_claim(name) for name in claim.rests_on]
    if theorems := [p.bound for p in premises if p.observed in _COUNTS and not p.is_link]:
        sides = {"the least of them": sp.Min(T, *theorems, evaluate=False), "it": claim.bound}
        yield compare(claim, "the bound is no tighter than the theorems that it rests on", sides)
        return
    bounds = {premise.observed: premise.bound for premise in premises}
    if not bounds.keys() & {agent_error, run.sum_e2, run.total_bias}:
        return
    steps = {"the bound follows from its lemmas' widths": sp.S.Zero}
    if claim.model == "generalized":
        steps["the bound also covers the forced pulls"] = J
    for statement, forced in steps.items():
        derived = _pulls(bounds, _agents_radius(claim), forced)
        yield compare(claim, statement, {"the count": derived, "the bound": claim.bound})


def _agents_radius(claim: Claim) -> sp.Expr:
    family = "glm." * (claim.model == "generalized")
    return CLAIMS[f"poisoning.link.{family}agent-width"].bound / run.norm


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
    if "M" in names_in(radii):  # Tool C, over all arms at once
        return largest(lambda M: (K - 1) * forced + count(G(M), _at(radii, M)))
    return (K - 1) * largest(lambda n: forced + count(Gamma(n), _at(radii, n)))


def _from_prediction_errors(bounds: dict[sp.Expr, sp.Expr], radius: sp.Expr) -> sp.Expr:
    def pulls(log_det: sp.Expr, errors: sp.Expr, n: sp.Expr) -> sp.Expr:
        return log_det + _at(radius * sp.sqrt(log_det) + errors, n) ** 2 / _GAP**2

    if run.total_bias not in bounds:
        return (K - 1) * largest(lambda n: pulls(Gamma(n), sp.sqrt(bounds[run.sum_e2]), n))
    tool_b = CLAIMS["poisoning.link.bias-predictions"].bound
    bias = tool_b.subs(run.arm_bias, bounds[run.total_bias])
    return largest(lambda M: pulls(G(M), sp.sqrt((K - 1) * E(M / (K - 1), sigma0)) + bias, M))
