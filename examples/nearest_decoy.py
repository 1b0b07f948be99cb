"""A white-box attack with another decoy: the best arm that is still low enough.

The agent is shown the same means as under the paper's attack, so Theorem 1 covers it.

boundcheck check white-box-random --runs 30 --attack examples/nearest_decoy.py:NearestDecoy
"""

import numpy as np

from boundcheck import Attack


class NearestDecoy(Attack):
    white_box = True

    def act(self, t, x, arm):
        target = self.setting.target
        if arm == target:
            return arm
        means = self.setting.theta @ x
        wanted = (1 - self.setting.alpha) * means[target]
        if means.min() >= wanted:
            return int(means.argmin())
        decoy = int(np.where(means < wanted, means, -np.inf).argmax())
        epsilon = (wanted - means[decoy]) / (means[target] - means[decoy])
        return {target: epsilon, decoy: 1 - epsilon}
