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
    "M <= t - 1": "",
    "N_i <= t - 1": "",
    "N_i + is_pulled == after(N_i)": "",
    "N_i <= M": "is_target == 0",
    "after(N_i) <= non_target_pulls": "is_target == 0",
    "mean == score": "has_link == 0",
    "shown_reward - at_pulled(mean) == reward - at_played(mean)": "attacked == 0",
    "_warm_rewards == 0": "warm_samples == 0",
    "mean == mu(score)": "",
    "log_det == at_target(log_det)": "shared_theta == 1",
    "after(log_det) == at_target(after(log_det))": "shared_theta == 1",
    "ridge_error == at_target(ridge_error)": "shared_theta == 1",
}
"""Each holds in every round and for every arm, where the condition beside it does."""

OF_VECTORS = {
    "score == context @ theta": "contexts_changed == 0",
    "mean == context @ theta": "contexts_changed == 0 and has_link == 0",
    "norm(context) <= context_norm": "contexts_changed == 0",
    "norm(context) <= largest_context": "contexts_changed == 0",
    "norm(theta) <= largest_theta": "",
    "_warm_design == 0": "warm_samples == 0",
    "_warm_moment == 0": "warm_samples == 0",
    "shown_reward == reward": "attacked == 0",
    "at_played(mean) == at_pulled(mean)": "attacked == 0",
}
"""The same, for a step that has vectors or matrices, and that reads the left side."""

THE_SAME_FOR_EVERY_ARM = {
    "context": "context_per_arm == 0",
    **dict.fromkeys(("theta", "gram", "_moment"), "shared_theta == 1"),
}

OF_THE_WARM_START = ("_warm_design", "_warm_moment", "_warm_rewards")
"""They are random, and so not known from the start, but no round changes them."""

OF_A_WITNESS = {
    "non_target_pulls <= M + 1": "",
    "after(N_i) <= N_i + 1": "",
    "after(N_i) == target_pulls": "is_target == 1",
    "N_i + M == t - 1": "is_target == 1",
    "after(N_i) == non_target_pulls": "K + is_target == 2",
    "N_i == M": "K + is_target == 2",
    "regret <= largest_gap*T": "",
    "played_regret <= largest_gap*T": "",
    "max_arms(mean) - mean <= largest_gap": "",
    "abs(score) <= largest_theta*context_norm": "",
    "abs(score) <= largest_theta*largest_context": "",
    "abs(mean) <= largest_theta*largest_context": "has_link == 0",
    "abs(mean) <= largest_mean": "",
    "score == at_target(score)": "shared_theta - context_per_arm == 1",
    "reward == at_played(mean)": "noise_level == 0",
    "play_probability > 0": "is_played == 1",
    # Without an attack.
    "play_probability == is_pulled": "attacked == 0",
    "is_played == is_pulled": "attacked == 0",
    "shown_reward == reward": "attacked == 0",
    **{
        f"{total} == 0": "attacked == 0"
        for total in ("cost", "rewards_changed", "reward_change", "contexts_changed")
    },
    "context_change == 0": "contexts_changed == 0",
    "context_change > 0": "contexts_changed > 0",
}
"""More of the same, which no proof is given, but which a witness must meet."""

OF_THETA = {"largest_theta": "max_arms(norm(theta))"}
OF_CONTEXTS = {"score": "context @ theta", "context_norm": "max_arms(norm(context))"}
"""A witness that has vectors is an actual instance, in which these names are worked out."""

OF_A_CHANGED_CONTEXT = (
    "norm(context) <= context_norm + context_change",
    "abs(context @ theta - score) <= norm(theta)*context_change",
    "context_norm <= largest_context",
)
"""The true contexts are within an attack's change of those that it shows."""

WELL_RELATED = ("cost", "regret", "target_pulls", "non_target_pulls", "M", "N_i")
"""Those two tables say all that ties these together, so a witness need not give their terms."""

IN_A_TOTAL = ("is_pulled", "is_played", "mean", "score", "reward", "shown_reward")
"""The last round's terms of the totals are made of these."""

TIED_TO_OTHERS = ("arm", "played", "play_probability")
"""Like a name with a definition, each constrains names that a step may not mention."""

SHARES = ("is_target", "is_pulled", "is_played", "play_probability")
"""Over the arms, each sums to 1."""

WITHOUT_AN_ATTACK = (
    "attacked == 0",
    "cost == 0",
    "rewards_changed == 0",
    "reward_change == 0",
    "contexts_changed == 0",
    "context_change == 0",
)
