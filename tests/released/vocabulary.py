"""The value of every released parameter and observable, on a short run of each family."""

import tomllib
from pathlib import Path

import numpy as np
import sympy as sp

import boundcheck

from .frozen import ROUNDING

FILES = Path(__file__).parent / "files"

EVERYWHERE = """
    T K d L S R lambda delta alpha J k_mu c_mu q largest_theta noise_level
    t cost target_pulls non_target_pulls regret rewards_changed reward_change arm played reward
    shown_reward non_target M target_mean least_mean target_score worst_score target_is_worst
    worst_rounds worst_cost worst_non_target_pulls epsilon target_redirected mixed_range played_mean
    noise_energy coin_luck apparent_regret random_regret score mean odds is_target is_pulled N_i
    N0_j weight estimate width pulled_index target_index
"""
# With an attack that reports its widths, an agent that reports its norms, and a shared context.
POISONED = """
    gamma rho largest_context least_score least_target_score worst_to_target forced_eigenvalue
    iid_contexts extended_link
    apparent_mean bias total_bias xi arm_bias sum_xi2 bias_predictions prediction_error norm sum_s
    sum_norm sum_gain LD sum_e2 Q_recursion attacker_estimate attacker_width decoy u_K u_decoy
    decoy_lower_bound attacker_norm
"""
RIDGE_FITS = "log_det leverage Q_direct bias_projection"
UNRIDGED_FITS = "log_det_gain ridge_norm"
SMOOTHED = """
    sigma s n b window threshold estimates truncated unit_means gaussian_noise beta1 beta2
    error largest_error pair_error summed_error round_regret context_gap context_norm largest_norm
    along_estimate samples eigenvalue log_volume conditioning counted_odds
"""
SMOOTHED_CHECKPOINTS = """
    random_gap beta1_pulls level least_moment least_margin odds_error pull_odds best_odds lucky_odds
    central_odds expected_regret expected_regret_error pulled_moment pulled_moment_error arm_moment
    arm_moment_error
"""
TRUNCATED = "cut reach lambda0 delta0"

# A scenario file, changes to it, the names of every round, and those of checkpoints.
FAMILIES = {
    "linear": (
        "finite",
        # The target is the worst arm on one context, so that the worst_ counts are not all 0.
        {"attack.kind": "black-box", "environment.theta": [[0.9, 0.3], [0.6, 0.6], [0.7, -0.1]]},
        EVERYWHERE + POISONED,
        f"{RIDGE_FITS} ridge_norm",
    ),
    "generalized": ("link", {}, EVERYWHERE + POISONED, UNRIDGED_FITS),
    "shared": ("shared", {}, EVERYWHERE + SMOOTHED, SMOOTHED_CHECKPOINTS),
    "per-arm": ("per-arm", {}, EVERYWHERE + SMOOTHED, SMOOTHED_CHECKPOINTS),
    "truncated": ("truncated", {}, f"{TRUNCATED} truncated along_estimate", "least_moment"),
}


def measure(family):
    """For each name: what a conjecture sees at the horizon, and what a user's observable reads."""
    file, changes, in_rounds, at_checkpoints = FAMILIES[family]
    in_rounds, at_checkpoints = in_rounds.split(), at_checkpoints.split()
    blocks = {name: [] for name in in_rounds + at_checkpoints}

    def capture(rounds):
        is_last = rounds["t"][-1] == rounds["T"]
        for name in in_rounds + at_checkpoints if is_last else in_rounds:
            value = np.array(rounds[name], float)
            if name in in_rounds and value.ndim:
                value = np.broadcast_to(value, (*value.shape[:-1], len(rounds.contexts)))
            blocks[name].append(value)
        return rounds["t"]

    probe = boundcheck.Claim(
        id="probe", observed=sp.Symbol("probe"), bound=1, failure=0, observables={"probe": capture}
    )
    scenario = tomllib.loads((FILES / f"{file}.toml").read_text())
    # A statement must name an observable, and rewards_changed is 0 in these runs.
    scenario["conjecture"] = [
        {"id": name, "statement": f"{name} + rewards_changed <= 1", "failure": 0, "trivial": 2}
        for name in blocks
    ]
    scenario["expect_refuted"] = []
    check = boundcheck.check_scenario(scenario, [probe, *blocks], runs=1, jobs=1, overrides=changes)
    rows = {}
    for name, values in blocks.items():
        row = {"conjecture": _denoised(check[name].observed)}
        if name in at_checkpoints or values[-1].ndim == 0:
            row["last"] = _denoised(np.atleast_1d(values[-1])[..., -1].ravel())
        else:
            series = np.concatenate(values, axis=-1)
            row |= {"last": _denoised(series[..., -1]), "sum": _denoised(_weighted_sum(series))}
        rows[name] = row
    return rows


def _weighted_sum(series):
    """One number that changes if any round does, or if rounds or arms change places.

    The first rounds are left out: until a design has full rank, rounding decides some values.
    """
    series = np.atleast_2d(series)[:, 30:]
    arms, rounds = np.indices(series.shape)
    return (series * (1 + arms) * (1 + rounds / 100)).sum()


def _denoised(values):
    return np.where(np.abs(values) < ROUNDING, 0.0, values).tolist()
