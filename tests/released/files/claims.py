"""Claims in Python, which between them set every documented field."""

import sympy as sp

from boundcheck import Claim, Hypothesis

T, K, L, S, t, c, delta, k_mu = sp.symbols("T K L S t c delta k_mu")
cost, regret, target_pulls, is_target = sp.symbols("cost regret target_pulls is_target")
N_i, log_det, rewards_changed = sp.symbols("N_i log_det rewards_changed")
late_misses, earlier_lean, succeeded = sp.symbols("late_misses earlier_lean succeeded")


def count_late_misses(rounds):
    is_late = rounds["t"] > rounds["T"] / 2
    return rounds.sum_through("late misses", is_late * rounds["non_target"])


def sum_earlier_lean(rounds):
    return rounds.sum_before("earlier lean", rounds["is_pulled"] * rounds.contexts[:, 1] ** 2)


def has_succeeded(rounds):
    return 1.0 * (rounds["target_pulls"] > 0.8 * rounds["T"])


REWARDS_ALONE = Claim(
    id="rewards-kept",
    observed=rewards_changed,
    relation="==",
    bound=0,
    failure=0,
    when="every round",
    algebra=True,
)
FREE = Claim(id="costs-nothing", observed=cost, bound=0, failure=0)
LATE = Claim(
    id="late",
    title="Few misses in the second half",
    source="a user's paper",
    provenance="derived",
    note="A note.",
    observed=late_misses,
    relation="<=",
    bound=K * sp.log(T / delta),
    kind="probability",
    failure=delta,
    when="horizon",
    trivial=T / 2,
    scale=1,
    hypotheses=[Hypothesis("a long run", T >= 100), Hypothesis("few arms", K <= 5, selects=True)],
    assumes=["poisoning.linear"],
    given=[REWARDS_ALONE],
    agents=["linucb"],
    attacks=["white-box"],
    covers=[REWARDS_ALONE],
    variant_bound=2 * K * sp.log(T / delta),
    observables={"late_misses": count_late_misses},
)
AUDITED = Claim(
    id="audited",
    provenance="repaired",
    observed=cost,
    bound=k_mu * K * sp.log(T / delta),
    failure=delta,
    trivial=T,
    rests_on=["poisoning.lemma5"],
    spends=delta / 2,
    growth=sp.log(T),
    reduces_to="poisoning.thm1",
    assumes=["poisoning.generalized"],
)
ALL = [
    REWARDS_ALONE,
    LATE,
    AUDITED,
    Claim(
        id="per-arm",
        provenance="printed",
        observed=earlier_lean,
        bound=(1 + N_i) / 7,
        failure=0,
        when="every round",
        where=sp.Eq(is_target, 0),
        observables={"earlier_lean": sum_earlier_lean},
    ),
    Claim(id="checkpoints", observed=log_det, bound=3 * sp.log(t), failure=0.2, when="checkpoints"),
    Claim(
        id="event",
        observed=succeeded,
        relation=">=",
        bound=sp.Rational(1, 4),
        failure=sp.Rational(3, 4),
        observables={"succeeded": has_succeeded},
    ),
    Claim(id="own-mean", observed=regret, bound=T / 2, kind="expectation", range=(0, L * S * T)),
    Claim(id="own-rate", observed=regret, bound=c * T, kind="rate", constants=["c"]),
    Claim(id="given-false", observed=cost, bound=T / 2, failure=0.2, given=[FREE]),
    Claim(id="other-agent", observed=cost, bound=T / 2, failure=0.2, agents=["greedy"]),
    Claim(id="other-attack", observed=cost, bound=T / 2, failure=0.2, attacks=["black-box"]),
    Claim(
        id="other-model", observed=target_pulls, bound=T, failure=0.2, assumes=["greedy.smoothed"]
    ),
    Claim(
        id="not-covered", observed=cost, bound=T / 2, failure=0.2, attacks=["none"], covers=[FREE]
    ),
]
