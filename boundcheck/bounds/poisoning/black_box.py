"""The black-box attack on LinUCB: Lemmas 2-4 and Theorem 2.

Our Lemma 4 and Theorem 2 come twice: `.repaired` for the repaired attacker, and `.sharp` for the
printed one, which needs HD.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import sympy as sp
from sympy import log, sqrt

from boundcheck import Claim, Hypothesis
from boundcheck.formulas import define, largest, named, run

from .coverage import ACTIONS_ONLY, LIKE_BLACK_BOX, bias_factor
from .notation import (
    HALF,
    HD,
    MODEL,
    PRINTED_MODEL,
    W1,
    A,
    E,
    G,
    Gamma,
    agent_error,
    h,
    non_target_arms,
    non_target_rounds,
    omega,
    sigma0,
)
from .symbols import K, L, S, T, alpha, d, delta, gamma, lam

BLACK_BOXES = ["black-box", "black-box-repaired"]

phi_j = named("phi_j", sp.Piecewise((1 / alpha, non_target_arms), (2, True)))
beta0 = define("beta0", lambda n, phi: phi * (omega(n) + h))  # after (15)
v = define("v", lambda n, phi: sqrt(lam) * S + phi * sigma0 * sqrt(A(n)))
attacker_error = abs(run.attacker_estimate - run.score)


@dataclass(frozen=True)
class Attacker:
    """What our statements need to know about one of the two attackers."""

    name: str
    suffix: str
    radius: Callable[..., sp.Expr]
    hypotheses: tuple[Hypothesis, ...]
    B: Callable[..., sp.Expr]
    """A bound on the root sum of squared biases, after M non-target pulls in t rounds."""

    @property
    def agent_radius(self) -> sp.Expr:
        """L4r: the agent's error is at most this many times |x| in the arm's norm."""
        return W1(run.N_i, sigma0) + self.B(run.M, run.t)


def _total_bias(radius: Callable[..., sp.Expr]) -> Callable[..., sp.Expr]:
    cap = (L * S) ** 2 / 4
    return define(
        "B",
        lambda M, t: (
            sqrt(((HALF - alpha) ** 2 * v(t, 2) ** 2 + cap) * Gamma(M))
            + sqrt((radius(M, 1 / alpha) ** 2 + cap) * G(M))
        ),
    )


PRINTED = Attacker("black-box", "sharp", beta0, (*MODEL, HD), _total_bias(beta0))
REPAIRED = Attacker("black-box-repaired", "repaired", v, MODEL, _total_bias(v))

OWN_INTERVALS = Claim(
    id="own-intervals",
    title="the attacker's own intervals hold",
    observed=attacker_error,
    bound=run.attacker_width,
    failure=0,
    when="every round",
)

_printed = partial(Claim, provenance="printed", hypotheses=PRINTED_MODEL, attacks=["black-box"])

LEMMA2 = _printed(
    id="lemma2",
    title="The attacker's intervals contain the true means",
    source="Liu and Lai, Lemma 2",
    observed=attacker_error,
    bound=beta0(run.N0_j, phi_j) * run.attacker_norm,
    failure=2 * delta,
    when="every round",
    trivial=L * S,
    covers=(),
    variant_bound=run.attacker_width,
    rests_on=["link.weights"],
)
LEMMA2_REPAIRED = replace(
    LEMMA2,
    id="lemma2.repaired",
    title="Lemma 2 with coin and noise as one variable; true in any dimension",
    source="our L2r in docs/theory/poisoning/linear.md",
    provenance="repaired",
    bound=v(run.N0_j, phi_j) * run.attacker_norm,
    failure=delta,
    hypotheses=MODEL,
    attacks=BLACK_BOXES,
    covers=None,
    variant_bound=None,
)

LEMMA3 = _printed(
    id="lemma3",
    title="The black-box attack's bias is within the attacker's widths",
    source="Liu and Lai, Lemma 3",
    observed=abs(run.bias),
    bound=(1 - alpha) * run.u_K + (1 + alpha) * run.u_decoy,
    failure=2 * delta,
    when="every round",
    where=non_target_rounds,
    trivial=L * S / 2,
    covers=ACTIONS_ONLY,
    variant_bound=(1 - alpha) * run.u_K + (1 + alpha) * run.u_decoy,
    rests_on=["lemma2", "link.decoy"],
)
LEMMA3_REPAIRED = replace(
    LEMMA3,
    id="lemma3.repaired",
    title="Lemma 3 with every case covered and smaller constants",
    source="our L3r in docs/theory/poisoning/linear.md",
    provenance="repaired",
    bound=(HALF - alpha) * run.u_K + run.u_decoy,
    failure=0,
    given=[OWN_INTERVALS],
    algebra=True,
    hypotheses=MODEL,
    attacks=BLACK_BOXES,
    covers=None,
    rests_on=["link.decoy"],
)

LEMMA4 = _printed(
    id="lemma4",
    title="Under the black-box attack the agent learns (1 - alpha) theta_K",
    source="Liu and Lai, Lemma 4, equation (21)",
    observed=agent_error,
    bound=(1 + bias_factor(run.t)) * (omega(run.t) + h) * run.norm,
    failure=(3 * K - 1) * delta / K,
    when="every round",
    where=non_target_arms,
    trivial=L * S,
    agents=["linucb"],
    covers=LIKE_BLACK_BOX,
    spends=2 * (K - 1) * delta / K,  # C.3 bounds each arm's noise and coins, as Lemma 1 does
    rests_on=["lemma3", "link.leverage", "link.potential"],
)
THM2 = _printed(
    id="thm2",
    title="Cost of the black-box attack on LinUCB",
    source='Liu and Lai, Theorem 2; the "2 +" is read from the proof',
    observed=run.cost,
    bound=(
        2 * d * (K - 1) / (alpha * gamma) ** 2 * log(1 + T * L**2 / (d * lam))
        * (2 + 4 * d / alpha * sqrt(K * log(1 + T * L**2 / (d * lam)))) ** 2
        * (omega(T) + L * S * sqrt(log(2 * K * T / delta) / 2)) ** 2
    ),
    failure=3 * delta,
    trivial=T,
    agents=["linucb"],
    covers=LIKE_BLACK_BOX,
    growth=log(T) ** 3,
    rests_on=["lemma4", "link.optimism", "link.potential"],
)  # fmt: skip


def _ours(printed: Claim, attacker: Attacker, label: str, **changes: object) -> Claim:
    return replace(
        printed,
        id=f"{printed.id}.{attacker.suffix}",
        source=f"our {label} in docs/theory/poisoning/linear.md, for the attack {attacker.name}",
        provenance="repaired",
        failure=2 * delta,
        hypotheses=attacker.hypotheses,
        attacks=[attacker.name],
        covers=None,
        **changes,  # type: ignore[arg-type]
    )


@cache
def lemma4(attacker: Attacker) -> Claim:
    return _ours(
        LEMMA4,
        attacker,
        "L4r",
        title="Lemma 4 from the total bias",
        bound=attacker.agent_radius * run.norm,
        spends=(K - 1) * delta / K,  # the agent's error on each non-target arm
        rests_on=[f"link.total-bias.{attacker.name}", "link.bias-projection"],
    )


@cache
def thm2(attacker: Attacker) -> Claim:
    def right_side(M: sp.Expr) -> sp.Expr:
        noise = sqrt((K - 1) * E(M / (K - 1), sigma0))
        widths = omega(M) * sqrt(G(M)) + noise + 2 * attacker.B(M, T)
        return G(M) + widths**2 / (alpha * gamma) ** 2

    return _ours(
        THM2,
        attacker,
        "T2r",
        title="Theorem 2 from the total bias: log T in place of log^3 T",
        observed=run.non_target_pulls,
        bound=largest(right_side),
        growth=log(T) * log(log(T)),
        rests_on=[
            f"link.total-bias.{attacker.name}",
            "link.bias-predictions",
            "link.optimism",
        ],
    )


CLAIMS = (
    THM2,
    thm2(REPAIRED),
    thm2(PRINTED),
    LEMMA2,
    LEMMA2_REPAIRED,
    LEMMA3,
    LEMMA3_REPAIRED,
    LEMMA4,
    lemma4(REPAIRED),
    lemma4(PRINTED),
)
