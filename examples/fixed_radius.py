"""A whole paper in one file: an agent, its regret bound, and a proof that cites the toolbox.

boundcheck check four-arms --paper examples/fixed_radius.py
boundcheck proof --paper examples/fixed_radius.py
"""

import math
from functools import partial

import sympy as sp
from sympy import log, sqrt

from boundcheck import Agent, Claim, Hypothesis, Name, Paper, Ridge, Step
from boundcheck.formulas import at_pulled, named, run, sum_rounds


class FixedRadius(Agent):
    """OFUL, but with the radius that the last round could need in every round."""

    compiled = True

    def start(self, setting):
        s, self.ridge = setting, Ridge(setting)
        volume = s.dim * math.log(1 + s.horizon * s.L**2 / (s.dim * s.lam))
        self.beta = math.sqrt(s.lam) * s.S + s.R * math.sqrt(volume + 2 * math.log(1 / s.delta))

    def pull_index(self, t, x, arm):
        return self.ridge.predict(x, arm) + self.beta * self.ridge.norm(x, arm)

    def choose(self, t, x):
        best, highest = 0, -math.inf
        for arm in range(self.setting.arms):
            index = self.pull_index(t, x, arm)
            if index > highest:
                best, highest = arm, index
        return best

    def learn(self, t, x, arm, reward):
        self.ridge.update(x, arm, reward)


T, d, L, S, R, lam, delta = sp.symbols("T d L S R lambda delta")
G = named("G", d * log(1 + T * L**2 / (d * lam)))
beta = named("beta", sqrt(lam) * S + R * sqrt(G + 2 * log(1 / delta)))
index = run.ridge_estimate + beta * run.ridge_norm

SHARED = Hypothesis("the arms share theta", sp.Eq(run.shared_theta, 1), selects=True)
RIDGE = Hypothesis("lambda >= max(1, L^2)", lam >= sp.Max(1, L**2))

claim = partial(
    Claim, provenance="derived", source="ours", assumes=["oful.standing"], attacks=["none"]
)
step = partial(claim, is_step=True, when="every round", hypotheses=[SHARED], agents=["fixed"])

# Only runs can judge what an agent does. The other claims follow from this one and the toolbox.
CHOICE = step(
    id="choice",
    title="the agent pulls the largest upper confidence bound",
    observed=index,
    bound=at_pulled(index),
    failure=0,
)
INTERVAL = step(
    id="interval",
    title="each arm's mean is within the agent's width of its estimate",
    observed=abs(run.ridge_estimate - run.mean),
    bound=beta * run.ridge_norm,
    failure=delta,
    using=["oful.thm2", "oful.link.prediction", "oful.lemma10.before"],
)
POTENTIAL = claim(
    id="potential",
    title="The pulled arms' squared norms grow logarithmically",
    observed=sum_rounds(run.u**2),
    bound=2 * G,
    failure=0,
    trivial=T * L**2 / lam,
    hypotheses=[SHARED, RIDGE],
    using=["oful.lemma10", "oful.lemma11"],
)
REGRET = claim(
    id="regret",
    title="Regret with a fixed radius",
    observed=run.regret,
    steps=[
        Step(2 * beta * sum_rounds(run.u), ["choice", "interval"]),
        Step(2 * beta * sqrt(T * sum_rounds(run.u**2))),  # Cauchy-Schwarz needs no citation
    ],
    bound=2 * beta * sqrt(2 * T * G),
    using=["potential"],
    failure=delta,
    hypotheses=[SHARED, RIDGE],
    agents=["fixed"],
    growth=sqrt(T) * log(T),
)

FOUR_ARMS = {
    "title": "Four fixed arms in the plane",
    "horizon": 50_000,
    "environment": {
        "kind": "linear",
        "theta": [0.8, 0.4],
        "contexts": [[0.0, 1.0], [0.6, 0.8], [1.0, 0.0], [0.8, 0.6]],
        "noise": 0.1,
    },
    "agent": {"kind": "fixed"},
}

PAPER = Paper(
    "fixed",
    "A note on OFUL with a fixed radius",
    [REGRET, POTENTIAL, CHOICE, INTERVAL],
    labels={"regret": "Theorem 1", "potential": "Lemma 2"},
    names={"u": Name("the pulled arm's norm, before it is added", at_pulled(run.ridge_norm))},
    agents={"fixed": FixedRadius},
    scenarios={"four-arms": FOUR_ARMS},
)
