"""Play the worst arm whenever the agent misses the target. It works, but Theorem 1 is silent.

boundcheck check white-box --attack examples/always_worst.py:AlwaysWorst
"""

from boundcheck import Attack


class AlwaysWorst(Attack):
    white_box = True

    def act(self, t, x, arm):
        if arm == self.setting.target:
            return arm
        return int((self.setting.theta @ x).argmin())
