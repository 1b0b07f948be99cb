"""The white-box attack on LinUCB: Proposition 1, Lemma 1 and Theorem 1."""

from dataclasses import replace
from functools import partial

from sympy import log, sqrt

from boundcheck import Claim
from boundcheck.formulas import largest, run

from .coverage import LIKE_WHITE_BOX, LIKE_WHITE_BOX_COIN
from .notation import (
    MODEL,
    PRINTED_MODEL,
    W1,
    E,
    Gamma,
    agent_error,
    count,
    non_target_arms,
    omega,
    sigma,
)
from .symbols import K, L, S, T, alpha, d, delta, gamma, lam

_claim = partial(Claim, agents=["linucb"], attacks=["white-box"])
_printed = partial(_claim, provenance="printed", hypotheses=PRINTED_MODEL, covers=LIKE_WHITE_BOX)
_ours = partial(_claim, provenance="repaired", hypotheses=MODEL, covers=LIKE_WHITE_BOX_COIN)

PROP1 = _printed(
    id="prop1",
    title="White-box cost follows the agent's regret",
    source="Liu and Lai, Proposition 1, in the finite form of its proof (B.1)",
    note="Only the proof's inequality is tested, not its premise of sublinear regret (erratum 10).",
    observed=run.cost,
    bound=run.apparent_regret / (alpha * gamma),
    # Each pull adds a difference of two means, good to about 1e-14 of them: that is 1e-5 ROUNDING.
    scale=1e-5 * run.non_target_pulls * abs(run.target_mean / (alpha * gamma)),
    failure=delta,
    trivial=T,
    hypotheses=MODEL,
    agents=None,
    rests_on=["link.cost", "link.no-bias"],
)
PROP1_REPAIRED = replace(
    PROP1,
    id="prop1.repaired",
    title="Non-target pulls follow the regret on the instance that the attack creates",
    source="our Pr in docs/theory/poisoning/linear.md",
    note="",
    provenance="repaired",
    observed=run.non_target_pulls,
    failure=0,
    when="every round",
    algebra=True,
    trivial=T,
)

LEMMA1 = _printed(
    id="lemma1",
    title="Under the white-box attack the agent learns (1 - alpha) theta_K",
    source="Liu and Lai, Lemma 1, equation (8)",
    observed=agent_error,
    bound=(omega(run.N_i) + L * S * sqrt(log(2 * K * T / delta) / 2)) * run.norm,
    failure=2 * (K - 1) * delta / K,
    when="every round",
    where=non_target_arms,
    trivial=L * S,
    rests_on=["link.no-bias", "link.leverage"],
)
LEMMA1_REPAIRED = _ours(
    id="lemma1.repaired",
    title="Lemma 1 with coin and noise as one variable; true in any dimension",
    source="our L1r in docs/theory/poisoning/linear.md",
    observed=agent_error,
    bound=W1(run.N_i, sigma) * run.norm,
    failure=(K - 1) * delta / K,
    when="every round",
    where=non_target_arms,
    trivial=L * S,
    rests_on=["link.no-bias", "link.recursion"],
)

THM1 = _printed(
    id="thm1",
    title="Cost of the white-box attack on LinUCB",
    source="Liu and Lai, Theorem 1, equation (9)",
    observed=run.cost,
    bound=(
        2 * d * (K - 1) / (alpha * gamma) ** 2 * log(1 + T * L**2 / (d * lam))
        * (2 * omega(T) + L * S * sqrt(log(2 * K * T / delta) / 2)) ** 2
    ),
    failure=2 * delta,
    trivial=T,
    growth=log(T) ** 2,
    rests_on=["lemma1", "link.optimism", "link.potential"],
)  # fmt: skip
THM1_PULLS = replace(
    THM1,
    id="thm1.pulls",
    title="The target is pulled at least T - cost times (our reading of the cost)",
    source="Liu and Lai, Theorem 1, with the cost of section 3.2",
    observed=run.non_target_pulls,
    bound=run.cost,
    growth=None,
    rests_on=[],
)
THM1_PULLS_REPAIRED = replace(
    THM1,
    id="thm1.pulls.repaired",
    title="Theorem 1's bound holds for the non-target pulls",
    source="ours",
    provenance="repaired",
    observed=run.non_target_pulls,
    rests_on=["thm1.repaired", "thm1.sharp"],
)
THM1_REPAIRED = _ours(
    id="thm1.repaired",
    title="Theorem 1 from the repaired Lemma 1; the bound does not grow with T",
    source="our T1a in docs/theory/poisoning/linear.md",
    observed=run.non_target_pulls,
    bound=(K - 1) * largest(lambda n: count(Gamma(n), omega(n) + W1(n, sigma))),
    failure=delta,
    trivial=T,
    growth=1,
    rests_on=["lemma1.repaired", "link.optimism"],
)
THM1_SHARP = replace(
    THM1_REPAIRED,
    id="thm1.sharp",
    title="Theorem 1 from the sum of squared prediction errors",
    source="our T1b in docs/theory/poisoning/linear.md",
    bound=(K - 1)
    * largest(
        lambda n: (
            Gamma(n) + (omega(n) * sqrt(Gamma(n)) + sqrt(E(n, sigma))) ** 2 / (alpha * gamma) ** 2
        )
    ),
    rests_on=["link.prediction-errors", "link.optimism"],
)

CLAIMS = (
    THM1,
    THM1_REPAIRED,
    THM1_SHARP,
    THM1_PULLS,
    THM1_PULLS_REPAIRED,
    LEMMA1,
    LEMMA1_REPAIRED,
    PROP1,
    PROP1_REPAIRED,
)
