"""The checker's own design matrices for UCB-GLM, which has no ridge. They are plain sums."""

from typing import Any

import numpy as np

from boundcheck.check.rounds import Rounds
from boundcheck.sim.parts import Array
from boundcheck.sim.run import NUMBERS_PER_BLOCK, Run, streams


def forced_designs(run: Run) -> Array:
    """Each arm's sum of x x' over its forced pulls. The contexts are drawn again for it."""
    arms, dim = run.setting.arms, run.setting.dim
    rng = streams(run.experiment.scenario.seed, run.index)["contexts"]
    forced = min(arms * run.setting.forced_pulls, run.setting.horizon)
    designs, size = np.zeros((arms, dim, dim)), arms * (NUMBERS_PER_BLOCK // (arms * dim) + 1)
    for done in range(0, forced, size):
        contexts = run.instance.contexts.draw(rng, done, min(size, forced - done))
        designs += [contexts[arm::arms].T @ contexts[arm::arms] for arm in range(arms)]
    return designs


def before_last_round(r: Rounds) -> Any:
    """Each arm's measures as the block's last round begins."""
    if "unridged fit" not in r._values:
        if "designs" not in r._carried:
            start = forced_designs(r._run)
            r._carried["designs"] = np.zeros_like(start), np.linalg.slogdet(start)[1]
        designs, start_log_det = r._carried["designs"]
        earlier, x = r.contexts[:-1], r.contexts[-1]
        for arm in np.unique(r["arm"][:-1]):
            rows = earlier[r["arm"][:-1] == arm]
            designs[arm] += rows.T @ rows
        r._values["unridged fit"] = {
            "log_det_gain": (np.linalg.slogdet(designs)[1] - start_log_det)[:, None],
        }
        designs[r["arm"][-1]] += np.outer(x, x)
    return r._values["unridged fit"]
