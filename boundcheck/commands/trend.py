"""Says how a cost grows, from what it gains in each doubling of time.

A cost c t^p gains 2^p times as much in each doubling as in the one before. For log(t)^m that
exponent is about (m - 1)/log(t), and for a bounded cost the gains die out.
"""

import math

import numpy as np

from boundcheck.sim.parts import Array

DOUBLINGS = 5
_SHORTEST_HORIZON = 10_000  # below it, log^4 t and sqrt t are hard to tell apart
_FEWEST_RUNS = 5
_RESAMPLES = 2_000
_LINEAR, _DYING, _STEADY, _FLAT = 0.9, -0.5, 0.15, 0.05


def doubling_rounds(horizon: int) -> list[int]:
    return [math.ceil(horizon / 2**step) for step in range(DOUBLINGS, -1, -1)]


def trend(costs: Array, horizon: int) -> tuple[str, str]:
    """The class of growth and the evidence, from each run's cost at `doubling_rounds`."""
    runs, gains = len(costs), np.diff(costs, axis=1)
    if horizon < _SHORTEST_HORIZON or runs < _FEWEST_RUNS:
        return (
            "cannot tell",
            f"growth needs at least {_FEWEST_RUNS} runs of {_SHORTEST_HORIZON:,} rounds",
        )
    if not gains[:, -3:].any():
        return "bounded", f"no run added anything after round {doubling_rounds(horizon)[-4]:,}"

    # A doubling with no gain counts as half of the least that was seen, so that no unit matters.
    unseen = np.abs(gains[gains != 0]).min() / (2 * runs)

    def exponent(mean_gains: Array) -> Array:
        logs = np.log2(np.maximum(mean_gains, unseen))
        return np.asarray(np.polyfit(np.arange(logs.shape[-1]), logs.T, 1)[0])

    means = gains.mean(axis=0)
    draws = np.random.default_rng(0).multinomial(runs, np.full(runs, 1 / runs), _RESAMPLES)
    resampled = draws @ gains / runs
    low, high = np.quantile(exponent(resampled[:, 1:]), [0.025, 0.975])
    most_fall = np.quantile(exponent(resampled[:, :3]) - exponent(resampled[:, 2:]), 0.999)
    polylogarithmic = 3 / math.log(horizon / 4)  # log^4 t, in the middle of the last four
    early, late = exponent(means[:3]), exponent(means[2:])
    added = ", then ".join(f"{gain:,.0f}" if gain >= 100 else f"{gain:.3g}" for gain in means[1:])
    evidence = (
        f"the last doublings of t added {added}: exponent {exponent(means[1:]):.2f} (95% bootstrap "
        f"interval {low:.2f} to {high:.2f}; log^4 t would give {polylogarithmic:.2f})"
    )
    if high < _DYING:
        # One early burst pulls the whole fit down, whatever came after it.
        if late < _DYING and means[-1] <= means[-2] * 2**_DYING:
            return "bounded", evidence
        return "cannot tell", f"{evidence}, but the last gains do not die out"
    if np.count_nonzero(means[1:]) < 3:
        return "cannot tell", f"{evidence}; the late costs are too rare to fit"
    if high <= polylogarithmic:
        if np.quantile(exponent(resampled[:, -2:]), 0.001) > polylogarithmic:
            return "cannot tell", f"{evidence}, but the last doubling rises faster"
        # A logarithm's exponent falls by this much over two doublings; a power's stays.
        if low > _FLAT and most_fall < low * math.log(4) / math.log(horizon) / 2:
            return "a power", f"{evidence}, but this exponent does not fall"
        doubt = "; so small a power would fit too" if low > _FLAT else ""
        return "polylogarithmic", evidence + doubt
    if low >= _LINEAR:
        return "linear", evidence
    if low > polylogarithmic and high < _LINEAR and abs(early - late) <= _STEADY:
        return "a power", evidence
    return "cannot tell", f"{evidence}; it moves from {early:.2f} to {late:.2f}"
