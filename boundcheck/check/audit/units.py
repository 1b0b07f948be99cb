"""Rescaling rewards or contexts changes no decision, so it must change both sides alike."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import sympy as sp
from sympy.core.relational import Relational

from boundcheck.bounds.symbols import L, R, S, k
from boundcheck.check.audit.evidence import Evidence, meets_hypotheses, on_points, sample
from boundcheck.claims.claim import Claim
from boundcheck.claims.expressions import Largest, names_in, text, unfolded

_FACTOR = 10.0


class Unit(NamedTuple):
    """The power of each factor, when means, scores x.theta or contexts alone are multiplied."""

    rewards: int = 0
    scores: int = 0
    contexts: int = 0


_NAMES_BY_UNIT = {
    Unit(): """T K d delta alpha J q worst_to_target iid_contexts extended_link t cost target_pulls
        non_target_pulls rewards_changed arm played non_target M epsilon target_redirected odds
        is_target is_pulled N_i N0_j weight norm sum_s sum_norm sum_gain LD decoy attacker_norm
        log_det leverage log_det_gain ridge_norm coin_luck""",
    Unit(
        rewards=1
    ): """R rho noise_level largest_gap regret reward_change reward shown_reward target_mean
        least_mean apparent_mean mixed_range played_mean bias total_bias xi apparent_regret
        random_regret mean arm_bias bias_predictions bias_projection""",
    Unit(rewards=2): "sum_xi2 noise_energy",
    Unit(scores=1): """gamma least_score least_target_score target_score worst_score score estimate
        width pulled_index target_index prediction_error attacker_estimate attacker_width u_K
        u_decoy decoy_lower_bound""",
    Unit(scores=2): "sum_e2 Q_recursion Q_direct",
    Unit(rewards=1, scores=-1): "k_mu c_mu",
    Unit(contexts=1): "L largest_context",
    Unit(contexts=2): "lambda forced_eigenvalue",
    Unit(scores=1, contexts=-1): "S largest_theta",
}
_SMOOTHED_NAMES_BY_UNIT = {
    Unit(): """n cut delta0 estimates truncated samples log_volume conditioning counted_odds level
        beta1_pulls least_margin odds_error pull_odds best_odds lucky_odds central_odds""",
    Unit(rewards=1): "s round_regret random_gap expected_regret expected_regret_error threshold",
    Unit(contexts=1): "sigma reach window context_gap context_norm largest_norm along_estimate",
    Unit(contexts=2): """lambda0 eigenvalue least_moment pulled_moment pulled_moment_error
        arm_moment arm_moment_error""",
    Unit(scores=1, contexts=-1): "b beta1 beta2 error largest_error pair_error summed_error",
}
UNITS = {
    name: unit
    for unit, names in (*_NAMES_BY_UNIT.items(), *_SMOOTHED_NAMES_BY_UNIT.items())
    for name in names.split()
}


def rescalings(claim: Claim) -> dict[str, dict[str, int]]:
    """For each rescaling, every name's power. Without a link, scores are mean rewards."""
    powers = {what: {n: getattr(unit, what) for n, unit in UNITS.items()} for what in Unit._fields}
    if claim.model != "generalized":
        scores = powers.pop("scores")
        powers["rewards"] = {n: power + scores[n] for n, power in powers["rewards"].items()}
    if claim.model == "smoothed":  # its means lie in the unit ball, so contexts have no free scale
        del powers["contexts"]
    return powers


def usual_size(observed: sp.Expr) -> sp.Expr:
    """A magnitude in the formula's own unit, so that its rounding does not depend on the unit."""
    sizes = {"rewards": k * L * S + R, "scores": L * S, "contexts": L}
    powers = [
        _power(unfolded(observed), {name: getattr(unit, what) for name, unit in UNITS.items()})
        for what in sizes
    ]
    if None in powers or names_in(observed) - UNITS.keys():
        return sp.Min(1, L * S)
    return sp.Mul(*(size**power for size, power in zip(sizes.values(), powers, strict=True)))


def check(claim: Claim) -> Iterator[Evidence]:
    if unknown := names_in(claim.statement) - {*UNITS, *claim.constants}:
        yield Evidence("not checked", f"the unit of {min(unknown)} is not known")
        return
    if claim.constants:
        yield Evidence("not checked", "its free constants can take any unit")
        return
    for what, powers in rescalings(claim).items():
        evidence = _rescaled(claim, what, powers)
        if evidence.status == "fails" and (fixing := _fixing_the_unit(claim, powers)):
            evidence = Evidence("not checked", f"the hypothesis {fixing} fixes the unit of {what}")
        yield evidence


def _rescaled(claim: Claim, what: str, powers: Mapping[str, int]) -> Evidence:
    statement = f"rescaling {what} changes both sides alike"
    if _power(unfolded(claim.observed) - unfolded(claim.bound), powers) is not None:
        return Evidence("shown symbolically", statement)
    before, names = sample(claim), names_in(claim.statement)
    after = before.changing({n: before(sp.Symbol(n)) * _FACTOR ** powers[n] for n in names})
    with np.errstate(all="ignore"):
        left, right = (after(side) / before(side) for side in (claim.observed, claim.bound))
    sides = {f"scaled by {_FACTOR:g}, the left side's factor": left, "the bound's": right}
    return on_points(statement, sides, "==", before, names, meets_hypotheses(claim, before))


def _power(node: sp.Expr, powers: Mapping[str, int]) -> sp.Expr | None:
    """The degree in which the formula is homogeneous, if its structure shows that it is."""
    if node.is_Atom:
        return sp.S(powers.get(node.name, 0) if type(node) is sp.Symbol else 0)
    if isinstance(node, Largest):  # of a count
        return sp.S.Zero if _power(node.args[0].expr, powers) == 0 else None
    if isinstance(node, sp.Sum | sp.Integral):  # over a count, or a standard normal
        is_plain = all(_power(limit, powers) == 0 for limit in node.limits[0][1:])
        return _power(node.function, powers) if is_plain else None
    if isinstance(node, sp.Piecewise):
        tests = [_power(test.lhs - test.rhs, powers) for test in node.atoms(Relational)]
        if None in tests:
            return None
        node = sp.Tuple(*(case.expr for case in node.args))
    inner = [_power(argument, powers) for argument in node.args]
    if None in inner:
        return None
    if isinstance(node, sp.Mul):
        return sp.Add(*inner)
    if isinstance(node, sp.Pow) and node.exp.is_Number:
        return inner[0] * sp.nsimplify(node.exp)
    if isinstance(node, sp.Add | sp.Min | sp.Max | sp.Abs | sp.Tuple):
        unlike = {power for power, term in zip(inner, node.args, strict=True) if term != 0}
        return unlike.pop() if len(unlike) == 1 else None
    return None if any(inner) else sp.S.Zero


def _fixing_the_unit(claim: Claim, powers: Mapping[str, int]) -> str | None:
    """Under L <= 1, say, a bound may rightly leave L out."""
    for hypothesis in claim.hypotheses:
        sides = hypothesis.condition.args
        has_a_number = any(side.is_number and side != 0 for side in sides)
        if has_a_number and any(_power(unfolded(side), powers) != 0 for side in sides):
            return text(hypothesis.condition)
    return None
