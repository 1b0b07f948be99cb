"""Shows every other arm twice as far below the target as Liu and Lai's white-box attack does.

boundcheck evaluate examples/undercut.py:Undercut --claim examples/undercut.toml
"""

from boundcheck import Attack, mix


class Undercut(Attack):
    white_box = True

    def act(self, t, x, arm):
        target = self.setting.target
        if arm == target:
            return arm
        means = (self.setting.theta * x).sum(axis=1)  # x may have a row for each arm
        worst = int(means.argmin())
        drop = 2 * self.setting.alpha * means[target]
        if means[target] - means[worst] <= drop:
            return worst
        return mix(worst, drop / (means[target] - means[worst]), target)
