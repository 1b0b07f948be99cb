"""An attack on contexts: where the agent would miss the target, it is shown a smaller context.

boundcheck check white-box --attack examples/shrink_contexts.py:Shrink --claim examples/ledger.toml
"""

import numpy as np

from boundcheck import Attack


class Shrink(Attack):
    white_box = True
    factor = 0.5

    def start(self, setting):
        self.ledger = 0.0

    def shown_context(self, t, x):
        if self.would_pull(t, x) == self.setting.target:
            return x
        self.ledger += (1 - self.factor) * np.linalg.norm(x)
        return self.factor * x
