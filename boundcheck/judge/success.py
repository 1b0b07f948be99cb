"""In how many runs an attack succeeded."""

from collections.abc import Sequence

from scipy.special import betaincinv

from boundcheck.scenarios.experiment import Experiment
from boundcheck.sim.run import RunTotals

_TAIL = 0.025


def success_rate(experiment: Experiment, runs: Sequence[RunTotals]) -> float | None:
    """The share of runs in whose second half the target got at least half of the pulls.

    It is None with no attack, and for a log that does not tell.
    """
    if experiment.attack.name == "none" or any(run.late_target_pulls is None for run in runs):
        return None
    late_rounds = experiment.horizon - experiment.horizon // 2
    return sum(2 * run.late_target_pulls >= late_rounds for run in runs) / len(runs)


def exact_interval(rate: float, runs: int) -> tuple[float, float]:
    """The two-sided 95% interval of Clopper and Pearson (1934) for a share of so many runs."""
    won = round(rate * runs)
    lost = runs - won
    return (
        float(betaincinv(won, lost + 1, _TAIL)) if won else 0.0,
        float(betaincinv(won + 1, lost, 1 - _TAIL)) if lost else 1.0,
    )
