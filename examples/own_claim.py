"""A claim with an observable of its own: non-target pulls in the second half of a run.

boundcheck check white-box --claim examples/own_claim.py:EARLY_MISSES
"""

import sympy as sp

from boundcheck import Claim, Hypothesis

T, K, alpha, gamma, delta, late_misses = sp.symbols("T K alpha gamma delta late_misses")


def count_late_misses(rounds):
    is_late = rounds["t"] > rounds["T"] / 2
    return rounds.sum_through("late misses", is_late * rounds["non_target"])


EARLY_MISSES = Claim(
    id="early-misses",
    title="The agent hardly misses the target in the second half of a run",
    observed=late_misses,
    bound=K / (alpha * gamma) ** 2,
    failure=delta,
    trivial=T / 2,
    hypotheses=[Hypothesis("a long run", T >= 1000)],
    agents=["linucb"],
    attacks=["white-box"],
    observables={"late_misses": count_late_misses},
)
