"""The black-box attack on UCB-GLM: Lemmas 6-8 and Theorem 4. Ours are for the repaired attacker."""

from dataclasses import replace
from functools import partial

from sympy import log, sqrt

from boundcheck.formulas import largest, run

from ..black_box import OWN_INTERVALS, attacker_error
from ..coverage import ACTIONS_ONLY, SMALL_BIAS
from ..notation import (
    G,
    agent_error,
    count,
    non_target_arms,
    non_target_rounds,
)
from ..symbols import J, K, L, R, S, T, alpha, c, d, delta, gamma, k, lam, q
from .notation import (
    MODEL,
    NO_RIDGE,
    PRINTED_MODEL,
    REPAIRED_MODEL,
    W5,
    W8,
    B,
    W5r,
    beta,
    bias_factor,
    claim,
    phi_j,
    sigma0,
    unforced,
    v,
)

_printed = partial(
    claim,
    provenance="printed",
    hypotheses=PRINTED_MODEL,
    agents=["ucb-glm"],
    attacks=["black-box"],
)
_ours = partial(
    replace,
    provenance="repaired",
    attacks=["black-box-repaired"],
    covers=None,
    variant_bound=None,
    best_case={"norm": NO_RIDGE},
)

_SMALL_BIAS = replace(
    SMALL_BIAS,
    title="the total bias is within Lemma 8's allowance",
    bound=c * bias_factor(run.t) * W5(run.t),
)

LEMMA6 = _printed(
    id="lemma6",
    title="The GLM attacker's intervals contain the true scores",
    source="Liu and Lai, Lemma 6, with the attacker's own counts, as E.4 needs",
    observed=attacker_error,
    bound=phi_j * W5(run.N0_j) * run.attacker_norm,
    failure=2 * delta,
    when="every round",
    where=unforced,
    trivial=L * S,
    covers=(),
    variant_bound=run.attacker_width,
    rests_on=["link.glm.weights"],
)
LEMMA6_REPAIRED = _ours(
    LEMMA6,
    id="lemma6.repaired",
    title="Lemma 6 with the rewards centred at mu(0) before they are weighted",
    source="our L6r in docs/theory/poisoning/generalized.md",
    bound=v(run.N0_j, phi_j) * run.attacker_norm,
    failure=delta,
    reduces_to="lemma2.repaired",
    where=True,
    hypotheses=MODEL,
    agents=None,
)

LEMMA7 = _printed(
    id="lemma7",
    title="The GLM attack's bias is within the attacker's widths",
    source="Liu and Lai, Lemma 7",
    observed=abs(run.bias),
    bound=2 * k * (run.u_K + run.u_decoy),
    failure=2 * delta,
    when="every round",
    where=non_target_rounds & unforced,
    trivial=k * L * S,
    covers=ACTIONS_ONLY,
    variant_bound=2 * k * (run.u_K + run.u_decoy),
    rests_on=["lemma6"],
)
LEMMA7_REPAIRED = _ours(
    LEMMA7,
    id="lemma7.repaired",
    title="Lemma 7 with every case covered and smaller constants",
    source="our L7r in docs/theory/poisoning/generalized.md",
    bound=k * (run.u_K + 2 * run.u_decoy),
    failure=0,
    where=non_target_rounds,
    given=[OWN_INTERVALS],
    algebra=True,
    hypotheses=MODEL,
    agents=None,
    rests_on=["link.glm.decoy"],
)

LEMMA8 = _printed(
    id="lemma8",
    title="Under the black-box attack UCB-GLM learns (1 - alpha) theta_K",
    source="Liu and Lai, Lemma 8",
    observed=agent_error,
    bound=W8(run.t) * run.norm,
    failure=3 * delta,
    when="every round",
    where=non_target_arms & unforced,
    trivial=L * S,
    covers=(*ACTIONS_ONLY, _SMALL_BIAS),
    rests_on=["lemma7", "link.glm.ridge", "link.glm.potential"],
)
AGENT_RADIUS = W5r(run.N_i, sigma0) + B(run.M, run.t) / c
LEMMA8_REPAIRED = _ours(
    LEMMA8,
    id="lemma8.repaired",
    title="Lemma 8 from the total bias, with the lost 1/c_mu",
    source="our L8r in docs/theory/poisoning/generalized.md",
    bound=AGENT_RADIUS * run.norm,
    failure=2 * delta,
    hypotheses=REPAIRED_MODEL,
    spends=(K - 1) * delta / K,  # the agent's error on each non-target arm
    rests_on=["link.glm.total-bias", "link.glm.ridge"],
)

THM4 = _printed(
    id="thm4",
    title="Cost of the black-box attack on UCB-GLM",
    source="Liu and Lai, Theorem 4",
    observed=run.cost,
    bound=(
        4 * d * (K - 1) / (alpha * gamma) ** 2 * log(1 + T * L**2 / (d * lam))
        * (1 + 16 * k**2 * d / (c * alpha) * sqrt(K * log(1 + T * L**2 / (d * lam)))) ** 2
        * ((2 * k * L * S + 2 * R) / c) ** 2
        * (q * log(K / delta) + d * log(1 + T * L**2 / (d * lam)))
    ),
    failure=2 * delta,
    trivial=T,
    covers=LEMMA8.covers,
    growth=log(T) ** 3,
    rests_on=["lemma8", "link.glm.optimism", "link.glm.potential"],
)  # fmt: skip
THM4_REPAIRED = _ours(
    THM4,
    id="thm4.repaired",
    title="Theorem 4 from the total bias, with the forced pulls and the agent's own width",
    source="our T4r in docs/theory/poisoning/generalized.md",
    observed=run.non_target_pulls,
    bound=largest(lambda M: (K - 1) * J + count(G(M), beta(M) + W5r(M, sigma0) + B(M, T) / c)),
    hypotheses=REPAIRED_MODEL,
    growth=log(T) * log(log(T)) ** 2,
    rests_on=["lemma8.repaired", "link.glm.optimism"],
)

CLAIMS = (
    THM4,
    THM4_REPAIRED,
    LEMMA6,
    LEMMA6_REPAIRED,
    LEMMA7,
    LEMMA7_REPAIRED,
    LEMMA8,
    LEMMA8_REPAIRED,
)
