"""River's LinUCBDisjoint as an agent. It needs `pip install river`."""

from river.bandit import LinUCBDisjoint

from boundcheck import Agent


class River(Agent):
    beta = 1.0
    """The library's precision of the noise. Its prior's precision over this is our lambda."""
    smoothing = None
    burn_in = 0

    def start(self, setting):
        self.arms, seed = list(range(setting.arms)), int(setting.rng.integers(2**32))
        self.policy = LinUCBDisjoint(
            setting.lam * self.beta, self.beta, self.smoothing, burn_in=self.burn_in, seed=seed
        )

    def choose(self, t, x):
        return self.policy.pull(self.arms, dict(enumerate(x)))

    def learn(self, t, x, arm, reward):
        self.policy.update(arm, dict(enumerate(x)), reward)

    def interval(self, x, arm):
        belief = self.policy._bayes_lin_regs[arm].predict_dist_one(dict(enumerate(x)))
        return belief.mu, belief.sigma
