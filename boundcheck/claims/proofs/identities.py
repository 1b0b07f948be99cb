"""What every proof may use of the core's names without citing it. Runs test each one."""

SUMS = {
    "regret": ["sum_rounds(round_regret)"],
    "cost": ["sum_rounds(1 - at_pulled(is_played))"],
    "target_pulls": ["sum_rounds(at_pulled(is_target))"],
    "non_target_pulls": ["sum_rounds(non_target)", "sum_arms((1 - is_target)*after(N_i))"],
    "rewards_changed": ["sum_rounds(1 if shown_reward != reward else 0)"],
    "reward_change": ["sum_rounds(abs(shown_reward - reward))"],
}
"""Each total is its sum."""

RELATIONS = {
    "target_pulls + non_target_pulls == t": "",
    "after(M) == non_target_pulls": "",
    "M <= non_target_pulls": "",
    "N_i + is_pulled == after(N_i)": "",
    "N_i <= M": "is_target == 0",
    "after(N_i) <= non_target_pulls": "is_target == 0",
    "mean == score": "has_link == 0",
    "log_det == at_target(log_det)": "shared_theta == 1",
    "after(log_det) == at_target(after(log_det))": "shared_theta == 1",
    "ridge_error == at_target(ridge_error)": "shared_theta == 1",
}
"""Each holds in every round and for every arm, where the condition beside it does."""

OF_A_WITNESS = {
    "M <= t - 1": "",
    "N_i <= t - 1": "",
    "non_target_pulls <= M + 1": "",
    "after(N_i) <= N_i + 1": "",
    "after(N_i) == target_pulls": "is_target == 1",
    "N_i + M == t - 1": "is_target == 1",
    "after(N_i) == non_target_pulls": "K + is_target == 2",
    "N_i == M": "K + is_target == 2",
    "regret <= largest_gap*T": "",
}
"""More of the same, which no proof is given, but which a witness must meet."""

WELL_RELATED = ("cost", "regret", "target_pulls", "non_target_pulls", "M", "N_i")
"""Those two tables say all that ties these together, so a witness need not give their terms."""

TIED_TO_OTHERS = ("arm", "played", "play_probability")
"""Like a name with a definition, each constrains names that a step may not mention."""

NEVER_FALL = (*SUMS, "N_i", "M", "log_det", "played_regret", "contexts_changed", "context_change")

SHARES = ("is_target", "is_pulled", "is_played", "play_probability")
"""Over the arms, each sums to 1."""

FLAGS = (
    "shared_theta",
    "context_per_arm",
    "has_link",
    "smoothed",
    "attacked",
    "link_is_extended",
    "iid_contexts",
    "gaussian_noise",
)
"""Each is 0 or 1."""

WITHOUT_AN_ATTACK = (
    "attacked == 0",
    "cost == 0",
    "rewards_changed == 0",
    "reward_change == 0",
    "contexts_changed == 0",
    "context_change == 0",
)
