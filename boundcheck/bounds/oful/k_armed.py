"""What the results about K arms with fixed means have in common."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import sympy as sp

from boundcheck import Claim, Hypothesis, Name, Unit
from boundcheck.formulas import after, at_pulled, max_arms, named, run, sum_arms

from .notation import LINEAR, K, highest_index, step, t

K_ARMED = [Hypothesis("each arm has a fixed mean", sp.Eq(run.k_armed, 1), selects=True), LINEAR]
gap = named("gap", max_arms(run.mean) - run.mean)
pulls = sp.Max(1, run.N_i)  # N_i itself once every arm has been pulled


def score_range(rounds: Any) -> tuple[Any, Any]:
    """Each arm's least and greatest x.theta over the contexts, or else bounds on them."""
    if callable(least := getattr(rounds.environment, "least", None)):
        return least(rounds.theta), -least(-rounds.theta)
    reach = rounds["largest_context"] * np.linalg.norm(rounds.theta, axis=1)
    return -reach, reach


def of_the_means(meaning: str, measure: Callable[[Any, int], Any], power: int, **more: Any) -> Name:
    """A parameter that is a function of the means and the target, in this power of their unit."""
    return Name(
        meaning,
        lambda rounds: measure(score_range(rounds)[0], rounds.environment.setting.target),
        kind="parameter",
        unit=Unit(rewards=power),
        reads=["K"],
        only_where=[Hypothesis("where each arm has a fixed mean", sp.Eq(run.k_armed, 1))],
        **more,
    )


NAMES = {
    "k_armed": Name(
        "1 if no arm's mean depends on the context, else 0",
        lambda rounds: np.array_equal(*score_range(rounds)),
        kind="fact",
        unit=Unit(),
        reads=[],
    )
}


def rule_of(agent: str, bonus: sp.Expr) -> list[Claim]:
    """The steps which say that the agent pulls each arm once, and then by this bonus."""
    of_the_agent = partial(step, agents=[agent], hypotheses=K_ARMED)
    return [
        of_the_agent(
            id=f"link.{agent}.opening",
            title="the agent first pulls each arm once",
            observed=at_pulled(after(run.N_i)),
            relation="==",
            bound=1,
            where=t <= K,
        ),
        of_the_agent(
            id=f"link.{agent}.choice",
            title="the agent pulls the largest sample mean + bonus",
            **highest_index(run.sample_mean, bonus),
            where=t > K,
        ),
    ]


def regret_by_arm(agent: str) -> Claim:
    return step(
        id="link.regret-by-arm",
        title="the regret is each arm's gap times its pulls",
        observed=run.regret,
        relation="==",
        bound=sum_arms(gap * after(run.N_i)),
        hypotheses=K_ARMED,
        agents=[agent],
    )
