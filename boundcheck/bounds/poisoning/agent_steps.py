"""Steps of the proofs that are about LinUCB, whatever the attack."""

from functools import partial

import sympy as sp
from sympy import sqrt

from boundcheck import Claim, Hypothesis
from boundcheck.formulas import run

from .coverage import ACTIONS_ONLY
from .notation import (
    BOUNDED_CONTEXTS,
    H3,
    LINEAR,
    OWN_THETA,
    WELL_SPECIFIED,
    Gamma,
    non_target_arms,
    non_target_rounds,
    omega,
)
from .symbols import K, L, S, delta, lam

PAPER_ATTACKS = ["white-box", "black-box", "black-box-repaired"]

step = partial(
    Claim,
    is_step=True,
    provenance="derived",
    source="ours",
    failure=0,
    when="every round",
    algebra=True,
    hypotheses=LINEAR,
)
_linucb = partial(step, agents=["linucb"])
_of_pulled_arms = partial(_linucb, where=run.N_i > 0)
# Two computations of one quantity differ by the rounding of a whole run, hence the scale.
_at_checkpoints = partial(_of_pulled_arms, when="checkpoints")
_DRIFT = 1000

OPTIMISM = _linucb(
    id="link.optimism",
    title="the target's index is at least its mean",
    source="Liu and Lai, B.3",
    provenance="printed",
    observed=run.score - run.estimate,
    bound=run.width,
    where=sp.Eq(run.is_target, 1),
    failure=delta / K,
    algebra=False,
    trivial=L * S,
    hypotheses=[*WELL_SPECIFIED, *LINEAR, OWN_THETA],
    attacks=["none", *PAPER_ATTACKS],
    covers=ACTIONS_ONLY,
    using=["link.optimism.interval", "link.agent-width"],
)

PRINTED_POTENTIAL = _of_pulled_arms(
    id="link.potential.printed",
    title="the potential lemma, under the paper's hypothesis",
    source="Liu and Lai, B.3",
    provenance="printed",
    observed=run.sum_s,
    bound=2 * Gamma(run.N_i),
    hypotheses=[BOUNDED_CONTEXTS, H3, *LINEAR],
)

BIAS_PREDICTIONS = _of_pulled_arms(
    id="link.bias-predictions",
    title="predictions from the bias total at most 2|b|",
    observed=run.bias_predictions,
    bound=2 * run.arm_bias,
    where=non_target_arms & (run.N_i > 0),
    scale=L * S,
    attacks=["none", *PAPER_ATTACKS[1:]],
    covers=(),
)

CLAIMS = (
    _linucb(
        id="link.agent-width",
        is_definition=True,
        title="the agent's width is the paper's",
        source="Liu and Lai, Algorithm 2",
        provenance="printed",
        observed=run.width,
        relation="==",
        bound=omega(run.N_i) * run.norm,
    ),
    _linucb(
        id="link.choice",
        is_definition=True,
        title="the pulled arm's index is at least the target's",
        source="Liu and Lai, B.3",
        provenance="printed",
        observed=run.target_index,
        bound=run.pulled_index,
        where=non_target_rounds,
        scale=L * S,
    ),
    OPTIMISM,
    _of_pulled_arms(
        id="link.gains",
        title="sum s/(1+s) is at most the log-determinant",
        observed=run.sum_gain,
        bound=run.LD,
    ),
    _at_checkpoints(
        id="link.determinant",
        title="sum log(1+s) is the log-determinant",
        observed=run.LD,
        relation="==",
        bound=run.log_det,
        scale=_DRIFT * (1 + run.LD),
    ),
    _of_pulled_arms(
        id="link.determinant-trace",
        title="the log-determinant is at most Gamma(N)",
        observed=run.LD,
        bound=Gamma(run.N_i),
        hypotheses=[BOUNDED_CONTEXTS, *LINEAR],
    ),
    _of_pulled_arms(
        id="link.potential",
        title="the potential lemma, under the hypothesis that it needs",
        source="Liu and Lai, B.3, with our hypothesis",
        provenance="repaired",
        observed=run.sum_s,
        bound=2 * Gamma(run.N_i),
        hypotheses=[BOUNDED_CONTEXTS, Hypothesis("lambda >= L^2 (ours)", lam >= L**2), *LINEAR],
    ),
    PRINTED_POTENTIAL,
    _of_pulled_arms(
        id="link.cauchy-schwarz",
        title="Cauchy-Schwarz over an arm's pulls",
        source="Liu and Lai, B.3",
        provenance="printed",
        observed=run.sum_norm,
        bound=sqrt(run.N_i * run.sum_s),
    ),
    _at_checkpoints(
        id="link.leverage",
        title="the squared weights of past rounds sum to at most x'V^-1 x",
        source="Liu and Lai, B.2",
        provenance="printed",
        observed=run.leverage,
        bound=run.norm**2,
        scale=_DRIFT * run.norm**2,
    ),
    _at_checkpoints(
        id="link.recursion",
        title="the recursion of ridge regression gives the estimate's error",
        observed=run.Q_recursion,
        relation="==",
        bound=run.Q_direct,
        scale=_DRIFT * (lam * S**2 + run.sum_xi2)
        + L * S * (sqrt(run.N_i * run.sum_xi2) + 1e-9 * run.N_i * L * S),
    ),
    _at_checkpoints(
        id="link.bias-projection",
        title="the bias moves the estimate by at most |b|",
        observed=run.bias_projection,
        bound=run.arm_bias,
        where=non_target_arms & (run.N_i > 0),
        scale=L * S,
        attacks=["none", *PAPER_ATTACKS[1:]],
        covers=(),
    ),
    BIAS_PREDICTIONS,
)
