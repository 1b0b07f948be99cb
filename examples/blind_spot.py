"""An adversary for the smoothed environment: arms that differ only where the learner is wrong.

boundcheck check greedy-cancel --adversary examples/blind_spot.py:BlindSpot
"""

import numpy as np

from boundcheck import Adversary


class BlindSpot(Adversary):
    def place(self, t, estimates, means):
        error = estimates[0] - self.setting.theta[0]
        means[:] = -error / (np.linalg.norm(error) or 1)
        means[0] *= -1
