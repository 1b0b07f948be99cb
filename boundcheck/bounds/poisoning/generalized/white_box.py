"""The white-box attack on UCB-GLM: Proposition 2, Lemma 5 and Theorem 3."""

from dataclasses import replace
from functools import partial

from sympy import log

from boundcheck.formulas import largest, run

from ..coverage import LIKE_WHITE_BOX, LIKE_WHITE_BOX_COIN
from ..notation import (
    Gamma,
    agent_error,
    count,
    non_target_arms,
    sigma,
)
from ..symbols import J, K, L, R, S, T, alpha, c, d, delta, gamma, k, lam, q
from ..white_box import PROP1, PROP1_REPAIRED
from .notation import (
    MODEL,
    PRINTED_MODEL,
    REPAIRED_MODEL,
    W5,
    W5r,
    beta,
    claim,
    unforced,
)

_printed = partial(
    claim,
    agents=["ucb-glm"],
    attacks=["white-box"],
    provenance="printed",
    hypotheses=PRINTED_MODEL,
    covers=LIKE_WHITE_BOX,
)
_ours = partial(
    replace, provenance="repaired", hypotheses=REPAIRED_MODEL, covers=LIKE_WHITE_BOX_COIN
)

PROP2 = replace(
    PROP1,
    id="prop2",
    hypotheses=MODEL,
    source="Liu and Lai, Proposition 2, in the finite form of E.1 with the alpha that it drops",
    provenance="derived",
    bound=run.apparent_regret / (c * alpha * gamma),
    # Each pull adds a difference of two means, good to about 1e-14 of them: that is 1e-5 ROUNDING.
    scale=1e-5 * run.non_target_pulls * abs(run.target_mean / (c * alpha * gamma)),
    reduces_to=PROP1.id,
    rests_on=["link.cost", "link.glm.no-bias"],
)
PROP2_REPAIRED = replace(
    PROP1_REPAIRED,
    id="prop2.repaired",
    hypotheses=MODEL,
    bound=PROP2.bound,
    scale=PROP2.scale,
    reduces_to=PROP1_REPAIRED.id,
    rests_on=PROP2.rests_on,
)
PROP2_PROOF = replace(
    PROP2,
    id="prop2.proof",
    title="The step of Proposition 2's proof that drops alpha",
    source="Liu and Lai, E.1",
    provenance="printed",
    note="",
    observed=run.non_target_pulls,
    bound=run.apparent_regret / (c * gamma),
)

LEMMA5 = _printed(
    id="lemma5",
    title="Under the white-box attack UCB-GLM learns (1 - alpha) theta_K",
    source="Liu and Lai, Lemma 5; its failure rate is read from the proof (E.2)",
    observed=agent_error,
    bound=W5(run.N_i) * run.norm,
    failure=2 * (K - 1) * delta / K,
    when="every round",
    where=non_target_arms & unforced,
    trivial=L * S,
    rests_on=["link.glm.no-bias", "link.glm.ridge"],
)
LEMMA5_REPAIRED = _ours(
    LEMMA5,
    id="lemma5.repaired",
    title="Lemma 5 for a link whose slope is bounded everywhere",
    source="our L5r in docs/theory/poisoning/generalized.md",
    bound=W5r(run.N_i, sigma) * run.norm,
    failure=(K - 1) * delta / K,
)

THM3 = _printed(
    id="thm3",
    title="Cost of the white-box attack on UCB-GLM",
    source="Liu and Lai, Theorem 3, with T for its stray t",
    observed=run.cost,
    bound=(
        4 * d * (K - 1) / (alpha * gamma) ** 2 * log(1 + T * L**2 / (d * lam))
        * ((2 * k * L * S + 4 * R) / c) ** 2
        * (q * log(K / delta) + d * log(1 + T * L**2 / (d * lam)))
    ),
    failure=2 * delta,
    trivial=T,
    growth=log(T) ** 2,
    rests_on=["lemma5", "link.glm.optimism", "link.glm.potential"],
)  # fmt: skip
THM3_REPAIRED = _ours(
    THM3,
    id="thm3.repaired",
    title="Theorem 3 with the forced pulls counted; the bound does not grow with T",
    source="our T3r in docs/theory/poisoning/generalized.md",
    observed=run.non_target_pulls,
    bound=(K - 1) * largest(lambda n: J + count(Gamma(n), beta(n) + W5r(n, sigma))),
    failure=delta,
    growth=1,
    rests_on=["lemma5.repaired", "link.glm.optimism"],
)

CLAIMS = (THM3, THM3_REPAIRED, LEMMA5, LEMMA5_REPAIRED, PROP2, PROP2_REPAIRED, PROP2_PROOF)
