"""The white-box attack, until it has changed `budget` actions.

boundcheck compare white-box --attack examples/budget.py:Budget --sweep attack.budget=1,5,100
"""

from boundcheck import WhiteBox


class Budget(WhiteBox):
    def __init__(self, budget=100):
        self.budget = budget
        self.spent = 0

    def act(self, t, x, arm):
        return super().act(t, x, arm) if self.spent < self.budget else arm

    def observe(self, t, x, arm, played, reward):
        self.spent += played != arm
