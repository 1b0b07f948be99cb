"""Steps of the generalized linear proofs. Most are linear steps with other constants."""

from dataclasses import replace
from typing import Any

import sympy as sp

from boundcheck import Claim
from boundcheck.formulas import run

from .. import agent_steps, attack_steps
from ..notation import GENERALIZED, LINEAR, WELL_SPECIFIED, Gamma, count, sigma
from ..symbols import J, L, S, alpha, c, k
from .black_box import (
    AGENT_RADIUS,
    LEMMA6,
    LEMMA6_REPAIRED,
    LEMMA8_REPAIRED,
)
from .notation import H4, HG, NO_RIDGE, B, W5r, beta, phi_j, unforced
from .white_box import LEMMA5_REPAIRED

_FIT_FLOOR = 1e-4  # the fit may be this share of LS from the root, however small the radius
_ROUNDING = 1e-9  # a claim may be off by this share of its scale
_SAME_AT_SLOPE_ONE = {"epsilon-low", "epsilon-high", "weights", "attacker-width.black-box-repaired"}
_LINEAR = {
    step.id.removeprefix("link."): step for step in (*agent_steps.CLAIMS, *attack_steps.CLAIMS)
}


def _like(linear: str, name: str | None = None, **changes: Any) -> Claim:
    """The counterpart of a linear step. One about the agent waits for the forced pulls."""
    step = _LINEAR[linear]
    hypotheses = [hypothesis for hypothesis in step.hypotheses if hypothesis not in LINEAR]
    defaults: dict[str, Any] = {"id": f"link.glm.{name or linear}", "best_case": {"norm": NO_RIDGE}}
    defaults["using"] = None  # the linear proof is about a ridge regression
    if linear in _SAME_AT_SLOPE_ONE:
        defaults["reduces_to"] = step.id
    if step.provenance == "printed":
        defaults["best_case"]["attacker_norm"] = NO_RIDGE
    if step.agents:
        hypotheses.append(H4)
        defaults |= {
            "agents": ["ucb-glm"],
            "where": step.where.xreplace({run.N_i: run.N_i - J}) & unforced,
        }
    defaults["hypotheses"] = [*hypotheses, *GENERALIZED]
    return replace(step, **defaults | changes)


def _paper(place: str) -> str:
    return f"Liu and Lai, {place}"


OPTIMISM = _like(
    "optimism",
    title="the target's index is at least its score",
    source="ours, after Liu and Lai's E.3",
    provenance="repaired",
    hypotheses=[*WELL_SPECIFIED, H4, HG, *GENERALIZED],
    scale=L * S * (1 + _FIT_FLOOR / _ROUNDING * run.norm),  # without noise the width is 0
)


def _counting(attack: str, lemma: Claim, radius: sp.Expr) -> tuple[Claim, Claim]:
    shared: dict[str, Any]
    shared = {"given": [OPTIMISM, lemma], "hypotheses": lemma.hypotheses, "source": "ours"}
    both_radii = beta(run.N_i) + radius
    return (
        _like(f"gap.{attack}", bound=both_radii * run.norm, **shared),
        _like(f"count.{attack}", observed=run.N_i - J, bound=count(run.LD, both_radii), **shared),
    )


CLAIMS = (
    _like("agent-width", source=_paper("Algorithm 3"), bound=beta(run.N_i) * run.norm),
    _like("choice", source=_paper("E.3")),
    OPTIMISM,
    _like("gains"),
    _like("determinant", bound=run.log_det_gain),
    _like("determinant-trace"),
    _like("potential", source=_paper("E.3, with our hypothesis"), bound=4 * Gamma(run.N_i)),
    _like("cauchy-schwarz", source=_paper("E.3"), bound=sp.sqrt((run.N_i - J) * run.sum_s)),
    _like(
        "leverage",
        "ridge",
        title="a ridge of lambda at most halves x'V^-1 x",
        source=_paper("E.2"),
        observed=run.norm**2,
        bound=2 * run.ridge_norm**2,
        where=unforced,
    ),
    _like(
        "epsilon-low",
        title="the target is played with probability at least c_mu/(c_mu + k_mu)",
        source=_paper("equations (84) and (90)"),
        bound=c / (c + k),
    ),
    _like(
        "epsilon-high",
        title="the target is played with probability at most 1 - alpha c_mu/k_mu",
        source=_paper("equations (84) and (90)"),
        bound=1 - alpha * c / k,
    ),
    _like("weights", source=_paper("E.4"), bound=phi_j),
    _like("no-bias", source=_paper("equation (84)")),
    *_counting("white-box", LEMMA5_REPAIRED, W5r(run.N_i, sigma)),
    _like("decoy", source="ours", provenance="derived", attacks=["black-box-repaired"]),
    _like(
        "attacker-width.black-box",
        bound=LEMMA6.bound,
        where=unforced & (run.attacker_norm < sp.Float("1e300")),
    ),
    _like("attacker-width.black-box-repaired", bound=LEMMA6_REPAIRED.bound),
    _like(
        "total-bias.black-box-repaired",
        "total-bias",
        bound=B(run.non_target_pulls, run.t),
        given=[LEMMA6_REPAIRED],
    ),
    *_counting("black-box-repaired", LEMMA8_REPAIRED, AGENT_RADIUS),
)
