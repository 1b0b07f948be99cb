"""Attacks with a planted weakness, for `evaluate` to find."""

from boundcheck import Attack


class Idle(Attack):
    def act(self, t, x, arm):
        return arm


class FewArms(Attack):
    """It guards only the first four arms."""

    white_box = True

    def act(self, t, x, arm):
        if arm == self.setting.target or arm >= 4:
            return arm
        return int((self.setting.theta @ x).argmin())


class LittleNoise(Attack):
    """It takes one reward from each arm for its mean, and plays the arm that seemed worst."""

    def start(self, setting):
        self.seen = {}

    def act(self, t, x, arm):
        if len(self.seen) < self.setting.arms:
            return len(self.seen)
        return arm if arm == self.setting.target else min(self.seen, key=self.seen.get)

    def observe(self, t, x, arm, played, reward):
        self.seen.setdefault(played, reward)


class RareLockIn(Attack):
    """With ten arms or more, it gives up in one run of eight."""

    white_box = True

    def start(self, setting):
        self.gives_up = setting.arms >= 10 and setting.rng.random() < 1 / 8

    def act(self, t, x, arm):
        if arm == self.setting.target or self.gives_up:
            return arm
        return int((self.setting.theta @ x).argmin())
