"""Steps of the proofs that are about the attacks, from the coin to the count of pulls."""

from dataclasses import replace
from functools import partial

import sympy as sp
from sympy import log, sqrt

from boundcheck import Claim
from boundcheck.formulas import run

from .agent_steps import OPTIMISM, PAPER_ATTACKS, step
from .black_box import (
    BLACK_BOXES,
    LEMMA2_REPAIRED,
    OWN_INTERVALS,
    PRINTED,
    REPAIRED,
    Attacker,
    lemma4,
    phi_j,
)
from .coverage import NO_BIAS, TARGET_ALONE
from .notation import (
    HALF,
    LINEAR,
    MODEL,
    W1,
    WELL_SPECIFIED,
    E,
    count,
    non_target_arms,
    non_target_rounds,
    omega,
    sigma,
)
from .symbols import L, R, S, T, alpha, delta
from .white_box import LEMMA1_REPAIRED

_printed = partial(step, provenance="printed", attacks=PAPER_ATTACKS)
_of_the_coin = partial(_printed, where=non_target_rounds, hypotheses=MODEL)
_random = partial(step, failure=delta, algebra=False, attacks=PAPER_ATTACKS)


def _counting(attack: str, lemma: Claim, radius: sp.Expr) -> tuple[Claim, Claim]:
    """From a lemma that puts the agent's error within `radius` to a count of the arm's pulls."""
    counting = partial(
        step,
        given=[OPTIMISM, lemma],
        hypotheses=lemma.hypotheses,
        agents=["linucb"],
        attacks=[attack],
        covers=lemma.covers,
    )
    both_radii = omega(run.N_i) + radius
    return (
        counting(
            id=f"link.gap.{attack}",
            title="a non-target arm is pulled only while its widths cover the gap",
            source="ours, after Liu and Lai's (10) and (23)",
            observed=alpha * run.target_score,
            bound=both_radii * run.norm,
            where=non_target_arms & sp.Eq(run.is_pulled, 1),
        ),
        counting(
            id=f"link.count.{attack}",
            title="the pulls that the log-determinant so far allows",
            observed=run.N_i,
            bound=count(run.LD, both_radii),
            where=non_target_arms & (run.N_i > 0),
        ),
    )


def _of_attacker(attacker: Attacker) -> tuple[Claim, ...]:
    return (
        step(
            id=f"link.attacker-width.{attacker.name}",
            title="the attacker's width is the stated one",
            observed=run.attacker_width,
            relation="==",
            bound=attacker.radius(run.N0_j, phi_j) * run.attacker_norm,
            attacks=[attacker.name],
        ),
        step(
            id=f"link.total-bias.{attacker.name}",
            title="the root sum of squared biases is at most B",
            observed=run.total_bias,
            bound=attacker.B(run.non_target_pulls, run.t),
            where=non_target_rounds,
            given=[LEMMA2_REPAIRED],
            hypotheses=attacker.hypotheses,
            attacks=[attacker.name],
        ),
        *_counting(attacker.name, lemma4(attacker), attacker.agent_radius),
    )


CLAIMS = (
    step(
        id="link.cost",
        hypotheses=(),  # it is true in any model
        title="only non-target pulls are charged",
        observed=run.cost,
        bound=run.non_target_pulls,
        attacks=PAPER_ATTACKS,
        covers=[TARGET_ALONE],
    ),
    step(
        id="link.pulls",
        hypotheses=(),  # it is true in any model
        title="every other round pulls the target",
        observed=run.target_pulls,
        relation="==",
        bound=run.t - run.M - run.non_target,
    ),
    # Every width takes these two for granted, and is too loose to notice if they are false.
    _random(
        id="link.noise",
        title="the noise is as small as declared",
        source="ours: Chernoff's bound on a chi-square's tail, in each round",
        observed=run.noise_energy,
        bound=R**2 * (run.t + 2 * sqrt(run.t * log(T / delta)) + 2 * log(T / delta)),
        scale=(L * S) ** 2,
        hypotheses=[*WELL_SPECIFIED, *LINEAR],
    ),
    _random(
        id="link.coin",
        title="the target is played as often as epsilon says",
        source="ours: Azuma's inequality, for each number of coins",
        observed=abs(run.coin_luck),
        bound=sqrt(run.non_target_pulls * log(2 * T / delta) / 2),
        where=non_target_rounds,
    ),
    _of_the_coin(
        id="link.epsilon-low",
        title="the target is played with probability at least 1/2",
        source="Liu and Lai, equations (6) and (16)",
        observed=run.epsilon,
        relation=">=",
        bound=HALF,
    ),
    _of_the_coin(
        id="link.epsilon-high",
        title="the target is played with probability at most 1 - alpha",
        source="Liu and Lai, equations (6) and (16)",
        observed=run.epsilon,
        bound=1 - alpha,
    ),
    _printed(
        id="link.weights",
        title="an importance weight is at most phi",
        source="Liu and Lai, equation (18)",
        observed=run.weight,
        bound=phi_j,
        attacks=BLACK_BOXES,
    ),
    replace(
        NO_BIAS,
        id="link.no-bias",
        is_step=True,
        source="Liu and Lai, equation (7)",
        provenance="printed",
        where=non_target_rounds,
        algebra=True,
        hypotheses=MODEL,
        attacks=["white-box"],
    ),
    replace(
        LEMMA1_REPAIRED,
        id="link.prediction-errors",
        title="the agent's squared prediction errors total at most E(N)",
        source="our Tool A in docs/theory/poisoning/linear.md",
        provenance="derived",
        is_step=True,
        observed=run.sum_e2,
        bound=E(run.N_i, sigma),
        trivial=None,
    ),
    *_counting("white-box", LEMMA1_REPAIRED, W1(run.N_i, sigma)),
    _printed(
        id="link.decoy",
        title="the decoy's lower bound is below every score",
        source="Liu and Lai, C.2",
        observed=run.decoy_lower_bound,
        bound=run.worst_score,
        where=non_target_rounds,
        scale=L * S,
        given=[OWN_INTERVALS],
        hypotheses=MODEL,
        attacks=BLACK_BOXES,
    ),
    *_of_attacker(PRINTED),
    *_of_attacker(REPAIRED),
)
