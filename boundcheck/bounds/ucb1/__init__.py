"""Auer, Cesa-Bianchi and Fischer: the expected regret and pulls of UCB1."""

from functools import partial
from typing import Any

import numpy as np
import sympy as sp
from sympy import log, pi, sqrt

from boundcheck import Claim, Hypothesis, Name, Paper, Step, Unit
from boundcheck.bounds.oful import k_armed, search
from boundcheck.bounds.oful.k_armed import K_ARMED, gap, of_the_means, pulls
from boundcheck.bounds.oful.notation import K, T, step, t
from boundcheck.formulas import (
    after,
    at_best,
    at_pulled,
    at_target,
    named,
    run,
    sum_arms,
    sum_rounds,
)


def _reward_range(rounds: Any) -> tuple[float, float]:
    """Bernoulli rewards have a level but no `noise`. Uniform noise reaches sqrt(3) times it."""
    least, greatest = k_armed.score_range(rounds)
    noise = rounds["environment.noise"]
    if rounds["noise_level"] and not noise:
        return 0, 1
    reach = np.inf if noise and rounds["gaussian_noise"] else 3**0.5 * noise
    return least.min() - reach, greatest.max() + reach


def _gaps(means: Any) -> Any:
    return means.max() - means[means < means.max()]


bonus = named("c", sqrt(2 * log(sp.Max(1, t - 1)) / pulls))
_is_unlucky = sp.Or(
    at_best(run.sample_mean + bonus) <= at_best(run.mean),  # (7)
    at_pulled(run.sample_mean - bonus) >= at_pulled(run.mean),  # (8)
)
_fact = partial(Name, kind="fact", unit=Unit(rewards=1), reads=[])
NAMES = {
    **k_armed.NAMES,
    "least_reward": _fact("no reward is below this", lambda rounds: _reward_range(rounds)[0]),
    "greatest_reward": _fact("no reward is above this", lambda rounds: _reward_range(rounds)[1]),
    "total_gap": of_the_means(
        "the sum of the arms' gaps", lambda means, _: np.sum(_gaps(means)), 1,
        range="total_gap >= 0",
    ),
    "inverse_gaps": of_the_means(
        "the sum of 1/gap over the arms that are not best",
        lambda means, _: np.sum(1 / _gaps(means)), -1, range="inverse_gaps >= 0",
    ),
    "target_gap": of_the_means(
        "the gap of the arm that environment.target names",
        lambda means, target: means.max() - means[target], 1, range="target_gap >= 0",
    ),
    "is_unlucky": Name(
        "1 if the best arm's sample mean is a bonus too low, or the pulled arm's one too high",
        sp.Piecewise((1, (t > K) & _is_unlucky), (0, True)),
        unit=Unit(), range="0 <= is_unlucky <= 1", whole=True,
    ),
}  # fmt: skip

is_unlucky = run.is_unlucky
unlucky = named("unlucky", sum_rounds(run.is_pulled * is_unlucky))
_inverse_gap = sp.Piecewise((1 / gap, gap > 0), (0, True))

MODEL = [
    *K_ARMED,
    Hypothesis("rewards of at least 0", run.least_reward >= 0),
    Hypothesis("rewards of at most 1", run.greatest_reward <= 1),
]
WORSE_TARGET = Hypothesis("the target is not a best arm", run.target_gap > 0)
SOME_GAP = Hypothesis("not every arm is best", run.total_gap > 0)
_OF_UCB1: dict[str, Any] = {"agents": ["ucb1"], "attacks": ["none"], "hypotheses": MODEL}
_PROOF = "Auer, Cesa-Bianchi and Fischer, proof of Theorem 1"
_mean = partial(Claim, kind="expectation", provenance="printed", source=_PROOF, **_OF_UCB1)
_step = partial(step, **_OF_UCB1)
_step_on_average = partial(
    _mean, provenance="derived", source=f"ours, after {_PROOF}", is_step=True
)

THEOREM_1 = _mean(
    id="thm1",
    title="Expected regret of UCB1",
    source="Auer, Cesa-Bianchi and Fischer, Theorem 1",
    observed=run.regret,
    bound=8 * log(T) * run.inverse_gaps + (1 + pi**2 / 3) * run.total_gap,
    range=(0, T * sp.Min(1, run.total_gap)),
    hypotheses=[*MODEL, SOME_GAP],
    growth=log(T),
    steps=[
        Step(sum_arms(gap * after(run.N_i)), ["link.regret-by-arm"]),
        Step(sum_arms(8 * log(T) * _inverse_gap + gap + gap * unlucky), ["link.pulls"]),
        Step(
            8 * log(T) * run.inverse_gaps + run.total_gap + sum_arms(gap * unlucky),
            ["link.inverse-gaps", "link.total-gap"],
        ),
    ],
    using=["link.unlucky-regret"],
)
PULLS = _mean(
    id="pulls",
    title="Expected pulls of a worse arm, which is the scenario's target",
    observed=at_target(after(run.N_i)),
    bound=8 * log(T) / run.target_gap**2 + 1 + pi**2 / 3,
    range=(0, T),
    trivial=T,
    hypotheses=[*MODEL, WORSE_TARGET],
    growth=log(T),
    steps=[
        Step(
            8 * log(T) / run.target_gap**2 + 1 + at_target(unlucky),
            ["link.pulls", "link.target-gap"],
        )
    ],
    using=["link.unlucky"],
)
STEPS = [
    *k_armed.rule_of("ucb1", bonus),
    k_armed.regret_by_arm("ucb1"),
    _step(
        id="link.gap",
        title="a pull that is not unlucky has a gap below twice its bonus",
        source=f"{_PROOF}, (9)",
        provenance="printed",
        observed=at_pulled(gap),
        bound=2 * at_pulled(bonus),
        where=(t > K) & sp.Eq(is_unlucky, 0),
    ),
    _step(
        id="link.pulls",
        title="beyond a logarithmic number, a worse arm's pulls are unlucky",
        observed=after(run.N_i),
        bound=sp.Max(1, sp.ceiling(8 * log(t) / gap**2)) + unlucky,
        where=gap > 0,
    ),
    _step_on_average(
        id="link.unlucky",
        title="a worse arm has few unlucky pulls",
        observed=at_target(unlucky),
        bound=pi**2 / 3,
        range=(0, T),
        hypotheses=[*MODEL, WORSE_TARGET],
    ),
    _step_on_average(
        id="link.unlucky-regret",
        title="the unlucky pulls of all the arms cost little",
        observed=sum_arms(gap * unlucky),
        bound=pi**2 / 3 * run.total_gap,
        range=(0, T * sp.Min(1, run.total_gap)),
        hypotheses=[*MODEL, SOME_GAP],
    ),
    *(
        _step(
            id=f"link.{name.replace('_', '-')}",
            title=f"the parameter {name} is that of the run's means",
            observed=measured,
            relation="==",
            bound=run[name],
        )
        for name, measured in {
            "total_gap": sum_arms(gap),
            "inverse_gaps": sum_arms(_inverse_gap),
            "target_gap": at_target(gap),
        }.items()
    ),
]

PAPER = Paper(
    "ucb1",
    'Auer, Cesa-Bianchi and Fischer, "Finite-time Analysis of the Multiarmed Bandit Problem"',
    [THEOREM_1, PULLS, *STEPS],
    title="UCB1",
    note="We read its formulas in the paper.",
    labels={"thm1": "Theorem 1", "pulls": "Theorem 1's last step"},
    names=NAMES,
    report={"ucb1-bernoulli": ["thm1", "pulls"], "ucb1-short": []},
    search=[
        search.k_armed(
            "ucb1",
            more={
                "rewards": ["bernoulli", "uniform"],
                "R": [0.0, 0.01, 0.05],
                "gap": [0.8, 0.3, 0.05],
            },
        )
    ],
)
